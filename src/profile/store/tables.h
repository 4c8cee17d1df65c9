/*
 * A profile as tables of 64-bit words, the form in which it is stored and merged.
 *
 * One description of the columns drives copying, checking, encoding, sorting and adding up, so
 * none of them can forget a field. formats/saved-profile.md lists the same columns.
 */
#ifndef PDX_PROFILE_STORE_TABLES_H
#define PDX_PROFILE_STORE_TABLES_H

#include "base/diagnostics.h"
#include "profile/profile.h"

/* A table refers only to those before it, and the frames to earlier frames. */
enum pdx_saved_table {
	PDX_SAVED_CAPTURES,
	PDX_SAVED_NOTES,
	PDX_SAVED_BINARIES,
	PDX_SAVED_EVENTS,
	PDX_SAVED_CONTEXTS,
	PDX_SAVED_FRAMES,
	PDX_SAVED_SITES,
	PDX_SAVED_ENTRIES,
	PDX_SAVED_EDGES,
	PDX_SAVED_TABLES,

	/* The tables from here on are long, and their first key is a context. */
	PDX_SAVED_COUNTS = PDX_SAVED_ENTRIES
};

enum pdx_saved_kind {
	PDX_SAVED_NUMBER,
	PDX_SAVED_TEXT, /* the number of a string, from 1 */
	PDX_SAVED_ROW,	/* the number of a row of another table, from 1 */
};

struct pdx_saved_column {
	const char *name;
	enum pdx_saved_kind kind;
	bool optional;		    /* a text or a row may be 0, for none */
	enum pdx_saved_table table; /* of a row */
	uint64_t most;		    /* of a number */
	size_t offset, size; /* of the field in the profile's struct; no size if it has none */
	unsigned since;	     /* the version that added it, */
	uint64_t before;     /* and what it reads as in earlier ones */
	unsigned detail;     /* by which a merge can drop it */
};

/* The first `keys` columns tell rows apart. The others are amounts, which merging adds. */
struct pdx_saved_layout {
	const char *name;
	const struct pdx_saved_column *columns;
	size_t width, keys;
};

enum { PDX_SAVED_MOST_COLUMNS = 32, PDX_SAVED_MOST_FRAMES = 1 << 26 };

const struct pdx_saved_layout *pdx_saved_layout(enum pdx_saved_table table);

typedef PDX_VEC(uint64_t) pdx_words; /* row after row */

/* Zeroed, the tables are empty. */
struct pdx_saved_tables {
	struct pdx_strings strings;
	pdx_words words[PDX_SAVED_TABLES];
};

static inline size_t pdx_saved_rows(const struct pdx_saved_tables *tables,
				    enum pdx_saved_table table)
{
	return tables->words[table].count / pdx_saved_layout(table)->width;
}

/* Fills empty tables from the profile of one capture. Stacks are left out. */
enum pdx_status pdx_saved_from_profile(struct pdx_saved_tables *tables,
				       const struct pdx_profile *profile,
				       const struct pdx_diagnostics *diags, struct pdx_error *err);

/* Checks the depths of the frames, in tables whose words are within their columns' ranges. */
enum pdx_status pdx_saved_check_chains(const struct pdx_saved_tables *tables,
				       struct pdx_error *err);

/* Fills an empty profile, but for its counts, from checked tables. It takes their strings. */
enum pdx_status pdx_saved_to_profile(struct pdx_saved_tables *tables, struct pdx_profile *profile,
				     struct pdx_error *err);

/* An empty map for the counts of a table, as the profile's own structs. */
struct pdx_map pdx_saved_count_map(enum pdx_saved_table table);

/* Adds a row to the count with its keys. False if memory ran out. */
bool pdx_saved_add_count(struct pdx_map *counts, enum pdx_saved_table table, const uint64_t *row);

/* Repeats what was said when the captures were read. */
void pdx_saved_to_diagnostics(const struct pdx_saved_tables *tables, struct pdx_diagnostics *diags);

void pdx_saved_tables_fini(struct pdx_saved_tables *tables);

#endif
