#include "profile/journal/outlines.h"

#include "image/demangle.h"
#include "profile/build/site_nameless.h"
#include "profile/query/functions.h"

struct judged_function {
	struct pdx_pt_place key; /* its start */
	const char *symbol;
	bool timed;
	uint64_t start; /* of nameless code too */
};

bool pdx_outlines_init(struct pdx_outlines *outlines, const char *timed_function)
{
	*outlines = (struct pdx_outlines){
		.places = PDX_MAP(struct pdx_place),
		.timed_function = timed_function,
		.functions = PDX_MAP(struct judged_function),
	};
	pdx_pt_moves_init(&outlines->moves);
	return pdx_map_insert(&outlines->places, &(struct pdx_pt_place){ 0 }, NULL);
}

void pdx_outlines_fini(struct pdx_outlines *outlines)
{
	pdx_pt_moves_fini(&outlines->moves);
	pdx_vec_fini(&outlines->by_move);
	pdx_vec_fini(&outlines->landings);
	pdx_map_fini(&outlines->places);
	pdx_map_fini(&outlines->functions);
	pdx_arena_fini(&outlines->arena);
	pdx_strings_fini(&outlines->names);
}

/* A call goes on in the function's cold part, which only the function itself leads to. */
static bool is_part_of_timed(const struct pdx_outlines *outlines,
			     const struct judged_function *cold)
{
	pdx_map_each (struct judged_function, function, &outlines->functions)
		if (function->timed && function->symbol &&
		    function->key.binary == cold->key.binary &&
		    pdx_symbols_are_parts(function->symbol, cold->symbol))
			return true;
	return false;
}

/* As much of a site as it takes to tell its function's names. False if memory ran out. */
static bool name_site(struct pdx_outlines *outlines, const struct pdx_pt_place *place,
		      struct pdx_site *site)
{
	struct pdx_image *image = place->binary->image;
	struct pdx_symbol symbol;
	struct pdx_error err;

	*site = (struct pdx_site){ .dso = place->binary->path,
				   .address = place->address,
				   .has_address = image,
				   .kernel = place->binary->kernel };
	if (!image || !pdx_image_symbol(image, place->address, &symbol))
		return pdx_site_name_nameless(site, NULL, image, &outlines->names, &err) == PDX_OK;
	site->symbol = symbol.name;
	site->symbol_start = symbol.start;
	site->function =
		symbol.mangled ? pdx_demangle_signature(&outlines->arena, symbol.mangled) : NULL;
	return !symbol.mangled || site->function;
}

static bool judge(struct pdx_outlines *outlines, struct pdx_place *place)
{
	const struct pdx_resolved_address *at = &place->resolved;
	struct pdx_pt_place start = { at->binary, at->address - at->offset };
	struct pdx_site site;
	bool added;
	struct judged_function *function = pdx_map_insert(&outlines->functions, &start, &added);

	if (!function || (added && !name_site(outlines, &place->key, &site)))
		return false;
	if (added) {
		function->symbol = at->symbol;
		function->start = site.symbol_start;
		function->timed = pdx_site_is_called(&site, outlines->timed_function) ||
				  (at->symbol && pdx_symbol_is_cold(at->symbol) &&
				   is_part_of_timed(outlines, function));
	}
	place->timed = function->timed;
	place->starts_timed =
		function->timed && (at->symbol ? place->is_entry : at->address == function->start);
	return true;
}

static bool number_place(struct pdx_outlines *outlines, const struct pdx_binary *binary,
			 uint64_t address, uint32_t *number)
{
	struct pdx_symbol symbol;
	bool added;
	struct pdx_place *place = pdx_map_insert(&outlines->places,
						 &(struct pdx_pt_place){ binary, address }, &added);

	if (!place)
		return false;
	*number = pdx_map_index(&outlines->places, place);
	if (!added)
		return true;
	place->resolved = (struct pdx_resolved_address){ .binary = binary, .address = address };
	if (binary && binary->image && pdx_image_symbol(binary->image, address, &symbol)) {
		place->resolved.symbol = symbol.name;
		place->resolved.offset = address - symbol.start;
		place->is_entry = pdx_is_function_entry(&place->resolved);
	}
	return !outlines->timed_function || !binary || judge(outlines, place);
}

static bool outline_step(struct pdx_outlines *outlines, const struct pdx_pt_step *step,
			 struct pdx_outline_step *outlined)
{
	const struct pdx_binary *binary = step->at.binary;
	uint64_t last = step->at.address;
	bool may_call = step->branches && step->branch != PDX_INSN_JUMP &&
			step->branch != PDX_INSN_CONDITIONAL;

	for (unsigned i = 1; i < step->count; i++)
		last += step->lengths[i - 1];
	*outlined = (struct pdx_outline_step){ .lengths = step->lengths,
					       .count = step->count,
					       .branch = step->branch,
					       .branches = step->branches,
					       .flags = step->flags };
	return number_place(outlines, binary, step->at.address, &outlined->at) &&
	       number_place(outlines, binary, last, &outlined->last) &&
	       ((!may_call && !step->flags) ||
		number_place(outlines, binary, last + step->branch_length, &outlined->after));
}

bool pdx_branch_moves_stack(const struct pdx_outline_step *step, const struct pdx_place *to)
{
	return step->branches &&
	       (step->flags || to->is_entry ||
		(step->branch != PDX_INSN_JUMP && step->branch != PDX_INSN_CONDITIONAL));
}

/* Leaves *start as it is, unless that has the place's symbol. False if memory ran out. */
static bool number_function(struct pdx_outlines *outlines, uint32_t place, uint32_t *start)
{
	struct pdx_resolved_address at = pdx_place_at(outlines, place)->resolved;
	uint32_t number = PDX_NO_PLACE;

	if (at.symbol && !number_place(outlines, at.binary, at.address - at.offset, &number))
		return false;
	if (pdx_place_at(outlines, number)->resolved.symbol == at.symbol)
		*start = number;
	return true;
}

static const struct pdx_outline *make_outline(struct pdx_outlines *outlines,
					      const struct pdx_pt_move *move)
{
	struct pdx_outline *outline = pdx_arena_alloc(
		&outlines->arena, 1, sizeof(*outline) + move->step_count * sizeof(*outline->steps));

	if (!outline)
		return NULL;
	outline->step_count = move->step_count;
	outline->bits = move->bits;
	for (unsigned i = 0; i < move->step_count; i++) {
		struct pdx_outline_step *step = &outline->steps[i];

		if (!outline_step(outlines, &move->steps[i], step))
			return NULL;
		outline->insn_count += step->count;
		if (i)
			outline->moves_stack |= step[-1].moves_stack =
				pdx_branch_moves_stack(step - 1, pdx_place_at(outlines, step->at));
	}

	const struct pdx_outline_step *last = &outline->steps[move->step_count - 1];

	return last->branch != PDX_INSN_INDIRECT_JUMP ||
			       number_function(outlines, last->last, &outline->jumps_within)
		       ? outline
		       : NULL;
}

const struct pdx_outline *pdx_outline_of(struct pdx_outlines *outlines, uint32_t move)
{
	while (outlines->by_move.count <= move)
		if (!pdx_vec_push(&outlines->landings, (struct pdx_landing){ 0 }) ||
		    !pdx_vec_push(&outlines->by_move, NULL))
			return NULL;
	if (outlines->by_move.items[move])
		return outlines->by_move.items[move];

	const struct pdx_outline *outline =
		make_outline(outlines, pdx_pt_move_at(&outlines->moves, move));
	struct pdx_landing *landing = &outlines->landings.items[move];

	if (outline && !pdx_place_at(outlines, outline->steps->at)->is_entry) {
		landing->at = outline->steps->at;
		if (!number_function(outlines, landing->at, &landing->function))
			return NULL;
	}
	return outlines->by_move.items[move] = outline;
}
