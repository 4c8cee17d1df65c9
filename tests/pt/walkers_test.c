/* The counting engines, the ordered walker and the generator, on the same edges and threads. */
#include <inttypes.h>

#include "pt/count/count.h"
#include "pt/ordered/flow.h"
#include "recording/recording.h"
#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

enum { RANDOM_SEEDS = 60 };

/* An edge, or with PDX_INSN_NO_BRANCH an instruction. */
struct row {
	struct row_key {
		const struct pdx_binary *from_binary, *to_binary;
		uint64_t from, to;
		int32_t tid;
		uint32_t kind;
	} key;
	uint64_t count;
};

struct subject {
	const char *name, *symfs;
	struct synth_capture *truth;
	struct pdx_images *images;
	struct pdx_recording *recording;
	struct pdx_diagnostics diags;
};

static void add_row(struct pdx_map *rows, struct row_key key, uint64_t count)
{
	struct row *row = pdx_map_insert(rows, &key, NULL);

	if (!row)
		abort();
	row->count += count;
}

static enum pdx_status add_insns(void *rows, const struct pdx_pt_count *insns,
				 struct pdx_error *err)
{
	struct row_key key = { insns->binary, .from = insns->address, .tid = insns->task->tid };

	(void)err;
	for (unsigned i = 0; i < insns->insn_count; i++) {
		key.from += i ? insns->lengths[i - 1] : 0;
		add_row(rows, key, insns->count);
	}
	return PDX_OK;
}

static enum pdx_status add_edge(void *rows, const struct pdx_pt_edge *edge, struct pdx_error *err)
{
	(void)err;
	add_row(rows,
		(struct row_key){ edge->from_binary, edge->to_binary, edge->from, edge->to,
				  edge->task->tid, edge->kind },
		edge->count);
	return PDX_OK;
}

static struct pdx_map counted_rows(struct subject *subject, enum pdx_pt_engine engine,
				   unsigned threads)
{
	struct pdx_recording *recording = subject->recording;
	struct pdx_map rows = PDX_MAP(struct row);
	struct pdx_pt_count_request request = { .trace = &recording->trace,
						.machine = recording->machine,
						.resolver = recording->resolver,
						.engine = engine,
						.threads = threads,
						.add = add_insns,
						.add_edge = add_edge,
						.context = &rows };
	struct pdx_pt_error_counts tally;
	struct pdx_error err;

	cr_assert_eq(pdx_pt_count(&request, &tally, &subject->diags, &err), PDX_OK);
	return rows;
}

/* Sets the two ends of an edge from recorded addresses; `to` may be 0. */
static void resolve(struct subject *subject, const struct pdx_task *task, uint64_t time,
		    uint64_t ip, const struct pdx_binary **binary, uint64_t *address)
{
	struct pdx_region region = { 0 };
	struct pdx_error err;

	if (ip && pdx_resolver_region(subject->recording->resolver, task, ip, time, &region,
				      &err) != PDX_OK)
		abort();
	*binary = region.binary;
	*address = region.binary ? ip - region.bias : 0;
}

/* `last` is the instruction before the event, and `block` holds it. */
static void add_event(struct subject *subject, struct pdx_map *rows,
		      const struct pdx_pt_event *event, struct row_key *last,
		      const struct pdx_block **block)
{
	if (event->kind == PDX_PT_EVENT_BLOCK) {
		uint64_t address = (*block = event->block)->address;

		for (int i = 0; i < event->first + event->count;
		     address += (*block)->lengths[i++]) {
			*last = (struct row_key){ (*block)->code->binary, .from = address,
						  .tid = event->task->tid };
			if (i >= event->first)
				add_row(rows, *last, 1);
		}
		return;
	}

	bool ends = event->flags & PDX_PT_TRACE_END;
	struct row_key edge = *last;

	if (!event->ip || !*block || event->flags & (PDX_PT_ASYNC | PDX_PT_ABORT | PDX_PT_GUEST) ||
	    (ends && event->branch == PDX_INSN_CONDITIONAL && event->to == event->return_ip))
		return;
	edge.kind = event->branch == PDX_INSN_CALL && event->to == event->return_ip ? PDX_INSN_JUMP
										    : event->branch;
	resolve(subject, event->task, event->time, ends ? 0 : event->to, &edge.to_binary, &edge.to);
	add_row(rows, edge, 1);
}

static struct pdx_map ordered_rows(struct subject *subject)
{
	struct pdx_recording *recording = subject->recording;
	struct pdx_map rows = PDX_MAP(struct row);
	struct pdx_graph *graph = calloc(1, sizeof(*graph));
	struct pdx_pt_damage damage = { 0 };
	struct pdx_pt_flow_request request = { .trace = &recording->trace,
					       .machine = recording->machine,
					       .resolver = recording->resolver,
					       .graph = graph,
					       .damage = &damage,
					       .wanted = PDX_PT_WANT(PDX_PT_EVENT_BLOCK) |
							 PDX_PT_WANT(PDX_PT_EVENT_BRANCH) };
	struct pdx_error err;

	pdx_vec_each (stream, &recording->trace.streams) {
		const struct pdx_block *block = NULL;
		struct row_key last = { 0 };
		struct pdx_pt_flow *flow;
		struct pdx_pt_batch batch;

		cr_assert_eq(pdx_pt_flow_new(&flow, &request, stream, &err), PDX_OK);
		while (pdx_pt_flow_next(flow, &batch, &err) == PDX_OK && batch.next < batch.end)
			for (; batch.next < batch.end; batch.next++)
				add_event(subject, &rows, batch.next, &last, &block);
		pdx_pt_flow_free(flow);
	}
	pdx_pt_damage_fini(&damage);
	pdx_graph_fini(graph);
	free(graph);
	return rows;
}

/* PDX_INSN_NO_BRANCH for a step that is no edge. */
static enum pdx_branch_kind true_kind(const struct synth_step *step)
{
	switch (step->kind) {
	case SYNTH_COND:
		return step->taken ? PDX_INSN_CONDITIONAL : PDX_INSN_NO_BRANCH;
	case SYNTH_JUMP:
		return PDX_INSN_JUMP;
	case SYNTH_CALL:
		return step->next == step->ip + step->size ? PDX_INSN_JUMP : PDX_INSN_CALL;
	case SYNTH_JUMP_INDIRECT:
		return PDX_INSN_INDIRECT_JUMP;
	case SYNTH_CALL_INDIRECT:
		return PDX_INSN_INDIRECT_CALL;
	case SYNTH_RETURN:
		return PDX_INSN_RETURN;
	case SYNTH_SYSCALL:
		return PDX_INSN_SYSCALL;
	case SYNTH_SYSRET:
		return PDX_INSN_SYSRET;
	case SYNTH_IRET:
		return PDX_INSN_IRET;
	case SYNTH_FAR_CALL:
		return PDX_INSN_FAR_CALL;
	case SYNTH_FAR_RETURN:
		return PDX_INSN_FAR_RETURN;
	case SYNTH_VMENTRY:
		return PDX_INSN_VMENTRY;
	default:
		return PDX_INSN_NO_BRANCH;
	}
}

/*
 * Leaves out what the truth does not tell: `int 0x80` from `syscall`, and whether a target is
 * inside the filter.
 */
static struct row_key blurred(const struct synth_options *options, struct row_key key)
{
	if (key.kind == PDX_INSN_INTERRUPT)
		key.kind = PDX_INSN_SYSCALL;
	if (options->filter)
		key.to_binary = NULL, key.to = 0;
	return key;
}

static struct pdx_map true_edges(struct subject *subject)
{
	const struct synth_capture *truth = subject->truth;
	struct pdx_map rows = PDX_MAP(struct row);

	for (const struct synth_step *step = truth->steps; step < truth->steps + truth->step_count;
	     step++) {
		struct row_key edge = { .tid = step->tid, .kind = true_kind(step) };
		uint64_t time = subject->recording->trace.config.timed ? step->time : PDX_NO_TIME;
		uint64_t until;

		if (edge.kind == PDX_INSN_NO_BRANCH || step->in_guest)
			continue;

		const struct pdx_task *task =
			pdx_machine_task(subject->recording->machine, step->tid, time, &until);

		resolve(subject, task, time, step->ip, &edge.from_binary, &edge.from);
		resolve(subject, task, time, step->kind == SYNTH_VMENTRY ? 0 : step->next,
			&edge.to_binary, &edge.to);
		add_row(&rows, blurred(&truth->options, edge), 1);
	}
	return rows;
}

static struct pdx_map blurred_edges(const struct subject *subject, const struct pdx_map *rows)
{
	struct pdx_map edges = PDX_MAP(struct row);

	pdx_map_each (struct row, row, rows)
		if (row->key.kind != PDX_INSN_NO_BRANCH)
			add_row(&edges, blurred(&subject->truth->options, row->key), row->count);
	return edges;
}

/* Uses up `other`. */
static void expect_same(const struct subject *subject, const struct pdx_map *counted,
			struct pdx_map other, const char *whose)
{
	const struct row *example = NULL;
	size_t wrong = 0;

	pdx_map_each (struct row, row, counted)
		add_row(&other, row->key, -row->count);
	pdx_map_each (struct row, row, &other)
		if (row->count && !wrong++)
			example = row;
	if (example)
		cr_expect_fail("%s: %zu rows differ; %s has %+" PRId64 " of kind %u from 0x%" PRIx64
			       " to 0x%" PRIx64 " in thread %d",
			       subject->name, wrong, whose, (int64_t)example->count,
			       example->key.kind, example->key.from, example->key.to,
			       example->key.tid);
	pdx_map_fini(&other);
}

static void expect_agreement(const char *name, struct synth_options options, unsigned threads)
{
	struct subject subject = { .name = name, .truth = synth_generate(&options, scratch(name)) };
	struct pdx_search search = { .symfs = { &subject.symfs, 1 },
				     .vmlinux = subject.truth->vmlinux };
	struct pdx_error err;

	subject.symfs = subject.truth->symfs;
	cr_assert(pdx_images_new(&subject.images, &search, &err) == PDX_OK &&
			  pdx_recording_open(&subject.recording, subject.truth->path,
					     subject.images, &subject.diags, &err) == PDX_OK &&
			  pdx_recording_read(subject.recording, NULL, NULL, &err) == PDX_OK,
		  "%s", err.message);

	/* With less trace, one worker would do it all. */
	cr_expect(threads == 1 || subject.recording->trace.bytes > 1 << 20);

	struct pdx_map counted = counted_rows(&subject, PDX_PT_ENGINE_GRAPH, threads);
	struct pdx_map edges = blurred_edges(&subject, &counted);

	cr_expect(edges.count || options.no_branch, "%s has edges", name);
	expect_same(&subject, &edges, true_edges(&subject), "the truth");
	expect_same(&subject, &counted, ordered_rows(&subject), "the ordered walker");
	/* As in count_test.c, libipt cannot follow these. */
	if (!options.guest && !options.guest_sideband && !options.exact_returns)
		expect_same(&subject, &counted,
			    counted_rows(&subject, PDX_PT_ENGINE_LIBIPT, threads), "libipt");
	pdx_map_fini(&counted);
	pdx_map_fini(&edges);
	pdx_recording_close(subject.recording);
	pdx_images_free(subject.images);
	pdx_diagnostics_fini(&subject.diags);
	synth_free(subject.truth);
}

Test(pt_walkers, agree_in_every_scenario)
{
	for (const struct synth_scenario *each = synth_scenarios; each->name; each++)
		expect_agreement(each->name, synth_scenario_options(each->name), 1);
}

Test(pt_walkers, agree_on_random_programs)
{
	const char *more = getenv("PDX_SEEDS");

	for (int seed = 1; seed <= (more ? atoi(more) : RANDOM_SEEDS); seed++)
		expect_agreement(formatted("seed-%d", seed), synth_random_options(seed), 1);
}

Test(pt_walkers, agree_on_the_thread_where_tracing_runs_through_switches)
{
	for (int seed = 1; seed <= RANDOM_SEEDS / 2; seed++) {
		struct synth_options options = synth_scenario_options("kernel-wide");

		options.seed = seed;
		options.cyc = seed & 1;
		options.deferred_tip = seed & 2;
		options.long_tnt = seed & 4;
		expect_agreement(formatted("switches-%d", seed), options, 1);
	}
}

Test(pt_walkers, agree_across_segments_on_several_threads)
{
	struct synth_options options = { .instructions = 700000,
					 .noretcomp = true,
					 .processes = 3,
					 .libraries = 2,
					 .cpus = 2,
					 .slice_us = 50,
					 .cyc = true,
					 .psb_bytes = 128,
					 .chunk_bytes = 50000,
					 .split_packets = true,
					 .sequence = true };

	expect_agreement("large", options, 4);
}
