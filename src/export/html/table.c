/* Tables for the page: compact, and cut to a number of bytes. */
#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "export/html/parts.h"
#include "output/escape.h"
#include "output/real.h"

enum { LONGEST_TEXT = 4096, FAIR_ROWS = 10, MOST_COLUMNS = PDX_MOST_KEYS + 4 };

struct text_use {
	const char *key;
	size_t rows;
};

struct table_writer {
	struct pdx_html_data *data;
	const struct pdx_html_table *wanted;
	enum pdx_cell_type types[MOST_COLUMNS];
	bool dropped[MOST_COLUMNS]; /* the page works these out */
	size_t columns, count_column, written, end;
	uint64_t counted; /* in the rows written of a table of the profile */
	struct pdx_map uses;
};

static size_t bytes_used(const struct pdx_html_data *data)
{
	return data->out.used + data->text_list.used;
}

/* A text that is cut short ends in its number, which keeps it apart from the others. */
static void list_text(struct pdx_out *list, const char *text)
{
	char cut[LONGEST_TEXT + PDX_NUMBER_SIZE];

	if (list->used)
		pdx_out_char(list, ',');
	if (pdx_interned_length(text) > LONGEST_TEXT) {
		snprintf(cut, sizeof(cut), "%.*s… #%u", LONGEST_TEXT, text,
			 pdx_interned_number(text));
		text = cut;
	}
	pdx_write_json_string(list, text);
}

static enum pdx_status write_text(struct pdx_html_data *data, const char *text,
				  struct pdx_error *err)
{
	size_t known = pdx_strings_count(&data->texts);
	const char *interned = pdx_intern(&data->texts, text);

	if (!interned)
		return pdx_fail_memory(err);
	if (pdx_interned_number(interned) == known)
		list_text(&data->text_list, interned);
	pdx_json_count(&data->json, NULL, pdx_interned_number(interned));
	return PDX_OK;
}

/* A column of numbers may hold texts too, such as [unknown]. */
static enum pdx_cell_type type_of_column(const struct pdx_table *table, size_t column)
{
	for (size_t row = 0; row < pdx_table_rows(table); row++) {
		enum pdx_cell_type type = pdx_table_row(table, row)[column].type;

		if (type != PDX_CELL_EMPTY && type != PDX_CELL_TEXT)
			return type;
	}
	return PDX_CELL_TEXT;
}

static void write_columns(struct table_writer *writer)
{
	static const char *const names[] = {
		[PDX_CELL_TEXT] = "text", [PDX_CELL_COUNT] = "count",
		[PDX_CELL_ID] = "id",	  [PDX_CELL_ADDRESS] = "address",
		[PDX_CELL_REAL] = "real", [PDX_CELL_SHARE] = "share",
	};
	const struct pdx_table *table = writer->wanted->table;
	struct pdx_json *json = &writer->data->json;

	pdx_json_array(json, "columns");
	for (size_t i = 0; i < writer->columns; i++) {
		const struct pdx_column *column = &table->columns.items[i];

		writer->types[i] = type_of_column(table, i);
		writer->dropped[i] =
			writer->wanted->of_profile &&
			(writer->types[i] == PDX_CELL_SHARE ||
			 (writer->data->event->traced && pdx_equal(column->name, "weight")));
		if (pdx_equal(column->name, "count"))
			writer->count_column = i;
		if (writer->dropped[i])
			continue;
		pdx_json_object(json, NULL);
		pdx_json_string(json, "name", column->name);
		pdx_json_string(json, "heading", column->heading);
		pdx_json_string(json, "type",
				column->nanoseconds && writer->types[i] == PDX_CELL_COUNT
					? "time"
					: names[writer->types[i]]);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

static enum pdx_status write_row(struct table_writer *writer, const struct pdx_cell *cells,
				 struct pdx_error *err)
{
	struct pdx_json *json = &writer->data->json;

	pdx_json_array(json, NULL);
	for (size_t i = 0; i < writer->columns; i++) {
		if (writer->types[i] == PDX_CELL_TEXT && cells[i].type == PDX_CELL_TEXT &&
		    cells[i].text)
			PDX_TRY(write_text(writer->data, cells[i].text, err));
		else if (!writer->dropped[i])
			pdx_json_cell(json, NULL, &cells[i]);
	}
	if (writer->wanted->of_profile)
		writer->counted += cells[writer->count_column].count;
	pdx_json_end_array(json);
	writer->written++;
	return PDX_OK;
}

/* Writes the favoured rows, or the others, while there is room. */
static enum pdx_status write_rows(struct table_writer *writer, bool favoured, struct pdx_error *err)
{
	const struct pdx_table *table = writer->wanted->table;

	pdx_map_clear(&writer->uses);
	for (size_t i = 0; i < pdx_table_rows(table) && bytes_used(writer->data) < writer->end;
	     i++) {
		const struct pdx_cell *cells = pdx_table_row(table, i);
		bool early = false;

		if (writer->wanted->fair && cells[0].type == PDX_CELL_TEXT) {
			const char *const *key = &cells[0].text;
			struct text_use *use = pdx_map_insert(&writer->uses, key, NULL);

			if (!use)
				return pdx_fail_memory(err);
			early = use->rows++ < FAIR_ROWS;
		}
		if (early == favoured)
			PDX_TRY(write_row(writer, cells, err));
	}
	return PDX_OK;
}

void pdx_html_omit(struct pdx_html_data *data, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = pdx_arena_vprintf(&data->arena, format, args);
	va_end(args);
	if (!text || !pdx_vec_push(&data->omissions, text))
		pdx_out_fail(&data->out, ENOMEM);
}

static void note_omission(const struct table_writer *writer, size_t rows)
{
	struct pdx_html_data *data = writer->data;
	uint64_t total = data->total.count;
	char worth[64] = "";

	if (writer->wanted->of_profile)
		snprintf(worth, sizeof(worth), ", with %s of the %ss",
			 PDX_PERCENT(total - writer->counted, total),
			 pdx_count_unit(data->event->traced));
	pdx_html_omit(data, "%s: %s small entries of %s%s.", writer->wanted->title,
		      PDX_GROUPED(rows - writer->written), PDX_GROUPED(rows), worth);
}

static void table_writer_fini(struct table_writer *writer)
{
	pdx_map_fini(&writer->uses);
}

enum pdx_status pdx_html_add_table(struct pdx_html_data *data, const char *name,
				   const struct pdx_html_table *wanted, struct pdx_error *err)
{
	PDX_CLEANUP(table_writer_fini)
	struct table_writer writer = {
		.data = data,
		.wanted = wanted,
		.columns = PDX_MIN(wanted->table->columns.count, MOST_COLUMNS),
		.end = PDX_MIN(bytes_used(data) + wanted->most_bytes, PDX_HTML_DATA_BYTES),
		.uses = PDX_MAP(struct text_use),
	};
	size_t rows = PDX_MAX(wanted->row_count, pdx_table_rows(wanted->table));

	pdx_json_object(&data->json, name);
	pdx_json_count(&data->json, "rowCount", rows);
	write_columns(&writer);
	pdx_json_array(&data->json, "rows");
	PDX_TRY(write_rows(&writer, true, err));
	PDX_TRY(write_rows(&writer, false, err));
	pdx_json_end_array(&data->json);
	pdx_json_end_object(&data->json);
	if (writer.written < rows)
		note_omission(&writer, rows);
	return PDX_OK;
}
