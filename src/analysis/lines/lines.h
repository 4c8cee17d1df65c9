/* The hot source lines: a grouped profile, with each row's text or inline chain. */
#ifndef PDX_ANALYSIS_LINES_LINES_H
#define PDX_ANALYSIS_LINES_LINES_H

#include "analysis/lines/reader.h"
#include "profile/input.h"
#include "profile/query/group_table.h"

struct pdx_hot_lines_request {
	struct pdx_sources *sources;
	struct pdx_groups_layout layout;
	bool chains;	  /* add each row's inline chain, */
	bool with_source; /* or else its text, if `file` and `line` are keys */
	bool short_paths; /* cut paths to their last two parts, wherever those tell them apart */
};

/* Zeroed, it is empty. It borrows from the query. */
struct pdx_hot_lines {
	struct pdx_groups groups;
	struct pdx_table table;
	struct pdx_line_reader reader;
};

enum pdx_status pdx_hot_lines_query(struct pdx_hot_lines *lines, struct pdx_input *input,
				    struct pdx_query *query,
				    const struct pdx_hot_lines_request *request,
				    struct pdx_error *err);
void pdx_hot_lines_fini(struct pdx_hot_lines *lines);

#endif
