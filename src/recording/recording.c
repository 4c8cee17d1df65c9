#include "recording/recording.h"

#include <stdio.h>

enum { RECORDS_PER_PROGRESS = 1 << 16 };

/*
 * Only Intel PT needs to know what each CPU ran. Its AUXTRACE_INFO record comes too late to decide
 * by, and an event can be renamed, but its PMU always has a dynamic type.
 */
static bool may_hold_trace(const struct pdx_capture *capture)
{
	const struct pdx_capture_info *info = pdx_capture_info(capture);

	for (size_t i = 0; i < info->event_count; i++)
		if (info->events[i]->attr.type >= PERF_TYPE_MAX)
			return true;
	return false;
}

static enum pdx_status open_bundled(struct pdx_recording *rec, struct pdx_error *err)
{
	struct pdx_bundle_capture found;

	PDX_TRY(pdx_bundle_capture(rec->bundle, &found, err));
	rec->name = found.name;
	rec->capture_path = found.path;

	enum pdx_status status =
		pdx_capture_open_as(&rec->capture, found.path, found.name, rec->diags, err);

	if (status != PDX_OK && found.inside)
		snprintf(err->file, sizeof(err->file), "%s: its capture", rec->path);
	return status;
}

/* A stream can be read only once, so it is kept while its kind is found out. */
static enum pdx_status open_capture(struct pdx_recording *rec, struct pdx_error *err)
{
	bool standard_input = pdx_equal(rec->path, "-");
	const char *shown = standard_input ? "standard input" : rec->path;
	struct stat status;
	bool exists = !standard_input && stat(rec->path, &status) == 0;
	bool stream = standard_input || (exists && S_ISFIFO(status.st_mode));

	if (stream || (exists && S_ISREG(status.st_mode))) {
		PDX_TRY(pdx_file_map_input(&rec->stream, rec->path, err));
		PDX_TRY(pdx_bundle_open(&rec->bundle, &rec->stream, shown, err));
	}
	if (stream && !rec->bundle)
		return pdx_capture_open_mapped(&rec->capture, &rec->stream, shown, rec->diags, err);
	pdx_file_unmap(&rec->stream);
	if (rec->bundle)
		return open_bundled(rec, err);
	rec->capture_path = rec->path;
	return pdx_capture_open(&rec->capture, rec->path, rec->diags, err);
}

static enum pdx_status join_layers(struct pdx_recording *rec, struct pdx_images *images,
				   struct pdx_error *err)
{
	PDX_TRY(open_capture(rec, err));
	PDX_TRY(pdx_machine_new(&rec->machine, rec->capture, may_hold_trace(rec->capture),
				rec->diags, err));
	return pdx_resolver_new(&rec->resolver, images, rec->capture, rec->machine,
				pdx_bundle_root(rec->bundle), err);
}

enum pdx_status pdx_recording_open(struct pdx_recording **recording, const char *path,
				   struct pdx_images *images, struct pdx_diagnostics *diags,
				   struct pdx_error *err)
{
	struct pdx_recording *rec = calloc(1, sizeof(*rec));

	*recording = NULL;
	if (!rec)
		return pdx_fail_memory(err);
	rec->name = rec->path = path;
	rec->diags = diags;

	enum pdx_status status = join_layers(rec, images, err);

	if (status == PDX_OK)
		*recording = rec;
	else
		pdx_recording_close(rec);
	return pdx_error_in_file(status, path, err);
}

void pdx_recording_close(struct pdx_recording *recording)
{
	if (!recording)
		return;
	pdx_pt_trace_fini(&recording->trace);
	pdx_resolver_free(recording->resolver);
	pdx_machine_free(recording->machine);
	pdx_pager_wait(&recording->pager);
	pdx_capture_close(recording->capture);
	pdx_file_unmap(&recording->stream);
	pdx_bundle_close(recording->bundle);
	free(recording);
}

/* Of the samples, only those with a trace inside, and tracepoints: they may be switches. */
static bool matters_to_layers(const struct pdx_record *record)
{
	return record->type != PERF_RECORD_SAMPLE || record->parts.aux.left ||
	       record->event->tracepoint;
}

enum pdx_status pdx_recording_apply(struct pdx_recording *recording,
				    const struct pdx_record *record, uint64_t number,
				    struct pdx_error *err)
{
	if (number <= recording->applied || !matters_to_layers(record))
		return PDX_OK;
	recording->applied = number;
	return pdx_machine_apply(recording->machine, record, err);
}

/* Gives a record to the machine and the trace, unless a pass that stopped early already has. */
static enum pdx_status apply(struct pdx_recording *rec, const struct pdx_record *record,
			     uint64_t number, struct pdx_error *err)
{
	if (!rec->applies_late)
		PDX_TRY(pdx_recording_apply(rec, record, number, err));
	if (number <= rec->traced)
		return PDX_OK;
	rec->traced = number;
	return pdx_pt_trace_add(&rec->trace, rec->capture, record, rec->diags, err);
}

static enum pdx_status read_records(struct pdx_recording *rec, struct pdx_reader *reader,
				    pdx_record_fn *visit, void *context, struct pdx_error *err)
{
	uint64_t size = pdx_capture_info(rec->capture)->size;

	rec->reader = reader;
	rec->taken = 0;
	for (uint64_t reported = 0;;) {
		const struct pdx_record *record;

		PDX_TRY(pdx_reader_next(reader, &record, err));
		if (!record)
			return PDX_OK;
		rec->taken++;
		if (PDX_UNLIKELY(matters_to_layers(record)))
			PDX_TRY(apply(rec, record, rec->taken, err));
		if (visit)
			PDX_TRY(visit(context, record, err));
		if (PDX_UNLIKELY(rec->taken - reported >= RECORDS_PER_PROGRESS)) {
			reported = rec->taken;
			pdx_progress(&rec->progress, "reading", pdx_reader_position(reader), size);
		}
	}
}

size_t pdx_recording_take_alike(struct pdx_recording *recording, struct pdx_brief_sample *samples,
				size_t most)
{
	size_t count = pdx_reader_take_alike(recording->reader, samples, most);

	recording->taken += count;
	return count;
}

/* The samples' times; without samples, as in most PT captures, those of the other records. */
static struct pdx_range times_met(const struct pdx_capture_tally *tally)
{
	if (tally->first_sample_time != PDX_NO_TIME)
		return (struct pdx_range){ tally->first_sample_time, tally->last_sample_time };
	return (struct pdx_range){ tally->first_time, tally->last_time };
}

static enum pdx_status read_pass(struct pdx_recording *rec, pdx_record_fn *visit, void *context,
				 struct pdx_error *err)
{
	struct pdx_reader *reader;

	PDX_TRY(pdx_reader_open(&reader, rec->capture, err));

	enum pdx_status status = read_records(rec, reader, visit, context, err);
	const struct pdx_capture_tally *tally = pdx_capture_tally(rec->capture);

	pdx_reader_close(reader);
	if (status == PDX_OK && rec->selects_times && tally->off_cpu_sums)
		pdx_diagnose(rec->diags, PDX_SEVERITY_INFO, UNTIMED_SAMPLES_UNSELECTED,
			     .amount = tally->off_cpu_sums);
	if (status != PDX_OK || rec->read)
		return status;
	rec->read = true;
	rec->times = times_met(tally);
	return pdx_pt_trace_finish(&rec->trace, rec->diags, err);
}

enum pdx_status pdx_recording_read(struct pdx_recording *recording, pdx_record_fn *visit,
				   void *context, struct pdx_error *err)
{
	if (recording->read && !visit)
		return PDX_OK;
	if (recording->read_ahead)
		pdx_pager_map_ahead(&recording->pager, recording->capture);
	return pdx_error_in_file(read_pass(recording, visit, context, err), recording->path, err);
}

/* What percentages refer to. As in perf, the header's word counts first. */
static enum pdx_status whole_time(struct pdx_recording *rec, struct pdx_range *whole,
				  struct pdx_error *err)
{
	const struct pdx_capture_info *info = pdx_capture_info(rec->capture);

	*whole = (struct pdx_range){ info->first_sample_time, info->last_sample_time };
	if (whole->first <= whole->last && whole->last && whole->last != PDX_NO_TIME)
		return PDX_OK;
	PDX_TRY(pdx_recording_read(rec, NULL, NULL, err));
	*whole = rec->times;
	if (whole->first != PDX_NO_TIME)
		return PDX_OK;
	pdx_error_set(err, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "holds no times for --time to select; record with perf record -T");
	return pdx_error_in_file(PDX_UNSUPPORTED, rec->path, err);
}

/*
 * Percentages divide the time of the samples, but a trace and switch records begin before those
 * and end after them. So 0% reaches back to the start of everything, and 100% on to its end.
 */
static enum pdx_status select_percentages(struct pdx_recording *rec, const char *list,
					  struct pdx_ranges *times, struct pdx_error *err)
{
	struct pdx_range whole;

	PDX_TRY(whole_time(rec, &whole, err));
	PDX_TRY(pdx_times_parse(times, list, whole, err));
	if (times->list.items[0].first == whole.first)
		times->list.items[0].first = 0;
	if (pdx_vec_last(&times->list)->last == whole.last)
		pdx_vec_last(&times->list)->last = UINT64_MAX;
	return PDX_OK;
}

static enum pdx_status select_times(struct pdx_recording *recording,
				    const struct pdx_filter *filter, struct pdx_selector *selector,
				    struct pdx_error *err)
{
	if (filter->times) {
		pdx_vec_each (range, &filter->times->list)
			if (!pdx_vec_push(&selector->times.list, *range))
				return pdx_fail_memory(err);
		return PDX_OK;
	}
	if (pdx_times_are_relative(filter->time))
		return select_percentages(recording, filter->time, &selector->times, err);
	return pdx_times_parse(&selector->times, filter->time, (struct pdx_range){ 0 }, err);
}

enum pdx_status pdx_recording_select(struct pdx_recording *recording,
				     const struct pdx_filter *filter, struct pdx_selector *selector,
				     struct pdx_error *err)
{
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);

	selector->filter = *filter;
	recording->selects_times |= pdx_filter_has_time(filter);
	PDX_TRY(select_times(recording, filter, selector, err));

	/* A range without an end would hold PDX_NO_TIME, and so the sums of off-CPU time. */
	for (size_t i = 0; i < info->event_count; i++)
		if (info->events[i]->off_cpu)
			pdx_vec_each (range, &selector->times.list)
				range->last = PDX_MIN(range->last, PDX_NO_TIME - 1);
	return PDX_OK;
}
