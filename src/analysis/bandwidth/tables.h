/* Intervals as rows of tables, and as JSON. */
#ifndef PDX_ANALYSIS_BANDWIDTH_TABLES_H
#define PDX_ANALYSIS_BANDWIDTH_TABLES_H

#include "analysis/bandwidth/bandwidth.h"
#include "output/table.h"

enum {
	PDX_DRAM_ROLES = 1 << PDX_DRAM_READ | 1 << PDX_DRAM_WRITE | 1 << PDX_DRAM_COMBINED,
	PDX_PMEM_ROLES = 1 << PDX_PMEM_READ | 1 << PDX_PMEM_WRITE,
	PDX_ALL_SYSTEM_ROLES = (1 << PDX_SYSTEM_ROLES) - 1,
};

extern const struct pdx_traffic_name {
	const char *stem, *amount, *rate, *share; /* in CSV and JSON */
	const char *title;			  /* for people */
	const char *heading;			  /* in the style of bw-report.py */
} pdx_traffic_names[PDX_SYSTEM_ROLES];

/* Adds the system's row, then one for each task. An empty table first gets its columns. */
enum pdx_status pdx_interval_add_rows(const struct pdx_interval *interval, struct pdx_table *table,
				      struct pdx_error *err);

/* One object, within an array or as a line of its own. */
void pdx_interval_write_json(const struct pdx_interval *interval, struct pdx_json *json);

/* For text, which starts with { .dram = ..., .pmem = ... }. */
struct pdx_bandwidth_text {
	bool dram, pmem;
	unsigned columns; /* of the heading written last; 0 before the first */
};

/* Columns have fixed widths, so that rows can be written as they come. */
void pdx_interval_write_text(const struct pdx_interval *interval, struct pdx_bandwidth_text *text,
			     struct pdx_out *out);

static inline struct pdx_cell pdx_measured_cell(enum pdx_cell_type type, double value)
{
	return isfinite(value) ? (struct pdx_cell){ .type = type, .real = value } : PDX_EMPTY_CELL;
}

#endif
