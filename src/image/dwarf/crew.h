/*
 * Reading many units at once. A libdw handle serves one thread, so each gets a handle of its own on
 * the same sections. The crew only saves time: a unit with anything amiss, or with a .dwo, is left
 * unread. So problems are met in the same order, however many threads there are.
 */
#ifndef PDX_IMAGE_DWARF_CREW_H
#define PDX_IMAGE_DWARF_CREW_H

#include "image/dwarf/unit.h"

/* A unit to read, as far as some addresses need it. */
struct pdx_unit_order {
	Dwarf_Off key; /* of its first entry */
	PDX_VEC(uint64_t) addresses;
	struct pdx_dwarf_unit *unit; /* zeroed, unless it is `done` */
	bool done;
};

/* Zeroed but for its files, it is empty. It must outlast the units that it has read. */
struct pdx_dwarf_crew {
	const struct pdx_dwarf_file *file, *alternate;
	PDX_VEC(struct pdx_crew_member *) members;
};

/* The caller's thread is among the `threads`, with the files' own handles and `user`. */
void pdx_crew_read(struct pdx_dwarf_crew *crew, struct pdx_libdw_user *user,
		   struct pdx_unit_order *orders, size_t count, unsigned threads);

size_t pdx_crew_footprint(const struct pdx_dwarf_crew *crew);

/* `user` is the one that has since asked about its units, and so used its handles. */
void pdx_crew_fini(struct pdx_dwarf_crew *crew, const struct pdx_libdw_user *user);

#endif
