#include "locate/source.h"

#include <stdlib.h>

#include "support/run.h"

static struct pdx_names one(const char *const *name)
{
	return (struct pdx_names){ name, *name != NULL };
}

Test(source, the_order_of_the_search)
{
	static const struct {
		const char *name, *path, *map, *directory, *symfs, *fallback, *found;
	} cases[] = {
		{ "recorded", "old/lib/a.c", .found = "old/lib/a.c" },
		{ "past a lost directory", "old/build/../lib/a.c", .found = "old/lib/a.c" },
		{ "map", "old/lib/a.c", .map = "new/", .found = "new/lib/a.c" },
		{ "map of whole names only", "older/lib/a.c", .map = "new" },
		{ "longest tail", "old/lib/a.c", .directory = "new", .found = "new/lib/a.c" },
		{ "base name", "old/x/a.c", .directory = "new", .found = "new/a.c" },
		{ "symfs hides the host", "old/lib/a.c", .symfs = "new" },
		{ "fallback is last", "old/lib/a.c", .fallback = "new", .found = "old/lib/a.c" },
		{ "fallback", "gone/a.c", .fallback = "new", .found = "new/a.c" },
		{ "a directory", "old/lib", .found = NULL },
		{ "a FIFO", "fifo", .found = NULL },
	};

	run_ok("cd $SCRATCH; mkdir -p old/lib new/lib; mkfifo fifo; "
	       "for f in old/lib/a.c new/lib/a.c new/a.c; do printf $f >$f; done");
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *map =
			cases[i].map ? formatted("%s=%s", scratch("old"), scratch(cases[i].map))
				     : NULL;
		const char *directory = cases[i].directory ? scratch(cases[i].directory) : NULL;
		const char *symfs = cases[i].symfs ? scratch(cases[i].symfs) : NULL;
		struct pdx_source_search search = {
			.maps = one(&map),
			.directories = one(&directory),
			.symfs = one(&symfs),
			.fallback = cases[i].fallback ? scratch(cases[i].fallback) : NULL,
		};
		struct pdx_sources *sources;
		struct pdx_error err;
		struct pdx_span line;

		cr_assert_eq(pdx_sources_new(&sources, &search, &err), PDX_OK);

		bool found = pdx_sources_line(sources, scratch(cases[i].path), 1, &line);

		cr_expect_eq(found, cases[i].found != NULL, "%s", cases[i].name);
		if (found && cases[i].found)
			cr_expect_str_eq(formatted("%.*s", (int)pdx_span_length(line), line.start),
					 cases[i].found, "%s", cases[i].name);
		pdx_sources_free(sources);
	}
}

Test(source, lines_of_a_bundled_file)
{
	static const char *const expected[] = { NULL, "one", "", "three", NULL };
	struct pdx_source_search search = { .bundle_root = scratch("bundle") };
	char *name = pdx_source_bundled("../../src/./x/../a.c");
	struct pdx_sources *sources;
	struct pdx_error err;

	cr_expect_str_eq(name, "sources/src/a.c");
	free(name);
	write_scratch_text("bundle/sources/src/a.c", "\xef\xbb\xbfone\r\n\rthree");
	cr_assert_eq(pdx_sources_new(&sources, &search, &err), PDX_OK);
	for (uint32_t i = PDX_COUNT(expected); i--;) {
		struct pdx_span line;

		cr_assert_eq(pdx_sources_line(sources, "../../src/a.c", i, &line),
			     expected[i] != NULL);
		if (expected[i])
			cr_expect_str_eq(formatted("%.*s", (int)pdx_span_length(line), line.start),
					 expected[i]);
	}
	pdx_sources_free(sources);
}
