#include "profile/store/packed_counts.h"

#include <zstd.h>

#include "base/sort.h"
#include "profile/store/format.h"

enum { FAST_COMPRESSION = 1 };

/* Blocks of rows, each a zstd frame. */
struct pack {
	struct pack_key {
		uint32_t table, context;
	} key;
	char *frames;
	size_t size, unpacked_size;
	size_t rows, distinct_rows; /* the second, when they were last added up */
};

static uint64_t key_of(const void *row, unsigned level)
{
	return ((const uint64_t *)row)[level];
}

static int compare_keys(const uint64_t *a, const uint64_t *b, size_t keys)
{
	for (size_t i = 0; i < keys; i++)
		if (a[i] != b[i])
			return PDX_COMPARE(a[i], b[i]);
	return 0;
}

/* Rows that come from a file are mostly in order already. */
static bool sort_rows(pdx_words *rows, size_t width, size_t keys)
{
	for (size_t at = width; at < rows->count; at += width)
		if (compare_keys(rows->items + at - width, rows->items + at, keys) > 0)
			return pdx_sort(rows->items, rows->count / width, width * sizeof(uint64_t),
					(unsigned)keys, key_of);
	return true;
}

bool pdx_counts_add_up(enum pdx_saved_table table, pdx_words *rows)
{
	size_t width = pdx_saved_layout(table)->width, keys = pdx_saved_layout(table)->keys;
	size_t kept = 0;

	if (!sort_rows(rows, width, keys))
		return false;
	for (size_t at = 0; at < rows->count; at += width) {
		const uint64_t *row = rows->items + at;

		if (!kept || compare_keys(rows->items + kept - width, row, keys)) {
			memmove(rows->items + kept, row, width * sizeof(*row));
			kept += width;
			continue;
		}
		for (size_t i = keys; i < width; i++)
			rows->items[kept - width + i] =
				pdx_saturating_add(rows->items[kept - width + i], row[i]);
	}
	rows->count = kept;
	return true;
}

static bool append(struct pdx_packed_counts *counts, struct pack *pack, const uint64_t *rows,
		   size_t count)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out bytes = pdx_out_to_memory();

	pdx_put_block(&bytes, pdx_saved_layout(pack->key.table), rows, count);

	size_t unpacked_size = bytes.used, room = ZSTD_compressBound(unpacked_size);
	char *frame = pdx_out_reserve(&bytes, room);

	if (!frame || bytes.failure)
		return false;

	size_t size = ZSTD_compressCCtx(counts->compressor, frame, room, bytes.bytes, unpacked_size,
					FAST_COMPRESSION);
	char *frames = ZSTD_isError(size) ? NULL : realloc(pack->frames, pack->size + size);

	if (!frames)
		return false;
	memcpy(frames + pack->size, frame, size);
	pack->frames = frames;
	pack->size += size;
	pack->unpacked_size += unpacked_size;
	pack->rows += count;
	return true;
}

static bool unpack(struct pdx_packed_counts *counts, struct pack *pack, pdx_words *rows)
{
	uint8_t *bytes = malloc(pack->unpacked_size);

	if (!bytes)
		return false;

	struct pdx_byte_source source = { .next = bytes, .end = bytes + pack->unpacked_size };
	bool done = ZSTD_decompressDCtx(counts->decompressor, bytes, pack->unpacked_size,
					pack->frames, pack->size) == pack->unpacked_size;

	while (done && pdx_bytes_left(&source))
		done = pdx_take_block(&source, pdx_saved_layout(pack->key.table), PDX_SAVED_VERSION,
				      rows);
	free(bytes);
	free(pack->frames);
	*pack = (struct pack){ .key = pack->key };
	return done;
}

static bool add_up(struct pdx_packed_counts *counts, struct pack *pack)
{
	pdx_words rows = { 0 };
	bool done = unpack(counts, pack, &rows) && pdx_counts_add_up(pack->key.table, &rows) &&
		    append(counts, pack, rows.items,
			   rows.count / pdx_saved_layout(pack->key.table)->width);

	pack->distinct_rows = pack->rows;
	pdx_vec_fini(&rows);
	return done;
}

/* Adding up only when the rows have trebled keeps the work in step with the input. */
static bool add_to_context(struct pdx_packed_counts *counts, enum pdx_saved_table table,
			   const uint64_t *rows, size_t count)
{
	struct pack *pack =
		pdx_map_insert(&counts->packs, &(struct pack_key){ table, (uint32_t)*rows }, NULL);

	if (!pack || !append(counts, pack, rows, count))
		return false;
	pack->distinct_rows = PDX_MAX(pack->distinct_rows, count);
	return pack->rows <= 3 * pack->distinct_rows || add_up(counts, pack);
}

bool pdx_packed_counts_add(struct pdx_packed_counts *counts, enum pdx_saved_table table,
			   pdx_words *rows)
{
	size_t width = pdx_saved_layout(table)->width;

	if (!counts->packs.entry_size)
		*counts = (struct pdx_packed_counts){ PDX_MAP(struct pack), ZSTD_createCCtx(),
						      ZSTD_createDCtx() };
	if (!counts->compressor || !counts->decompressor || !sort_rows(rows, width, 1))
		return false;
	for (size_t start = 0, end = 0; start < rows->count; start = end) {
		while (end < rows->count && rows->items[end] == rows->items[start])
			end += width;
		if (!add_to_context(counts, table, rows->items + start, (end - start) / width))
			return false;
	}
	return true;
}

bool pdx_packed_counts_take(struct pdx_packed_counts *counts, enum pdx_saved_table table,
			    uint32_t context, pdx_words *rows)
{
	struct pack *pack = pdx_map_find(&counts->packs, &(struct pack_key){ table, context });

	rows->count = 0;
	return !pack || unpack(counts, pack, rows);
}

void pdx_packed_counts_fini(struct pdx_packed_counts *counts)
{
	pdx_map_each (struct pack, pack, &counts->packs)
		free(pack->frames);
	pdx_map_fini(&counts->packs);
	ZSTD_freeCCtx(counts->compressor);
	ZSTD_freeDCtx(counts->decompressor);
}
