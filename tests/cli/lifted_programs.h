/* Small lifted programs, with samples where a test wants them. All is in $SCRATCH. */
#ifndef TESTS_CLI_LIFTED_PROGRAMS_H
#define TESTS_CLI_LIFTED_PROGRAMS_H

#include "base/error.h"
#include "support/marks.h"
#include "support/run.h"

#define INLINE "static inline __attribute__((always_inline)) "
#define GB_HEADER(name) "static void " name "(GBContext* ctx) {\n"

/* Builds one source, with helper.h, and puts a sample on each of the marks. */
static inline void build(const char *name, const char *source, const char *marks)
{
	write_scratch_text("helper.h", MARK_DEFINITION
			   "#include \"sys/xmmintrin.h\"\n"
			   "typedef int CPU, GBContext, ppu_context, R5900Context, PS2Runtime;\n"
			   "typedef char uint8_t;\n" INLINE
			   "void shuffle(void) { _mm_shuffle(); }\n" INLINE
			   "void load(void) { MARK(load); }\n");
	write_scratch_text("sys/xmmintrin.h",
			   INLINE "void _mm_shuffle(void) { MARK(intrinsic); }\n");
	write_scratch_text(name, source);
	run_ok("cd $SCRATCH; gcc -w -g -include helper.h -fno-exceptions -nostdlib -static -no-pie "
	       "-Wl,-e,0 -o game %s",
	       name);
	marks_capture(scratch("perf.data"), scratch("game"), marks);
}

/* The innermost frame comes first. A caller's mark is one byte long, as if it were the call. */
static inline void write_stacks(const char *const (*stacks)[5], size_t count)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							     PERF_SAMPLE_TIME |
							     PERF_SAMPLE_CALLCHAIN };
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);

	perf_writer_event(writer, "cycles", &attr);
	marks_map(writer, scratch("game"));
	for (size_t i = 0; i < count; i++) {
		uint64_t chain[6] = { PERF_CONTEXT_USER };
		size_t depth = 0;

		for (; stacks[i][depth]; depth++)
			chain[depth + 1] =
				mark_address(scratch("game"), stacks[i][depth]) + !!depth;
		perf_writer_sample(writer,
				   (struct perf_origin){
					   .pid = MARKED_PID, .tid = MARKED_PID, .time = 1000 + i },
				   &(struct perf_sample){ .ip = chain[1],
							  .period = 1,
							  .callchain = { chain, depth + 1 } });
	}
	perf_writer_close(writer);
}

#endif
