/* The forms that a communication report takes. */
#ifndef PDX_ANALYSIS_COMM_WRITE_H
#define PDX_ANALYSIS_COMM_WRITE_H

#include "analysis/comm/comm.h"
#include "output/table.h"

struct pdx_comm_output {
	const char *format; /* "csv", "text", "json", or for flows "dot" */
	struct pdx_table_style style;
	const char *groupby; /* as the user wrote it */
	const struct pdx_diagnostics *diags;
	struct pdx_out *out;
};

/* Sorts the flows by size first, except for a CSV of all of them. */
enum pdx_status pdx_comm_write_flows(struct pdx_comm_report *comm,
				     const struct pdx_comm_output *output, struct pdx_error *err);
enum pdx_status pdx_comm_write_allocations(const struct pdx_comm_report *comm,
					   const struct pdx_comm_output *output,
					   struct pdx_error *err);

/* Fills an empty table with `top` flows, or all for 0. A short name is "main" or "thread 2". */
enum pdx_status pdx_comm_flow_table(const struct pdx_comm_report *comm, size_t top,
				    bool short_names, struct pdx_table *table,
				    struct pdx_error *err);

#endif
