/*
 * From a tally to a profile. Each distinct place is named once, and only if a count that the
 * filters keep refers to it. Sorting makes the result independent of the order of counting.
 */
#include "base/sort.h"
#include "output/table.h"
#include "profile/build/site.h"

#define UNUSED UINT32_MAX

/* More counts than this are likely to be of many threads or stacks, at the same places. */
enum { USUAL_PLACES = 1 << 18 };
enum { LOOK_AHEAD = 16 };

struct known_place {
	struct pdx_place key;
	bool selected; /* by --dsos and --symbols */
	bool used;
	uint32_t site;
};

struct sorted_place {
	uint32_t rank; /* of its binary */
	uint32_t number;
	struct pdx_place place;
};

struct sorted_context {
	struct pdx_context context;
	uint32_t number;
};

/* Until the end, the profile's entries hold numbers of the tally's contexts and stacks, and of
 * places. */
struct explainer {
	const struct pdx_tally *tally;
	const uint32_t *event_numbers;
	struct pdx_profile *profile;
	PDX_VEC(const struct pdx_binary *) binaries;
	struct pdx_map places;
	uint32_t *context_numbers, *stack_numbers; /* in the profile, or UNUSED */
};

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : !a ? -1 : !b ? 1 : strcmp(a, b);
}

static uint32_t *new_numbers(size_t count)
{
	uint32_t *numbers = calloc(count + 1, sizeof(*numbers));

	return numbers ? memset(numbers, 0xff, count * sizeof(*numbers)) : NULL;
}

static const struct pdx_binary *binary_of(const struct explainer *ex, struct pdx_place place)
{
	return place.binary < ex->binaries.count ? ex->binaries.items[place.binary] : NULL;
}

static uint32_t event_number(const struct explainer *ex, uint32_t context)
{
	const struct pdx_tally_context *entry = pdx_map_at(&ex->tally->contexts, context);
	size_t trace = pdx_capture_info(ex->tally->recording->capture)->event_count;

	return ex->event_numbers[entry->key.event == PDX_TRACE_EVENT ? trace : entry->key.event];
}

static bool is_selected(const struct explainer *ex, struct pdx_place place)
{
	const struct pdx_filter *filter = ex->tally->request->filter;
	const struct pdx_binary *binary = binary_of(ex, place);
	struct pdx_symbol symbol;

	if (filter->dsos.count && !pdx_filter_dso(filter, binary ? binary->path : PDX_UNKNOWN))
		return false;
	if (!filter->symbols.count)
		return true;
	if (!binary || !binary->image || !pdx_image_symbol(binary->image, place.address, &symbol))
		symbol.name = PDX_UNKNOWN;
	return pdx_filter_symbol(filter, symbol.name);
}

static struct known_place *know(struct explainer *ex, struct pdx_place place)
{
	bool added;
	struct known_place *known = pdx_map_insert(&ex->places, &place, &added);

	if (known && added)
		known->selected = is_selected(ex, place);
	return known;
}

static enum pdx_status collect_entries(struct explainer *ex, struct pdx_error *err)
{
	size_t left = ex->tally->counts.count;

	if (!pdx_vec_reserve(&ex->profile->entries, left) ||
	    !pdx_map_reserve(&ex->places, PDX_MIN(left, USUAL_PLACES)))
		return pdx_fail_memory(err);
	pdx_map_each (struct pdx_tally_count, count, &ex->tally->counts) {
		const struct pdx_tally_key *key = &count->key;

		if (--left >= LOOK_AHEAD)
			pdx_map_prefetch(&ex->places, &count[LOOK_AHEAD].key.place);
		if (event_number(ex, key->context) == PDX_NOT_CHOSEN)
			continue;

		struct known_place *known = know(ex, key->place);

		if (!known)
			return pdx_fail_memory(err);
		if (!known->selected)
			continue;

		struct pdx_entry entry = { key->context, pdx_map_index(&ex->places, known),
					   key->stack, count->count, count->weight };

		if (!pdx_vec_push(&ex->profile->entries, entry))
			return pdx_fail_memory(err);
		known->used = true;
		ex->context_numbers[key->context] = 0;
		if (key->stack != PDX_NO_STACK)
			ex->stack_numbers[key->stack] = 0;
	}
	return PDX_OK;
}

/* Callers come before their callees, so one pass backwards finds all that are used. */
static enum pdx_status collect_stacks(struct explainer *ex, struct pdx_error *err)
{
	const struct pdx_map *stacks = &ex->tally->stacks;

	for (size_t i = stacks->count; i--;) {
		const struct pdx_tally_call *call = pdx_map_at(stacks, i);

		if (ex->stack_numbers[i] != UNUSED && call->caller != PDX_NO_STACK)
			ex->stack_numbers[call->caller] = 0;
	}
	for (size_t i = 0; i < stacks->count; i++) {
		if (ex->stack_numbers[i] == UNUSED)
			continue;

		const struct pdx_tally_call *call = pdx_map_at(stacks, i);
		struct known_place *known = know(ex, call->place);
		struct pdx_stack stack = { .caller = PDX_NO_STACK };

		if (!known)
			return pdx_fail_memory(err);
		known->used = true;
		stack.site = pdx_map_index(&ex->places, known);
		if (call->caller != PDX_NO_STACK)
			stack.caller = ex->stack_numbers[call->caller];
		ex->stack_numbers[i] = (uint32_t)ex->profile->stacks.count;
		if (!pdx_vec_push(&ex->profile->stacks, stack))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static int compare_contexts(const void *left, const void *right)
{
	const struct pdx_context *a = left, *b = right;
	int order = PDX_COMPARE(a->event, b->event);

	order = order ? order : PDX_COMPARE(a->pid, b->pid);
	order = order ? order : PDX_COMPARE(a->tid, b->tid);
	order = order ? order : PDX_COMPARE(a->cpu, b->cpu);
	return order ? order : compare_names(a->comm, b->comm);
}

static enum pdx_status add_contexts(struct explainer *ex, struct pdx_error *err)
{
	const struct pdx_map *contexts = &ex->tally->contexts;
	struct sorted_context *sorted = calloc(contexts->count + 1, sizeof(*sorted));
	enum pdx_status status = PDX_OK;
	uint32_t count = 0;

	if (!sorted)
		return pdx_fail_memory(err);
	for (uint32_t i = 0; i < contexts->count; i++) {
		const struct pdx_tally_context *context = pdx_map_at(contexts, i);

		if (ex->context_numbers[i] == UNUSED)
			continue;
		sorted[count] = (struct sorted_context){ context->key, i };
		sorted[count++].context.event = event_number(ex, i);
	}
	qsort(sorted, count, sizeof(*sorted), compare_contexts);
	for (uint32_t i = 0; i < count && status == PDX_OK; i++) {
		struct pdx_context context = sorted[i].context;

		ex->context_numbers[sorted[i].number] = i;
		status = pdx_intern_known(&ex->profile->strings, context.comm, &context.comm, err);
		if (status == PDX_OK && !pdx_vec_push(&ex->profile->contexts, context))
			status = pdx_fail_memory(err);
	}
	free(sorted);
	return status;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct pdx_binary *a = *(const struct pdx_binary *const *)left;
	const struct pdx_binary *b = *(const struct pdx_binary *const *)right;
	int order = compare_names(a->path, b->path);

	order = order ? order : compare_names(a->build_id, b->build_id);
	return order ? order : PDX_COMPARE(a->index, b->index);
}

enum { BY_BINARY, BY_ADDRESS, BY_MODE, PLACE_LEVELS };

static uint64_t place_key(const void *item, unsigned level)
{
	const struct sorted_place *sorted = item;

	if (level == BY_MODE)
		return (uint64_t)sorted->place.bits << 1 | sorted->place.ends_call;
	return level == BY_BINARY ? sorted->rank : sorted->place.address;
}

static enum pdx_status add_sites(struct explainer *ex, const uint32_t *ranks, struct pdx_error *err)
{
	struct pdx_site_namer namer = { .profile = ex->profile, .details = ex->profile->details };
	struct sorted_place *sorted = calloc(ex->places.count + 1, sizeof(*sorted));
	enum pdx_status status = PDX_OK;
	uint32_t count = 0;

	if (!sorted)
		return pdx_fail_memory(err);
	for (uint32_t i = 0; i < ex->places.count; i++) {
		const struct known_place *known = pdx_map_at(&ex->places, i);
		uint32_t rank = binary_of(ex, known->key) ? ranks[known->key.binary] : UINT32_MAX;

		if (known->used)
			sorted[count++] = (struct sorted_place){ rank, i, known->key };
	}
	if (!pdx_sort(sorted, count, sizeof(*sorted), PLACE_LEVELS, place_key) ||
	    !pdx_vec_reserve(&ex->profile->sites, count))
		status = pdx_fail_memory(err);
	for (uint32_t i = 0; i < count && status == PDX_OK; i++) {
		struct known_place *known = pdx_map_at(&ex->places, sorted[i].number);

		known->site = i;
		status = pdx_site_add(&namer, binary_of(ex, known->key), known->key, err);
		if (i % 1024 == 1023)
			pdx_progress(&ex->tally->recording->progress, "naming", i, count);
	}
	free(sorted);
	if (status != PDX_OK || !(ex->profile->details & PDX_DETAIL_INSN))
		return status;
	return pdx_sites_decode(ex->profile, ex->binaries.items, ex->tally->request->threads, err);
}

/* Keeps what is amiss with a binary. Versions of JIT code share a name, and are kept once. */
static enum pdx_status add_binary(struct pdx_profile *profile, const struct pdx_binary *binary,
				  bool has_sites, struct pdx_error *err)
{
	struct pdx_profile_binary kept = {
		.state = binary->state,
		.lacks_code = !binary->has_code,
		.lacks_symbols = !binary->has_symbols,
	};
	struct pdx_strings *strings = &profile->strings;
	bool has_frames = has_sites && binary->image && profile->details & PDX_DETAIL_FRAMES;
	const char *debug_problem = has_frames ? pdx_image_debug_problem(binary->image) : NULL;

	if (binary->state == PDX_BINARY_VERIFIED && !binary->problem && !debug_problem)
		return PDX_OK;
	PDX_TRY(pdx_intern_known(strings, binary->path, &kept.dso, err));
	PDX_TRY(pdx_intern_known(strings, binary->build_id, &kept.build_id, err));
	PDX_TRY(pdx_intern_known(strings, binary->problem, &kept.problem, err));
	PDX_TRY(pdx_intern_known(strings, binary->remedy, &kept.remedy, err));
	PDX_TRY(pdx_intern_known(strings, debug_problem, &kept.debug_problem, err));

	if (profile->binaries.count) {
		struct pdx_profile_binary *last = pdx_vec_last(&profile->binaries);

		if (last->dso == kept.dso && last->build_id == kept.build_id) {
			if (kept.state > last->state)
				*last = kept;
			return PDX_OK;
		}
	}
	return pdx_vec_push(&profile->binaries, kept) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status add_sites_and_binaries(struct explainer *ex, struct pdx_error *err)
{
	size_t count = ex->binaries.count;
	const struct pdx_binary **sorted = calloc(count + 1, sizeof(*sorted));
	uint32_t *ranks = new_numbers(count);
	bool *has_sites = calloc(count + 1, sizeof(*has_sites));
	enum pdx_status status = sorted && ranks && has_sites ? PDX_OK : pdx_fail_memory(err);

	if (status == PDX_OK) {
		for (size_t i = 0; i < count; i++)
			sorted[i] = ex->binaries.items[i];
		qsort(sorted, count, sizeof(*sorted), compare_binaries);
		for (uint32_t i = 0; i < count; i++)
			ranks[sorted[i]->index] = i;
		status = add_sites(ex, ranks, err);
		pdx_vec_each (site, &ex->profile->sites)
			if (site->binary < count)
				has_sites[site->binary] = true;
	}
	for (size_t i = 0; i < count && status == PDX_OK; i++)
		status = add_binary(ex->profile, sorted[i], has_sites[sorted[i]->index], err);
	free(sorted);
	free(ranks);
	free(has_sites);
	return status;
}

static uint32_t site_number(const struct explainer *ex, uint32_t place)
{
	const struct known_place *known = pdx_map_at(&ex->places, place);

	return known->site;
}

static void renumber(struct explainer *ex)
{
	pdx_vec_each (stack, &ex->profile->stacks)
		stack->site = site_number(ex, stack->site);
	pdx_vec_each (entry, &ex->profile->entries) {
		entry->context = ex->context_numbers[entry->context];
		entry->site = site_number(ex, entry->site);
		if (entry->stack != PDX_NO_STACK)
			entry->stack = ex->stack_numbers[entry->stack];
	}
}

static enum pdx_status explain(struct explainer *ex, struct pdx_error *err)
{
	struct pdx_resolver *resolver = ex->tally->recording->resolver;

	if (!ex->context_numbers || !ex->stack_numbers)
		return pdx_fail_memory(err);
	for (size_t i = 0, count = pdx_resolver_binary_count(resolver); i < count; i++)
		if (!pdx_vec_push(&ex->binaries, pdx_resolver_binary_at(resolver, i)))
			return pdx_fail_memory(err);
	PDX_TRY(collect_entries(ex, err));
	PDX_TRY(collect_stacks(ex, err));
	PDX_TRY(add_contexts(ex, err));
	PDX_TRY(add_sites_and_binaries(ex, err));
	renumber(ex);
	return PDX_OK;
}

enum pdx_status pdx_tally_explain(const struct pdx_tally *tally, const uint32_t *event_numbers,
				  struct pdx_profile *profile, struct pdx_error *err)
{
	struct explainer ex = {
		.tally = tally,
		.event_numbers = event_numbers,
		.profile = profile,
		.places = PDX_MAP(struct known_place),
		.context_numbers = new_numbers(tally->contexts.count),
		.stack_numbers = new_numbers(tally->stacks.count),
	};
	enum pdx_status status = explain(&ex, err);

	pdx_vec_fini(&ex.binaries);
	pdx_map_fini(&ex.places);
	free(ex.context_numbers);
	free(ex.stack_numbers);
	return status;
}
