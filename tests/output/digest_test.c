/* People get a digest of the diagnostics, and JSON gets them all. */
#include "output/diagnostics.h"
#include "support/perf_writer.h"
#include "support/run.h"

Test(digest, long_series_are_summed_up)
{
	static const struct {
		enum pdx_diagnostic_code code;
		size_t count;
		struct pdx_digest how;
		size_t kept, summed;
	} cases[] = {
		{ PDX_DIAG_UNRESOLVED_BINARY, 7, { .most_gaps = 4 }, 4, 3 },
		{ PDX_DIAG_UNRESOLVED_BINARY,
		  5,
		  { .most_gaps = 4 },
		  5,
		  0 }, /* a sum of one saves nothing */
		{ PDX_DIAG_UNRESOLVED_BINARY, 7, { .most_gaps = 0 }, 7, 0 },
		{ PDX_DIAG_UNRESOLVED_BINARY, 7, { .first = 4, .most_gaps = 4 }, 3, 0 },
		{ PDX_DIAG_UNRESOLVED_BINARY,
		  7,
		  { .least = PDX_SEVERITY_LOSS, .most_gaps = 4 },
		  0,
		  0 },
		{ PDX_DIAG_SAMPLES_LOST, 15, { .most_gaps = 4 }, 10, 5 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics all = { 0 };
		PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics digest = { 0 };
		struct pdx_digest how = cases[i].how;
		size_t kept = 0, summed = 0;

		for (; how.end < cases[i].count; how.end++)
			pdx_diagnostics_add(&all, &(struct pdx_diagnostic){
							  PDX_SEVERITY_WARNING, cases[i].code,
							  .subject = formatted("%zu", how.end),
							  .amount = 1, .total = 100 });
		pdx_diagnostics_digest(&all, how, &digest);
		pdx_diagnostics_each (item, &digest) {
			cr_expect_eq(item->severity, PDX_SEVERITY_WARNING);
			kept += item->code == cases[i].code;
			summed += item->code == cases[i].code ? 0 : item->amount;
		}
		cr_expect_eq(kept, cases[i].kept, "case %zu", i);
		cr_expect_eq(summed, cases[i].summed, "case %zu", i);
	}
}

/* Loses 5 samples, and has n in the missing binary /opt/demo/n, for n from 1 to 7. */
static void write_capture(void)
{
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };

	perf_writer_event(writer, "cycles", NULL);
	for (uint64_t n = 1; n <= 7; n++) {
		perf_writer_mmap(writer, at,
				 &(struct perf_mmap){ n << 20, 0x1000,
						      .path = formatted("/opt/demo/%d", (int)n) });
		at.time++;
		for (uint64_t i = 0; i < n; i++)
			perf_writer_sample(writer, at,
					   &(struct perf_sample){ .ip = n << 20, .period = 1 });
	}
	perf_writer_lost_samples(writer, at, 5);
	perf_writer_close(writer);
}

Test(digest, json_is_complete_whatever_the_terminal_shows)
{
	static const char *const inputs[] = { "perf.data", "perf.data -q", "out/*.pdx",
					      "all.pdx -q" };

	write_capture();
	run_ok("cd $SCRATCH && pdx batch perf.data -o out && pdx merge out -o all.pdx");
	for (size_t i = 0; i < PDX_COUNT(inputs); i++) {
		struct run result =
			run("cd $SCRATCH && pdx mix --by symbol --format json %s", inputs[i]);

		expect_lacks(result.err, "/opt/demo/3");
		expect_contains(result.out, "\"code\": \"samples_lost\", \"severity\": \"loss\"");
		expect_contains(result.out, "\"amount\": 5, \"remedy\": null");
		for (int n = 1; n <= 7; n++)
			expect_contains(
				result.out,
				formatted("\"subject\": \"/opt/demo/%d\", \"amount\": %d,", n, n));
	}
}
