/* The conditions of --where, each KEY=GLOB. All of them must hold. */
#ifndef PDX_PROFILE_QUERY_WHERE_H
#define PDX_PROFILE_QUERY_WHERE_H

#include "profile/query/keys.h"

/* Checks the conditions, and adds what their keys need to *details. Fails with PDX_USAGE. */
enum pdx_status pdx_where_check(struct pdx_names conditions, unsigned *details,
				struct pdx_error *err);

/* Applies those of the checked conditions whose keys the subject has: an event has only its own. */
bool pdx_where_holds(struct pdx_names conditions, const struct pdx_key_subject *subject);

#endif
