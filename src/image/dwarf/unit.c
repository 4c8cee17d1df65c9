#include "image/dwarf/unit.h"

#include <dwarf.h>

enum pdx_status pdx_unit_read_lines(struct pdx_dwarf_unit *unit, Dwarf_Die *root,
				    const struct pdx_dwarf_file *file,
				    const struct pdx_dwarf_file *alternate, struct pdx_error *err)
{
	if (!dwarf_hasattr(root, DW_AT_stmt_list))
		return PDX_OK;
	return pdx_line_table_read(&unit->lines, file, alternate,
				   pdx_die_number(root, DW_AT_stmt_list, UINT64_MAX),
				   pdx_die_string(root, DW_AT_comp_dir), err);
}

const char *pdx_unit_split_name(Dwarf_Die *root)
{
	const char *name = pdx_die_string(root, DW_AT_dwo_name);

	return name ? name : pdx_die_string(root, DW_AT_GNU_dwo_name);
}

enum pdx_status pdx_unit_find_chain(struct pdx_dwarf_unit *unit, struct pdx_libdw_user *user,
				    uint64_t address, struct pdx_inline_chain *chain,
				    struct pdx_error *err)
{
	const struct pdx_line_row *row = pdx_line_table_find(&unit->lines, address);
	struct pdx_frame frame = { 0 };
	uint32_t number;
	enum pdx_status status = pdx_scopes_find(&unit->scopes, address, &number, err);

	chain->count = 0;
	if (row) {
		frame.file = pdx_line_table_path(&unit->lines, row->file, &user->arena);
		frame.line = row->line;
	}
	if (row && !number)
		chain->frames[chain->count++] = frame;
	while (number) {
		pdx_libdw_check(user); /* before the demangler changes errno */

		const struct pdx_scope *scope =
			pdx_scope_describe(&unit->scopes, number, &user->arena);

		if (!scope)
			break;
		/* Too long a chain loses the frames just inside its outermost one. */
		chain->count = PDX_MIN(chain->count, PDX_MOST_FRAMES - 1);
		frame.function = scope->name;
		chain->frames[chain->count++] = frame;
		frame.file = pdx_line_table_path(&unit->lines, scope->call_file, &user->arena);
		frame.line = scope->call_line;
		number = scope->caller;
	}
	user->out_of_memory |= number || unit->lines.out_of_memory;
	return status;
}

size_t pdx_unit_footprint(const struct pdx_dwarf_unit *unit)
{
	enum { COVER_BYTES_PER_SCOPE = 64 }; /* two ranges, as is usual */

	return pdx_dwarf_file_footprint(&unit->split) +
	       unit->lines.rows.capacity * sizeof(struct pdx_line_row) +
	       unit->scopes.list.capacity * (sizeof(struct pdx_scope) + COVER_BYTES_PER_SCOPE) +
	       unit->scopes.functions.capacity * sizeof(struct pdx_scope_tree);
}

void pdx_unit_fini(struct pdx_dwarf_unit *unit)
{
	pdx_line_table_fini(&unit->lines);
	pdx_scopes_fini(&unit->scopes);
	pdx_dwarf_file_close(&unit->split);
	*unit = (struct pdx_dwarf_unit){ 0 };
}
