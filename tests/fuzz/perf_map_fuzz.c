#include "fuzz/input.h"
#include "image/jit/perf_map.h"

/* Pieces must be in order, be found at both ends, and lie within the symbols that they name. */
static void probe(const struct pdx_perf_map *map)
{
	struct pdx_image *image = pdx_perf_map_image_new(map);
	uint64_t start, end = 0;

	pdx_vec_each (piece, &map->pieces) {
		struct pdx_symbol symbol;

		if (piece->start < end ||
		    pdx_perf_map_at(map, piece->start, &start, &end) != piece ||
		    pdx_perf_map_at(map, end - 1, &start, &end) != piece)
			abort();
		if (pdx_image_symbol(image, start, &symbol) &&
		    (!strlen(symbol.name) || symbol.start > start ||
		     symbol.start + symbol.size < end))
			abort();
	}
	pdx_image_free(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdx_perf_map map = { 0 };
	struct pdx_error err;

	if (pdx_perf_map_read(&map, &(struct pdx_file){ .bytes = data, .size = size }, &err) ==
	    PDX_OK)
		probe(&map);
	pdx_perf_map_fini(&map);
	return 0;
}
