#include "image/dwarf/cover.h"

#include "base/bisect.h"
#include "base/sort.h"

bool pdx_cover_add(struct pdx_cover *cover, uint64_t start, uint64_t end, uint32_t rank)
{
	return start >= end ||
	       pdx_vec_push(&cover->added, (struct pdx_ranked_range){ start, end, rank });
}

struct edge {
	uint64_t address, *in_range;
};

static uint64_t address_of(const void *edge, unsigned level)
{
	(void)level;
	return ((const struct edge *)edge)->address;
}

/* Lists the edges in order, and leaves their indices in the ranges. False if memory ran out. */
static bool sort_edges(struct pdx_cover *cover, size_t count)
{
	struct edge *edges = calloc(count, sizeof(*edges)), *next = edges;

	if (!edges)
		return false;
	pdx_vec_each (range, &cover->added) {
		*next++ = (struct edge){ range->start, &range->start };
		*next++ = (struct edge){ range->end, &range->end };
	}

	bool sorted = pdx_sort(edges, count, sizeof(*edges), 1, address_of) &&
		      pdx_vec_reserve(&cover->edges, count);

	for (size_t i = 0; sorted && i < count; i++) {
		cover->edges.items[i] = edges[i].address;
		*edges[i].in_range = i;
	}
	free(edges);
	return sorted;
}

static void raise_rank(uint32_t *rank, uint32_t least)
{
	*rank = PDX_MAX(*rank, least);
}

bool pdx_cover_seal(struct pdx_cover *cover)
{
	size_t leaves = 2 * cover->added.count;

	if (!leaves)
		return true;
	if (!sort_edges(cover, leaves) ||
	    !(cover->ranks = calloc(2 * leaves, sizeof(*cover->ranks))))
		return false;
	cover->edges.count = leaves;
	pdx_vec_each (range, &cover->added) {
		size_t low = leaves + range->start, high = leaves + range->end;

		for (; low < high; low /= 2, high /= 2) {
			if (low % 2)
				raise_rank(&cover->ranks[low++], range->rank);
			if (high % 2)
				raise_rank(&cover->ranks[--high], range->rank);
		}
	}
	pdx_vec_fini(&cover->added);
	return true;
}

uint32_t pdx_cover_after_edge(const struct pdx_cover *cover, size_t edge)
{
	uint32_t rank = 0;

	for (size_t node = cover->edges.count + edge; node; node /= 2)
		raise_rank(&rank, cover->ranks[node]);
	return rank;
}

uint32_t pdx_cover_find(const struct pdx_cover *cover, uint64_t address)
{
	size_t before = pdx_bisect(i, 0, cover->edges.count, cover->edges.items[i] <= address);

	return before ? pdx_cover_after_edge(cover, before - 1) : 0;
}

void pdx_cover_fini(struct pdx_cover *cover)
{
	pdx_vec_fini(&cover->added);
	pdx_vec_fini(&cover->edges);
	free(cover->ranks);
	cover->ranks = NULL;
}
