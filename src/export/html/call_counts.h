/*
 * How often each symbol called each other one. pdx calls counts that along with the stacks, for one
 * function. The page lists hundreds, and has counted the edges already.
 */
#ifndef PDX_EXPORT_HTML_CALL_COUNTS_H
#define PDX_EXPORT_HTML_CALL_COUNTS_H

#include "analysis/calls/view.h"

/* A zeroed one knows of no calls, and fills nothing in. */
struct pdx_call_counts {
	struct pdx_strings names;
	struct pdx_map rows;
};

/* The profile has edges. Like the next, it fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_call_counts_find(struct pdx_call_counts *counts, struct pdx_profile *profile,
				     struct pdx_error *err);

/*
 * Gives the view's neighbours their calls, and appends those that no stack shows, as at a tail
 * call. These borrow their names. Call it once for each function.
 */
enum pdx_status pdx_call_counts_fill(struct pdx_call_counts *counts, struct pdx_calls_view *view,
				     struct pdx_error *err);
void pdx_call_counts_fini(struct pdx_call_counts *counts);

#endif
