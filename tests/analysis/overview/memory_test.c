#include "analysis/overview/memory.h"
#include "support/run.h"

static enum pdx_memory_input kind_of(const char *path)
{
	enum pdx_memory_input kind;
	struct pdx_error err;

	cr_assert_eq(pdx_memory_input_identify(path, &kind, &err), PDX_OK);
	return kind;
}

static const char *overview_text(const char *path, enum pdx_memory_input kind)
{
	struct pdx_overview overview = { 0 };
	struct pdx_diagnostics diags = { 0 };
	struct pdx_memory_request request = { .input = path, .kind = kind, .diags = &diags };
	struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err = { 0 };

	cr_assert_eq(kind_of(path), kind);
	cr_assert_eq(pdx_overview_of_memory(&overview, &request, &err), PDX_OK, "%s", err.message);
	cr_assert_eq(pdx_overview_write_text(&overview, false, &out, &err), PDX_OK);

	const char *text = formatted("%s", pdx_out_text(&out));

	pdx_out_fini(&out);
	pdx_overview_fini(&overview);
	pdx_diagnostics_fini(&diags);
	return text;
}

Test(overview_memory, bandwidth_has_the_total_the_mean_and_the_peak)
{
	run_ok("printf '%%s\\n' 1.0,163840,,umc_cas_cmd.rd,1,50.00 4.0,983040,,umc_cas_cmd.rd "
	       "4.0,job-7,131072,,OCR_READ_DRAM | iconv -t UTF-16 >$SCRATCH/log");

	const char *text = overview_text(scratch("log"), PDX_INPUT_BANDWIDTH);

	expect_contains(text, "DRAM read  70.0        17.5        20.0");
	expect_contains(text, "job          2.0");
	expect_contains(text, "multiplexed");
}

Test(overview_memory, a_trace_has_flows_between_functions_and_threads)
{
	const char *text = overview_text("test-data/fuzz/pincomm/every-record.gz", PDX_INPUT_COMM);

	expect_contains(text, "5,040  main");
	expect_contains(text, "5,016  thread 1  thread 0");
	expect_contains(
		text, "pdx comm --groupby t --format text test-data/fuzz/pincomm/every-record.gz");
}

Test(overview_memory, other_inputs_are_left_alone)
{
	cr_expect_eq(kind_of(write_scratch_text("notes", "12 apples\n")), PDX_INPUT_OTHER);
	cr_expect_eq(kind_of(scratch("")), PDX_INPUT_OTHER);
	cr_expect_eq(kind_of("-"), PDX_INPUT_OTHER);
}
