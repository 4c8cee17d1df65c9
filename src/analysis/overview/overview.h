/*
 * The overview of a profile: what was recorded, how far to trust it, and the top of each report
 * that applies. This is the model, which its writers only lay out.
 */
#ifndef PDX_ANALYSIS_OVERVIEW_OVERVIEW_H
#define PDX_ANALYSIS_OVERVIEW_OVERVIEW_H

#include "analysis/lifted/lifted.h"
#include "locate/source.h"
#include "profile/input.h"

/* For programs: ("hostname", "demo"). What the capture does not say is an empty cell. */
struct pdx_fact {
	const char *name;
	struct pdx_cell value;
};

/* For people: ("Machine", "demo, Linux 6.1, 4 CPUs"). */
struct pdx_headline {
	const char *label, *text;
};

enum pdx_trust { PDX_TRUST_SOUND, PDX_TRUST_NOTE, PDX_TRUST_DOUBT, PDX_TRUST_LOSS };

struct pdx_statement {
	enum pdx_trust level;
	const char *text;
	const char *remedy; /* or NULL */
};

struct pdx_section {
	const char *name; /* for programs: "mnemonics" */
	const char *title;
	const char *summary;	/* what the table comes to, in a sentence or two; or NULL */
	const char *command;	/* that shows more; or NULL */
	struct pdx_table table; /* with the columns of that command's CSV */
	size_t row_count;	/* in all; the table may hold only the first rows */

	/* How to show it in a small space. */
	const char *brief_columns; /* "share,symbol"; NULL to show only the summary */
	size_t brief_rows;
	bool brief_header; /* the columns do not explain themselves */
	bool narrow;	   /* two such tables fit side by side */
};

/* A zeroed overview is empty. It borrows from the input and the query. */
struct pdx_overview {
	const char *input;
	PDX_VEC(struct pdx_fact) facts;
	PDX_VEC(struct pdx_headline) headlines;
	PDX_VEC(struct pdx_statement) trust;
	PDX_VEC(struct pdx_section) sections;
	struct pdx_lifted lifted; /* the whole report; zeroed without lifted code */
	struct pdx_query guest;	  /* run only if that needs more than the request's query holds */
	struct pdx_query timing;  /* run only for a trace with times or cycles */
	struct pdx_schedule schedule;

	/* These share the pass of the request's query. Each is run only if the capture can give it.
	 */
	struct pdx_query stacks, estimate, every_event;

	struct pdx_arena arena;
};

/* What a suggested command needs to see the same counts. Each word follows a space. */
struct pdx_overview_arguments {
	const char *input;  /* with the options that find binaries; NULL if there are none at all */
	const char *common; /* that, and the filters of threads; likewise */
	const char *of_views; /* those that only a view of the profile takes */
	const char *event;
};

struct pdx_overview_request {
	struct pdx_input *input; /* its diagnostics become statements */
	struct pdx_query *query; /* which has not been run */
	struct pdx_sources *sources;
	struct pdx_overview_arguments arguments;

	unsigned stack_details;	  /* if not 0, the caller wants the stacks, with these */
	bool lifted_hosts;	  /* keep the host instructions of guest addresses */
	bool lifted_trace_stacks; /* count a trace again with stacks, if that finds the runtime's
				     callers */

	bool brief;	  /* each table holds its brief_rows; else `top` rows */
	size_t top;	  /* 0 for all */
	size_t most_gaps; /* as in struct pdx_digest */
};

/* Runs the query, and follows the context switches and call stacks in the same pass. */
enum pdx_status pdx_overview_count(struct pdx_overview *overview,
				   const struct pdx_overview_request *request,
				   struct pdx_error *err);

/* After that. */
enum pdx_status pdx_overview_build(struct pdx_overview *overview,
				   const struct pdx_overview_request *request,
				   struct pdx_error *err);
void pdx_overview_fini(struct pdx_overview *overview);

enum pdx_status pdx_overview_write_text(const struct pdx_overview *overview, bool colour,
					struct pdx_out *out, struct pdx_error *err);

/* A whole document of the schema "analyze". */
void pdx_overview_write_json(const struct pdx_overview *overview,
			     const struct pdx_diagnostics *diags, struct pdx_json *json);

#endif
