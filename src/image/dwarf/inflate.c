#include "image/dwarf/inflate.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <zlib.h>

enum { WORTH_LOADING = 256 << 10 };

/* False if libdeflate is absent or fails; zlib then has the last word. */
static bool try_libdeflate(const void *packed, size_t packed_size, void *to, size_t size)
{
	void *library = dlopen("libdeflate.so.0", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);

	if (!library)
		return false;

	void *(*create)(void) = dlsym(library, "libdeflate_alloc_decompressor");
	void (*destroy)(void *) = dlsym(library, "libdeflate_free_decompressor");
	int (*run)(void *, const void *, size_t, void *, size_t, size_t *) =
		dlsym(library, "libdeflate_zlib_decompress");
	void *inflater = create && destroy && run ? create() : NULL;
	bool done = inflater && run(inflater, packed, packed_size, to, size, NULL) == 0;

	if (inflater)
		destroy(inflater);
	dlclose(library);
	return done;
}

enum pdx_status pdx_inflate(const void *packed, size_t packed_size, void *to, size_t size)
{
	if (size >= WORTH_LOADING && try_libdeflate(packed, packed_size, to, size))
		return PDX_OK;

	uLongf made = size;
	int result = uncompress(to, &made, packed, packed_size);

	if (result == Z_MEM_ERROR)
		return PDX_NO_MEMORY;
	return result == Z_OK && made == size ? PDX_OK : PDX_MALFORMED;
}
