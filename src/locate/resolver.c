#include "locate/boot.h"
#include "locate/lookup.h"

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

	if (!made || !(made->disassembler = pdx_disassembler_new())) {
		free(made);
		return pdx_fail_memory(err);
	}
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
		pdx_vec_fini(&(*lookup)->trail.lines);
	pdx_disassembler_free(resolver->disassembler);
	pdx_boot_fini(resolver->boot);
	pdx_look_ahead_free(resolver->ahead);
	pdx_jit_index_free(resolver->jit_index);
	pdx_poke_index_free(resolver->poke_index);
	pdx_map_fini(&resolver->variants);
	pdx_vec_fini(&resolver->own_images);
	pdx_images_give_back(resolver->images, resolver->shared_images.items,
			     resolver->shared_images.count);
	pdx_vec_fini(&resolver->shared_images);
	pdx_vec_fini(&resolver->lookups);
	pdx_map_fini(&resolver->by_dso);
	pdx_arena_fini(&resolver->arena);
	pthread_mutex_destroy(&resolver->lock);
	free(resolver);
}

/* These yield NULL only if memory ran out. */
static struct pdx_lookup *search_for(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				     struct pdx_identity identity)
{
	struct pdx_lookup *lookup = pdx_lookup_new(resolver, dso, identity);

	if (!lookup)
		return NULL;
	if (lookup->binary.kernel)
		pdx_lookup_kernel(lookup);
	else if (dso->kind == PDX_DSO_ANONYMOUS)
		pdx_lookup_jit(lookup);
	else
		pdx_lookup_file(lookup);
	lookup->binary.tried = pdx_trail_lines(&lookup->trail);
	return lookup;
}

static struct pdx_lookup *look_up(struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	struct dso_lookup *entry = pdx_map_insert(&resolver->by_dso, &dso, NULL);

	if (entry && !entry->lookup)
		entry->lookup = search_for(resolver, dso, pdx_identity_of(resolver, dso));
	return entry ? entry->lookup : NULL;
}

static struct pdx_lookup *look_up_mapped(struct pdx_resolver *resolver,
					 const struct pdx_mapping *mapping)
{
	struct pdx_lookup *lookup = look_up(resolver, mapping->dso);

	if (!lookup || mapping->since >= lookup->identity.overwritten_at)
		return lookup;
	if (!lookup->before_overwriting)
		lookup->before_overwriting =
			search_for(resolver, mapping->dso,
				   (struct pdx_identity){ .claim = PDX_CLAIM_DENIED,
							  .listed = lookup->identity.listed,
							  .overwritten = true });
	return lookup->before_overwriting;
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

static void apply_kernel(struct pdx_lookup *lookup, uint64_t address, uint64_t time,
			 struct pdx_region *region)
{
	/* x86 maps the kernel's entry code again for each CPU, with the original as its offset. */
	bool alias = lookup->dso->kind == PDX_DSO_KERNEL && region->bias;

	region->bias = lookup->bias + (alias ? region->bias : 0);
	if (!alias && lookup->binary.image &&
	    (lookup->binary.has_code || lookup->dso->kind == PDX_DSO_KERNEL_SYMBOL))
		pdx_poked_region(lookup, address, time, region);
}

/* Without build ids, the vdso of 32-bit processes is one dso with that of 64-bit ones. */
static bool is_other_vdso(const struct pdx_lookup *lookup, const struct pdx_mapping *mapping)
{
	return lookup->dso->kind == PDX_DSO_VDSO && !lookup->dso->build_id.size &&
	       lookup->elf_image && mapping->end <= UINT32_MAX &&
	       pdx_image_elf(lookup->elf_image)->header.e_ident[EI_CLASS] == ELFCLASS64;
}

static const struct pdx_binary *missing_vdso(struct pdx_lookup *wide)
{
	bool added;
	struct pdx_lookup *narrow = pdx_lookup_variant(wide, 0, 0, &added);

	if (narrow && added) {
		narrow->elf_image = NULL;
		narrow->binary = (struct pdx_binary){
			.index = narrow->binary.index,
			.path = wide->binary.path,
			.version = { wide->binary.version[0], 1 },
			.state = PDX_BINARY_MISSING,
			.problem = "the capture does not identify the vdso of 32-bit processes",
			.remedy = "record with a perf that has its helper perf-read-vdso32",
		};
	}
	return narrow ? &narrow->binary : NULL;
}

static enum pdx_status unlock(struct pdx_resolver *resolver, const struct pdx_lookup *lookup,
			      struct pdx_error *err)
{
	resolver->out_of_memory |=
		!lookup || (lookup->elf_image && lookup->elf_image->out_of_memory);

	bool failed = resolver->out_of_memory;

	pthread_mutex_unlock(&resolver->lock);
	return failed ? pdx_fail_memory(err) : PDX_OK;
}

struct pdx_disassembler *pdx_resolver_disassembler(struct pdx_resolver *resolver)
{
	return resolver->disassembler;
}

enum pdx_status pdx_resolver_status(struct pdx_resolver *resolver, struct pdx_error *err)
{
	if (!resolver)
		return PDX_OK;
	pthread_mutex_lock(&resolver->lock);

	bool failed = resolver->out_of_memory;

	pdx_vec_each (image, &resolver->own_images)
		failed |= (*image)->out_of_memory;
	pdx_vec_each (shared, &resolver->shared_images)
		failed |= pdx_shared_image(*shared)->out_of_memory;
	pthread_mutex_unlock(&resolver->lock);

	struct pdx_error cause;

	failed |= pdx_disassembler_status(resolver->disassembler, &cause) == PDX_NO_MEMORY;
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

	if (mapping.anonymous && pdx_jit_names(resolver, task->pid, address, time, region))
		mapping.dso = mapping.anonymous;

	struct pdx_lookup *lookup = look_up_mapped(resolver, &mapping);

	if (!lookup)
		return unlock(resolver, lookup, err);
	region->binary = &lookup->binary;
	if (lookup->binary.kernel) {
		apply_kernel(lookup, address, time, region);
	} else if (mapping.dso->kind == PDX_DSO_ANONYMOUS) {
		region->bias = 0;
		pdx_jit_region(lookup, task->pid, address, time, region);
	} else if (is_other_vdso(lookup, &mapping)) {
		region->binary = missing_vdso(lookup);
	} else if (lookup->elf_image) {
		apply_segments(pdx_image_elf(lookup->elf_image), address, region);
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
	if (!resolver)
		return NULL;
	pthread_mutex_lock(&resolver->lock);

	struct pdx_lookup *lookup =
		index < resolver->lookups.count ? resolver->lookups.items[index] : NULL;

	if (lookup)
		pdx_lookup_review(lookup);
	pthread_mutex_unlock(&resolver->lock);
	return lookup ? &lookup->binary : NULL;
}

static enum pdx_status list_evidence(struct pdx_lookup *lookup,
				     const struct pdx_evidence_sink *sink, struct pdx_error *err)
{
	if (lookup->jit_files)
		return pdx_jit_evidence(lookup->jit_files, sink, err);
	if (lookup->binary.kernel)
		PDX_TRY(pdx_kernel_evidence(lookup, sink, err));
	PDX_TRY(pdx_identity_evidence(lookup, sink, err));
	if (!lookup->elf_image)
		return PDX_OK;

	const char *mark =
		pdx_resolver_text(lookup->resolver, "%s/" PDX_PACKED_UNVERIFIED, lookup->packed);

	if (lookup->binary.state == PDX_BINARY_UNVERIFIED)
		PDX_TRY(pdx_mark_evidence(sink, mark, "", err));
	return pdx_elf_image_evidence(lookup->elf_image, lookup->packed, sink, err);
}

enum pdx_status pdx_resolver_evidence(struct pdx_resolver *resolver,
				      const struct pdx_binary *binary, pdx_evidence_fn *take,
				      void *context, struct pdx_error *err)
{
	pthread_mutex_lock(&resolver->lock);

	struct pdx_lookup *lookup = resolver->lookups.items[binary->index];
	enum pdx_status status =
		list_evidence(lookup, &(struct pdx_evidence_sink){ take, context }, err);

	PDX_TRY(unlock(resolver, lookup, err));
	return status;
}
