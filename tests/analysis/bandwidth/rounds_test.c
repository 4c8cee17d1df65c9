#include <unistd.h>

#include "support/run.h"

#define STORES "MEM_INST_RETIRED.ALL_STORES"

static void write_log(const char *directory, const char *name, const char *rows)
{
	write_scratch_text(
		formatted("%s/%s.log", directory, name),
		formatted("# started on Mon Mar  1 10:00:00 2021\n%s\n1.0 seconds time elapsed\n",
			  rows));
}

/* The system reads 100 MiB/s and writes 50; of PMEM it reads 10 and writes 4. */
static void write_round(const char *directory, const char *task_rows)
{
	write_log(directory, "task", task_rows);
	write_log(directory, "system", "1,000 " STORES " (80.00%)");
	write_log(directory, "unc",
		  "819,200 UNC_M_RPQ_INSERTS_IMC_0\n819,200 UNC_M_RPQ_INSERTS_IMC_1\n"
		  "819,200 UNC_M_WPQ_INSERTS_IMC_0\n<not counted> UNC_M_WPQ_INSERTS_IMC_1 (0.00%)\n"
		  "163,840 UNC_M_PMM_RPQ_INSERTS_IMC_0\n65,536 UNC_M_PMM_WPQ_INSERTS_IMC_0");
}

Test(bandwidth_rounds, all_tasks)
{
	write_round("logs", "log-writer-11 250 " STORES "\nmy reader-12 409,600 OCR_READ_DRAM\n"
			    "idle-13 800 OCR_READ_DRAM\nsaver-14 16,384 OCR_WRITE_PMEM");

	struct run result = run("cd $SCRATCH && pdx bandwidth && test -f logs/task.log");

	cr_expect_eq(result.status, 0);
	cr_expect_str_eq(result.out,
			 "\n    Time      DramReadBW     DramWriteBW TaskPID             TaskName"
			 " TaskDramReadBW DramReadBW% *TaskDramWriteBW *DramWriteBW%\n"
			 "10:00:00     100.0 MiB/s      50.0 MiB/s      12            my reader"
			 "     25.0 MiB/s       25.0%        0.0 MiB/s          0.0%\n"
			 "10:00:00     100.0 MiB/s      50.0 MiB/s      11           log-writer"
			 "      0.0 MiB/s        0.0%       12.5 MiB/s         25.0%\n");
	expect_contains(result.err, "UNC_M_WPQ_INSERTS_IMC_1");
	expect_contains(result.err, "multiplexed");
	expect_contains(run_ok("pdx bandwidth $SCRATCH/logs -pmem -no-dram"),
			"10:00:00      10.0 MiB/s       4.0 MiB/s      14                saver"
			"      0.0 MiB/s        0.0%      1.0 MiB/s       25.0%\n");
	expect_contains(run_ok("pdx bandwidth $SCRATCH/logs --format csv"),
			",task,11,log-writer,0");
	expect_contains(run_ok("pdx analyze $SCRATCH/logs"), "my reader");
	cr_expect_neq(run("cd $SCRATCH && pdx bandwidth -o logs/unc.log").status, 0);
}

Test(bandwidth_rounds, processes_alive_gone_and_without_logs)
{
	write_round("logs/99999998", "16,384 OCR_READ_DRAM");
	write_round(formatted("logs/%d", getpid()), "32,768 OCR_READ_DRAM");

	struct run result = run("pdx bandwidth $SCRATCH/logs -p 99999998 %d 99999999", getpid());

	cr_expect_eq(result.status, 0);
	expect_contains(result.out, "99999998                    -      1.0 MiB/s");
	expect_contains(result.out, "pdx-tests      2.0 MiB/s");
	expect_contains(result.err, "process 99999999 was left out");
}

Test(bandwidth_rounds, an_unfinished_round_prints_nothing)
{
	write_round("logs", "a-1 16,384 OCR_READ_DRAM");
	write_scratch_text("logs/system.log", "1,000 " STORES "\n");

	struct run result = run("pdx bandwidth $SCRATCH/logs");

	cr_expect_eq(result.status, 1);
	cr_expect_str_empty(result.out);
	expect_contains(result.err, "system.log: has counts but no elapsed time");
	cr_expect_eq(run("pdx bandwidth $SCRATCH/logs -t 0.1").status, 1);
}

Test(bandwidth_rounds, following_reports_each_round_once)
{
	write_round("one", "first-1 16,384 OCR_READ_DRAM");
	write_round("two", "second-2 32,768 OCR_READ_DRAM");
	cr_expect_str_eq(
		run_ok("cd $SCRATCH; pdx bandwidth -t 0 >out 2>/dev/null & "
		       "await() { for i in {1..600}; do grep -qs $1 out && break; sleep 0.05; done; }; "
		       "cp -r one logs; await first; truncate -s 0 logs/*; cp two/* logs; await second; "
		       "touch logs/*; sleep 0.2; kill $!; wait $! && grep -oE 'Time|first|second' out"),
		"Time\nfirst\nsecond\n");
}

Test(bandwidth_rounds, printed_commands_are_a_script)
{
	write_scratch_text("bin/perf", "#!/bin/sh\nprintf '[%s]' \"$@\"\n");

	const char *calls =
		run_ok("cd $SCRATCH; chmod +x bin/perf; pdx bandwidth \"it's here\" "
		       "--print-command -p 7 --pmem -i 2 | sed 's/ &$//' | PATH=$PWD/bin:$PATH sh");

	expect_contains(
		calls,
		"[stat][-p][7][-e][cpu/event=0xbb,umask=0x1,offcore_rsp=0x7bc0007f7,name=OCR_READ_DRAM/]");
	expect_contains(calls, "umask=0x0,name=UNC_M_PMM_WPQ_INSERTS_IMC_");
	expect_contains(calls, "[-o][it's here/7/unc.log][--][sleep][2]");
}
