#include "export/perfetto/calls.h"

struct pdx_sliced_function {
	struct pdx_resolved_address resolved; /* only its binary and symbol */
	struct pdx_perfetto_label label;      /* zero until it is drawn */
	const char *name, *category;
	bool selected;
};

struct known_function {
	struct function_key {
		const struct pdx_binary *binary;
		const char *name;
	} key;
	struct pdx_sliced_function *function;
};

/* One branch at work on one thread's slices. */
struct step {
	struct pdx_slicer *slicer;
	struct pdx_slices *slices;
	const struct pdx_pt_event *event;
	uint64_t time;
};

/* What is returned from here on is NULL if memory ran out. */
static struct pdx_sliced_function *function_named(struct pdx_slicer *slicer,
						  const struct pdx_resolved_address *resolved,
						  const char *name, const char *category)
{
	if (!slicer->functions.entry_size)
		slicer->functions = PDX_MAP(struct known_function);

	struct function_key key = { resolved->binary, name };
	struct known_function *known = pdx_map_insert(&slicer->functions, &key, NULL);

	if (!known || known->function)
		return known ? known->function : NULL;
	known->function = pdx_arena_new(&slicer->arena, struct pdx_sliced_function);
	if (known->function)
		*known->function = (struct pdx_sliced_function){
			.resolved = { .binary = resolved->binary, .symbol = resolved->symbol },
			.name = name,
			.category = category,
			.selected = pdx_filter_code(slicer->filter, category, name),
		};
	return known->function;
}

static inline struct pdx_sliced_function *function_at(const struct step *step, uint64_t ip)
{
	struct pdx_slicer *slicer = step->slicer;
	struct pdx_resolved_address *resolved =
		pdx_resolve_address(slicer->addresses, step->event->task, ip, step->event->time);

	if (PDX_UNLIKELY(resolved && !resolved->memo))
		resolved->memo = function_named(slicer, resolved, pdx_symbol_name(resolved),
						pdx_dso_name(resolved));
	return resolved ? resolved->memo : NULL;
}

/* What stands for a callee that the trace does not show. */
static struct pdx_sliced_function *untraced(const struct step *step, const struct pdx_call *call)
{
	static const struct pdx_resolved_address nowhere;
	const char *name = !call->system			     ? "[untraced]"
			   : call->site == call->return_ip	     ? "[interrupt]"
			   : step->event->branch == PDX_INSN_VMENTRY ? "[guest]"
								     : "[system call]";

	return function_named(step->slicer, &nowhere, name, "untraced");
}

/* Begins the slices of all the thread's stays, once the innermost is known to last long enough. */
static inline void settle(struct pdx_slicer *slicer, struct pdx_slices *slices)
{
	for (; slices->settled < slices->stays.count; slices->settled++) {
		struct pdx_stay *stay = &slices->stays.items[slices->settled];
		struct pdx_sliced_function *function = stay->function;

		stay->drawn = function->selected && slices->drawn < PDX_DEEPEST_SLICE;
		if (!stay->drawn)
			continue;
		if (!function->label.name)
			function->label = pdx_perfetto_label(slicer->trace, function->name,
							     function->category);
		slices->drawn++;
		pdx_perfetto_begin(slicer->trace, slices->track, stay->start, function->label);
	}
}

static void push(const struct step *step, struct pdx_sliced_function *function)
{
	if (!function ||
	    !pdx_vec_push(&step->slices->stays, (struct pdx_stay){ function, step->time, false }))
		step->slicer->trace->out_of_memory = true;
	else if (!step->slicer->min_duration)
		settle(step->slicer, step->slices);
}

static inline void end_stay(const struct step *step, const struct pdx_stay *stay)
{
	struct pdx_slicer *slicer = step->slicer;

	slicer->ended++;
	if (step->time - stay->start < slicer->min_duration) {
		slicer->too_short++;
		return;
	}
	settle(slicer, step->slices);
	if (!stay->drawn) {
		slicer->too_deep++;
		return;
	}
	step->slices->drawn--;
	pdx_perfetto_end(slicer->trace, step->slices->track, step->time);
}

static inline void cut_to(const struct step *step, size_t depth)
{
	struct pdx_slices *slices = step->slices;

	for (; slices->stays.count > depth; slices->stays.count--)
		if (pdx_vec_last(&slices->stays)->function->selected)
			end_stay(step, pdx_vec_last(&slices->stays));
	slices->settled = PDX_MIN(slices->settled, slices->stays.count);
}

/* Makes the stay at this depth, which is the innermost or the next, one in this function. */
static inline void stay_in(const struct step *step, size_t depth,
			   struct pdx_sliced_function *function)
{
	if (function && depth < step->slices->stays.count) {
		const struct pdx_sliced_function *now = step->slices->stays.items[depth].function;

		if (now == function || pdx_share_function(&now->resolved, &function->resolved))
			return;
	}
	cut_to(step, depth);
	push(step, function);
}

void pdx_slices_follow(struct pdx_slicer *slicer, struct pdx_slices *slices,
		       const struct pdx_item *branch, uint64_t time)
{
	const struct pdx_pt_event *event = branch->event;
	const struct step step = { slicer, slices, event, time };
	struct pdx_call *calls = branch->stack->frames.items;
	size_t depth = branch->stack->frames.count;
	size_t kept = PDX_MIN(depth, slices->stays.count ? slices->stays.count - 1 : 0);

	while (kept && !calls[kept - 1].cookie)
		kept--;
	cut_to(&step, kept + 1);
	for (; kept < depth; kept++) {
		stay_in(&step, kept, function_at(&step, calls[kept].site));
		calls[kept].cookie = 1;
	}
	if (event->to && !(event->flags & PDX_PT_GUEST))
		stay_in(&step, depth, function_at(&step, event->to));
	else if (depth && slices->stays.count == depth)
		push(&step, calls[depth - 1].entry ? function_at(&step, calls[depth - 1].entry)
						   : untraced(&step, &calls[depth - 1]));
}

void pdx_slices_end(struct pdx_slicer *slicer, struct pdx_slices *slices, uint64_t time)
{
	cut_to(&(struct step){ .slicer = slicer, .slices = slices, .time = time }, 0);
}

void pdx_slicer_fini(struct pdx_slicer *slicer)
{
	pdx_map_fini(&slicer->functions);
	pdx_arena_fini(&slicer->arena);
}
