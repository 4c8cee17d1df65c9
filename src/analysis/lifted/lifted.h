/* Cost by guest instruction in statically recompiled code: a view of a profile. */
#ifndef PDX_ANALYSIS_LIFTED_LIFTED_H
#define PDX_ANALYSIS_LIFTED_LIFTED_H

#include "lifter/pattern.h"
#include "output/table.h"
#include "profile/profile.h"

/* What the profile must hold. Its stacks and its edges are used if it has them. */
#define PDX_LIFTED_DETAILS \
	(PDX_DETAIL_SYMBOL | PDX_DETAIL_GUEST | PDX_DETAIL_COMM | PDX_DETAIL_PID | PDX_DETAIL_TID)

enum pdx_lifted_list {
	PDX_LIFTED_KINDS,
	PDX_LIFTED_MNEMONICS,
	PDX_LIFTED_HELPERS,
	PDX_LIFTED_OUTSIDE,
	PDX_LIFTED_ADDRESSES,
	PDX_LIFTED_SHARDS,
	PDX_LIFTED_FUNCTIONS,
	PDX_LIFTED_ENTRY, /* the parts of "(function entry/block)" */

	/* These are empty unless stacks show that guest instructions called the runtime. */
	PDX_LIFTED_KINDS_WITH_RUNTIME,
	PDX_LIFTED_MNEMONICS_WITH_RUNTIME,
	PDX_LIFTED_ADDRESSES_WITH_RUNTIME,
	PDX_LIFTED_FUNCTIONS_WITH_RUNTIME,
	PDX_LIFTED_RUNTIME_CALLS,
	PDX_LIFTED_LISTS,
};

/* One of the host instructions that a guest address became. */
struct pdx_lifted_host {
	const struct pdx_site *site;
	const char *helper; /* or NULL */
	uint64_t count;
	uint32_t row; /* equal for those of one address */
};

struct pdx_lifted_row {
	const char *name;
	uint64_t count;
	uint64_t executions;		     /* of guest instructions, from a trace; else 0 */
	const struct pdx_guest_place *place; /* of an address or a runtime call; else NULL */
	const char *callee;		     /* of a runtime call */
	const struct pdx_lifted_host *hosts; /* of an annotated address, in order */
	size_t host_count;
};

struct pdx_lifted_request {
	const struct pdx_pattern *waits; /* symbols that are no work; NULL for those of Linux */
	bool all_threads;		 /* else only those that ran lifted code, if any did */
	bool annotate;			 /* keep the host instructions of each address */
	bool without_runtime;		 /* do not ask for stacks */
};

/* Counts are samples, or traced host instructions. A zeroed report is empty. */
struct pdx_lifted {
	const struct pdx_guest_code *code;
	const char *event;
	bool traced;
	uint64_t samples, work, lifted;
	uint64_t runtime; /* the work outside lifted code that has a guest function on its stack */
	bool calls_runtime; /* by the edges; so stacks would add to the report */
	size_t threads;
	PDX_VEC(struct pdx_lifted_row) lists[PDX_LIFTED_LISTS]; /* by falling count, then name */

	PDX_VEC(struct pdx_lifted_host) hosts;
	struct pdx_strings strings;
};

/* Counts the first event. The report borrows from the profile. Finish it either way. */
enum pdx_status pdx_lifted_build(struct pdx_lifted *lifted, const struct pdx_profile *profile,
				 const struct pdx_lifted_request *request, struct pdx_error *err);
void pdx_lifted_fini(struct pdx_lifted *lifted);

/* Of the work, or of the lifted code, as the list has it. */
double pdx_lifted_share(const struct pdx_lifted *lifted, enum pdx_lifted_list list, uint64_t count);

/* With usual_limits each list of the text has a row limit of its own, in place of the style's. */
enum pdx_status pdx_lifted_write_text(const struct pdx_lifted *lifted,
				      const struct pdx_table_style *style, bool usual_limits,
				      struct pdx_out *out, struct pdx_error *err);

/* The first `top` addresses of an annotated report, each with its host instructions. */
enum pdx_status pdx_lifted_write_annotation(const struct pdx_lifted *lifted, size_t top,
					    bool colour, struct pdx_out *out,
					    struct pdx_error *err);

/*
 * The parts of the entry are left out unless asked for, since scripts know the rows without them.
 */
enum pdx_status pdx_lifted_write_csv(const struct pdx_lifted *lifted, size_t top, bool entry_parts,
				     struct pdx_out *out, struct pdx_error *err);

/* The members of the schema "lifted", into an open object. */
void pdx_lifted_write_json(const struct pdx_lifted *lifted, size_t top, struct pdx_json *json);

#endif
