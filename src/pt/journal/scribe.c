#include "pt/journal/scribe.h"

#include "pt/journal/fast_path.h"
#include "pt/journal/views.h"
#include "pt/ordered/state.h"

/* A pace ends here even without a timing packet. */
enum { MOST_PACED_INSNS = 1 << 28 };
enum { MOST_WORDS_OF_AN_EVENT = 1 + 3 * PDX_PT_PACE_WORDS };
/* Tokens for the moves that are no stride, and have no instructions. */
enum { ARRIVAL_TOKEN = PDX_PT_NO_TOKEN, BRANCH_TOKEN = 3 };

/* The flags that bear on call stacks. */
enum {
	KEPT_FLAGS =
		PDX_PT_TRACE_BEGIN | PDX_PT_TRACE_END | PDX_PT_ASYNC | PDX_PT_VMEXIT | PDX_PT_GUEST
};

struct pdx_pt_scribe *pdx_pt_scribe_new(const struct pdx_pt_journal_request *request,
					struct pdx_shared_blocks *shared_blocks)
{
	struct pdx_pt_scribe *scribe = calloc(1, sizeof(*scribe));

	if (!scribe)
		return NULL;
	scribe->request = request;
	scribe->graph.shared = shared_blocks;
	scribe->moves = pdx_pt_move_cache(request->moves);
	if (pdx_pt_strides_clear(&scribe->strides))
		return scribe;
	free(scribe);
	return NULL;
}

void pdx_pt_scribe_free(struct pdx_pt_scribe *scribe)
{
	if (!scribe)
		return;
	pdx_graph_fini(&scribe->graph);
	pdx_map_fini(&scribe->moves.known);
	free(scribe->strides.slots);
	pdx_pt_damage_fini(&scribe->damage);
	free(scribe);
}

static bool make_room(struct pdx_pt_scribe *scribe)
{
	struct pdx_pt_page *page = scribe->page;

	scribe->out_of_memory |=
		!pdx_vec_reserve(&page->words, page->words.count + MOST_WORDS_OF_AN_EVENT) ||
		!pdx_vec_reserve(&page->stretches, page->stretches.count + 1);
	return !scribe->out_of_memory;
}

static void write_move(struct pdx_pt_scribe *scribe, const struct pdx_pt_step *steps,
		       unsigned count, unsigned bits, unsigned token)
{
	uint32_t move = 0;

	scribe->out_of_memory |=
		!pdx_pt_move_number(&scribe->moves, steps, count, bits, token, &move);
	scribe->page->words.items[scribe->page->words.count++] = move;
}

static void open_pace(struct pdx_pt_scribe *scribe)
{
	struct pdx_pt_page *page = scribe->page;

	pdx_pt_open_pace(&scribe->pace, page->words.items, page->words.items + page->words.count);
	page->words.count += PDX_PT_PACE_WORDS;
}

/* Time that passes without an instruction waits for the next. */
static void keep_pace(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event)
{
	struct pdx_pt_open_pace *pace = &scribe->pace;
	bool dated = event->cycles != scribe->told.cycles || event->time != scribe->told.time;

	scribe->told.cycles = event->cycles;
	scribe->told.time = event->time;
	if (!scribe->request->paced || !scribe->running || !pace->instructions ||
	    (!dated && pace->instructions < MOST_PACED_INSNS))
		return;
	pdx_pt_close_pace(pace, scribe->page->words.items, event->cycles, event->time);
	open_pace(scribe);
}

static void end_stretch(struct pdx_pt_scribe *scribe)
{
	struct pdx_pt_open_pace *pace = &scribe->pace;

	if (scribe->request->paced && scribe->running && pace->instructions)
		pdx_pt_close_pace(pace, scribe->page->words.items, pace->cycles, pace->time);
	if (scribe->running)
		pdx_vec_last(&scribe->page->stretches)->end = scribe->page->words.count;
	scribe->running = false;
}

static bool is_selected(const struct pdx_pt_scribe *scribe, uint64_t time)
{
	enum pdx_pt_selection selection = scribe->assignment->selection;

	return selection == PDX_PT_SELECT_SOME ? pdx_ranges_contain(scribe->request->times, time)
					       : selection == PDX_PT_SELECT_ALL;
}

/* `start` is the event itself if the stretch is to show it, and else NULL. */
static void begin_stretch(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event,
			  const struct pdx_pt_event *start)
{
	struct pdx_pt_page *page = scribe->page;
	bool paced = scribe->request->paced;

	if (scribe->running)
		keep_pace(scribe, event);
	/* A branch has the time of its packet, but ran from when the flow was found. */
	if (!paced || scribe->running || event->kind != PDX_PT_EVENT_BLOCK)
		scribe->pace.time =
			scribe->running ? PDX_MAX(scribe->pace.time, event->time) : event->time;
	end_stretch(scribe);
	page->stretches.items[page->stretches.count++] = (struct pdx_pt_stretch){
		.task = event->task,
		.time = scribe->pace.time,
		.first = page->words.count,
		.selected = is_selected(scribe, event->time),
		.kind = start ? start->kind : PDX_PT_EVENT_TICK,
		.detail = start ? start->detail : 0,
		.flags = start ? start->flags : 0,
	};
	scribe->running = true;
	scribe->lost = false;
	if (paced)
		open_pace(scribe);
}

static void join_stretch(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event)
{
	const struct pdx_pt_stretch *last =
		scribe->running ? pdx_vec_last(&scribe->page->stretches) : NULL;

	if (!last || last->task != event->task ||
	    last->selected != is_selected(scribe, event->time))
		begin_stretch(scribe, event, NULL);
}

static void take_block(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event)
{
	const struct pdx_block *block = event->block;
	struct pdx_pt_step step = { .at = { block->code->binary, block->address },
				    .lengths = block->lengths + event->first,
				    .count = event->count };

	for (unsigned i = 0; i < event->first; i++)
		step.at.address += block->lengths[i];
	join_stretch(scribe, event);
	write_move(scribe, &step, 1, (unsigned)block->code->bits, PDX_PT_NO_TOKEN);
	scribe->pace.instructions += event->count;
	keep_pace(scribe, event);
}

static void take_branch(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event)
{
	keep_pace(scribe, event);
	if (event->flags & (PDX_PT_ABORT | PDX_PT_TRACE_BEGIN))
		begin_stretch(scribe, event, event->flags & PDX_PT_ABORT ? event : NULL);
	else
		join_stretch(scribe, event);
	if (!(event->flags & PDX_PT_ABORT)) {
		struct pdx_pt_step steps[] = {
			{ .at = pdx_pt_place_of(scribe, event, event->ip),
			  .branches = true,
			  .branch = event->branch,
			  .branch_length = event->ip && event->return_ip
						   ? (uint8_t)(event->return_ip - event->ip)
						   : 0,
			  .flags = event->flags & KEPT_FLAGS },
			{ .at = pdx_pt_place_of(scribe, event, event->to) },
		};

		write_move(scribe, steps, PDX_COUNT(steps), event->bits, BRANCH_TOKEN);
	}
	if (event->flags & PDX_PT_TRACE_END)
		end_stretch(scribe);
}

static void take_event(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event)
{
	if (event->kind != PDX_PT_EVENT_BLOCK && !scribe->running) {
		scribe->pace.time = event->time;
		scribe->pace.cycles = scribe->lost ? event->cycles : scribe->pace.cycles;
	}
	switch (event->kind) {
	case PDX_PT_EVENT_BLOCK:
		take_block(scribe, event);
		break;
	case PDX_PT_EVENT_BRANCH:
		take_branch(scribe, event);
		break;
	case PDX_PT_EVENT_TRANSACTION:
		begin_stretch(scribe, event, event);
		break;
	case PDX_PT_EVENT_ERROR:
		/* Its time may be that after the loss. */
		end_stretch(scribe);
		begin_stretch(scribe, event, event);
		end_stretch(scribe);
		scribe->lost = true;
		scribe->pace.cycles = event->cycles;
		break;
	default:
		keep_pace(scribe, event);
		break;
	}
}

static void hurry(struct pdx_pt_scribe *scribe)
{
	const struct pdx_pt_event *now = &scribe->flow->now;
	const struct pdx_pt_page *page = scribe->page;

	if (!make_room(scribe))
		return;
	join_stretch(scribe, now);
	keep_pace(scribe, now);

	size_t before = page->words.count;

	pdx_pt_journal_hurry(scribe);
	scribe->told.cycles = now->cycles;
	scribe->told.time = now->time;

	/* A pace that has no instructions yet is the last thing on the page. */
	size_t end = scribe->request->paced && !scribe->pace.instructions ? scribe->pace.word
									  : page->words.count;

	if (end > before && page->words.items[end - 1] & PDX_PT_OPEN && make_room(scribe))
		write_move(scribe,
			   &(struct pdx_pt_step){ .at = pdx_pt_place_of(scribe, now, now->ip) }, 1,
			   now->bits, ARRIVAL_TOKEN);
}

/* Takes one packet, or walks on towards its goal. */
static void take_step(struct pdx_pt_scribe *scribe)
{
	struct pdx_pt_flow *flow = scribe->flow;

	flow->next_event = flow->events;
	if (flow->request.times)
		pdx_pt_flow_seek(flow);
	if (flow->goal == GOAL_NONE && flow->state != FLOW_ENDED)
		pdx_pt_flow_read(flow);
	if (flow->goal != GOAL_NONE && flow->state != FLOW_ENDED)
		pdx_pt_flow_walk(flow);
	for (const struct pdx_pt_event *event = flow->events;
	     event < flow->next_event && make_room(scribe); event++)
		take_event(scribe, event);
	scribe->out_of_memory |= flow->out_of_memory;
}

/* Cycles after the segment's last instruction go to the pace before them. */
static void end_page(struct pdx_pt_scribe *scribe)
{
	const struct pdx_pt_flow *flow = scribe->flow;
	struct pdx_pt_open_pace *pace = &scribe->pace;

	keep_pace(scribe,
		  &(struct pdx_pt_event){ .time = flow->now.time, .cycles = flow->cycles.total });
	end_stretch(scribe);
	if (scribe->lost || !pace->closed_cycles)
		return;

	uint32_t *cycles = &scribe->page->words.items[pace->closed_cycles];

	*cycles = (uint32_t)PDX_MIN(*cycles + flow->cycles.total - pace->cycles, UINT32_MAX);
}

static void walk(struct pdx_pt_scribe *scribe)
{
	struct pdx_pt_flow *flow = scribe->flow;

	while (flow->state != FLOW_ENDED && !scribe->out_of_memory) {
		if (!flow->request.times && pdx_pt_journal_can_hurry(flow))
			hurry(scribe);
		take_step(scribe);
	}
	if (make_room(scribe))
		end_page(scribe);
}

enum pdx_status pdx_pt_scribe_write(struct pdx_pt_scribe *scribe,
				    const struct pdx_pt_assignment *assignment,
				    struct pdx_pt_page *page, struct pdx_error *err)
{
	const struct pdx_pt_journal_request *request = scribe->request;
	struct pdx_pt_flow_request walked = {
		.trace = request->trace,
		.machine = request->machine,
		.resolver = request->resolver,
		.graph = &scribe->graph,
		.damage = &scribe->damage,
		.wanted = PDX_PT_WANT(PDX_PT_EVENT_BLOCK) | PDX_PT_WANT(PDX_PT_EVENT_BRANCH) |
			  PDX_PT_WANT(PDX_PT_EVENT_TRANSACTION) | PDX_PT_WANT(PDX_PT_EVENT_ERROR) |
			  PDX_PT_WANT(PDX_PT_EVENT_PSB) | PDX_PT_WANT(PDX_PT_EVENT_TICK),
		/* Only the ordered walker's own times say exactly where a selection begins. */
		.times = assignment->selection == PDX_PT_SELECT_SOME ? request->times : NULL,
		.from_start = request->from_start,
		.segment = &assignment->segment,
		.every_cycle = true,
	};

	page->words.count = page->stretches.count = 0;
	scribe->assignment = assignment;
	scribe->page = page;
	scribe->pace = (struct pdx_pt_open_pace){ 0 };
	scribe->running = false;
	scribe->lost = true;
	PDX_TRY(pdx_pt_flow_new(&scribe->flow, &walked, assignment->segment.stream, err));
	walk(scribe);
	pdx_pt_flow_free(scribe->flow);
	return scribe->out_of_memory || scribe->damage.out_of_memory ? pdx_fail_memory(err)
								     : PDX_OK;
}
