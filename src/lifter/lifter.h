/*
 * A lifter preset: the shape of the C that one static recompiler writes, and the kinds of its
 * guest's instructions. formats/lifter.md describes the files that presets are read from.
 */
#ifndef PDX_LIFTER_LIFTER_H
#define PDX_LIFTER_LIFTER_H

#include "base/arena.h"
#include "lifter/pattern.h"

/* A kind of line, and the groups of its pattern that hold each part: 0 if none does. */
struct pdx_line_shape {
	struct pdx_pattern pattern;
	unsigned name, address, bank, mnemonic, operands;
};

struct pdx_kind_rule {
	const char *kind;	    /* NULL for "other" */
	struct pdx_names mnemonics; /* shell patterns, as is operands */
	const char *operands;	    /* or NULL */
};

struct pdx_guest {
	const char *name;
	struct pdx_names prefixes; /* such as "lock": the word after one is the mnemonic */
	const struct pdx_kind_rule *rules;
	size_t rule_count;
};

/* Optional texts are NULL when absent, and optional patterns match nothing. */
struct pdx_lifter {
	const char *name;
	struct pdx_guest guest;
	struct pdx_names helpers; /* base names of the files of inline helpers */
	bool any_helpers;	  /* inlined functions of other files are helpers too */
	struct pdx_pattern files; /* the usual base names of generated files */
	const char *comments_remedy;
	bool overlays; /* functions may share addresses */

	struct pdx_line_shape function, wrapper, label, instruction;
	struct pdx_pattern function_end;
	struct pdx_line_shape address_line; /* follows a comment that has no address */
	const char *operand_suffix;	    /* to strip */
	unsigned reach; /* lines searched for a comment, the sampled one included */

	unsigned step; /* bytes in an instruction, if comments have no address */
	struct pdx_line_shape next_address; /* a line with the address of the next instruction */

	unsigned slot_distance; /* bytes from a branch to its delay slot; 0 if there are none */
	struct pdx_pattern branch, likely_branch, slot_ends_before, slot_ends_after;
	struct pdx_pattern
		slot_resume; /* opens a copy of the slot that is entered from elsewhere */

	struct json_t *preset, *built_in_guest; /* these hold the texts */
	struct pdx_arena arena;
};

enum { PDX_BUILT_IN_LIFTERS = 9 };

/* On failure there is nothing to free. A parse error names no file. */
enum pdx_status pdx_lifter_parse(struct pdx_lifter **lifter, struct pdx_span json,
				 struct pdx_error *err);
enum pdx_status pdx_lifter_built_in(struct pdx_lifter **lifter, size_t index,
				    struct pdx_error *err);

/* The same without its guest, which is most of the work: enough to see whether a file fits. */
enum pdx_status pdx_lifter_built_in_shapes(struct pdx_lifter **lifter, size_t index,
					   struct pdx_error *err);

/* The name of a built-in preset, or else the path of a file. PDX_USAGE if it is neither. */
enum pdx_status pdx_lifter_open(struct pdx_lifter **lifter, const char *name,
				struct pdx_error *err);
void pdx_lifter_free(struct pdx_lifter *lifter); /* accepts NULL */

/* Fails if any of its patterns has: see pdx_pattern_status(). Accepts NULL. */
enum pdx_status pdx_lifter_status(const struct pdx_lifter *lifter, struct pdx_error *err);

static inline bool pdx_lifter_is_block_level(const struct pdx_lifter *lifter)
{
	return !lifter->instruction.pattern.compiled;
}

enum { PDX_KIND_SIZE = 80 };

/* The kind of the first rule that fits, or else "other: MNEMONIC" in `other`. */
const char *pdx_guest_kind(const struct pdx_guest *guest, const char *mnemonic,
			   const char *operands, char other[PDX_KIND_SIZE]);

#endif
