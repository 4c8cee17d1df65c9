#include "image/jit/perf_map.h"

#include "base/out.h"
#include "support/run.h"

enum { ADDRESSES = 400, LINES = 40 };

static struct pdx_image *open_map(const char *text, struct pdx_file *file, struct pdx_perf_map *map)
{
	struct pdx_error err;

	cr_assert_eq(pdx_file_map(file, write_scratch_text("map", text), &err), PDX_OK);
	cr_assert_eq(pdx_perf_map_read(map, file, &err), PDX_OK);
	return pdx_perf_map_image_new(map);
}

Test(perf_map, the_last_line_over_an_address_names_it)
{
	for (unsigned round = 0; round < 20; round++) {
		PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
		PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
		PDX_CLEANUP(pdx_perf_map_fini)
		struct pdx_perf_map map = { .drops_pages = round % 2 };
		struct pdx_symbol expected[ADDRESSES] = { 0 };
		unsigned seed = round, wrong = 0;

		for (unsigned line = 0; line < LINES; line++) {
			unsigned start = (unsigned)rand_r(&seed) % 350;
			unsigned size = (unsigned)rand_r(&seed) % 30;
			struct pdx_symbol symbol = { formatted("line %u", line), start, size,
						     NULL };

			pdx_out_printf(&text, "%x %x %s\n", start, size, symbol.name);
			for (unsigned at = start; at < start + size; at++)
				expected[at] = symbol;
		}

		struct pdx_image *image = open_map(pdx_out_text(&text), &file, &map);

		for (uint64_t at = 0, start, end; at < ADDRESSES; at++) {
			struct pdx_symbol symbol;

			if (pdx_image_symbol(image, at, &symbol))
				wrong += !expected[at].name ||
					 !pdx_equal(symbol.name, expected[at].name) ||
					 symbol.start != expected[at].start ||
					 symbol.size != expected[at].size;
			else
				wrong += expected[at].name != NULL;
			pdx_perf_map_at(&map, at, &start, &end);
			wrong += start > at || end <= at;
			for (; start < PDX_MIN(end, ADDRESSES); start++)
				wrong += expected[start].name != expected[at].name;
		}
		cr_expect_eq(wrong, 0, "round %u", round);
		pdx_image_free(image);
	}
}

Test(perf_map, a_line_that_is_rewritten_gives_no_wrong_name)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	PDX_CLEANUP(pdx_perf_map_fini) struct pdx_perf_map map = { 0 };
	struct pdx_image *image = open_map("10 8 old\n", &file, &map);
	struct pdx_symbol symbol;

	run_ok("printf '90 8 new' 1<>$SCRATCH/map");
	cr_expect_not(pdx_image_symbol(image, 0x10, &symbol));
	pdx_image_free(image);
}
