#include "analysis/calls/durations.h"

#include <inttypes.h>

#include "output/colour.h"
#include "output/real.h"

enum { USUAL_SLOWEST = 5, NANOSECONDS = 1000 * 1000 * 1000 };
enum { BUCKETS = 65 }; /* 0, and each power of two */

static const struct {
	const char *name;
	unsigned percent;
} percentiles[] = { { "min", 0 }, { "median", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };

struct histogram {
	uint64_t calls[BUCKETS];
	unsigned first, end;
};

static struct histogram histogram_of(const struct pdx_durations *durations)
{
	struct histogram histogram = { .first = BUCKETS };

	pdx_map_each (struct pdx_duration, length, &durations->lengths) {
		unsigned bucket = length->key ? 64 - (unsigned)__builtin_clzll(length->key) : 0;

		if (!length->calls)
			continue;
		histogram.calls[bucket] += length->calls;
		histogram.first = PDX_MIN(histogram.first, bucket);
		histogram.end = PDX_MAX(histogram.end, bucket + 1);
	}
	return histogram;
}

static uint64_t bucket_start(unsigned bucket)
{
	return bucket >= BUCKETS ? UINT64_MAX : bucket ? UINT64_C(1) << (bucket - 1) : 0;
}

static size_t slowest_shown(const struct pdx_calls_view *view)
{
	size_t count = view->profile->durations.slowest.count;

	return view->request->top ? PDX_MIN(count, view->request->top) : count;
}

static const char *seconds(struct pdx_arena *arena, uint64_t time)
{
	return pdx_arena_printf(arena, "%" PRIu64 ".%09" PRIu64, time / NANOSECONDS,
				time % NANOSECONDS);
}

/* NULL if memory ran out. */
static const char *command_for(const struct pdx_calls_view *view, const struct pdx_timed_call *call,
			       struct pdx_arena *arena)
{
	const char *first = seconds(arena, call->listed.first),
		   *last = seconds(arena, call->listed.last);

	return first && last
		       ? pdx_arena_printf(arena, "pdx pt --call-trace --tid %d --time %s,%s%s",
					  call->tid, first, last, view->request->input_arguments)
		       : NULL;
}

static void write_heading(const char *heading, bool colour, struct pdx_out *out)
{
	pdx_out_char(out, '\n');
	pdx_paint(out, colour, PDX_BOLD);
	pdx_out_string(out, heading);
	pdx_paint(out, colour, PDX_PLAIN);
}

static enum pdx_status add_summary(struct pdx_table *table, const struct pdx_durations *durations,
				   bool on_cpu, struct pdx_error *err)
{
	struct pdx_cell cells[2 + PDX_COUNT(percentiles)] = {
		PDX_TEXT_CELL(on_cpu ? "on a CPU" : "elapsed"),
		PDX_COUNT_CELL(durations->total - (on_cpu ? durations->off_cpu : 0))
	};

	for (size_t i = 0; i < PDX_COUNT(percentiles); i++)
		cells[2 + i] = PDX_COUNT_CELL(
			pdx_durations_percentile(durations, percentiles[i].percent, on_cpu));
	return pdx_table_add_row(table, cells, err);
}

static enum pdx_status write_summary(const struct pdx_durations *durations,
				     const struct pdx_table_style *style, struct pdx_out *out,
				     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_column columns[2 + PDX_COUNT(percentiles)] = {
		{ .name = "" }, { .name = "total", .nanoseconds = true }
	};
	struct pdx_cell off_cpu[PDX_COUNT(columns)] = { PDX_TEXT_CELL("off the CPU"),
							PDX_COUNT_CELL(durations->off_cpu) };

	for (size_t i = 0; i < PDX_COUNT(percentiles); i++)
		columns[2 + i] =
			(struct pdx_column){ .name = percentiles[i].name, .nanoseconds = true };
	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	PDX_TRY(add_summary(&table, durations, false, err));
	if (durations->off_cpu_known) {
		PDX_TRY(add_summary(&table, durations, true, err));
		PDX_TRY(pdx_table_add_row(&table, off_cpu, err));
	}
	pdx_table_write_text(&table, style, out);
	return PDX_OK;
}

static enum pdx_status write_histogram(const struct pdx_durations *durations,
				       const struct pdx_table_style *style, struct pdx_out *out,
				       struct pdx_error *err)
{
	static const struct pdx_column columns[] = { { .name = "from", .nanoseconds = true },
						     { .name = "calls" },
						     { .name = "share", .bar = true } };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct histogram histogram = histogram_of(durations);

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (unsigned i = histogram.first; i < histogram.end; i++)
		PDX_TRY(pdx_table_add_row(
			&table,
			(struct pdx_cell[]){ PDX_COUNT_CELL(bucket_start(i)),
					     PDX_COUNT_CELL(histogram.calls[i]),
					     PDX_SHARE_CELL((double)histogram.calls[i] /
							    (double)durations->calls) },
			err));
	pdx_out_char(out, '\n');
	pdx_table_write_text(&table, style, out);
	return PDX_OK;
}

static enum pdx_status write_slowest(const struct pdx_calls_view *view,
				     const struct pdx_table_style *style, struct pdx_out *out,
				     struct pdx_error *err)
{
	static const struct pdx_column columns[] = { { .name = "elapsed", .nanoseconds = true },
						     { .name = "off CPU", .nanoseconds = true },
						     { .name = "listed by" } };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_durations *durations = &view->profile->durations;
	size_t count = view->request->top_given ? slowest_shown(view)
						: PDX_MIN(slowest_shown(view), USUAL_SLOWEST);

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (const struct pdx_timed_call *call = durations->slowest.items;
	     call < durations->slowest.items + count; call++) {
		const char *command = command_for(view, call, &table.arena);

		if (!command)
			return pdx_fail_memory(err);
		PDX_TRY(pdx_table_add_row(
			&table,
			(struct pdx_cell[]){ PDX_COUNT_CELL(call->duration),
					     durations->off_cpu_known
						     ? PDX_COUNT_CELL(call->off_cpu)
						     : PDX_TEXT_CELL("unknown"),
					     PDX_TEXT_CELL(command) },
			err));
	}
	write_heading("The slowest calls\n", style->colour, out);
	pdx_table_write_text(&table, style, out);
	return PDX_OK;
}

enum pdx_status pdx_durations_write_text(const struct pdx_calls_view *view, bool colour,
					 struct pdx_out *out, struct pdx_error *err)
{
	const struct pdx_durations *durations = &view->profile->durations;
	struct pdx_table_style style = { .colour = colour };

	if (!durations->timed)
		return PDX_OK;
	write_heading("Durations", colour, out);
	pdx_out_printf(out, " of %s outermost call%s", PDX_GROUPED(durations->calls),
		       pdx_plural(durations->calls));
	if (durations->cut)
		pdx_out_printf(out, ", without %s cut short", PDX_GROUPED(durations->cut));
	pdx_out_printf(out, "; timing packets are %s apart on average\n",
		       PDX_DURATION(durations->resolution));
	if (!durations->calls)
		return PDX_OK;
	PDX_TRY(write_summary(durations, &style, out, err));
	PDX_TRY(write_histogram(durations, &style, out, err));
	return write_slowest(view, &style, out, err);
}

static void write_known(struct pdx_json *json, const char *name, bool known, uint64_t value)
{
	if (known)
		pdx_json_count(json, name, value);
	else
		pdx_json_null(json, name);
}

static void write_percentiles(struct pdx_json *json, const struct pdx_durations *durations,
			      bool on_cpu)
{
	pdx_json_count(json, "total", durations->total - (on_cpu ? durations->off_cpu : 0));
	for (size_t i = 0; i < PDX_COUNT(percentiles); i++)
		write_known(json, percentiles[i].name, durations->calls,
			    pdx_durations_percentile(durations, percentiles[i].percent, on_cpu));
}

static void write_distribution(struct pdx_json *json, const struct pdx_durations *durations)
{
	struct histogram histogram = histogram_of(durations);

	pdx_json_object(json, "durations");
	pdx_json_count(json, "calls", durations->calls);
	pdx_json_count(json, "cut", durations->cut);
	pdx_json_count(json, "resolution", durations->resolution);
	write_percentiles(json, durations, false);
	write_known(json, "off_cpu", durations->off_cpu_known, durations->off_cpu);
	if (durations->off_cpu_known) {
		pdx_json_row(json, "on_cpu");
		write_percentiles(json, durations, true);
		pdx_json_end_object(json);
	} else {
		pdx_json_null(json, "on_cpu");
	}
	pdx_json_array(json, "histogram");
	for (unsigned i = histogram.first; i < histogram.end; i++) {
		pdx_json_row(json, NULL);
		pdx_json_count(json, "from", bucket_start(i));
		pdx_json_count(json, "below", bucket_start(i + 1));
		pdx_json_count(json, "calls", histogram.calls[i]);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
	pdx_json_end_object(json);
}

enum pdx_status pdx_durations_write_json(const struct pdx_calls_view *view, struct pdx_json *json,
					 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	const struct pdx_durations *durations = &view->profile->durations;

	if (durations->timed)
		write_distribution(json, durations);
	else
		pdx_json_null(json, "durations");
	pdx_json_array(json, "slowest");
	for (size_t i = 0; i < slowest_shown(view); i++) {
		const struct pdx_timed_call *call = &durations->slowest.items[i];
		const char *command = command_for(view, call, &arena);

		if (!command)
			return pdx_fail_memory(err);
		pdx_json_row(json, NULL);
		pdx_json_signed(json, "pid", call->pid);
		pdx_json_signed(json, "tid", call->tid);
		pdx_json_count(json, "time", call->time);
		pdx_json_count(json, "duration", call->duration);
		write_known(json, "on_cpu", durations->off_cpu_known,
			    call->duration - call->off_cpu);
		write_known(json, "off_cpu", durations->off_cpu_known, call->off_cpu);
		pdx_json_string(json, "command", command);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
	return PDX_OK;
}
