/* The counting walker: it acts on the meaning of each packet, between fast paths. */
#include "pt/count/engine.h"
#include "pt/count/stepper.h"
#include "pt/packet/pause.h"

enum { TOKEN_OUTCOMES = 6 };
/* A byte counts a transition at most six times, so no transition's count can wrap within these. */
enum { LONGEST_FAST_PATH = 1 << 20, BYTES_BETWEEN_DRAINS = 1 << 28 };

struct walker {
	struct pdx_pt_segment_reader reader;
	uint64_t outcomes; /* not yet used, since they wait for a deferred TIP */
	unsigned outcome_count;
	uint64_t last_ip; /* the last address that the stepper was given */
	uint64_t undrained_bytes;
	struct pdx_pt_stepper stepper;
};

/* Goes on at an address that a packet gave, or at none if that is 0. */
static void go_to(struct walker *walker, uint64_t ip, bool new_thread)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_pt_mode *mode = &walker->reader.rules.mode;

	stepper->has_ip = false;
	if (!ip)
		return;
	new_thread |= pdx_pt_thread_may_change(stepper->attribution.overdue, walker->last_ip, ip);
	walker->last_ip = ip;
	pdx_pt_stepper_set_mode(stepper, mode->bits, mode->guest);
	pdx_pt_stepper_go_to(stepper, ip, new_thread);
}

/* Takes the fast path on a token, and on the scanner's bytes up to limit. */
static unsigned enter_fast_path(struct walker *walker, unsigned token, const uint8_t *limit)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	pdx_pt_stepper_restore_margin(stepper);
	stepper->fast.limit = limit;
	return pdx_pt_count_fast_path(&stepper->fast, token, &walker->reader.scanner);
}

static void leave_fast_path(struct walker *walker, size_t bytes)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	if (stepper->fast.state.open_return) {
		uint32_t from = pdx_pt_block_index(stepper->fast.state.open_return);

		pdx_pt_stepper_count_edge(stepper, pdx_graph_at(&stepper->graph, from),
					  stepper->sums.owner);
		stepper->fast.state.open_return = PDX_PT_NOWHERE;
	}
	walker->undrained_bytes += 1 + bytes;
	if (walker->undrained_bytes > BYTES_BETWEEN_DRAINS) {
		pdx_pt_transitions_drain(&stepper->fast.transitions);
		walker->undrained_bytes = 0;
	}
}

/* Follows the pending outcomes until they are used up, or one has to wait for a deferred TIP. */
static void follow_outcomes(struct walker *walker)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	while (walker->outcome_count && stepper->has_ip) {
		unsigned count = PDX_MIN(walker->outcome_count, TOKEN_OUTCOMES);
		unsigned token =
			pdx_pt_token(walker->outcomes >> (walker->outcome_count - count), count);
		unsigned left = pdx_pt_outcome_count(
			enter_fast_path(walker, token, walker->reader.scanner.next));

		leave_fast_path(walker, 0);
		walker->outcome_count -= count - left;
		if (!left)
			continue;
		if (!pdx_pt_step_outcome(stepper,
					 walker->outcomes >> (walker->outcome_count - 1) & 1))
			return;
		walker->outcome_count--;
	}
	walker->outcome_count = 0;
}

static bool can_take_fast_path(const struct walker *walker)
{
	const struct pdx_pt_rules *rules = &walker->reader.rules;
	const struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_pt_scanner *scanner = &walker->reader.scanner;

	return stepper->has_ip && pdx_pt_rules_are_idle(rules) && !scanner->item_size &&
	       !walker->outcome_count && rules->mode.bits == stepper->bits &&
	       rules->mode.guest == stepper->guest && !stepper->attribution.overdue &&
	       scanner->end - scanner->next > PDX_PT_FAST_PATH_SLACK &&
	       pdx_pt_scanner_position(scanner) < walker->reader.end;
}

/*
 * Takes a pause after which the same thread goes on in known code. False, with nothing done, for
 * any other. `most_cycles` is from pdx_pt_cycles_of_task().
 */
static bool take_pause(struct walker *walker, uint64_t most_cycles)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;
	struct pdx_pt_scanner *scanner = &walker->reader.scanner;
	struct pdx_pt_pause pause;

	if (!pdx_pt_read_pause(&walker->reader.rules, scanner, stepper->fast.limit,
			       &stepper->fast.time, &pause) ||
	    pause.cycles >= most_cycles || !pdx_pt_way_is_plain(stepper, pause.interrupt_ip))
		return false;
	if (pause.interrupt_ip) {
		/* The next packet counts all of the way, as if it had not been interrupted. */
		if (pause.enable_ip != pause.interrupt_ip || !pause.branches_next)
			return false;
	} else {
		const struct pdx_pt_target *target =
			pdx_pt_target_slot(&stepper->fast.targets, pause.enable_ip);

		if (target->epoch != stepper->fast.targets.epoch)
			return false;
		scanner->next = pause.disabled;
		pdx_pt_step_out(stepper, (struct pdx_pt_meaning){ .action = PDX_PT_DO_DISABLE,
								  .ip = pause.disable_ip });
		stepper->fast.state.block = target->block;
		stepper->has_ip = stepper->status == PDX_OK;
	}
	scanner->next = pause.end;
	scanner->last_ip = pause.enable_ip;
	stepper->fast.time = pause.time;
	return stepper->has_ip;
}

static void take_fast_path(struct walker *walker)
{
	struct pdx_pt_attribution *attribution = &walker->stepper.attribution;
	const struct pdx_pt_scanner *scanner = &walker->reader.scanner;
	size_t size = (size_t)(scanner->end - scanner->next) - PDX_PT_FAST_PATH_SLACK;
	const uint8_t *start = scanner->next, *limit = start + PDX_MIN(size, LONGEST_FAST_PATH);
	struct pdx_pt_passed_time *time = &walker->stepper.fast.time;
	unsigned token;

	*time = pdx_pt_allowance(&attribution->clock, pdx_pt_attribution_time(attribution),
				 attribution->deadline);

	uint64_t most_cycles = pdx_pt_cycles_of_task(attribution, time);

	do
		token = enter_fast_path(walker, PDX_PT_NO_TOKEN, limit);
	while (!token && take_pause(walker, most_cycles));
	pdx_pt_attribution_catch_up(attribution, time, scanner);
	leave_fast_path(walker, (size_t)(scanner->next - start));
	walker->outcomes = token >> 1;
	walker->outcome_count = pdx_pt_outcome_count(token);
	follow_outcomes(walker);
}

/* Outcomes are left over, so a branch waits for its TIP. It ran, even if that never comes. */
static void await_deferred_tip(struct walker *walker, const struct pdx_pt_packet *packet)
{
	enum pdx_pt_deferral deferral = pdx_pt_deferral(packet);

	if (deferral == PDX_PT_TIP_HERE)
		return;
	pdx_pt_step_indirect(&walker->stepper);
	if (deferral == PDX_PT_TIP_MISSING)
		pdx_pt_stepper_fail(&walker->stepper, "an indirect branch meets no TIP packet");
	walker->stepper.has_ip = false;
	walker->outcome_count = 0;
}

static void take_outcomes(struct walker *walker, const struct pdx_pt_packet *packet)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	if (!stepper->has_ip)
		stepper->damage->tally.skipped_bytes += packet->size;
	else if (pdx_pt_thread_may_change_at_tnt(stepper->attribution.overdue, walker->last_ip))
		pdx_pt_stepper_find_thread(stepper, walker->last_ip);
	walker->outcomes = packet->payload;
	walker->outcome_count = packet->detail;
	follow_outcomes(walker);
}

static void take_branch(struct walker *walker, const struct pdx_pt_meaning *meaning)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_block *branch =
		stepper->has_ip && !meaning->async ? pdx_pt_step_indirect(stepper) : NULL;
	uint32_t owner = stepper->sums.owner;

	go_to(walker, meaning->ip, false);
	if (branch)
		pdx_pt_stepper_count_edge(stepper, branch, owner);
	follow_outcomes(walker);
}

static void take_fup(struct walker *walker, const struct pdx_pt_meaning *meaning)
{
	uint64_t ip = meaning->ip;

	if (walker->stepper.has_ip)
		ip = pdx_pt_step_to(&walker->stepper, meaning);
	if (walker->reader.rules.tracing != PDX_PT_TRACING_OFF)
		go_to(walker, ip, false);
}

static void end_psb(struct walker *walker, uint64_t ip)
{
	if (ip && walker->stepper.has_ip)
		pdx_pt_step_to(&walker->stepper, &(struct pdx_pt_meaning){ .ip = ip });
	pdx_pt_stepper_clear_stack(&walker->stepper);
	walker->stepper.returns_forgotten = false;
	go_to(walker, ip, true);
}

static void take_break(struct walker *walker, enum pdx_pt_packet_kind kind)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	stepper->has_ip = false;
	if (kind == PDX_PT_BAD)
		pdx_pt_stepper_fail(stepper, PDX_PT_BAD_PACKET);
	stepper->damage->tally.overflows += kind == PDX_PT_OVF;
	stepper->attribution.overdue = true;
	pdx_pt_stepper_clear_stack(stepper);
}

static void take_packet(struct walker *walker, const struct pdx_pt_packet *packet,
			const struct pdx_pt_meaning *meaning)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	if (walker->outcome_count)
		await_deferred_tip(walker, packet);
	if (meaning->overflowed)
		take_break(walker, PDX_PT_OVF);
	if (meaning->ends_psb)
		end_psb(walker, meaning->psb_ip);
	if (meaning->misplaced)
		pdx_pt_stepper_fail(stepper, "a packet comes while no code runs");
	switch (meaning->action) {
	case PDX_PT_DO_OUTCOMES:
		take_outcomes(walker, packet);
		break;
	case PDX_PT_DO_BRANCH:
		take_branch(walker, meaning);
		break;
	case PDX_PT_DO_ENABLE:
		go_to(walker, meaning->ip, true);
		break;
	case PDX_PT_DO_DISABLE:
		if (stepper->has_ip)
			pdx_pt_step_out(stepper, *meaning);
		stepper->has_ip = false;
		break;
	case PDX_PT_DO_INTERRUPT:
	case PDX_PT_DO_EVENT:
	case PDX_PT_DO_RESUME:
		take_fup(walker, meaning);
		break;
	case PDX_PT_DO_STOP:
		stepper->has_ip = false;
		break;
	case PDX_PT_DO_OVERFLOW:
	case PDX_PT_DO_RESYNC:
		take_break(walker, packet->kind);
		break;
	case PDX_PT_DO_NOTHING:
	case PDX_PT_DO_PSB:
		break;
	}
}

static void skip_padding(struct pdx_pt_segment_reader *reader)
{
	struct pdx_pt_scanner *scanner = &reader->scanner;

	if (reader->synced && scanner->end - scanner->next > PDX_PT_FAST_PATH_SLACK)
		scanner->next += pdx_pt_read_padding(scanner->next);
}

static enum pdx_status count_segment(void *worker, const struct pdx_pt_segment *segment,
				     struct pdx_error *err)
{
	struct walker *walker = worker;
	struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_pt_count_request *request = stepper->sums.sink->request;
	struct pdx_pt_packet packet;
	struct pdx_pt_meaning meaning;

	walker->reader = pdx_pt_segment_reader(segment, &request->trace->config);
	walker->outcome_count = 0;
	stepper->attribution =
		pdx_pt_attribution(request->machine, &request->trace->config, segment->stream);
	stepper->err = err;
	stepper->has_ip = false;
	pdx_pt_stepper_clear_stack(stepper);
	while (stepper->status == PDX_OK &&
	       pdx_pt_segment_next(&walker->reader, &packet, &meaning)) {
		pdx_pt_attribution_take(&stepper->attribution, &packet, &walker->reader.scanner);
		if (!pdx_pt_is_status(packet.kind))
			take_packet(walker, &packet, &meaning);
		if (can_take_fast_path(walker))
			take_fast_path(walker);
		else
			skip_padding(&walker->reader);
	}
	stepper->damage->tally.skipped_bytes += walker->reader.skipped;
	return stepper->status;
}

static enum pdx_status deliver(void *worker, struct pdx_error *err)
{
	struct walker *walker = worker;

	pdx_pt_transitions_drain(&walker->stepper.fast.transitions);
	return pdx_pt_sums_deliver(&walker->stepper.sums, err);
}

static void free_walker(void *worker)
{
	struct walker *walker = worker;

	pdx_pt_stepper_fini(&walker->stepper);
	free(walker);
}

static void *start_walker(struct pdx_pt_sink *sink, struct pdx_pt_damage *damage)
{
	struct walker *walker = calloc(1, sizeof(*walker));

	if (!walker)
		return NULL;
	walker->stepper.reader = &walker->reader;
	if (pdx_pt_stepper_init(&walker->stepper, sink, damage))
		return walker;
	free_walker(walker);
	return NULL;
}

const struct pdx_pt_engine_ops pdx_pt_graph_engine = { start_walker, count_segment, deliver,
						       free_walker };
