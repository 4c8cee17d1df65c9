/* Counting the instructions of an Intel PT trace. */
#include "profile/build/counter.h"

static enum pdx_status classify(void *counter, const struct pdx_task *task, int32_t cpu,
				uint32_t *class, struct pdx_error *err)
{
	return pdx_counter_context(counter, task, PDX_TRACE_EVENT, cpu, class, err);
}

static enum pdx_status expect(void *context, size_t counts, struct pdx_error *err)
{
	struct pdx_counter *counter = context;

	return pdx_map_reserve(&counter->blocks.counts, counts) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status add_count(void *context, const struct pdx_pt_count *count,
				 struct pdx_error *err)
{
	struct pdx_counter *counter = context;
	struct pdx_block_count_key key = {
		.at = { count->address, count->binary->index, (uint16_t)count->bits, false },
		.insn_count = count->insn_count,
	};

	PDX_TRY(classify(counter, count->task, count->cpu, &key.context, err));
	return key.context == PDX_FILTERED_OUT || pdx_block_counts_add(&counter->blocks, &key,
								       count->lengths, count->count)
		       ? PDX_OK
		       : pdx_fail_memory(err);
}

static struct pdx_image_address edge_end(const struct pdx_binary *binary, uint64_t address,
					 unsigned bits)
{
	return binary ? (struct pdx_image_address){ address, binary->index, (uint16_t)bits, false }
		      : (struct pdx_image_address){ .binary = PDX_NO_BINARY };
}

static enum pdx_status add_edge(void *counter, const struct pdx_pt_edge *edge,
				struct pdx_error *err)
{
	struct pdx_edge_key key = { .from = edge_end(edge->from_binary, edge->from, edge->bits),
				    .to = edge_end(edge->to_binary, edge->to, edge->bits),
				    .kind = edge->kind };

	PDX_TRY(classify(counter, edge->task, edge->cpu, &key.context, err));
	return key.context == PDX_FILTERED_OUT
		       ? PDX_OK
		       : pdx_counter_add_edge(counter, &key, edge->count, err);
}

enum pdx_status pdx_count_trace(struct pdx_counter *counter, struct pdx_pt_error_counts *damage,
				struct pdx_error *err)
{
	struct pdx_recording *recording = counter->recording;
	struct pdx_pt_count_request request = {
		.trace = &recording->trace,
		.machine = recording->machine,
		.resolver = recording->resolver,
		.engine = counter->query->engine,
		.threads = PDX_MAX(counter->query->threads, 1),
		.progress = recording->progress,
		.add = add_count,
		.expect = expect,
		.add_edge = counter->query->details & PDX_DETAIL_EDGES ? add_edge : NULL,
		.classify = classify,
		.context = counter,
	};

	return pdx_pt_count(&request, damage, recording->diags, err);
}
