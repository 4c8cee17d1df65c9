/* Which file is taken for a recorded one. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/image_kind.h"
#include "image/scene.h"
#include "locate/host.h"

#define ENTRY_A ".build-id/aa/11223344556677889900112233445566778899"

enum { CODE = 0x401000 };

static void map_program(struct scene *scene, const char *path, const char *build_id, uint64_t inode)
{
	scene_start(scene, NULL, NULL);
	scene_map(scene, (struct perf_mmap){ CODE, 0x1000, ELF_CODE_PAGE, path, build_id, inode, 0,
					     0, 0, 0, 0, false });
}

static uint64_t inode_of(const char *path)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0);
	return status.st_ino;
}

/* make check-allocation shows that real failures set the mark. */
Test(finding, an_image_that_ran_out_of_memory_fails_its_resolver_and_is_not_shared_again)
{
	struct scene scene;
	struct pdx_error err;

	write_program("root/opt/demo/a", ID_A, "work", 0xc3);
	map_program(&scene, "/opt/demo/a", ID_A, 0);
	scene_add_root(&scene, "root");

	struct pdx_image *image = scene_look(&scene, CODE).binary->image;
	struct pdx_resolver *first = scene.resolver;

	cr_expect_eq(pdx_resolver_status(NULL, &err), PDX_OK);
	for (int failed = 0; failed <= 1; failed++) {
		image->out_of_memory = failed;
		cr_expect_eq(pdx_resolver_status(first, &err), failed ? PDX_NO_MEMORY : PDX_OK);
		cr_assert_eq(pdx_resolver_new(&scene.resolver, scene.images, scene.capture,
					      scene.machine, NULL, &err),
			     PDX_OK);

		struct sight sight = scene_look(&scene, CODE);

		cr_expect_eq(sight.binary->image == image, !failed);
		cr_expect_str_eq(sight.symbol, "work");
		cr_expect_eq(pdx_resolver_status(scene.resolver, &err), PDX_OK);
		pdx_resolver_free(scene.resolver);
	}
	scene.resolver = first;
	scene_end(&scene);
}

Test(finding, places_are_tried_in_order)
{
	static const char *const places[] = {
		"bundle/" ENTRY_A "/elf",     "one/opt/demo/a", "two/opt/demo/a",
		"two/.debug/" ENTRY_A "/elf", "cache/" ENTRY_A, "cache/opt/demo/a/" ID_A "/elf",
	};

	for (size_t i = PDX_COUNT(places); i-- > 0;) {
		struct scene scene;

		write_program(places[i], ID_A, places[i], 0xc3);
		map_program(&scene, "/opt/demo/a", ID_A, 0);
		scene_add_root(&scene, "one");
		scene_add_root(&scene, "two/");
		scene.search.buildid_dir = scratch("cache");
		scene.bundle = scratch("bundle");

		struct sight sight = scene_look(&scene, CODE);

		cr_expect_str_eq(sight.symbol, places[i]);
		cr_expect_eq(sight.binary->state, PDX_BINARY_VERIFIED, "%s", places[i]);
		cr_expect_null(sight.binary->problem, "%s", places[i]);
		scene_end(&scene);
	}
}

Test(finding, the_host_is_used_only_without_symfs)
{
	const char *path = write_program("a", ID_A, "at_its_path", 0xc3);
	static const char *const expected[] = { "at_its_path", "cached", "?" };

	for (size_t i = 0; i < PDX_COUNT(expected); i++) {
		struct scene scene;

		map_program(&scene, path, ID_A, 0);
		if (i == 1)
			write_program("home/.debug/" ENTRY_A "/elf", ID_A, "cached", 0xc3);
		if (i == 2)
			scene_add_root(&scene, "empty");
		cr_expect_str_eq(scene_look(&scene, CODE).symbol, expected[i]);
		scene_end(&scene);
	}
}

Test(finding, another_build_is_refused_by_name)
{
	const char *path = write_program("a", ID_B, "wrong", 0xc3);
	struct scene scene;

	map_program(&scene, path, ID_A, 0);

	struct sight sight = scene_look(&scene, CODE + 5);

	cr_expect_eq(sight.binary->state, PDX_BINARY_REFUSED);
	cr_expect_null(sight.binary->image);
	cr_expect_eq(sight.address, ELF_CODE_PAGE + 5);
	expect_contains(sight.binary->problem,
			formatted("%s: it has build id " ID_B ", not the recorded " ID_A, path));
	expect_contains(sight.story, "home/.debug/" ENTRY_A "/elf: no such file");
	expect_contains(sight.binary->remedy, "--symfs");
	scene_end(&scene);
}

Test(finding, without_a_build_id_the_inode_decides_and_a_bundle_remembers)
{
	const char *path = write_program("a", NULL, "main", 0xc3);
	const char *deleted = formatted("%s (deleted)", path);
	uint64_t inode = inode_of(path);
	const struct {
		const char *name, *path;
		uint64_t inode;
		bool symfs;
		enum pdx_binary_state state;
	} cases[] = {
		{ "same inode", path, inode, false, PDX_BINARY_VERIFIED },
		{ "other inode", path, inode + 1, false, PDX_BINARY_REFUSED },
		{ "no inode", path, 0, false, PDX_BINARY_REFUSED },
		{ "inode of a deleted file", deleted, inode, false, PDX_BINARY_REFUSED },
		{ "under symfs", "/a", 5, true, PDX_BINARY_UNVERIFIED },
		{ "deleted, under symfs", "/a (deleted)", 5, true, PDX_BINARY_UNVERIFIED },
		{ "dots within the root", "/opt/../../a", 5, true, PDX_BINARY_UNVERIFIED },
		{ "dots out of the root", formatted("/../../../../..%s", path), 5, true,
		  PDX_BINARY_MISSING },
		{ "relative", "Makefile", 5, false, PDX_BINARY_MISSING },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		bool used = cases[i].state <= PDX_BINARY_UNVERIFIED;
		struct scene scene;

		map_program(&scene, cases[i].path, NULL, cases[i].inode);
		if (cases[i].symfs)
			scene_add_root(&scene, ".");
		for (int packed = 0; packed <= used; packed++) {
			struct sight sight = scene_look(&scene, CODE);

			cr_expect_eq(sight.binary->state, cases[i].state, "%s: %s", cases[i].name,
				     sight.story);
			cr_expect_str_eq(sight.symbol, used ? "main" : "?", "%s", cases[i].name);
			if (packed)
				expect_contains(sight.binary->found_at, "bundle:binaries/");
			else if (used)
				scene_move_to_bundle(&scene);
		}
		scene_end(&scene);
	}
}

Test(finding, a_file_rewritten_in_place_is_refused)
{
	const char *path = write_program("a", NULL, "main", 0xc3);
	struct scene scene;

	run_ok("touch -d tomorrow %s", path);
	map_program(&scene, path, NULL, inode_of(path));
	cr_expect_eq(scene_look(&scene, CODE).binary->state, PDX_BINARY_REFUSED);
	expect_contains(scene_look(&scene, CODE).story, "changed after the capture");
	scene_end(&scene);
}

Test(finding, what_is_no_program_is_passed_over, .timeout = 60)
{
	cr_assert_eq(mkfifo(scratch("fifo"), 0600), 0);

	const char *const paths[] = { scratch("fifo"), "/dev/null", scratch("."),
				      write_scratch_text("script", "#!/bin/sh\n"),
				      write_scratch_text("stump", "\177ELF\2\1\1") };

	for (size_t i = 0; i < PDX_COUNT(paths); i++) {
		struct scene scene;

		map_program(&scene, paths[i], ID_A, 0);

		struct sight sight = scene_look(&scene, CODE);

		cr_expect_eq(sight.binary->state, PDX_BINARY_MISSING, "%s", paths[i]);
		expect_contains(sight.binary->problem, formatted("cannot use %s: ", paths[i]));
		expect_lacks(sight.story, formatted("%s: no such file", paths[i]));
		scene_end(&scene);
	}
}

Test(finding, a_file_of_another_architecture_is_refused_as_such)
{
	elf_write(scratch("root/a"),
		  &(struct elf_spec){ .code = "\xc3", .code_size = 1, .machine = 183 /* arm64 */ });
	for (int has_id = 0; has_id < 2; has_id++) {
		struct scene scene;

		map_program(&scene, "/a", has_id ? ID_A : NULL, 5);
		scene_add_root(&scene, "root");
		cr_expect_eq(scene_look(&scene, CODE).binary->state, PDX_BINARY_REFUSED);
		expect_contains(scene_look(&scene, CODE).binary->problem,
				"another architecture than the recorded x86_64");
		scene_end(&scene);
	}
}

Test(finding, an_unreadable_file_is_not_called_missing)
{
	const char *path = write_program("a", ID_A, "main", 0xc3);
	struct scene scene;

	map_program(&scene, "/b", ID_A, 0);
	scene_map(&scene, (struct perf_mmap){ .start = 0x1000, .size = 0x1000, .path = path });
	cr_expect_str_eq(scene_look(&scene, CODE).binary->problem, "not found");
	cr_assert_eq(chmod(path, 0), 0);

	bool root = !geteuid();

	if (root && setresuid(65534, 65534, 0) != 0)
		cr_skip_test("root reads every file");

	struct sight sight = scene_look(&scene, 0x1000);

	cr_assert(!root || setresuid(0, 0, 0) == 0);
	expect_contains(sight.binary->problem, "Permission denied");
	expect_contains(sight.binary->remedy, "a user who may read it");
	scene_end(&scene);
}

Test(finding, the_search_for_symbols_goes_past_a_stripped_copy)
{
	struct scene scene;

	write_program("one/a", ID_A, NULL, 0xc3);
	write_program("two/a", ID_B, "wrong", 0xc3);
	write_program("three/a", ID_A, "main", 0xc3);
	map_program(&scene, "/a", ID_A, 0);
	scene_add_root(&scene, "one");
	scene_add_root(&scene, "two");
	scene_add_root(&scene, "three");
	cr_expect_str_eq(scene_look(&scene, CODE).symbol, "main");
	scene_move_to_bundle(&scene);
	cr_expect_str_eq(scene_look(&scene, CODE).symbol, "main");
	scene_end(&scene);
}

Test(finding, captures_share_images_and_keep_no_descriptors)
{
	const char *path = write_program("a", ID_A, "main", 0xc3);
	const struct pdx_binary *again;
	struct pdx_resolver *second;
	struct pdx_error err;
	struct scene scene;

	map_program(&scene, path, ID_A, 0);

	struct sight sight = scene_look(&scene, CODE);

	cr_assert_eq(
		pdx_resolver_new(&second, scene.images, scene.capture, scene.machine, NULL, &err),
		PDX_OK);
	for (size_t i = 0; i < pdx_machine_dso_count(scene.machine); i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(scene.machine, i);

		if (dso->kind == PDX_DSO_FILE) {
			cr_assert_eq(pdx_resolver_find(second, dso, &again, &err), PDX_OK);
			cr_expect_eq(again->image, sight.binary->image);
		}
	}
	cr_expect_eq(pdx_resolver_binary_count(second), 1);
	expect_lacks(run_ok("ls -l /proc/%d/fd", getpid()), path);
	pdx_resolver_free(second);
	scene_end(&scene);
}

Test(finding, the_hosts_vdso_serves_only_its_own_build)
{
	const uint64_t start = 0x7fff00000000;
	size_t size;
	const void *own = pdx_host_vdso(&size);

	if (!own)
		cr_skip_test("this process has no vdso");

	const char *path = write_scratch("vdso", own, size);
	const char *id = run_ok("readelf -n %s | awk '/Build ID/ { printf \"%%s\", $3 }'", path);
	uint64_t getcpu = strtoull(run_ok("nm -D %s | grep ' __vdso_getcpu'", path), NULL, 16);

	for (int same = 0; same < 2; same++) {
		struct scene scene;

		scene_start(&scene, NULL, NULL);
		perf_writer_build_id(scene.writer, "[vdso]", same ? id : ID_A,
				     PERF_RECORD_MISC_USER, -1);
		scene_map(&scene,
			  (struct perf_mmap){ .start = start, .size = 0x4000, .path = "[vdso]" });
		scene_map(&scene, (struct perf_mmap){
					  .start = 0xf7000000, .size = 0x4000, .path = "[vdso]" });
		expect_contains(scene_look(&scene, start + getcpu).symbol, same ? "getcpu" : "?");
		cr_expect_null(scene_look(&scene, 0xf7000000 + getcpu).binary->image);
		scene_move_to_bundle(&scene);
		expect_contains(scene_look(&scene, start + getcpu).symbol, same ? "getcpu" : "?");
		scene_end(&scene);
	}
}

Test(finding, the_vdso_of_a_32_bit_process_has_its_own_build_id)
{
	struct elf_symbol symbol = { .name = "__kernel_vsyscall", .address = 0x1000, .size = 1 };
	struct scene scene;

	elf_write(scratch("home/.debug/" ENTRY_A "/vdso"),
		  &(struct elf_spec){ .code = "\xc3",
				      .code_size = 1,
				      .symbols = &symbol,
				      .symbol_count = 1,
				      .build_id = ID_A,
				      .shared = true,
				      .is_32_bit = true,
				      .dynamic_symbols = true });
	scene_start(&scene, NULL, NULL);
	perf_writer_build_id(scene.writer, "[vdso]", ID_B, PERF_RECORD_MISC_USER, -1);
	perf_writer_build_id(scene.writer, "[vdso32]", ID_A, PERF_RECORD_MISC_USER, -1);
	scene_map(&scene,
		  (struct perf_mmap){ .start = 0xf7000000, .size = 0x2000, .path = "[vdso]" });

	struct sight sight = scene_look(&scene, 0xf7001000);

	cr_assert_str_eq(sight.symbol, "__kernel_vsyscall");
	cr_expect_eq(pdx_image_bits(sight.binary->image), 32);
	scene_end(&scene);
}
