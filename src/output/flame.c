/* The tree of frames, and folded lines. Nothing recurses: stacks may be very deep. */
#include "output/flame.h"

#include <math.h>

#include "output/escape.h"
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

/* Sums stop at the largest value, since periods come from the file. */
static void add_to(uint64_t *sum, uint64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		*sum = UINT64_MAX;
}

enum pdx_status pdx_flame_add(struct pdx_flame *flame, uint32_t frame, uint64_t count,
			      uint64_t weight, struct pdx_error *err)
{
	if (!flame->amounts.entry_size)
		flame->amounts = PDX_MAP(struct amount);

	struct amount *amount = pdx_map_insert(&flame->amounts, &frame, NULL);

	if (!amount)
		return pdx_fail_memory(err);
	add_to(&amount->count, count);
	add_to(&amount->weight, weight);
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
	for (size_t i = flame->frames.nodes.count; i; i--)
		add_to(&totals[flame->frames.nodes.items[i - 1].parent + 1], totals[i]);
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

struct folded_line {
	uint64_t count;
	uint32_t box;
};

static int compare_lines(const void *left, const void *right)
{
	const struct folded_line *a = left, *b = right;

	return a->count != b->count ? PDX_COMPARE(b->count, a->count) : PDX_COMPARE(a->box, b->box);
}

static void write_line(const struct pdx_flame_box *boxes, struct folded_line line, uint32_t *path,
		       struct pdx_out *out)
{
	size_t depth = 0;

	for (uint32_t box = line.box; box != PDX_FLAME_ROOT; box = boxes[box].caller)
		path[depth++] = box;
	while (depth--) {
		pdx_write_folded_frame(out, boxes[path[depth]].name);
		pdx_out_char(out, depth ? ';' : ' ');
	}
	pdx_out_decimal(out, line.count);
	pdx_out_char(out, '\n');
}

enum pdx_status pdx_flame_write_folded(const struct pdx_flame *flame, size_t top,
				       struct pdx_out *out, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout layout = { 0 };
	size_t count = 0;

	PDX_TRY(pdx_flame_lay_out(flame, (struct pdx_flame_cut){ 0 }, &layout, err));

	struct folded_line *lines = calloc(layout.boxes.count + 1, sizeof(*lines));
	uint32_t *path = calloc(layout.boxes.count + 1, sizeof(*path));
	bool enough = lines && path;

	if (enough) {
		for (uint32_t i = 0; i < layout.boxes.count; i++)
			if (layout.boxes.items[i].self)
				lines[count++] =
					(struct folded_line){ layout.boxes.items[i].self, i };
		qsort(lines, count, sizeof(*lines), compare_lines);
		for (size_t i = 0; i < count && (!top || i < top) && !out->failure; i++)
			write_line(layout.boxes.items, lines[i], path, out);
	}
	free(lines);
	free(path);
	return enough ? PDX_OK : pdx_fail_memory(err);
}
