/*
 * From counts to a profile. Each distinct address is named once, and only if a count that the
 * filters keep refers to it. Sorting makes the result independent of the order of counting.
 */
#include "profile/build/address_set.h"
#include "profile/build/site.h"

#define UNUSED UINT32_MAX

struct sorted_context {
	struct pdx_context context;
	uint32_t number;
};

/* Until the end, the profile's entries hold numbers of the counter's contexts and stacks, and
 * places of addresses. */
struct namer {
	struct pdx_counter *counter;
	struct pdx_profile *profile;
	PDX_VEC(const struct pdx_binary *) binaries, sorted_binaries;
	uint32_t *ranks; /* of the binaries in that order */
	struct pdx_address_set addresses;
	bool selects_code;
	uint32_t *context_numbers, *stack_numbers; /* in the profile, or UNUSED */
	uint32_t *event_numbers; /* likewise: of the trace, then of the capture's events */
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

static const struct pdx_binary *binary_of(const struct namer *namer, struct pdx_image_address at)
{
	return at.binary < namer->binaries.count ? namer->binaries.items[at.binary] : NULL;
}

static uint32_t event_number(const struct namer *namer, uint32_t context)
{
	const struct pdx_context *counted = pdx_map_at(&namer->counter->contexts, context);

	return namer->event_numbers[counted->event == PDX_TRACE_EVENT ? 0 : counted->event + 1];
}

static bool is_selected(const struct namer *namer, struct pdx_image_address at)
{
	const struct pdx_filter *filter = &namer->counter->query->filter;
	const struct pdx_binary *binary = binary_of(namer, at);
	struct pdx_symbol symbol;
	bool named = filter->symbols.count && binary && binary->image &&
		     pdx_image_symbol(binary->image, at.address, &symbol);

	return pdx_filter_code(filter, binary ? binary->path : NULL, named ? symbol.name : NULL);
}

struct known_address {
	uint32_t place;
	bool selected; /* by --dsos and --symbols */
};

/* False if memory ran out. */
static inline bool know(struct namer *namer, struct pdx_image_address at,
			struct known_address *known)
{
	if (!pdx_address_set_place(&namer->addresses, at, &known->place))
		return false;

	struct pdx_address_line *line = pdx_line_of_place(&namer->addresses, known->place);
	uint64_t bit = pdx_bit_of_place(known->place);

	if (namer->selects_code && !(line->judged & bit)) {
		line->judged |= bit;
		line->selected |= is_selected(namer, at) ? bit : 0;
	}
	known->selected = !namer->selects_code || line->selected & bit;
	return true;
}

/* These two return false if memory ran out. */
static inline bool collect_entry(struct namer *namer, struct pdx_image_address at,
				 struct pdx_entry entry)
{
	struct known_address known;

	if (event_number(namer, entry.context) == UNUSED)
		return true;
	if (!know(namer, at, &known))
		return false;
	if (!known.selected)
		return true;
	entry.site = known.place;
	pdx_address_set_add(&namer->addresses, known.place);
	namer->context_numbers[entry.context] = 0;
	if (entry.stack != PDX_NO_STACK)
		namer->stack_numbers[entry.stack] = 0;
	return pdx_vec_push(&namer->profile->entries, entry);
}

static bool collect_insn(void *namer, struct pdx_image_address at, uint32_t context, uint64_t count)
{
	return collect_entry(namer, at,
			     (struct pdx_entry){ context, 0, PDX_NO_STACK, count, count });
}

static enum pdx_status collect_entries(struct namer *namer, struct pdx_error *err)
{
	struct pdx_counter *counter = namer->counter;

	if (!pdx_vec_reserve(&namer->profile->entries,
			     counter->entries.count +
				     pdx_block_counts_insn_count(&counter->blocks)))
		return pdx_fail_memory(err);
	pdx_map_each (struct pdx_counted_entry, counted, &counter->entries)
		if (!collect_entry(namer, counted->key.at,
				   (struct pdx_entry){ counted->key.context, 0, counted->key.stack,
						       counted->count, counted->weight }))
			return pdx_fail_memory(err);
	return pdx_block_counts_spread(&counter->blocks, namer->ranks, namer->binaries.count,
				       collect_insn, namer)
		       ? PDX_OK
		       : pdx_fail_memory(err);
}

static enum pdx_status collect_edges(struct namer *namer, struct pdx_error *err)
{
	pdx_map_each (struct pdx_counted_edge, counted, &namer->counter->edges) {
		const struct pdx_edge_key *key = &counted->key;
		struct known_address from, to;

		if (!know(namer, key->from, &from) || !know(namer, key->to, &to))
			return pdx_fail_memory(err);

		struct pdx_profile_edge edge = { key->context,
						 from.place,
						 to.place,
						 key->kind,
						 counted->count,
						 counted->outcomes,
						 (uint32_t)key->callers };

		if (!from.selected && !to.selected)
			continue;
		if (!pdx_vec_push(&namer->profile->edges, edge))
			return pdx_fail_memory(err);
		pdx_address_set_add(&namer->addresses, from.place);
		pdx_address_set_add(&namer->addresses, to.place);
		if (key->callers)
			namer->stack_numbers[key->callers - 1] = 0;
		namer->context_numbers[key->context] = 0;
	}
	return PDX_OK;
}

/* Callers come before their callees, so one pass backwards finds all that are used. */
static enum pdx_status collect_stacks(struct namer *namer, struct pdx_error *err)
{
	const struct pdx_tree_node *stacks = namer->counter->stacks.nodes.items;
	size_t count = namer->counter->stacks.nodes.count;

	for (size_t i = count; i--;)
		if (namer->stack_numbers[i] != UNUSED && stacks[i].parent != PDX_NO_STACK)
			namer->stack_numbers[stacks[i].parent] = 0;
	for (size_t i = 0; i < count; i++) {
		if (namer->stack_numbers[i] == UNUSED)
			continue;

		const struct pdx_image_address *call =
			pdx_map_at(&namer->counter->calls, stacks[i].label);
		struct known_address known;
		struct pdx_stack stack = { .caller = PDX_NO_STACK };

		if (!know(namer, *call, &known))
			return pdx_fail_memory(err);
		pdx_address_set_add(&namer->addresses, known.place);
		stack.site = known.place;
		if (stacks[i].parent != PDX_NO_STACK)
			stack.caller = namer->stack_numbers[stacks[i].parent];
		namer->stack_numbers[i] = (uint32_t)namer->profile->stacks.count;
		if (!pdx_vec_push(&namer->profile->stacks, stack))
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
	order = order ? order : PDX_COMPARE(a->stack_end, b->stack_end);
	order = order ? order : PDX_COMPARE(a->wait, b->wait);
	order = order ? order : PDX_COMPARE(a->quantity, b->quantity);
	order = order ? order : PDX_COMPARE(a->memory, b->memory);
	order = order ? order : PDX_COMPARE(a->latency, b->latency);
	return order ? order : compare_names(a->comm, b->comm);
}

static enum pdx_status add_contexts(struct namer *namer, struct pdx_error *err)
{
	const struct pdx_map *contexts = &namer->counter->contexts;
	struct sorted_context *sorted = calloc(contexts->count + 1, sizeof(*sorted));
	enum pdx_status status = PDX_OK;
	uint32_t count = 0;

	if (!sorted)
		return pdx_fail_memory(err);
	for (uint32_t i = 0; i < contexts->count; i++) {
		const struct pdx_context *context = pdx_map_at(contexts, i);

		if (namer->context_numbers[i] == UNUSED)
			continue;
		sorted[count] = (struct sorted_context){ *context, i };
		sorted[count++].context.event = event_number(namer, i);
	}
	qsort(sorted, count, sizeof(*sorted), compare_contexts);
	for (uint32_t i = 0; i < count && status == PDX_OK; i++) {
		struct pdx_context context = sorted[i].context;

		namer->context_numbers[sorted[i].number] = i;
		status = pdx_intern_known(&namer->profile->strings, context.comm, &context.comm,
					  err);
		if (status == PDX_OK && !pdx_vec_push(&namer->profile->contexts, context))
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
	for (size_t i = 0; !order && i < PDX_COUNT(a->version); i++)
		order = PDX_COMPARE(a->version[i], b->version[i]);
	return order ? order : PDX_COMPARE(a->index, b->index);
}

/* False if memory ran out. */
static bool rank_binaries(struct namer *namer)
{
	struct pdx_resolver *resolver = namer->counter->recording->resolver;
	size_t count = pdx_resolver_binary_count(resolver);

	for (size_t i = 0; i < count; i++) {
		const struct pdx_binary *binary = pdx_resolver_binary_at(resolver, i);

		if (!pdx_vec_push(&namer->binaries, binary) ||
		    !pdx_vec_push(&namer->sorted_binaries, binary))
			return false;
	}
	pdx_vec_sort(&namer->sorted_binaries, compare_binaries);
	namer->ranks = new_numbers(count);
	for (uint32_t i = 0; namer->ranks && i < count; i++)
		namer->ranks[namer->sorted_binaries.items[i]->index] = i;
	return namer->ranks;
}

static enum pdx_status add_sites(struct namer *namer, struct pdx_error *err)
{
	struct pdx_address_set *addresses = &namer->addresses;
	struct pdx_profile *profile = namer->profile;
	struct known_address known;

	if (!pdx_address_set_sort(addresses, namer->ranks, namer->binaries.count))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_sites_name(profile, addresses->sorted.items, addresses->sorted.count,
			       namer->counter, err));
	for (size_t i = 0; namer->selects_code && i < addresses->sorted.count; i++) {
		if (!know(namer, addresses->sorted.items[i], &known))
			return pdx_fail_memory(err);
		profile->sites.items[i].unselected = !known.selected;
	}
	if (!(profile->details & PDX_DETAIL_INSN))
		return PDX_OK;
	return pdx_sites_decode(profile, namer->binaries.items,
				pdx_resolver_disassembler(namer->counter->recording->resolver),
				namer->counter->query->threads, err);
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

static enum pdx_status add_binaries(struct namer *namer, struct pdx_error *err)
{
	size_t count = namer->binaries.count;
	const struct pdx_binary **sorted = namer->sorted_binaries.items;
	bool *has_sites = calloc(count + 1, sizeof(*has_sites));
	enum pdx_status status = PDX_OK;

	if (!has_sites)
		return pdx_fail_memory(err);
	pdx_map_each (struct pdx_address_line, line, &namer->addresses.lines)
		if (line->members && line->key.binary < count)
			has_sites[line->key.binary] = true;
	for (size_t i = 0; i < count && status == PDX_OK; i++)
		status = add_binary(namer->profile, sorted[i], has_sites[sorted[i]->index], err);
	free(has_sites);
	return status;
}

static void renumber(struct namer *namer)
{
	pdx_vec_each (stack, &namer->profile->stacks)
		stack->site = pdx_address_set_number(&namer->addresses, stack->site);
	pdx_vec_each (edge, &namer->profile->edges) {
		edge->context = namer->context_numbers[edge->context];
		edge->from = pdx_address_set_number(&namer->addresses, edge->from);
		edge->to = pdx_address_set_number(&namer->addresses, edge->to);
		if (edge->callers)
			edge->callers = namer->stack_numbers[edge->callers - 1] + 1;
	}
	pdx_vec_each (entry, &namer->profile->entries) {
		entry->context = namer->context_numbers[entry->context];
		entry->site = pdx_address_set_number(&namer->addresses, entry->site);
		if (entry->stack != PDX_NO_STACK)
			entry->stack = namer->stack_numbers[entry->stack];
	}
}

static enum pdx_status name_all(struct namer *namer, struct pdx_error *err)
{
	if (!namer->context_numbers || !namer->stack_numbers || !namer->event_numbers ||
	    !rank_binaries(namer))
		return pdx_fail_memory(err);
	for (uint32_t i = 0; i < namer->profile->events.count; i++) {
		const struct pdx_event *recorded = namer->profile->events.items[i].recorded;

		namer->event_numbers[recorded ? recorded->index + 1 : 0] = i;
	}
	PDX_TRY(collect_entries(namer, err));
	PDX_TRY(collect_edges(namer, err));
	PDX_TRY(collect_stacks(namer, err));
	PDX_TRY(add_contexts(namer, err));
	PDX_TRY(add_sites(namer, err));
	PDX_TRY(add_binaries(namer, err));
	renumber(namer);
	return PDX_OK;
}

enum pdx_status pdx_name_counts(struct pdx_counter *counter, struct pdx_error *err)
{
	struct namer namer = {
		.counter = counter,
		.profile = &counter->query->profile,
		.event_numbers =
			new_numbers(pdx_capture_info(counter->recording->capture)->event_count + 1),
		.selects_code = pdx_filter_has_code(&counter->query->filter),
		.context_numbers = new_numbers(counter->contexts.count),
		.stack_numbers = new_numbers(counter->stacks.nodes.count),
	};
	enum pdx_status status = name_all(&namer, err);

	pdx_vec_fini(&namer.binaries);
	pdx_vec_fini(&namer.sorted_binaries);
	free(namer.ranks);
	pdx_address_set_fini(&namer.addresses);
	free(namer.context_numbers);
	free(namer.stack_numbers);
	free(namer.event_numbers);
	return status;
}
