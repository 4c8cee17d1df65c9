#include "code/function_graph.h"

#include "arch/branch.h"
#include "arch/jump_table.h"
#include "base/bisect.h"

/* What is known of each byte of the function. */
enum { STARTS_INSN = 1, STARTS_BLOCK = 2, STOPS = 4 /* the next instruction does not follow it */ };

struct jump {
	uint64_t from, to;
};

struct reader {
	struct pdx_image *image;
	unsigned bits;
	const uint8_t *code;
	uint64_t start;
	size_t size;
	uint8_t *marks; /* with one more for the end */
	PDX_VEC(struct jump) jumps;
	bool has_indirect_jump;
};

/* A compiler puts unrelated code after a call of these, which must not seem to follow it. */
static bool never_returns(struct pdx_image *image, uint64_t callee)
{
	static const char *const names[] = { "abort",	      "exit",	       "_exit",
					     "_Exit",	      "longjmp",       "_longjmp",
					     "siglongjmp",    "pthread_exit",  "__chk_fail",
					     "__longjmp_chk", "_Unwind_Resume" };
	static const char *const families[] = {
		"__assert_",	   "__stack_chk_fail", "__cxa_throw",	    "__cxa_rethrow",
		"std::terminate",  "std::__throw_",    "core::panicking::", "runtime.panic",
		"runtime.gopanic", "runtime.throw",
	};
	struct pdx_symbol symbol;

	if (!pdx_image_symbol(image, callee, &symbol))
		return false;

	size_t length = strcspn(symbol.name, "@");

	for (size_t i = 0; i < PDX_COUNT(names); i++)
		if (strlen(names[i]) == length && pdx_starts_with(symbol.name, names[i]))
			return true;
	for (size_t i = 0; i < PDX_COUNT(families); i++)
		if (pdx_starts_with(symbol.name, families[i]))
			return true;
	return false;
}

static bool stops(const struct reader *reader, size_t offset, const struct pdx_branch_insn *insn,
		  uint64_t target)
{
	switch (insn->branch) {
	case PDX_INSN_CALL:
		return never_returns(reader->image, target);
	case PDX_INSN_NO_BRANCH:
	case PDX_INSN_INTERRUPT:
		return pdx_insn_is_trap(reader->code + offset, insn->length, reader->bits);
	case PDX_INSN_JUMP:
	case PDX_INSN_INDIRECT_JUMP:
	case PDX_INSN_FAR_JUMP:
	case PDX_INSN_RETURN:
	case PDX_INSN_FAR_RETURN:
	case PDX_INSN_IRET:
	case PDX_INSN_SYSRET:
		return true;
	default:
		return false;
	}
}

static bool sweep(struct reader *reader)
{
	struct pdx_branch_insn insn;

	for (size_t at = 0; at < reader->size; at += insn.length) {
		uint64_t address = reader->start + at;

		if (!pdx_branch_decode(reader->code + at, reader->size - at, reader->bits, &insn))
			insn = (struct pdx_branch_insn){ .branch = PDX_INSN_RETURN, .length = 1 };

		uint64_t target = address + insn.length + (uint64_t)insn.displacement;

		reader->marks[at] |= STARTS_INSN | (stops(reader, at, &insn, target) ? STOPS : 0);
		if (reader->marks[at] & STOPS || insn.branch == PDX_INSN_CONDITIONAL)
			reader->marks[at + insn.length] |= STARTS_BLOCK;
		reader->has_indirect_jump |= insn.branch == PDX_INSN_INDIRECT_JUMP;
		if ((insn.branch == PDX_INSN_JUMP || insn.branch == PDX_INSN_CONDITIONAL) &&
		    !pdx_vec_push(&reader->jumps, (struct jump){ address, target }))
			return false;
	}
	return true;
}

static bool is_own_insn(const struct reader *reader, uint64_t address)
{
	return address - reader->start < reader->size &&
	       reader->marks[address - reader->start] & STARTS_INSN;
}

static uint64_t target_of(const struct pdx_jump_table *table, const uint8_t *entry)
{
	unsigned unused = 64 - 8U * table->entry_size;
	uint64_t value = 0;

	memcpy(&value, entry, table->entry_size);
	if (table->is_signed)
		value = (uint64_t)((int64_t)(value << unused) >> unused);
	return table->base + (value << table->shift);
}

/* Most short entries lead into the function by chance, but few of them to where a block starts. */
static bool can_be_case(const struct reader *reader, const struct pdx_jump_table *table,
			uint64_t address)
{
	return is_own_insn(reader, address) &&
	       (table->entry_size >= 4 || reader->marks[address - reader->start] & STARTS_BLOCK);
}

/* A table of unknown length ends at the first entry that cannot be one. */
static bool add_table(struct reader *reader, uint64_t from, const struct pdx_jump_table *table)
{
	size_t size = 0;
	const uint8_t *entry = pdx_image_code(reader->image, table->address, &size);
	size_t count = size / table->entry_size;

	for (size_t i = 0; i < (table->count ? PDX_MIN(table->count, count) : count);
	     i++, entry += table->entry_size) {
		uint64_t to = target_of(table, entry);

		if (!table->count && !can_be_case(reader, table, to))
			break;
		if (!pdx_vec_push(&reader->jumps, (struct jump){ from, to }))
			return false;
	}
	return true;
}

static int compare_jumps(const void *left, const void *right)
{
	const struct jump *a = left, *b = right;

	return a->from != b->from ? PDX_COMPARE(a->from, b->from) : PDX_COMPARE(a->to, b->to);
}

static void mark_targets(struct reader *reader)
{
	pdx_vec_each (jump, &reader->jumps)
		if (is_own_insn(reader, jump->to))
			reader->marks[jump->to - reader->start] |= STARTS_BLOCK;
}

static bool add_tables(struct reader *reader)
{
	struct pdx_table_search search = { 0 };
	struct pdx_jump_table table;

	mark_targets(reader);
	for (int rounds = reader->bits == PDX_BITS_ARM64 ? 2 : 1; rounds--;)
		for (size_t at = 0; at < reader->size; at++)
			if (reader->marks[at] & STARTS_INSN &&
			    pdx_table_search_step(&search, reader->code + at, reader->size - at,
						  reader->bits, reader->start + at, &table) &&
			    !rounds && !add_table(reader, reader->start + at, &table))
				return false;
	pdx_vec_sort(&reader->jumps, compare_jumps);
	return true;
}

static bool cut_into_blocks(struct reader *reader, struct pdx_function_graph *graph)
{
	reader->marks[0] |= STARTS_BLOCK;
	mark_targets(reader);
	for (size_t at = 0; at < reader->size; at++) {
		uint64_t address = reader->start + at;

		if (!(reader->marks[at] & STARTS_INSN))
			continue;
		if (reader->marks[at] & STARTS_BLOCK &&
		    !pdx_vec_push(&graph->blocks, (struct pdx_basic_block){ .start = address }))
			return false;
		pdx_vec_last(&graph->blocks)->last = address;
		pdx_vec_last(&graph->blocks)->falls_through = !(reader->marks[at] & STOPS);
	}
	pdx_vec_last(&graph->blocks)->falls_through = false;
	graph->end = reader->start + reader->size;
	return true;
}

static bool link_blocks(const struct reader *reader, struct pdx_function_graph *graph)
{
	size_t next = 0;

	for (uint32_t i = 0; i < graph->blocks.count; i++) {
		struct pdx_basic_block *block = &graph->blocks.items[i];

		block->first_successor = (uint32_t)graph->successors.count;
		if (block->falls_through && !pdx_vec_push(&graph->successors, i + 1))
			return false;
		for (; next < reader->jumps.count && reader->jumps.items[next].from <= block->last;
		     next++) {
			uint64_t to = reader->jumps.items[next].to;

			if (is_own_insn(reader, to) &&
			    !pdx_vec_push(&graph->successors, pdx_function_graph_find(graph, to)))
				return false;
		}
		block->successor_count = (uint32_t)graph->successors.count - block->first_successor;
	}
	return true;
}

bool pdx_function_graph_read(struct pdx_function_graph *graph, struct pdx_image *image,
			     unsigned bits, uint64_t start, uint64_t size)
{
	struct reader reader = { .image = image, .bits = bits, .start = start };

	reader.code = pdx_image_code(image, start, &reader.size);
	reader.size = PDX_MIN(reader.size, size);
	if (!reader.code || !reader.size || !bits || size > PDX_MOST_FUNCTION_SIZE)
		return true;
	reader.marks = calloc(reader.size + 1, 1);

	bool done = reader.marks && sweep(&reader) &&
		    (!reader.has_indirect_jump || add_tables(&reader)) &&
		    cut_into_blocks(&reader, graph) && link_blocks(&reader, graph);

	free(reader.marks);
	pdx_vec_fini(&reader.jumps);
	return done;
}

void pdx_function_graph_fini(struct pdx_function_graph *graph)
{
	pdx_vec_fini(&graph->blocks);
	pdx_vec_fini(&graph->successors);
}

uint32_t pdx_function_graph_find(const struct pdx_function_graph *graph, uint64_t address)
{
	size_t begun =
		pdx_bisect(i, 0, graph->blocks.count, graph->blocks.items[i].start <= address);

	return begun && address < graph->end ? (uint32_t)begun - 1 : PDX_NO_BLOCK;
}
