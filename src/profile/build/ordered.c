/*
 * Counting a trace in time order, for the views that need times or call stacks. Each span of a
 * block that ran at once is counted whole, and spread over its instructions afterwards.
 */
#include "profile/build/counter.h"
#include "recording/timeline.h"

enum {
	RECENT_SPANS = 1 << 14,
	MOST_WAITING_SPANS = 1 << 18,
	FINE_DETAILS =
		PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT | PDX_DETAIL_FRAMES,
};

struct span_key {
	const struct pdx_block *block;
	uint32_t context, stack;
	uint32_t first, count;
};

struct block_span {
	struct span_key key;
	uint64_t times;
};

struct ordered_pass {
	struct pdx_counter *counter;
	struct pdx_timeline *timeline;
	bool by_function;
	struct pdx_map waiting; /* spans that were pushed out of `recent` */
	struct block_span recent[RECENT_SPANS];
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

static enum pdx_status spread(struct ordered_pass *pass, const struct block_span *span,
			      struct pdx_error *err)
{
	const struct pdx_block *block = span->key.block;
	const struct pdx_binary *binary = block->code->binary;
	struct pdx_entry_key key = {
		.at = { block->address, binary->index, (uint16_t)block->code->bits, false },
		.context = span->key.context,
		.stack = span->key.stack,
	};

	if (pass->by_function) {
		uint64_t function = function_of(binary, block->address),
			 count = span->times * span->key.count;

		if (function == function_of(binary, block->address + block->size - 1)) {
			key.at.address = function;
			return pdx_counter_add(pass->counter, &key, count, count, err);
		}
	}
	for (uint32_t i = 0; i < span->key.first + span->key.count; i++) {
		if (i >= span->key.first)
			PDX_TRY(pdx_counter_add(pass->counter, &key, span->times, span->times,
						err));
		key.at.address += block->lengths[i];
	}
	return PDX_OK;
}

static enum pdx_status spread_waiting(struct ordered_pass *pass, struct pdx_error *err)
{
	pdx_map_each (struct block_span, span, &pass->waiting)
		PDX_TRY(spread(pass, span, err));
	pdx_map_clear(&pass->waiting);
	return PDX_OK;
}

static enum pdx_status evict(struct ordered_pass *pass, const struct block_span *recent,
			     struct pdx_error *err)
{
	if (!recent->times)
		return PDX_OK;

	struct block_span *span = pdx_map_insert(&pass->waiting, &recent->key, NULL);

	if (!span)
		return pdx_fail_memory(err);
	span->times += recent->times;
	return pass->waiting.count < MOST_WAITING_SPANS ? PDX_OK : spread_waiting(pass, err);
}

/* A call's cookie is 1 + the number of the stack that it makes, once some span has needed that. */
static enum pdx_status number_calls(struct ordered_pass *pass, const struct pdx_item *item,
				    struct pdx_error *err)
{
	struct pdx_call *calls = item->stack->frames.items;
	size_t depth = item->stack->frames.count, known = depth;

	while (known && !calls[known - 1].cookie)
		known--;
	for (uint32_t stack = known ? calls[known - 1].cookie - 1 : PDX_NO_STACK; known < depth;
	     known++) {
		const struct pdx_resolved_address *resolved = pdx_item_resolve(
			pdx_timeline_addresses(pass->timeline), item, calls[known].site);
		struct pdx_image_address at = { .binary = PDX_NO_BINARY };

		if (!resolved)
			return pdx_fail_memory(err);
		if (resolved->binary)
			at = (struct pdx_image_address){
				.address = pass->by_function && resolved->symbol
						   ? resolved->address - resolved->offset
						   : resolved->address,
				.binary = resolved->binary->index
			};
		PDX_TRY(pdx_counter_call(pass->counter, &stack, at, err));
		calls[known].cookie = stack + 1;
	}
	return PDX_OK;
}

static inline enum pdx_status count_span(struct ordered_pass *pass, const struct pdx_item *item,
					 bool stacks, struct pdx_error *err)
{
	const struct pdx_pt_event *event = item->event;
	struct span_key key = { event->block, 0, PDX_NO_STACK, event->first, event->count };

	PDX_TRY(pdx_counter_context(pass->counter, item->task, PDX_TRACE_EVENT, item->cpu,
				    &key.context, err));
	if (key.context == PDX_FILTERED_OUT)
		return PDX_OK;
	for (const struct pdx_consumer *each = pass->counter->query->consumers; each;
	     each = each->next)
		if (each->take_instructions)
			PDX_TRY(each->take_instructions(each->context, item->task, item->time,
							event->count, err));
	if (stacks && item->stack->frames.count) {
		const struct pdx_call *top = pdx_vec_last(&item->stack->frames);

		if (!top->cookie)
			PDX_TRY(number_calls(pass, item, err));
		key.stack = top->cookie - 1;
	}

	uint64_t hash = pdx_hash_add((uint64_t)key.stack << 32 | key.block->index,
				     (uint64_t)key.count << 24 | key.first << 16);
	struct block_span *recent = &pass->recent[hash % RECENT_SPANS];

	if (PDX_UNLIKELY(recent->key.block != key.block || recent->key.context != key.context ||
			 recent->key.stack != key.stack || recent->key.first != key.first ||
			 recent->key.count != key.count)) {
		PDX_TRY(evict(pass, recent, err));
		*recent = (struct block_span){ key, 0 };
	}
	recent->times++;
	return PDX_OK;
}

/* False if memory ran out. */
static bool find_edge_end(struct ordered_pass *pass, const struct pdx_item *item, uint64_t ip,
			  struct pdx_image_address *end)
{
	const struct pdx_resolved_address *resolved =
		pdx_item_resolve(pdx_timeline_addresses(pass->timeline), item, ip);

	*end = (struct pdx_image_address){ .binary = PDX_NO_BINARY };
	if (resolved && resolved->binary)
		*end = (struct pdx_image_address){ resolved->address, resolved->binary->index,
						   item->event->bits, false };
	return resolved;
}

static enum pdx_status count_edge(struct ordered_pass *pass, const struct pdx_item *item,
				  struct pdx_error *err)
{
	const struct pdx_pt_event *event = item->event;
	bool reads_ip = event->branch == PDX_INSN_CALL && event->to == event->return_ip;
	struct pdx_edge_key key = { .kind = reads_ip ? PDX_INSN_JUMP : event->branch };

	if (event->branch == PDX_INSN_NO_BRANCH ||
	    event->flags & (PDX_PT_TRACE_BEGIN | PDX_PT_ASYNC | PDX_PT_ABORT))
		return PDX_OK;
	PDX_TRY(pdx_counter_context(pass->counter, item->task, PDX_TRACE_EVENT, item->cpu,
				    &key.context, err));
	if (key.context == PDX_FILTERED_OUT)
		return PDX_OK;
	if (!find_edge_end(pass, item, event->ip, &key.from) ||
	    !find_edge_end(pass, item, event->flags & PDX_PT_TRACE_END ? 0 : event->to, &key.to))
		return pdx_fail_memory(err);
	return pdx_counter_add_edge(pass->counter, &key, 1, err);
}

static enum pdx_status count_all(struct ordered_pass *pass, struct pdx_error *err)
{
	bool stacks = pass->counter->query->details & PDX_DETAIL_STACKS;

	for (const struct pdx_item *item;;) {
		PDX_TRY(pdx_timeline_next(pass->timeline, &item, err));
		if (!item)
			break;
		PDX_TRY(item->event->kind == PDX_PT_EVENT_BLOCK
				? count_span(pass, item, stacks, err)
				: count_edge(pass, item, err));
	}
	for (size_t i = 0; i < RECENT_SPANS; i++)
		PDX_TRY(evict(pass, &pass->recent[i], err));
	return spread_waiting(pass, err);
}

enum pdx_status pdx_count_trace_in_order(struct pdx_counter *counter,
					 struct pdx_pt_error_counts *damage, struct pdx_error *err)
{
	const struct pdx_query *query = counter->query;
	/* The timeline skips to the times selected. The other filters are the counter's work. */
	struct pdx_filter filter = { .time = query->filter.time, .times = query->filter.times };
	bool stacks = query->details & PDX_DETAIL_STACKS;
	struct pdx_timeline_request wanted = {
		.filter = &filter,
		.itrace = { .kinds = PDX_PT_WANT(PDX_PT_EVENT_BLOCK) |
				     (query->details & PDX_DETAIL_EDGES
					      ? PDX_PT_WANT(PDX_PT_EVENT_BRANCH)
					      : 0) },
		.stacks = stacks,
		.from_start = stacks,
		.damage_known = query->damage_known,
	};

	if (pdx_filter_has_time(&filter) && !counter->recording->trace.config.timed)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"its trace has no times to select; record with perf record -T");
	if (query->engine == PDX_PT_ENGINE_LIBIPT)
		return pdx_fail(
			err, PDX_USAGE,
			"--decoder libipt only counts: it keeps neither times nor call stacks");

	struct ordered_pass *pass = calloc(1, sizeof(*pass));

	if (!pass)
		return pdx_fail_memory(err);
	pass->counter = counter;
	pass->by_function = !query->to_be_saved && !(query->details & FINE_DETAILS);
	pass->waiting = PDX_MAP(struct block_span);

	enum pdx_status status =
		pdx_timeline_open(&pass->timeline, counter->recording, &wanted, err);

	if (status == PDX_OK)
		status = count_all(pass, err);
	if (status == PDX_OK)
		*damage = *pdx_timeline_errors(pass->timeline);
	pdx_timeline_close(pass->timeline);
	pdx_map_fini(&pass->waiting);
	free(pass);
	return status;
}
