#include "profile/journal/drain.h"
#include "base/sort.h"

#define FRACTION_MASK ((UINT64_C(1) << PDX_PACE_FRACTION) - 1)

/* Instructions that follow each other; or a whole function, as if it were one. */
struct span {
	struct span_key {
		const struct pdx_binary *binary;
		uint64_t address;
		uint32_t context;
		pdx_callers callers;
		uint32_t bits, insn_count;
	} key;
	const uint8_t *lengths;
	uint64_t count, cycles, nanoseconds; /* of each */
};

void pdx_drain_init(struct pdx_drain *drain, const struct pdx_states *states)
{
	const struct pdx_query *query = states->counter->query;

	*drain = (struct pdx_drain){ .states = states, .spans = PDX_MAP(struct span) };
	for (enum pdx_quantity quantity = 0; quantity < PDX_QUANTITIES; quantity++) {
		drain->left_over[quantity] = FRACTION_MASK;
		pdx_vec_each (event, &query->profile.events)
			drain->wanted[quantity] |=
				!event->recorded &&
				(event->quantity == quantity ||
				 (query->to_be_saved && event->offers & PDX_OFFER(quantity)));
	}
}

static enum pdx_status refine(const struct pdx_drain *drain, uint32_t *context, pdx_callers callers,
			      enum pdx_quantity quantity, enum pdx_wait wait, struct pdx_error *err)
{
	struct pdx_counter *counter = drain->states->counter;

	if (callers & PDX_CALLERS_CUT || wait)
		PDX_TRY(pdx_counter_refine_context(counter, context,
						   callers & PDX_CALLERS_CUT ? PDX_STACK_TOO_MANY
									     : PDX_STACK_UNJUDGED,
						   wait, err));
	return quantity && !wait ? pdx_counter_refine_quantity(counter, context, quantity, err)
				 : PDX_OK;
}

static uint32_t stack_of(pdx_callers callers)
{
	return (callers & PDX_CALLERS_STACK) - 1;
}

enum pdx_status pdx_drain_charge(const struct pdx_drain *drain, struct pdx_position position,
				 enum pdx_quantity quantity, enum pdx_wait wait,
				 struct pdx_amount amount, struct pdx_error *err)
{
	const struct pdx_place *place = pdx_place_at(drain->states->outlines, position.place);
	struct pdx_entry_key key = { pdx_place_address(place, position.bits), position.context,
				     stack_of(position.callers) };

	if (!drain->wanted[quantity] || !amount.weight)
		return PDX_OK;
	if (drain->states->by_function)
		key.at.address -= place->resolved.offset;
	PDX_TRY(refine(drain, &key.context, position.callers, quantity, wait, err));
	return pdx_counter_add(drain->states->counter, &key, amount.count, amount.weight, err);
}

static enum pdx_status add_instruction(struct pdx_drain *drain, const struct span *span,
				       uint64_t address, enum pdx_quantity quantity,
				       struct pdx_error *err)
{
	struct pdx_entry_key key = { { address, span->key.binary->index, (uint16_t)span->key.bits,
				       false },
				     span->key.context,
				     stack_of(span->key.callers) };
	uint64_t fractions = drain->left_over[quantity] +
			     (quantity == PDX_QUANTITY_CYCLES ? span->cycles : span->nanoseconds);

	if (!drain->wanted[quantity])
		return PDX_OK;
	drain->left_over[quantity] = fractions & FRACTION_MASK;
	PDX_TRY(refine(drain, &key.context, span->key.callers, quantity, PDX_WAIT_UNTOLD, err));
	return pdx_counter_add(drain->states->counter, &key, span->count,
			       quantity ? fractions >> PDX_PACE_FRACTION : span->count, err);
}

static uint64_t span_order(const void *item, unsigned level)
{
	const struct span *span = item;

	return level ? span->key.insn_count : span->key.address;
}

static bool are_alike(const struct span *a, const struct span *b)
{
	return a->key.address == b->key.address && a->key.insn_count == b->key.insn_count &&
	       a->key.binary == b->key.binary && a->key.bits == b->key.bits;
}

/*
 * What rounding leaves goes to the next entry. So that it does not leave the instruction or the
 * function, entries are made by address.
 */
static enum pdx_status spread_spans(struct pdx_drain *drain, struct pdx_error *err)
{
	struct span *spans = (void *)drain->spans.entries;
	size_t count = drain->spans.count;
	bool rounds = drain->wanted[PDX_QUANTITY_CYCLES] || drain->wanted[PDX_QUANTITY_TIME];

	if (rounds && !pdx_sort(spans, count, sizeof(*spans), 2, span_order))
		return pdx_fail_memory(err);
	for (size_t first = 0, end = 0; first < count; first = end) {
		uint64_t address = spans[first].key.address;

		while (end < count && are_alike(&spans[first], &spans[end]))
			end++;
		for (unsigned i = 0; i < spans[first].key.insn_count;
		     address += spans[first].lengths[i++]) {
			for (const struct span *span = spans + first; span < spans + end; span++) {
				PDX_TRY(add_instruction(drain, span, address, PDX_QUANTITY_OWN,
							err));
				PDX_TRY(add_instruction(drain, span, address, PDX_QUANTITY_CYCLES,
							err));
				PDX_TRY(add_instruction(drain, span, address, PDX_QUANTITY_TIME,
							err));
			}
		}
	}
	pdx_map_clear(&drain->spans);
	return PDX_OK;
}

/* Steps in a row are mostly of one function, so *latest is tried first. False without memory. */
static bool add_step(struct pdx_drain *drain, const struct pdx_tally *tally,
		     const struct pdx_outline_step *step, pdx_callers callers, struct span **latest)
{
	const struct pdx_resolved_address *first =
		&pdx_place_at(drain->states->outlines, step->at)->resolved;
	const struct pdx_resolved_address *last =
		&pdx_place_at(drain->states->outlines, step->last)->resolved;
	uint64_t function = first->address - first->offset;
	bool whole = drain->states->by_function && function == last->address - last->offset;
	struct span_key key = { first->binary,	      whole ? function : first->address,
				tally->context,	      callers,
				tally->outline->bits, whole ? 1 : step->count };
	unsigned times = whole ? step->count : 1;

	if (!*latest || memcmp(&(*latest)->key, &key, sizeof(key)) != 0)
		*latest = pdx_map_insert(&drain->spans, &key, NULL);
	if (!*latest)
		return false;
	(*latest)->lengths = step->lengths;
	(*latest)->count += (uint64_t)tally->count * times;
	(*latest)->cycles += tally->cycles * times;
	(*latest)->nanoseconds += tally->nanoseconds * times;
	return true;
}

static enum pdx_status add_edge(const struct pdx_drain *drain, const struct pdx_tally *tally,
				const struct pdx_outline_step *step, pdx_callers callers,
				struct pdx_error *err)
{
	const struct pdx_states *states = drain->states;
	const struct pdx_place *to = pdx_place_at(
		states->outlines, step->flags & PDX_PT_TRACE_END ? PDX_NO_PLACE : step[1].at);
	bool reads_ip = step->branch == PDX_INSN_CALL && step[1].at == step->after;
	bool calls = pdx_branch_is_near_call(step->branch);
	struct pdx_edge_key key = {
		.from = pdx_place_address(pdx_place_at(states->outlines, step->last),
					  tally->outline->bits),
		.to = pdx_place_address(to, tally->outline->bits),
		.context = tally->context,
		.kind = reads_ip ? PDX_INSN_JUMP : step->branch,
		.callers = states->counter->query->to_be_saved ? 0 : callers & PDX_CALLERS_STACK
	};

	/* A view by function has no use for a branch that enters none. */
	if (step->branch == PDX_INSN_NO_BRANCH ||
	    step->flags & (PDX_PT_TRACE_BEGIN | PDX_PT_ASYNC) ||
	    (states->by_function && !calls && !to->is_entry))
		return PDX_OK;
	PDX_TRY(refine(drain, &key.context, callers, PDX_QUANTITY_OWN, PDX_WAIT_UNTOLD, err));
	return pdx_counter_add_edge(states->counter, &key, tally->count, err);
}

enum pdx_status pdx_drain_tallies(struct pdx_drain *drain, const struct pdx_tallies *tallies,
				  struct pdx_error *err)
{
	bool edges = drain->states->edges && drain->wanted[PDX_QUANTITY_OWN];
	struct span *latest = NULL;

	pdx_vec_each (tally, &tallies->list) {
		const struct pdx_outline *outline = tally->outline;
		const pdx_callers *callers = tallies->callers.items + tally->first_callers;

		for (unsigned i = 0; tally->context != PDX_FILTERED_OUT && i < outline->step_count;
		     i++) {
			const struct pdx_outline_step *step = &outline->steps[i];

			if (step->count && !add_step(drain, tally, step, callers[i], &latest))
				return pdx_fail_memory(err);
			if (edges && step->branches && i + 1 < outline->step_count)
				PDX_TRY(add_edge(
					drain, tally, step,
					callers[step->branch == PDX_INSN_RETURN ? i : i + 1], err));
		}
	}
	return spread_spans(drain, err);
}
