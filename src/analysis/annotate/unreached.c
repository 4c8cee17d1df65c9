#include "analysis/annotate/unreached.h"

#include "image/demangle.h"
#include "image/elf/file.h"
#include "profile/build/site_nameless.h"
#include "profile/query/functions.h"

struct search {
	struct pdx_unreached *found;
	const struct pdx_binary *binary;
	const char *name;
};

static enum pdx_status consider(const struct search *search, uint64_t start, struct pdx_error *err)
{
	const struct pdx_binary *binary = search->binary;
	struct pdx_site site = { .dso = binary->path,
				 .build_id = binary->build_id,
				 .address = start,
				 .has_address = true,
				 .symbol_start = start,
				 .binary = binary->index,
				 .bits = (uint8_t)pdx_image_bits(binary->image) };
	bool by_address = strstr(search->name, "+0x");
	struct pdx_symbol symbol = { 0 };

	if (pdx_image_symbol(binary->image, start, &symbol))
		site.symbol = symbol.name;
	if (!by_address && !(site.symbol && strstr(search->name, site.symbol)))
		return PDX_OK;
	if (!site.symbol)
		PDX_TRY(pdx_site_name_nameless(&site, NULL, binary->image, &search->found->names,
					       err));
	else if (symbol.mangled && !(site.function = pdx_demangle_signature(
					     &search->found->signatures, symbol.mangled)))
		return pdx_fail_memory(err);
	if (pdx_site_is_called(&site, search->name) && !pdx_vec_push(&search->found->starts, site))
		return pdx_fail_memory(err);
	return PDX_OK;
}

/* Going by address finds what counts would have been named: one alias, Go's table, PLT stubs. */
static enum pdx_status sweep(const struct search *search, const struct pdx_segment *segment,
			     struct pdx_error *err)
{
	for (uint64_t offset = 0; offset < segment->byte_count;) {
		uint64_t address = segment->address + offset, rest = 1;
		struct pdx_extent function;

		if (pdx_image_function(search->binary->image, address, &function)) {
			if (function.start == address)
				PDX_TRY(consider(search, address, err));
			rest = PDX_MAX(function.start + function.size - address, 1);
		}
		offset += PDX_MIN(rest, segment->byte_count - offset);
	}
	return PDX_OK;
}

enum pdx_status pdx_unreached_find(struct pdx_unreached *found, struct pdx_recording *recording,
				   struct pdx_names dsos, const char *name, struct pdx_error *err)
{
	struct search search = { .found = found, .name = name };

	for (size_t i = 0; i < pdx_machine_dso_count(recording->machine); i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(recording->machine, i);

		if (dso->kind < PDX_DSO_KERNEL && dso->kind != PDX_DSO_ANONYMOUS)
			PDX_TRY(pdx_resolver_find(recording->resolver, dso, &search.binary, err));
	}
	for (size_t i = 0; (search.binary = pdx_resolver_binary_at(recording->resolver, i)); i++) {
		const struct pdx_elf *elf =
			search.binary->image ? pdx_image_elf(search.binary->image) : NULL;

		if (!elf || search.binary->kernel ||
		    !pdx_filter_code(&(struct pdx_filter){ .dsos = dsos }, search.binary->path,
				     NULL))
			continue;
		pdx_vec_each (segment, &elf->segments)
			if (segment->executable)
				PDX_TRY(sweep(&search, segment, err));
	}
	return PDX_OK;
}

void pdx_unreached_fini(struct pdx_unreached *found)
{
	pdx_vec_fini(&found->starts);
	pdx_strings_fini(&found->names);
	pdx_arena_fini(&found->signatures);
}
