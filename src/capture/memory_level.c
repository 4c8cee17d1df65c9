#include "capture/memory_level.h"

/* Newer kernels give a number. Its values are those of PERF_MEM_LVLNUM_*. */
static enum pdx_memory_level numbered(unsigned number)
{
	static const enum pdx_memory_level levels[16] = {
		[0x1] = PDX_MEMORY_L1,	 [0x2] = PDX_MEMORY_L2,	      [0x3] = PDX_MEMORY_L3,
		[0x4] = PDX_MEMORY_L4,	 [0x5] = PDX_MEMORY_L2_MHB,   [0x6] = PDX_MEMORY_MSC,
		[0x7] = PDX_MEMORY_L0,	 [0x8] = PDX_MEMORY_UNCACHED, [0x9] = PDX_MEMORY_CXL,
		[0xa] = PDX_MEMORY_IO,	 [0xb] = PDX_MEMORY_CACHE,    [0xc] = PDX_MEMORY_LFB,
		[0xd] = PDX_MEMORY_DRAM, [0xe] = PDX_MEMORY_PMEM,
	};

	return levels[number % PDX_COUNT(levels)];
}

/* Older ones give flags. Of several, the furthest level counts. */
static enum pdx_memory_level flagged(uint64_t flags)
{
	static const struct {
		unsigned flags;
		enum pdx_memory_level level;
	} levels[] = {
		{ PERF_MEM_LVL_UNC, PDX_MEMORY_UNCACHED },
		{ PERF_MEM_LVL_IO, PDX_MEMORY_IO },
		{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE1 |
			  PERF_MEM_LVL_REM_CCE2,
		  PDX_MEMORY_REMOTE },
		{ PERF_MEM_LVL_LOC_RAM, PDX_MEMORY_DRAM },
		{ PERF_MEM_LVL_L3, PDX_MEMORY_L3 },
		{ PERF_MEM_LVL_L2, PDX_MEMORY_L2 },
		{ PERF_MEM_LVL_LFB, PDX_MEMORY_LFB },
		{ PERF_MEM_LVL_L1, PDX_MEMORY_L1 },
	};

	for (size_t i = 0; i < PDX_COUNT(levels); i++)
		if (flags & levels[i].flags)
			return levels[i].level;
	return PDX_MEMORY_UNKNOWN;
}

enum pdx_memory_level pdx_memory_level(uint64_t data_source)
{
	uint64_t flags = data_source >> PERF_MEM_LVL_SHIFT;
	enum pdx_memory_level level = numbered((unsigned)(data_source >> PERF_MEM_LVLNUM_SHIFT));
	bool missed = flags & PERF_MEM_LVL_MISS && !(flags & PERF_MEM_LVL_HIT);

	if (data_source >> PERF_MEM_REMOTE_SHIFT & 1)
		return PDX_MEMORY_REMOTE;
	level = level ? level : flagged(flags);
	if (missed && level >= PDX_MEMORY_L1 && level <= PDX_MEMORY_L4)
		return level + (PDX_MEMORY_L1_MISS - PDX_MEMORY_L1);
	return level;
}

const char *pdx_memory_level_name(enum pdx_memory_level level)
{
	static const char *const names[] = {
		NULL,	   "L1",      "L2",  "L3",     "L4",	 "L1 miss",  "L2 miss",
		"L3 miss", "L4 miss", "L0",  "LFB",    "L2 MHB", "MSC",	     "cache",
		"DRAM",	   "PMEM",    "CXL", "remote", "IO",	 "uncached",
	};

	return names[level];
}
