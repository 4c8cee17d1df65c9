/* Turns the buffers that a recorder wrote for one stream into chunks that follow each other. */
#ifndef PDX_PT_SPLICE_H
#define PDX_PT_SPLICE_H

#include "pt/trace.h"

/* Offsets in the kernel's AUX buffer, in order. */
struct pdx_pt_losses {
	PDX_VEC(uint64_t) offsets;
};

/*
 * For a continuous recording, whose chunks have their offsets in the AUX buffer as positions.
 * Takes the padding off, and breaks the stream where offsets jump or trace was lost.
 * False if memory ran out.
 */
bool pdx_pt_splice_buffers(struct pdx_pt_stream *stream, const struct pdx_pt_losses *losses);

/* For snapshots and samples: removes from each chunk what the one before holds too. */
void pdx_pt_splice_snapshots(struct pdx_pt_stream *stream);

#endif
