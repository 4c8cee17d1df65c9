/*
 * Cutting a trace into segments that can be counted independently.
 *
 * A segment starts at a PSB that tells all that a decoder has to remember. Its walker reads on
 * to the end of the next segment's PSB+, whose FUP says where its last instructions stop.
 * The cuts do not depend on the number of threads, so neither does the result.
 */
#ifndef PDX_PT_SEGMENT_H
#define PDX_PT_SEGMENT_H

#include "pt/packet/rules.h"

struct pdx_pt_segment {
	const struct pdx_pt_stream *stream;
	struct pdx_pt_scanner start;
	uint64_t end; /* the position of the next segment's PSB; UINT64_MAX if none follows */
};

struct pdx_pt_segments {
	PDX_VEC(struct pdx_pt_segment) list;
};

/* Each but a stream's last has at least `size` bytes. False if memory ran out. */
bool pdx_pt_cut_segments(const struct pdx_pt_trace *trace, size_t size,
			 struct pdx_pt_segments *segments);

/* Reads a segment's packets for either engine, and deals with what is no part of the flow. */
struct pdx_pt_segment_reader {
	struct pdx_pt_scanner scanner;
	struct pdx_pt_rules rules;
	uint64_t end;
	bool synced; /* the scanner is at the start of a packet */
	bool done;
	uint64_t skipped; /* bytes before a PSB */
};

static inline struct pdx_pt_segment_reader
pdx_pt_segment_reader(const struct pdx_pt_segment *segment, const struct pdx_pt_config *config)
{
	return (struct pdx_pt_segment_reader){ .scanner = segment->start,
					       .rules = pdx_pt_rules(config),
					       .end = segment->end };
}

/* False at the segment's end. After a gap or a bad packet, the next packet is a PSB. */
bool pdx_pt_segment_next(struct pdx_pt_segment_reader *reader, struct pdx_pt_packet *packet,
			 struct pdx_pt_meaning *meaning);

#endif
