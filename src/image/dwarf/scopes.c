#include "image/dwarf/scopes.h"

#include <dwarf.h>

#include "image/demangle.h"

enum {
	MOST_DEPTH = 2048,
	MOST_STEPS_PER_BYTE = 12, /* entries can share a list of ranges, or lie in several trees */
};

struct walk {
	struct pdx_scopes *scopes;
	struct pdx_cover *cover;
	const char *passed; /* the last entry seen: sibling links must not lead back */
	enum pdx_status (*visit)(struct walk *walk, Dwarf_Die *die, uint32_t caller, unsigned depth,
				 struct pdx_error *err);
};

uint64_t pdx_die_number(Dwarf_Die *die, unsigned attribute, uint64_t absent)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, attribute, &found), &value) == 0 ? value : absent;
}

const char *pdx_die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr(die, attribute, &found));
}

static enum pdx_status fail_entry(Dwarf_Die *die, const char *cause, struct pdx_error *err)
{
	return pdx_fail_at(err, PDX_MALFORMED, dwarf_dieoffset(die), "%s", cause);
}

static enum pdx_status take_step(struct pdx_scopes *scopes, Dwarf_Die *die, struct pdx_error *err)
{
	if (!scopes->steps_left)
		return fail_entry(die, "a unit has more ranges than its size explains", err);
	scopes->steps_left--;
	return PDX_OK;
}

/*
 * libdw does not know the skeleton of a .dwo that it did not open, and so lacks the base address
 * of its range lists. Starting it at the list's own offset makes it use the base that we pass.
 */
static ptrdiff_t split_list_offset(const struct pdx_scopes *scopes, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_ranges, &attribute), &value) != 0)
		return 0;
	if (dwarf_whatform(&attribute) != DW_FORM_rnglistx)
		return (ptrdiff_t)value;

	uint64_t header_size = scopes->offset_size == 8 ? 20 : 12;
	struct pdx_cursor cur =
		pdx_dwarf_file_cursor(scopes->entries.split, PDX_DEBUG_RNGLISTS, header_size);

	pdx_cursor_take(&cur, value, scopes->offset_size);
	value = scopes->offset_size == 8 ? pdx_cursor_u64(&cur) : pdx_cursor_u32(&cur);
	return cur.failed ? 0 : (ptrdiff_t)(header_size + value);
}

/* Sets *kept if some of the entry's code is in the binary. */
static enum pdx_status add_ranges(struct walk *walk, Dwarf_Die *die, uint32_t number, bool *kept,
				  struct pdx_error *err)
{
	const struct pdx_unit_entries *entries = &walk->scopes->entries;
	bool split_list = entries->split && dwarf_hasattr(die, DW_AT_ranges);
	ptrdiff_t next = split_list ? split_list_offset(walk->scopes, die) : 0;
	bool needs_base = split_list && next == 0;
	Dwarf_Addr base = entries->base, start, end;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		if (needs_base && base == 0) {
			base = entries->base;
			start += base;
			end += base;
		}
		needs_base = false;
		PDX_TRY(take_step(walk->scopes, die, err));
		if (!pdx_dwarf_file_has_code(entries->binary, start))
			continue;
		*kept = true;
		if (!pdx_cover_add(walk->cover, start, end, number))
			return pdx_fail_memory(err);
	}
	return next < 0 ? fail_entry(die, dwarf_errmsg(-1), err) : PDX_OK;
}

static enum pdx_status walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t caller,
				     unsigned depth, struct pdx_error *err)
{
	Dwarf_Die die;
	int result = dwarf_child(parent, &die);

	if (depth == MOST_DEPTH)
		return fail_entry(parent, "entries are nested too deeply", err);
	for (; result == 0; result = dwarf_siblingof(&die, &die)) {
		if ((const char *)die.addr <= walk->passed)
			return fail_entry(&die, "a sibling link leads backwards", err);
		walk->passed = die.addr;
		PDX_TRY(take_step(walk->scopes, &die, err));
		PDX_TRY(walk->visit(walk, &die, caller, depth + 1, err));
	}
	return result < 0 ? fail_entry(parent, dwarf_errmsg(-1), err) : PDX_OK;
}

static enum pdx_status walk_scope(struct walk *walk, Dwarf_Die *die, uint32_t caller,
				  unsigned depth, struct pdx_error *err)
{
	uint32_t number = (uint32_t)walk->scopes->list.count + 1;
	bool kept = caller != 0; /* a call may have no code but that of the calls inside it */

	PDX_TRY(add_ranges(walk, die, number, &kept, err));
	if (kept &&
	    !pdx_vec_push(&walk->scopes->list, (struct pdx_scope){ .die = *die, .caller = caller }))
		return pdx_fail_memory(err);
	return walk_children(walk, die, kept ? number : caller, depth, err);
}

static enum pdx_status walk_entry(struct walk *walk, Dwarf_Die *die, uint32_t caller,
				  unsigned depth, struct pdx_error *err)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		return walk_scope(walk, die, 0, depth, err);
	case DW_TAG_inlined_subroutine:
		/* Inside a discarded function, its addresses can be small enough to look real. */
		return caller ? walk_scope(walk, die, caller, depth, err) : PDX_OK;
	case DW_TAG_array_type:
	case DW_TAG_call_site:
	case DW_TAG_GNU_call_site:
	case DW_TAG_formal_parameter:
	case DW_TAG_member:
	case DW_TAG_subroutine_type:
	case DW_TAG_variable:
		return PDX_OK;
	default:
		return walk_children(walk, die, caller, depth, err);
	}
}

static enum pdx_status list_function(struct walk *walk, Dwarf_Die *die, uint32_t caller,
				     unsigned depth, struct pdx_error *err)
{
	struct pdx_scopes *scopes = walk->scopes;
	bool kept = false;

	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		PDX_TRY(add_ranges(walk, die, (uint32_t)scopes->functions.count + 1, &kept, err));
		if (kept &&
		    !pdx_vec_push(&scopes->functions, (struct pdx_scope_tree){ .root = *die }))
			return pdx_fail_memory(err);
		return PDX_OK;
	case DW_TAG_module:
	case DW_TAG_namespace:
		return walk_children(walk, die, caller, depth, err);
	default:
		return PDX_OK;
	}
}

enum pdx_status pdx_scopes_open(struct pdx_scopes *scopes, const struct pdx_unit_entries *entries,
				struct pdx_error *err)
{
	const struct pdx_debug_bytes *sections =
		(entries->split ? entries->split : entries->binary)->sections;
	Dwarf_Die root = entries->root;
	struct walk walk = { scopes, &scopes->by_function, root.addr, list_function };

	scopes->entries = *entries;
	scopes->steps_left = MOST_STEPS_PER_BYTE *
			     (sections[PDX_DEBUG_INFO].size + sections[PDX_DEBUG_RANGES].size +
			      sections[PDX_DEBUG_RNGLISTS].size);
	if (dwarf_cu_info(root.cu, NULL, NULL, NULL, NULL, NULL, NULL, &scopes->offset_size) != 0)
		return fail_entry(&root, dwarf_errmsg(-1), err);
	PDX_TRY(walk_children(&walk, &root, 0, 0, err));
	if (!pdx_cover_seal(&scopes->by_function))
		return pdx_fail_memory(err);
	scopes->whole.root = root;
	return PDX_OK;
}

void pdx_scopes_fini(struct pdx_scopes *scopes)
{
	pdx_vec_each (function, &scopes->functions)
		pdx_cover_fini(&function->cover);
	pdx_vec_fini(&scopes->functions);
	pdx_vec_fini(&scopes->list);
	pdx_cover_fini(&scopes->by_function);
	pdx_cover_fini(&scopes->whole.cover);
}

enum pdx_status pdx_scopes_find(struct pdx_scopes *scopes, uint64_t address, uint32_t *number,
				struct pdx_error *err)
{
	uint32_t function = pdx_cover_find(&scopes->by_function, address);
	struct pdx_scope_tree *tree =
		function ? &scopes->functions.items[function - 1] : &scopes->whole;

	*number = 0;
	if (!tree->read && tree->root.addr) {
		struct walk walk = { scopes, &tree->cover, tree->root.addr, walk_entry };

		tree->read = true;
		PDX_TRY(walk_entry(&walk, &tree->root, 0, 0, err));
		if (!pdx_cover_seal(&tree->cover))
			return pdx_fail_memory(err);
	}
	*number = pdx_cover_find(&tree->cover, address);
	return PDX_OK;
}

/* Follows the entry to its abstract origin and its declaration. */
static const char *inherited_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

const struct pdx_scope *pdx_scope_describe(struct pdx_scopes *scopes, uint32_t number,
					   struct pdx_arena *arena)
{
	struct pdx_scope *scope = &scopes->list.items[number - 1];

	if (scope->described)
		return scope;

	const char *linkage = inherited_string(&scope->die, DW_AT_linkage_name);

	if (!linkage)
		linkage = inherited_string(&scope->die, DW_AT_MIPS_linkage_name);
	scope->name =
		linkage ? pdx_demangle(arena, linkage) : inherited_string(&scope->die, DW_AT_name);
	if (linkage && !scope->name)
		return NULL;
	scope->call_file = pdx_die_number(&scope->die, DW_AT_call_file, UINT64_MAX);
	scope->call_line = (uint32_t)pdx_die_number(&scope->die, DW_AT_call_line, 0);
	scope->described = true;
	return scope;
}
