/*
 * A recording as one sequence: the events of all PT streams, with the samples and context switches
 * beside them, in time order. It is streamed, and the filters act before anything is named.
 * Not thread-safe.
 */
#ifndef PDX_RECORDING_TIMELINE_H
#define PDX_RECORDING_TIMELINE_H

#include "recording/call_chain.h"
#include "recording/calls.h"
#include "recording/itrace.h"
#include "recording/recording.h"

enum pdx_item_kind {
	PDX_ITEM_TRACE,	 /* has an event */
	PDX_ITEM_SAMPLE, /* these three have a record */
	PDX_ITEM_SWITCH,
	PDX_ITEM_LOSS, /* the trace buffer was full: comes with the trace's errors */
};

struct pdx_item {
	enum pdx_item_kind kind;
	int32_t cpu;		     /* or PDX_NO_ID */
	uint64_t time;		     /* in nanoseconds, or PDX_NO_TIME */
	const struct pdx_task *task; /* in a guest that has its own records, the guest's */
	int32_t machine_pid, vcpu;   /* of such a guest; machine_pid is 0 otherwise */

	const struct pdx_pt_event *event;
	uint64_t instructions, cycles; /* since the last such event that had cycles; or both 0 */
	struct pdx_call_stack *stack;  /* after the event, if stacks were asked for */
	size_t followers;	       /* if they were asked for; they lie after `event` */

	const struct pdx_record *record;
	struct pdx_switch change;
};

struct pdx_timeline_request {
	const struct pdx_filter *filter;
	/* Block events among its kinds are left to the caller to filter by dso and symbol. */
	struct pdx_itrace itrace;
	bool records; /* also give samples, switches and losses */
	/*
	 * Keep call stacks. With a time filter they hold only the calls since the PSB at which
	 * decoding starts, unless from_start is set.
	 */
	bool stacks, from_start;
	/*
	 * Keep them, and count a branch that changes one as a call or return. The filter then also
	 * selects a branch by pdx_item_call_ip().
	 */
	bool stack_changes;
	/*
	 * A branch or an instruction may bring along the next ones, which then get no items of
	 * their own. They have its thread, machine, CPU and time, and no cycles.
	 */
	bool followers;
	bool damage_known; /* an earlier walk of the same trace has diagnosed it */
};

struct pdx_timeline;

/*
 * Reads the recording if need be. Fails with PDX_UNSUPPORTED if it has no Intel PT, or if the
 * filter selects times and the trace has none.
 */
enum pdx_status pdx_recording_need_trace(struct pdx_recording *recording,
					 const struct pdx_filter *filter, struct pdx_error *err);

/* Starts with pdx_recording_need_trace(). The recording and the filter are borrowed. */
enum pdx_status pdx_timeline_open(struct pdx_timeline **timeline, struct pdx_recording *recording,
				  const struct pdx_timeline_request *request,
				  struct pdx_error *err);

/* Adds to the recording's diagnostics what could not be decoded so far. Accepts NULL. */
void pdx_timeline_close(struct pdx_timeline *timeline);

/* *item is NULL at the end. It lasts until the next call, and so does every resolved address. */
enum pdx_status pdx_timeline_next(struct pdx_timeline *timeline, const struct pdx_item **item,
				  struct pdx_error *err);

/* What could not be decoded. Ask only after the last item. */
const struct pdx_pt_error_counts *pdx_timeline_errors(const struct pdx_timeline *timeline);

/* For naming the addresses of items. */
struct pdx_address_cache *pdx_timeline_addresses(struct pdx_timeline *timeline);

/* Whose mappings explain an item's addresses, and at which time. */
static inline const struct pdx_task *pdx_item_mapper(const struct pdx_item *item)
{
	if (item->kind == PDX_ITEM_TRACE)
		return item->event->flags & PDX_PT_GUEST ? &pdx_unmapped_task : item->task;
	return item->kind == PDX_ITEM_SAMPLE ? pdx_sample_mapper(item->record, item->task)
					     : item->task;
}

static inline uint64_t pdx_item_moment(const struct pdx_item *item)
{
	return item->kind == PDX_ITEM_TRACE ? item->time : item->record->moment;
}

/* What lies at one of an item's addresses. NULL only if memory ran out. */
static inline struct pdx_resolved_address *
pdx_item_resolve(struct pdx_address_cache *addresses, const struct pdx_item *item, uint64_t ip)
{
	return pdx_resolve_address(addresses, pdx_item_mapper(item), ip, pdx_item_moment(item));
}

/* Whether it is a branch or an instruction. */
static inline bool pdx_item_is_flow(const struct pdx_item *item)
{
	return item->kind == PDX_ITEM_TRACE && (item->event->kind == PDX_PT_EVENT_BRANCH ||
						item->event->kind == PDX_PT_EVENT_INSTRUCTION);
}

static inline bool pdx_item_is_error(const struct pdx_item *item)
{
	return item->kind == PDX_ITEM_LOSS ||
	       (item->kind == PDX_ITEM_TRACE && item->event->kind == PDX_PT_EVENT_ERROR);
}

/* Where an item happened; 0 if it has no address. */
static inline uint64_t pdx_item_own_ip(const struct pdx_item *item)
{
	if (item->kind == PDX_ITEM_TRACE)
		return item->event->ip;
	return item->kind == PDX_ITEM_SAMPLE ? item->record->ip : 0;
}

/* The address that an item is about: its own, or for the start of tracing the target. */
static inline uint64_t pdx_item_ip(const struct pdx_item *item)
{
	return item->kind == PDX_ITEM_TRACE && !item->event->ip ? item->event->to
								: pdx_item_own_ip(item);
}

/* What a branch is named by among calls: the callee, or the function that a return leaves. */
static inline uint64_t pdx_item_call_ip(const struct pdx_item *item)
{
	const struct pdx_pt_event *event = item->event;
	bool returns = event->branch == PDX_INSN_RETURN || event->branch == PDX_INSN_FAR_RETURN ||
		       event->branch == PDX_INSN_IRET || event->branch == PDX_INSN_SYSRET;

	if (!event->ip || !event->to)
		return pdx_item_ip(item);
	return returns && !item->stack->begun ? event->ip : event->to;
}

#endif
