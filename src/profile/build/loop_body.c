#include "profile/build/loop_body.h"

#include "arch/insn.h"

/* The instructions of one form. */
struct census {
	unsigned count, by_element[PDX_ELEMENTS], vectors;
};

static void add_to_census(struct census *census, const struct pdx_insn *insn)
{
	census->count++;
	census->by_element[insn->simd.element]++;
	census->vectors |= insn->vectors;
}

/* An untyped move says less than anything with a type. */
static uint8_t commonest_element(const struct census *census)
{
	uint8_t best = PDX_ELEMENT_NONE;

	for (unsigned element = PDX_ELEMENT_NONE + 1; element < PDX_ELEMENTS; element++)
		if (census->by_element[element] > (best ? census->by_element[best] : 0))
			best = (uint8_t)element;
	return best;
}

void pdx_loop_judge_vectors(const struct pdx_function_loops *function, uint32_t number,
			    struct pdx_loop *loop)
{
	struct census all[PDX_SIMD_PACKED + 1] = { 0 }, arithmetic[PDX_SIMD_PACKED + 1] = { 0 };
	unsigned flops = 0;

	for (uint32_t block = 0; block < function->graph.blocks.count; block++) {
		const struct pdx_basic_block *own = &function->graph.blocks.items[block];
		struct pdx_insn insn;
		size_t size;

		if (function->nest.innermost[block] != number)
			continue;
		for (uint64_t at = own->start; at <= own->last; at += insn.length) {
			const uint8_t *code = pdx_image_code(function->image, at, &size);

			if (!code || !pdx_insn_decode(function->disassembler, code, size,
						      function->bits, &insn))
				return;
			add_to_census(&all[insn.simd.form], &insn);
			if (insn.simd.flops)
				add_to_census(&arithmetic[insn.simd.form], &insn);
			flops += insn.simd.flops;
		}
	}

	const struct census *census = flops ? arithmetic : all;
	unsigned packed = census[PDX_SIMD_PACKED].count, scalar = census[PDX_SIMD_SCALAR].count;
	/* Scalar code copies and clears its registers with packed instructions. */
	enum pdx_simd_form form = packed > (flops ? 0 : scalar) ? PDX_SIMD_PACKED
				  : scalar			? PDX_SIMD_SCALAR
								: PDX_SIMD_NONE;

	loop->simd = (struct pdx_simd){ (uint8_t)form, commonest_element(&census[form]),
					(uint16_t)PDX_MIN(flops, UINT16_MAX) };
	loop->vectors = (uint8_t)census[form].vectors;
	loop->mixed = flops && packed && scalar;
}

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && pdx_equal(a, b));
}

/* Whether a block's last instruction decides if the loop goes on. */
static bool controls_loop(const struct pdx_function_loops *function, uint32_t number,
			  uint32_t block)
{
	const struct pdx_basic_block *own = &function->graph.blocks.items[block];
	bool controls = false;

	for (uint32_t i = 0; i < own->successor_count; i++) {
		uint32_t next = function->graph.successors.items[own->first_successor + i];

		controls |= next == function->nest.loops.items[number].header ||
			    !pdx_loop_holds(&function->nest, number, next);
	}
	return controls && own->successor_count > own->falls_through;
}

/* An inline chain, outermost first, of which the last frame has the earliest line met so far. */
struct shared_chain {
	struct pdx_frame frames[PDX_MOST_FRAMES];
	size_t count;
};

static void narrow(struct shared_chain *shared, const struct pdx_frame *frames, size_t count)
{
	size_t depth = 0;

	if (!shared->count) {
		while (count)
			shared->frames[shared->count++] = frames[--count];
		return;
	}
	for (const struct pdx_frame *frame = frames + count - 1;; frame--) {
		struct pdx_frame *kept = &shared->frames[depth++];
		bool same_file = same_text(kept->file, frame->file);

		if (same_file && kept->line == frame->line && frame > frames &&
		    depth < shared->count && same_text(kept[1].function, frame[-1].function))
			continue;
		if (same_file && frame->line < kept->line)
			*kept = *frame;
		shared->count = depth;
		return;
	}
}

/*
 * The branches that repeat or leave the loop lie in its statement, or in what that inlines. So it
 * is in the innermost function that holds them all, and starts at the first of their lines.
 */
struct pdx_frame pdx_loop_source(const struct pdx_function_loops *function, uint32_t number)
{
	struct shared_chain shared = { .count = 0 };
	struct pdx_frame frames[PDX_MOST_FRAMES];

	for (uint32_t block = 0; block < function->graph.blocks.count; block++) {
		if (function->nest.innermost[block] != number ||
		    !controls_loop(function, number, block))
			continue;

		size_t count = pdx_image_frames(function->image,
						function->graph.blocks.items[block].last, frames);

		if (count && frames[0].line)
			narrow(&shared, frames, count);
	}
	while (shared.count > 1 && pdx_is_system_header(shared.frames[shared.count - 1].file))
		shared.count--;
	return shared.count ? shared.frames[shared.count - 1] : (struct pdx_frame){ 0 };
}
