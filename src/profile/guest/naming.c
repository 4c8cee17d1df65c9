#include "profile/guest/naming.h"

#include "profile/guest/executions.h"
#include "profile/guest/explain.h"
#include "profile/guest/labels.h"
#include "profile/query/where.h"

struct lifted_dso {
	const char *key;
};

struct guest_namer {
	struct pdx_profile *profile;
	struct pdx_conditions where;
	struct pdx_guest_code *code;
	bool *counted;	   /* by context: it is of the main event, and passes the conditions */
	uint64_t *counts;  /* by site, over those contexts */
	uint64_t *weights; /* the same, but at least 1 for a site that any entry refers to */
	PDX_VEC(struct pdx_attribution) attributions;
	uint32_t *site_attributions; /* 1 + an index into those; 0 outside lifted code */
	struct pdx_map lifted_dsos;
	struct pdx_survey survey;
	struct pdx_executions executions;
	struct pdx_arena scratch;
};

static void namer_fini(struct guest_namer *namer)
{
	pdx_vec_fini(&namer->attributions);
	pdx_map_fini(&namer->lifted_dsos);
	pdx_survey_fini(&namer->survey);
	pdx_executions_fini(&namer->executions);
	pdx_arena_fini(&namer->scratch);
}

/* Like the other functions below that return a bool, it returns false if memory ran out. */
static bool allocate(struct guest_namer *namer)
{
	struct pdx_profile *profile = namer->profile;
	struct pdx_arena *scratch = &namer->scratch;
	size_t sites = profile->sites.count + 1;

	namer->counted = pdx_arena_alloc(scratch, profile->contexts.count + 1, sizeof(bool));
	namer->counts = pdx_arena_alloc(scratch, sites, sizeof(uint64_t));
	namer->weights = pdx_arena_alloc(scratch, sites, sizeof(uint64_t));
	namer->site_attributions = pdx_arena_alloc(scratch, sites, sizeof(uint32_t));
	namer->code = pdx_arena_new(&profile->arena, struct pdx_guest_code);
	if (namer->code)
		namer->code->places = pdx_arena_alloc(&profile->arena, sites, sizeof(void *));
	return namer->counted && namer->counts && namer->weights && namer->site_attributions &&
	       namer->code && namer->code->places;
}

static void count_sites(struct guest_namer *namer)
{
	const struct pdx_profile *profile = namer->profile;

	for (size_t i = 0; i < profile->contexts.count; i++) {
		struct pdx_key_subject subject =
			pdx_context_subject(profile, &profile->contexts.items[i]);

		namer->counted[i] = subject.event->name == profile->events.items->name &&
				    pdx_where_holds(namer->where, &subject);
	}
	pdx_vec_each (stack, &profile->stacks)
		namer->weights[stack->site] = 1;
	pdx_vec_each (entry, &profile->entries) {
		uint64_t *count = &namer->counts[entry->site];

		*count = pdx_saturating_add(*count,
					    namer->counted[entry->context] ? entry->count : 0);
		namer->weights[entry->site] = PDX_MAX(*count, 1);
	}
}

/* NULL outside lifted code. */
static struct pdx_attribution *attribution_of(const struct guest_namer *namer, size_t site)
{
	uint32_t number = namer->site_attributions[site];

	return number ? &namer->attributions.items[number - 1] : NULL;
}

static bool attribute_sites(struct guest_namer *namer)
{
	for (size_t i = 0; i < namer->profile->sites.count; i++) {
		const struct pdx_site *site = &namer->profile->sites.items[i];
		struct pdx_attribution attribution;

		if (!namer->weights[i] ||
		    !pdx_attribute_site(&namer->survey, site, 0, &attribution))
			continue;
		if (!pdx_vec_push(&namer->attributions, attribution) ||
		    !pdx_map_insert(&namer->lifted_dsos, &site->dso, NULL))
			return false;
		namer->site_attributions[i] = (uint32_t)namer->attributions.count;
	}
	return true;
}

static bool list_hosts(struct guest_namer *namer)
{
	const struct pdx_profile *profile = namer->profile;
	uint64_t *taken =
		pdx_arena_alloc(&namer->scratch, profile->sites.count + 1, sizeof(*taken));

	if (!taken)
		return false;
	pdx_vec_each (edge, &profile->edges)
		if (namer->counted[edge->context])
			taken[edge->from] = pdx_saturating_add(taken[edge->from], edge->count);
	for (size_t i = 0; i < profile->sites.count; i++) {
		struct pdx_key_subject subject =
			pdx_site_subject(profile, &profile->sites.items[i], 0);
		struct pdx_host_instruction host = { .site = subject.site,
						     .place = attribution_of(namer, i),
						     .count = namer->counts[i],
						     .taken = taken[i] };

		if (!host.place || !host.place->location.line || !host.count)
			continue;
		host.selected = pdx_where_holds(namer->where, &subject);
		if (!pdx_vec_push(&namer->executions.hosts, host))
			return false;
	}
	return true;
}

static bool keep_executions(struct guest_namer *namer)
{
	struct pdx_profile *profile = namer->profile;
	struct pdx_guest_executions *kept =
		pdx_arena_alloc(&profile->arena, namer->executions.guests.count + 1, sizeof(*kept));

	if (!kept)
		return false;
	namer->code->executions = kept;
	pdx_vec_each (guest, &namer->executions.guests) {
		const struct pdx_guest_place *place =
			pdx_label_lifted(profile, namer->survey.lifter, &guest->place);

		if (!place)
			return false;
		if (pdx_where_holds(namer->where, &(struct pdx_key_subject){ .guest = place }))
			kept[namer->code->execution_count++] = (struct pdx_guest_executions){
				place, (uint32_t)(guest->site - profile->sites.items),
				guest->executions
			};
	}
	return true;
}

static bool infer_executions(struct guest_namer *namer)
{
	const struct pdx_profile *profile = namer->profile;

	if (!namer->attributions.count || !profile->events.items->traced ||
	    (profile->details & PDX_EXECUTIONS_NEED) != PDX_EXECUTIONS_NEED)
		return true;
	namer->executions.has_edges = true;
	pdx_vec_each (event, &profile->events)
		namer->executions.has_edges &=
			event->has_edges || event->name != profile->events.items->name;
	/* They are those on all stacks, and so do not go with the counts on some. */
	return list_hosts(namer) && pdx_executions_infer(&namer->executions) &&
	       (pdx_where_sees_callers(namer->where) || keep_executions(namer));
}

/*
 * A function may be inlined into its wrapper, or into the part of itself that gcc keeps when it
 * splits it. And a helper's code can bear a line of the function around it. None is a recursion.
 */
static bool is_same_run(const struct pdx_frame *frames, const struct pdx_guest_place *inner,
			const struct pdx_guest_place *outer)
{
	const char *host = frames[inner->depth].function;

	return outer->function == inner->function &&
	       (outer->entry_part || (host && !strstr(host, inner->function)));
}

/* With the places that it was inlined into. NULL if memory ran out. */
static struct pdx_guest_place *label_chain(struct guest_namer *namer, const struct pdx_site *site,
					   struct pdx_attribution attribution)
{
	const struct pdx_lifter *lifter = namer->survey.lifter;
	struct pdx_guest_place *innermost = pdx_label_lifted(namer->profile, lifter, &attribution);
	struct pdx_guest_place *place = innermost;

	while (place &&
	       pdx_attribute_site(&namer->survey, site, attribution.depth + 1, &attribution)) {
		struct pdx_guest_place *outer =
			pdx_label_lifted(namer->profile, lifter, &attribution);

		if (!outer)
			return NULL;
		if (is_same_run(&namer->profile->frames.items[site->first_frame], place, outer))
			continue;
		place->outer = outer;
		place = outer;
	}
	return innermost;
}

static bool label_sites(struct guest_namer *namer, struct pdx_guest_problems *problems)
{
	static const struct pdx_guest_place unknown;
	const struct pdx_guest_place *outside = pdx_label_outside(namer->profile);

	for (size_t i = 0; outside && i < namer->profile->sites.count; i++) {
		const struct pdx_site *site = &namer->profile->sites.items[i];
		const struct pdx_attribution *attribution = attribution_of(namer, i);
		const struct pdx_guest_place **place = &namer->code->places[i];
		bool known = namer->survey.any_generated && (site->has_address || site->kernel);

		*place = known ? outside : &unknown;
		if (attribution && !(*place = label_chain(namer, site, *attribution)))
			return false;
		if (attribution)
			pdx_guest_problems_add_lifted(problems, attribution, namer->counts[i]);
		else if (pdx_map_find(&namer->lifted_dsos, &site->dso))
			pdx_guest_problems_add_runtime(problems, site, namer->counts[i]);
	}
	return outside;
}

static enum pdx_status describe_lifter(struct guest_namer *namer, struct pdx_error *err)
{
	const struct pdx_lifter *lifter = namer->survey.lifter;
	struct pdx_strings *strings = &namer->profile->strings;
	struct pdx_guest_code *code = namer->code;

	if (!lifter)
		return PDX_OK;
	code->recognised = namer->survey.recognised;
	code->by_block = pdx_lifter_is_block_level(lifter);
	code->overlays = lifter->overlays;
	PDX_TRY(pdx_intern_known(strings, lifter->name, &code->lifter, err));
	PDX_TRY(pdx_intern_known(strings, lifter->guest.name, &code->architecture, err));
	return pdx_intern_known(strings, lifter->helpers.count ? lifter->helpers.items[0] : NULL,
				&code->helper_file, err);
}

enum pdx_status pdx_profile_name_guests(struct pdx_profile *profile,
					const struct pdx_guest_request *request,
					struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(namer_fini)
	struct guest_namer namer = { .profile = profile,
				     .where = request->where,
				     .lifted_dsos = PDX_MAP(struct lifted_dso) };
	struct pdx_guest_problems problems = {
		.unit = pdx_count_unit(profile->events.count && profile->events.items->traced)
	};

	if (!allocate(&namer))
		return pdx_fail_memory(err);
	count_sites(&namer);
	namer.survey = (struct pdx_survey){ .profile = profile,
					    .site_counts = namer.weights,
					    .sources = request->sources,
					    .resolver = request->resolver,
					    .lifter = request->lifter };
	PDX_TRY(pdx_survey_take(&namer.survey, err));
	PDX_TRY(describe_lifter(&namer, err));
	if (!attribute_sites(&namer) || !infer_executions(&namer) ||
	    !label_sites(&namer, &problems))
		return pdx_fail_memory(err);
	/* After a failed match, the diagnostics would blame the sources. Explaining matches too. */
	PDX_TRY(pdx_lifter_status(namer.survey.lifter, err));
	PDX_TRY(pdx_survey_explain(&namer.survey, &problems, diags, err));
	PDX_TRY(pdx_lifter_status(namer.survey.lifter, err));
	profile->guest = namer.code;
	return pdx_sources_status(request->sources, err);
}
