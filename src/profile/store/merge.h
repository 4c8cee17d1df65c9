/*
 * Adding up saved profiles.
 *
 * Rows with the same keys become one, and the result is sorted by content alone. So it is the same
 * whatever the order and the grouping of its inputs. Memory grows with the distinct rows.
 */
#ifndef PDX_PROFILE_STORE_MERGE_H
#define PDX_PROFILE_STORE_MERGE_H

#include "profile/store/tables.h"

struct pdx_merger {
	struct pdx_strings strings;
	struct pdx_map rows[PDX_SAVED_TABLES];
};

struct pdx_merger pdx_merger(void);
void pdx_merger_fini(struct pdx_merger *merger);

/* These fail only with PDX_NO_MEMORY, after which the merger can only be freed. */
enum pdx_status pdx_merger_add(struct pdx_merger *merger, const struct pdx_saved_tables *more,
			       struct pdx_error *err);

/* Fills empty tables. The merger, too, can then only be freed. */
enum pdx_status pdx_merger_finish(struct pdx_merger *merger, struct pdx_saved_tables *sum,
				  struct pdx_error *err);

#endif
