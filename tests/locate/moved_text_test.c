/* Text on anonymous huge pages, and JIT code that only looks like it. */
#include <inttypes.h>

#include "image/scene.h"

#define HUGE UINT64_C(0x200000)
#define TEXT (4 * HUGE - 0x1000) /* and three huge pages more */
#define PAGES (4 * HUGE)

static void write_text(void)
{
	struct elf_symbol symbol = { .name = "moved", .address = PAGES, .size = 3 * HUGE };
	void *code = must_allocate(1, 3 * HUGE + 0x1000);

	elf_write(scratch("root/a"), &(struct elf_spec){ .code = code,
							 .code_size = 3 * HUGE + 0x1000,
							 .address = TEXT,
							 .symbols = &symbol,
							 .symbol_count = 1 });
	free(code);
}

static void map_text(struct scene *scene, uint64_t time, uint64_t start, uint64_t end)
{
	perf_writer_mmap(scene->writer, scene_origin(time),
			 &(struct perf_mmap){ .start = start,
					      .size = end - start,
					      .file_offset = ELF_CODE_PAGE + start - TEXT,
					      .path = "/a" });
}

static void map_pages(struct scene *scene, uint64_t time, const char *path, uint64_t size,
		      uint64_t offset)
{
	perf_writer_mmap(
		scene->writer, scene_origin(time),
		&(struct perf_mmap){
			.start = PAGES, .size = size, .file_offset = offset, .path = path });
}

Test(moved_text, only_signs_of_a_move_give_the_files_names)
{
	static const struct {
		const char *name, *path;
		bool library;
		uint64_t size, offset;
		const char *symbol;
	} cases[] = {
		{ "part of the program", "//anon", false, HUGE, PAGES, "moved" },
		{ "small pages", "//anon", false, 0x1000, PAGES, "?" },
		{ "all of a library", "//anon", true, 3 * HUGE, PAGES, "moved" },
		{ "by mremap", "//anon", true, HUGE, 0x7f0000000000, "moved" },
		{ "hugetlb", "/anon_hugepage (deleted)", true, HUGE, 0, "moved" },
		{ "libhugetlbfs", "/mnt/libhugetlbfs.tmp.a1 (deleted)", false, HUGE, 0, "moved" },
		{ "in an unloaded library", "//anon", true, HUGE, PAGES, "?" },
		{ "over an unloaded library", "//anon", true, 8 * HUGE, PAGES, "?" },
	};

	write_text();
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct scene scene;

		scene_start(&scene, NULL, NULL);
		scene_add_root(&scene, "root");
		if (cases[i].library)
			scene_map(&scene, (struct perf_mmap){ .start = 0x1000,
							      .size = 0x1000,
							      .path = "/program" });
		map_text(&scene, 10, TEXT, PAGES + 3 * HUGE);
		map_pages(&scene, 20, cases[i].path, cases[i].size, cases[i].offset);
		cr_expect_str_eq(scene_look(&scene, PAGES + 8).symbol, cases[i].symbol, "%s",
				 cases[i].name);
		cr_expect_eq(scene_look(&scene, PAGES + 8).address, PAGES + 8, "%s", cases[i].name);
		scene_end(&scene);
	}
}

Test(moved_text, a_move_before_the_recording_shows_and_a_perf_map_overrules)
{
	struct scene scene;

	write_text();
	write_scratch_text(formatted("root/tmp/perf-%d.map", SCENE_PID),
			   formatted("%" PRIx64 " 10 jitted\n", PAGES + 0x100));
	scene_start(&scene, NULL, NULL);
	scene_add_root(&scene, "root");
	/* Records of time 0 are perf's own. These keep them after the scene's exec. */
	perf_writer_round(scene.writer);
	perf_writer_round(scene.writer);
	map_text(&scene, 0, TEXT, PAGES);
	map_pages(&scene, 0, "//anon", 2 * HUGE, 0);
	map_text(&scene, 0, PAGES + 2 * HUGE, PAGES + 3 * HUGE);
	map_pages(&scene, 30, "//anon", 0x1000, PAGES); /* a page is patched */
	for (int packed = 0; packed < 2; packed++) {
		cr_expect_str_eq(scene_look(&scene, PAGES + HUGE).symbol, "moved");
		cr_expect_str_eq(scene_look(&scene, PAGES).symbol, "moved");
		cr_expect_eq(scene_look(&scene, PAGES).region.end, PAGES + 0x100);
		cr_expect_str_eq(scene_look(&scene, PAGES + 0x100).symbol, "jitted");
		if (!packed)
			scene_move_to_bundle(&scene);
	}
	scene_end(&scene);
}
