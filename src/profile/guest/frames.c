#include "profile/guest/frames.h"

struct inlined_function {
	const char *key;
};

/* The sites that are added stand for the places into which a site was inlined, outermost last. */
struct reframer {
	struct pdx_profile *profile;
	PDX_VEC(const struct pdx_guest_place *) places; /* by site */
	PDX_VEC(uint32_t) first_outer;			/* by old site, and one more */
	PDX_VEC(struct pdx_stack) old_stacks;
	PDX_VEC(uint32_t) new_numbers; /* of those */
	struct pdx_map inlined;
};

static void reframer_fini(struct reframer *r)
{
	pdx_vec_fini(&r->places);
	pdx_vec_fini(&r->first_outer);
	pdx_vec_fini(&r->old_stacks);
	pdx_vec_fini(&r->new_numbers);
	pdx_map_fini(&r->inlined);
}

/* Like the other functions below that change something, it returns false if memory ran out. */
static bool add_site(struct reframer *r, struct pdx_site site, const struct pdx_guest_place *place)
{
	return r->places.count < UINT32_MAX && pdx_vec_push(&r->profile->sites, site) &&
	       pdx_vec_push(&r->places, place);
}

/* Each site keeps the part of the inline chain that lies within its own guest function. */
static bool add_outer_sites(struct reframer *r, size_t number)
{
	struct pdx_site whole = r->profile->sites.items[number];
	const struct pdx_guest_place *place = r->places.items[number];

	if (place->lifted)
		r->profile->sites.items[number].frame_count = place->depth + 1;
	for (; place->outer; place = place->outer) {
		struct pdx_site outer = whole;

		outer.first_frame += place->depth + 1;
		outer.frame_count = place->outer->depth - place->depth;
		if (!add_site(r, outer, place->outer))
			return false;
	}
	return pdx_vec_push(&r->first_outer, (uint32_t)r->places.count);
}

/*
 * No edge leads into an inlined function. An unselected site in it says that its calls are not all
 * known, as it does under a filter.
 */
static bool doubt_calls(struct reframer *r, size_t number)
{
	struct pdx_site site = r->profile->sites.items[number];
	bool added;

	site.unselected = true;
	for (const struct pdx_guest_place *place = r->places.items[number]; place->outer;
	     place = place->outer)
		if (!pdx_map_insert(&r->inlined, &place->function, &added) ||
		    (added && !add_site(r, site, place)))
			return false;
	return true;
}

static bool add_sites(struct reframer *r)
{
	size_t count = r->profile->sites.count;

	for (size_t i = 0; i < count; i++)
		if (!pdx_vec_push(&r->places, r->profile->guest->places[i]))
			return false;
	if (!pdx_vec_push(&r->first_outer, (uint32_t)count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!add_outer_sites(r, i))
			return false;
	for (size_t i = 0; i < count; i++)
		if (!doubt_calls(r, i))
			return false;
	return true;
}

static uint32_t outermost(const struct reframer *r, uint32_t site)
{
	const uint32_t *first = &r->first_outer.items[site];

	return first[0] < first[1] ? first[1] - 1 : site;
}

/* Whether a host call stays in one run of a guest function: from its wrapper, or into its rest. */
static bool is_no_guest_call(const struct reframer *r, uint32_t from, uint32_t to)
{
	const struct pdx_site *caller = &r->profile->sites.items[from];
	const struct pdx_site *callee = &r->profile->sites.items[to];
	const struct pdx_guest_place *place = r->places.items[from];

	return place->lifted && place->function == r->places.items[to]->function &&
	       caller->symbol_start != callee->symbol_start &&
	       (place->entry_part || (callee->symbol && strstr(callee->symbol, ".part.")));
}

static bool push(struct reframer *r, uint32_t *stack, uint32_t site)
{
	struct pdx_stack frame = { site, *stack };

	*stack = (uint32_t)r->profile->stacks.count;
	return *stack != PDX_NO_STACK && pdx_vec_push(&r->profile->stacks, frame);
}

/* Turns the old stack of a site into its new one. */
static bool restack(struct reframer *r, uint32_t site, uint32_t *stack)
{
	if (*stack < r->new_numbers.count) {
		const struct pdx_stack *top =
			&r->profile->stacks.items[r->new_numbers.items[*stack]];

		*stack = is_no_guest_call(r, top->site, outermost(r, site))
				 ? top->caller
				 : r->new_numbers.items[*stack];
	}
	for (uint32_t i = r->first_outer.items[site + 1]; i-- > r->first_outer.items[site];)
		if (!push(r, stack, i))
			return false;
	return true;
}

static bool rebuild_stacks(struct reframer *r)
{
	pdx_vec_each (stack, &r->profile->stacks)
		if (!pdx_vec_push(&r->old_stacks, *stack))
			return false;
	r->profile->stacks.count = 0;
	pdx_vec_each (old, &r->old_stacks) {
		uint32_t stack = old->caller;

		if (!restack(r, old->site, &stack) || !push(r, &stack, old->site) ||
		    !pdx_vec_push(&r->new_numbers, stack))
			return false;
	}
	pdx_vec_each (entry, &r->profile->entries)
		if (!restack(r, entry->site, &entry->stack))
			return false;
	return true;
}

/* Without the host's symbols, this would look like a tail call. */
static bool joins_cold_part(const struct pdx_profile *profile, const struct pdx_profile_edge *edge)
{
	const char *from = profile->sites.items[edge->from].symbol;
	const char *to = profile->sites.items[edge->to].symbol;

	return from && to && edge->kind != PDX_INSN_CALL && pdx_symbols_are_parts(from, to);
}

static void redirect_edges(struct reframer *r)
{
	struct pdx_profile *profile = r->profile;
	size_t kept = 0;

	pdx_vec_each (edge, &profile->edges) {
		edge->to = outermost(r, edge->to);
		if (edge->callers)
			edge->callers = r->new_numbers.items[edge->callers - 1] + 1;
		if (!is_no_guest_call(r, edge->from, edge->to) && !joins_cold_part(profile, edge))
			profile->edges.items[kept++] = *edge;
	}
	profile->edges.count = kept;
}

static bool rename_sites(struct reframer *r)
{
	struct pdx_profile *profile = r->profile;
	struct pdx_guest_code *code =
		pdx_arena_copy(&profile->arena, profile->guest, sizeof(*code));

	if (!code ||
	    !(code->places = pdx_arena_alloc(&profile->arena, r->places.count + 1, sizeof(void *))))
		return false;
	for (size_t i = 0; i < r->places.count; i++) {
		const struct pdx_guest_place *place = code->places[i] = r->places.items[i];

		if (place->lifted) {
			profile->sites.items[i].symbol = place->function;
			profile->sites.items[i].function = NULL;
		}
	}
	profile->guest = code;
	return true;
}

enum pdx_status pdx_profile_use_guest_frames(struct pdx_profile *profile, struct pdx_error *err)
{
	PDX_CLEANUP(reframer_fini)
	struct reframer r = { .profile = profile, .inlined = PDX_MAP(struct inlined_function) };

	if (!add_sites(&r) || !rebuild_stacks(&r))
		return pdx_fail_memory(err);
	redirect_edges(&r);
	return rename_sites(&r) ? PDX_OK : pdx_fail_memory(err);
}
