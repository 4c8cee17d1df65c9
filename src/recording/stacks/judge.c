#include "recording/stacks/judge.h"

#include "image/unwind/roles.h"

enum { USUAL_MOST_FRAMES = 127 }; /* kernel.perf_event_max_stack */

struct known_role {
	struct pdx_image_address key;
	enum pdx_function_role role;
	bool nameless_runtime; /* it could be start-up code */
};

static bool starts_threads(const char *path)
{
	static const char *const libraries[] = { "libc.so",   "libc-",	   "libpthread", "ld-musl",
						 "libstdc++", "libc++.so", "libgomp" };

	for (size_t i = 0; i < PDX_COUNT(libraries); i++)
		if (pdx_starts_with(pdx_base_name(path), libraries[i]))
			return true;
	return false;
}

static struct known_role role_of(struct pdx_stack_judge *judge, const struct pdx_stack_frame *frame)
{
	bool added;

	if (frame->at.binary == PDX_NO_BINARY)
		return (struct known_role){ 0 };
	if (!judge->roles.entry_size)
		judge->roles = PDX_MAP(struct known_role);

	struct known_role *known = pdx_map_insert(&judge->roles, &frame->at, &added);

	judge->out_of_memory |= !known;
	if (known && added) {
		const struct pdx_binary *binary = pdx_resolver_binary_at(
			judge->unwinder->addresses->resolver, frame->at.binary);
		struct pdx_symbol symbol;

		if (binary->image && pdx_image_symbol(binary->image, frame->at.address, &symbol))
			known->role = pdx_function_role(symbol.name);
		else
			known->nameless_runtime = starts_threads(binary->path);
	}
	return known ? *known : (struct known_role){ 0 };
}

static inline const struct pdx_unwind_rule *
rule_of(struct pdx_stack_judge *judge, const struct pdx_stack_frame *frame, uint64_t moment)
{
	static const struct pdx_unwind_rule unknown = { .kind = PDX_RULE_UNKNOWN };
	const struct pdx_unwind_rule *rule = pdx_rule_of(&judge->unwinder->rules, frame, moment);

	judge->out_of_memory |= !rule;
	return rule ? rule : &unknown;
}

/* Only a table shows that: a prologue may take a form that is not recognised. */
static bool lacks_frame_pointer(const struct pdx_unwind_rule *rule)
{
	return rule->in_table && !rule->keeps_frame_pointer && !rule->returns_from_signal;
}

/* The chain has come from the leaf to `last`, and nothing after that is a caller. */
static enum pdx_stack_end judge_last(struct pdx_stack_judge *judge,
				     const struct pdx_stack_frame *leaf,
				     const struct pdx_stack_frame *last, uint64_t moment)
{
	const struct pdx_unwind_rule *rule = rule_of(judge, last, moment);
	struct known_role known = role_of(judge, last);

	if (rule->kind == PDX_RULE_FIRST || known.role >= PDX_ROLE_START_UP ||
	    (last != leaf && role_of(judge, last - 1).role == PDX_ROLE_MAIN))
		return PDX_STACK_WHOLE;
	if (last != leaf && known.nameless_runtime)
		return PDX_STACK_UNJUDGED;
	return lacks_frame_pointer(rule) ? PDX_STACK_NO_FRAME_POINTER : PDX_STACK_UNJUDGED;
}

static bool is_full(const struct pdx_sample_stack *stack, const struct pdx_record *sample)
{
	size_t most = sample->recorder->attr.sample_max_stack;

	return stack->frames.count >= (most ? most : USUAL_MOST_FRAMES);
}

/*
 * A leaf without a frame is usual even in code with frame pointers. It costs the chain only its own
 * caller, so it counts only if the chain goes no further.
 */
static enum pdx_stack_end judge_chain(struct pdx_stack_judge *judge,
				      const struct pdx_sample_stack *stack,
				      const struct pdx_record *sample)
{
	const struct pdx_stack_frame *leaf = stack->frames.items + stack->first_user;
	const struct pdx_stack_frame *end = stack->frames.items + stack->frames.count;

	if (leaf == end && role_of(judge, end - 1).role == PDX_ROLE_FIRST)
		return PDX_STACK_WHOLE;
	for (const struct pdx_stack_frame *frame = leaf + (leaf != end); frame < end; frame++) {
		if (frame->at.binary == PDX_NO_BINARY)
			return judge_last(judge, leaf, frame - 1, sample->moment);

		const struct pdx_unwind_rule *rule = rule_of(judge, frame, sample->moment);

		if (PDX_LIKELY(rule->keeps_frame_pointer && rule->kind != PDX_RULE_FIRST))
			continue;
		if (rule->kind == PDX_RULE_FIRST || rule->kind == PDX_RULE_NO_BINARY ||
		    lacks_frame_pointer(rule))
			return judge_last(judge, leaf, frame, sample->moment);
	}
	if (is_full(stack, sample))
		return PDX_STACK_CHAIN_FULL;
	return leaf == end ? PDX_STACK_UNJUDGED : judge_last(judge, leaf, end - 1, sample->moment);
}

bool pdx_judge_chain(struct pdx_stack_judge *judge, struct pdx_sample_stack *stack,
		     const struct pdx_record *sample)
{
	if (stack->frames.count)
		stack->end = judge_chain(judge, stack, sample);
	return !judge->out_of_memory;
}

/* An LBR that has once been full has lost its oldest calls, however few it holds now. */
bool pdx_judge_lbr(struct pdx_stack_judge *judge, struct pdx_sample_stack *stack,
		   const struct pdx_record *sample)
{
	const struct pdx_stack_frame *last = pdx_vec_last(&stack->frames);
	enum pdx_rule_kind kind = rule_of(judge, last, sample->moment)->kind;
	struct known_role known = role_of(judge, last);

	if (kind == PDX_RULE_FIRST || known.role >= PDX_ROLE_START_UP)
		stack->end = PDX_STACK_WHOLE;
	else if (kind != PDX_RULE_NO_BINARY && last->at.binary != PDX_NO_BINARY &&
		 !known.nameless_runtime)
		stack->end = PDX_STACK_CHAIN_FULL;
	return !judge->out_of_memory;
}
