/* One record of a capture, with the fields that most readers need already taken out. */
#ifndef PDX_CAPTURE_RECORD_H
#define PDX_CAPTURE_RECORD_H

#include <linux/perf_event.h>

#include "base/cursor.h"

/* Record types that perf adds to the kernel's PERF_RECORD_*. */
enum {
	PDX_RECORD_FINISHED_ROUND = 68,
	PDX_RECORD_AUXTRACE_INFO = 70,
	PDX_RECORD_AUXTRACE = 71,
	PDX_RECORD_STAT_CONFIG = 75,
	PDX_RECORD_STAT = 76,
	PDX_RECORD_STAT_ROUND = 77,
	PDX_RECORD_TIME_CONV = 79,
};

/* A time, pid, tid or CPU that the capture does not hold. */
#define PDX_NO_TIME UINT64_MAX
#define PDX_NO_ID (-1)

/* One of the events that perf was asked to record. */
struct pdx_event {
	uint32_t index;
	const char *name;
	struct perf_event_attr attr; /* in the host's byte order; zero past the recorded size */
	uint64_t samples;	     /* SAMPLE records met by the latest reader */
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

	/* Samples only. A group's leader yields one sample for each member that counted. */
	uint64_t ip;
	uint64_t period;
	struct pdx_sample_parts parts;

	struct pdx_cursor payload; /* AUXTRACE only: the trace after the record */
	bool lasting; /* the bytes last as long as the capture, not only until the next record */
};

#endif
