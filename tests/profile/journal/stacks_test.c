/*
 * The journal's stacks against the ordered walker's, and its edges against the counting walker's,
 * which pt/walkers_test.c holds to the truth.
 */
#include "profile/input.h"
#include "recording/timeline.h"
#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

enum { RANDOM_SEEDS = 60 };

/* An instruction under a digest of its callers, or an edge with a digest of its target. */
struct balance {
	struct balance_key {
		uint64_t address, digest;
		uint32_t binary;
		int32_t tid;
	} key;
	int64_t excess;
};

static void book(struct pdx_map *ledger, struct balance_key key, int64_t count)
{
	struct balance *balance = pdx_map_insert(ledger, &key, NULL);

	if (!balance)
		abort();
	balance->excess += count;
}

static uint64_t digest_with(uint64_t digest, uint32_t binary, uint64_t address)
{
	return pdx_hash_add(pdx_hash_add(digest, binary), binary == PDX_NO_BINARY ? 0 : address);
}

/* A frame's cookie is its digest, which is made as soon as it is called. */
static void book_item(struct pdx_map *ledger, struct pdx_timeline *timeline,
		      const struct pdx_item *item)
{
	const struct pdx_pt_event *event = item->event;
	uint32_t digest = 0;

	pdx_vec_each (call, &item->stack->frames) {
		if (!call->cookie) {
			const struct pdx_resolved_address *site = pdx_item_resolve(
				pdx_timeline_addresses(timeline), item, call->site);

			call->cookie = (uint32_t)digest_with(digest,
							     site->binary ? site->binary->index
									  : PDX_NO_BINARY,
							     site->address) |
				       1;
		}
		digest = call->cookie;
	}

	struct balance_key key = { event->block->address, digest, event->block->code->binary->index,
				   item->task->tid };

	for (int i = 0; i < event->first + event->count; key.address += event->block->lengths[i++])
		if (i >= event->first)
			book(ledger, key, -1);
}

static void book_ordered(struct pdx_map *ledger, struct pdx_recording *recording, const char *time)
{
	struct pdx_filter filter = { .time = time };
	struct pdx_timeline_request request = { .filter = &filter,
						.itrace.kinds = PDX_PT_WANT(PDX_PT_EVENT_BLOCK),
						.stacks = true,
						.from_start = true };
	struct pdx_timeline *timeline;
	const struct pdx_item *item;
	struct pdx_error err;

	cr_assert_eq(pdx_timeline_open(&timeline, recording, &request, &err), PDX_OK, "%s",
		     err.message);
	while (pdx_timeline_next(timeline, &item, &err) == PDX_OK && item)
		book_item(ledger, timeline, item);
	pdx_timeline_close(timeline);
}

static void book_entries(struct pdx_map *ledger, const struct pdx_profile *profile)
{
	uint32_t *digests = calloc(profile->stacks.count + 1, sizeof(*digests));
	const struct pdx_site *sites = profile->sites.items;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct pdx_stack *stack = &profile->stacks.items[i];

		digests[i + 1] = (uint32_t)digest_with(digests[(uint32_t)(stack->caller + 1)],
						       sites[stack->site].binary,
						       sites[stack->site].address) |
				 1;
	}
	pdx_vec_each (entry, &profile->entries)
		book(ledger,
		     (struct balance_key){ sites[entry->site].address,
					   digests[(uint32_t)(entry->stack + 1)],
					   sites[entry->site].binary,
					   profile->contexts.items[entry->context].tid },
		     (int64_t)entry->count);
	free(digests);
}

static void book_edges(struct pdx_map *ledger, const struct pdx_profile *profile, int sign)
{
	pdx_vec_each (edge, &profile->edges) {
		const struct pdx_site *from = &profile->sites.items[edge->from],
				      *to = &profile->sites.items[edge->to];

		if (from->binary != PDX_NO_BINARY)
			book(ledger,
			     (struct balance_key){ from->address,
						   digest_with(edge->kind, to->binary, to->address),
						   from->binary,
						   profile->contexts.items[edge->context].tid },
			     sign * (int64_t)edge->count);
	}
}

static void expect_balance(struct pdx_map *ledger, const char *name, const char *what)
{
	size_t wrong = 0;

	pdx_map_each (struct balance, balance, ledger)
		wrong += balance->excess != 0;
	cr_expect(ledger->count && !wrong, "%s: %zu of %zu %s differ", name, wrong, ledger->count,
		  what);
	pdx_map_fini(ledger);
}

static struct pdx_query run_query(struct pdx_input *input, unsigned details, const char *time)
{
	struct pdx_query query = { .filter.time = time,
				   .details = details | PDX_DETAIL_ADDRESS | PDX_DETAIL_TID |
					      PDX_DETAIL_EDGES,
				   .threads = 3 };
	struct pdx_error err;

	cr_assert_eq(pdx_input_query(input, &query, &err), PDX_OK, "%s", err.message);
	return query;
}

static void expect_same(const char *name, const struct synth_capture *capture, const char *time)
{
	const char *symfs = capture->symfs;
	struct pdx_search search = { .symfs = { &symfs, 1 }, .vmlinux = capture->vmlinux };
	struct pdx_diagnostics diags = { 0 };
	struct pdx_map ledger = PDX_MAP(struct balance);
	struct pdx_input input;
	struct pdx_error err;

	cr_assert_eq(pdx_input_init(&input, capture->path, &search, &diags, &err), PDX_OK);

	struct pdx_query journal = run_query(&input, PDX_DETAIL_STACKS, time),
			 flat = run_query(&input, 0, NULL);

	book_entries(&ledger, &journal.profile);
	book_ordered(&ledger, input.recording, time);
	expect_balance(&ledger, name, "instructions");
	if (!time) {
		book_edges(&ledger, &journal.profile, 1);
		book_edges(&ledger, &flat.profile, -1);
		expect_balance(&ledger, name, "edges");
	}
	pdx_query_fini(&journal);
	pdx_query_fini(&flat);
	pdx_input_fini(&input);
	pdx_diagnostics_fini(&diags);
}

static void generate_and_compare(const char *name, struct synth_options options)
{
	struct synth_capture *capture = synth_generate(&options, scratch(name));

	expect_same(name, capture, NULL);
	synth_free(capture);
}

Test(journal, every_scenario_has_the_stacks_of_the_ordered_walker)
{
	for (const struct synth_scenario *each = synth_scenarios; each->name; each++) {
		struct synth_options options = synth_scenario_options(each->name);

		/* The two name a frame differently that has outlived its code, as longjmp allows.
		 */
		options.orderly = options.jitdump;
		if (!options.no_branch)
			generate_and_compare(each->name, options);
	}
}

Test(journal, random_programs_have_them_too)
{
	const char *more = getenv("PDX_SEEDS");

	for (int seed = 1; seed <= (more ? atoi(more) : RANDOM_SEEDS); seed++)
		generate_and_compare(formatted("seed-%d", seed), synth_random_options(seed));
}

Test(journal, stacks_go_on_through_code_that_is_missing)
{
	struct synth_options options = {
		.instructions = 200000, .libraries = 2, .cpus = 2, .threads = 1, .signals = true
	};
	struct synth_capture *capture = synth_generate(&options, scratch("missing"));

	run_ok("rm \"$(find %s -name 'lib*.so*' | sort | head -1)\"", capture->symfs);
	expect_same("missing", capture, NULL);
	synth_free(capture);
}

static const struct synth_options large = { .instructions = 700000,
					    .processes = 2,
					    .threads = 1,
					    .libraries = 2,
					    .cpus = 3,
					    .slice_us = 50,
					    .irq_us = 20,
					    .overflow_every = 400000,
					    .signals = true,
					    .cyc = true,
					    .noretcomp = true,
					    .psb_bytes = 2048,
					    .chunk_bytes = 50000,
					    .split_packets = true };

/* It also has more tallies than the reader keeps. */
Test(journal, threads_migrate_across_segments_and_times_select_exactly)
{
	struct synth_capture *capture = synth_generate(&large, scratch("large"));

	expect_same("large", capture, NULL);
	expect_same("large, selected", capture, "7%-41%,42%-42.5%,60%-93%");
	synth_free(capture);
}

Test(journal, any_number_of_threads_gives_the_same_bytes)
{
	struct synth_capture *capture = synth_generate(&large, scratch("large"));
	const char *command =
		"pdx mix --children --by tid,symbol --metrics time,cycles,offcpu,calls --format csv --symfs %s %s -j%d";

	cr_expect_str_eq(run_ok(command, capture->symfs, capture->path, 1),
			 run_ok(command, capture->symfs, capture->path, 5));
	synth_free(capture);
}
