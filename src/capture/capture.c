/* Opening a capture: finding its files, and answering questions about its header. */
#include <dirent.h>
#include <inttypes.h>

#include "base/number.h"
#include "capture/compressed.h"
#include "capture/sniff.h"

static const char WANTED[] = "a perf capture";

static struct pdx_capture *capture_new(const char *path, struct pdx_diagnostics *diags)
{
	struct pdx_capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return NULL;
	capture->diags = diags;
	capture->ids = PDX_MAP(struct pdx_event_id);
	capture->build_ids = PDX_MAP(struct pdx_named_build_id);
	capture->origins = PDX_MAP(struct pdx_id_origin);
	capture->pmus = PDX_MAP(struct pdx_pmu);
	capture->info.first_sample_time = capture->info.last_sample_time = PDX_NO_TIME;
	capture->info.path = pdx_arena_string(&capture->arena, path);
	pdx_tally_reset(capture);
	if (capture->info.path)
		return capture;
	free(capture);
	return NULL;
}

void pdx_capture_close(struct pdx_capture *capture)
{
	if (!capture)
		return;
	pdx_vec_each (data, &capture->files)
		pdx_file_unmap(&data->mapping);
	pdx_vec_fini(&capture->files);
	pdx_vec_fini(&capture->events);
	pdx_vec_fini(&capture->tail);
	pdx_map_fini(&capture->ids);
	pdx_map_fini(&capture->build_ids);
	pdx_map_fini(&capture->origins);
	pdx_map_fini(&capture->pmus);
	pdx_arena_fini(&capture->arena);
	free(capture);
}

/* Takes the file over, also on failure. */
static enum pdx_status add_file(struct pdx_capture *capture, struct pdx_file file, const char *name,
				struct pdx_error *err)
{
	struct pdx_data_file data = {
		file.bytes, file.size, file, pdx_arena_string(&capture->arena, name),
		0,	    file.size, true,
	};

	if (!data.name || !pdx_vec_push(&capture->files, data)) {
		pdx_file_unmap(&file);
		return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static int is_thread_file(const struct dirent *entry)
{
	uint64_t number;

	return pdx_starts_with(entry->d_name, "data.") &&
	       pdx_parse_number(entry->d_name + strlen("data."), &number);
}

static enum pdx_status add_thread_file(struct pdx_capture *capture, const char *name,
				       struct pdx_error *err)
{
	const char *path =
		pdx_arena_printf(&capture->arena, "%s/%s", capture->info.directory, name);
	struct pdx_file file;

	if (!path)
		return pdx_fail_memory(err);
	PDX_TRY(pdx_file_map(&file, path, err));
	return add_file(capture, file, path, err);
}

/* `perf record --threads` leaves the records of each ring buffer in a file data.N. */
static enum pdx_status add_thread_files(struct pdx_capture *capture, struct pdx_error *err)
{
	struct dirent **entries;
	int count = scandir(capture->info.directory, &entries, is_thread_file, versionsort);
	enum pdx_status status = PDX_OK;
	uint64_t last = 0;

	if (count < 0)
		return pdx_fail_errno(err, capture->info.directory, "list");
	for (int i = 0; i < count; i++) {
		if (status == PDX_OK)
			status = add_thread_file(capture, entries[i]->d_name, err);
		pdx_parse_number(entries[i]->d_name + strlen("data."), &last);
		free(entries[i]);
	}
	free(entries);
	if (capture->features[PDX_FEATURE_DIR_FORMAT].left && capture->buffer_count)
		last = PDX_MAX(last, capture->buffer_count - 1);
	if (status != PDX_OK || !count || last < (uint64_t)count)
		return status;

	const char *name = pdx_arena_printf(&capture->arena, "data.%" PRIu64, last);

	if (!name)
		return pdx_fail_memory(err);
	pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, THREAD_FILES_MISSING,
		     .input = capture->info.directory, .subject = name,
		     .amount = last + 1 - (uint64_t)count, .total = last + 1);
	return PDX_OK;
}

/* A directory's header file may be named in place of the directory. */
static enum pdx_status find_directory(struct pdx_capture *capture, struct pdx_error *err)
{
	const char *path = capture->info.path, *base = pdx_base_name(path);

	if (capture->info.directory || !capture->features[PDX_FEATURE_DIR_FORMAT].left ||
	    !pdx_equal(base, "data"))
		return PDX_OK;
	capture->info.directory =
		base == path ? "."
			     : pdx_arena_copy(&capture->arena, path, (size_t)(base - path - 1));
	return capture->info.directory ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status load(struct pdx_capture *capture, struct pdx_error *err)
{
	struct pdx_data_file *first = &capture->files.items[0];
	enum pdx_file_kind kind;
	enum pdx_codec codec;

	PDX_TRY(pdx_identify(first->bytes, first->size, &kind, err));
	if (kind != PDX_KIND_CAPTURE)
		return pdx_fail_kind(err, first->name, kind, WANTED);
	if (pdx_kind_codec(pdx_sniff(first->bytes, first->size), &codec))
		PDX_TRY(pdx_data_file_decompress(first, codec, capture->diags, err));
	PDX_TRY(pdx_header_read(capture, err));
	PDX_TRY(pdx_header_records_read(capture, err));
	PDX_TRY(pdx_features_parse(capture, err));
	PDX_TRY(pdx_events_finish(capture, err));
	PDX_TRY(pdx_tail_find(capture, err));
	/* The sums of off-CPU time follow the last round. */
	if (capture->ends_in_round && !capture->injected && !capture->has_off_cpu)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, PIPE_ENDS_EARLY,
			     .input = first->name, .offset = first->size);
	PDX_TRY(find_directory(capture, err));
	if (capture->info.directory)
		PDX_TRY(add_thread_files(capture, err));
	if (capture->features[PDX_FEATURE_DIR_FORMAT].left && capture->files.count == 1)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, THREAD_FILES_NOT_GIVEN,
			     .input = capture->files.items[0].name);
	pdx_vec_each (data, &capture->files)
		capture->info.size += data->size;
	return PDX_OK;
}

/* Hands the capture over once its first file is in, or closes it. */
static enum pdx_status finish_opening(struct pdx_capture **opened, struct pdx_capture *capture,
				      enum pdx_status status, struct pdx_error *err)
{
	if (status == PDX_OK) {
		const char *name = capture->files.items[0].name;

		status = pdx_error_in_file(load(capture, err), name, err);
	}
	if (status == PDX_OK)
		*opened = capture;
	else
		pdx_capture_close(capture);
	return status;
}

static enum pdx_status add_first_file(struct pdx_capture *capture, const char *path,
				      struct pdx_error *err)
{
	const char *name = capture->info.path;
	struct pdx_file file;
	struct stat status;

	if (!pdx_equal(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		const char *header = pdx_arena_printf(&capture->arena, "%s/data", path);

		capture->info.directory = pdx_arena_string(&capture->arena, path);
		if (!header || !capture->info.directory)
			return pdx_fail_memory(err);
		if (stat(header, &status) || S_ISDIR(status.st_mode)) {
			enum pdx_file_kind kind;

			PDX_TRY(pdx_identify_path(path, &kind, err));
			return pdx_fail_kind(err, name, kind, WANTED);
		}
		path = header;
	}
	PDX_TRY(pdx_file_map_input(&file, path, err));
	return add_file(capture, file, pdx_equal(name, "-") ? "standard input" : name, err);
}

enum pdx_status pdx_capture_open_as(struct pdx_capture **capture, const char *path,
				    const char *name, struct pdx_diagnostics *diags,
				    struct pdx_error *err)
{
	struct pdx_capture *made = capture_new(name, diags);

	*capture = NULL;
	if (!made)
		return pdx_fail_memory(err);
	return finish_opening(capture, made, add_first_file(made, path, err), err);
}

enum pdx_status pdx_capture_open(struct pdx_capture **capture, const char *path,
				 struct pdx_diagnostics *diags, struct pdx_error *err)
{
	return pdx_capture_open_as(capture, path, path, diags, err);
}

static enum pdx_status open_borrowed(struct pdx_capture **capture, struct pdx_data_file data,
				     const char *name, struct pdx_diagnostics *diags,
				     struct pdx_error *err)
{
	struct pdx_capture *made = capture_new(name, diags);

	*capture = NULL;
	if (!made)
		return pdx_fail_memory(err);
	data.name = pdx_equal(name, "-") ? "standard input" : made->info.path;
	return finish_opening(capture, made,
			      pdx_vec_push(&made->files, data) ? PDX_OK : pdx_fail_memory(err),
			      err);
}

enum pdx_status pdx_capture_open_bytes(struct pdx_capture **capture, const uint8_t *bytes,
				       size_t size, const char *name, struct pdx_diagnostics *diags,
				       struct pdx_error *err)
{
	return open_borrowed(capture, (struct pdx_data_file){ .bytes = bytes, .size = size }, name,
			     diags, err);
}

enum pdx_status pdx_capture_open_mapped(struct pdx_capture **capture, const struct pdx_file *file,
					const char *name, struct pdx_diagnostics *diags,
					struct pdx_error *err)
{
	struct pdx_data_file data = { .bytes = file->bytes, .size = file->size, .mapped = true };

	return open_borrowed(capture, data, name, diags, err);
}

const struct pdx_capture_info *pdx_capture_info(const struct pdx_capture *capture)
{
	return &capture->info;
}

const struct pdx_tracing *pdx_capture_tracing(const struct pdx_capture *capture)
{
	return &capture->tracing;
}
