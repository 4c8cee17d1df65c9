#include "fuzz/input.h"
#include "image/jit/jit.h"

/* Asks about both ends of each function. The image of its layer must know it. */
static void probe_jit(const struct pdx_jit *jit)
{
	struct pdx_frame frames[PDX_MOST_FRAMES];

	pdx_vec_each (range, &jit->overlay.ranges) {
		struct pdx_image *image = pdx_jit_image_new(jit, range->layer);
		struct pdx_symbol symbol;
		size_t size;
		const volatile uint8_t *code = pdx_image_code(image, range->start, &size);

		if (pdx_overlay_in_layer(&jit->overlay, range->end - 1, range->layer) != range ||
		    pdx_overlay_at(&jit->overlay, range->start, range->time).range < range)
			abort();
		if (code)
			(void)code[size - 1];
		if (pdx_image_symbol(image, range->start, &symbol) && !strlen(symbol.name))
			abort();
		if (pdx_image_frames(image, range->end - 1, frames) && frames[0].file &&
		    !strlen(frames[0].file))
			abort();
		pdx_image_free(image);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdx_jit jit = { 0 };
	struct pdx_error err;

	if (pdx_jitdump_read(&jit, data, size, &err) == PDX_OK)
		probe_jit(&jit);
	pdx_jit_fini(&jit);
	return 0;
}
