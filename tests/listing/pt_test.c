/* pdx pt as a user runs it. The expected lines are written from formats/pt-listing.md. */
#include <inttypes.h>

#include "base/error.h"
#include "support/pt_bytes.h"
#include "support/ptsynth/ptsynth.h"

#define BARE_START "         Unknown    -1/-1    [-01]         0.000000000  "
#define SHORT_PATHS " | sed \"s|$SCRATCH/||g\""

/* Returns the command that lists a scenario's capture. */
static const char *scenario(const char *name)
{
	struct synth_options options = synth_scenario_options(name);
	struct synth_capture *capture = synth_generate(&options, scratch(name));
	const char *command = formatted("pdx pt %s", capture->path);

	for (const char *const *argument = capture->arguments; *argument; argument++)
		command = formatted("%s %s", command, *argument);
	synth_free(capture);
	return command;
}

Test(pt_listing, lines_have_their_format)
{
	/* clang-format off */
	static const struct {
		const char *options, *packets, *line;
	} cases[] = {
		{ "", PT_START(00),
		  "branches  tr strt jmp                          0 [unknown] ([unknown]) "
		  "=> 401000 main+0x0 (program)" },
		{ "", PT_START(0a) PT_PGD,
		  "branches  tr end  syscall                 40100a main+0xa (program) " },
		{ "", PT_START(08) "9921" PT_FUP(08) "53" PT_TIP(41),
		  "branches  jmp               (x)           401008 main+0x8 (program) "
		  "=> 401041 h+0x1 (program)  IPC: 0.10 (1/10)" },
		{ "--insn-trace", PT_START(00) PT_PGD,
		  "            401000 e8 1b 00 00 00           call 0x401020                  "
		  "main+0x0 (program) " },
		{ "--insn-trace --syntax intel", PT_START(08) "9921" PT_FUP(08) PT_PGD,
		  "x           401008 ff e0                    jmp rax                        "
		  "main+0x8 (program) " },
		{ "--src-trace", PT_START(40) PT_PGD,
		  "h+0x0                                   nop                            program\n"
		  BARE_START "h+0x1                                   ret                            " },
		{ "", PT_PSB PT_PSBEND "0212 48692100",
		  " ptwrite                        IP: 0 payload: 0x216948 Hi! "
		  "               0 [unknown] ([unknown]) " },
		{ "", PT_PSB PT_PSBEND "0212 48006900",
		  " ptwrite                        IP: 0 payload: 0x690048  "
		  "               0 [unknown] ([unknown]) " },
		{ "", PT_START(05) "02c2 2100000001000000 0222 8061 02e2" PT_FUP(05),
		  "   mwait                        hints: 0x21 extensions: 0x1 "
		  "          401005 main+0x5 (program) \n" BARE_START
		  "    pwre                        hw: 1 cstate: 6 sub-cstate: 1 "
		  "          401005 main+0x5 (program) \n" BARE_START
		  "  exstop                        IP: 1           401005 main+0x5 (program) " },
		{ "", PT_PSB PT_PSBEND "02a2 6104000000",
		  "    pwrx                        deepest cstate: 1 last cstate: 6 wake reason: 0x4 "
		  "               0 [unknown] ([unknown]) " },
		{ "", PT_START(05) "0253 01 0010000000000000 0253 09 0000000000000000 0213 010e"
		  PT_FUP(05) PT_TIP(40),
		  "     evt  hw int                 cfe: INTR IP: 1 vector: 14 PFA: 0x1000 EVD_9: 0x0 "
		  "          401005 main+0x5 (program) " },
		{ "", PT_PSB PT_PSBEND "0213 0b02",
		  "     evt                         cfe: 11 IP: 0 vector: 2 "
		  "               0 [unknown] ([unknown]) " },
		{ "", "0000" PT_PSB PT_PSBEND,
		  "     psb                        offset: 0x2                0 [unknown] ([unknown]) " },
		{ "", PT_START(05) PT_OVF,
		  "   error                                  401005 "
		  "overflow: the processor dropped packets" },
	};
	/* clang-format on */

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		expect_contains(
			pt_run_bare(cases[i].packets, formatted("%s" SHORT_PATHS, cases[i].options))
				.out,
			formatted("\n" BARE_START "%s\n", cases[i].line));
}

Test(pt_listing, each_view_has_its_first_and_last_line)
{
	static const char *const cases[][2] = {
		{ "", "Intel PT Branch Trace, Power Events, Event Trace and PTWRITE" },
		{ "--insn-trace", "Intel PT Instruction Trace" },
		{ "--src-trace", "Intel PT Source Trace" },
		{ "--call-trace", "Intel PT Call Trace" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_str_eq(pt_run_bare(PT_PSB, formatted("--itrace=w %s", cases[i][0])).out,
				 formatted("%s\nEnd\n", cases[i][1]));
}

Test(pt_listing, wrong_usage_is_explained)
{
	static const char *const cases[][2] = {
		{ "--itrace=bq", "the letter 'q' is not supported" },
		{ "--itrace=i10x", "a period needs one of the units" },
		{ "--itrace=i99999999999999999ms", "the period is too large" },
		{ "--itrace=ig0", "from 1 to 1024" },
		{ "--itrace=bs", "the number of events to skip" },
		{ "--itrace=e-z", "only the flags" },
		{ "--itrace=g", "selects no events" },
		{ "--insn-trace --call-trace", "exclude each other" },
		{ "--packets --itrace=b", "does not apply to --packets" },
		{ "--syntax masm", "att" },
		{ "--interleave=x", "interleave" },
		{ "other.data", "not both" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run result = pt_run_bare(PT_PSB, cases[i][0]);

		cr_expect_eq(result.status, 2, "%s", cases[i][0]);
		expect_contains(result.err, cases[i][1]);
	}
}

Test(pt_listing, a_bare_trace_is_checked_and_its_code_can_be_moved)
{
	const char *command = "pdx pt --raw $SCRATCH/trace --elf $SCRATCH";

	expect_contains(pt_run_bare("0606", "").err, "holds no PSB packet");
	expect_contains(pt_run_bare(PT_PSB, "--time 1,2").err, "no times");
	expect_contains(pt_run_bare(PT_PSB PT_PSBEND "71 201050000000 01", "").err,
			"no record maps code");
	expect_contains(run_ok("%s/program:0x501000", command), "501021 f+0x1");
	cr_expect_eq(run("%s/absent", command).status, 1);
	cr_expect_neq(run("%s/program -o $SCRATCH/program", command).status, 0);
}

Test(pt_listing, the_environment_gives_the_default_letters)
{
	const char *command = scenario("plain");

	cr_expect_str_eq(run_ok("PERF_ITRACE=c %s", command), run_ok("%s --itrace=c", command));
	cr_expect_str_eq(run_ok("PERF_ITRACE=c %s --itrace=bepwxI", command),
			 run_ok("%s", command));
	expect_contains(run("PERF_ITRACE=z %s", command).err, "PERF_ITRACE=z");
}

Test(pt_listing, packets_are_dumped_with_their_padding)
{
	const char *dump = pt_run_bare(PT_PSB "2c 0000 05 2d3412 d9 4001 0200 19", "--packets").out;

	expect_contains(
		dump,
		".  00000010:  2c 00 00                                        TNT NTTN (4)\n"
		".  00000013:  05                                              Bad packet!\n"
		".  00000014:  2d 34 12                                        TIP 0x1234\n"
		".  00000017:  d9 40 01 02 00                                  TRIG 0x20140 IP:0\n"
		".  0000001c:  19                                              Cut packet!\n");
}

Test(pt_listing, filters_select_the_lines_that_match)
{
	static const char *const cases[][2] = {
		{ "--cpu 1", "/\\[001\\]/" },		{ "--tid 4102", "/\\/4102 /" },
		{ "--comms alpha", "$1 == \"alpha\"" }, { "--dsos beta", "/\\(.opt.demo.beta\\)/" },
		{ "--symbols main", "/ main\\+0x/" },
	};
	const char *command = formatted("%s --itrace=i1i", scenario("per-cpu"));
	const char *events = "grep -E ' [0-9a-f]{2}  '";

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		run_ok("%s | %s | awk '%s' | sort >$SCRATCH/all && test -s $SCRATCH/all && "
		       "%s %s | %s | sort | cmp - $SCRATCH/all",
		       command, events, cases[i][1], command, cases[i][0], events);
	cr_expect_str_eq(
		run_ok("%s --itrace=bp --event psb | awk '/unknown/ { print $5 }' | uniq", command),
		"psb\n");
}

Test(pt_listing, a_branch_is_filtered_by_its_source)
{
	const char *text = pt_run_bare(PT_START(0a) PT_PGD, "--symbols main").out;

	expect_contains(text, "tr end  syscall");
	expect_lacks(text, "tr strt");
}

Test(pt_listing, an_event_filter_covers_switches_and_catches_slips)
{
	const char *command = scenario("samples");
	const char *kinds = "--format jsonl | cut -d '\"' -f 8 | sort -u";
	struct run slip = run("%s --event brunches", command);

	cr_expect_str_eq(run_ok("%s --event cbr %s", command, kinds), "cbr\n");
	cr_expect_str_eq(run_ok("%s --event branch-misses,switch %s", command, kinds),
			 "branch-misses:u\nswitch\n");
	cr_expect_eq(slip.status, 1);
	expect_contains(slip.err, "no event called 'brunches'");
}

Test(pt_listing, a_listing_that_lacks_what_was_asked_for_says_why)
{
	const char *command = scenario("no-branch");

	expect_contains(run("%s --insn-trace", command).err, "branch=0");
	expect_contains(run("%s --cpu 9", command).err, "no event that");
	cr_expect_str_eq(run("%s", command).err, "");
}

Test(pt_listing, cycles_without_instructions_make_no_ipc)
{
	const char *command = formatted("%s --itrace=b", scenario("cyc"));

	expect_contains(run_ok("%s", command), "IPC: ");
	expect_lacks(run_ok("rm -r $SCRATCH/cyc/symfs/* && %s", command), "IPC: ");
}

Test(pt_listing, a_switch_waits_for_its_cpus_next_event)
{
	const char *command = scenario("cpu-wide");
	const char *all = run_ok("%s --all-switch-events | grep Switch", command);
	const char *rule = "awk '/Switch/ { cpu = $4; next } cpu != \"\" && $3 != cpu { exit 1 } "
			   "{ cpu = \"\" }'";

	expect_contains(all, "     Switch out   4101/4101  [00");
	expect_contains(all, "     0/0      preempt\n");
	run_ok("%s | %s", command, rule);
	cr_expect_neq(run("%s --all-switch-events | %s", command, rule).status, 0);
}

Test(pt_listing, interleaving_takes_turns_among_events_of_one_time)
{
	const char *command = formatted("%s --itrace=b", scenario("per-cpu"));
	/* The longest turn after which its CPU comes again at the same time. */
	const char *turns =
		"awk '/branches/ { if ($4 != time) { time = $4; delete turn; cpu = \"\" } "
		"if ($3 != cpu) { if (turn[$3] > most) most = turn[$3]; turn[$3] = 0; cpu = $3 } "
		"turn[cpu]++ } END { print most + 0 }'";

	cr_expect_str_eq(run_ok("%s --interleave | %s", command, turns), "4\n");
	cr_expect_str_eq(run_ok("%s --interleave=2 | %s", command, turns), "2\n");
	run_ok("cmp <(%s --interleave | grep -F '[001]') <(%s | grep -F '[001]')", command,
	       command);
}

/* Interleaving writes each line by itself, and with one CPU it changes no order. */
Test(pt_listing, lines_written_together_equal_those_written_singly)
{
	static const char *const names[] = { "cyc", "guest-sideband", "transactions", "remap" };

	for (size_t i = 0; i < PDX_COUNT(names); i++) {
		const char *command = formatted("%s --cpu 0 --itrace=i1ibx", scenario(names[i]));

		run_ok("%s >$SCRATCH/together && test $(wc -l <$SCRATCH/together) -gt 1000 && "
		       "%s --interleave | cmp - $SCRATCH/together",
		       command, command);
	}
}

Test(pt_listing, a_guests_events_carry_its_prefix)
{
	const char *text = run_ok("%s | grep -E 'vmentry|vmexit'", scenario("guest-sideband"));

	expect_contains(text, "\nVM: 4101 VCPU:000       guest-task    77/77    [00");
	expect_contains(text, "\n           alpha  4101/4101  [00");
}

Test(pt_listing, a_missing_binary_is_reported_once_and_ptwrite_still_comes_out)
{
	const char *command = formatted("%s --itrace=we", scenario("ptwrite-fup"));
	const char *payloads = "grep -o 'payload: [^ ]*'";
	const char *with_code = run_ok("%s | %s", command, payloads);

	run_ok("rm -r $SCRATCH/ptwrite-fup/symfs/*");
	cr_expect_str_eq(run_ok("%s | %s", command, payloads), with_code);
	cr_expect_str_eq(run_ok("%s | grep -c ' error .* remedy'", command), "1\n");
	cr_expect_str_eq(
		run_ok("%s 2>&1 >/dev/null | grep /opt/demo/alpha | grep -c -e --symfs", command),
		"1\n");
	cr_expect_eq(run("%s --strict", command).status, 1);
}

Test(pt_listing, source_lines_appear_when_they_change)
{
	write_scratch_text("two.s", ".globl _start\n.type _start, @function\n_start:\n"
				    "\tnop; nop\n\tsyscall # \033[0m\n.size _start, . - _start\n");
	run_ok("cd $SCRATCH && as -g two.s -o two.o && ld -Ttext=0x401000 two.o -o two");
	pt_run_bare(PT_START(00) PT_PGD, "");

	const char *command =
		"pdx pt --raw $SCRATCH/trace --elf $SCRATCH/two --src-trace --itrace=i1i";

	cr_expect_str_eq(
		run_ok("%s | sed -E '1d; $d; s/.{56}//; s/ [^ ]*two.s/ two.s/; s/ +/ /g'", command),
		"_start+0x0 nop two.s 4 \tnop; nop\n"
		"_start+0x1 nop \n"
		"_start+0x2 syscall two.s 5 \tsyscall # \\x1b[0m\n");
	expect_contains(run_ok("%s --format jsonl", command),
			"\"line\":4,\"source\":\"\\tnop; nop\"");
	expect_contains(run_ok("rm $SCRATCH/two.s && %s", command), "   4 <source not found>\n");
}

Test(pt_listing, every_scenario_is_listed_and_mixed_in_full)
{
	for (const struct synth_scenario *each = synth_scenarios; each->name; each++) {
		struct synth_options options = synth_scenario_options(each->name);
		struct synth_capture *capture = synth_generate(&options, scratch(each->name));
		const char *input = formatted("%s --symfs %s %s%s", capture->path, capture->symfs,
					      capture->vmlinux ? "--vmlinux=" : "",
					      capture->vmlinux ? capture->vmlinux : "");
		uint64_t count = 0;

		for (size_t i = 0; i < capture->step_count; i++)
			count += !capture->steps[i].in_guest;
		cr_expect_str_eq(
			run_ok("pdx pt --insn-trace --itrace=i1i %s | "
			       "{ grep -cE '[0-9]{9}  [x ] +[0-9a-f]+ [0-9a-f]{2} ' || true; }",
			       input),
			formatted("%" PRIu64 "\n", count), "%s: pt", each->name);
		if (count)
			expect_contains(run_ok("pdx mix --format json %s", input),
					formatted("\"total\": %" PRIu64 ",", count));
		synth_free(capture);
	}
}
