/* Chooses what counts as work, and in whose name: a guest instruction's, or the runtime's. */
#include "analysis/lifted/lifted.h"

#include "analysis/lifted/lists.h"

/* Where Linux threads sleep, poll or yield: in the C library, and in the kernel. */
#define LINUX_WAITS \
	"futex|nanosleep|(cond|sem|barrier|lll_lock)_(timed|clock)?wait|epoll_p?wait|" \
	"ep_poll|sched_yield|(^|_)(p?poll|p?select6?|u?sleep|wait4|waitpid|waitid|sigsuspend|" \
	"sigtimedwait)(64)?$|^(__)?schedule($|_timeout|_hrtimeout)|finish_task_switch"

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
	const struct pdx_guest_place *caller; /* NULL if there is none */
	const struct pdx_site *callee;	      /* NULL if that is the stack's own call */
};

struct runtime_call {
	struct runtime_call_key {
		const struct pdx_guest_place *caller;
		const char *callee;
	} key;
	uint64_t count;
};

struct builder {
	struct pdx_lifted *lifted;
	const struct pdx_profile *profile;
	const struct pdx_lifted_request *request;
	struct pdx_lifted_lists lists;
	struct pdx_pattern linux_waits;
	uint64_t *site_work;		/* over the chosen threads; 0 for a wait */
	struct guest_call *guest_calls; /* by stack */
	struct pdx_map threads, lifted_dsos;
	struct pdx_arena scratch;
};

static void builder_fini(struct builder *builder)
{
	pdx_lifted_lists_fini(&builder->lists);
	pdx_pattern_fini(&builder->linux_waits);
	pdx_map_fini(&builder->threads);
	pdx_map_fini(&builder->lifted_dsos);
	pdx_arena_fini(&builder->scratch);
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

	return thread_of(builder, context, &thread) && pdx_map_find(&builder->threads, &thread);
}

/* NULL outside lifted code. */
static const struct pdx_guest_place *place_of(const struct builder *builder, size_t site)
{
	const struct pdx_guest_place *place = builder->profile->guest->places[site];

	return place->lifted ? place : NULL;
}

static void find_guest_calls(struct builder *builder)
{
	const struct pdx_profile *profile = builder->profile;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct pdx_stack *stack = &profile->stacks.items[i];
		struct guest_call *call = &builder->guest_calls[i];

		call->caller = place_of(builder, stack->site);
		if (call->caller || stack->caller == PDX_NO_STACK)
			continue;
		*call = builder->guest_calls[stack->caller];
		if (!call->callee)
			call->callee = &profile->sites.items[stack->site];
	}
}

static struct guest_call guest_call_of(const struct builder *builder, const struct pdx_entry *entry)
{
	return entry->stack == PDX_NO_STACK ? (struct guest_call){ 0 }
					    : builder->guest_calls[entry->stack];
}

/* Chooses the threads that ran lifted code, or all if none did. False if memory ran out. */
static bool choose_threads(struct builder *builder, bool all)
{
	pdx_vec_each (entry, &builder->profile->entries) {
		struct thread_key thread;

		if (thread_of(builder, entry->context, &thread) &&
		    (all || place_of(builder, entry->site) ||
		     guest_call_of(builder, entry).caller) &&
		    !pdx_map_insert(&builder->threads, &thread, NULL))
			return false;
	}
	return all || builder->threads.count || choose_threads(builder, true);
}

static bool is_wait(const struct builder *builder, size_t site)
{
	const struct pdx_pattern *waits = builder->request->waits;
	const char *symbol = builder->profile->sites.items[site].symbol;

	/* The default waits apply only outside lifted code: a guest may have its own "poll". */
	if (!waits && !place_of(builder, site))
		waits = &builder->linux_waits;
	return waits && symbol && pdx_pattern_match_name(waits, symbol);
}

static void count_work(struct builder *builder)
{
	const struct pdx_profile *profile = builder->profile;
	uint64_t *work = builder->site_work;

	pdx_vec_each (entry, &profile->entries)
		if (is_chosen(builder, entry->context))
			add(&work[entry->site], entry->count);
	for (size_t i = 0; i < profile->sites.count; i++) {
		add(&builder->lifted->samples, work[i]);
		if (work[i] && is_wait(builder, i))
			work[i] = 0;
		add(&builder->lifted->work, work[i]);
	}
	pdx_vec_each (edge, &profile->edges)
		builder->lifted->calls_runtime |= edge->kind != PDX_INSN_RETURN &&
						  place_of(builder, edge->from) && work[edge->to] &&
						  !place_of(builder, edge->to);
}

/* Charges the work outside lifted code to the innermost guest instruction on its stack. */
static bool add_runtime(struct builder *builder)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map calls = PDX_MAP(struct runtime_call);

	pdx_vec_each (entry, &builder->profile->entries) {
		struct guest_call call = guest_call_of(builder, entry);

		if (!call.caller || place_of(builder, entry->site) ||
		    !builder->site_work[entry->site] || !is_chosen(builder, entry->context))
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
		if (!pdx_lifted_add_call(&builder->lists, call->key.caller, call->key.callee,
					 call->count))
			return false;
	return true;
}

static bool add_executions(struct builder *builder)
{
	const struct pdx_guest_code *code = builder->lifted->code;

	for (size_t i = 0; i < code->execution_count; i++)
		if (!is_wait(builder, code->executions[i].site) &&
		    !pdx_lifted_add_executions(&builder->lists, &code->executions[i]))
			return false;
	return true;
}

static bool add_outside(struct builder *builder, const struct pdx_site *site, uint64_t count)
{
	const char *name = site->symbol ? site->symbol : PDX_UNKNOWN;

	if (pdx_map_find(&builder->lifted_dsos, &site->dso))
		name = pdx_arena_printf(&builder->scratch, "(runtime) %s", name);
	return name && pdx_lifted_add_outside(&builder->lists, name, count);
}

static bool add_sites(struct builder *builder)
{
	const struct pdx_site *sites = builder->profile->sites.items;

	for (size_t i = 0; i < builder->profile->sites.count; i++)
		if (place_of(builder, i) &&
		    !pdx_map_insert(&builder->lifted_dsos, &sites[i].dso, NULL))
			return false;
	for (size_t i = 0; i < builder->profile->sites.count; i++) {
		const struct pdx_guest_place *place = place_of(builder, i);
		const struct pdx_site *host = builder->request->annotate ? &sites[i] : NULL;
		uint64_t count = builder->site_work[i];

		if (count && !(place ? pdx_lifted_add_place(&builder->lists, place, host, count)
				     : add_outside(builder, &sites[i], count)))
			return false;
	}
	return true;
}

static bool fill_lists(struct builder *builder)
{
	const struct pdx_profile *profile = builder->profile;

	builder->site_work =
		pdx_arena_alloc(&builder->scratch, profile->sites.count + 1, sizeof(uint64_t));
	builder->guest_calls = pdx_arena_alloc(&builder->scratch, profile->stacks.count + 1,
					       sizeof(struct guest_call));
	if (!builder->site_work || !builder->guest_calls)
		return false;
	find_guest_calls(builder);
	if (!choose_threads(builder, builder->request->all_threads))
		return false;
	builder->lifted->threads = builder->threads.count;
	count_work(builder);
	return add_runtime(builder) && add_executions(builder) && add_sites(builder) &&
	       pdx_lifted_publish(&builder->lists);
}

enum pdx_status pdx_lifted_build(struct pdx_lifted *lifted, const struct pdx_profile *profile,
				 const struct pdx_lifted_request *request, struct pdx_error *err)
{
	PDX_CLEANUP(builder_fini)
	struct builder builder = {
		.lifted = lifted,
		.profile = profile,
		.request = request,
		.lists = pdx_lifted_lists_for(lifted),
		.threads = PDX_MAP(struct thread),
		.lifted_dsos = PDX_MAP(struct dso),
	};

	*lifted = (struct pdx_lifted){ .code = profile->guest };
	if (profile->events.count) {
		lifted->event = profile->events.items->name;
		lifted->traced = profile->events.items->traced;
	}
	PDX_TRY(pdx_pattern_compile(&builder.linux_waits, LINUX_WAITS, "the list of waits", err));
	if (!fill_lists(&builder))
		return pdx_fail_memory(err);
	return pdx_pattern_status(request->waits ? request->waits : &builder.linux_waits, err);
}

void pdx_lifted_fini(struct pdx_lifted *lifted)
{
	for (size_t i = 0; i < PDX_LIFTED_LISTS; i++)
		pdx_vec_fini(&lifted->lists[i]);
	pdx_vec_fini(&lifted->hosts);
	pdx_strings_fini(&lifted->strings);
	*lifted = (struct pdx_lifted){ 0 };
}
