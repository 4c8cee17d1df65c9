/* The tree of frames, its layout, and folded lines. Nothing recurses: stacks may be very deep. */
#include "output/flame.h"

#include <math.h>

#include "output/escape.h"
#include "output/real.h"

struct frame {
	struct frame_key {
		uint32_t caller, name;
	} key;
	uint64_t self, weight;
};

struct sorted_frame {
	const char *name;
	uint32_t caller, number;
};

/* What laying out a frame needs to know. */
struct extent {
	uint64_t total;
	uint32_t frames; /* in its subtree */
	uint32_t box, next_box;
	uint64_t next_start;
};

enum pdx_status pdx_flame_enter(struct pdx_flame *flame, uint32_t *frame, const char *name,
				struct pdx_error *err)
{
	const char *interned = pdx_intern(&flame->names, name);

	if (!interned)
		return pdx_fail_memory(err);
	if (!flame->frames.entry_size)
		flame->frames = PDX_MAP(struct frame);

	struct frame_key key = { *frame, pdx_interned_number(interned) };
	const struct frame *callee = pdx_map_insert(&flame->frames, &key, NULL);

	if (!callee)
		return pdx_fail_memory(err);
	*frame = pdx_map_index(&flame->frames, callee);
	return PDX_OK;
}

static struct frame *frame_at(const struct pdx_flame *flame, size_t number)
{
	return pdx_map_at(&flame->frames, number);
}

/* Sums stop at the largest value, since periods come from the file. */
static void add_to(uint64_t *sum, uint64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		*sum = UINT64_MAX;
}

void pdx_flame_add(struct pdx_flame *flame, uint32_t frame, uint64_t count)
{
	add_to(&frame_at(flame, frame)->self, count);
}

void pdx_flame_weigh(struct pdx_flame *flame, uint32_t frame, uint64_t weight)
{
	add_to(&frame_at(flame, frame)->weight, weight);
}

enum pdx_status pdx_flame_find_skew(const struct pdx_flame *flame, struct pdx_flame_skew *skew,
				    struct pdx_error *err)
{
	/* The root's, then each frame's. */
	struct {
		uint64_t count, weight;
	} *sums = calloc(flame->frames.count + 1, sizeof(*sums));

	if (!sums)
		return pdx_fail_memory(err);
	for (size_t i = flame->frames.count; i; i--) {
		const struct frame *frame = frame_at(flame, i - 1);

		add_to(&sums[i].count, frame->self);
		add_to(&sums[i].weight, frame->weight);
		add_to(&sums[frame->key.caller + 1].count, sums[i].count);
		add_to(&sums[frame->key.caller + 1].weight, sums[i].weight);
	}
	*skew = (struct pdx_flame_skew){ .whole_count = sums->count, .whole_weight = sums->weight };
	/* Backwards, so that a callee is named rather than a caller that does nothing else. */
	for (size_t i = flame->frames.count; i && sums->weight; i--) {
		double difference = fabs(pdx_share(sums[i].count, sums->count) -
					 pdx_share(sums[i].weight, sums->weight));

		if (difference <= skew->difference)
			continue;
		skew->name = pdx_strings_at(&flame->names, frame_at(flame, i - 1)->key.name);
		skew->difference = difference;
		skew->count = sums[i].count;
		skew->weight = sums[i].weight;
	}
	free(sums);
	return PDX_OK;
}

void pdx_flame_fini(struct pdx_flame *flame)
{
	pdx_strings_fini(&flame->names);
	pdx_map_fini(&flame->frames);
}

/* By caller, with the root first. A caller is older than its callees, so it is placed first. */
static int compare_frames(const void *left, const void *right)
{
	const struct sorted_frame *a = left, *b = right;

	if (a->caller != b->caller)
		return PDX_COMPARE(a->caller + 1, b->caller + 1);
	return strcmp(a->name, b->name);
}

/* extents[0] is the root's, and extents[n + 1] that of frame n. */
static void place_boxes(const struct pdx_flame *flame, struct sorted_frame *sorted,
			struct extent *extents, struct pdx_flame_box *boxes)
{
	uint32_t count = (uint32_t)flame->frames.count;

	for (uint32_t i = count; i--;) {
		const struct frame *frame = frame_at(flame, i);
		struct extent *own = &extents[i + 1], *caller = &extents[frame->key.caller + 1];

		add_to(&own->total, frame->self);
		own->frames++;
		add_to(&caller->total, own->total);
		caller->frames += own->frames;
		sorted[i] = (struct sorted_frame){ pdx_strings_at(&flame->names, frame->key.name),
						   frame->key.caller, i };
	}
	qsort(sorted, count, sizeof(*sorted), compare_frames);
	extents[0].box = PDX_FLAME_ROOT;
	for (const struct sorted_frame *frame = sorted; frame < sorted + count; frame++) {
		struct extent *own = &extents[frame->number + 1];
		struct extent *caller = &extents[frame->caller + 1];

		own->box = caller->next_box;
		own->next_box = own->box + 1;
		own->next_start = caller->next_start;
		caller->next_box += own->frames;
		add_to(&caller->next_start, own->total);
		boxes[own->box] = (struct pdx_flame_box){
			.name = frame->name,
			.caller = caller->box,
			.depth = caller == extents ? 0 : boxes[caller->box].depth + 1,
			.start = own->next_start,
			.total = own->total,
			.self = frame_at(flame, frame->number)->self,
		};
	}
}

enum pdx_status pdx_flame_lay_out(const struct pdx_flame *flame, struct pdx_flame_layout *layout,
				  struct pdx_error *err)
{
	size_t count = flame->frames.count;
	struct sorted_frame *sorted = calloc(count + 1, sizeof(*sorted));
	struct extent *extents = calloc(count + 1, sizeof(*extents));
	bool enough = sorted && extents && pdx_vec_reserve(&layout->boxes, count + 1);

	if (enough) {
		place_boxes(flame, sorted, extents, layout->boxes.items);
		layout->boxes.count = count;
		layout->total = extents[0].total;
	}
	free(sorted);
	free(extents);
	return enough ? PDX_OK : pdx_fail_memory(err);
}

void pdx_flame_layout_fini(struct pdx_flame_layout *layout)
{
	pdx_vec_fini(&layout->boxes);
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

	PDX_TRY(pdx_flame_lay_out(flame, &layout, err));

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
