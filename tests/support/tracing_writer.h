/* Tracepoints for the files of perf_writer.h. */
#ifndef SUPPORT_TRACING_WRITER_H
#define SUPPORT_TRACING_WRITER_H

#include "support/perf_writer.h"

enum { SCHED_SWITCH_ID = 300, CUSTOM_TRACEPOINT_ID = 301 };

/* Adds tracing data for sched:sched_switch, and for demo:custom unless its text is NULL. */
void add_tracing_data(struct perf_writer *writer, const char *custom_fields_and_format);
struct perf_event_attr tracepoint_attr(unsigned id);
void add_sched_switch(struct perf_writer *writer, struct perf_origin origin, unsigned state,
		      int next_tid);

#endif
