/*
 * Decoding the instruction of every site, in parallel. A program has few kinds of instruction, so
 * each thread lists the kinds that it meets, and only those are interned afterwards.
 */
#include "arch/insn_memo.h"
#include "profile/build/site.h"

enum { SITES_PER_JOB = 2048 };

struct kind {
	struct kind_key {
		char mnemonic[sizeof(((struct pdx_insn *)0)->mnemonic)];
		const char *category, *isa;
		uint16_t vectors, level;
		struct pdx_simd simd;
	} key;
	const char *mnemonic, *category, *isa; /* interned, once a site needs them */
};

struct decoder {
	struct pdx_map kinds;
	struct pdx_insn_memo memo;
};

struct decoding {
	struct pdx_profile *profile;
	const struct pdx_binary *const *binaries;
	struct pdx_disassembler *disassembler;
	struct decoder *decoders;
	struct found {
		uint32_t decoder;
		uint32_t kind; /* its index + 1; 0 if there is no instruction */
	} * found;	       /* for each site */
};

/* False if memory ran out. */
static bool find_kind(const struct decoding *decoding, struct decoder *decoder,
		      const struct pdx_site *site, uint32_t *found)
{
	struct pdx_image *image = decoding->binaries[site->binary]->image;
	size_t size = 0;
	const uint8_t *code = pdx_image_code(image, site->address, &size);
	struct pdx_insn insn;

	if (code && (*found = pdx_memo_find(&decoder->memo, code, size, site->bits)))
		return true;
	if (!code || !pdx_insn_decode(decoding->disassembler, code, size, site->bits, &insn))
		return true;

	struct kind_key key = { "", insn.category, insn.isa, insn.vectors, insn.level, insn.simd };

	memcpy(key.mnemonic, insn.mnemonic, sizeof(key.mnemonic));

	const struct kind *kind = pdx_map_insert(&decoder->kinds, &key, NULL);

	if (!kind)
		return false;
	*found = pdx_map_index(&decoder->kinds, kind) + 1;
	pdx_memo_add(&decoder->memo, code, size, site->bits, insn.head, *found);
	return true;
}

static enum pdx_status decode_some(void *context, unsigned worker, size_t job,
				   struct pdx_error *err)
{
	const struct decoding *decoding = context;
	size_t count = decoding->profile->sites.count;

	for (size_t i = job * SITES_PER_JOB; i < PDX_MIN(count, (job + 1) * SITES_PER_JOB); i++) {
		const struct pdx_site *site = &decoding->profile->sites.items[i];

		decoding->found[i].decoder = worker;
		if (site->bits && !find_kind(decoding, &decoding->decoders[worker], site,
					     &decoding->found[i].kind))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static enum pdx_status name_sites(const struct decoding *decoding, struct pdx_error *err)
{
	struct pdx_strings *strings = &decoding->profile->strings;
	const struct found *found = decoding->found;

	pdx_vec_each (site, &decoding->profile->sites) {
		struct found own = *found++;

		if (!own.kind)
			continue;

		struct kind *kind =
			pdx_map_at(&decoding->decoders[own.decoder].kinds, own.kind - 1);

		if (!kind->mnemonic) {
			PDX_TRY(pdx_intern_known(strings, kind->key.mnemonic, &kind->mnemonic,
						 err));
			PDX_TRY(pdx_intern_known(strings, kind->key.category, &kind->category,
						 err));
			PDX_TRY(pdx_intern_known(strings, kind->key.isa, &kind->isa, err));
		}
		site->mnemonic = kind->mnemonic;
		site->category = kind->category;
		site->isa = kind->isa;
		site->vectors = (uint8_t)kind->key.vectors;
		site->level = (uint8_t)kind->key.level;
		site->simd = kind->key.simd;
	}
	return PDX_OK;
}

enum pdx_status pdx_sites_decode(struct pdx_profile *profile,
				 const struct pdx_binary *const *binaries,
				 struct pdx_disassembler *disassembler, unsigned threads,
				 struct pdx_error *err)
{
	size_t jobs = (profile->sites.count + SITES_PER_JOB - 1) / SITES_PER_JOB;
	unsigned workers = (unsigned)PDX_MAX(PDX_MIN(threads, jobs), 1);
	struct decoding decoding = { profile, binaries, disassembler,
				     calloc(workers, sizeof(struct decoder)),
				     calloc(profile->sites.count + 1, sizeof(struct found)) };
	enum pdx_status status =
		decoding.decoders && decoding.found ? PDX_OK : pdx_fail_memory(err);

	for (unsigned i = 0; status == PDX_OK && i < workers; i++)
		decoding.decoders[i].kinds = PDX_MAP(struct kind);
	if (status == PDX_OK)
		status = pdx_pool_run(workers, jobs, decode_some, &decoding, err);
	if (status == PDX_OK)
		status = name_sites(&decoding, err);
	for (unsigned i = 0; decoding.decoders && i < workers; i++)
		pdx_map_fini(&decoding.decoders[i].kinds);
	free(decoding.decoders);
	free(decoding.found);
	return status;
}
