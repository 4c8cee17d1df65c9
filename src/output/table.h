/* The table that every report fills, and its writers. */
#ifndef PDX_OUTPUT_TABLE_H
#define PDX_OUTPUT_TABLE_H

#include "base/arena.h"
#include "base/out.h"
#include "base/vec.h"
#include "output/json.h"

#define PDX_UNKNOWN "[unknown]"

enum pdx_cell_type {
	PDX_CELL_EMPTY,	  /* blank in CSV, null in JSON */
	PDX_CELL_TEXT,	  /* borrowed, or from the table's arena */
	PDX_CELL_COUNT,	  /* with thousands separators in text */
	PDX_CELL_ID,	  /* a signed number without separators: a pid, a line */
	PDX_CELL_ADDRESS, /* 0x hex; a string in JSON */
	PDX_CELL_REAL,
	PDX_CELL_SHARE, /* a fraction; a percentage in text */
};

struct pdx_cell {
	enum pdx_cell_type type;
	bool is_code; /* a text that is cut at its end, and not shortened as a name */
	union {
		const char *text;
		uint64_t count, address;
		int64_t id;
		double real, share;
	};
};

#define PDX_EMPTY_CELL ((struct pdx_cell){ .type = PDX_CELL_EMPTY })
#define PDX_TEXT_CELL(value) ((struct pdx_cell){ .type = PDX_CELL_TEXT, .text = (value) })
#define PDX_CODE_CELL(value) \
	((struct pdx_cell){ .type = PDX_CELL_TEXT, .is_code = true, .text = (value) })
#define PDX_COUNT_CELL(value) ((struct pdx_cell){ .type = PDX_CELL_COUNT, .count = (value) })
#define PDX_ID_CELL(value) ((struct pdx_cell){ .type = PDX_CELL_ID, .id = (value) })
#define PDX_ADDRESS_CELL(value) ((struct pdx_cell){ .type = PDX_CELL_ADDRESS, .address = (value) })
#define PDX_REAL_CELL(value) ((struct pdx_cell){ .type = PDX_CELL_REAL, .real = (value) })
#define PDX_SHARE_CELL(value) ((struct pdx_cell){ .type = PDX_CELL_SHARE, .share = (value) })

struct pdx_column {
	const char *name;    /* the CSV header, the JSON member and the text heading */
	int decimals;	     /* of reals and percentages in text; 0 means 2, and -1 none */
	bool bar;	     /* text draws a bar beside a share, to the scale of the largest */
	const char *heading; /* in text, if not the name */
	unsigned most_width; /* text cuts longer names short; 0 for no limit */
	unsigned least_width;
	bool nanoseconds; /* text shows a count as a time, with its unit */
	bool base_name;	  /* text shows a path without its directories */
};

/* A zeroed table is empty. Add the columns, then the rows. */
struct pdx_table {
	PDX_VEC(struct pdx_column) columns;
	PDX_VEC(struct pdx_cell) cells;
	struct pdx_arena arena; /* for texts that the table should own */
};

/* Both fail only with PDX_NO_MEMORY. A row has one cell for each column. */
enum pdx_status pdx_table_add_columns(struct pdx_table *table, const struct pdx_column *columns,
				      size_t count, struct pdx_error *err);
enum pdx_status pdx_table_add_row(struct pdx_table *table, const struct pdx_cell *cells,
				  struct pdx_error *err);
void pdx_table_fini(struct pdx_table *table);

static inline size_t pdx_table_rows(const struct pdx_table *table)
{
	return table->columns.count ? table->cells.count / table->columns.count : 0;
}

static inline const struct pdx_cell *pdx_table_row(const struct pdx_table *table, size_t row)
{
	return &table->cells.items[row * table->columns.count];
}

/* Zeroed: every row, with a header, without colour. */
struct pdx_table_style {
	size_t top; /* rows to write; 0 for all. Text says how many it left out. */
	bool no_header;
	bool colour;
	unsigned indent;    /* of text */
	unsigned bar_width; /* 0 for the usual */
};

size_t pdx_table_rows_shown(const struct pdx_table *table, const struct pdx_table_style *style);

void pdx_table_write_text(const struct pdx_table *table, const struct pdx_table_style *style,
			  struct pdx_out *out);
void pdx_table_write_csv(const struct pdx_table *table, const struct pdx_table_style *style,
			 struct pdx_out *out);

/* An array called name, with an object for each row. */
void pdx_table_write_json(const struct pdx_table *table, const struct pdx_table_style *style,
			  const char *name, struct pdx_json *json);

void pdx_json_cell(struct pdx_json *json, const char *name, const struct pdx_cell *cell);

/* A cell as text shows it, before escaping: in `text`, or the cell's own string. */
enum { PDX_CELL_TEXT_SIZE = 40 };
const char *pdx_cell_text(const struct pdx_cell *cell, int decimals, char text[PDX_CELL_TEXT_SIZE]);

#endif
