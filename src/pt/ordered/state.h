/*
 * The inside of the ordered walker.
 *
 * It alternates between two jobs. packets.c reads packets until one sets a goal: some branch
 * outcomes to use up, or an address to get to. code.c then walks blocks until that goal is
 * reached. Both describe what they meet through events.c. fast_path.c does both jobs at once for
 * as long as nothing happens but plain branches. Below, each file uses only those before it.
 *
 * The clock runs ahead of the walk, since the packets before a goal date only its end. Events
 * keep the earlier time until the goal is reached, and the walker then "catches up".
 */
#ifndef PDX_PT_ORDERED_STATE_H
#define PDX_PT_ORDERED_STATE_H

#include "pt/ordered/flow.h"
#include "pt/packet/attribution.h"
#include "pt/packet/rules.h"

enum flow_state {
	FLOW_UNSYNCED, /* even where packets start is unknown, until a PSB */
	FLOW_OFF,      /* nothing is being traced */
	FLOW_LOST,     /* something may be, at an unknown address */
	FLOW_KNOWN,
	FLOW_INTERRUPTED, /* at ip; the next TIP says where to */
	FLOW_ENDED,
};

enum flow_goal { GOAL_NONE, GOAL_TNT, GOAL_TIP, GOAL_TRACE_END, GOAL_FUP, GOAL_PSB };

/* Events that wait for a FUP to give them an address. */
struct flow_waiting {
	unsigned kinds; /* PDX_PT_WANT() of each */
	uint8_t tsx;	/* PDX_PT_TSX_* */
	uint8_t cfe_type, cfe_vector;
	uint64_t ptwrite, mwait, pwre;
};

/* Core cycles while tracing was on: from CYC packets, or else from the time and the ratio. */
struct flow_cycles {
	uint64_t total;
	uint64_t base, base_tsc;
	bool counting;
	bool from_cyc;
	bool fresh;	/* `total` was read at the next branch that takes a packet */
	bool threshold; /* CYC packets are withheld for a while, so only the very last is fresh */
};

struct flow_period {
	uint64_t length;
	uint64_t due;	   /* the number of the next instruction to yield */
	uint64_t previous; /* and of the last */
	uint64_t slot;	   /* in ticks: the start of the latest period that has had its turn */
	bool timed;	   /* length is in ticks, not instructions */
	bool planned;	   /* in ticks: `due` holds on, since the last block ended in no branch */
	bool running;	   /* in ticks: tracing has been on since that period */
};

enum {
	FLOW_BATCH = 48,
	FLOW_MOST_EVENTS_AT_ONCE = 24, /* from one packet or one block, instructions aside */
	FLOW_RETURNS = 256,	       /* hardware remembers 64 */
	/* perf's stand-in for PTWRITE jumps over this much, then takes one branch for each bit. */
	FLOW_EMULATED_PTWRITE_SIZE = 16,
};

struct flow_cached_block {
	uint64_t ip;
	struct pdx_block *block;
};

struct pdx_pt_flow {
	struct pdx_pt_event now; /* what the next event starts from; `ip` is the walk's */
	struct pdx_pt_event *next_event;
	unsigned wanted;
	enum flow_state state;
	enum flow_goal goal;
	unsigned outcome_count;
	uint64_t outcomes;	 /* of GOAL_TNT */
	uint64_t goal_ip;	 /* of the others; 0 if the packet has none */
	struct pdx_block *block; /* at ip, if it has been looked up */

	/* A cycle of direct branches takes no packet. It is found by coming back to a mark. */
	uint64_t loop_mark, blind_steps;

	struct pdx_pt_scanner scanner;
	uint64_t end; /* as in struct pdx_pt_segment */
	struct pdx_pt_rules rules;
	struct pdx_pt_meaning meaning; /* of GOAL_FUP and GOAL_TRACE_END */
	struct pdx_pt_clock clock;
	uint64_t told_at;     /* the instruction count when the clock was last told the time */
	uint64_t yielded_tsc; /* of the latest event */
	uint64_t task_until, code_until; /* when the thread and the cached blocks expire */
	uint64_t earliest; /* the time is no less, as pdx_pt_await_mapping() has shown */
	bool task_overdue; /* as in packet/attribution.h */
	struct flow_cycles cycles;
	struct flow_period period;
	struct flow_waiting waiting;
	unsigned shown_ratio;
	uint64_t ptwrite_at; /* 1 + the instruction count, where a FUP named a PTWRITE */
	bool aborted, out_of_memory;

	uint64_t psb_position, psb_ip; /* for the event of the open PSB+ */

	size_t range; /* the first of request.times that has not passed */
	bool range_sought;

	struct pdx_pt_flow_request request;
	const struct pdx_pt_stream *stream;
	struct pdx_region region; /* the latest one used */

	bool returns_forgotten; /* since the latest PSB, for want of code */
	unsigned return_top, return_count;
	uint64_t returns[FLOW_RETURNS];
	struct flow_cached_block *cache; /* lies after the events */
	size_t cache_size;		 /* a power of two */

	struct pdx_pt_event_data data; /* of the CFE that comes next, or came in this batch */
	bool data_yielded;
	struct pdx_pt_event events[];
};

static inline bool flow_wants(const struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind)
{
	return flow->wanted & PDX_PT_WANT(kind);
}

/* An event where the walk is, to be filled in. If it is not wanted, the next one overwrites it. */
static inline struct pdx_pt_event *flow_emit(struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind,
					     unsigned flags)
{
	struct pdx_pt_event *event = flow->next_event;

	*event = flow->now;
	event->kind = (uint8_t)kind;
	event->flags |= (uint16_t)flags;
	if (flow_wants(flow, kind)) {
		flow->next_event++;
		flow->yielded_tsc = event->tsc;
	}
	return event;
}

/* Follows the events of one moment. */
static inline void flow_tick(struct pdx_pt_flow *flow)
{
	if (PDX_UNLIKELY(flow->yielded_tsc != flow->now.tsc))
		flow_emit(flow, PDX_PT_EVENT_TICK, 0);
}

static inline void flow_set_flag(struct pdx_pt_flow *flow, unsigned flag, bool on)
{
	flow->now.flags = (uint16_t)(on ? flow->now.flags | flag : flow->now.flags & ~flag);
}

/* The interrupt flag is traced only along with events. */
static inline bool flow_interrupts_toggle(const struct pdx_pt_flow *flow)
{
	return flow->clock.config->event_trace &&
	       flow->rules.mode.interrupts == !!(flow->now.flags & PDX_PT_INTERRUPTS_OFF);
}

static inline bool flow_time_stands_still(const struct pdx_pt_flow *flow)
{
	return !flow->cycles.fresh && flow->clock.tsc <= flow->now.tsc &&
	       flow->yielded_tsc == flow->now.tsc;
}

/*
 * Whether a TIP would only give a target, and bring no event or change of mode or thread with it.
 */
static inline bool flow_tips_are_plain(const struct pdx_pt_flow *flow)
{
	return !flow->waiting.kinds && !flow->task_overdue && !flow->rules.mode.guest &&
	       flow->rules.mode.bits == flow->now.bits && flow->shown_ratio == flow->clock.ratio &&
	       !flow_interrupts_toggle(flow);
}

static inline void flow_push_return(struct pdx_pt_flow *flow, uint64_t ip)
{
	flow->returns[++flow->return_top % FLOW_RETURNS] = ip;
	flow->return_count += flow->return_count < FLOW_RETURNS;
}

/* 0 if the stack is empty. */
static inline uint64_t flow_pop_return(struct pdx_pt_flow *flow)
{
	if (!flow->return_count)
		return 0;
	flow->return_count--;
	return flow->returns[flow->return_top-- % FLOW_RETURNS];
}

/* Counts a direct branch to ip. Brent's method: the mark moves each time the count has doubled. */
static inline bool flow_walks_in_circles(struct pdx_pt_flow *flow, uint64_t ip)
{
	uint64_t steps = flow->blind_steps++;

	if (steps && flow->loop_mark == ip)
		return true;
	if (!(steps & (steps + 1)))
		flow->loop_mark = ip;
	return false;
}

static inline bool flow_has_room(const struct pdx_pt_flow *flow)
{
	return flow->next_event < flow->events + FLOW_BATCH && !flow->data_yielded;
}

/* blocks.c */

void pdx_pt_flow_forget_code(struct pdx_pt_flow *flow);
struct pdx_block *pdx_pt_flow_look_up(struct pdx_pt_flow *flow, uint64_t ip);

/* The block at an address. NULL only if memory ran out. */
static inline struct pdx_block *flow_find_block(struct pdx_pt_flow *flow, uint64_t ip)
{
	struct flow_cached_block *slot = &flow->cache[(ip ^ ip >> 12) & (flow->cache_size - 1)];

	if (slot->ip != ip || !slot->block) {
		slot->ip = ip;
		slot->block = pdx_pt_flow_look_up(flow, ip);
	}
	return slot->block;
}

/* time.c */

void pdx_pt_flow_set_time(struct pdx_pt_flow *flow, uint64_t tsc);

/* Looks up the thread again. ip is what it runs, or 0 if that is not known. */
void pdx_pt_flow_find_task(struct pdx_pt_flow *flow, uint64_t ip);

/* For an unmapped ip. True if it has moved the time on to a mapping; the block is then unknown. */
bool pdx_pt_flow_await_mapping(struct pdx_pt_flow *flow);

/* As pdx_pt_flow_find_task(), if the thread has expired. */
static inline void flow_update_task(struct pdx_pt_flow *flow, uint64_t ip)
{
	if (flow->task_overdue || (flow->clock.config->timed && flow->now.time >= flow->task_until))
		pdx_pt_flow_find_task(flow, ip);
}

/* Gives the clock and the cycle count a packet other than PAD. */
void pdx_pt_flow_time_packet(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet);
void pdx_pt_flow_start_cycles(struct pdx_pt_flow *flow);

/* These set the `due` of a timed period: before each block, and once it has been yielded. */
void pdx_pt_flow_plan_period(struct pdx_pt_flow *flow);
void pdx_pt_flow_end_period(struct pdx_pt_flow *flow);

/* Advances the time of events to tsc. Returns the flags that the events of that moment gain. */
static inline unsigned flow_catch_up_to(struct pdx_pt_flow *flow, uint64_t tsc)
{
	if (tsc > flow->now.tsc)
		pdx_pt_flow_set_time(flow, tsc);
	if (flow->request.every_cycle)
		flow->now.cycles = flow->cycles.total;
	if (!flow->cycles.fresh)
		return 0;
	flow->cycles.fresh = false;
	flow->now.cycles = flow->cycles.total;
	return PDX_PT_CYCLES_KNOWN;
}

static inline unsigned flow_catch_up(struct pdx_pt_flow *flow)
{
	return flow_catch_up_to(flow, flow->clock.tsc);
}

/*
 * Catches up, and adds an estimate for the instructions since the last timing packet. Call it
 * before looking up a thread or a mapping whose record may be later than that packet.
 */
static inline unsigned flow_catch_up_by_estimate(struct pdx_pt_flow *flow)
{
	pdx_pt_flow_set_time(flow, pdx_pt_clock_estimate(&flow->clock, flow->clock.tsc,
							 flow->now.instructions - flow->told_at));
	return flow_catch_up(flow);
}

/* events.c */

/* Yields what happens at ip, between two instructions: the waiting events, and a new ratio. */
void pdx_pt_flow_release(struct pdx_pt_flow *flow, unsigned flags);

/*
 * The transfer from ip to an address that a packet gave, or to 0. If an instruction made it,
 * that is the last of block, else block is NULL.
 */
void pdx_pt_flow_transfer(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t to,
			  unsigned flags);

/* Tracing starts, or the walk finds an address again. */
void pdx_pt_flow_begin(struct pdx_pt_flow *flow, uint64_t ip);

void pdx_pt_flow_take_mode(struct pdx_pt_flow *flow);
void pdx_pt_flow_lose_ip(struct pdx_pt_flow *flow);

/* Yields an error, and loses the address. block may be NULL. */
void pdx_pt_flow_error(struct pdx_pt_flow *flow, enum pdx_pt_trouble trouble,
		       const struct pdx_block *block);

/* packets.c */

/* Takes one packet, which may set a goal. */
void pdx_pt_flow_read(struct pdx_pt_flow *flow);

/* Acts on the packet that set a goal: the walk is at the goal's address, or has none. */
void pdx_pt_flow_arrive(struct pdx_pt_flow *flow, enum flow_goal goal);

/* Forgets all that the packets so far have said about the flow, until the next PSB. */
void pdx_pt_flow_unsync(struct pdx_pt_flow *flow);

/* Takes a deferred TIP, if that is what comes next. Never returns PDX_PT_TIP_LATER. */
enum pdx_pt_deferral pdx_pt_flow_deferred_tip(struct pdx_pt_flow *flow, uint64_t *ip);

/* ahead.c */

/* The next 64 branch outcomes. False if the trace does not have them. */
bool pdx_pt_flow_next_outcomes(const struct pdx_pt_flow *flow, uint64_t *outcomes);

/* Skips to just before the next time of interest, or ends the walk after the last. */
void pdx_pt_flow_seek(struct pdx_pt_flow *flow);

/* fast_path.c */

/* Walks on from flow->block, which is sound. False if that block needs more care than this. */
bool pdx_pt_flow_fast_path(struct pdx_pt_flow *flow);

/* code.c */

/* Walks until the goal is reached, the address is lost, or the batch is full. */
void pdx_pt_flow_walk(struct pdx_pt_flow *flow);

#endif
