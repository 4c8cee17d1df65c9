#include "recording/recording.h"

#include "support/run.h"
#include "support/small_run.h"

static enum pdx_status count_down(void *left, const struct pdx_record *record,
				  struct pdx_error *err)
{
	if (record->type == PERF_RECORD_SAMPLE && --*(int *)left < 0)
		return pdx_fail(err, PDX_CLOSED, "enough");
	return PDX_OK;
}

Test(recording, a_pass_that_stopped_early_is_not_applied_twice)
{
	const char *path = write_small_run("perf.data", (struct small_run){ .hot = 10 });
	struct pdx_recording *recording;
	struct pdx_images *images;
	struct pdx_diagnostics diags = { 0 };
	struct pdx_error err;
	int left = 3;

	cr_assert_eq(pdx_images_new(&images, &(struct pdx_search){ 0 }, &err), PDX_OK);
	cr_assert_eq(pdx_recording_open(&recording, path, images, &diags, &err), PDX_OK);
	cr_expect_eq(pdx_recording_read(recording, count_down, &left, &err), PDX_CLOSED);
	cr_expect_not(recording->read);

	uint64_t generation = pdx_machine_generation(recording->machine);

	left = 10;
	cr_expect_eq(pdx_recording_read(recording, count_down, &left, &err), PDX_OK);
	cr_expect_eq(left, 0);
	cr_expect(recording->read);
	cr_expect_eq(pdx_machine_generation(recording->machine), generation);
	pdx_recording_close(recording);
	pdx_images_free(images);
	pdx_diagnostics_fini(&diags);
}

Test(recording, percentages_span_the_samples_when_the_header_has_no_times)
{
	write_small_run("perf.data", (struct small_run){ .hot = 50, .cold = 50, .pipe = true });
	cr_expect_str_eq(
		run_ok("cd $SCRATCH; pdx mix --symfs symfs --by symbol --format csv --time 0%%-10%%"),
		"symbol,count,weight,share\nhot,10,10000,1\n");
}
