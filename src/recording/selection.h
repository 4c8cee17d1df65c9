/* Which events a user asked for. Every view selects by these rules, and by no others. */
#ifndef PDX_RECORDING_SELECTION_H
#define PDX_RECORDING_SELECTION_H

#include "base/arena.h"
#include "base/number.h"
#include "base/ranges.h"
#include "base/text.h"
#include "capture/event_match.h"
#include "machine/machine.h"

/* What only a profile can select by, since it takes keys or named stacks. All must hold. */
struct pdx_conditions {
	const struct pdx_condition {
		const char *text; /* KEY=GLOB, as for --where; or a function, as for --through */
		bool through;
	} * items;
	size_t count;
};

/* The list is the arena's, and the texts stay borrowed. */
enum pdx_status pdx_conditions_make(struct pdx_conditions *conditions, struct pdx_names where,
				    struct pdx_names through, struct pdx_arena *arena,
				    struct pdx_error *err);

/* A zeroed filter selects everything. Its lists of names are borrowed. */
struct pdx_filter {
	struct pdx_ranges pids, tids, cpus;
	struct pdx_names comms, dsos, symbols, events;
	const char *time;		/* as perf's --time */
	const struct pdx_ranges *times; /* if not NULL, in place of that */
	struct pdx_conditions where;
};

/* The name that a thread is shown and selected by: its own, ":TID" in text as in perf, or NULL. */
const char *pdx_task_comm(const struct pdx_task *task, char text[PDX_NUMBER_SIZE]);

bool pdx_filter_thread(const struct pdx_filter *filter, const struct pdx_task *task);
bool pdx_filter_cpu(const struct pdx_filter *filter, int32_t cpu);

static inline bool pdx_filter_context(const struct pdx_filter *filter, const struct pdx_task *task,
				      int32_t cpu)
{
	return pdx_filter_thread(filter, task) && pdx_filter_cpu(filter, cpu);
}

/* dso is a path, which may also be asked for by its base name. NULL stands for [unknown]. */
bool pdx_filter_code(const struct pdx_filter *filter, const char *dso, const char *symbol);

bool pdx_filter_event(const struct pdx_filter *filter, const char *name);

static inline bool pdx_filter_has_code(const struct pdx_filter *filter)
{
	return filter->dsos.count || filter->symbols.count;
}

static inline bool pdx_filter_has_time(const struct pdx_filter *filter)
{
	return filter->time || filter->times;
}

static inline bool pdx_filter_has_context(const struct pdx_filter *filter)
{
	return filter->pids.list.count || filter->tids.list.count || filter->cpus.list.count ||
	       filter->comms.count || pdx_filter_has_time(filter);
}

/* Whether it selects only a part of an event. */
static inline bool pdx_filter_is_partial(const struct pdx_filter *filter)
{
	return pdx_filter_has_context(filter) || pdx_filter_has_code(filter) || filter->where.count;
}

void pdx_filter_fini(struct pdx_filter *filter);

/* A filter at work on one recording, from pdx_recording_select(). Not thread-safe. */
struct pdx_selector {
	struct pdx_filter filter; /* a shallow copy */
	struct pdx_ranges times;  /* in nanoseconds */
	const struct pdx_task *judged_task;
	bool task_selected;
};

static inline bool pdx_selects_context(struct pdx_selector *selector, const struct pdx_task *task,
				       int32_t cpu)
{
	if (PDX_UNLIKELY(task != selector->judged_task)) {
		selector->judged_task = task;
		selector->task_selected = pdx_filter_thread(&selector->filter, task);
	}
	return selector->task_selected &&
	       (!selector->filter.cpus.list.count || pdx_filter_cpu(&selector->filter, cpu));
}

static inline bool pdx_selects_time(const struct pdx_selector *selector, uint64_t time)
{
	return !selector->times.list.count || pdx_ranges_contain(&selector->times, time);
}

void pdx_selector_fini(struct pdx_selector *selector);

#endif
