/* Finding the ELF file behind a mapping, and deciding whether it is the recorded one. */
#include "locate/debuginfod.h"
#include "locate/host.h"
#include "locate/lookup.h"

#define OWN_VDSO "this host's vdso"
#define BUILD_ID_REMEDY "record with build ids: perf record --buildid-mmap"
#define SEVERAL_FILES "several files had this path, and the capture has the build id of only one"

/* The best file so far. */
struct choice {
	struct pdx_elf *elf;
	const char *path;  /* NULL for this host's vdso */
	const char *doubt; /* NULL if it is verified */
};

static bool is_newer_than_capture(const struct pdx_lookup *lookup, const struct stat *file)
{
	struct stat capture;

	if (stat(lookup->resolver->capture->path, &capture) != 0 || !S_ISREG(capture.st_mode))
		return false;
	if (file->st_mtim.tv_sec != capture.st_mtim.tv_sec)
		return file->st_mtim.tv_sec > capture.st_mtim.tv_sec;
	/* Archives keep only whole seconds. */
	return capture.st_mtim.tv_nsec && file->st_mtim.tv_nsec > capture.st_mtim.tv_nsec;
}

static bool is_packed_unverified(struct pdx_lookup *lookup)
{
	return pdx_resolver_has_packed(
		lookup->resolver,
		pdx_resolver_text(lookup->resolver, "%s/" PDX_PACKED_UNVERIFIED, lookup->packed));
}

/* Says nothing of the architectures that pdx does not know by name. */
static const char *architecture_mismatch(struct pdx_resolver *resolver, const struct pdx_elf *elf)
{
	static const struct {
		const char *prefix;
		uint16_t wide, narrow;
	} families[] = {
		{ "x86", EM_X86_64, EM_386 },	 { "i386", EM_X86_64, EM_386 },
		{ "i686", EM_X86_64, EM_386 },	 { "aarch64", EM_AARCH64, EM_ARM },
		{ "arm", EM_AARCH64, EM_ARM },	 { "ppc", EM_PPC64, EM_PPC },
		{ "riscv", EM_RISCV, EM_RISCV }, { "s390", EM_S390, EM_S390 },
	};
	const char *arch = resolver->capture->arch;
	unsigned machine = elf->header.e_machine;

	for (size_t i = 0; arch && i < PDX_COUNT(families); i++)
		if (pdx_starts_with(arch, families[i].prefix) && machine != families[i].wide &&
		    machine != families[i].narrow)
			return pdx_resolver_text(
				resolver, "it is for another architecture than the recorded %s",
				arch);
	return NULL;
}

static bool is_contested(const struct pdx_lookup *lookup)
{
	return lookup->identity.namesakes || lookup->identity.claim == PDX_CLAIM_DENIED;
}

/* Why the dso's own file is not as it was when it was mapped, or NULL. */
static const char *change_since(const struct pdx_lookup *lookup, const struct pdx_elf *elf)
{
	if (lookup->identity.overwritten)
		return "it has the recorded inode, but was overwritten after it was mapped";
	if (is_newer_than_capture(lookup, &elf->file.status))
		return "it has the recorded inode, but was changed after the capture was written";
	return NULL;
}

/* A file that the user gave for a path that had several. Returns as judge() does. */
static const char *judge_contested(struct pdx_lookup *lookup, const struct pdx_candidate *candidate,
				   struct choice *offer)
{
	const struct pdx_identity *identity = &lookup->identity;
	const struct pdx_elf *elf = offer->elf;
	const struct pdx_dso *was = pdx_namesake_at(identity, candidate->path, &elf->file.status);

	if (was && !pdx_dso_is_same_file(was, lookup->dso))
		return "it is another of the files that had this path";
	if (!pdx_inode_mismatch(lookup->resolver, lookup->dso, candidate->path,
				&elf->file.status)) {
		offer->doubt = NULL;
		return change_since(lookup, elf);
	}
	if ((identity->namesakes || identity->overwritten) && identity->listed.size &&
	    pdx_build_id_equal(&identity->listed, &elf->build_id))
		return "it has the build id that perf took from another file at this path";
	return NULL;
}

/* Returns why the file is refused, or NULL. Sets offer->doubt if it cannot be verified. */
static const char *judge(struct pdx_lookup *lookup, const struct pdx_candidate *candidate,
			 struct choice *offer)
{
	const struct pdx_elf *elf = offer->elf;
	const char *foreign = architecture_mismatch(lookup->resolver, elf);

	if (lookup->dso->build_id.size) {
		if (lookup->identity.claim == PDX_CLAIM_LIKELY)
			offer->doubt = SEVERAL_FILES;
		if (pdx_build_id_equal(&lookup->dso->build_id, &elf->build_id))
			return NULL;
		if (foreign)
			return foreign;
		return pdx_resolver_text(lookup->resolver, "it has %s%s, not the recorded %s",
					 elf->build_id.size ? "build id " : "no build id",
					 elf->id_text, lookup->binary.build_id);
	}
	if (candidate->origin == PDX_FROM_HOST) {
		const char *wrong = pdx_inode_mismatch(lookup->resolver, lookup->dso,
						       candidate->path, &elf->file.status);

		return wrong ? wrong : change_since(lookup, elf);
	}
	if (candidate->origin != PDX_FROM_BUNDLE || is_packed_unverified(lookup))
		offer->doubt = lookup->identity.listed.size ? SEVERAL_FILES
							    : "the capture has no build id for it";
	if (offer->doubt && foreign)
		return foreign;
	return candidate->origin == PDX_FROM_USER && is_contested(lookup)
		       ? judge_contested(lookup, candidate, offer)
		       : NULL;
}

/* A whole binary beats a damaged one, which beats a debug file. */
static int worth(const struct pdx_elf *elf)
{
	if (!elf)
		return 0;
	if (!elf->has_code)
		return 1;
	return elf->cut_short ? 2 : 3;
}

static bool is_settled(const struct choice *choice)
{
	return choice->elf && choice->elf->has_code && !choice->elf->cut_short;
}

static void consider(struct pdx_lookup *lookup, const struct pdx_candidate *candidate,
		     struct choice *choice)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct choice offer = { 0 };
	struct pdx_error err;

	if (pdx_elf_open(&offer.elf, candidate->path, &err) != PDX_OK) {
		pdx_trail_fail(resolver, &lookup->trail, candidate, &err);
		return;
	}

	const char *wrong = judge(lookup, candidate, &offer);

	if (wrong) {
		pdx_trail_refuse(resolver, &lookup->trail, candidate->path, wrong);
	} else if (!offer.elf->segments.count && lookup->dso->kind != PDX_DSO_MODULE) {
		pdx_error_set(&err, PDX_MALFORMED, PDX_NO_OFFSET, "it has no segment to load");
		pdx_trail_fail(resolver, &lookup->trail, candidate, &err);
	} else if (worth(offer.elf) > worth(choice->elf)) {
		offer.path = pdx_resolver_text(resolver, "%s", candidate->path);
		pdx_elf_close(choice->elf);
		*choice = offer;
		return;
	}
	pdx_elf_close(offer.elf);
}

static void consider_fetched(struct pdx_lookup *lookup, enum pdx_fetch what, struct choice *choice)
{
	struct pdx_candidate candidate = { .origin = PDX_FROM_CACHE };
	struct pdx_error err;

	if (pdx_debuginfod_fetch(what, lookup->binary.build_id, &lookup->resolver->arena,
				 &candidate.path, &err) == PDX_OK) {
		consider(lookup, &candidate, choice);
		return;
	}
	lookup->resolver->out_of_memory |= err.status == PDX_NO_MEMORY;
	pdx_trail_add(lookup->resolver, &lookup->trail, "debuginfod", err.message);
	if (err.status != PDX_NOT_FOUND)
		lookup->fetch_failure = pdx_resolver_text(lookup->resolver, "%s", err.message);
}

/* NULL if this process's vdso is the recorded one. */
static const char *vdso_mismatch(struct pdx_lookup *lookup, const struct pdx_elf *own)
{
	const struct pdx_dso *dso = lookup->dso;

	if (dso->build_id.size)
		return pdx_build_id_equal(&dso->build_id, &own->build_id)
			       ? NULL
			       : "it has another build id";
	return pdx_host_kernel_mismatch(lookup->resolver->capture, lookup->resolver->machine);
}

static void consider_own_vdso(struct pdx_lookup *lookup, struct choice *choice)
{
	struct choice offer = { 0 };
	struct pdx_error err;
	size_t size;
	const void *bytes = pdx_host_vdso(&size);

	if (!bytes)
		return;
	if (pdx_elf_from_memory(&offer.elf, bytes, size, &err) != PDX_OK) {
		lookup->resolver->out_of_memory |= err.status == PDX_NO_MEMORY;
		return;
	}

	const char *wrong = vdso_mismatch(lookup, offer.elf);

	if (wrong) {
		pdx_trail_refuse(lookup->resolver, &lookup->trail, OWN_VDSO, wrong);
		pdx_elf_close(offer.elf);
	} else {
		pdx_elf_close(choice->elf);
		*choice = offer;
	}
}

/* A bundle's files are removed when its capture is closed, so their images are not shared. */
static struct pdx_image *make_image(struct pdx_lookup *lookup, const struct choice *choice)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct pdx_elf_source source = { &resolver->roots, lookup->dso->path, choice->path,
					 lookup->packed, pdx_images_awake(resolver->images) };
	struct pdx_shared_image *shared;
	struct pdx_image *image = NULL;
	struct pdx_error err;

	if (resolver->roots.bundle) {
		(void)pdx_elf_image_new(&image, choice->elf, &source, &err);
		return pdx_resolver_own(resolver, image);
	}
	if (pdx_images_borrow(resolver->images, choice->elf, &source, &shared, &err) == PDX_OK) {
		if (pdx_vec_push(&resolver->shared_images, shared))
			return pdx_shared_image(shared);
		pdx_images_give_back(resolver->images, &shared, 1);
	}
	resolver->out_of_memory = true;
	return NULL;
}

const char *pdx_lookup_elf(struct pdx_lookup *lookup, const struct pdx_candidates *candidates,
			   bool may_fetch)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct choice choice = { 0 };

	resolver->out_of_memory |= candidates->out_of_memory;
	pdx_vec_each (candidate, &candidates->list)
		if (!is_settled(&choice))
			consider(lookup, candidate, &choice);
	if (lookup->dso->kind == PDX_DSO_VDSO && !is_settled(&choice))
		consider_own_vdso(lookup, &choice);
	may_fetch &= resolver->roots.search->debuginfod && lookup->binary.build_id;
	if (may_fetch && !is_settled(&choice))
		consider_fetched(lookup, PDX_FETCH_BINARY, &choice);
	if (may_fetch && !choice.elf)
		consider_fetched(lookup, PDX_FETCH_DEBUG_FILE, &choice);
	if (!choice.elf)
		return NULL;
	if (!lookup->binary.build_id && choice.elf->build_id.size)
		lookup->binary.build_id = pdx_resolver_text(resolver, "%.40s", choice.elf->id_text);
	lookup->binary.found_at =
		choice.path ? pdx_resolver_shown(resolver, choice.path) : OWN_VDSO;
	lookup->elf_image = make_image(lookup, &choice);
	return choice.doubt;
}

static void explain_presence(struct pdx_lookup *lookup, const char *doubt)
{
	struct pdx_binary *binary = &lookup->binary;
	const struct pdx_elf *elf = pdx_image_elf(binary->image);
	struct pdx_names tried;

	binary->state = doubt ? PDX_BINARY_UNVERIFIED : PDX_BINARY_VERIFIED;
	binary->has_code = elf->has_code;
	binary->has_symbols = pdx_elf_image_has_symbols(binary->image, &tried);
	pdx_trail_append(lookup->resolver, &lookup->trail, tried, NULL);
	if (doubt) {
		binary->problem = doubt;
		binary->remedy = BUILD_ID_REMEDY;
	} else if (!elf->has_code || elf->cut_short) {
		binary->problem = elf->has_code
					  ? "the file is cut short"
					  : "only its debug file was found, which has no code";
		binary->remedy = "give the whole binary with --symfs DIR or --buildid-dir DIR";
	} else if (!binary->has_symbols && pdx_elf_image_unreadable_debug_file(binary->image)) {
		binary->problem = pdx_elf_image_unreadable_debug_file(binary->image);
		binary->remedy = "replace that file, or make it readable";
	} else if (!binary->has_symbols) {
		binary->problem = "it is stripped, so only exported functions have names";
		binary->remedy = "install its debug package, or use --debuginfod";
	}
}

static const char *remedy_for(const struct pdx_lookup *lookup)
{
	const char *obstacle = lookup->trail.refusal ? NULL : lookup->trail.obstacle.line;

	/* perf finds no build id in a PE file or an APK, so this is probably the file that ran. */
	if (obstacle && !lookup->binary.build_id && pdx_ends_with(obstacle, "not an ELF file"))
		return "pdx reads only ELF files; if the one that ran was ELF, give it with "
		       "--symfs DIR";
	if (lookup->identity.claim == PDX_CLAIM_DENIED)
		return "give the file that ran with --symfs DIR, or record with perf record "
		       "--buildid-mmap";
	if (lookup->binary.build_id)
		return "run pdx pack on the recording host, or give the recorded build with "
		       "--symfs DIR, --buildid-dir DIR or --debuginfod";
	if (lookup->dso->kind == PDX_DSO_VDSO)
		return "run pdx pack on the recording host, or give a copy as DIR/[vdso] with --symfs DIR";
	return "run pdx pack on the recording host, or give the recorded file with --symfs DIR "
	       "(--symfs / trusts this host's files)";
}

const char *pdx_lookup_recorded_elf(struct pdx_lookup *lookup)
{
	struct pdx_candidates candidates = { .roots = &lookup->resolver->roots };
	struct pdx_wanted wanted = { lookup->dso->path, lookup->binary.build_id, lookup->packed,
				     NULL };

	pdx_candidates_add_elf(&candidates, &wanted);

	const char *doubt = pdx_lookup_elf(lookup, &candidates, true);

	pdx_candidates_fini(&candidates);
	return doubt;
}

void pdx_lookup_file(struct pdx_lookup *lookup)
{
	const char *doubt = pdx_lookup_recorded_elf(lookup);

	lookup->binary.image = lookup->elf_image;
	if (lookup->elf_image) {
		explain_presence(lookup, doubt);
		return;
	}
	pdx_lookup_give_up(lookup, remedy_for(lookup));
	if (lookup->identity.claim == PDX_CLAIM_DENIED && lookup->identity.listed.size)
		lookup->binary.problem = pdx_resolver_text(lookup->resolver, SEVERAL_FILES ": %s",
							   lookup->binary.problem);
}

void pdx_lookup_review(struct pdx_lookup *lookup)
{
	if (lookup->binary.state != PDX_BINARY_VERIFIED || !lookup->identity.unchecked ||
	    !pdx_has_namesake(lookup->resolver->machine, lookup->dso))
		return;
	lookup->binary.state = PDX_BINARY_UNVERIFIED;
	lookup->binary.problem = SEVERAL_FILES;
	lookup->binary.remedy = BUILD_ID_REMEDY;
}
