/*
 * How often each branch of a block graph was taken, and to where.
 *
 * Counts are kept apart by group, a number whose meaning is the caller's, such as a thread.
 * Like the graph, they belong to one thread.
 */
#ifndef PDX_CODE_EDGES_H
#define PDX_CODE_EDGES_H

#include "code/graph.h"

/* Stands for a block's index where a branch left the code that was being recorded. */
#define PDX_UNKNOWN_TARGET UINT32_MAX

struct pdx_edge_count {
	struct pdx_code_edge_key {
		uint32_t from, to; /* the indices of the branch's block and of its target's */
		uint32_t group;
	} key;
	uint64_t count;
};

enum { PDX_RECENT_EDGE_BITS = 13 };

struct pdx_edges {
	struct pdx_map counts; /* of struct pdx_edge_count */
	/* Guesses at where an edge is in `counts`. Each is checked, so none is ever stale. */
	uint32_t recent[1 << PDX_RECENT_EDGE_BITS];
	bool out_of_memory; /* an edge could not be added */
};

/* The edges start zeroed. Finish them with pdx_map_fini() on `counts`. */
static inline void pdx_edges_init(struct pdx_edges *edges)
{
	edges->counts = PDX_MAP(struct pdx_edge_count);
}

/* The part of pdx_edges_add() that is not inlined. Returns the edge's index in `counts`. */
uint32_t pdx_edges_insert(struct pdx_edges *edges, struct pdx_code_edge_key key, uint64_t count);

static inline void pdx_edges_add(struct pdx_edges *edges, struct pdx_code_edge_key key,
				 uint64_t count)
{
	uint32_t hash = key.from * UINT32_C(0x9e3779b1) + key.to * UINT32_C(0x85ebca6b);
	uint32_t *recent = &edges->recent[hash >> (32 - PDX_RECENT_EDGE_BITS)];

	if (PDX_LIKELY(*recent < edges->counts.count)) {
		struct pdx_edge_count *known =
			(struct pdx_edge_count *)(void *)edges->counts.entries + *recent;

		if (PDX_LIKELY(known->key.from == key.from && known->key.to == key.to &&
			       known->key.group == key.group)) {
			known->count += count;
			return;
		}
	}
	*recent = pdx_edges_insert(edges, key, count);
}

/* An edge in image addresses, which need no graph. */
struct pdx_code_edge {
	const struct pdx_binary *from_binary;
	const struct pdx_binary *to_binary; /* NULL, with `to` 0, if unmapped or unknown */
	uint64_t from, to;		    /* the branch instruction and its target */
	unsigned bits;
	enum pdx_branch_kind kind; /* a call to the next instruction is a jump */
};

struct pdx_code_edge pdx_edge_of(const struct pdx_graph *graph, struct pdx_code_edge_key key);

#endif
