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

/* The stack of the line before, of which the next line mostly repeats the start. */
struct spelled_stack {
	struct pdx_out text; /* each frame with a semicolon */
	size_t depth;
	struct spelled_frame {
		uint32_t box;
		size_t end;
	} * frames;
};

static void spell(struct spelled_stack *stack, const struct pdx_flame_box *boxes, uint32_t leaf)
{
	uint32_t box = leaf;

	for (; box != PDX_FLAME_ROOT &&
	       (boxes[box].depth >= stack->depth || stack->frames[boxes[box].depth].box != box);
	     box = boxes[box].caller)
		stack->frames[boxes[box].depth].box = box;
	stack->depth = box == PDX_FLAME_ROOT ? 0 : boxes[box].depth + 1;
	stack->text.used = stack->depth ? stack->frames[stack->depth - 1].end : 0;
	for (; stack->depth <= boxes[leaf].depth; stack->depth++) {
		struct spelled_frame *frame = &stack->frames[stack->depth];

		pdx_write_folded_frame(&stack->text, boxes[frame->box].name);
		pdx_out_char(&stack->text, ';');
		frame->end = stack->text.used;
	}
}

/* False if memory ran out. */
static bool write_line(const struct pdx_flame_box *boxes, struct folded_line line,
		       struct spelled_stack *stack, struct pdx_out *out)
{
	spell(stack, boxes, line.box);
	if (stack->text.failure)
		return false;
	pdx_out_bytes(out, stack->text.bytes, stack->text.used - 1);
	pdx_out_char(out, ' ');
	pdx_out_decimal(out, line.count);
	pdx_out_char(out, '\n');
	return true;
}

enum pdx_status pdx_flame_write_folded(const struct pdx_flame *flame, size_t top,
				       struct pdx_out *out, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout layout = { 0 };
	size_t count = 0;

	PDX_TRY(pdx_flame_lay_out(flame, (struct pdx_flame_cut){ 0 }, &layout, err));

	struct folded_line *lines = calloc(layout.boxes.count + 1, sizeof(*lines));
	struct spelled_stack stack = { pdx_out_to_memory(), 0,
				       calloc(layout.boxes.count + 1, sizeof(*stack.frames)) };
	bool enough = lines && stack.frames;

	if (enough) {
		for (uint32_t i = 0; i < layout.boxes.count; i++)
			if (layout.boxes.items[i].self)
				lines[count++] =
					(struct folded_line){ layout.boxes.items[i].self, i };
		qsort(lines, count, sizeof(*lines), compare_lines);
		for (size_t i = 0; enough && i < count && (!top || i < top) && !out->failure; i++)
			enough = write_line(layout.boxes.items, lines[i], &stack, out);
	}
	free(lines);
	free(stack.frames);
	pdx_out_fini(&stack.text);
	return enough ? PDX_OK : pdx_fail_memory(err);
}
