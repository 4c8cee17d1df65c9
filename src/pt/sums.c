#include "pt/sums.h"

/* Keeps a walker's heap bounded when there are very many threads. */
enum { MOST_SUMS = 1 << 18 };

struct thread {
	struct thread_key {
		const struct pdx_task *task;
		int64_t cpu;
	} key;
	uint32_t owner;
};

struct owner {
	uint32_t key;		 /* the request's class */
	struct thread_key first; /* stands for the whole class */
};

struct block_sum {
	struct block_sum_key {
		const struct pdx_pt_block *block;
		uint32_t owner, insn_count;
	} key;
	uint64_t count;
};

void pdx_pt_sums_init(struct pdx_pt_sums *sums, struct pdx_pt_sink *sink)
{
	*sums = (struct pdx_pt_sums){ .sink = sink,
				      .threads = PDX_MAP(struct thread),
				      .owners = PDX_MAP(struct owner),
				      .by_owner = PDX_MAP(struct block_sum) };
}

void pdx_pt_sums_fini(struct pdx_pt_sums *sums)
{
	pdx_vec_fini(&sums->by_block);
	pdx_vec_fini(&sums->touched);
	pdx_map_fini(&sums->threads);
	pdx_map_fini(&sums->owners);
	pdx_map_fini(&sums->by_owner);
}

static enum pdx_status give_owner(struct pdx_pt_sums *sums, struct thread *thread,
				  struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = sums->sink->request;
	uint32_t class = pdx_map_index(&sums->threads, thread);

	if (request->classify) {
		pthread_mutex_lock(&sums->sink->lock);

		enum pdx_status status = request->classify(request->context, thread->key.task,
							   (int32_t)thread->key.cpu, &class, err);

		pthread_mutex_unlock(&sums->sink->lock);
		PDX_TRY(status);
	}

	bool added;
	struct owner *owner = pdx_map_insert(&sums->owners, &class, &added);

	if (!owner)
		return pdx_fail_memory(err);
	if (added)
		owner->first = thread->key;
	thread->owner = pdx_map_index(&sums->owners, owner);
	return PDX_OK;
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
		PDX_TRY(give_owner(sums, thread, err));
	*owner = thread->owner;
	return PDX_OK;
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

static void add_to_owner(struct pdx_pt_sums *sums, const struct pdx_pt_block *block,
			 unsigned insn_count, uint64_t count)
{
	struct block_sum_key key = { block, sums->owner, insn_count };
	struct block_sum *sum = pdx_map_insert(&sums->by_owner, &key, NULL);

	if (sum)
		sum->count += count;
	else
		sums->exhausted = true;
}

void pdx_pt_sums_add_part(struct pdx_pt_sums *sums, const struct pdx_pt_block *block,
			  unsigned insn_count)
{
	if (insn_count)
		add_to_owner(sums, block, insn_count, 1);
}

static enum pdx_status drain_blocks(struct pdx_pt_sums *sums, struct pdx_error *err)
{
	pdx_vec_each (touched, &sums->touched) {
		const struct pdx_pt_block *block = *touched;

		add_to_owner(sums, block, block->insn_count, sums->by_block.items[block->index]);
		sums->by_block.items[block->index] = 0;
	}
	sums->touched.count = 0;
	return sums->exhausted ? pdx_fail_memory(err) : PDX_OK;
}

enum pdx_status pdx_pt_sums_switch(struct pdx_pt_sums *sums, uint32_t owner, struct pdx_error *err)
{
	PDX_TRY(drain_blocks(sums, err));
	sums->owner = owner;
	return sums->by_owner.count > MOST_SUMS ? pdx_pt_sums_deliver(sums, err) : PDX_OK;
}

static enum pdx_status deliver_all(const struct pdx_pt_sums *sums, struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = sums->sink->request;

	pdx_map_each (struct block_sum, sum, &sums->by_owner) {
		const struct pdx_pt_block *block = sum->key.block;
		const struct owner *owner = pdx_map_at(&sums->owners, sum->key.owner);
		struct pdx_pt_count count = { .task = owner->first.task,
					      .cpu = (int32_t)owner->first.cpu,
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

	enum pdx_status status = deliver_all(sums, err);

	pthread_mutex_unlock(&sums->sink->lock);
	pdx_map_clear(&sums->by_owner);
	return status;
}
