#include "pt/count/fast_path.h"

/* What the loop keeps in registers. */
struct registers {
	struct pdx_pt_transitions *transitions;
	struct pdx_pt_transition *slots;
	uint32_t slot_mask;
	pdx_pt_block_id block;
	pdx_pt_block_id *stack;
	size_t top;
	struct pdx_edges *edges; /* or NULL */
	pdx_pt_block_id *open_return;
};

/* The loop is compiled with and without edges, so that neither copy tests for them. */
#define SPECIALISED static inline __attribute__((always_inline))

/* Counts the last branch of a transition, which has led to the current block. */
SPECIALISED void count_edge(struct registers *regs, const struct pdx_pt_transition *transition)
{
	if (!regs->edges)
		return;
	if (PDX_UNLIKELY(!pdx_pt_is_block(regs->block)))
		*regs->open_return = transition->end;
	else
		pdx_edges_add(regs->edges,
			      (struct pdx_code_edge_key){ pdx_pt_block_index(transition->end),
							  pdx_pt_block_index(regs->block),
							  regs->transitions->sums->owner },
			      1);
}

/* Counts the transition of a token from the current block. NULL if it has not been learnt. */
static inline const struct pdx_pt_transition *count_transition(struct registers *regs,
							       unsigned token)
{
	uint32_t key = pdx_pt_transition_key(regs->block, token);
	struct pdx_pt_transition *transition = pdx_pt_first_slot(regs->slots, regs->slot_mask, key);

	for (; PDX_UNLIKELY(transition->key != key); transition++)
		if (!transition->key)
			return NULL;
	if (PDX_UNLIKELY(!transition->count++))
		regs->transitions->touched[regs->transitions->touched_count++] = transition;
	return transition;
}

static inline void move_stack(struct registers *regs, const struct pdx_pt_transition *transition)
{
	memcpy(&regs->stack[regs->top], transition->pushes, sizeof(transition->pushes));
	regs->top += (size_t)transition->stack_change;
}

/* Returns the outcomes that are left. */
SPECIALISED unsigned take_outcomes(struct registers *regs, unsigned token)
{
	while (PDX_LIKELY(pdx_pt_stack_has_margin(regs->top))) {
		const struct pdx_pt_transition *transition = count_transition(regs, token);

		if (PDX_UNLIKELY(!transition))
			break;
		/* Hard to predict, but branchless code would make each step wait for the stack. */
		if (PDX_LIKELY(transition->stack_change >= 0)) {
			regs->block = transition->end;
			move_stack(regs, transition);
		} else {
			regs->block = regs->stack[--regs->top];
			count_edge(regs, transition);
		}
		token = transition->rest;
		if (PDX_LIKELY(!token))
			break;
	}
	return token;
}

/* Returns the packet's size; or 0, with a token if only its transition is missing. */
SPECIALISED size_t take_tip(struct registers *regs, struct pdx_pt_targets *targets,
			    const uint8_t *bytes, uint64_t *last_ip, unsigned *token)
{
	uint64_t ip;
	size_t size = pdx_pt_read_tip(bytes, *last_ip, &ip);

	if (PDX_UNLIKELY(!size))
		return 0;

	const struct pdx_pt_target *target = pdx_pt_target_slot(targets, ip);

	if (PDX_UNLIKELY(target->epoch != targets->epoch || !pdx_pt_stack_has_margin(regs->top)))
		return 0;

	const struct pdx_pt_transition *transition = count_transition(regs, PDX_PT_TIP_TOKEN);

	if (PDX_UNLIKELY(!transition)) {
		*token = PDX_PT_TIP_TOKEN;
		return 0;
	}
	move_stack(regs, transition);
	regs->block = target->block;
	count_edge(regs, transition);
	*last_ip = ip;
	return size;
}

/* Returns the size of a PAD, CYC or MTC packet, or 0 if it is left to the walker. */
static inline size_t take_timing(const uint8_t *bytes, struct pdx_pt_passed_time *time)
{
	unsigned first = bytes[0];

	if (pdx_pt_is_cyc(first)) {
		unsigned cycles;
		size_t size = pdx_pt_read_cyc(bytes, &cycles);

		time->cycles += size ? cycles : 0;
		return size;
	}
	if (pdx_pt_is_mtc(first)) {
		time->periods_left -= (uint8_t)(bytes[1] - time->mtc - 1) + 1;
		if (time->periods_left < 0)
			return 0;
		time->mtc = bytes[1];
		time->mtc_passed = true;
		time->cycles = 0;
		return 2;
	}
	return first ? 0 : pdx_pt_read_padding(bytes);
}

/*
 * Stops where a transition has to be learnt, and so needs no call that would spill its registers.
 */
SPECIALISED unsigned follow_known_transitions(struct pdx_pt_flow_state *state, unsigned token,
					      struct pdx_pt_transitions *transitions,
					      struct pdx_pt_targets *targets,
					      struct pdx_pt_scanner *scanner, const uint8_t *limit,
					      struct pdx_pt_passed_time *time,
					      struct pdx_edges *edges)
{
	struct registers regs = { transitions,	transitions->slots, transitions->slot_mask,
				  state->block, state->stack,	    state->top,
				  edges,	&state->open_return };
	const uint8_t *next = scanner->next;
	uint64_t last_ip = scanner->last_ip;

	if (token)
		token = take_outcomes(&regs, token);
	while (!token && PDX_LIKELY(next < limit)) {
		unsigned first = *next;

		if (PDX_LIKELY(pdx_pt_is_short_tnt(first))) {
			token = take_outcomes(&regs, first);
			next++;
			continue;
		}

		size_t size = pdx_pt_is_tip(first)
				      ? take_tip(&regs, targets, next, &last_ip, &token)
				      : take_timing(next, time);

		if (PDX_UNLIKELY(!size))
			break;
		next += size;
	}
	state->block = regs.block;
	state->top = regs.top;
	scanner->next = next;
	scanner->last_ip = last_ip;
	return token;
}

static __attribute__((noinline)) unsigned
follow_without_edges(struct pdx_pt_flow_state *state, unsigned token,
		     struct pdx_pt_transitions *transitions, struct pdx_pt_targets *targets,
		     struct pdx_pt_scanner *scanner, const uint8_t *limit,
		     struct pdx_pt_passed_time *time)
{
	return follow_known_transitions(state, token, transitions, targets, scanner, limit, time,
					NULL);
}

static __attribute__((noinline)) unsigned
follow_with_edges(struct pdx_pt_flow_state *state, unsigned token,
		  struct pdx_pt_transitions *transitions, struct pdx_pt_targets *targets,
		  struct pdx_pt_scanner *scanner, const uint8_t *limit,
		  struct pdx_pt_passed_time *time)
{
	if (!transitions->sums->edges)
		__builtin_unreachable();
	return follow_known_transitions(state, token, transitions, targets, scanner, limit, time,
					transitions->sums->edges);
}

unsigned pdx_pt_count_fast_path(struct pdx_pt_flow_state *state, unsigned token,
				struct pdx_pt_transitions *transitions,
				struct pdx_pt_targets *targets, struct pdx_pt_scanner *scanner,
				const uint8_t *limit, struct pdx_pt_passed_time *time)
{
	for (bool learnt = true; learnt;) {
		token = (transitions->sums->edges ? follow_with_edges : follow_without_edges)(
			state, token, transitions, targets, scanner, limit, time);
		learnt = token && pdx_pt_stack_has_margin(state->top) &&
			 pdx_pt_transitions_learn(transitions, state->block, token);
		if (token == PDX_PT_TIP_TOKEN)
			token = PDX_PT_NO_TOKEN;
	}
	return token;
}
