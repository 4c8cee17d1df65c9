/* The keys that a profile can be grouped by. Adding one is adding an entry to keys.c. */
#ifndef PDX_PROFILE_QUERY_KEYS_H
#define PDX_PROFILE_QUERY_KEYS_H

#include "output/table.h"
#include "profile/profile.h"

/* What keys look at: the first two for a key of the context, and the others for one of a site. */
struct pdx_key_subject {
	const struct pdx_profile_event *event;
	const struct pdx_context *context;
	const struct pdx_site *site;
	uint32_t site_index;
	const struct pdx_frame *frame, *outermost; /* in its inline chain; zeroed if it has none */
	const struct pdx_site *caller;		   /* or NULL */
	const struct pdx_guest_place *guest;	   /* of that frame, once the guest code is named */
};

struct pdx_key {
	const char *name;
	unsigned details; /* the enum pdx_detail that it needs */
	bool of_site;
	bool of_caller; /* and of_site: it differs with the frame that called the site */
	struct pdx_cell (*value)(const struct pdx_key_subject *subject); /* empty if unknown */
};

struct pdx_key_subject pdx_context_subject(const struct pdx_profile *profile,
					   const struct pdx_context *context);

/* depth counts from the innermost frame. */
struct pdx_key_subject pdx_site_subject(const struct pdx_profile *profile,
					const struct pdx_site *site, uint32_t depth);

/* The key's value, or pdx_unknown_cell(). */
struct pdx_cell pdx_key_value(const struct pdx_key *key, const struct pdx_key_subject *subject);

/* Fails with PDX_USAGE, naming the keys that exist. */
enum pdx_status pdx_key_named(struct pdx_span name, const struct pdx_key **key,
			      struct pdx_error *err);

/* Tells every site apart, by its index. It has no name that users can give. */
extern const struct pdx_key pdx_site_key;

/* Every key's name, each after a space. */
extern const char pdx_key_names[];

enum { PDX_MOST_KEYS = 48 };

/* Distinct keys, in the order of their columns. Zeroed, there are none. */
struct pdx_keys {
	const struct pdx_key *items[PDX_MOST_KEYS];
	size_t count;
};

/* Appends a list such as "dso,symbol". Fails with PDX_USAGE. */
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
