/*
 * An image answers one caller at a time, so each is a job of its own. Names are interned
 * afterwards, in the order of the sites, since their numbers must not depend on the threads.
 */
#include "profile/build/site.h"

#include "arch/insn.h"
#include "base/bisect.h"
#include "image/demangle.h"
#include "profile/build/site_nameless.h"

enum { SITES_PER_JOB = 1024 };

/* The sites of one binary. */
struct part {
	const struct pdx_binary *binary; /* NULL where nothing was mapped */
	size_t first, end;
	size_t next_of_image; /* a later part, or 0 */
	bool first_of_image;

	struct pdx_strings texts; /* those that the image does not have */
	PDX_VEC(struct pdx_frame) frames;
	uint64_t swept_from, swept_to; /* a function, and the start of an instruction in it */
};

struct site_namer {
	struct pdx_profile *profile;
	const struct pdx_image_address *addresses;
	const struct pdx_recording *recording;
	unsigned threads;
	PDX_VEC(struct part) parts;
	PDX_VEC(struct pdx_arena) insn_texts; /* for each worker */
};

static void site_namer_fini(struct site_namer *namer)
{
	pdx_vec_each (part, &namer->parts) {
		pdx_strings_fini(&part->texts);
		pdx_vec_fini(&part->frames);
	}
	pdx_vec_each (arena, &namer->insn_texts)
		pdx_arena_fini(arena);
	pdx_vec_fini(&namer->parts);
	pdx_vec_fini(&namer->insn_texts);
}

struct image_parts {
	const struct pdx_image *key;
	size_t last;
};

/* False if memory ran out. */
static bool cut_into_parts(struct site_namer *namer, size_t count)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map images = PDX_MAP(struct image_parts);
	const struct pdx_image_address *addresses = namer->addresses;

	for (size_t first = 0, end; first < count; first = end) {
		const struct pdx_binary *binary =
			pdx_resolver_binary_at(namer->recording->resolver, addresses[first].binary);
		const struct pdx_image *image = binary ? binary->image : NULL;

		end = pdx_bisect(i, first, count, addresses[i].binary == addresses[first].binary);

		struct part part = { .binary = binary, .first = first, .end = end };
		struct image_parts *known =
			pdx_map_insert(&images, (const void *)&image, &part.first_of_image);

		if (!known || !pdx_vec_push(&namer->parts, part))
			return false;
		if (!part.first_of_image)
			namer->parts.items[known->last].next_of_image = namer->parts.count - 1;
		known->last = namer->parts.count - 1;
	}
	return true;
}

static enum pdx_status name_symbol(struct part *part, unsigned details, struct pdx_site *site,
				   const struct pdx_site *previous, struct pdx_error *err)
{
	struct pdx_symbol symbol;

	if (!pdx_image_symbol(part->binary->image, site->address, &symbol))
		return PDX_OK;
	site->symbol = symbol.name;
	site->symbol_start = symbol.start;
	if (!symbol.mangled || !(details & PDX_DETAIL_FUNCTION))
		return PDX_OK;
	if (previous && previous->symbol == symbol.name) {
		site->function = previous->function;
		return PDX_OK;
	}

	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	const char *signature = pdx_demangle_signature(&arena, symbol.mangled);

	return signature ? pdx_intern_known(&part->texts, signature, &site->function, err)
			 : pdx_fail_memory(err);
}

static bool decode(struct pdx_image *image, uint64_t address, unsigned bits, struct pdx_insn *insn)
{
	size_t size = 0;
	const uint8_t *code = bits ? pdx_image_code(image, address, &size) : NULL;

	return code && pdx_insn_decode(NULL, code, size, bits, insn);
}

/*
 * Moves a site from the last byte of a call to its first. x86 cannot be read backwards, so this
 * sweeps the function from its start, or from the call found before.
 */
static bool find_call_start(struct part *part, struct pdx_site *site)
{
	struct pdx_image *image = part->binary->image;
	struct pdx_symbol function;
	struct pdx_insn insn;

	if (site->bits == PDX_BITS_ARM64) {
		site->address -= site->address % pdx_insn_alignment(site->bits);
		return true;
	}
	if (!pdx_image_symbol(image, site->address, &function))
		return false;
	if (part->swept_from != function.start || part->swept_to > site->address)
		part->swept_from = part->swept_to = function.start;
	for (; decode(image, part->swept_to, site->bits, &insn); part->swept_to += insn.length) {
		uint64_t distance = site->address - part->swept_to;

		if (distance >= insn.length)
			continue;
		if (distance + 1 != insn.length)
			return false;
		site->address = part->swept_to;
		return true;
	}
	return false;
}

static enum pdx_status name_frames(struct part *part, struct pdx_site *site, struct pdx_error *err)
{
	struct pdx_frame frames[PDX_MOST_FRAMES];

	site->frame_count = (uint32_t)pdx_image_frames(part->binary->image, site->address, frames);
	for (size_t i = 0; i < site->frame_count; i++)
		if (!pdx_vec_push(&part->frames, frames[i]))
			return pdx_fail_memory(err);
	return PDX_OK;
}

static enum pdx_status name_site(struct part *part, unsigned details, struct pdx_image_address at,
				 struct pdx_site *site, const struct pdx_site *previous,
				 struct pdx_error *err)
{
	const unsigned need_start = PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT;
	struct pdx_image *image = part->binary->image;

	site->dso = part->binary->path;
	site->kernel = part->binary->kernel;
	if (image) {
		site->has_address = true;
		site->bits = (uint8_t)(at.bits ? at.bits : pdx_image_bits(image));
		if (at.ends_call ? details & need_start && !find_call_start(part, site)
				 : site->address % pdx_insn_alignment(site->bits) != 0)
			site->bits = 0;
		if (details & PDX_DETAIL_SYMBOL)
			PDX_TRY(name_symbol(part, details, site, previous, err));
		if (details & PDX_DETAIL_FRAMES)
			PDX_TRY(name_frames(part, site, err));
	}
	return !site->symbol && site->dso && details & PDX_DETAIL_FUNCTION
		       ? pdx_site_name_nameless(site, previous, image, &part->texts, err)
		       : PDX_OK;
}

static enum pdx_status name_some(const struct site_namer *namer, struct part *part, size_t first,
				 size_t end, struct pdx_error *err)
{
	struct pdx_profile *profile = namer->profile;

	/* Clearing them one by one takes longer than all the rest. */
	memset(&profile->sites.items[first], 0, (end - first) * sizeof(struct pdx_site));
	for (size_t i = first; i < end; i++) {
		struct pdx_image_address at = namer->addresses[i];
		struct pdx_site *site = &profile->sites.items[i];

		site->address = at.address;
		site->binary = at.binary;
		if (part->binary)
			PDX_TRY(name_site(part, profile->details, at, site,
					  i > part->first ? site - 1 : NULL, err));
	}
	return PDX_OK;
}

static enum pdx_status expect_frames(const struct site_namer *namer, const struct part *part,
				     struct pdx_error *err)
{
	size_t count = part->end - part->first;
	uint64_t *addresses = calloc(count, sizeof(*addresses));

	if (!addresses)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		addresses[i] = namer->addresses[part->first + i].address;
	pdx_image_expect_frames(part->binary->image, addresses, count, namer->threads);
	free(addresses);
	return PDX_OK;
}

static enum pdx_status name_part(const struct site_namer *namer, struct part *part, bool reports,
				 struct pdx_error *err)
{
	if (namer->profile->details & PDX_DETAIL_FRAMES && part->binary && part->binary->image)
		PDX_TRY(expect_frames(namer, part, err));
	for (size_t first = part->first; first < part->end; first += SITES_PER_JOB) {
		size_t end = PDX_MIN(first + SITES_PER_JOB, part->end);

		PDX_TRY(name_some(namer, part, first, end, err));
		if (reports && first / SITES_PER_JOB != end / SITES_PER_JOB)
			pdx_progress(&namer->recording->progress, "naming", end - 1,
				     namer->profile->sites.count);
	}
	return PDX_OK;
}

/* An image keeps the first fault that it meets in its lines, so its parts go in their order. */
static enum pdx_status name_image(void *context, unsigned worker, size_t job, struct pdx_error *err)
{
	const struct site_namer *namer = context;

	if (!namer->parts.items[job].first_of_image)
		return PDX_OK;
	do
		PDX_TRY(name_part(namer, &namer->parts.items[job], !worker, err));
	while ((job = namer->parts.items[job].next_of_image));
	return PDX_OK;
}

static enum pdx_status disassemble(void *context, unsigned worker, size_t job,
				   struct pdx_error *err)
{
	const struct site_namer *namer = context;
	size_t first = job * SITES_PER_JOB;
	const struct part *part =
		namer->parts.items +
		pdx_bisect(i, 0, namer->parts.count, namer->parts.items[i].end <= first);

	for (size_t i = first; i < PDX_MIN(namer->profile->sites.count, first + SITES_PER_JOB);
	     i++) {
		struct pdx_site *site = &namer->profile->sites.items[i];
		char text[PDX_INSN_TEXT_SIZE];
		size_t size = 0;

		part += i == part->end;

		const uint8_t *code =
			site->bits ? pdx_image_code(part->binary->image, site->address, &size)
				   : NULL;

		if (code &&
		    pdx_insn_format(pdx_resolver_disassembler(namer->recording->resolver), code,
				    size, site->bits, site->address, PDX_SYNTAX_INTEL, text) &&
		    !(site->insn = pdx_arena_string(&namer->insn_texts.items[worker], text)))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

/* Neighbouring sites mostly share their names. */
struct latest_name {
	const char *given, *interned;
};

static inline enum pdx_status intern(struct pdx_profile *profile, struct latest_name *latest,
				     const char **name, struct pdx_error *err)
{
	if (*name != latest->given)
		PDX_TRY(pdx_intern_known(&profile->strings, latest->given = *name,
					 &latest->interned, err));
	*name = latest->interned;
	return PDX_OK;
}

static enum pdx_status intern_part(struct pdx_profile *profile, struct part *part,
				   struct pdx_error *err)
{
	struct latest_name symbol = { 0 }, function = { 0 }, inlined = { 0 }, file = { 0 };
	struct pdx_frame *frame = part->frames.items;
	const char *dso, *build_id;

	PDX_TRY(pdx_intern_known(&profile->strings, part->binary->path, &dso, err));
	PDX_TRY(pdx_intern_known(&profile->strings, part->binary->build_id, &build_id, err));
	if (profile->frames.count + part->frames.count > UINT32_MAX)
		return pdx_fail_memory(err);
	for (size_t i = part->first; i < part->end; i++) {
		struct pdx_site *site = &profile->sites.items[i];

		site->dso = dso;
		site->build_id = build_id;
		PDX_TRY(intern(profile, &symbol, &site->symbol, err));
		PDX_TRY(intern(profile, &function, &site->function, err));
		if (site->function == site->symbol)
			site->function = NULL;
		PDX_TRY(pdx_intern_known(&profile->strings, site->insn, &site->insn, err));
		if (site->has_address)
			site->first_frame = (uint32_t)profile->frames.count;
		for (size_t left = site->frame_count; left; left--, frame++) {
			PDX_TRY(intern(profile, &inlined, &frame->function, err));
			PDX_TRY(intern(profile, &file, &frame->file, err));
			if (!pdx_vec_push(&profile->frames, *frame))
				return pdx_fail_memory(err);
		}
	}
	return PDX_OK;
}

enum pdx_status pdx_sites_name(struct pdx_profile *profile,
			       const struct pdx_image_address *addresses, size_t count,
			       const struct pdx_counter *counter, struct pdx_error *err)
{
	PDX_CLEANUP(site_namer_fini)
	struct site_namer namer = { .profile = profile,
				    .addresses = addresses,
				    .recording = counter->recording,
				    .threads = PDX_MAX(counter->query->threads, 1) };
	unsigned threads = namer.threads;
	size_t jobs = (count + SITES_PER_JOB - 1) / SITES_PER_JOB;

	if (!pdx_vec_reserve(&profile->sites, count) || !cut_into_parts(&namer, count))
		return pdx_fail_memory(err);
	profile->sites.count = count;
	PDX_TRY(pdx_pool_run(profile->details & (PDX_DETAIL_SYMBOL | PDX_DETAIL_FRAMES) ? threads
											: 1,
			     namer.parts.count, name_image, &namer, err));
	if (profile->details & PDX_DETAIL_INSN_TEXT) {
		while (namer.insn_texts.count < PDX_MIN(threads, jobs))
			if (!pdx_vec_push(&namer.insn_texts, (struct pdx_arena){ 0 }))
				return pdx_fail_memory(err);
		PDX_TRY(pdx_pool_run(threads, jobs, disassemble, &namer, err));
	}
	pdx_vec_each (part, &namer.parts)
		if (part->binary)
			PDX_TRY(intern_part(profile, part, err));
	return PDX_OK;
}
