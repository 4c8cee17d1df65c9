#include "locate/debug_files.h"

#include <zlib.h>

#include "locate/debuginfod.h"

const char *pdx_candidate_failure(const struct pdx_candidate *candidate,
				  const struct pdx_error *err)
{
	struct stat status;
	bool present = err->status != PDX_NOT_FOUND && stat(candidate->path, &status) == 0;

	if (candidate->alternative && (!present || S_ISDIR(status.st_mode)))
		return NULL;
	return err->status == PDX_NOT_FOUND ? "no such file" : err->message;
}

static void note_tried(struct pdx_debug_files *files, const char *path, const char *outcome)
{
	if (!outcome)
		return;

	const char *line = pdx_arena_printf(&files->arena, "%s: %s", path, outcome);

	files->out_of_memory |= !line || !pdx_vec_push(&files->tried, line);
}

static void note_unreadable(struct pdx_debug_files *files, const char *path, const char *reason)
{
	if (files->unreadable || !(pdx_ends_with(path, ".debug") || pdx_ends_with(path, "/debug")))
		return;
	files->unreadable = pdx_arena_printf(&files->arena, "its debug file %s cannot be read: %s",
					     path, reason);
	files->out_of_memory |= !files->unreadable;
}

/* NULL if the candidate belongs to the binary. */
static const char *mismatch(struct pdx_debug_files *files, const struct pdx_candidate *candidate,
			    const struct pdx_elf *elf)
{
	const struct pdx_elf *binary = files->binary;

	if (binary->build_id.size && elf->build_id.size)
		return pdx_equal(binary->id_text, elf->id_text) ? NULL : "it is of another build";
	if (candidate->origin == PDX_FROM_BUNDLE)
		return NULL;
	if (!binary->debug_link)
		return "nothing ties it to the binary";
	if (crc32_z(0, elf->bytes, elf->size) != binary->debug_link_crc)
		return "its checksum is not the one in the debug link";
	return NULL;
}

static bool lacks_symbols(const struct pdx_debug_files *files)
{
	return !files->binary->symtab && !files->symbols;
}

static void consider(struct pdx_debug_files *files, const struct pdx_candidate *candidate)
{
	struct pdx_elf *elf;
	struct pdx_error err;

	if (files->source.found_at && pdx_equal(candidate->path, files->source.found_at))
		return;
	if (pdx_elf_open(&elf, candidate->path, &err) != PDX_OK) {
		files->out_of_memory |= err.status == PDX_NO_MEMORY;
		note_tried(files, candidate->path, pdx_candidate_failure(candidate, &err));
		if (err.status != PDX_NOT_FOUND && pdx_candidate_failure(candidate, &err))
			note_unreadable(files, candidate->path, err.message);
		return;
	}

	const char *wrong = mismatch(files, candidate, elf);
	const char *path = wrong ? NULL : pdx_arena_string(&files->arena, candidate->path);

	files->out_of_memory |= !wrong && !path;
	if (wrong)
		note_tried(files, candidate->path, wrong);
	else if (!elf->symtab && !elf->has_dwarf)
		note_tried(files, candidate->path,
			   elf->cut_short ? "it is cut short" : "it is stripped");
	if (!wrong && elf->cut_short && !elf->has_dwarf)
		note_unreadable(files, candidate->path, "it is cut short");
	if (path && elf->has_dwarf && !files->dwarf_path)
		files->dwarf_path = path;
	if (path && elf->symtab && lacks_symbols(files)) {
		files->symbols = elf;
		files->symbols_path = path;
		return;
	}
	if (path && path == files->dwarf_path) {
		files->dwarf = elf->file;
		elf->file = (struct pdx_file){ 0 };
	}
	pdx_elf_close(elf);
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
	files->out_of_memory |= err.status == PDX_NO_MEMORY;
	if (!files->searched)
		note_tried(files, "debuginfod", err.message);
	return NULL;
}

void pdx_debug_files_search(struct pdx_debug_files *files)
{
	const struct pdx_elf *binary = files->binary;
	struct pdx_candidates candidates = { .roots = files->source.roots };
	struct pdx_wanted wanted = { files->source.recorded_path, binary->id_text,
				     files->source.packed, binary->debug_link };

	if (files->searched)
		return;
	if (binary->has_dwarf)
		files->dwarf_path = files->source.found_at;
	if (!is_complete(files))
		pdx_candidates_add_elf(&candidates, &wanted);
	pdx_vec_each (candidate, &candidates.list)
		if (!is_complete(files))
			consider(files, candidate);
	files->out_of_memory |= candidates.out_of_memory;
	pdx_candidates_fini(&candidates);

	const char *fetched = is_complete(files) ? NULL : fetch(files, binary->id_text);

	if (fetched)
		consider(files, &(struct pdx_candidate){ fetched, PDX_FROM_CACHE, false });
	files->searched = true;
}

const struct pdx_file *pdx_debug_files_dwarf(const struct pdx_debug_files *files)
{
	if (files->dwarf_path == files->symbols_path)
		return &files->symbols->file;
	return files->dwarf.size ? &files->dwarf : &files->binary->file;
}

/* The candidate that the link accepts, or NULL. */
static const char *search_linked(struct pdx_debug_files *files, const char *name, const char *path,
				 const struct pdx_dwarf_link *link)
{
	struct pdx_candidates candidates = { .roots = files->source.roots };
	struct pdx_wanted wanted = { .path = path, .build_id = link->build_id };
	const char *beside = files->dwarf_path, *found = NULL;
	int length = (int)(pdx_base_name(beside) - beside);

	wanted.packed = pdx_arena_printf(&candidates.arena, "%s/%s", files->source.packed, name);
	files->out_of_memory |= !wanted.packed;
	pdx_candidates_add_linked(&candidates, &wanted, files->source.recorded_path);
	/* Beside the debug sections, wherever those were found. The link checks what is there. */
	if (path[0] != '/')
		pdx_candidates_add(&candidates, PDX_FROM_CACHE, true, "%.*s%s", length, beside,
				   path);
	pdx_candidates_add(&candidates, PDX_FROM_CACHE, true, "%.*s%s", length, beside,
			   pdx_base_name(path));
	pdx_vec_each (candidate, &candidates.list) {
		if (link->accept(link->context, candidate->path)) {
			found = pdx_arena_string(&files->arena, candidate->path);
			files->out_of_memory |= !found;
			break;
		}
	}
	files->out_of_memory |= candidates.out_of_memory;
	pdx_candidates_fini(&candidates);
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

	files->out_of_memory |= !linked;
	if (found)
		linked->path = found;
	return found;
}

void pdx_debug_files_fini(struct pdx_debug_files *files)
{
	pdx_elf_close(files->symbols);
	pdx_file_unmap(&files->dwarf);
	pdx_vec_fini(&files->tried);
	pdx_map_fini(&files->linked);
	pdx_strings_fini(&files->linked_names);
	pdx_arena_fini(&files->arena);
}
