/*
 * Laying a flame out. Of millions of frames a picture shows some thousands, so the cut comes first,
 * and only those frames and their callees are sorted. Nothing recurses: stacks may be very deep.
 */
#include "output/flame.h"
#include "output/real.h"

#define CUT UINT32_MAX

/* The order in which frames are worth showing. A caller comes before its callees. */
struct rank {
	uint64_t total;
	uint32_t depth;
};

/* A frame whose caller is shown. If it is cut itself, it only takes up room. */
struct sibling {
	const char *name;
	uint32_t caller; /* an extent */
	uint32_t frame;
};

/* Of the root, and of each frame that is shown. */
struct extent {
	uint32_t caller, depth; /* the second is that of its callees */
	uint32_t boxes;		/* in its subtree */
	uint32_t box, next_box;
	uint64_t next_start;
};

/* The arrays have the root first, and frame n at n + 1. */
struct placer {
	const struct pdx_flame *flame;
	struct pdx_flame_cut cut;
	struct rank last; /* that is shown */
	uint64_t *totals;
	uint32_t *depths, *extent_numbers; /* the second takes the first one's place */
	PDX_VEC(struct sibling) siblings;
	PDX_VEC(struct extent) extents;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return a->total != b->total ? PDX_COMPARE(b->total, a->total)
				    : PDX_COMPARE(a->depth, b->depth);
}

static bool is_too_deep(const struct placer *p, uint32_t depth)
{
	return p->cut.most_depth && depth >= p->cut.most_depth;
}

/* Finds the last rank among the best, by keeping up to twice as many as are wanted. */
static bool survey(struct placer *p, struct pdx_flame_layout *layout)
{
	const struct pdx_tree_node *frames = p->flame->frames.nodes.items;
	size_t count = p->flame->frames.nodes.count, wanted = p->cut.enough_boxes, kept = 0;
	struct rank *best = calloc(2 * PDX_MIN(wanted, count) + 1, sizeof(*best));

	if (!best)
		return false;
	p->last = (struct rank){ 0, UINT32_MAX };
	for (size_t i = 0; i < count; i++) {
		struct rank rank = { p->totals[i + 1], p->depths[frames[i].parent + 1] };

		p->depths[i + 1] = rank.depth + 1;
		layout->frames_with_counts += rank.total > 0;
		layout->frames_too_deep += is_too_deep(p, rank.depth);
		if (wanted && !is_too_deep(p, rank.depth) && compare_ranks(&rank, &p->last) < 0)
			best[kept++] = rank;
		if (wanted && kept >= wanted && (kept == 2 * wanted || i == count - 1)) {
			qsort(best, kept, sizeof(*best), compare_ranks);
			kept = wanted;
			p->last = best[kept - 1];
		}
	}
	free(best);
	return true;
}

static bool is_shown(const struct placer *p, struct rank rank)
{
	return !is_too_deep(p, rank.depth) && compare_ranks(&rank, &p->last) <= 0 &&
	       pdx_share(rank.total, p->totals[0]) >= p->cut.least_share;
}

static bool choose_frames(struct placer *p)
{
	const struct pdx_flame *flame = p->flame;

	p->extent_numbers = p->depths;
	if (!pdx_vec_push(&p->extents, (struct extent){ .box = PDX_FLAME_ROOT }))
		return false;
	for (uint32_t i = 0; i < flame->frames.nodes.count; i++) {
		struct pdx_tree_node frame = flame->frames.nodes.items[i];
		uint32_t caller = p->extent_numbers[frame.parent + 1];

		p->extent_numbers[i + 1] = CUT;
		if (caller == CUT)
			continue;

		struct sibling sibling = { pdx_strings_at(&flame->names, frame.label), caller, i };
		uint32_t depth = p->extents.items[caller].depth;

		if (!pdx_vec_push(&p->siblings, sibling))
			return false;
		if (!is_shown(p, (struct rank){ p->totals[i + 1], depth }))
			continue;
		p->extent_numbers[i + 1] = (uint32_t)p->extents.count;
		if (!pdx_vec_push(
			    &p->extents,
			    (struct extent){ .caller = caller, .depth = depth + 1, .boxes = 1 }))
			return false;
	}
	return true;
}

/* A caller is older than its callees, so it is placed first. */
static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;

	return a->caller != b->caller ? PDX_COMPARE(a->caller, b->caller)
				      : strcmp(a->name, b->name);
}

static void place_boxes(struct placer *p, struct pdx_flame_box *boxes)
{
	struct extent *extents = p->extents.items;

	for (size_t i = p->extents.count - 1; i; i--)
		extents[extents[i].caller].boxes += extents[i].boxes;
	pdx_vec_sort(&p->siblings, compare_siblings);
	pdx_vec_each (sibling, &p->siblings) {
		struct extent *caller = &extents[sibling->caller];
		uint64_t total = p->totals[sibling->frame + 1], start = caller->next_start;

		caller->next_start = start + total < start ? UINT64_MAX : start + total;
		if (p->extent_numbers[sibling->frame + 1] == CUT)
			continue;

		struct extent *own = &extents[p->extent_numbers[sibling->frame + 1]];

		own->box = caller->next_box;
		own->next_box = own->box + 1;
		own->next_start = start;
		caller->next_box += own->boxes;
		boxes[own->box] = (struct pdx_flame_box){
			.name = sibling->name,
			.caller = caller->box,
			.depth = caller->depth,
			.start = start,
			.total = total,
			.self = pdx_flame_self(p->flame, sibling->frame),
		};
	}
}

enum pdx_status pdx_flame_lay_out(const struct pdx_flame *flame, struct pdx_flame_cut cut,
				  struct pdx_flame_layout *layout, struct pdx_error *err)
{
	struct placer p = { .flame = flame,
			    .cut = cut,
			    .totals = pdx_flame_totals(flame, false),
			    .depths = calloc(flame->frames.nodes.count + 1, sizeof(uint32_t)) };
	bool done = p.totals && p.depths && survey(&p, layout) && choose_frames(&p) &&
		    pdx_vec_reserve(&layout->boxes, p.extents.count);

	if (done) {
		place_boxes(&p, layout->boxes.items);
		layout->boxes.count = p.extents.count - 1;
		layout->total = p.totals[0];
	}
	free(p.totals);
	free(p.depths);
	pdx_vec_fini(&p.siblings);
	pdx_vec_fini(&p.extents);
	return done ? PDX_OK : pdx_fail_memory(err);
}

void pdx_flame_layout_fini(struct pdx_flame_layout *layout)
{
	pdx_vec_fini(&layout->boxes);
}
