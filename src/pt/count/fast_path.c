#include "pt/count/fast_path.h"

enum { OPCODE_MASK = 0x1f, OPCODE_TIP = 0x0d, OPCODE_MTC = 0x59, OPCODE_EXTENDED = 0x02 };

/* What the loop keeps in registers. */
struct sprint {
	struct pdx_pt_runs *runs;
	struct pdx_pt_run *slots;
	uint32_t slot_mask;
	pdx_pt_place place;
	pdx_pt_place *stack;
	size_t top;
	struct pdx_edges *edges; /* or NULL */
	pdx_pt_place *open_return;
};

/* The loop is compiled with and without edges, so that neither copy tests for them. */
#define SPECIALISED static inline __attribute__((always_inline))

/* Counts the last branch of a run, which has led to the current place. */
SPECIALISED void count_edge(struct sprint *sprint, const struct pdx_pt_run *run)
{
	if (!sprint->edges)
		return;
	if (PDX_UNLIKELY(!pdx_pt_is_block(sprint->place)))
		*sprint->open_return = run->end;
	else
		pdx_edges_add(sprint->edges,
			      (struct pdx_edge_key){ pdx_pt_block_index(run->end),
						     pdx_pt_block_index(sprint->place),
						     sprint->runs->sums->owner },
			      1);
}

/* Counts the run of a token from the current place. NULL if it has not been learnt. */
static inline const struct pdx_pt_run *count_run(struct sprint *sprint, unsigned token)
{
	uint32_t key = pdx_pt_run_key(sprint->place, token);
	struct pdx_pt_run *run = pdx_pt_first_slot(sprint->slots, sprint->slot_mask, key);

	for (; PDX_UNLIKELY(run->key != key); run++)
		if (!run->key)
			return NULL;
	if (PDX_UNLIKELY(!run->count++))
		sprint->runs->touched[sprint->runs->touched_count++] = run;
	return run;
}

static inline void move_stack(struct sprint *sprint, const struct pdx_pt_run *run)
{
	memcpy(&sprint->stack[sprint->top], run->pushes, sizeof(run->pushes));
	sprint->top += (size_t)run->stack_change;
}

/* Returns the outcomes that are left. */
SPECIALISED unsigned take_outcomes(struct sprint *sprint, unsigned token)
{
	while (PDX_LIKELY(pdx_pt_stack_has_margin(sprint->top))) {
		const struct pdx_pt_run *run = count_run(sprint, token);

		if (PDX_UNLIKELY(!run))
			break;
		/* A branch, though a hard one to predict: else each step would wait for the stack.
		 */
		if (PDX_LIKELY(run->stack_change >= 0)) {
			sprint->place = run->end;
			move_stack(sprint, run);
		} else {
			sprint->place = sprint->stack[--sprint->top];
			count_edge(sprint, run);
		}
		token = run->rest;
		if (PDX_LIKELY(!token))
			break;
	}
	return token;
}

/* Returns the packet's size; or 0, with a token if only its run is missing. */
SPECIALISED size_t take_tip(struct sprint *sprint, struct pdx_pt_targets *targets,
			    const uint8_t *bytes, uint64_t *last_ip, unsigned *token)
{
	unsigned form = bytes[0] >> 5;
	uint64_t payload = pdx_load64(bytes + 1), ip;
	size_t size = 1 + 2 * form;

	if (PDX_LIKELY(form - 1 < 2)) {
		static const uint64_t masks[] = { 0, UINT16_MAX, UINT32_MAX };

		ip = *last_ip ^ ((*last_ip ^ payload) & masks[form]);
	} else if (form == 3 || form == 4 || form == 6) {
		size = form == 6 ? 9 : 7;
		ip = pdx_pt_expand_ip(form, form == 6 ? payload : payload << 16 >> 16, *last_ip);
		if (pdx_pt_in_kernel(ip) != pdx_pt_in_kernel(*last_ip))
			return 0;
	} else {
		return 0;
	}

	const struct pdx_pt_target *target = pdx_pt_target_slot(targets, ip);

	if (PDX_UNLIKELY(target->epoch != targets->epoch || !pdx_pt_stack_has_margin(sprint->top)))
		return 0;

	const struct pdx_pt_run *run = count_run(sprint, PDX_PT_TIP_TOKEN);

	if (PDX_UNLIKELY(!run)) {
		*token = PDX_PT_TIP_TOKEN;
		return 0;
	}
	move_stack(sprint, run);
	sprint->place = target->place;
	count_edge(sprint, run);
	*last_ip = ip;
	return size;
}

/* Returns the size of a PAD, CYC or MTC packet, or 0 if it is left to the walker. */
static inline size_t take_timing(const uint8_t *bytes, struct pdx_pt_passed_time *time)
{
	unsigned first = bytes[0];

	if ((first & 3) == 3) {
		unsigned longer = first >> 2 & 1, second = bytes[1] & -longer;

		if (PDX_UNLIKELY(second & 1))
			return 0;
		time->cycles += first >> 3 | second << 4;
		return 1 + longer;
	}
	if (first == OPCODE_MTC) {
		time->periods_left -= (uint8_t)(bytes[1] - time->mtc - 1) + 1;
		if (time->periods_left < 0)
			return 0;
		time->mtc = bytes[1];
		time->mtc_passed = true;
		time->cycles = 0;
		return 2;
	}
	/* Padding comes in runs. */
	return first ? 0 : (size_t)__builtin_ctzll(pdx_load64(bytes) | UINT64_C(1) << 56) / 8;
}

/* Stops where a run has to be learnt, and so needs no call that would spill its registers. */
SPECIALISED unsigned follow_known_runs(struct pdx_pt_flow_state *state, unsigned token,
				       struct pdx_pt_runs *runs, struct pdx_pt_targets *targets,
				       struct pdx_pt_scanner *scanner, const uint8_t *limit,
				       struct pdx_pt_passed_time *time, struct pdx_edges *edges)
{
	struct sprint sprint = { runs,	       runs->slots, runs->slot_mask, state->place,
				 state->stack, state->top,  edges,	     &state->open_return };
	const uint8_t *next = scanner->next;
	uint64_t last_ip = scanner->last_ip;

	if (token)
		token = take_outcomes(&sprint, token);
	while (!token && PDX_LIKELY(next < limit)) {
		unsigned first = *next;

		if (PDX_LIKELY(!(first & 1) && first > OPCODE_EXTENDED)) {
			token = take_outcomes(&sprint, first);
			next++;
			continue;
		}

		size_t size = (first & OPCODE_MASK) == OPCODE_TIP
				      ? take_tip(&sprint, targets, next, &last_ip, &token)
				      : take_timing(next, time);

		if (PDX_UNLIKELY(!size))
			break;
		next += size;
	}
	state->place = sprint.place;
	state->top = sprint.top;
	scanner->next = next;
	scanner->last_ip = last_ip;
	return token;
}

static __attribute__((noinline)) unsigned
follow_without_edges(struct pdx_pt_flow_state *state, unsigned token, struct pdx_pt_runs *runs,
		     struct pdx_pt_targets *targets, struct pdx_pt_scanner *scanner,
		     const uint8_t *limit, struct pdx_pt_passed_time *time)
{
	return follow_known_runs(state, token, runs, targets, scanner, limit, time, NULL);
}

static __attribute__((noinline)) unsigned
follow_with_edges(struct pdx_pt_flow_state *state, unsigned token, struct pdx_pt_runs *runs,
		  struct pdx_pt_targets *targets, struct pdx_pt_scanner *scanner,
		  const uint8_t *limit, struct pdx_pt_passed_time *time)
{
	if (!runs->sums->edges)
		__builtin_unreachable();
	return follow_known_runs(state, token, runs, targets, scanner, limit, time,
				 runs->sums->edges);
}

unsigned pdx_pt_sprint(struct pdx_pt_flow_state *state, unsigned token, struct pdx_pt_runs *runs,
		       struct pdx_pt_targets *targets, struct pdx_pt_scanner *scanner,
		       const uint8_t *limit, struct pdx_pt_passed_time *time)
{
	for (bool learnt = true; learnt;) {
		token = (runs->sums->edges ? follow_with_edges : follow_without_edges)(
			state, token, runs, targets, scanner, limit, time);
		learnt = token && pdx_pt_stack_has_margin(state->top) &&
			 pdx_pt_runs_learn(runs, state->place, token);
		if (token == PDX_PT_TIP_TOKEN)
			token = PDX_PT_NO_TOKEN;
	}
	return token;
}
