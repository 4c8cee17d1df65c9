#include "profile/build/site_loops.h"

#include "profile/build/loop_body.h"

struct placer {
	struct pdx_profile *profile;
	struct pdx_function_loops function;
	struct made_loop {
		bool needed;
		const struct pdx_loop *loop;
	} * made; /* for each loop of the nest */
	struct pdx_arena arena;
};

static void placer_fini(struct placer *placer)
{
	pdx_function_graph_fini(&placer->function.graph);
	pdx_loop_nest_fini(&placer->function.nest);
	pdx_arena_fini(&placer->arena);
}

static enum pdx_status make_loop(struct placer *placer, uint32_t number, struct pdx_error *err)
{
	const struct pdx_function_loops *function = &placer->function;
	const struct pdx_natural_loop *natural = &function->nest.loops.items[number];
	const struct pdx_basic_block *header = &function->graph.blocks.items[natural->header];
	struct pdx_profile *profile = placer->profile;
	struct pdx_loop *loop = pdx_arena_new(&profile->arena, struct pdx_loop);

	if (!loop)
		return pdx_fail_memory(err);
	placer->made[number].loop = loop;
	loop->parent = natural->parent == PDX_NO_LOOP ? NULL : placer->made[natural->parent].loop;
	loop->index = profile->loop_count++;
	loop->header = header->start;
	loop->falls_into_header = natural->header && header[-1].falls_through &&
				  pdx_loop_holds(&function->nest, number, natural->header - 1);
	pdx_loop_judge_vectors(function, number, loop);
	if (profile->details & PDX_DETAIL_FRAMES)
		loop->source = pdx_loop_source(function, number);
	PDX_TRY(pdx_intern_known(&profile->strings, loop->source.file, &loop->source.file, err));
	return pdx_intern_known(&profile->strings, loop->source.function, &loop->source.function,
				err);
}

static uint32_t loop_at(const struct placer *placer, const struct pdx_site *site)
{
	uint32_t block = pdx_function_graph_find(&placer->function.graph, site->address);

	return block == PDX_NO_BLOCK ? PDX_NO_LOOP : placer->function.nest.innermost[block];
}

/* Only the loops around some site are looked at more closely, outer ones first. */
static enum pdx_status place_sites(struct placer *placer, struct pdx_site *first,
				   const struct pdx_site *end, struct pdx_error *err)
{
	const struct pdx_loop_nest *nest = &placer->function.nest;

	if (!(placer->made = pdx_arena_alloc(&placer->arena, nest->loops.count + 1,
					     sizeof(*placer->made))))
		return pdx_fail_memory(err);
	for (const struct pdx_site *site = first; site < end; site++)
		for (uint32_t at = loop_at(placer, site);
		     at != PDX_NO_LOOP && !placer->made[at].needed;
		     at = nest->loops.items[at].parent)
			placer->made[at].needed = true;
	for (uint32_t i = (uint32_t)nest->loops.count; i--;)
		if (placer->made[i].needed)
			PDX_TRY(make_loop(placer, i, err));
	for (struct pdx_site *site = first; site < end; site++) {
		uint32_t at = loop_at(placer, site);

		site->loop_known = true;
		site->loop = at == PDX_NO_LOOP ? NULL : placer->made[at].loop;
	}
	return PDX_OK;
}

static bool share_function(const struct pdx_site *a, const struct pdx_site *b)
{
	return a->binary == b->binary && a->symbol_start == b->symbol_start &&
	       a->symbol == b->symbol;
}

/* Sites are in the order of their addresses, so those of a function are together. */
static enum pdx_status find_loops(struct pdx_profile *profile, struct pdx_resolver *resolver,
				  struct pdx_site *first, struct pdx_site **end,
				  struct pdx_error *err)
{
	PDX_CLEANUP(placer_fini) struct placer placer = { .profile = profile };
	struct pdx_function_loops *function = &placer.function;
	struct pdx_extent extent;

	for (*end = first;
	     *end < profile->sites.items + profile->sites.count && share_function(first, *end);)
		++*end;
	if (first->loop_known || !first->has_address)
		return PDX_OK;
	function->image = pdx_resolver_binary_at(resolver, first->binary)->image;
	function->disassembler = pdx_resolver_disassembler(resolver);
	function->bits = first->bits ? first->bits : pdx_image_bits(function->image);
	if (!pdx_image_function(function->image, first->address, &extent))
		return PDX_OK;
	if (!pdx_function_graph_read(&function->graph, function->image, function->bits,
				     extent.start, extent.size) ||
	    !pdx_loop_nest_find(&function->nest, &function->graph))
		return pdx_fail_memory(err);
	return function->graph.blocks.count ? place_sites(&placer, first, *end, err) : PDX_OK;
}

enum pdx_status pdx_profile_find_loops_at(struct pdx_profile *profile,
					  struct pdx_resolver *resolver, uint32_t site,
					  struct pdx_error *err)
{
	struct pdx_site *first = &profile->sites.items[site], *end;

	while (first > profile->sites.items && share_function(first - 1, first))
		first--;
	return find_loops(profile, resolver, first, &end, err);
}

enum pdx_status pdx_profile_find_loops(struct pdx_profile *profile, struct pdx_resolver *resolver,
				       struct pdx_error *err)
{
	struct pdx_site *next = profile->sites.items;

	while ((size_t)(next - profile->sites.items) < profile->sites.count)
		PDX_TRY(find_loops(profile, resolver, next, &next, err));
	return PDX_OK;
}
