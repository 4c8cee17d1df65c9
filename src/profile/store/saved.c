#include "profile/store/saved.h"

#include <unistd.h>

#include "capture/sniff.h"
#include "profile/store/format.h"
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

static enum pdx_status read_tables(struct pdx_saved_tables *tables, uint64_t *stamp,
				   const char *path, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };

	PDX_TRY(pdx_file_map_input(&file, path, err));

	enum pdx_file_kind kind = pdx_sniff(file.bytes, file.size), inside;

	PDX_TRY(pdx_identify(file.bytes, file.size, &inside, err));
	if (inside == PDX_KIND_CAPTURE)
		return pdx_error_in_file(
			pdx_fail(err, PDX_UNSUPPORTED,
				 "is a capture, not a saved profile; pdx batch makes one of it"),
			path, err);
	if (inside != PDX_KIND_SAVED_PROFILE)
		return pdx_fail_kind(err, path, inside, "a saved profile");
	if (kind != inside)
		return pdx_error_in_file(
			pdx_fail(err, PDX_UNSUPPORTED,
				 "is a saved profile that must be decompressed first"),
			path, err);
	return pdx_error_in_file(pdx_saved_decode(tables, stamp, file.bytes, file.size, err), path,
				 err);
}

enum pdx_status pdx_saved_load(struct pdx_profile *profile, const char *path,
			       struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	uint64_t stamp;

	PDX_TRY(read_tables(&tables, &stamp, path, err));
	pdx_saved_to_diagnostics(&tables, diags);
	profile->details = PDX_SAVED_DETAILS;

	enum pdx_status status = pdx_saved_to_profile(&tables, profile, err);

	if (status != PDX_OK)
		pdx_profile_fini(profile);
	return pdx_error_in_file(status, path, err);
}

bool pdx_saved_is_current(const char *path, uint64_t stamp, struct pdx_diagnostics *diags)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	struct pdx_error ignored;
	uint64_t found = 0;

	if (!pdx_is_saved_profile(path) || read_tables(&tables, &found, path, &ignored) != PDX_OK ||
	    found != stamp)
		return false;
	pdx_saved_to_diagnostics(&tables, diags);
	return true;
}

static enum pdx_status write_sum(struct pdx_merger *merger, uint64_t stamp, struct pdx_out *out,
				 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables sum = { 0 };

	PDX_TRY(pdx_merger_finish(merger, &sum, err));
	return pdx_saved_encode(&sum, stamp, out, err);
}

enum pdx_status pdx_saved_write(const struct pdx_profile *profile,
				const struct pdx_diagnostics *diags, uint64_t stamp,
				struct pdx_out *out, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	PDX_CLEANUP(pdx_merger_fini) struct pdx_merger merger = pdx_merger();

	PDX_TRY(pdx_saved_from_profile(&tables, profile, diags, err));
	PDX_TRY(pdx_merger_add(&merger, &tables, err));
	pdx_saved_tables_fini(&tables);
	return write_sum(&merger, stamp, out, err);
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
		if (!example && pdx_interned_number(name) < known)
			example = name;
	}
	if (example)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, CAPTURE_REPEATED, .input = path,
			     .subject = example);
	return PDX_OK;
}

enum pdx_status pdx_saved_merge(struct pdx_names paths, const struct pdx_progress *progress,
				struct pdx_out *out, struct pdx_diagnostics *diags,
				struct pdx_error *err)
{
	PDX_CLEANUP(pdx_merger_fini) struct pdx_merger merger = pdx_merger();
	PDX_CLEANUP(pdx_strings_fini) struct pdx_strings captures = { 0 };

	for (size_t i = 0; i < paths.count; i++) {
		PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables more = { 0 };
		uint64_t stamp;

		pdx_progress(progress, "merging", i, paths.count);
		PDX_TRY(read_tables(&more, &stamp, paths.items[i], err));
		PDX_TRY(warn_of_repeats(&captures, &more, paths.items[i], diags, err));
		PDX_TRY(pdx_merger_add(&merger, &more, err));
	}
	return write_sum(&merger, 0, out, err);
}
