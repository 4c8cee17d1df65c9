/*
 * Captures of programs that a test has compiled, with samples exactly where it wants them.
 * Link the program with -no-pie, and put MARK(name) in its source.
 */
#ifndef SUPPORT_MARKS_H
#define SUPPORT_MARKS_H

#include "support/perf_writer.h"

/* One line of C. MARK(name) is a nop, whose address goes into a section of its own. */
#define MARK_DEFINITION \
	"#define MARK(name) __asm__ volatile(\"1: nop; .pushsection .mark_\" #name " \
	"\", \\\"R\\\"; .quad 1b; .popsection\")\n"

enum { MARKED_PID = 7 };

uint64_t mark_address(const char *program, const char *name);

/* Names the process MARKED_PID "game", and maps the program in it. */
void marks_map(struct perf_writer *writer, const char *program);

/* A capture with one sample on each mark of a list such as "a a b". */
void marks_capture(const char *capture, const char *program, const char *names);

#endif
