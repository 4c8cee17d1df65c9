#include "pt/sprint.h"

enum { OPCODE_MASK = 0x1f, OPCODE_TIP = 0x0d, OPCODE_MTC = 0x59, OPCODE_EXTENDED = 0x02 };

/* What the loop keeps in registers. */
struct sprint {
	struct pdx_pt_runs *runs;
	struct pdx_pt_run *slots;
	unsigned shift;
	pdx_pt_place place;
	pdx_pt_place *stack;
	size_t top;
};

static inline struct pdx_pt_run *find_run(struct sprint *sprint, unsigned token)
{
	uint32_t key = sprint->place + token * PDX_PT_HASH;
	struct pdx_pt_run *run = &sprint->slots[key >> sprint->shift];

	while (PDX_UNLIKELY(run->key != key)) {
		if (run++->key)
			continue;

		bool learnt = pdx_pt_runs_learn(sprint->runs, sprint->place, token);

		sprint->slots = sprint->runs->slots;
		sprint->shift = sprint->runs->shift;
		if (!learnt)
			return NULL;
		run = &sprint->slots[key >> sprint->shift];
	}
	return run;
}

/* Counts the run of a token from the current place, and moves to its end. NULL if it has none. */
static inline const struct pdx_pt_run *take_run(struct sprint *sprint, unsigned token)
{
	if (PDX_UNLIKELY(!pdx_pt_stack_has_margin(sprint->top)))
		return NULL;

	struct pdx_pt_run *run = find_run(sprint, token);

	if (PDX_UNLIKELY(!run))
		return NULL;
	if (PDX_UNLIKELY(!run->count++))
		sprint->runs->touched[sprint->runs->touched_count++] = run;

	/* Whether a run returns is hard to predict, so there is no branch on it. */
	pdx_pt_place returns = (pdx_pt_place)(run->stack_change >> 7);

	sprint->place = run->end | (sprint->stack[sprint->top - 1] & returns);
	memcpy(&sprint->stack[sprint->top], run->pushes, sizeof(run->pushes));
	sprint->top += (size_t)run->stack_change;
	return run;
}

/* Returns the outcomes that are left. */
static inline unsigned take_outcomes(struct sprint *sprint, unsigned token)
{
	for (const struct pdx_pt_run *run; token && (run = take_run(sprint, token));)
		token = run->rest;
	return token;
}

/* Returns the packet's size, or 0 if it is left to the walker. */
static inline size_t take_tip(struct sprint *sprint, struct pdx_pt_targets *targets,
			      const uint8_t *bytes, uint64_t *last_ip)
{
	unsigned form = bytes[0] >> 5;
	uint64_t payload = pdx_load64(bytes + 1), ip;
	size_t size = 1 + 2 * form;

	if (PDX_LIKELY(form - 1 < 2)) {
		uint64_t mask = (UINT64_C(1) << 16 * form) - 1;

		ip = (*last_ip & ~mask) | (payload & mask);
	} else if (form == 3 || form == 4 || form == 6) {
		size = form == 6 ? 9 : 7;
		ip = pdx_pt_expand_ip(form, form == 6 ? payload : payload << 16 >> 16, *last_ip);
		if (pdx_pt_in_kernel(ip) != pdx_pt_in_kernel(*last_ip))
			return 0;
	} else {
		return 0;
	}

	const struct pdx_pt_target *target = pdx_pt_target_slot(targets, ip);

	if (PDX_UNLIKELY(target->epoch != targets->epoch || !take_run(sprint, PDX_PT_TIP_TOKEN)))
		return 0;
	sprint->place = target->place;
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

unsigned pdx_pt_sprint(struct pdx_pt_flow_state *state, unsigned token, struct pdx_pt_runs *runs,
		       struct pdx_pt_targets *targets, struct pdx_pt_scanner *scanner,
		       const uint8_t *limit, struct pdx_pt_passed_time *time)
{
	struct sprint sprint = { runs,	       runs->slots,  runs->shift,
				 state->place, state->stack, state->top };
	const uint8_t *next = scanner->next;
	uint64_t last_ip = scanner->last_ip;

	token = take_outcomes(&sprint, token);
	for (size_t size = 1; !token && size && next < limit; next += size) {
		unsigned first = *next;

		if (!(first & 1) && first > OPCODE_EXTENDED) {
			token = take_outcomes(&sprint, first);
			size = 1;
		} else if ((first & OPCODE_MASK) == OPCODE_TIP) {
			size = take_tip(&sprint, targets, next, &last_ip);
		} else {
			size = take_timing(next, time);
		}
	}
	state->place = sprint.place;
	state->top = sprint.top;
	scanner->next = next;
	scanner->last_ip = last_ip;
	return token;
}
