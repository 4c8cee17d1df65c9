#include "image/image_kind.h"

#include "base/text.h"

unsigned pdx_image_bits(const struct pdx_image *image)
{
	return image->bits;
}

const uint8_t *pdx_image_code(struct pdx_image *image, uint64_t address, size_t *size)
{
	*size = 0;
	return image->kind->code ? image->kind->code(image, address, size) : NULL;
}

bool pdx_image_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol)
{
	return image->kind->symbol && image->kind->symbol(image, address, symbol);
}

bool pdx_image_unwind_extent(struct pdx_image *image, uint64_t address, struct pdx_extent *extent)
{
	return image->kind->unwind_extent && image->kind->unwind_extent(image, address, extent);
}

bool pdx_image_function(struct pdx_image *image, uint64_t address, struct pdx_extent *extent)
{
	struct pdx_symbol symbol;

	if (!pdx_image_symbol(image, address, &symbol))
		return pdx_image_unwind_extent(image, address, extent);
	*extent = (struct pdx_extent){ symbol.start, symbol.size };
	return true;
}

const struct pdx_elf *pdx_image_elf(const struct pdx_image *image)
{
	return image->elf;
}

const char *pdx_image_debug_path(struct pdx_image *image)
{
	return image->kind->debug_path ? image->kind->debug_path(image) : NULL;
}

size_t pdx_image_frames(struct pdx_image *image, uint64_t address,
			struct pdx_frame frames[PDX_MOST_FRAMES])
{
	return image->kind->frames ? image->kind->frames(image, address, frames) : 0;
}

void pdx_image_expect_frames(struct pdx_image *image, const uint64_t *addresses, size_t count,
			     unsigned threads)
{
	if (image->kind->expect_frames)
		image->kind->expect_frames(image, addresses, count, threads);
}

const char *pdx_image_debug_problem(struct pdx_image *image)
{
	return image->kind->debug_problem ? image->kind->debug_problem(image) : NULL;
}

void pdx_image_free(struct pdx_image *image)
{
	if (image)
		image->kind->free(image);
}

bool pdx_is_system_header(const char *file)
{
	static const char *const folders[] = {
		"/usr/include/", "/include/c++/", "/lib/gcc/",	       "/lib/clang/",
		"/simde/",	 "/rustc/",	  "/.cargo/registry/",
	};

	for (size_t i = 0; file && i < PDX_COUNT(folders); i++)
		if (strstr(file, folders[i]))
			return true;
	return file && pdx_ends_with(file, "intrin.h");
}
