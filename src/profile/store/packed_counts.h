/*
 * The entries and edges of a merge, compressed, context by context. Only those of one context are
 * ever spelt out. The functions return false if memory ran out.
 */
#ifndef PDX_PROFILE_STORE_PACKED_COUNTS_H
#define PDX_PROFILE_STORE_PACKED_COUNTS_H

#include "base/out.h"
#include "profile/store/tables.h"

/* Zeroed, it is empty. */
struct pdx_packed_counts {
	struct pdx_map packs;
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *decompressor;
};

/* Reorders the rows. */
bool pdx_packed_counts_add(struct pdx_packed_counts *counts, enum pdx_saved_table table,
			   pdx_words *rows);

/* Moves the counts of a context into rows. They are in no order, and keys may repeat. */
bool pdx_packed_counts_take(struct pdx_packed_counts *counts, enum pdx_saved_table table,
			    uint32_t context, pdx_words *rows);
void pdx_packed_counts_fini(struct pdx_packed_counts *counts);

/* Sorts rows by their keys, and makes one of those that have the same. */
bool pdx_counts_add_up(enum pdx_saved_table table, pdx_words *rows);

#endif
