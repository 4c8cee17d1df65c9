#include "profile/journal/states.h"

enum {
	FINE_DETAILS = PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT |
		       PDX_DETAIL_FRAMES | PDX_DETAIL_LOOPS,
	/* A stack costs some hundred bytes by function, and some thousand by instruction. */
	MOST_STACKS_BY_FUNCTION = 1 << 22,
	MOST_STACKS = 1 << 19,
	/* One branch can look at no more frames than these. */
	WIDE_WINDOW = PDX_MOST_UNWOUND + 2,
};

static const struct pdx_resolved_address *name_place(const void *outlines, uint64_t number)
{
	return &pdx_place_at(outlines, (uint32_t)number)->resolved;
}

void pdx_states_init(struct pdx_states *states, struct pdx_counter *counter,
		     struct pdx_outlines *outlines)
{
	const struct pdx_query *query = counter->query;

	*states = (struct pdx_states){
		.counter = counter,
		.outlines = outlines,
		.stacks = query->details & PDX_DETAIL_STACKS,
		.edges = query->details & PDX_DETAIL_EDGES,
		.by_function = !query->to_be_saved && !(query->details & FINE_DETAILS),
		.known = { .key_size = sizeof(struct pdx_state),
			   .entry_size = sizeof(struct pdx_state) },
		.calls = { .name = name_place, .context = outlines },
	};
}

void pdx_states_fini(struct pdx_states *states)
{
	pdx_map_fini(&states->known);
	pdx_calls_fini(&states->calls);
}

const struct pdx_state *pdx_state_at(const struct pdx_map *known, pdx_state_id id)
{
	static const struct pdx_state nowhere = { .context = PDX_FILTERED_OUT };

	return id ? pdx_map_at(known, id * PDX_HASH_INVERSE - 1) : &nowhere;
}

pdx_state_id pdx_state_number(struct pdx_states *states, const struct pdx_state *state)
{
	const struct pdx_state *known = pdx_map_insert(&states->known, state, NULL);

	states->out_of_memory |= !known;
	return known ? (pdx_map_index(&states->known, known) + 1) * PDX_HASH_FACTOR : 0;
}

static pdx_callers add_caller(struct pdx_states *states, uint32_t context, pdx_callers below,
			      uint32_t site)
{
	const struct pdx_place *place = pdx_place_at(states->outlines, site);
	struct pdx_counter *counter = states->counter;
	struct pdx_image_address at = pdx_place_address(place, 0);
	uint32_t stack = (below & PDX_CALLERS_STACK) - 1;
	struct pdx_error unused;
	pdx_callers flags = (below & ~PDX_CALLERS_STACK) | (place->timed ? PDX_CALLERS_TIMED : 0);

	if (context == PDX_FILTERED_OUT)
		return flags;
	if (states->by_function)
		at.address -= place->resolved.offset;
	if (counter->stacks.nodes.count >=
		    (states->by_function ? MOST_STACKS_BY_FUNCTION : MOST_STACKS) &&
	    stack != PDX_NO_STACK && !pdx_counter_has_call(counter, stack, at)) {
		stack = PDX_NO_STACK;
		flags |= PDX_CALLERS_CUT;
	}
	if (pdx_counter_call(counter, &stack, at, &unused) == PDX_OK)
		return flags | (stack + 1);
	states->out_of_memory = true;
	return flags;
}

struct pdx_call_stack *pdx_states_find_thread(struct pdx_states *states,
					      const struct pdx_pt_stretch *stretch, size_t stream)
{
	struct pdx_pt_event event = { .kind = stretch->kind == PDX_PT_EVENT_ERROR
						      ? PDX_PT_EVENT_ERROR
						      : PDX_PT_EVENT_TICK,
				      .detail = stretch->detail,
				      .flags = stretch->flags,
				      .task = stretch->task };

	return pdx_calls_take(&states->calls, &event, stream);
}

static pdx_state_id *state_at_depth(struct pdx_standing *standing, size_t depth)
{
	return depth < standing->saved.count ? &standing->saved.items[depth] : &standing->state;
}

static void change_context(struct pdx_states *states, struct pdx_standing *standing,
			   uint32_t context)
{
	pdx_callers callers = 0;

	for (size_t depth = 0; depth <= standing->saved.count; depth++) {
		pdx_state_id *id = state_at_depth(standing, depth);
		struct pdx_state state = *pdx_state_at(&states->known, *id);

		if (depth)
			state.callers = callers = add_caller(states, context, callers, state.site);
		state.context = context;
		*id = pdx_state_number(states, &state);
	}
}

static void cut_to(struct pdx_standing *standing, size_t depth)
{
	if (depth >= standing->saved.count)
		return;
	standing->state = standing->saved.items[depth];
	standing->saved.count = depth;
}

void pdx_states_begin_stretch(struct pdx_states *states, struct pdx_standing *standing,
			      const struct pdx_pt_stretch *stretch, uint32_t context, bool lost)
{
	if (lost || stretch->flags & PDX_PT_ABORT)
		cut_to(standing, lost ? 0 : standing->transaction_depth);
	if (stretch->kind == PDX_PT_EVENT_TRANSACTION && stretch->flags & PDX_PT_IN_TRANSACTION)
		standing->transaction_depth = standing->saved.count;
	if (!standing->state || pdx_state_at(&states->known, standing->state)->context != context)
		change_context(states, standing, context);
	if (stretch->kind != PDX_PT_EVENT_ERROR || !states->stacks ||
	    !pdx_error_leads_astray(stretch->detail, stretch->flags))
		return;

	struct pdx_state state = *pdx_state_at(&states->known, standing->state);

	state.astray = true;
	standing->state = pdx_state_number(states, &state);
}

/* The top frames of a standing, in the thread's call stack, where the rules work on them. */
struct window {
	struct pdx_states *states;
	struct pdx_call_stack *stack;
	struct pdx_pt_event event;
	size_t stream;
	uint32_t context;
	size_t hidden;	   /* frames below it */
	pdx_callers below; /* theirs; in a window of one frame, only whether they are timed */
	size_t kept;	   /* its frames that are as they were */
	bool searched, breaks;
};

/* A frame's cookie holds its callers, including itself. */
static bool open_window(struct window *window, struct pdx_standing *standing, size_t size)
{
	const struct pdx_map *known = &window->states->known;
	const struct pdx_state *top = pdx_state_at(known, standing->state);
	struct pdx_call_stack *stack = window->stack;

	if (!pdx_vec_reserve(&stack->frames, size + 1))
		return false;
	window->context = top->context;
	window->hidden = standing->saved.count - size;
	window->below =
		size == 1 ? top->timed_below
			  : pdx_state_at(known, *state_at_depth(standing, window->hidden))->callers;
	window->kept = stack->frames.count = size;
	window->searched = window->breaks = false;
	stack->outside = top->outside;
	stack->astray = top->astray;
	for (size_t i = 0; i < size; i++) {
		const struct pdx_state *state =
			pdx_state_at(known, *state_at_depth(standing, window->hidden + i + 1));

		stack->frames.items[i] =
			(struct pdx_call){ state->site,	  state->return_to, state->entry,
					   state->system, state->handled,   state->callers };
	}
	return true;
}

static pdx_callers callers_at(const struct window *window, size_t count)
{
	return count ? window->stack->frames.items[count - 1].cookie : window->below;
}

static void take_branch(struct window *window, const struct pdx_outline_step *step)
{
	struct pdx_call_stack *stack = window->stack;
	size_t before = stack->frames.count;
	bool astray = stack->astray;

	window->event.branch = step->branch;
	window->event.flags = step->flags;
	window->event.ip = step->last;
	window->event.return_ip = step->after;
	window->event.to = step[1].at;
	window->states->out_of_memory |=
		!pdx_calls_take(&window->states->calls, &window->event, window->stream);

	size_t count = stack->frames.count;
	bool pushed =
		stack->begun && (!stack->ended || before == PDX_MOST_CALL_DEPTH) && count != before;

	if (pushed)
		stack->frames.items[count - 1].cookie = add_caller(
			window->states, window->context, callers_at(window, count - 1), step->last);
	window->kept = PDX_MIN(window->kept, count - pushed - (count > pushed));
	window->searched |= stack->searched;
	window->breaks |= (astray && stack->searched && !count) || (pushed && count < before);
}

static void pass_steps(struct window *window, const struct pdx_outline *outline,
		       pdx_callers *callers)
{
	for (unsigned i = 0; i < outline->step_count; i++) {
		callers[i] = callers_at(window, window->stack->frames.count);
		if (outline->steps[i].moves_stack)
			take_branch(window, &outline->steps[i]);
	}
}

/* The state in which the window has this many frames: the next, or one to return to. */
static pdx_state_id state_of(const struct window *window, size_t count, bool next)
{
	struct pdx_state state = { .context = window->context };

	if (count) {
		const struct pdx_call *top = &window->stack->frames.items[count - 1];

		state = (struct pdx_state){ .context = window->context,
					    .callers = top->cookie,
					    .site = (uint32_t)top->site,
					    .return_to = (uint32_t)top->return_ip,
					    .entry = (uint32_t)top->entry,
					    .system = top->system,
					    .handled = top->handled,
					    .timed_below = callers_at(window, count - 1) &
							   PDX_CALLERS_TIMED };
	}
	state.outside = next && window->stack->outside;
	state.astray = next && window->stack->astray;
	return pdx_state_number(window->states, &state);
}

/* Only the last branch of a move can end a frame that the move has not begun. */
static struct pdx_change repeatable_change(const struct window *window, size_t size)
{
	size_t count = window->stack->frames.count;
	struct pdx_change change = { .depth = (int8_t)((int)count - (int)size),
				     .repeatable = true };

	for (int i = 0; i < change.depth; i++)
		change.saved[i] = state_of(window, size + (size_t)i, false);
	if (change.depth >= 0)
		change.next = state_of(window, count, true);
	return change;
}

static struct pdx_change write_back(struct window *window, struct pdx_standing *standing)
{
	size_t count = window->stack->frames.count;

	/* No search goes as deep as a wide window, so this means that all frames have ended. */
	if (!count)
		window->hidden = 0;
	if (!pdx_vec_reserve(&standing->saved, window->hidden + count + 1)) {
		window->states->out_of_memory = true;
		return (struct pdx_change){ 0 };
	}
	standing->saved.items[standing->saved.count] = standing->state;
	standing->saved.count = window->hidden + count;
	for (size_t i = window->hidden ? window->kept + 1 : window->kept; i < count; i++)
		standing->saved.items[window->hidden + i] = state_of(window, i, false);
	return (struct pdx_change){ .next = state_of(window, count, true),
				    .breaks = window->breaks };
}

static struct pdx_change move_frames(struct window *window, struct pdx_standing *standing,
				     const struct pdx_outline *outline, pdx_callers *callers)
{
	size_t depth = standing->saved.count, size = PDX_MIN(depth, 1);
	bool near_limit = depth + PDX_PT_STRIDE_PUSHES > PDX_MOST_CALL_DEPTH;

	if (!near_limit && open_window(window, standing, size)) {
		pass_steps(window, outline, callers);
		if (!window->searched)
			return repeatable_change(window, size);
	}
	if (!open_window(window, standing, near_limit ? depth : PDX_MIN(depth, WIDE_WINDOW))) {
		window->states->out_of_memory = true;
		return (struct pdx_change){ 0 };
	}
	pass_steps(window, outline, callers);
	return write_back(window, standing);
}

struct pdx_change pdx_states_move(struct pdx_states *states, struct pdx_standing *standing,
				  const struct pdx_pt_stretch *stretch, size_t stream,
				  const struct pdx_outline *outline, pdx_callers *callers)
{
	if (states->stacks && outline->moves_stack) {
		struct window window = { .states = states,
					 .stack = states->calls.latest,
					 .event = { .kind = PDX_PT_EVENT_BRANCH,
						    .task = stretch->task },
					 .stream = stream };
		struct pdx_change change = move_frames(&window, standing, outline, callers);

		window.stack->frames.count = 0;
		return change;
	}
	for (unsigned i = 0; i < outline->step_count; i++)
		callers[i] = pdx_state_at(&states->known, standing->state)->callers;
	return (struct pdx_change){ .next = standing->state, .repeatable = true };
}

void pdx_states_forget(struct pdx_states *states, struct pdx_map *old)
{
	*old = states->known;
	states->known =
		(struct pdx_map){ .key_size = old->key_size, .entry_size = old->entry_size };
}

void pdx_states_keep(struct pdx_states *states, const struct pdx_map *old,
		     struct pdx_standing *standing)
{
	for (size_t depth = 0; depth <= standing->saved.count; depth++) {
		pdx_state_id *id = state_at_depth(standing, depth);

		*id = pdx_state_number(states, pdx_state_at(old, *id));
	}
}
