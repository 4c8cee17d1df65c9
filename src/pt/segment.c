#include "pt/segment.h"

/* Moves to the first PSB at or after a position. False if there is none. */
static bool seek_psb(struct pdx_pt_scanner *scanner, const struct pdx_pt_stream *stream,
		     uint64_t position)
{
	for (const struct pdx_pt_chunk *chunk = scanner->chunk; chunk <= scanner->last_chunk;
	     chunk++) {
		if (position >= chunk->position + chunk->size)
			continue;
		*scanner = pdx_pt_scanner(
			stream, (size_t)(chunk - stream->chunks.items),
			(size_t)(PDX_MAX(position, chunk->position) - chunk->position));
		pdx_pt_skip_to_psb(scanner);
		if (scanner->next != scanner->end)
			return true;
		chunk = scanner->chunk;
	}
	return false;
}

static bool seek_cut(struct pdx_pt_scanner *scanner, const struct pdx_pt_stream *stream,
		     size_t size)
{
	for (uint64_t distance = size;
	     seek_psb(scanner, stream, pdx_pt_scanner_position(scanner) + distance);
	     distance = PDX_PT_PSB_SIZE)
		if (pdx_pt_psb_tells_mode(*scanner))
			return true;
	return false;
}

static bool cut_stream(const struct pdx_pt_stream *stream, size_t size,
		       struct pdx_pt_segments *segments)
{
	struct pdx_pt_scanner scanner = pdx_pt_scanner(stream, 0, 0);

	for (bool more = true; more;) {
		struct pdx_pt_segment segment = { stream, scanner, UINT64_MAX };

		more = seek_cut(&scanner, stream, size);
		if (more)
			segment.end = pdx_pt_scanner_position(&scanner);
		if (!pdx_vec_push(&segments->list, segment))
			return false;
	}
	return true;
}

bool pdx_pt_cut_segments(const struct pdx_pt_trace *trace, size_t size,
			 struct pdx_pt_segments *segments)
{
	pdx_vec_each (stream, &trace->streams)
		if (!cut_stream(stream, size, segments))
			return false;
	return true;
}

bool pdx_pt_segment_next(struct pdx_pt_segment_reader *reader, struct pdx_pt_packet *packet,
			 struct pdx_pt_meaning *meaning)
{
	if (reader->done)
		return false;
	if (!reader->synced && !reader->rules.in_psb)
		reader->skipped += pdx_pt_skip_to_psb(&reader->scanner);
	pdx_pt_scan(&reader->scanner, packet);
	if (packet->position > reader->end && !reader->rules.in_psb)
		return false;
	pdx_pt_rules_take(&reader->rules, packet, &reader->scanner, meaning);
	reader->synced = packet->kind < PDX_PT_BAD;
	reader->done = packet->kind == PDX_PT_END;
	/* If another packet ends the next segment's PSB+, that one is the next segment's too. */
	if (meaning->ends_psb && packet->position > reader->end) {
		*packet = (struct pdx_pt_packet){ .kind = PDX_PT_PSBEND };
		*meaning = (struct pdx_pt_meaning){ .ends_psb = true, .psb_ip = meaning->psb_ip };
		reader->done = true;
	}
	return true;
}
