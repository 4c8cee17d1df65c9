#include "recording/calls.h"

struct entry {
	struct thread_key {
		int32_t tid;
		uint32_t stream; /* each CPU has its own idle thread, and its own unknown one */
	} key;
	struct pdx_call_stack stack;
};

/* One event at work on one stack. */
struct step {
	const struct pdx_calls *calls;
	struct pdx_call_stack *stack;
	const struct pdx_pt_event *event;
	bool out_of_memory;
};

static const struct pdx_resolved_address *resolve(struct step *step, uint64_t ip)
{
	static const struct pdx_resolved_address nowhere;
	const struct pdx_calls *calls = step->calls;
	const struct pdx_resolved_address *resolved =
		calls->addresses ? pdx_resolve_address(calls->addresses, step->event->task, ip,
						       step->event->time)
				 : calls->name(calls->context, ip);

	step->out_of_memory |= !resolved;
	return resolved ? resolved : &nowhere;
}

/* Code that was patched or compiled anew is another binary, and so its addresses other numbers. */
static bool is_target(struct step *step, uint64_t ip)
{
	if (ip == step->event->to || step->calls->addresses)
		return ip == step->event->to;

	const struct pdx_resolved_address *a = resolve(step, ip),
					  *b = resolve(step, step->event->to);

	return a->address == b->address && a->binary && b->binary &&
	       a->binary->path == b->binary->path;
}

static struct pdx_call *top_of(const struct pdx_call_stack *stack)
{
	return stack->frames.count ? pdx_vec_last(&stack->frames) : NULL;
}

static void cut_to(struct pdx_call_stack *stack, size_t depth)
{
	if (depth >= stack->frames.count)
		return;
	stack->ended += stack->frames.count - depth;
	stack->frames.count = depth;
	stack->outside = stack->astray = false;
}

static void lose_frames(struct pdx_call_stack *stack)
{
	cut_to(stack, 0);
	stack->breaks++;
}

static void begin_frame(struct step *step, bool system)
{
	const struct pdx_pt_event *event = step->event;
	struct pdx_call_stack *stack = step->stack;
	struct pdx_call call = { event->ip, event->return_ip, event->to, .system = system };

	if (stack->frames.count == PDX_MOST_CALL_DEPTH)
		cut_to(stack, 0);
	stack->astray = false;
	stack->begun = pdx_vec_push(&stack->frames, call);
	stack->outside = stack->begun && event->flags & PDX_PT_TRACE_END;
	step->out_of_memory |= !stack->begun;
}

/* The top frame now belongs to the function at the branch's target. */
static void replace_callee(struct step *step)
{
	struct pdx_call *top = top_of(step->stack);

	if (!top)
		return;
	top->entry = step->event->to;
	step->stack->ended++;
	step->stack->begun = true;
}

/* A signal that comes as sigreturn ends takes the place of the one that was handled. */
static void enter_handler(struct step *step)
{
	struct pdx_call_stack *stack = step->stack;
	struct pdx_call *top = top_of(stack);

	if (stack->frames.count > 1 && top[-1].handled && top->system &&
	    top->site != top->return_ip) {
		top[-1].handled = false;
		cut_to(stack, stack->frames.count - 1);
	}
	replace_callee(step);
}

static size_t lowest_searched(const struct pdx_call_stack *stack)
{
	return stack->frames.count - PDX_MIN(stack->frames.count, (size_t)PDX_MOST_UNWOUND);
}

/*
 * A thread that was interrupted at the start of a function gets back there straight from the
 * kernel, or once a handler has returned. Any other arrival there is a new entry.
 */
static bool can_resume(struct step *step, const struct pdx_call *call)
{
	return !call->system || call->handled || call == top_of(step->stack) ||
	       !pdx_is_function_entry(resolve(step, step->event->to));
}

/* Ends the frames down to the one that returns to the target. A system call may be restarted. */
static bool return_to_target(struct step *step)
{
	struct pdx_call_stack *stack = step->stack;

	for (size_t depth = stack->frames.count; depth-- > lowest_searched(stack);) {
		const struct pdx_call *call = &stack->frames.items[depth];

		if ((is_target(step, call->return_ip) ||
		     (call->system && is_target(step, call->site))) &&
		    can_resume(step, call)) {
			cut_to(stack, depth);
			return true;
		}
		stack->searched = true;
	}
	return false;
}

/* Ends the frames above the innermost function that holds the target. */
static bool unwind_to_target(struct step *step)
{
	struct pdx_call_stack *stack = step->stack;
	const struct pdx_resolved_address *target = resolve(step, step->event->to);

	if (!target->symbol || pdx_is_function_entry(target))
		return false;
	for (size_t depth = stack->frames.count; depth-- > lowest_searched(stack);) {
		const struct pdx_call *call = &stack->frames.items[depth];

		if (pdx_share_function(target, resolve(step, call->site))) {
			cut_to(stack, depth);
			return true;
		}
		stack->searched = true;
	}
	return false;
}

static bool target_is_in_callee(struct step *step)
{
	const struct pdx_call *top = top_of(step->stack);
	const struct pdx_resolved_address *target = resolve(step, step->event->to);

	return top && !pdx_is_function_entry(target) &&
	       pdx_share_function(target, resolve(step, top->entry));
}

static void take_return(struct step *step)
{
	struct pdx_call_stack *stack = step->stack;
	struct pdx_call *top = top_of(stack);

	if (!top || return_to_target(step) || target_is_in_callee(step) || unwind_to_target(step))
		return;
	if (!top->system || !step->event->to) {
		cut_to(stack, stack->frames.count - 1);
	} else if (step->event->branch == PDX_INSN_RETURN) {
		/* Out of a signal handler, towards sigreturn. */
		top->handled = true;
		replace_callee(step);
	} else {
		enter_handler(step);
	}
}

static void take_jump(struct step *step)
{
	const struct pdx_pt_event *event = step->event;
	const struct pdx_resolved_address *target = resolve(step, event->to);
	bool entry = pdx_is_function_entry(target);

	if (!entry && event->branch <= PDX_INSN_CONDITIONAL)
		return;
	if (pdx_share_function(target, resolve(step, event->ip)))
		return;
	if (entry)
		replace_callee(step);
	else
		unwind_to_target(step);
}

static void take_trace_begin(struct step *step)
{
	struct pdx_call_stack *stack = step->stack;
	bool outside = stack->outside;

	stack->outside = false;
	if (stack->astray) {
		const struct pdx_binary *binary = resolve(step, step->event->to)->binary;

		stack->astray = !binary || !binary->has_code;
		if (!stack->astray && !return_to_target(step) && !target_is_in_callee(step) &&
		    !unwind_to_target(step))
			cut_to(stack, 0);
	} else if (outside || !target_is_in_callee(step)) {
		/* If nothing fits, a signal handler or a callback runs in the untraced frame. */
		if (!return_to_target(step) && !unwind_to_target(step) && outside)
			enter_handler(step);
	}
}

static void take_branch(struct step *step)
{
	const struct pdx_pt_event *event = step->event;

	if (event->flags & PDX_PT_TRACE_BEGIN) {
		take_trace_begin(step);
		return;
	}
	if (event->flags & PDX_PT_ABORT) {
		cut_to(step->stack, step->stack->transaction_depth);
		return;
	}
	/* A VM exit is the return from the entry. Both come in halves; the host's one counts. */
	if (event->flags & PDX_PT_GUEST || (!event->ip && !(event->flags & PDX_PT_VMEXIT)))
		return;
	if (event->flags & PDX_PT_VMEXIT) {
		if (top_of(step->stack) && top_of(step->stack)->system)
			cut_to(step->stack, step->stack->frames.count - 1);
		return;
	}
	switch (event->flags & PDX_PT_ASYNC ? PDX_INSN_INTERRUPT : event->branch) {
	case PDX_INSN_CALL:
	case PDX_INSN_INDIRECT_CALL:
	case PDX_INSN_FAR_CALL:
		/* A call to the next instruction only reads the IP. */
		if (event->to != event->return_ip)
			begin_frame(step, false);
		break;
	case PDX_INSN_INTERRUPT:
	case PDX_INSN_SYSCALL:
	case PDX_INSN_VMENTRY:
		begin_frame(step, true);
		break;
	case PDX_INSN_RETURN:
	case PDX_INSN_FAR_RETURN:
	case PDX_INSN_IRET:
	case PDX_INSN_SYSRET:
		take_return(step);
		break;
	default:
		take_jump(step);
		break;
	}
}

static void take_error(struct pdx_calls *calls, struct pdx_call_stack *stack,
		       const struct pdx_pt_event *event)
{
	if (event->flags & PDX_PT_GUEST && event->detail == PDX_PT_TROUBLE_NO_CODE)
		return;
	stack->astray = pdx_error_leads_astray(event->detail, event->flags);
	if (!stack->astray)
		lose_frames(stack);
	/* Any thread may have run in a gap. */
	if (event->detail == PDX_PT_TROUBLE_GAP)
		stack->gaps = ++calls->gaps.items[stack->stream];
}

static struct pdx_call_stack *stack_of(struct pdx_calls *calls, const struct pdx_task *task,
				       size_t stream)
{
	if (task == calls->latest_task && calls->latest->stream == stream)
		return calls->latest;
	while (calls->gaps.count <= stream)
		if (!pdx_vec_push(&calls->gaps, 0))
			return NULL;
	if (!calls->stacks.entry_size)
		calls->stacks = PDX_MAP(struct entry);

	struct thread_key key = { task->tid, task->tid > 0 ? 0 : (uint32_t)stream };
	struct entry *entry = pdx_map_insert(&calls->stacks, &key, NULL);

	calls->latest_task = entry ? task : NULL;
	return calls->latest = entry ? &entry->stack : NULL;
}

struct pdx_call_stack *pdx_calls_take(struct pdx_calls *calls, const struct pdx_pt_event *event,
				      size_t stream)
{
	struct pdx_call_stack *stack = stack_of(calls, event->task, stream);
	struct step step = { calls, stack, event, false };

	if (!stack)
		return NULL;
	stack->ended = 0;
	stack->begun = stack->searched = false;
	if (stack->space != event->task->space || stack->gaps != calls->gaps.items[stack->stream])
		lose_frames(stack);
	stack->space = event->task->space;
	stack->stream = stream;
	stack->gaps = calls->gaps.items[stream];

	if (event->kind == PDX_PT_EVENT_BRANCH)
		take_branch(&step);
	else if (event->kind == PDX_PT_EVENT_ERROR)
		take_error(calls, stack, event);
	else if (event->kind == PDX_PT_EVENT_TRANSACTION && event->flags & PDX_PT_IN_TRANSACTION)
		stack->transaction_depth = stack->frames.count;
	return step.out_of_memory ? NULL : stack;
}

void pdx_calls_fini(struct pdx_calls *calls)
{
	pdx_map_each (struct entry, entry, &calls->stacks)
		pdx_vec_fini(&entry->stack.frames);
	pdx_map_fini(&calls->stacks);
	pdx_vec_fini(&calls->gaps);
	calls->latest_task = NULL;
}
