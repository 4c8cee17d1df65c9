/* A flame graph as SVG, from the top down. Each frame's title gives its whole name and its count.
 */
#include <inttypes.h>

#include "output/escape.h"
#include "output/flame.h"
#include "output/name.h"
#include "output/real.h"
#include "output/script.h"

static const unsigned char svg_js[] = {
#include "src/output/web/svg.js.inc"
	0
};

enum {
	WIDTH = 1200,
	MARGIN = 10,
	HEADER = 56,
	ROW = 18,
	LABEL_INSET = 3,
	LEAST_LABEL = 3, /* characters */
};

#define CHARACTER_WIDTH 7.25 /* of a 12 px monospaced font */
#define LEAST_WIDTH 0.1	     /* a narrower frame could not be seen, and is left out */

struct drawing {
	struct pdx_out *out;
	const char *unit;
	uint64_t total;
	size_t height;
};

static double pixels(const struct drawing *drawing, uint64_t count)
{
	return (WIDTH - 2 * MARGIN) * pdx_share(count, drawing->total);
}

static void write_attribute(struct pdx_out *out, const char *name, double value)
{
	char text[PDX_NUMBER_SIZE] = { 0 };

	pdx_put_fixed(text, value, 2);
	pdx_out_printf(out, " %s=\"%s\"", name, text);
}

/* A name always has the same warm colour, and what has no name is grey. */
static unsigned colour_of(const char *name)
{
	uint64_t hash = pdx_hash_bytes(name, strlen(name));

	if (name[0] == '[')
		return 0xc9c9c9;
	return (unsigned)((235 + hash % 21) << 16 | (125 + (hash >> 16) % 95) << 8 |
			  (60 + (hash >> 32) % 45));
}

static void write_label(struct pdx_out *out, const char *name, double x, double y, double width)
{
	double room = (width - 2 * LABEL_INSET) / CHARACTER_WIDTH;

	if (room < LEAST_LABEL)
		return;

	PDX_CLEANUP(pdx_out_fini) struct pdx_out clipped = pdx_out_to_memory();

	pdx_write_name(&clipped, name, (size_t)room);

	const char *label = pdx_out_text(&clipped);

	if (!label) {
		pdx_out_fail(out, clipped.failure);
		return;
	}
	pdx_out_string(out, "<text");
	write_attribute(out, "x", x + LABEL_INSET);
	write_attribute(out, "y", y + ROW - 5.5);
	pdx_out_char(out, '>');
	pdx_write_xml(out, label);
	pdx_out_string(out, "</text>");
}

static void write_box(const struct drawing *drawing, const struct pdx_flame_box *box, size_t row)
{
	struct pdx_out *out = drawing->out;
	double x = MARGIN + pixels(drawing, box->start), width = pixels(drawing, box->total);
	double y = (double)(HEADER + row * ROW);
	char percent[PDX_NUMBER_SIZE] = { 0 };

	pdx_put_fixed(percent, 100 * pdx_share(box->total, drawing->total), 2);
	pdx_out_printf(out, "<g data-frame=\"%zu %" PRIu64 " %" PRIu64 "\"><title>", row,
		       box->start, box->total);
	pdx_write_xml(out, box->name);
	pdx_out_printf(out, " (%s %s%s, %s%%)</title><rect", PDX_GROUPED(box->total), drawing->unit,
		       pdx_plural(box->total), percent);
	write_attribute(out, "x", x);
	write_attribute(out, "y", y);
	write_attribute(out, "width", width);
	pdx_out_printf(out, " height=\"%d\" rx=\"2\" fill=\"#%06x\"/>", ROW - 1,
		       colour_of(box->name));
	write_label(out, box->name, x, y, width);
	pdx_out_string(out, "</g>\n");
}

static void write_header(const struct drawing *drawing, const char *title, size_t left_out)
{
	struct pdx_out *out = drawing->out;

	pdx_out_printf(out,
		       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		       "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"12\"%s>\n"
		       "<style>g:hover rect { stroke: #000 } g text { pointer-events: none }"
		       "</style>\n"
		       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcf8\"/>\n"
		       "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">",
		       WIDTH, drawing->height, WIDTH, drawing->height,
		       left_out ? " data-partial=\"\"" : "", MARGIN);
	pdx_write_xml(out, title);
	pdx_out_printf(out, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555\">%s %s%s", MARGIN,
		       PDX_GROUPED(drawing->total), drawing->unit, pdx_plural(drawing->total));
	if (left_out)
		pdx_out_printf(out, "; %s frame%s too narrow to draw", PDX_GROUPED(left_out),
			       pdx_plural(left_out));
	pdx_out_string(out, "</text>\n");
}

enum pdx_status pdx_flame_write_svg(const struct pdx_flame *flame, const char *title,
				    const char *unit, struct pdx_out *out, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout layout = { 0 };
	size_t rows = 1;

	PDX_TRY(pdx_flame_lay_out(
		flame, (struct pdx_flame_cut){ .least_share = LEAST_WIDTH / (WIDTH - 2 * MARGIN) },
		&layout, err));

	struct drawing drawing = { .out = out, .unit = unit, .total = layout.total };

	pdx_vec_each (box, &layout.boxes)
		rows = PDX_MAX(rows, (size_t)box->depth + 2);
	drawing.height = HEADER + rows * ROW + MARGIN;
	write_header(&drawing, title, layout.frames_with_counts - layout.boxes.count);
	write_box(&drawing, &(struct pdx_flame_box){ .name = "all", .total = layout.total }, 0);
	pdx_vec_each (box, &layout.boxes)
		write_box(&drawing, box, (size_t)box->depth + 1);
	pdx_out_string(out, "<script><![CDATA[\n\"use strict\";\n(() => {\n");
	pdx_write_shared_scripts(out);
	pdx_write_script(out, svg_js);
	pdx_out_string(out, "})();\n]]></script>\n</svg>\n");
	return PDX_OK;
}
