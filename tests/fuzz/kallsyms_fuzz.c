#include "fuzz/input.h"
#include "image/kernel/kallsyms.h"

static void probe(struct pdx_kallsyms *kallsyms, const char *module)
{
	struct pdx_symbol symbol;
	uint64_t address;

	if (!pdx_kallsyms_first_function(kallsyms, module, &address))
		return;
	for (int i = 0; i < 100 && pdx_kallsyms_find(kallsyms, module, address, &symbol); i++) {
		if (address - symbol.start >= symbol.size || strchr(symbol.name, '\n'))
			abort();
		address = symbol.start + symbol.size;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_open(data, size);
	struct pdx_kallsyms *kallsyms;
	struct pdx_error err;

	if (pdx_kallsyms_open(&kallsyms, file.path, "_text", &err) == PDX_OK) {
		probe(kallsyms, NULL);
		probe(kallsyms, "demo");
		pdx_kallsyms_close(kallsyms);
	}
	fuzz_file_close(&file);
	return 0;
}
