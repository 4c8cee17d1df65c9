#include "image/jit/jit.h"

#include "base/bisect.h"

enum pdx_status pdx_jit_add_range(struct pdx_jit *jit, size_t function, uint64_t start,
				  uint64_t size, uint64_t time, struct pdx_error *err)
{
	struct pdx_overlay_range range = {
		.start = start, .end = start + size, .time = time, .item = (uint32_t)function
	};

	if (jit->overlay.ranges.count >= PDX_OVERLAY_LIMIT || function >= PDX_OVERLAY_LIMIT)
		return pdx_fail(err, PDX_TOO_LARGE, "it has more than %d functions",
				PDX_OVERLAY_LIMIT);
	if (range.end <= range.start)
		return PDX_OK;
	/* For now the layer holds the order in the file, which decides between equal times. */
	range.layer = (uint32_t)jit->overlay.ranges.count;
	return pdx_vec_push(&jit->overlay.ranges, range) ? PDX_OK : pdx_fail_memory(err);
}

static int compare_times(const void *left, const void *right)
{
	const struct pdx_overlay_range *a = left, *b = right;

	return a->time != b->time ? PDX_COMPARE(a->time, b->time) : PDX_COMPARE(a->layer, b->layer);
}

enum pdx_status pdx_jit_finish(struct pdx_jit *jit, struct pdx_error *err)
{
	pdx_vec_sort(&jit->overlay.ranges, compare_times);
	return pdx_overlay_build(&jit->overlay) ? PDX_OK : pdx_fail_memory(err);
}

void pdx_jit_fini(struct pdx_jit *jit)
{
	pdx_overlay_fini(&jit->overlay);
	pdx_vec_fini(&jit->functions);
	pdx_vec_fini(&jit->lines);
	pdx_arena_fini(&jit->arena);
}

struct jit_image {
	struct pdx_image image;
	const struct pdx_jit *jit;
	uint32_t layer;
};

static const struct pdx_jit_function *function_at(const struct pdx_image *image, uint64_t address,
						  const struct pdx_overlay_range **range)
{
	const struct jit_image *self = (const struct jit_image *)image;

	*range = pdx_overlay_in_layer(&self->jit->overlay, address, self->layer);
	return *range ? &self->jit->functions.items[(*range)->item] : NULL;
}

static const uint8_t *jit_code(struct pdx_image *image, uint64_t address, size_t *size)
{
	const struct pdx_overlay_range *range;
	const struct pdx_jit_function *function = function_at(image, address, &range);

	if (!function)
		return NULL;
	*size = range->end - address;
	return function->code + (address - range->start);
}

static bool jit_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol)
{
	const struct pdx_overlay_range *range;
	const struct pdx_jit_function *function = function_at(image, address, &range);

	if (!function || !*function->name)
		return false;
	*symbol = (struct pdx_symbol){ function->name, range->start, range->end - range->start,
				       NULL };
	return true;
}

static size_t jit_frames(struct pdx_image *image, uint64_t address, struct pdx_frame *frames)
{
	const struct pdx_overlay_range *range;
	const struct pdx_jit_function *function = function_at(image, address, &range);

	if (!function || !function->line_count)
		return 0;

	const struct pdx_jit_line *lines =
		((struct jit_image *)image)->jit->lines.items + function->first_line;
	size_t before =
		pdx_bisect(i, 0, function->line_count, lines[i].offset <= address - range->start);

	if (!before)
		return 0;
	frames[0] = (struct pdx_frame){ function->name, lines[before - 1].file,
					lines[before - 1].line };
	return 1;
}

static const char *jit_debug_problem(struct pdx_image *image)
{
	return ((struct jit_image *)image)->jit->lines.count ? NULL : PDX_JIT_WITHOUT_LINES;
}

static void jit_free(struct pdx_image *image)
{
	free(image);
}

struct pdx_image *pdx_jit_image_new(const struct pdx_jit *jit, uint32_t layer)
{
	static const struct pdx_image_kind kind = {
		.code = jit_code,
		.symbol = jit_symbol,
		.frames = jit_frames,
		.debug_problem = jit_debug_problem,
		.free = jit_free,
	};
	struct jit_image *self = malloc(sizeof(*self));

	if (!self)
		return NULL;
	*self = (struct jit_image){ { .kind = &kind, .bits = jit->bits }, jit, layer };
	return &self->image;
}
