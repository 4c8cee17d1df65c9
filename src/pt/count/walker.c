/* The counting walker: what each packet means for the flow. */
#include "pt/count/engine.h"
#include "pt/count/stepper.h"

enum { TOKEN_OUTCOMES = 6 };
/* A byte counts a run at most six times, so no run's count can wrap within these. */
enum { LONGEST_SPRINT = 1 << 20, BYTES_BETWEEN_DRAINS = 1 << 28 };

/* What the packets so far have left open. */
struct pending {
	uint64_t outcomes; /* that wait for a deferred TIP */
	unsigned outcome_count;
	unsigned bits; /* the mode that the next address is in */
	bool guest;
	bool disabled;	  /* tracing is known to be off, and the stepper not merely lost */
	bool interrupted; /* a FUP has stopped the flow, and a TIP says where it goes on */
	bool owned_fup;	  /* the next FUP belongs to an earlier packet */
	bool ptwrite_fup; /* which is a PTW */
	bool has_psb_ip;
	uint64_t psb_ip;
	uint64_t last_ip;
};

struct walker {
	struct pdx_pt_segment_reader reader;
	struct pending pending;
	uint64_t undrained_bytes;
	struct pdx_pt_stepper stepper;
};

static void place(struct walker *walker, uint64_t ip, bool settle)
{
	struct pending *pending = &walker->pending;

	pdx_pt_stepper_set_mode(&walker->stepper, pending->bits, pending->guest);
	pdx_pt_stepper_place(&walker->stepper, ip,
			     settle || pdx_pt_in_kernel(ip) != pdx_pt_in_kernel(pending->last_ip));
	pending->disabled = false;
}

static void stop(struct walker *walker, bool disabled)
{
	walker->stepper.placed = false;
	walker->pending = (struct pending){ .bits = walker->pending.bits,
					    .guest = walker->pending.guest,
					    .disabled = disabled };
}

/* Runs the hot loop on a token, and on the scanner's bytes up to limit. */
static unsigned sprint(struct walker *walker, unsigned token, const uint8_t *limit)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;
	struct pdx_pt_scanner *scanner = &walker->reader.scanner;
	const uint8_t *start = scanner->next;
	struct pdx_pt_passed_time time = pdx_pt_attribution_allowance(&stepper->attribution);

	pdx_pt_stepper_restore_margin(stepper);
	token = pdx_pt_sprint(&stepper->state, token, &stepper->runs, &stepper->targets, scanner,
			      limit, &time);
	pdx_pt_attribution_catch_up(&stepper->attribution, &time, scanner);
	if (stepper->state.open_return) {
		uint32_t from = pdx_pt_block_index(stepper->state.open_return);

		pdx_pt_stepper_count_edge(stepper, pdx_graph_at(&stepper->graph, from),
					  stepper->sums.owner);
		stepper->state.open_return = PDX_PT_NOWHERE;
	}
	walker->undrained_bytes += 1 + (uint64_t)(scanner->next - start);
	if (walker->undrained_bytes > BYTES_BETWEEN_DRAINS) {
		pdx_pt_runs_drain(&stepper->runs);
		walker->undrained_bytes = 0;
	}
	return token;
}

static unsigned outcomes_in(unsigned token)
{
	return token ? 30 - (unsigned)__builtin_clz(token) : 0;
}

/* Follows the pending outcomes until they are used up, or one has to wait for a deferred TIP. */
static void follow_outcomes(struct walker *walker)
{
	struct pending *pending = &walker->pending;
	struct pdx_pt_stepper *stepper = &walker->stepper;

	while (pending->outcome_count && stepper->placed) {
		unsigned count = PDX_MIN(pending->outcome_count, TOKEN_OUTCOMES);
		unsigned bits = (unsigned)(pending->outcomes >> (pending->outcome_count - count));
		unsigned token = (1U << count | (bits & ((1U << count) - 1))) << 1;
		unsigned left = outcomes_in(sprint(walker, token, walker->reader.scanner.next));

		pending->outcome_count -= count - left;
		if (!left)
			continue;
		if (!pdx_pt_step_outcome(stepper,
					 pending->outcomes >> (pending->outcome_count - 1) & 1))
			return;
		pending->outcome_count--;
	}
	pending->outcome_count = 0;
}

static bool can_sprint(const struct walker *walker)
{
	const struct pending *pending = &walker->pending;
	const struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_pt_scanner *scanner = &walker->reader.scanner;

	return stepper->placed && !walker->reader.in_psb && !scanner->item_size &&
	       !pending->outcome_count && !pending->interrupted && !pending->owned_fup &&
	       pending->bits == stepper->bits && pending->guest == stepper->guest &&
	       !stepper->attribution.overdue &&
	       scanner->end - scanner->next > PDX_PT_SPRINT_SLACK &&
	       pdx_pt_scanner_position(scanner) < walker->reader.end;
}

static void sprint_on(struct walker *walker)
{
	const struct pdx_pt_scanner *scanner = &walker->reader.scanner;
	size_t size = (size_t)(scanner->end - scanner->next) - PDX_PT_SPRINT_SLACK;
	unsigned token =
		sprint(walker, PDX_PT_NO_TOKEN, scanner->next + PDX_MIN(size, LONGEST_SPRINT));

	walker->pending.last_ip = scanner->last_ip;
	walker->pending.outcomes = token >> 1;
	walker->pending.outcome_count = outcomes_in(token);
	follow_outcomes(walker);
}

/* Only a TIP can come between outcomes and the branches that they belong to. */
static void refuse_waiting_outcomes(struct walker *walker)
{
	if (!walker->pending.outcome_count)
		return;
	pdx_pt_step_indirect(&walker->stepper);
	pdx_pt_stepper_fail(&walker->stepper, "an indirect branch meets no TIP packet");
	stop(walker, false);
}

static void take_tnt(struct walker *walker, const struct pdx_pt_packet *packet)
{
	struct pending *pending = &walker->pending;

	refuse_waiting_outcomes(walker);
	if (pending->disabled || pending->interrupted) {
		pdx_pt_stepper_fail(&walker->stepper, "a TNT packet comes while no code runs");
		stop(walker, false);
	}
	if (!walker->stepper.placed)
		walker->stepper.damage->tally.skipped_bytes += packet->size;
	pending->owned_fup = false;
	pending->outcomes = packet->payload;
	pending->outcome_count = packet->detail;
	follow_outcomes(walker);
}

static void take_tip(struct walker *walker, const struct pdx_pt_packet *packet)
{
	struct pending *pending = &walker->pending;
	struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_block *branch =
		stepper->placed && !pending->interrupted ? pdx_pt_step_indirect(stepper) : NULL;
	uint32_t owner = stepper->sums.owner;

	pending->interrupted = pending->owned_fup = false;
	if (packet->flag)
		place(walker, packet->ip, false);
	else
		stop(walker, false);
	if (branch)
		pdx_pt_stepper_count_edge(stepper, branch, owner);
	follow_outcomes(walker);
}

static void take_enable(struct walker *walker, const struct pdx_pt_packet *packet)
{
	refuse_waiting_outcomes(walker);
	stop(walker, false);
	if (packet->flag)
		place(walker, packet->ip, true);
}

static void take_disable(struct walker *walker, const struct pdx_pt_packet *packet)
{
	refuse_waiting_outcomes(walker);
	if (walker->stepper.placed && !walker->pending.interrupted)
		pdx_pt_step_out(&walker->stepper, packet->flag ? &packet->ip : NULL);
	stop(walker, true);
}

static void take_fup(struct walker *walker, const struct pdx_pt_packet *packet)
{
	struct pending *pending = &walker->pending;
	bool owned = pending->owned_fup, ptwrite = owned && pending->ptwrite_fup;
	uint64_t ip = packet->ip;

	if (walker->reader.in_psb) {
		pending->has_psb_ip = packet->flag;
		pending->psb_ip = ip;
		return;
	}
	refuse_waiting_outcomes(walker);
	pending->owned_fup = false;
	if (!packet->flag || pending->disabled)
		return;
	if (walker->stepper.placed)
		ip = pdx_pt_step_to(&walker->stepper, ip, ptwrite);
	place(walker, ip, false);
	pending->interrupted = !owned;
}

/* Calls made on the way to the PSB's address are forgotten too, so the stack is cleared last. */
static void take_psb_end(struct walker *walker)
{
	struct pending *pending = &walker->pending;

	if (!pending->has_psb_ip) {
		stop(walker, true);
	} else if (walker->stepper.placed && !pending->interrupted) {
		pdx_pt_step_to(&walker->stepper, pending->psb_ip, false);
	}
	pdx_pt_stepper_clear_stack(&walker->stepper);
	if (pending->has_psb_ip)
		place(walker, pending->psb_ip, true);
	pending->has_psb_ip = false;
}

static void take_break(struct walker *walker, enum pdx_pt_packet_kind kind)
{
	struct pdx_pt_stepper *stepper = &walker->stepper;

	if (kind == PDX_PT_BAD)
		pdx_pt_stepper_fail(stepper, PDX_PT_BAD_PACKET);
	stepper->damage->tally.overflows += kind == PDX_PT_OVF;
	stepper->attribution.overdue = true;
	pdx_pt_stepper_clear_stack(stepper);
	stop(walker, false);
}

static void take_packet(struct walker *walker, const struct pdx_pt_packet *packet)
{
	struct pending *pending = &walker->pending;

	switch (packet->kind) {
	case PDX_PT_TNT:
		take_tnt(walker, packet);
		break;
	case PDX_PT_TIP:
		take_tip(walker, packet);
		break;
	case PDX_PT_TIP_PGE:
		take_enable(walker, packet);
		break;
	case PDX_PT_TIP_PGD:
		take_disable(walker, packet);
		break;
	case PDX_PT_FUP:
		take_fup(walker, packet);
		break;
	case PDX_PT_PSB:
		refuse_waiting_outcomes(walker);
		pending->has_psb_ip = false;
		break;
	case PDX_PT_PSBEND:
		take_psb_end(walker);
		break;
	case PDX_PT_MODE_EXEC:
		pending->bits = packet->detail;
		break;
	case PDX_PT_PIP:
		pending->guest = packet->flag;
		break;
	case PDX_PT_OVF:
	case PDX_PT_GAP:
	case PDX_PT_BAD:
		take_break(walker, packet->kind);
		break;
	default:
		break;
	}
	if (packet->kind >= PDX_PT_TIP && packet->kind <= PDX_PT_FUP && packet->flag)
		pending->last_ip = packet->ip;
	if (!walker->reader.in_psb && pdx_pt_packet_owns_fup(packet)) {
		pending->owned_fup = true;
		pending->ptwrite_fup = packet->kind == PDX_PT_PTW;
	}
}

static enum pdx_status count_segment(void *worker, const struct pdx_pt_segment *segment,
				     struct pdx_error *err)
{
	struct walker *walker = worker;
	struct pdx_pt_stepper *stepper = &walker->stepper;
	const struct pdx_pt_count_request *request = stepper->sums.sink->request;
	struct pdx_pt_packet packet;

	walker->reader = pdx_pt_segment_reader(segment);
	walker->pending = (struct pending){ .bits = 64 };
	stepper->attribution =
		pdx_pt_attribution(request->machine, &request->trace->config, segment->stream);
	stepper->err = err;
	stepper->placed = false;
	pdx_pt_stepper_clear_stack(stepper);
	while (stepper->status == PDX_OK && pdx_pt_segment_next(&walker->reader, &packet)) {
		pdx_pt_attribution_take(&stepper->attribution, &packet, &walker->reader.scanner);
		take_packet(walker, &packet);
		if (can_sprint(walker))
			sprint_on(walker);
	}
	stepper->damage->tally.skipped_bytes += walker->reader.skipped;
	return stepper->status;
}

static enum pdx_status deliver(void *worker, struct pdx_error *err)
{
	struct walker *walker = worker;

	pdx_pt_runs_drain(&walker->stepper.runs);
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
