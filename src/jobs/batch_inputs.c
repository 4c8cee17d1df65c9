#include "jobs/batch_inputs.h"

#include <inttypes.h>
#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bundle/content.h"
#include "jobs/directory.h"
#include "profile/store/saved.h"

#define ARCHIVE_SUFFIX ".tar.bz2"

enum { LONGEST_STEM = 96 };
enum { STAMPED_DEPTH = 2 }; /* that of kcore_dir/kcore in a perf directory */

struct search {
	struct pdx_batch_inputs *inputs;
	struct pdx_diagnostics *diags;
	size_t passed_over;
};

uint64_t pdx_stamp_text(uint64_t stamp, const char *text)
{
	return lzma_crc64((const uint8_t *)text, strlen(text) + 1, stamp);
}

/* Without "./", doubled slashes or a trailing one, so that spelling does not change a shard. */
static char *tidy_path(struct pdx_arena *arena, const char *path)
{
	char *tidy = pdx_arena_string(arena, path), *to = tidy;

	if (!tidy)
		return NULL;
	for (const char *from = path; *from; from++) {
		bool at_start = from == path || from[-1] == '/';

		if (at_start && *from == '.' && (from[1] == '/' || !from[1]))
			continue;
		if (*from != '/' || from == path || (to > tidy && to[-1] != '/'))
			*to++ = *from;
	}
	if (to > tidy + 1 && to[-1] == '/')
		to--;
	if (to == tidy && *path)
		*to++ = '.';
	*to = '\0';
	return tidy;
}

/* The last component is not resolved: a link to a capture is an input of its own. */
static const char *absolute_path(struct pdx_arena *arena, const char *path)
{
	const char *base = pdx_base_name(path);
	const char *parent = pdx_arena_printf(arena, "%.*s.", (int)(base - path), path);
	char resolved[PATH_MAX];

	if (!parent)
		return NULL;
	return realpath(parent, resolved) ? pdx_arena_printf(arena, "%s/%s", resolved, base) : path;
}

static bool is_plain(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/* The tail of the path for people, and a hash of all of it against collisions. */
static const char *profile_name(struct pdx_arena *arena, const char *absolute)
{
	size_t length = strlen(absolute);
	const char *tail = absolute + length - PDX_MIN(length, LONGEST_STEM);

	while (*tail && !is_plain(*tail))
		tail++;

	char *name = pdx_arena_printf(arena, "%s_%016" PRIx64 PDX_SAVED_SUFFIX, tail,
				      pdx_stamp_text(0, absolute));

	for (char *c = name; c && *c; c++)
		if (!is_plain(*c) && *c != '.' && *c != '-')
			*c = '_';
	return name;
}

/* What cannot be read may be a capture, and is then better reported than passed over. */
static enum pdx_status content_at(const char *path, enum pdx_content *content,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	enum pdx_status status = pdx_file_map(&file, path, err);

	*content = status == PDX_IO ? PDX_CONTENT_CAPTURE : PDX_CONTENT_OTHER;
	if (status == PDX_OK)
		return pdx_content_read(&file, content, err);
	return status == PDX_NO_MEMORY ? status : PDX_OK;
}

/* If a capture lies beside the tarball of perf archive, cuts the name down to the capture's. */
static bool names_capture_beside(char *archive)
{
	char *suffix = archive + strlen(archive) - strlen(ARCHIVE_SUFFIX);

	*suffix = '\0';
	if (access(archive, F_OK) == 0)
		return true;
	*suffix = ARCHIVE_SUFFIX[0];
	return false;
}

static enum pdx_status add(struct search *search, const char *path, int error,
			   struct pdx_error *err)
{
	struct pdx_arena *arena = &search->inputs->arena;
	char *name = tidy_path(arena, path);
	enum pdx_content content = PDX_CONTENT_OTHER;

	if (!name)
		return pdx_fail_memory(err);
	if (pdx_ends_with(name, ARCHIVE_SUFFIX))
		PDX_TRY(content_at(name, &content, err));

	bool archived = content == PDX_CONTENT_BUILD_IDS && names_capture_beside(name);
	const char *absolute = absolute_path(arena, name);
	struct pdx_batch_input input = { .name = name,
					 .archive = archived ? tidy_path(arena, path) : NULL,
					 .profile = absolute ? profile_name(arena, absolute) : NULL,
					 .error = error };

	if (!input.profile || (archived && !input.archive) ||
	    !pdx_vec_push(&search->inputs->list, input))
		return pdx_fail_memory(err);
	return PDX_OK;
}

/* Such a file is taken whatever it holds, so that a damaged capture is not silently left out. */
static bool is_named_like_capture(const char *name)
{
	static const char *const suffixes[] = { ".data",    ".data.old", ".perf_data", ".data.gz",
						".data.xz", ".data.zst", ".tar.zst" };

	for (size_t i = 0; i < PDX_COUNT(suffixes); i++)
		if (pdx_ends_with(name, suffixes[i]))
			return true;
	return false;
}

static bool has_entry(const char *directory, const char *name, char path[PATH_MAX])
{
	return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX &&
	       access(path, F_OK) == 0;
}

static bool is_perf_directory(const char *directory)
{
	char path[PATH_MAX];

	return (has_entry(directory, "data.0", path) || has_entry(directory, "kcore_dir", path)) &&
	       has_entry(directory, "data", path);
}

static enum pdx_status consider_file(struct search *search, const char *path, struct pdx_error *err)
{
	enum pdx_content content;

	PDX_TRY(content_at(path, &content, err));
	if ((content != PDX_CONTENT_OTHER && content != PDX_CONTENT_TARBALL) ||
	    is_named_like_capture(path))
		return add(search, path, 0, err);
	if (!pdx_ends_with(path, PDX_SAVED_SUFFIX)) {
		search->passed_over++;
		pdx_diagnose(search->diags, PDX_SEVERITY_DETAIL, NOT_A_CAPTURE, .subject = path);
	}
	return PDX_OK;
}

/* A link to a directory is searched only if the user gave it. */
static enum pdx_status search_path(struct search *search, const char *path, bool given,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_directory_fini) struct pdx_directory listing = { 0 };
	struct stat file;

	if (is_perf_directory(path))
		return add(search, path, 0, err);
	if ((given ? stat(path, &file) : lstat(path, &file)) || !S_ISDIR(file.st_mode))
		return given ? add(search, path, 0, err) : consider_file(search, path, err);
	PDX_TRY(pdx_directory_list(&listing, path, err));
	pdx_vec_each (entry, &listing.paths)
		PDX_TRY(search_path(search, *entry, false, err));
	return listing.error ? add(search, path, listing.error, err) : PDX_OK;
}

static int compare_names(const void *left, const void *right)
{
	const struct pdx_batch_input *a = left, *b = right;

	return strcmp(a->name, b->name);
}

/* Among the names of one file, one that comes with an archive is first. */
static int compare_profiles(const void *left, const void *right)
{
	const struct pdx_batch_input *a = left, *b = right;
	int order = strcmp(a->profile, b->profile);

	order = order ? order : PDX_COMPARE(!a->archive, !b->archive);
	return order ? order : compare_names(a, b);
}

static void drop_repeats(struct pdx_batch_inputs *inputs)
{
	struct pdx_batch_input *items = inputs->list.items;
	size_t kept = 0;

	pdx_vec_sort(&inputs->list, compare_profiles);
	for (size_t i = 0; i < inputs->list.count; i++)
		if (!kept || !pdx_equal(items[i].profile, items[kept - 1].profile))
			items[kept++] = items[i];
	inputs->list.count = kept;
	pdx_vec_sort(&inputs->list, compare_names);
}

enum pdx_status pdx_batch_inputs_find(struct pdx_batch_inputs *inputs, struct pdx_names paths,
				      struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct search search = { inputs, diags, 0 };

	for (size_t i = 0; i < paths.count; i++)
		PDX_TRY(search_path(&search, paths.items[i], true, err));
	if (search.passed_over)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, FILES_PASSED_OVER,
			     .amount = search.passed_over);
	drop_repeats(inputs);
	return PDX_OK;
}

void pdx_batch_inputs_shard(struct pdx_batch_inputs *inputs, uint64_t index, uint64_t count)
{
	size_t kept = 0;

	pdx_vec_each (input, &inputs->list) {
		/* The low bits of a CRC follow the patterns in a series of names. */
		uint64_t mixed = pdx_stamp_text(0, input->name) * 0x9e3779b97f4a7c15 >> 32;

		if (mixed % count == index % count)
			inputs->list.items[kept++] = *input;
	}
	inputs->list.count = kept;
}

/* A sum, so that the order of a directory's files does not matter. */
static enum pdx_status stamp_files(const char *path, unsigned depth, uint64_t *sum, uint64_t *size,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_directory_fini) struct pdx_directory listing = { 0 };
	struct stat file;

	if (!path || stat(path, &file))
		return PDX_OK;
	if (S_ISREG(file.st_mode)) {
		int64_t facts[] = { file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec,
				    file.st_ctim.tv_sec, file.st_ctim.tv_nsec };

		*sum += lzma_crc64((const uint8_t *)facts, sizeof(facts),
				   pdx_stamp_text(0, pdx_base_name(path)));
		*size += (uint64_t)file.st_size;
	} else if (S_ISDIR(file.st_mode) && depth < STAMPED_DEPTH) {
		PDX_TRY(pdx_directory_list(&listing, path, err));
	}
	pdx_vec_each (entry, &listing.paths)
		PDX_TRY(stamp_files(*entry, depth + 1, sum, size, err));
	return PDX_OK;
}

enum pdx_status pdx_batch_input_stamp(const struct pdx_batch_input *input, uint64_t *stamp,
				      uint64_t *size, struct pdx_error *err)
{
	*stamp = pdx_stamp_text(*stamp, input->name);
	PDX_TRY(stamp_files(input->name, 0, stamp, size, err));
	return stamp_files(input->archive, 0, stamp, size, err);
}

void pdx_batch_inputs_fini(struct pdx_batch_inputs *inputs)
{
	pdx_vec_fini(&inputs->list);
	pdx_arena_fini(&inputs->arena);
}
