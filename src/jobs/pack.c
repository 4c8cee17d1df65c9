#include "jobs/pack.h"

#include <errno.h>
#include <sys/stat.h>

#include "jobs/directory.h"
#include "profile/build/build.h"

/* Beyond this size, only the executed addresses of a function are asked for their sources. */
enum { LARGEST_FUNCTION = 1 << 20 };

struct packing {
	struct pdx_manifest *manifest;
	struct pdx_recording *recording;
	struct pdx_sources *sources;
	const char *subject; /* the binary whose files are being listed */
};

struct function {
	struct {
		uint64_t binary, start;
	} key;
};

static enum pdx_status add_file(struct packing *packing, struct pdx_bundle_file file,
				struct pdx_error *err)
{
	struct pdx_arena *arena = &packing->manifest->arena;
	bool on_disk = file.path != NULL;

	file.name = pdx_arena_string(arena, file.name);
	file.role = pdx_arena_string(arena, file.role);
	file.path = on_disk ? pdx_arena_string(arena, file.path) : NULL;
	if (!file.name || !file.role || (on_disk && !file.path) ||
	    !pdx_vec_push(&packing->manifest->files, file))
		return pdx_fail_memory(err);
	return PDX_OK;
}

static enum pdx_status add_gap(struct packing *packing, const char *role, const char *subject,
			       const char *problem, struct pdx_error *err)
{
	struct pdx_bundle_gap gap = { role, subject, problem ? problem : "not found" };

	return pdx_vec_push(&packing->manifest->missing, gap) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status add_capture_file(struct packing *packing, const char *name, const char *path,
					struct pdx_error *err)
{
	const struct pdx_recording *rec = packing->recording;
	struct pdx_bundle_file file = { .name = name,
					.role = "capture",
					.subject = rec->name,
					.path = path,
					.bytes = rec->stream.bytes,
					.size = rec->stream.size };

	return add_file(packing, file, err);
}

static bool is_written_by_perf(const char *name)
{
	return pdx_equal(name, "data") || pdx_starts_with(name, "data.") ||
	       pdx_starts_with(name, "kcore_dir");
}

/* What perf wrote into a directory, and the files of those within it. `name` is the bundle's. */
static enum pdx_status add_directory(struct packing *packing, const char *directory,
				     const char *name, bool outermost, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_directory_fini) struct pdx_directory listing = { 0 };

	PDX_TRY(pdx_directory_list(&listing, directory, err));
	errno = listing.error;
	if (listing.error)
		return pdx_fail_errno(err, directory, "read");
	pdx_vec_each (path, &listing.paths) {
		const char *base = pdx_base_name(*path);
		const char *inner = pdx_arena_printf(&listing.arena, "%s/%s", name, base);
		struct stat file;

		if (!inner)
			return pdx_fail_memory(err);
		if (outermost && !is_written_by_perf(base))
			continue;
		/* A link that leads nowhere is passed over. */
		if (stat(*path, &file) && lstat(*path, &file))
			return pdx_fail_errno(err, *path, "read");
		if (S_ISREG(file.st_mode))
			PDX_TRY(add_capture_file(packing, inner, *path, err));
		else if (outermost && S_ISDIR(file.st_mode))
			PDX_TRY(add_directory(packing, *path, inner, false, err));
	}
	return PDX_OK;
}

static enum pdx_status add_capture(struct packing *packing, struct pdx_error *err)
{
	const char *directory = pdx_capture_info(packing->recording->capture)->directory;

	if (directory)
		return add_directory(packing, directory, PDX_BUNDLED_CAPTURE, true, err);
	return add_capture_file(packing, PDX_BUNDLED_CAPTURE, packing->recording->capture_path,
				err);
}

static enum pdx_status take_evidence(void *context, const struct pdx_evidence *evidence,
				     struct pdx_error *err)
{
	struct packing *packing = context;
	struct pdx_bundle_file file = { .name = evidence->name,
					.role = evidence->role,
					.subject = packing->subject,
					.path = evidence->path };

	if (!file.path) {
		file.size = evidence->size;
		file.bytes = pdx_arena_copy(&packing->manifest->arena,
					    file.size ? evidence->bytes : "", file.size);
		if (!file.bytes)
			return pdx_fail_memory(err);
	}
	return add_file(packing, file, err);
}

static enum pdx_status add_binaries(struct packing *packing, struct pdx_error *err)
{
	struct pdx_resolver *resolver = packing->recording->resolver;

	for (size_t i = 0; i < pdx_resolver_binary_count(resolver); i++) {
		const struct pdx_binary *binary = pdx_resolver_binary_at(resolver, i);

		packing->subject = binary->path;
		PDX_TRY(pdx_resolver_evidence(resolver, binary, take_evidence, packing, err));
		if (!binary->image)
			PDX_TRY(add_gap(packing, "binary", binary->path, binary->problem, err));
	}
	return PDX_OK;
}

static enum pdx_status find_sources_at(struct packing *packing, struct pdx_image *image,
				       uint64_t address, struct pdx_error *err)
{
	struct pdx_frame frames[PDX_MOST_FRAMES];
	size_t count = pdx_image_frames(image, address, frames);
	const struct pdx_source *source;

	for (size_t i = 0; i < count; i++)
		if (frames[i].file)
			PDX_TRY(pdx_sources_find(packing->sources, frames[i].file, &source, err));
	return PDX_OK;
}

/* pdx annotate shows a whole function, and the parts that never ran may come from other files. */
static enum pdx_status find_sources_of(struct packing *packing, const struct pdx_site *site,
				       struct pdx_map *functions, struct pdx_error *err)
{
	if (site->binary == PDX_NO_BINARY)
		return PDX_OK;

	struct pdx_image *image =
		pdx_resolver_binary_at(packing->recording->resolver, site->binary)->image;
	struct pdx_symbol symbol;
	bool added;

	if (!image)
		return PDX_OK;
	if (!pdx_image_symbol(image, site->address, &symbol) || symbol.size > LARGEST_FUNCTION)
		return find_sources_at(packing, image, site->address, err);
	if (!pdx_map_insert(functions, &(struct function){ { site->binary, symbol.start } },
			    &added))
		return pdx_fail_memory(err);
	for (uint64_t offset = 0; added && offset < symbol.size; offset++)
		PDX_TRY(find_sources_at(packing, image, symbol.start + offset, err));
	return find_sources_at(packing, image, site->address, err);
}

static enum pdx_status add_source(struct packing *packing, const struct pdx_source *source,
				  struct pdx_error *err)
{
	if (!source->found_at)
		return add_gap(packing, "source", source->path, source->problem, err);

	char *name = pdx_source_bundled(source->path);
	struct pdx_bundle_file file = {
		.name = name, .role = "source", .subject = source->path, .path = source->found_at
	};
	enum pdx_status status = name ? add_file(packing, file, err) : pdx_fail_memory(err);

	free(name);
	return status;
}

static enum pdx_status add_sources(struct packing *packing, const struct pdx_profile *hits,
				   const struct pdx_profile *callers, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map functions = PDX_MAP(struct function);

	pdx_vec_each (site, &hits->sites)
		PDX_TRY(find_sources_of(packing, site, &functions, err));
	pdx_vec_each (site, &callers->sites)
		PDX_TRY(find_sources_of(packing, site, &functions, err));
	for (size_t i = 0; i < pdx_sources_count(packing->sources); i++)
		PDX_TRY(add_source(packing, pdx_sources_at(packing->sources, i), err));
	return PDX_OK;
}

/* A listing of a trace also names addresses that no instruction was counted at. */
static enum pdx_status find_all_mapped(struct pdx_recording *recording, struct pdx_error *err)
{
	const struct pdx_binary *binary;

	for (size_t i = 0; i < pdx_machine_dso_count(recording->machine); i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(recording->machine, i);
		bool traced = dso->kind >= PDX_DSO_KERNEL ? recording->trace.config.kernel
							  : dso->kind != PDX_DSO_ANONYMOUS;

		if (traced)
			PDX_TRY(pdx_resolver_find(recording->resolver, dso, &binary, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_pack_choose(struct pdx_manifest *manifest, struct pdx_recording *recording,
				struct pdx_sources *sources, unsigned threads,
				struct pdx_progress progress, struct pdx_error *err)
{
	struct packing packing = { manifest, recording, sources, NULL };
	/* A trace's callers ran in it, so it needs no stacks. */
	PDX_CLEANUP(pdx_query_fini)
	struct pdx_query callers = { .details = PDX_DETAIL_ADDRESS | PDX_DETAIL_STACKS,
				     .all_events = true,
				     .without_trace = true };
	PDX_CLEANUP(pdx_query_fini)
	struct pdx_query hits = { .details = PDX_DETAIL_ADDRESS,
				  .all_events = true,
				  .threads = threads,
				  .progress = progress,
				  .next = &callers };

	manifest->capture = recording->name;
	/* Counting makes the resolver look for every binary that was hit. */
	PDX_TRY(pdx_profile_build(&hits, recording, err));
	if (recording->trace.present)
		PDX_TRY(find_all_mapped(recording, err));
	if (sources)
		PDX_TRY(add_sources(&packing, &hits.profile, &callers.profile, err));
	PDX_TRY(add_capture(&packing, err));
	PDX_TRY(add_binaries(&packing, err));
	pdx_vec_each (gap, &manifest->missing)
		pdx_diagnose(recording->diags, PDX_SEVERITY_LOSS, BUNDLE_LACKS_FILE,
			     .subject = gap->subject, .unit = gap->role, .detail = gap->problem);
	return pdx_resolver_status(recording->resolver, err);
}
