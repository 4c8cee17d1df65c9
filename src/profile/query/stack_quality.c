#include "profile/query/stack_quality.h"

#include <stdio.h>

#include "recording/stacks/reader.h"

/*
 * Up to 1 in this many is usual, and worth only a detail. Most programs with frame pointers call
 * libraries without them.
 */
enum { USUAL_IN_DUMPS = 100, USUAL_IN_CHAINS = 10 };
enum { LARGEST_DUMP = 65528, DUMP_GROWTH = 4, MOST_NAMED_BINARIES = 3, REMEDY_SIZE = 64 };

struct stack_cut {
	struct stack_cut_key {
		const char *dso; /* in which unwinding stopped, if it is to blame */
		enum pdx_diagnostic_code code;
		uint32_t dump_size;
	} key;
	enum pdx_stack_end end;
	uint64_t amount;
};

struct pdx_amount pdx_profile_stacks_ending(const struct pdx_profile *profile,
					    enum pdx_stack_end end)
{
	struct pdx_amount sum = { 0 };

	pdx_vec_each (entry, &profile->entries)
		if (profile->contexts.items[entry->context].stack_end == end)
			pdx_amount_add(&sum, pdx_entry_amount(entry));
	return sum;
}

static const char *outermost_dso(const struct pdx_profile *profile, const struct pdx_entry *entry)
{
	uint32_t site = entry->site;

	for (uint32_t stack = entry->stack; stack != PDX_NO_STACK;
	     stack = profile->stacks.items[stack].caller)
		site = profile->stacks.items[stack].site;
	return profile->sites.items[site].dso;
}

static struct stack_cut_key cause_of(const struct pdx_profile *profile,
				     const struct pdx_entry *entry)
{
	const struct pdx_context *context = &profile->contexts.items[entry->context];
	const struct pdx_event *event = profile->events.items[context->event].recorded;

	switch (context->stack_end) {
	case PDX_STACK_NO_FRAME_POINTER:
		return (struct stack_cut_key){ .code = PDX_DIAG_STACKS_WITHOUT_FRAME_POINTERS };
	case PDX_STACK_CHAIN_FULL:
		return (struct stack_cut_key){ .code = event && pdx_event_has_lbr_stacks(event)
							       ? PDX_DIAG_STACKS_LBR_FULL
							       : PDX_DIAG_STACKS_CHAIN_FULL };
	case PDX_STACK_DUMP_TOO_SHORT:
		return (struct stack_cut_key){ NULL, PDX_DIAG_STACKS_DUMP_TOO_SHORT,
					       event ? event->attr.sample_stack_user : 0 };
	case PDX_STACK_TOO_MANY:
		return (struct stack_cut_key){ .code = PDX_DIAG_STACKS_TOO_MANY };
	case PDX_STACK_BINARY_MISSING:
		return (struct stack_cut_key){ outermost_dso(profile, entry),
					       PDX_DIAG_STACKS_BINARY_MISSING, 0 };
	case PDX_STACK_NO_UNWIND_RULE:
		return (struct stack_cut_key){ outermost_dso(profile, entry),
					       PDX_DIAG_STACKS_WITHOUT_UNWIND_RULE, 0 };
	default:
		return (struct stack_cut_key){ outermost_dso(profile, entry),
					       PDX_DIAG_STACKS_DAMAGED, 0 };
	}
}

static int compare_cuts(const void *left, const void *right)
{
	const struct stack_cut *a = left, *b = right;
	int order = PDX_COMPARE(b->amount, a->amount);

	order = order ? order : PDX_COMPARE(a->key.code, b->key.code);
	order = order ? order : PDX_COMPARE(a->key.dump_size, b->key.dump_size);
	return order ? order : strcmp(a->key.dso ? a->key.dso : "", b->key.dso ? b->key.dso : "");
}

static void explain_binary(const struct pdx_profile *profile, struct pdx_diagnostic *diagnostic)
{
	diagnostic->detail = "its code was not found";
	pdx_vec_each (binary, &profile->binaries) {
		if (binary->dso == diagnostic->subject && binary->lacks_code && binary->problem) {
			diagnostic->detail = binary->problem;
			diagnostic->remedy = binary->remedy;
		}
	}
}

static void diagnose(const struct pdx_profile *profile, const struct stack_cut *cut,
		     struct pdx_diagnostic diagnostic, struct pdx_diagnostics *diags)
{
	char size[PDX_NUMBER_SIZE], remedy[REMEDY_SIZE];
	uint32_t dumped = cut->key.dump_size;

	diagnostic.code = cut->key.code;
	diagnostic.amount = cut->amount;
	diagnostic.subject = cut->key.dso;
	if (cut->end > PDX_STACK_DUMP_TOO_SHORT && cut->end != PDX_STACK_TOO_MANY && !cut->key.dso)
		diagnostic.code = PDX_DIAG_STACKS_UNMAPPED;
	else if (cut->end == PDX_STACK_BINARY_MISSING)
		explain_binary(profile, &diagnostic);
	if (cut->end == PDX_STACK_DUMP_TOO_SHORT) {
		snprintf(size, sizeof(size), "%u", dumped);
		snprintf(remedy, sizeof(remedy), "record with perf record --call-graph dwarf,%u",
			 PDX_MIN(DUMP_GROWTH * PDX_MAX(dumped, 2048U), (unsigned)LARGEST_DUMP));
		diagnostic.detail = size;
		diagnostic.remedy = dumped < LARGEST_DUMP ? remedy : NULL;
	}
	pdx_diagnostics_add(diags, &diagnostic);
}

enum pdx_status pdx_profile_diagnose_stacks(const struct pdx_profile *profile,
					    enum pdx_severity gravest,
					    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map cuts = PDX_MAP(struct stack_cut);
	struct pdx_basis basis = pdx_profile_basis(profile);
	uint64_t total = pdx_in_basis(&basis, basis.total), sums[PDX_STACK_ENDS] = { 0 };
	unsigned told[PDX_STACK_ENDS] = { 0 };

	pdx_vec_each (entry, &profile->entries) {
		enum pdx_stack_end end = profile->contexts.items[entry->context].stack_end;

		if (!pdx_stack_is_cut(end))
			continue;

		struct stack_cut_key key = cause_of(profile, entry);
		struct stack_cut *cut = pdx_map_insert(&cuts, &key, NULL);
		uint64_t amount = pdx_in_basis(&basis, pdx_entry_amount(entry));

		if (!cut)
			return pdx_fail_memory(err);
		cut->end = end;
		cut->amount = pdx_saturating_add(cut->amount, amount);
		sums[end] = pdx_saturating_add(sums[end], amount);
	}
	if (cuts.count)
		qsort(cuts.entries, cuts.count, cuts.entry_size, compare_cuts);
	pdx_map_each (struct stack_cut, cut, &cuts) {
		bool unwound = pdx_unwinding_stopped(cut->end);
		bool usual = sums[cut->end] <= total / (unwound ? USUAL_IN_DUMPS : USUAL_IN_CHAINS);
		/* What the kernel wrote is shown in full, so nothing of the capture is lost. */
		enum pdx_severity severity = usual || told[cut->end]++ >= MOST_NAMED_BINARIES
						     ? PDX_SEVERITY_DETAIL
					     : unwound ? PDX_SEVERITY_LOSS
						       : PDX_SEVERITY_WARNING;

		diagnose(profile, cut,
			 (struct pdx_diagnostic){ .severity = PDX_MIN(severity, gravest),
						  .total = total,
						  .unit = basis.unit },
			 diags);
	}
	return PDX_OK;
}
