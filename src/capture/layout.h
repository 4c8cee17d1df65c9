/* Where perf.data keeps things. `make check-libperf` compares these with libperf's header. */
#ifndef PDX_CAPTURE_LAYOUT_H
#define PDX_CAPTURE_LAYOUT_H

#include <stdint.h>

enum {
	PDX_RECORD_HEADER_SIZE = 8,
	PDX_RECORD_MISC_AT = 4,
	PDX_RECORD_SIZE_AT = 6,
	PDX_AUXTRACE_RECORD_SIZE = 48,
	PDX_ID_INDEX_ENTRY_SIZE = 32,
	PDX_BUILD_ID_FIELD_SIZE = 24, /* the id, its size, and padding */
	PDX_EVENT_UPDATE_UNIT = 0,
	PDX_EVENT_UPDATE_SCALE = 1,
	PDX_EVENT_UPDATE_NAME = 2,
	PDX_MISC_BUILD_ID_SIZE = 1 << 15,
	PDX_MISC_LOST_SAMPLES_BPF = 1 << 15, /* dropped by a filter, as the user asked */
};

/* Additions of kernels after 6.1. */
#define PDX_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define PDX_BRANCH_COUNTERS (UINT64_C(1) << 19)
#define PDX_REGS_ABI_SIMD UINT64_C(4)

#endif
