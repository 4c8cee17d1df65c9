#include <inttypes.h>

#include "image/lookup.h"

struct dso_lookup {
	const struct pdx_dso *key;
	struct pdx_lookup *lookup;
};

enum pdx_status pdx_resolver_new(struct pdx_resolver **resolver, struct pdx_images *images,
				 const struct pdx_capture *capture,
				 const struct pdx_machine *machine, const char *bundle_root,
				 struct pdx_error *err)
{
	struct pdx_resolver *made = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->images = images;
	made->roots = pdx_images_roots(images, bundle_root);
	made->capture = pdx_capture_info(capture);
	made->machine = machine;
	made->by_dso = PDX_MAP(struct dso_lookup);
	pthread_mutex_init(&made->lock, NULL);
	*resolver = made;
	return PDX_OK;
}

void pdx_resolver_free(struct pdx_resolver *resolver)
{
	if (!resolver)
		return;
	pdx_vec_each (image, &resolver->own_images)
		pdx_image_free(*image);
	pdx_vec_each (lookup, &resolver->lookups)
		pdx_vec_fini(&(*lookup)->tried);
	pdx_vec_fini(&resolver->own_images);
	pdx_vec_fini(&resolver->lookups);
	pdx_map_fini(&resolver->by_dso);
	pdx_arena_fini(&resolver->arena);
	pthread_mutex_destroy(&resolver->lock);
	free(resolver);
}

const char *pdx_lookup_text(struct pdx_lookup *lookup, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = pdx_arena_vprintf(&lookup->resolver->arena, format, args);

	va_end(args);
	lookup->resolver->out_of_memory |= !text;
	return text ? text : "";
}

void pdx_lookup_tried(struct pdx_lookup *lookup, const char *place, const char *outcome)
{
	if (outcome &&
	    !pdx_vec_push(&lookup->tried, pdx_lookup_text(lookup, "%s: %s", place, outcome)))
		lookup->resolver->out_of_memory = true;
}

void pdx_lookup_refuse(struct pdx_lookup *lookup, const char *place, const char *why)
{
	pdx_lookup_tried(lookup, place, why);
	if (!lookup->refusal && lookup->tried.count)
		lookup->refusal = *pdx_vec_last(&lookup->tried);
}

struct pdx_image *pdx_lookup_own(struct pdx_lookup *lookup, struct pdx_image *image)
{
	if (image && pdx_vec_push(&lookup->resolver->own_images, image))
		return image;
	pdx_image_free(image);
	lookup->resolver->out_of_memory = true;
	return NULL;
}

/* One path may stand for several files, so the name also holds what tells them apart. */
static const char *packed_directory(struct pdx_lookup *lookup)
{
	const struct pdx_dso *dso = lookup->dso;
	const char *name = pdx_packed_name(&lookup->resolver->arena, dso->path);

	lookup->resolver->out_of_memory |= !name;
	if (!name)
		return "";
	if (lookup->binary.build_id)
		return pdx_lookup_text(lookup, "binaries/%s/%s", name, lookup->binary.build_id);
	return pdx_lookup_text(lookup, "binaries/%s/%" PRIu64 "-%" PRIu64, name, dso->inode,
			       dso->inode_generation);
}

static struct pdx_lookup *new_lookup(struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	struct pdx_lookup *lookup = pdx_arena_new(&resolver->arena, struct pdx_lookup);
	char id[PDX_BUILD_ID_TEXT_SIZE];

	if (!lookup || !pdx_vec_push(&resolver->lookups, lookup))
		return NULL;
	lookup->resolver = resolver;
	lookup->dso = dso;
	lookup->binary.index = (uint32_t)resolver->lookups.count - 1;
	lookup->binary.path = dso->path;
	lookup->binary.kernel = dso->kind >= PDX_DSO_KERNEL;
	lookup->binary.state = PDX_BINARY_MISSING;
	if (dso->build_id.size)
		lookup->binary.build_id =
			pdx_lookup_text(lookup, "%s", pdx_build_id_text(&dso->build_id, id));
	lookup->packed = packed_directory(lookup);
	return lookup;
}

/* NULL only if memory ran out. */
static struct pdx_lookup *look_up(struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	struct dso_lookup *entry = pdx_map_insert(&resolver->by_dso, &dso, NULL);

	if (!entry || entry->lookup)
		return entry ? entry->lookup : NULL;

	struct pdx_lookup *lookup = new_lookup(resolver, dso);

	if (!lookup)
		return NULL;
	entry->lookup = lookup;
	if (dso->kind == PDX_DSO_FILE || dso->kind == PDX_DSO_VDSO)
		pdx_lookup_file(lookup);
	else
		lookup->binary.problem = lookup->binary.remedy = "not found";
	lookup->binary.tried = (struct pdx_names){ lookup->tried.items, lookup->tried.count };
	return lookup;
}

/* Narrows the region to the segment that holds the address, and takes the bias from that. */
static void apply_segments(const struct pdx_elf *elf, uint64_t address, struct pdx_region *region)
{
	uint64_t offset = address - region->bias;
	const struct pdx_segment *segment = pdx_elf_segment_at(elf, offset);
	uint64_t before = 0, after = 1;

	if (segment && offset - segment->offset < segment->size) {
		before = offset - segment->offset;
		after = segment->size - before;
	}
	if (segment)
		region->bias += segment->offset - segment->address;
	region->start = address - PDX_MIN(before, address - region->start);
	region->end = address + PDX_MIN(after, region->end - address);
}

static enum pdx_status unlock(struct pdx_resolver *resolver, const struct pdx_lookup *lookup,
			      struct pdx_error *err)
{
	bool failed = !lookup || resolver->out_of_memory;

	pthread_mutex_unlock(&resolver->lock);
	return failed ? pdx_fail_memory(err) : PDX_OK;
}

enum pdx_status pdx_resolver_region(struct pdx_resolver *resolver, const struct pdx_task *task,
				    uint64_t address, uint64_t time, struct pdx_region *region,
				    struct pdx_error *err)
{
	struct pdx_mapping mapping;

	if (!pdx_machine_mapping(resolver->machine, task, address, time, &mapping)) {
		*region = (struct pdx_region){ .start = address,
					       .end = address + 1,
					       .since = time,
					       .until = time == PDX_NO_TIME ? time : time + 1 };
		return PDX_OK;
	}
	*region = (struct pdx_region){ .start = mapping.start,
				       .end = mapping.end,
				       .since = mapping.since,
				       .until = mapping.until,
				       .bias = mapping.start - mapping.file_offset };
	pthread_mutex_lock(&resolver->lock);

	struct pdx_lookup *lookup = look_up(resolver, mapping.dso);

	if (lookup) {
		region->binary = &lookup->binary;
		if (lookup->elf_image)
			apply_segments(pdx_elf_image_file(lookup->elf_image), address, region);
		else if (mapping.dso->kind >= PDX_DSO_ANONYMOUS)
			region->bias = 0;
	}
	return unlock(resolver, lookup, err);
}

enum pdx_status pdx_resolver_find(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				  const struct pdx_binary **binary, struct pdx_error *err)
{
	pthread_mutex_lock(&resolver->lock);

	struct pdx_lookup *lookup = look_up(resolver, dso);

	*binary = lookup ? &lookup->binary : NULL;
	return unlock(resolver, lookup, err);
}

size_t pdx_resolver_binary_count(struct pdx_resolver *resolver)
{
	pthread_mutex_lock(&resolver->lock);

	size_t count = resolver->lookups.count;

	pthread_mutex_unlock(&resolver->lock);
	return count;
}

const struct pdx_binary *pdx_resolver_binary_at(struct pdx_resolver *resolver, size_t index)
{
	pthread_mutex_lock(&resolver->lock);

	const struct pdx_binary *binary = &resolver->lookups.items[index]->binary;

	pthread_mutex_unlock(&resolver->lock);
	return binary;
}

enum pdx_status pdx_resolver_evidence(struct pdx_resolver *resolver,
				      const struct pdx_binary *binary, pdx_evidence_fn *take,
				      void *context, struct pdx_error *err)
{
	pthread_mutex_lock(&resolver->lock);

	struct pdx_lookup *lookup = resolver->lookups.items[binary->index];
	struct pdx_evidence mark = { .name = pdx_lookup_text(lookup, "%s/" PDX_PACKED_UNVERIFIED,
							     lookup->packed),
				     .bytes = "",
				     .role = "mark" };

	PDX_TRY(unlock(resolver, lookup, err));
	if (binary->state == PDX_BINARY_UNVERIFIED)
		PDX_TRY(take(context, &mark, err));
	if (lookup->elf_image)
		PDX_TRY(pdx_elf_image_evidence(lookup->elf_image, lookup->packed, take, context,
					       err));
	return PDX_OK;
}
