/* The overview as one HTML file: the page of web/, with the data that its scripts show. */
#ifndef PDX_EXPORT_HTML_HTML_H
#define PDX_EXPORT_HTML_HTML_H

#include "analysis/overview/memory.h"

enum { PDX_HTML_USUAL_ROWS = 500 }; /* of each section of the overview */

/* These write nothing if they fail. */
enum pdx_status pdx_html_of_profile(const struct pdx_overview_request *request, struct pdx_out *out,
				    struct pdx_error *err);
enum pdx_status pdx_html_of_memory(struct pdx_memory_request request, struct pdx_out *out,
				   struct pdx_error *err);

#endif
