/* What the name of a perf event says about memory. */
#ifndef PDX_ANALYSIS_BANDWIDTH_EVENTS_H
#define PDX_ANALYSIS_BANDWIDTH_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

enum pdx_role {
	/* Counted by the memory controllers, for the whole system. */
	PDX_DRAM_READ,
	PDX_DRAM_WRITE,
	PDX_DRAM_COMBINED,
	PDX_PMEM_READ,
	PDX_PMEM_WRITE,
	PDX_MCDRAM_READ,
	PDX_MCDRAM_WRITE,
	PDX_SYSTEM_ROLES,

	/* Counted by the cores, for a task. */
	PDX_TASK_DRAM_READ = PDX_SYSTEM_ROLES,
	PDX_TASK_STORES,
	PDX_TASK_PMEM_READ,
	PDX_TASK_PMEM_WRITE,
	PDX_MEMORY_ROLES,

	PDX_DURATION = PDX_MEMORY_ROLES,
	PDX_NO_ROLE,
};

/* Events of one role add up within a family. Two families measure the same traffic. */
struct pdx_event_class {
	enum pdx_role role;
	unsigned family; /* the lower, the better */
};

/* In a collector's unc.log, any name with RPQ or WPQ in it counts too. */
struct pdx_event_class pdx_event_classify(const char *event, bool in_uncore_log);

/* The first word of a line that is a memory event's name, copied to `name`. False if none is. */
enum { PDX_EVENT_NAME_SIZE = 256 };
bool pdx_find_memory_event(const char *line, char name[PDX_EVENT_NAME_SIZE]);

/* The bytes in one of this unit, where a bare count is of cache lines. 0 if it is no size. */
double pdx_unit_bytes(const char *unit);

/* For a message: some events of each kind of hardware. */
#define PDX_WANTED_EVENTS \
	"uncore_imc/cas_count_read/ and cas_count_write, unc_m_cas_count.rd and .wr, " \
	"uncore_imc/data_reads/ and data_writes, uncore_imc_free_running/data_read/ and " \
	"data_write (Intel); umc_cas_cmd.rd and .wr, dram_channel_data_controller_N (AMD); or " \
	"OCR_READ_DRAM (per task)"

#endif
