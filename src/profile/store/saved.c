#include "profile/store/saved.h"

#include <unistd.h>

#include "capture/sniff.h"
#include "profile/query/fold.h"
#include "profile/store/merge.h"

bool pdx_is_saved_profile(const char *path)
{
	char magic[PDX_SAVED_MAGIC_SIZE];
	struct pdx_error ignored;
	struct stat status;
	int fd;

	if (pdx_equal(path, "-") || pdx_open_regular(path, &fd, &status, &ignored) != PDX_OK)
		return false;

	bool saved = read(fd, magic, sizeof(magic)) == sizeof(magic) &&
		     !memcmp(magic, PDX_SAVED_MAGIC, sizeof(magic));

	close(fd);
	return saved;
}

static enum pdx_status check_kind(const struct pdx_file *file, const char *path,
				  struct pdx_error *err)
{
	enum pdx_file_kind kind = pdx_sniff(file->bytes, file->size), inside;

	PDX_TRY(pdx_identify(file->bytes, file->size, &inside, err));
	if (inside == PDX_KIND_CAPTURE)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"is a capture, not a saved profile; pdx batch makes one of it");
	if (inside != PDX_KIND_SAVED_PROFILE)
		return pdx_fail_kind(err, path, inside, "a saved profile");
	if (kind != inside)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"is a saved profile that must be decompressed first");
	return PDX_OK;
}

static enum pdx_status open_path(struct pdx_file *file, struct pdx_saved_reader *reader,
				 const char *path, enum pdx_saved_table until,
				 struct pdx_error *err)
{
	PDX_TRY(pdx_file_map_input(file, path, err));
	PDX_TRY(pdx_error_in_file(check_kind(file, path, err), path, err));
	return pdx_error_in_file(pdx_saved_reader_open(reader, file->bytes, file->size, until, err),
				 path, err);
}

enum pdx_status pdx_saved_open(struct pdx_file *file, const char *path,
			       struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };

	PDX_TRY(open_path(file, &reader, path, PDX_SAVED_NOTES + 1, err));
	pdx_saved_to_diagnostics(&reader.tables, diags);
	return PDX_OK;
}

static enum pdx_status load_table(struct pdx_saved_reader *reader, enum pdx_saved_table table,
				  const struct pdx_folding *folding, struct pdx_map *counts,
				  struct pdx_error *err)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);
	const pdx_words *rows = &reader->tables.words[table];

	while (reader->next == table) {
		PDX_TRY(pdx_saved_read_block(reader, err));
		for (size_t at = 0; at < rows->count; at += layout->width) {
			uint64_t *row = rows->items + at;

			for (size_t key = 0; key < layout->keys; key++)
				if (layout->columns[key].kind == PDX_SAVED_ROW)
					row[key] = 1 + (key ? folding->sites
							    : folding->contexts)[row[key] - 1];
			if (!pdx_saved_add_count(counts, table, row))
				return pdx_fail_memory(err);
		}
	}
	return PDX_OK;
}

/* Leaves the map without its entries. */
static void *take_entries(struct pdx_map *map, size_t *count, size_t *capacity)
{
	void *items = map->entries;

	*count = map->count;
	*capacity = map->capacity;
	map->entries = NULL;
	pdx_map_fini(map);
	return items;
}

enum pdx_status pdx_saved_load(const struct pdx_file *file, struct pdx_query *query,
			       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };
	PDX_CLEANUP(pdx_folding_fini) struct pdx_folding folding = { 0 };
	PDX_CLEANUP(pdx_map_fini) struct pdx_map entries = pdx_saved_count_map(PDX_SAVED_ENTRIES);
	PDX_CLEANUP(pdx_map_fini) struct pdx_map edges = pdx_saved_count_map(PDX_SAVED_EDGES);
	struct pdx_profile *profile = &query->profile;

	profile->details = PDX_SAVED_DETAILS;
	PDX_TRY(pdx_saved_reader_open(&reader, file->bytes, file->size, PDX_SAVED_COUNTS, err));
	PDX_TRY(pdx_saved_to_profile(&reader.tables, profile, err));
	PDX_TRY(pdx_query_fold(query, &folding, err));
	PDX_TRY(load_table(&reader, PDX_SAVED_ENTRIES, &folding, &entries, err));
	profile->entries.items =
		take_entries(&entries, &profile->entries.count, &profile->entries.capacity);
	pdx_vec_each (entry, &profile->entries)
		entry->stack = PDX_NO_STACK;
	if (query->details & PDX_DETAIL_EDGES)
		PDX_TRY(load_table(&reader, PDX_SAVED_EDGES, &folding, &edges, err));
	profile->edges.items =
		take_entries(&edges, &profile->edges.count, &profile->edges.capacity);
	return PDX_OK;
}

enum pdx_status pdx_saved_recall(const char *path, uint64_t *stamp, struct pdx_profile *profile,
				 struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };

	PDX_TRY(open_path(&file, &reader, path, PDX_SAVED_COUNTS, err));
	*stamp = reader.stamp;
	pdx_saved_to_diagnostics(&reader.tables, diags);
	return pdx_saved_to_profile(&reader.tables, profile, err);
}

enum pdx_status pdx_saved_write(const struct pdx_profile *profile,
				const struct pdx_diagnostics *diags, uint64_t stamp,
				struct pdx_out *out, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	PDX_CLEANUP(pdx_merger_fini) struct pdx_merger merger = pdx_merger(0);

	PDX_TRY(pdx_saved_from_profile(&tables, profile, diags, err));
	PDX_TRY(pdx_merger_add(&merger, &tables, err));
	for (enum pdx_saved_table table = PDX_SAVED_COUNTS; table < PDX_SAVED_TABLES; table++)
		PDX_TRY(pdx_merger_add_counts(&merger, table, &tables.words[table], err));
	pdx_saved_tables_fini(&tables);
	return pdx_merger_write(&merger, stamp, out, err);
}

/* A capture that is met twice is more often a slip of a wildcard than a second run. */
static enum pdx_status warn_of_repeats(struct pdx_strings *seen,
				       const struct pdx_saved_tables *more, const char *path,
				       struct pdx_diagnostics *diags, struct pdx_error *err)
{
	size_t width = pdx_saved_layout(PDX_SAVED_CAPTURES)->width, known = pdx_strings_count(seen);
	const char *example = NULL;

	for (size_t i = 0; i < more->words[PDX_SAVED_CAPTURES].count; i += width) {
		uint64_t word = more->words[PDX_SAVED_CAPTURES].items[i];
		const char *name = pdx_intern(seen, pdx_strings_at(&more->strings, word - 1));

		if (!name)
			return pdx_fail_memory(err);
		if (!example && pdx_interned_number(name) < known &&
		    !pdx_equal(name, PDX_MERGED_CAPTURE))
			example = name;
	}
	if (example)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, CAPTURE_REPEATED, .input = path,
			     .subject = example);
	return PDX_OK;
}

enum pdx_status pdx_saved_merge(struct pdx_names paths, unsigned dropped,
				const struct pdx_progress *progress, struct pdx_out *out,
				struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_merger_fini) struct pdx_merger merger = pdx_merger(dropped);
	PDX_CLEANUP(pdx_strings_fini) struct pdx_strings captures = { 0 };

	for (size_t i = 0; i < paths.count; i++) {
		PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
		PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };
		const char *path = paths.items[i];

		pdx_progress(progress, "merging", i, paths.count);
		PDX_TRY(open_path(&file, &reader, path, PDX_SAVED_COUNTS, err));
		PDX_TRY(warn_of_repeats(&captures, &reader.tables, path, diags, err));
		PDX_TRY(pdx_error_in_file(pdx_merger_read(&merger, &reader, err), path, err));
	}
	return pdx_merger_write(&merger, 0, out, err);
}
