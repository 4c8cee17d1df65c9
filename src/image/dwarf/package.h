/*
 * A .dwp package holds the sections of many .dwo files end to end, with an index (DWARF 5, 7.3.5).
 * libdw reads packages only from elfutils 0.191, so it is shown one unit's parts as if a .dwo.
 */
#ifndef PDX_IMAGE_DWARF_PACKAGE_H
#define PDX_IMAGE_DWARF_PACKAGE_H

#include "image/dwarf/file.h"

/* Fills in `unit`, which borrows from the package. False if that lacks it, or is damaged. */
bool pdx_dwarf_package_unit(const struct pdx_dwarf_file *package, uint64_t id,
			    struct pdx_dwarf_file *unit);

#endif
