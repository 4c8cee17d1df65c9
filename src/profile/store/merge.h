/*
 * Adding up saved profiles.
 *
 * Rows with the same keys become one, and the result is sorted by content alone. So it is the same
 * whatever the order and the grouping of its inputs. Memory grows with the distinct rows, of which
 * the counts are kept compressed.
 */
#ifndef PDX_PROFILE_STORE_MERGE_H
#define PDX_PROFILE_STORE_MERGE_H

#include "profile/store/format.h"
#include "profile/store/packed_counts.h"

/* The name of every capture, once captures are dropped. */
#define PDX_MERGED_CAPTURE "[merged]"

/* The new number of each string and row, by its old one. Each array starts with the 0 for none. */
struct pdx_renumbering {
	uint32_t *strings;
	uint32_t *rows[PDX_SAVED_COUNTS];
};

/* After a failure it can only be freed. */
struct pdx_merger {
	unsigned dropped; /* enum pdx_detail */
	struct pdx_strings strings;
	struct pdx_map rows[PDX_SAVED_COUNTS];
	struct pdx_packed_counts counts;
	struct pdx_renumbering numbers; /* of the latest input */
};

struct pdx_merger pdx_merger(unsigned dropped);
void pdx_merger_fini(struct pdx_merger *merger);

/* Starts another input, with its tables before the counts. */
enum pdx_status pdx_merger_add(struct pdx_merger *merger, const struct pdx_saved_tables *more,
			       struct pdx_error *err);

/* Adds counts of that input, and spoils the rows. */
enum pdx_status pdx_merger_add_counts(struct pdx_merger *merger, enum pdx_saved_table table,
				      pdx_words *rows, struct pdx_error *err);

/* Does both for a file that has been read up to its counts. */
enum pdx_status pdx_merger_read(struct pdx_merger *merger, struct pdx_saved_reader *reader,
				struct pdx_error *err);

/* Writes the sum as a saved profile. The merger can then only be freed. */
enum pdx_status pdx_merger_write(struct pdx_merger *merger, uint64_t stamp, struct pdx_out *out,
				 struct pdx_error *err);

#endif
