/* --metrics and --where, on captures whose samples are listed here. */
#include "base/error.h"
#include "support/perf_writer.h"
#include "support/run.h"
#include "support/small_run.h"

#define HERE "set -e -o pipefail; cd $SCRATCH; "
#define TERMS "cpu/event=0xd1,umask=0x20/u"

struct samples {
	const char *event;
	unsigned hot, cold; /* cold calls hot, and runs in thread 8 */
	uint64_t period;
};

/* The list ends with a zeroed item. */
static void write_capture(const char *name, const struct samples *events)
{
	write_small_run(name, (struct small_run){ 0 }); /* for its program */

	struct perf_writer *writer = perf_writer_open(scratch(name), NULL);
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	for (; events[attr.config].event; attr.config++)
		perf_writer_event(writer, events[attr.config].event, &attr);
	perf_writer_comm(writer, at, "app", true);
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ 0x401000, 0x1000, 0x1000, "/opt/demo/app",
					      .build_id = SMALL_RUN_BUILD_ID });
	for (const struct samples *of = events; of->event; of++, at.event++) {
		for (unsigned i = 0; i < of->hot + of->cold; i++) {
			const uint64_t chain[] = { PERF_CONTEXT_USER,
						   i < of->hot ? 0x401000 : 0x401003, 0x401004 };

			at.time++;
			at.tid = i < of->hot ? 7 : 8;
			perf_writer_sample(writer, at,
					   &(struct perf_sample){
						   .ip = chain[1],
						   .period = of->period,
						   .callchain = { chain, i < of->hot ? 3 : 2 } });
		}
	}
	perf_writer_close(writer);
}

#define CAPTURE(name, ...) write_capture(name, (const struct samples[]){ __VA_ARGS__, { 0 } })

static void write_captures(void)
{
	CAPTURE("a", { "cycles", 300, 100, 10 }, { "instructions", 150, 200, 10 },
		{ TERMS, 0, 50, 2 }, { "task-clock", 3, 1, 1000 });
	CAPTURE("b", { "cycles", 600, 100, 10 }, { "instructions", 150, 200, 10 },
		{ TERMS, 30, 0, 2 });
	CAPTURE("hybrid", { "cpu_core/cycles/", 4, 1, 10 }, { "cpu_atom/cycles/", 1, 2, 10 });
	CAPTURE("no-cycles", { "instructions", 1, 1, 1 });
}

struct view {
	const char *command, *output;
};

static void expect_views(const struct view *views, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *output = run_ok(
			HERE
			"pdx() { command pdx \"$1\" --symfs symfs --format csv \"${@:2}\"; }; pdx %s",
			views[i].command);

		cr_expect_str_eq(output, views[i].output, "%s:\n%s", views[i].command, output);
	}
}

TestSuite(metrics, .init = write_captures);

Test(metrics, columns_hold_the_sums_of_periods_and_the_first_sorts)
{
	static const struct view views[] = {
		{ "mix a --by symbol --metrics cycles,instructions,ipc",
		  "symbol,cycles,instructions,ipc\nhot,3000,1500,0.5\ncold,1000,2000,2\n" },
		{ "mix a --by symbol --metrics ipc --metrics time",
		  "symbol,ipc,time\ncold,2,1000\nhot,0.5,3000\n" },
		{ "mix a --by symbol --metrics " TERMS ",cycles",
		  "symbol,\"" TERMS "\",cycles\ncold,100,1000\nhot,0,3000\n" },
		{ "mix a --by symbol --metrics " TERMS "/cycles | tail -n +2",
		  "cold,0.1\nhot,0\n" },
		{ "mix a --by symbol --metrics cycles/" TERMS " | tail -n +2", "cold,10\nhot,\n" },
		{ "mix a --by symbol --metrics time,count,share",
		  "symbol,time,count,share\nhot,3000,3,0.75\ncold,1000,1,0.25\n" },
		{ "mix a --by symbol --metrics cycles,ipc --children",
		  "symbol,cycles,ipc,self_cycles,self_ipc\ncold,4000,0.875,1000,2\nhot,3000,0.5,3000,0.5\n" },
		{ "mix a --by symbol --metrics time,count --event instructions",
		  "symbol,time,count\nhot,3000,150\ncold,1000,200\n" },
		{ "mix a --by event --metrics weight --event cycles,task-clock",
		  "event,weight\ncycles,4000\ntask-clock,4000\n" },
		{ "mix a --by event --metrics cycles,time --event cycles,task-clock",
		  "event,cycles,time\ncycles,4000,0\ntask-clock,0,4000\n" },
		{ "mix hybrid --by symbol --metrics cpu_atom/cycles/,cpu_core/cycles//cpu_atom/cycles/ | tail -n +2",
		  "cold,20,0.5\nhot,10,4\n" },
		{ "mix hybrid --by symbol --metrics cycles --event cpu_atom/cycles/",
		  "symbol,cycles\ncold,20\nhot,10\n" },
		{ "lines a --chains --metrics ipc,time | cut -d, -f3-5",
		  "address,ipc,time\n0x401003,2,1000\n0x401000,0.5,3000\n" },
		{ "annotate cold a --metrics ipc,time | cut -d, -f3,8-",
		  "address,ipc,time\n0x401003,2,1000\n" },
		{ "mix a --by symbol --metrics instructions --format folded",
		  "cold 2000\nhot 1500\n" },
	};

	expect_views(views, PDX_COUNT(views));
}

Test(metrics, diff_judges_the_first)
{
	static const struct view views[] = {
		{ "diff a b --by symbol --metrics cycles,ipc",
		  "symbol,cycles_a,cycles_b,ipc_a,ipc_b,change,impact,verdict\n"
		  "hot,3000,6000,0.5,0.25,1,0.75,increase\ncold,1000,1000,2,2,0,0,unchanged\n" },
		{ "diff a b --by symbol --metrics cycles/instructions | tail -n +2 | cut -d, -f1-4,6",
		  "hot,2,4,1,increase\ncold,0.5,0.5,0,unchanged\n" },
		{ "diff a b --by symbol --metrics " TERMS
		  "/instructions | tail -n +2 | cut -d, -f1-4,6",
		  "cold,0.05,0,-1,decrease\nhot,0,0.04,,increase\n" },
		{ "diff a a --by symbol --metrics cycles/" TERMS " | tail -n +2",
		  "cold,10,10,0,0,unchanged\nhot,,,,0,unchanged\n" },
	};

	expect_views(views, PDX_COUNT(views));
	cr_expect_eq(run(HERE "pdx diff a b --metrics cycles --fail-above 74").status, 3);
	cr_expect_eq(run(HERE "pdx diff a b --metrics cycles --fail-above 76").status, 0);
	cr_expect_eq(run(HERE "pdx diff a b --metrics instructions,cycles --fail-above 1").status,
		     0);
}

Test(metrics, where_selects_by_any_key)
{
#define WHERE(conditions) "mix a --by symbol --metrics cycles --where " conditions " | tail -n +2"
	static const struct view views[] = {
		{ WHERE("tid=8"), "cold,1000\n" },
		{ WHERE("'tid=[78]'"), "hot,3000\ncold,1000\n" },
		{ WHERE("address=0x401000"), "hot,3000\n" },
		{ WHERE("'address=*3'"), "cold,1000\n" },
		{ WHERE("'isa=SSE*'"), "hot,3000\n" },
		{ WHERE("'function=!(hot)'"), "cold,1000\n" },
		{ WHERE("'outer_line=[unknown]' --where mnemonic=addps"), "hot,3000\n" },
		{ WHERE("tid=8 --where symbol=hot"), "" },
		{ "mix a --by symbol --metrics count --where 'event=task*'",
		  "symbol,count\nhot,3\ncold,1\n" },
	};

	expect_views(views, PDX_COUNT(views));
}

Test(metrics, errors_name_their_remedy)
{
	static const struct view refusals[] = {
		{ "mix a --metrics speed", "the metrics are count weight share" },
		{ "mix a --metrics cycles,,ipc", "'' is no metric" },
		{ "mix a --metrics ipc/time", "no quotient A/B of two that add up" },
		{ "mix a --metrics ipc,ipc", "given twice" },
		{ "mix a --metrics executed", "perf record -e intel_pt//u" },
		{ "lines a --metrics calls", "perf record -e intel_pt//u" },
		{ "annotate hot b --metrics time", "perf record -e task-clock" },
		{ "diff a b --metrics time", "b: the metric 'time' needs" },
		{ "mix no-cycles --metrics cycles", "perf record -e cycles" },
		{ "mix no-cycles --metrics ipc", "{cycles,instructions}:S" },
		{ "mix hybrid --metrics ipc", "{cycles,instructions}:S" },
		{ "mix hybrid --metrics cycles", "cpu_core/cycles/ or cpu_atom/cycles/" },
		{ "mix a --by event --metrics ipc", "leave out the key event" },
		{ "mix a --metrics ipc --format svg", "one metric, which must add up" },
		{ "mix a --metrics cycles,time --format folded", "one metric" },
		{ "diff a b --metrics ipc --fail-above 1", "a first metric that adds up" },
		{ "mix a --where tid", "KEY=GLOB" },
		{ "mix a --where thread=7", "the keys are" },
	};

	for (size_t i = 0; i < PDX_COUNT(refusals); i++) {
		struct run result = run(HERE "pdx %s --symfs symfs", refusals[i].command);

		cr_expect(result.status == 1 || result.status == 2, "%s", refusals[i].command);
		expect_contains(result.err, refusals[i].output);
	}
}
