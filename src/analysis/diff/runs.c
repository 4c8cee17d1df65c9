#include "analysis/diff/runs.h"

#include <math.h>

#include "base/bisect.h"

/* Welford's way, since the squares of traced counts are too large for a double to be exact. */
static void add_value(struct pdx_moments *moments, double value)
{
	double distance = value - moments->mean;

	moments->mean += distance / ++moments->count;
	moments->squares += distance * (value - moments->mean);
}

struct pdx_moments pdx_moments_padded(struct pdx_moments moments, double count)
{
	double part = moments.count / count;

	return (struct pdx_moments){ count, moments.mean * part,
				     moments.squares + moments.mean * moments.mean * part *
							       (count - moments.count) };
}

/* Both tails of Student's distribution, whose series ends for whole degrees of freedom. */
static double student_tails(double t, uint64_t freedom)
{
	double angle = atan(t / sqrt((double)freedom)), cosine = cos(angle);
	bool odd = freedom % 2;
	double term = odd ? cosine : 1, sum = 0;

	for (uint64_t power = odd; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return 1 - (odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum);
}

double pdx_chance_of_difference(struct pdx_moments a, struct pdx_moments b)
{
	double freedom = a.count + b.count - 2;

	if (a.count < 1 || b.count < 1 || freedom < 1 || a.mean == b.mean)
		return 1;

	double variance = (a.squares + b.squares) / freedom * (1 / a.count + 1 / b.count);

	return variance > 0
		       ? student_tails(fabs(b.mean - a.mean) / sqrt(variance), (uint64_t)freedom)
		       : 0;
}

static void add_sums(struct pdx_spread *spread, const struct pdx_metrics *metrics,
		     const struct pdx_amount *sums, const struct pdx_amount *totals)
{
	struct pdx_amount amount = pdx_compared_amount(metrics, sums);
	double quotient = metrics->items->form == PDX_METRIC_RATIO
				  ? pdx_metric_real(pdx_metric_cell(metrics->items, sums, totals))
				  : NAN;

	add_value(&spread->of[PDX_OF_COUNT], (double)amount.count);
	add_value(&spread->of[PDX_OF_WEIGHT], (double)amount.weight);
	add_value(&spread->of[PDX_OF_SHARE],
		  pdx_amount_share(amount, pdx_compared_amount(metrics, totals)));
	if (!isnan(quotient))
		add_value(&spread->of[PDX_OF_QUOTIENT], quotient);
}

static bool has_event(const struct pdx_profile *profile, const char *capture, const char *name)
{
	pdx_vec_each (event, &profile->events)
		if (event->capture == capture && event->name == name)
			return true;
	return profile->captures.count == 1;
}

static enum pdx_status add_run(struct pdx_runs *runs, const struct pdx_profile *part,
			       const struct pdx_profile_capture *capture,
			       const struct pdx_grouping *grouping, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	const struct pdx_groups *whole = runs->index.groups;

	PDX_TRY(pdx_profile_group(part, grouping, &groups, err));
	pdx_vec_each (event, &groups.events) {
		size_t at = pdx_groups_find_event(whole, event->name);

		if (at == whole->events.count || !has_event(part, capture->name, event->name))
			continue;

		struct pdx_event_runs *own = &runs->of_events[at];

		own->count = pdx_saturating_add(own->count, PDX_MAX(capture->runs, 1));
		own->blended |= capture->runs > 1;
		add_sums(&own->total, &groups.metrics, event->totals, event->totals);
		for (size_t i = 0; i < event->row_count; i++) {
			const struct pdx_group *row = &groups.rows.items[event->first_row + i];

			add_sums(&runs->of_rows[pdx_row_index_find(&runs->index, row)],
				 &groups.metrics, row->sums, event->totals);
		}
	}
	return PDX_OK;
}

/* Names are interned, and any order of them will do. */
static uintptr_t capture_of(const struct pdx_profile *profile, uint32_t context)
{
	return (uintptr_t)profile->events.items[profile->contexts.items[context].event].capture;
}

/* Entries and edges both start with their context. */
static int compare_captures(const void *left, const void *right, void *profile)
{
	return PDX_COMPARE(capture_of(profile, *(const uint32_t *)left),
			   capture_of(profile, *(const uint32_t *)right));
}

/* Narrows a copy of the sorted entries or edges to those of one capture. */
#define KEEP_CAPTURE(list, profile, name) \
	do { \
		size_t first = pdx_bisect(i, 0, (list).count, \
					  capture_of(profile, (list).items[i].context) < \
						  (uintptr_t)(name)); \
		size_t end = pdx_bisect(i, first, (list).count, \
					capture_of(profile, (list).items[i].context) == \
						(uintptr_t)(name)); \
\
		(list).items = first ? (list).items + first : (list).items; \
		(list).count = end - first; \
	} while (0)

enum pdx_status pdx_runs_add(struct pdx_runs *runs, struct pdx_profile *profile,
			     const struct pdx_grouping *grouping, struct pdx_error *err)
{
	if (profile->captures.count == 1)
		return add_run(runs, profile, profile->captures.items, grouping, err);
	if (profile->entries.count)
		qsort_r(profile->entries.items, profile->entries.count, sizeof(struct pdx_entry),
			compare_captures, profile);
	if (profile->edges.count)
		qsort_r(profile->edges.items, profile->edges.count, sizeof(struct pdx_profile_edge),
			compare_captures, profile);
	for (size_t at = 0; at < profile->captures.count; at++) {
		const struct pdx_profile_capture *capture = &profile->captures.items[at];
		struct pdx_profile part = *profile;

		KEEP_CAPTURE(part.entries, profile, capture->name);
		KEEP_CAPTURE(part.edges, profile, capture->name);
		PDX_TRY(add_run(runs, &part, capture, grouping, err));
		/* Captures of one name have their counts in common. */
		for (size_t i = 0; at && capture[-1].name == capture->name &&
				   i < runs->index.groups->events.count;
		     i++)
			runs->of_events[i].blended = true;
	}
	return PDX_OK;
}

enum pdx_status pdx_runs_init(struct pdx_runs *runs, const struct pdx_groups *groups,
			      struct pdx_error *err)
{
	if (!(runs->of_events = calloc(groups->events.count + 1, sizeof(*runs->of_events))) ||
	    !(runs->of_rows = calloc(groups->rows.count + 1, sizeof(*runs->of_rows))))
		return pdx_fail_memory(err);
	return pdx_row_index_init(&runs->index, groups, err);
}

void pdx_runs_fini(struct pdx_runs *runs)
{
	pdx_row_index_fini(&runs->index);
	free(runs->of_events);
	free(runs->of_rows);
}
