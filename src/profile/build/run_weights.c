#include "profile/build/run_weights.h"

enum { MEAN_INSN_LENGTH = 4 };

static uint64_t counted_in(const struct pdx_straight_run *code, const struct pdx_run_source *source)
{
	if (code->verdict == PDX_RUN_IMPOSSIBLE)
		return 0;
	if (source->unit == PDX_PERIOD_CYCLES)
		return UINT64_MAX;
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

	struct pdx_run_weight sum = { .counted = counted_in(&run.code, source) };

	return pdx_vec_push(&weights->runs, run) && pdx_vec_push(&weights->of_runs, sum) &&
	       (!(weights->details & PDX_DETAIL_REPLICATES) ||
		pdx_vec_push(&weights->replicates, (struct pdx_run_replicates){ { 0 } }));
}

static struct pdx_branch_record record_at(const struct pdx_stretch *stretch, size_t index)
{
	return pdx_branch_record_at(stretch->records.next, index, stretch->records.swap);
}

static uint64_t count_event(const struct pdx_run_weight *sums, const struct pdx_stretch *stretch,
			    const uint32_t *runs, enum pdx_period_unit unit)
{
	uint64_t counted = 0;

	if (unit == PDX_PERIOD_CYCLES)
		for (size_t i = 0; i < stretch->run_count; i++)
			counted += sums[runs[i]].counted & record_at(stretch, i).cycles;
	else
		for (size_t i = 0; i < stretch->run_count; i++)
			counted += sums[runs[i]].counted;
	return counted;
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
	uint64_t counted = count_event(sums, stretch, runs, source->unit);
	double times = counted ? (double)stretch->period / (double)counted
			       : unscaled_times(weights, source, stretch, runs);

	for (size_t i = 0, count = stretch->run_count; i < count; i++) {
		sums[runs[i]].times += times;
		sums[runs[i]].records++;
	}
	for (size_t i = 0; weights->replicates.count && i < stretch->run_count; i++)
		weights->replicates.items[runs[i]].times[replicate_of(source->samples)] += times;
	source->samples++;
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
