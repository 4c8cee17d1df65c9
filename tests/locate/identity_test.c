/* One path, several files. */
#include <sys/stat.h>
#include <sys/utsname.h>

#include "image/scene.h"

enum { FIRST = 0x401000, SECOND = 0x501000 };

static uint64_t inode_of(const char *path)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0);
	return status.st_ino;
}

static void map_file(struct scene *scene, uint64_t time, uint64_t start, const char *path,
		     struct perf_mmap map)
{
	map.start = start;
	map.size = 0x1000;
	map.file_offset = ELF_CODE_PAGE;
	map.path = path;
	perf_writer_mmap(scene->writer, scene_origin(time), &map);
}

/* The header has the build id ID_B. */
static void start_two(struct scene *scene, const char *path, uint64_t first_time,
		      struct perf_mmap first, struct perf_mmap second)
{
	run_ok("rm -rf $SCRATCH/bundle");
	scene_start(scene, NULL, NULL);
	perf_writer_build_id(scene->writer, path, ID_B, PERF_RECORD_MISC_USER, -1);
	/* Records of time 0 are perf's own. These keep them after the scene's exec. */
	perf_writer_round(scene->writer);
	perf_writer_round(scene->writer);
	map_file(scene, first_time, FIRST, path, first);
	map_file(scene, 20, SECOND, path, second);
}

/* Ends the scene. */
static void expect_names(struct scene *scene, const char *name, const char *first,
			 const char *second)
{
	enum pdx_binary_state states[2];

	for (int packed = 0; packed < 2; packed++) {
		struct sight sights[] = { scene_look(scene, FIRST), scene_look(scene, SECOND) };

		for (int i = 0; i < 2; i++) {
			cr_expect_str_eq(sights[i].symbol, i ? second : first, "%s, %d, %d: %s %s",
					 name, packed, i, sights[i].symbol, sights[i].story);
			if (packed && sights[i].binary->image)
				cr_expect_eq(sights[i].binary->state, states[i], "%s", name);
			states[i] = sights[i].binary->state;
		}
		if (!packed)
			scene_move_to_bundle(scene);
	}
	scene_end(scene);
}

#define FILE_AT(device, number, age) \
	{ \
		.minor = (device), .inode = (number), .generation = (age) \
	}

Test(identity, the_capture_alone_tells_files_apart)
{
	static const struct {
		const char *name;
		uint64_t first_time;
		struct perf_mmap first, second;
		const char *roots[2], *names[2];
	} cases[] = {
		{ "rebuilt", 10, FILE_AT(1, 5, 7), FILE_AT(1, 6, 8), { "new" }, { "?", "new" } },
		{ "old given", 10, FILE_AT(1, 5, 7), FILE_AT(1, 6, 8), { "old" }, { "old", "?" } },
		{ "both given",
		  10,
		  FILE_AT(1, 5, 7),
		  FILE_AT(1, 6, 8),
		  { "new", "old" },
		  { "old", "new" } },
		{ "inode reused",
		  10,
		  FILE_AT(1, 5, 7),
		  FILE_AT(1, 5, 8),
		  { "new" },
		  { "?", "new" } },
		{ "two devices", 10, FILE_AT(1, 5, 0), FILE_AT(2, 5, 0), { "new" }, { "?", "?" } },
		{ "one file in two overlays",
		  10,
		  FILE_AT(1, 5, 7),
		  FILE_AT(2, 5, 7),
		  { "new" },
		  { "new", "new" } },
		{ "one file, first from /proc",
		  0,
		  FILE_AT(1, 5, 0),
		  FILE_AT(2, 5, 7),
		  { "new" },
		  { "new", "new" } },
	};

	write_program("old/opt/demo/a", ID_A, "old", 0xc3);
	write_program("new/opt/demo/a", ID_B, "new", 0xc3);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct scene scene;

		start_two(&scene, "/opt/demo/a", cases[i].first_time, cases[i].first,
			  cases[i].second);
		for (size_t k = 0; k < 2 && cases[i].roots[k]; k++)
			scene_add_root(&scene, cases[i].roots[k]);
		expect_names(&scene, cases[i].name, cases[i].names[0], cases[i].names[1]);
	}
}

Test(identity, inodes_decide_between_the_host_and_a_container)
{
	const char *path = scratch("a");

	for (int host_is_listed = 0; host_is_listed < 2; host_is_listed++) {
		const char *inner = write_program(formatted("root%s", path),
						  host_is_listed ? ID_A : ID_B, "inner", 0xc3);
		struct scene scene;

		write_program("a", host_is_listed ? ID_B : ID_A, "host", 0xc3);
		start_two(&scene, path, 10, (struct perf_mmap){ .inode = inode_of(path) },
			  (struct perf_mmap){ .inode = inode_of(inner) });
		scene_add_root(&scene, "root");
		scene.roots[scene.search.symfs.count++] = "/";
		cr_expect_eq(scene_look(&scene, FIRST).binary->state, PDX_BINARY_VERIFIED);
		cr_expect_eq(scene_look(&scene, SECOND).binary->state, PDX_BINARY_VERIFIED);
		expect_names(&scene, "container", "host", "inner");
	}
}

Test(identity, an_id_that_perf_took_from_a_file_that_never_ran_is_not_trusted)
{
	const char *path = write_program("a", ID_B, "host", 0xc3);
	const char *other = write_program("b", NULL, "other", 0xc3);
	struct utsname host;

	if (!run("stat -f -c %%T $SCRATCH | grep -E 'overlay|fuse|v9fs|cifs|smb'").status)
		cr_skip_test("this file system does not show perf's inodes");
	cr_assert_eq(uname(&host), 0);
	for (int same_host = 0; same_host < 2; same_host++) {
		struct scene scene;

		scene_start(&scene,
			    &(struct perf_writer_options){ .hostname = same_host ? host.nodename
										 : "elsewhere" },
			    NULL);
		perf_writer_build_id(scene.writer, path, ID_B, PERF_RECORD_MISC_USER, -1);
		map_file(&scene, 10, FIRST, path, (struct perf_mmap){ .inode = 5 });
		map_file(&scene, 20, SECOND, other, (struct perf_mmap){ .inode = inode_of(other) });
		if (same_host)
			expect_contains(scene_look(&scene, FIRST).story, "--buildid-mmap");
		expect_names(&scene, "lone", same_host ? "?" : "host", "other");
	}
}

/* The samples run from 100 s to 200 s, and the copy was made about 50 s before their end. */
Test(identity, a_file_overwritten_while_recording_serves_only_later_mappings)
{
	const uint64_t second = 1000000000;
	const char *path = write_program("a", ID_B, "new", 0xc3);
	struct perf_mmap file = { .inode = inode_of(path) };
	struct blob times = { 0 };
	struct scene scene;

	run_ok("touch -d '50 seconds ago' %s", path);
	scene_start(&scene, NULL, NULL);
	blob_int(&times, 100 * second, 8);
	blob_int(&times, 200 * second, 8);
	perf_writer_feature(scene.writer, PDX_FEATURE_SAMPLE_TIME, &times);
	blob_free(&times);
	perf_writer_build_id(scene.writer, path, ID_B, PERF_RECORD_MISC_USER, -1);
	map_file(&scene, 100 * second, FIRST, path, file);
	map_file(&scene, 160 * second, SECOND, path, file);
	expect_contains(scene_look(&scene, FIRST).story, "overwritten after it was mapped");
	expect_names(&scene, "overwritten", "?", "new");
}

/* The first file is hit before the record of the second is read. */
Test(identity, a_later_file_counts_in_captures_of_any_size)
{
	static const struct {
		int samples, listings;
		const char *row, *warning;
	} cases[] = {
		{ 1, 1, "[unknown],1,", "several files had this path" },
		{ 30000, 2, "[unknown],30000,", "several files had this path" },
		{ 30000, 1, "new,30000,", "unverified: several files had this path" },
	};

	write_program("new/opt/demo/a", ID_B, "new", 0xc3);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct scene scene;

		scene_start(&scene, NULL, NULL);
		for (int k = 0; k < cases[i].listings; k++)
			perf_writer_build_id(scene.writer, "/opt/demo/a", ID_B,
					     PERF_RECORD_MISC_USER, -1);
		map_file(&scene, 10, FIRST, "/opt/demo/a", (struct perf_mmap){ .inode = 5 });
		for (int k = 0; k < cases[i].samples; k++)
			perf_writer_sample(scene.writer, scene_origin(11),
					   &(struct perf_sample){ .ip = FIRST, .period = 1 });
		map_file(&scene, 20, SECOND, "/opt/demo/a", (struct perf_mmap){ .inode = 6 });
		perf_writer_close(scene.writer);

		struct run mix = run("cd $SCRATCH && pdx mix --by symbol --format csv --symfs new");

		expect_contains(mix.out, cases[i].row);
		expect_contains(mix.err, cases[i].warning);
	}
}
