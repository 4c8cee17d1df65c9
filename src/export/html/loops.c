/* The hottest loops, as in pdx loops. */
#include "analysis/loops/loops.h"
#include "export/html/parts.h"
#include "profile/build/site_loops.h"

enum pdx_status pdx_html_add_loops(struct pdx_html_data *data, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_hot_loops_fini) struct pdx_hot_loops loops = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_query *query = data->request->query;
	struct pdx_html_table wanted = { .table = &table,
					 .title = "Loops",
					 .most_bytes = PDX_HTML_LOOP_BYTES };

	if (data->recording)
		PDX_TRY(pdx_profile_find_loops(&query->profile, data->recording->resolver, err));
	PDX_TRY(pdx_hot_loops_count(&loops, &query->profile, err));
	if (!loops.rows.count)
		return PDX_OK;
	/* A condition on instructions may leave out a header or its branches. */
	loops.trips_known &= !query->filter.where.count;
	wanted.row_count = loops.rows.count;
	PDX_TRY(pdx_hot_loops_table(&loops, data->request->top, &table, err));
	return pdx_html_add_table(data, "loops", &wanted, err);
}
