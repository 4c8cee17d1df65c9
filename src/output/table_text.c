/* A table for people: aligned columns, percentages and bars. */
#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "output/colour.h"
#include "output/escape.h"
#include "output/name.h"
#include "output/real.h"
#include "output/table.h"

enum {
	GAP = 2,
	BAR_WIDTH = 16,
	MOST_PADDING = 64, /* a longer name pushes its own row out, and not the whole table */
};

struct column_layout {
	size_t width, most_width;
	bool numeric;
	double largest_share;
};

/* Spaces are held back until something follows them, so that no line ends in one. */
struct line {
	struct pdx_out *out;
	size_t spaces;
};

const char *pdx_cell_text(const struct pdx_cell *cell, int decimals, char text[PDX_CELL_TEXT_SIZE])
{
	char *end = text;

	decimals = decimals ? decimals : 2;
	switch (cell->type) {
	case PDX_CELL_EMPTY:
		break;
	case PDX_CELL_TEXT:
		return cell->text ? cell->text : "";
	case PDX_CELL_COUNT:
		return pdx_grouped(cell->count, text);
	case PDX_CELL_ID:
		if (cell->id < 0)
			*end++ = '-';
		end = pdx_put_decimal(end, cell->id < 0 ? -cell->count : cell->count);
		break;
	case PDX_CELL_ADDRESS:
		end = pdx_put_hex(stpcpy(end, "0x"), cell->address);
		break;
	case PDX_CELL_REAL:
		if (isfinite(cell->real))
			end = pdx_put_fixed(end, cell->real, decimals);
		break;
	case PDX_CELL_SHARE:
		if (isfinite(cell->share))
			end = stpcpy(pdx_put_fixed(end, 100 * cell->share, decimals), "%");
		break;
	}
	*end = '\0';
	return text;
}

static const char *heading_of(const struct pdx_column *column)
{
	return column->heading ? column->heading : column->name;
}

static const char *text_in(const struct pdx_column *column, const struct pdx_cell *cell,
			   char text[PDX_CELL_TEXT_SIZE])
{
	if (column->nanoseconds && cell->type == PDX_CELL_COUNT)
		return pdx_duration(cell->count, text);

	const char *whole = pdx_cell_text(cell, column->decimals, text);

	return column->base_name ? pdx_base_name(whole) : whole;
}

static struct column_layout lay_out(const struct pdx_table *table, size_t index,
				    const struct pdx_table_style *style)
{
	const struct pdx_column *column = &table->columns.items[index];
	struct column_layout layout = {
		.width = style->no_header ? 0 : pdx_plain_width(heading_of(column)),
		.most_width = column->most_width ? column->most_width : SIZE_MAX,
	};

	layout.width = PDX_MAX(layout.width, column->least_width);
	for (size_t row = 0, rows = pdx_table_rows_shown(table, style); row < rows; row++) {
		const struct pdx_cell *cell = &pdx_table_row(table, row)[index];
		char text[PDX_CELL_TEXT_SIZE];
		size_t width = pdx_plain_width(text_in(column, cell, text));

		width = PDX_MIN(width, column->most_width ? layout.most_width : MOST_PADDING);
		layout.width = PDX_MAX(layout.width, width);
		layout.numeric |= cell->type != PDX_CELL_EMPTY && cell->type != PDX_CELL_TEXT;
		if (cell->type == PDX_CELL_SHARE && isfinite(cell->share))
			layout.largest_share = fmax(layout.largest_share, fabs(cell->share));
	}
	return layout;
}

static void catch_up(struct line *line)
{
	pdx_out_repeat(line->out, ' ', line->spaces);
	line->spaces = 0;
}

static void write_field(struct line *line, const char *text, bool is_code,
			const struct column_layout *layout)
{
	size_t width = pdx_plain_width(text);
	size_t padding = width < layout->width ? layout->width - width : 0;

	if (layout->numeric)
		line->spaces += padding;
	if (*text) {
		catch_up(line);
		padding += width > layout->most_width ? layout->most_width : width;
		padding -= is_code || width <= layout->most_width
				   ? pdx_write_clipped(line->out, text, layout->most_width)
				   : pdx_write_name(line->out, text, layout->most_width);
	}
	line->spaces += layout->numeric ? 0 : padding;
}

static void write_bar(struct line *line, const struct pdx_cell *cell, double largest,
		      const struct pdx_table_style *style)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	size_t width = style->bar_width ? style->bar_width : BAR_WIDTH;
	bool colour = style->colour;
	bool drawn = cell->type == PDX_CELL_SHARE && isfinite(cell->share) && cell->share != 0;
	size_t length = drawn ? (size_t)ceil(fabs(cell->share) / largest * 8 * (double)width) : 0;

	line->spaces++;
	if (length) {
		catch_up(line);
		pdx_paint(line->out, colour, PDX_CYAN);
		for (size_t i = 0; i < length / 8; i++)
			pdx_out_string(line->out, "█");
		pdx_out_string(line->out, eighths[length % 8]);
		pdx_paint(line->out, colour, PDX_PLAIN);
	}
	line->spaces += width - (length + 7) / 8;
}

/* Without cells, the headings. */
static void write_line(const struct pdx_table *table, const struct pdx_cell *cells,
		       const struct column_layout *layouts, const struct pdx_table_style *style,
		       struct pdx_out *out)
{
	struct line line = { out, style->indent };

	pdx_paint(out, style->colour && !cells, PDX_DIM);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pdx_column *column = &table->columns.items[i];
		struct pdx_cell cell = cells ? cells[i] : PDX_TEXT_CELL(heading_of(column));
		char text[PDX_CELL_TEXT_SIZE];

		write_field(&line, text_in(column, &cell, text), cell.is_code, &layouts[i]);
		if (column->bar)
			write_bar(&line, &cell, layouts[i].largest_share, style);
		line.spaces += GAP;
	}
	pdx_paint(out, style->colour && !cells, PDX_PLAIN);
	pdx_out_char(out, '\n');
}

void pdx_table_write_text(const struct pdx_table *table, const struct pdx_table_style *style,
			  struct pdx_out *out)
{
	size_t rows = pdx_table_rows_shown(table, style), left_out = pdx_table_rows(table) - rows;
	struct column_layout *layouts = calloc(table->columns.count + 1, sizeof(*layouts));

	if (!layouts) {
		out->failure = ENOMEM;
		return;
	}
	for (size_t i = 0; i < table->columns.count; i++)
		layouts[i] = lay_out(table, i, style);
	if (!style->no_header)
		write_line(table, NULL, layouts, style, out);
	for (size_t row = 0; row < rows && !out->failure; row++)
		write_line(table, pdx_table_row(table, row), layouts, style, out);
	free(layouts);
	if (!left_out)
		return;
	pdx_out_repeat(out, ' ', style->indent);
	pdx_paint(out, style->colour, PDX_DIM);
	pdx_out_printf(out, "... and %s more row%s", PDX_GROUPED(left_out), pdx_plural(left_out));
	pdx_paint(out, style->colour, PDX_PLAIN);
	pdx_out_char(out, '\n');
}
