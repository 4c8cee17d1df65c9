#include "locate/candidates.h"

#include <ctype.h>
#include <inttypes.h>

#define SYSTEM_DEBUG "/usr/lib/debug"

static const char *checked(struct pdx_candidates *candidates, const char *text)
{
	candidates->out_of_memory |= !text;
	return text ? text : "";
}

#define text_of(candidates, ...) \
	checked(candidates, pdx_arena_printf(&(candidates)->arena, __VA_ARGS__))

void pdx_candidates_add(struct pdx_candidates *candidates, enum pdx_origin origin, bool alternative,
			const char *format, ...)
{
	va_list args;

	va_start(args, format);

	struct pdx_candidate candidate = { checked(candidates, pdx_arena_vprintf(&candidates->arena,
										 format, args)),
					   origin, alternative };

	va_end(args);
	pdx_vec_each (earlier, &candidates->list)
		if (pdx_equal(earlier->path, candidate.path))
			return;
	candidates->out_of_memory |= !pdx_vec_push(&candidates->list, candidate);
}

void pdx_path_normalise(char *to, const char *path)
{
	size_t used = 0;

	while (*path) {
		size_t length = strcspn(path, "/");

		if (length == 2 && path[0] == '.' && path[1] == '.') {
			while (used && to[--used] != '/')
				;
		} else if (length > 1 || (length == 1 && path[0] != '.')) {
			to[used++] = '/';
			memcpy(to + used, path, length);
			used += length;
		}
		path += length + (path[length] == '/');
	}
	to[used] = 0;
}

/* The form in which a path is safe to append to a root. */
static const char *confined(struct pdx_candidates *candidates, const char *path)
{
	char *result = pdx_arena_alloc(&candidates->arena, strlen(path) + 2, 1);

	if (result)
		pdx_path_normalise(result, path);
	return checked(candidates, result);
}

/* The kernel appends this to the name of a file that was unlinked before it was mapped. */
static const char *undeleted(struct pdx_candidates *candidates, const char *path)
{
	static const char suffix[] = " (deleted)";

	if (!pdx_ends_with(path, suffix))
		return path;
	return checked(candidates,
		       pdx_arena_copy(&candidates->arena, path, strlen(path) - strlen(suffix)));
}

static const char *directory_of(struct pdx_candidates *candidates, const char *path)
{
	return checked(candidates, pdx_arena_copy(&candidates->arena, path,
						  (size_t)(pdx_base_name(path) - path)));
}

/* The host is the root "". */
static void add_under(struct pdx_candidates *candidates, const char *root, bool alternative,
		      const char *path)
{
	size_t length = strlen(root);

	while (length && root[length - 1] == '/')
		length--;
	if (*root)
		pdx_candidates_add(candidates, PDX_FROM_USER, alternative, "%.*s%s", (int)length,
				   root, confined(candidates, path));
	else if (path[0] == '/')
		pdx_candidates_add(candidates, PDX_FROM_HOST, alternative, "%s", path);
}

static void add_recorded(struct pdx_candidates *candidates, const char *root, const char *path)
{
	add_under(candidates, root, false, undeleted(candidates, path));
	add_under(candidates, root, true, path);
}

static struct pdx_names roots_of(const struct pdx_candidates *candidates)
{
	static const char *const host[] = { "" };

	return pdx_roots_use_host(candidates->roots) ? (struct pdx_names){ host, 1 }
						     : candidates->roots->search->symfs;
}

void pdx_candidates_add_rooted(struct pdx_candidates *candidates, const char *path)
{
	struct pdx_names roots = roots_of(candidates);

	for (size_t i = 0; i < roots.count; i++)
		add_recorded(candidates, roots.items[i], path);
}

static bool has_id(const struct pdx_wanted *wanted)
{
	return wanted->build_id && strlen(wanted->build_id) > 2;
}

/*
 * perf files a binary at CACHE/PATH/ID, and links CACHE/.build-id/I/D to that. It is a directory
 * of files since Linux 4.8, and was the file itself before.
 */
static void add_cache(struct pdx_candidates *candidates, const char *cache,
		      const struct pdx_wanted *wanted, const char *leaf)
{
	const char *id = wanted->build_id;

	if (!cache || !has_id(wanted))
		return;

	const char *entries[] = {
		text_of(candidates, "%s/.build-id/%.2s/%.38s", cache, id, id + 2),
		text_of(candidates, "%s%s/%.40s", cache, confined(candidates, wanted->path), id),
	};

	for (size_t i = 0; i < PDX_COUNT(entries); i++) {
		pdx_candidates_add(candidates, PDX_FROM_CACHE, i > 0, "%s/%s", entries[i], leaf);
		pdx_candidates_add(candidates, PDX_FROM_CACHE, true, "%s", entries[i]);
		if (!pdx_equal(leaf, "kallsyms"))
			pdx_candidates_add(candidates, PDX_FROM_CACHE, true, "%s/debug",
					   entries[i]);
	}
}

static void add_caches_outside_bundle(struct pdx_candidates *candidates,
				      const struct pdx_wanted *wanted, const char *leaf)
{
	const struct pdx_search *search = candidates->roots->search;

	for (size_t i = 0; i < search->symfs.count; i++)
		add_cache(candidates, text_of(candidates, "%s/.debug", search->symfs.items[i]),
			  wanted, leaf);
	add_cache(candidates, search->buildid_dir, wanted, leaf);
	if (pdx_roots_use_host(candidates->roots))
		add_cache(candidates, candidates->roots->home_cache, wanted, leaf);
}

void pdx_candidates_add_cached(struct pdx_candidates *candidates, const struct pdx_wanted *wanted,
			       const char *leaf)
{
	add_cache(candidates, candidates->roots->bundle, wanted, leaf);
	add_caches_outside_bundle(candidates, wanted, leaf);
}

static void add_debug_by_id(struct pdx_candidates *candidates, const char *root, const char *id)
{
	add_under(candidates, root, false,
		  text_of(candidates, SYSTEM_DEBUG "/.build-id/%.2s/%s.debug", id, id + 2));
}

/* Only a build id or a debug link's checksum can tie a debug file to its binary. */
static void add_debug_files(struct pdx_candidates *candidates, const char *root,
			    const struct pdx_wanted *wanted)
{
	const char *path = undeleted(candidates, wanted->path);

	if (has_id(wanted)) {
		add_debug_by_id(candidates, root, wanted->build_id);
		add_under(candidates, root, true,
			  text_of(candidates, SYSTEM_DEBUG "%s.debug", path));
		add_under(candidates, root, true, text_of(candidates, SYSTEM_DEBUG "%s", path));
	}
	if (wanted->debug_link) {
		const char *directory = directory_of(candidates, path);
		const char *name = pdx_base_name(wanted->debug_link);

		add_under(candidates, root, false, text_of(candidates, "%s%s", directory, name));
		add_under(candidates, root, true,
			  text_of(candidates, "%s.debug/%s", directory, name));
		add_under(candidates, root, true,
			  text_of(candidates, SYSTEM_DEBUG "%s%s", directory, name));
	}
}

void pdx_candidates_add_elf(struct pdx_candidates *candidates, const struct pdx_wanted *wanted)
{
	static const char *const packed[] = { PDX_PACKED_BINARY, PDX_PACKED_SYMBOLS,
					      PDX_PACKED_DWARF };
	const struct pdx_roots *roots = candidates->roots;
	const char *leaf = pdx_starts_with(wanted->path, "[vdso") ? "vdso" : "elf";

	for (size_t i = 0; roots->bundle && wanted->packed && i < PDX_COUNT(packed); i++)
		pdx_candidates_add(candidates, PDX_FROM_BUNDLE, i > 0, "%s/%s/%s", roots->bundle,
				   wanted->packed, packed[i]);
	add_cache(candidates, roots->bundle, wanted, leaf);
	for (size_t i = 0; i < roots->search->symfs.count; i++) {
		add_recorded(candidates, roots->search->symfs.items[i], wanted->path);
		add_debug_files(candidates, roots->search->symfs.items[i], wanted);
	}
	add_caches_outside_bundle(candidates, wanted, leaf);
	if (pdx_roots_use_host(roots)) {
		add_debug_files(candidates, "", wanted);
		add_recorded(candidates, "", wanted->path);
	}
}

void pdx_candidates_add_linked(struct pdx_candidates *candidates, const struct pdx_wanted *wanted,
			       const char *owner)
{
	struct pdx_names roots = roots_of(candidates);
	const char *beside = directory_of(candidates, owner);

	if (candidates->roots->bundle && wanted->packed)
		pdx_candidates_add(candidates, PDX_FROM_BUNDLE, false, "%s/%s",
				   candidates->roots->bundle, wanted->packed);
	for (size_t i = 0; i < roots.count; i++) {
		const char *root = roots.items[i];

		if (has_id(wanted))
			add_debug_by_id(candidates, root, wanted->build_id);
		if (wanted->path[0] == '/')
			add_under(candidates, root, false, wanted->path);
		else
			add_under(candidates, root, false,
				  text_of(candidates, "%s%s", beside, wanted->path));
		add_under(candidates, root, true,
			  text_of(candidates, "%s%s", beside, pdx_base_name(wanted->path)));
	}
	add_caches_outside_bundle(candidates, wanted, "elf");
}

void pdx_candidates_fini(struct pdx_candidates *candidates)
{
	pdx_vec_fini(&candidates->list);
	pdx_arena_fini(&candidates->arena);
}

const char *pdx_packed_name(struct pdx_arena *arena, const char *path)
{
	/* FNV-1a. The names are part of the bundle format, so this hash must never change. */
	uint64_t hash = 0xcbf29ce484222325;

	for (const char *c = path; *c; c++)
		hash = (hash ^ (uint8_t)*c) * 0x100000001b3;

	char *name = pdx_arena_printf(arena, "%016" PRIx64 "-%.40s", hash, pdx_base_name(path));

	for (char *c = name; c && *c; c++)
		if ((uint8_t)*c > 127 || (!isalnum((uint8_t)*c) && !strchr("-+.", *c)))
			*c = '_';
	return name;
}
