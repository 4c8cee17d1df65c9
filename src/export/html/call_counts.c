#include "export/html/call_counts.h"

/* The rows of one function form a list, which starts at its own. */
struct counted_row {
	struct counted_key {
		const char *of, *name;
		uint64_t role;
	} key;
	uint64_t calls, tail_calls;
	uint32_t next; /* 1 + an index, or 0 */
	bool filled;
};

/* NULL if memory ran out. */
static struct counted_row *row_of(struct pdx_call_counts *counts, const char *of,
				  enum pdx_call_role role, const char *name)
{
	struct counted_key own = { of, of, PDX_ROLE_FUNCTION }, key = { of, name, role };
	bool added;

	if (!of || !name || !pdx_map_insert(&counts->rows, &own, NULL))
		return NULL;

	struct counted_row *row = pdx_map_insert(&counts->rows, &key, &added);

	if (row && added) {
		struct counted_row *first = pdx_map_find(&counts->rows, &own);

		row->next = first->next;
		first->next = pdx_map_index(&counts->rows, row) + 1;
	}
	return row;
}

static bool add_calls(struct counted_row *row, const struct pdx_profile_edge *edge, uint64_t calls)
{
	if (!row)
		return false;
	row->calls += calls;
	if (!pdx_branch_is_near_call(edge->kind))
		row->tail_calls += calls;
	return true;
}

static const char *symbol_at(struct pdx_call_counts *counts, const struct pdx_site *site)
{
	return pdx_intern(&counts->names, site->symbol ? site->symbol : PDX_UNKNOWN);
}

enum pdx_status pdx_call_counts_find(struct pdx_call_counts *counts, struct pdx_profile *profile,
				     struct pdx_error *err)
{
	struct pdx_measure measure;

	PDX_TRY(pdx_measure_of_calls(&measure, profile, &(struct pdx_filter){ 0 }, err));
	counts->rows = PDX_MAP(struct counted_row);
	pdx_vec_each (edge, &profile->edges) {
		uint64_t calls = measure.of_edge(profile, edge);

		if (!calls)
			continue;

		const char *from = symbol_at(counts, &profile->sites.items[edge->from]);
		const char *to = symbol_at(counts, &profile->sites.items[edge->to]);

		if (!add_calls(row_of(counts, to, PDX_ROLE_FUNCTION, to), edge, calls) ||
		    !add_calls(row_of(counts, to, PDX_ROLE_CALLER, from), edge, calls) ||
		    !add_calls(row_of(counts, from, PDX_ROLE_CALLEE, to), edge, calls))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static void fill(struct pdx_neighbour *neighbour, struct counted_row *row)
{
	neighbour->has_calls = neighbour->role != PDX_ROLE_OUTERMOST;
	neighbour->calls = row->calls;
	neighbour->tail_calls = row->tail_calls;
	row->filled = true;
}

enum pdx_status pdx_call_counts_fill(struct pdx_call_counts *counts, struct pdx_calls_view *view,
				     struct pdx_error *err)
{
	if (!counts->rows.entry_size || !view->neighbours.count)
		return PDX_OK;

	const char *of = pdx_intern(&counts->names, view->request->symbol);
	struct counted_row *row;

	pdx_vec_each (neighbour, &view->neighbours) {
		if (!(row = row_of(counts, of, neighbour->role,
				   pdx_intern(&counts->names, neighbour->name))))
			return pdx_fail_memory(err);
		fill(neighbour, row);
	}
	row = pdx_map_find(&counts->rows, &(struct counted_key){ of, of, PDX_ROLE_FUNCTION });
	while (row->next) {
		row = pdx_map_at(&counts->rows, row->next - 1);

		struct pdx_neighbour more = { .role = (enum pdx_call_role)row->key.role,
					      .name = row->key.name };

		if (row->filled)
			continue;
		fill(&more, row);
		if (!pdx_vec_push(&view->neighbours, more))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

void pdx_call_counts_fini(struct pdx_call_counts *counts)
{
	pdx_strings_fini(&counts->names);
	pdx_map_fini(&counts->rows);
}
