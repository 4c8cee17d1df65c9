#include "cli/untold.h"

#include "cli/console.h"

/* A problem that several inputs may have. Its texts are those of one list, and so interned. */
struct shared_problem {
	struct pdx_diagnostic key; /* without its place and its size */
	const struct pdx_diagnostic *largest;
};

static double size_of(const struct pdx_diagnostic *diagnostic)
{
	return (double)diagnostic->amount / (double)PDX_MAX(diagnostic->total, 1);
}

/* NULL if memory ran out. */
static struct shared_problem *problem_of(struct pdx_map *problems, struct pdx_diagnostic key)
{
	key.input = NULL;
	key.offset = key.line = key.amount = key.total = 0;
	return pdx_map_insert(problems, &key, NULL);
}

bool cli_choose_untold(const struct cli *cli, struct pdx_diagnostics *untold)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map problems = PDX_MAP(struct shared_problem);
	bool folds = cli->inputs_are_runs && !cli->verbose;
	const struct pdx_map *all = &cli->diags.set;
	struct shared_problem *problem = NULL;
	uint64_t repeats = 0, left_out = 0;

	for (size_t i = cli->console->printed; folds && i < all->count; i++) {
		const struct pdx_diagnostic *diagnostic = pdx_map_at(all, i);

		if (!(problem = problem_of(&problems, *diagnostic)))
			return false;
		repeats += problem->largest && problem->largest->input != diagnostic->input &&
			   diagnostic->severity > PDX_SEVERITY_DETAIL;
		if (!problem->largest || size_of(diagnostic) > size_of(problem->largest))
			problem->largest = diagnostic;
	}

	/* A note in place of one line would save nothing. */
	folds &= repeats > 1;

	for (size_t i = cli->console->printed; i < all->count; i++) {
		const struct pdx_diagnostic *diagnostic = pdx_map_at(all, i);

		if (folds && !(problem = problem_of(&problems, *diagnostic)))
			return false;
		if (folds && diagnostic->input != problem->largest->input)
			left_out += diagnostic->severity > PDX_SEVERITY_DETAIL;
		else if (!cli->diags_shown || diagnostic->severity == PDX_SEVERITY_DETAIL)
			pdx_diagnostics_add(untold, diagnostic);
	}
	if (left_out)
		pdx_diagnose(
			untold, PDX_SEVERITY_INFO, MORE_LIKE_THIS, .amount = left_out,
			.remedy =
				"they are those of other runs, and none is larger; -v lists them");
	return !untold->out_of_memory;
}
