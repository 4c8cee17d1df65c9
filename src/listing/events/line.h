/* One line of `pdx events`, and the two forms that it is written in. */
#ifndef PDX_LISTING_EVENTS_LINE_H
#define PDX_LISTING_EVENTS_LINE_H

#include "base/out.h"
#include "capture/branch_records.h"
#include "recording/stream.h"

struct pdx_named_frame {
	const struct pdx_resolved_address *resolved;
	bool returns; /* that is one byte before a return address, and so within the call */
};

struct pdx_event_line {
	const struct pdx_record *record;
	const struct pdx_task *task;
	const char *comm;
	const struct pdx_switch *change;	     /* NULL unless it is a switch record */
	const struct pdx_resolved_address *resolved; /* of a sample that has an address */
	bool has_trace;				     /* a tracepoint with its data */
	bool has_chain;
	const struct pdx_named_frame *frames;
	size_t frame_count;
	const struct pdx_cursor *branches; /* to list, as in struct pdx_sample_details; or NULL */
	enum pdx_stack_end cut;		   /* why unwinding stopped early; else 0 */
};

/* How recent lines of text began, up to the fraction of their time. Zeroed, there were none. */
struct pdx_line_start {
	struct pdx_recent_start {
		const struct pdx_task *task;
		uint64_t second;
		int32_t pid, tid, cpu;
		uint32_t length;
		char text[96];
	} recent[64];
};

/* A tracepoint's text is not known yet: these return the place in `out` where it belongs. */
size_t pdx_event_line_write_text(const struct pdx_event_line *line, struct pdx_line_start *start,
				 struct pdx_out *out);
size_t pdx_event_line_write_json(const struct pdx_event_line *line, struct pdx_out *out);

#endif
