#include "profile/query/cost.h"

struct pdx_cost pdx_cost_of_counts(const struct pdx_profile *profile)
{
	const struct pdx_profile_event *event =
		profile->events.count ? profile->events.items : NULL;

	return (struct pdx_cost){ .event = event,
				  .operand.count = true,
				  .unit = pdx_count_unit(event && event->traced) };
}

bool pdx_cost_weighs_time(const struct pdx_cost *cost)
{
	return cost->nanoseconds ||
	       (cost->event && (pdx_starts_with(cost->event->name, "cpu-clock") ||
				pdx_starts_with(cost->event->name, "task-clock")));
}

static void notice_time(struct pdx_cost *cost)
{
	cost->nanoseconds = !cost->operand.count && pdx_cost_weighs_time(cost);
	if (cost->nanoseconds)
		cost->unit = "nanosecond";
}

struct pdx_cost pdx_cost_of_shares(const struct pdx_profile *profile)
{
	struct pdx_cost cost = pdx_cost_of_counts(profile);

	if (pdx_profile_basis(profile).weighted) {
		cost.operand.count = false;
		cost.unit = "event";
		notice_time(&cost);
	}
	return cost;
}

enum pdx_status pdx_cost_choose(struct pdx_cost *cost, const struct pdx_profile *profile,
				const struct pdx_metrics *metrics, struct pdx_error *err)
{
	const struct pdx_metric *metric = metrics->items;

	if (!metrics->chosen)
		return PDX_OK;
	if (metrics->count > 1 || metric->form != PDX_METRIC_SUM)
		return pdx_fail(err, PDX_USAGE, "this view takes one metric, which must add up");
	*cost = (struct pdx_cost){ .metric = metric->name,
				   .operand = metric->value,
				   .measure = metrics->measures[metric->value.measure],
				   .nanoseconds = metric->nanoseconds };
	pdx_vec_each (event, &profile->events)
		if (!cost->event && pdx_measure_applies(&cost->measure, event))
			cost->event = event;
	cost->unit = pdx_metric_unit(metrics, cost->event && cost->event->traced);
	notice_time(cost);
	return PDX_OK;
}

enum pdx_status pdx_cost_need_stacks(const struct pdx_cost *cost, struct pdx_error *err)
{
	if (!cost->measure.of_edge)
		return PDX_OK;
	return pdx_fail(
		err, PDX_USAGE,
		"the metric '%s' is not kept by stack; pdx calls SYMBOL and pdx mix --by symbol,caller show it",
		cost->metric);
}
