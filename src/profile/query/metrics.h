/*
 * The numbers in a row. A measure is something that adds up over entries or edges. A metric is a
 * column: one measure, its share, or the quotient of two. Adding one is an entry in metrics.c.
 */
#ifndef PDX_PROFILE_QUERY_METRICS_H
#define PDX_PROFILE_QUERY_METRICS_H

#include "output/table.h"
#include "profile/profile.h"

enum { PDX_MOST_METRICS = 16, PDX_MOST_MEASURES = 2 * PDX_MOST_METRICS + 1 };

/*
 * Its sum is a struct pdx_amount: the weight is its value, and the count the samples behind that.
 */
struct pdx_measure {
	const char *event; /* the name of the events that it is taken of; NULL for all */
	bool traced;

	/* What an edge adds at its target. If NULL, each entry adds its own amount instead. */
	uint64_t (*of_edge)(const struct pdx_profile *profile, const struct pdx_profile_edge *edge);
	bool flops;   /* an entry's amount counts once for each operation of its instruction */
	bool latency; /* it weighs the latencies of its samples, and counts those that have one */
	enum pdx_quantity quantity; /* of those events */
};

enum pdx_metric_form { PDX_METRIC_SUM, PDX_METRIC_SHARE, PDX_METRIC_RATIO };

struct pdx_operand {
	uint8_t measure;
	bool count; /* its count, and not its weight */
};

struct pdx_metric {
	const char *name, *self_name; /* the second is for its value without children */
	enum pdx_metric_form form;
	struct pdx_operand value, divisor;
	bool nanoseconds;
};

/*
 * Measure 0 is that of count, weight and share: the main event, or each row's own if events are
 * kept apart. Zeroed, there are no metrics yet. The names belong to the profile.
 */
struct pdx_metrics {
	struct pdx_metric items[PDX_MOST_METRICS];
	struct pdx_measure measures[PDX_MOST_MEASURES];
	size_t count, measure_count;
	bool chosen; /* by the user; else they are count, weight and share */
};

void pdx_metrics_default(struct pdx_metrics *metrics);

/* Every metric's name, each after a space. */
extern const char pdx_metric_names[];

/* What can be told of some lists for --metrics before the events are known. */
unsigned pdx_metrics_details(struct pdx_names lists);
bool pdx_metrics_use_main_event(struct pdx_names lists);

/*
 * Reads lists such as "cycles,ipc,misses/loads" against the profile's events. Where a name fits
 * several, the filter's events decide. It leaves measure 0 to the caller. PDX_USAGE for a name that
 * is unclear, PDX_NOT_FOUND for an unknown one, PDX_UNSUPPORTED if the profile cannot give one.
 * The profile's other quantities become events if the lists ask for them, and are dropped if not.
 */
enum pdx_status pdx_metrics_bind(struct pdx_metrics *metrics, struct pdx_names lists,
				 struct pdx_profile *profile, const struct pdx_filter *filter,
				 struct pdx_error *err);

/* Binds the metric `calls` alone, and gives its measure. */
enum pdx_status pdx_measure_of_calls(struct pdx_measure *calls, struct pdx_profile *profile,
				     const struct pdx_filter *filter, struct pdx_error *err);

static inline bool pdx_measure_applies(const struct pdx_measure *measure,
				       const struct pdx_profile_event *event)
{
	return !measure->event ||
	       (measure->event == event->name && measure->traced == event->traced);
}

static inline struct pdx_amount pdx_measure_entry(const struct pdx_measure *measure,
						  const struct pdx_profile *profile,
						  const struct pdx_entry *entry)
{
	if (!measure->flops && !measure->latency)
		return pdx_entry_amount(entry);

	uint64_t each = measure->flops ? profile->sites.items[entry->site].simd.flops
				       : profile->contexts.items[entry->context].latency;
	uint64_t all;

	if (__builtin_mul_overflow(entry->count, each, &all))
		all = UINT64_MAX;
	return (struct pdx_amount){ measure->flops || !each ? all : entry->count, all };
}

static inline uint64_t pdx_operand_value(struct pdx_operand operand, const struct pdx_amount *sums)
{
	return operand.count ? sums[operand.measure].count : sums[operand.measure].weight;
}

/* sums and totals have an amount for each measure. A quotient without a divisor is empty. */
struct pdx_cell pdx_metric_cell(const struct pdx_metric *metric, const struct pdx_amount *sums,
				const struct pdx_amount *totals);

static inline struct pdx_column pdx_metric_column(const struct pdx_metric *metric, bool self)
{
	return (struct pdx_column){ .name = self ? metric->self_name : metric->name,
				    .decimals = metric->form == PDX_METRIC_RATIO ? 3 : 0,
				    .nanoseconds = metric->nanoseconds };
}

/* What the first metric counts, in the singular. */
const char *pdx_metric_unit(const struct pdx_metrics *metrics, bool traced);

/* The value of such a cell; NaN if it is empty. */
double pdx_metric_real(struct pdx_cell cell);

#endif
