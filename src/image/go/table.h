/*
 * The table by which Go's runtime names its frames, and which stripping therefore leaves. This
 * hides the differences among its formats: see formats/gopclntab.md. Not thread-safe.
 */
#ifndef PDX_IMAGE_GO_TABLE_H
#define PDX_IMAGE_GO_TABLE_H

#include "image/go/memory.h"

/* Where a function's inlined calls are, and what one looks like. */
struct pdx_go_inlining {
	uint8_t pcdata, funcdata;
	uint8_t size, name_at, parent_at;
};

struct pdx_go_table {
	struct pdx_go_memory memory;
	unsigned format;  /* the minor version of Go that brought it: 2, 16, 18 or 20 */
	unsigned quantum; /* steps in code are multiples of this */
	uint32_t function_count;
	bool has_inlining; /* else it is not known how to read inlined calls */
	struct pdx_go_inlining inlining;

	/* The addresses that offsets count from. */
	uint64_t text, names, units, files, programs, index, records, funcdata;
};

struct pdx_go_function {
	uint64_t start, limit; /* the next one starts at the second */
	const char *name;      /* NULL if it is damaged */
	bool has_argument_map;

	/* The addresses of its programs, and of its inlined calls; or 0. */
	uint64_t frame_sizes, files, lines, call_numbers, calls;
	uint32_t unit;
};

/*
 * PDX_NOT_FOUND if the file is no Go program, and PDX_UNSUPPORTED if its table cannot be read.
 * Finish the table either way.
 */
enum pdx_status pdx_go_table_open(struct pdx_go_table *table, const struct pdx_elf *elf,
				  struct pdx_error *err);
void pdx_go_table_fini(struct pdx_go_table *table);

/* Functions are numbered by address. The start of number function_count is the end of the last. */
uint64_t pdx_go_function_start(const struct pdx_go_table *table, uint32_t number);
const char *pdx_go_function_name(const struct pdx_go_table *table, uint32_t number);
struct pdx_go_function pdx_go_function(const struct pdx_go_table *table, uint32_t number);

/* NULL if there is no such file. */
const char *pdx_go_file(const struct pdx_go_table *table, const struct pdx_go_function *function,
			int32_t number);

/* The name of an inlined function, and the offset of some code at its call. NULL if damaged. */
const char *pdx_go_inlined_call(const struct pdx_go_table *table,
				const struct pdx_go_function *function, int32_t number,
				uint32_t *call_offset);

/* A program gives a value to each range of a function's code in turn. */
struct pdx_go_program {
	struct pdx_cursor cur;
	unsigned quantum;
	uint64_t end; /* of the current range, as an offset in the function */
	int32_t value;
};

struct pdx_go_program pdx_go_program(const struct pdx_go_table *table, uint64_t address);

/* Moves to the next range. False at the end. */
bool pdx_go_program_step(struct pdx_go_program *program);

#endif
