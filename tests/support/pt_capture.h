/* A one-CPU perf.data around traces that are spelled out as in pt_bytes.h. A tick is 1 ns. */
#ifndef SUPPORT_PT_CAPTURE_H
#define SUPPORT_PT_CAPTURE_H

#include "support/perf_writer.h"
#include "support/pt_bytes.h"

struct pt_setup {
	const char *cpuid, *filter; /* may be NULL */
	bool snapshot, mtc;
};

/*
 * Thread 7 runs /opt/program, which lies at 0x401000 and at offset 0x1000 of its file:
 *
 *   00 nop      01 call 20   06 je 20     08 jmp *%rax   0a mov %rax,%cr3   0d nop
 *   0e mov %rax,%cr3         11 syscall   13 vmresume    16 int $0x80       18 nop
 *   19 syscall  1b jmp 20    20 nop       21 ret         22 (no instruction)
 */
struct perf_writer *pt_capture_open(struct pt_setup setup);

/* Maps the same code at the page of `address`, from `time` on. */
void pt_capture_map(struct perf_writer *writer, uint64_t address, uint64_t time);

/* Adds an AUXTRACE record, and returns the offset after its bytes. */
uint64_t pt_capture_add(struct perf_writer *writer, uint64_t offset, const char *hex);

/*
 * The last two digits of the address of each instruction that ran, sorted, as "00 01 01 ". Both
 * walkers must find them. Returns what `pdx mix --strict` and `pdx pt --strict` each then said.
 */
struct pt_outcome {
	struct run counted, listed;
};

struct pt_outcome pt_expect_flow(const char *name, const char *addresses);

#endif
