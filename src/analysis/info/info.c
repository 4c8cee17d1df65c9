#include "analysis/info/info.h"

#include <stdio.h>

static enum pdx_status find_all(const struct pdx_recording *recording, struct pdx_error *err)
{
	for (size_t i = 0; i < pdx_machine_dso_count(recording->machine); i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(recording->machine, i);
		const struct pdx_binary *binary;

		if (dso->kind != PDX_DSO_ANONYMOUS && dso->kind != PDX_DSO_KERNEL_SYMBOL)
			PDX_TRY(pdx_resolver_find(recording->resolver, dso, &binary, err));
	}
	return PDX_OK;
}

static int compare_texts(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int compare_binaries(const void *left, const void *right)
{
	const struct pdx_binary *a = ((const struct pdx_need *)left)->binary;
	const struct pdx_binary *b = ((const struct pdx_need *)right)->binary;

	if (!a || !b)
		return PDX_COMPARE(!a, !b);

	int order = compare_texts(a->path, b->path);

	order = order ? order : compare_texts(a->build_id, b->build_id);
	order = order ? order : PDX_COMPARE(a->state, b->state);
	order = order ? order : compare_texts(a->found_at, b->found_at);
	return order ? order : compare_texts(a->problem, b->problem);
}

static int compare_counts(const void *left, const void *right)
{
	int order = PDX_COMPARE(((const struct pdx_need *)right)->count,
				((const struct pdx_need *)left)->count);

	return order ? order : compare_binaries(left, right);
}

/* Generations of JIT code and of patched kernel text are one need to a reader. */
static void join_alike(struct pdx_info *info, bool keep_unused)
{
	size_t count = 0;

	pdx_vec_sort(&info->needs, compare_binaries);
	pdx_vec_each (need, &info->needs) {
		struct pdx_need *previous = count ? &info->needs.items[count - 1] : NULL;

		if (previous && !compare_binaries(previous, need)) {
			previous->count += need->count;
			previous->unknown += need->unknown;
		} else if (need->count || (need->binary && keep_unused)) {
			info->needs.items[count++] = *need;
		}
	}
	info->needs.count = count;
	pdx_vec_sort(&info->needs, compare_counts);
}

enum pdx_status pdx_info_gather(struct pdx_info *info, const struct pdx_recording *recording,
				const struct pdx_profile *profile, bool all, struct pdx_error *err)
{
	*info = (struct pdx_info){ .recording = recording };
	if (all)
		PDX_TRY(find_all(recording, err));

	size_t count = pdx_resolver_binary_count(recording->resolver);

	for (size_t i = 0; i <= count; i++) {
		struct pdx_need need = { i < count ? pdx_resolver_binary_at(recording->resolver, i)
						   : NULL,
					 0, 0 };

		if (!pdx_vec_push(&info->needs, need))
			return pdx_fail_memory(err);
	}

	/*
	 * Samples and instructions do not add up, so a trace that could be followed speaks alone.
	 */
	pdx_vec_each (entry, &profile->entries)
		info->traced |=
			profile->events.items[profile->contexts.items[entry->context].event].traced;
	pdx_vec_each (entry, &profile->entries) {
		const struct pdx_site *site = &profile->sites.items[entry->site];
		struct pdx_need *need = &info->needs.items[PDX_MIN(site->binary, count)];

		if (profile->events.items[profile->contexts.items[entry->context].event].traced !=
		    info->traced)
			continue;
		info->total += entry->count;
		need->count += entry->count;
		need->unknown += site->symbol ? 0 : entry->count;
	}

	/* A trace gives no counts for a binary that it needs and cannot find. */
	join_alike(info, all || recording->trace.present);
	return PDX_OK;
}

void pdx_info_fini(struct pdx_info *info)
{
	pdx_vec_fini(&info->needs);
}

const char *pdx_need_state(const struct pdx_need *need)
{
	static const char *const names[] = {
		[PDX_BINARY_VERIFIED] = "verified",
		[PDX_BINARY_UNVERIFIED] = "unverified",
		[PDX_BINARY_REFUSED] = "refused",
		[PDX_BINARY_MISSING] = "missing",
	};

	return need->binary ? names[need->binary->state] : "unmapped";
}

static bool is_troubled(const struct pdx_need *need)
{
	return need->unknown || need->binary->state != PDX_BINARY_VERIFIED ||
	       !need->binary->has_code;
}

const char *pdx_need_problem(const struct pdx_need *need)
{
	if (!need->binary)
		return "the capture has no mapping for these addresses: they are a guest's, or the kernel's in a recording of user space, or their MMAP records were lost";
	if (!is_troubled(need))
		return NULL;
	if (need->binary->problem)
		return need->binary->problem;
	return need->unknown ? "no symbol covers these addresses" : NULL;
}

const char *pdx_need_remedy(const struct pdx_need *need)
{
	if (!need->binary)
		return "if records were lost, record again with a larger buffer (perf record -m)";
	if (!is_troubled(need))
		return NULL;
	if (need->binary->problem)
		return need->binary->remedy;
	return need->unknown ? "see which they are with pdx mix --by dso,symbol,address" : NULL;
}

const char *pdx_info_type_name(uint32_t type, char text[PDX_TYPE_NAME_SIZE])
{
	const char *name = pdx_record_name(type);

	if (name)
		return name;
	snprintf(text, PDX_TYPE_NAME_SIZE, "UNKNOWN_%u", type);
	return text;
}

size_t pdx_info_sample_fields(const struct pdx_event *event,
			      const char *names[PDX_SAMPLE_FIELDS_MAX])
{
	static const char *const by_bit[] = {
		"IP",
		"TID",
		"TIME",
		"ADDR",
		"READ",
		"CALLCHAIN",
		"ID",
		"CPU",
		"PERIOD",
		"STREAM_ID",
		"RAW",
		"BRANCH_STACK",
		"REGS_USER",
		"STACK_USER",
		"WEIGHT",
		"DATA_SRC",
		"IDENTIFIER",
		"TRANSACTION",
		"REGS_INTR",
		"PHYS_ADDR",
		"AUX",
		"CGROUP",
		"DATA_PAGE_SIZE",
		"CODE_PAGE_SIZE",
		"WEIGHT_STRUCT",
	};
	size_t count = 0;

	for (size_t bit = 0; bit < PDX_COUNT(by_bit); bit++)
		if (event->attr.sample_type >> bit & 1)
			names[count++] = by_bit[bit];
	return count;
}
