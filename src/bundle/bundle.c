#include "bundle/bundle.h"

#include <unistd.h>

#include "base/no_memory.h"
#include "bundle/content.h"
#include "bundle/manifest.h"
#include "bundle/scratch.h"
#include "bundle/unpack.h"

/* What perf archive --all puts beside the capture. */
#define INNER_ARCHIVE "perf.symbols.tar.bz2"

struct pdx_bundle {
	const char *path;
	struct pdx_scratch_dir dir;
	struct pdx_unpacked unpacked;
	struct pdx_manifest manifest; /* empty unless pdx pack made the bundle */
	struct pdx_arena arena;
};

static const char *path_of(struct pdx_bundle *bundle, const char *name)
{
	return pdx_arena_printf(&bundle->arena, "%s/%s", bundle->dir.path, name);
}

/* Leaves file zeroed if there is no such entry. */
static enum pdx_status map_entry(struct pdx_bundle *bundle, const char *name, struct pdx_file *file,
				 struct pdx_error *err)
{
	const struct pdx_unpacked_file *entry;
	const char *path = path_of(bundle, name);

	if (!path)
		return pdx_fail_memory(err);
	PDX_TRY(pdx_unpacked_find(&bundle->unpacked, name, &entry, err));
	return entry ? pdx_file_map(file, path, err) : PDX_OK;
}

/* Not every compression has a checksum, and a tar file cut between entries looks whole. */
static enum pdx_status check_against_manifest(struct pdx_bundle *bundle, struct pdx_error *err)
{
	if (bundle->unpacked.links.count)
		return pdx_fail(err, PDX_MALFORMED,
				"is refused: its entry %.300s is a link, and a bundle holds only "
				"regular files",
				bundle->unpacked.links.items[0].name);
	pdx_vec_each (listed, &bundle->manifest.files) {
		const struct pdx_unpacked_file *file;

		PDX_TRY(pdx_unpacked_find(&bundle->unpacked, listed->name, &file, err));
		if (!file || file->size != listed->size || file->crc32 != listed->crc32)
			return pdx_fail(err, PDX_MALFORMED,
					"is damaged: its entry %.300s %s; copy or pack it again",
					listed->name,
					file ? "differs from what was packed" : "is missing");
	}
	return PDX_OK;
}

static enum pdx_status finish_perf_archive(struct pdx_bundle *bundle, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file inner = { 0 };

	PDX_TRY(map_entry(bundle, INNER_ARCHIVE, &inner, err));
	if (inner.bytes)
		PDX_TRY(pdx_unpack_files(&bundle->unpacked, &inner, err));
	return pdx_unpack_links(&bundle->unpacked, err);
}

static enum pdx_status unpack(struct pdx_bundle *bundle, const struct pdx_file *file,
			      const char *path, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file manifest = { 0 };

	bundle->path = pdx_arena_string(&bundle->arena, path);
	if (!bundle->path)
		return pdx_fail_memory(err);
	PDX_TRY(pdx_scratch_dir_create(&bundle->dir, err));
	bundle->unpacked = pdx_unpacked(bundle->dir.path, file->size);
	PDX_TRY(pdx_unpack_files(&bundle->unpacked, file, err));
	PDX_TRY(map_entry(bundle, PDX_MANIFEST_NAME, &manifest, err));
	if (!manifest.bytes)
		return finish_perf_archive(bundle, err);
	PDX_TRY(pdx_manifest_parse(&bundle->manifest, (const char *)manifest.bytes, manifest.size,
				   err));
	return check_against_manifest(bundle, err);
}

enum pdx_status pdx_bundle_open(struct pdx_bundle **bundle, const struct pdx_file *file,
				const char *path, struct pdx_error *err)
{
	enum pdx_content content;

	*bundle = NULL;
	PDX_TRY(pdx_content_read(file, &content, err));
	if (content < PDX_CONTENT_TARBALL)
		return PDX_OK;

	struct pdx_bundle *opened = calloc(1, sizeof(*opened));
	enum pdx_status status = opened ? PDX_OR_NO_MEMORY(unpack(opened, file, path, err), err)
					: pdx_fail_memory(err);

	if (status == PDX_OK)
		*bundle = opened;
	else
		pdx_bundle_close(opened);
	return pdx_error_in_file(status, path, err);
}

void pdx_bundle_close(struct pdx_bundle *bundle)
{
	if (!bundle)
		return;
	pdx_scratch_dir_remove(&bundle->dir);
	pdx_unpacked_fini(&bundle->unpacked);
	pdx_manifest_fini(&bundle->manifest);
	pdx_arena_fini(&bundle->arena);
	free(bundle);
}

const char *pdx_bundle_root(const struct pdx_bundle *bundle)
{
	return bundle ? bundle->dir.path : NULL;
}

size_t pdx_tarball_stem_length(const char *path)
{
	size_t length = 0;

	for (const char *at = pdx_base_name(path); (at = strstr(at, ".tar")); at++)
		length = (size_t)(at - path);
	return length;
}

static enum pdx_status capture_beside(struct pdx_bundle *bundle, struct pdx_bundle_capture *capture,
				      struct pdx_error *err)
{
	size_t stem = pdx_tarball_stem_length(bundle->path);

	if (stem) {
		capture->name = capture->path = pdx_arena_copy(&bundle->arena, bundle->path, stem);
		if (!capture->path)
			return pdx_fail_memory(err);
		if (access(capture->path, F_OK) == 0)
			return PDX_OK;
	}
	return pdx_fail(err, PDX_NOT_FOUND,
			"is a tarball without a capture, and %s is not beside it; if perf archive "
			"made it, name the capture and add --buildid-dir %s",
			stem ? capture->path : "one", bundle->path);
}

static enum pdx_status capture_inside(struct pdx_bundle *bundle, const char *entry,
				      const char *name, struct pdx_bundle_capture *capture,
				      struct pdx_error *err)
{
	*capture = (struct pdx_bundle_capture){ path_of(bundle, entry), name, true };
	return capture->path ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status find_capture(struct pdx_bundle *bundle, struct pdx_bundle_capture *capture,
				    struct pdx_error *err)
{
	const char *name = NULL;

	if (bundle->manifest.capture)
		return capture_inside(bundle, PDX_BUNDLED_CAPTURE, bundle->manifest.capture,
				      capture, err);
	pdx_map_each (struct pdx_unpacked_file, file, &bundle->unpacked.files) {
		if (file->capture && name)
			return pdx_fail(err, PDX_UNSUPPORTED,
					"holds several captures (%.300s, %.300s); unpack it first",
					name, file->key);
		if (file->capture)
			name = file->key;
	}
	if (!name)
		return capture_beside(bundle, capture, err);
	/* The header of a perf directory stands for the directory. */
	if (pdx_ends_with(name, "/data"))
		name = pdx_arena_copy(&bundle->arena, name, strlen(name) - strlen("/data"));
	return name ? capture_inside(bundle, name, name, capture, err) : pdx_fail_memory(err);
}

enum pdx_status pdx_bundle_capture(struct pdx_bundle *bundle, struct pdx_bundle_capture *capture,
				   struct pdx_error *err)
{
	*capture = (struct pdx_bundle_capture){ 0 };
	return pdx_error_in_file(find_capture(bundle, capture, err), bundle->path, err);
}
