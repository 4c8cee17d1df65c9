#include "analysis/calls/view.h"

#include "profile/query/keys.h"

const char *pdx_frame_name(const struct pdx_site *site)
{
	return site->symbol	? site->symbol
	       : site->function ? site->function
				: pdx_unknown_cell().text;
}

void pdx_calls_view_fini(struct pdx_calls_view *view)
{
	free(view->whole_name);
	pdx_vec_fini(&view->tree);
	pdx_vec_fini(&view->neighbours);
}
