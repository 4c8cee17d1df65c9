/* A view of calls for people. */
#include "analysis/calls/durations.h"
#include "analysis/calls/write.h"
#include "output/colour.h"
#include "output/escape.h"
#include "output/real.h"

/* Either view is one table: the share, the self or the calls if there are any, a number, a name. */
struct calls_text {
	const struct pdx_calls_view *view;
	struct pdx_table table;
	bool has_self, has_calls;
	struct pdx_out branches;      /* what is drawn before a name */
	PDX_VEC(size_t) branch_sizes; /* how much of that lies above each depth */
};

struct calls_line {
	const char *label; /* NULL if memory ran out */
	const struct pdx_amount *amount, *self;
	const uint64_t *calls;
};

static void calls_text_fini(struct calls_text *text)
{
	pdx_table_fini(&text->table);
	pdx_out_fini(&text->branches);
	pdx_vec_fini(&text->branch_sizes);
}

static enum pdx_status add_columns(struct calls_text *text, struct pdx_error *err)
{
	const struct pdx_cost *cost = &text->view->cost;
	struct pdx_column columns[5] = { { .name = "share", .bar = true } };
	size_t count = 1;

	if (text->has_self)
		columns[count++].name = "self";
	columns[count++] = (struct pdx_column){ .name = cost->metric ? cost->metric : "count",
						.nanoseconds = cost->metric && cost->nanoseconds };
	if (text->has_calls)
		columns[count++].name = "calls";
	columns[count++].name = "symbol";
	return pdx_table_add_columns(&text->table, columns, count, err);
}

static struct pdx_cell share_cell(const struct calls_text *text, const struct pdx_amount *amount)
{
	return amount ? PDX_SHARE_CELL(pdx_calls_share(text->view, *amount)) : PDX_EMPTY_CELL;
}

static enum pdx_status add_line(struct calls_text *text, struct calls_line line,
				struct pdx_error *err)
{
	const struct pdx_cost *cost = &text->view->cost;
	struct pdx_cell cells[5] = { share_cell(text, line.amount) };
	size_t count = 1;

	if (!line.label)
		return pdx_fail_memory(err);
	if (text->has_self)
		cells[count++] = share_cell(text, line.self);
	if (line.amount)
		cells[count] = PDX_COUNT_CELL(cost->metric ? pdx_cost_in(cost, *line.amount)
							   : line.amount->count);
	count++;
	if (text->has_calls)
		cells[count++] = line.calls ? PDX_COUNT_CELL(*line.calls) : PDX_EMPTY_CELL;
	cells[count] = PDX_TEXT_CELL(line.label);
	return pdx_table_add_row(&text->table, cells, err);
}

/* An only child stands straight below its parent, so that deep stacks do not run off the page. */
static enum pdx_status add_frame(struct calls_text *text, const struct pdx_tree_row *row,
				 struct pdx_error *err)
{
	struct pdx_arena *arena = &text->table.arena;
	bool alone = row->first && row->last, indented = row->depth && !alone;

	text->branch_sizes.count = row->depth;
	text->branches.used = row->depth ? *pdx_vec_last(&text->branch_sizes) : 0;

	const char *above = pdx_out_text(&text->branches);
	const char *branch = !indented ? "" : row->last ? "└─ " : "├─ ";
	struct calls_line line = { .amount = &row->amount,
				   .self = row->self.count ? &row->self : NULL };

	if (!above)
		return pdx_fail_memory(err);
	if (!row->depth && !row->first)
		PDX_TRY(add_line(text, (struct calls_line){ .label = "" }, err));
	line.label = row->name ? pdx_arena_printf(arena, "%s%s%s%s", above, branch, row->name,
						  row->recursive ? " (recursive)" : "")
			       : pdx_arena_printf(arena, "%s%s... %s smaller", above, branch,
						  PDX_GROUPED(row->left_out));
	pdx_out_string(&text->branches, !indented ? "" : row->last ? "   " : "│  ");
	if (!pdx_vec_push(&text->branch_sizes, text->branches.used))
		return pdx_fail_memory(err);
	return add_line(text, line, err);
}

static const char *label_of(struct pdx_arena *arena, const struct pdx_neighbour *row)
{
	if (row->role == PDX_ROLE_OUTERMOST)
		return "  (none on the stack)";
	if (!row->tail_calls)
		return pdx_arena_printf(arena, "  %s", row->name);
	return pdx_arena_printf(arena, "  %s (%s tail call%s)", row->name,
				PDX_GROUPED(row->tail_calls), pdx_plural(row->tail_calls));
}

static enum pdx_status add_section(struct calls_text *text, const char *title, bool callees,
				   struct pdx_error *err)
{
	struct pdx_arena *arena = &text->table.arena;
	size_t top = text->view->request->top, listed = 0, left_out = 0;
	bool titled = false;

	pdx_vec_each (row, &text->view->neighbours) {
		if (row->role == PDX_ROLE_FUNCTION || (row->role == PDX_ROLE_CALLEE) != callees)
			continue;
		if (!titled) {
			PDX_TRY(add_line(text, (struct calls_line){ .label = "" }, err));
			PDX_TRY(add_line(text, (struct calls_line){ .label = title }, err));
			titled = true;
		}
		if (row->role != PDX_ROLE_OUTERMOST && top && listed++ >= top) {
			left_out++;
			continue;
		}
		PDX_TRY(add_line(
			text,
			(struct calls_line){ .label = label_of(arena, row),
					     .amount = &row->amount,
					     .calls = row->has_calls ? &row->calls : NULL },
			err));
	}
	if (!left_out)
		return PDX_OK;
	return add_line(text,
			(struct calls_line){ .label = pdx_arena_printf(
						     arena, "  ... and %s more; --top 0 shows all",
						     PDX_GROUPED(left_out)) },
			err);
}

static enum pdx_status add_function(struct calls_text *text, struct pdx_error *err)
{
	const struct pdx_neighbour *function = text->view->neighbours.items;

	PDX_TRY(add_line(
		text,
		(struct calls_line){ .label = function->name,
				     .amount = &function->amount,
				     .calls = function->has_calls ? &function->calls : NULL },
		err));
	PDX_TRY(add_line(text,
			 (struct calls_line){ .label = "  in itself", .amount = &text->view->self },
			 err));
	PDX_TRY(add_section(text, "Callers", false, err));
	return add_section(text, "Callees", true, err);
}

static void write_title(const struct pdx_calls_view *view, bool colour, struct pdx_out *out)
{
	const struct pdx_cost *cost = &view->cost;
	uint64_t count = view->total.count, total = pdx_cost_in(cost, view->total);

	pdx_paint(out, colour, PDX_BOLD);
	if (cost->metric) {
		pdx_out_string(out, "In all: ");
		pdx_write_plain(out, cost->metric);
		pdx_out_printf(out, " %s",
			       cost->nanoseconds ? PDX_DURATION(total) : PDX_GROUPED(total));
	} else {
		pdx_out_printf(out, "%s %s%s %s ", PDX_GROUPED(count),
			       pdx_count_unit(cost->event->traced), pdx_plural(count),
			       pdx_counted_by(cost->event->name, cost->event->traced));
		pdx_write_plain(out, cost->event->name);
	}
	if (view->request->bottom_up)
		pdx_out_string(out, ", each function above its callers");
	pdx_paint(out, colour, PDX_PLAIN);
	pdx_out_char(out, '\n');
	if (view->cut.count)
		pdx_out_printf(
			out,
			"%s is in cut stacks, which lack their outer callers; pdx mix --by stack says why\n",
			PDX_PERCENT(pdx_cost_in(cost, view->cut), total));
}

static void write_footnote(const char *note, bool colour, struct pdx_out *out)
{
	pdx_out_char(out, '\n');
	pdx_paint(out, colour, PDX_DIM);
	pdx_out_string(out, note);
	pdx_paint(out, colour, PDX_PLAIN);
	pdx_out_char(out, '\n');
}

enum pdx_status pdx_calls_write_text(const struct pdx_calls_view *view, bool colour,
				     struct pdx_out *out, struct pdx_error *err)
{
	const struct pdx_calls_request *request = view->request;
	PDX_CLEANUP(calls_text_fini)
	struct calls_text text = { .view = view,
				   .has_self = !request->symbol && !request->bottom_up,
				   .branches = pdx_out_to_memory() };
	bool has_tail_calls = false;

	if (!view->cost.event)
		return PDX_OK;
	pdx_vec_each (row, &view->neighbours) {
		text.has_calls |= row->has_calls;
		has_tail_calls |= row->tail_calls > 0;
	}
	PDX_TRY(add_columns(&text, err));
	pdx_vec_each (row, &view->tree)
		PDX_TRY(add_frame(&text, row, err));
	if (request->symbol)
		PDX_TRY(add_function(&text, err));
	write_title(view, colour, out);
	if (!pdx_table_rows(&text.table))
		return PDX_OK;
	pdx_out_char(out, '\n');
	pdx_table_write_text(&text.table, &(struct pdx_table_style){ .colour = colour }, out);
	if (view->pruned)
		write_footnote(
			"Small frames are left out; --min-share chooses, and --top 0 shows all.",
			colour, out);
	if (has_tail_calls)
		write_footnote(
			"A tail call takes its caller's place, so its cost lies with the caller's caller.",
			colour, out);
	return pdx_durations_write_text(view, colour, out, err);
}
