#include "analysis/comm/heap.h"

struct block {
	int64_t key; /* the address */
	uint64_t size;
	uint32_t usage;
};

void pdx_heap_init(struct pdx_heap *heap)
{
	*heap = (struct pdx_heap){ .blocks = PDX_MAP(struct block),
				   .usages = PDX_MAP(struct pdx_comm_usage) };
}

void pdx_heap_fini(struct pdx_heap *heap)
{
	pdx_map_fini(&heap->blocks);
	pdx_map_fini(&heap->usages);
}

static void credit(struct pdx_heap *heap, const struct block *block)
{
	struct pdx_comm_usage *usage = pdx_map_at(&heap->usages, block->usage);

	usage->releases++;
	usage->live_bytes -= block->size;
}

enum pdx_status pdx_heap_allocate(struct pdx_heap *heap, struct pdx_comm_group owner,
				  int64_t address, uint64_t size, struct pdx_error *err)
{
	bool added;
	struct pdx_comm_usage *usage = pdx_map_insert(&heap->usages, &owner, NULL);
	struct block *block = pdx_map_insert(&heap->blocks, &address, &added);

	if (!usage || !block)
		return pdx_fail_memory(err);
	if (!added)
		credit(heap, block);
	block->size = size;
	block->usage = pdx_map_index(&heap->usages, usage);
	usage->allocations++;
	usage->bytes += size;
	usage->live_bytes += size;
	usage->peak_bytes = PDX_MAX(usage->peak_bytes, usage->live_bytes);
	return PDX_OK;
}

void pdx_heap_release(struct pdx_heap *heap, int64_t address)
{
	const struct block *block = pdx_map_find(&heap->blocks, &address);

	if (block) {
		credit(heap, block);
		pdx_map_remove(&heap->blocks, &address);
	} else if (address) {
		heap->unknown_releases++;
	}
}

static int compare_usages(const void *left, const void *right)
{
	const struct pdx_comm_usage *a = left, *b = right;

	if (a->peak_bytes != b->peak_bytes)
		return PDX_COMPARE(b->peak_bytes, a->peak_bytes);
	if (a->key.by != b->key.by)
		return PDX_COMPARE(a->key.by, b->key.by);
	if (a->key.thread != b->key.thread)
		return PDX_COMPARE(a->key.thread, b->key.thread);
	return a->key.number != b->key.number ? PDX_COMPARE(a->key.number, b->key.number)
					      : PDX_COMPARE(a->key.function, b->key.function);
}

enum pdx_status pdx_heap_finish(const struct pdx_heap *heap, struct pdx_comm_report *comm,
				struct pdx_error *err)
{
	pdx_map_each (struct pdx_comm_usage, usage, &heap->usages)
		if (!pdx_vec_push(&comm->usages, *usage))
			return pdx_fail_memory(err);
	pdx_vec_sort(&comm->usages, compare_usages);
	comm->unknown_releases = heap->unknown_releases;
	return PDX_OK;
}
