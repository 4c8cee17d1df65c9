#include "analysis/diff/noise.h"

#include <math.h>

#include "analysis/diff/rows.h"

/* The spread is itself uncertain: Student's t for 15 degrees of freedom, over the normal's 1.96. */
#define WIDENING (2.131 / 1.96)
_Static_assert(PDX_REPLICATES == 16, "the widening depends on it");

struct tally {
	struct pdx_row_index index;
	struct pdx_profile part; /* borrows all but its entries and edges */
};

static void tally_fini(struct tally *tally)
{
	pdx_row_index_fini(&tally->index);
	pdx_vec_fini(&tally->part.entries);
	pdx_vec_fini(&tally->part.edges);
}

static bool is_in(const struct pdx_profile *profile, uint32_t context, uint32_t replicate)
{
	const struct pdx_context *own = &profile->contexts.items[context];

	return profile->events.items[own->event].traced && own->replicate == replicate;
}

/* False if memory ran out. */
static bool keep_replicate(struct pdx_profile *part, const struct pdx_profile *whole,
			   uint32_t replicate)
{
	part->entries.count = part->edges.count = 0;
	pdx_vec_each (entry, &whole->entries)
		if (is_in(whole, entry->context, replicate) &&
		    !pdx_vec_push(&part->entries, *entry))
			return false;
	pdx_vec_each (edge, &whole->edges)
		if (is_in(whole, edge->context, replicate) && !pdx_vec_push(&part->edges, *edge))
			return false;
	return true;
}

static void add_squares(double *squares, const struct pdx_amount *sums, size_t measures)
{
	for (size_t i = 0; i < measures; i++)
		squares[i] += (double)sums[i].weight * (double)sums[i].weight;
}

static void add_replicate(struct pdx_noise *noise, struct tally *tally,
			  const struct pdx_groups *part)
{
	const struct pdx_groups *whole = tally->index.groups;
	size_t measures = whole->metrics.measure_count;

	for (size_t i = 0; i < part->rows.count; i++) {
		const struct pdx_group *row = &part->rows.items[i];
		size_t at = pdx_row_index_find(&tally->index, row);

		if (at < whole->rows.count)
			add_squares(noise->of_rows + measures * at, row->sums, measures);
	}
	for (size_t i = 0; i < whole->events.count; i++)
		pdx_vec_each (event, &part->events)
			if (event->name == whole->events.items[i].name)
				add_squares(noise->of_events + measures * i, event->totals,
					    measures);
}

/* From the sums of the replicates' squares. */
static void find_steps(double *squares, const struct pdx_amount *sums, size_t measures)
{
	for (size_t i = 0; i < measures; i++) {
		double sum = (double)sums[i].weight;
		double variance = (PDX_REPLICATES * squares[i] - sum * sum) / (PDX_REPLICATES - 1);

		squares[i] = WIDENING * WIDENING * fmax(variance, 0) / fmax(sum, 1);
	}
}

static void conclude(struct pdx_noise *noise, const struct pdx_groups *groups)
{
	size_t measures = groups->metrics.measure_count;
	double all[PDX_MOST_MEASURES] = { 0 };

	for (size_t i = 0; i < groups->events.count; i++)
		find_steps(noise->of_events + measures * i, groups->events.items[i].totals,
			   measures);
	for (size_t i = 0; i < groups->rows.count; i++) {
		const struct pdx_amount *sums = groups->rows.items[i].sums;
		double *steps = noise->of_rows + measures * i;

		find_steps(steps, sums, measures);
		for (size_t j = 0; j < measures; j++) {
			noise->typical[j] += steps[j] * (double)sums[j].weight;
			all[j] += steps[j] > 0 ? (double)sums[j].weight : 0;
		}
	}
	for (size_t j = 0; j < measures; j++)
		noise->typical[j] /= fmax(all[j], 1);
}

enum pdx_status pdx_noise_measure(struct pdx_noise *noise, const struct pdx_profile *profile,
				  const struct pdx_grouping *grouping,
				  const struct pdx_groups *groups, struct pdx_error *err)
{
	PDX_CLEANUP(tally_fini) struct tally tally = { .part = *profile };
	size_t size = groups->metrics.measure_count * sizeof(double);

	memset(&tally.part.entries, 0, sizeof(tally.part.entries));
	memset(&tally.part.edges, 0, sizeof(tally.part.edges));
	if (!(noise->of_rows = calloc(groups->rows.count + 1, size)) ||
	    !(noise->of_events = calloc(groups->events.count + 1, size)))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_row_index_init(&tally.index, groups, err));
	for (uint32_t replicate = 0; replicate < PDX_REPLICATES; replicate++) {
		struct pdx_groups part;

		if (!keep_replicate(&tally.part, profile, replicate))
			return pdx_fail_memory(err);
		PDX_TRY(pdx_profile_group(&tally.part, grouping, &part, err));
		add_replicate(noise, &tally, &part);
		pdx_groups_fini(&part);
	}
	conclude(noise, groups);
	return PDX_OK;
}

void pdx_noise_fini(struct pdx_noise *noise)
{
	free(noise->of_rows);
	free(noise->of_events);
}
