#include "pt/count/stepper.h"

enum { STACK_BASE = PDX_PT_STACK_SIZE / 2 };
enum { MOST_PLAIN_BLOCKS = 32 };

bool pdx_pt_stepper_init(struct pdx_pt_stepper *stepper, struct pdx_pt_sink *sink,
			 struct pdx_pt_damage *damage)
{
	stepper->damage = damage;
	stepper->graph.shared = sink->shared_blocks;
	stepper->regions.resolver = sink->request->resolver;
	stepper->biases = PDX_MAP(struct pdx_pt_bias);
	/* Touch the pages now: a read would map the zero page, whose replacement stalls all
	 * threads. */
	explicit_bzero(&stepper->fast.targets, sizeof(stepper->fast.targets));
	stepper->fast.targets.epoch = 1;
	stepper->fast.state.top = STACK_BASE;
	return pdx_pt_sums_init(&stepper->sums, sink, &stepper->graph) &&
	       pdx_pt_transitions_init(&stepper->fast.transitions, &stepper->graph, &stepper->sums);
}

void pdx_pt_stepper_fini(struct pdx_pt_stepper *stepper)
{
	pdx_pt_transitions_fini(&stepper->fast.transitions);
	pdx_pt_sums_fini(&stepper->sums);
	pdx_graph_fini(&stepper->graph);
	pdx_map_fini(&stepper->biases);
}

void pdx_pt_stepper_clear_stack(struct pdx_pt_stepper *stepper)
{
	stepper->fast.state.top = STACK_BASE;
	memset(stepper->fast.state.stack, 0, STACK_BASE * sizeof(pdx_pt_block_id));
}

/* Moves the calls that the processor can remember back to the middle of the array. */
static void centre_stack(struct pdx_pt_flow_state *state)
{
	size_t kept = PDX_MIN(state->top, PDX_PT_RETURN_DEPTH);

	memmove(&state->stack[STACK_BASE - kept], &state->stack[state->top - kept],
		kept * sizeof(pdx_pt_block_id));
	memset(state->stack, 0, (STACK_BASE - kept) * sizeof(pdx_pt_block_id));
	state->top = STACK_BASE;
}

void pdx_pt_stepper_restore_margin(struct pdx_pt_stepper *stepper)
{
	if (!pdx_pt_stack_has_margin(stepper->fast.state.top))
		centre_stack(&stepper->fast.state);
}

static void lose_ip(struct pdx_pt_stepper *stepper)
{
	stepper->has_ip = false;
	pdx_pt_stepper_clear_stack(stepper);
}

static pdx_pt_block_id give_up(struct pdx_pt_stepper *stepper, enum pdx_status status)
{
	stepper->status = status;
	stepper->has_ip = false;
	return PDX_PT_NOWHERE;
}

static pdx_pt_block_id id_of(struct pdx_pt_stepper *stepper, const struct pdx_block *block)
{
	if (!block)
		return give_up(stepper, pdx_fail_memory(stepper->err));
	if (block->index >= PDX_PT_MOST_BLOCKS)
		return give_up(stepper,
			       pdx_fail(stepper->err, PDX_TOO_LARGE,
					"the trace runs through more than %d blocks of code",
					PDX_PT_MOST_BLOCKS));
	return pdx_pt_id_of(block);
}

static struct pdx_block *block_at(const struct pdx_pt_stepper *stepper, pdx_pt_block_id id)
{
	return pdx_graph_at(&stepper->graph, pdx_pt_block_index(id));
}

void pdx_pt_stepper_fail(struct pdx_pt_stepper *stepper, const char *cause)
{
	bool in_code = stepper->has_ip && pdx_pt_is_block(stepper->fast.state.block);

	pdx_pt_damage_error(
		stepper->damage, cause, pdx_pt_scanner_offset(&stepper->reader->scanner),
		in_code ? block_at(stepper, stepper->fast.state.block)->code->binary : NULL);
	lose_ip(stepper);
}

static uint64_t bias_of(struct pdx_pt_stepper *stepper, const struct pdx_block *block)
{
	if (stepper->last_bias.key != block->code) {
		const struct pdx_pt_bias *entry = pdx_map_find(&stepper->biases, &block->code);

		stepper->last_bias = (struct pdx_pt_bias){ block->code, entry ? entry->bias : 0 };
	}
	return stepper->last_bias.bias;
}

static void forget_targets(struct pdx_pt_targets *targets)
{
	targets->count = 0;
	if (++targets->epoch == 0) {
		memset(targets->slots, 0, sizeof(targets->slots));
		targets->epoch = 1;
	}
}

static pdx_pt_block_id look_up(struct pdx_pt_stepper *stepper, uint64_t ip)
{
	/* No record says what a guest has mapped. */
	const struct pdx_region unmapped = { .end = UINT64_MAX }, *region = &unmapped;
	struct pdx_pt_attribution *attribution = &stepper->attribution;

	if (!stepper->guest) {
		enum pdx_status status = pdx_pt_regions_find(&stepper->regions, ip,
							     pdx_pt_attribution_time(attribution),
							     &region, stepper->err);

		if (status != PDX_OK)
			return give_up(stepper, status);
		attribution->deadline = PDX_MIN(attribution->deadline, stepper->regions.until);
	}

	struct pdx_block *block = pdx_graph_block(&stepper->graph, region, ip, stepper->bits);
	struct pdx_pt_bias *entry =
		block ? pdx_map_insert(&stepper->biases, &block->code, NULL) : NULL;

	if (entry) {
		entry->bias = region->bias;
		stepper->last_bias = *entry;
	}
	return id_of(stepper, entry ? block : NULL);
}

static pdx_pt_block_id locate(struct pdx_pt_stepper *stepper, uint64_t ip)
{
	struct pdx_pt_targets *targets = &stepper->fast.targets;

	if (targets->count >= PDX_PT_TARGET_SLOTS / 2)
		forget_targets(targets);

	struct pdx_pt_target *target = pdx_pt_target_slot(targets, ip);

	if (target->epoch == targets->epoch)
		return target->block;

	pdx_pt_block_id id = look_up(stepper, ip);

	/* Unmapped code may belong to another task, which a fast path would not look for. */
	if (id && block_at(stepper, id)->code->binary) {
		*target = (struct pdx_pt_target){ ip, targets->epoch, id };
		targets->count++;
	}
	return id;
}

/*
 * Call it when the mappings have changed. Pending returns are turned from blocks back into
 * addresses, as the processor remembers them, and are looked up again when they are taken.
 */
static void forget_blocks(struct pdx_pt_stepper *stepper)
{
	pdx_pt_block_id *calls = &stepper->fast.state.stack[STACK_BASE - PDX_PT_RETURN_DEPTH];
	uint64_t returns[PDX_PT_RETURN_DEPTH] = { 0 };

	centre_stack(&stepper->fast.state);
	for (uint32_t i = 0; i < PDX_PT_RETURN_DEPTH; i++) {
		uint32_t number = pdx_pt_id_number(calls[i]);

		if (number >= PDX_PT_FIRST_BLOCK) {
			const struct pdx_block *block = block_at(stepper, calls[i]);

			returns[i] = block->address + bias_of(stepper, block);
		} else if (number) {
			returns[i] = stepper->old_returns[number - 1];
		}
		if (number)
			calls[i] = pdx_pt_id_numbered(i + 1);
	}
	memcpy(stepper->old_returns, returns, sizeof(returns));
	forget_targets(&stepper->fast.targets);
}

void pdx_pt_stepper_set_mode(struct pdx_pt_stepper *stepper, unsigned bits, bool guest)
{
	if (bits != stepper->bits || guest != stepper->guest)
		forget_targets(&stepper->fast.targets);
	stepper->bits = bits;
	stepper->guest = guest;
}

static enum pdx_status change_thread(struct pdx_pt_stepper *stepper)
{
	const struct pdx_pt_attribution *attribution = &stepper->attribution;
	uint32_t owner;

	PDX_TRY(pdx_pt_sums_owner_of(&stepper->sums, attribution->task, attribution->stream->cpu,
				     &owner, stepper->err));
	if (owner == stepper->sums.owner)
		return PDX_OK;
	pdx_pt_transitions_drain(&stepper->fast.transitions);
	return pdx_pt_sums_switch(&stepper->sums, owner, stepper->err);
}

void pdx_pt_stepper_find_thread(struct pdx_pt_stepper *stepper, uint64_t ip)
{
	struct pdx_pt_attribution *attribution = &stepper->attribution;
	const struct pdx_task *before = attribution->task;

	pdx_pt_attribution_find_task(attribution, stepper->reader->scanner.chunk, ip);
	if (pdx_pt_regions_enter(&stepper->regions, attribution->task,
				 pdx_pt_attribution_time(attribution)))
		forget_blocks(stepper);
	attribution->deadline = PDX_MIN(attribution->deadline, stepper->regions.until);
	if (attribution->task != before && stepper->status == PDX_OK)
		stepper->status = change_thread(stepper);
}

void pdx_pt_stepper_go_to(struct pdx_pt_stepper *stepper, uint64_t ip, bool new_thread)
{
	if (stepper->status == PDX_OK && (new_thread || !stepper->attribution.task))
		pdx_pt_stepper_find_thread(stepper, ip);
	stepper->fast.state.block = locate(stepper, ip);
	stepper->has_ip = stepper->status == PDX_OK;
}

/* Looks again for the code of a block that was unmapped. NULL if the stepper is lost. */
static struct pdx_block *await_mapping(struct pdx_pt_stepper *stepper, struct pdx_block *block)
{
	struct pdx_pt_attribution *attribution = &stepper->attribution;
	uint64_t time = pdx_pt_attribution_time(attribution);

	if (stepper->guest || !pdx_pt_await_mapping(attribution->machine, &attribution->clock,
						    &stepper->reader->scanner, attribution->task,
						    block->address, &time))
		return block;
	attribution->earliest = time;
	pdx_pt_stepper_go_to(stepper, block->address, true);
	return stepper->has_ip ? block_at(stepper, stepper->fast.state.block) : NULL;
}

/* The block that runs next, which may be faulty. NULL if the stepper is lost. */
static struct pdx_block *current_block(struct pdx_pt_stepper *stepper)
{
	uint32_t number = pdx_pt_id_number(stepper->fast.state.block);

	if (stepper->has_ip && !number && stepper->returns_forgotten)
		lose_ip(stepper);
	else if (stepper->has_ip && !number)
		pdx_pt_stepper_fail(stepper, "a compressed return has no call");
	else if (stepper->has_ip && number < PDX_PT_FIRST_BLOCK)
		stepper->fast.state.block = locate(stepper, stepper->old_returns[number - 1]);
	if (!stepper->has_ip)
		return NULL;

	struct pdx_block *block = block_at(stepper, stepper->fast.state.block);

	return block->fault && !block->code->binary ? await_mapping(stepper, block) : block;
}

void pdx_pt_stepper_count_edge(struct pdx_pt_stepper *stepper, const struct pdx_block *from,
			       uint32_t owner)
{
	/* A return without a call is an error, which the next step reports. */
	if (!stepper->sums.edges ||
	    (stepper->has_ip && stepper->fast.state.block == PDX_PT_NOWHERE))
		return;

	const struct pdx_block *to = current_block(stepper);

	pdx_edges_add(stepper->sums.edges,
		      (struct pdx_code_edge_key){ from->index, to ? to->index : PDX_UNKNOWN_TARGET,
						  owner },
		      1);
}

static pdx_pt_block_id successor(struct pdx_pt_stepper *stepper, struct pdx_block *block,
				 bool taken)
{
	if (pdx_block_stays(block, taken))
		return id_of(stepper, pdx_graph_follow(&stepper->graph, block, taken));
	return locate(stepper, pdx_block_successor(block, taken) + bias_of(stepper, block));
}

/* Counts a block, and does to the stack what its branch does. A return moves to its call. */
static void run_block(struct pdx_pt_stepper *stepper, struct pdx_block *block)
{
	struct pdx_pt_flow_state *state = &stepper->fast.state;

	pdx_pt_sums_add(&stepper->sums, block, 1);
	pdx_pt_stepper_restore_margin(stepper);
	if (pdx_block_pushes(block))
		state->stack[state->top++] = successor(stepper, block, false);
	else if (block->branch == PDX_INSN_RETURN)
		state->block = state->stack[--state->top];
}

/* Notices a loop of branches that need no packet, by Brent's method. */
struct loop_guard {
	const struct pdx_block *mark;
	uint64_t steps;
};

/* False, with the stepper lost, if the block cannot be run. */
static bool can_run(struct pdx_pt_stepper *stepper, const struct pdx_block *block,
		    struct loop_guard *guard)
{
	if (block->fault == PDX_BLOCK_FAULT_NO_CODE) {
		pdx_pt_damage_missing_code(stepper->damage, block->code->binary);
		stepper->returns_forgotten = true;
		lose_ip(stepper);
	} else if (block->fault) {
		pdx_pt_stepper_fail(stepper,
				    "the code holds an instruction that cannot be decoded");
	} else if (block == guard->mark) {
		pdx_pt_stepper_fail(stepper, "the code loops without end");
	} else if (!(guard->steps & (guard->steps + 1))) {
		guard->mark = block;
	}
	guard->steps++;
	return stepper->has_ip;
}

static bool needs_packet(const struct pdx_block *block)
{
	return block->branch >= PDX_INSN_CONDITIONAL;
}

static void pass_direct(struct pdx_pt_stepper *stepper, struct pdx_block *block)
{
	run_block(stepper, block);
	stepper->fast.state.block = successor(stepper, block, block->branch != PDX_INSN_NO_BRANCH);
	if (block->branch != PDX_INSN_NO_BRANCH)
		pdx_pt_stepper_count_edge(stepper, block, stepper->sums.owner);
}

/* Goes up to the next block whose branch needs a packet. NULL if lost. */
static struct pdx_block *reach_branch(struct pdx_pt_stepper *stepper)
{
	struct loop_guard guard = { 0 };
	struct pdx_block *block;

	while ((block = current_block(stepper)) && can_run(stepper, block, &guard)) {
		if (needs_packet(block))
			return block;
		pass_direct(stepper, block);
	}
	return NULL;
}

bool pdx_pt_way_is_plain(struct pdx_pt_stepper *stepper, uint64_t ip)
{
	if (!pdx_pt_is_block(stepper->fast.state.block))
		return false;

	struct pdx_block *block = block_at(stepper, stepper->fast.state.block);
	uint64_t address = ip - bias_of(stepper, block);
	bool passes = !ip;

	for (unsigned count = 0; block && !block->fault && count < MOST_PLAIN_BLOCKS; count++) {
		bool taken = block->branch != PDX_INSN_NO_BRANCH;

		if (!pdx_block_stays(block, false) && pdx_block_pushes(block))
			break;
		passes |= pdx_block_has_insn(block, address);
		/* An interrupt before a VM entry may be none: see pdx_pt_fup_is_false(). */
		if (needs_packet(block))
			return passes && block->branch != PDX_INSN_VMENTRY;
		if (!pdx_block_stays(block, taken))
			break;
		block = pdx_graph_follow(&stepper->graph, block, taken);
		stepper->sums.out_of_memory |= !block;
	}
	return false;
}

bool pdx_pt_step_outcome(struct pdx_pt_stepper *stepper, bool taken)
{
	struct pdx_block *block = reach_branch(stepper);

	if (!block)
		return true;
	if (!pdx_pt_takes_outcome(stepper->attribution.clock.config, block->branch))
		return false;
	run_block(stepper, block);
	if (block->branch == PDX_INSN_CONDITIONAL)
		stepper->fast.state.block = successor(stepper, block, taken);
	else if (!taken)
		pdx_pt_stepper_fail(stepper, "a return meets the outcome 'not taken'");
	if (taken)
		pdx_pt_stepper_count_edge(stepper, block, stepper->sums.owner);
	return true;
}

const struct pdx_block *pdx_pt_step_indirect(struct pdx_pt_stepper *stepper)
{
	struct pdx_block *block = reach_branch(stepper);

	if (!block)
		return NULL;
	run_block(stepper, block);
	if (block->branch == PDX_INSN_CONDITIONAL)
		pdx_pt_stepper_fail(stepper, "a conditional branch meets a TIP packet");
	return stepper->has_ip ? block : NULL;
}

static void leave_by(struct pdx_pt_stepper *stepper, struct pdx_block *block, bool taken)
{
	run_block(stepper, block);
	stepper->has_ip = false;
	if (taken)
		pdx_pt_stepper_count_edge(stepper, block, stepper->sums.owner);
}

void pdx_pt_step_out(struct pdx_pt_stepper *stepper, struct pdx_pt_meaning disable)
{
	const struct pdx_pt_config *config = stepper->attribution.clock.config;
	struct loop_guard guard = { 0 };

	for (struct pdx_block *block; (block = current_block(stepper));) {
		struct pdx_pt_exit exit = { 0 };

		if ((disable.async && !pdx_pt_fup_is_false(config, block)) ||
		    !can_run(stepper, block, &guard))
			return;
		if (pdx_pt_may_exit(config, &disable, block))
			exit = pdx_pt_exit_at(config, &disable, block, bias_of(stepper, block));
		if (exit.here || block->branch > PDX_INSN_CONDITIONAL) {
			leave_by(stepper, block, exit.taken || !exit.here);
		} else if (block->branch == PDX_INSN_CONDITIONAL) {
			run_block(stepper, block);
			pdx_pt_stepper_fail(stepper, "a conditional branch meets a TIP.PGD packet");
		} else {
			pass_direct(stepper, block);
		}
	}
}

static bool went_astray(struct pdx_pt_stepper *stepper, uint64_t ip)
{
	struct pdx_block *block = current_block(stepper);
	bool wrong = false;

	if (block &&
	    !pdx_pt_check_target(&stepper->graph, block, ip - bias_of(stepper, block), &wrong))
		give_up(stepper, pdx_fail_memory(stepper->err));
	return wrong;
}

uint64_t pdx_pt_step_to(struct pdx_pt_stepper *stepper, const struct pdx_pt_meaning *fup)
{
	/* A PTWRITE has run by the time of its packet, though the trace may end there. */
	bool past = fup->owners & PDX_PT_KIND_BIT(PDX_PT_PTW);
	struct loop_guard guard = { 0 };
	uint64_t ip = fup->ip;

	if (fup->astray && went_astray(stepper, ip))
		return ip;
	for (struct pdx_block *block; (block = current_block(stepper));) {
		uint64_t address = ip - bias_of(stepper, block);
		int before = pdx_block_insns_before(block, address);

		if (before >= 0) {
			/* A branch is left for the packet that tells where it goes. */
			past &= before + (block->branch != PDX_INSN_NO_BRANCH) < block->insn_count;
			pdx_pt_sums_add_part(&stepper->sums, block, (unsigned)before + past);
			return past ? ip + block->lengths[before] : ip;
		}
		if (!can_run(stepper, block, &guard))
			break;
		if (!needs_packet(block)) {
			pass_direct(stepper, block);
			continue;
		}
		run_block(stepper, block);
		if (fup->action != PDX_PT_DO_INTERRUPT ||
		    !pdx_pt_fup_follows(stepper->attribution.clock.config, block, address))
			pdx_pt_stepper_fail(stepper,
					    "the code does not reach a FUP packet's address");
		break;
	}
	return ip;
}
