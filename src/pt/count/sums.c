#include "pt/count/sums.h"

struct thread {
	struct thread_key {
		const struct pdx_task *task;
		int64_t cpu;
	} key;
	uint32_t owner;
};

struct block_sum {
	struct block_sum_key {
		const struct pdx_block *block;
		uint32_t owner, insn_count;
	} key;
	uint64_t count;
};

bool pdx_pt_sums_init(struct pdx_pt_sums *sums, struct pdx_pt_sink *sink,
		      const struct pdx_graph *graph)
{
	*sums = (struct pdx_pt_sums){ .sink = sink,
				      .graph = graph,
				      .threads = PDX_MAP(struct thread),
				      .by_owner = PDX_MAP(struct block_sum) };
	if (!sink->request->add_edge)
		return true;
	sums->edges = calloc(1, sizeof(*sums->edges));
	if (sums->edges)
		pdx_edges_init(sums->edges);
	return sums->edges;
}

void pdx_pt_sums_fini(struct pdx_pt_sums *sums)
{
	pdx_vec_fini(&sums->by_block);
	pdx_vec_fini(&sums->touched);
	pdx_map_fini(&sums->threads);
	pdx_map_fini(&sums->by_owner);
	if (sums->edges)
		pdx_map_fini(&sums->edges->counts);
	free(sums->edges);
}

enum pdx_status pdx_pt_sums_owner_of(struct pdx_pt_sums *sums, const struct pdx_task *task,
				     int32_t cpu, uint32_t *owner, struct pdx_error *err)
{
	bool added;
	struct thread *thread =
		pdx_map_insert(&sums->threads, &(struct thread_key){ task, cpu }, &added);

	if (!thread)
		return pdx_fail_memory(err);
	if (added)
		PDX_TRY(pdx_pt_sink_owner(sums->sink, task, cpu, &thread->owner, err));
	*owner = thread->owner;
	return PDX_OK;
}

static bool touch(struct pdx_pt_sums *sums, const struct pdx_block *block)
{
	if (!pdx_vec_reserve(&sums->by_block, (size_t)block->index + 1))
		return false;
	while (sums->by_block.count <= block->index)
		sums->by_block.items[sums->by_block.count++] = 0;
	return pdx_vec_push(&sums->touched, block);
}

void pdx_pt_sums_add_first(struct pdx_pt_sums *sums, const struct pdx_block *block, uint64_t count)
{
	if (touch(sums, block))
		sums->by_block.items[block->index] = count;
	else
		sums->out_of_memory = true;
}

static void add_to_owner(struct pdx_pt_sums *sums, const struct pdx_block *block,
			 unsigned insn_count, uint64_t count)
{
	struct block_sum_key key = { block, sums->owner, insn_count };
	struct block_sum *sum = pdx_map_insert(&sums->by_owner, &key, NULL);

	if (sum)
		sum->count += count;
	else
		sums->out_of_memory = true;
}

void pdx_pt_sums_add_part(struct pdx_pt_sums *sums, const struct pdx_block *block,
			  unsigned insn_count)
{
	if (insn_count)
		add_to_owner(sums, block, insn_count, 1);
}

/* To the totals; or without them, to the table by owner. */
static void drain_blocks(struct pdx_pt_sums *sums, struct pdx_pt_totals *totals)
{
	pdx_vec_each (touched, &sums->touched) {
		const struct pdx_block *block = *touched;
		uint64_t *count = &sums->by_block.items[block->index];

		if (totals)
			pdx_pt_totals_add_block(totals, sums->owner, block, block->insn_count,
						*count);
		else
			add_to_owner(sums, block, block->insn_count, *count);
		*count = 0;
	}
	sums->touched.count = 0;
}

enum pdx_status pdx_pt_sums_switch(struct pdx_pt_sums *sums, uint32_t owner, struct pdx_error *err)
{
	drain_blocks(sums, NULL);
	sums->owner = owner;
	if (sums->out_of_memory)
		return pdx_fail_memory(err);
	return sums->by_owner.count > PDX_PT_MOST_SUMS ? pdx_pt_sums_deliver(sums, err) : PDX_OK;
}

enum pdx_status pdx_pt_sums_deliver(struct pdx_pt_sums *sums, struct pdx_error *err)
{
	struct pdx_pt_totals totals = pdx_pt_sink_take(sums->sink);

	totals.out_of_memory |=
		sums->out_of_memory ||
		!pdx_map_reserve(&totals.blocks, sums->touched.count + sums->by_owner.count);
	drain_blocks(sums, &totals);
	pdx_map_each (struct block_sum, sum, &sums->by_owner)
		pdx_pt_totals_add_block(&totals, sum->key.owner, sum->key.block,
					sum->key.insn_count, sum->count);
	pdx_map_clear(&sums->by_owner);
	if (sums->edges) {
		totals.out_of_memory |= sums->edges->out_of_memory;
		pdx_map_each (struct pdx_edge_count, edge, &sums->edges->counts)
			pdx_pt_totals_add_edge(&totals, edge->key.group,
					       pdx_edge_of(sums->graph, edge->key), edge->count);
		pdx_map_clear(&sums->edges->counts);
	}
	return pdx_pt_sink_put(sums->sink, totals, err);
}
