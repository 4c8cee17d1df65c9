#include <stdlib.h>
#include <string.h>

#include "fuzz/input.h"
#include "image/dwarf/dwarf.h"

/* The seeds have their code here. */
enum { CODE_START = 0x1000, CODE_END = 0x1080 };

static void check_text(const char *text)
{
	if (text && strlen(text) == SIZE_MAX)
		abort();
}

/* The input is also every file that it links to. */
static bool offer_input(void *path, const struct pdx_dwarf_link *link)
{
	return link->accept(link->context, path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_open(data, size);
	struct pdx_dwarf_finder finder = { offer_input, file.path };
	struct pdx_frame frames[PDX_MOST_FRAMES];
	struct pdx_dwarf *dwarf;
	struct pdx_error err;

	if (pdx_dwarf_open(&dwarf, &(struct pdx_file){ .bytes = data, .size = size }, file.path,
			   &finder, &err) != PDX_OK)
		abort();
	for (uint64_t address = CODE_START; address < CODE_END; address += 3) {
		for (size_t i = pdx_dwarf_frames(dwarf, address, frames); i--;) {
			check_text(frames[i].function);
			check_text(frames[i].file);
		}
	}
	pdx_dwarf_find_linked(dwarf);
	check_text(pdx_dwarf_problem(dwarf));
	pdx_dwarf_close(dwarf);
	fuzz_file_close(&file);
	return 0;
}
