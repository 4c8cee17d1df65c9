/* `pdx events`: samples, tracepoints and context switches, in time order. */
#ifndef PDX_LISTING_EVENTS_EVENTS_H
#define PDX_LISTING_EVENTS_EVENTS_H

#include "base/out.h"
#include "recording/recording.h"

struct pdx_events_request {
	const struct pdx_filter *filter;
	bool jsonl;
	bool callchain, branches;
	unsigned threads;
};

/* Reads the recording, and writes as it goes. */
enum pdx_status pdx_events_write(struct pdx_recording *recording,
				 const struct pdx_events_request *request, struct pdx_out *out,
				 struct pdx_error *err);

#endif
