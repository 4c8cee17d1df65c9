/* The overview on a terminal: 80 columns where names allow, with narrow tables side by side. */
#include "analysis/overview/overview.h"
#include "base/number.h"
#include "output/colour.h"
#include "output/escape.h"
#include "output/short_names.h"

enum {
	PAGE = 80,
	HALF_PAGE = PAGE / 2 + 1,
	INDENT = 2,
	LABEL_WIDTH = 12,
	BAR_WIDTH = 12,
	NARROW_NAME = 16,
	WIDE_NAME = 48,
	MOST_HEADLINE_LINES = 3,
	MOST_BRIEF_COLUMNS = 8,
};

struct page {
	struct pdx_out *out;
	bool colour;
};

static void write_painted(struct page page, const char *code, const char *text)
{
	pdx_paint(page.out, page.colour, code);
	pdx_write_plain(page.out, text);
	pdx_paint(page.out, page.colour, PDX_PLAIN);
}

/* Writes the rest of a line that has reached `indent`, wrapping it at spaces. */
static enum pdx_status write_wrapped(struct pdx_out *out, const char *text, size_t indent,
				     size_t most_lines, struct pdx_error *err)
{
	char *copy = strdup(text), *rest = copy;
	size_t column = indent, lines = 1;

	if (!copy)
		return pdx_fail_memory(err);
	for (const char *word; (word = strsep(&rest, " "));) {
		bool wraps = column > indent && column + 1 + pdx_plain_width(word) > PAGE;

		if (wraps && lines++ == most_lines) {
			pdx_out_string(out, " …");
			break;
		}
		if (wraps) {
			pdx_out_char(out, '\n');
			pdx_out_repeat(out, ' ', column = indent);
		} else if (column > indent && *word) {
			pdx_out_char(out, ' ');
			column++;
		}
		column += pdx_write_plain(out, word);
	}
	pdx_out_char(out, '\n');
	free(copy);
	return PDX_OK;
}

static enum pdx_status write_headlines(const struct pdx_overview *overview, struct page page,
				       struct pdx_error *err)
{
	write_painted(page, PDX_BOLD, overview->input);
	pdx_out_char(page.out, '\n');
	pdx_vec_each (headline, &overview->headlines) {
		pdx_out_repeat(page.out, ' ', INDENT);
		pdx_paint(page.out, page.colour, PDX_DIM);
		pdx_write_padded(page.out, headline->label, -LABEL_WIDTH);
		pdx_paint(page.out, page.colour, PDX_PLAIN);
		PDX_TRY(write_wrapped(page.out, headline->text, INDENT + LABEL_WIDTH,
				      MOST_HEADLINE_LINES, err));
	}
	return PDX_OK;
}

static bool has_remedy(const struct pdx_statement *statement, const char *remedy)
{
	return statement->remedy && pdx_equal(statement->remedy, remedy);
}

/* Statements in a row that share a remedy are followed by it once, and it is not repeated later. */
static bool shows_remedy(const struct pdx_overview *overview, size_t index)
{
	const struct pdx_statement *all = overview->trust.items;
	const char *remedy = all[index].remedy;
	size_t at = index;

	if (!remedy || (index + 1 < overview->trust.count && has_remedy(&all[index + 1], remedy)))
		return false;
	while (at && has_remedy(&all[at - 1], remedy))
		at--;
	while (at)
		if (has_remedy(&all[--at], remedy))
			return false;
	return true;
}

static enum pdx_status write_trust(const struct pdx_overview *overview, struct page page,
				   struct pdx_error *err)
{
	static const struct {
		const char *colour, *mark;
	} marks[] = {
		[PDX_TRUST_SOUND] = { PDX_GREEN, "  ✓ " },
		[PDX_TRUST_NOTE] = { PDX_DIM, "  · " },
		[PDX_TRUST_DOUBT] = { PDX_YELLOW, "  ! " },
		[PDX_TRUST_LOSS] = { PDX_RED, "  ✗ " },
	};

	pdx_out_char(page.out, '\n');
	write_painted(page, PDX_BOLD, "How far to trust this");
	pdx_out_char(page.out, '\n');
	pdx_vec_each (statement, &overview->trust) {
		write_painted(page, marks[statement->level].colour, marks[statement->level].mark);
		PDX_TRY(write_wrapped(page.out, statement->text, INDENT + 2, SIZE_MAX, err));
		if (!shows_remedy(overview, (size_t)(statement - overview->trust.items)))
			continue;
		write_painted(page, PDX_CYAN, "    → ");
		PDX_TRY(write_wrapped(page.out, statement->remedy, INDENT + 4, SIZE_MAX, err));
	}
	return PDX_OK;
}

static struct pdx_column brief_column(struct pdx_column column, bool narrow)
{
	column.base_name = pdx_equal(column.name, "dso") || pdx_equal(column.name, "file");
	column.bar = pdx_equal(column.name, "share");
	column.decimals = column.decimals ? column.decimals : 1;
	column.most_width = narrow ? NARROW_NAME : column.base_name ? WIDE_NAME / 2 : WIDE_NAME;
	column.least_width = column.bar ? (unsigned)strlen("100.0%") : narrow ? NARROW_NAME : 0;
	return column;
}

/* The section's table with only its brief columns. */
static enum pdx_status abridge(const struct pdx_section *section, struct pdx_table *brief,
			       struct pdx_error *err)
{
	const struct pdx_table *whole = &section->table;
	size_t picked[MOST_BRIEF_COLUMNS], count = 0;

	for (const char *name = section->brief_columns; *name; name += *name == ',') {
		size_t length = strcspn(name, ",");

		for (size_t i = 0; i < whole->columns.count && count < MOST_BRIEF_COLUMNS; i++) {
			struct pdx_column column =
				brief_column(whole->columns.items[i], section->narrow);

			if (strlen(column.name) != length || !pdx_starts_with(name, column.name))
				continue;
			PDX_TRY(pdx_table_add_columns(brief, &column, 1, err));
			picked[count++] = i;
		}
		name += length;
	}
	for (size_t row = 0; row < pdx_table_rows(whole); row++) {
		struct pdx_cell cells[MOST_BRIEF_COLUMNS];

		for (size_t i = 0; i < count; i++)
			cells[i] = pdx_table_row(whole, row)[picked[i]];
		PDX_TRY(pdx_table_add_row(brief, cells, err));
	}
	return pdx_table_shorten_names(brief, 0, err);
}

static void write_title(const struct pdx_section *section, struct page page)
{
	size_t shown = pdx_table_rows(&section->table);

	write_painted(page, PDX_BOLD, section->title);
	pdx_paint(page.out, page.colour, PDX_DIM);
	if (section->brief_columns && shown < section->row_count)
		pdx_out_printf(page.out, " (%zu of %s)", shown, PDX_GROUPED(section->row_count));
	if (section->command && !section->narrow) {
		pdx_out_string(page.out, " · ");
		pdx_write_plain(page.out, section->command);
	}
	pdx_paint(page.out, page.colour, PDX_PLAIN);
	pdx_out_char(page.out, '\n');
}

static enum pdx_status write_section(const struct pdx_section *section, struct page page,
				     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_table_style style = {
		.no_header = !section->brief_header,
		.colour = page.colour,
		.indent = INDENT,
		.bar_width = BAR_WIDTH,
	};

	write_title(section, page);
	if (section->summary) {
		pdx_out_repeat(page.out, ' ', INDENT);
		PDX_TRY(write_wrapped(page.out, section->summary, INDENT, SIZE_MAX, err));
	}
	if (!section->brief_columns)
		return PDX_OK;
	PDX_TRY(abridge(section, &table, err));
	pdx_table_write_text(&table, &style, page.out);
	return PDX_OK;
}

/*
 * Moves *text past a line that this file wrote, and copies it. Returns the columns that it takes.
 */
static size_t copy_line(char **text, struct pdx_out *out)
{
	char *line = *text ? strsep(text, "\n") : NULL;
	size_t width = 0;

	if (line)
		pdx_out_string(out, line);
	while (line) {
		width += pdx_plain_width(strsep(&line, "\033"));
		if (line)
			line = strchr(line, 'm') + 1;
	}
	return width;
}

static enum pdx_status write_pair(const struct pdx_section *first, const struct pdx_section *second,
				  struct page page, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out left = pdx_out_to_memory();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out right = pdx_out_to_memory();

	PDX_TRY(write_section(first, (struct page){ &left, page.colour }, err));
	PDX_TRY(write_section(second, (struct page){ &right, page.colour }, err));
	if (!pdx_out_text(&left) || !pdx_out_text(&right))
		return pdx_fail_memory(err);
	for (char *a = left.bytes, *b = right.bytes; (a && *a) || (b && *b);) {
		size_t width = copy_line(&a, page.out);

		if (b && *b)
			pdx_out_repeat(page.out, ' ', width < HALF_PAGE ? HALF_PAGE - width : 1);
		copy_line(&b, page.out);
		pdx_out_char(page.out, '\n');
	}
	return PDX_OK;
}

enum pdx_status pdx_overview_write_text(const struct pdx_overview *overview, bool colour,
					struct pdx_out *out, struct pdx_error *err)
{
	struct page page = { out, colour };

	PDX_TRY(write_headlines(overview, page, err));
	PDX_TRY(write_trust(overview, page, err));
	for (size_t i = 0; i < overview->sections.count; i++) {
		const struct pdx_section *section = &overview->sections.items[i];
		const struct pdx_section *next = section + 1;

		if (!section->summary && !section->brief_columns)
			continue;
		pdx_out_char(out, '\n');
		if (section->narrow && i + 1 < overview->sections.count && next->narrow &&
		    next->brief_columns) {
			PDX_TRY(write_pair(section, next, page, err));
			i++;
		} else {
			PDX_TRY(write_section(section, page, err));
		}
	}
	return PDX_OK;
}
