/* Estimates from generated branch records, against what really ran. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

static const struct synth_options program = { .instructions = 400000,
					      .functions = 30,
					      .processes = 2,
					      .libraries = 2,
					      .cpus = 2,
					      .slice_us = 20 };

static struct synth_capture *generate(struct synth_options options, const char *name,
				      unsigned period, bool by_cycles)
{
	options.name = name;
	options.branch_period = period;
	options.by_cycles = by_cycles;
	return synth_generate(&options, scratch("."));
}

struct accuracy {
	double total; /* the estimate over the truth */
	double error; /* half the summed differences of the shares, by process and address */
};

static struct accuracy measure(const struct synth_capture *capture, const char *event)
{
	const char *table =
		run_ok("pdx mix --event %s --by pid,dso,address --format csv --symfs %s %s", event,
		       capture->symfs, capture->path);
	const char *sum = run_ok(
		"pdx mix --event %s --by event --format csv --symfs %s %s | tail -1 | cut -d, -f2",
		event, capture->symfs, capture->path);
	double total = strtod(sum, NULL), shared = 0;

	for (size_t i = 0; i < capture->count_count; i++) {
		const struct synth_count *truth = &capture->counts[i];
		const char *key = formatted("\n%d,%s,0x%llx,", truth->pid, truth->dso,
					    (unsigned long long)truth->address);
		const char *row = strstr(table, key);

		if (row)
			shared += fmin(strtod(row + strlen(key), NULL) / total,
				       (double)truth->count / (double)capture->instructions);
	}
	return (struct accuracy){ total / (double)capture->instructions, 1 - shared };
}

Test(estimate_truth, is_near_by_branches_and_by_cycles)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		struct synth_options options = program;
		bool by_cycles = seed % 2;

		options.seed = seed;

		struct synth_capture *capture =
			generate(options, "perf", by_cycles ? 211 : 61, by_cycles);
		struct accuracy got = measure(capture, "branch-records");
		struct accuracy sampled = measure(capture, by_cycles ? "cycles" : "branches");

		cr_expect_float_eq(got.total, 1, 0.05, "seed %d: %f of the truth", (int)seed,
				   got.total);
		/* By cycles, a stall after the last branch is charged to the stretch before it. */
		cr_expect_lt(got.error, by_cycles ? 0.08 : 0.04, "seed %d: off by %f", (int)seed,
			     got.error);
		cr_expect_lt(got.error, sampled.error / 4, "seed %d", (int)seed);
		synth_free(capture);
	}
}

static unsigned count_rows(const char *arguments, const char *verdicts)
{
	return (unsigned)strtoul(
		run("pdx diff --symfs $SCRATCH/symfs --format csv %s | grep -cE ',(%s)$'",
		    arguments, verdicts)
			.out,
		NULL, 10);
}

/* The run is the same, so every change is by chance. One row in twenty may be taken for real. */
Test(estimate_truth, diff_takes_chance_for_chance)
{
	static const char *const views[] = { "--event branch-records --by dso,symbol",
					     "--event branch-records --by mnemonic",
					     "--metrics calls --by dso,symbol",
					     "--metrics executed/calls --by dso,symbol" };

	synth_free(generate(program, "a", 499, false));
	synth_free(generate(program, "b", 307, false));
	for (size_t i = 0; i < PDX_COUNT(views); i++) {
		const char *arguments = formatted("%s $SCRATCH/a.data $SCRATCH/b.data", views[i]);
		unsigned real = count_rows(arguments, "increase|decrease");
		unsigned chance = count_rows(arguments, "within_error");

		cr_expect_gt(chance, 10, "%s", views[i]);
		cr_expect_leq(real, (real + chance) / 8, "%s", views[i]);
	}
}

static void generate_runs(struct synth_options options, const char *folder, unsigned first_period)
{
	for (unsigned i = 0; i < 4; i++) {
		synth_free(generate(options, "run", first_period + 10 * i, false));
		run_ok("cd $SCRATCH; mkdir -p %s; mv run.data %s/%u.data", folder, folder, i);
	}
}

/* With several runs, the allowance is for all rows together. */
Test(estimate_truth, diff_of_several_runs)
{
	static const char *const views[] = { "--event branch-records --by mnemonic",
					     "--metrics calls --by dso,symbol",
					     "--metrics executed/calls --by dso,symbol" };
	struct synth_options longer = program;

	longer.instructions += longer.instructions / 4;
	generate_runs(program, "a", 211);
	generate_runs(program, "b", 307);
	generate_runs(longer, "longer", 211);
	for (size_t i = 0; i < PDX_COUNT(views); i++) {
		const char *arguments = formatted("%s $SCRATCH/a $SCRATCH/b", views[i]);

		cr_expect_gt(count_rows(arguments, "within_error"), 10, "%s", views[i]);
		cr_expect_leq(count_rows(arguments, "increase|decrease"), 1, "%s", views[i]);
	}
	run_ok("cd $SCRATCH; pdx batch -q --event branch-records --symfs symfs a -o saved");
	for (const char *const *a = (const char *const[]){ "a", "saved", NULL }; *a; a++)
		for (unsigned percent = 20; percent <= 30; percent += 10)
			cr_expect_eq(
				run("cd $SCRATCH; pdx diff --event branch-records --symfs symfs "
				    "--fail-above %u %s longer",
				    percent, *a)
					.status,
				percent < 25 ? 3 : 0, "%s, %u%%", *a, percent);
}

Test(estimate_truth, diff_finds_a_real_change)
{
	struct synth_options longer = program;

	longer.instructions += longer.instructions / 4;
	synth_free(generate(program, "a", 211, true));
	synth_free(generate(longer, "b", 211, true));

	const char *inputs =
		"--event branch-records --symfs $SCRATCH/symfs $SCRATCH/a.data $SCRATCH/b.data";
	struct run gate = run("pdx diff --fail-above 20 %s", inputs);

	cr_expect_eq(gate.status, 3, "%s", gate.err);
	expect_contains(gate.out, "instructions estimated from branch-records");
	expect_lacks(gate.out, "exact");
	cr_expect_eq(run("pdx diff --fail-above 30 %s", inputs).status, 0);

	/* The replicates add up to the estimate. */
	cr_expect_str_eq(
		run_ok("pdx diff --format csv --by pid %s | cut -d, -f1,2 | tail -n +2 | sort",
		       inputs),
		run_ok("pdx mix --format csv --by pid --event branch-records --symfs $SCRATCH/symfs $SCRATCH/a.data | cut -d, -f1,2 | tail -n +2 | sort"));
	run_ok("pdx batch -q %s -o $SCRATCH/saved", inputs);
	expect_contains(run("pdx diff $SCRATCH/saved/*.pdx").err, "does not hold its noise");
}
