#include "jobs/batch_binaries.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "jobs/batch_inputs.h"
#include "locate/debuginfod.h"
#include "locate/images.h"

enum lack { LACKS_NOTHING, LACKS_LINES, LACKS_SYMBOLS, LACKS_CODE, LACKS_ALL };

struct survey {
	struct pdx_roots roots;
	const struct timespec *sought_from;
	uint64_t sum; /* so that order does not matter */
	bool out_of_memory;
};

static enum lack lack_of(const struct pdx_profile_binary *binary)
{
	if (binary->state >= PDX_BINARY_REFUSED)
		return LACKS_ALL;
	if (binary->lacks_code || binary->lacks_symbols)
		return binary->lacks_code ? LACKS_CODE : LACKS_SYMBOLS;
	return binary->debug_problem ? LACKS_LINES : LACKS_NOTHING;
}

static bool is_later(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

/* Frees the candidates. The inode is left out: shards may each see a copy on their own host. */
static void stamp_files(struct survey *survey, struct pdx_candidates *candidates,
			const char *except)
{
	pdx_vec_each (candidate, &candidates->list) {
		struct stat file;

		if ((except && pdx_equal(candidate->path, except)) ||
		    stat(candidate->path, &file) || !S_ISREG(file.st_mode))
			continue;

		uint64_t facts[] = { (uint64_t)file.st_size, (uint64_t)file.st_mtim.tv_sec,
				     (uint64_t)file.st_mtim.tv_nsec, file.st_mode,
				     survey->sought_from &&
					     is_later(&file.st_ctim, survey->sought_from) };

		survey->sum +=
			pdx_stamp_text(pdx_hash_bytes(facts, sizeof(facts)), candidate->path);
	}
	survey->out_of_memory |= candidates->out_of_memory;
	pdx_candidates_fini(candidates);
}

static void stamp_fetched(struct survey *survey, enum pdx_fetch what, const char *build_id)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	struct pdx_error err;
	const char *path;
	enum pdx_status status = pdx_debuginfod_fetch(what, build_id, &arena, &path, &err);

	survey->out_of_memory |= status == PDX_NO_MEMORY;
	survey->sum += status == PDX_OK ? pdx_stamp_text(what, build_id) : 0;
}

static void add_kernel_files(struct pdx_candidates *candidates, const struct pdx_wanted *wanted)
{
	const struct pdx_search *search = candidates->roots->search;

	if (search->kallsyms)
		pdx_candidates_add(candidates, PDX_FROM_USER, false, "%s", search->kallsyms);
	if (search->vmlinux)
		pdx_candidates_add(candidates, PDX_FROM_USER, false, "%s", search->vmlinux);
	pdx_candidates_add_cached(candidates, wanted, "kallsyms");
	if (pdx_roots_use_host(candidates->roots))
		return;
	pdx_candidates_add_rooted(candidates, "/proc/kallsyms");
	pdx_candidates_add_rooted(candidates, "/boot/vmlinux");
}

static void add_package(struct pdx_candidates *candidates, const char *dso)
{
	struct pdx_wanted package = { .path = pdx_arena_printf(&candidates->arena, "%s.dwp", dso) };

	if (package.path)
		pdx_candidates_add_linked(candidates, &package, dso);
	else
		candidates->out_of_memory = true;
}

/* A profile does not say what a binary's debug link is, so this tries the usual one. */
static void stamp_binary(struct survey *survey, const struct pdx_profile_binary *binary)
{
	struct pdx_candidates candidates = { .roots = &survey->roots };
	struct pdx_wanted wanted = {
		.path = binary->dso,
		.build_id = binary->build_id,
		.debug_link = pdx_arena_printf(&candidates.arena, "%s.debug", binary->dso),
	};
	enum lack lack = lack_of(binary);

	survey->out_of_memory |= !wanted.debug_link;
	pdx_candidates_add_elf(&candidates, &wanted);
	if (lack == LACKS_LINES)
		add_package(&candidates, binary->dso);
	if ((binary->dso[0] == '[' && !pdx_starts_with(binary->dso, "[vdso")) ||
	    strstr(binary->dso, ".ko"))
		add_kernel_files(&candidates, &wanted);
	/* This host's own file, if it served once, can only change into another build. */
	stamp_files(survey, &candidates, lack < LACKS_CODE ? binary->dso : NULL);
	if (!survey->roots.search->debuginfod || !binary->build_id || lack == LACKS_NOTHING)
		return;
	if (lack >= LACKS_CODE)
		stamp_fetched(survey, PDX_FETCH_BINARY, binary->build_id);
	stamp_fetched(survey, PDX_FETCH_DEBUG_FILE, binary->build_id);
}

static void stamp_perf_maps(struct survey *survey, const struct pdx_profile *profile)
{
	PDX_CLEANUP(pdx_map_fini)
	struct pdx_map pids = { .key_size = sizeof(int32_t), .entry_size = sizeof(int32_t) };

	pdx_vec_each (context, &profile->contexts) {
		struct pdx_candidates candidates = { .roots = &survey->roots };
		char path[sizeof("/tmp/perf--2147483648.map")];
		bool added;

		survey->out_of_memory |= !pdx_map_insert(&pids, &context->pid, &added);
		if (!added)
			continue;
		snprintf(path, sizeof(path), "/tmp/perf-%" PRId32 ".map", context->pid);
		pdx_candidates_add_rooted(&candidates, path);
		stamp_files(survey, &candidates, NULL);
	}
}

enum pdx_status pdx_batch_binaries_stamp(const struct pdx_profile *profile,
					 const struct pdx_images *images,
					 const struct timespec *sought_from, uint32_t *stamp,
					 struct pdx_error *err)
{
	struct survey survey = { .roots = pdx_images_roots(images, NULL),
				 .sought_from = sought_from };
	bool may_lack_jit_code = false;

	pdx_vec_each (binary, &profile->binaries) {
		if (binary->dso)
			stamp_binary(&survey, binary);
		may_lack_jit_code |= lack_of(binary) == LACKS_ALL && !binary->build_id;
	}
	if (may_lack_jit_code)
		stamp_perf_maps(&survey, profile);
	*stamp = (uint32_t)survey.sum;
	return survey.out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

static bool gave_code(struct pdx_resolver *resolver, const struct pdx_dso *dump)
{
	const struct pdx_binary *binary;

	for (size_t i = 0; (binary = pdx_resolver_binary_at(resolver, i)); i++)
		if (binary->found_at &&
		    pdx_equal(pdx_base_name(binary->found_at), pdx_base_name(dump->path)))
			return true;
	return false;
}

enum pdx_status pdx_batch_list_jitdumps(struct pdx_profile *profile,
					const struct pdx_recording *recording,
					struct pdx_error *err)
{
	bool may_lack_jit_code = false;

	pdx_vec_each (binary, &profile->binaries)
		may_lack_jit_code |= lack_of(binary) >= LACKS_CODE && !binary->build_id;
	for (size_t i = 0; may_lack_jit_code && i < pdx_machine_dso_count(recording->machine);
	     i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(recording->machine, i);
		struct pdx_profile_binary dump = { .state = PDX_BINARY_MISSING };

		if (fnmatch("jit-*.dump*", pdx_base_name(dso->path), 0) ||
		    gave_code(recording->resolver, dso))
			continue;
		dump.dso = pdx_intern(&profile->strings, dso->path);
		if (!dump.dso || !pdx_vec_push(&profile->binaries, dump))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static bool knew_more(const struct pdx_profile *earlier, const struct pdx_profile_binary *now)
{
	const char *previous = NULL;

	pdx_vec_each (binary, &earlier->binaries)
		if (binary->dso && pdx_equal(binary->dso, now->dso) &&
		    lack_of(binary) >= lack_of(now))
			return false;
	/* Code that has turned up may lead a trace into binaries that it did not reach before. */
	pdx_vec_each (site, &earlier->sites) {
		if (site->dso != previous && site->dso && pdx_equal(site->dso, now->dso))
			return true;
		previous = site->dso;
	}
	return false;
}

const char *pdx_batch_lost_binary(const struct pdx_profile *earlier,
				  const struct pdx_profile *later)
{
	pdx_vec_each (binary, &later->binaries)
		if (binary->dso && lack_of(binary) != LACKS_NOTHING && knew_more(earlier, binary))
			return binary->dso;
	return NULL;
}
