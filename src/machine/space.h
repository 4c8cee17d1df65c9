/*
 * An address space: which mapping held an address at any time.
 *
 * The space is a log of mappings, in which a later one hides what it overlaps. Every 16 entries
 * are summarised as a sorted list of the pieces that stay visible, every 16 summaries likewise,
 * and so on, so a search back or forth in time reads few summaries. A forked space continues
 * the part of its parent's log that was there at the fork.
 */
#ifndef PDX_MACHINE_SPACE_H
#define PDX_MACHINE_SPACE_H

#include "machine/machine.h"

struct pdx_space_entry {
	uint64_t start, end, file_offset, time;
	const struct pdx_dso *dso;	 /* NULL where something was unmapped */
	const struct pdx_dso *anonymous; /* as in struct pdx_mapping */
};

/* A zeroed space is empty. */
struct pdx_space {
	PDX_VEC(struct pdx_space_entry) log;
	PDX_VEC(struct pdx_space_level) levels;
	const struct pdx_space *parent;
	const struct pdx_space *before_exec; /* the one that this replaced, or NULL */
	size_t inherited;		     /* entries of the parent's log */
	unsigned depth;			     /* parents above this space */
	struct pdx_space *flattened; /* a copy of the parents' logs in one, if they are many */
};

/* These yield false if memory ran out. */
bool pdx_space_inherit(struct pdx_space *space, struct pdx_space *parent);
bool pdx_space_add(struct pdx_space *space, struct pdx_space_entry entry);
void pdx_space_fini(struct pdx_space *space);

/*
 * Narrows *found, which holds the address and the time, to where and when the answer is the same.
 * Sets its dsos and file_offset if something was mapped there.
 */
void pdx_space_find(const struct pdx_space *space, uint64_t address, uint64_t time,
		    struct pdx_mapping *found);

#endif
