/* Applying a query's selection to its profile. */
#ifndef PDX_PROFILE_QUERY_SELECT_H
#define PDX_PROFILE_QUERY_SELECT_H

#include "profile/query/query.h"

#define PDX_DROPPED UINT32_MAX

/*
 * Drops the contexts whose event is PDX_DROPPED, with their counts, and those of unselected sites.
 */
enum pdx_status pdx_profile_drop(struct pdx_profile *profile, struct pdx_error *err);

/* Drops the entries and edges that a filter leaves out. It has no times. Sites stay. */
enum pdx_status pdx_profile_select(struct pdx_profile *profile, const struct pdx_filter *filter,
				   struct pdx_error *err);

#endif
