/* The basic blocks of one function, and where each can lead, as read from its code. */
#ifndef PDX_CODE_FUNCTION_GRAPH_H
#define PDX_CODE_FUNCTION_GRAPH_H

#include "base/vec.h"
#include "image/image.h"

#define PDX_NO_BLOCK UINT32_MAX

/* A larger function is not decoded as a whole. */
enum { PDX_MOST_FUNCTION_SIZE = 16 << 20 };

struct pdx_basic_block {
	uint64_t start, last; /* the addresses of its first and last instructions */
	uint32_t first_successor, successor_count;
	bool falls_through; /* into the next block */
};

/* Zeroed, it is empty. Calls end no block, unless they are known not to return. */
struct pdx_function_graph {
	uint64_t end;
	PDX_VEC(struct pdx_basic_block)
	blocks; /* by address, without gaps; the first is the entry */
	PDX_VEC(uint32_t) successors;
};

/* Fills an empty graph. It stays empty if the code cannot be read. False if memory ran out. */
bool pdx_function_graph_read(struct pdx_function_graph *graph, struct pdx_image *image,
			     unsigned bits, uint64_t start, uint64_t size);
void pdx_function_graph_fini(struct pdx_function_graph *graph);

/* The block that holds an address, or PDX_NO_BLOCK. */
uint32_t pdx_function_graph_find(const struct pdx_function_graph *graph, uint64_t address);

#endif
