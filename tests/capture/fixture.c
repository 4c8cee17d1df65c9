#include "capture/fixture.h"

#include "output/diagnostics.h"

struct perf_writer *start_capture(const struct perf_writer_options *options,
				  const struct perf_event_attr *attr)
{
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), options);

	perf_writer_event(
		writer, attr && attr->type == PERF_TYPE_TRACEPOINT ? "demo:trace" : "cycles", attr);
	return writer;
}

void add_sample(struct perf_writer *writer, struct perf_origin origin, uint64_t ip)
{
	perf_writer_sample(writer, origin, &(struct perf_sample){ .ip = ip, .period = 1 });
}

struct reading *start_reading(const char *path)
{
	struct reading *reading = must_allocate(1, sizeof(*reading));
	struct pdx_error err = { 0 };

	cr_assert_eq(pdx_capture_open(&reading->capture, path ? path : scratch("perf.data"),
				      &reading->diags, &err),
		     PDX_OK, "%s", err.message);
	cr_assert_eq(
		pdx_machine_new(&reading->machine, reading->capture, true, &reading->diags, &err),
		PDX_OK);
	cr_assert_eq(pdx_reader_open(&reading->reader, reading->capture, &err), PDX_OK);
	return reading;
}

const struct pdx_record *next_record(struct reading *reading)
{
	const struct pdx_record *record;
	struct pdx_error err;

	if (pdx_reader_next(reading->reader, &record, &err) ||
	    (record && pdx_machine_apply(reading->machine, record, &err)))
		cr_assert_fail("%s", err.message);
	return record;
}

const struct pdx_record *next_sample(struct reading *reading)
{
	const struct pdx_record *record;

	while ((record = next_record(reading)) && record->type != PERF_RECORD_SAMPLE)
		continue;
	return record;
}

static const char *finish_text(struct blob *blob)
{
	const char *text =
		formatted("%.*s", (int)blob->size, blob->size ? (const char *)blob->data : "");

	blob_free(blob);
	return text;
}

const char *read_addresses(struct reading *reading)
{
	struct blob text = { 0 };

	for (const struct pdx_record *sample; (sample = next_sample(reading));)
		blob_printf(&text, "%s%llx", text.size ? " " : "", (unsigned long long)sample->ip);
	return finish_text(&text);
}

const char *notes_of(const struct reading *reading)
{
	struct blob text = { 0 };
	struct pdx_arena arena = { 0 };

	pdx_diagnostics_each (diagnostic, &reading->diags)
		blob_printf(&text, "%s\n", pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, &arena));
	pdx_arena_fini(&arena);
	return finish_text(&text);
}

void end_reading(struct reading *reading)
{
	pdx_reader_close(reading->reader);
	pdx_machine_free(reading->machine);
	pdx_capture_close(reading->capture);
	pdx_diagnostics_fini(&reading->diags);
	free(reading);
}
