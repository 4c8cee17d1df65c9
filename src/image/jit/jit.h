/* The code that a JIT compiler declared in a jitdump file. */
#ifndef PDX_IMAGE_JIT_JIT_H
#define PDX_IMAGE_JIT_JIT_H

#include "base/arena.h"
#include "image/image_kind.h"
#include "image/jit/overlay.h"

#define PDX_JIT_WITHOUT_LINES \
	"the JIT compiler wrote no lines: make it write a jitdump file, as node --perf-prof does"

struct pdx_jit_line {
	uint64_t offset; /* into the function */
	const char *file;
	uint32_t line, order;
	uint32_t garbled; /* while reading: the size of `file`, if V8 spoilt it */
};

struct pdx_jit_function {
	const char *name;
	const uint8_t *code;
	size_t first_line, line_count;
};

/* Start with a zeroed one. Once read, it is safe to use from many threads. */
struct pdx_jit {
	struct pdx_overlay overlay; /* its items index functions */
	PDX_VEC(struct pdx_jit_function) functions;
	PDX_VEC(struct pdx_jit_line) lines;
	struct pdx_arena arena;

	unsigned bits;
	bool tsc_times; /* the times are TSC values, not those of a clock */
	bool damaged;	/* some of the file was left out, for this reason: */
	struct pdx_error damage;
};

/*
 * Keeps what it can read of a damaged file. Fails if memory runs out, or it is not of the format at
 * all. The bytes must outlive jit.
 */
enum pdx_status pdx_jitdump_read(struct pdx_jit *jit, const uint8_t *bytes, size_t size,
				 struct pdx_error *err);

/* For the reader: adds the function that is at [start, start + size) from a time on. */
enum pdx_status pdx_jit_add_range(struct pdx_jit *jit, size_t function, uint64_t start,
				  uint64_t size, uint64_t time, struct pdx_error *err);
enum pdx_status pdx_jit_finish(struct pdx_jit *jit, struct pdx_error *err);

void pdx_jit_fini(struct pdx_jit *jit);

/* The image of one layer of the overlay. It borrows jit. NULL if memory ran out. */
struct pdx_image *pdx_jit_image_new(const struct pdx_jit *jit, uint32_t layer);

#endif
