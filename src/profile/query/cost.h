/* The one number by which a flame graph, a pprof profile or a call tree measures an entry. */
#ifndef PDX_PROFILE_QUERY_COST_H
#define PDX_PROFILE_QUERY_COST_H

#include "profile/query/metrics.h"

struct pdx_cost {
	const char *metric;		       /* its name, if the user chose it; else NULL */
	const struct pdx_profile_event *event; /* NULL if the profile has none */
	struct pdx_operand operand;
	struct pdx_measure measure;
	const char *unit; /* in the singular */
	bool nanoseconds;
};

/* The counts. */
struct pdx_cost pdx_cost_of_counts(const struct pdx_profile *profile);

/* What agrees with the shares of a table: weights where periods vary, and else the counts. */
struct pdx_cost pdx_cost_of_shares(const struct pdx_profile *profile);

/* Replaces *cost if the user chose metrics. PDX_USAGE unless that is one, which adds up. */
enum pdx_status pdx_cost_choose(struct pdx_cost *cost, const struct pdx_profile *profile,
				const struct pdx_metrics *metrics, struct pdx_error *err);

/* PDX_USAGE if it is taken of edges, which have no stacks. */
enum pdx_status pdx_cost_need_stacks(const struct pdx_cost *cost, struct pdx_error *err);

static inline bool pdx_cost_applies(const struct pdx_cost *cost, const struct pdx_profile *profile,
				    const struct pdx_entry *entry)
{
	return pdx_measure_applies(
		&cost->measure,
		&profile->events.items[profile->contexts.items[entry->context].event]);
}

static inline struct pdx_amount pdx_cost_of_entry(const struct pdx_cost *cost,
						  const struct pdx_profile *profile,
						  const struct pdx_entry *entry)
{
	return pdx_measure_entry(&cost->measure, profile, entry);
}

static inline uint64_t pdx_cost_in(const struct pdx_cost *cost, struct pdx_amount amount)
{
	return cost->operand.count ? amount.count : amount.weight;
}

/* Whether the weights of its event are times. */
bool pdx_cost_weighs_time(const struct pdx_cost *cost);

#endif
