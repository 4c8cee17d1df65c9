/* perf.data: the header, the reader, the machine, the schedule and tracepoints. */
#include "capture/tracepoint/trace_text.h"
#include "fuzz/input.h"
#include "machine/schedule.h"

enum { RECORDS_MAX = 200000, TRACEPOINTS_MAX = 64 };

static void check_mapping(const struct pdx_machine *machine, const struct pdx_task *task,
			  uint64_t address, uint64_t time)
{
	struct pdx_mapping found;

	if (pdx_machine_mapping(machine, task, address, time, &found) &&
	    (address < found.start || (address >= found.end && address != UINT64_MAX) ||
	     time < found.since || (time >= found.until && found.until != UINT64_MAX)))
		abort();
}

static void visit_sample(struct pdx_machine *machine, const struct pdx_record *sample)
{
	const struct pdx_task *task = pdx_machine_sample_task(machine, sample);
	struct pdx_cursor chain = sample->parts.callchain;
	struct pdx_sample_details details;
	uint64_t until;

	pdx_sample_details(sample, &details);
	check_mapping(machine, task, sample->ip, sample->moment);
	check_mapping(machine,
		      pdx_machine_task_on_cpu(machine, sample->cpu, sample->moment / 2, &until),
		      sample->ip, 0);
	while (chain.left >= sizeof(uint64_t))
		check_mapping(machine, task, pdx_cursor_u64(&chain), sample->moment);
}

static void check_text(void *context, size_t tag, const char *text)
{
	size_t *expected = context;

	if (!text || tag != (*expected)++)
		abort();
}

static void read_all(struct pdx_capture *capture, struct pdx_diagnostics *diags)
{
	struct pdx_machine *machine = NULL;
	struct pdx_reader *reader = NULL;
	struct pdx_trace_batch *batch = NULL;
	struct pdx_schedule schedule = { 0 };
	struct pdx_brief_sample alike[3];
	const struct pdx_record *record;
	struct pdx_error err;
	size_t added = 0, taken = 0;

	if (pdx_machine_new(&machine, capture, true, diags, &err) ||
	    pdx_reader_open(&reader, capture, &err) ||
	    (pdx_capture_tracing(capture)->count &&
	     pdx_trace_batch_new(&batch, capture, NULL, &taken, diags, &err)))
		abort();
	pdx_schedule_init(&schedule, capture);
	for (int i = 0; i < RECORDS_MAX && !pdx_reader_next(reader, &record, &err) && record; i++) {
		pdx_machine_apply(machine, record, &err);
		pdx_schedule_add(&schedule, record, &err);
		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		visit_sample(machine, record);
		if (record->event->tracepoint && added < TRACEPOINTS_MAX)
			pdx_trace_batch_add(batch, record, added++, &err);
		if (i % 2)
			pdx_reader_take_alike(reader, alike, PDX_COUNT(alike));
	}
	for (int i = 0; batch && i < 2; i++)
		pdx_trace_batch_advance(batch, check_text, &err);
	if (taken != added)
		abort();
	pdx_schedule_finish(&schedule, &err);
	pdx_schedule_fini(&schedule);
	pdx_trace_batch_free(batch);
	pdx_reader_close(reader);
	pdx_machine_free(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdx_diagnostics diags = { 0 };
	struct pdx_capture *capture;
	struct pdx_error err;

	if (pdx_capture_open_bytes(&capture, data, size, "input", &diags, &err) == PDX_OK)
		read_all(capture, &diags);
	pdx_capture_close(capture);
	pdx_diagnostics_fini(&diags);
	return 0;
}
