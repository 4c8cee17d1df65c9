#include "profile/build/site_nameless.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

/* In the kernel and in anonymous memory, which may have a name like a path, it is an address. */
static bool has_file_offset(const struct pdx_site *site)
{
	static const char *const anonymous[] = { "//", "/dev/", "/anon_hugepage", "/SYSV",
						 "/memfd:" };

	for (size_t i = 0; i < PDX_COUNT(anonymous); i++)
		if (pdx_starts_with(site->dso, anonymous[i]))
			return false;
	return !site->kernel && (site->dso[0] == '/' || pdx_starts_with(site->dso, "[vdso"));
}

enum pdx_status pdx_site_name_nameless(struct pdx_site *site, const struct pdx_site *previous,
				       struct pdx_image *image, struct pdx_strings *strings,
				       struct pdx_error *err)
{
	char name[NAME_MAX + sizeof(" (file offset 0x0123456789abcdef)")];
	struct pdx_extent function;

	if (image && pdx_image_unwind_extent(image, site->address, &function)) {
		site->symbol_start = function.start;
		if (previous && previous->binary == site->binary && !previous->symbol &&
		    previous->symbol_start == function.start) {
			site->function = previous->function;
			return PDX_OK;
		}
		snprintf(name, sizeof(name), "%.*s+0x%" PRIx64, NAME_MAX, pdx_base_name(site->dso),
			 function.start);
	} else if (!image && has_file_offset(site)) {
		snprintf(name, sizeof(name), "%.*s (file offset 0x%" PRIx64 ")", NAME_MAX,
			 pdx_base_name(site->dso), site->address);
	} else {
		return PDX_OK;
	}
	return pdx_intern_known(strings, name, &site->function, err);
}

enum pdx_status pdx_sites_name_nameless(struct pdx_profile *profile, struct pdx_resolver *resolver,
					struct pdx_error *err)
{
	const struct pdx_site *previous = NULL;

	pdx_vec_each (site, &profile->sites) {
		if (site->symbol || site->function || !site->dso || site->binary == PDX_NO_BINARY)
			continue;
		PDX_TRY(pdx_site_name_nameless(
			site, previous, pdx_resolver_binary_at(resolver, site->binary)->image,
			&profile->strings, err));
		previous = site;
	}
	return PDX_OK;
}
