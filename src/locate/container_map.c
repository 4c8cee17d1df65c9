/*
 * The perf map of a process in a container, which is named after a pid that the capture lacks.
 * It is the one under a --symfs root whose functions lie in the process's anonymous memory.
 */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#include "base/number.h"
#include "image/jit/perf_map.h"
#include "locate/lookup.h"

struct search {
	struct pdx_resolver *resolver;
	int32_t pid;
	int32_t likely_pid; /* in the container; 0 if nothing suggests one */
	size_t fitting;
	const char *first, *likely; /* of those that fit */
};

/* The PID of a name PREFIX PID SUFFIX, or 0. */
static int32_t pid_in_name(const char *name, const char *prefix, const char *suffix)
{
	uint64_t pid;

	if (!pdx_starts_with(name, prefix))
		return 0;
	name += strlen(prefix);
	if (!pdx_scan_number(&name, name + strlen(name), 10, &pid) || !pdx_equal(name, suffix))
		return 0;
	return pid <= INT32_MAX ? (int32_t)pid : 0;
}

static bool fits(const struct pdx_machine *machine, const struct pdx_perf_map *map, int32_t pid)
{
	uint64_t until;
	const struct pdx_task *task = pdx_machine_task(machine, pid, PDX_NO_TIME, &until);
	struct pdx_mapping mapping;

	pdx_vec_each (function, &map->pieces)
		if (pdx_machine_mapping(machine, task, function->start, PDX_NO_TIME, &mapping) &&
		    mapping.dso->kind == PDX_DSO_ANONYMOUS)
			return true;
	return false;
}

static enum pdx_status consider(struct search *search, const char *path, int32_t named,
				struct pdx_error *err)
{
	const struct pdx_machine *machine = search->resolver->machine;
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	PDX_CLEANUP(pdx_perf_map_fini) struct pdx_perf_map map = { 0 };

	PDX_TRY(pdx_file_map(&file, path, err));
	PDX_TRY(pdx_perf_map_read(&map, &file, err));
	/* A fork shares addresses, so the map may be that of the process that it is named after. */
	if (!fits(machine, &map, search->pid) || fits(machine, &map, named))
		return PDX_OK;
	if (!search->fitting++)
		search->first = path;
	if (named == search->likely_pid && !search->likely)
		search->likely = path;
	return PDX_OK;
}

static void search_root(struct search *search, const char *root, struct pdx_trail *trail)
{
	struct pdx_resolver *resolver = search->resolver;
	const char *directory =
		pdx_resolver_text(resolver, "%s%stmp", root, pdx_ends_with(root, "/") ? "" : "/");
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);
	struct pdx_error err;

	resolver->out_of_memory |= count < 0 && errno == ENOMEM;
	for (int i = 0; i < count; i++) {
		int32_t named = pid_in_name(entries[i]->d_name, "perf-", ".map");
		struct pdx_candidate candidate = { .origin = PDX_FROM_USER };

		if (named)
			candidate.path =
				pdx_resolver_text(resolver, "%s/%s", directory, entries[i]->d_name);
		if (named && consider(search, candidate.path, named, &err) != PDX_OK &&
		    (named == search->likely_pid || err.status == PDX_NO_MEMORY))
			pdx_trail_fail(resolver, trail, &candidate, &err);
		free(entries[i]);
	}
	free(entries);
}

const char *pdx_container_map(struct pdx_resolver *resolver, int32_t pid,
			      const struct pdx_dso *dump, struct pdx_trail *trail)
{
	struct pdx_pid_namespace place = pdx_machine_pid_namespace(resolver->machine, pid);
	int32_t dumped = dump ? pid_in_name(pdx_base_name(dump->path), "jit-", ".dump") : 0;
	struct search search = { .resolver = resolver,
				 .pid = pid,
				 .likely_pid = dumped ? dumped : place.inner_pid };
	struct pdx_names roots = resolver->roots.search->symfs;

	if (dumped == pid)
		return NULL;
	/* This host's /tmp is full of the maps of other runs. */
	for (size_t i = 0; i < roots.count; i++)
		if (place.nested || !pdx_equal(roots.items[i], "/"))
			search_root(&search, roots.items[i], trail);
	if (search.likely || !search.fitting)
		return search.likely;
	if (search.fitting == 1 && !dumped)
		return search.first;
	pdx_trail_refuse(resolver, trail, search.first,
			 "it fits the process's memory, but may be the map of another process "
			 "(perf record --namespaces helps to tell)");
	return NULL;
}
