/* Which of a profile's events a query means. */
#ifndef PDX_PROFILE_QUERY_EVENTS_H
#define PDX_PROFILE_QUERY_EVENTS_H

#include "profile/query/query.h"

/*
 * Binds the metrics, and leaves only the events that the query means, with what was counted of
 * them. A choice made for the user is diagnosed. PDX_NOT_FOUND if a named event is not there.
 */
enum pdx_status pdx_query_choose_events(struct pdx_query *query, struct pdx_diagnostics *diags,
					struct pdx_error *err);

#endif
