/* A view of calls for programs. */
#include "analysis/calls/durations.h"
#include "analysis/calls/write.h"
#include "output/diagnostics.h"

enum { MOST_FIELDS = 12 };

/* One row, with the columns that its cells belong to. */
struct calls_record {
	struct pdx_column columns[MOST_FIELDS];
	struct pdx_cell cells[MOST_FIELDS];
	size_t count;
};

static void put(struct calls_record *record, const char *name, struct pdx_cell cell)
{
	record->columns[record->count] = (struct pdx_column){ .name = name };
	record->cells[record->count++] = cell;
}

static void put_amount(struct calls_record *record, const struct pdx_calls_view *view,
		       struct pdx_amount amount)
{
	put(record, "count", PDX_COUNT_CELL(amount.count));
	put(record, "weight", PDX_COUNT_CELL(amount.weight));
	put(record, "share", PDX_SHARE_CELL(pdx_calls_share(view, amount)));
	/* Those of the main event are the three above. */
	if (view->cost.operand.measure)
		put(record, view->cost.metric, PDX_COUNT_CELL(pdx_cost_in(&view->cost, amount)));
}

static void put_self(struct calls_record *record, const struct pdx_calls_view *view,
		     struct pdx_amount self)
{
	put(record, "self_count", PDX_COUNT_CELL(self.count));
	put(record, "self_weight", PDX_COUNT_CELL(self.weight));
	put(record, "self_share", PDX_SHARE_CELL(pdx_calls_share(view, self)));
}

static struct calls_record record_of_frame(const struct pdx_calls_view *view,
					   const struct pdx_tree_row *row)
{
	struct calls_record record = { 0 };

	put(&record, "depth", PDX_COUNT_CELL(row->depth));
	put(&record, "symbol", PDX_TEXT_CELL(row->name));
	put_amount(&record, view, row->amount);
	put_self(&record, view, row->self);
	return record;
}

static void put_neighbour(struct calls_record *record, const struct pdx_calls_view *view,
			  const struct pdx_neighbour *row)
{
	put(record, "symbol", PDX_TEXT_CELL(row->name));
	put_amount(record, view, row->amount);
	put(record, "calls", row->has_calls ? PDX_COUNT_CELL(row->calls) : PDX_EMPTY_CELL);
	put(record, "tail_calls",
	    row->has_calls ? PDX_COUNT_CELL(row->tail_calls) : PDX_EMPTY_CELL);
}

/* Rows come by role, so a row is beyond --top if the one that many before it has its role. */
static bool is_listed(const struct pdx_calls_view *view, const struct pdx_neighbour *row)
{
	size_t top = view->request->top, index = (size_t)(row - view->neighbours.items);

	return !top || index < top || view->neighbours.items[index - top].role != row->role;
}

static enum pdx_status add_record(struct pdx_table *table, const struct calls_record *record,
				  struct pdx_error *err)
{
	if (!table->columns.count)
		PDX_TRY(pdx_table_add_columns(table, record->columns, record->count, err));
	return pdx_table_add_row(table, record->cells, err);
}

static enum pdx_status tabulate_tree(const struct pdx_calls_view *view, struct pdx_table *table,
				     struct pdx_error *err)
{
	struct calls_record record = record_of_frame(view, &(struct pdx_tree_row){ 0 });

	PDX_TRY(pdx_table_add_columns(table, record.columns, record.count, err));
	pdx_vec_each (row, &view->tree) {
		record = record_of_frame(view, row);
		if (row->name)
			PDX_TRY(add_record(table, &record, err));
	}
	return PDX_OK;
}

static enum pdx_status tabulate_function(const struct pdx_calls_view *view, struct pdx_table *table,
					 struct pdx_error *err)
{
	static const char *const roles[] = { [PDX_ROLE_FUNCTION] = "function",
					     [PDX_ROLE_CALLER] = "caller",
					     [PDX_ROLE_OUTERMOST] = "outermost",
					     [PDX_ROLE_CALLEE] = "callee" };

	pdx_vec_each (row, &view->neighbours) {
		struct calls_record record = { 0 };

		put(&record, "role", PDX_TEXT_CELL(roles[row->role]));
		put_neighbour(&record, view, row);
		if (is_listed(view, row))
			PDX_TRY(add_record(table, &record, err));
		if (row->role != PDX_ROLE_FUNCTION)
			continue;
		record.count = 0;
		put(&record, "role", PDX_TEXT_CELL("self"));
		put_neighbour(&record, view,
			      &(struct pdx_neighbour){ .name = row->name, .amount = view->self });
		PDX_TRY(add_record(table, &record, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_calls_write_csv(const struct pdx_calls_view *view, struct pdx_out *out,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(view->request->symbol ? tabulate_function(view, &table, err)
				      : tabulate_tree(view, &table, err));
	pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, out);
	return PDX_OK;
}

static void write_members(struct pdx_json *json, const struct calls_record *record)
{
	for (size_t i = 0; i < record->count; i++)
		pdx_json_cell(json, record->columns[i].name, &record->cells[i]);
}

static void write_row(struct pdx_json *json, const char *name, const struct calls_record *record)
{
	pdx_json_row(json, name);
	write_members(json, record);
	pdx_json_end_object(json);
}

static void write_amount(struct pdx_json *json, const char *name, const struct pdx_calls_view *view,
			 struct pdx_amount amount)
{
	struct calls_record record = { 0 };

	put_amount(&record, view, amount);
	write_row(json, name, &record);
}

static void write_neighbours(struct pdx_json *json, const char *name,
			     const struct pdx_calls_view *view, enum pdx_call_role role)
{
	pdx_json_array(json, name);
	pdx_vec_each (row, &view->neighbours) {
		struct calls_record record = { 0 };

		put_neighbour(&record, view, row);
		if (row->role == role && is_listed(view, row))
			write_row(json, NULL, &record);
	}
	pdx_json_end_array(json);
}

static void write_function(struct pdx_json *json, const struct pdx_calls_view *view)
{
	struct calls_record function = { 0 };
	struct pdx_amount outermost = { 0 };

	pdx_vec_each (row, &view->neighbours)
		if (row->role == PDX_ROLE_OUTERMOST)
			outermost = row->amount;
	put_neighbour(&function, view, view->neighbours.items);
	put_self(&function, view, view->self);
	write_row(json, "function", &function);
	write_amount(json, "outermost", view, outermost);
	write_neighbours(json, "callers", view, PDX_ROLE_CALLER);
	write_neighbours(json, "callees", view, PDX_ROLE_CALLEE);
}

enum pdx_status pdx_calls_write_json(const struct pdx_calls_view *view,
				     struct pdx_diagnostics *diags, struct pdx_out *out,
				     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table tree = { 0 };
	const struct pdx_calls_request *request = view->request;
	const struct pdx_profile_event *event = view->cost.event;
	struct pdx_json json = { .out = out };

	PDX_TRY(tabulate_tree(view, &tree, err));
	pdx_json_document(&json, "calls");
	pdx_json_string(&json, "event", event ? event->name : NULL);
	pdx_json_bool(&json, "traced", event && event->traced);
	pdx_json_string(&json, "metric", view->cost.metric);
	write_amount(&json, "total", view, view->total);
	write_amount(&json, "cut", view, view->cut);
	if (request->symbol) {
		write_function(&json, view);
		PDX_TRY(pdx_durations_write_json(view, &json, err));
	} else {
		pdx_json_bool(&json, "bottom_up", request->bottom_up);
		pdx_json_bool(&json, "pruned", view->pruned);
		pdx_table_write_json(&tree, &(struct pdx_table_style){ 0 }, "rows", &json);
	}
	pdx_json_bool(&json, "partial", diags->partial);
	pdx_json_diagnostics(&json, diags);
	pdx_json_end_object(&json);
	return PDX_OK;
}
