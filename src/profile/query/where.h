/* The conditions of --where and --through. */
#ifndef PDX_PROFILE_QUERY_WHERE_H
#define PDX_PROFILE_QUERY_WHERE_H

#include "profile/query/keys.h"

/* Checks the conditions, and adds what they need to *details. Fails with PDX_USAGE. */
enum pdx_status pdx_where_check(struct pdx_conditions conditions, unsigned *details,
				struct pdx_error *err);

/*
 * Applies those of the checked conditions whose keys the subject has: an event has only its own.
 * None has a whole stack, so --through is left to the caller.
 */
bool pdx_where_holds(struct pdx_conditions conditions, const struct pdx_key_subject *subject);

/* Whether any of them looks at the callers of a site. */
bool pdx_where_sees_callers(struct pdx_conditions conditions);

#endif
