/* Turns the buffers that a recorder wrote for one stream into chunks that follow each other. */
#ifndef PDX_PT_SPLICE_H
#define PDX_PT_SPLICE_H

#include "pt/trace.h"

/* What AUX records say of a stream, in offsets in the kernel's AUX buffer. */
struct pdx_pt_announced {
	uint64_t start, end;	       /* of all that was written; both 0 if none says */
	PDX_VEC(uint64_t) truncations; /* in order */
};

/* How much of one fault the streams have, and the offset in the capture of the first. */
struct pdx_pt_fault {
	uint64_t amount, offset;
};

struct pdx_pt_losses {
	uint64_t missing_bytes;
	struct pdx_pt_fault zeroed_bytes, steps_back;
};

/*
 * For a continuous recording, whose chunks have their offsets in the AUX buffer as positions.
 * Takes the padding off, breaks the stream where trace was lost, and adds to `losses`.
 * The stream may have no chunk. False if memory ran out.
 */
bool pdx_pt_splice_buffers(struct pdx_pt_stream *stream, const struct pdx_pt_announced *announced,
			   struct pdx_pt_losses *losses);

/* The same for snapshots and samples, of which it keeps each byte once. */
bool pdx_pt_splice_snapshots(struct pdx_pt_stream *stream, struct pdx_pt_losses *losses);

#endif
