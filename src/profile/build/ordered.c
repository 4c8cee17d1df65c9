/*
 * Counting a trace in time order, for the views that need times or call stacks. Whole runs of a
 * block are counted, and spread over their instructions afterwards.
 */
#include "profile/build/tally.h"
#include "recording/timeline.h"

enum {
	RECENT_RUNS = 1 << 14,
	MOST_WAITING_RUNS = 1 << 18,
	FINE_DETAILS =
		PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT | PDX_DETAIL_FRAMES,
};

struct run_key {
	const struct pdx_block *block;
	uint32_t context, stack;
	uint32_t first, count;
};

struct run {
	struct run_key key;
	uint64_t times;
};

struct ordered_pass {
	struct pdx_tally *tally;
	struct pdx_timeline *timeline;
	bool by_function;
	struct pdx_map waiting; /* runs that were pushed out of `recent` */
	struct run recent[RECENT_RUNS];
};

/*
 * For a view that needs no more than symbols, the start of a function stands for all of it. There
 * are then far fewer stacks, and one count for each function on each of them.
 */
static uint64_t function_of(const struct pdx_binary *binary, uint64_t address)
{
	struct pdx_symbol symbol;

	return pdx_image_symbol(binary->image, address, &symbol) ? symbol.start : address;
}

static enum pdx_status spread(struct ordered_pass *pass, const struct run *run,
			      struct pdx_error *err)
{
	const struct pdx_block *block = run->key.block;
	const struct pdx_binary *binary = block->code->binary;
	struct pdx_tally_key key = {
		.place = { block->address, binary->index, (uint16_t)block->code->bits, false },
		.context = run->key.context,
		.stack = run->key.stack,
	};

	if (pass->by_function) {
		uint64_t function = function_of(binary, block->address),
			 count = run->times * run->key.count;

		if (function == function_of(binary, block->address + block->size - 1)) {
			key.place.address = function;
			return pdx_tally_add(pass->tally, &key, count, count, err);
		}
	}
	for (uint32_t i = 0; i < run->key.first + run->key.count; i++) {
		if (i >= run->key.first)
			PDX_TRY(pdx_tally_add(pass->tally, &key, run->times, run->times, err));
		key.place.address += block->lengths[i];
	}
	return PDX_OK;
}

static enum pdx_status spread_waiting(struct ordered_pass *pass, struct pdx_error *err)
{
	pdx_map_each (struct run, run, &pass->waiting)
		PDX_TRY(spread(pass, run, err));
	pdx_map_clear(&pass->waiting);
	return PDX_OK;
}

static enum pdx_status retire(struct ordered_pass *pass, const struct run *recent,
			      struct pdx_error *err)
{
	if (!recent->times)
		return PDX_OK;

	struct run *run = pdx_map_insert(&pass->waiting, &recent->key, NULL);

	if (!run)
		return pdx_fail_memory(err);
	run->times += recent->times;
	return pass->waiting.count < MOST_WAITING_RUNS ? PDX_OK : spread_waiting(pass, err);
}

/* A call's cookie is 1 + the number of the stack that it makes, once some run has needed that. */
static enum pdx_status number_calls(struct ordered_pass *pass, const struct pdx_item *item,
				    struct pdx_error *err)
{
	struct pdx_call *calls = item->stack->frames.items;
	size_t depth = item->stack->frames.count, known = depth;

	while (known && !calls[known - 1].cookie)
		known--;
	for (uint32_t stack = known ? calls[known - 1].cookie - 1 : PDX_NO_STACK; known < depth;
	     known++) {
		const struct pdx_spot *spot =
			pdx_item_spot(pdx_timeline_spots(pass->timeline), item, calls[known].site);
		struct pdx_place place = { .binary = PDX_NO_BINARY };

		if (!spot)
			return pdx_fail_memory(err);
		if (spot->binary)
			place = (struct pdx_place){ .address =
							    pass->by_function && spot->symbol
								    ? spot->address - spot->offset
								    : spot->address,
						    .binary = spot->binary->index };
		PDX_TRY(pdx_tally_call(pass->tally, &stack, place, err));
		calls[known].cookie = stack + 1;
	}
	return PDX_OK;
}

static inline enum pdx_status count_run(struct ordered_pass *pass, const struct pdx_item *item,
					bool stacks, struct pdx_error *err)
{
	const struct pdx_pt_event *event = item->event;
	struct run_key key = { event->block, 0, PDX_NO_STACK, event->first, event->count };

	PDX_TRY(pdx_tally_context(pass->tally, item->task, PDX_TRACE_EVENT, item->cpu, &key.context,
				  err));
	if (key.context == PDX_FILTERED_OUT)
		return PDX_OK;
	if (stacks && item->stack->frames.count) {
		const struct pdx_call *top = pdx_vec_last(&item->stack->frames);

		if (!top->cookie)
			PDX_TRY(number_calls(pass, item, err));
		key.stack = top->cookie - 1;
	}

	uint64_t hash = pdx_hash_add((uint64_t)key.stack << 32 | key.block->index,
				     (uint64_t)key.count << 24 | key.first << 16);
	struct run *recent = &pass->recent[hash % RECENT_RUNS];

	if (PDX_UNLIKELY(recent->key.block != key.block || recent->key.context != key.context ||
			 recent->key.stack != key.stack || recent->key.first != key.first ||
			 recent->key.count != key.count)) {
		PDX_TRY(retire(pass, recent, err));
		*recent = (struct run){ key, 0 };
	}
	recent->times++;
	return PDX_OK;
}

static enum pdx_status count_runs(struct ordered_pass *pass, struct pdx_error *err)
{
	const struct pdx_profile_request *request = pass->tally->request;
	const struct pdx_ranges *times = request->times->list.count ? request->times : NULL;
	bool stacks = request->details & PDX_DETAIL_STACKS;

	for (const struct pdx_item *item;;) {
		PDX_TRY(pdx_timeline_next(pass->timeline, &item, err));
		if (!item)
			break;
		if (item->event->kind == PDX_PT_EVENT_RUN &&
		    (!times || pdx_ranges_contain(times, item->time)))
			PDX_TRY(count_run(pass, item, stacks, err));
	}
	for (size_t i = 0; i < RECENT_RUNS; i++)
		PDX_TRY(retire(pass, &pass->recent[i], err));
	return spread_waiting(pass, err);
}

enum pdx_status pdx_tally_ordered(struct pdx_tally *tally, struct pdx_pt_tally *damage,
				  struct pdx_error *err)
{
	const struct pdx_profile_request *request = tally->request;
	/* The timeline skips to the times selected. The other filters are the tally's work. */
	struct pdx_filter filter = { .time = request->filter->time };
	bool stacks = request->details & PDX_DETAIL_STACKS;
	struct pdx_timeline_request wanted = {
		.filter = &filter,
		.itrace = { .kinds = PDX_PT_WANT(PDX_PT_EVENT_RUN) },
		.stacks = stacks,
		.from_start = stacks,
	};

	if (request->times->list.count && !tally->recording->trace.config.timed)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"its trace has no times to select; record with perf record -T");
	if (request->engine == PDX_PT_ENGINE_LIBIPT)
		return pdx_fail(
			err, PDX_USAGE,
			"--decoder libipt only counts: it keeps neither times nor call stacks");

	struct ordered_pass *pass = calloc(1, sizeof(*pass));

	if (!pass)
		return pdx_fail_memory(err);
	pass->tally = tally;
	pass->by_function = request->collapse && !(request->details & FINE_DETAILS);
	pass->waiting = PDX_MAP(struct run);

	enum pdx_status status = pdx_timeline_open(&pass->timeline, tally->recording, &wanted, err);

	if (status == PDX_OK)
		status = count_runs(pass, err);
	if (status == PDX_OK)
		*damage = *pdx_timeline_tally(pass->timeline);
	pdx_timeline_close(pass->timeline);
	pdx_map_fini(&pass->waiting);
	free(pass);
	return status;
}
