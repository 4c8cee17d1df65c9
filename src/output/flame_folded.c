/* A flame as folded lines. */
#include "output/escape.h"
#include "output/flame.h"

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
