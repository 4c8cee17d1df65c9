/*
 * perf-PID.map: see formats/perf-map.md. Thousands of processes may each have one, of which samples
 * hit few lines. So only the places of its lines are kept, and a name is read when it is hit.
 */
#ifndef PDX_IMAGE_JIT_PERF_MAP_H
#define PDX_IMAGE_JIT_PERF_MAP_H

#include "base/file.h"
#include "base/vec.h"
#include "image/image_kind.h"

/* Addresses that one line names. */
struct pdx_perf_map_piece {
	uint64_t start;
	uint32_t size, offset;
};

/* Start with a zeroed one. Once read, it is safe to use from many threads. */
struct pdx_perf_map {
	struct pdx_file file;
	PDX_VEC(struct pdx_perf_map_piece) pieces; /* disjoint, and in order */
	size_t bad_lines, first_bad_line;	   /* those were skipped */
	bool drops_pages;			   /* of the file, whenever it has been read */
};

/* Borrows the file. Fails if memory runs out, or if it is no perf map at all. */
enum pdx_status pdx_perf_map_read(struct pdx_perf_map *map, const struct pdx_file *file,
				  struct pdx_error *err);
void pdx_perf_map_fini(struct pdx_perf_map *map);

/* The piece with the address, or NULL. Addresses from *start up to *end have the same answer. */
const struct pdx_perf_map_piece *pdx_perf_map_at(const struct pdx_perf_map *map, uint64_t address,
						 uint64_t *start, uint64_t *end);

/* It borrows the map. NULL if memory ran out. */
struct pdx_image *pdx_perf_map_image_new(const struct pdx_perf_map *map);

#endif
