/* The keys that a profile can be grouped by. Adding one is adding an entry to keys.c. */
#ifndef PDX_PROFILE_QUERY_KEYS_H
#define PDX_PROFILE_QUERY_KEYS_H

#include "output/table.h"
#include "profile/profile.h"

/* A key has one of the two functions. They return an empty cell for what is unknown. */
struct pdx_key {
	const char *name;
	unsigned details; /* the enum pdx_detail that it needs */
	struct pdx_cell (*of_context)(const struct pdx_context *context,
				      const struct pdx_profile_event *event);
	struct pdx_cell (*of_site)(const struct pdx_site *site, const struct pdx_frame *frame);
};

enum { PDX_MOST_KEYS = 24 };

/* Distinct keys, in the order of their columns. Zeroed, there are none. */
struct pdx_keys {
	const struct pdx_key *items[PDX_MOST_KEYS];
	size_t count;
};

/* Appends a list such as "dso,symbol". Fails with PDX_USAGE, naming the keys that exist. */
enum pdx_status pdx_keys_parse(struct pdx_keys *keys, const char *list, struct pdx_error *err);

unsigned pdx_keys_details(const struct pdx_keys *keys);

/* The key's column, or -1. */
int pdx_keys_find(const struct pdx_keys *keys, const char *name);

/* Whether a key's value is the text [unknown]. */
bool pdx_cell_is_unknown(const struct pdx_cell *cell);

/* The text [unknown], always at the same address. */
struct pdx_cell pdx_unknown_cell(void);

/* The order of a key's values: numbers, then texts by their bytes. */
int pdx_cell_compare(const struct pdx_cell *a, const struct pdx_cell *b);

#endif
