/* The function table of a Go program. */
#include "fuzz/input.h"
#include "image/go/go.h"

static void probe(struct pdx_go *go, uint64_t address)
{
	struct pdx_frame frames[PDX_MOST_FRAMES];
	struct pdx_symbol symbol;

	if (pdx_go_symbol(go, address, &symbol) &&
	    (address - symbol.start >= symbol.size || !strlen(symbol.name)))
		abort();
	for (size_t i = pdx_go_frames(go, address, frames); i--;)
		if (!strlen(frames[i].function) || !strlen(frames[i].file))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdx_error err;
	struct pdx_elf *elf;
	struct pdx_go *go;
	GElf_Shdr text;

	elf_version(EV_CURRENT);
	if (pdx_elf_from_memory(&elf, data, size, &err) != PDX_OK)
		return 0;
	if (pdx_elf_named_section(elf, ".text", &text) && pdx_go_open(&go, elf, &err) == PDX_OK) {
		pdx_go_covers_text(go);
		for (uint64_t offset = 0; offset < 32; offset += 2)
			probe(go, text.sh_addr + offset);
		pdx_go_close(go);
	}
	pdx_elf_close(elf);
	return 0;
}
