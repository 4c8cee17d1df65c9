#include "profile/query/gaps.h"

#include "output/real.h"
#include "profile/query/group.h"

enum {
	INSN_DETAILS = PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT,
	IMAGE_DETAILS = INSN_DETAILS | PDX_DETAIL_ADDRESS | PDX_DETAIL_SYMBOL | PDX_DETAIL_FRAMES,
	/* Any program has a little code without symbols or lines: below 1 in this many, say less.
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
	uint64_t total;
	const char *unit;
	struct pdx_gaps *gaps;
	bool out_of_memory;
};

const char *pdx_profile_foreign_arch(const struct pdx_profile *profile)
{
	static const char *const x86[] = {
		"x86_64", "x86", "amd64", "i386", "i486", "i586", "i686"
	};
	const char *arch = NULL;

	pdx_vec_each (capture, &profile->captures) {
		arch = capture->arch;
		if (!arch || !*arch ||
		    pdx_names_contain((struct pdx_names){ x86, PDX_COUNT(x86) }, arch))
			return NULL;
	}
	return arch;
}

static void add_site(struct shortfall *sum, const struct pdx_site *site, uint64_t count,
		     unsigned details)
{
	sum->count += count;
	if (!site->has_address) {
		sum->no_image += count;
		return;
	}
	if (details & PDX_DETAIL_SYMBOL && !site->symbol)
		sum->no_symbol += count;
	if (details & INSN_DETAILS && !site->mnemonic && !site->insn)
		sum->no_insn += count;
	if (details & PDX_DETAIL_FRAMES && !site->frame_count)
		sum->no_lines += count;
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
		add_site(sum, site, entry->count, s->details);
		s->total += entry->count;
	}
	return true;
}

PDX_PRINTF(5, 6)
static void add_gap(struct survey *s, enum pdx_severity level, uint64_t count, const char *remedy,
		    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct pdx_gap gap = { level, count, pdx_arena_vprintf(&s->gaps->arena, format, args),
			       remedy };
	va_end(args);
	s->out_of_memory |= !gap.text || !pdx_vec_push(&s->gaps->list, gap);
}

static void add_unknown(struct survey *s, enum pdx_severity level, uint64_t count,
			const char *lacking, const char *dso, const char *cause, const char *remedy)
{
	if (count)
		add_gap(s, level, count, remedy, "%s of the %ss have no %s, in %s: %s",
			PDX_PERCENT(count, s->total), s->unit, lacking, dso, cause);
}

static void explain_absence(struct survey *s, const struct shortfall *sum)
{
	const struct pdx_profile_binary *binary = &sum->binary;
	const char *problem = binary->problem ? binary->problem : "not found";
	bool affected = s->details & IMAGE_DETAILS;

	if (!sum->key.dso) {
		if (affected || s->details & PDX_DETAIL_DSO)
			add_gap(s, PDX_SEVERITY_LOSS, sum->count, NULL,
				"%s of the %ss are [unknown]: the capture has no mapping for their "
				"addresses",
				PDX_PERCENT(sum->count, s->total), s->unit);
	} else if (sum->no_image) {
		add_gap(s, affected ? PDX_SEVERITY_LOSS : PDX_SEVERITY_INFO, sum->no_image,
			binary->remedy, "%s of the %ss are %sin %s: %s",
			PDX_PERCENT(sum->no_image, s->total), s->unit,
			affected ? "[unknown], " : "", sum->key.dso, problem);
	}
}

static enum pdx_severity level_of_usual_gap(const struct survey *s, uint64_t count)
{
	return count > s->total / USUAL_GAP ? PDX_SEVERITY_WARNING : PDX_SEVERITY_DETAIL;
}

static void explain_presence(struct survey *s, const struct shortfall *sum)
{
	const struct pdx_profile_binary *binary = &sum->binary;
	const char *dso = sum->key.dso;
	bool unverified = binary->state == PDX_BINARY_UNVERIFIED;
	bool has_cause = binary->problem && !unverified;

	if (unverified)
		add_gap(s, PDX_SEVERITY_WARNING, sum->count, binary->remedy,
			"%s of the %ss are in %s, which is unverified: %s",
			PDX_PERCENT(sum->count, s->total), s->unit, dso,
			binary->problem ? binary->problem : "it may not be the file that ran");

	if (binary->lacks_symbols)
		add_unknown(s, PDX_SEVERITY_LOSS, sum->no_symbol, "symbol", dso,
			    has_cause ? binary->problem : "it is stripped",
			    has_cause ? binary->remedy : "install its debug package");
	else
		add_unknown(s, level_of_usual_gap(s, sum->no_symbol), sum->no_symbol, "symbol", dso,
			    "none covers their addresses", NULL);

	if (has_cause && binary->lacks_code)
		add_unknown(s, PDX_SEVERITY_LOSS, sum->no_insn, "instruction", dso, binary->problem,
			    binary->remedy);
	else
		add_unknown(s, PDX_SEVERITY_LOSS, sum->no_insn, "instruction", dso,
			    binary->lacks_code ? "only its symbols were found, not its code"
					       : "no x86 code could be decoded at their addresses",
			    NULL);

	if (binary->debug_problem && !sum->no_lines && s->details & PDX_DETAIL_FRAMES)
		add_gap(s, PDX_SEVERITY_WARNING, sum->count, NULL, "%s: %s", dso,
			binary->debug_problem);
	else if (binary->debug_problem)
		add_unknown(s, PDX_SEVERITY_LOSS, sum->no_lines, "source line", dso,
			    binary->debug_problem, NULL);
	else
		add_unknown(s, level_of_usual_gap(s, sum->no_lines), sum->no_lines, "source line",
			    dso, "its line tables do not cover their addresses", NULL);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct pdx_gap *a = left, *b = right;
	int order = PDX_COMPARE(b->level, a->level);

	order = order ? order : PDX_COMPARE(b->count, a->count);
	return order ? order : strcmp(a->text, b->text);
}

static void sum_up(struct survey *s, size_t most)
{
	struct pdx_gaps *gaps = s->gaps;
	size_t end = most;
	uint64_t largest = 0;

	for (; end < gaps->list.count && gaps->list.items[end].level > PDX_SEVERITY_DETAIL; end++)
		largest = PDX_MAX(largest, gaps->list.items[end].count);
	if (end - most < 2)
		return;
	gaps->list.count = most;
	add_gap(s, gaps->list.items[most].level, largest, "-v or pdx info lists them",
		"there are %s more such problems, the largest with %s of the %ss",
		PDX_GROUPED(end - most), PDX_PERCENT(largest, s->total), s->unit);
}

static const char *unit_of(const struct pdx_profile *profile)
{
	size_t traced = 0;

	pdx_vec_each (event, &profile->events)
		traced += event->traced;
	return traced && traced < profile->events.count ? "count" : pdx_count_unit(traced);
}

enum pdx_status pdx_profile_gaps(const struct pdx_profile *profile, unsigned details, size_t most,
				 struct pdx_gaps *gaps, struct pdx_error *err)
{
	const char *arch = details & INSN_DETAILS ? pdx_profile_foreign_arch(profile) : NULL;
	struct survey s = {
		.profile = profile,
		.details = arch ? details & ~(unsigned)INSN_DETAILS : details,
		.shortfalls = PDX_MAP(struct shortfall),
		.unit = unit_of(profile),
		.gaps = gaps,
	};

	s.out_of_memory = !measure(&s);
	if (arch && s.total)
		add_gap(&s, PDX_SEVERITY_LOSS, s.total,
			"the other keys work, as in --by dso,symbol",
			"instructions are [unknown]: pdx decodes x86, and this was recorded on %s",
			arch);
	pdx_map_each (struct shortfall, sum, &s.shortfalls) {
		explain_absence(&s, sum);
		if (sum->count > sum->no_image)
			explain_presence(&s, sum);
	}
	pdx_map_fini(&s.shortfalls);
	pdx_vec_sort(&gaps->list, compare_gaps);
	sum_up(&s, most);
	return s.out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

void pdx_gaps_fini(struct pdx_gaps *gaps)
{
	pdx_vec_fini(&gaps->list);
	pdx_arena_fini(&gaps->arena);
}

enum pdx_status pdx_profile_note_gaps(const struct pdx_profile *profile, unsigned details,
				      size_t most, struct pdx_diagnostics *diags,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_gaps_fini) struct pdx_gaps gaps = { 0 };
	const char *last_remedy = NULL;

	PDX_TRY(pdx_profile_gaps(profile, details, most, &gaps, err));
	pdx_vec_each (gap, &gaps.list) {
		bool is_new = gap->remedy && gap->remedy != last_remedy;

		pdx_note(diags, gap->level, "%s%s%s", gap->text, is_new ? "; " : "",
			 is_new ? gap->remedy : "");
		last_remedy = gap->remedy;
	}
	return PDX_OK;
}
