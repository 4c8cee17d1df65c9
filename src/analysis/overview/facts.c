/* What was recorded, and where. */
#include "analysis/overview/parts.h"
#include "output/real.h"

struct seen_id {
	struct id_key {
		const char *capture;
		int64_t id;
	} key;
};

static const char *command_line(struct pdx_overview_builder *b, struct pdx_names words)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out line = pdx_out_to_memory();

	for (size_t i = 0; i < words.count; i++) {
		const char *quote = !*words.items[i] || strchr(words.items[i], ' ') ? "'" : "";

		pdx_out_printf(&line, "%s%s%s%s", i ? " " : "", quote,
			       i ? words.items[i] : pdx_base_name(words.items[i]), quote);
	}

	const char *text = pdx_out_text(&line);

	b->out_of_memory |= !text;
	return text && *text ? pdx_overview_text(b, "%s", text) : NULL;
}

static const char *prefixed(struct pdx_overview_builder *b, const char *prefix, const char *text)
{
	return text && *text ? pdx_overview_text(b, "%s %s", prefix, text) : NULL;
}

static void describe_machine(struct pdx_overview_builder *b, const struct pdx_capture_info *info)
{
	const char *command = command_line(b, info->command_line);
	const char *host =
		pdx_overview_join(b, info->hostname, prefixed(b, "Linux", info->os_release));
	const char *cpu = pdx_overview_join(b, info->cpu_description, info->arch);

	pdx_overview_fact(b, "command", PDX_TEXT_CELL(command));
	pdx_overview_fact(b, "hostname", PDX_TEXT_CELL(info->hostname));
	pdx_overview_fact(b, "os_release", PDX_TEXT_CELL(info->os_release));
	pdx_overview_fact(b, "perf_version", PDX_TEXT_CELL(info->perf_version));
	pdx_overview_fact(b, "arch", PDX_TEXT_CELL(info->arch));
	pdx_overview_fact(b, "cpu", PDX_TEXT_CELL(info->cpu_description));
	pdx_overview_fact(b, "cpus",
			  info->cpu_count ? PDX_COUNT_CELL(info->cpu_count) : PDX_EMPTY_CELL);

	if (info->cpu_count)
		cpu = pdx_overview_join(b, cpu, pdx_overview_counted(b, info->cpu_count, "CPU"));
	pdx_overview_headline(b, "Command", command);
	pdx_overview_headline(b, "Host",
			      pdx_overview_join(b, host, prefixed(b, "perf", info->perf_version)));
	pdx_overview_headline(b, "Processor", cpu);
}

static void describe_saved(struct pdx_overview_builder *b)
{
	static const struct pdx_capture_info nothing;
	uint64_t count = pdx_profile_runs(b->profile);
	const char *source = count == 1 ? b->profile->captures.items[0].name
					: pdx_overview_counted(b, count, "capture");

	describe_machine(b, &nothing);
	pdx_overview_headline(b, "Saved from", source);
}

/* Records that describe what was there before the recording have the time 0. */
uint64_t pdx_overview_duration(const struct pdx_overview_builder *b)
{
	const struct pdx_recording *recording = b->recording;

	if (!recording || !recording->times.first || recording->times.first == PDX_NO_TIME)
		return 0;
	return recording->times.last - recording->times.first;
}

static void describe_event(struct pdx_overview_builder *b)
{
	const struct pdx_profile_event *event = b->event;
	uint64_t duration = pdx_overview_duration(b);
	const char *when = "";

	pdx_overview_fact(b, "event", PDX_TEXT_CELL(event ? event->name : NULL));
	pdx_overview_fact(b, "duration", duration ? PDX_COUNT_CELL(duration) : PDX_EMPTY_CELL);
	pdx_overview_fact(b, "unit", PDX_TEXT_CELL(b->unit));
	pdx_overview_fact(b, "total", PDX_COUNT_CELL(b->total.count));
	pdx_overview_fact(b, "weight", PDX_COUNT_CELL(b->total.weight));
	if (!event)
		return;
	if (b->filtered)
		when = ", as selected by the filters";
	else if (duration)
		when = pdx_overview_text(b, ", over %s", PDX_DURATION(duration));
	pdx_overview_headline(
		b, "Counted",
		pdx_overview_text(b, "%s %s %s%s", pdx_overview_counted(b, b->total.count, b->unit),
				  pdx_counted_by(event->name, event->traced), event->name, when));
}

/* Events are never added together, so the other kinds of core of a hybrid CPU stay outside. */
static void describe_other_cores(struct pdx_overview_builder *b)
{
	const char *others = NULL;

	if (!b->event || !b->event->recorded)
		return;

	const struct pdx_capture_info *info = pdx_capture_info(b->recording->capture);

	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];

		if (event->yielded &&
		    pdx_events_differ_in_pmu(event->name, b->event->recorded->name))
			others = pdx_overview_join(
				b, others,
				pdx_overview_text(b, "%s of %s",
						  pdx_overview_counted(b, event->yielded, "sample"),
						  event->name));
	}
	pdx_overview_headline(b, "Left out", others);
}

static size_t count_ids(struct pdx_overview_builder *b, bool threads)
{
	const struct pdx_profile *profile = b->profile;
	PDX_CLEANUP(pdx_map_fini) struct pdx_map seen = PDX_MAP(struct seen_id);
	uint32_t last = UINT32_MAX;

	pdx_vec_each (entry, &profile->entries) {
		const struct pdx_context *context = &profile->contexts.items[entry->context];
		struct id_key key = { profile->events.items[context->event].capture,
				      threads ? context->tid : context->pid };

		if (entry->context != last && key.id != PDX_NO_ID)
			b->out_of_memory |= !pdx_map_insert(&seen, &key, NULL);
		last = entry->context;
	}
	return seen.count;
}

static void describe_tasks(struct pdx_overview_builder *b)
{
	size_t processes = count_ids(b, false), threads = count_ids(b, true);

	pdx_overview_fact(b, "processes", PDX_COUNT_CELL(processes));
	pdx_overview_fact(b, "threads", PDX_COUNT_CELL(threads));
	if (threads)
		pdx_overview_headline(
			b, "Seen in",
			pdx_overview_text(b, "%s of %s", pdx_overview_counted(b, threads, "thread"),
					  pdx_overview_counted(b, processes, "process")));
}

void pdx_overview_add_facts(struct pdx_overview_builder *b)
{
	const struct pdx_recording *recording = b->recording;

	pdx_overview_fact(b, "captures", PDX_COUNT_CELL(pdx_profile_runs(b->profile)));
	if (recording)
		describe_machine(b, pdx_capture_info(recording->capture));
	else
		describe_saved(b);
	describe_event(b);
	describe_other_cores(b);
	describe_tasks(b);
}
