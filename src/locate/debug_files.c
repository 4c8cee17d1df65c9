#include "locate/debug_files.h"

#include <zlib.h>

#include "locate/debuginfod.h"

const char *pdx_place_failure(const struct pdx_place *place, const struct pdx_error *err)
{
	struct stat status;
	bool present = err->status != PDX_NOT_FOUND && stat(place->path, &status) == 0;

	if (place->alternative && (!present || S_ISDIR(status.st_mode)))
		return NULL;
	return err->status == PDX_NOT_FOUND ? "no such file" : err->message;
}

static void note_tried(struct pdx_debug_files *files, const char *place, const char *outcome)
{
	const char *line =
		outcome ? pdx_arena_printf(&files->arena, "%s: %s", place, outcome) : NULL;

	if (line)
		(void)pdx_vec_push(&files->tried, line);
}

/* NULL if the candidate belongs to the binary. */
static const char *mismatch(struct pdx_debug_files *files, const struct pdx_place *place,
			    const struct pdx_elf *candidate)
{
	const struct pdx_elf *binary = files->binary;

	if (binary->build_id.size && candidate->build_id.size)
		return pdx_equal(binary->id_text, candidate->id_text) ? NULL
								      : "it is of another build";
	if (place->origin == PDX_FROM_BUNDLE)
		return NULL;
	if (!binary->debug_link)
		return "nothing ties it to the binary";
	if (crc32_z(0, candidate->bytes, candidate->size) != binary->debug_link_crc)
		return "its checksum is not the one in the debug link";
	return NULL;
}

static bool lacks_symbols(const struct pdx_debug_files *files)
{
	return !files->binary->symtab && !files->symbols;
}

static void consider(struct pdx_debug_files *files, const struct pdx_place *place)
{
	struct pdx_elf *elf;
	struct pdx_error err;

	if (files->source.found_at && pdx_equal(place->path, files->source.found_at))
		return;
	if (pdx_elf_open(&elf, place->path, &err) != PDX_OK) {
		note_tried(files, place->path, pdx_place_failure(place, &err));
		return;
	}

	const char *wrong = mismatch(files, place, elf);
	const char *path = wrong ? NULL : pdx_arena_string(&files->arena, place->path);

	if (wrong)
		note_tried(files, place->path, wrong);
	else if (!elf->symtab && !elf->has_dwarf)
		note_tried(files, place->path,
			   elf->cut_short ? "it is cut short" : "it is stripped");
	if (path && elf->has_dwarf && !files->dwarf_path)
		files->dwarf_path = path;
	if (path && elf->symtab && lacks_symbols(files)) {
		files->symbols = elf;
		files->symbols_path = path;
	} else {
		pdx_elf_close(elf);
	}
}

static bool is_complete(const struct pdx_debug_files *files)
{
	return !lacks_symbols(files) && files->dwarf_path;
}

static const char *fetch(struct pdx_debug_files *files, const char *build_id)
{
	const char *path;
	struct pdx_error err;

	if (!files->source.roots->search->debuginfod || !build_id || !*build_id)
		return NULL;
	if (pdx_debuginfod_fetch(PDX_FETCH_DEBUG_FILE, build_id, &files->arena, &path, &err) ==
	    PDX_OK)
		return path;
	if (!files->searched)
		note_tried(files, "debuginfod", err.message);
	return NULL;
}

void pdx_debug_files_search(struct pdx_debug_files *files)
{
	const struct pdx_elf *binary = files->binary;
	struct pdx_places places = { .roots = files->source.roots };
	struct pdx_wanted wanted = { files->source.recorded_path, binary->id_text,
				     files->source.packed, binary->debug_link };

	if (files->searched)
		return;
	if (binary->has_dwarf)
		files->dwarf_path = files->source.found_at;
	if (!is_complete(files))
		pdx_places_add_elf(&places, &wanted);
	pdx_vec_each (place, &places.list)
		if (!is_complete(files))
			consider(files, place);
	pdx_places_fini(&places);

	const char *fetched = is_complete(files) ? NULL : fetch(files, binary->id_text);

	if (fetched)
		consider(files, &(struct pdx_place){ fetched, PDX_FROM_CACHE, false });
	files->searched = true;
}

/* The place that the link accepts, or NULL. */
static const char *search_linked(struct pdx_debug_files *files, const char *name, const char *path,
				 const struct pdx_dwarf_link *link)
{
	struct pdx_places places = { .roots = files->source.roots };
	struct pdx_wanted wanted = { .path = path, .build_id = link->build_id };
	const char *beside = files->dwarf_path, *found = NULL;
	int length = (int)(pdx_base_name(beside) - beside);

	wanted.packed = pdx_arena_printf(&places.arena, "%s/%s", files->source.packed, name);
	pdx_places_add_linked(&places, &wanted, files->source.recorded_path);
	/* Beside the debug sections, wherever those were found. The link checks what is there. */
	if (path[0] != '/')
		pdx_places_add(&places, PDX_FROM_CACHE, true, "%.*s%s", length, beside, path);
	pdx_places_add(&places, PDX_FROM_CACHE, true, "%.*s%s", length, beside,
		       pdx_base_name(path));
	pdx_vec_each (place, &places.list) {
		if (link->accept(link->context, place->path)) {
			found = pdx_arena_string(&files->arena, place->path);
			break;
		}
	}
	pdx_places_fini(&places);
	if (found)
		return found;
	found = fetch(files, link->build_id);
	return found && link->accept(link->context, found) ? found : NULL;
}

bool pdx_debug_files_find_linked(void *context, const struct pdx_dwarf_link *link)
{
	struct pdx_debug_files *files = context;
	const char *path =
		link->path ? link->path
			   : pdx_arena_printf(&files->arena, "%s.dwp", files->source.recorded_path);
	const char *name =
		path ? pdx_packed_name(&files->arena, link->build_id ? link->build_id : path)
		     : NULL;
	const char *key = name ? pdx_intern(&files->linked_names, name) : NULL;
	struct pdx_linked_file *linked = key ? pdx_map_insert(&files->linked, &key, NULL) : NULL;
	const char *found = linked ? search_linked(files, key, path, link) : NULL;

	if (found)
		linked->path = found;
	return found;
}

void pdx_debug_files_fini(struct pdx_debug_files *files)
{
	pdx_elf_close(files->symbols);
	pdx_vec_fini(&files->tried);
	pdx_map_fini(&files->linked);
	pdx_strings_fini(&files->linked_names);
	pdx_arena_fini(&files->arena);
}
