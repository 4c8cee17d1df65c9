/* Both counting engines against the generator's ground truth. */
#include <inttypes.h>

#include "base/map.h"
#include "base/strings.h"
#include "pt/count/count.h"
#include "recording/recording.h"
#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

enum { RANDOM_SEEDS = 60 };

/* What pdx counted, less the truth. */
struct balance {
	struct balance_key {
		const char *dso;
		uint64_t address;
		int32_t pid, tid;
	} key;
	int64_t excess;
};

struct ledger {
	struct pdx_map balances;
	struct pdx_strings names;
	struct pdx_pt_error_counts tally;
};

static void book(struct ledger *ledger, const char *dso, uint64_t address, int pid, int tid,
		 int64_t count)
{
	struct balance_key key = { pdx_intern(&ledger->names, dso), address, pid, tid };
	struct balance *balance = pdx_map_insert(&ledger->balances, &key, NULL);

	if (!balance)
		abort();
	balance->excess += count;
}

static enum pdx_status add_count(void *context, const struct pdx_pt_count *count,
				 struct pdx_error *err)
{
	uint64_t address = count->address;

	(void)err;
	for (unsigned i = 0; i < count->insn_count; i++) {
		address += i ? count->lengths[i - 1] : 0;
		book(context, count->binary->path, address, count->task->pid, count->task->tid,
		     (int64_t)count->count);
	}
	return PDX_OK;
}

static void count_capture(const struct synth_capture *capture, enum pdx_pt_engine engine,
			  unsigned threads, struct ledger *ledger)
{
	const char *symfs = capture->symfs;
	struct pdx_search search = { .symfs = { &symfs, 1 }, .vmlinux = capture->vmlinux };
	struct pdx_recording *recording = NULL;
	struct pdx_images *images = NULL;
	struct pdx_diagnostics diags = { 0 };
	struct pdx_error err;

	cr_assert(pdx_images_new(&images, &search, &err) == PDX_OK &&
			  pdx_recording_open(&recording, capture->path, images, &diags, &err) ==
				  PDX_OK &&
			  pdx_recording_read(recording, NULL, NULL, &err) == PDX_OK,
		  "%s", err.message);

	struct pdx_pt_count_request request = { .trace = &recording->trace,
						.machine = recording->machine,
						.resolver = recording->resolver,
						.engine = engine,
						.threads = threads,
						.add = add_count,
						.context = ledger };

	cr_assert_eq(pdx_pt_count(&request, &ledger->tally, &diags, &err), PDX_OK, "%s",
		     err.message);
	pdx_recording_close(recording);
	pdx_images_free(images);
	pdx_diagnostics_fini(&diags);
}

static void expect_truth(const char *name, const struct synth_capture *capture,
			 enum pdx_pt_engine engine, unsigned threads)
{
	struct ledger ledger = { .balances = PDX_MAP(struct balance) };
	const struct balance *example = NULL;
	size_t wrong = 0;

	count_capture(capture, engine, threads, &ledger);
	for (size_t i = 0; i < capture->count_count; i++) {
		const struct synth_count *truth = &capture->counts[i];

		/* No record maps a guest's code for the host's threads. */
		if (!pdx_starts_with(truth->dso, "[guest"))
			book(&ledger, truth->dso, truth->address, truth->pid, truth->tid,
			     -(int64_t)truth->count);
	}
	pdx_map_each (struct balance, balance, &ledger.balances)
		if (balance->excess && !wrong++)
			example = balance;
	if (example)
		cr_expect_fail("%s, engine %d: %zu wrong counts, such as %+" PRId64
			       " at %s 0x%" PRIx64 " in thread %d",
			       name, engine, wrong, example->excess, example->key.dso,
			       example->key.address, example->key.tid);
	cr_expect_eq(ledger.tally.errors, capture->options.guest ? ledger.tally.missing_code : 0,
		     "%s, engine %d: errors", name, engine);
	cr_expect_eq(ledger.tally.overflows, capture->events_of_kind[SYNTH_EVENT_OVERFLOW],
		     "%s, engine %d: overflows", name, engine);
	pdx_map_fini(&ledger.balances);
	pdx_strings_fini(&ledger.names);
}

static void expect_truth_of_both(const char *name, struct synth_options options, unsigned threads)
{
	struct synth_capture *capture = synth_generate(&options, scratch(name));

	expect_truth(name, capture, PDX_PT_ENGINE_GRAPH, threads);
	/*
	 * libipt stays lost from a guest's first instruction to the next PSB, and does not pop its
	 * return stack at an uncompressed return.
	 */
	if (!options.guest && !options.guest_sideband && !options.exact_returns)
		expect_truth(name, capture, PDX_PT_ENGINE_LIBIPT, threads);
	synth_free(capture);
}

Test(pt_count, every_scenario_equals_its_truth)
{
	for (const struct synth_scenario *each = synth_scenarios; each->name; each++)
		expect_truth_of_both(each->name, synth_scenario_options(each->name), 1);
}

Test(pt_count, random_programs_equal_their_truth)
{
	const char *more = getenv("PDX_SEEDS");

	for (int seed = 1; seed <= (more ? atoi(more) : RANDOM_SEEDS); seed++)
		expect_truth_of_both(formatted("seed-%d", seed), synth_random_options(seed), 1);
}

Test(pt_count, segments_on_several_threads_lose_nothing_at_their_joints)
{
	struct synth_options options = { .instructions = 1500000,
					 .processes = 3,
					 .libraries = 2,
					 .cpus = 2,
					 .slice_us = 50,
					 .cyc = true,
					 .noretcomp = true,
					 .psb_bytes = 2048,
					 .chunk_bytes = 50000,
					 .split_packets = true };

	expect_truth_of_both("large", options, 4);
}
