/*
 * Decoding the instruction of every site, in parallel. A program has few kinds of instruction, so
 * each share of the sites lists its kinds, and only those are interned afterwards.
 */
#include "image/insn.h"
#include "profile/site.h"

#define UNDECODED UINT32_MAX

enum { SITES_PER_SHARE = 4096 };

struct kind {
	struct kind_key {
		char mnemonic[sizeof(((struct pdx_insn *)0)->mnemonic)];
		const char *category, *isa;
	} key;
	const char *mnemonic, *category, *isa; /* interned */
};

struct share {
	struct pdx_site *sites;
	size_t count;
	struct pdx_map kinds;
	uint32_t kind_of[SITES_PER_SHARE];
};

struct decoding {
	const struct pdx_binary *const *binaries;
	struct share *shares;
};

static enum pdx_status decode_share(void *context, unsigned worker, size_t job,
				    struct pdx_error *err)
{
	const struct decoding *decoding = context;
	struct share *share = &decoding->shares[job];

	(void)worker;
	for (size_t i = 0; i < share->count; i++) {
		struct pdx_site *site = &share->sites[i];
		struct pdx_insn insn;

		share->kind_of[i] = UNDECODED;
		if (!site->bits || !pdx_decode_at(decoding->binaries[site->binary]->image,
						  site->address, site->bits, &insn))
			continue;

		struct kind_key key = { .category = insn.category, .isa = insn.isa };

		memcpy(key.mnemonic, insn.mnemonic, sizeof(key.mnemonic));

		const struct kind *kind = pdx_map_insert(&share->kinds, &key, NULL);

		if (!kind)
			return pdx_fail_memory(err);
		share->kind_of[i] = pdx_map_index(&share->kinds, kind);
		site->vectors = insn.vectors;
		site->level = insn.level;
	}
	return PDX_OK;
}

static enum pdx_status name_share(struct pdx_strings *strings, struct share *share,
				  struct pdx_error *err)
{
	pdx_map_each (struct kind, kind, &share->kinds) {
		PDX_TRY(pdx_intern_known(strings, kind->key.mnemonic, &kind->mnemonic, err));
		PDX_TRY(pdx_intern_known(strings, kind->key.category, &kind->category, err));
		PDX_TRY(pdx_intern_known(strings, kind->key.isa, &kind->isa, err));
	}
	for (size_t i = 0; i < share->count; i++) {
		if (share->kind_of[i] == UNDECODED)
			continue;

		const struct kind *kind = pdx_map_at(&share->kinds, share->kind_of[i]);

		share->sites[i].mnemonic = kind->mnemonic;
		share->sites[i].category = kind->category;
		share->sites[i].isa = kind->isa;
	}
	return PDX_OK;
}

enum pdx_status pdx_sites_decode(struct pdx_profile *profile,
				 const struct pdx_binary *const *binaries, unsigned threads,
				 struct pdx_error *err)
{
	size_t count = (profile->sites.count + SITES_PER_SHARE - 1) / SITES_PER_SHARE;
	struct decoding decoding = { binaries, calloc(count + 1, sizeof(struct share)) };

	if (!decoding.shares)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct share *share = &decoding.shares[i];

		share->sites = &profile->sites.items[i * SITES_PER_SHARE];
		share->count = PDX_MIN(profile->sites.count - i * SITES_PER_SHARE, SITES_PER_SHARE);
		share->kinds = PDX_MAP(struct kind);
	}

	enum pdx_status status = pdx_pool_run(threads, count, decode_share, &decoding, err);

	for (size_t i = 0; i < count; i++) {
		if (status == PDX_OK)
			status = name_share(&profile->strings, &decoding.shares[i], err);
		pdx_map_fini(&decoding.shares[i].kinds);
	}
	free(decoding.shares);
	return status;
}
