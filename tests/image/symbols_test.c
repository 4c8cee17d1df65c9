/* Names, from made-up symbol tables and from what the compiler and linker really write. */
#include <elf.h>
#include <stdlib.h>

#include "arch/bits.h"
#include "image/demangle.h"
#include "image/elf/file.h"
#include "image/scene.h"

Test(symbols, demangling_drops_parameters_clones_and_hashes)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "_ZN4demo3BoxIiE3getEv", "demo::Box<int>::get" },
		{ "_Z3maxIlET_S0_S0_", "max<long>" },
		{ "_Z4workii.cold", "work" },
		{ "_ZN12_GLOBAL__N_11AclEv", "(anonymous namespace)::A::operator()" },
		{ "_ZNSt9exceptionD1Ev@@GLIBCXX_3.4", "std::exception::~exception" },
		{ "_ZN4demo3run17h0123456789abcdefE", "demo::run" },
		{ "_ZN4demo12Box$LT$T$GT$3get17h0123456789abcdefE.llvm.42", "demo::Box<T>::get" },
		{ "_RNvNtCs1234_4demo5inner3run", "demo::inner::run" },
		{ "_Z", "_Z" },
		{ "_Rubbish", "_Rubbish" },
	};
	struct pdx_arena arena = { 0 };

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_str_eq(pdx_demangle(&arena, cases[i][0]), cases[i][1]);
	pdx_arena_fini(&arena);
}

Test(symbols, a_name_that_doubles_at_each_step_stays_mangled, .timeout = 60)
{
	struct pdx_arena arena = { 0 };
	const char *name = "_Z1fI1PIiiE";

	for (const char *previous = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *previous; previous++)
		name = formatted("%sS0_IS%c_S%c_E", name, *previous, *previous);
	name = formatted("%sEvv", name);
	cr_expect_eq(pdx_demangle(&arena, name), name);
	pdx_arena_fini(&arena);
}

Test(symbols, aliases_sizes_and_nesting)
{
	static const uint8_t code[0x100];
	static const struct elf_symbol symbols[] = {
		{ "last", 0x4010f0, 0, false, false, false },
		{ "weak_one", 0x401000, 8, false, true, false },
		{ "local", 0x401000, 8, true, false, false },
		{ "local_one", 0x401010, 8, true, false, false },
		{ "global", 0x401010, 8, false, false, false },
		{ "__underscored", 0x401020, 8, false, false, false },
		{ "plain", 0x401020, 8, false, false, false },
		{ "short", 0x401030, 8, false, false, false },
		{ "lengthy", 0x401030, 8, false, false, false },
		{ "unsized", 0x401040, 0, false, false, true },
		{ "outer", 0x401060, 0x40, false, false, false },
		{ "inner", 0x401070, 8, false, false, false },
	};
	static const struct {
		uint64_t offset;
		const char *name;
	} cases[] = {
		{ 0x00, "local" }, { 0x07, "local" },	{ 0x08, "?" },	     { 0x10, "global" },
		{ 0x20, "plain" }, { 0x30, "lengthy" }, { 0x5f, "unsized" }, { 0x6f, "outer" },
		{ 0x70, "inner" }, { 0x78, "outer" },	{ 0xa0, "?" },	     { 0xff, "last" },
		{ 0x100, "?" },
	};
	static const unsigned machines[] = { EM_X86_64, EM_386, EM_AARCH64 },
			      bits[] = { 64, 32, PDX_BITS_ARM64 };

	for (size_t m = 0; m < PDX_COUNT(machines); m++) {
		struct scene scene;

		elf_write(scratch("a"), &(struct elf_spec){ .code = code,
							    .code_size = sizeof(code),
							    .symbols = symbols,
							    .symbol_count = PDX_COUNT(symbols),
							    .build_id = ID_A,
							    .is_32_bit = bits[m] == 32,
							    .machine = machines[m] });
		scene_start(&scene, NULL, NULL);
		scene_map(&scene, (struct perf_mmap){ .start = 0x401000,
						      .size = 0x1000,
						      .file_offset = ELF_CODE_PAGE,
						      .path = scratch("a"),
						      .build_id = ID_A });
		for (size_t i = 0; i < PDX_COUNT(cases); i++)
			cr_expect_str_eq(scene_look(&scene, 0x401000 + cases[i].offset).symbol,
					 cases[i].name);
		cr_expect_eq(pdx_image_bits(scene_look(&scene, 0x401000).binary->image), bits[m]);
		scene_end(&scene);
	}
}

static const char source[] =
	"void outside(void), pointed(void), *pointer;\n"
	"static void chosen(void) {}\n"
	"static void *choose(void) { return chosen; }\n"
	"__attribute__((visibility(\"hidden\"), ifunc(\"choose\"))) void picked(void);\n"
	"void mangled(void) __asm__(\"_ZN4demo3runEv\");\n"
	"static void hidden(void) { outside(); mangled(); picked(); pointed(); }\n"
	"void exported(void) { pointer = pointed; hidden(); }\n";

static void link_program(const char *flags)
{
	write_scratch_text("a.c", source);
	run_ok("cd $SCRATCH && rm -rf root && mkdir root && gcc -nostdlib -fPIC -fcf-protection=none "
	       "-Wl,--build-id=0x" ID_A
	       ",-e,exported,--unresolved-symbols=ignore-all a.c %s -o full && "
	       "cp full root/a",
	       flags);
}

/* Maps the executable segment of `full` as the kernel would, and returns the load address. */
static uint64_t map_program(struct scene *scene, bool moved)
{
	const char *line = run_ok("readelf -lW $SCRATCH/full | awk '/LOAD.*E/ { print $2, $3 }'");
	uint64_t base = moved ? 0x56400000 : 0;
	char *rest;
	uint64_t offset = strtoull(line, &rest, 16), address = strtoull(rest, NULL, 16);

	scene_start(scene, NULL, NULL);
	scene_map(scene, (struct perf_mmap){ .start = base + address / 4096 * 4096,
					     .size = 0x2000,
					     .file_offset = offset / 4096 * 4096,
					     .path = "/a",
					     .build_id = ID_A });
	scene_add_root(scene, "root");
	return base;
}

static uint64_t address_of(const char *pattern)
{
	return strtoull(run_ok("objdump -d $SCRATCH/full | grep -m1 '^0.*<%s>:'", pattern), NULL,
			16);
}

Test(symbols, every_layout_gives_objdumps_addresses_and_stubs)
{
	static const char *const layouts[] = {
		"-shared",
		"-shared -Wl,-z,noseparate-code",
		"-shared -Wl,-z,ibtplt",
		"-shared -Wl,-z,now",
		"-shared -Wl,-Ttext-segment=0x200000",
		"-shared -Wl,--section-start=.text=0x1800",
		"-shared -m32",
		"-shared -m32 -Wl,-z,ibtplt",
	};
	static const char *const names[][2] = {
		{ "hidden", "hidden" },		  { "outside@plt", "outside@plt" },
		{ "pointed@plt", "pointed@plt" }, { "_ZN4demo3runEv@plt", "demo::run@plt" },
		{ ".ABS.*@plt", "picked@plt" },
	};

	for (size_t i = 0; i < PDX_COUNT(layouts); i++) {
		struct scene scene;

		link_program(layouts[i]);

		uint64_t base = map_program(&scene, true);

		for (size_t n = 0; n < PDX_COUNT(names); n++) {
			uint64_t address = address_of(names[n][0]) + 2;
			struct sight sight = scene_look(&scene, base + address);

			cr_expect_eq(sight.address, address, "%s", layouts[i]);
			cr_expect_str_eq(sight.symbol, names[n][1], "%s: %s", layouts[i],
					 sight.symbol);
		}
		scene_end(&scene);
	}
}

Test(symbols, segments_that_share_a_page_keep_their_own_addresses)
{
	struct pdx_segment lld[] = {
		{ .address = 0, .size = 0x5f0, .offset = 0 },
		{ .address = 0x15f0, .size = 0x200, .offset = 0x5f0, .executable = true },
		{ .address = 0x27f0, .size = 0x1000, .offset = 0x7f0 }
	};
	struct pdx_elf elf = { .segments = { lld, 3, 3 } };

	cr_expect_eq(pdx_elf_segment_at(&elf, 0x5f0), &lld[1]);
	cr_expect_eq(pdx_elf_segment_at(&elf, 0x7f0), &lld[1], "the page is mapped to be run");
	cr_expect_eq(pdx_elf_segment_at(&elf, 0x1000), &lld[2]);
	cr_expect_null(pdx_elf_segment_at(&elf, 0x2000));
}

#define DEBUG_FILE "objcopy --only-keep-debug full debug && strip root/a && "
#define BY_ID "root/usr/lib/debug/.build-id/aa/11223344556677889900112233445566778899.debug"
#define WITHOUT_ID "objcopy -R .note.gnu.build-id debug && "
#define LINKED "objcopy --add-gnu-debuglink=debug root/a && "

Test(symbols, a_stripped_file_gets_names_from_its_debug_file)
{
	static const struct {
		const char *name, *commands, *symbol;
		bool has_code;
		const char *story;
	} cases[] = {
		{ "stripped", "strip root/a", "?", true, "it is stripped" },
		{ "by build id", DEBUG_FILE "install -D debug " BY_ID, "hidden", true, "" },
		{ "by link", DEBUG_FILE WITHOUT_ID LINKED "install -D debug root/.debug/debug",
		  "hidden", true, "" },
		{ "wrong checksum", DEBUG_FILE WITHOUT_ID LINKED "echo >>debug && mv debug root",
		  "?", true, "checksum" },
		{ "unreadable", DEBUG_FILE "echo junk >debug && install -D debug " BY_ID, "?", true,
		  "8899.debug cannot be read" },
		{ "debug file alone", DEBUG_FILE "rm root/a && install -D debug " BY_ID, "hidden",
		  false, "no code" },
		{ "MiniDebugInfo",
		  DEBUG_FILE "xz -f debug && objcopy --add-section .gnu_debugdata=debug.xz root/a",
		  "hidden", true, "" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct scene scene;

		link_program(i % 2 ? "-shared" : "-static -no-pie");
		run_ok("cd $SCRATCH && rm -rf bundle && %s", cases[i].commands);

		uint64_t address = map_program(&scene, i % 2) + address_of("hidden");

		for (int packed = 0; packed < 2; packed++) {
			struct sight sight = scene_look(&scene, address);

			cr_expect_str_eq(sight.symbol, cases[i].symbol, "%s: %s", cases[i].name,
					 sight.story);
			cr_expect_eq(sight.byte, cases[i].has_code ? 0x55 : -1, "%s",
				     cases[i].name);
			if (!packed) {
				expect_contains(sight.story, cases[i].story);
				scene_move_to_bundle(&scene);
			}
		}
		scene_end(&scene);
	}
}
