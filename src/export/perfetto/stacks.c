#include "export/perfetto/stacks.h"

#include "profile/query/flames.h"

struct sent_mapping {
	struct {
		uint32_t session, binary;
	} key;
};

struct sent_frame {
	struct {
		uint64_t address;
		uint32_t session, binary;
	} key;
};

/* A frame on top of a stack. Only those at which a sample was taken are sent. */
struct known_call {
	struct {
		uint32_t caller, frame;
	} key;
	bool sent;
};

struct pdx_perfetto_stacks pdx_perfetto_stacks(struct pdx_perfetto *trace)
{
	return (struct pdx_perfetto_stacks){ .trace = trace,
					     .mappings = PDX_MAP(struct sent_mapping),
					     .frames = PDX_MAP(struct sent_frame),
					     .calls = PDX_MAP(struct known_call) };
}

void pdx_perfetto_stacks_fini(struct pdx_perfetto_stacks *stacks)
{
	pdx_map_fini(&stacks->mappings);
	pdx_map_fini(&stacks->frames);
	pdx_map_fini(&stacks->calls);
	pdx_vec_fini(&stacks->chain);
}

/* From 1; 0 if memory ran out. */
static uint32_t number_of(struct pdx_map *map, const void *key, bool *added)
{
	const void *entry = pdx_map_insert(map, key, added);

	return entry ? pdx_map_index(map, entry) + 1 : 0;
}

static bool send_frame(struct pdx_perfetto_stacks *stacks, const struct sent_frame *frame,
		       uint32_t number, const struct pdx_resolved_address *resolved)
{
	const struct pdx_binary *binary = resolved->binary;
	struct sent_mapping wanted = { { frame->key.session, frame->key.binary } };
	bool added;
	uint32_t mapping = number_of(&stacks->mappings, &wanted.key, &added);

	if (!mapping)
		return false;
	if (added)
		pdx_perfetto_mapping(stacks->trace, frame->key.session, mapping,
				     binary ? binary->path : PDX_UNKNOWN,
				     binary ? binary->build_id : NULL);
	pdx_perfetto_frame(stacks->trace, frame->key.session, number, mapping, frame->key.address,
			   resolved->symbol ? resolved->symbol : PDX_UNKNOWN);
	return true;
}

static bool push_frame(struct pdx_perfetto_stacks *stacks, uint32_t session,
		       const struct pdx_stack_frame *frame, uint64_t moment)
{
	/* Without frame pointers a chain holds any numbers: do not keep them all apart. */
	struct sent_frame wanted = { { frame->at.binary == PDX_NO_BINARY ? 0 : frame->at.address,
				       session, frame->at.binary } };
	bool added;
	uint32_t number = number_of(&stacks->frames, &wanted.key, &added);

	if (!number || !pdx_vec_push(&stacks->chain, number))
		return false;
	if (!added)
		return true;

	const struct pdx_resolved_address *resolved = pdx_resolve_address(
		stacks->addresses, frame->mapper, frame->ip - frame->at.ends_call, moment);

	return resolved && send_frame(stacks, &wanted, number, resolved);
}

/* For the callers that unwinding did not reach. No other frame without a binary has an address. */
static bool push_cut(struct pdx_perfetto_stacks *stacks, uint32_t session)
{
	struct sent_frame cut = { { 1, session, PDX_NO_BINARY } };
	bool added;
	uint32_t number = number_of(&stacks->frames, &cut.key, &added);

	return number && pdx_vec_push(&stacks->chain, number) &&
	       (!added || send_frame(stacks, &cut, number,
				     &(struct pdx_resolved_address){ .symbol = PDX_CUT_FRAME }));
}

uint32_t pdx_perfetto_stack_of(struct pdx_perfetto_stacks *stacks, uint32_t session,
			       const struct pdx_samples *sample)
{
	const struct pdx_record *record = sample->record;
	const struct pdx_sample_stack *callers = sample->stack;
	struct pdx_stack_frame leaf = { .mapper = pdx_sample_mapper(record, sample->task),
					.ip = record->ip,
					.at = sample->items->at };
	uint32_t stack = 0;

	stacks->chain.count = 0;
	if (pdx_unwinding_stopped(callers->end) && !push_cut(stacks, session))
		return 0;
	for (size_t i = callers->frames.count; i-- > callers->first_caller;)
		if (callers->frames.items[i].ip &&
		    !push_frame(stacks, session, &callers->frames.items[i], record->moment))
			return 0;
	if (!push_frame(stacks, session, &leaf, record->moment))
		return 0;
	pdx_vec_each (frame, &stacks->chain) {
		struct known_call wanted = { .key = { stack, *frame } };

		if (!(stack = number_of(&stacks->calls, &wanted.key, NULL)))
			return 0;
	}

	struct known_call *call = pdx_map_at(&stacks->calls, stack - 1);

	if (!call->sent)
		pdx_perfetto_stack(stacks->trace, session, stack, stacks->chain.items,
				   stacks->chain.count);
	call->sent = true;
	return stack;
}
