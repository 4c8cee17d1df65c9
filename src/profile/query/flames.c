#include "profile/query/flames.h"

#include <stdio.h>

const char *pdx_wait_frame(enum pdx_wait wait, char text[PDX_WAIT_FRAME_SIZE])
{
	if (!pdx_wait_name(wait))
		return NULL;
	snprintf(text, PDX_WAIT_FRAME_SIZE, "[%s]", pdx_wait_name(wait));
	return text;
}

static void add_amount(struct pdx_flame *flame, uint32_t frame, const struct pdx_cost *cost,
		       struct pdx_amount amount)
{
	pdx_flame_add(flame, frame, pdx_cost_in(cost, amount));
	pdx_flame_weigh(flame, frame, amount.weight);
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

			if (i == 0 || i != vectors || pdx_starts_with(name, "AVX"))
				PDX_TRY(pdx_flame_enter(flame, &frame, name, err));
		}
		if (frame != PDX_FLAME_ROOT)
			add_amount(flame, frame, cost, row->selves[cost->operand.measure]);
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

struct stack_folder {
	struct pdx_flame *flame;
	const struct pdx_profile *profile;
	const struct pdx_cost *cost;
	bool callers, inlines;
	struct pdx_map known;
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

/* Moves *frame from a thread to the top of a stack, entering only the calls not met before. */
static enum pdx_status enter_stack(struct stack_folder *folder, uint32_t *frame, uint32_t stack,
				   struct pdx_error *err)
{
	const struct pdx_stack *stacks = folder->profile->stacks.items;
	struct stack_key key = { *frame, stack };
	struct known_stack *known = NULL;

	while (key.stack != PDX_NO_STACK && !(known = pdx_map_find(&folder->known, &key))) {
		if (!pdx_vec_push(&folder->pending, key.stack))
			return pdx_fail_memory(err);
		key.stack = stacks[key.stack].caller;
	}
	if (known)
		*frame = known->frame;
	while (folder->pending.count) {
		key.stack = folder->pending.items[--folder->pending.count];
		PDX_TRY(enter_site(folder, frame, stacks[key.stack].site, err));
		if (!(known = pdx_map_insert(&folder->known, &key, NULL)))
			return pdx_fail_memory(err);
		known->frame = *frame;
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
		add_amount(folder->flame, frame, folder->cost,
			   pdx_cost_of_entry(folder->cost, profile, entry));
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
		.known = PDX_MAP(struct known_stack),
	};
	enum pdx_status status = add_entries(&folder, err);

	pdx_map_fini(&folder.known);
	pdx_vec_fini(&folder.pending);
	return status;
}
