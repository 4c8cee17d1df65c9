#include "profile/build/run_weights.h"

enum { MEAN_INSN_LENGTH = 4 };

/*
 * A tally's low half is what the event counts in a run; for cycles, a mask for those of a record.
 * Two verdicts are counted above that. A stretch is too short for any part to overflow.
 */
enum { IMPOSSIBLE_AT = 32, WITHOUT_CODE_AT = 48 };

static uint32_t counted_in(const struct pdx_straight_run *code, const struct pdx_run_source *source)
{
	if (code->verdict == PDX_RUN_IMPOSSIBLE)
		return 0;
	if (source->unit == PDX_PERIOD_CYCLES)
		return UINT32_MAX;
	if (source->filtered || source->unit == PDX_PERIOD_OTHER)
		return 0;
	return source->unit == PDX_PERIOD_INSTRUCTIONS ? code->insns
	       : source->unit == PDX_PERIOD_BRANCHES   ? code->branches
						       : 1;
}

bool pdx_run_weights_meet(struct pdx_run_weights *weights, const struct pdx_run_source *source,
			  const struct pdx_new_run *met)
{
	struct pdx_recorded_run run = { .key = met->key };
	struct pdx_run_addresses ips = met->ips;

	if (!pdx_straight_run_follow(&run.code, &weights->graph, &met->region, ips.start, ips.end,
				     ips.target))
		return false;
	if (run.code.verdict == PDX_RUN_NO_CODE) {
		run.code.insns = (uint32_t)(ips.end - ips.start) / MEAN_INSN_LENGTH + 1;
		run.code.branches = 1;
	}

	struct pdx_run_weight sum = { .tally = counted_in(&run.code, source) |
					       (uint64_t)(run.code.verdict == PDX_RUN_IMPOSSIBLE)
						       << IMPOSSIBLE_AT |
					       (uint64_t)(run.code.verdict == PDX_RUN_NO_CODE)
						       << WITHOUT_CODE_AT };

	return pdx_vec_push(&weights->runs, run) && pdx_vec_push(&weights->of_runs, sum) &&
	       (!(weights->details & PDX_DETAIL_REPLICATES) ||
		pdx_vec_push(&weights->replicates, (struct pdx_run_replicates){ { 0 } }));
}

static struct pdx_branch_record record_at(const struct pdx_stretch *stretch, size_t index)
{
	return pdx_branch_record_at(stretch->records.next, index, stretch->records.swap);
}

static uint64_t add_tallies(const struct pdx_run_weight *sums, const struct pdx_stretch *stretch,
			    const uint32_t *runs, enum pdx_period_unit unit)
{
	uint64_t tally = 0;

	if (unit == PDX_PERIOD_CYCLES)
		for (size_t i = 0; i < stretch->run_count; i++)
			tally += sums[runs[i]].tally &
				 (UINT64_MAX << IMPOSSIBLE_AT | record_at(stretch, i).cycles);
	else
		for (size_t i = 0; i < stretch->run_count; i++)
			tally += sums[runs[i]].tally;
	return tally;
}

/* Where the stretch does not show the event, its period is taken for instructions. */
static double unscaled_times(const struct pdx_run_weights *weights, struct pdx_run_source *source,
			     const struct pdx_stretch *stretch, const uint32_t *runs)
{
	uint64_t insns = 0;
	bool any = false;

	for (size_t i = 0; i < stretch->run_count; i++) {
		const struct pdx_recorded_run *run = &weights->runs.items[runs[i]];

		if (run->code.verdict == PDX_RUN_IMPOSSIBLE)
			continue;
		insns += run->code.insns;
		any = true;
	}
	source->unscaled += any;
	return stretch->filtered ? 1 : (double)stretch->period / (double)PDX_MAX(insns, 1);
}

/* Each round gives every replicate a sample, but starts anywhere: threads may take turns too. */
static size_t replicate_of(uint64_t sample)
{
	return (sample + pdx_hash_add(0, pdx_hash_add(0, sample / PDX_REPLICATES))) %
	       PDX_REPLICATES;
}

static void weigh(struct pdx_run_weights *weights, struct pdx_run_source *source,
		  const struct pdx_stretch *stretch, const uint32_t *runs)
{
	struct pdx_run_weight *sums = weights->of_runs.items;
	uint64_t tally = add_tallies(sums, stretch, runs, source->unit);
	uint32_t counted = (uint32_t)tally;
	double times = counted ? (double)stretch->period / (double)counted
			       : unscaled_times(weights, source, stretch, runs);

	for (size_t i = 0, count = stretch->run_count; i < count; i++)
		sums[runs[i]].times += times;
	for (size_t i = 0; weights->replicates.count && i < stretch->run_count; i++)
		weights->replicates.items[runs[i]].times[replicate_of(source->samples)] += times;
	source->samples++;
	source->runs += stretch->run_count;
	source->impossible += (uint16_t)(tally >> IMPOSSIBLE_AT);
	source->without_code += tally >> WITHOUT_CODE_AT;
}

/* The cycles of a filtered record are those since some other branch than the one before. */
static void note_outcome(struct pdx_recorded_run *run, struct pdx_branch_record record,
			 bool filtered)
{
	run->outcomes.judged += record.predicted || record.mispredicted;
	run->outcomes.mispredicted += record.mispredicted;
	run->outcomes.timed += !filtered && record.cycles;
	run->outcomes.cycles += filtered ? 0 : record.cycles;
}

void pdx_run_weights_add(struct pdx_run_weights *weights, struct pdx_run_source *source,
			 const struct pdx_stretch *stretch, const struct pdx_run_numbers *found)
{
	const uint32_t *runs = found->numbers.items + stretch->first_run;

	weigh(weights, source, stretch, runs);
	if (weights->details & PDX_DETAIL_EDGES)
		for (size_t i = 0; i < stretch->run_count; i++)
			note_outcome(&weights->runs.items[runs[i]], record_at(stretch, i),
				     stretch->filtered);
}

void pdx_run_weights_fini(struct pdx_run_weights *weights)
{
	pdx_graph_fini(&weights->graph);
	pdx_vec_fini(&weights->runs);
	pdx_vec_fini(&weights->of_runs);
	pdx_vec_fini(&weights->replicates);
}
