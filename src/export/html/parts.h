/* What the parts of the HTML writer share. web/data.js describes the JSON that they write. */
#ifndef PDX_EXPORT_HTML_PARTS_H
#define PDX_EXPORT_HTML_PARTS_H

#include "export/html/activity.h"
#include "export/html/html.h"
#include "profile/query/group_table.h"

/* The bytes that each part may take. Single instructions get what the others leave. */
enum {
	PDX_HTML_DATA_BYTES = 4500 * 1000,  /* in all, which keeps the file under 5 MB */
	PDX_HTML_SECTION_BYTES = 40 * 1000, /* with lifted code, there are some 25 */
	PDX_HTML_FUNCTION_BYTES = 500 * 1000,
	PDX_HTML_MNEMONIC_BYTES = 450 * 1000,
	PDX_HTML_CATEGORY_BYTES = 250 * 1000,
	PDX_HTML_CLASS_BYTES = 80 * 1000, /* for each of ISA, width, level and SIMD form */
	PDX_HTML_GUEST_ADDRESS_BYTES = 150 * 1000,
	PDX_HTML_HOST_BYTES = 400 * 1000,
	PDX_HTML_STACK_BYTES = 600 * 1000,
	PDX_HTML_FLAME_BYTES = 100 * 1000,  /* for each of the two without call stacks */
	PDX_HTML_METRIC_BYTES = 200 * 1000, /* for the stacks of each further metric */
	PDX_HTML_CALL_BYTES = 300 * 1000,
	PDX_HTML_LOOP_BYTES = 80 * 1000,
};

struct pdx_html_data {
	struct pdx_overview overview;
	struct pdx_plot plot;
	const char *arguments; /* for a suggested command; each word follows a space */

	/* These are for the overview of a profile. */
	const struct pdx_overview_request *request;
	struct pdx_recording *recording; /* NULL for a saved profile */
	const char *why_no_stacks;	 /* or NULL */
	struct pdx_activity activity;
	const struct pdx_profile *profile;     /* or NULL */
	const struct pdx_profile_event *event; /* NULL if nothing was counted */
	struct pdx_amount total;
	struct pdx_query times; /* its metrics are time, then offcpu, of those that it has */
	bool has_time, has_waits;

	struct pdx_out out;
	struct pdx_json json; /* writes to out */

	/* Tables refer to texts by number, so that each is written once. */
	struct pdx_strings texts;
	struct pdx_out text_list;

	PDX_VEC(const char *) omissions;
	struct pdx_arena arena;
};

static inline bool pdx_html_is_of_some_code(const struct pdx_html_data *data)
{
	const struct pdx_filter *filter = &data->request->query->filter;

	return filter->where.count || pdx_filter_has_code(filter);
}

struct pdx_html_table {
	const struct pdx_table *table;
	const char *title; /* for saying what was left out */
	size_t row_count;  /* in all, if the table holds only the first */
	size_t most_bytes;
	bool of_profile; /* the page works out its shares, and a trace's weights */
	/* The first rows for each text of the first column go first, so that rare ones stay. */
	bool fair;
};

/* Writes a table as the member `name`, with as many of its first rows as fit. */
enum pdx_status pdx_html_add_table(struct pdx_html_data *data, const char *name,
				   const struct pdx_html_table *wanted, struct pdx_error *err);

/* Adds a sentence to the page's list of what it leaves out. */
PDX_PRINTF(2, 3) void pdx_html_omit(struct pdx_html_data *data, const char *format, ...);

/* Runs the request's query, and counts call stacks and activity with it. */
enum pdx_status pdx_html_count(struct pdx_html_data *data, struct pdx_error *err);

/* Needs an event and a recording. */
enum pdx_status pdx_html_count_times(struct pdx_html_data *data, struct pdx_error *err);

/* Writes its member only if calls can be timed. */
enum pdx_status pdx_html_add_durations(struct pdx_html_data *data, struct pdx_error *err);

/* These write one member each, and need an event. */
enum pdx_status pdx_html_add_profile(struct pdx_html_data *data, struct pdx_error *err);
enum pdx_status pdx_html_add_flames(struct pdx_html_data *data, struct pdx_error *err);

/* Writes one member, and needs call stacks. */
enum pdx_status pdx_html_add_calls(struct pdx_html_data *data, struct pdx_error *err);

/* Writes its member only if there are loops, and needs an event. */
enum pdx_status pdx_html_add_loops(struct pdx_html_data *data, struct pdx_error *err);

/* Writes one member, and needs lifted code. */
enum pdx_status pdx_html_add_lifted(struct pdx_html_data *data, struct pdx_error *err);

/* Writes its member only if there are times. */
enum pdx_status pdx_html_add_timeline(struct pdx_html_data *data, struct pdx_error *err);

/* The whole page around the finished JSON. plot may be NULL. */
void pdx_html_write_page(const char *title, const char *json, const struct pdx_plot *plot,
			 struct pdx_out *out);

#endif
