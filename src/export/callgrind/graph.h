/*
 * A profile as a graph of functions: the cost of each site, and the arcs from sites to the
 * functions that they call. The arcs into a function add up to its cost with children.
 */
#ifndef PDX_EXPORT_CALLGRIND_GRAPH_H
#define PDX_EXPORT_CALLGRIND_GRAPH_H

#include "profile/query/cost.h"

/* The site of the arc into a function that is called, and is also the outermost on some stacks. */
#define PDX_NO_CALLER UINT32_MAX

struct pdx_graph_function {
	struct pdx_graph_function_key {
		const char *name, *dso; /* or NULL */
	} key;
	uint32_t first_site;
	const char *file; /* or NULL */
	bool called;
};

struct pdx_arc {
	struct pdx_arc_key {
		uint32_t site, callee;
	} key;
	uint64_t calls;		/* as the metric counts them */
	uint64_t arrivals;	/* by other branches, as in a system call or a .cold part */
	struct pdx_amount cost; /* without what an outer call of the same function has */
};

/* 0 if no edge tells. */
static inline uint64_t pdx_arc_times(const struct pdx_arc *arc)
{
	return arc->calls ? arc->calls : arc->arrivals;
}

struct pdx_call_graph {
	const struct pdx_profile *profile;
	struct pdx_map functions; /* in the order of their first sites */
	uint32_t *function_of_site;
	struct pdx_amount *cost_of_site, total;
	PDX_VEC(struct pdx_arc) arcs; /* by site, then by callee */
	struct pdx_arena arena;
};

/* Fills a zeroed graph. calls is that metric's measure, or NULL. Finish it in any case. */
enum pdx_status pdx_call_graph_build(struct pdx_call_graph *graph,
				     const struct pdx_profile *profile, const struct pdx_cost *cost,
				     const struct pdx_measure *calls, struct pdx_error *err);
void pdx_call_graph_fini(struct pdx_call_graph *graph);

#endif
