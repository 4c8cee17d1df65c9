/* Bytes passed between functions, threads and regions, summed from a PinComm trace. */
#ifndef PDX_ANALYSIS_COMM_COMM_H
#define PDX_ANALYSIS_COMM_COMM_H

#include "analysis/comm/expression.h"
#include "base/diagnostics.h"
#include "base/out.h"
#include "base/text.h"

/* What a group is made of. The values of --groupby are sets of these. */
enum pdx_comm_by {
	PDX_BY_THREAD = 1 << 0,
	PDX_BY_FUNCTION = 1 << 1,
	PDX_BY_CALL = 1 << 2,
	PDX_BY_REGION = 1 << 3,
	PDX_BY_SLICE = 1 << 4,
	PDX_BY_OBJECT = 1 << 5, /* allocations only: a label that the program gave */
	PDX_BY_MERGED = 1 << 6, /* allocations only: a value of malloc_merge */
};

struct pdx_comm_options {
	unsigned by;
	int64_t slice_length; /* in instructions; above 0 with PDX_BY_SLICE */

	/* With PDX_BY_CALL: which calls are folded into their callers. */
	uint64_t least_length, least_bytes;
	bool inside_libraries;
	struct pdx_names not_libraries; /* beginnings of paths */

	const struct pdx_expression *region_merge, *malloc_merge; /* or NULL */
	bool stacks_while_paused;
	bool allocations; /* gather these in place of flows */
};

/* Sets `by` and `slice_length` from a value of --groupby. */
enum pdx_status pdx_comm_parse_grouping(struct pdx_comm_options *options, const char *text,
					struct pdx_error *err);

struct pdx_comm_function {
	int64_t key;
	const char *label;		 /* "image:name:file:line" */
	const char *image, *name, *file; /* NULL if the trace never declares it */
	int64_t line;
	bool library;
};

/* Members that `by` leaves out are zero. */
struct pdx_comm_group {
	int64_t number;	   /* the call, region, slice, object or merged value */
	uint32_t function; /* an index into the functions */
	uint32_t thread : 24, by : 8;
};

struct pdx_comm_flow {
	uint32_t writer, reader; /* indices into the groups */
	uint64_t bytes;
};

struct pdx_comm_usage {
	struct pdx_comm_group key;
	uint64_t allocations, releases;
	uint64_t bytes, peak_bytes, live_bytes;
};

struct pdx_comm_report {
	unsigned by;
	uint64_t records, threads;
	uint64_t bytes_read;	/* in all, within groups too */
	uint64_t bytes_between; /* the sum of the flows */
	uint64_t unknown_releases;

	struct pdx_map functions; /* of struct pdx_comm_function */
	struct pdx_arena texts;
	PDX_VEC(struct pdx_comm_group) groups; /* by thread, then by number or function address */
	PDX_VEC(struct pdx_comm_flow) flows;   /* by writer, then by reader */
	PDX_VEC(struct pdx_comm_usage) usages; /* highest peak first */
};

/* path may be "-". Call pdx_comm_fini() whether or not this succeeds. */
enum pdx_status pdx_comm_read(struct pdx_comm_report *comm, const char *path,
			      const struct pdx_comm_options *options, struct pdx_diagnostics *diags,
			      struct pdx_error *err);
void pdx_comm_fini(struct pdx_comm_report *comm);

/* Orders the flows by size, largest first. */
void pdx_comm_sort_by_size(struct pdx_comm_report *comm);

static inline const struct pdx_comm_function *pdx_comm_function(const struct pdx_comm_report *comm,
								uint32_t index)
{
	return pdx_map_at(&comm->functions, index);
}

#endif
