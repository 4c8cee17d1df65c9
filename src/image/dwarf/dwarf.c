#include "image/dwarf/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>

#include "base/map.h"
#include "image/dwarf/crew.h"
#include "image/dwarf/package.h"

enum { MOST_BUILD_ID = 64 };

struct listed_unit {
	Dwarf_Off key;		     /* of its first entry */
	struct pdx_dwarf_unit *unit; /* in the arena; NULL until it is read */
};

struct pdx_dwarf {
	struct pdx_dwarf_finder finder;
	struct pdx_dwarf_file file, alternate, package;
	bool package_refused;
	struct pdx_libdw_user user;
	struct pdx_dwarf_crew crew;
	const char *problem; /* the first one */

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
	dwarf->user.out_of_memory |= errno == ENOMEM;
}

PDX_PRINTF(2, 3) static void complain(struct pdx_dwarf *dwarf, const char *format, ...)
{
	va_list args;

	check_enomem(dwarf);
	if (dwarf->problem)
		return;
	va_start(args, format);
	dwarf->problem = pdx_arena_vprintf(&dwarf->user.arena, format, args);
	va_end(args);
	dwarf->user.out_of_memory |= !dwarf->problem;
}

static void complain_of_error(struct pdx_dwarf *dwarf, const char *what,
			      const struct pdx_error *err)
{
	char text[PDX_ERROR_TEXT_SIZE];

	dwarf->user.out_of_memory |= err->status == PDX_NO_MEMORY;
	complain(dwarf, "cannot read %s: %s; rebuild or reinstall it", what,
		 pdx_error_text(err, text));
}

static bool find(struct pdx_dwarf *dwarf, struct pdx_dwarf_link link)
{
	pdx_libdw_check(&dwarf->user); /* before the search changes errno */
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
		dwarf->user.out_of_memory = true;
}

enum pdx_status pdx_dwarf_open(struct pdx_dwarf **dwarf, const struct pdx_file *file,
			       const char *path, const struct pdx_dwarf_finder *finder,
			       struct pdx_error *err)
{
	struct pdx_dwarf *made = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->units = PDX_MAP(struct listed_unit);
	made->crew = (struct pdx_dwarf_crew){ .file = &made->file, .alternate = &made->alternate };
	if (finder)
		made->finder = *finder;
	pdx_libdw_use(&made->user, open_sections, &(struct opening){ made, file, path });
	*dwarf = made;
	return PDX_OK;
}

static void close_file(const struct pdx_dwarf *dwarf, struct pdx_dwarf_file *file)
{
	if (dwarf->user.handles_abandoned)
		file->dwarf = NULL;
	pdx_dwarf_file_close(file);
}

void pdx_dwarf_close(struct pdx_dwarf *dwarf)
{
	if (!dwarf)
		return;
	pdx_map_each (struct listed_unit, listed, &dwarf->units) {
		if (!listed->unit)
			continue;
		close_file(dwarf, &listed->unit->split);
		pdx_unit_fini(listed->unit);
	}
	pdx_map_fini(&dwarf->units);
	pdx_crew_fini(&dwarf->crew, &dwarf->user);
	pdx_cover_fini(&dwarf->by_aranges);
	pdx_cover_fini(&dwarf->by_unit_ranges);
	close_file(dwarf, &dwarf->file);
	close_file(dwarf, &dwarf->alternate);
	close_file(dwarf, &dwarf->package);
	pdx_arena_fini(&dwarf->user.arena);
	free(dwarf);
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
	const char *path = pdx_unit_split_name(root);

	if (!path)
		return search.entries;

	const char *directory = pdx_die_string(root, DW_AT_comp_dir);

	if (path[0] != '/' && directory)
		path = pdx_arena_printf(&dwarf->user.arena, "%s/%s", directory, path);
	if (!path)
		dwarf->user.out_of_memory = true;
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
	pdx_libdw_use(&dwarf->user, find_all_splits, dwarf);
}

static void read_unit(struct pdx_dwarf *dwarf, Dwarf_Off offset, struct pdx_dwarf_unit *unit)
{
	struct pdx_error err;
	Dwarf_Die root;

	if (!dwarf_offdie(dwarf->file.dwarf, offset, &root)) {
		complain(dwarf, "its .debug_aranges is damaged; rebuild or reinstall it");
		return;
	}
	if (pdx_unit_read_lines(unit, &root, &dwarf->file, &dwarf->alternate, &err) != PDX_OK)
		complain_of_error(dwarf, ".debug_line", &err);

	struct pdx_unit_entries entries = find_entries(dwarf, &root, &unit->split);

	if (pdx_scopes_open(&unit->scopes, &entries, &err) != PDX_OK)
		complain_of_error(dwarf, ".debug_info", &err);
}

/* The pointer lasts until the next call. */
static struct listed_unit *find_unit(struct pdx_dwarf *dwarf, uint64_t address)
{
	uint32_t rank = pdx_cover_find(&dwarf->by_aranges, address);

	if (!rank && !dwarf->has_unit_ranges && !index_unit_ranges(dwarf))
		dwarf->user.out_of_memory = true;
	if (!rank)
		rank = pdx_cover_find(&dwarf->by_unit_ranges, address);
	return rank ? pdx_map_at(&dwarf->units, UINT32_MAX - rank) : NULL;
}

static struct pdx_dwarf_unit *new_unit(struct pdx_dwarf *dwarf)
{
	struct pdx_dwarf_unit *unit = pdx_arena_new(&dwarf->user.arena, struct pdx_dwarf_unit);

	dwarf->user.out_of_memory |= !unit;
	return unit;
}

struct query {
	struct pdx_dwarf *dwarf;
	uint64_t address;
	struct pdx_inline_chain chain;
};

static void find_frames(void *context)
{
	struct query *query = context;
	struct pdx_dwarf *dwarf = query->dwarf;
	struct listed_unit *listed = find_unit(dwarf, query->address);
	struct pdx_error err;

	if (listed && !listed->unit && (listed->unit = new_unit(dwarf)))
		read_unit(dwarf, listed->key, listed->unit);
	if (listed && listed->unit &&
	    pdx_unit_find_chain(listed->unit, &dwarf->user, query->address, &query->chain, &err))
		complain_of_error(dwarf, ".debug_info", &err);
}

size_t pdx_dwarf_frames(struct pdx_dwarf *dwarf, uint64_t address,
			struct pdx_frame frames[PDX_MOST_FRAMES])
{
	struct query query = { dwarf, address, { frames, 0 } };

	if (dwarf->file.dwarf)
		pdx_libdw_use(&dwarf->user, find_frames, &query);
	return query.chain.count;
}

struct expectation {
	struct pdx_dwarf *dwarf;
	const uint64_t *addresses;
	size_t count;
	struct pdx_map orders; /* by their offsets */
};

static void place_orders(void *context)
{
	struct expectation *expected = context;
	struct pdx_dwarf *dwarf = expected->dwarf;

	for (size_t i = 0; i < expected->count && !dwarf->user.out_of_memory; i++) {
		const struct listed_unit *listed = find_unit(dwarf, expected->addresses[i]);

		if (!listed || listed->unit)
			continue;

		struct pdx_unit_order *order =
			pdx_map_insert(&expected->orders, &listed->key, NULL);

		if (!order || !pdx_vec_push(&order->addresses, expected->addresses[i]))
			dwarf->user.out_of_memory = true;
	}
}

/* Each further handle lists the units anew, which its share of the work must repay. */
static size_t threads_worth_starting(const struct pdx_dwarf *dwarf, size_t orders)
{
	enum { LEAST_BYTES_PER_THREAD = 128 << 10, BYTES_TO_LIST_A_UNIT = 512 };
	size_t units = PDX_MAX(dwarf->units.count, 1);
	size_t bytes = dwarf->file.sections[PDX_DEBUG_INFO].size / units * orders;

	return PDX_MIN(orders,
		       bytes / PDX_MAX(LEAST_BYTES_PER_THREAD, units * BYTES_TO_LIST_A_UNIT));
}

static void fill_orders(struct pdx_dwarf *dwarf, struct pdx_map *orders, unsigned threads)
{
	pdx_map_each (struct pdx_unit_order, order, orders)
		if (!(order->unit = new_unit(dwarf)))
			return;
	pdx_crew_read(&dwarf->crew, &dwarf->user, pdx_map_at(orders, 0), orders->count, threads);
	pdx_map_each (struct pdx_unit_order, order, orders) {
		struct listed_unit *listed = pdx_map_find(&dwarf->units, &order->key);

		listed->unit = order->done ? order->unit : NULL;
	}
}

void pdx_dwarf_expect(struct pdx_dwarf *dwarf, const uint64_t *addresses, size_t count,
		      unsigned threads)
{
	struct expectation expected = { dwarf, addresses, count, PDX_MAP(struct pdx_unit_order) };

	/* Even for one thread, since it may find a problem before another would. */
	if (dwarf->file.dwarf)
		pdx_libdw_use(&dwarf->user, place_orders, &expected);
	threads = (unsigned)PDX_MIN(threads, threads_worth_starting(dwarf, expected.orders.count));
	if (threads > 1 && !dwarf->user.out_of_memory)
		fill_orders(dwarf, &expected.orders, threads);
	pdx_map_each (struct pdx_unit_order, order, &expected.orders)
		pdx_vec_fini(&order->addresses);
	pdx_map_fini(&expected.orders);
}

size_t pdx_dwarf_footprint(const struct pdx_dwarf *dwarf)
{
	size_t size = pdx_dwarf_file_footprint(&dwarf->file) +
		      pdx_dwarf_file_footprint(&dwarf->alternate) +
		      pdx_dwarf_file_footprint(&dwarf->package) + pdx_crew_footprint(&dwarf->crew) +
		      dwarf->user.arena.reserved;

	pdx_map_each (struct listed_unit, listed, &dwarf->units)
		size += sizeof(*listed) + (listed->unit ? pdx_unit_footprint(listed->unit) : 0);
	return size;
}

bool pdx_dwarf_out_of_memory(const struct pdx_dwarf *dwarf)
{
	return dwarf->user.out_of_memory;
}

const char *pdx_dwarf_problem(const struct pdx_dwarf *dwarf)
{
	return dwarf->problem;
}
