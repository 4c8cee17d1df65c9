/* What pdx calls shows: a call tree, or one function with its callers and callees. */
#ifndef PDX_ANALYSIS_CALLS_VIEW_H
#define PDX_ANALYSIS_CALLS_VIEW_H

#include "output/real.h"
#include "profile/query/cost.h"

struct pdx_calls_request {
	const char *symbol; /* a value of the key `symbol` or `function`; NULL for the tree */
	bool bottom_up, top_given;
	double least_share;	     /* of a frame in the tree */
	const char *input_arguments; /* what another command needs to read the same input */
	size_t top; /* frames under each frame, or callers and callees; 0 for all */
};

/* A frame of the tree. A function that calls itself directly is one frame. */
struct pdx_tree_row {
	const char *name;		/* NULL for the sum of those that were left out */
	size_t left_out;		/* their number */
	struct pdx_amount amount, self; /* bottom up, only a root has a self */
	uint32_t depth;
	bool first, last; /* among the rows under one frame */
	bool recursive;
};

enum pdx_call_role {
	PDX_ROLE_FUNCTION,
	PDX_ROLE_CALLER,
	PDX_ROLE_OUTERMOST, /* the function, where no frame is above it */
	PDX_ROLE_CALLEE,
};

struct pdx_neighbour {
	enum pdx_call_role role;
	const char *name;
	struct pdx_amount amount; /* of the stacks that hold this call, however often */
	bool has_calls;
	uint64_t calls, tail_calls; /* the second are among the first */
};

/* It borrows from its request and its profile. Zeroed, it is empty. */
struct pdx_calls_view {
	const struct pdx_calls_request *request;
	struct pdx_profile *profile;
	struct pdx_cost cost;
	struct pdx_amount total, cut; /* the second is in stacks that lack their outer frames */

	PDX_VEC(struct pdx_tree_row) tree; /* each frame before those under it, the largest first */
	bool pruned;

	PDX_VEC(struct pdx_neighbour) neighbours; /* by role, then the largest first */
	struct pdx_amount self;			  /* of the function */

	struct pdx_arena
		names; /* the whole of a symbol that was asked for in part; shortened ones */
};

static inline double pdx_calls_share(const struct pdx_calls_view *view, struct pdx_amount amount)
{
	return pdx_share(pdx_cost_in(&view->cost, amount), pdx_cost_in(&view->cost, view->total));
}

/* The largest first. */
static inline int pdx_calls_order(const struct pdx_calls_view *view, struct pdx_amount a,
				  struct pdx_amount b)
{
	return PDX_COMPARE(pdx_cost_in(&view->cost, b), pdx_cost_in(&view->cost, a));
}

/* The symbol; failing that DSO+0xSTART, or [unknown]. Equal names have equal pointers. */
const char *pdx_frame_name(const struct pdx_site *site);

/* For text: shortens the names of the rows, as pdx_shorten_names() does. */
enum pdx_status pdx_calls_shorten_names(struct pdx_calls_view *view, struct pdx_error *err);

void pdx_calls_view_fini(struct pdx_calls_view *view);

#endif
