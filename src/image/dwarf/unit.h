/* What has been read of one compilation unit, and the inline chains that follow from it. */
#ifndef PDX_IMAGE_DWARF_UNIT_H
#define PDX_IMAGE_DWARF_UNIT_H

#include "image/dwarf/guard.h"
#include "image/dwarf/lines.h"
#include "image/dwarf/scopes.h"
#include "image/image.h"

/* Zeroed, it finds nothing. It stays where it is, since its scopes refer to `split`. */
struct pdx_dwarf_unit {
	struct pdx_line_table lines;
	struct pdx_scopes scopes;
	struct pdx_dwarf_file split;
};

/* `alternate` is as for pdx_line_table_read(). A unit need not have lines. */
enum pdx_status pdx_unit_read_lines(struct pdx_dwarf_unit *unit, Dwarf_Die *root,
				    const struct pdx_dwarf_file *file,
				    const struct pdx_dwarf_file *alternate, struct pdx_error *err);

/* The name of the .dwo that holds the unit's entries, or NULL. */
const char *pdx_unit_split_name(Dwarf_Die *root);

struct pdx_inline_chain {
	struct pdx_frame *frames; /* PDX_MOST_FRAMES */
	size_t count;
};

/* Fails as pdx_scopes_find() does, and then still gives the line. */
enum pdx_status pdx_unit_find_chain(struct pdx_dwarf_unit *unit, struct pdx_libdw_user *user,
				    uint64_t address, struct pdx_inline_chain *chain,
				    struct pdx_error *err);

size_t pdx_unit_footprint(const struct pdx_dwarf_unit *unit);

/* Leaves it zeroed. */
void pdx_unit_fini(struct pdx_dwarf_unit *unit);

#endif
