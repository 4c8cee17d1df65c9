/* The tree of frames. Nothing recurses: stacks may be very deep. */
#include "output/flame.h"

#include <math.h>

#include "output/real.h"

/* Of a frame that ends a stack. */
struct amount {
	uint32_t key;
	uint64_t count, weight;
};

enum pdx_status pdx_flame_enter(struct pdx_flame *flame, uint32_t *frame, const char *name,
				struct pdx_error *err)
{
	const char *interned = pdx_intern(&flame->names, name);

	return interned && pdx_tree_enter(&flame->frames, frame, pdx_interned_number(interned))
		       ? PDX_OK
		       : pdx_fail_memory(err);
}

enum pdx_status pdx_flame_add(struct pdx_flame *flame, uint32_t frame, uint64_t count,
			      uint64_t weight, struct pdx_error *err)
{
	if (!flame->amounts.entry_size)
		flame->amounts = PDX_MAP(struct amount);

	struct amount *amount = pdx_map_insert(&flame->amounts, &frame, NULL);

	if (!amount)
		return pdx_fail_memory(err);
	amount->count = pdx_saturating_add(amount->count, count);
	amount->weight = pdx_saturating_add(amount->weight, weight);
	return PDX_OK;
}

uint64_t pdx_flame_self(const struct pdx_flame *flame, uint32_t frame)
{
	const struct amount *amount = pdx_map_find(&flame->amounts, &frame);

	return amount ? amount->count : 0;
}

uint64_t *pdx_flame_totals(const struct pdx_flame *flame, bool of_weights)
{
	uint64_t *totals = calloc(flame->frames.nodes.count + 1, sizeof(*totals));

	if (!totals)
		return NULL;
	pdx_map_each (struct amount, amount, &flame->amounts)
		totals[amount->key + 1] = of_weights ? amount->weight : amount->count;
	for (size_t i = flame->frames.nodes.count; i; i--) {
		uint64_t *parent = &totals[flame->frames.nodes.items[i - 1].parent + 1];

		*parent = pdx_saturating_add(*parent, totals[i]);
	}
	return totals;
}

enum pdx_status pdx_flame_find_skew(const struct pdx_flame *flame, struct pdx_flame_skew *skew,
				    struct pdx_error *err)
{
	uint64_t *counts = pdx_flame_totals(flame, false), *weights = pdx_flame_totals(flame, true);
	bool enough = counts && weights;

	if (enough)
		*skew = (struct pdx_flame_skew){ .whole_count = *counts, .whole_weight = *weights };
	/* Backwards, so that a callee is named rather than a caller that does nothing else. */
	for (size_t i = flame->frames.nodes.count; enough && i && *weights; i--) {
		double difference =
			fabs(pdx_share(counts[i], *counts) - pdx_share(weights[i], *weights));

		if (difference <= skew->difference)
			continue;
		skew->name = pdx_strings_at(&flame->names, flame->frames.nodes.items[i - 1].label);
		skew->difference = difference;
		skew->count = counts[i];
		skew->weight = weights[i];
	}
	free(counts);
	free(weights);
	return enough ? PDX_OK : pdx_fail_memory(err);
}

void pdx_flame_fini(struct pdx_flame *flame)
{
	pdx_strings_fini(&flame->names);
	pdx_tree_fini(&flame->frames);
	pdx_map_fini(&flame->amounts);
}
