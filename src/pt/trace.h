/*
 * The Intel PT data of a capture: its settings, and one stream for each CPU or thread.
 *
 * Add every record, then finish. From then on the trace is read-only, and threads may share it.
 */
#ifndef PDX_PT_TRACE_H
#define PDX_PT_TRACE_H

#include "base/vec.h"
#include "capture/capture.h"
#include "pt/filters.h"

/* Those that are assumed only of the processors that have them; see formats/intel-pt.md. */
enum pdx_pt_erratum {
	PDX_PT_BDM64 = 1 << 0,
	PDX_PT_SKD007 = 1 << 1,
	PDX_PT_SKD022 = 1 << 2,
	PDX_PT_APL12 = 1 << 3,
	PDX_PT_FUP_AFTER_BRANCH = 1 << 4,
};

/* From AUXTRACE_INFO and the PT event's attr. */
struct pdx_pt_config {
	const struct pdx_event *event; /* NULL for a bare trace */
	bool branches;		       /* false under branch=0 */
	bool return_compression;
	bool kernel, user; /* what was traced */
	bool tsc, mtc, cyc;
	bool event_trace;
	bool snapshot, per_cpu;
	bool timed;		 /* the trace's times can be matched with those of the records */
	unsigned switch_records; /* 0 none, 1 sched_switch, 2 SWITCH, 3 SWITCH_CPU_WIDE */
	uint64_t time_shift, time_mult, time_zero; /* from TSC to nanoseconds */
	unsigned mtc_period;
	uint32_t tsc_ctc_numerator, tsc_ctc_denominator;
	uint32_t max_non_turbo_ratio;
	uint8_t errata;	    /* enum pdx_pt_erratum */
	bool guest_is_host; /* the code at hand is that of whichever ran */
	struct pdx_pt_filters filters;
};

/* The trace bytes of one AUXTRACE record or one sample. */
struct pdx_pt_chunk {
	const uint8_t *bytes;
	size_t size;
	size_t padding;	    /* zeros after them that are no trace */
	uint64_t position;  /* of its first byte, among the stream's bytes and padding */
	uint64_t offset;    /* of its first byte, in the capture */
	uint64_t reference; /* a TSC from about when it was read; 0 if unknown */
	bool consecutive;   /* it continues the chunk before it; else decoding restarts at a PSB */
	/* A chunk from a sample has the sample's thread and time; others PDX_NO_ID, PDX_NO_TIME. */
	int32_t sample_tid;
	uint64_t sample_time;
};

struct pdx_pt_stream {
	int32_t cpu;			     /* PDX_NO_ID in a per-thread trace */
	int32_t tid;			     /* the traced thread of a per-thread trace */
	PDX_VEC(struct pdx_pt_chunk) chunks; /* at least one; snapshots do not overlap */
};

/* A zeroed trace is empty. */
struct pdx_pt_trace {
	bool present; /* the capture has Intel PT, though perhaps no byte of it */
	struct pdx_pt_config config;
	PDX_VEC(struct pdx_pt_stream) streams; /* by CPU, then by thread */
	uint64_t bytes;
	uint64_t truncations; /* AUX records that say that trace was lost to a full buffer */
	struct pdx_pt_collector *collector;
};

/* Takes any record. The capture must outlive the trace. */
enum pdx_status pdx_pt_trace_add(struct pdx_pt_trace *trace, const struct pdx_capture *capture,
				 const struct pdx_record *record, struct pdx_diagnostics *diags,
				 struct pdx_error *err);
enum pdx_status pdx_pt_trace_finish(struct pdx_pt_trace *trace, struct pdx_diagnostics *diags,
				    struct pdx_error *err);

/* A trace of one stream, from borrowed bytes with no perf.data around them. */
enum pdx_status pdx_pt_trace_from_bytes(struct pdx_pt_trace *trace, const uint8_t *bytes,
					size_t size, struct pdx_error *err);
void pdx_pt_trace_fini(struct pdx_pt_trace *trace);

/* What a walker met besides instructions. */
struct pdx_pt_error_counts {
	uint64_t overflows;
	uint64_t errors;	/* of any kind */
	uint64_t missing_code;	/* errors for want of a binary */
	uint64_t skipped_bytes; /* of trace: after errors, and before a first PSB */
};

#endif
