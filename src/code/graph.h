/*
 * The block graph: the code that a trace runs through, decoded once, as it is reached.
 *
 * Blocks live at image addresses, so all the processes that run a binary share its blocks.
 * A graph belongs to one thread, and its blocks last as long as it does. The graphs of a pool of
 * workers share what they have decoded, and each keeps only its own links and numbers.
 */
#ifndef PDX_CODE_GRAPH_H
#define PDX_CODE_GRAPH_H

#include "arch/branch.h"
#include "arch/insn_memo.h"
#include "base/arena.h"
#include "base/map.h"
#include "locate/resolver.h"

/* The part of a binary that a region shows, in one execution mode. */
struct pdx_code_range {
	const struct pdx_binary *binary; /* NULL if nothing was mapped */
	uint64_t start, end;		 /* image addresses */
	uint64_t bits;
};

enum pdx_block_fault {
	PDX_BLOCK_FAULT_NONE,
	PDX_BLOCK_FAULT_NO_CODE,     /* no mapping, no binary, or no bytes at this address */
	PDX_BLOCK_FAULT_UNDECODABLE, /* the bytes are no instruction */
};

enum { PDX_MOST_BLOCK_INSNS = 128, PDX_BLOCK_START_BITS = 64 };

/*
 * Instructions that follow each other, of which only the last can be a branch. A block without
 * one ends at the limit above, at the end of its code, before a fault, or with a MOV CR3.
 */
struct pdx_block {
	const struct pdx_code_range *code;
	uint64_t address;
	uint64_t target;	   /* of a direct or conditional branch */
	struct pdx_block *next[2]; /* remembered by pdx_graph_follow() */
	uint64_t starts;    /* a bit for each of its first bytes at which an instruction starts */
	uint32_t index;	    /* blocks are numbered from 0, for a walker's own tables */
	uint16_t size;	    /* in bytes */
	uint8_t insn_count; /* 0 in a faulty block, and only there */
	uint8_t branch;	    /* enum pdx_branch_kind */
	uint8_t fault;	    /* enum pdx_block_fault */
	bool writes_cr3;    /* its last instruction does */
	uint8_t lengths[];  /* of each instruction */
};

struct pdx_graph_entry {
	struct pdx_block_key {
		const struct pdx_code_range *code;
		uint64_t address;
	} key;
	struct pdx_block *block;
};

/* The blocks that any of some graphs has decoded. All are finished only when none is in use. */
struct pdx_shared_blocks;

/* For free(). NULL if memory ran out. */
struct pdx_shared_blocks *pdx_shared_blocks_new(void);

/* A zeroed graph is empty. */
struct pdx_graph {
	struct pdx_arena arena;
	struct pdx_map codes, blocks;
	struct pdx_shared_blocks *shared; /* or NULL */
	struct pdx_insn_memo memo;
};

/* The block at a recorded address inside a region. NULL only if memory ran out. */
struct pdx_block *pdx_graph_block(struct pdx_graph *graph, const struct pdx_region *region,
				  uint64_t ip, unsigned bits);

/* The block with this index. */
static inline struct pdx_block *pdx_graph_at(const struct pdx_graph *graph, uint32_t index)
{
	return ((const struct pdx_graph_entry *)(const void *)graph->blocks.entries)[index].block;
}

/* Where the flow goes from a block: its target if taken, else the address after it. */
static inline uint64_t pdx_block_successor(const struct pdx_block *block, bool taken)
{
	return taken ? block->target : block->address + block->size;
}

/* The address of its last instruction. The block must not be faulty. */
static inline uint64_t pdx_block_last_insn(const struct pdx_block *block)
{
	return block->address + block->size - block->lengths[block->insn_count - 1];
}

/* If not, the successor has to be found by its recorded address, in another region. */
static inline bool pdx_block_stays(const struct pdx_block *block, bool taken)
{
	uint64_t address = pdx_block_successor(block, taken);

	return address >= block->code->start && address < block->code->end;
}

/* The successor of a block that stays in its code. NULL only if memory ran out. */
struct pdx_block *pdx_graph_follow(struct pdx_graph *graph, struct pdx_block *block, bool taken);

/* A call to the next instruction only reads the IP, and is left off the return stack. */
static inline bool pdx_block_pushes(const struct pdx_block *block)
{
	return block->branch == PDX_INSN_INDIRECT_CALL ||
	       (block->branch == PDX_INSN_CALL && block->target != block->address + block->size);
}

/* How many of the block's instructions come before the one at address; -1 if none is there. */
int pdx_block_insns_before(const struct pdx_block *block, uint64_t address);

/* Whether one is there, mostly without a loop. The block must not be faulty. */
static inline bool pdx_block_has_insn(const struct pdx_block *block, uint64_t address)
{
	uint64_t offset = address - block->address;

	if (PDX_UNLIKELY(block->size > PDX_BLOCK_START_BITS))
		return pdx_block_insns_before(block, address) >= 0;
	return (offset < PDX_BLOCK_START_BITS) & block->starts >> offset % PDX_BLOCK_START_BITS;
}

void pdx_graph_fini(struct pdx_graph *graph);

#endif
