#include "pt/splice.h"

#include "pt/packet/packet.h"

/* perf and the kernel pad trace to a multiple of 8 bytes, and do not say by how much. */
enum { MOST_PADDING = 7 };
/*
 * A processor pads with a few dozen zeros at most. Where it has only one output region, as on
 * Broadwell, the kernel adds up to 512. Neither is read out without any other packet.
 */
enum { LONG_ZEROS = 768, LONG_ZEROS_ALONE = 64 };
/* Bounds the search for an overlap in a trace that repeats itself. */
enum { MOST_FULL_COMPARISONS = 64, QUICK_COMPARISON = 64 };

static size_t trailing_zeros(const struct pdx_pt_chunk *chunk)
{
	size_t zeros = 0;

	while (zeros < MOST_PADDING && zeros < chunk->size &&
	       !chunk->bytes[chunk->size - 1 - zeros])
		zeros++;
	return zeros;
}

static void drop_front(struct pdx_pt_chunk *chunk, size_t size)
{
	chunk->bytes += size;
	chunk->size -= size;
	chunk->position += size;
	chunk->offset += size;
}

static void add_fault(struct pdx_pt_fault *fault, uint64_t amount, uint64_t offset)
{
	fault->offset = fault->amount ? PDX_MIN(fault->offset, offset) : offset;
	fault->amount += amount;
}

/* Moves the first bytes of a chunk to `spliced`, and leaves a gap in place of the zeros after. */
static bool split(struct pdx_pt_stream *spliced, struct pdx_pt_chunk *chunk, size_t size,
		  size_t zeros)
{
	struct pdx_pt_chunk before = *chunk;

	before.size = size;
	before.padding = zeros;
	drop_front(chunk, size + zeros);
	chunk->consecutive = false;
	return !(size + zeros) || pdx_vec_push(&spliced->chunks, before);
}

/* Gives the stream its spliced chunks, unless memory ran out on the way. */
static bool replace_chunks(struct pdx_pt_stream *stream, struct pdx_pt_stream *spliced, bool whole)
{
	pdx_vec_fini(whole ? &stream->chunks : &spliced->chunks);
	if (whole)
		stream->chunks = spliced->chunks;
	return whole;
}

/* The length of the first long stretch of zeros from *start on, and its start; 0 if none. */
static size_t find_zeros(const struct pdx_pt_chunk *chunk, size_t *start)
{
	size_t least = PDX_MAX(PDX_MIN(chunk->size, LONG_ZEROS), LONG_ZEROS_ALONE);

	/* Such a stretch holds one of these probes, so most of the trace stays unread. */
	for (size_t probe = *start + least - 1; probe < chunk->size; probe += least) {
		size_t first = probe, end = probe;

		while (end < chunk->size && !chunk->bytes[end])
			end++;
		while (end > probe && first > *start && !chunk->bytes[first - 1])
			first--;
		if (end - first >= least) {
			*start = first;
			return end - first;
		}
	}
	return 0;
}

/* At either end of a snapshot, zeros are the part of the buffer that was not yet used. */
static bool split_at_zeros(struct pdx_pt_stream *spliced, struct pdx_pt_chunk chunk, bool snapshot,
			   struct pdx_pt_losses *losses)
{
	for (size_t start = 0, zeros; (zeros = find_zeros(&chunk, &start));) {
		bool at_edge = start + zeros == chunk.size || (!start && !chunk.consecutive);

		if (snapshot && at_edge) {
			start += zeros;
			continue;
		}
		add_fault(&losses->zeroed_bytes, zeros, chunk.offset + start);
		if (!split(spliced, &chunk, start, zeros))
			return false;
		start = 0;
	}
	return pdx_vec_push(&spliced->chunks, chunk);
}

static bool cut_out_zeros(struct pdx_pt_stream *stream, bool snapshots,
			  struct pdx_pt_losses *losses)
{
	struct pdx_pt_stream spliced = { 0 };
	bool whole = true;

	pdx_vec_each (chunk, &stream->chunks)
		whole = whole && split_at_zeros(&spliced, *chunk, snapshots, losses);
	return replace_chunks(stream, &spliced, whole);
}

/* The next chunk's offset tells how much of this one is padding. */
static void join_buffers(struct pdx_pt_chunk *chunk, struct pdx_pt_chunk *next,
			 struct pdx_pt_losses *losses)
{
	uint64_t end = chunk->position + chunk->size, excess = end - next->position;

	next->consecutive = excess <= trailing_zeros(chunk);
	if (next->consecutive) {
		chunk->padding = (size_t)excess;
		chunk->size -= chunk->padding;
	} else if (next->position > end) {
		losses->missing_bytes += next->position - end;
	} else {
		add_fault(&losses->steps_back, 1, next->offset);
	}
}

/* Appends a chunk to `spliced`, split at the truncations from *next on that lie in it. */
static bool split_at_truncations(struct pdx_pt_stream *spliced, struct pdx_pt_chunk chunk,
				 const struct pdx_pt_announced *announced, size_t *next)
{
	for (; *next < announced->truncations.count; ++*next) {
		uint64_t offset = PDX_MAX(announced->truncations.items[*next], chunk.position);

		if (offset >= chunk.position + chunk.size)
			break;
		if (!split(spliced, &chunk, (size_t)(offset - chunk.position), 0))
			return false;
	}
	return pdx_vec_push(&spliced->chunks, chunk);
}

/* What was announced before the first chunk and after the last. */
static uint64_t missing_at_ends(const struct pdx_pt_stream *stream,
				const struct pdx_pt_announced *announced)
{
	if (!stream->chunks.count)
		return announced->end - announced->start;

	const struct pdx_pt_chunk *last = pdx_vec_last(&stream->chunks);
	uint64_t start = PDX_MIN(stream->chunks.items[0].position, announced->end);
	uint64_t end = PDX_MAX(last->position + last->size, announced->start);
	uint64_t before = start - PDX_MIN(start, announced->start);
	uint64_t after = announced->end - PDX_MIN(end, announced->end);

	/* Some recorders read only whole words. */
	return before + (after > MOST_PADDING ? after : 0);
}

bool pdx_pt_splice_buffers(struct pdx_pt_stream *stream, const struct pdx_pt_announced *announced,
			   struct pdx_pt_losses *losses)
{
	struct pdx_pt_stream spliced = { 0 };
	size_t next = 0;
	bool whole = true;

	losses->missing_bytes += missing_at_ends(stream, announced);
	for (size_t i = 1; i < stream->chunks.count; i++)
		join_buffers(&stream->chunks.items[i - 1], &stream->chunks.items[i], losses);
	pdx_vec_each (chunk, &stream->chunks)
		whole = whole && split_at_truncations(&spliced, *chunk, announced, &next);
	return replace_chunks(stream, &spliced, whole) && cut_out_zeros(stream, false, losses);
}

/*
 * Where the later snapshot passes the end of the earlier one, given without its padding; 0 if
 * they share nothing. Its first PSB must start a stretch that is the same in both up to that end.
 */
static size_t overlap(const uint8_t *earlier, size_t size, const struct pdx_pt_chunk *later)
{
	const uint8_t *start = pdx_pt_find_psb(later->bytes, later->size), *end = earlier + size;
	size_t left = start ? later->size - (size_t)(start - later->bytes) : 0;
	unsigned comparisons = 0;

	for (const uint8_t *psb = earlier; left && comparisons < MOST_FULL_COMPARISONS &&
					   (psb = pdx_pt_find_psb(psb, (size_t)(end - psb)));
	     psb += PDX_PT_PSB_SIZE) {
		size_t shared = (size_t)(end - psb);

		if (shared > left || memcmp(psb, start, PDX_MIN(shared, QUICK_COMPARISON)) != 0)
			continue;
		if (memcmp(psb, start, shared) == 0)
			return (size_t)(start - later->bytes) + shared;
		comparisons++;
	}
	return 0;
}

/* Whether the later snapshot holds all that can be decoded of the earlier one. */
static bool contains(const struct pdx_pt_chunk *later, const uint8_t *earlier, size_t size)
{
	const uint8_t *psb = pdx_pt_find_psb(earlier, size), *start = psb ? psb : earlier;

	return memmem(later->bytes, later->size, start, size - (size_t)(start - earlier));
}

/* Removes what two snapshots share. False if nothing of the earlier one is needed. */
static bool join_snapshots(struct pdx_pt_chunk *earlier, struct pdx_pt_chunk *later)
{
	size_t size = earlier->size - trailing_zeros(earlier);
	size_t repeated = overlap(earlier->bytes, size, later);

	if (!repeated)
		return !size || !contains(later, earlier->bytes, size);
	/* Those of the zeros that were trace come again in the later one. */
	earlier->size = size;
	drop_front(later, repeated);
	later->consecutive = true;
	return true;
}

bool pdx_pt_splice_snapshots(struct pdx_pt_stream *stream, struct pdx_pt_losses *losses)
{
	struct pdx_pt_chunk *chunks = stream->chunks.items;

	if (!stream->chunks.count)
		return true;

	size_t kept = stream->chunks.count - 1;

	/* Backwards, so that each snapshot is compared with the whole of those before. */
	for (size_t i = kept; i--;)
		if (join_snapshots(&chunks[i], &chunks[kept]))
			chunks[--kept] = chunks[i];
	stream->chunks.count -= kept;
	memmove(chunks, chunks + kept, stream->chunks.count * sizeof(*chunks));
	return cut_out_zeros(stream, true, losses);
}
