/* What can go wrong around a run. No input and no earlier output may be lost. */
#include <unistd.h>

#include "base/error.h"
#include "support/run.h"

#define SYMFS "--symfs test-data/pt/symfs"
#define TRACE "test-data/pt/ripple.data"
#define LONG_LISTING "pdx pt --insn-trace " SYMFS

/* Waits until process $! has written something. */
#define AWAIT_OUTPUT "until grep -q '^wchar: [1-9]' /proc/$!/io; do sleep 0.01; done; "

static void expect_only_the_old_result(void)
{
	cr_expect_str_eq(run_ok("cd $SCRATCH/out; ls -A; cat result"), "result\nold");
}

Test(mishap, a_full_disk_is_an_error)
{
	static const char *const commands[] = { "analyze", "mix", "info", "pt", "events --help" };

	for (size_t i = 0; i < PDX_COUNT(commands); i++) {
		struct run got = run("pdx %s " SYMFS " " TRACE " >/dev/full", commands[i]);

		cr_expect_eq(got.status, 1, "%s", commands[i]);
		expect_contains(got.err, "standard output: cannot write: No space left");
	}
}

Test(mishap, a_failed_write_keeps_the_earlier_output)
{
	write_scratch_text("out/result", "old");

	struct run got = run("ulimit -f 100; " LONG_LISTING " " TRACE " -o $SCRATCH/out/result");

	cr_expect_eq(got.status, 1);
	expect_contains(got.err, "out/result: cannot write: File too large");
	expect_only_the_old_result();
}

Test(mishap, a_failed_run_keeps_the_earlier_output)
{
	write_scratch_text("out/result", "old");
	cr_expect_eq(run("pdx mix Makefile -o $SCRATCH/out/result").status, 1);
	cr_expect_eq(
		run("pdx mix --strict --symfs $SCRATCH " TRACE " -o $SCRATCH/out/result").status,
		1);
	expect_only_the_old_result();
}

Test(mishap, ctrl_c_keeps_the_earlier_output)
{
	write_scratch_text("out/result", "old");

	/* Without job control, a background command would ignore SIGINT. */
	struct run got = run("set -m; " LONG_LISTING " --format jsonl " TRACE
			     " -o $SCRATCH/out/result & " AWAIT_OUTPUT "kill -INT $!; wait $!");

	cr_expect_eq(got.status, 130);
	expect_only_the_old_result();
}

Test(mishap, a_closed_pipe_ends_the_run_quietly)
{
	struct run got = run(LONG_LISTING " " TRACE " | head -n 1");

	cr_expect_eq(got.status, 0);
	cr_expect_str_eq(got.out, "Intel PT Instruction Trace\n");
	cr_expect_str_empty(got.err);
}

Test(mishap, an_input_is_never_overwritten)
{
	static const char *const commands[] = {
		"pdx mix perf.data -o perf.data",
		"pdx mix -o ./perf.data",
		"pdx mix -o link",
		"pdx mix - -o perf.data <perf.data",
		"pdx diff link link -o perf.data",
	};

	run_ok("cp " TRACE " $SCRATCH/perf.data; ln -s perf.data $SCRATCH/link");
	for (size_t i = 0; i < PDX_COUNT(commands); i++) {
		struct run got = run("cd $SCRATCH; %s", commands[i]);

		cr_expect_neq(got.status, 0, "%s", commands[i]);
		expect_contains(got.err, "would overwrite an input");
		run_ok("cmp " TRACE " $SCRATCH/perf.data");
	}
}

/* The listing stalls on its pipe after the first line, and meanwhile `change` runs. */
static struct run change_while_listing(const char *change)
{
	return run("cp " TRACE " $SCRATCH/live.data; " LONG_LISTING " $SCRATCH/live.data | "
		   "{ read -r; %s $SCRATCH/live.data; wc -l; }",
		   change);
}

Test(mishap, a_file_that_shrinks_is_an_error_that_names_it)
{
	struct run got = change_while_listing("truncate -s 0");

	cr_expect_eq(got.status, 1);
	expect_contains(got.err, "live.data: the file shrank");
}

Test(mishap, a_file_that_grows_is_read_as_it_was)
{
	struct run got = change_while_listing("truncate -s +1M");

	cr_expect_eq(got.status, 0);
	cr_expect_str_eq(got.out, change_while_listing("touch").out);
}

Test(mishap, an_unreadable_file_is_named)
{
	/* Root reads everything, unless it gives up the right. */
	const char *as_user =
		geteuid() ? "" : "setpriv --bounding-set -dac_override,-dac_read_search";
	struct run got =
		run("install -m 0 " TRACE " $SCRATCH/secret; %s pdx mix $SCRATCH/secret", as_user);

	cr_expect_eq(got.status, 1);
	expect_contains(got.err, "secret: cannot open: Permission denied");
}

Test(mishap, a_recorded_path_that_is_no_longer_a_file_is_not_opened)
{
	static const char *const makers[] = { "mkfifo", "ln -s /dev/zero", "mkdir" };

	for (size_t i = 0; i < PDX_COUNT(makers); i++) {
		struct run got =
			run("mkdir -p $SCRATCH/%zu/opt/demo; %s $SCRATCH/%zu/opt/demo/fractal; "
			    "pdx info --symfs $SCRATCH/%zu test-data/samples/fractal.data",
			    i, makers[i], i, i);

		cr_expect_eq(got.status, 0, "%s", makers[i]);
		expect_contains(got.out, "not a regular file");
	}
}
