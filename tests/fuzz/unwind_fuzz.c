/* The input is an ELF file, and its end is a stack. A sample starts at each of some addresses. */
#include <elf.h>

#include "fuzz/input.h"
#include "image/elf/file.h"
#include "profile/input.h"
#include "support/perf_writer.h"

/* The seeds have their code here. */
enum { CODE_START = 0x1000, CODE_END = 0x1080, SP = 0x8000, STACK_SIZE = 512, REGISTERS = 33 };

static uint64_t offset_of_code(const uint8_t *data, size_t size)
{
	struct pdx_error err;
	struct pdx_elf *elf;

	if (pdx_elf_from_memory(&elf, data, size, &err) != PDX_OK)
		return 0;

	uint64_t offset = elf->segments.count ? elf->segments.items->offset : 0;

	pdx_elf_close(elf);
	return offset;
}

static void write_capture(const char *path, const char *binary, const uint8_t *data, size_t size)
{
	unsigned machine = pdx_load16(data + offsetof(Elf64_Ehdr, e_machine));
	bool arm64 = machine == EM_AARCH64;
	struct perf_writer *w = perf_writer_open(
		path, &(struct perf_writer_options){ .arch = arm64 ? "aarch64" : "x86_64" });
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin origin = { .pid = 1, .tid = 1, .time = 1 };
	uint64_t words[1 + REGISTERS] = { machine == EM_386 ? PERF_SAMPLE_REGS_ABI_32
							    : PERF_SAMPLE_REGS_ABI_64 };

	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = (UINT64_C(1) << REGISTERS) - 1;
	perf_writer_event(w, "cycles", &attr);
	perf_writer_mmap(w, origin,
			 &(struct perf_mmap){ .start = CODE_START,
					      .size = 0x1000,
					      .file_offset = offset_of_code(data, size),
					      .path = binary });
	for (uint64_t ip = CODE_START; ip < CODE_END; ip += arm64 ? 4 : 3) {
		for (size_t i = 0; i < REGISTERS; i++)
			words[1 + i] = SP + 8 * (uint64_t)data[size - STACK_SIZE + (ip + i) % 64];
		words[1 + (arm64 ? 31 : 7)] = SP;
		words[1 + (arm64 ? 32 : 8)] = ip;
		perf_writer_sample(w, origin,
				   &(struct perf_sample){ .ip = ip,
							  .user_regs = { words, 1 + REGISTERS },
							  .user_stack = { data + size - STACK_SIZE,
									  STACK_SIZE } });
	}
	perf_writer_close(w);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < STACK_SIZE)
		return 0;

	struct fuzz_file binary = fuzz_file_open(data, size), capture = fuzz_file_open(data, 0);
	struct pdx_query query = { .details = PDX_DETAIL_STACKS };
	struct pdx_diagnostics diags = { 0 };
	struct pdx_search search = { .symfs = { (const char *[]){ "/" }, 1 } };
	struct pdx_input input;
	struct pdx_error err;

	write_capture(capture.path, binary.path, data, size);
	/* Damage ends a stack, and nothing else. */
	if (pdx_input_init(&input, capture.path, &search, &diags, &err) != PDX_OK ||
	    pdx_input_query(&input, &query, &err) != PDX_OK || !query.profile.entries.count)
		abort();
	pdx_query_fini(&query);
	pdx_input_fini(&input);
	pdx_diagnostics_fini(&diags);
	fuzz_file_close(&capture);
	fuzz_file_close(&binary);
	return 0;
}
