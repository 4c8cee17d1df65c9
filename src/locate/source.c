#include "locate/source.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/strings.h"
#include "base/vec.h"
#include "locate/candidates.h"
#include "locate/resolver.h"

#define BUNDLE_DIRECTORY "sources"

struct entry {
	struct pdx_source source;
	struct pdx_file file;
	PDX_VEC(uint32_t) starts; /* of the lines, as far as they have been asked for */
	struct pdx_span unread;
};

struct pdx_sources {
	struct pdx_source_search search;
	struct pdx_strings paths;
	PDX_VEC(struct entry *) entries; /* by the number of the path */
	struct pdx_arena arena;
	const struct pdx_binary *owner; /* of the file that is being looked for; or NULL */
	bool out_of_memory;
};

static enum pdx_status check_directory(const char *path, struct pdx_error *err)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno == ENOENT || errno == ENOTDIR
			       ? pdx_fail(err, PDX_NOT_FOUND,
					  "there is no such directory of sources")
			       : pdx_fail_errno(err, path, "open");
	if (!S_ISDIR(status.st_mode))
		return pdx_fail(err, PDX_NOT_FOUND, "is a file, not a directory of sources");
	return PDX_OK;
}

enum pdx_status pdx_sources_new(struct pdx_sources **sources,
				const struct pdx_source_search *search, struct pdx_error *err)
{
	for (size_t i = 0; i < search->maps.count; i++)
		if (!strchr(search->maps.items[i], '=') || search->maps.items[i][0] == '=')
			return pdx_fail(err, PDX_USAGE, "--source-map takes OLD=NEW, not '%s'",
					search->maps.items[i]);
	for (size_t i = 0; i < search->directories.count; i++)
		PDX_TRY(pdx_error_in_file(check_directory(search->directories.items[i], err),
					  search->directories.items[i], err));
	*sources = calloc(1, sizeof(**sources));
	if (!*sources)
		return pdx_fail_memory(err);
	(*sources)->search = *search;
	return PDX_OK;
}

void pdx_sources_free(struct pdx_sources *sources)
{
	if (!sources)
		return;
	pdx_vec_each (entry, &sources->entries) {
		pdx_file_unmap(&(*entry)->file);
		pdx_vec_fini(&(*entry)->starts);
	}
	pdx_vec_fini(&sources->entries);
	pdx_strings_fini(&sources->paths);
	pdx_arena_fini(&sources->arena);
	free(sources);
}

char *pdx_source_bundled(const char *path)
{
	char *name = malloc(sizeof(BUNDLE_DIRECTORY) + strlen(path) + 1);

	if (name)
		pdx_path_normalise(stpcpy(name, BUNDLE_DIRECTORY), path);
	return name;
}

static double seconds(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool is_later(const struct pdx_source *source, const char *path)
{
	/* Copying or checking out a tree writes its files in any order. */
	const double copying_time = 1;
	struct stat other;

	return path && stat(path, &other) == 0 && S_ISREG(other.st_mode) &&
	       seconds(source->modified) > seconds(other.st_mtim) + copying_time;
}

/* Compilers also end a line at a CR that no LF follows. False if memory ran out. */
static bool unify_line_ends(struct pdx_arena *arena, struct pdx_span *text)
{
	const size_t size = pdx_span_length(*text);
	char *copy = NULL;

	for (const char *at = text->start;
	     at < text->end && (at = memchr(at, '\r', (size_t)(text->end - at))); at++) {
		if (at + 1 < text->end && at[1] == '\n')
			continue;
		if (!copy && !(copy = pdx_arena_copy(arena, text->start, size)))
			return false;
		copy[at - text->start] = '\n';
	}
	if (copy)
		*text = (struct pdx_span){ copy, copy + size };
	return true;
}

/* True if the search is over: the file was found, or memory ran out. */
PDX_PRINTF(3, 4)
static bool try_candidate(struct pdx_sources *sources, struct entry *entry, const char *format, ...)
{
	struct pdx_source *source = &entry->source;
	char candidate[PATH_MAX], text[PDX_ERROR_TEXT_SIZE];
	struct pdx_error err;
	va_list args;

	va_start(args, format);
	int length = vsnprintf(candidate, sizeof(candidate), format, args);
	va_end(args);
	if (length < 0 || length >= PATH_MAX)
		return false;

	enum pdx_status status = pdx_file_map(&entry->file, candidate, &err);

	if (status == PDX_OK && entry->file.size <= PDX_MOST_SOURCE_SIZE) {
		source->text = pdx_span_skip_bom(pdx_file_text(&entry->file));
		if (unify_line_ends(&sources->arena, &source->text))
			source->found_at = pdx_arena_string(&sources->arena, candidate);
		entry->unread = source->text;
		source->modified = entry->file.status.st_mtim;
		source->newer_than_input = is_later(source, sources->search.input);
		source->problem = NULL;
		return true;
	}
	if (status == PDX_NOT_FOUND)
		return false;
	if (status == PDX_OK) {
		pdx_file_unmap(&entry->file);
		source->problem = pdx_arena_printf(&sources->arena, "%s is over 1 GiB", candidate);
	} else if (status == PDX_NO_MEMORY) {
		source->problem = NULL;
	} else {
		source->problem = pdx_arena_string(&sources->arena, pdx_error_text(&err, text));
	}
	entry->file = (struct pdx_file){ 0 };
	return !source->problem;
}

static bool try_map(struct pdx_sources *sources, struct entry *entry, const char *map,
		    const char *path)
{
	const char *equals = strchr(map, '=');
	size_t length = (size_t)(equals - map);

	while (length && map[length - 1] == '/')
		length--;
	if (strncmp(path, map, length) != 0 || (path[length] != '/' && path[length] != 0))
		return false;
	return try_candidate(sources, entry, "%s%s", equals[1] ? equals + 1 : ".", path + length);
}

static bool try_tails(struct pdx_sources *sources, struct entry *entry,
		      struct pdx_names directories, const char *normal)
{
	for (const char *tail = normal; tail && *tail; tail = strchr(tail + 1, '/'))
		for (size_t i = 0; i < directories.count; i++)
			if (try_candidate(sources, entry, "%s%s", directories.items[i], tail))
				return true;
	return false;
}

static bool try_root_of_owner(struct pdx_sources *sources, struct entry *entry, const char *normal)
{
	const char *binary = sources->owner ? sources->owner->found_at : NULL;

	for (size_t i = 0; binary && i < sources->search.symfs.count; i++) {
		const char *root = sources->search.symfs.items[i];
		size_t length = strlen(root);

		while (length && root[length - 1] == '/')
			length--;
		if (!strncmp(binary, root, length) && binary[length] == '/' &&
		    try_candidate(sources, entry, "%s%s", root, normal))
			return true;
	}
	return false;
}

static void look_for(struct pdx_sources *sources, struct entry *entry)
{
	const struct pdx_source_search *search = &sources->search;
	const char *path = entry->source.path;
	char normal[PATH_MAX + 1];

	entry->source.problem = "its path is too long";
	if (strlen(path) >= PATH_MAX)
		return;
	entry->source.problem = "not found";
	pdx_path_normalise(normal, path);

	/* A build directory that the path passes through may be gone, so try both spellings. */
	const char *direct = normal + (path[0] != '/' && normal[0]);

	for (size_t i = 0; i < search->maps.count; i++)
		if (try_map(sources, entry, search->maps.items[i], path) ||
		    try_map(sources, entry, search->maps.items[i], direct))
			return;
	if (try_tails(sources, entry, search->directories, normal))
		return;
	entry->source.bundled =
		search->bundle_root && try_candidate(sources, entry, "%s/" BUNDLE_DIRECTORY "%s",
						     search->bundle_root, normal);
	if (entry->source.bundled || try_root_of_owner(sources, entry, normal))
		return;
	for (size_t i = 0; i < search->symfs.count; i++)
		if (try_candidate(sources, entry, "%s%s", search->symfs.items[i], normal))
			return;
	if (!search->symfs.count &&
	    (try_candidate(sources, entry, "%s", path) ||
	     (path[0] == '/' && try_candidate(sources, entry, "%s", normal))))
		return;
	if (search->fallback)
		try_tails(sources, entry, (struct pdx_names){ &search->fallback, 1 }, normal);
}

/* NULL if memory ran out. */
static struct entry *find_entry(struct pdx_sources *sources, const char *path)
{
	const char *interned = pdx_intern(&sources->paths, path);

	if (!interned)
		return NULL;
	while (sources->entries.count <= pdx_interned_number(interned)) {
		struct entry *entry = pdx_arena_new(&sources->arena, struct entry);

		if (!entry || !pdx_vec_push(&sources->entries, entry))
			return NULL;
		entry->source.path = pdx_strings_at(&sources->paths, sources->entries.count - 1);
		look_for(sources, entry);
	}

	struct entry *entry = sources->entries.items[pdx_interned_number(interned)];

	return entry->source.found_at || entry->source.problem ? entry : NULL;
}

enum pdx_status pdx_sources_find(struct pdx_sources *sources, const char *path,
				 const struct pdx_source **source, struct pdx_error *err)
{
	const struct entry *entry = find_entry(sources, path);

	sources->out_of_memory |= !entry;
	if (!entry)
		return pdx_fail_memory(err);
	*source = &entry->source;
	return PDX_OK;
}

enum pdx_status pdx_sources_find_of(struct pdx_sources *sources, const struct pdx_binary *binary,
				    const char *path, const struct pdx_source **source,
				    struct pdx_error *err)
{
	sources->owner = binary;

	enum pdx_status status = pdx_sources_find(sources, path, source, err);

	sources->owner = NULL;
	return status;
}

bool pdx_sources_line(struct pdx_sources *sources, const char *path, uint32_t number,
		      struct pdx_span *line)
{
	if (!path || !number)
		return false;

	struct entry *entry = find_entry(sources, path);

	sources->out_of_memory |= !entry;
	if (!entry || !entry->source.found_at)
		return false;

	struct pdx_span text = entry->source.text;

	while (entry->starts.count < number) {
		if (!pdx_vec_reserve(&entry->starts, entry->starts.count + 1)) {
			sources->out_of_memory = true;
			return false;
		}
		if (!pdx_next_line(&entry->unread, line))
			return false;
		entry->starts.items[entry->starts.count++] = (uint32_t)(line->start - text.start);
	}
	text.start += entry->starts.items[number - 1];
	return pdx_next_line(&text, line);
}

enum pdx_status pdx_sources_status(const struct pdx_sources *sources, struct pdx_error *err)
{
	return sources && sources->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

bool pdx_source_is_newer(const struct pdx_source *source, const struct pdx_binary *binary)
{
	struct stat found, original;

	if (!source->found_at || source->bundled)
		return false;
	if (!binary || !binary->found_at || stat(binary->found_at, &found) != 0)
		return source->newer_than_input;
	/* A copy in the build-id cache is younger than its original. */
	return is_later(source, binary->found_at) ||
	       (stat(binary->path, &original) == 0 && original.st_size == found.st_size &&
		is_later(source, binary->path));
}

size_t pdx_sources_count(const struct pdx_sources *sources)
{
	return sources->entries.count;
}

const struct pdx_source *pdx_sources_at(const struct pdx_sources *sources, size_t index)
{
	return &sources->entries.items[index]->source;
}
