/* The journal's moves as its reader needs them: each address is a numbered place with a name. */
#ifndef PDX_PROFILE_JOURNAL_OUTLINES_H
#define PDX_PROFILE_JOURNAL_OUTLINES_H

#include "profile/profile.h"
#include "pt/journal/moves.h"

/* The number of the place that stands for no address. */
enum { PDX_NO_PLACE };

struct pdx_place {
	struct pdx_pt_place key;
	struct pdx_resolved_address resolved; /* its binary, address, symbol and offset */
	bool is_entry;			      /* of a function */
	bool timed, starts_timed;	      /* it is in the timed function; at its start */
};

/* As struct pdx_pt_step. */
struct pdx_outline_step {
	const uint8_t *lengths;
	uint32_t at;
	uint32_t last, after; /* its last instruction or its branch; what follows that */
	uint8_t count, branch;
	bool branches;
	bool moves_stack; /* its branch may; that of an open move's last step is not made yet */
	uint16_t flags;
};

struct pdx_outline {
	uint16_t step_count, insn_count;
	uint8_t bits;
	bool moves_stack;      /* some step may */
	uint32_t jumps_within; /* the start of the function that it ends in, if by an indirect jump
				*/
	struct pdx_outline_step steps[];
};

/* Where a move starts, as places. Either is PDX_NO_PLACE at a function's entry, or if not known. */
struct pdx_landing {
	uint32_t at, function;
};

struct pdx_outlines {
	struct pdx_pt_moves moves;
	PDX_VEC(const struct pdx_outline *) by_move;
	PDX_VEC(struct pdx_landing) landings; /* likewise */
	struct pdx_map places;
	struct pdx_arena arena;

	const char *timed_function; /* or NULL */
	struct pdx_map functions;   /* whether each is that one */
	struct pdx_strings names;   /* for asking that */
};

/* False if memory ran out; they must still be finished. */
bool pdx_outlines_init(struct pdx_outlines *outlines, const char *timed_function);
void pdx_outlines_fini(struct pdx_outlines *outlines);

/* NULL if memory ran out. */
const struct pdx_outline *pdx_outline_of(struct pdx_outlines *outlines, uint32_t move);

/* It lasts until the next outline is made. */
static inline const struct pdx_place *pdx_place_at(const struct pdx_outlines *outlines,
						   uint32_t number)
{
	return pdx_map_at(&outlines->places, number);
}

static inline struct pdx_image_address pdx_place_address(const struct pdx_place *place,
							 unsigned bits)
{
	return place->key.binary
		       ? (struct pdx_image_address){ place->key.address, place->key.binary->index,
						     (uint16_t)bits, false }
		       : (struct pdx_image_address){ .binary = PDX_NO_BINARY };
}

/* Whether a branch to a place can change a stack. */
bool pdx_branch_moves_stack(const struct pdx_outline_step *step, const struct pdx_place *to);

#endif
