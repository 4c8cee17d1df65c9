#include "support/pt_bytes.h"

#include <ctype.h>
#include <stdlib.h>

#include "support/elf_writer.h"

enum { CODE_ADDRESS = 0x401000, NOP = 0x90 };

struct blob pt_bytes(const char *hex)
{
	struct blob bytes = { 0 };

	for (; *hex; hex++) {
		if (!isxdigit((unsigned char)*hex))
			continue;
		blob_int(&bytes, strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16), 1);
		hex += hex[1] != '\0';
	}
	return bytes;
}

static void write_program(const char *path)
{
	static const struct {
		const char *name, *hex;
		size_t size;
	} functions[] = {
		{ "main", "e81b000000 90 74f8 ffe0 0f05 f30faee0 90 ffd0 ebfe 06", 0x20 },
		{ "f", "90 ffd0 c3 eb1a e800000000 c3", 0x10 },
		{ "g", "ffe0 0f05 c3", 0x10 },
		{ "h", "90 c3", 0x10 },
		{ "restorer", "0f05", 0x10 },
		{ "f.cold", "90 c3", 0x10 },
		{ "emulated", "eb10 0f0b 706572662c707477726974652020 7200 ebfc", 0x20 },
	};
	enum { COUNT = sizeof(functions) / sizeof(functions[0]) };
	struct elf_symbol symbols[COUNT];
	struct blob code = { 0 };

	for (size_t i = 0; i < COUNT; i++) {
		struct blob bytes = pt_bytes(functions[i].hex);

		symbols[i] = (struct elf_symbol){ .name = functions[i].name,
						  .address = CODE_ADDRESS + code.size,
						  .size = functions[i].size };
		for (size_t at = 0; at < functions[i].size; at++)
			blob_int(&code, at < bytes.size ? bytes.data[at] : NOP, 1);
		blob_free(&bytes);
	}
	elf_write(path, &(struct elf_spec){ .code = code.data,
					    .code_size = code.size,
					    .symbols = symbols,
					    .symbol_count = COUNT });
	blob_free(&code);
}

struct run pt_run_bare(const char *hex, const char *options)
{
	struct blob trace = pt_bytes(hex);

	write_program(scratch("program"));
	write_scratch("trace", trace.data, trace.size);
	blob_free(&trace);
	return run("pdx pt --raw $SCRATCH/trace --elf $SCRATCH/program %s", options);
}
