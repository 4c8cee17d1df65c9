#include "profile/query/flames.h"

#include <stdio.h>

const char *pdx_wait_frame(enum pdx_wait wait, char text[PDX_WAIT_FRAME_SIZE])
{
	if (!pdx_wait_name(wait))
		return NULL;
	snprintf(text, PDX_WAIT_FRAME_SIZE, "[%s]", pdx_wait_name(wait));
	return text;
}

static enum pdx_status add_amount(struct pdx_flame *flame, uint32_t frame,
				  const struct pdx_cost *cost, struct pdx_amount amount,
				  struct pdx_error *err)
{
	return pdx_flame_add(flame, frame, pdx_cost_in(cost, amount), amount.weight, err);
}

enum pdx_status pdx_flame_add_groups(struct pdx_flame *flame, const struct pdx_groups *groups,
				     const struct pdx_cost *cost, struct pdx_error *err)
{
	int vectors = pdx_keys_find(&groups->keys, "vectors");

	pdx_vec_each (row, &groups->rows) {
		uint32_t frame = PDX_FLAME_ROOT;

		for (int i = 0; i < (int)groups->keys.count; i++) {
			char text[PDX_CELL_TEXT_SIZE];
			const char *name = pdx_cell_text(&row->values[i], 0, text);

			if (i == 0 || i != vectors ||
			    (!pdx_equal(name, "none") && !pdx_cell_is_unknown(&row->values[i])))
				PDX_TRY(pdx_flame_enter(flame, &frame, name, err));
		}
		if (frame != PDX_FLAME_ROOT)
			PDX_TRY(add_amount(flame, frame, cost, row->selves[cost->operand.measure],
					   err));
	}
	return PDX_OK;
}

/* The frame that a stack of the profile ends in, under the frame of a thread or of its cut. */
struct known_stack {
	struct stack_key {
		uint32_t thread, stack;
	} key;
	uint32_t frame;
};

/* Most stacks are met under one thread only, and need no hashing. */
struct first_meeting {
	uint32_t thread, frame; /* the second is 0 until then, which no callee is */
};

struct stack_folder {
	struct pdx_flame *flame;
	const struct pdx_profile *profile;
	const struct pdx_cost *cost;
	bool callers, inlines;
	struct first_meeting *first; /* by stack */
	struct pdx_map known;	     /* under further threads */
	PDX_VEC(uint32_t) pending;
};

static enum pdx_status enter(struct stack_folder *folder, uint32_t *frame, const char *name,
			     struct pdx_error *err)
{
	return pdx_flame_enter(folder->flame, frame, name ? name : PDX_UNKNOWN, err);
}

static enum pdx_status enter_site(struct stack_folder *folder, uint32_t *frame, uint32_t number,
				  struct pdx_error *err)
{
	const struct pdx_profile *profile = folder->profile;
	const struct pdx_site *site = &profile->sites.items[number];

	PDX_TRY(enter(folder, frame, site->symbol, err));
	/* The outermost frame is the symbol's own. */
	for (uint32_t depth = site->frame_count; folder->inlines && depth > 1; depth--)
		PDX_TRY(enter(folder, frame,
			      profile->frames.items[site->first_frame + depth - 2].function, err));
	return PDX_OK;
}

static bool recall(const struct stack_folder *folder, struct stack_key key, uint32_t *frame)
{
	struct first_meeting first = folder->first[key.stack];

	if (!first.frame)
		return false;

	const struct known_stack *known = first.thread == key.thread
						  ? &(struct known_stack){ key, first.frame }
						  : pdx_map_find(&folder->known, &key);

	if (known)
		*frame = known->frame;
	return known;
}

static bool remember(struct stack_folder *folder, struct stack_key key, uint32_t frame)
{
	if (!folder->first[key.stack].frame) {
		folder->first[key.stack] = (struct first_meeting){ key.thread, frame };
		return true;
	}

	struct known_stack *known = pdx_map_insert(&folder->known, &key, NULL);

	if (known)
		known->frame = frame;
	return known;
}

/* Moves *frame from a thread to the top of a stack, entering only the calls not met before. */
static enum pdx_status enter_stack(struct stack_folder *folder, uint32_t *frame, uint32_t stack,
				   struct pdx_error *err)
{
	const struct pdx_stack *stacks = folder->profile->stacks.items;
	struct stack_key key = { *frame, stack };

	while (key.stack != PDX_NO_STACK && !recall(folder, key, frame)) {
		if (!pdx_vec_push(&folder->pending, key.stack))
			return pdx_fail_memory(err);
		key.stack = stacks[key.stack].caller;
	}
	while (folder->pending.count) {
		key.stack = folder->pending.items[--folder->pending.count];
		PDX_TRY(enter_site(folder, frame, stacks[key.stack].site, err));
		if (!remember(folder, key, *frame))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static enum pdx_status add_entries(struct stack_folder *folder, struct pdx_error *err)
{
	const struct pdx_profile *profile = folder->profile;

	pdx_vec_each (entry, &profile->entries) {
		const struct pdx_context *context = &profile->contexts.items[entry->context];
		char text[PDX_WAIT_FRAME_SIZE];
		const char *wait = pdx_wait_frame(context->wait, text);
		uint32_t frame = PDX_FLAME_ROOT;

		if (!pdx_cost_applies(folder->cost, profile, entry))
			continue;
		PDX_TRY(enter(folder, &frame, context->comm, err));
		if (folder->callers && pdx_unwinding_stopped(context->stack_end))
			PDX_TRY(enter(folder, &frame, PDX_CUT_FRAME, err));
		if (folder->callers)
			PDX_TRY(enter_stack(folder, &frame, entry->stack, err));
		PDX_TRY(enter_site(folder, &frame, entry->site, err));
		if (wait)
			PDX_TRY(enter(folder, &frame, wait, err));
		PDX_TRY(add_amount(folder->flame, frame, folder->cost,
				   pdx_cost_of_entry(folder->cost, profile, entry), err));
	}
	return PDX_OK;
}

enum pdx_status pdx_flame_add_stacks(struct pdx_flame *flame, const struct pdx_profile *profile,
				     const struct pdx_cost *cost, unsigned parts,
				     struct pdx_error *err)
{
	struct stack_folder folder = {
		.flame = flame,
		.profile = profile,
		.cost = cost,
		.callers = parts & PDX_FLAME_CALLERS,
		.inlines = parts & PDX_FLAME_INLINES,
		.first = calloc(profile->stacks.count + 1, sizeof(struct first_meeting)),
		.known = PDX_MAP(struct known_stack),
	};
	enum pdx_status status = folder.first ? add_entries(&folder, err) : pdx_fail_memory(err);

	free(folder.first);
	pdx_map_fini(&folder.known);
	pdx_vec_fini(&folder.pending);
	return status;
}
