/* What pdx annotate adds for a trace, against the generator's steps and binutils. */
#include <inttypes.h>

#include "base/out.h"
#include "export/fixture.h"
#include "support/pt_capture.h"

#define SORTED " | LC_ALL=C sort"

/* "FROM TO COUNT" for each indirect call and jump. */
static const char *true_targets(const struct synth_capture *capture)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out lines = pdx_out_to_memory();
	uint64_t bias = capture->threads[0].bias;

	for (size_t i = 0; i < capture->step_count; i++) {
		const struct synth_step *step = &capture->steps[i];

		if (step->kind == SYNTH_CALL_INDIRECT || step->kind == SYNTH_JUMP_INDIRECT)
			pdx_out_printf(&lines, "%#" PRIx64 " %#" PRIx64 "\n", step->ip - bias,
				       step->next - bias);
	}
	return run_ok("sort %s | uniq -c | awk '{ print $2, $3, $1 }'" SORTED,
		      write_scratch_text("steps", pdx_out_text(&lines)));
}

static const char *for_each_function(const struct synth_capture *capture, const char *options,
				     const char *rest)
{
	return run_ok(
		"set -o pipefail; for name in $(nm %s%s | awk '$2 ~ /[tT]/ { print $3 }'); do "
		"pdx annotate -q $name %s %s || exit; done | %s",
		capture->symfs, capture->threads[0].path, input_of(capture), options, rest);
}

Test(annotate, indirect_branches_have_their_true_targets)
{
	static const char *const cases[][2] = { { "plain", "" }, { "threads", "--time 0%-100%" } };

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct synth_options options = synth_scenario_options(cases[i][0]);

		options.sample_time = true;

		struct synth_capture *capture = synth_generate(&options, scratch(cases[i][0]));

		expect_same_lines(
			for_each_function(
				capture, formatted("--format json %s", cases[i][1]),
				"tr -d '\",{}' | awk '/ targets: / { for (i = 3; i < NF; i++) "
				"if ($i == \"dso:\") print $2, $(i + 3), $(i + 5) }'" SORTED),
			true_targets(capture), cases[i][0]);
		synth_free(capture);
	}
}

/* start() calls through %rax: three times into often(), and once into seldom(int). */
static void trace_calls(void)
{
	struct perf_writer *writer = pt_capture_open((struct pt_setup){ 0 });

	pt_capture_add(writer, 0,
		       PT_START(00) PT_TIP(10) "06" PT_TIP(20) "06" PT_TIP(10) "06" PT_TIP(10)
			       PT_PGD);
	perf_writer_close(writer);
	write_scratch_text("a.s", ".macro function name; .p2align 4; .type \\name, @function\n"
				  "\\name: .cfi_startproc; .endm\n"
				  ".macro end name; .cfi_endproc; .size \\name, . - \\name; .endm\n"
				  "function start; call *%rax; jmp start; end start\n"
				  "function often; ret; end often\n"
				  "function _Z6seldomi; ret; end _Z6seldomi\n"
				  "function _Z6seldomc; nop; ret; end _Z6seldomc\n"
				  "function idle; xor %eax, %eax; ret; end idle\n");
	run_ok("cd $SCRATCH; gcc -nostdlib -static -no-pie -Wl,-e,0x401000,--build-id=0x%s a.s "
	       "-o opt/program",
	       "0123456789abcdef0123456789abcdef01234567");
}

static struct run annotate(const char *arguments)
{
	return run("cd $SCRATCH; set -o pipefail; pdx annotate --symfs . %s perf.data | tr -s ' '",
		   arguments);
}

Test(annotate, text_names_the_commonest_targets, .init = trace_calls)
{
	expect_contains(annotate("start").out,
			" call rax ; loop at depth 0 ; to often 75.0%, seldom 25.0%\n");
}

Test(annotate, a_function_that_never_ran_has_zeros, .init = trace_calls)
{
	static const char *const cases[][2] = {
		{ "idle", "\n 0.00% 0 0 0x401040 xor eax, eax\n 0.00% 0 0 0x401042 ret\n" },
		{ "idle --context 0", "\n 0.00% 0 0 0x401042 ret\n" },
		{ "idle --format csv",
		  "\n/opt/program,idle,0x401042,ret,[unknown],[unknown],[unknown],0,0,0\n" },
		{ "idle --metrics executed,calls", "\n 0 0 0x401042 ret\n" },
		{ "'seldom(char)'", "seldom(char) at 0x401030 in /opt/program\n0 instructions" },
		{ "program+0x401040", "idle at 0x401040 in " },
		{ "often --symbols start", "\n 0.00% 0 0 0x401010 ret\n" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run got = annotate(cases[i][0]);

		cr_expect_eq(got.status, 0, "%s", cases[i][0]);
		expect_contains(got.out, cases[i][1]);
		expect_contains(got.err, "no instruction of ");
	}
	expect_lacks(annotate("seldom").out, "0x401030");
	cr_expect_eq(annotate("idl").status, 1);
	cr_expect_eq(annotate("idle --dsos other").status, 1);
	run_ok("strip $SCRATCH/opt/program");
	expect_contains(annotate("program+0x401040").out, " 0 0x401040 xor eax, eax\n");
}

Test(annotate, samples_do_not_show_that_a_function_never_ran)
{
	expect_contains(run("pdx annotate _start " FRACTAL).err, "nothing was counted");
}
