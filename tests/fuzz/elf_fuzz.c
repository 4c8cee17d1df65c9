/* Segments, symbols, PLT stubs, MiniDebugInfo and instructions of an ELF file; and kcore. */
#include "arch/disassembler.h"
#include "arch/insn.h"
#include "fuzz/input.h"
#include "image/kernel/kcore.h"
#include "locate/elf_image.h"

static void probe(struct pdx_disassembler *disassembler, struct pdx_image *image, uint64_t address)
{
	char text[PDX_INSN_TEXT_SIZE];
	struct pdx_symbol symbol;
	struct pdx_extent extent;
	struct pdx_insn insn;
	size_t size;
	const uint8_t *code = pdx_image_code(image, address, &size);

	if (pdx_image_symbol(image, address, &symbol) &&
	    (address - symbol.start >= symbol.size || strlen(symbol.name) == SIZE_MAX))
		abort();
	if (pdx_image_unwind_extent(image, address, &extent) &&
	    address - extent.start >= extent.size)
		abort();
	if (code && pdx_insn_decode(disassembler, code, size, pdx_image_bits(image), &insn))
		pdx_insn_format(disassembler, code, size, pdx_image_bits(image), address,
				address & 16 ? PDX_SYNTAX_ATT : PDX_SYNTAX_INTEL, text);
}

static void probe_kcore(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_open(data, size);
	struct pdx_kcore_part part;
	struct pdx_error err;
	uint8_t *copy;

	if (pdx_kcore_find(file.path, 0, UINT64_MAX, &part, &err) == PDX_OK &&
	    pdx_kcore_extract(&part, &copy, &err) == PDX_OK)
		free(copy);
	fuzz_file_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const nowhere[] = { "/dev/null" };
	const struct pdx_search search = { .symfs = { nowhere, 1 } };
	const struct pdx_roots roots = { .search = &search };
	const struct pdx_elf_source source = { &roots, "/opt/demo/a", NULL, "a", NULL };
	struct pdx_image *image;
	struct pdx_error err;
	struct pdx_elf *elf;

	elf_version(EV_CURRENT);
	if (pdx_elf_from_memory(&elf, data, size, &err) != PDX_OK ||
	    pdx_elf_image_new(&image, elf, &source, &err) != PDX_OK)
		return 0;
	if (elf->header.e_type == ET_CORE)
		probe_kcore(data, size);

	struct pdx_disassembler *disassembler = pdx_disassembler_new();

	for (size_t i = 0; disassembler && i < elf->segments.count && i < 4; i++) {
		const struct pdx_segment *segment = &elf->segments.items[i];

		pdx_elf_segment_at(elf, segment->offset - 1);
		for (uint64_t at = 0; at < segment->size && at < 2048; at += 16)
			probe(disassembler, image, segment->address + at);
	}
	pdx_disassembler_free(disassembler);
	pdx_image_free(image);
	return 0;
}
