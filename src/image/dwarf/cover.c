#include "image/dwarf/cover.h"

#include "base/bisect.h"

bool pdx_cover_add(struct pdx_cover *cover, uint64_t start, uint64_t end, uint32_t rank)
{
	return start >= end ||
	       pdx_vec_push(&cover->added, (struct pdx_ranked_range){ start, end, rank });
}

static int compare_edges(const void *a, const void *b)
{
	return PDX_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t edges_up_to(const struct pdx_cover *cover, uint64_t address)
{
	return pdx_bisect(i, 0, cover->edges.count, cover->edges.items[i] <= address);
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
	if (!pdx_vec_reserve(&cover->edges, leaves))
		return false;
	cover->ranks = calloc(2 * leaves, sizeof(*cover->ranks));
	if (!cover->ranks)
		return false;
	pdx_vec_each (range, &cover->added) {
		cover->edges.items[cover->edges.count++] = range->start;
		cover->edges.items[cover->edges.count++] = range->end;
	}
	pdx_vec_sort(&cover->edges, compare_edges);
	pdx_vec_each (range, &cover->added) {
		size_t low = leaves + edges_up_to(cover, range->start) - 1;
		size_t high = leaves + edges_up_to(cover, range->end) - 1;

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
	size_t before = edges_up_to(cover, address);

	return before ? pdx_cover_after_edge(cover, before - 1) : 0;
}

void pdx_cover_fini(struct pdx_cover *cover)
{
	pdx_vec_fini(&cover->added);
	pdx_vec_fini(&cover->edges);
	free(cover->ranks);
	cover->ranks = NULL;
}
