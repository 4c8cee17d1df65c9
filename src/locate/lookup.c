#include "locate/lookup.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "locate/debug_files.h"

struct variant {
	struct variant_key {
		const struct pdx_lookup *parent;
		uint64_t first, second;
	} key;
	struct pdx_lookup *lookup;
};

const char *pdx_resolver_text(struct pdx_resolver *resolver, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = pdx_arena_vprintf(&resolver->arena, format, args);

	va_end(args);
	resolver->out_of_memory |= !text;
	return text ? text : "";
}

void *pdx_resolver_allocate(struct pdx_resolver *resolver, size_t size)
{
	void *memory = pdx_arena_alloc(&resolver->arena, 1, size);

	resolver->out_of_memory |= !memory;
	return memory;
}

struct pdx_image *pdx_resolver_own(struct pdx_resolver *resolver, struct pdx_image *image)
{
	if (image && pdx_vec_push(&resolver->own_images, image))
		return image;
	pdx_image_free(image);
	resolver->out_of_memory = true;
	return NULL;
}

const char *pdx_resolver_shown(struct pdx_resolver *resolver, const char *path)
{
	const char *bundle = resolver->roots.bundle;

	if (bundle && pdx_starts_with(path, bundle) && path[strlen(bundle)] == '/')
		return pdx_resolver_text(resolver, "bundle:%s", path + strlen(bundle) + 1);
	return pdx_resolver_text(resolver, "%s", path);
}

bool pdx_resolver_has_packed(struct pdx_resolver *resolver, const char *name)
{
	return resolver->roots.bundle &&
	       access(pdx_resolver_text(resolver, "%s/%s", resolver->roots.bundle, name), F_OK) ==
		       0;
}

void pdx_trail_append(struct pdx_resolver *resolver, struct pdx_trail *trail,
		      struct pdx_names lines, const char *refusal)
{
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = pdx_resolver_shown(resolver, lines.items[i]);

		if (!pdx_names_contain(pdx_trail_lines(trail), line) &&
		    !pdx_vec_push(&trail->lines, line))
			resolver->out_of_memory = true;
	}
	if (refusal && !trail->refusal)
		trail->refusal = pdx_resolver_shown(resolver, refusal);
}

void pdx_trail_add(struct pdx_resolver *resolver, struct pdx_trail *trail, const char *path,
		   const char *outcome)
{
	const char *line = pdx_resolver_text(resolver, "%s: %s", path, outcome);

	pdx_trail_append(resolver, trail, (struct pdx_names){ &line, 1 }, NULL);
}

void pdx_trail_join(struct pdx_resolver *resolver, struct pdx_trail *trail,
		    const struct pdx_trail *other)
{
	pdx_trail_append(resolver, trail, pdx_trail_lines(other), other->refusal);
	if (!trail->obstacle.line)
		trail->obstacle = other->obstacle;
}

static const char *remedy_for_failure(const char *path, const struct pdx_error *err)
{
	if (err->status == PDX_IO && access(path, R_OK) != 0 && errno == EACCES)
		return "run pdx as a user who may read it, or give a copy with --symfs DIR";
	if (err->status == PDX_TOO_LARGE)
		return "check that it is the right file: pdx cannot read one of this size";
	return NULL;
}

/* A build-id cache that cannot be entered does not show that it has the file. */
static bool is_obstacle(const struct pdx_candidate *candidate, const struct pdx_error *err)
{
	return err->status != PDX_NOT_FOUND &&
	       (candidate->origin != PDX_FROM_CACHE || access(candidate->path, F_OK) == 0);
}

void pdx_trail_fail(struct pdx_resolver *resolver, struct pdx_trail *trail,
		    const struct pdx_candidate *candidate, const struct pdx_error *err)
{
	const char *outcome = pdx_candidate_failure(candidate, err);

	resolver->out_of_memory |= err->status == PDX_NO_MEMORY;
	if (!outcome)
		return;
	pdx_trail_add(resolver, trail, candidate->path, outcome);
	if (!trail->obstacle.line && is_obstacle(candidate, err))
		trail->obstacle = (struct pdx_obstacle){
			pdx_resolver_text(resolver, "%s: %s",
					  pdx_resolver_shown(resolver, candidate->path), outcome),
			remedy_for_failure(candidate->path, err),
		};
}

void pdx_trail_refuse(struct pdx_resolver *resolver, struct pdx_trail *trail, const char *path,
		      const char *why)
{
	const char *line = pdx_resolver_text(resolver, "%s: %s", path, why);

	pdx_trail_append(resolver, trail, (struct pdx_names){ &line, 1 }, line);
}

static struct pdx_lookup *add_lookup(struct pdx_resolver *resolver, const struct pdx_lookup *model)
{
	struct pdx_lookup *lookup = pdx_resolver_allocate(resolver, sizeof(*lookup));

	if (!lookup || !pdx_vec_push(&resolver->lookups, lookup)) {
		resolver->out_of_memory = true;
		return NULL;
	}
	*lookup = *model;
	lookup->trail = (struct pdx_trail){ 0 };
	lookup->binary.index = (uint32_t)resolver->lookups.count - 1;
	return lookup;
}

const char *pdx_packed_by_inode(struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	const char *name = pdx_packed_name(&resolver->arena, dso->path);
	const char *directory =
		pdx_resolver_text(resolver, "binaries/%s/%" PRIu64 "-%" PRIu64, name ? name : "",
				  dso->inode, dso->inode_generation);

	resolver->out_of_memory |= !name;
	/* The first file with these numbers keeps the name that every version of pdx knows. */
	for (const struct pdx_dso *other = dso->previous; other; other = other->previous)
		if (other->inode == dso->inode &&
		    other->inode_generation == dso->inode_generation &&
		    !pdx_dso_is_same_file(other, dso))
			return pdx_resolver_text(resolver, "%s-%" PRIu32 ".%" PRIu32, directory,
						 dso->device_major, dso->device_minor);
	return directory;
}

struct pdx_lookup *pdx_lookup_new(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				  struct pdx_identity identity)
{
	if (identity.claim == PDX_CLAIM_DENIED) {
		struct pdx_dso *bare = pdx_resolver_allocate(resolver, sizeof(*bare));

		if (!bare)
			return NULL;
		*bare = *dso;
		bare->build_id = (struct pdx_build_id){ 0 };
		dso = bare;
	}

	struct pdx_lookup model = { .resolver = resolver, .dso = dso, .identity = identity };
	const char *name = pdx_packed_name(&resolver->arena, dso->path);
	char id[PDX_BUILD_ID_TEXT_SIZE];

	if (!name)
		return NULL;
	model.binary.path = dso->path;
	model.binary.version[0] = (uint64_t)dso->index << 1 | identity.overwritten;
	model.binary.state = PDX_BINARY_MISSING;
	model.binary.kernel = dso->kind == PDX_DSO_KERNEL || dso->kind == PDX_DSO_MODULE ||
			      dso->kind == PDX_DSO_KERNEL_SYMBOL;
	/* One path may stand for several files, so the directory also says which. */
	if (dso->build_id.size) {
		model.binary.build_id =
			pdx_resolver_text(resolver, "%s", pdx_build_id_text(&dso->build_id, id));
		model.packed = pdx_resolver_text(resolver, "binaries/%s/%s", name, id);
	} else {
		model.packed =
			pdx_resolver_text(resolver, "%s%s", pdx_packed_by_inode(resolver, dso),
					  identity.overwritten ? "-overwritten" : "");
	}
	return add_lookup(resolver, &model);
}

struct pdx_lookup *pdx_lookup_variant(struct pdx_lookup *parent, uint64_t first, uint64_t second,
				      bool *added)
{
	struct pdx_resolver *resolver = parent->resolver;
	struct variant_key key = { parent, first, second };

	if (!resolver->variants.entry_size)
		resolver->variants = PDX_MAP(struct variant);

	struct variant *variant = pdx_map_insert(&resolver->variants, &key, NULL);

	*added = variant && !variant->lookup;
	if (*added && (variant->lookup = add_lookup(resolver, parent))) {
		uint64_t *version = variant->lookup->binary.version;

		version[1]++;
		version[2] = first;
		version[3] = second;
	}
	resolver->out_of_memory |= !variant;
	return variant ? variant->lookup : NULL;
}

void pdx_lookup_blame(struct pdx_lookup *lookup, struct pdx_obstacle obstacle, const char *remedy)
{
	lookup->binary.problem =
		pdx_resolver_text(lookup->resolver, "cannot use %s", obstacle.line);
	lookup->binary.remedy = obstacle.remedy ? obstacle.remedy : remedy;
}

void pdx_lookup_give_up(struct pdx_lookup *lookup, const char *remedy)
{
	const char *refusal = lookup->trail.refusal;

	lookup->binary.state = refusal ? PDX_BINARY_REFUSED : PDX_BINARY_MISSING;
	lookup->binary.problem =
		refusal ? pdx_resolver_text(lookup->resolver, "refused %s", refusal) : "not found";
	lookup->binary.remedy = remedy;
	if (!refusal && lookup->trail.obstacle.line)
		pdx_lookup_blame(lookup, lookup->trail.obstacle, remedy);
	if (lookup->fetch_failure)
		lookup->binary.problem =
			pdx_resolver_text(lookup->resolver, "%s, and debuginfod failed: %s",
					  lookup->binary.problem, lookup->fetch_failure);
}

enum pdx_status pdx_mark_evidence(const struct pdx_evidence_sink *sink, const char *name,
				  const char *text, struct pdx_error *err)
{
	struct pdx_evidence mark = { name, NULL, text, strlen(text), "mark" };

	return sink->take(sink->context, &mark, err);
}
