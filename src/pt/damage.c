#include "pt/damage.h"

#include "base/text.h"

enum { MOST_NAMED_BINARIES = 8 };

struct missing {
	const struct pdx_binary *key;
	uint64_t times;
};

static void add_missing(struct pdx_pt_damage *damage, const struct pdx_binary *binary,
			uint64_t times)
{
	if (!damage->missing.entry_size)
		damage->missing = PDX_MAP(struct missing);

	struct missing *missing = pdx_map_insert(&damage->missing, &binary, NULL);

	if (missing)
		missing->times += times;
	else
		damage->out_of_memory = true;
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

/* A kernel that is named by its kallsyms has no other code than a kcore's. */
static bool is_kernel_file(const struct pdx_binary *binary)
{
	return binary && binary->kernel && binary->found_at &&
	       !pdx_ends_with(binary->found_at, "kallsyms");
}

void pdx_pt_damage_error(struct pdx_pt_damage *damage, const char *cause, uint64_t offset,
			 const struct pdx_binary *binary)
{
	damage->in_kernel_file |= is_kernel_file(binary);
	damage->tally.errors++;
	keep_earliest(damage, cause, offset);
}

void pdx_pt_damage_add(struct pdx_pt_damage *damage, const struct pdx_pt_damage *more)
{
	damage->tally.overflows += more->tally.overflows;
	damage->tally.errors += more->tally.errors;
	damage->tally.missing_code += more->tally.missing_code;
	damage->tally.skipped_bytes += more->tally.skipped_bytes;
	damage->in_kernel_file |= more->in_kernel_file;
	damage->out_of_memory |= more->out_of_memory;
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

	if (!binary)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_CODE_UNMAPPED,
			     .amount = missing->times);
	else
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_CODE_MISSING, .subject = binary->path,
			     .amount = missing->times,
			     .detail = binary->problem ? binary->problem
						       : "it has no x86 code at those addresses",
			     .remedy = binary->remedy);
}

static void explain_missing(const struct pdx_map *missing, struct pdx_diagnostics *diags)
{
	PDX_VEC(struct missing) sorted = { 0 };
	size_t named = 0;

	pdx_map_each (struct missing, each, missing)
		diags->out_of_memory |= !pdx_vec_push(&sorted, *each);
	pdx_vec_sort(&sorted, compare_missing);
	for (; named < PDX_MIN(sorted.count, MOST_NAMED_BINARIES); named++)
		explain_binary(&sorted.items[named], diags);
	if (named < missing->count)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_MORE_CODE_MISSING,
			     .amount = missing->count - named);
	pdx_vec_fini(&sorted);
}

void pdx_pt_damage_explain(const struct pdx_pt_damage *damage, struct pdx_diagnostics *diags)
{
	const struct pdx_pt_error_counts *tally = &damage->tally;
	uint64_t errors = tally->errors - tally->missing_code;

	diags->out_of_memory |= damage->out_of_memory;
	explain_missing(&damage->missing, diags);
	if (tally->overflows)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_OVERFLOWS, .amount = tally->overflows);
	if (errors)
		pdx_diagnose(
			diags, PDX_SEVERITY_LOSS, TRACE_ERRORS, .offset = damage->first_offset,
			.amount = errors, .detail = damage->first_cause,
			.remedy =
				damage->in_kernel_file
					? "the kernel patches its own code, so record with perf record --kcore"
					: NULL);
	/* Without errors, these are the bytes before the first PSB of each snapshot. */
	if (tally->skipped_bytes && tally->errors)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_SKIPPED_AFTER_ERRORS,
			     .amount = tally->skipped_bytes);
	else if (tally->skipped_bytes)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, TRACE_SKIPPED_AT_START,
			     .amount = tally->skipped_bytes);
}

void pdx_pt_damage_fini(struct pdx_pt_damage *damage)
{
	pdx_map_fini(&damage->missing);
}
