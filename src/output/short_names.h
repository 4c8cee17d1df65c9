/* Long C++ and Rust names that are shown together: each is shortened, and no two look alike. */
#ifndef PDX_OUTPUT_SHORT_NAMES_H
#define PDX_OUTPUT_SHORT_NAMES_H

#include "output/table.h"

enum { PDX_USUAL_NAME_WIDTH = 64 };

/* Where the names are kept. Zeroed, it is empty. */
struct pdx_name_places {
	PDX_VEC(const char **) list;
};

void pdx_name_places_fini(struct pdx_name_places *places);

/*
 * Replaces each name that has scopes or template arguments by what pdx_write_name() makes of it, in
 * the arena. Names that would then be the same keep the words in which they differ, and so may be
 * wider than `most`. A name may be NULL. Fails only with PDX_NO_MEMORY.
 */
enum pdx_status pdx_shorten_names(const struct pdx_name_places *places, size_t most,
				  struct pdx_arena *arena, struct pdx_error *err);

/* The same for the columns that hold functions, in the first `top` rows, or all for 0. */
enum pdx_status pdx_table_shorten_names(struct pdx_table *table, size_t top, struct pdx_error *err);

/* Whether the name is `brief`, if each ellipsis in that stands for any text. */
bool pdx_name_fits(const char *name, const char *brief);

#endif
