#include "analysis/lifted/lifted.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/lifted/executions.h"

#define ENTRY_NAME "(function entry/block)"
#define NO_SOURCE_NAME "(source missing)"
#define NO_ADDRESS_NAME "(no address)"
#define NO_MNEMONIC_NAME "(no mnemonic)"

/* Where Linux threads sleep, poll or yield: in the C library, and in the kernel. */
#define LINUX_WAITS \
	"futex|nanosleep|(cond|sem|barrier|lll_lock)_(timed|clock)?wait|epoll_p?wait|" \
	"ep_poll|sched_yield|(^|_)(p?poll|p?select6?|u?sleep|wait4|waitpid|waitid|sigsuspend|" \
	"sigtimedwait)(64)?$|^(__)?schedule($|_timeout|_hrtimeout)|finish_task_switch"

struct row_key {
	uint64_t list;
	const char *name;
	const char *overlay; /* the function, where that tells equal addresses apart */
	const char *callee;
};

struct row {
	struct row_key key;
	struct pdx_lifted_row row;
};

struct thread {
	struct thread_key {
		uint32_t event;
		int32_t pid, tid;
	} key;
};

struct dso {
	const char *key;
};

/* The innermost call on a stack that lifted code made. */
struct guest_call {
	const struct pdx_attribution *caller; /* NULL if there is none */
	const struct pdx_site *callee;	      /* NULL if that is the stack's own call */
};

struct runtime_call {
	struct runtime_call_key {
		const struct pdx_attribution *caller;
		const char *callee;
	} key;
	uint64_t count;
};

struct builder {
	struct pdx_lifted *lifted;
	const struct pdx_profile *profile;
	const struct pdx_lifted_request *request;
	struct pdx_survey survey;
	struct pdx_pattern linux_waits;
	uint64_t *site_counts;
	bool *waiting; /* by site */
	PDX_VEC(struct pdx_attribution) attributions;
	uint32_t *site_attributions;	/* 1 + an index into those; 0 outside lifted code */
	struct guest_call *guest_calls; /* by stack */
	struct pdx_map rows, threads, lifted_dsos;
	struct pdx_arena scratch;
};

static void builder_fini(struct builder *builder)
{
	pdx_survey_fini(&builder->survey);
	pdx_pattern_fini(&builder->linux_waits);
	pdx_vec_fini(&builder->attributions);
	pdx_map_fini(&builder->rows);
	pdx_map_fini(&builder->threads);
	pdx_map_fini(&builder->lifted_dsos);
	pdx_arena_fini(&builder->scratch);
}

static bool allocate(struct builder *builder)
{
	struct pdx_arena *arena = &builder->scratch;
	size_t sites = builder->profile->sites.count + 1,
	       stacks = builder->profile->stacks.count + 1;

	builder->site_counts = pdx_arena_alloc(arena, sites, sizeof(uint64_t));
	builder->waiting = pdx_arena_alloc(arena, sites, sizeof(bool));
	builder->site_attributions = pdx_arena_alloc(arena, sites, sizeof(uint32_t));
	builder->guest_calls = pdx_arena_alloc(arena, stacks, sizeof(struct guest_call));
	return builder->site_counts && builder->waiting && builder->site_attributions &&
	       builder->guest_calls;
}

static void add(uint64_t *sum, uint64_t more)
{
	*sum = pdx_saturating_add(*sum, more);
}

/* False if the context is of another event. */
static bool thread_of(const struct builder *builder, uint32_t context_index, struct thread_key *key)
{
	const struct pdx_context *context = &builder->profile->contexts.items[context_index];

	*key = (struct thread_key){ context->event, context->pid, context->tid };
	return builder->profile->events.items[context->event].name == builder->lifted->event;
}

static bool is_chosen(const struct builder *builder, uint32_t context)
{
	struct thread_key thread;

	return thread_of(builder, context, &thread) &&
	       (!builder->threads.count || pdx_map_find(&builder->threads, &thread));
}

/* Sums each site over the chosen threads, or over all threads before any is chosen. */
static void count_sites(struct builder *builder)
{
	memset(builder->site_counts, 0, builder->profile->sites.count * sizeof(uint64_t));
	pdx_vec_each (entry, &builder->profile->entries)
		if (is_chosen(builder, entry->context))
			add(&builder->site_counts[entry->site], entry->count);
}

/* NULL outside lifted code. */
static struct pdx_attribution *attribution_of(const struct builder *builder, size_t site)
{
	uint32_t number = builder->site_attributions[site];

	return number ? &builder->attributions.items[number - 1] : NULL;
}

/* Like the other functions below that return a bool, it returns false if memory ran out. */
static bool attribute_sites(struct builder *builder)
{
	for (size_t i = 0; i < builder->profile->sites.count; i++) {
		const struct pdx_site *site = &builder->profile->sites.items[i];
		struct pdx_attribution attribution;

		if (!builder->site_counts[i] ||
		    !pdx_attribute_site(&builder->survey, site, &attribution))
			continue;
		if (!pdx_vec_push(&builder->attributions, attribution) ||
		    !pdx_map_insert(&builder->lifted_dsos, &site->dso, NULL))
			return false;
		builder->site_attributions[i] = (uint32_t)builder->attributions.count;
	}
	return true;
}

static void find_guest_calls(struct builder *builder)
{
	const struct pdx_profile *profile = builder->profile;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct pdx_stack *stack = &profile->stacks.items[i];
		struct guest_call *call = &builder->guest_calls[i];

		call->caller = attribution_of(builder, stack->site);
		if (call->caller || stack->caller == PDX_NO_STACK)
			continue;
		*call = builder->guest_calls[stack->caller];
		if (!call->callee)
			call->callee = &profile->sites.items[stack->site];
	}
	pdx_vec_each (edge, &profile->edges)
		builder->lifted->calls_runtime |=
			edge->kind != PDX_INSN_RETURN && attribution_of(builder, edge->from) &&
			builder->site_counts[edge->to] && !attribution_of(builder, edge->to);
}

static struct guest_call guest_call_of(const struct builder *builder, const struct pdx_entry *entry)
{
	return entry->stack == PDX_NO_STACK ? (struct guest_call){ 0 }
					    : builder->guest_calls[entry->stack];
}

/* Chooses the threads that ran lifted code, or all if none did. */
static bool choose_threads(struct builder *builder, bool all)
{
	pdx_vec_each (entry, &builder->profile->entries) {
		struct thread_key thread;

		if (thread_of(builder, entry->context, &thread) &&
		    (all || attribution_of(builder, entry->site) ||
		     guest_call_of(builder, entry).caller) &&
		    !pdx_map_insert(&builder->threads, &thread, NULL))
			return false;
	}
	return all || builder->threads.count || choose_threads(builder, true);
}

static bool add_row(struct builder *builder, enum pdx_lifted_list list, struct pdx_lifted_row more)
{
	const char *name = more.name ? pdx_intern(&builder->lifted->strings, more.name) : NULL;
	bool apart = more.function &&
		     (builder->lifted->lifter->overlays || pdx_equal(more.name, NO_ADDRESS_NAME));
	struct row_key key = { list, name, apart ? more.function : NULL, more.callee };
	struct row *found = name ? pdx_map_insert(&builder->rows, &key, NULL) : NULL;

	if (!found)
		return false;
	found->row.name = name;
	found->row.callee = more.callee;
	add(&found->row.count, more.count);
	add(&found->row.executions, more.executions);
	/* Functions can share an instruction. Name the same one in whatever order they come. */
	if (more.function &&
	    (!found->row.function || strcmp(more.function, found->row.function) < 0)) {
		found->row.function = more.function;
		found->row.instruction = more.instruction;
	}
	return true;
}

static bool add_count(struct builder *builder, enum pdx_lifted_list list, const char *name,
		      uint64_t count, uint64_t executions)
{
	return add_row(
		builder, list,
		(struct pdx_lifted_row){ .name = name, .count = count, .executions = executions });
}

static const char *keep(struct builder *builder, struct pdx_span text)
{
	const char *start = text.start ? text.start : "";

	return pdx_intern_bytes(&builder->lifted->strings, start,
				text.start ? strnlen(start, pdx_span_length(text)) : 0);
}

/* What the lists call a place in the guest. */
struct names {
	const char *function, *kind, *mnemonic;
	const char *address, *instruction; /* NULL if unknown */
};

static bool name_instruction(struct builder *builder, const struct pdx_guest_location *location,
			     struct names *names)
{
	struct pdx_strings *strings = &builder->lifted->strings;
	const char *mnemonic = keep(builder, location->mnemonic);
	const char *operands = keep(builder, location->operands);
	char text[PDX_LONGEST_MATCHED_LINE], other[PDX_KIND_SIZE];

	if (!mnemonic || !operands)
		return false;
	names->kind = names->mnemonic = NO_MNEMONIC_NAME;
	if (!mnemonic[0])
		return true;
	snprintf(text, sizeof(text), "%s%s%s", mnemonic, operands[0] ? " " : "", operands);
	names->mnemonic = mnemonic;
	names->instruction = pdx_intern(strings, text);
	names->kind = pdx_intern(strings, pdx_guest_kind(&builder->lifted->lifter->guest, mnemonic,
							 operands, other));
	return names->instruction && names->kind;
}

static bool name_place(struct builder *builder, const struct pdx_attribution *place,
		       struct names *names)
{
	const struct pdx_guest_location *location = &place->location;
	struct pdx_strings *strings = &builder->lifted->strings;
	const char *bucket = location->kind == PDX_GUEST_PAST_END ? NO_SOURCE_NAME : ENTRY_NAME;
	const char *host = place->frame->function ? place->frame->function : PDX_UNKNOWN;
	char address[32];

	*names = (struct names){ .function = pdx_span_length(location->function)
						     ? keep(builder, location->function)
						     : pdx_intern(strings, host),
				 .kind = bucket,
				 .mnemonic = bucket };
	if (location->has_address) {
		snprintf(address, sizeof(address), "0x%08" PRIx64, location->address);
		if (!(names->address = pdx_intern(strings, address)))
			return false;
	}
	return names->function && (location->kind != PDX_GUEST_INSTRUCTION ||
				   name_instruction(builder, location, names));
}

/* The four lists that a place in the guest is counted in. */
struct place_lists {
	enum pdx_lifted_list kinds, mnemonics, addresses, functions;
};

static const struct place_lists own_lists = { PDX_LIFTED_KINDS, PDX_LIFTED_MNEMONICS,
					      PDX_LIFTED_ADDRESSES, PDX_LIFTED_FUNCTIONS };
static const struct place_lists lists_with_runtime = { PDX_LIFTED_KINDS_WITH_RUNTIME,
						       PDX_LIFTED_MNEMONICS_WITH_RUNTIME,
						       PDX_LIFTED_ADDRESSES_WITH_RUNTIME,
						       PDX_LIFTED_FUNCTIONS_WITH_RUNTIME };

static bool add_place(struct builder *builder, const struct place_lists *lists,
		      const struct names *names, uint64_t count, uint64_t executions)
{
	struct pdx_lifted_row row = { .name = names->address,
				      .count = count,
				      .executions = executions,
				      .function = names->function,
				      .instruction = names->instruction };

	/* The executions of a block are no instruction's. */
	if (pdx_lifter_is_block_level(builder->lifted->lifter))
		executions = 0;
	return add_count(builder, lists->kinds, names->kind, count, executions) &&
	       add_count(builder, lists->mnemonics, names->mnemonic, count, executions) &&
	       add_count(builder, lists->functions, names->function, count, 0) &&
	       (!row.name || add_row(builder, lists->addresses, row));
}

static void note_problems(struct pdx_survey *survey, const struct pdx_attribution *place,
			  uint64_t count)
{
	const struct pdx_guest_location *location = &place->location;
	bool instruction = location->kind == PDX_GUEST_INSTRUCTION;

	if (location->kind == PDX_GUEST_PAST_END && place->file->source->found_at)
		add(&survey->past_end, count);
	if (location->kind == PDX_GUEST_ENTRY && location->part == PDX_ENTRY_NO_COMMENT)
		add(&survey->without_comment, count);
	if (location->miscounted)
		add(&survey->miscounted, count);
	if (instruction && !location->has_address)
		add(&survey->without_address, count);
	if (instruction && !pdx_span_length(location->mnemonic))
		add(&survey->without_mnemonic, count);
	if (place->inlined)
		add(&survey->inlined, count);
}

/* Call it when the address has its row. */
static bool add_host(struct builder *builder, const struct names *names,
		     struct pdx_lifted_host host)
{
	struct row_key key = { PDX_LIFTED_ADDRESSES, names->address,
			       builder->lifted->lifter->overlays ? names->function : NULL, NULL };

	if (!builder->request->annotate || !names->address)
		return true;
	host.row = pdx_map_index(&builder->rows, pdx_map_find(&builder->rows, &key));
	return pdx_vec_push(&builder->lifted->hosts, host);
}

static bool add_lifted(struct builder *builder, const struct pdx_site *site,
		       const struct pdx_attribution *place, uint64_t count)
{
	static const char *const parts[] = {
		[PDX_ENTRY_PROLOGUE] = "prologue",     [PDX_ENTRY_EPILOGUE] = "epilogue",
		[PDX_ENTRY_DISPATCH] = "dispatch",     [PDX_ENTRY_NO_LINE] = "no line",
		[PDX_ENTRY_NO_COMMENT] = "no comment", [PDX_ENTRY_SPECULATED] = "speculated",
	};
	const struct pdx_guest_location *location = &place->location;
	const struct pdx_frame *helper = place->helper;
	struct names names;

	add(&builder->lifted->lifted, count);
	note_problems(&builder->survey, place, count);
	return name_place(builder, place, &names) &&
	       add_place(builder, &own_lists, &names, count, 0) &&
	       add_host(builder, &names,
			(struct pdx_lifted_host){ site, helper ? helper->function : NULL, count,
						  0 }) &&
	       (!builder->lifted->runtime ||
		add_place(builder, &lists_with_runtime, &names, count, 0)) &&
	       add_count(builder, PDX_LIFTED_SHARDS, pdx_base_name(place->file->key), count, 0) &&
	       (location->kind != PDX_GUEST_ENTRY ||
		add_count(builder, PDX_LIFTED_ENTRY, parts[location->part], count, 0)) &&
	       (!helper || add_count(builder, PDX_LIFTED_HELPERS,
				     helper->function ? helper->function : PDX_UNKNOWN, count, 0));
}

static bool add_outside(struct builder *builder, const struct pdx_site *site, uint64_t count)
{
	const char *name = site->symbol ? site->symbol : PDX_UNKNOWN;

	if (pdx_map_find(&builder->lifted_dsos, &site->dso)) {
		if (!site->frame_count && !pdx_ends_with(name, "@plt"))
			add(&builder->survey.without_lines, count);
		name = pdx_arena_printf(&builder->scratch, "(runtime) %s", name);
	}
	return add_count(builder, PDX_LIFTED_OUTSIDE, name, count, 0);
}

static bool is_wait(const struct builder *builder, size_t site)
{
	const struct pdx_pattern *waits = builder->request->waits;
	const char *symbol = builder->profile->sites.items[site].symbol;

	/* The default waits apply only outside lifted code: a guest may have its own "poll". */
	if (!waits && !attribution_of(builder, site))
		waits = &builder->linux_waits;
	return waits && symbol && pdx_pattern_match_name(waits, symbol);
}

static void count_work(struct builder *builder)
{
	for (size_t i = 0; i < builder->profile->sites.count; i++) {
		add(&builder->lifted->samples, builder->site_counts[i]);
		builder->waiting[i] = builder->site_counts[i] && is_wait(builder, i);
		if (!builder->waiting[i])
			add(&builder->lifted->work, builder->site_counts[i]);
	}
}

static bool add_runtime_call(struct builder *builder, const struct runtime_call *call)
{
	struct names names;

	add(&builder->lifted->runtime, call->count);
	return name_place(builder, call->key.caller, &names) &&
	       add_place(builder, &lists_with_runtime, &names, call->count, 0) &&
	       add_row(builder, PDX_LIFTED_RUNTIME_CALLS,
		       (struct pdx_lifted_row){
			       .name = names.address ? names.address : NO_ADDRESS_NAME,
			       .count = call->count,
			       .function = names.function,
			       .instruction = names.instruction,
			       .callee = call->key.callee ? call->key.callee : PDX_UNKNOWN });
}

/* Charges the work outside lifted code to the innermost guest instruction on its stack. */
static bool add_runtime(struct builder *builder)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map calls = PDX_MAP(struct runtime_call);

	pdx_vec_each (entry, &builder->profile->entries) {
		struct guest_call call = guest_call_of(builder, entry);

		if (!call.caller || attribution_of(builder, entry->site) ||
		    builder->waiting[entry->site] || !is_chosen(builder, entry->context))
			continue;
		if (!call.callee)
			call.callee = &builder->profile->sites.items[entry->site];

		struct runtime_call_key key = { call.caller, call.callee->symbol };
		struct runtime_call *found = pdx_map_insert(&calls, &key, NULL);

		if (!found)
			return false;
		add(&found->count, entry->count);
	}
	pdx_map_each (struct runtime_call, call, &calls)
		if (!add_runtime_call(builder, call))
			return false;
	return true;
}

static bool list_hosts(const struct builder *builder, struct pdx_executions *executions)
{
	const struct pdx_profile *profile = builder->profile;
	uint64_t *taken = calloc(profile->sites.count + 1, sizeof(*taken));
	bool listed = taken;

	pdx_vec_each (edge, &profile->edges)
		if (taken && is_chosen(builder, edge->context))
			add(&taken[edge->from], edge->count);
	for (size_t i = 0; listed && i < profile->sites.count; i++) {
		struct pdx_host_instruction host = { &profile->sites.items[i],
						     attribution_of(builder, i),
						     builder->site_counts[i], taken[i], NULL };

		if (host.place && host.place->location.line && host.count && !builder->waiting[i])
			listed = pdx_vec_push(&executions->hosts, host);
	}
	free(taken);
	return listed;
}

static bool add_executions(struct builder *builder)
{
	PDX_CLEANUP(pdx_executions_fini) struct pdx_executions executions = { .has_edges = true };
	struct names names;

	pdx_vec_each (event, &builder->profile->events)
		executions.has_edges &= event->has_edges || event->name != builder->lifted->event;
	if (!list_hosts(builder, &executions) || !pdx_executions_infer(&executions))
		return false;
	pdx_vec_each (guest, &executions.guests)
		if (!name_place(builder, &guest->place, &names) ||
		    !add_place(builder, &own_lists, &names, 0, guest->executions) ||
		    (builder->lifted->runtime &&
		     !add_place(builder, &lists_with_runtime, &names, 0, guest->executions)))
			return false;
	return true;
}

static bool add_sites(struct builder *builder)
{
	for (size_t i = 0; i < builder->profile->sites.count; i++) {
		const struct pdx_site *site = &builder->profile->sites.items[i];
		const struct pdx_attribution *place = attribution_of(builder, i);
		uint64_t count = builder->waiting[i] ? 0 : builder->site_counts[i];

		if (count && !(place ? add_lifted(builder, site, place, count)
				     : add_outside(builder, site, count)))
			return false;
	}
	return true;
}

static int compare_rows(const void *a, const void *b)
{
	const struct pdx_lifted_row *left = a, *right = b;

	if (left->count != right->count)
		return PDX_COMPARE(right->count, left->count);
	if (left->name != right->name)
		return strcmp(left->name, right->name);
	if (left->function != right->function && left->function && right->function)
		return strcmp(left->function, right->function);
	return left->callee && right->callee ? strcmp(left->callee, right->callee) : 0;
}

static int compare_hosts(const void *a, const void *b)
{
	const struct pdx_lifted_host *left = a, *right = b;

	if (left->row != right->row)
		return PDX_COMPARE(left->row, right->row);
	if (left->site->dso != right->site->dso && left->site->dso && right->site->dso)
		return strcmp(left->site->dso, right->site->dso);
	return PDX_COMPARE(left->site->address, right->site->address);
}

static void give_rows_their_hosts(struct builder *builder)
{
	pdx_vec_sort(&builder->lifted->hosts, compare_hosts);
	pdx_vec_each (host, &builder->lifted->hosts) {
		struct row *found = pdx_map_at(&builder->rows, host->row);

		if (!found->row.host_count++)
			found->row.hosts = host;
	}
}

static bool fill_lists(struct builder *builder)
{
	struct pdx_lifted *lifted = builder->lifted;

	if (!attribute_sites(builder))
		return false;
	find_guest_calls(builder);
	if (!choose_threads(builder, builder->request->all_threads))
		return false;
	lifted->threads = builder->threads.count;
	count_sites(builder);
	count_work(builder);
	if (!add_runtime(builder) ||
	    (lifted->traced && builder->request->executions && !add_executions(builder)) ||
	    !add_sites(builder))
		return false;
	give_rows_their_hosts(builder);
	pdx_map_each (struct row, row, &builder->rows)
		if (!pdx_vec_push(&lifted->lists[row->key.list], row->row))
			return false;
	for (size_t i = 0; i < PDX_LIFTED_LISTS; i++)
		pdx_vec_sort(&lifted->lists[i], compare_rows);
	return true;
}

enum pdx_status pdx_lifted_build(struct pdx_lifted *lifted, const struct pdx_profile *profile,
				 const struct pdx_lifted_request *request,
				 struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(builder_fini)
	struct builder builder = {
		.lifted = lifted,
		.profile = profile,
		.request = request,
		.rows = PDX_MAP(struct row),
		.threads = PDX_MAP(struct thread),
		.lifted_dsos = PDX_MAP(struct dso),
	};

	*lifted = (struct pdx_lifted){ 0 };
	if (!allocate(&builder))
		return pdx_fail_memory(err);
	pdx_vec_each (event, &profile->events) {
		if (lifted->event || (request->event && !pdx_equal(event->name, request->event)))
			continue;
		lifted->event = event->name;
		lifted->traced = event->traced;
	}
	count_sites(&builder);
	/* A shard may be on the stacks without a sample of its own. */
	pdx_vec_each (stack, &profile->stacks)
		builder.site_counts[stack->site] = PDX_MAX(builder.site_counts[stack->site], 1);
	builder.survey =
		(struct pdx_survey){ .profile = profile, .site_counts = builder.site_counts };
	PDX_TRY(pdx_survey_take(&builder.survey, lifted, request, err));
	PDX_TRY(pdx_pattern_compile(&builder.linux_waits, LINUX_WAITS, "the list of waits", err));
	if (!fill_lists(&builder))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_pattern_status(request->waits ? request->waits : &builder.linux_waits, err));
	/* After a failed match, the diagnostics would blame the sources. Explaining matches too. */
	PDX_TRY(pdx_lifter_status(lifted->lifter, err));
	PDX_TRY(pdx_survey_explain(&builder.survey, lifted, request->resolver, diags, err));
	return pdx_lifter_status(lifted->lifter, err);
}

void pdx_lifted_fini(struct pdx_lifted *lifted)
{
	for (size_t i = 0; i < PDX_LIFTED_LISTS; i++)
		pdx_vec_fini(&lifted->lists[i]);
	pdx_vec_fini(&lifted->hosts);
	pdx_lifter_free(lifted->detected);
	pdx_strings_fini(&lifted->strings);
	*lifted = (struct pdx_lifted){ 0 };
}
