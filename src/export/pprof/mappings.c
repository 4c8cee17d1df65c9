/*
 * Sites have the addresses of their ELF file, so a mapping is a segment at the place that the file
 * asks for. pprof can then disassemble it. Without a file, addresses stand for offsets.
 */
#include "export/pprof/mappings.h"

#include "image/elf/file.h"

#define IN_PAGE UINT64_C(0xfff)

static enum pdx_status open_if_binary(void *context, const struct pdx_evidence *file,
				      struct pdx_error *err)
{
	struct pdx_elf **elf = context;

	if (*elf || !file->path || !pdx_equal(file->role, "binary"))
		return PDX_OK;
	return pdx_elf_open(elf, file->path, err);
}

/* *elf is NULL for the kernel, for JIT code, and for a binary that was not found. False if memory
 * ran out. */
static bool open_file(struct pdx_elf **elf, struct pdx_resolver *resolver,
		      const struct pdx_site *site)
{
	struct pdx_error cause;

	*elf = NULL;
	return site->kernel || !site->has_address ||
	       pdx_resolver_evidence(resolver, pdx_resolver_binary_at(resolver, site->binary),
				     open_if_binary, (void *)elf, &cause) != PDX_NO_MEMORY;
}

static const struct pdx_segment *segment_of(const struct pdx_elf *elf, uint64_t address)
{
	if (!elf)
		return NULL;
	pdx_vec_each (segment, &elf->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

static struct pdx_pprof_mapping new_mapping(const struct pdx_site *site,
					    const struct pdx_segment *segment)
{
	uint64_t page = site->address & ~IN_PAGE;

	if (!segment)
		return (struct pdx_pprof_mapping){ site, page, page, page, 0, false };
	return (struct pdx_pprof_mapping){ .site = site,
					   .start = segment->address & ~IN_PAGE,
					   .limit = segment->address + segment->size,
					   .file_offset = segment->offset & ~IN_PAGE };
}

static void take_site(struct pdx_pprof_mapping *mapping, const struct pdx_site *site)
{
	if (site->address < mapping->start)
		mapping->start = mapping->file_offset = site->address & ~IN_PAGE;
	mapping->limit = PDX_MAX(mapping->limit, pdx_saturating_add(site->address | IN_PAGE, 1));
	mapping->has_lines |= site->frame_count > 0;
}

/* Sites are sorted by binary and then by address. False if memory ran out. */
static bool place_sites(struct pdx_pprof_mappings *mappings, const struct pdx_profile *profile,
			struct pdx_resolver *resolver)
{
	const struct pdx_site *previous = NULL;
	const struct pdx_segment *segment = NULL;
	struct pdx_elf *elf = NULL;

	pdx_vec_each (site, &profile->sites) {
		if (!site->dso) {
			mappings->of_site.items[mappings->of_site.count++] = 0;
			continue;
		}

		bool new_binary = !previous || site->dso != previous->dso ||
				  site->build_id != previous->build_id ||
				  (elf && site->binary != previous->binary);

		if (new_binary) {
			pdx_elf_close(elf);
			if (!open_file(&elf, resolver, site))
				break;
		}

		const struct pdx_segment *here = segment_of(elf, site->address);

		if ((new_binary || here != segment) &&
		    !pdx_vec_push(&mappings->list, new_mapping(site, here)))
			break;
		take_site(pdx_vec_last(&mappings->list), site);
		mappings->of_site.items[mappings->of_site.count++] = (uint32_t)mappings->list.count;
		previous = site;
		segment = here;
	}
	pdx_elf_close(elf);
	return mappings->of_site.count == profile->sites.count;
}

static bool is_program(const struct pdx_site *site)
{
	return !site->kernel && site->dso[0] == '/' && site->dso[1] != '/' &&
	       !pdx_ends_with(site->dso, ".so") && !strstr(pdx_base_name(site->dso), ".so.");
}

enum pdx_status pdx_pprof_mappings_find(struct pdx_pprof_mappings *mappings,
					const struct pdx_profile *profile,
					struct pdx_resolver *resolver, struct pdx_error *err)
{
	if (!pdx_vec_reserve(&mappings->of_site, profile->sites.count) ||
	    !place_sites(mappings, profile, resolver))
		return pdx_fail_memory(err);

	struct pdx_pprof_mapping *list = mappings->list.items;

	pdx_vec_each (entry, &profile->entries) {
		uint32_t number = mappings->of_site.items[entry->site];

		if (number)
			list[number - 1].count += entry->count;
	}
	for (size_t i = 0; i < mappings->list.count; i++) {
		const struct pdx_pprof_mapping *best = &list[mappings->main];

		if (is_program(list[i].site) &&
		    (!is_program(best->site) || list[i].count > best->count))
			mappings->main = i;
	}
	return PDX_OK;
}

void pdx_pprof_mappings_fini(struct pdx_pprof_mappings *mappings)
{
	pdx_vec_fini(&mappings->list);
	pdx_vec_fini(&mappings->of_site);
}
