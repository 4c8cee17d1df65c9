/*
 * A shard is one generated source file. This maps its lines to guest instructions.
 *
 * Shards are large and few of their lines are hot, so only function headers are found up front.
 * Other lines are matched when a look-up first needs them. Afterwards, ask pdx_lifter_status().
 */
#ifndef PDX_LIFTER_SHARD_H
#define PDX_LIFTER_SHARD_H

#include <stdint.h>

#include "base/vec.h"
#include "lifter/lifter.h"

struct pdx_shard_function {
	uint32_t line;
	uint32_t end, first_return; /* lines; 0 until they are needed, or if there is none */
	bool wrapper;
	bool has_address;
	uint64_t address;
	struct pdx_span name;
};

struct pdx_shard {
	const struct pdx_lifter *lifter;
	struct pdx_span text;
	PDX_VEC(uint32_t) starts; /* of each line */
	uint8_t *marks;		  /* by line number: which pattern it matches, once that is known */
	PDX_VEC(struct pdx_shard_function) functions;
};

enum pdx_guest_location_kind {
	PDX_GUEST_INSTRUCTION,
	PDX_GUEST_BLOCK, /* of a block-level preset */
	PDX_GUEST_ENTRY, /* a function's entry, a label, or a line that no comment is near */
	PDX_GUEST_PAST_END,
	PDX_GUEST_NONE, /* in no guest function, but in a helper or a dispatcher beside them */
};

/* What PDX_GUEST_ENTRY stands for. */
enum pdx_entry_part {
	PDX_ENTRY_PROLOGUE,
	PDX_ENTRY_EPILOGUE,
	PDX_ENTRY_DISPATCH, /* a wrapper, a label, or a jump to the block to start at */
	PDX_ENTRY_NO_LINE,
	PDX_ENTRY_NO_COMMENT,
	PDX_ENTRY_SPECULATED, /* by a trace: it ran ahead for a guest instruction that never did */
};

/* The place in the guest program that a line implements. Texts that are unknown are empty. */
struct pdx_guest_location {
	enum pdx_guest_location_kind kind;
	enum pdx_entry_part part;
	uint32_t line; /* of the comment or the label */
	struct pdx_span function, mnemonic, operands;
	uint64_t address; /* a bank is in the bits from 16 up */
	bool has_address;
	bool miscounted; /* the address was counted, and a later line disagrees */
};

/* Whether a file is in the lifter's shape. Quick where it is not. */
bool pdx_shard_fits(const struct pdx_lifter *lifter, const char *path, struct pdx_span text);

/* The lifter and the text, of at most 4 GiB, are borrowed. False if memory ran out. */
bool pdx_shard_init(struct pdx_shard *shard, const struct pdx_lifter *lifter, struct pdx_span text);
void pdx_shard_fini(struct pdx_shard *shard); /* accepts a zeroed shard */

struct pdx_guest_location pdx_shard_locate(struct pdx_shard *shard, uint32_t line);

/* The lines of the guest function around a line; without a header, those up to the next one. */
void pdx_shard_extent(struct pdx_shard *shard, uint32_t line, uint32_t *first, uint32_t *last);

/* These take a line that exists. */
struct pdx_span pdx_shard_line(const struct pdx_shard *shard, uint32_t line);
bool pdx_shard_is_label(struct pdx_shard *shard, uint32_t line);
bool pdx_shard_is_comment(struct pdx_shard *shard, uint32_t line);

/* The guest function that a host function, such as sub_00401a20_m, stands for; or empty. */
struct pdx_span pdx_shard_function_named(const struct pdx_shard *shard, const char *host_name);

#endif
