#include "recording/timeline.h"

#include "pt/packet/clock.h"
#include "recording/guests.h"
#include "recording/stream_merge.h"

/* The counts at a stream's latest branch, or instruction, that showed cycles. */
struct ipc_mark {
	uint64_t instructions, cycles;
};

struct pdx_timeline {
	struct pdx_stream_merge merge;
	struct pdx_item item;
	struct pdx_timeline_request request;
	unsigned shown_kinds; /* those of the itrace that the filter's events select */
	unsigned plain_kinds; /* those of them that nothing else stands in the way of */
	unsigned follower_kinds;
	struct ipc_mark (*marks)[2];

	struct pdx_recording *recording;
	struct pdx_reader *reader;
	struct pdx_selector selector;
	struct pdx_graph graph;
	struct pdx_pt_damage damage;
	struct pdx_calls calls;
	struct pdx_guests guests;
	struct pdx_map missing; /* the binaries whose lack of code has been reported */
	bool guest_reported;
	bool out_of_memory;

	struct pdx_address_cache addresses;
};

struct missing_binary {
	uint32_t key;
};

/* Whether two events of one kind, thread and time can be treated differently. */
static bool judges_each_event(const struct pdx_timeline_request *request)
{
	return pdx_filter_has_code(request->filter) || request->stacks || request->itrace.skip ||
	       request->itrace.calls || request->itrace.returns;
}

static unsigned kinds_shown(const struct pdx_timeline *line)
{
	const unsigned kinds = line->request.itrace.kinds;
	unsigned shown = kinds & PDX_PT_WANT(PDX_PT_EVENT_ERROR);
	char name[PDX_PT_EVENT_NAME_SIZE];

	for (enum pdx_pt_event_kind kind = 0; kind < PDX_PT_EVENT_ERROR; kind++) {
		pdx_pt_event_name(&line->recording->trace.config, kind, name);
		if (pdx_filter_event(line->request.filter, name))
			shown |= kinds & PDX_PT_WANT(kind);
	}
	return shown;
}

static struct pdx_pt_flow_request flow_request(struct pdx_timeline *line)
{
	const struct pdx_itrace *itrace = &line->request.itrace;
	struct pdx_recording *rec = line->recording;
	bool by_time = itrace->period_unit == PDX_PERIOD_NANOSECONDS;

	return (struct pdx_pt_flow_request){
		.trace = &rec->trace,
		.machine = rec->machine,
		.resolver = rec->resolver,
		.graph = &line->graph,
		.damage = &line->damage,
		.wanted = itrace->kinds | PDX_PT_WANT(PDX_PT_EVENT_ERROR) |
			  PDX_PT_WANT(PDX_PT_EVENT_TICK) |
			  (line->request.stacks ? PDX_CALLS_WANTED : 0),
		.period =
			by_time ? pdx_pt_ticks(&rec->trace.config, itrace->period) : itrace->period,
		.period_unit = itrace->period_unit == PDX_PERIOD_INSTRUCTIONS
				       ? PDX_PT_PERIOD_INSTRUCTIONS
				       : PDX_PT_PERIOD_TICKS,
		.times = &line->selector.times,
		.from_start = line->request.from_start,
	};
}

/* A thread's stack needs all the CPUs that it ran on. */
static bool stream_matters(const struct pdx_timeline *line, const struct pdx_pt_stream *stream)
{
	const struct pdx_filter *filter = line->request.filter;

	if (stream->cpu == PDX_NO_ID)
		return stream->tid == PDX_NO_ID ||
		       pdx_ranges_contain(&filter->tids, (uint64_t)stream->tid);
	return line->request.stacks || pdx_filter_cpu(filter, stream->cpu);
}

static enum pdx_status check_trace(const struct pdx_recording *rec, const struct pdx_filter *filter,
				   struct pdx_error *err)
{
	if (!rec->trace.present)
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"holds no Intel PT trace; record one with perf record -e intel_pt//u, or list its samples with pdx events");
	if (pdx_filter_has_time(filter) && !rec->trace.config.timed)
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"its trace has no times for --time to select; record with perf record -T");
	if (!rec->trace.streams.count)
		pdx_diagnose(rec->diags, PDX_SEVERITY_WARNING, EMPTY_TRACE);
	return PDX_OK;
}

enum pdx_status pdx_recording_need_trace(struct pdx_recording *recording,
					 const struct pdx_filter *filter, struct pdx_error *err)
{
	PDX_TRY(pdx_recording_read(recording, NULL, NULL, err));
	return pdx_error_in_file(check_trace(recording, filter, err), recording->path, err);
}

/* The walkers look threads up, so the machine must first meet each one that an item may name. */
static enum pdx_status meet_thread(void *machine, const struct pdx_record *record,
				   struct pdx_error *err)
{
	struct pdx_switch change;
	bool listed = record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_AUX ||
		      pdx_switch_parse(record, &change);

	return listed && !pdx_machine_sample_task(machine, record) ? pdx_fail_memory(err) : PDX_OK;
}

/*
 * Most of that walk is the writing of events. Moving one to a core that shares no cache with the
 * walker's costs several times as much, so a second thread can make it slower.
 */
static bool yields_every_instruction(const struct pdx_pt_flow_request *request)
{
	return request->wanted & PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION) && request->period <= 1;
}

static enum pdx_status start(struct pdx_timeline *line, struct pdx_error *err)
{
	struct pdx_recording *rec = line->recording;
	const struct pdx_timeline_request *request = &line->request;

	PDX_TRY(pdx_recording_need_trace(rec, request->filter, err));
	PDX_TRY(pdx_recording_select(rec, request->filter, &line->selector, err));
	line->shown_kinds = kinds_shown(line);
	if (!judges_each_event(request) && !pdx_filter_has_context(request->filter))
		line->plain_kinds = line->shown_kinds & ~PDX_PT_WANT(PDX_PT_EVENT_ERROR);
	if (!judges_each_event(request) && request->followers)
		line->follower_kinds = line->shown_kinds & (PDX_PT_WANT(PDX_PT_EVENT_BRANCH) |
							    PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION));
	line->merge.request = flow_request(line);
	line->marks = calloc(rec->trace.streams.count + 1, sizeof(*line->marks));
	if (!line->marks)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < rec->trace.streams.count; i++)
		if (stream_matters(line, &rec->trace.streams.items[i]) &&
		    !pdx_stream_merge_add(&line->merge, i))
			return pdx_fail_memory(err);
	if (request->records) {
		PDX_TRY(pdx_recording_read(rec, meet_thread, rec->machine, err));
		PDX_TRY(pdx_reader_open(&line->reader, rec->capture, err));
	}
	line->merge.reader = line->reader;
	if (rec->read_ahead && !yields_every_instruction(&line->merge.request))
		pdx_stream_merge_read_ahead(&line->merge);
	return PDX_OK;
}

enum pdx_status pdx_timeline_open(struct pdx_timeline **timeline, struct pdx_recording *recording,
				  const struct pdx_timeline_request *request, struct pdx_error *err)
{
	struct pdx_timeline *line = calloc(1, sizeof(*line));

	*timeline = NULL;
	if (!line)
		return pdx_fail_memory(err);
	line->recording = recording;
	line->request = *request;
	line->request.stacks |= request->stack_changes;
	line->missing = PDX_MAP(struct missing_binary);
	line->addresses.resolver = recording->resolver;
	line->addresses.filter = request->filter;
	line->calls.addresses = &line->addresses;

	enum pdx_status status = start(line, err);

	if (status == PDX_OK)
		*timeline = line;
	else
		pdx_timeline_close(line);
	return status;
}

void pdx_timeline_close(struct pdx_timeline *timeline)
{
	if (!timeline)
		return;
	pdx_stream_merge_fini(&timeline->merge);
	if (!timeline->request.damage_known)
		pdx_pt_damage_explain(&timeline->damage, timeline->recording->diags);
	pdx_pt_damage_fini(&timeline->damage);
	pdx_reader_close(timeline->reader);
	pdx_selector_fini(&timeline->selector);
	pdx_graph_fini(&timeline->graph);
	pdx_calls_fini(&timeline->calls);
	pdx_guests_fini(&timeline->guests);
	pdx_map_fini(&timeline->missing);
	pdx_address_cache_fini(&timeline->addresses);
	free(timeline->marks);
	free(timeline);
}

struct pdx_address_cache *pdx_timeline_addresses(struct pdx_timeline *timeline)
{
	return &timeline->addresses;
}

const struct pdx_pt_error_counts *pdx_timeline_errors(const struct pdx_timeline *timeline)
{
	return &timeline->damage.tally;
}

static bool ip_selected(struct pdx_timeline *line, uint64_t ip)
{
	const struct pdx_resolved_address *resolved =
		pdx_item_resolve(&line->addresses, &line->item, ip);

	line->out_of_memory |= !resolved;
	return resolved && resolved->selected;
}

/* As in perf, a branch is judged by its source, and the start of tracing has none. */
static bool address_selected(struct pdx_timeline *line)
{
	const struct pdx_item *item = &line->item;

	if (!pdx_filter_has_code(line->request.filter) || ip_selected(line, pdx_item_own_ip(item)))
		return true;
	return line->request.stack_changes && item->kind == PDX_ITEM_TRACE &&
	       item->event->kind == PDX_PT_EVENT_BRANCH &&
	       ip_selected(line, pdx_item_call_ip(item));
}

static bool context_selected(struct pdx_timeline *line)
{
	return pdx_selects_context(&line->selector, line->item.task, line->item.cpu) &&
	       pdx_selects_time(&line->selector, line->item.time);
}

static void place_in_guest(struct pdx_item *item, const struct pdx_vcpu *vcpu)
{
	if (!vcpu || !vcpu->task)
		return;
	item->task = vcpu->task;
	item->machine_pid = vcpu->machine_pid;
	item->vcpu = vcpu->number;
}

/* As in perf, the end of tracing counts as a call, and its start as a return. */
static bool branch_selected(const struct pdx_itrace *itrace, const struct pdx_pt_event *event)
{
	const unsigned calls = 1 << PDX_INSN_CALL | 1 << PDX_INSN_INDIRECT_CALL |
			       1 << PDX_INSN_FAR_CALL | 1 << PDX_INSN_INTERRUPT |
			       1 << PDX_INSN_SYSCALL | 1 << PDX_INSN_VMENTRY;
	const unsigned returns = 1 << PDX_INSN_RETURN | 1 << PDX_INSN_FAR_RETURN |
				 1 << PDX_INSN_IRET | 1 << PDX_INSN_SYSRET;
	unsigned own = event->flags & (PDX_PT_TRACE_BEGIN | PDX_PT_ASYNC | PDX_PT_ABORT)
			       ? 0
			       : 1U << event->branch;

	return (!itrace->calls && !itrace->returns) ||
	       (itrace->calls &&
		(own & calls || event->flags & (PDX_PT_ASYNC | PDX_PT_TRACE_END))) ||
	       (itrace->returns && (own & returns || event->flags & PDX_PT_TRACE_BEGIN));
}

/* Code that is missing as a whole is reported once, and not each time that the trace enters it. */
static bool is_news(struct pdx_timeline *line, const struct pdx_pt_event *error)
{
	const struct pdx_itrace *itrace = &line->request.itrace;
	const struct pdx_binary *binary = error->block ? error->block->code->binary : NULL;
	bool first = true;

	if (error->detail == PDX_PT_TROUBLE_OVERFLOW)
		return !itrace->no_overflows;
	if (error->detail == PDX_PT_TROUBLE_GAP || error->detail == PDX_PT_TROUBLE_NO_CALL)
		return false;
	if (error->detail != PDX_PT_TROUBLE_NO_CODE)
		return true;
	if (error->flags & PDX_PT_GUEST) {
		first = !line->guest_reported;
		line->guest_reported = true;
	} else if (binary && !binary->has_code) {
		line->out_of_memory |= !pdx_map_insert(&line->missing, &binary->index, &first);
	}
	return first;
}

static inline void measure_ipc(struct pdx_timeline *line, const struct pdx_pt_event *event)
{
	struct ipc_mark *mark =
		&line->marks[line->merge.current->index][event->kind == PDX_PT_EVENT_BRANCH];

	if (event->cycles == mark->cycles ||
	    (event->kind != PDX_PT_EVENT_BRANCH && event->kind != PDX_PT_EVENT_INSTRUCTION))
		return;
	/* Cycles spent where the code could not be followed make no ratio. */
	if (event->instructions != mark->instructions) {
		line->item.instructions = event->instructions - mark->instructions;
		line->item.cycles = event->cycles - mark->cycles;
	}
	*mark = (struct ipc_mark){ event->instructions, event->cycles };
}

/* Takes the events that come after one and differ from it only in their place. */
static size_t take_followers(struct pdx_timeline *line, const struct pdx_pt_event *first)
{
	const struct ipc_mark *marks = line->marks[line->merge.current->index];
	struct pdx_pt_batch *batch = &line->merge.current->batch;
	const struct pdx_pt_event *next = batch->next;

	while (next != batch->end && line->follower_kinds & PDX_PT_WANT(next->kind) &&
	       next->tsc == first->tsc && next->time == first->time && next->task == first->task &&
	       !((next->flags | first->flags) & PDX_PT_GUEST) &&
	       (!(next->flags & PDX_PT_CYCLES_KNOWN) ||
		next->cycles == marks[next->kind == PDX_PT_EVENT_BRANCH].cycles))
		next++;
	batch->next = next;
	return (size_t)(next - first) - 1;
}

static inline void describe_event(struct pdx_timeline *line, const struct pdx_pt_event *event)
{
	struct pdx_item *item = &line->item;

	item->kind = PDX_ITEM_TRACE;
	item->cpu = line->merge.current->stream->cpu;
	item->time = event->time;
	item->task = event->task;
	item->machine_pid = 0;
	item->event = event;
	item->instructions = item->cycles = 0;
	if (event->flags & PDX_PT_CYCLES_KNOWN)
		measure_ipc(line, event);
	item->followers =
		line->follower_kinds & PDX_PT_WANT(event->kind) ? take_followers(line, event) : 0;
	if (PDX_UNLIKELY(event->flags & PDX_PT_GUEST))
		place_in_guest(item, pdx_guests_run_by(&line->guests, event->task->tid));
}

/* Makes the item of an event, and says whether to give it. */
static bool take_event(struct pdx_timeline *line, const struct pdx_pt_event *event)
{
	struct pdx_itrace *itrace = &line->request.itrace;
	const struct pdx_call_stack *stack = line->item.stack;
	bool error = event->kind == PDX_PT_EVENT_ERROR;

	if (error && !is_news(line, event))
		return false;
	if (!(itrace->kinds & PDX_PT_WANT(event->kind)))
		return false;
	if (event->kind == PDX_PT_EVENT_BRANCH && !branch_selected(itrace, event) &&
	    !(line->request.stack_changes && (stack->ended || stack->begun)))
		return false;
	if (itrace->skip && !error && event->kind != PDX_PT_EVENT_CBR) {
		itrace->skip--;
		return false;
	}
	describe_event(line, event);
	return line->shown_kinds & PDX_PT_WANT(event->kind) && context_selected(line) &&
	       (error || event->kind == PDX_PT_EVENT_BLOCK || address_selected(line));
}

static bool is_loss(const struct pdx_record *record)
{
	struct pdx_cursor body = record->body;

	if (record->type != PERF_RECORD_AUX)
		return false;
	pdx_cursor_u64(&body); /* offset */
	pdx_cursor_u64(&body); /* size */
	return pdx_cursor_u64(&body) & PERF_AUX_FLAG_TRUNCATED;
}

static enum pdx_status take_record(struct pdx_timeline *line, const struct pdx_record *record,
				   bool *give, struct pdx_error *err)
{
	struct pdx_machine *machine = line->recording->machine;
	struct pdx_item *item = &line->item;
	struct pdx_vcpu vcpu;

	*give = false;
	*item = (struct pdx_item){ .cpu = record->cpu, .time = record->time, .record = record };
	PDX_TRY(pdx_guests_take(&line->guests, record, &vcpu, err));
	if (record->type == PERF_RECORD_SAMPLE) {
		item->kind = PDX_ITEM_SAMPLE;
		if (!pdx_filter_event(line->request.filter, record->event->name))
			return PDX_OK;
	} else if (pdx_switch_parse(record, &item->change)) {
		item->kind = PDX_ITEM_SWITCH;
	} else if (is_loss(record) && line->shown_kinds & PDX_PT_WANT(PDX_PT_EVENT_ERROR) &&
		   !line->request.itrace.no_losses) {
		item->kind = PDX_ITEM_LOSS;
	} else {
		return PDX_OK;
	}
	item->task = pdx_machine_sample_task(machine, record);
	if (!item->task)
		return pdx_fail_memory(err);
	place_in_guest(item, &vcpu);
	*give = context_selected(line) && (item->kind != PDX_ITEM_SAMPLE || address_selected(line));
	return PDX_OK;
}

static enum pdx_status next_item(struct pdx_timeline *line, const struct pdx_pt_event *event,
				 const struct pdx_item **item, struct pdx_error *err)
{
	for (bool give = false; !give; event = give ? NULL : pdx_stream_merge_take(&line->merge)) {
		const struct pdx_record *record;

		pdx_address_cache_trim(&line->addresses);
		if (event && event->kind == PDX_PT_EVENT_TICK)
			continue;
		if (event) {
			if (line->request.stacks &&
			    !(line->item.stack = pdx_calls_take(&line->calls, event,
								line->merge.current->index)))
				return pdx_fail_memory(err);
			give = take_event(line, event);
			continue;
		}
		PDX_TRY(pdx_stream_merge_advance(&line->merge, &record, err));
		if (record) {
			PDX_TRY(take_record(line, record, &give, err));
		} else if (!line->merge.current) {
			*item = NULL;
			return line->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
		}
	}
	*item = &line->item;
	return line->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

enum pdx_status pdx_timeline_next(struct pdx_timeline *timeline, const struct pdx_item **item,
				  struct pdx_error *err)
{
	const struct pdx_pt_event *event = pdx_stream_merge_take(&timeline->merge);

	if (PDX_UNLIKELY(!event || !(timeline->plain_kinds & PDX_PT_WANT(event->kind))))
		return next_item(timeline, event, item, err);
	describe_event(timeline, event);
	*item = &timeline->item;
	return PDX_OK;
}
