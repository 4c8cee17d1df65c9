#include "image/jit/jit.h"

#include <time.h>

#include "image/scene.h"

#define AT UINT64_C(0x7f0000001000)
#define DUMP "/opt/demo/jit-1.dump"

static struct blob dump_header(uint32_t padding, uint64_t flags)
{
	const uint32_t words[] = { 0x4a695444, 1, 40, 62, padding, 1, 0, 0 };
	struct blob dump = { 0 };

	blob_add(&dump, words, sizeof(words));
	blob_int(&dump, flags, 8);
	return dump;
}

static void add_record(struct blob *dump, unsigned type, uint64_t time, struct perf_words words,
		       const void *tail, size_t tail_size)
{
	blob_int(dump, type, 4);
	blob_int(dump, 16 + 8 * words.count + tail_size, 4);
	blob_int(dump, time, 8);
	blob_add(dump, words.words, 8 * words.count);
	blob_add(dump, tail, tail_size);
}

/* The function has 16 bytes of code, which begins with the first letter of its name. */
static void add_load(struct blob *dump, uint64_t time, uint64_t address, const char *name)
{
	const char *tail = formatted("%s%c%-16.1s", name, 0, name);

	add_record(dump, 0, time, PERF_WORDS(0, address, address, 16, time), tail,
		   strlen(name) + 17);
}

/* Line 10 from the start of the code, and line 20 from its fourth byte. */
static void add_lines(struct blob *dump, uint64_t shift, struct perf_bytes first,
		      struct perf_bytes second)
{
	struct blob entries = { 0 };

	blob_int(&entries, AT + shift, 8);
	blob_int(&entries, 10, 8);
	blob_add(&entries, first.data, first.size);
	blob_int(&entries, AT + shift + 4, 8);
	blob_int(&entries, 20, 8);
	blob_add(&entries, second.data, second.size);
	add_record(dump, 2, 0, PERF_WORDS(AT, 2), entries.data, entries.size);
	blob_free(&entries);
}

/* Takes over the dump, which may be NULL. */
static void start_jit(struct scene *scene, struct blob *dump, bool monotonic)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.use_clockid = monotonic;
	attr.clockid = CLOCK_MONOTONIC;
	scene_start(scene, NULL, &attr);
	scene_add_root(scene, "root");
	scene_map(scene, (struct perf_mmap){ .start = AT, .size = 0x10000, .path = "//anon" });
	if (!dump)
		return;
	scene_map(scene, (struct perf_mmap){ .start = 0x10000, .size = 0x1000, .path = DUMP });
	blob_save(dump, scratch("root" DUMP));
	blob_free(dump);
}

static void write_map(const char *text)
{
	write_scratch_text(formatted("root/tmp/perf-%d.map", SCENE_PID), text);
}

Test(jit, an_address_is_reused_over_time)
{
	static const struct {
		uint64_t offset, time;
		const char *symbol;
	} cases[] = {
		{ 0, 99, "?" },		 { 0, 100, "first" }, { 8, 199, "first" },
		{ 8, 200, "second" },	 { 0, 200, "first" }, { 23, 200, "second" },
		{ 24, 200, "?" },	 { 8, 300, "third" }, { 0x100, 399, "?" },
		{ 0x100, 400, "third" },
	};
	struct blob dump = dump_header(0, 0);
	struct scene scene;

	add_load(&dump, 200, AT + 8, "second"); /* threads write out of order */
	add_load(&dump, 100, AT, "first");
	add_record(&dump, 4, 250, PERF_WORDS(0), "", 0);
	add_load(&dump, 300, AT, "third");
	add_record(&dump, 1, 400, PERF_WORDS(0, AT + 0x100, AT, AT + 0x100, 16, 300), "", 0);
	start_jit(&scene, &dump, true);
	write_map("7f0000001200 10 mapped\n");
	for (int packed = 0; packed < 2; packed++) {
		for (size_t i = 0; i < PDX_COUNT(cases); i++) {
			struct sight sight = scene_at(&scene, AT + cases[i].offset, cases[i].time);

			cr_expect_str_eq(sight.symbol, cases[i].symbol, "case %zu: %s", i,
					 sight.symbol);
			cr_expect_eq(sight.address, AT + cases[i].offset);
			cr_expect_eq(sight.binary->state, PDX_BINARY_UNVERIFIED);
		}
		cr_expect_eq(scene_at(&scene, AT, 150).byte, 'f');
		cr_expect_eq(scene_at(&scene, AT, 150).region.until, 300);
		cr_expect_eq(scene_at(&scene, AT + 0x100, 400).byte, 't');
		cr_expect_str_eq(scene_look(&scene, AT + 0x200).symbol, "mapped");
		if (!packed)
			scene_move_to_bundle(&scene);
	}
	scene_end(&scene);
}

Test(jit, without_a_common_clock_only_addresses_used_once_are_named)
{
	struct blob dump = dump_header(0, 1); /* TSC values, and the capture has no TIME_CONV */
	struct scene scene;

	add_load(&dump, 100, AT, "first");
	add_load(&dump, 200, AT, "second");
	add_load(&dump, 300, AT + 16, "only");
	start_jit(&scene, &dump, false);
	cr_expect_str_eq(scene_at(&scene, AT, 250).symbol, "?");
	cr_expect_str_eq(scene_at(&scene, AT + 16, 50).symbol, "only");
	expect_contains(scene_at(&scene, AT, 250).story, "-k mono");
	scene_end(&scene);
}

Test(jit, tsc_times_are_converted)
{
	struct blob dump = dump_header(0, 1);
	struct scene scene;

	add_load(&dump, 100, AT, "first");
	add_load(&dump, 200, AT, "second");
	start_jit(&scene, &dump, false);
	perf_writer_words(scene.writer, PERF_TOOL_TIME_CONV, PERF_WORDS(1, 6, 1000), NULL);
	cr_expect_str_eq(scene_at(&scene, AT, 1599).symbol, "first");
	cr_expect_str_eq(scene_at(&scene, AT, 1600).symbol, "second");
	scene_end(&scene);
}

#define NAME(text) \
	{ \
		text, sizeof(text) \
	}

#define SCRIPT "/opt/demo/my app/a.js"
#define SPOILT "\x98\x11\3\0\0\0\0\0p\xb2\xf1 EE\x1eg"

Test(jit, lines)
{
	static const struct {
		const char *name;
		bool v8;
		struct perf_bytes first, second;
		const char *file;
	} cases[] = {
		{ "as specified", false, NAME("a.js"), NAME("b.js"), "b.js" },
		{ "repeated name", false, NAME("a.js"), NAME("\xff"), "a.js" },
		{ "shifted by V8", true, NAME("a.js"), NAME("a.js"), "a.js" },
		{ "garbled by V8", true, NAME("\t\xe8\0\0\0\0\0\0/a.js"),
		  NAME("\t\xe8\0\0\0\0\0\0/a.js"), "" },
		{ "mended", true, NAME(SPOILT "/a.js"), NAME(SPOILT "/a.js"), SCRIPT },
		{ "inlined from another script", true, NAME(SPOILT "/a.js"), NAME(SPOILT "/b.js"),
		  "" },
		{ "of a longer name", true, NAME(SPOILT "/a.js"), NAME(SPOILT "/a.json"), "" },
		{ "evaluated", true, NAME("a.js"), NAME("<unknown>"), "" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct blob dump = dump_header(cases[i].v8 ? 0xdeadbeef : 0, 0);
		struct pdx_frame frames[PDX_MOST_FRAMES];
		struct scene scene;

		add_lines(&dump, cases[i].v8 ? 0x40 : 0, cases[i].first, cases[i].second);
		add_load(&dump, 100, AT, "JS:*get size " SCRIPT ":9:13");
		add_load(&dump, 200, AT, "second");
		start_jit(&scene, &dump, true);

		struct pdx_image *image = scene_at(&scene, AT, 100).binary->image;

		cr_assert_eq(pdx_image_frames(image, AT + 3, frames), 1, "%s", cases[i].name);
		cr_expect_eq(frames[0].line, 10, "%s", cases[i].name);
		cr_assert_eq(pdx_image_frames(image, AT + 4, frames), 1, "%s", cases[i].name);
		cr_expect_eq(frames[0].line, 20, "%s", cases[i].name);
		cr_expect_str_eq(frames[0].file ? frames[0].file : "", cases[i].file);
		cr_expect_str_eq(frames[0].function, "JS:*get size " SCRIPT ":9:13");
		cr_expect_eq(pdx_image_frames(scene_at(&scene, AT, 200).binary->image, AT, frames),
			     0);
		scene_end(&scene);
	}
}

Test(jit, lines_are_unshifted_only_if_all_of_them_look_shifted)
{
	static const struct {
		const char *name;
		uint64_t first, second, size; /* as written */
		uint64_t second_at;
	} cases[] = {
		{ "LLVM, short", 0x40, 0x44, 0x10, 4 },
		{ "LLVM, with a long last line", 0x40, 0x44, 0x100, 4 },
		{ "LLVM, after a prologue", 0x48, 0x130, 0x100, 0xf0 },
		{ "as specified", 0, 0x44, 0x100, 0x44 },
		{ "as specified, after a long prologue", 0x48, 0x50, 0x100, 0x50 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		static const char name_and_code[0x102] = "f";
		struct blob dump = dump_header(0, 0), entries = { 0 };
		struct pdx_frame frames[PDX_MOST_FRAMES];
		struct scene scene;

		for (int line = 1; line <= 2; line++) {
			blob_int(&entries, AT + (line == 1 ? cases[i].first : cases[i].second), 8);
			blob_int(&entries, line, 8);
			blob_text(&entries, "a.c", 1);
		}
		add_record(&dump, 2, 0, PERF_WORDS(AT, 2), entries.data, entries.size);
		add_record(&dump, 0, 1, PERF_WORDS(0, AT, AT, cases[i].size, 1), name_and_code,
			   2 + cases[i].size);
		blob_free(&entries);
		start_jit(&scene, &dump, true);
		for (unsigned line = 1; line <= 2; line++) {
			cr_assert_eq(pdx_image_frames(scene_look(&scene, AT).binary->image,
						      AT + cases[i].second_at + line - 2, frames),
				     1, "%s", cases[i].name);
			cr_expect_eq(frames[0].line, line, "%s", cases[i].name);
		}
		scene_end(&scene);
	}
}

static void enter_namespace(struct scene *scene, int tid, uint64_t inode)
{
	struct perf_origin origin = scene_origin(3);

	perf_writer_words(
		scene->writer, PERF_RECORD_NAMESPACES,
		PERF_WORDS((uint64_t)tid << 32 | (uint64_t)tid, 4, 0, 0, 0, 0, 0, 0, 4, inode),
		&origin);
}

Test(jit, a_containers_map_is_known_by_its_addresses_and_its_inner_pid)
{
	static const struct {
		const char *name;
		const char *second_map;
		bool namespaces, dump;
		const char *symbol;
	} cases[] = {
		{ "one fits", "1000 10 two\n", false, false, "one" },
		{ "two fit", "7f0000001000 10 two\n", false, false, "?" },
		{ "second in its namespace", "7f0000001000 10 two\n", true, false, "two" },
		{ "named by its dump", "7f0000001000 10 two\n", false, true, "one" },
	};

	write_scratch_text("root/tmp/perf-1.map", "7f0000001000 10 one\n");
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct blob dump = dump_header(0, 0);
		struct scene scene;

		run_ok("rm -rf $SCRATCH/bundle");
		write_scratch_text("root/tmp/perf-2.map", cases[i].second_map);
		start_jit(&scene, cases[i].dump ? &dump : NULL, false);
		blob_free(&dump);
		if (cases[i].namespaces) {
			enter_namespace(&scene, 50, 100);
			enter_namespace(&scene, 51, 200);
			enter_namespace(&scene, SCENE_PID, 200);
		}
		cr_expect_str_eq(scene_look(&scene, AT).symbol, cases[i].symbol, "%s",
				 cases[i].name);
		scene_move_to_bundle(&scene);
		cr_expect_str_eq(scene_look(&scene, AT).symbol, cases[i].symbol, "%s",
				 cases[i].name);
		scene_end(&scene);
	}
}

Test(jit, a_file_of_another_format_is_named_as_the_cause)
{
	for (int has_dump = 0; has_dump < 2; has_dump++) {
		struct blob dump = { 0 };
		struct scene scene;

		blob_text(&dump, "text", 8);
		start_jit(&scene, has_dump ? &dump : NULL, false);
		blob_free(&dump);
		write_map(has_dump ? "7f0000001000 10 one\n" : "text\n");
		expect_contains(scene_look(&scene, AT).binary->problem,
				has_dump ? "it is no jitdump file" : "it is no perf map");
		scene_end(&scene);
	}
}

Test(jit, a_cut_dump_keeps_its_whole_records)
{
	struct blob dump = dump_header(0, 0);
	struct scene scene;

	add_load(&dump, 100, AT, "first");
	add_load(&dump, 200, AT + 16, "second");
	dump.size--;
	start_jit(&scene, &dump, true);
	cr_expect_str_eq(scene_look(&scene, AT).symbol, "first");
	cr_expect_str_eq(scene_look(&scene, AT + 16).symbol, "?");
	expect_contains(scene_look(&scene, AT).story, "offset 0x76: a record is cut short");
	scene_end(&scene);
}

Test(jit, perf_maps)
{
	struct scene scene;

	start_jit(&scene, NULL, false);
	write_map("\xef\xbb\xbf"
		  "7f0000001000 20 old\n"
		  "0x00007F0000001010 0x10\tJS:*new a.js:1 \r\n"
		  "\n"
		  "nonsense\n"
		  "7f0000001040 0 empty\n"
		  "7f0000001050 1 last");
	cr_expect_str_eq(scene_look(&scene, AT + 0x0f).symbol, "old");
	cr_expect_str_eq(scene_look(&scene, AT + 0x10).symbol, "JS:*new a.js:1");
	cr_expect_str_eq(scene_look(&scene, AT + 0x40).symbol, "?");
	cr_expect_str_eq(scene_look(&scene, AT + 0x50).symbol, "last");
	cr_expect_eq(scene_look(&scene, AT).byte, -1);
	expect_contains(scene_look(&scene, AT).story,
			"skipped 1 line not of the form START SIZE NAME, from line 4");
	scene_end(&scene);
}

Test(jit, anonymous_code_without_files_says_what_to_do)
{
	struct scene scene;

	start_jit(&scene, NULL, false);
	cr_expect_eq(scene_look(&scene, AT).binary->state, PDX_BINARY_MISSING);
	expect_contains(scene_look(&scene, AT).story, "node --perf-prof");
	expect_contains(scene_look(&scene, AT).story,
			formatted("perf-%d.map: no such file", SCENE_PID));
	scene_end(&scene);
}

static const struct pdx_overlay_range *latest_by_scan(const struct pdx_overlay *overlay,
						      uint64_t address, uint64_t time)
{
	const struct pdx_overlay_range *latest = NULL;

	pdx_vec_each (range, &overlay->ranges)
		if (address >= range->start && address < range->end && range->time <= time)
			latest = range;
	return latest;
}

Test(jit, the_overlay_agrees_with_a_scan)
{
	unsigned seed = 1;

	for (uint64_t count = 0; count < 40; count++) {
		struct pdx_overlay overlay = { 0 };

		for (uint64_t i = 0; i < count; i++) {
			struct pdx_overlay_range range = { .start = rand_r(&seed) % 80,
							   .time = i / 2 };

			range.end = range.start + 1 + rand_r(&seed) % 20;
			cr_assert(pdx_vec_push(&overlay.ranges, range));
		}
		cr_assert(pdx_overlay_build(&overlay));
		for (uint64_t question = 0; question < 100 * 20; question++) {
			uint64_t address = question % 100, time = question / 100;
			const struct pdx_overlay_range *latest =
				latest_by_scan(&overlay, address, time);

			if (pdx_overlay_at(&overlay, address, time).range != latest ||
			    (latest &&
			     pdx_overlay_in_layer(&overlay, address, latest->layer) != latest))
				cr_assert_fail("%d ranges, question %d", (int)count, (int)question);
		}
		pdx_overlay_fini(&overlay);
	}
}
