/* Tables that go_table.S spells out. tests/peers/go.py has those of the real linker. */
#include "image/go/go.h"

#include "support/run.h"

static struct pdx_elf *build(const char *options)
{
	struct pdx_error err;
	struct pdx_elf *elf;

	run_ok("gcc -nostdlib -s -Wl,-e0 %s -o $SCRATCH/a tests/image/go_table.S", options);
	elf_version(EV_CURRENT);
	cr_assert_eq(pdx_elf_open(&elf, scratch("a"), &err), PDX_OK);
	return elf;
}

static const char *describe(struct pdx_go *go, uint64_t text, uint64_t offset)
{
	struct pdx_frame frames[PDX_MOST_FRAMES];
	struct pdx_symbol symbol;
	const char *said = "";

	if (pdx_go_symbol(go, text + offset, &symbol))
		said = formatted("%s %d+%d", symbol.name, (int)(symbol.start - text),
				 (int)symbol.size);
	for (size_t i = 0, count = pdx_go_frames(go, text + offset, frames); i < count; i++)
		said = formatted("%s, %s %s:%u", said, frames[i].function, frames[i].file,
				 frames[i].line);
	return said;
}

static void check(const char *options)
{
	static const struct {
		uint64_t offset;
		const char *said;
	} cases[] = {
		{ UINT64_MAX, "" },
		{ 3, "main.outer 0+12, main.outer /src/a.go:10" },
		{ 4, "main.outer 0+12, main.inner /src/b.go:20, main.outer /src/a.go:10" },
		{ 11, "main.outer 0+12, main.outer /src/a.go:9" },
		{ 12, "" },
		{ 19, "main.last.1 16+4, main.last\u00b71 /src/b.go:300" },
		{ 20, "" },
	};
	struct pdx_elf *elf = build(options);
	struct pdx_error err;
	struct pdx_go *go;
	GElf_Shdr text;

	cr_assert(pdx_elf_named_section(elf, ".text", &text));
	cr_assert_eq(pdx_go_open(&go, elf, &err), PDX_OK, "%s", options);
	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_str_eq(describe(go, text.sh_addr, cases[i].offset), cases[i].said,
				 "%s: %s", options, cases[i].said);
	pdx_go_close(go);
	pdx_elf_close(elf);
}

Test(go, formats)
{
	static const int formats[] = { 2, 16, 18, 20 };
	static const char *const links[] = { "-static", "-static -m32", "-pie" };

	for (size_t i = 0; i < PDX_COUNT(formats); i++)
		for (size_t j = 0; j < PDX_COUNT(links); j++)
			check(formatted("-DFORMAT=%d %s", formats[i], links[j]));
}

Test(go, an_unknown_format_is_refused)
{
	struct pdx_elf *elf = build("-DFORMAT=21 -static");
	struct pdx_error err;
	struct pdx_go *go;

	cr_expect_eq(pdx_go_open(&go, elf, &err), PDX_UNSUPPORTED);
	expect_contains(err.message, "unknown format");
	pdx_elf_close(elf);
}
