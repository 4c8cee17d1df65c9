#include <elf.h>
#include <inttypes.h>
#include <linux/bpf.h>

#include "image/kernel/kallsyms.h"
#include "image/scene.h"

#define LINKED UINT64_C(0xffffffff81000000)
#define TEXT UINT64_C(0xffffffff9a200000) /* where KASLR put it */
#define MODULE UINT64_C(0xffffffffc0400000)
#define CACHED "home/.debug/[kernel.kallsyms]/" ID_A "/kallsyms"

static void start_kernel(struct scene *scene, uint64_t text)
{
	scene_start(scene, NULL, NULL);
	perf_writer_build_id(scene->writer, "[kernel.kallsyms]", ID_A, PERF_RECORD_MISC_KERNEL, -1);
	scene_map(scene, (struct perf_mmap){ .start = text,
					     .size = text ? 0x10000 : 0,
					     .file_offset = text,
					     .path = "[kernel.kallsyms]_text",
					     .misc = PERF_RECORD_MISC_KERNEL,
					     .old = true });
	scene_map(scene, (struct perf_mmap){ .start = MODULE,
					     .size = 0x2000,
					     .path = "/lib/modules/6.1/snd-demo.ko",
					     .old = true });
}

static const char *write_kallsyms(const char *name, uint64_t text, uint64_t module)
{
	return write_scratch_text(name, formatted("0000000000000000 A fixed_percpu_data\n"
						  "%016" PRIx64 " T _text\n"
						  "%016" PRIx64 " T startup\r\n"
						  "not a symbol\n"
						  "%016" PRIx64 " t schedule\n"
						  "%016" PRIx64 " r constant\n"
						  "%016" PRIx64 " t play\t[snd_demo]",
						  text, text, text ? text + 0x10 : 0,
						  text ? text + 0x18 : 0, module));
}

/* Every byte is a nop. */
static const char *write_vmlinux(const char *name, const char *build_id)
{
	static const struct elf_symbol symbols[] = { { "_text", LINKED, 0, false, false, true },
						     { "from_vmlinux", LINKED + 0x10, 0x10, false,
						       false, false } };
	uint8_t code[0x3000];

	memset(code, 0x90, sizeof(code));
	elf_write(scratch(name), &(struct elf_spec){ .code = code,
						     .code_size = sizeof(code),
						     .address = LINKED,
						     .symbols = symbols,
						     .symbol_count = 2,
						     .build_id = build_id });
	return scratch(name);
}

/* The kernel's bytes are 0xcc, and the module's 0xc3. */
static void write_kcore(const char *name)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		uint8_t kernel[0x100], module[0x100];
	} file = {
		.header = { .e_ident = "\177ELF\2\1\1",
			    .e_type = ET_CORE,
			    .e_machine = EM_X86_64,
			    .e_version = 1,
			    .e_phoff = sizeof(Elf64_Ehdr),
			    .e_phnum = 2,
			    .e_phentsize = sizeof(Elf64_Phdr) },
		.segments = { { PT_LOAD, PF_X, offsetof(__typeof__(file), kernel), TEXT, 0, 0x100,
				0x100, 0 },
			      { PT_LOAD, PF_X, offsetof(__typeof__(file), module), MODULE, 0, 0x100,
				0x100, 0 } },
	};

	memset(file.kernel, 0xcc, sizeof(file.kernel));
	memset(file.module, 0xc3, sizeof(file.module));
	write_scratch(name, &file, sizeof(file));
}

Test(kernel, kallsyms_must_be_of_the_recorded_boot)
{
	static const struct {
		const char *name, *file;
		uint64_t recorded, text, module;
		enum pdx_binary_state state;
		const char *symbol, *module_symbol, *story;
	} cases[] = {
		{ "same boot", "k", TEXT, TEXT, MODULE, PDX_BINARY_VERIFIED, "schedule", "play",
		  "--kcore" },
		{ "other boot", "k", TEXT, LINKED, MODULE, PDX_BINARY_REFUSED, "?", "?",
		  "another boot" },
		{ "zeroed", "k", TEXT, 0, 0, PDX_BINARY_REFUSED, "?", "?", "kptr_restrict" },
		{ "module moved", "k", TEXT, TEXT, MODULE - 0x1000, PDX_BINARY_VERIFIED, "schedule",
		  "?", "" },
		{ "hidden from perf", "k", 0, TEXT, MODULE, PDX_BINARY_UNVERIFIED, "schedule",
		  "play", "does not say where the kernel was" },
		{ "cached", CACHED, TEXT, TEXT, MODULE, PDX_BINARY_VERIFIED, "schedule", "play",
		  "" },
		{ "cached on another boot", CACHED, TEXT, LINKED, MODULE, PDX_BINARY_VERIFIED,
		  "schedule", "?", "" },
		{ "cached, hidden from perf", CACHED, 0, TEXT, MODULE, PDX_BINARY_REFUSED, "?", "?",
		  "kptr_restrict" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct scene scene;

		run_ok("rm -rf $SCRATCH/bundle $SCRATCH/home");
		start_kernel(&scene, cases[i].recorded);

		const char *path = write_kallsyms(cases[i].file, cases[i].text, cases[i].module);

		scene.search.kallsyms = pdx_equal(cases[i].file, "k") ? path : NULL;

		struct sight sight = scene_look(&scene, TEXT + 0x1c);

		cr_expect_eq(sight.binary->state, cases[i].state, "%s: %s", cases[i].name,
			     sight.story);
		cr_expect_eq(sight.address, TEXT + 0x1c, "%s", cases[i].name);
		expect_contains(sight.story, cases[i].story);
		for (int packed = 0; packed < 2; packed++) {
			cr_expect_str_eq(scene_look(&scene, TEXT + 0x1c).symbol, cases[i].symbol,
					 "%s", cases[i].name);
			cr_expect_str_eq(scene_look(&scene, MODULE + 4).symbol,
					 cases[i].module_symbol, "%s", cases[i].name);
			scene_move_to_bundle(&scene);
			if (!packed)
				scene_look(&scene, TEXT);
		}
		scene_look(&scene, TEXT);
		scene_end(&scene);
	}
}

/* The recorded kernel ends at TEXT + size. */
Test(kernel, kallsyms_and_vmlinux_must_end_where_the_recorded_kernel_does)
{
	static const struct {
		const char *name;
		uint64_t size, etext, edata;
		bool accepted;
	} cases[] = {
		{ "to _etext", 0x2000, 0x2000, 0x2800, true },
		{ "to _edata", 0x2800, 0x2000, 0x2800, true },
		{ "larger", 0x2000, 0x2010, 0x2800, false },
		{ "smaller", 0x2000, 0x1ff0, 0x2800, false },
		{ "to the first module", 0x4000000, 0x2000, 0x2800, true },
		{ "to the end of memory", UINT64_MAX - TEXT, 0x2000, 0x2800, true },
	};
	static const uint8_t code[0x3000];

	for (size_t i = 0; i < 2 * PDX_COUNT(cases); i++) {
		const __typeof__(*cases) *test = &cases[i / 2];
		const struct elf_symbol symbols[] = {
			{ .name = "_text", .address = LINKED, .size = 1 },
			{ .name = "_etext", .address = LINKED + test->etext },
			{ .name = "_edata", .address = LINKED + test->edata },
		};
		struct scene scene;

		scene_start(&scene, NULL, NULL);
		scene_map(&scene, (struct perf_mmap){ .start = TEXT,
						      .size = test->size,
						      .file_offset = TEXT,
						      .path = "[kernel.kallsyms]_text" });
		scene_map(&scene, (struct perf_mmap){ .start = TEXT + 0x4000000,
						      .size = 0x1000,
						      .path = "[module]" });
		elf_write(scratch("vmlinux"), &(struct elf_spec){ .code = code,
								  .code_size = sizeof(code),
								  .address = LINKED,
								  .symbols = symbols,
								  .symbol_count = 3 });
		write_scratch_text("k", formatted("%" PRIx64 " T _text\n1 t not_etext\n"
						  "%" PRIx64 " T _etext\n%" PRIx64 " D _edata\n",
						  TEXT, TEXT + test->etext, TEXT + test->edata));
		*(i % 2 ? &scene.search.vmlinux : &scene.search.kallsyms) =
			scratch(i % 2 ? "vmlinux" : "k");

		struct sight sight = scene_look(&scene, TEXT);

		cr_expect_str_eq(sight.symbol, test->accepted ? "_text" : "?", "%s", test->name);
		if (!test->accepted)
			expect_contains(sight.binary->problem, "it is of another kernel");
		scene_end(&scene);
	}
}

Test(kernel, a_kcore_that_ends_before_the_text_is_refused)
{
	struct scene scene;

	start_kernel(&scene, TEXT);
	write_kcore("kcore");
	scene.search.kallsyms =
		write_scratch_text("k", formatted("%" PRIx64 " T _text\n%" PRIx64 " T _etext\n",
						  TEXT, TEXT + 0x10000));
	cr_expect_str_eq(scene_look(&scene, TEXT).symbol, "_text");
	cr_expect_eq(scene_look(&scene, TEXT).byte, -1);
	expect_contains(scene_look(&scene, TEXT).binary->problem, "kcore: it is of another kernel");
	scene_end(&scene);
}

Test(kernel, a_kallsyms_that_cannot_be_read_is_named_as_the_cause)
{
	static const char *const cases[][2] = {
		{ "mkdir k", "is a directory" },
		{ "echo text >k", "it is no kallsyms file" },
		{ "truncate -s 600M k", "too large" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct scene scene;

		run_ok("cd $SCRATCH && rm -rf k && %s", cases[i][0]);
		start_kernel(&scene, TEXT);
		scene.search.kallsyms = scratch("k");
		expect_contains(scene_look(&scene, TEXT).binary->problem, cases[i][1]);
		scene_end(&scene);
	}
}

Test(kernel, the_last_alias_names_an_address_and_the_last_symbol_ends)
{
	struct scene scene;

	start_kernel(&scene, TEXT);
	scene.search.kallsyms = write_kallsyms("k", TEXT, MODULE);
	cr_expect_str_eq(scene_look(&scene, TEXT).symbol, "startup");
	cr_expect_str_eq(scene_look(&scene, TEXT + 0x8000).symbol, "?");
	scene_end(&scene);
}

Test(kernel, addresses_in_kallsyms_are_read_exactly)
{
	static const struct {
		const char *text;
		uint64_t value;
	} cases[] = {
		{ "0123456789abcdef", 0x0123456789abcdef },
		{ "fedcba9876543210", 0xfedcba9876543210 },
		{ "FFFFFFFF81A0000B", 0xffffffff81a0000b },
		{ "c1000000", 0xc1000000 },
	};
	struct pdx_kallsyms *kallsyms;
	struct pdx_error err;

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *path =
			write_scratch_text("k", formatted("%s T _text\n", cases[i].text));

		cr_assert_eq(pdx_kallsyms_open(&kallsyms, path, "_text", &err), PDX_OK);
		cr_expect_eq(pdx_kallsyms_reference(kallsyms), cases[i].value, "%s", cases[i].text);
		pdx_kallsyms_close(kallsyms);
	}
	for (const char *bad = "/:@G`g\xe1"; *bad; bad++) {
		const char *path =
			write_scratch_text("k", formatted("ffffffff81%c00000 T _text\n", *bad));

		cr_expect_eq(pdx_kallsyms_open(&kallsyms, path, "_text", &err), PDX_MALFORMED, "%c",
			     *bad);
	}
}

Test(kernel, this_hosts_kallsyms_is_not_taken_for_another_kernels)
{
	for (int through_symfs = 0; through_symfs < 2; through_symfs++) {
		struct scene scene;

		start_kernel(&scene, LINKED);
		scene.roots[0] = "/";
		scene.search.symfs.count = through_symfs;

		struct sight sight = scene_look(&scene, LINKED + 0x100);

		cr_expect_null(sight.binary->image);
		expect_contains(sight.binary->problem, "refused /proc/kallsyms");
		scene_end(&scene);
	}
}

Test(kernel, vmlinux_gives_its_own_addresses_under_kaslr)
{
	for (int same = 0; same < 2; same++) {
		struct scene scene;

		start_kernel(&scene, TEXT);
		write_kallsyms(CACHED, TEXT, MODULE);
		scene.search.vmlinux = write_vmlinux("vmlinux", same ? ID_A : ID_B);
		for (int packed = 0; packed <= same; packed++) {
			struct sight sight = scene_look(&scene, TEXT + 0x12);

			cr_expect_str_eq(sight.symbol, same ? "from_vmlinux" : "?");
			cr_expect_eq(sight.address, (same ? LINKED : TEXT) + 0x12);
			cr_expect_eq(sight.byte, same ? 0x90 : -1);
			cr_expect_eq(sight.binary->state,
				     same ? PDX_BINARY_VERIFIED : PDX_BINARY_REFUSED);
			if (same && !packed)
				scene_move_to_bundle(&scene);
		}
		scene_end(&scene);
	}
}

Test(kernel, kcore_gives_the_code_as_it_ran)
{
	struct scene scene;

	start_kernel(&scene, TEXT);
	write_kcore("kcore_dir/kcore");
	scene.search.kallsyms = write_kallsyms("kcore_dir/kallsyms", TEXT, MODULE);
	scene.search.vmlinux = write_vmlinux("vmlinux", ID_A);
	for (int packed = 0; packed < 2; packed++) {
		cr_expect_eq(scene_look(&scene, TEXT + 0x12).byte, 0xcc);
		cr_expect_eq(scene_look(&scene, TEXT + 0x12).address, LINKED + 0x12);
		cr_expect_str_eq(scene_look(&scene, TEXT + 0x12).symbol, "schedule");
		cr_expect_eq(scene_look(&scene, TEXT + 0x100).byte, 0x90,
			     "past kcore, vmlinux serves");
		cr_expect_eq(scene_look(&scene, MODULE).byte, 0xc3);
		if (!packed)
			scene_move_to_bundle(&scene);
	}
	scene_end(&scene);
}

Test(kernel, the_cache_may_hold_a_kcore_of_each_boot)
{
	struct scene scene;

	start_kernel(&scene, TEXT);
	write_kallsyms("home/.debug/[kernel.kcore]/" ID_A "/2/kallsyms", LINKED, MODULE);
	write_kallsyms("home/.debug/[kernel.kcore]/" ID_A "/1/kallsyms", TEXT, MODULE);
	write_kcore("home/.debug/[kernel.kcore]/" ID_A "/1/kcore");
	cr_expect_eq(scene_look(&scene, TEXT).byte, 0xcc);
	scene_end(&scene);
}

Test(kernel, a_modules_own_file_gives_names_but_no_code)
{
	struct scene scene;

	write_scratch_text("m.s", ".section .init.text,\"ax\"\n init: ret\n"
				  ".text\n first: nop\n nop\n second: ret\n");
	run_ok("cd $SCRATCH && as m.s -o m.o && install -D m.o root/lib/modules/6.1/snd-demo.ko");
	start_kernel(&scene, TEXT);
	scene_add_root(&scene, "root");
	cr_expect_str_eq(scene_look(&scene, MODULE).symbol, "first");
	cr_expect_str_eq(scene_look(&scene, MODULE + 2).symbol, "second");
	cr_expect_eq(scene_look(&scene, MODULE + 2).byte, -1);
	scene_end(&scene);
}

static void poke(struct scene *scene, uint64_t time, uint64_t address, const char *old,
		 const char *new)
{
	struct perf_origin origin = scene_origin(time);
	struct blob body = { 0 };

	blob_int(&body, address, 8);
	blob_int(&body, strlen(old) / 2, 2);
	blob_int(&body, strlen(new) / 2, 2);
	blob_hex(&body, old);
	blob_hex(&body, new);
	blob_align(&body, 8);
	perf_writer_record(scene->writer, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, &body,
			   &origin);
	blob_free(&body);
}

static void ksymbol(struct scene *scene, uint64_t time, uint64_t address, const char *name,
		    bool removed)
{
	struct perf_origin origin = scene_origin(time);
	struct blob body = { 0 };

	blob_int(&body, address, 8);
	blob_int(&body, 0x40, 4);
	blob_int(&body, PERF_RECORD_KSYMBOL_TYPE_OOL, 2);
	blob_int(&body, removed, 2);
	blob_text(&body, name, 8);
	perf_writer_record(scene->writer, PERF_RECORD_KSYMBOL, 0, &body, &origin);
	blob_free(&body);
}

Test(kernel, pokes_and_kernel_symbols_apply_over_time)
{
	const uint64_t extra = MODULE + 0x100000;
	const struct {
		uint64_t address, time;
		int byte;
		const char *symbol;
	} cases[] = {
		{ TEXT + 0x10, 99, 0x66, "from_vmlinux" }, /* what the first poke found there */
		{ TEXT + 0x10, 100, 0xcc, "from_vmlinux" },
		{ TEXT + 0x10, 200, 0xeb, "from_vmlinux" },
		{ TEXT + 0x12, 200, 0x90, "from_vmlinux" },
		{ TEXT + 0x2000, 200, 0x90, "?" },
		{ extra, 300, -1, "trampoline" },
		{ extra, 310, 0xe8, "trampoline" },
		{ extra + 1, 310, -1, "trampoline" },
		{ extra, 400, -1, "bpf_prog_1" },
	};
	struct scene scene;

	start_kernel(&scene, TEXT);
	scene.search.vmlinux = write_vmlinux("vmlinux", ID_A);
	poke(&scene, 100, TEXT + 0x10, "66", "cc");
	poke(&scene, 200, TEXT + 0x10, "cc90", "eb05");
	ksymbol(&scene, 300, extra, "trampoline", false);
	poke(&scene, 310, extra, "", "e8");
	poke(&scene, 320, extra, "e8", "");
	ksymbol(&scene, 330, extra, "trampoline", true);
	ksymbol(&scene, 400, extra, "bpf_prog_1", false);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct sight sight = scene_at(&scene, cases[i].address, cases[i].time);

		cr_expect_eq(sight.byte, cases[i].byte, "case %zu: %#x", i, sight.byte);
		cr_expect_str_eq(sight.symbol, cases[i].symbol, "case %zu", i);
	}

	struct pdx_region between = scene_at(&scene, TEXT + 0x10, 150).region;

	cr_expect_eq(between.since, 100);
	cr_expect_eq(between.until, 200);
	cr_expect_eq(scene_at(&scene, TEXT + 0x2000, 150).region.start, TEXT + 0x1000);
	scene_end(&scene);
}

/* Two functions of 0x40 bytes, filled with `byte` and the next, whose tags repeat those bytes. */
static void add_bpf_program(struct blob *section, uint64_t address, uint8_t byte)
{
	struct {
		uint8_t code[2][0x40];
		uint64_t addresses[2];
		uint32_t sizes[2];
		uint8_t tags[2][BPF_TAG_SIZE];
	} data = { .addresses = { address, address + 0x100 }, .sizes = { 0x40, 0x40 } };
	struct bpf_prog_info info = { .jited_prog_len = sizeof(data.code),
				      .nr_jited_ksyms = 2,
				      .jited_ksyms = offsetof(__typeof__(data), addresses),
				      .jited_func_lens = offsetof(__typeof__(data), sizes),
				      .prog_tags = offsetof(__typeof__(data), tags) };

	for (int i = 0; i < 2; i++) {
		memset(data.code[i], byte + i, sizeof(data.code[i]));
		memset(data.tags[i], byte + i, sizeof(data.tags[i]));
	}
	blob_int(section, sizeof(info), 4);
	blob_int(section, sizeof(data), 4);
	blob_int(section, 0x119, 8);
	blob_add(section, &info, sizeof(info));
	blob_add(section, &data, sizeof(data));
}

Test(kernel, bpf_programs_have_the_code_that_the_capture_holds)
{
	const uint64_t at = MODULE + 0x100000;

	for (int pipe = 0; pipe < 2; pipe++) {
		struct blob section = { 0 };
		struct scene scene;

		scene_start(&scene, &(struct perf_writer_options){ .pipe = pipe }, NULL);
		blob_int(&section, 2, 4);
		add_bpf_program(&section, at, 0x50);
		add_bpf_program(&section, at, 0x60);
		perf_writer_feature(scene.writer, 25, &section);
		blob_free(&section);
		ksymbol(&scene, 100, at + 0x100, "bpf_prog_5151515151515151_helper", false);
		ksymbol(&scene, 100, at, "bpf_prog_5050505050505050_first", false);
		ksymbol(&scene, 200, at, "bpf_prog_6060606060606060_second", false);
		ksymbol(&scene, 300, at, "bpf_prog_7070707070707070_unlisted", false);
		cr_expect_eq(scene_at(&scene, at + 0x3f, 100).byte, 0x50);
		cr_expect_null(scene_at(&scene, at, 100).binary->problem);
		cr_expect_eq(scene_at(&scene, at + 0x100, 100).byte, 0x51);
		cr_expect_eq(scene_at(&scene, at, 200).byte, 0x60);
		cr_expect_eq(scene_at(&scene, at, 300).byte, -1);
		scene_end(&scene);
	}
}
