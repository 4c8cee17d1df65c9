/* The highest level of x86-64 or Armv8 seen in the code that could be decoded, and the evidence for
 * it. */
#include "analysis/overview/parts.h"
#include "arch/insn.h"

enum { MOST_ISAS_NAMED = 4 };

struct family {
	unsigned baseline, highest;
	const char *prefix, *title, *fact;
};

static const struct family x86 = { 1, PDX_LEVEL_ARMV8 - 1, "x86-64-", "x86-64 level",
				   "x86_64_level" };
static const struct family arm64 = { PDX_LEVEL_ARMV8, PDX_LEVELS - 1, "Arm",
				     "Arm architecture level", "arm64_level" };

/* What was found among some of the sites. */
struct peak {
	unsigned level;
	struct pdx_amount amount; /* of that level */
	const char *dso;	  /* where it is used most */
};

/* These choose among versions of a routine when they start, so they need less than they use. */
static bool adapts_to_processor(const struct pdx_site *site)
{
	static const char *const glibc[] = { "libc.so", "libc-2",   "libm.so", "libm-2",
					     "libmvec", "ld-linux", "ld-2" };

	for (size_t i = 0; site->dso && i < PDX_COUNT(glibc); i++)
		if (pdx_starts_with(pdx_base_name(site->dso), glibc[i]))
			return true;
	return site->kernel;
}

static const struct pdx_site *site_of(const struct pdx_overview_builder *b,
				      const struct pdx_group *row)
{
	return &b->profile->sites.items[row->site];
}

/* A merged profile may hold both: the commonest level decides. */
static const struct family *family_of(const struct pdx_overview_builder *b,
				      const struct pdx_groups *by_level)
{
	pdx_vec_each (row, &by_level->rows)
		if (site_of(b, row)->level)
			return site_of(b, row)->level >= arm64.baseline ? &arm64 : &x86;

	const char *arch = b->profile->captures.items[0].arch;

	return arch && pdx_bits_of_arch(arch) == PDX_BITS_ARM64 ? &arm64 : &x86;
}

static struct peak find_peak(const struct pdx_overview_builder *b, const struct family *family,
			     const struct pdx_groups *by_level_and_dso, bool own_code_only)
{
	struct peak peak = { .level = family->baseline };

	pdx_vec_each (row, &by_level_and_dso->rows) {
		const struct pdx_site *site = site_of(b, row);

		if (!site->mnemonic || site->level < peak.level || site->level > family->highest ||
		    (own_code_only && adapts_to_processor(site)))
			continue;
		if (site->level > peak.level || !peak.amount.count)
			peak = (struct peak){ site->level, { 0 }, site->dso };
		pdx_amount_add(&peak.amount, row->amount);
	}
	return peak;
}

/* The extensions of one level that ran, the most used first. NULL if none did. */
static const char *isas_of_level(struct pdx_overview_builder *b,
				 const struct pdx_groups *by_level_and_isa, unsigned level)
{
	const char *list = NULL;
	size_t count = 0;

	pdx_vec_each (row, &by_level_and_isa->rows) {
		const struct pdx_site *site = site_of(b, row);

		if (site->isa && site->level == level && count++ <= MOST_ISAS_NAMED)
			list = pdx_overview_join(b, list,
						 count > MOST_ISAS_NAMED ? "…" : site->isa);
	}
	return list;
}

static struct pdx_amount undecoded_part(const struct pdx_groups *by_level)
{
	pdx_vec_each (row, &by_level->rows)
		if (!pdx_group_is_known(by_level, row))
			return row->amount;
	return (struct pdx_amount){ 0 };
}

enum pdx_status pdx_overview_conclude_levels(struct pdx_overview_builder *b,
					     const struct pdx_groups *groups,
					     struct pdx_section *section, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups isas = { 0 };
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups dsos = { 0 };

	PDX_TRY(pdx_profile_group_by(b->profile, "level,isa", &isas, err));
	PDX_TRY(pdx_profile_group_by(b->profile, "level,dso", &dsos, err));

	const struct family *family = family_of(b, groups);
	struct peak all = find_peak(b, family, &dsos, false),
		    own = find_peak(b, family, &dsos, true);
	const char *name = pdx_overview_text(b, "%s%s", family->prefix, pdx_level_name(all.level));
	const char *beyond = isas_of_level(b, &isas, 0);
	const char *text = pdx_overview_text(b, "The highest level seen is %s", name);
	struct pdx_amount undecoded = undecoded_part(groups);

	if (all.level == family->baseline)
		text = pdx_overview_text(b, "%s, the baseline.", text);
	else
		text = pdx_overview_text(b, "%s: %s are of that level (%s), chiefly in %s.", text,
					 pdx_overview_share(b, all.amount),
					 isas_of_level(b, &isas, all.level),
					 all.dso ? pdx_base_name(all.dso) : PDX_UNKNOWN);
	if (own.amount.count && own.level < all.level)
		text = pdx_overview_text(
			b,
			"%s Without glibc and the kernel, which adapt to the processor, it is %s.",
			text, pdx_level_name(own.level));
	if (own.level > family->baseline)
		text = pdx_overview_text(
			b, "%s A program may choose such code at run time, and need less.", text);
	if (undecoded.count)
		text = pdx_overview_text(b,
					 "%s This says nothing of %s, which could not be decoded.",
					 text, pdx_overview_share(b, undecoded));
	if (beyond)
		text = pdx_overview_text(b, "%s Outside any level, it uses %s.", text, beyond);
	pdx_overview_fact(b, family->fact, PDX_TEXT_CELL(name));
	pdx_overview_fact(b, "undecoded", PDX_COUNT_CELL(undecoded.count));
	/* The evidence may be too rare for the first rows. */
	if (all.level > family->baseline)
		section->command = pdx_overview_text(b, "pdx mix --by isa,symbol --where level=%s",
						     pdx_level_name(all.level));
	section->title = family->title;
	section->summary = text;
	return PDX_OK;
}
