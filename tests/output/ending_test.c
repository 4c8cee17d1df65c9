/* The ending of -o FILE chooses the format. */
#include "base/error.h"
#include "support/run.h"

#define FRACTAL " --symfs test-data/samples/symfs test-data/samples/fractal.data"
#define RIPPLE " --symfs test-data/pt/symfs test-data/pt/ripple.data --time 50%-50.1%"
#define LOG " $SCRATCH/stat.log"

Test(ending, it_chooses_the_format_unless_that_is_given)
{
	static const struct {
		const char *command, *ending, *format, *other;
	} cases[] = {
		{ "mix" FRACTAL, "csv", "csv", "json" },
		{ "mix" FRACTAL, "svg", "svg", "text" },
		{ "mix" FRACTAL, "folded", "folded", "text" },
		{ "lines" FRACTAL, "json", "json", "csv" },
		{ "annotate draw_row" FRACTAL, "csv", "csv", "text" },
		{ "diff test-data/samples/fractal.data" FRACTAL, "json", "json", "text" },
		{ "analyze" FRACTAL, "html", "html", "text" },
		{ "info" FRACTAL, "json", "json", "text" },
		{ "export" FRACTAL, "pb.gz", "pprof", "folded" },
		{ "export" RIPPLE, "pftrace", "perfetto", "folded" },
		{ "export" FRACTAL, "callgrind", "callgrind", "folded" },
		{ "events" FRACTAL, "jsonl", "jsonl", "text" },
		{ "pt" RIPPLE, "json", "jsonl", "text" },
		{ "lifted --symfs test-data/lifted/symfs test-data/lifted/game.data", "csv", "csv",
		  "text" },
		{ "bandwidth" LOG, "json", "json", "jsonl" },
		{ "comm test-data/fuzz/pincomm/every-record", "dot", "dot", "csv" },
		{ "comm test-data/fuzz/pincomm/every-record", "txt", "text", "csv" },
	};

	write_scratch_text("stat.log", "1.0,100.00,MiB,uncore_imc/data_reads/,1,100.00\n");
	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		run_ok("set -e; out=$SCRATCH/out.%s; view() { pdx %s \"$@\"; }; "
		       "view -o $out; view --format %s -o $SCRATCH/plain; cmp $out $SCRATCH/plain; "
		       "other=%s; view --format $other -o $out; view --format $other | cmp $out",
		       cases[i].ending, cases[i].command, cases[i].format, cases[i].other);
}

Test(ending, one_that_the_command_cannot_write_is_pointed_out)
{
	expect_contains(run("pdx lines" FRACTAL " -o $SCRATCH/out.svg").err, "warning: ");
}
