#include "pt/count/sink.h"

struct owner {
	uint32_t key; /* the request's class */
	int32_t cpu;  /* with `task`, it stands for the whole class */
	const struct pdx_task *task;
};

struct sum {
	struct sum_key {
		const struct pdx_binary *binary;
		uint64_t address;
		uint32_t owner;
		uint16_t bits, insn_count;
	} key;
	const uint8_t *lengths;
	uint64_t count;
};

void pdx_pt_sink_init(struct pdx_pt_sink *sink, const struct pdx_pt_count_request *request)
{
	*sink = (struct pdx_pt_sink){ request, PTHREAD_MUTEX_INITIALIZER, PDX_MAP(struct owner),
				      PDX_MAP(struct sum) };
}

void pdx_pt_sink_fini(struct pdx_pt_sink *sink)
{
	pdx_map_fini(&sink->owners);
	pdx_map_fini(&sink->sums);
}

enum pdx_status pdx_pt_sink_owner(struct pdx_pt_sink *sink, const struct pdx_task *task,
				  int32_t cpu, uint32_t *owner, struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = sink->request;
	uint32_t class = (uint32_t)sink->owners.count;

	if (request->classify)
		PDX_TRY(request->classify(request->context, task, cpu, &class, err));

	struct owner *entry = pdx_map_insert(&sink->owners, &class, NULL);

	if (!entry)
		return pdx_fail_memory(err);
	*entry = (struct owner){ class, cpu, task };
	*owner = pdx_map_index(&sink->owners, entry);
	return PDX_OK;
}

enum pdx_status pdx_pt_sink_add(struct pdx_pt_sink *sink, uint32_t owner,
				const struct pdx_block *block, uint32_t insn_count, uint64_t count,
				struct pdx_error *err)
{
	struct sum_key key = { block->code->binary, block->address, owner,
			       (uint16_t)block->code->bits, (uint16_t)insn_count };
	struct sum *sum = pdx_map_insert(&sink->sums, &key, NULL);

	if (!sum)
		return pdx_fail_memory(err);
	sum->lengths = block->lengths;
	sum->count += count;
	return sink->sums.count > PDX_PT_MOST_SUMS ? pdx_pt_sink_flush(sink, err) : PDX_OK;
}

enum pdx_status pdx_pt_sink_add_edge(const struct pdx_pt_sink *sink, uint32_t owner,
				     struct pdx_code_edge edge, uint64_t count,
				     struct pdx_error *err)
{
	const struct owner *thread = pdx_map_at(&sink->owners, owner);
	struct pdx_pt_edge whole = { thread->task,     thread->cpu,    edge.bits,
				     edge.from_binary, edge.to_binary, edge.from,
				     edge.to,	       edge.kind,      count };

	return sink->request->add_edge(sink->request->context, &whole, err);
}

enum pdx_status pdx_pt_sink_flush(struct pdx_pt_sink *sink, struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = sink->request;

	pdx_map_each (struct sum, sum, &sink->sums) {
		const struct owner *owner = pdx_map_at(&sink->owners, sum->key.owner);
		struct pdx_pt_count count = { .task = owner->task,
					      .cpu = owner->cpu,
					      .bits = sum->key.bits,
					      .binary = sum->key.binary,
					      .address = sum->key.address,
					      .count = sum->count };

		for (unsigned i = 0; i < sum->key.insn_count; count.address += sum->lengths[i++])
			PDX_TRY(request->add(request->context, &count, err));
	}
	pdx_map_clear(&sink->sums);
	return PDX_OK;
}
