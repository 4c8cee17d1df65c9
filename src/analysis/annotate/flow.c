#include "analysis/annotate/flow.h"

#include "base/bisect.h"
#include "code/loops.h"

/* An arrow that is longer than a screen or two cannot be followed. */
enum { MOST_LANES = 4, LONGEST_ARROW = 100 };

struct arrow {
	size_t from, to; /* rows */
};

struct flow_reader {
	struct pdx_annotated_function *function;
	struct pdx_function_graph graph;
	struct pdx_loop_nest nest;
	PDX_VEC(struct arrow) arrows;
};

static void flow_reader_fini(struct flow_reader *reader)
{
	pdx_function_graph_fini(&reader->graph);
	pdx_loop_nest_fini(&reader->nest);
	pdx_vec_fini(&reader->arrows);
}

static size_t length_of(const struct arrow *arrow)
{
	return PDX_MAX(arrow->from, arrow->to) - PDX_MIN(arrow->from, arrow->to);
}

/* A jump through a table has too many targets to draw. */
static bool add_arrow(struct flow_reader *reader, size_t row, const struct pdx_basic_block *block)
{
	const struct pdx_annotated_insn *insns = reader->function->insns.items;
	const struct pdx_function_graph *graph = &reader->graph;

	if (insns[row].address != block->last ||
	    block->successor_count != block->falls_through + 1U)
		return true;

	uint32_t next = graph->successors.items[block->first_successor + block->falls_through];
	uint64_t target = graph->blocks.items[next].start;
	struct arrow arrow = { row, pdx_bisect(i, 0, reader->function->insns.count,
					       insns[i].address < target) };

	return arrow.to == reader->function->insns.count || insns[arrow.to].address != target ||
	       !length_of(&arrow) || length_of(&arrow) > LONGEST_ARROW ||
	       pdx_vec_push(&reader->arrows, arrow);
}

static void place_in_loop(const struct flow_reader *reader, struct pdx_insn_flow *flow,
			  uint32_t loop)
{
	const struct pdx_natural_loop *loops = reader->nest.loops.items;

	if (loop != PDX_NO_LOOP)
		flow->loop = reader->graph.blocks.items[loops[loop].header].start;
	for (; loop != PDX_NO_LOOP; loop = loops[loop].parent)
		flow->loop_depth++;
}

static int compare_arrows(const void *left, const void *right)
{
	const struct arrow *a = left, *b = right;
	int order = PDX_COMPARE(length_of(a), length_of(b));

	return order ? order : PDX_COMPARE(a->from, b->from);
}

/* Takes the free lane that is nearest to the code, if there is one. */
static void draw(struct pdx_annotated_function *function, const struct arrow *arrow)
{
	struct pdx_annotated_insn *insns = function->insns.items;
	size_t top = PDX_MIN(arrow->from, arrow->to), bottom = top + length_of(arrow);
	unsigned taken = 0;

	for (size_t i = top; i <= bottom; i++)
		taken |= insns[i].flow.goes_up | insns[i].flow.goes_down;

	unsigned lane = (unsigned)__builtin_ctz(~taken);

	if (lane >= MOST_LANES)
		return;
	for (size_t i = top; i < bottom; i++) {
		insns[i].flow.goes_down |= (uint8_t)(1U << lane);
		insns[i + 1].flow.goes_up |= (uint8_t)(1U << lane);
	}
	insns[arrow->to].flow.is_target = true;
	function->lanes = PDX_MAX(function->lanes, lane + 1);
}

bool pdx_annotate_flow(struct pdx_annotated_function *function, struct pdx_image *image)
{
	PDX_CLEANUP(flow_reader_fini) struct flow_reader reader = { .function = function };

	if (!pdx_function_graph_read(&reader.graph, image, function->site->bits, function->start,
				     function->size) ||
	    !pdx_loop_nest_find(&reader.nest, &reader.graph))
		return false;
	for (size_t row = 0; row < function->insns.count; row++) {
		struct pdx_annotated_insn *insn = &function->insns.items[row];
		uint32_t block = pdx_function_graph_find(&reader.graph, insn->address);

		if (block == PDX_NO_BLOCK)
			continue;
		place_in_loop(&reader, &insn->flow, reader.nest.innermost[block]);
		if (!add_arrow(&reader, row, &reader.graph.blocks.items[block]))
			return false;
	}
	pdx_vec_sort(&reader.arrows, compare_arrows);
	pdx_vec_each (arrow, &reader.arrows)
		draw(function, arrow);
	return true;
}

void pdx_write_arrows(struct pdx_out *out, unsigned lanes, const struct pdx_insn_flow *flow,
		      bool above)
{
	/* By whether a line comes from the left, goes up, and goes down. */
	static const char *const pieces[] = { " ", "┌", "└", "│", "─", "┬", "┴", "┼" };
	unsigned down = above ? flow->goes_up : flow->goes_down;
	bool across = false;

	for (unsigned lane = lanes; lane--;) {
		unsigned piece = (flow->goes_up >> lane & 1U) << 1 | (down >> lane & 1U);

		pdx_out_string(out, pieces[(across ? 4 : 0) | piece]);
		across |= piece == 1 || piece == 2;
	}
	if (lanes)
		pdx_out_string(out, !across ? "  " : flow->is_target ? "> " : "─ ");
}
