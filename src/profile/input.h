/* The one way in: the commands and libpdx open, select and query through this. */
#ifndef PDX_PROFILE_INPUT_H
#define PDX_PROFILE_INPUT_H

#include "base/file.h"
#include "profile/guest/naming.h"
#include "profile/query/query.h"

/* How to read lifted code, as by the options --source-map, --src and --lifter. It may be zeroed. */
struct pdx_guest_search {
	struct pdx_names maps, directories;
	const char *lifter;
};

/* The last place in which generated sources are looked for. */
#define PDX_LIFTED_SOURCES "gen/prof"

/* A capture, a bundle or a saved profile. Zeroed, it is closed. */
struct pdx_input {
	const char *path;
	struct pdx_diagnostics *diags;
	struct pdx_images *images;
	struct pdx_recording *recording; /* NULL for a saved profile */
	struct pdx_file saved;

	struct pdx_sources *sources; /* of lifted code */
	struct pdx_lifter *lifter;   /* NULL to detect one */
};

/* Warns of places that cannot be searched, which would only show as names that stay unknown. */
void pdx_search_check(const struct pdx_search *search, struct pdx_diagnostics *diags);

/* The arguments are borrowed. Finish the input whether or not this works. */
enum pdx_status pdx_input_init(struct pdx_input *input, const char *path,
			       const struct pdx_search *search, struct pdx_diagnostics *diags,
			       struct pdx_error *err);
void pdx_input_fini(struct pdx_input *input);

/* For queries that may name guest code. It reads no source yet. The lists are borrowed. */
enum pdx_status pdx_input_expect_guests(struct pdx_input *input, const struct pdx_search *search,
					const struct pdx_guest_search *guest,
					struct pdx_error *err);

static inline struct pdx_resolver *pdx_input_resolver(const struct pdx_input *input)
{
	return input->recording ? input->recording->resolver : NULL;
}

/* Refuses a saved profile: "WHAT needs LACKING, which a saved profile does not hold". */
enum pdx_status pdx_input_need_recording(const struct pdx_input *input, const char *what,
					 const char *lacking, struct pdx_error *err);

/* PDX_NO_MEMORY if a name or a diagnostic may be missing for that reason. */
enum pdx_status pdx_input_status(const struct pdx_input *input, struct pdx_error *err);

/*
 * Fills the profile of each query in a list with what its filter selects, and completes its details
 * and its grouping. If it has keys and the filter names several events, `event` becomes the first
 * key. Diagnostics say which event was chosen, and what stayed unresolved. Finish the queries
 * whether or not this works.
 */
enum pdx_status pdx_input_query(struct pdx_input *input, struct pdx_query *queries,
				struct pdx_error *err);

/* The same for a query and, on a recording, a list of others that may be NULL. */
enum pdx_status pdx_input_query_beside(struct pdx_input *input, struct pdx_query *query,
				       struct pdx_query *beside, struct pdx_error *err);

/*
 * Names the guest code of a query that has run without PDX_DETAIL_GUEST. The places are those of
 * the keys only if the event is not traced.
 */
enum pdx_status pdx_input_name_guests(const struct pdx_input *input, struct pdx_query *query,
				      struct pdx_error *err);

#endif
