#include "pt/sums.h"

/* Keeps a walker's heap bounded when there are very many threads. */
enum { MOST_THREAD_SUMS = 1 << 18 };

struct thread_sum {
	struct thread_sum_key {
		const struct pdx_task *task;
		const struct pdx_pt_block *block;
		int32_t cpu;
		uint32_t insn_count;
	} key;
	uint64_t count;
};

void pdx_pt_sums_init(struct pdx_pt_sums *sums, struct pdx_pt_sink *sink)
{
	*sums = (struct pdx_pt_sums){ .sink = sink, .by_thread = PDX_MAP(struct thread_sum) };
}

void pdx_pt_sums_fini(struct pdx_pt_sums *sums)
{
	pdx_vec_fini(&sums->by_block);
	pdx_vec_fini(&sums->touched);
	pdx_map_fini(&sums->by_thread);
}

static bool touch(struct pdx_pt_sums *sums, const struct pdx_pt_block *block)
{
	if (!pdx_vec_reserve(&sums->by_block, (size_t)block->index + 1))
		return false;
	while (sums->by_block.count <= block->index)
		sums->by_block.items[sums->by_block.count++] = 0;
	return pdx_vec_push(&sums->touched, block);
}

void pdx_pt_sums_add(struct pdx_pt_sums *sums, const struct pdx_pt_block *block, uint64_t count)
{
	bool touched = block->index < sums->by_block.count && sums->by_block.items[block->index];

	if (touched || touch(sums, block))
		sums->by_block.items[block->index] += count;
	else
		sums->exhausted = true;
}

static void add_to_thread(struct pdx_pt_sums *sums, const struct pdx_pt_block *block,
			  unsigned insn_count, uint64_t count)
{
	struct thread_sum_key key = { sums->task, block, sums->cpu, insn_count };
	struct thread_sum *sum = pdx_map_insert(&sums->by_thread, &key, NULL);

	if (sum)
		sum->count += count;
	else
		sums->exhausted = true;
}

void pdx_pt_sums_add_part(struct pdx_pt_sums *sums, const struct pdx_pt_block *block,
			  unsigned insn_count)
{
	if (insn_count)
		add_to_thread(sums, block, insn_count, 1);
}

static enum pdx_status drain_blocks(struct pdx_pt_sums *sums, struct pdx_error *err)
{
	pdx_vec_each (touched, &sums->touched) {
		const struct pdx_pt_block *block = *touched;

		add_to_thread(sums, block, block->insn_count, sums->by_block.items[block->index]);
		sums->by_block.items[block->index] = 0;
	}
	sums->touched.count = 0;
	return sums->exhausted ? pdx_fail_memory(err) : PDX_OK;
}

enum pdx_status pdx_pt_sums_switch(struct pdx_pt_sums *sums, const struct pdx_task *task,
				   int32_t cpu, struct pdx_error *err)
{
	PDX_TRY(drain_blocks(sums, err));
	sums->task = task;
	sums->cpu = cpu;
	return sums->by_thread.count > MOST_THREAD_SUMS ? pdx_pt_sums_deliver(sums, err) : PDX_OK;
}

static enum pdx_status deliver_all(const struct pdx_map *by_thread,
				   const struct pdx_pt_count_request *request,
				   struct pdx_error *err)
{
	pdx_map_each (struct thread_sum, sum, by_thread) {
		const struct pdx_pt_block *block = sum->key.block;
		struct pdx_pt_count count = { .task = sum->key.task,
					      .cpu = sum->key.cpu,
					      .bits = (unsigned)block->code->bits,
					      .binary = block->code->binary,
					      .address = block->address,
					      .count = sum->count };

		for (unsigned i = 0; i < sum->key.insn_count; count.address += block->lengths[i++])
			PDX_TRY(request->add(request->context, &count, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_pt_sums_deliver(struct pdx_pt_sums *sums, struct pdx_error *err)
{
	PDX_TRY(drain_blocks(sums, err));
	pthread_mutex_lock(&sums->sink->lock);

	enum pdx_status status = deliver_all(&sums->by_thread, sums->sink->request, err);

	pthread_mutex_unlock(&sums->sink->lock);
	pdx_map_clear(&sums->by_thread);
	return status;
}
