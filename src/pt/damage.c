#include "pt/damage.h"

#include <inttypes.h>

#include "base/number.h"

enum { MOST_NAMED_BINARIES = 8 };

struct missing {
	const struct pdx_binary *key;
	uint64_t times;
};

/* If memory runs out, the tally still has the errors, and only the binary's name is lost. */
static void add_missing(struct pdx_pt_damage *damage, const struct pdx_binary *binary,
			uint64_t times)
{
	if (!damage->missing.entry_size)
		damage->missing = PDX_MAP(struct missing);

	struct missing *missing = pdx_map_insert(&damage->missing, &binary, NULL);

	if (missing)
		missing->times += times;
}

static void keep_earliest(struct pdx_pt_damage *damage, const char *cause, uint64_t offset)
{
	if (cause && (!damage->first_cause || offset < damage->first_offset)) {
		damage->first_cause = cause;
		damage->first_offset = offset;
	}
}

void pdx_pt_damage_missing_code(struct pdx_pt_damage *damage, const struct pdx_binary *binary)
{
	damage->tally.errors++;
	damage->tally.missing_code++;
	add_missing(damage, binary, 1);
}

void pdx_pt_damage_error(struct pdx_pt_damage *damage, const char *cause, uint64_t offset)
{
	damage->tally.errors++;
	keep_earliest(damage, cause, offset);
}

void pdx_pt_damage_add(struct pdx_pt_damage *damage, const struct pdx_pt_damage *more)
{
	damage->tally.overflows += more->tally.overflows;
	damage->tally.errors += more->tally.errors;
	damage->tally.missing_code += more->tally.missing_code;
	damage->tally.skipped_bytes += more->tally.skipped_bytes;
	keep_earliest(damage, more->first_cause, more->first_offset);
	pdx_map_each (struct missing, missing, &more->missing)
		add_missing(damage, missing->key, missing->times);
}

static int compare_missing(const void *a, const void *b)
{
	const struct missing *left = a, *right = b;

	if (left->times != right->times)
		return PDX_COMPARE(right->times, left->times);
	return strcmp(left->key ? left->key->path : "", right->key ? right->key->path : "");
}

static void explain_binary(const struct missing *missing, struct pdx_diagnostics *diags)
{
	const struct pdx_binary *binary = missing->key;
	const char *times = PDX_GROUPED(missing->times), *plural = pdx_plural(missing->times);

	if (!binary)
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"the trace went %s time%s to an address where no record maps code, and could not be followed there",
			times, plural);
	else
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "the trace entered %s %s time%s and could not be followed there: %s%s%s",
			 binary->path, times, plural,
			 binary->problem ? binary->problem
					 : "it has no x86 code at those addresses",
			 binary->remedy ? "; " : "", binary->remedy ? binary->remedy : "");
}

static void explain_missing(const struct pdx_map *missing, struct pdx_diagnostics *diags)
{
	PDX_VEC(struct missing) sorted = { 0 };
	size_t named = 0;

	pdx_map_each (struct missing, each, missing)
		if (!pdx_vec_push(&sorted, *each))
			break;
	pdx_vec_sort(&sorted, compare_missing);
	for (; named < PDX_MIN(sorted.count, MOST_NAMED_BINARIES); named++)
		explain_binary(&sorted.items[named], diags);
	if (named < missing->count)
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"the code of %zu more binaries is missing from the trace; pdx info lists them",
			missing->count - named);
	pdx_vec_fini(&sorted);
}

void pdx_pt_damage_explain(const struct pdx_pt_damage *damage, struct pdx_diagnostics *diags)
{
	const struct pdx_pt_tally *tally = &damage->tally;
	uint64_t errors = tally->errors - tally->missing_code;

	explain_missing(&damage->missing, diags);
	if (tally->overflows)
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"the processor's trace buffer overflowed %s time%s, and what ran meanwhile is missing; record fewer timing packets, or a smaller part of the program",
			PDX_GROUPED(tally->overflows), pdx_plural(tally->overflows));
	if (errors)
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "%s trace error%s, the first at offset 0x%" PRIx64
			 ": %s; the trace is damaged, or the code is not what ran",
			 PDX_GROUPED(errors), pdx_plural(errors), damage->first_offset,
			 damage->first_cause);
	/* Without errors, these are the bytes before the first PSB of each snapshot. */
	if (tally->skipped_bytes)
		pdx_note(diags, tally->errors ? PDX_SEVERITY_LOSS : PDX_SEVERITY_INFO,
			 "%s byte%s of trace came before a point at which decoding could %s",
			 PDX_GROUPED(tally->skipped_bytes), pdx_plural(tally->skipped_bytes),
			 tally->errors ? "resume" : "start");
}

void pdx_pt_damage_fini(struct pdx_pt_damage *damage)
{
	pdx_map_fini(&damage->missing);
}
