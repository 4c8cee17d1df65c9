/* The table itself, and its writers for programs: CSV and JSON. */
#include "output/table.h"

#include <math.h>

#include "output/escape.h"
#include "output/real.h"

enum pdx_status pdx_table_add_columns(struct pdx_table *table, const struct pdx_column *columns,
				      size_t count, struct pdx_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!pdx_vec_push(&table->columns, columns[i]))
			return pdx_fail_memory(err);
	return PDX_OK;
}

enum pdx_status pdx_table_add_row(struct pdx_table *table, const struct pdx_cell *cells,
				  struct pdx_error *err)
{
	if (!pdx_vec_reserve(&table->cells, table->cells.count + table->columns.count))
		return pdx_fail_memory(err);
	for (size_t i = 0; i < table->columns.count; i++)
		table->cells.items[table->cells.count++] = cells[i];
	return PDX_OK;
}

void pdx_table_fini(struct pdx_table *table)
{
	pdx_vec_fini(&table->columns);
	pdx_vec_fini(&table->cells);
	pdx_arena_fini(&table->arena);
}

size_t pdx_table_rows_shown(const struct pdx_table *table, const struct pdx_table_style *style)
{
	size_t rows = pdx_table_rows(table);

	return style->top ? PDX_MIN(rows, style->top) : rows;
}

static void write_csv_cell(struct pdx_out *out, const struct pdx_cell *cell)
{
	switch (cell->type) {
	case PDX_CELL_EMPTY:
		break;
	case PDX_CELL_TEXT:
		pdx_write_csv_field(out, cell->text ? cell->text : "");
		break;
	case PDX_CELL_COUNT:
		pdx_out_decimal(out, cell->count);
		break;
	case PDX_CELL_ID:
		pdx_out_signed(out, cell->id);
		break;
	case PDX_CELL_ADDRESS:
		pdx_out_string(out, "0x");
		pdx_out_hex(out, cell->address);
		break;
	case PDX_CELL_REAL:
		if (isfinite(cell->real))
			pdx_write_real(out, cell->real);
		break;
	case PDX_CELL_SHARE:
		if (isfinite(cell->share))
			pdx_write_share(out, cell->share);
		break;
	}
}

void pdx_table_write_csv(const struct pdx_table *table, const struct pdx_table_style *style,
			 struct pdx_out *out)
{
	size_t columns = table->columns.count, rows = pdx_table_rows_shown(table, style);

	for (size_t i = 0; i < columns && !style->no_header; i++) {
		pdx_write_csv_field(out, table->columns.items[i].name);
		pdx_out_char(out, i + 1 < columns ? ',' : '\n');
	}
	for (size_t row = 0; row < rows && !out->failure; row++) {
		for (size_t i = 0; i < columns; i++) {
			write_csv_cell(out, &pdx_table_row(table, row)[i]);
			pdx_out_char(out, i + 1 < columns ? ',' : '\n');
		}
	}
}

void pdx_json_cell(struct pdx_json *json, const char *name, const struct pdx_cell *cell)
{
	switch (cell->type) {
	case PDX_CELL_EMPTY:
		pdx_json_null(json, name);
		break;
	case PDX_CELL_TEXT:
		pdx_json_string(json, name, cell->text);
		break;
	case PDX_CELL_COUNT:
		pdx_json_count(json, name, cell->count);
		break;
	case PDX_CELL_ID:
		pdx_json_signed(json, name, cell->id);
		break;
	case PDX_CELL_ADDRESS:
		pdx_json_address(json, name, cell->address);
		break;
	case PDX_CELL_REAL:
		pdx_json_real(json, name, cell->real);
		break;
	case PDX_CELL_SHARE:
		pdx_json_share(json, name, cell->share);
		break;
	}
}

void pdx_table_write_json(const struct pdx_table *table, const struct pdx_table_style *style,
			  const char *name, struct pdx_json *json)
{
	size_t rows = pdx_table_rows_shown(table, style);

	pdx_json_array(json, name);
	for (size_t row = 0; row < rows && !json->out->failure; row++) {
		const struct pdx_cell *cell = pdx_table_row(table, row);

		pdx_json_row(json, NULL);
		pdx_vec_each (column, &table->columns)
			pdx_json_cell(json, column->name, cell++);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}
