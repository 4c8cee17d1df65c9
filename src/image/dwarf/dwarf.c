#include "image/dwarf/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>

#include "base/map.h"
#include "image/dwarf/guard.h"
#include "image/dwarf/lines.h"
#include "image/dwarf/package.h"
#include "image/dwarf/scopes.h"

enum { MOST_BUILD_ID = 64 };

struct unit {
	struct pdx_line_table lines;
	struct pdx_scopes scopes;
	struct pdx_dwarf_file split;
};

struct listed_unit {
	Dwarf_Off key;	   /* of its first entry */
	struct unit *unit; /* in the arena; NULL until it is read */
};

struct pdx_dwarf {
	struct pdx_dwarf_finder finder;
	struct pdx_dwarf_file file, alternate, package;
	bool package_refused;
	struct pdx_arena arena;
	const char *problem; /* the first one */
	bool out_of_memory, handles_abandoned;

	/*
	 * .debug_aranges is quick to read, but clang leaves it out. The ranges of the units
	 * themselves are read when it first fails. A unit's rank falls with its index.
	 */
	struct pdx_map units;
	struct pdx_cover by_aranges, by_unit_ranges;
	bool has_unit_ranges;
};

/* Call it after a failure. libelf, libdw and mmap report a lack of memory only through errno. */
static void check_enomem(struct pdx_dwarf *dwarf)
{
	dwarf->out_of_memory |= errno == ENOMEM;
}

/* To its caller, a libdw lookup that ran out of memory looks like an absent attribute. */
static void check_libdw(struct pdx_dwarf *dwarf)
{
	if (dwarf_errno())
		check_enomem(dwarf);
}

static void call_libdw(struct pdx_dwarf *dwarf, void (*work)(void *context), void *context)
{
	if (dwarf->out_of_memory)
		return;
	errno = 0;
	if (!pdx_libdw_call(work, context))
		dwarf->out_of_memory = dwarf->handles_abandoned = true;
	check_libdw(dwarf);
}

PDX_PRINTF(2, 3) static void complain(struct pdx_dwarf *dwarf, const char *format, ...)
{
	va_list args;

	check_enomem(dwarf);
	if (dwarf->problem)
		return;
	va_start(args, format);
	dwarf->problem = pdx_arena_vprintf(&dwarf->arena, format, args);
	va_end(args);
	dwarf->out_of_memory |= !dwarf->problem;
}

static void complain_of_error(struct pdx_dwarf *dwarf, const char *what,
			      const struct pdx_error *err)
{
	char text[PDX_ERROR_TEXT_SIZE];

	dwarf->out_of_memory |= err->status == PDX_NO_MEMORY;
	complain(dwarf, "cannot read %s: %s; rebuild or reinstall it", what,
		 pdx_error_text(err, text));
}

static bool find(struct pdx_dwarf *dwarf, struct pdx_dwarf_link link)
{
	check_libdw(dwarf); /* before the search changes errno */
	return dwarf->finder.find && dwarf->finder.find(dwarf->finder.context, &link);
}

struct alternate_search {
	struct pdx_dwarf *dwarf;
	struct pdx_cursor id;
};

static bool accept_alternate(void *context, const char *path)
{
	const struct alternate_search *search = context;
	struct pdx_dwarf_file *file = &search->dwarf->alternate;
	struct pdx_error err;
	const void *id;

	pdx_dwarf_file_close(file);
	if (pdx_dwarf_file_open(file, path, false, &err) == PDX_OK &&
	    dwelf_elf_gnu_build_id(file->elf, &id) == (ssize_t)search->id.left &&
	    memcmp(id, search->id.next, search->id.left) == 0) {
		/* libdw refuses a file of strings alone, so lend it some entries. None is read. */
		if (!file->sections[PDX_DEBUG_INFO].size)
			file->sections[PDX_DEBUG_INFO] =
				(struct pdx_debug_bytes){ .bytes = (const void *)"", .size = 1 };
		if (pdx_dwarf_file_begin(file, &err) == PDX_OK)
			return true;
	}
	check_enomem(search->dwarf);
	pdx_dwarf_file_close(file);
	return false;
}

/* dwz moves what several binaries share into one file. */
static void open_alternate(struct pdx_dwarf *dwarf)
{
	struct pdx_cursor link = pdx_dwarf_file_cursor(&dwarf->file, PDX_DEBUG_ALTLINK, 0);
	const char *name = pdx_cursor_string(&link);
	char hex[2 * MOST_BUILD_ID + 1];

	if (link.failed || !link.left || link.left > MOST_BUILD_ID) {
		complain(dwarf, "its .gnu_debugaltlink is damaged; rebuild or reinstall it");
		return;
	}
	for (size_t i = 0; i < link.left; i++)
		snprintf(hex + 2 * i, 3, "%02x", link.next[i]);

	struct alternate_search search = { dwarf, link };

	if (find(dwarf, (struct pdx_dwarf_link){ name, hex, accept_alternate, &search }))
		dwarf_setalt(dwarf->file.dwarf, dwarf->alternate.dwarf);
	else
		complain(
			dwarf,
			"the names of inlined functions are in the dwz file %s (build id %s), which "
			"was not found; install it, or put it under --symfs",
			name, hex);
}

static bool index_range(struct pdx_dwarf *dwarf, struct pdx_cover *cover, Dwarf_Off offset,
			uint64_t start, uint64_t end)
{
	if (!pdx_dwarf_file_has_code(&dwarf->file, start))
		return true;

	const struct listed_unit *unit = pdx_map_insert(&dwarf->units, &offset, NULL);

	return unit &&
	       pdx_cover_add(cover, start, end, UINT32_MAX - pdx_map_index(&dwarf->units, unit));
}

static bool index_aranges(struct pdx_dwarf *dwarf)
{
	Dwarf_Aranges *aranges;
	size_t count;

	if (dwarf_getaranges(dwarf->file.dwarf, &aranges, &count) != 0)
		return true;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &offset) == 0 &&
		    !index_range(dwarf, &dwarf->by_aranges, offset, start, start + size))
			return false;
	}
	return pdx_cover_seal(&dwarf->by_aranges);
}

static bool index_unit_ranges(struct pdx_dwarf *dwarf)
{
	const struct pdx_debug_bytes *sections = dwarf->file.sections;
	size_t ranges_left = sections[PDX_DEBUG_INFO].size + sections[PDX_DEBUG_RANGES].size +
			     sections[PDX_DEBUG_RNGLISTS].size;
	Dwarf_CU *cu = NULL;
	Dwarf_Die root;
	int result;

	dwarf->has_unit_ranges = true;
	while (!(result = dwarf_get_units(dwarf->file.dwarf, cu, &cu, NULL, NULL, &root, NULL))) {
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;

		while (root.addr && ranges_left &&
		       (next = dwarf_ranges(&root, next, &base, &start, &end)) > 0) {
			ranges_left--;
			if (!index_range(dwarf, &dwarf->by_unit_ranges, dwarf_dieoffset(&root),
					 start, end))
				return false;
		}
		if (next < 0 || !ranges_left)
			complain(dwarf,
				 "the ranges of a unit are damaged; rebuild or reinstall it");
	}
	if (result < 0)
		complain(dwarf, "cannot list the units in .debug_info: %s; rebuild or reinstall it",
			 dwarf_errmsg(-1));
	return pdx_cover_seal(&dwarf->by_unit_ranges);
}

struct opening {
	struct pdx_dwarf *dwarf;
	const struct pdx_file *mapped;
	const char *path;
};

static void open_sections(void *context)
{
	const struct opening *opening = context;
	struct pdx_dwarf *dwarf = opening->dwarf;
	struct pdx_dwarf_file *file = &dwarf->file;
	struct pdx_error err;

	if (pdx_dwarf_file_borrow(file, opening->mapped, opening->path, &err) != PDX_OK) {
		complain_of_error(dwarf, "its debug information", &err);
		return;
	}
	if (!file->sections[PDX_DEBUG_INFO].size || !file->sections[PDX_DEBUG_LINE].size) {
		complain(dwarf, "it has no line tables; rebuild it with -g (clang's "
				"-gline-tables-only is enough), or install its debug package");
		return;
	}
	if (file->relocatable) {
		complain(dwarf, "it is a relocatable object, such as a kernel module, whose line "
				"tables pdx does not read");
		return;
	}
	if (pdx_dwarf_file_begin(file, &err) != PDX_OK) {
		complain_of_error(dwarf, "its debug information", &err);
		return;
	}
	if (file->sections[PDX_DEBUG_SUP].size)
		complain(dwarf,
			 "the names of inlined functions are in a supplementary file "
			 "(.debug_sup), which pdx cannot read through libdw; run dwz without "
			 "--dwarf-5");
	else if (file->sections[PDX_DEBUG_ALTLINK].size)
		open_alternate(dwarf);
	if (!index_aranges(dwarf))
		dwarf->out_of_memory = true;
}

enum pdx_status pdx_dwarf_open(struct pdx_dwarf **dwarf, const struct pdx_file *file,
			       const char *path, const struct pdx_dwarf_finder *finder,
			       struct pdx_error *err)
{
	struct pdx_dwarf *made = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->units = PDX_MAP(struct listed_unit);
	if (finder)
		made->finder = *finder;
	call_libdw(made, open_sections, &(struct opening){ made, file, path });
	*dwarf = made;
	return PDX_OK;
}

static void close_file(const struct pdx_dwarf *dwarf, struct pdx_dwarf_file *file)
{
	if (dwarf->handles_abandoned)
		file->dwarf = NULL;
	pdx_dwarf_file_close(file);
}

void pdx_dwarf_close(struct pdx_dwarf *dwarf)
{
	if (!dwarf)
		return;
	pdx_map_each (struct listed_unit, listed, &dwarf->units) {
		struct unit *unit = listed->unit;

		if (!unit)
			continue;
		pdx_line_table_fini(&unit->lines);
		pdx_scopes_fini(&unit->scopes);
		close_file(dwarf, &unit->split);
	}
	pdx_map_fini(&dwarf->units);
	pdx_cover_fini(&dwarf->by_aranges);
	pdx_cover_fini(&dwarf->by_unit_ranges);
	close_file(dwarf, &dwarf->file);
	close_file(dwarf, &dwarf->alternate);
	close_file(dwarf, &dwarf->package);
	pdx_arena_fini(&dwarf->arena);
	free(dwarf);
}

static const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr(die, attribute, &found));
}

/* Gives a .dwo the part of one of the binary's sections that starts at offset. */
static void lend_section(const struct pdx_dwarf *dwarf, struct pdx_dwarf_file *split,
			 enum pdx_debug_section section, uint64_t offset)
{
	struct pdx_cursor cur = pdx_dwarf_file_cursor(&dwarf->file, section, offset);

	if (!cur.failed && !split->sections[section].bytes)
		split->sections[section] =
			(struct pdx_debug_bytes){ .bytes = cur.next, .size = cur.left };
}

struct split_search {
	struct pdx_dwarf *dwarf;
	struct pdx_dwarf_file *file;
	struct pdx_unit_entries entries; /* its root is the skeleton until a file is accepted */
	uint64_t id;
	bool refused_one;
};

static bool link_split(struct split_search *search)
{
	struct pdx_dwarf_file *file = search->file;
	Dwarf_Die *skeleton = &search->entries.root, root;
	uint64_t addresses = pdx_die_number(skeleton, DW_AT_GNU_addr_base, 0);
	uint64_t id;
	struct pdx_error err;
	Dwarf_CU *cu = NULL;
	uint8_t type;

	lend_section(search->dwarf, file, PDX_DEBUG_ADDR,
		     pdx_die_number(skeleton, DW_AT_addr_base, addresses));
	lend_section(search->dwarf, file, PDX_DEBUG_RANGES,
		     pdx_die_number(skeleton, DW_AT_GNU_ranges_base, 0));
	if (pdx_dwarf_file_begin(file, &err) != PDX_OK)
		return false;
	while (dwarf_get_units(file->dwarf, cu, &cu, NULL, &type, &root, NULL) == 0) {
		if (type != DW_UT_split_compile ||
		    dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0 ||
		    id != search->id)
			continue;
		if (dwarf_lowpc(skeleton, &search->entries.base) != 0)
			search->entries.base = 0;
		search->entries.root = root;
		search->entries.split = file;
		return true;
	}
	return false;
}

static bool accept_split(void *context, const char *path)
{
	struct split_search *search = context;
	struct pdx_error err;
	enum pdx_status status = search->entries.split
					 ? PDX_NOT_FOUND
					 : pdx_dwarf_file_open(search->file, path, true, &err);

	if (status == PDX_OK && link_split(search))
		return true;
	check_enomem(search->dwarf);
	search->refused_one |= status != PDX_NOT_FOUND;
	if (!search->entries.split)
		pdx_dwarf_file_close(search->file);
	return false;
}

static bool link_packaged(struct split_search *search)
{
	if (pdx_dwarf_package_unit(&search->dwarf->package, search->id, search->file) &&
	    link_split(search))
		return true;
	pdx_dwarf_file_close(search->file);
	return false;
}

static bool accept_package(void *context, const char *path)
{
	struct split_search *search = context;
	struct pdx_dwarf *dwarf = search->dwarf;
	struct pdx_error err;
	enum pdx_status status = pdx_dwarf_file_open(&dwarf->package, path, true, &err);

	if (status == PDX_OK && link_packaged(search))
		return true;
	check_enomem(dwarf);
	dwarf->package_refused |= status != PDX_NOT_FOUND;
	pdx_dwarf_file_close(&dwarf->package);
	return false;
}

/* The package is sought only once a .dwo is missing, and from then on comes first. */
static bool find_split(struct split_search *search, const char *path)
{
	struct pdx_dwarf *dwarf = search->dwarf;

	if (dwarf_cu_info(search->entries.root.cu, NULL, NULL, NULL, NULL, &search->id, NULL, NULL))
		return false;
	return link_packaged(search) ||
	       find(dwarf, (struct pdx_dwarf_link){ path, NULL, accept_split, search }) ||
	       (!dwarf->package.elf &&
		find(dwarf, (struct pdx_dwarf_link){ NULL, NULL, accept_package, search }));
}

static void complain_of_split(struct pdx_dwarf *dwarf, const char *path, bool refused_one)
{
	if (dwarf->problem)
		return;
	if (refused_one)
		complain(dwarf,
			 "inline chains are missing, because %s is damaged or from another "
			 "build; rebuild it with the binary",
			 path);
	else if (dwarf->package_refused || dwarf->package.elf)
		complain(dwarf,
			 "inline chains are missing, because its .dwp package is damaged, from "
			 "another build or without %s; package it again",
			 path);
	else
		complain(dwarf,
			 "inline chains are missing, because %s was not found; put it beside "
			 "the binary or under --symfs, or build without -gsplit-dwarf",
			 path);
}

/*
 * Where the entries of the unit at root are: in its .dwo or its part of a .dwp, which is then
 * opened as `file`. A unit that lacks its .dwo still has its lines, and any entries that are in its
 * skeleton.
 */
static struct pdx_unit_entries find_entries(struct pdx_dwarf *dwarf, Dwarf_Die *root,
					    struct pdx_dwarf_file *file)
{
	struct split_search search = { dwarf, file, .entries = { *root, &dwarf->file, NULL, 0 } };
	const char *path = die_string(root, DW_AT_dwo_name);

	if (!path)
		path = die_string(root, DW_AT_GNU_dwo_name);
	if (!path)
		return search.entries;

	const char *directory = die_string(root, DW_AT_comp_dir);

	if (path[0] != '/' && directory)
		path = pdx_arena_printf(&dwarf->arena, "%s/%s", directory, path);
	if (!path)
		dwarf->out_of_memory = true;
	else if (!find_split(&search, path))
		complain_of_split(dwarf, path, search.refused_one);
	return search.entries;
}

static void find_all_splits(void *context)
{
	struct pdx_dwarf *dwarf = context;
	Dwarf_CU *cu = NULL;
	Dwarf_Die root;
	uint8_t type;

	while (dwarf_get_units(dwarf->file.dwarf, cu, &cu, NULL, &type, &root, NULL) == 0) {
		struct pdx_dwarf_file file = { 0 };

		if (type == DW_UT_skeleton)
			find_entries(dwarf, &root, &file);
		pdx_dwarf_file_close(&file);
	}
}

void pdx_dwarf_find_linked(struct pdx_dwarf *dwarf)
{
	call_libdw(dwarf, find_all_splits, dwarf);
}

static void read_unit(struct pdx_dwarf *dwarf, Dwarf_Off offset, struct unit *unit)
{
	struct pdx_error err;
	Dwarf_Die root;

	if (!dwarf_offdie(dwarf->file.dwarf, offset, &root)) {
		complain(dwarf, "its .debug_aranges is damaged; rebuild or reinstall it");
		return;
	}
	if (dwarf_hasattr(&root, DW_AT_stmt_list) &&
	    pdx_line_table_read(&unit->lines, &dwarf->file, &dwarf->alternate,
				pdx_die_number(&root, DW_AT_stmt_list, UINT64_MAX),
				die_string(&root, DW_AT_comp_dir), &err) != PDX_OK)
		complain_of_error(dwarf, ".debug_line", &err);

	struct pdx_unit_entries entries = find_entries(dwarf, &root, &unit->split);

	if (pdx_scopes_open(&unit->scopes, &entries, &err) != PDX_OK)
		complain_of_error(dwarf, ".debug_info", &err);
}

static struct unit *find_unit(struct pdx_dwarf *dwarf, uint64_t address)
{
	uint32_t rank = pdx_cover_find(&dwarf->by_aranges, address);

	if (!rank && !dwarf->has_unit_ranges && !index_unit_ranges(dwarf))
		dwarf->out_of_memory = true;
	if (!rank)
		rank = pdx_cover_find(&dwarf->by_unit_ranges, address);
	if (!rank)
		return NULL;

	struct listed_unit *listed = pdx_map_at(&dwarf->units, UINT32_MAX - rank);

	if (!listed->unit && (listed->unit = pdx_arena_new(&dwarf->arena, struct unit)))
		read_unit(dwarf, listed->key, listed->unit);
	dwarf->out_of_memory |= !listed->unit;
	return listed->unit;
}

struct query {
	struct pdx_dwarf *dwarf;
	uint64_t address;
	struct pdx_frame *frames;
	size_t count;
};

static void find_frames(void *context)
{
	struct query *query = context;
	struct pdx_dwarf *dwarf = query->dwarf;
	struct unit *unit = find_unit(dwarf, query->address);

	if (!unit)
		return;

	const struct pdx_line_row *row = pdx_line_table_find(&unit->lines, query->address);
	struct pdx_frame frame = { 0 };
	struct pdx_error err;
	uint32_t number;

	if (pdx_scopes_find(&unit->scopes, query->address, &number, &err) != PDX_OK)
		complain_of_error(dwarf, ".debug_info", &err);
	if (row) {
		frame.file = pdx_line_table_path(&unit->lines, row->file, &dwarf->arena);
		frame.line = row->line;
	}
	if (row && !number)
		query->frames[query->count++] = frame;
	while (number) {
		check_libdw(dwarf); /* before the demangler changes errno */

		const struct pdx_scope *scope =
			pdx_scope_describe(&unit->scopes, number, &dwarf->arena);

		if (!scope)
			break;
		/* Too long a chain loses the frames just inside its outermost one. */
		query->count = PDX_MIN(query->count, PDX_MOST_FRAMES - 1);
		frame.function = scope->name;
		query->frames[query->count++] = frame;
		frame.file = pdx_line_table_path(&unit->lines, scope->call_file, &dwarf->arena);
		frame.line = scope->call_line;
		number = scope->caller;
	}
	dwarf->out_of_memory |= number || unit->lines.out_of_memory;
}

size_t pdx_dwarf_frames(struct pdx_dwarf *dwarf, uint64_t address,
			struct pdx_frame frames[PDX_MOST_FRAMES])
{
	struct query query = { dwarf, address, frames, 0 };

	if (dwarf->file.dwarf)
		call_libdw(dwarf, find_frames, &query);
	return query.count;
}

static size_t file_footprint(const struct pdx_dwarf_file *file)
{
	size_t size = file->borrowed ? 0 : file->file.size;

	for (size_t i = 0; i < PDX_DEBUG_SECTIONS; i++)
		size += file->sections[i].owned ? file->sections[i].size : 0;
	return size;
}

static size_t unit_footprint(const struct unit *unit)
{
	enum { COVER_BYTES_PER_SCOPE = 64 }; /* two ranges, as is usual */

	return file_footprint(&unit->split) +
	       unit->lines.rows.capacity * sizeof(struct pdx_line_row) +
	       unit->scopes.list.capacity * (sizeof(struct pdx_scope) + COVER_BYTES_PER_SCOPE) +
	       unit->scopes.functions.capacity * sizeof(struct pdx_scope_tree);
}

size_t pdx_dwarf_footprint(const struct pdx_dwarf *dwarf)
{
	size_t size = file_footprint(&dwarf->file) + file_footprint(&dwarf->alternate) +
		      file_footprint(&dwarf->package) + dwarf->arena.reserved;

	pdx_map_each (struct listed_unit, listed, &dwarf->units)
		size += sizeof(*listed) + (listed->unit ? unit_footprint(listed->unit) : 0);
	return size;
}

bool pdx_dwarf_out_of_memory(const struct pdx_dwarf *dwarf)
{
	return dwarf->out_of_memory;
}

const char *pdx_dwarf_problem(const struct pdx_dwarf *dwarf)
{
	return dwarf->problem;
}
