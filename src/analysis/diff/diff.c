#include "analysis/diff/diff.h"

#include "capture/event_match.h"
#include "output/real.h"

#include <math.h>

/* 95% of a normal distribution lies within this many standard deviations. */
#define DEVIATIONS 1.96

/* How often two sides of like runs may show any change at all: half for the total, half for the
 * rows. */
#define FALSE_ALARMS 0.05

static const struct pdx_group_event no_event;

/* One side of a row, in the unit in which the sides are compared. */
struct estimate {
	double value;
	double step; /* what one sample adds, or would have added; 0 in a trace */
};

static bool is_traced(const struct pdx_diff_side *side, struct pdx_operand operand)
{
	return operand.measure ? side->groups->metrics.measures[operand.measure].traced
			       : side->event->traced;
}

/* Whether it comes from branch records. */
static bool is_estimated(const struct pdx_diff_side *side, struct pdx_operand operand)
{
	return pdx_is_estimate(operand.measure
				       ? side->groups->metrics.measures[operand.measure].event
				       : side->event->name,
			       is_traced(side, operand));
}

static struct pdx_operand compared_operand(const struct pdx_diff_side *side)
{
	return side->groups->metrics.items[0].value;
}

static double step_of(const struct pdx_diff_side *side, struct pdx_operand operand,
		      const struct pdx_amount *sums, const double *steps)
{
	return (steps && sums[operand.measure].weight ? steps
						      : side->noise->typical)[operand.measure];
}

/* `value` and `whole` are a row's and the total's, as means or as shares. */
static struct estimate estimate(const struct pdx_diff_side *side, const struct pdx_amount *sums,
				const double *steps, double value, double whole)
{
	struct pdx_operand operand = compared_operand(side);
	struct pdx_amount all = side->event->totals[operand.measure];
	uint64_t count = sums[operand.measure].count;

	if (is_estimated(side, operand) && all.weight)
		return (struct estimate){ value, step_of(side, operand, sums, steps) * whole /
							 (double)all.weight };
	if (side->traced || !all.count)
		return (struct estimate){ value, 0 };
	return (struct estimate){ value,
				  count ? value / (double)count : whole / (double)all.count };
}

/*
 * Samples arrive like a Poisson process, and this is the variance of the difference if nothing has
 * changed. The extra step corrects for counts being whole: it takes six samples against none.
 * A share can vary only as far as the other rows leave it room.
 */
static enum pdx_verdict judge(struct estimate a, struct estimate b, double difference, double room)
{
	double variance = (a.value * b.step + b.value * a.step) * room;

	if (difference == 0)
		return PDX_UNCHANGED;
	if (fabs(difference) <= DEVIATIONS * sqrt(variance) + fmax(a.step, b.step))
		return PDX_WITHIN_ERROR;
	return difference > 0 ? PDX_INCREASE : PDX_DECREASE;
}

static struct pdx_amount compared(const struct pdx_diff_side *side, const struct pdx_amount *sums)
{
	return pdx_compared_amount(&side->groups->metrics, sums);
}

/* The weight is compared; or the count, where a side's samples have no periods. */
static bool goes_by_count(struct pdx_amount all_a, struct pdx_amount all_b)
{
	return (all_a.count && !all_a.weight) || (all_b.count && !all_b.weight);
}

static void compare_sums(const struct pdx_diff_event *event, struct pdx_diff_row *row,
			 struct pdx_amount all_a, struct pdx_amount all_b)
{
	bool by_count = goes_by_count(all_a, all_b);
	double runs_a = (double)event->a.run_count, runs_b = (double)event->b.run_count;
	double before = row->share_a, after = row->share_b, difference = after - before;
	double whole_a = 1, whole_b = 1, room = 1;

	if (event->comparable) {
		uint64_t old = by_count ? row->a.count : row->a.weight;
		uint64_t new = by_count ? row->b.count : row->b.weight;

		before = (double)old / runs_a;
		after = (double)new / runs_b;
		difference = event->a.run_count != event->b.run_count ? after - before
			     : new >= old			      ? (double)(new - old) / runs_a
					  : -(double)(old - new) / runs_a;
		whole_a = (double)(by_count ? all_a.count : all_a.weight) / runs_a;
		whole_b = (double)(by_count ? all_b.count : all_b.weight) / runs_b;
		row->change = old ? difference / before : NAN;
	} else if ((row->a.count || row->b.count) &&
		   !is_estimated(&event->a, compared_operand(&event->a)) &&
		   !is_estimated(&event->b, compared_operand(&event->b))) {
		room -= ((double)row->a.count + (double)row->b.count) /
			((double)all_a.count + (double)all_b.count);
	}
	row->impact = whole_a > 0 ? difference / whole_a : row->share_b;
	row->verdict = judge(estimate(&event->a, row->sums_a, row->steps_a, before, whole_a),
			     estimate(&event->b, row->sums_b, row->steps_b, after, whole_b),
			     difference, room);
}

static bool uses_estimate(const struct pdx_diff_side *side)
{
	const struct pdx_metric *first = side->groups->metrics.items;

	return is_estimated(side, first->value) ||
	       (first->form == PDX_METRIC_RATIO && is_estimated(side, first->divisor));
}

static bool is_exact(const struct pdx_diff_side *side)
{
	const struct pdx_metric *first = side->groups->metrics.items;

	return side->traced && !uses_estimate(side) &&
	       (first->form != PDX_METRIC_RATIO || is_traced(side, first->divisor));
}

/* Returns the quotient, and adds to the variance of its logarithm. */
static double quotient(const struct pdx_diff_side *side, const struct pdx_amount *sums,
		       const double *steps, double *variance)
{
	const struct pdx_metric *first = side->groups->metrics.items;
	const struct pdx_operand operands[] = { first->value, first->divisor };

	for (size_t i = 0; i < PDX_COUNT(operands); i++)
		if (is_estimated(side, operands[i]))
			*variance += step_of(side, operands[i], sums, steps) /
				     fmax((double)sums[operands[i].measure].weight, 1);
		else if (!is_traced(side, operands[i]))
			*variance += 1 / fmax((double)sums[operands[i].measure].count, 1);
	return pdx_metric_real(pdx_metric_cell(first, sums, side->event->totals));
}

/*
 * A quotient's change matters as far as the row has a part in B's divisor. Where one side's is 0 or
 * missing, there is no factor to judge: the dividend tells whether the change is real.
 */
static void compare_quotients(const struct pdx_diff_event *event, struct pdx_diff_row *row,
			      struct pdx_amount all_a, struct pdx_amount all_b)
{
	struct pdx_operand divisor = event->b.groups->metrics.items[0].divisor;
	double variance = 0, before = quotient(&event->a, row->sums_a, row->steps_a, &variance);
	double after = quotient(&event->b, row->sums_b, row->steps_b, &variance);
	bool significant = fabs(log(after / before)) > DEVIATIONS * sqrt(variance);

	if (!(before > 0 && after > 0)) {
		struct pdx_diff_row dividend = *row;

		compare_sums(event, &dividend, all_a, all_b);
		significant = event->exact || dividend.verdict == PDX_INCREASE ||
			      dividend.verdict == PDX_DECREASE;
		/* A missing quotient counts as less than any other. */
		before = isnan(before) ? -1 : before;
		after = isnan(after) ? -1 : after;
	}
	row->verdict = before == after	? PDX_UNCHANGED
		       : !significant	? PDX_WITHIN_ERROR
		       : after > before ? PDX_INCREASE
					: PDX_DECREASE;
	if (before <= 0 || after < 0)
		return;
	row->change = after / before - 1;
	row->impact = row->change * pdx_share(pdx_operand_value(divisor, row->sums_b),
					      pdx_operand_value(divisor, event->b.event->totals));
}

static struct pdx_moments moments_of(const struct pdx_diff_side *side,
				     const struct pdx_spread *spread, enum pdx_aspect aspect)
{
	struct pdx_moments present = spread ? spread->of[aspect] : (struct pdx_moments){ 0 };

	/* A run that lacks a row has nothing of it, but no quotient. */
	return aspect == PDX_OF_QUOTIENT ? present
					 : pdx_moments_padded(present, (double)side->run_count);
}

/* Takes back a change that the differences between runs explain, at this level of significance. */
static void allow_for_runs(const struct pdx_diff_event *event, struct pdx_diff_row *row,
			   double level)
{
	/* Where one side has no quotient, its dividend is judged, as for one run. */
	enum pdx_aspect aspect =
		moments_of(&event->a, row->spread_a, PDX_OF_QUOTIENT).count > 0 &&
				moments_of(&event->b, row->spread_b, PDX_OF_QUOTIENT).count > 0
			? PDX_OF_QUOTIENT
		: !event->comparable				? PDX_OF_SHARE
		: goes_by_count(event->total.a, event->total.b) ? PDX_OF_COUNT
								: PDX_OF_WEIGHT;

	if (row->verdict != PDX_UNCHANGED &&
	    pdx_chance_of_difference(moments_of(&event->a, row->spread_a, aspect),
				     moments_of(&event->b, row->spread_b, aspect)) > level)
		row->verdict = PDX_WITHIN_ERROR;
}

/* Rows divide their allowance by their shares, so that many small ones do not hide a hot one. */
static void allow_for_all_runs(struct pdx_diff_event *event, struct pdx_diff_row *rows)
{
	double shares = 0;

	allow_for_runs(event, &event->total, FALSE_ALARMS / 2);
	for (size_t i = 0; i < event->row_count; i++)
		shares += rows[i].share_a + rows[i].share_b;
	for (size_t i = 0; shares > 0 && i < event->row_count; i++)
		allow_for_runs(event, &rows[i],
			       FALSE_ALARMS / 2 * (rows[i].share_a + rows[i].share_b) / shares);
}

static struct pdx_diff_row compare(const struct pdx_diff_event *event, struct pdx_diff_row row)
{
	struct pdx_amount all_a = compared(&event->a, event->a.event->totals);
	struct pdx_amount all_b = compared(&event->b, event->b.event->totals);

	row.a = compared(&event->a, row.sums_a);
	row.b = compared(&event->b, row.sums_b);
	row.share_a = pdx_amount_share(row.a, all_a);
	row.share_b = pdx_amount_share(row.b, all_b);
	row.change = NAN;
	if (event->a.groups->metrics.items[0].form == PDX_METRIC_RATIO)
		compare_quotients(event, &row, all_a, all_b);
	else
		compare_sums(event, &row, all_a, all_b);
	return row;
}

struct row_keys {
	size_t count;
	size_t event; /* the index of that key; past the others if it is absent */
};

static int compare_values(const void *left, const void *right, void *context)
{
	const struct row_keys *keys = context;
	const struct pdx_diff_row *a = left, *b = right;
	int order = 0;

	/* The rows are those of one event, which the sides may spell differently. */
	for (size_t i = 0; !order && i < keys->count; i++)
		if (i != keys->event)
			order = pdx_cell_compare(&a->values[i], &b->values[i]);
	return order;
}

static int compare_impacts(const void *left, const void *right, void *keys)
{
	const struct pdx_diff_row *a = left, *b = right;
	int order = PDX_COMPARE(fabs(b->impact), fabs(a->impact));

	return order ? order : compare_values(a, b, keys);
}

static const double *steps_at(const struct pdx_diff_side *side, const double *steps, size_t index)
{
	return steps ? steps + index * side->groups->metrics.measure_count : NULL;
}

static const double *steps_of_row(const struct pdx_diff_side *side, const struct pdx_group *row)
{
	return steps_at(side, side->noise->of_rows, (size_t)(row - side->groups->rows.items));
}

static const struct pdx_spread *spread_of_row(const struct pdx_diff_side *side,
					      const struct pdx_group *row)
{
	return side->runs->of_rows ? &side->runs->of_rows[row - side->groups->rows.items] : NULL;
}

static const struct pdx_event_runs *runs_of(const struct pdx_diff_side *side)
{
	static const struct pdx_event_runs none;

	if (side->event == &no_event || !side->runs->of_events)
		return &none;
	return &side->runs->of_events[side->event - side->groups->events.items];
}

static const double *steps_of_total(const struct pdx_diff_side *side)
{
	if (side->event == &no_event)
		return NULL;
	return steps_at(side, side->noise->of_events,
			(size_t)(side->event - side->groups->events.items));
}

/* Lists both sides' rows, then folds each pair with equal values into one. Returns their number. */
static size_t join(struct pdx_diff_row *rows, const struct pdx_diff_event *event,
		   struct row_keys *keys)
{
	const struct pdx_amount *nothing = no_event.totals;
	size_t count = 0, kept = 0;

	for (size_t i = 0; i < event->a.event->row_count; i++) {
		const struct pdx_group *group =
			&event->a.groups->rows.items[event->a.event->first_row + i];

		rows[count++] =
			(struct pdx_diff_row){ .values = group->values,
					       .sums_a = group->sums,
					       .sums_b = nothing,
					       .steps_a = steps_of_row(&event->a, group),
					       .spread_a = spread_of_row(&event->a, group) };
	}
	for (size_t i = 0; i < event->b.event->row_count; i++) {
		const struct pdx_group *group =
			&event->b.groups->rows.items[event->b.event->first_row + i];

		rows[count++] =
			(struct pdx_diff_row){ .values = group->values,
					       .sums_a = nothing,
					       .sums_b = group->sums,
					       .steps_b = steps_of_row(&event->b, group),
					       .spread_b = spread_of_row(&event->b, group) };
	}
	qsort_r(rows, count, sizeof(*rows), compare_values, keys);
	for (size_t i = 0; i < count; i++) {
		struct pdx_diff_row row = rows[i];

		if (i + 1 < count && !compare_values(&row, &rows[i + 1], keys)) {
			i++;
			row.sums_a = row.sums_a == nothing ? rows[i].sums_a : row.sums_a;
			row.sums_b = row.sums_b == nothing ? rows[i].sums_b : row.sums_b;
			row.steps_a = row.steps_a ? row.steps_a : rows[i].steps_a;
			row.steps_b = row.steps_b ? row.steps_b : rows[i].steps_b;
			row.spread_a = row.spread_a ? row.spread_a : rows[i].spread_a;
			row.spread_b = row.spread_b ? row.spread_b : rows[i].spread_b;
		}
		rows[kept++] = compare(event, row);
	}
	qsort_r(rows, kept, sizeof(*rows), compare_impacts, keys);
	return kept;
}

static bool count_the_same(const struct pdx_diff_side *a, const struct pdx_diff_side *b)
{
	const struct pdx_metric *first = a->groups->metrics.items;

	if (!a->name || !b->name || a->traced != b->traced || first->form == PDX_METRIC_SHARE)
		return false;
	return first->value.measure || a->traced || pdx_events_count_alike(a->name, b->name);
}

static struct pdx_diff_side side_of(const struct pdx_diff_input *input,
				    const struct pdx_group_event *event)
{
	size_t first = input->groups->metrics.items[0].value.measure;
	const struct pdx_measure *measure = &input->groups->metrics.measures[first];
	bool by_measure = first && event->name;
	struct pdx_diff_side side = { .name = by_measure ? measure->event : event->name,
				      .traced = by_measure ? measure->traced : event->traced,
				      .groups = input->groups,
				      .event = event,
				      .noise = &input->noise,
				      .runs = &input->runs };

	side.run_count = PDX_MAX(runs_of(&side)->count, 1);
	side.blended = runs_of(&side)->blended;
	return side;
}

static enum pdx_status add_event(struct pdx_diff *diff, struct pdx_diff_side a,
				 struct pdx_diff_side b, struct pdx_error *err)
{
	struct pdx_diff_event event = { .a = a,
					.b = b,
					.comparable = !diff->only_shares && count_the_same(&a, &b),
					.noise_known = a.name && b.name && !a.blended &&
						       !b.blended &&
						       (a.run_count > 1 || b.run_count > 1),
					.exact = is_exact(&a) && is_exact(&b),
					.first_row = diff->rows.count };
	struct row_keys keys = { diff->keys.count, (size_t)pdx_keys_find(&diff->keys, "event") };

	if (!event.noise_known &&
	    ((uses_estimate(&a) && !a.noise->of_rows) || (uses_estimate(&b) && !b.noise->of_rows)))
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"a saved estimate from branch records does not hold its noise; compare the captures");
	if (!pdx_vec_reserve(&diff->rows,
			     diff->rows.count + a.event->row_count + b.event->row_count + 1))
		return pdx_fail_memory(err);
	event.total = compare(&event, (struct pdx_diff_row){ .sums_a = a.event->totals,
							     .sums_b = b.event->totals,
							     .steps_a = steps_of_total(&a),
							     .steps_b = steps_of_total(&b),
							     .spread_a = &runs_of(&a)->total,
							     .spread_b = &runs_of(&b)->total });
	event.row_count = join(diff->rows.items + event.first_row, &event, &keys);
	diff->rows.count += event.row_count;
	if (event.noise_known)
		allow_for_all_runs(&event, diff->rows.items + event.first_row);
	return pdx_vec_push(&diff->events, event) ? PDX_OK : pdx_fail_memory(err);
}

static const struct pdx_group_event *namesake(const struct pdx_groups *groups,
					      const struct pdx_group_event *wanted)
{
	pdx_vec_each (event, &groups->events)
		if (pdx_equal(event->name, wanted->name))
			return event;
	return &no_event;
}

/* The one event of `groups` that is `wanted` under another PMU, and has no namesake in `own`. */
static const struct pdx_group_event *respelt(const struct pdx_groups *groups,
					     const struct pdx_groups *own,
					     const struct pdx_group_event *wanted)
{
	const struct pdx_group_event *found = &no_event;

	pdx_vec_each (event, &groups->events) {
		if (!event->name || !wanted->name || namesake(own, event) != &no_event ||
		    !pdx_events_differ_in_pmu(event->name, wanted->name) ||
		    !pdx_events_count_alike(event->name, wanted->name))
			continue;
		if (found != &no_event)
			return &no_event;
		found = event;
	}
	return found;
}

/* What an event of `own` is compared with in `groups`. */
static const struct pdx_group_event *partner(const struct pdx_groups *groups,
					     const struct pdx_groups *own,
					     const struct pdx_group_event *event)
{
	const struct pdx_group_event *found = namesake(groups, event);

	if (found != &no_event)
		return found;
	found = respelt(groups, own, event);
	return respelt(own, groups, found) == event ? found : &no_event;
}

enum pdx_status pdx_diff_groups(struct pdx_diff *diff, const struct pdx_diff_input inputs[2],
				bool only_shares, struct pdx_error *err)
{
	const struct pdx_groups *a = inputs[0].groups, *b = inputs[1].groups;

	diff->keys = a->keys;
	diff->metrics = &a->metrics;
	diff->only_shares = only_shares;
	if (only_shares && a->metrics.items[0].form == PDX_METRIC_RATIO)
		return pdx_fail(err, PDX_USAGE, "--shares needs a first metric that adds up");
	if (a->events.count == 1 && b->events.count == 1 && pdx_keys_find(&a->keys, "event") < 0)
		return add_event(diff, side_of(&inputs[0], a->events.items),
				 side_of(&inputs[1], b->events.items), err);
	pdx_vec_each (event, &a->events)
		PDX_TRY(add_event(diff, side_of(&inputs[0], event),
				  side_of(&inputs[1], partner(b, a, event)), err));
	pdx_vec_each (event, &b->events)
		if (partner(a, b, event) == &no_event)
			PDX_TRY(add_event(diff, side_of(&inputs[0], &no_event),
					  side_of(&inputs[1], event), err));
	return PDX_OK;
}

void pdx_diff_fini(struct pdx_diff *diff)
{
	pdx_vec_fini(&diff->events);
	pdx_vec_fini(&diff->rows);
}

static const struct pdx_diff_row *worse(const struct pdx_diff_row *worst,
					const struct pdx_diff_row *row)
{
	return row->verdict == PDX_INCREASE && (!worst || row->impact > worst->impact) ? row
										       : worst;
}

enum pdx_status pdx_diff_worst(const struct pdx_diff *diff, const struct pdx_diff_row **worst,
			       struct pdx_error *err)
{
	bool compared_any = false;

	*worst = NULL;
	if (diff->metrics->items[0].form != PDX_METRIC_SUM && !diff->only_shares)
		return pdx_fail(err, PDX_USAGE, "--fail-above needs a first metric that adds up");
	pdx_vec_each (event, &diff->events) {
		if (!event->comparable &&
		    !(diff->only_shares && event->total.a.count && event->total.b.count))
			continue;
		compared_any |= event->total.a.count && event->total.b.count;
		for (size_t i = 0; i < event->row_count; i++)
			*worst = worse(*worst, &diff->rows.items[event->first_row + i]);
		*worst = worse(*worst, &event->total);
	}
	if (compared_any)
		return PDX_OK;
	return pdx_fail(
		err, PDX_UNSUPPORTED,
		"--fail-above needs an event that both A and B counted; check --event and the filters");
}
