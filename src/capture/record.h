/* One record of a capture, with the fields that most readers need already taken out. */
#ifndef PDX_CAPTURE_RECORD_H
#define PDX_CAPTURE_RECORD_H

#include <linux/perf_event.h>

#include "base/cursor.h"

/* Record types that <linux/perf_event.h> may lack: the kernel's newest, perf's and simpleperf's. */
enum {
	PDX_RECORD_CALLCHAIN_DEFERRED = 22,
	PDX_RECORD_ATTR = 64, /* from here on, records have no sample_id */
	PDX_RECORD_EVENT_TYPE = 65,
	PDX_RECORD_TRACING_DATA = 66,
	PDX_RECORD_BUILD_ID = 67,
	PDX_RECORD_FINISHED_ROUND = 68,
	PDX_RECORD_ID_INDEX = 69,
	PDX_RECORD_AUXTRACE_INFO = 70,
	PDX_RECORD_AUXTRACE = 71,
	PDX_RECORD_AUXTRACE_ERROR = 72,
	PDX_RECORD_THREAD_MAP = 73,
	PDX_RECORD_CPU_MAP = 74,
	PDX_RECORD_STAT_CONFIG = 75,
	PDX_RECORD_STAT = 76,
	PDX_RECORD_STAT_ROUND = 77,
	PDX_RECORD_EVENT_UPDATE = 78,
	PDX_RECORD_TIME_CONV = 79,
	PDX_RECORD_FEATURE = 80,
	PDX_RECORD_COMPRESSED = 81,
	PDX_RECORD_FINISHED_INIT = 82,
	PDX_RECORD_COMPRESSED2 = 83,
	PDX_RECORD_TYPE_LIMIT = 87, /* of the kernel's and perf's */
	PDX_RECORD_SIMPLEPERF_SPLIT = 32772,
	PDX_RECORD_SIMPLEPERF_SPLIT_END = 32773,
	PDX_RECORD_SIMPLEPERF_EVENT_ID = 32774,
	PDX_RECORD_SIMPLEPERF_TRACING_DATA = 32777,
};

/* perf's name without PERF_RECORD_, such as "MMAP2". NULL for an unknown type. */
const char *pdx_record_name(uint32_t type);

/* A time, pid, tid or CPU that the capture does not hold. */
#define PDX_NO_TIME UINT64_MAX
#define PDX_NO_ID (-1)

/* One of the events that perf was asked to record. */
struct pdx_event {
	uint32_t index;
	const char *name;
	const char *unit; /* of a count times the scale, from `perf stat record`; else NULL */
	double scale;	  /* 0 if there is none */
	struct perf_event_attr attr; /* in the host's byte order; zero past the recorded size */

	/*
	 * It is the offcpu-time of `perf record --off-cpu`. A sample is a wait that ended at its
	 * time or, without a time, a sum of waits. Its period is in nanoseconds.
	 */
	bool off_cpu;
	uint64_t samples; /* SAMPLE records met by the latest reader */
	uint64_t yielded; /* samples that it yielded, which a group's members get from their leader
			   */
	const struct pdx_tracepoint *tracepoint; /* NULL unless the tracing data describes it */
};

/* The rarer parts of a sample. An absent one is an empty cursor. */
struct pdx_sample_parts {
	struct pdx_cursor callchain; /* u64 each, leaf first, with PERF_CONTEXT_* markers */
	struct pdx_cursor raw;
	struct pdx_cursor aux;
};

struct pdx_record {
	uint32_t type;
	uint16_t misc;
	struct pdx_cursor body; /* after the header, and without the trailing sample_id */

	/* From the sample's fields, or from the sample_id. */
	const struct pdx_event *event; /* never NULL for a sample */
	uint64_t time;
	int32_t pid, tid, cpu;
	int32_t machine_pid, vcpu; /* of a guest, but not in samples; else 0 and PDX_NO_ID */

	/*
	 * What to give the machine as this record's time. It is the time itself, or the latest one
	 * for a record without; in a capture whose records are not timed, it is their number.
	 */
	uint64_t moment;

	/* Samples only. A group's leader yields one sample for each member that counted. */
	const struct pdx_event *recorder; /* that leader, or else the event itself */
	uint64_t ip;
	uint64_t period;
	struct pdx_sample_parts parts;
	int32_t buffer_cpu; /* only with an aux part: its CPU, even if the sample names none */

	struct pdx_cursor payload; /* AUXTRACE only: the trace after the record */
	bool lasting; /* the bytes last as long as the capture, not only until the next record */
};

/* The fields of a sample that few readers need. Those that its event lacks are zero or empty. */
struct pdx_sample_details {
	uint64_t address, weight, data_source;
	struct pdx_cursor branches;	  /* u64 from, to and flags of each, the latest first */
	struct pdx_cursor user_registers; /* u64 each, in the mask's order */
	unsigned user_abi;		  /* PERF_SAMPLE_REGS_ABI_*, of the user registers */
	struct pdx_cursor user_stack;
};

/* False if the sample is too short for its event's fields. */
bool pdx_sample_details(const struct pdx_record *sample, struct pdx_sample_details *details);

#endif
