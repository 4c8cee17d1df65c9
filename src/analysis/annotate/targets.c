#include "analysis/annotate/targets.h"

#include <inttypes.h>

#include "output/name.h"
#include "output/real.h"

enum { MOST_SHOWN = 4, WIDEST_NAME = 60 };

static bool is_indirect(unsigned kind)
{
	return kind == PDX_INSN_INDIRECT_JUMP || kind == PDX_INSN_INDIRECT_CALL ||
	       kind == PDX_INSN_FAR_JUMP || kind == PDX_INSN_FAR_CALL;
}

static int compare_places(const void *left, const void *right)
{
	const struct pdx_branch_target *a = left, *b = right;

	return a->insn != b->insn ? PDX_COMPARE(a->insn, b->insn) : PDX_COMPARE(a->site, b->site);
}

static int compare_counts(const void *left, const void *right)
{
	const struct pdx_branch_target *a = left, *b = right;

	return a->insn == b->insn && a->count != b->count ? PDX_COMPARE(b->count, a->count)
							  : compare_places(a, b);
}

bool pdx_annotate_targets(struct pdx_annotated_function *function,
			  const struct pdx_profile *profile)
{
	size_t distinct = 0;

	pdx_vec_each (edge, &profile->edges) {
		struct pdx_branch_target target = {
			pdx_annotated_insn_at(function, &profile->sites.items[edge->from]),
			&profile->sites.items[edge->to], edge->count
		};

		if (target.insn && target.count && is_indirect(edge->kind) &&
		    !pdx_vec_push(&function->targets, target))
			return false;
	}
	pdx_vec_sort(&function->targets, compare_places);
	pdx_vec_each (target, &function->targets) {
		if (distinct && !compare_places(&function->targets.items[distinct - 1], target))
			function->targets.items[distinct - 1].count += target->count;
		else
			function->targets.items[distinct++] = *target;
	}
	function->targets.count = distinct;
	pdx_vec_sort(&function->targets, compare_counts);
	pdx_vec_each (target, &function->targets)
		if (!target->insn->target_count++)
			target->insn->targets = target;
	return true;
}

static uint64_t total_of(const struct pdx_annotated_insn *insn)
{
	uint64_t total = 0;

	for (size_t i = 0; i < insn->target_count; i++)
		total += insn->targets[i].count;
	return total;
}

static void write_name(const char *name, uint64_t offset, struct pdx_out *out)
{
	pdx_write_name(out, name, WIDEST_NAME);
	if (offset)
		pdx_out_printf(out, "+0x%" PRIx64, offset);
}

/* In the function itself, that is the address which the listing shows. */
static void write_place(const struct pdx_annotated_function *function, const struct pdx_site *site,
			struct pdx_out *out)
{
	const char *name = site->symbol ? site->symbol : site->function;
	uint64_t offset = site->has_address ? site->address - site->symbol_start : 0;

	if (site->binary == function->site->binary &&
	    (!name || (offset && site->symbol_start == function->start))) {
		pdx_out_printf(out, "0x%" PRIx64, site->address);
		return;
	}
	write_name(name ? name : PDX_UNKNOWN, name ? offset : 0, out);
}

void pdx_targets_write_text(const struct pdx_annotated_function *function,
			    const struct pdx_annotated_insn *insn, struct pdx_out *out)
{
	uint64_t total = total_of(insn);

	if (insn->callee) {
		pdx_out_string(out, "  ; ");
		write_name(insn->callee, insn->callee_offset, out);
	}
	for (size_t i = 0; i < PDX_MIN(insn->target_count, MOST_SHOWN); i++) {
		pdx_out_string(out, i ? ", " : "  ; to ");
		write_place(function, insn->targets[i].site, out);
		pdx_out_printf(out, " %s", PDX_PERCENT(insn->targets[i].count, total));
	}
	if (insn->target_count > MOST_SHOWN)
		pdx_out_printf(out, ", and %zu more", insn->target_count - MOST_SHOWN);
}

void pdx_targets_write_json(const struct pdx_annotated_insn *insn, struct pdx_json *json)
{
	uint64_t total = total_of(insn);

	if (insn->callee)
		pdx_json_string(json, "callee", insn->callee);
	if (!insn->target_count)
		return;
	pdx_json_array(json, "targets");
	for (size_t i = 0; i < insn->target_count; i++) {
		const struct pdx_site *site = insn->targets[i].site;

		pdx_json_object(json, NULL);
		pdx_json_string(json, "symbol", site->symbol ? site->symbol : PDX_UNKNOWN);
		pdx_json_string(json, "dso", site->dso ? site->dso : PDX_UNKNOWN);
		if (site->has_address)
			pdx_json_address(json, "address", site->address);
		else
			pdx_json_null(json, "address");
		pdx_json_count(json, "count", insn->targets[i].count);
		pdx_json_real(json, "share", pdx_share(insn->targets[i].count, total));
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}
