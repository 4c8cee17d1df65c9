/*
 * Which contexts and sites a query cannot tell apart. A merged profile may hold tens of millions of
 * entries, of which most views need a few thousand sums. So a view of a saved profile sees only the
 * details that it asks for, as one of a recording does.
 *
 * Captures stay apart under PDX_DETAIL_CAPTURE, and under a pid or a tid, which mean nothing
 * without theirs. Addresses stay apart under any detail that is finer than a function or a kind of
 * instruction.
 */
#ifndef PDX_PROFILE_QUERY_FOLD_H
#define PDX_PROFILE_QUERY_FOLD_H

#include "profile/query/query.h"

/* For each context and each site, the first that can stand for it. */
struct pdx_folding {
	uint32_t *contexts, *sites;
};

/* The query's profile needs no counts yet. Finish the folding whether or not this works. */
enum pdx_status pdx_query_fold(const struct pdx_query *query, struct pdx_folding *folding,
			       struct pdx_error *err);
void pdx_folding_fini(struct pdx_folding *folding);

#endif
