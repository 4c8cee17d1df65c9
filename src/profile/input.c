#include "profile/input.h"

#include <stdio.h>
#include <unistd.h>

#include "profile/build/build.h"
#include "profile/build/site_loops.h"
#include "profile/guest/frames.h"
#include "profile/query/events.h"
#include "profile/query/functions.h"
#include "profile/query/gaps.h"
#include "profile/query/select.h"
#include "profile/query/stack_quality.h"
#include "profile/query/waits.h"
#include "profile/query/where.h"
#include "profile/store/saved.h"
#include "recording/stacks/reader.h"

static void check_path(const char *option, const char *path, bool directory,
		       struct pdx_diagnostics *diags)
{
	struct stat status;

	if (!path)
		return;
	if (access(path, R_OK) || stat(path, &status))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, PATH_UNREADABLE, .subject = path,
			     .detail = option);
	else if (directory && !S_ISDIR(status.st_mode))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, PATH_NOT_DIRECTORY, .subject = path,
			     .detail = option);
}

void pdx_search_check(const struct pdx_search *search, struct pdx_diagnostics *diags)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	for (size_t i = 0; i < search->symfs.count; i++)
		check_path("--symfs", search->symfs.items[i], true, diags);
	check_path("--buildid-dir", search->buildid_dir, true, diags);
	check_path("--kallsyms", search->kallsyms, false, diags);
	check_path("--vmlinux", search->vmlinux, false, diags);
	if (search->debuginfod && (!servers || !*servers))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, NO_DEBUGINFOD_SERVER);
}

enum pdx_status pdx_input_init(struct pdx_input *input, const char *path,
			       const struct pdx_search *search, struct pdx_diagnostics *diags,
			       struct pdx_error *err)
{
	*input = (struct pdx_input){ .path = path, .diags = diags };
	if (pdx_is_saved_profile(path))
		return pdx_saved_open(&input->saved, path, diags, err);
	PDX_TRY(pdx_images_new(&input->images, search, err));
	return pdx_recording_open(&input->recording, path, input->images, diags, err);
}

enum pdx_status pdx_input_expect_guests(struct pdx_input *input, const struct pdx_search *search,
					const struct pdx_guest_search *guest, struct pdx_error *err)
{
	struct pdx_source_search sources = {
		.maps = guest->maps,
		.directories = guest->directories,
		.bundle_root = input->recording ? pdx_bundle_root(input->recording->bundle) : NULL,
		.symfs = search->symfs,
		.fallback = PDX_LIFTED_SOURCES,
		.input = input->path,
	};

	if (guest->lifter)
		PDX_TRY(pdx_lifter_open(&input->lifter, guest->lifter, err));
	return pdx_sources_new(&input->sources, &sources, err);
}

void pdx_input_fini(struct pdx_input *input)
{
	pdx_file_unmap(&input->saved);
	pdx_sources_free(input->sources);
	pdx_lifter_free(input->lifter);
	pdx_recording_close(input->recording);
	pdx_images_free(input->images);
	*input = (struct pdx_input){ 0 };
}

enum pdx_status pdx_input_need_recording(const struct pdx_input *input, const char *what,
					 const char *lacking, struct pdx_error *err)
{
	if (input->recording)
		return PDX_OK;
	pdx_error_set(err, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "%s needs %s, which a saved profile does not hold; use the capture itself",
		      what, lacking);
	return pdx_error_in_file(PDX_UNSUPPORTED, input->path, err);
}

enum pdx_status pdx_input_status(const struct pdx_input *input, struct pdx_error *err)
{
	struct pdx_resolver *resolver = pdx_input_resolver(input);
	struct pdx_error cause;

	PDX_TRY(pdx_resolver_status(resolver, err));
	if (resolver && input->diags &&
	    pdx_disassembler_status(pdx_resolver_disassembler(resolver), &cause) != PDX_OK)
		pdx_diagnose(input->diags, PDX_SEVERITY_LOSS, DISASSEMBLER_MISSING,
			     .detail = cause.message);
	return input->diags ? pdx_diagnostics_status(input->diags, err) : PDX_OK;
}

static enum pdx_status prepare(struct pdx_query *query, struct pdx_error *err)
{
	const struct pdx_keys *keys = &query->grouping.keys;

	query->details |= pdx_keys_details(keys) | pdx_metrics_details(query->metrics);
	query->all_events |= pdx_keys_find(keys, "event") >= 0 ||
			     (keys->count && query->filter.events.count && !query->one_event &&
			      pdx_metrics_use_main_event(query->metrics));
	PDX_TRY(pdx_where_check(query->filter.where, &query->details, err));
	if (query->only_estimate || pdx_names_contain(query->filter.events, PDX_ESTIMATE_EVENT))
		query->details |= PDX_DETAIL_ESTIMATE;
	if (query->details & PDX_DETAIL_GUEST_FRAMES)
		query->details |= PDX_DETAIL_GUEST;
	if (query->details & PDX_DETAIL_LOOPS)
		query->details |= PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION;
	return PDX_OK;
}

static enum pdx_status load(struct pdx_input *input, struct pdx_query *query, struct pdx_error *err)
{
	if (pdx_filter_has_time(&query->filter))
		return pdx_input_need_recording(input, "--time", "times", err);
	if (query->details & PDX_DETAIL_STACKS)
		return pdx_input_need_recording(input, "this view", "call stacks", err);
	if (query->details & PDX_DETAIL_LOOPS)
		return pdx_input_need_recording(input, "finding loops", "the code", err);
	if (query->details & PDX_DETAIL_MEMORY)
		return pdx_input_need_recording(input, "this view", "memory accesses", err);
	PDX_TRY(pdx_saved_load(&input->saved, query, err));
	for (size_t i = 0; query->details & PDX_DETAIL_SIMD && i < query->profile.sites.count; i++)
		if (query->profile.sites.items[i].category &&
		    !query->profile.sites.items[i].simd.form)
			return pdx_fail(
				err, PDX_UNSUPPORTED,
				"an older pdx saved it without simd, element and flops; run pdx batch --force again");
	return pdx_query_choose_events(query, input->diags, err);
}

/* Says where the samples of a chosen event lack a field that the query relies on. */
static enum pdx_status check_fields(const struct pdx_input *input, const struct pdx_query *query,
				    const struct pdx_event *event, struct pdx_error *err)
{
	const struct pdx_capture_info *capture = pdx_capture_info(input->recording->capture);
	struct pdx_diagnostics *diags = input->diags;
	uint64_t fields = event->attr.sample_type;

	if (pdx_filter_has_time(&query->filter) && !(fields & PERF_SAMPLE_TIME))
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"the samples of %s hold no times to select; record with perf record -T",
			event->name);
	if (!(fields & PERF_SAMPLE_CPU) &&
	    (query->details & PDX_DETAIL_CPU || query->filter.cpus.list.count))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, SAMPLES_WITHOUT_CPU,
			     .subject = event->name);
	if (query->details & PDX_DETAIL_MEMORY && !query->without_gaps &&
	    !pdx_has_memory_samples(event))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, SAMPLES_WITHOUT_ACCESSES,
			     .subject = event->name);
	if (!(query->details & PDX_DETAIL_STACKS))
		return PDX_OK;
	if (!pdx_event_has_stacks(event, capture))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, SAMPLES_WITHOUT_CHAINS,
			     .subject = event->name);
	else if (pdx_event_lacks_user_stacks(event, capture))
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, CHAINS_WITHOUT_USER_PART,
			     .subject = event->name);
	return PDX_OK;
}

static enum pdx_status keep_events_apart(struct pdx_query *query, struct pdx_error *err)
{
	struct pdx_keys *keys = &query->grouping.keys, more = { 0 };
	bool several = false;

	pdx_vec_each (event, &query->profile.events)
		several |= event->name != query->profile.events.items[0].name;
	if (!several || !query->all_events || !keys->count || pdx_keys_find(keys, "event") >= 0)
		return PDX_OK;
	PDX_TRY(pdx_keys_parse(&more, "event", err));
	for (size_t i = 0; i < keys->count; i++)
		more.items[more.count++] = keys->items[i];
	*keys = more;
	return PDX_OK;
}

static void diagnose_emptiness(const struct pdx_input *input, const struct pdx_query *query)
{
	struct pdx_range times =
		input->recording ? input->recording->times : (struct pdx_range){ 1, 0 };
	char span[2 * PDX_NUMBER_SIZE];

	snprintf(span, sizeof(span), "%.6f to %.6f", (double)times.first / 1e9,
		 (double)times.last / 1e9);
	if (!query->profile.events.count && !query->filter.where.count)
		pdx_diagnose(input->diags, PDX_SEVERITY_WARNING, NOTHING_RECORDED,
			     .subject = input->path);
	else if (query->filter.time && times.first <= times.last)
		pdx_diagnose(input->diags, PDX_SEVERITY_WARNING, NO_TIME_SELECTED,
			     .subject = input->path, .detail = span);
	else if (pdx_filter_is_partial(&query->filter))
		pdx_diagnose(input->diags, PDX_SEVERITY_WARNING, NOTHING_SELECTED,
			     .subject = input->path);
}

enum pdx_status pdx_input_name_guests(const struct pdx_input *input, struct pdx_query *query,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics unheard = { 0 };
	struct pdx_diagnostics *diags = query->guest_diags;
	struct pdx_guest_request request = { input->sources, input->lifter,
					     pdx_input_resolver(input), query->filter.where };

	if (!diags)
		diags = query->beside ? &unheard : input->diags;
	return pdx_profile_name_guests(&query->profile, &request, diags, err);
}

/* Guest code is named after the other filters and before the conditions, which may ask for it. */
static enum pdx_status select_entries(struct pdx_input *input, struct pdx_query *query,
				      struct pdx_error *err)
{
	/* Counting a recording has applied the rest of the filter. */
	struct pdx_filter rest = input->recording ? (struct pdx_filter){ 0 } : query->filter;

	if (query->details & PDX_DETAIL_GUEST) {
		rest.where.count = 0;
		if (pdx_filter_is_partial(&rest))
			PDX_TRY(pdx_profile_select(&query->profile, &rest, err));
		PDX_TRY(pdx_input_name_guests(input, query, err));
		rest = (struct pdx_filter){ 0 };
	}
	if (query->details & PDX_DETAIL_GUEST_FRAMES)
		PDX_TRY(pdx_profile_use_guest_frames(&query->profile, err));
	rest.where = query->filter.where;
	return pdx_filter_is_partial(&rest) ? pdx_profile_select(&query->profile, &rest, err)
					    : PDX_OK;
}

static enum pdx_status complete(struct pdx_input *input, struct pdx_query *query,
				struct pdx_error *err)
{
	struct pdx_profile *profile = &query->profile;

	if (!input->recording)
		PDX_TRY(load(input, query, err));
	if (query->details & PDX_DETAIL_FUNCTION && !query->to_be_saved)
		PDX_TRY(pdx_profile_tell_functions_apart(profile, err));
	if (query->details & PDX_DETAIL_LOOPS)
		PDX_TRY(pdx_profile_find_loops(profile, pdx_input_resolver(input), err));
	PDX_TRY(select_entries(input, query, err));
	pdx_vec_each (event, &profile->events)
		if (input->recording && event->recorded)
			PDX_TRY(check_fields(input, query, event->recorded, err));
	PDX_TRY(keep_events_apart(query, err));
	if (!query->to_be_saved)
		pdx_profile_diagnose_waits(profile, input->diags);
	for (size_t i = 0; i < query->grouping.metrics.measure_count; i++)
		if (query->grouping.metrics.measures[i].flops)
			pdx_profile_diagnose_flops(profile, input->diags);
	if (query->without_gaps)
		return PDX_OK;
	if (!profile->entries.count && query->explain_emptiness)
		diagnose_emptiness(input, query);
	/* Code outside the lifted binary needs no lines, but a binary to tell that. */
	PDX_TRY(pdx_profile_diagnose_gaps(
		profile,
		query->details | (query->details & PDX_DETAIL_GUEST ? PDX_DETAIL_ADDRESS : 0),
		input->diags, err));
	return query->details & PDX_DETAIL_STACKS
		       ? pdx_profile_diagnose_stacks(profile, PDX_SEVERITY_LOSS, input->diags, err)
		       : PDX_OK;
}

/* What naming the guest reads is counted, but is no detail that the view could lack. */
static enum pdx_status build(struct pdx_query *queries, struct pdx_recording *recording,
			     struct pdx_error *err)
{
	const char *arch = pdx_capture_info(recording->capture)->arch;
	unsigned needs = PDX_GUEST_NEEDS | (!arch || strstr(arch, "86") ? PDX_EXECUTIONS_NEED : 0);

	for (struct pdx_query *query = queries; query; query = query->next) {
		query->implied = query->details & PDX_DETAIL_GUEST ? needs & ~query->details : 0;
		query->details |= query->implied;
	}

	enum pdx_status status = pdx_profile_build(queries, recording, err);

	for (struct pdx_query *query = queries; query; query = query->next)
		query->details &= ~query->implied;
	return status;
}

enum pdx_status pdx_input_query(struct pdx_input *input, struct pdx_query *queries,
				struct pdx_error *err)
{
	for (struct pdx_query *query = queries; query; query = query->next)
		PDX_TRY(prepare(query, err));
	if (input->recording)
		PDX_TRY(build(queries, input->recording, err));
	for (struct pdx_query *query = queries; query; query = query->next)
		PDX_TRY(pdx_error_in_file(complete(input, query, err), input->path, err));
	return pdx_input_status(input, err);
}

enum pdx_status pdx_input_query_beside(struct pdx_input *input, struct pdx_query *query,
				       struct pdx_query *beside, struct pdx_error *err)
{
	query->next = input->recording ? beside : NULL;

	enum pdx_status status = pdx_input_query(input, query, err);

	query->next = NULL;
	return status;
}
