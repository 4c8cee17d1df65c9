#include "analysis/calls/view.h"

#include "output/short_names.h"
#include "profile/query/keys.h"

const char *pdx_frame_name(const struct pdx_site *site)
{
	return site->symbol	? site->symbol
	       : site->function ? site->function
				: pdx_unknown_cell().text;
}

enum pdx_status pdx_calls_shorten_names(struct pdx_calls_view *view, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_name_places_fini) struct pdx_name_places places = { 0 };

	pdx_vec_each (row, &view->tree)
		if (!pdx_vec_push(&places.list, &row->name))
			return pdx_fail_memory(err);
	pdx_vec_each (row, &view->neighbours)
		if (!pdx_vec_push(&places.list, &row->name))
			return pdx_fail_memory(err);
	return pdx_shorten_names(&places, PDX_USUAL_NAME_WIDTH, &view->names, err);
}

void pdx_calls_view_fini(struct pdx_calls_view *view)
{
	pdx_arena_fini(&view->names);
	pdx_vec_fini(&view->tree);
	pdx_vec_fini(&view->neighbours);
}
