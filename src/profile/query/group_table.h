/* Groups as a table, and as the text, CSV and JSON of formats/profile.md. */
#ifndef PDX_PROFILE_QUERY_GROUP_TABLE_H
#define PDX_PROFILE_QUERY_GROUP_TABLE_H

#include "base/diagnostics.h"
#include "profile/query/group.h"

/* A last column, such as the text of a source line. */
struct pdx_extra_column {
	struct pdx_column column;
	struct pdx_cell (*value)(void *context, const struct pdx_group *row);
	void *context;
};

struct pdx_groups_layout {
	bool for_people; /* the numbers come before the keys, and not after them */
	size_t top;	 /* rows of each event; 0 for all */
	bool known_only; /* leave out a row of which no value is known */
	const struct pdx_extra_column *extra; /* or NULL */
};

/* Fills an empty table. */
enum pdx_status pdx_groups_table(const struct pdx_groups *groups,
				 const struct pdx_groups_layout *layout, struct pdx_table *table,
				 struct pdx_error *err);

/* These take such a table: one for people, and one for programs. */
void pdx_groups_write_text(const struct pdx_groups *groups, const struct pdx_table *table,
			   size_t top, bool colour, struct pdx_out *out);
void pdx_groups_write_json(const struct pdx_groups *groups, const struct pdx_table *table,
			   const struct pdx_diagnostics *diags, struct pdx_out *out);

/* The member "keys"; and "metrics", if they were chosen. */
void pdx_json_keys(struct pdx_json *json, const struct pdx_keys *keys);
void pdx_json_metrics(struct pdx_json *json, const struct pdx_metrics *metrics);

#endif
