/* Writes intervals as they come, in any format of pdx bandwidth. */
#ifndef PDX_ANALYSIS_BANDWIDTH_WRITE_H
#define PDX_ANALYSIS_BANDWIDTH_WRITE_H

#include "analysis/bandwidth/plot.h"
#include "analysis/bandwidth/tables.h"

/* Set the first three members, and zero the rest. */
struct pdx_bandwidth_writer {
	const char *format; /* "text", "csv", "json", "jsonl" or "svg" */
	struct pdx_out *out;
	struct pdx_bandwidth_text text; /* its dram and pmem apply to SVG too */

	uint64_t intervals;
	struct pdx_table table;
	struct pdx_json json;
	struct pdx_plot plot;
};

enum pdx_status pdx_bandwidth_write(struct pdx_bandwidth_writer *writer,
				    const struct pdx_interval *interval, struct pdx_error *err);

/* Call it after the last interval, of which there must be one. JSON ends with the diagnostics. */
void pdx_bandwidth_write_end(struct pdx_bandwidth_writer *writer,
			     const struct pdx_diagnostics *diags);

void pdx_bandwidth_writer_fini(struct pdx_bandwidth_writer *writer);

#endif
