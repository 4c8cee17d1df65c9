/* Where the access of a sample of `perf mem record` was served. */
#ifndef PDX_CAPTURE_MEMORY_LEVEL_H
#define PDX_CAPTURE_MEMORY_LEVEL_H

#include "capture/capture.h"

enum pdx_memory_level {
	PDX_MEMORY_UNKNOWN,
	PDX_MEMORY_L1,
	PDX_MEMORY_L2,
	PDX_MEMORY_L3,
	PDX_MEMORY_L4,
	PDX_MEMORY_L1_MISS, /* the sample says only where it was not served */
	PDX_MEMORY_L2_MISS,
	PDX_MEMORY_L3_MISS,
	PDX_MEMORY_L4_MISS,
	PDX_MEMORY_L0,
	PDX_MEMORY_LFB,
	PDX_MEMORY_L2_MHB,
	PDX_MEMORY_MSC,
	PDX_MEMORY_CACHE,
	PDX_MEMORY_DRAM,
	PDX_MEMORY_PMEM,
	PDX_MEMORY_CXL,
	PDX_MEMORY_REMOTE,
	PDX_MEMORY_IO,
	PDX_MEMORY_UNCACHED,
};

static inline bool pdx_has_memory_samples(const struct pdx_event *event)
{
	return event->attr.sample_type &
	       (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
}

/* Of a sample's data source, which is a union perf_mem_data_src. */
enum pdx_memory_level pdx_memory_level(uint64_t data_source);

/* Each text has one address. NULL for what is unknown. */
const char *pdx_memory_level_name(enum pdx_memory_level level);

#endif
