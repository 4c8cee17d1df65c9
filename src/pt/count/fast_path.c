#include "pt/count/fast_path.h"

#include <stddef.h>

/* What the loop keeps in registers. */
struct registers {
	struct pdx_pt_fast_path *fast;
	char *slots;
	pdx_pt_block_id block;
	size_t offset; /* the block's */
	size_t top;
	bool edges;
};

/* The loop is compiled with and without edges, so that neither copy tests for them. */
#define SPECIALISED static inline __attribute__((always_inline))

/* Counts the last branch of a transition, which has led to the current block. */
SPECIALISED void count_edge(struct registers *regs, const struct pdx_pt_transition *transition)
{
	if (!regs->edges)
		return;

	const struct pdx_pt_sums *sums = regs->fast->transitions.sums;

	if (PDX_UNLIKELY(!pdx_pt_is_block(regs->block)))
		regs->fast->state.open_return = transition->end;
	else
		pdx_edges_add(sums->edges,
			      (struct pdx_code_edge_key){ pdx_pt_block_index(transition->end),
							  pdx_pt_block_index(regs->block),
							  sums->owner },
			      1);
}

SPECIALISED void go_to(struct registers *regs, pdx_pt_block_id block)
{
	regs->block = block;
	regs->offset = pdx_pt_block_offset(&regs->fast->transitions, block);
}

/* Counts the transition of a token from the current block. NULL if it has not been learnt. */
SPECIALISED const struct pdx_pt_transition *count_transition(struct registers *regs, unsigned token)
{
	struct pdx_pt_transitions *transitions = &regs->fast->transitions;
	uint32_t key = pdx_pt_transition_key(regs->block, token);
	char *column = regs->slots + pdx_pt_token_offset(token);

	/* Keeps the compiler from adding the two offsets first, which would delay the look-up. */
	__asm__("" : "+r"(column));

	struct pdx_pt_transition *transition = (void *)(column + regs->offset);

	for (; PDX_UNLIKELY(transition->key != key); transition++)
		if (!transition->key)
			return NULL;
	if (PDX_UNLIKELY(!++transition->repeats))
		transitions->touched[transitions->touched_count++] = transition;
	return transition;
}

/* The copy takes a word too many, to be one move. */
SPECIALISED void push_returns(struct registers *regs, const struct pdx_pt_transition *transition)
{
	size_t start = offsetof(struct pdx_pt_transition, pushes);

	memcpy(&regs->fast->state.stack[regs->top], (const char *)transition + start,
	       sizeof(*transition) - start);
	regs->top += transition->push_count;
}

/* These two return false if the stack has lost its margin. */
SPECIALISED bool go_to_end(struct registers *regs, const struct pdx_pt_transition *transition)
{
	regs->block = transition->end;
	regs->offset = transition->end_offset;
	push_returns(regs, transition);
	return regs->top < PDX_PT_STACK_SIZE - PDX_PT_STACK_MARGIN;
}

SPECIALISED bool go_back(struct registers *regs, const struct pdx_pt_transition *transition)
{
	go_to(regs, regs->fast->state.stack[--regs->top]);
	count_edge(regs, transition);
	return regs->top >= PDX_PT_STACK_MARGIN;
}

/* False if the loop must stop, perhaps with outcomes *left. */
SPECIALISED bool take_outcomes(struct registers *regs, unsigned token, unsigned *left)
{
	for (;;) {
		const struct pdx_pt_transition *transition = count_transition(regs, token);

		if (PDX_UNLIKELY(!transition))
			break;
		/* Hard to predict, but branchless code would make each step wait for the stack. */
		if (PDX_LIKELY(!transition->rest_or_returns))
			return go_to_end(regs, transition);
		token = transition->rest;
		if (PDX_UNLIKELY(!(PDX_LIKELY(transition->returns) ? go_back(regs, transition)
								   : go_to_end(regs, transition))))
			break;
		if (!token)
			return true;
	}
	*left = token;
	return false;
}

/* Returns the packet's size; or 0, with a token if only its transition is missing. */
SPECIALISED size_t take_tip(struct registers *regs, const uint8_t *bytes, unsigned *token)
{
	struct pdx_pt_targets *targets = &regs->fast->targets;
	uint64_t ip;
	size_t size = pdx_pt_read_tip(bytes, regs->fast->last_ip, &ip);

	if (PDX_UNLIKELY(!size))
		return 0;

	const struct pdx_pt_target *target = pdx_pt_target_slot(targets, ip);

	if (PDX_UNLIKELY(target->epoch != targets->epoch))
		return 0;

	const struct pdx_pt_transition *transition = count_transition(regs, PDX_PT_TIP_TOKEN);

	if (PDX_UNLIKELY(!transition)) {
		*token = PDX_PT_TIP_TOKEN;
		return 0;
	}
	push_returns(regs, transition);
	regs->top -= transition->returns;
	go_to(regs, target->block);
	count_edge(regs, transition);
	regs->fast->last_ip = ip;
	return size;
}

/* Returns the token that is left. */
SPECIALISED unsigned take_packets(struct registers *regs, const uint8_t **position)
{
	const uint8_t *next = *position;
	unsigned left = PDX_PT_NO_TOKEN;

	while (PDX_LIKELY(next < regs->fast->limit)) {
		unsigned first = *next;
		size_t size;

		if (PDX_LIKELY(pdx_pt_is_short_tnt(first))) {
			next++;
			if (PDX_UNLIKELY(!take_outcomes(regs, first, &left)))
				break;
		} else if (pdx_pt_is_tip(first)) {
			next += size = take_tip(regs, next, &left);
			if (PDX_UNLIKELY(!size) ||
			    PDX_UNLIKELY(!pdx_pt_stack_has_margin(regs->top)))
				break;
		} else {
			next += size = pdx_pt_pass_timing(next, &regs->fast->time);
			if (PDX_UNLIKELY(!size))
				break;
		}
	}
	*position = next;
	return left;
}

/*
 * Stops where a transition has to be learnt, and so needs no call that would spill its registers.
 */
SPECIALISED unsigned follow_known_transitions(struct pdx_pt_fast_path *fast, unsigned token,
					      const uint8_t **position, bool edges)
{
	struct registers regs = { .fast = fast,
				  .slots = (char *)fast->transitions.slots,
				  .top = fast->state.top,
				  .edges = edges };
	unsigned left = PDX_PT_NO_TOKEN;

	go_to(&regs, fast->state.block);
	if (!token || take_outcomes(&regs, token, &left))
		left = take_packets(&regs, position);
	fast->state.block = regs.block;
	fast->state.top = regs.top;
	return left;
}

static __attribute__((noinline)) unsigned
follow_without_edges(struct pdx_pt_fast_path *fast, unsigned token, const uint8_t **position)
{
	return follow_known_transitions(fast, token, position, false);
}

static __attribute__((noinline)) unsigned
follow_with_edges(struct pdx_pt_fast_path *fast, unsigned token, const uint8_t **position)
{
	return follow_known_transitions(fast, token, position, true);
}

unsigned pdx_pt_count_fast_path(struct pdx_pt_fast_path *fast, unsigned token,
				struct pdx_pt_scanner *scanner)
{
	fast->last_ip = scanner->last_ip;
	for (bool learnt = true; learnt;) {
		token = (fast->transitions.sums->edges ? follow_with_edges : follow_without_edges)(
			fast, token, &scanner->next);
		learnt = token && pdx_pt_stack_has_margin(fast->state.top) &&
			 pdx_pt_transitions_learn(&fast->transitions, fast->state.block, token);
		if (token == PDX_PT_TIP_TOKEN)
			token = PDX_PT_NO_TOKEN;
	}
	scanner->last_ip = fast->last_ip;
	return token;
}
