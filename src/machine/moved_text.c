/*
 * Text that a program moved onto anonymous huge pages, at the same address.
 *
 * No record says that a library was unloaded, so anonymous code in a file's place may also be a JIT
 * compiler's. Only whole huge pages, with a further sign of a move, are taken for the file.
 */
#include "machine/internal.h"

enum { HUGE_PAGE = 2 << 20 };

static bool is_whole_huge_pages(const struct pdx_space_entry *entry)
{
	return entry->dso && entry->dso->kind == PDX_DSO_ANONYMOUS &&
	       !((entry->start | entry->end) % HUGE_PAGE);
}

/* The program is mapped first, and is never unloaded. */
static bool is_program(const struct pdx_space *space, const struct pdx_dso *dso)
{
	while (space->parent)
		space = space->parent;
	return space->log.count && space->log.items[0].dso == dso;
}

static bool is_moved(const struct pdx_space *space, const struct pdx_mapping *text,
		     const struct pdx_space_entry *pages, const struct pdx_mmap *mmap)
{
	if (text->anonymous)
		return true;
	if (!text->dso || text->dso->kind != PDX_DSO_FILE || !is_whole_huge_pages(pages))
		return false;

	/* The offset of private memory is the address that it had before any mremap(). */
	bool remapped = mmap->file_offset && mmap->file_offset != mmap->start;
	bool inside = text->start <= pages->start && pages->end <= text->end;
	bool fills = pages->start - text->start < HUGE_PAGE && text->end - pages->end < HUGE_PAGE;

	return is_program(space, text->dso) ||
	       (inside && (fills || remapped || strstr(mmap->path, "huge")));
}

static bool add_text(struct pdx_machine *machine, struct pdx_space *space,
		     struct pdx_space_entry text)
{
	machine->has_moved_text = true;
	pdx_diagnose(machine->diags, PDX_SEVERITY_DETAIL, TEXT_MOVED, .subject = text.dso->path);
	return pdx_space_add(space, text);
}

/* Adds the pages piece by piece, as what lay under each decides. */
static bool add_over_text(struct pdx_machine *machine, struct pdx_space *space,
			  struct pdx_space_entry pages, const struct pdx_mmap *mmap)
{
	PDX_VEC(struct pdx_space_entry) moved = { 0 };
	bool fits = true;

	for (uint64_t at = pages.start; fits && at < pages.end;) {
		struct pdx_mapping under = { .end = UINT64_MAX, .until = UINT64_MAX };

		pdx_space_find(space, at, PDX_NO_TIME, &under);

		struct pdx_space_entry text = { at,
						PDX_MIN(under.end, pages.end),
						under.file_offset + (at - under.start),
						pages.time,
						under.dso,
						pages.dso };

		fits = !is_moved(space, &under, &pages, mmap) || pdx_vec_push(&moved, text);
		at = under.end;
	}
	fits = fits && pdx_space_add(space, pages);
	pdx_vec_each (text, &moved)
		fits = fits && add_text(machine, space, *text);
	pdx_vec_fini(&moved);
	return fits;
}

/*
 * Of a move before the recording, /proc shows the pages, and right after them the rest of the text.
 * They lie where the earlier bytes of that file belong.
 */
static bool add_rest_of_text(struct pdx_machine *machine, struct pdx_space *space,
			     struct pdx_space_entry rest)
{
	struct pdx_space_entry pages = *pdx_vec_last(&space->log);
	uint64_t size = pages.end - pages.start;

	if (is_whole_huge_pages(&pages) && pages.end == rest.start && size <= rest.file_offset &&
	    !add_text(machine, space,
		      (struct pdx_space_entry){ pages.start, pages.end, rest.file_offset - size,
						pages.time, rest.dso, pages.dso }))
		return false;
	return pdx_space_add(space, rest);
}

bool pdx_space_add_keeping_text(struct pdx_machine *machine, struct pdx_space *space,
				struct pdx_space_entry entry, const struct pdx_mmap *mmap)
{
	if (entry.dso->kind == PDX_DSO_FILE && mmap->synthesized && space->log.count)
		return add_rest_of_text(machine, space, entry);
	if (is_whole_huge_pages(&entry) ||
	    (entry.dso->kind == PDX_DSO_ANONYMOUS && machine->has_moved_text))
		return add_over_text(machine, space, entry, mmap);
	return pdx_space_add(space, entry);
}
