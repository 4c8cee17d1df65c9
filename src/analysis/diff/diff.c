#include "analysis/diff/diff.h"

#include <math.h>

/* 95% of a normal distribution lies within this many standard deviations. */
#define DEVIATIONS 1.96

static const struct pdx_group_event no_event;

/* One side of a row, in the unit in which the sides are compared. */
struct estimate {
	double value;
	double step; /* what one sample adds, or would have added; 0 in a trace */
};

static struct estimate estimate(double value, uint64_t count, double whole,
				const struct pdx_group_event *event)
{
	if (event->traced || !event->total.count)
		return (struct estimate){ value, 0 };
	return (struct estimate){ value, count ? value / (double)count
					       : whole / (double)event->total.count };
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

/* The weight; or the count, where a side's samples have no periods. */
static uint64_t cost(const struct pdx_diff_event *event, struct pdx_amount amount)
{
	const struct pdx_amount *a = &event->a->total, *b = &event->b->total;

	return (a->count && !a->weight) || (b->count && !b->weight) ? amount.count : amount.weight;
}

static struct pdx_diff_row compare(const struct pdx_diff_event *event,
				   const struct pdx_cell *values, struct pdx_amount a,
				   struct pdx_amount b)
{
	struct pdx_diff_row row = { .values = values,
				    .a = a,
				    .b = b,
				    .share_a = pdx_amount_share(a, event->a->total),
				    .share_b = pdx_amount_share(b, event->b->total),
				    .change = NAN };
	double before = row.share_a, after = row.share_b, difference = after - before;
	double whole_a = 1, whole_b = 1, room = 1;

	if (event->comparable) {
		uint64_t old = cost(event, a), new = cost(event, b);

		before = (double)old;
		after = (double)new;
		difference = new >= old ? (double)(new - old) : -(double)(old - new);
		whole_a = (double)cost(event, event->a->total);
		whole_b = (double)cost(event, event->b->total);
		row.change = old ? difference / before : NAN;
	} else if (a.count || b.count) {
		room -= ((double)a.count + (double)b.count) /
			((double)event->a->total.count + (double)event->b->total.count);
	}
	row.impact = whole_a > 0 ? difference / whole_a : row.share_b;
	row.verdict = judge(estimate(before, a.count, whole_a, event->a),
			    estimate(after, b.count, whole_b, event->b), difference, room);
	return row;
}

static int compare_values(const void *left, const void *right, void *keys)
{
	const struct pdx_diff_row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < ((const struct pdx_keys *)keys)->count; i++)
		order = pdx_cell_compare(&a->values[i], &b->values[i]);
	return order;
}

static int compare_impacts(const void *left, const void *right, void *keys)
{
	const struct pdx_diff_row *a = left, *b = right;
	int order = PDX_COMPARE(fabs(b->impact), fabs(a->impact));

	return order ? order : compare_values(a, b, keys);
}

/* Lists both sides' rows, then folds each pair with equal values into one. Returns their number. */
static size_t join(struct pdx_diff_row *rows, const struct pdx_diff_event *event,
		   const struct pdx_groups *a, const struct pdx_groups *b, struct pdx_keys *keys)
{
	size_t count = 0, kept = 0;

	for (size_t i = 0; i < event->a->row_count; i++) {
		const struct pdx_group *group = &a->rows.items[event->a->first_row + i];

		rows[count++] =
			(struct pdx_diff_row){ .values = group->values, .a = group->amount };
	}
	for (size_t i = 0; i < event->b->row_count; i++) {
		const struct pdx_group *group = &b->rows.items[event->b->first_row + i];

		rows[count++] =
			(struct pdx_diff_row){ .values = group->values, .b = group->amount };
	}
	qsort_r(rows, count, sizeof(*rows), compare_values, keys);
	for (size_t i = 0; i < count; i++) {
		struct pdx_diff_row row = rows[i];

		if (i + 1 < count && !compare_values(&row, &rows[i + 1], keys)) {
			pdx_amount_add(&row.a, rows[++i].a);
			pdx_amount_add(&row.b, rows[i].b);
		}
		rows[kept++] = compare(event, row.values, row.a, row.b);
	}
	qsort_r(rows, kept, sizeof(*rows), compare_impacts, keys);
	return kept;
}

/* Whether the terms in "EVENT/TERM,TERM/" say only how to sample, and not what. */
static bool only_sampling_terms(const char *terms)
{
	for (; *terms != '/'; terms += *terms == ',') {
		if (!pdx_starts_with(terms, "freq=") && !pdx_starts_with(terms, "period=") &&
		    !pdx_starts_with(terms, "call-graph="))
			return false;
		terms += strcspn(terms, ",/");
	}
	return true;
}

/* The length of an event's name without such terms, and without modifiers such as :u or :ppp. */
static size_t stem_length(const char *name)
{
	const char *colon = strrchr(name, ':'), *open = strchr(name, '/'),
		   *close = strrchr(name, '/');

	if (open != close)
		return (size_t)((only_sampling_terms(open + 1) ? open : close) - name);
	if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")])
		return (size_t)(colon - name);
	return strlen(name);
}

static bool count_the_same(const struct pdx_group_event *a, const struct pdx_group_event *b)
{
	if (!a->name || !b->name || a->traced != b->traced)
		return false;

	size_t length = stem_length(a->name);

	return a->traced || (length == stem_length(b->name) && !memcmp(a->name, b->name, length));
}

static enum pdx_status add_event(struct pdx_diff *diff, const struct pdx_groups *a,
				 const struct pdx_groups *b, struct pdx_diff_event event,
				 struct pdx_error *err)
{
	if (!pdx_vec_reserve(&diff->rows,
			     diff->rows.count + event.a->row_count + event.b->row_count + 1))
		return pdx_fail_memory(err);
	event.comparable = count_the_same(event.a, event.b);
	event.exact = event.a->traced && event.b->traced;
	event.total = compare(&event, NULL, event.a->total, event.b->total);
	event.first_row = diff->rows.count;
	event.row_count = join(diff->rows.items + event.first_row, &event, a, b, &diff->keys);
	diff->rows.count += event.row_count;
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

enum pdx_status pdx_diff_groups(struct pdx_diff *diff, const struct pdx_groups *a,
				const struct pdx_groups *b, struct pdx_error *err)
{
	diff->keys = a->keys;
	if (a->events.count == 1 && b->events.count == 1 && pdx_keys_find(&a->keys, "event") < 0)
		return add_event(
			diff, a, b,
			(struct pdx_diff_event){ .a = a->events.items, .b = b->events.items }, err);
	pdx_vec_each (event, &a->events)
		PDX_TRY(add_event(diff, a, b,
				  (struct pdx_diff_event){ .a = event, .b = namesake(b, event) },
				  err));
	pdx_vec_each (event, &b->events)
		if (namesake(a, event) == &no_event)
			PDX_TRY(add_event(diff, a, b,
					  (struct pdx_diff_event){ .a = &no_event, .b = event },
					  err));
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

const struct pdx_diff_row *pdx_diff_worst(const struct pdx_diff *diff)
{
	const struct pdx_diff_row *worst = NULL;

	pdx_vec_each (event, &diff->events) {
		if (!event->comparable)
			continue;
		for (size_t i = 0; i < event->row_count; i++)
			worst = worse(worst, &diff->rows.items[event->first_row + i]);
		worst = worse(worst, &event->total);
	}
	return worst;
}
