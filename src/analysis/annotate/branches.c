#include "analysis/annotate/branches.h"

static struct pdx_branch_use *use_at(struct pdx_annotated_function *function,
				     const struct pdx_site *site)
{
	struct pdx_annotated_insn *insn = pdx_annotated_insn_at(function, site);

	return insn ? &insn->branch : NULL;
}

void pdx_annotate_branches(struct pdx_annotated_function *function,
			   const struct pdx_profile *profile)
{
	pdx_vec_each (entry, &profile->entries) {
		struct pdx_branch_use *use = use_at(function, &profile->sites.items[entry->site]);

		if (use &&
		    profile->events.items[profile->contexts.items[entry->context].event].has_edges)
			use->executed += entry->count;
	}
	pdx_vec_each (edge, &profile->edges) {
		struct pdx_branch_use *use = use_at(function, &profile->sites.items[edge->from]);

		if (!use)
			continue;
		use->taken += edge->count;
		pdx_branch_outcomes_add(&use->outcomes, &edge->outcomes);
	}
}

static struct pdx_cell quotient(uint64_t part, uint64_t whole)
{
	return whole ? PDX_REAL_CELL((double)part / (double)whole) : PDX_EMPTY_CELL;
}

struct figures {
	struct pdx_cell taken, mispredicted, cycles;
};

/* False if it has none. */
static bool find_figures(const struct pdx_branch_use *use, struct figures *figures)
{
	uint64_t tested = use->conditional ? use->executed : 0;

	*figures = (struct figures){ quotient(PDX_MIN(use->taken, tested), tested),
				     quotient(use->outcomes.mispredicted, use->outcomes.judged),
				     quotient(use->outcomes.cycles, use->outcomes.timed) };
	return tested || use->outcomes.judged || use->outcomes.timed;
}

void pdx_branch_use_write_text(const struct pdx_branch_use *use, struct pdx_out *out)
{
	const char *separator = "  ; ";
	struct figures figures;

	if (!find_figures(use, &figures))
		return;
	if (figures.taken.type != PDX_CELL_EMPTY) {
		pdx_out_printf(out, "%staken %.2f%%", separator, 100 * figures.taken.real);
		separator = ", ";
	}
	if (figures.mispredicted.type != PDX_CELL_EMPTY) {
		pdx_out_printf(out, "%smispredicted %.2f%%", separator,
			       100 * figures.mispredicted.real);
		separator = ", ";
	}
	if (figures.cycles.type != PDX_CELL_EMPTY)
		pdx_out_printf(out, "%s%.1f cycles", separator, figures.cycles.real);
}

void pdx_branch_use_write_json(const struct pdx_branch_use *use, struct pdx_json *json)
{
	struct figures figures;

	if (!find_figures(use, &figures))
		return;
	pdx_json_object(json, "branch");
	pdx_json_cell(json, "taken", &figures.taken);
	pdx_json_cell(json, "mispredicted", &figures.mispredicted);
	pdx_json_cell(json, "cycles", &figures.cycles);
	pdx_json_end_object(json);
}
