/* Building a profile: count the samples, choose the events, count the trace, name what is left. */
#include "profile/profile.h"

#include "base/sort.h"
#include "profile/query/select.h"

struct name_use {
	const char *key;
	unsigned count;
};

/* The events of a capture, followed by its trace. */
struct event_list {
	const struct pdx_capture_info *info;
	const struct pdx_pt_trace *trace;
	uint32_t *numbers; /* in the profile, or PDX_NOT_CHOSEN */
	uint32_t *chosen;
	struct pdx_map names;
	struct pdx_arena arena;
};

static enum pdx_status add_capture(struct pdx_profile *profile,
				   const struct pdx_recording *recording, struct pdx_error *err)
{
	const struct pdx_capture_tally *tally = pdx_capture_tally(recording->capture);
	struct pdx_profile_capture capture = {
		.samples = tally->samples,
		.lost_samples = tally->lost_samples,
		.lost_records = tally->lost_records,
		.throttles = tally->throttles,
		.damaged_records = tally->damaged_records,
		.unread_bytes = tally->unread_bytes,
		.trace_bytes = recording->trace.bytes,
		.trace_truncations = recording->trace.truncations,
	};

	PDX_TRY(pdx_intern_known(&profile->strings, recording->name, &capture.name, err));
	PDX_TRY(pdx_intern_known(&profile->strings, pdx_capture_info(recording->capture)->arch,
				 &capture.arch, err));
	return pdx_vec_push(&profile->captures, capture) ? PDX_OK : pdx_fail_memory(err);
}

/* Makes an event a candidate, under a name that no other has. */
static enum pdx_status offer_event(struct pdx_profile *profile, struct event_list *list,
				   const char *name, size_t index, struct pdx_error *err)
{
	struct pdx_profile_event event = {
		.capture = profile->captures.items[0].name,
		.traced = index == list->info->event_count,
	};

	PDX_TRY(pdx_intern_known(&profile->strings, name, &event.name, err));

	struct name_use *use = pdx_map_insert(&list->names, &event.name, NULL);

	if (use && use->count++) {
		name = pdx_arena_printf(&list->arena, "%s#%u", name, use->count);
		event.name = name ? pdx_intern(&profile->strings, name) : NULL;
	}
	list->numbers[index] = (uint32_t)profile->events.count;
	if (!use || !event.name || !pdx_vec_push(&profile->events, event))
		return pdx_fail_memory(err);
	return PDX_OK;
}

static enum pdx_status offer_events(struct pdx_profile *profile, struct event_list *list,
				    struct pdx_error *err)
{
	const struct pdx_pt_config *config = &list->trace->config;
	size_t count = list->info->event_count;

	memset(list->numbers, 0xff, (count + 1) * sizeof(*list->numbers));
	if (list->trace->bytes && config->branches)
		PDX_TRY(offer_event(profile, list, config->event ? config->event->name : "intel_pt",
				    count, err));
	for (size_t i = 0; i < count; i++)
		if (list->info->events[i]->yielded)
			PDX_TRY(offer_event(profile, list, list->info->events[i]->name, i, err));
	return PDX_OK;
}

/* Says where the samples of a chosen event lack a field that the request relies on. */
static enum pdx_status check_fields(const struct pdx_tally *tally, const struct pdx_event *event,
				    struct pdx_error *err)
{
	const struct pdx_profile_request *request = tally->request;
	struct pdx_diagnostics *diags = tally->recording->diags;
	uint64_t fields = event->attr.sample_type;

	if (request->times->list.count && !(fields & PERF_SAMPLE_TIME))
		return pdx_fail(err, PDX_UNSUPPORTED,
				"the samples of %s hold no times to select; record with "
				"perf record -T",
				event->name);
	if (!(fields & PERF_SAMPLE_CPU) &&
	    (request->details & PDX_DETAIL_CPU || request->filter->cpus.list.count))
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "the samples of %s name no CPU; record with perf record --sample-cpu",
			 event->name);
	if (!(request->details & PDX_DETAIL_STACKS))
		return PDX_OK;
	if (!(fields & PERF_SAMPLE_CALLCHAIN))
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "the samples of %s have no call chains, so no caller is known; record "
			 "with perf record -g",
			 event->name);
	else if (event->attr.exclude_callchain_user && !event->attr.exclude_user)
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "the call chains of %s lack their user part, which pdx does not rebuild "
			 "from stack dumps or LBR; record with perf record --call-graph fp",
			 event->name);
	return PDX_OK;
}

static uint64_t entry_key(const void *item, unsigned level)
{
	const struct pdx_entry *entry = item;

	return level ? entry->stack : (uint64_t)entry->context << 32 | entry->site;
}

static enum pdx_status finish(struct pdx_profile *profile, struct pdx_tally *tally,
			      struct event_list *list, struct pdx_error *err)
{
	size_t count = list->info->event_count;

	PDX_TRY(add_capture(profile, tally->recording, err));
	PDX_TRY(offer_events(profile, list, err));
	PDX_TRY(pdx_profile_choose_events(profile, tally->request, list->chosen,
					  tally->recording->diags, err));
	for (size_t i = 0; i <= count; i++) {
		if (list->numbers[i] != PDX_NOT_CHOSEN)
			list->numbers[i] = list->chosen[list->numbers[i]];
		if (list->numbers[i] != PDX_NOT_CHOSEN && i < count)
			PDX_TRY(check_fields(tally, list->info->events[i], err));
	}

	bool traced = list->numbers[count] != PDX_NOT_CHOSEN;

	if (traced)
		PDX_TRY(pdx_tally_trace(tally, &profile->captures.items[0].trace, err));
	PDX_TRY(pdx_tally_explain(tally, list->numbers, profile, err));
	/* Samples come in the order of the file, and a trace's counts in that of the threads. */
	if (traced && !pdx_sort(profile->entries.items, profile->entries.count,
				sizeof(struct pdx_entry), 2, entry_key))
		return pdx_fail_memory(err);
	return PDX_OK;
}

static enum pdx_status count(struct pdx_profile *profile, struct pdx_tally *tally,
			     struct pdx_error *err)
{
	PDX_TRY(pdx_tally_samples(tally, err));

	struct event_list list = {
		.info = pdx_capture_info(tally->recording->capture),
		.trace = &tally->recording->trace,
		.names = PDX_MAP(struct name_use),
	};

	list.numbers = pdx_arena_alloc(&list.arena, list.info->event_count + 1, sizeof(uint32_t));
	list.chosen = pdx_arena_alloc(&list.arena, list.info->event_count + 1, sizeof(uint32_t));

	enum pdx_status status = list.numbers && list.chosen ? finish(profile, tally, &list, err)
							     : pdx_fail_memory(err);

	pdx_map_fini(&list.names);
	pdx_arena_fini(&list.arena);
	return status;
}

enum pdx_status pdx_profile_build(struct pdx_profile *profile, struct pdx_recording *recording,
				  const struct pdx_profile_request *request, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_ranges_fini) struct pdx_ranges times = { 0 };
	struct pdx_filter filter = request->filter ? *request->filter : (struct pdx_filter){ 0 };
	struct pdx_profile_request complete = *request;

	complete.filter = &filter;
	if (request->times) {
		filter.time = NULL;
	} else {
		PDX_TRY(pdx_recording_times(recording, &filter, &times, err));
		complete.times = &times;
	}

	struct pdx_tally *tally = pdx_tally_new(recording, &complete);

	if (!tally)
		return pdx_fail_memory(err);
	profile->details = request->details;

	enum pdx_status status = count(profile, tally, err);

	pdx_tally_free(tally);
	return pdx_error_in_file(status, recording->path, err);
}

void pdx_profile_fini(struct pdx_profile *profile)
{
	pdx_vec_fini(&profile->captures);
	pdx_vec_fini(&profile->binaries);
	pdx_vec_fini(&profile->events);
	pdx_vec_fini(&profile->contexts);
	pdx_vec_fini(&profile->sites);
	pdx_vec_fini(&profile->frames);
	pdx_vec_fini(&profile->stacks);
	pdx_vec_fini(&profile->entries);
	pdx_strings_fini(&profile->strings);
	*profile = (struct pdx_profile){ 0 };
}
