/* Counting what a reader meets, and telling the user what of it matters. */
#include "capture/internal.h"

enum {
	FIRST_SIMPLEPERF_TYPE = 32769,
	USUAL_LATENESS = 100, /* a busy machine delays fewer than 1 record in this many */
};

const char *pdx_record_name(uint32_t type)
{
	static const char *const kernel[] = {
		NULL,
		"MMAP",
		"LOST",
		"COMM",
		"EXIT",
		"THROTTLE",
		"UNTHROTTLE",
		"FORK",
		"READ",
		"SAMPLE",
		"MMAP2",
		"AUX",
		"ITRACE_START",
		"LOST_SAMPLES",
		"SWITCH",
		"SWITCH_CPU_WIDE",
		"NAMESPACES",
		"KSYMBOL",
		"BPF_EVENT",
		"CGROUP",
		"TEXT_POKE",
		"AUX_OUTPUT_HW_ID",
		"CALLCHAIN_DEFERRED",
	};
	static const char *const perf[] = {
		"ATTR",		  "EVENT_TYPE",	   "TRACING_DATA",     "BUILD_ID",
		"FINISHED_ROUND", "ID_INDEX",	   "AUXTRACE_INFO",    "AUXTRACE",
		"AUXTRACE_ERROR", "THREAD_MAP",	   "CPU_MAP",	       "STAT_CONFIG",
		"STAT",		  "STAT_ROUND",	   "EVENT_UPDATE",     "TIME_CONV",
		"FEATURE",	  "COMPRESSED",	   "FINISHED_INIT",    "COMPRESSED2",
		"BPF_METADATA",	  "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
	};
	static const char *const simpleperf[] = {
		"SIMPLEPERF_KERNEL_SYMBOL", "SIMPLEPERF_DSO",
		"SIMPLEPERF_SYMBOL",	    "SIMPLEPERF_SPLIT",
		"SIMPLEPERF_SPLIT_END",	    "SIMPLEPERF_EVENT_ID",
		"SIMPLEPERF_CALLCHAIN",	    "SIMPLEPERF_UNWINDING_RESULT",
		"SIMPLEPERF_TRACING_DATA",  "SIMPLEPERF_DEBUG",
	};

	if (type < PDX_COUNT(kernel))
		return kernel[type];
	if (type - PDX_RECORD_ATTR < PDX_COUNT(perf))
		return perf[type - PDX_RECORD_ATTR];
	if (type - FIRST_SIMPLEPERF_TYPE < PDX_COUNT(simpleperf))
		return simpleperf[type - FIRST_SIMPLEPERF_TYPE];
	return NULL;
}

void pdx_tally_reset(struct pdx_capture *capture)
{
	capture->tally = (struct pdx_capture_tally){
		.first_time = PDX_NO_TIME,
		.last_time = PDX_NO_TIME,
		.first_sample_time = PDX_NO_TIME,
		.last_sample_time = PDX_NO_TIME,
	};
	memset(capture->type_counts, 0, sizeof(capture->type_counts));
	capture->rare_type_count = 0;
	capture->restated_losses = capture->trailing_losses.count = 0;
	capture->hidden_bytes = capture->stray_times = (struct pdx_fault){ 0 };
	pdx_vec_each (event, &capture->events)
		(*event)->samples = (*event)->yielded = 0;
}

/* The reader counts samples itself. */
void pdx_tally_count_type(struct pdx_capture *capture, uint32_t type)
{
	capture->tally.records++;
	capture->tally.unknown_records += !pdx_record_name(type);
	if (type < PDX_RECORD_TYPE_LIMIT) {
		capture->type_counts[type]++;
		return;
	}

	size_t i = 0;

	while (i < capture->rare_type_count && capture->rare_types[i].type != type)
		i++;
	if (i < capture->rare_type_count)
		capture->rare_types[i].count++;
	else if (i < PDX_COUNT(capture->rare_types))
		capture->rare_types[capture->rare_type_count++] =
			(struct pdx_record_count){ type, 1 };
}

/* Without times, only its place tells perf's sums from the kernel's: no sample or round follows. */
static void settle_trailing_losses(struct pdx_capture *capture)
{
	uint64_t passed = capture->tally.samples + capture->type_counts[PDX_RECORD_FINISHED_ROUND];

	if (passed == capture->trailing_losses.after)
		return;
	capture->tally.lost_samples += capture->trailing_losses.count;
	capture->trailing_losses.count = 0;
	capture->trailing_losses.after = passed;
}

/* At its end, perf restates without a time what the LOST records have said. */
static void count_lost_samples(struct pdx_capture *capture, const struct pdx_record *record,
			       uint64_t count)
{
	if (record->time != PDX_NO_TIME || !(record->event->attr.read_format & PERF_FORMAT_LOST)) {
		capture->tally.lost_samples += count;
	} else if (capture->info.timed) {
		capture->restated_losses += count;
	} else {
		settle_trailing_losses(capture);
		capture->trailing_losses.count += count;
	}
}

void pdx_tally_count_losses(struct pdx_capture *capture, const struct pdx_record *record)
{
	struct pdx_cursor body = record->body;

	if (record->type == PERF_RECORD_THROTTLE) {
		capture->tally.throttles++;
	} else if (record->type == PERF_RECORD_LOST) {
		pdx_cursor_u64(&body);
		capture->tally.lost_records += pdx_cursor_u64(&body);
	} else if (record->type == PERF_RECORD_LOST_SAMPLES &&
		   !(record->misc & PDX_MISC_LOST_SAMPLES_BPF)) {
		count_lost_samples(capture, record, pdx_cursor_u64(&body));
	}
}

void pdx_tally_diagnose(struct pdx_capture *capture)
{
	struct pdx_capture_tally *tally = &capture->tally;
	const char *name = capture->files.items[0].name;

	settle_trailing_losses(capture);
	capture->restated_losses += capture->trailing_losses.count;
	/* What no LOST record accounts for need not have met a full buffer. */
	if (capture->restated_losses > tally->lost_records)
		tally->lost_samples += capture->restated_losses - tally->lost_records;
	if (tally->lost_records)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, RECORDS_LOST, .input = name,
			     .amount = tally->lost_records);
	if (tally->lost_samples)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, SAMPLES_LOST, .input = name,
			     .amount = tally->lost_samples);
	if (tally->unknown_records)
		pdx_diagnose(capture->diags, PDX_SEVERITY_WARNING, RECORDS_UNKNOWN, .input = name,
			     .amount = tally->unknown_records);
	if (tally->damaged_records)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, RECORDS_DAMAGED, .input = name,
			     .offset = capture->first_damage_offset,
			     .detail = capture->first_damage, .amount = tally->damaged_records);
	if (capture->hidden_bytes.amount)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, RECORDS_TOO_LONG, .input = name,
			     .offset = capture->hidden_bytes.offset,
			     .amount = capture->hidden_bytes.amount);
	if (capture->stray_times.amount)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, SAMPLE_TIMES_DAMAGED, .input = name,
			     .offset = capture->stray_times.offset,
			     .amount = capture->stray_times.amount, .total = tally->samples);
	if (tally->late_records)
		pdx_diagnose(capture->diags,
			     tally->late_records > tally->records / USUAL_LATENESS
				     ? PDX_SEVERITY_WARNING
				     : PDX_SEVERITY_DETAIL,
			     RECORDS_OUT_OF_ORDER, .input = name, .amount = tally->late_records,
			     .total = tally->records);
}

const struct pdx_capture_tally *pdx_capture_tally(const struct pdx_capture *capture)
{
	return &capture->tally;
}

static int compare_types(const void *a, const void *b)
{
	return PDX_COMPARE(((const struct pdx_record_count *)a)->type,
			   ((const struct pdx_record_count *)b)->type);
}

size_t pdx_capture_record_counts(const struct pdx_capture *capture,
				 struct pdx_record_count counts[PDX_COUNTED_TYPES_MAX])
{
	size_t size = 0;

	for (uint32_t type = 0; type < PDX_RECORD_TYPE_LIMIT; type++) {
		uint64_t count = type == PERF_RECORD_SAMPLE ? capture->tally.samples
							    : capture->type_counts[type];

		if (count)
			counts[size++] = (struct pdx_record_count){ type, count };
	}
	for (size_t i = 0; i < capture->rare_type_count; i++)
		counts[size++] = capture->rare_types[i];
	qsort(counts, size, sizeof(*counts), compare_types);
	return size;
}
