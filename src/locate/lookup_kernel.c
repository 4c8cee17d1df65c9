/* Finding the kernel and its modules: names from kallsyms or ELF, code from kcore or vmlinux. */
#include <inttypes.h>

#include "arch/bits.h"
#include "capture/bpf.h"
#include "image/kernel/image.h"
#include "locate/boot.h"

#define PACKED_KCORE "kcore"
#define PACKED_PREFERENCE "kernel/prefer-kallsyms" /* empty: names come from there, not vmlinux */
#define NAME_REMEDY \
	"run pdx pack as root on the recording host before it reboots, or give that boot's " \
	"/proc/kallsyms with --kallsyms FILE, or the kernel with --vmlinux FILE"

static void list_vmlinux_candidates(struct pdx_lookup *lookup, struct pdx_candidates *candidates)
{
	static const char *const patterns[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
	};
	struct pdx_resolver *resolver = lookup->resolver;
	const char *release = resolver->capture->os_release;
	struct pdx_wanted wanted = { lookup->dso->path, lookup->binary.build_id, lookup->packed,
				     NULL };

	if (resolver->roots.search->vmlinux) {
		pdx_candidates_add(candidates, PDX_FROM_USER, false, "%s",
				   resolver->roots.search->vmlinux);
		return;
	}
	pdx_candidates_add_elf(candidates, &wanted);
	/* Without a build id, nothing ties a file of this host to the capture. */
	if (!release || (!wanted.build_id && pdx_roots_use_host(&resolver->roots)))
		return;
	for (size_t i = 0; i < PDX_COUNT(patterns); i++)
		pdx_candidates_add_rooted(candidates,
					  pdx_resolver_text(resolver, "%s%s%s", patterns[i][0],
							    release, patterns[i][1]));
	pdx_candidates_add_rooted(candidates, "/boot/vmlinux");
}

/* Sets the bias of the vmlinux that was found. Returns why that is refused, or NULL. */
static const char *place_vmlinux(struct pdx_lookup *lookup)
{
	const struct pdx_dso *dso = lookup->dso;
	struct pdx_kernel_ends ends = { 0 };
	uint64_t linked;

	if (!pdx_elf_image_address_of(lookup->elf_image, dso->reference_symbol, &linked))
		return pdx_resolver_text(lookup->resolver,
					 "it lacks the symbol %s, which tells where it ran",
					 dso->reference_symbol);
	lookup->bias = dso->reference_address - linked;
	if (dso->build_id.size)
		return NULL;
	pdx_elf_image_address_of(lookup->elf_image, "_etext", &ends.text);
	pdx_elf_image_address_of(lookup->elf_image, "_edata", &ends.data);
	return pdx_kernel_extent_mismatch(lookup->resolver, dso, ends, lookup->bias);
}

/* Returns why the file found is unverified, or NULL. */
static const char *find_vmlinux(struct pdx_lookup *lookup)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct pdx_candidates candidates = { .roots = &resolver->roots };
	const struct pdx_dso *dso = lookup->dso;

	list_vmlinux_candidates(lookup, &candidates);

	const char *doubt = pdx_lookup_elf(lookup, &candidates, !resolver->roots.search->vmlinux);

	pdx_candidates_fini(&candidates);
	if (!lookup->elf_image)
		return NULL;
	if (!dso->reference_address)
		return "the capture does not say where the kernel was";

	const char *wrong = place_vmlinux(lookup);

	if (!wrong)
		return doubt;
	resolver->out_of_memory |= lookup->elf_image->out_of_memory;
	pdx_trail_refuse(resolver, &lookup->trail, lookup->binary.found_at, wrong);
	if (!dso->build_id.size)
		lookup->binary.build_id = NULL;
	lookup->bias = 0;
	lookup->elf_image = NULL;
	lookup->binary.found_at = NULL;
	return NULL;
}

/* A copy of kcore holds all of the kernel's text, so one that ends sooner is of another kernel. */
static enum pdx_status check_kcore_extent(const struct pdx_lookup *lookup,
					  const struct pdx_boot *boot, struct pdx_error *err)
{
	struct pdx_kernel_ends ends;

	if (lookup->dso->kind != PDX_DSO_KERNEL || !boot->kallsyms ||
	    pdx_equal(lookup->kcore.path, PDX_HOST_KCORE))
		return PDX_OK;
	PDX_TRY(pdx_kallsyms_ends(boot->kallsyms, &ends, err));
	if (ends.text && lookup->kcore.segment_end < ends.text + boot->shift)
		return pdx_fail(err, PDX_MALFORMED,
				"it is of another kernel: its code ends at 0x%" PRIx64
				", before _etext (0x%" PRIx64 ")",
				lookup->kcore.segment_end, ends.text + boot->shift);
	return PDX_OK;
}

static enum pdx_status try_kcore(struct pdx_lookup *lookup, const struct pdx_boot *boot,
				 const struct pdx_candidate *candidate, struct pdx_error *err)
{
	const struct pdx_dso *dso = lookup->dso;

	PDX_TRY(pdx_kcore_find(candidate->path, dso->start,
			       dso->start + PDX_MIN(dso->size, UINT64_MAX - dso->start),
			       &lookup->kcore, err));
	return candidate->origin == PDX_FROM_BUNDLE ? PDX_OK
						    : check_kcore_extent(lookup, boot, err);
}

/* Afterwards, the trail's obstacle is that of kcore. */
static void find_kcore(struct pdx_lookup *lookup, const struct pdx_boot *boot)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct pdx_candidate candidates[] = { { NULL, PDX_FROM_BUNDLE, true },
					      { boot->kcore_path, PDX_FROM_HOST, false } };
	struct pdx_error err;

	if (resolver->roots.bundle)
		candidates[0].path = pdx_resolver_text(resolver, "%s/%s/" PACKED_KCORE,
						       resolver->roots.bundle, lookup->packed);
	lookup->trail.obstacle = (struct pdx_obstacle){ 0 };
	for (size_t i = 0; i < PDX_COUNT(candidates) && !lookup->kcore.size; i++) {
		if (candidates[i].path && try_kcore(lookup, boot, &candidates[i], &err) != PDX_OK) {
			lookup->kcore.size = 0;
			pdx_trail_fail(resolver, &lookup->trail, &candidates[i], &err);
		}
	}
}

static void finish(struct pdx_lookup *lookup, struct pdx_kernel_parts parts, const char *doubt)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct pdx_binary *binary = &lookup->binary;

	if (lookup->uses_kallsyms) {
		parts.kallsyms = resolver->boot->kallsyms;
		parts.kallsyms_shift = resolver->boot->shift;
		doubt = doubt ? doubt : resolver->boot->doubt;
		if (!binary->found_at)
			binary->found_at = pdx_resolver_shown(resolver, resolver->boot->path);
	}
	parts.bits = resolver->capture->arch ? pdx_bits_of_arch(resolver->capture->arch) : 64;
	parts.bias = lookup->bias;
	parts.elf = lookup->elf_image;
	parts.kcore = lookup->kcore;
	binary->image = pdx_resolver_own(resolver, pdx_kernel_image_new(&parts));
	binary->state = doubt ? PDX_BINARY_UNVERIFIED : PDX_BINARY_VERIFIED;
	binary->has_symbols = true;
	binary->has_code = parts.kcore.size || parts.only_code ||
			   (parts.elf && pdx_image_elf(parts.elf)->has_code);
	if (doubt) {
		binary->problem = doubt;
		binary->remedy =
			"record as root and with build ids, so that pdx can check the kernel";
	} else if (!binary->has_code) {
		binary->problem = "only its symbols were found, not its code";
		binary->remedy = lookup->dso->kind == PDX_DSO_KERNEL
					 ? "record with perf record --kcore, or give --vmlinux FILE"
					 : "record with perf record --kcore";
		if (lookup->trail.obstacle.line)
			binary->problem =
				pdx_resolver_text(resolver, "%s: cannot use %s", binary->problem,
						  lookup->trail.obstacle.line);
	}
}

static void give_up(struct pdx_lookup *lookup, const struct pdx_boot *boot, const char *remedy)
{
	/* What is wrong with kallsyms says more than a vmlinux of some other build. */
	if (boot->trail.refusal && !lookup->resolver->roots.search->vmlinux)
		lookup->trail.refusal = boot->trail.refusal;
	if (boot->trail.obstacle.line && !lookup->resolver->roots.search->vmlinux)
		lookup->trail.obstacle = boot->trail.obstacle;
	pdx_trail_join(lookup->resolver, &lookup->trail, &boot->trail);
	/*
	 * The remedies of other files do not apply: a copy is given with --kallsyms or --vmlinux.
	 */
	lookup->trail.obstacle.remedy = NULL;
	pdx_lookup_give_up(lookup, remedy);
}

static void look_up_kernel(struct pdx_lookup *lookup, const struct pdx_boot *boot)
{
	const struct pdx_search *search = lookup->resolver->roots.search;
	const char *doubt = NULL;

	/* Falling back from a file that the user named would hide that it is wrong. */
	if (search->vmlinux || !search->kallsyms || boot->kallsyms)
		doubt = find_vmlinux(lookup);
	if (search->kallsyms ||
	    (!search->vmlinux && pdx_resolver_has_packed(lookup->resolver, PACKED_PREFERENCE)))
		lookup->uses_kallsyms = boot->kallsyms;
	else
		lookup->uses_kallsyms =
			boot->kallsyms && !search->vmlinux && (!lookup->elf_image || doubt);
	if (!lookup->elf_image && !lookup->uses_kallsyms) {
		give_up(lookup, boot, NAME_REMEDY);
		return;
	}
	pdx_trail_append(lookup->resolver, &lookup->trail, pdx_trail_lines(&boot->trail), NULL);
	find_kcore(lookup, boot);
	finish(lookup, (struct pdx_kernel_parts){ 0 }, doubt);
}

/* kallsyms calls both "/lib/modules/.../snd-hda.ko.xz" and "[snd_hda]" snd_hda. */
static const char *module_name(struct pdx_lookup *lookup)
{
	const char *base = pdx_base_name(lookup->dso->path);

	base += base[0] == '[';

	char *name = pdx_arena_copy(&lookup->resolver->arena, base, strcspn(base, ".]"));

	for (char *dash = name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	lookup->resolver->out_of_memory |= !name;
	return name ? name : "";
}

/* A module moves each time it is loaded, even where the kernel does not. */
static bool lists_module(struct pdx_lookup *lookup, const struct pdx_boot *boot, const char *name)
{
	enum { PAGE = 4096 };
	uint64_t first;

	if (!boot->kallsyms)
		return false;
	if (!pdx_kallsyms_first_function(boot->kallsyms, name, &first)) {
		lookup->resolver->out_of_memory |= pdx_kallsyms_out_of_memory(boot->kallsyms);
		pdx_trail_add(lookup->resolver, &lookup->trail, boot->path, "it lacks the module");
		return false;
	}
	if (!boot->shift && first - lookup->dso->start < PAGE)
		return true;
	pdx_trail_refuse(
		lookup->resolver, &lookup->trail, boot->path,
		pdx_resolver_text(lookup->resolver,
				  "it is from another boot or loading: it has the module at "
				  "0x%" PRIx64 ", not at the recorded 0x%" PRIx64,
				  first, lookup->dso->start));
	return false;
}

static void look_up_module(struct pdx_lookup *lookup, const struct pdx_boot *boot)
{
	struct pdx_kernel_parts parts = { .module = module_name(lookup) };
	const char *doubt = NULL;

	lookup->uses_kallsyms = *parts.module && lists_module(lookup, boot, parts.module);
	if (lookup->uses_kallsyms)
		find_kcore(lookup, boot);
	else
		doubt = pdx_lookup_recorded_elf(lookup);
	if (lookup->elf_image)
		lookup->bias = lookup->dso->start;
	if (lookup->uses_kallsyms || lookup->elf_image)
		finish(lookup, parts, doubt);
	else
		give_up(lookup, boot,
			"run pdx pack as root on the recording host before it reboots, or give that "
			"boot's /proc/kallsyms with --kallsyms FILE");
}

/* A BPF program gets no code from kcore, where its address may have been reused. */
static void look_up_kernel_symbol(struct pdx_lookup *lookup)
{
	const struct pdx_dso *dso = lookup->dso;
	struct pdx_kernel_parts parts = {
		.only_symbol = { .name = dso->path, .start = dso->start, .size = dso->size },
		.only_code = pdx_capture_bpf_code(pdx_machine_capture(lookup->resolver->machine),
						  dso->path, dso->start, dso->size),
	};

	lookup->binary.found_at = "the capture";
	finish(lookup, parts, NULL);
	if (!parts.only_code)
		lookup->binary.remedy =
			"perf keeps the code of BPF programs if it records as root, "
			"to a file, and without --no-bpf-event";
}

void pdx_lookup_kernel(struct pdx_lookup *lookup)
{
	if (lookup->dso->kind == PDX_DSO_KERNEL_SYMBOL) {
		look_up_kernel_symbol(lookup);
		return;
	}

	const struct pdx_boot *boot = pdx_resolver_boot(lookup->resolver);

	if (boot)
		(lookup->dso->kind == PDX_DSO_KERNEL ? look_up_kernel : look_up_module)(lookup,
											boot);
}

static enum pdx_status kallsyms_evidence(struct pdx_boot *boot,
					 const struct pdx_evidence_sink *sink,
					 struct pdx_error *err)
{
	if (!boot->copy.used) {
		boot->copy = pdx_out_to_memory();
		PDX_TRY(pdx_kallsyms_copy(boot->kallsyms, &boot->copy, err));
	}

	struct pdx_evidence file = { PDX_PACKED_KALLSYMS, NULL, boot->copy.bytes, boot->copy.used,
				     "kallsyms" };

	return sink->take(sink->context, &file, err);
}

enum pdx_status pdx_kernel_evidence(struct pdx_lookup *lookup, const struct pdx_evidence_sink *sink,
				    struct pdx_error *err)
{
	struct pdx_boot *boot = lookup->resolver->boot;
	uint8_t *bytes;

	if (lookup->uses_kallsyms)
		PDX_TRY(kallsyms_evidence(boot, sink, err));
	if (lookup->uses_kallsyms && lookup->elf_image)
		PDX_TRY(pdx_mark_evidence(sink, PACKED_PREFERENCE, "", err));
	if (!lookup->kcore.size)
		return PDX_OK;
	PDX_TRY(pdx_kcore_extract(&lookup->kcore, &bytes, err));

	struct pdx_evidence file = {
		.name = pdx_resolver_text(lookup->resolver, "%s/" PACKED_KCORE, lookup->packed),
		.bytes = bytes,
		.size = PDX_KCORE_HEADER_SIZE + lookup->kcore.size,
		.role = "kcore",
	};
	enum pdx_status status = sink->take(sink->context, &file, err);

	free(bytes);
	return status;
}
