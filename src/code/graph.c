#include "code/graph.h"
#include "base/slots.h"

#include <stdatomic.h>

enum { SHARED_SLOTS = 1 << 14 };

/* It takes no lock: a newer block may displace an older one, which is then decoded again. */
struct pdx_shared_blocks {
	_Atomic(const struct pdx_block *) slots[SHARED_SLOTS];
};

struct pdx_shared_blocks *pdx_shared_blocks_new(void)
{
	return pdx_slots_new(sizeof(struct pdx_shared_blocks));
}

struct code_entry {
	struct pdx_code_range key;
	const struct pdx_code_range *code;
};

static const uint8_t *bytes_at(const struct pdx_code_range *code, uint64_t address, size_t *size)
{
	struct pdx_image *image = code->binary ? code->binary->image : NULL;
	unsigned own = image ? pdx_image_bits(image) : 0, bits = (unsigned)code->bits;

	/* A trace says in which mode x86 code ran. */
	if (pdx_bits_are_x86(bits) ? !pdx_bits_are_x86(own) : address % pdx_insn_alignment(bits))
		return NULL;
	return pdx_image_code(image, address, size);
}

/* Fills in all that the code at block->address determines, with the lengths kept apart. */
static void decode_block(struct pdx_insn_memo *memo, struct pdx_block *block,
			 uint8_t lengths[PDX_MOST_BLOCK_INSNS])
{
	const struct pdx_code_range *code = block->code;
	struct pdx_branch_insn insn = { 0 };
	size_t available = 0;
	const uint8_t *bytes = bytes_at(code, block->address, &available);

	if (!bytes || !available) {
		block->fault = PDX_BLOCK_FAULT_NO_CODE;
		return;
	}

	uint64_t most = PDX_MIN(code->end - block->address, available), starts = 0;
	unsigned size = 0, count = 0, branch = PDX_INSN_NO_BRANCH;

	while (branch == PDX_INSN_NO_BRANCH && !insn.writes_cr3 && count < PDX_MOST_BLOCK_INSNS &&
	       size < most &&
	       pdx_branch_recall(memo, bytes + size, available - size, (unsigned)code->bits,
				 &insn)) {
		starts |= size < PDX_BLOCK_START_BITS ? UINT64_C(1) << size : 0;
		lengths[count++] = insn.length;
		size += insn.length;
		branch = insn.branch;
	}
	block->starts = starts;
	block->size = (uint16_t)size;
	block->insn_count = (uint8_t)count;
	block->branch = (uint8_t)branch;
	block->writes_cr3 = insn.writes_cr3;
	if (!count)
		block->fault = PDX_BLOCK_FAULT_UNDECODABLE;
	if (!pdx_branch_is_direct(branch))
		return;
	block->target = block->address + size + (uint64_t)insn.displacement;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the target may lie outside the bytes. */
	__builtin_prefetch((const void *)((uintptr_t)bytes + (block->target - block->address)));
}

/* Neighbouring blocks lie together, since they are met together. */
static _Atomic(const struct pdx_block *) *shared_slot(struct pdx_shared_blocks *shared,
						      const struct pdx_block *block)
{
	return &shared->slots[(pdx_hash_add(block->address >> 8, (uintptr_t)block->code->binary) +
			       block->address / 4) %
			      SHARED_SLOTS];
}

/* Does what decode_block() does, if another graph has. It must not read that graph's links. */
static bool copy_block(struct pdx_shared_blocks *shared, struct pdx_block *block,
		       uint8_t lengths[PDX_MOST_BLOCK_INSNS])
{
	const struct pdx_block *known =
		atomic_load_explicit(shared_slot(shared, block), memory_order_acquire);

	if (!known || known->address != block->address ||
	    memcmp(known->code, block->code, sizeof(*block->code)) != 0)
		return false;
	block->target = known->target;
	block->starts = known->starts;
	block->size = known->size;
	block->insn_count = known->insn_count;
	block->branch = known->branch;
	block->fault = known->fault;
	block->writes_cr3 = known->writes_cr3;
	memcpy(lengths, known->lengths, known->insn_count);
	return true;
}

static struct pdx_block *block_at(struct pdx_graph *graph, const struct pdx_code_range *code,
				  uint64_t address)
{
	struct pdx_graph_entry *entry =
		pdx_map_insert(&graph->blocks, &(struct pdx_block_key){ code, address }, NULL);

	if (!entry || entry->block)
		return entry ? entry->block : NULL;

	struct pdx_block head = { .code = code,
				  .address = address,
				  .index = pdx_map_index(&graph->blocks, entry) };
	uint8_t lengths[PDX_MOST_BLOCK_INSNS];
	bool copied = graph->shared && copy_block(graph->shared, &head, lengths);

	if (!copied)
		decode_block(&graph->memo, &head, lengths);
	entry->block = pdx_arena_alloc(&graph->arena, 1, sizeof(head) + head.insn_count);
	if (!entry->block)
		return NULL;
	*entry->block = head;
	memcpy(entry->block->lengths, lengths, head.insn_count);
	if (graph->shared && !copied)
		atomic_store_explicit(shared_slot(graph->shared, &head), entry->block,
				      memory_order_release);
	return entry->block;
}

struct pdx_block *pdx_graph_block(struct pdx_graph *graph, const struct pdx_region *region,
				  uint64_t ip, unsigned bits)
{
	struct pdx_code_range code = { region->binary, region->start - region->bias,
				       region->end - region->bias, bits };

	if (!graph->codes.entry_size) {
		graph->codes = PDX_MAP(struct code_entry);
		graph->blocks = PDX_MAP(struct pdx_graph_entry);
	}

	struct code_entry *entry = pdx_map_insert(&graph->codes, &code, NULL);

	if (entry && !entry->code)
		entry->code = pdx_arena_copy(&graph->arena, &code, sizeof(code));
	return entry && entry->code ? block_at(graph, entry->code, ip - region->bias) : NULL;
}

struct pdx_block *pdx_graph_follow(struct pdx_graph *graph, struct pdx_block *block, bool taken)
{
	if (!block->next[taken])
		block->next[taken] =
			block_at(graph, block->code, pdx_block_successor(block, taken));
	return block->next[taken];
}

int pdx_block_insns_before(const struct pdx_block *block, uint64_t address)
{
	uint64_t offset = address - block->address, passed = 0;
	int count = 0;

	if (offset && offset >= block->size)
		return -1;
	while (passed < offset)
		passed += block->lengths[count++];
	return passed == offset ? count : -1;
}

void pdx_graph_fini(struct pdx_graph *graph)
{
	pdx_arena_fini(&graph->arena);
	pdx_map_fini(&graph->codes);
	pdx_map_fini(&graph->blocks);
}
