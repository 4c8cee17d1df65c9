/* Gathers the rows of a perf stat log into measurements: one for each run or interval. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/bandwidth/counts.h"
#include "analysis/bandwidth/lines.h"
#include "analysis/bandwidth/stat_number.h"
#include "base/file.h"
#include "base/number.h"
#include "base/out.h"
#include "capture/sniff.h"

enum {
	/* perf writes an interval's rows at once, so a pause in a stream ends the interval. */
	SHORT_SILENCE_MS = 100, /* if it has as many rows as the one before */
	LONG_SILENCE_MS = 800,
	MOST_LINES_NAMED = 5,
	NUMBER_SIZE = 72,
};

/* A count as it was written. It is parsed once the elapsed line has shown the decimal mark. */
struct raw_count {
	struct row_key {
		const char *event; /* interned */
		uint64_t scope;	   /* a hash */
	} key;
	uint64_t line;
	bool ungrouped;
	char number[NUMBER_SIZE];
};

struct known_event {
	const char *key;
	struct pdx_event_class event_class;
};

struct log {
	struct pdx_stat_input *input;
	struct pdx_error *err;
	struct pdx_lines lines;
	struct pdx_map events;
	uint64_t ambiguous_counts, damaged_rows, unreadable_run_times;

	/* The measurement being read. */
	struct pdx_interval_info when;
	bool open, summary;
	size_t fixed_rows; /* those of no thread, which every interval has */
	PDX_VEC(struct pdx_stat_counter) counters;
	struct pdx_map raw; /* one for each counter */
	double duration;
	char decimal_mark;

	/* The intervals of this run so far. */
	uint64_t intervals;
	double start, previous_end; /* of the latest one */
	double lengths[3];	    /* of the first ones */
	size_t previous_rows, previous_fixed_rows;
};

static uint64_t rounded(double value)
{
	return (uint64_t)fmin(fmax(round(value), 0), 0x1p63);
}

static enum pdx_status read_count(struct log *log, struct pdx_stat_counter *counter,
				  const struct raw_count *raw)
{
	const char *text = raw->number;
	struct pdx_stat_notation notation = { log->decimal_mark, raw->ungrouped,
					      pdx_unit_bytes(counter->unit) <= 64 };

	counter->value = NAN;
	if (*text == '<')
		return PDX_OK;
	switch (pdx_stat_count((struct pdx_span){ text, text + strlen(text) }, notation,
			       &counter->value)) {
	case PDX_STAT_CERTAIN:
		return PDX_OK;
	case PDX_STAT_GUESSED:
		if (log->ambiguous_counts++ < MOST_LINES_NAMED)
			pdx_diagnose(log->input->diags, PDX_SEVERITY_WARNING, STAT_COUNT_AMBIGUOUS,
				     .input = log->input->name, .line = raw->line, .subject = text,
				     .amount = rounded(counter->value));
		else
			pdx_diagnose(log->input->diags, PDX_SEVERITY_WARNING,
				     MORE_STAT_COUNTS_AMBIGUOUS, .input = log->input->name);
		return PDX_OK;
	case PDX_STAT_AMBIGUOUS:
		return pdx_fail(
			log->err, PDX_MALFORMED,
			"line %" PRIu64 ": '%s' is ambiguous: its mark may be decimal or may "
			"group digits, and %s; write it as perf did, or collect with LC_ALL=C",
			raw->line, text,
			raw->ungrouped ? "perf groups no digits in CSV or JSON"
				       : "the elapsed line follows another locale");
	default:
		return pdx_fail(log->err, PDX_MALFORMED,
				"line %" PRIu64
				": '%s' is not a number in any locale, since its digits "
				"are grouped unevenly; write it as perf did",
				raw->line, text);
	}
}

static void discard(struct log *log)
{
	log->open = log->summary = false;
	log->counters.count = log->fixed_rows = 0;
	pdx_map_clear(&log->raw);
	log->when.seconds = log->when.end = log->duration = NAN;
	log->decimal_mark = 0;
}

static void count_interval(struct log *log)
{
	double *lengths = log->lengths;

	log->previous_end = log->when.end;
	log->previous_rows = log->counters.count;
	log->previous_fixed_rows = log->fixed_rows;
	log->when.seconds = log->when.end - log->start;
	/* An excerpt does not start at 0, and then only duration_time knows the length. */
	if (!log->intervals && log->duration < log->when.seconds / 1.5)
		log->when.seconds = log->duration;
	if (log->intervals < PDX_COUNT(log->lengths))
		lengths[log->intervals] = log->when.seconds;
	if (++log->intervals == PDX_COUNT(log->lengths) && lengths[0] > 1.5 * lengths[1] &&
	    lengths[0] > 1.5 * lengths[2])
		pdx_diagnose(log->input->diags, PDX_SEVERITY_WARNING, STAT_FIRST_INTERVAL_LONG,
			     .input = log->input->name, .amount = rounded(lengths[0] * 1e9),
			     .unit = "nanosecond");
}

static enum pdx_status finish_measurement(struct log *log)
{
	if (log->summary && log->counters.count)
		pdx_diagnose(log->input->diags, PDX_SEVERITY_INFO, STAT_SUMMARY_IGNORED,
			     .input = log->input->name);
	if (log->open && !log->summary && log->counters.count) {
		for (size_t i = 0; i < log->counters.count; i++)
			PDX_TRY(read_count(log, &log->counters.items[i], pdx_map_at(&log->raw, i)));
		if (!isnan(log->when.end))
			count_interval(log);
		else if (isnan(log->when.seconds))
			log->when.seconds = log->duration;
		PDX_TRY(pdx_counts_deliver(log->input, &log->when, log->counters.items,
					   log->counters.count, log->err));
	}
	discard(log);
	return PDX_OK;
}

static void start_run(struct log *log)
{
	log->intervals = log->previous_rows = log->previous_fixed_rows = 0;
	log->start = log->previous_end = 0;
	log->when.clock[0] = '\0';
	log->when.pid = PDX_NO_TID;
}

static enum pdx_status start_measurement(struct log *log, const struct pdx_stat_row *row)
{
	PDX_TRY(finish_measurement(log));
	if (row->time < log->previous_end)
		start_run(log);
	if (log->intervals && row->time == log->previous_end)
		pdx_diagnose(log->input->diags, PDX_SEVERITY_LOSS, STAT_ROWS_LATE,
			     .input = log->input->name, .amount = rounded(row->time * 1e9),
			     .unit = "nanosecond");
	else
		log->start = log->previous_end;
	log->open = true;
	log->when.end = row->time;
	log->summary = row->summary || (isnan(row->time) && log->intervals);
	return PDX_OK;
}

static const char *intern(struct log *log, struct pdx_span text, bool escaped)
{
	char plain[PDX_LINE_MOST];
	size_t length = 0;

	for (const char *at = text.start; at < text.end; at++) {
		at += escaped && *at == '\\' && at + 1 < text.end && strchr("\"\\/", at[1]);
		plain[length++] = *at;
	}
	return pdx_intern_bytes(log->input->texts, plain, length);
}

static const struct known_event *find_event(struct log *log, const struct pdx_stat_row *row)
{
	const char *name = intern(log, row->event, row->escaped);
	bool added;
	struct known_event *event = name ? pdx_map_insert(&log->events, &name, &added) : NULL;

	if (!event || !added)
		return event;
	event->event_class = pdx_event_classify(name, log->input->uncore_log);
	return pdx_stat_remember_event(log->input, name) ? event : NULL;
}

static void take_duration(struct log *log, const struct pdx_stat_row *row)
{
	struct pdx_stat_notation notation = { .ungrouped = row->ungrouped, .whole = true };
	double nanoseconds = 0;

	/* Each socket may repeat it, so it is not added up. */
	if ((pdx_stat_is(row->unit, "ns") || pdx_stat_is(row->unit, "")) &&
	    pdx_stat_count(row->value, notation, &nanoseconds) == PDX_STAT_CERTAIN &&
	    nanoseconds > 0)
		log->duration = fmax(log->duration, nanoseconds / 1e9);
}

static enum pdx_status keep_row(struct log *log, const struct pdx_stat_row *row,
				const struct known_event *event, struct row_key key)
{
	struct pdx_stat_counter counter = { .event_class = event->event_class,
					    .event = event->key,
					    .unit = intern(log, row->unit, false),
					    .task.tid = row->tid,
					    .running = row->running };
	bool threaded = row->tid != PDX_NO_TID, added;

	if (row->running_unreadable && !log->unreadable_run_times++)
		pdx_diagnose(log->input->diags, PDX_SEVERITY_WARNING, STAT_RUN_TIME_UNREADABLE,
			     .input = log->input->name, .line = log->lines.number);

	if (log->counters.count == PDX_MOST_ROWS)
		return pdx_fail(log->err, PDX_TOO_LARGE,
				"line %" PRIu64 ": one measurement has more than %d rows",
				log->lines.number, PDX_MOST_ROWS);

	struct raw_count *raw = pdx_map_insert(&log->raw, &key, &added);

	if (threaded)
		counter.task.name = intern(log, row->thread_name, row->escaped);
	if (!raw || !counter.unit || (threaded && !counter.task.name))
		return pdx_fail_memory(log->err);
	if (!added) {
		pdx_diagnose(log->input->diags, PDX_SEVERITY_WARNING, STAT_ROW_REPEATED,
			     .input = log->input->name, .subject = event->key);
		return PDX_OK;
	}
	log->fixed_rows += !threaded;
	raw->line = log->lines.number;
	raw->ungrouped = row->ungrouped;
	memcpy(raw->number, row->value.start,
	       PDX_MIN(pdx_span_length(row->value), sizeof(raw->number) - 1));
	return pdx_vec_push(&log->counters, counter) ? PDX_OK : pdx_fail_memory(log->err);
}

/* Runs of CSV or JSON that a shell appended have nothing between them. */
static bool repeats_first_row(const struct log *log, const struct pdx_stat_row *row,
			      struct row_key key)
{
	return row->ungrouped && isnan(row->time) && log->raw.count &&
	       pdx_map_find(&log->raw, &key) == pdx_map_at(&log->raw, 0);
}

static enum pdx_status take_row(struct log *log, const struct pdx_stat_row *row)
{
	const struct known_event *event = find_event(log, row);

	if (!event)
		return pdx_fail_memory(log->err);
	if (event->event_class.role == PDX_NO_ROLE)
		return PDX_OK;

	struct row_key key = { event->key,
			       pdx_hash_bytes(row->scope.start, pdx_span_length(row->scope)) };
	bool same_time = isnan(row->time) ? isnan(log->when.end) : row->time == log->when.end;

	if (!log->open || !same_time || repeats_first_row(log, row, key))
		PDX_TRY(start_measurement(log, row));
	if (event->event_class.role != PDX_DURATION)
		return keep_row(log, row, event, key);
	take_duration(log, row);
	return PDX_OK;
}

/* "# started on Tue May 26 09:41:07 2020" */
static enum pdx_status take_start(struct log *log, const char *date)
{
	const char *colon = strchr(date, ':');
	char clock[PDX_CLOCK_SIZE] = "";

	PDX_TRY(finish_measurement(log));
	start_run(log);
	if (colon && colon - date >= 2 && sscanf(colon - 2, "%8[0-9:]", clock) == 1 &&
	    strlen(clock) == sizeof(clock) - 1)
		memcpy(log->when.clock, clock, sizeof(clock));
	return PDX_OK;
}

/* "Performance counter stats for process id '19067':" */
static enum pdx_status take_heading(struct log *log, struct pdx_span subject)
{
	const char *id = strstr(subject.start, " id '");
	uint64_t pid;

	PDX_TRY(finish_measurement(log));
	log->when.pid = PDX_NO_TID;
	if (!id || memchr(subject.start, '\'', (size_t)(id - subject.start)))
		return PDX_OK;
	id += strlen(" id '");
	if (pdx_scan_number(&id, subject.end, 10, &pid) && *id == '\'' && pid <= INT32_MAX)
		log->when.pid = (int64_t)pid;
	return PDX_OK;
}

/* "0.028482 +- 0.000470 seconds time elapsed" */
static enum pdx_status take_elapsed(struct log *log, const char *line)
{
	struct pdx_span number = { line, line + strcspn(line, " \t") };
	const char *mark = line + strspn(line, "0123456789");
	double seconds = pdx_stat_decimal(number);

	if (isnan(seconds))
		return PDX_OK;
	if (isnan(log->when.end)) {
		log->when.seconds = seconds;
		log->input->latest_run = log->when;
		log->decimal_mark = mark < number.end ? *mark : '\0';
		/* Totals last as long as their intervals; anything else is another run. */
		log->summary &= fabs(seconds - log->previous_end) <= 0.1 + log->previous_end / 10;
	}
	PDX_TRY(finish_measurement(log));
	start_run(log);
	return PDX_OK;
}

static bool looks_like_a_row(const char *line)
{
	const char *first = line + strspn(line, "\"{ ");
	size_t separators = 0;

	for (const char *at = line; *at; at++)
		separators += *at == ',' || *at == ';';
	return strchr("0123456789<", *first) || pdx_starts_with(first, "CPU") || separators > 4 ||
	       strstr(line, "\"event\"");
}

/* Other text is the program's, or the shell's, unless it looks like a damaged row. */
static void check_stray_line(struct log *log, const char *line)
{
	char event[PDX_EVENT_NAME_SIZE];

	if (strchr("#$-", *line) || strstr(line, "perf ") || !(log->open || looks_like_a_row(line)))
		return;
	if (!pdx_find_memory_event(line, event))
		return;
	if (log->damaged_rows++ < MOST_LINES_NAMED)
		pdx_diagnose(log->input->diags, PDX_SEVERITY_LOSS, STAT_ROW_DAMAGED,
			     .input = log->input->name, .line = log->lines.number,
			     .subject = event);
	else
		pdx_diagnose(log->input->diags, PDX_SEVERITY_LOSS, MORE_STAT_ROWS_DAMAGED,
			     .input = log->input->name);
}

/* What follows these words in the line, however they are spaced; NULL if they are not there. */
static const char *after_words(const char *line, const char *first, const char *second)
{
	for (const char *at = line; (at = strstr(at, first));) {
		at += strlen(first);
		at += strspn(at, " \t");
		if (pdx_starts_with(at, second))
			return at + strlen(second);
	}
	return NULL;
}

static enum pdx_status take_line(struct log *log, struct pdx_span line)
{
	const char *date = after_words(line.start, "#", "started");
	const char *subject = after_words(line.start, "Performance", "counter");
	struct pdx_stat_row row;

	if (date)
		return take_start(log, date);
	if (subject)
		return take_heading(log, (struct pdx_span){ subject, line.end });
	if (after_words(line.start, "time", "elapsed"))
		return take_elapsed(log, line.start);
	if (after_words(line.start, " seconds", "user") ||
	    after_words(line.start, " seconds", "sys"))
		return PDX_OK;
	if (pdx_stat_json_row(line, &row) || pdx_stat_text_row(line, &row) ||
	    pdx_stat_csv_row(line, &row))
		return take_row(log, &row);
	check_stray_line(log, line.start);
	return PDX_OK;
}

static bool lacks_rows(const struct log *log)
{
	return !isnan(log->when.end) && log->counters.count &&
	       log->fixed_rows < log->previous_fixed_rows;
}

static int read_timeout(const struct log *log)
{
	if (isnan(log->when.end) || !log->counters.count || lacks_rows(log))
		return -1;
	return log->counters.count == log->previous_rows ? SHORT_SILENCE_MS : LONG_SILENCE_MS;
}

static enum pdx_status read_lines(struct log *log)
{
	enum pdx_line_outcome outcome;
	struct pdx_span line = { 0 };

	start_run(log);
	discard(log);
	do {
		PDX_TRY(pdx_lines_next(&log->lines, read_timeout(log), &outcome, &line, log->err));
		if (outcome == PDX_LINE_READ)
			PDX_TRY(take_line(log, line));
		else if (outcome == PDX_LINE_IDLE)
			PDX_TRY(finish_measurement(log));
	} while (outcome != PDX_LINE_END);
	if (!lacks_rows(log))
		return finish_measurement(log);
	pdx_diagnose(log->input->diags, PDX_SEVERITY_LOSS, STAT_LOG_TRUNCATED,
		     .input = log->input->name, .amount = rounded(log->when.end * 1e9),
		     .unit = "nanosecond");
	return PDX_OK;
}

static enum pdx_status copy_rest(struct log *log, struct pdx_span bytes, int fd)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out copy = pdx_out_to_fd(fd, "a scratch file");

	while (bytes.start < bytes.end && !copy.failure) {
		pdx_out_bytes(&copy, bytes.start, pdx_span_length(bytes));
		PDX_TRY(pdx_lines_raw(&log->lines, &bytes, log->err));
	}
	return pdx_out_flush(&copy, log->err);
}

/* The first bytes of a stream are gone, so the reader of captures gets a copy. */
static enum pdx_status read_record_file(struct log *log, struct pdx_span start)
{
	struct stat file;
	char path[sizeof("/proc/self/fd/") + PDX_NUMBER_SIZE];
	int fd;

	if (log->lines.fd != STDIN_FILENO && !fstat(log->lines.fd, &file) && S_ISREG(file.st_mode))
		return pdx_stat_read_record(log->input, log->input->name, log->err);
	PDX_TRY(pdx_scratch_file(&fd, log->err));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	enum pdx_status status = copy_rest(log, start, fd);

	if (status == PDX_OK)
		status = pdx_stat_read_record(log->input, path, log->err);
	if (status != PDX_OK && pdx_equal(log->err->file, path))
		log->err->file[0] = '\0';
	close(fd);
	return status;
}

static enum pdx_status read_any(struct log *log)
{
	struct pdx_span start;
	enum pdx_codec codec;

	PDX_TRY(pdx_lines_peek(&log->lines, &start, log->err));

	enum pdx_file_kind kind = pdx_sniff((const uint8_t *)start.start, pdx_span_length(start));

	if (kind == PDX_KIND_CAPTURE)
		return read_record_file(log, start);
	if (pdx_kind_codec(kind, &codec))
		return pdx_fail(
			log->err, PDX_UNSUPPORTED,
			"is compressed; unpack it into a pipe: zcat FILE | pdx bandwidth -");
	return read_lines(log);
}

enum pdx_status pdx_stat_read(struct pdx_stat_input *input, int fd, struct pdx_error *err)
{
	struct log log = { .input = input,
			   .err = err,
			   .lines = { .fd = fd, .stop_fd = input->stop_fd, .name = input->name },
			   .events = PDX_MAP(struct known_event),
			   .raw = PDX_MAP(struct raw_count) };
	enum pdx_status status = read_any(&log);

	pdx_lines_fini(&log.lines);
	pdx_map_fini(&log.events);
	pdx_map_fini(&log.raw);
	pdx_vec_fini(&log.counters);
	return pdx_error_in_file(status, input->name, err);
}
