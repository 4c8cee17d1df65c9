/* Loops as a table for programs, and as an indented one for people. */
#include "analysis/loops/loops.h"
#include "output/colour.h"
#include "output/diagnostics.h"
#include "output/real.h"
#include "output/short_names.h"

static const char *form_of(const struct pdx_loop *loop)
{
	return loop->mixed ? "mixed" : pdx_simd_name(loop->simd.form);
}

static const char *function_of(const struct pdx_site *site)
{
	return site->symbol ? site->symbol : site->function ? site->function : PDX_UNKNOWN;
}

static struct pdx_cell trips_cell(const struct pdx_hot_loops *loops, const struct pdx_hot_loop *hot)
{
	return loops->trips_known && hot->entries
		       ? PDX_REAL_CELL((double)hot->iterations / (double)hot->entries)
		       : PDX_EMPTY_CELL;
}

static enum pdx_status add_row(const struct pdx_hot_loops *loops, const struct pdx_hot_loop *hot,
			       struct pdx_table *table, struct pdx_error *err)
{
	const struct pdx_loop *loop = hot->loop;
	const struct pdx_cell cells[] = {
		PDX_TEXT_CELL(function_of(hot->site)),
		PDX_TEXT_CELL(hot->site->dso),
		PDX_ADDRESS_CELL(loop->header),
		loop->parent ? PDX_ADDRESS_CELL(loop->parent->header) : PDX_EMPTY_CELL,
		PDX_ID_CELL(hot->depth),
		PDX_TEXT_CELL(loop->source.file),
		loop->source.line ? PDX_ID_CELL(loop->source.line) : PDX_EMPTY_CELL,
		PDX_TEXT_CELL(form_of(loop)),
		PDX_TEXT_CELL(loop->simd.form ? pdx_width_name(pdx_width_of(loop->vectors)) : NULL),
		PDX_TEXT_CELL(loop->simd.form ? pdx_element_name(loop->simd.element) : NULL),
		PDX_COUNT_CELL(hot->amount.count),
		PDX_COUNT_CELL(hot->amount.weight),
		PDX_SHARE_CELL(pdx_amount_share(hot->amount, loops->total)),
		PDX_COUNT_CELL(hot->self.count),
		PDX_SHARE_CELL(pdx_amount_share(hot->self, loops->total)),
		loops->trips_known ? PDX_COUNT_CELL(hot->entries) : PDX_EMPTY_CELL,
		loops->trips_known ? PDX_COUNT_CELL(hot->iterations) : PDX_EMPTY_CELL,
		trips_cell(loops, hot),
	};

	return pdx_table_add_row(table, cells, err);
}

enum pdx_status pdx_hot_loops_table(const struct pdx_hot_loops *loops, size_t top,
				    struct pdx_table *table, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "symbol" },  { .name = "dso" },	 { .name = "address" },
		{ .name = "parent" },  { .name = "depth" },	 { .name = "file" },
		{ .name = "line" },    { .name = "simd" },	 { .name = "width" },
		{ .name = "element" }, { .name = "count" },	 { .name = "weight" },
		{ .name = "share" },   { .name = "self_count" }, { .name = "self_share" },
		{ .name = "entries" }, { .name = "iterations" }, { .name = "trips" },
	};

	PDX_TRY(pdx_table_add_columns(table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < loops->rows.count && (!top || i < top); i++)
		PDX_TRY(add_row(loops, loops->rows.items[i], table, err));
	return PDX_OK;
}

void pdx_hot_loops_write_json(const struct pdx_hot_loops *loops, const struct pdx_table *table,
			      const struct pdx_diagnostics *diags, struct pdx_out *out)
{
	struct pdx_json json = { .out = out };

	pdx_json_document(&json, "loops");
	pdx_json_string(&json, "event", loops->event ? loops->event->name : NULL);
	pdx_json_string(&json, "unit", pdx_count_unit(loops->event && loops->event->traced));
	pdx_json_count(&json, "total", loops->total.count);
	pdx_json_bool(&json, "trips_estimated", loops->trips_known && loops->trips_estimated);
	pdx_table_write_json(table, &(struct pdx_table_style){ 0 }, "rows", &json);
	pdx_json_diagnostics(&json, diags);
	pdx_json_end_object(&json);
}

/* "packed ymm f32", "scalar f64", or "integer". NULL if memory ran out. */
static const char *describe_vectors(const struct pdx_loop *loop, struct pdx_arena *arena)
{
	bool wide = loop->simd.form == PDX_SIMD_PACKED && loop->vectors;

	if (loop->simd.form < PDX_SIMD_SCALAR)
		return loop->simd.form ? "-" : PDX_UNKNOWN;
	return pdx_arena_printf(arena, "%s%s%s%s%s", form_of(loop), wide ? " " : "",
				wide ? pdx_width_name(pdx_width_of(loop->vectors)) : "",
				loop->simd.element ? " " : "",
				loop->simd.element ? pdx_element_name(loop->simd.element) : "");
}

static const char *describe_place(const struct pdx_hot_loop *hot, struct pdx_arena *arena)
{
	const struct pdx_frame *source = &hot->loop->source;
	int indent = 2 * (int)PDX_MIN(hot->depth, 20);

	return source->file ? pdx_arena_printf(arena, "%*s%s:%u", indent, "",
					       pdx_base_name(source->file), source->line)
			    : pdx_arena_printf(arena, "%*s?", indent, "");
}

static enum pdx_status add_text_row(const struct pdx_hot_loops *loops,
				    const struct pdx_hot_loop *hot, struct pdx_table *table,
				    struct pdx_error *err)
{
	const char *vectors = describe_vectors(hot->loop, &table->arena);
	const char *place = describe_place(hot, &table->arena);
	const struct pdx_cell cells[] = {
		PDX_COUNT_CELL(hot->entries),
		trips_cell(loops, hot),
		PDX_SHARE_CELL(pdx_amount_share(hot->amount, loops->total)),
		PDX_SHARE_CELL(pdx_amount_share(hot->self, loops->total)),
		PDX_TEXT_CELL(vectors),
		PDX_TEXT_CELL(place),
		PDX_ADDRESS_CELL(hot->loop->header),
		PDX_TEXT_CELL(hot->parent ? "" : function_of(hot->site)),
	};

	return vectors && place
		       ? pdx_table_add_row(table, cells + PDX_COUNT(cells) - table->columns.count,
					   err)
		       : pdx_fail_memory(err);
}

static int compare_heat(const void *left, const void *right)
{
	const struct pdx_hot_loop *a = *(const struct pdx_hot_loop *const *)left;
	const struct pdx_hot_loop *b = *(const struct pdx_hot_loop *const *)right;
	int order = pdx_compare_amounts(a->amount, b->amount);

	return order ? order : PDX_COMPARE(a, b);
}

/* A loop is at least as hot as those in it, and has a lower index: so it is shown if they are. */
static enum pdx_status fill_for_people(const struct pdx_hot_loops *loops, size_t shown,
				       struct pdx_table *table, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "entries" }, { .name = "trips", .decimals = 1 },
		{ .name = "share" },   { .name = "self" },
		{ .name = "vectors" }, { .name = "loop" },
		{ .name = "header" },  { .name = "function" },
	};
	size_t first = loops->trips_known ? 0 : 2, size = sizeof(const struct pdx_hot_loop *);
	const struct pdx_hot_loop **by_heat =
		pdx_arena_copy(&table->arena, loops->rows.items, loops->rows.count * size);

	if (!by_heat)
		return pdx_fail_memory(err);
	qsort(by_heat, loops->rows.count, size, compare_heat);
	PDX_TRY(pdx_table_add_columns(table, columns + first, PDX_COUNT(columns) - first, err));
	pdx_vec_each (row, &loops->rows)
		if (compare_heat(row, &by_heat[shown - 1]) <= 0)
			PDX_TRY(add_text_row(loops, *row, table, err));
	return PDX_OK;
}

enum pdx_status pdx_hot_loops_write_text(const struct pdx_hot_loops *loops, size_t top,
					 bool whole_names, bool colour, struct pdx_out *out,
					 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	size_t count = loops->rows.count, shown = top ? PDX_MIN(top, count) : count;

	if (shown)
		PDX_TRY(fill_for_people(loops, shown, &table, err));
	if (!whole_names)
		PDX_TRY(pdx_table_shorten_names(&table, 0, err));
	pdx_paint(out, colour, PDX_BOLD);
	pdx_out_printf(out, "%s loop%s, with %.1f%% of %s %s%s", PDX_GROUPED(count),
		       pdx_plural(count), 100 * pdx_amount_share(loops->in_loops, loops->total),
		       PDX_GROUPED(loops->total.count),
		       pdx_count_unit(loops->event && loops->event->traced),
		       pdx_plural(loops->total.count));
	pdx_paint(out, colour, PDX_PLAIN);
	if (loops->trips_known && loops->trips_estimated)
		pdx_out_string(out, "; entries and trips are estimates");
	pdx_out_string(out, shown ? "\n\n" : "\n");
	if (shown)
		pdx_table_write_text(&table, &(struct pdx_table_style){ .colour = colour }, out);
	if (shown < count)
		pdx_out_printf(out, "... and %s more; --top 0 shows all\n",
			       PDX_GROUPED(count - shown));
	return PDX_OK;
}
