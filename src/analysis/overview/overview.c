#include "analysis/overview/overview.h"

#include "analysis/overview/parts.h"
#include "capture/branch_records.h"
#include "profile/build/site_nameless.h"
#include "profile/query/gaps.h"
#include "recording/stacks/reader.h"

static bool is_dummy(const struct pdx_event *event)
{
	return event->name && pdx_names_event("dummy", event->name);
}

/* The overview itself only judges stacks. It does so if the event is sure to have them. */
static bool wants_stacks(const struct pdx_overview_request *request,
			 const struct pdx_capture_info *info)
{
	bool any = false, all = true;

	for (size_t i = 0; i < info->event_count; i++) {
		any |= pdx_event_has_stacks(info->events[i], info);
		all &= pdx_event_has_user_stacks(info->events[i], info) ||
		       is_dummy(info->events[i]);
	}
	return any && (all || request->stack_details) &&
	       !pdx_names_contain(request->query->filter.events, PDX_ESTIMATE_EVENT);
}

static struct pdx_query *plan_side_queries(struct pdx_overview *overview,
					   const struct pdx_overview_request *request)
{
	const struct pdx_capture_info *info = pdx_capture_info(request->input->recording->capture);
	struct pdx_query *query = request->query, *first = NULL, **next = &first;
	bool has_branches = false;
	size_t events = 0;

	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];

		has_branches |= pdx_has_branch_records(event);
		events += !is_dummy(event);
		query->details |=
			event->attr.sample_type & PERF_SAMPLE_DATA_SRC ? PDX_DETAIL_MEMORY : 0;
	}
	overview->stacks = pdx_query_beside(query, PDX_DETAIL_STACKS | request->stack_details);
	overview->estimate = pdx_query_for_estimate(query, PDX_DETAIL_SYMBOL | PDX_DETAIL_INSN);
	overview->every_event = pdx_query_beside(query, PDX_DETAIL_SYMBOL);
	overview->every_event.all_events = true;
	if (wants_stacks(request, info))
		next = &(*next = &overview->stacks)->next;
	if (has_branches)
		next = &(*next = &overview->estimate)->next;
	if (events > 1 && !query->filter.events.count)
		*next = &overview->every_event;
	return first;
}

enum pdx_status pdx_overview_count(struct pdx_overview *overview,
				   const struct pdx_overview_request *request,
				   struct pdx_error *err)
{
	struct pdx_query *query = request->query;
	const struct pdx_consumer switches = { .next = query->consumers,
					       .schedule = &overview->schedule };

	query->details |= PDX_DETAIL_SYMBOL | PDX_DETAIL_INSN | PDX_DETAIL_FRAMES | PDX_DETAIL_DSO |
			  PDX_DETAIL_COMM | PDX_DETAIL_PID | PDX_DETAIL_TID;
	if (query->engine != PDX_PT_ENGINE_LIBIPT)
		query->details |= PDX_DETAIL_EDGES;
	query->without_gaps = true;
	query->consumers = &switches;

	enum pdx_status status = pdx_input_query_beside(
		request->input, query,
		request->input->recording ? plan_side_queries(overview, request) : NULL, err);

	query->consumers = switches.next;
	overview->stacks.next = NULL;
	return status;
}

/* Source lines are only a bonus: their absence does not make an overview partial. */
static enum pdx_status diagnose(struct pdx_overview_builder *b, struct pdx_error *err)
{
	struct pdx_diagnostics *diags = b->request->input->diags;
	unsigned needs = PDX_DETAIL_DSO | PDX_DETAIL_SYMBOL |
			 (pdx_profile_foreign_arch(b->profile) ? 0 : PDX_DETAIL_INSN);

	PDX_TRY(pdx_profile_diagnose_gaps(b->profile, needs, diags, err));
	PDX_TRY(pdx_line_reader_conclude(&b->lines, &b->doubts, err));
	pdx_diagnostics_each (doubt, &b->doubts) {
		struct pdx_diagnostic milder = *doubt;

		milder.severity = doubt->severity >= PDX_SEVERITY_WARNING ? PDX_SEVERITY_WARNING
									  : PDX_SEVERITY_DETAIL;
		pdx_diagnostics_add(diags, &milder);
	}
	return pdx_diagnostics_status(&b->doubts, err);
}

static enum pdx_status add_parts(struct pdx_overview_builder *b, struct pdx_error *err)
{
	if (b->recording)
		PDX_TRY(pdx_sites_name_nameless(&b->request->query->profile, b->recording->resolver,
						err));
	pdx_overview_add_facts(b);
	PDX_TRY(pdx_overview_count_time(b, err));
	PDX_TRY(pdx_overview_add_vectors(b, err));
	PDX_TRY(pdx_overview_add_rankings(b, err));
	PDX_TRY(pdx_overview_add_calls(b, err));
	PDX_TRY(pdx_overview_add_measures(b, err));
	PDX_TRY(pdx_overview_add_lifted(b, err));
	PDX_TRY(pdx_overview_add_switches(b, err));
	pdx_vec_each (section, &b->overview->sections)
		if (section->command)
			section->command = pdx_overview_command(b, section->command);

	size_t of_counting = b->request->input->diags->set.count;

	PDX_TRY(diagnose(b, err));
	pdx_overview_add_trust(b, of_counting);
	return b->out_of_memory ? pdx_fail_memory(err) : pdx_input_status(b->request->input, err);
}

enum pdx_status pdx_overview_build(struct pdx_overview *overview,
				   const struct pdx_overview_request *request,
				   struct pdx_error *err)
{
	const struct pdx_profile *profile = &request->query->profile;
	struct pdx_overview_builder b = {
		.overview = overview,
		.request = request,
		.profile = profile,
		.event = profile->events.count ? profile->events.items : NULL,
		.recording = request->input->recording,
		.filtered = pdx_filter_is_partial(&request->query->filter),
		.basis = pdx_profile_basis(profile),
		.lines = { .sources = request->sources,
			   .resolver = pdx_input_resolver(request->input) },
	};

	b.unit = pdx_count_unit(b.event && b.event->traced);
	b.total = b.basis.total;
	overview->input = request->input->path;

	enum pdx_status status = add_parts(&b, err);

	pdx_line_reader_fini(&b.lines);
	pdx_diagnostics_fini(&b.doubts);
	return status;
}

void pdx_overview_fini(struct pdx_overview *overview)
{
	pdx_vec_each (section, &overview->sections)
		pdx_table_fini(&section->table);
	pdx_schedule_fini(&overview->schedule);
	pdx_query_fini(&overview->stacks);
	pdx_query_fini(&overview->estimate);
	pdx_query_fini(&overview->every_event);
	pdx_lifted_fini(&overview->lifted);
	pdx_query_fini(&overview->guest);
	pdx_query_fini(&overview->timing);
	pdx_vec_fini(&overview->facts);
	pdx_vec_fini(&overview->headlines);
	pdx_vec_fini(&overview->trust);
	pdx_vec_fini(&overview->sections);
	pdx_arena_fini(&overview->arena);
}
