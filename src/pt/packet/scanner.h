/*
 * Reads the packets of a stream in order, joining those that are cut across chunks, and expanding
 * compressed addresses. A scanner is a plain value: copy it to look ahead.
 */
#ifndef PDX_PT_PACKET_SCANNER_H
#define PDX_PT_PACKET_SCANNER_H

#include "pt/packet/packet.h"
#include "pt/trace.h"

/* A fast path may take whole packets from [next, end) itself, if it keeps last_ip up to date. */
struct pdx_pt_scanner {
	const uint8_t *next, *end;
	const struct pdx_pt_chunk *chunk, *last_chunk;
	uint64_t last_ip;
	unsigned item_size; /* of the open PEBS block, or 0 */
};

/* Starts at a byte of one of the stream's chunks. */
struct pdx_pt_scanner pdx_pt_scanner(const struct pdx_pt_stream *stream, size_t chunk, size_t byte);

static inline uint64_t pdx_pt_scanner_position(const struct pdx_pt_scanner *scanner)
{
	return scanner->chunk->position + (uint64_t)(scanner->next - scanner->chunk->bytes);
}

/* Where it is in the capture, for messages. */
static inline uint64_t pdx_pt_scanner_offset(const struct pdx_pt_scanner *scanner)
{
	return scanner->chunk->offset + (uint64_t)(scanner->next - scanner->chunk->bytes);
}

/* Takes the next packet. After PDX_PT_GAP the scanner is at the start of the later chunk. */
void pdx_pt_scan(struct pdx_pt_scanner *scanner, struct pdx_pt_packet *packet);

/*
 * Moves up to the next PSB, and returns the bytes passed. If none comes before a gap or the end,
 * it stops there instead, and the next packet says so.
 */
uint64_t pdx_pt_skip_to_psb(struct pdx_pt_scanner *scanner);

/*
 * Whether the PSB ahead is followed by the execution mode, so that a decoder needs nothing that
 * came before. While tracing is off it need not be, and nor does the mode come when tracing
 * resumes.
 */
bool pdx_pt_psb_tells_mode(struct pdx_pt_scanner ahead);

#endif
