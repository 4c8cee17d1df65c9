/* What the tests of captures and of the machine share. A failure fails the test. */
#ifndef PDX_TESTS_CAPTURE_FIXTURE_H
#define PDX_TESTS_CAPTURE_FIXTURE_H

#include "machine/machine.h"
#include "support/run.h"
#include "support/tracing_writer.h"

#define AT(pid_, tid_, time_) \
	((struct perf_origin){ .pid = (pid_), .tid = (tid_), .time = (time_) })

/* Starts the scratch file perf.data, with one event. Either argument may be NULL. */
struct perf_writer *start_capture(const struct perf_writer_options *options,
				  const struct perf_event_attr *attr);
void add_sample(struct perf_writer *writer, struct perf_origin origin, uint64_t ip);

struct reading {
	struct pdx_diagnostics diags;
	struct pdx_capture *capture;
	struct pdx_machine *machine;
	struct pdx_reader *reader;
};

/* NULL opens the scratch file perf.data. */
struct reading *start_reading(const char *path);
/* These give the machine each record on the way, and yield NULL at the end. */
const struct pdx_record *next_record(struct reading *reading);
const struct pdx_record *next_sample(struct reading *reading);
/* The addresses of the remaining samples, in hex: "10 20 30". */
const char *read_addresses(struct reading *reading);
/* One a line. */
const char *notes_of(const struct reading *reading);
void end_reading(struct reading *reading);

#endif
