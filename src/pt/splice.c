#include "pt/splice.h"

#include "pt/packet/packet.h"

/* perf and the kernel pad trace to a multiple of 8 bytes, and do not say by how much. */
enum { MOST_PADDING = 7 };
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

/* The next chunk's offset tells how much of this one is padding. */
static void join_buffers(struct pdx_pt_chunk *chunk, struct pdx_pt_chunk *next)
{
	uint64_t excess = chunk->position + chunk->size - next->position;

	next->consecutive = excess <= trailing_zeros(chunk);
	if (next->consecutive) {
		chunk->padding = (size_t)excess;
		chunk->size -= chunk->padding;
	}
}

/* Appends a chunk to `spliced`, split at the losses from *loss on that lie in it. */
static bool split_at_losses(struct pdx_pt_stream *spliced, struct pdx_pt_chunk chunk,
			    const struct pdx_pt_losses *losses, size_t *loss)
{
	for (; *loss < losses->offsets.count; ++*loss) {
		uint64_t offset = losses->offsets.items[*loss];
		struct pdx_pt_chunk before = chunk;

		if (offset >= chunk.position + chunk.size)
			break;
		if (offset > chunk.position) {
			before.size = (size_t)(offset - chunk.position);
			before.padding = 0;
			if (!pdx_vec_push(&spliced->chunks, before))
				return false;
			drop_front(&chunk, before.size);
		}
		chunk.consecutive = false;
		chunk.after_loss = true;
	}
	return pdx_vec_push(&spliced->chunks, chunk);
}

bool pdx_pt_splice_buffers(struct pdx_pt_stream *stream, const struct pdx_pt_losses *losses)
{
	struct pdx_pt_stream spliced = { .cpu = stream->cpu, .tid = stream->tid };
	size_t loss = 0;

	for (size_t i = 1; i < stream->chunks.count; i++)
		join_buffers(&stream->chunks.items[i - 1], &stream->chunks.items[i]);
	if (!losses->offsets.count)
		return true;
	pdx_vec_each (chunk, &stream->chunks) {
		if (!split_at_losses(&spliced, *chunk, losses, &loss)) {
			pdx_vec_fini(&spliced.chunks);
			return false;
		}
	}
	pdx_vec_fini(&stream->chunks);
	*stream = spliced;
	return true;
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

void pdx_pt_splice_snapshots(struct pdx_pt_stream *stream)
{
	/* Backwards, so that each snapshot is compared with the whole of the one before. */
	for (size_t i = stream->chunks.count; i-- > 1;) {
		struct pdx_pt_chunk *later = &stream->chunks.items[i], *earlier = later - 1;
		size_t zeros = trailing_zeros(earlier);
		size_t repeated = overlap(earlier->bytes, earlier->size - zeros, later);

		if (!repeated)
			continue;
		/* Those of the zeros that were trace come again in the later one. */
		earlier->size -= zeros;
		drop_front(later, repeated);
		later->consecutive = true;
	}
}
