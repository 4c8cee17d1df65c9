/*
 * Node 1 is the root of the tree, node n has the children 2n and 2n + 1, and the pieces are its
 * leaves. A range is a member of the few nodes that together cover exactly its pieces. The members
 * of a node all overlap, so both their times and their layers are in order.
 */
#include "image/jit/overlay.h"

#include "base/bisect.h"

enum { MOST_NODES = 2 * 32 }; /* two for each level */

static int compare_edges(const void *a, const void *b)
{
	return PDX_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool collect_edges(struct pdx_overlay *overlay)
{
	size_t kept = 0;

	pdx_vec_each (range, &overlay->ranges)
		if (!pdx_vec_push(&overlay->edges, range->start) ||
		    !pdx_vec_push(&overlay->edges, range->end))
			return false;
	pdx_vec_sort(&overlay->edges, compare_edges);
	pdx_vec_each (edge, &overlay->edges)
		if (!kept || *edge != overlay->edges.items[kept - 1])
			overlay->edges.items[kept++] = *edge;
	overlay->edges.count = kept;
	return true;
}

static size_t edges_not_above(const struct pdx_overlay *overlay, uint64_t address)
{
	return pdx_bisect(i, 0, overlay->edges.count, overlay->edges.items[i] <= address);
}

/* 0 for an address below every range. */
static size_t leaf_of(const struct pdx_overlay *overlay, uint64_t address)
{
	size_t edges = edges_not_above(overlay, address);

	return edges ? overlay->edges.count + edges - 1 : 0;
}

static size_t nodes_of(const struct pdx_overlay *overlay, const struct pdx_overlay_range *range,
		       size_t nodes[MOST_NODES])
{
	size_t count = 0;

	for (size_t low = leaf_of(overlay, range->start), high = leaf_of(overlay, range->end);
	     low < high; low /= 2, high /= 2) {
		if (low % 2)
			nodes[count++] = low++;
		if (high % 2)
			nodes[count++] = --high;
	}
	return count;
}

/* The layers in use over all of a node, and anywhere in it. */
struct depth {
	uint32_t everywhere, somewhere;
};

static void assign_layer(struct pdx_overlay_range *range, const size_t *nodes, size_t count,
			 struct depth *depths)
{
	range->layer = 0;
	for (size_t i = 0; i < count; i++) {
		range->layer = PDX_MAX(range->layer, depths[nodes[i]].somewhere);
		for (size_t above = nodes[i] / 2; above; above /= 2)
			range->layer = PDX_MAX(range->layer, depths[above].everywhere);
	}
	for (size_t i = 0; i < count; i++) {
		depths[nodes[i]].everywhere = range->layer + 1;
		for (size_t node = nodes[i]; node && depths[node].somewhere <= range->layer;
		     node /= 2)
			depths[node].somewhere = range->layer + 1;
	}
}

static bool fill_tree(struct pdx_overlay *overlay, size_t node_count, struct depth *depths)
{
	size_t nodes[MOST_NODES];

	pdx_vec_each (range, &overlay->ranges) {
		size_t count = nodes_of(overlay, range, nodes);

		assign_layer(range, nodes, count, depths);
		for (size_t i = 0; i < count; i++)
			overlay->first_member[nodes[i]]++;
	}
	for (size_t node = 1; node <= node_count; node++)
		overlay->first_member[node] += overlay->first_member[node - 1];
	overlay->members = calloc((size_t)overlay->first_member[node_count] + 1, sizeof(uint32_t));
	if (!overlay->members)
		return false;
	/* Filling each node from its end leaves first_member at its start. */
	for (size_t index = overlay->ranges.count; index-- > 0;) {
		size_t count = nodes_of(overlay, &overlay->ranges.items[index], nodes);

		for (size_t i = 0; i < count; i++)
			overlay->members[--overlay->first_member[nodes[i]]] = (uint32_t)index;
	}
	return true;
}

bool pdx_overlay_build(struct pdx_overlay *overlay)
{
	if (overlay->ranges.count > PDX_OVERLAY_LIMIT || !collect_edges(overlay))
		return false;

	size_t node_count = 2 * overlay->edges.count;
	struct depth *depths = calloc(node_count + 1, sizeof(*depths));

	overlay->first_member = calloc(node_count + 1, sizeof(uint32_t));

	bool built = depths && overlay->first_member && fill_tree(overlay, node_count, depths);

	free(depths);
	return built;
}

static const struct pdx_overlay_range *member(const struct pdx_overlay *overlay, size_t index)
{
	return &overlay->ranges.items[overlay->members[index]];
}

/* The first member of a node that is later than time, or in a higher layer. */
static size_t first_beyond(const struct pdx_overlay *overlay, size_t node, uint64_t time,
			   uint32_t layer)
{
	return pdx_bisect(i, overlay->first_member[node], overlay->first_member[node + 1],
			  member(overlay, i)->time <= time && member(overlay, i)->layer <= layer);
}

struct pdx_overlay_hit pdx_overlay_at(const struct pdx_overlay *overlay, uint64_t address,
				      uint64_t time)
{
	size_t edges = edges_not_above(overlay, address), uses = 0;
	struct pdx_overlay_hit hit = {
		.start = edges ? overlay->edges.items[edges - 1] : 0,
		.end = edges < overlay->edges.count ? overlay->edges.items[edges] : UINT64_MAX,
	};

	for (size_t node = leaf_of(overlay, address); node; node /= 2) {
		size_t first = overlay->first_member[node], end = overlay->first_member[node + 1];
		size_t later = first_beyond(overlay, node, time, UINT32_MAX);

		if (later > first && (!hit.range || member(overlay, later - 1) > hit.range))
			hit.range = member(overlay, later - 1);
		if (later < end && (!hit.next || member(overlay, later) < hit.next))
			hit.next = member(overlay, later);
		uses += end - first;
	}
	hit.reused = uses > 1;
	return hit;
}

const struct pdx_overlay_range *pdx_overlay_in_layer(const struct pdx_overlay *overlay,
						     uint64_t address, uint32_t layer)
{
	for (size_t node = leaf_of(overlay, address); node; node /= 2) {
		size_t higher = first_beyond(overlay, node, UINT64_MAX, layer);

		if (higher > overlay->first_member[node] &&
		    member(overlay, higher - 1)->layer == layer)
			return member(overlay, higher - 1);
	}
	return NULL;
}

void pdx_overlay_fini(struct pdx_overlay *overlay)
{
	pdx_vec_fini(&overlay->ranges);
	pdx_vec_fini(&overlay->edges);
	free(overlay->first_member);
	free(overlay->members);
	overlay->first_member = overlay->members = NULL;
}
