#include "pt/journal/fast_path.h"

#include "pt/journal/views.h"
#include "pt/ordered/state.h"

/* The loop is compiled with and without paces, so that neither copy tests for them. */
#define SPECIALISED static inline __attribute__((always_inline))

/* These keep the sums of times in range, whatever the capture says of its clocks. */
enum { LONGEST_RUN = 1 << 18, LONGEST_CYCLE = 1 << 10, LONGEST_PERIOD = 1 << 24 };
enum { SPARE_WORDS = 1 + PDX_PT_PACE_WORDS, WORDS_TO_RESERVE = 1 << 14 };
enum { TIME_FRACTION = 16 };
/* A page was last in the cache of the core that read it. */
enum { WORDS_AHEAD = 256 };

/* What the MTC packets have said since the fast path began. */
struct periods {
	struct pdx_pt_passed_time passed;
	const uint8_t *anchor; /* the latest that followed a CYC, or NULL */
	uint64_t anchor_cycles;

	/* Fractions of a nanosecond since the start. Cycles pass at their nominal rate. */
	int64_t at_mtc;
	int64_t at_no_cycles; /* what the time would be, without all the cycles so far */
};

/* All that is not worth a register. */
struct run {
	struct pdx_pt_scribe *scribe;
	struct pdx_pt_view *view;
	const uint8_t *limit;
	int64_t period_length, cycle_length;
	const uint8_t *after_cyc; /* the end of the latest CYC, and of padding after it */
	struct periods periods;

	/* Timing packets belong to the next branch, so they are given back if that is not taken. */
	const uint8_t *after_branch; /* the end of its packet, when `before` was saved */
	struct periods before;
	uint64_t cycles,
		told_at; /* since the start; the instructions before the last timing packet */
};

struct registers {
	struct pdx_pt_stride *slots;
	uint32_t mask;
	uint32_t start; /* these two as in the next stride, without its token */
	uint64_t tag;
	uint64_t instructions;
	uint32_t *word, *last_word;
	struct pdx_pt_flow *flow;
};

/* Learns the stride or makes room for its words, whichever is lacking. False if it cannot. */
static __attribute__((noinline, cold)) bool prepare(struct run *run, uint64_t ip, unsigned token,
						    const uint32_t *word, bool known)
{
	struct pdx_pt_scribe *scribe = run->scribe;
	struct pdx_pt_page *page = scribe->page;

	page->words.count = (size_t)(word - page->words.items);
	if (!known)
		return pdx_pt_view_learn(scribe, run->view, &scribe->flow->now, ip, token);
	scribe->out_of_memory |=
		!pdx_vec_reserve(&page->words, page->words.count + WORDS_TO_RESERVE);
	return !scribe->out_of_memory;
}

SPECIALISED void load_tables(struct registers *regs, const struct pdx_pt_scribe *scribe)
{
	regs->slots = scribe->strides.slots;
	regs->mask = scribe->strides.mask;
	regs->word = scribe->page->words.items + scribe->page->words.count;
	regs->last_word = scribe->page->words.items + scribe->page->words.capacity - SPARE_WORDS;
}

SPECIALISED void push_returns(struct registers *regs, const struct pdx_pt_stride *stride)
{
	struct pdx_pt_flow *flow = regs->flow;
	unsigned top = flow->return_top,
		 count = flow->return_count + (unsigned)stride->stack_change;

	for (unsigned i = 0; i < PDX_PT_STRIDE_PUSHES; i++)
		flow->returns[(top + 1 + i) % FLOW_RETURNS] =
			pdx_pt_upper_half(regs->tag) | stride->pushes[i];
	flow->return_top = top + (unsigned)stride->stack_change;
	flow->return_count = PDX_MIN(count, FLOW_RETURNS - PDX_PT_STRIDE_PUSHES);
}

SPECIALISED void go_to(struct registers *regs, uint64_t ip)
{
	regs->tag = pdx_pt_upper_half(ip) | (uint32_t)regs->tag;
	regs->start = pdx_pt_hash_ip(ip);
}

SPECIALISED uint64_t ip_of(const struct registers *regs)
{
	return pdx_pt_unhash_ip(regs->tag, regs->start);
}

SPECIALISED const struct pdx_pt_stride *find_stride(const struct registers *regs, unsigned token)
{
	return pdx_pt_stride_find(regs->slots, regs->mask, regs->start, regs->tag | token);
}

/* False if it cannot be taken. After a TIP, the caller sets the address. */
SPECIALISED bool take_stride(struct registers *regs, const struct pdx_pt_stride *stride, bool tip)
{
	if (PDX_LIKELY(stride->stack_change >= 0)) {
		if (stride->stack_change)
			push_returns(regs, stride);
		if (!tip || PDX_UNLIKELY(stride->rest))
			regs->start = stride->end;
	} else if (tip || PDX_LIKELY(regs->flow->return_count)) {
		go_to(regs, flow_pop_return(regs->flow));
	} else {
		return false;
	}
	__builtin_prefetch(regs->word + WORDS_AHEAD, 1);
	*regs->word++ = stride->word;
	regs->instructions += stride->insn_count;
	return true;
}

/* Returns what is left of the token. Without a run, it learns nothing. */
SPECIALISED unsigned follow(struct run *run, struct registers *regs, unsigned token, bool tip)
{
	do {
		const struct pdx_pt_stride *stride = find_stride(regs, token);

		if (PDX_UNLIKELY(!stride) || PDX_UNLIKELY(regs->word >= regs->last_word)) {
			if (!run)
				break;

			bool ready = prepare(run, ip_of(regs), token, regs->word, stride);

			load_tables(regs, run->scribe);
			if (!ready)
				break;
			continue;
		}
		if (!take_stride(regs, stride, tip))
			break;
		token = stride->rest;
	} while (PDX_UNLIKELY(token));
	return token;
}

/* Returns the packet's size, or 0 if it cannot be taken. */
SPECIALISED size_t follow_tip(struct run *run, struct registers *regs, const uint8_t *bytes)
{
	uint64_t ip, *last_ip = &regs->flow->scanner.last_ip;
	size_t size = pdx_pt_read_tip(bytes, *last_ip, &ip);

	if (PDX_UNLIKELY(!size || !ip || pdx_pt_in_kernel(ip ^ regs->tag) ||
			 follow(run, regs, PDX_PT_TIP_TOKEN, true)))
		return 0;
	go_to(regs, *last_ip = ip);
	return size;
}

/*
 * Takes packets that no timing packet dates, for as long as their strides are known. It makes no
 * call, which would spill its registers. Returns the outcomes that are left of a packet that it has
 * begun.
 */
static __attribute__((noinline)) unsigned
take_undated(struct registers *kept, const uint8_t **position, const uint8_t *limit)
{
	struct registers regs = *kept;
	const uint8_t *next = *position;
	unsigned left = PDX_PT_NO_TOKEN;

	while (PDX_LIKELY(next < limit)) {
		unsigned first = *next;

		if (PDX_LIKELY(pdx_pt_is_short_tnt(first))) {
			left = follow(NULL, &regs, first, false);
			if (PDX_UNLIKELY(left))
				break;
			next++;
			continue;
		}

		size_t size = pdx_pt_is_tip(first) ? follow_tip(NULL, &regs, next)
			      : first		   ? 0
						   : pdx_pt_read_padding(next);

		if (!size)
			break;
		next += size;
	}
	*kept = regs;
	if (left == *next)
		left = PDX_PT_NO_TOKEN;
	*position = next + (left != PDX_PT_NO_TOKEN);
	return left;
}

/* The copies keep the caller's own in registers. Returns what take_undated() does. */
SPECIALISED unsigned hurry_to_timing(struct run *run, struct registers *regs, const uint8_t **next)
{
	struct registers copy = *regs;
	const uint8_t *position = *next;
	unsigned left = take_undated(&copy, &position, run->limit);

	*regs = copy;
	*next = position;
	return PDX_UNLIKELY(left) ? follow(run, regs, left, false) : PDX_PT_NO_TOKEN;
}

/* False if it is left to the walker. */
static __attribute__((noinline)) bool pass_mtc(struct run *run, const uint8_t *bytes,
					       const uint8_t *after_branch, uint64_t cycles)
{
	struct periods *periods = &run->periods;
	int count = (uint8_t)(bytes[1] - periods->passed.mtc - 1) + 1;

	if (count > periods->passed.periods_left)
		return false;
	if (run->after_branch != after_branch)
		run->before = *periods;
	run->after_branch = after_branch;
	periods->passed.periods_left -= count;
	periods->passed.mtc = bytes[1];
	periods->passed.mtc_passed = true;
	if (run->period_length) {
		periods->at_mtc += count * run->period_length;
		periods->at_no_cycles = periods->at_mtc - (int64_t)cycles * run->cycle_length;
	}
	if (run->after_cyc == bytes) {
		periods->anchor = bytes;
		periods->anchor_cycles = cycles;
	}
	return true;
}

/* What the loop knows of the timing packets since the last branch. */
struct dating {
	bool pending;
	uint64_t cycles; /* since the start */
	uint64_t paced_instructions;
};

/* Returns the size of some PAD packets, a CYC or an MTC; or 0 if it is left to the walker. */
SPECIALISED size_t pass_time(struct run *run, struct dating *dating, const uint8_t *bytes,
			     const uint8_t *after_branch)
{
	unsigned cycles;
	size_t size;

	if (PDX_LIKELY(pdx_pt_is_cyc(*bytes))) {
		size = pdx_pt_read_cyc(bytes, &cycles);
		dating->cycles += cycles;
		run->after_cyc = bytes + size;
	} else if (!*bytes) {
		size = pdx_pt_read_padding(bytes);
		if (run->after_cyc == bytes)
			run->after_cyc += size;
		return size;
	} else {
		size = pdx_pt_is_mtc(*bytes) && pass_mtc(run, bytes, after_branch, dating->cycles)
			       ? 2
			       : 0;
	}
	dating->pending = true;
	return size;
}

/* The branch that has just been taken is the one that the timing packets before it dated. */
SPECIALISED void change_pace(struct run *run, struct registers *regs, struct dating *dating)
{
	struct pdx_pt_scribe *scribe = run->scribe;
	uint32_t *words = scribe->page->words.items;
	int64_t time = run->periods.at_no_cycles + (int64_t)dating->cycles * run->cycle_length;

	scribe->pace.instructions += regs->instructions - dating->paced_instructions;
	dating->paced_instructions = regs->instructions;
	pdx_pt_close_pace(&scribe->pace, words, regs->flow->cycles.total + dating->cycles,
			  regs->flow->now.time + (uint64_t)(PDX_MAX(time, 0) >> TIME_FRACTION));
	regs->word = pdx_pt_open_pace(&scribe->pace, words, regs->word);
}

/* False, with nothing used up, if not even the first outcome can be taken. */
SPECIALISED bool take_tnt(struct run *run, struct registers *regs, struct dating *dating,
			  unsigned *left, bool paced)
{
	unsigned all = *left, token = paced && dating->pending
					      ? pdx_pt_token(pdx_pt_first_outcome(all), 1)
					      : all;

	*left = follow(run, regs, token, false);
	if (PDX_UNLIKELY(*left == token)) {
		*left = PDX_PT_NO_TOKEN;
		return false;
	}
	if (paced && dating->pending) {
		change_pace(run, regs, dating);
		*left = token == all ? PDX_PT_NO_TOKEN
				     : follow(run, regs, pdx_pt_later_outcomes(all), false);
	}
	return true;
}

/* Returns the outcomes that are left of a packet that it has begun. */
SPECIALISED unsigned take_packets(struct run *run, bool paced)
{
	struct pdx_pt_flow *flow = run->scribe->flow;
	struct registers regs = { .flow = flow,
				  .tag = run->view->tag,
				  .instructions = flow->now.instructions };
	struct dating dating = { .paced_instructions = regs.instructions };
	const uint8_t *next = flow->scanner.next, *after_branch = next;
	unsigned left = PDX_PT_NO_TOKEN;
	bool sparse = !flow->clock.config->cyc; /* its timing packets are */

	load_tables(&regs, run->scribe);
	go_to(&regs, flow->now.ip);
	for (size_t size = 1; PDX_LIKELY(size && !left && next < run->limit);) {
		uint64_t instructions = regs.instructions;

		if (pdx_pt_is_short_tnt(*next)) {
			left = *next;
			size = take_tnt(run, &regs, &dating, &left, paced);
		} else if (pdx_pt_is_tip(*next)) {
			size = follow_tip(run, &regs, next);
			if (paced && size && dating.pending)
				change_pace(run, &regs, &dating);
		} else {
			size = pass_time(run, &dating, next, after_branch);
			next += size;
			continue;
		}
		if (PDX_UNLIKELY(!size))
			break;
		after_branch = next += size;
		if (dating.pending) {
			run->cycles = dating.cycles;
			run->told_at = instructions;
			dating.pending = false;
		}
		if (sparse && !left) {
			left = hurry_to_timing(run, &regs, &next);
			after_branch = next;
		}
	}
	if (run->after_branch == after_branch)
		run->periods = run->before;
	flow->scanner.next = after_branch;
	flow->now.ip = ip_of(&regs);
	flow->now.instructions = regs.instructions;
	run->scribe->pace.instructions += regs.instructions - dating.paced_instructions;
	run->scribe->page->words.count = (size_t)(regs.word - run->scribe->page->words.items);
	return left;
}

static __attribute__((noinline)) unsigned take_with_paces(struct run *run)
{
	return take_packets(run, true);
}

static __attribute__((noinline)) unsigned take_without_paces(struct run *run)
{
	return take_packets(run, false);
}

static int64_t fraction(double nanoseconds, double most)
{
	return (int64_t)(PDX_MIN(nanoseconds, most) * (1 << TIME_FRACTION));
}

static int64_t since_start(const struct pdx_pt_flow *flow, uint64_t tsc)
{
	uint64_t time = pdx_pt_nanoseconds(flow->clock.config, tsc);

	return -(int64_t)(PDX_MIN(flow->now.time - PDX_MIN(time, flow->now.time), UINT32_MAX)
			  << TIME_FRACTION);
}

static void start_timing(struct run *run, const struct pdx_pt_flow *flow, bool paced)
{
	const struct pdx_pt_clock *clock = &flow->clock;
	uint64_t time = clock->tsc ? flow->now.time : PDX_NO_TIME;
	uint64_t deadline = PDX_MIN(flow->task_until, pdx_pt_view_deadline(run->scribe, run->view));

	run->periods.passed = pdx_pt_allowance(clock, time, deadline);
	if (!paced || time == PDX_NO_TIME)
		return;
	run->cycle_length = fraction(pdx_pt_cycle_length(clock), LONGEST_CYCLE);
	run->periods.at_no_cycles = since_start(flow, clock->tsc);
	if (clock->crystal.tied) {
		run->period_length = fraction(pdx_pt_period_length(clock->config), LONGEST_PERIOD);
		run->periods.at_mtc = since_start(flow, pdx_pt_clock_at_mtc(clock));
	}
}

static void tell(struct pdx_pt_flow *flow, enum pdx_pt_packet_kind kind, uint64_t payload)
{
	pdx_pt_flow_time_packet(flow, &(struct pdx_pt_packet){ .kind = kind, .payload = payload });
}

/* The last MTC packets and the sum of the cycles bring the clock to where all the packets would. */
static void catch_up(struct pdx_pt_flow *flow, const struct run *run)
{
	const struct periods *periods = &run->periods;
	const uint8_t *next = flow->scanner.next;
	uint64_t instructions = flow->now.instructions, total = flow->cycles.total + run->cycles;

	flow->now.instructions = run->told_at;
	if (periods->anchor) {
		flow->scanner.next = periods->anchor + 2;
		flow->clock.after_cyc = true;
		tell(flow, PDX_PT_MTC, periods->anchor[1]);
		flow->scanner.next = next;
	}
	if (run->cycles > periods->anchor_cycles)
		tell(flow, PDX_PT_CYC, run->cycles - periods->anchor_cycles);
	flow->clock.after_cyc = false;
	if (periods->passed.mtc_passed &&
	    (!periods->anchor || periods->anchor[1] != periods->passed.mtc))
		tell(flow, PDX_PT_MTC, periods->passed.mtc);
	flow->cycles.total = total;
	flow->now.instructions = instructions;
	flow_catch_up(flow);
	flow->yielded_tsc = flow->now.tsc;
}

bool pdx_pt_journal_can_hurry(const struct pdx_pt_flow *flow)
{
	const struct pdx_pt_scanner *scanner = &flow->scanner;

	return flow->state == FLOW_KNOWN && flow->goal == GOAL_NONE &&
	       pdx_pt_rules_are_idle(&flow->rules) && !flow->cycles.fresh &&
	       flow->clock.tsc <= flow->now.tsc && flow_tips_are_plain(flow) &&
	       !(flow->now.flags & PDX_PT_GUEST) && flow->now.bits != 16 && !scanner->item_size &&
	       scanner->end - scanner->next > PDX_PT_FAST_PATH_SLACK &&
	       pdx_pt_scanner_position(scanner) < flow->end;
}

void pdx_pt_journal_hurry(struct pdx_pt_scribe *scribe)
{
	struct pdx_pt_flow *flow = scribe->flow;
	const struct pdx_pt_scanner *scanner = &flow->scanner;
	size_t size = (size_t)(scanner->end - scanner->next) - PDX_PT_FAST_PATH_SLACK;
	bool paced = scribe->request->paced;
	struct run run = {
		.scribe = scribe,
		.view = pdx_pt_view_for(scribe, &flow->now),
		.limit = scanner->next + PDX_MIN(PDX_MIN(size, LONGEST_RUN),
						 flow->end - pdx_pt_scanner_position(scanner)),
	};

	if (scribe->out_of_memory)
		return;
	start_timing(&run, flow, paced);

	unsigned left = (paced ? take_with_paces : take_without_paces)(&run);

	catch_up(flow, &run);
	flow->block = NULL;
	flow->blind_steps = 0;
	flow->outcomes = left >> 1;
	flow->outcome_count = pdx_pt_outcome_count(left);
	flow->goal = left ? GOAL_TNT : GOAL_NONE;
}
