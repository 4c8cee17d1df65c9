/* The overview as one HTML file: the page of web/, with the data that its scripts show. */
#ifndef PDX_EXPORT_HTML_HTML_H
#define PDX_EXPORT_HTML_HTML_H

#include "analysis/bandwidth/plot.h"
#include "analysis/overview/overview.h"

enum {
	/* What the profile must hold. */
	PDX_HTML_DETAILS = PDX_OVERVIEW_DETAILS | PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN_TEXT,
	PDX_HTML_USUAL_ROWS = 500, /* of each section of the overview */
};

struct pdx_html_request {
	const struct pdx_overview *overview;

	/* For an overview of a profile: what it was built from. Else NULL. */
	const struct pdx_overview_request *source;
	/* Unless the profile was saved: it is read again, for call stacks and for times. */
	struct pdx_recording *recording;
	const struct pdx_filter *filter; /* with a recording: the one that made the profile */

	const struct pdx_plot *plot; /* or NULL */
};

/* Writes nothing if it fails. */
enum pdx_status pdx_html_write(const struct pdx_html_request *request, struct pdx_out *out,
			       struct pdx_error *err);

#endif
