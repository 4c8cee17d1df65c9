#include "image/jit/perf_map.h"

#include <pthread.h>

#include "base/arena.h"
#include "base/bisect.h"
#include "base/map.h"
#include "base/number.h"
#include "image/dwarf/cover.h"
#include "image/jit/jit.h"

/* A number in hex, and the blanks that must follow it. */
static bool take_field(struct pdx_span *line, uint64_t *value)
{
	if (pdx_span_length(*line) > 2 && line->start[0] == '0' && (line->start[1] | 0x20) == 'x')
		line->start += 2;
	if (!pdx_scan_number(&line->start, line->end, 16, value))
		return false;

	const char *blanks = line->start;

	*line = pdx_span_trim(*line);
	return line->start > blanks;
}

/* Leaves the name in the line, which has been trimmed. */
static bool take_extent(struct pdx_span *line, struct pdx_extent *extent)
{
	return take_field(line, &extent->start) && take_field(line, &extent->size) &&
	       extent->size <= UINT32_MAX && extent->start + extent->size >= extent->start;
}

/* A line's rank is its offset + 1, so the last one wins. */
static enum pdx_status rank_lines(struct pdx_perf_map *map, struct pdx_cover *lines,
				  struct pdx_error *err)
{
	struct pdx_span text = pdx_span_skip_bom(pdx_file_text(&map->file)), line;
	bool any = false;

	for (size_t number = 1; pdx_next_line(&text, &line); number++) {
		uint32_t offset = (uint32_t)(line.start - (const char *)map->file.bytes);
		struct pdx_extent extent;

		line = pdx_span_trim(line);
		if (line.start == line.end)
			continue;
		if (!take_extent(&line, &extent)) {
			map->first_bad_line = map->bad_lines++ ? map->first_bad_line : number;
			continue;
		}
		if (!pdx_cover_add(lines, extent.start, extent.start + extent.size, offset + 1))
			return pdx_fail_memory(err);
		any = true;
	}
	if (map->bad_lines && !any)
		return pdx_fail(err, PDX_MALFORMED,
				"it is no perf map: no line is START SIZE NAME");
	return pdx_cover_seal(lines) ? PDX_OK : pdx_fail_memory(err);
}

/* Returns their number. Without an array, it only counts. */
static size_t cut_pieces(const struct pdx_cover *lines, struct pdx_perf_map_piece *pieces)
{
	const uint64_t *edges = lines->edges.items;
	uint32_t previous = 0;
	size_t count = 0;

	for (size_t i = 0; i + 1 < lines->edges.count; i++) {
		if (edges[i] == edges[i + 1])
			continue;

		uint32_t rank = pdx_cover_after_edge(lines, i);

		if (rank && rank != previous && pieces)
			pieces[count] = (struct pdx_perf_map_piece){ edges[i], 0, rank - 1 };
		count += rank && rank != previous;
		if (rank && pieces)
			pieces[count - 1].size += (uint32_t)(edges[i + 1] - edges[i]);
		previous = rank;
	}
	return count;
}

enum pdx_status pdx_perf_map_read(struct pdx_perf_map *map, const struct pdx_file *file,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_cover_fini) struct pdx_cover lines = { 0 };

	if (file->size >= UINT32_MAX)
		return pdx_fail(err, PDX_TOO_LARGE, "it is 4 GiB or larger");
	map->file = *file;
	PDX_TRY(rank_lines(map, &lines, err));
	if (map->drops_pages)
		pdx_file_drop_pages(file);

	size_t count = cut_pieces(&lines, NULL);

	if (!pdx_vec_reserve(&map->pieces, count))
		return pdx_fail_memory(err);
	map->pieces.count = cut_pieces(&lines, map->pieces.items);
	return PDX_OK;
}

void pdx_perf_map_fini(struct pdx_perf_map *map)
{
	pdx_vec_fini(&map->pieces);
}

const struct pdx_perf_map_piece *pdx_perf_map_at(const struct pdx_perf_map *map, uint64_t address,
						 uint64_t *start, uint64_t *end)
{
	const struct pdx_perf_map_piece *pieces = map->pieces.items;
	size_t next = pdx_bisect(i, 0, map->pieces.count, pieces[i].start <= address);

	*start = next ? pieces[next - 1].start + pieces[next - 1].size : 0;
	*end = next < map->pieces.count ? pieces[next].start : UINT64_MAX;
	if (address >= *start)
		return NULL;
	*end = *start;
	*start = pieces[next - 1].start;
	return &pieces[next - 1];
}

struct named_line {
	uint32_t key; /* its offset */
	struct pdx_symbol symbol;
};

struct map_image {
	struct pdx_image image;
	const struct pdx_perf_map *map;
	pthread_mutex_t lock;
	struct pdx_map lines;
	struct pdx_arena names;
};

/* A line that no longer has the address names nothing: another process has rewritten the file. */
static void read_name(struct map_image *self, uint64_t address, struct named_line *named)
{
	struct pdx_span text = pdx_file_text(&self->map->file), line = { 0 };
	struct pdx_extent extent;

	text.start += named->key;
	pdx_next_line(&text, &line);
	line = pdx_span_trim(line);
	if (take_extent(&line, &extent) && address - extent.start < extent.size) {
		named->symbol = (struct pdx_symbol){ pdx_arena_copy(&self->names, line.start,
								    pdx_span_length(line)),
						     extent.start, extent.size, NULL };
		if (!named->symbol.name)
			self->image.out_of_memory = true;
	}
	if (self->map->drops_pages)
		pdx_file_drop_pages(&self->map->file);
}

static bool find_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol)
{
	struct map_image *self = (struct map_image *)image;
	uint64_t start, end;
	const struct pdx_perf_map_piece *piece = pdx_perf_map_at(self->map, address, &start, &end);
	bool added;

	if (!piece)
		return false;
	pthread_mutex_lock(&self->lock);

	struct named_line *named = pdx_map_insert(&self->lines, &piece->offset, &added);

	if (!named)
		image->out_of_memory = true;
	else if (added)
		read_name(self, address, named);

	bool found = named && named->symbol.name && *named->symbol.name;

	if (found)
		*symbol = named->symbol;
	pthread_mutex_unlock(&self->lock);
	return found;
}

static const char *debug_problem(struct pdx_image *image)
{
	(void)image;
	return PDX_JIT_WITHOUT_LINES;
}

static void free_image(struct pdx_image *image)
{
	struct map_image *self = (struct map_image *)image;

	pdx_map_fini(&self->lines);
	pdx_arena_fini(&self->names);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

struct pdx_image *pdx_perf_map_image_new(const struct pdx_perf_map *map)
{
	static const struct pdx_image_kind kind = {
		.symbol = find_symbol,
		.debug_problem = debug_problem,
		.free = free_image,
	};
	struct map_image *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->image.kind = &kind;
	self->map = map;
	self->lines = PDX_MAP(struct named_line);
	pthread_mutex_init(&self->lock, NULL);
	return &self->image;
}
