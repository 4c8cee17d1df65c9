#include "profile/query/gaps.h"

enum {
	INSN_DETAILS = PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT,
	IMAGE_DETAILS = INSN_DETAILS | PDX_DETAIL_ADDRESS | PDX_DETAIL_SYMBOL | PDX_DETAIL_FRAMES,
	/*
	 * Any program has a little code without symbols or lines: below 1 in this many, say less.
	 */
	USUAL_GAP = 100,
};

/* The counts of one binary, and how many of them lack what. */
struct shortfall {
	struct binary_key {
		const char *dso, *build_id;
	} key;
	struct pdx_profile_binary binary;
	uint64_t count, no_image, no_symbol, no_insn, no_lines;
};

struct survey {
	const struct pdx_profile *profile;
	unsigned details;
	struct pdx_map shortfalls;
	struct pdx_basis basis;
	uint64_t total;
	PDX_VEC(struct pdx_diagnostic) gaps;
	bool out_of_memory;
};

static void add_site(struct shortfall *sum, const struct pdx_site *site, uint64_t count,
		     unsigned details)
{
	sum->count = pdx_saturating_add(sum->count, count);
	if (!site->has_address) {
		sum->no_image = pdx_saturating_add(sum->no_image, count);
		return;
	}
	if (details & PDX_DETAIL_SYMBOL && !site->symbol)
		sum->no_symbol = pdx_saturating_add(sum->no_symbol, count);
	if (details & INSN_DETAILS && !site->mnemonic && !site->insn)
		sum->no_insn = pdx_saturating_add(sum->no_insn, count);
	if (details & PDX_DETAIL_FRAMES && !site->frame_count)
		sum->no_lines = pdx_saturating_add(sum->no_lines, count);
}

static bool measure(struct survey *s)
{
	const struct pdx_profile *profile = s->profile;
	struct shortfall *sum = NULL;

	pdx_vec_each (binary, &profile->binaries) {
		struct binary_key key = { binary->dso, binary->build_id };

		if (!(sum = pdx_map_insert(&s->shortfalls, &key, NULL)))
			return false;
		if (binary->state >= sum->binary.state)
			sum->binary = *binary;
	}
	pdx_vec_each (entry, &profile->entries) {
		const struct pdx_site *site = &profile->sites.items[entry->site];
		struct binary_key key = { site->dso, site->build_id };

		if (!sum || sum->key.dso != key.dso || sum->key.build_id != key.build_id)
			sum = pdx_map_insert(&s->shortfalls, &key, NULL);
		if (!sum)
			return false;
		add_site(sum, site, pdx_in_basis(&s->basis, pdx_entry_amount(entry)), s->details);
	}
	return true;
}

/* Ignores a gap of no amount. */
static void add_gap(struct survey *s, enum pdx_severity severity, enum pdx_diagnostic_code code,
		    uint64_t amount, const char *subject, const char *cause, const char *remedy)
{
	struct pdx_diagnostic gap = { .severity = severity,
				      .code = code,
				      .subject = subject,
				      .amount = amount,
				      .total = s->total,
				      .unit = s->basis.unit,
				      .detail = cause,
				      .remedy = remedy };

	s->out_of_memory |= amount && !pdx_vec_push(&s->gaps, gap);
}

static void explain_absence(struct survey *s, const struct shortfall *sum)
{
	const struct pdx_profile_binary *binary = &sum->binary;
	bool affected = s->details & IMAGE_DETAILS;

	if (sum->key.dso)
		add_gap(s, affected ? PDX_SEVERITY_LOSS : PDX_SEVERITY_INFO,
			affected ? PDX_DIAG_UNRESOLVED_BINARY : PDX_DIAG_UNRESOLVED_BINARY_UNNEEDED,
			sum->no_image, sum->key.dso,
			binary->problem ? binary->problem : "not found", binary->remedy);
	else if (affected || s->details & PDX_DETAIL_DSO)
		add_gap(s, PDX_SEVERITY_LOSS, PDX_DIAG_UNRESOLVED_MAPPING, sum->count, NULL, NULL,
			NULL);
}

static enum pdx_severity severity_of_usual_gap(const struct survey *s, uint64_t amount)
{
	return amount > s->total / USUAL_GAP ? PDX_SEVERITY_WARNING : PDX_SEVERITY_DETAIL;
}

static void explain_presence(struct survey *s, const struct shortfall *sum)
{
	const struct pdx_profile_binary *binary = &sum->binary;
	const char *dso = sum->key.dso;
	bool unverified = binary->state == PDX_BINARY_UNVERIFIED;
	bool has_cause = binary->problem && !unverified;

	if (unverified)
		add_gap(s, PDX_SEVERITY_WARNING, PDX_DIAG_UNRESOLVED_IDENTITY, sum->count, dso,
			binary->problem ? binary->problem : "it may not be the file that ran",
			binary->remedy);

	if (binary->lacks_symbols)
		add_gap(s, PDX_SEVERITY_LOSS, PDX_DIAG_UNRESOLVED_SYMBOL, sum->no_symbol, dso,
			has_cause ? binary->problem : "it is stripped",
			has_cause ? binary->remedy : "install its debug package");
	else
		add_gap(s, severity_of_usual_gap(s, sum->no_symbol), PDX_DIAG_UNRESOLVED_SYMBOL,
			sum->no_symbol, dso, "none covers their addresses", NULL);

	if (has_cause && binary->lacks_code)
		add_gap(s, PDX_SEVERITY_LOSS, PDX_DIAG_UNRESOLVED_INSTRUCTION, sum->no_insn, dso,
			binary->problem, binary->remedy);
	else
		add_gap(s, PDX_SEVERITY_LOSS, PDX_DIAG_UNRESOLVED_INSTRUCTION, sum->no_insn, dso,
			binary->lacks_code ? "only its symbols were found, not its code"
					   : "no code could be decoded at their addresses",
			NULL);

	if (binary->debug_problem && !sum->no_lines && s->details & PDX_DETAIL_FRAMES)
		add_gap(s, PDX_SEVERITY_WARNING, PDX_DIAG_UNRESOLVED_DEBUG_INFO, sum->count, dso,
			binary->debug_problem, NULL);
	else if (binary->debug_problem)
		add_gap(s, PDX_SEVERITY_LOSS, PDX_DIAG_UNRESOLVED_LINE, sum->no_lines, dso,
			binary->debug_problem, NULL);
	else
		add_gap(s, severity_of_usual_gap(s, sum->no_lines), PDX_DIAG_UNRESOLVED_LINE,
			sum->no_lines, dso, "its line tables do not cover their addresses", NULL);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct pdx_diagnostic *a = left, *b = right;
	int order = PDX_COMPARE(b->severity, a->severity);

	order = order ? order : PDX_COMPARE(b->amount, a->amount);
	order = order ? order : PDX_COMPARE(a->code, b->code);
	return order || !a->subject || !b->subject ? order : strcmp(a->subject, b->subject);
}

enum pdx_status pdx_profile_diagnose_gaps(const struct pdx_profile *profile, unsigned details,
					  struct pdx_diagnostics *diags, struct pdx_error *err)
{
	const char *arch = details & INSN_DETAILS ? pdx_profile_foreign_arch(profile) : NULL;
	struct survey s = {
		.profile = profile,
		.details = arch ? details & ~(unsigned)INSN_DETAILS : details,
		.shortfalls = PDX_MAP(struct shortfall),
		.basis = pdx_profile_basis(profile),
	};

	s.total = pdx_in_basis(&s.basis, s.basis.total);
	s.out_of_memory = !measure(&s);
	if (arch)
		add_gap(&s, PDX_SEVERITY_LOSS, PDX_DIAG_UNRESOLVED_ARCHITECTURE, s.total, arch,
			NULL, NULL);
	pdx_map_each (struct shortfall, sum, &s.shortfalls) {
		explain_absence(&s, sum);
		if (sum->count > sum->no_image)
			explain_presence(&s, sum);
	}
	pdx_vec_sort(&s.gaps, compare_gaps);
	pdx_vec_each (gap, &s.gaps)
		pdx_diagnostics_add(diags, gap);
	pdx_map_fini(&s.shortfalls);
	pdx_vec_fini(&s.gaps);
	return s.out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

void pdx_profile_diagnose_flops(const struct pdx_profile *profile, struct pdx_diagnostics *diags)
{
	uint64_t all = 0, scalable = 0;

	pdx_vec_each (entry, &profile->entries) {
		const struct pdx_site *site = &profile->sites.items[entry->site];
		uint64_t flops = entry->count * site->simd.flops;

		if (!profile->events.items[profile->contexts.items[entry->context].event].traced)
			continue;
		all = pdx_saturating_add(all, flops);
		if (site->vectors & PDX_VECTORS_SCALABLE)
			scalable = pdx_saturating_add(scalable, flops);
	}
	if (scalable)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, FLOPS_SCALABLE, .amount = scalable,
			     .total = all);
}
