#include "profile/journal/journal.h"

#include "profile/journal/reader.h"

/* Nanoseconds. Most functions last longer, so it is worth only a detail. */
enum { FINE_RESOLUTION = 50 };

static bool takes_instructions(const struct pdx_query *query)
{
	for (const struct pdx_consumer *each = query->consumers; each; each = each->next)
		if (each->take_instructions)
			return true;
	return false;
}

bool pdx_query_needs_journal(const struct pdx_query *query)
{
	bool needed = pdx_filter_has_time(&query->filter) || query->details & PDX_DETAIL_STACKS ||
		      takes_instructions(query);

	pdx_vec_each (event, &query->profile.events)
		needed |= !event->recorded &&
			  (event->quantity || (query->to_be_saved && event->offers));
	return needed;
}

static void reader_free(struct pdx_journal_reader *reader)
{
	pdx_vec_each (thread, &reader->threads)
		pdx_vec_fini(&thread->standing.saved);
	pdx_vec_fini(&reader->threads);
	pdx_vec_fini(&reader->absences.waits);
	pdx_map_fini(&reader->drain.spans);
	pdx_tallies_fini(&reader->tallies);
	pdx_states_fini(&reader->states);
	pdx_outlines_fini(&reader->outlines);
	free(reader);
}

static void publish(const struct pdx_journal_reader *reader)
{
	struct pdx_profile *profile = &reader->counter->query->profile;
	struct pdx_diagnostics *diags = reader->counter->recording->diags;
	const struct pdx_absences *absences = &reader->absences;
	const bool *wanted = reader->drain.wanted;

	if (wanted[PDX_QUANTITY_WAITS])
		profile->captures.items[0].waits = absences->gaps;
	profile->durations.timed = reader->outlines.timed_function;
	profile->durations.off_cpu_known = absences->has_switches;
	profile->durations.resolution =
		reader->pace.count ? reader->pace.nanoseconds / reader->pace.count : 0;
	pdx_durations_finish(&profile->durations);
	if (reader->counter->query->to_be_saved)
		return;
	if (wanted[PDX_QUANTITY_WAITS] && absences->unplaced.count)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, WAITS_OUTSIDE_TRACE,
			     .amount = absences->unplaced.weight,
			     .total = absences->unplaced.count);
	if (wanted[PDX_QUANTITY_TIME] && absences->untold)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, TIME_OUTSIDE_TRACE,
			     .amount = absences->untold);
	if (wanted[PDX_QUANTITY_TIME] && profile->durations.resolution)
		pdx_diagnose(diags,
			     profile->durations.resolution > FINE_RESOLUTION ? PDX_SEVERITY_INFO
									     : PDX_SEVERITY_DETAIL,
			     TRACE_RESOLUTION, .amount = profile->durations.resolution);
}

/* Between MTC packets, a listing takes cycles at their measured rate, which is within a quarter. */
static uint64_t leeway_of(const struct pdx_pt_config *config)
{
	return 1 + (config->cyc ? (uint64_t)PDX_MIN(pdx_pt_period_length(config) / 4, 1e9) : 0);
}

static enum pdx_status read_journal(struct pdx_journal_reader *reader,
				    const struct pdx_ranges *times, struct pdx_pt_damage *damage,
				    struct pdx_error *err)
{
	struct pdx_recording *recording = reader->counter->recording;
	const struct pdx_query *query = reader->counter->query;
	const char *timed_function = recording->trace.config.timed ? query->timed_function : NULL;

	if (!pdx_outlines_init(&reader->outlines, timed_function) ||
	    !pdx_tallies_init(&reader->tallies))
		return pdx_fail_memory(err);
	pdx_states_init(&reader->states, reader->counter, &reader->outlines);
	pdx_drain_init(&reader->drain, &reader->states);

	const bool *wanted = reader->drain.wanted;
	bool divides_absences =
		wanted[PDX_QUANTITY_TIME] || wanted[PDX_QUANTITY_WAITS] || timed_function;

	reader->absences = (struct pdx_absences){ .drain = &reader->drain, .times = times };
	reader->open_flag = reader->states.stacks || reader->states.edges ? PDX_PT_OPEN : 0;
	reader->leeway = leeway_of(&recording->trace.config);
	reader->timed = recording->trace.config.timed;
	reader->shows_activity = reader->timed && takes_instructions(query);
	reader->paced = divides_absences || wanted[PDX_QUANTITY_CYCLES] || reader->shows_activity;
	if (divides_absences)
		PDX_TRY(pdx_absences_read(&reader->absences, err));

	struct pdx_pt_journal_request request = {
		.trace = &recording->trace,
		.machine = recording->machine,
		.resolver = recording->resolver,
		.moves = &reader->outlines.moves,
		.threads = query->threads,
		.progress = recording->progress,
		.paced = reader->paced,
		.times = times,
		.from_start = reader->states.stacks || divides_absences,
		.take = pdx_journal_take,
		.finish = pdx_journal_finish,
		.context = reader,
	};

	PDX_TRY(pdx_pt_read_journal(&request, damage, err));
	publish(reader);
	return PDX_OK;
}

enum pdx_status pdx_count_journal(struct pdx_counter *counter, struct pdx_pt_error_counts *tally,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_selector_fini) struct pdx_selector selector = { 0 };
	PDX_CLEANUP(pdx_pt_damage_fini) struct pdx_pt_damage damage = { 0 };
	const struct pdx_query *query = counter->query;
	struct pdx_recording *recording = counter->recording;

	if (pdx_filter_has_time(&query->filter) && !recording->trace.config.timed)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"its trace has no times to select; record with perf record -T");
	if (query->engine == PDX_PT_ENGINE_LIBIPT)
		return pdx_fail(
			err, PDX_USAGE,
			"--decoder libipt only counts: it keeps neither times nor call stacks");
	PDX_TRY(pdx_recording_select(recording, &query->filter, &selector, err));

	struct pdx_journal_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return pdx_fail_memory(err);
	reader->counter = counter;

	enum pdx_status status = read_journal(reader, &selector.times, &damage, err);

	reader_free(reader);
	PDX_TRY(status);
	*tally = damage.tally;
	if (!query->damage_known)
		pdx_pt_damage_explain(&damage, recording->diags);
	return pdx_diagnostics_status(recording->diags, err);
}
