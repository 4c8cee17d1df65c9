/* Puts the files of web/ together. page.html marks with {{NAME}} where the others go. */
#include "export/html/parts.h"
#include "output/escape.h"
#include "output/script.h"

static const unsigned char page_html[] = {
#include "src/export/html/web/page.html.inc"
	0
};
static const unsigned char style_css[] = {
#include "src/export/html/web/style.css.inc"
	0
};
static const unsigned char data_js[] = {
#include "src/export/html/web/data.js.inc"
	0
};
static const unsigned char dom_js[] = {
#include "src/export/html/web/dom.js.inc"
	0
};
static const unsigned char memory_js[] = {
#include "src/export/html/web/memory.js.inc"
	0
};
static const unsigned char table_js[] = {
#include "src/export/html/web/table.js.inc"
	0
};
static const unsigned char charts_js[] = {
#include "src/export/html/web/charts.js.inc"
	0
};
static const unsigned char flame_js[] = {
#include "src/export/html/web/flame.js.inc"
	0
};
static const unsigned char timeline_js[] = {
#include "src/export/html/web/timeline.js.inc"
	0
};
static const unsigned char flows_js[] = {
#include "src/export/html/web/flows.js.inc"
	0
};
static const unsigned char overview_js[] = {
#include "src/export/html/web/overview.js.inc"
	0
};
static const unsigned char calls_js[] = {
#include "src/export/html/web/calls.js.inc"
	0
};
static const unsigned char loops_js[] = {
#include "src/export/html/web/loops.js.inc"
	0
};
static const unsigned char code_js[] = {
#include "src/export/html/web/code.js.inc"
	0
};
static const unsigned char lifted_js[] = {
#include "src/export/html/web/lifted.js.inc"
	0
};
static const unsigned char views_js[] = {
#include "src/export/html/web/views.js.inc"
	0
};
static const unsigned char main_js[] = {
#include "src/export/html/web/main.js.inc"
	0
};

/* The scripts become one module, in which they need not import each other. */
static void write_scripts(struct pdx_out *out)
{
	static const unsigned char *const scripts[] = { data_js,     dom_js,	memory_js,
							table_js,    charts_js, flame_js,
							timeline_js, flows_js,	overview_js,
							calls_js,    loops_js,	code_js,
							lifted_js,   views_js,	main_js };

	pdx_write_shared_scripts(out);
	for (size_t i = 0; i < PDX_COUNT(scripts); i++)
		pdx_write_script(out, scripts[i]);
}

void pdx_html_write_page(const char *title, const char *json, const struct pdx_plot *plot,
			 struct pdx_out *out)
{
	const char *rest = (const char *)page_html;

	for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
		pdx_out_bytes(out, rest, (size_t)(mark - rest));
		if (pdx_starts_with(mark, "{{title}}"))
			pdx_write_xml(out, title);
		else if (pdx_starts_with(mark, "{{style}}"))
			pdx_out_string(out, (const char *)style_css);
		else if (pdx_starts_with(mark, "{{data}}"))
			pdx_out_string(out, json);
		else if (pdx_starts_with(mark, "{{scripts}}"))
			write_scripts(out);
		else if (pdx_starts_with(mark, "{{plot}}") && plot)
			pdx_plot_write(plot, out);
	}
	pdx_out_string(out, rest);
}
