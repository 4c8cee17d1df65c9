#include "locate/boot.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "locate/host.h"

#define HOST_KALLSYMS "/proc/kallsyms"

struct search {
	struct pdx_resolver *resolver;
	struct pdx_boot *boot;
	const struct pdx_dso *kernel;
};

/* perf buildid-cache --kcore files kallsyms and kcore under the build id, then under the date. */
static void list_cached_kcores(struct pdx_candidates *candidates, const char *cache, const char *id)
{
	if (!cache || !*id)
		return;

	const char *home = pdx_arena_printf(&candidates->arena, "%s/[kernel.kcore]/%s", cache, id);
	struct dirent **dates = NULL;
	int count = home ? scandir(home, &dates, NULL, alphasort) : 0;

	candidates->out_of_memory |= !home || (count < 0 && errno == ENOMEM);
	while (count-- > 0) {
		if (dates[count]->d_name[0] != '.')
			pdx_candidates_add(candidates, PDX_FROM_CACHE, true, "%s/%s/kallsyms", home,
					   dates[count]->d_name);
		free(dates[count]);
	}
	free(dates);
}

static void list_candidates(const struct search *search, struct pdx_candidates *candidates)
{
	const struct pdx_resolver *resolver = search->resolver;
	char id[PDX_BUILD_ID_TEXT_SIZE];
	struct pdx_wanted wanted = { .path = search->kernel->path,
				     .build_id = pdx_build_id_text(&search->kernel->build_id, id) };

	/* Falling back from a file that the user named would hide that it is wrong. */
	if (resolver->roots.search->kallsyms) {
		pdx_candidates_add(candidates, PDX_FROM_USER, false, "%s",
				   resolver->roots.search->kallsyms);
		return;
	}
	if (resolver->capture->directory)
		pdx_candidates_add(candidates, PDX_FROM_USER, true, "%s/kcore_dir/kallsyms",
				   resolver->capture->directory);
	if (resolver->roots.bundle)
		pdx_candidates_add(candidates, PDX_FROM_BUNDLE, false, "%s/" PDX_PACKED_KALLSYMS,
				   resolver->roots.bundle);
	if (!pdx_roots_use_host(&resolver->roots))
		pdx_candidates_add_rooted(candidates, HOST_KALLSYMS);
	list_cached_kcores(candidates, resolver->roots.search->buildid_dir, id);
	if (pdx_roots_use_host(&resolver->roots))
		list_cached_kcores(candidates, resolver->roots.home_cache, id);
	pdx_candidates_add_cached(candidates, &wanted, "kallsyms");
	if (pdx_roots_use_host(&resolver->roots))
		pdx_candidates_add_rooted(candidates, HOST_KALLSYMS);
}

/*
 * Returns why the file is refused, or NULL. KASLR moves the whole kernel by one amount, so a file
 * that is filed under the kernel's build id can serve another boot too.
 */
static const char *judge(const struct search *search, const struct pdx_candidate *candidate,
			 uint64_t listed)
{
	uint64_t recorded = search->kernel->reference_address;
	bool same_build =
		candidate->origin == PDX_FROM_CACHE || candidate->origin == PDX_FROM_BUNDLE;

	if (!listed)
		return "its addresses are all zero, because kernel.kptr_restrict hid them from "
		       "whoever read it";
	if (!recorded &&
	    (candidate->origin == PDX_FROM_HOST || candidate->origin == PDX_FROM_CACHE))
		return "the capture does not say where the kernel was, because kernel.kptr_restrict "
		       "hid that from perf";
	if (recorded && listed != recorded && !same_build)
		return pdx_resolver_text(search->resolver,
					 "it is from another boot: it has %s at 0x%" PRIx64
					 ", not at the recorded 0x%" PRIx64,
					 search->kernel->reference_symbol, listed, recorded);
	return NULL;
}

/* perf before 4.17 lets the kernel run up to the first module, or to the end of memory. */
static bool has_true_end(const struct pdx_machine *machine, const struct pdx_dso *kernel)
{
	enum { LARGEST_KERNEL = 256 << 20 };

	if (!kernel->reference_address || kernel->size > LARGEST_KERNEL)
		return false;
	for (size_t i = 0; i < pdx_machine_dso_count(machine); i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(machine, i);

		if (dso->kind == PDX_DSO_MODULE && dso->start - (kernel->start + kernel->size) <= 1)
			return false;
	}
	return true;
}

const char *pdx_kernel_extent_mismatch(struct pdx_resolver *resolver, const struct pdx_dso *kernel,
				       struct pdx_kernel_ends ends, uint64_t shift)
{
	uint64_t end = kernel->start + kernel->size;

	if (!ends.text || end == ends.text + shift || (ends.data && end == ends.data + shift) ||
	    !has_true_end(resolver->machine, kernel))
		return NULL;
	return pdx_resolver_text(resolver,
				 "it is of another kernel: the recorded one ends at 0x%" PRIx64
				 ", which is neither its _etext (0x%" PRIx64 ") nor its _edata",
				 end, ends.text + shift);
}

/* Without KASLR, every kernel starts at one address. A build id spares reading the whole file. */
static enum pdx_status check_extent(const struct search *search,
				    const struct pdx_candidate *candidate,
				    struct pdx_kallsyms *kallsyms, const char **wrong,
				    struct pdx_error *err)
{
	const struct pdx_dso *kernel = search->kernel;
	struct pdx_kernel_ends ends;

	if (candidate->origin == PDX_FROM_CACHE ||
	    (candidate->origin == PDX_FROM_HOST && kernel->build_id.size))
		return PDX_OK;
	PDX_TRY(pdx_kallsyms_ends(kallsyms, &ends, err));
	*wrong = pdx_kernel_extent_mismatch(search->resolver, kernel, ends,
					    kernel->reference_address -
						    pdx_kallsyms_reference(kallsyms));
	return PDX_OK;
}

/* NULL, with a line in the trail, unless the file can serve. */
static struct pdx_kallsyms *open_candidate(const struct search *search,
					   const struct pdx_candidate *candidate)
{
	struct pdx_resolver *resolver = search->resolver;
	struct pdx_kallsyms *kallsyms = NULL;
	const char *wrong = NULL;
	struct pdx_error err;

	/* Without KASLR, every kernel has the same address; --symfs / must not slip past this. */
	if (candidate->origin == PDX_FROM_HOST ||
	    (pdx_equal(candidate->path, HOST_KALLSYMS) && search->kernel->build_id.size))
		wrong = pdx_host_kernel_mismatch(resolver->capture, resolver->machine);
	if (!wrong && pdx_kallsyms_open(&kallsyms, candidate->path,
					search->kernel->reference_symbol, &err) != PDX_OK) {
		pdx_trail_fail(resolver, &search->boot->trail, candidate, &err);
		return NULL;
	}
	if (!wrong)
		wrong = judge(search, candidate, pdx_kallsyms_reference(kallsyms));
	if (!wrong && check_extent(search, candidate, kallsyms, &wrong, &err) != PDX_OK)
		pdx_trail_fail(resolver, &search->boot->trail, candidate, &err);
	else if (wrong)
		pdx_trail_refuse(resolver, &search->boot->trail, candidate->path, wrong);
	else
		return kallsyms;
	pdx_kallsyms_close(kallsyms);
	return NULL;
}

static void consider(const struct search *search, const struct pdx_candidate *candidate)
{
	struct pdx_boot *boot = search->boot;
	struct pdx_kallsyms *kallsyms = open_candidate(search, candidate);
	uint64_t recorded = search->kernel->reference_address;
	uint64_t shift = kallsyms && recorded ? recorded - pdx_kallsyms_reference(kallsyms) : 0;

	if (!kallsyms || (boot->kallsyms && shift)) {
		pdx_kallsyms_close(kallsyms);
		return;
	}
	pdx_kallsyms_close(boot->kallsyms);
	boot->kallsyms = kallsyms;
	boot->shift = shift;
	boot->from_host = candidate->origin == PDX_FROM_HOST;
	boot->path = pdx_resolver_text(search->resolver, "%s", candidate->path);
	boot->doubt = recorded ? NULL : "the capture does not say where the kernel was";
	if (!shift)
		boot->kcore_path = pdx_resolver_text(
			search->resolver, "%.*skcore",
			(int)(pdx_base_name(candidate->path) - candidate->path), candidate->path);
}

static bool host_is_on_this_boot(const struct search *search)
{
	if (search->boot->from_host)
		return true;

	struct pdx_boot scratch = { 0 };
	struct search quiet = { search->resolver, &scratch, search->kernel };

	scratch.kallsyms = open_candidate(
		&quiet, &(struct pdx_candidate){ HOST_KALLSYMS, PDX_FROM_HOST, false });

	bool same = scratch.kallsyms;

	pdx_boot_fini(&scratch);
	return same;
}

static void find_kcore(const struct search *search)
{
	struct pdx_boot *boot = search->boot;
	const char *directory = search->resolver->capture->directory;
	const char *own =
		directory ? pdx_resolver_text(search->resolver, "%s/kcore_dir/kcore", directory)
			  : NULL;

	if (own && access(own, F_OK) == 0) {
		boot->kcore_path = own;
	} else if (boot->kcore_path && access(boot->kcore_path, F_OK) == 0 &&
		   !pdx_equal(boot->kcore_path, PDX_HOST_KCORE)) {
		return;
	} else if (pdx_roots_use_host(&search->resolver->roots) && host_is_on_this_boot(search)) {
		boot->kcore_path = PDX_HOST_KCORE;
	} else {
		boot->kcore_path = NULL;
	}
}

struct pdx_boot *pdx_resolver_boot(struct pdx_resolver *resolver)
{
	if (resolver->boot)
		return resolver->boot;
	resolver->boot = pdx_resolver_allocate(resolver, sizeof(struct pdx_boot));

	struct search search = { resolver, resolver->boot, pdx_recorded_kernel(resolver->machine) };
	struct pdx_candidates candidates = { .roots = &resolver->roots };

	if (!search.boot || !search.kernel)
		return search.boot;
	list_candidates(&search, &candidates);
	resolver->out_of_memory |= candidates.out_of_memory;
	pdx_vec_each (candidate, &candidates.list)
		if (!search.boot->kallsyms || search.boot->shift)
			consider(&search, candidate);
	pdx_candidates_fini(&candidates);
	find_kcore(&search);
	return search.boot;
}

void pdx_boot_fini(struct pdx_boot *boot)
{
	if (!boot)
		return;
	pdx_kallsyms_close(boot->kallsyms);
	pdx_vec_fini(&boot->trail.lines);
	pdx_out_fini(&boot->copy);
}
