/* The feature sections that pdx uses. */
#include "base/number.h"
#include "capture/bpf.h"
#include "capture/internal.h"

/* A length, then that many bytes of text and padding. NULL if it is empty or damaged. */
static const char *read_string(struct pdx_cursor *cur)
{
	struct pdx_cursor field = pdx_cursor_part(cur, pdx_cursor_u32(cur));

	if (!field.left)
		return NULL;

	const char *text = pdx_cursor_string(&field);

	cur->failed |= field.failed;
	return *text ? text : NULL;
}

static enum pdx_status name_build_id(struct pdx_capture *capture, const char *path,
				     const struct pdx_build_id *id, struct pdx_error *err)
{
	uint64_t key = pdx_hash_bytes(path, strlen(path));
	struct pdx_named_build_id *named = pdx_map_insert(&capture->build_ids, &key, NULL);

	if (!named)
		return pdx_fail_memory(err);
	/* Two builds ran under this path, and the list does not say which mapping was which. */
	if (named->path && !pdx_build_id_equal(&named->id, id)) {
		named->ambiguous = true;
		pdx_diagnose(capture->diags, PDX_SEVERITY_DETAIL, BUILD_ID_AMBIGUOUS,
			     .subject = path);
	}
	named->path = path;
	named->id = *id;
	return PDX_OK;
}

enum pdx_status pdx_build_id_add(struct pdx_capture *capture, uint16_t misc,
				 struct pdx_cursor *body, struct pdx_error *err)
{
	static const uint8_t zeros[PDX_BUILD_ID_MAX];
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct pdx_build_id id = { .size = PDX_BUILD_ID_MAX };

	pdx_cursor_u32(body); /* which guest */

	const uint8_t *field = pdx_cursor_take(body, 1, PDX_BUILD_ID_FIELD_SIZE);
	const char *path = pdx_cursor_string(body);

	if (body->failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER || memcmp(field, zeros, sizeof(zeros)) == 0)
		return PDX_OK;
	if (misc & PDX_MISC_BUILD_ID_SIZE)
		id.size = PDX_MIN(field[PDX_BUILD_ID_MAX], PDX_BUILD_ID_MAX);
	memcpy(id.bytes, field, id.size);

	/* perf lists the kernel under the path of its vmlinux when it has found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && pdx_starts_with(pdx_base_name(path), "vmlinu"))
		PDX_TRY(name_build_id(capture, PDX_KERNEL_PATH, &id, err));
	return name_build_id(capture, path, &id, err);
}

const struct pdx_build_id *pdx_capture_build_id(const struct pdx_capture *capture, const char *path)
{
	uint64_t key = pdx_hash_bytes(path, strlen(path));
	const struct pdx_named_build_id *named = pdx_map_find(&capture->build_ids, &key);

	return named && !named->ambiguous && pdx_equal(named->path, path) ? &named->id : NULL;
}

static enum pdx_status parse_build_ids(struct pdx_capture *capture, struct pdx_cursor *cur,
				       struct pdx_error *err)
{
	while (cur->left && !cur->failed) {
		pdx_cursor_u32(cur);

		uint16_t misc = pdx_cursor_u16(cur);
		uint64_t size = pdx_cursor_u16(cur);
		struct pdx_cursor body = pdx_cursor_part(cur, size - PDX_RECORD_HEADER_SIZE);

		PDX_TRY(pdx_build_id_add(capture, misc, &body, err));
		cur->failed |= body.failed;
	}
	return PDX_OK;
}

static enum pdx_status parse_command_line(struct pdx_capture *capture, struct pdx_cursor *cur,
					  struct pdx_error *err)
{
	uint32_t count = pdx_cursor_u32(cur);

	if (count > cur->left / sizeof(uint32_t))
		cur->failed = true;
	if (!count || cur->failed)
		return PDX_OK;

	const char **words = pdx_arena_alloc(&capture->arena, count, sizeof(*words));

	if (!words)
		return pdx_fail_memory(err);
	for (uint32_t i = 0; i < count; i++) {
		const char *word = read_string(cur);

		words[i] = word ? word : "";
	}
	if (!cur->failed)
		capture->info.command_line = (struct pdx_names){ words, count };
	return PDX_OK;
}

static void parse_event_names(struct pdx_capture *capture, struct pdx_cursor *cur)
{
	uint32_t count = pdx_cursor_u32(cur);
	uint32_t attr_size = pdx_cursor_u32(cur);

	for (uint32_t i = 0; i < count && !cur->failed; i++) {
		pdx_cursor_take(cur, attr_size, 1);

		uint64_t id_count = pdx_cursor_u32(cur);
		const char *name = read_string(cur);
		struct pdx_cursor ids = pdx_cursor_part(cur, id_count * sizeof(uint64_t));
		struct pdx_event_layout *layout = pdx_layout_of_id(capture, pdx_cursor_u64(&ids));

		if ((!layout || ids.failed) && count == capture->events.count)
			layout = pdx_layout_at(capture, i);
		if (layout && !layout->event.name && !cur->failed)
			layout->event.name = name;
	}
}

static enum pdx_status parse_pmus(struct pdx_capture *capture, struct pdx_cursor *cur,
				  struct pdx_error *err)
{
	for (uint32_t count = pdx_cursor_u32(cur); count && !cur->failed; count--) {
		uint32_t type = pdx_cursor_u32(cur);
		const char *name = read_string(cur);
		struct pdx_pmu *pmu = pdx_map_insert(&capture->pmus, &type, NULL);

		if (!pmu)
			return pdx_fail_memory(err);
		pmu->name = name;
	}
	return PDX_OK;
}

static void parse_sample_times(struct pdx_capture_info *info, struct pdx_cursor *cur)
{
	uint64_t first = pdx_cursor_u64(cur);
	uint64_t last = pdx_cursor_u64(cur);

	/* perf leaves zeros unless it went over the samples for their build ids. */
	if (first && first <= last) {
		info->first_sample_time = first;
		info->last_sample_time = last;
	}
}

static enum pdx_status parse_feature(struct pdx_capture *capture, unsigned feature,
				     struct pdx_cursor *cur, struct pdx_error *err)
{
	struct pdx_capture_info *info = &capture->info;

	switch (feature) {
	case PDX_FEATURE_TRACING_DATA:
		return pdx_tracing_parse(&capture->tracing, cur, &capture->arena, err);
	case PDX_FEATURE_BUILD_ID:
		return parse_build_ids(capture, cur, err);
	case PDX_FEATURE_COMMAND_LINE:
		return parse_command_line(capture, cur, err);
	case PDX_FEATURE_PMU_MAPPINGS:
		return parse_pmus(capture, cur, err);
	case PDX_FEATURE_HOSTNAME:
		info->hostname = read_string(cur);
		break;
	case PDX_FEATURE_OS_RELEASE:
		info->os_release = read_string(cur);
		break;
	case PDX_FEATURE_VERSION:
		info->perf_version = read_string(cur);
		break;
	case PDX_FEATURE_ARCH:
		info->arch = read_string(cur);
		break;
	case PDX_FEATURE_CPU_DESCRIPTION:
		info->cpu_description = read_string(cur);
		break;
	case PDX_FEATURE_CPUID:
		info->cpuid = read_string(cur);
		break;
	case PDX_FEATURE_CPU_COUNT:
		info->cpu_count = pdx_cursor_u32(cur);
		break;
	case PDX_FEATURE_EVENT_DESC:
		parse_event_names(capture, cur);
		break;
	case PDX_FEATURE_SAMPLE_TIME:
		parse_sample_times(info, cur);
		break;
	case PDX_FEATURE_BPF_PROG_INFO:
		pdx_bpf_programs_check(cur);
		break;
	case PDX_FEATURE_COMPRESSED:
		info->compressed = true;
		break;
	default:
		break;
	}
	return PDX_OK;
}

static const char *feature_name(unsigned feature)
{
	switch (feature) {
	case PDX_FEATURE_TRACING_DATA:
		return "tracepoint formats";
	case PDX_FEATURE_BUILD_ID:
		return "build ids";
	case PDX_FEATURE_EVENT_DESC:
		return "event names";
	case PDX_FEATURE_BPF_PROG_INFO:
		return "BPF programs";
	default:
		return "facts about the recording";
	}
}

enum pdx_status pdx_features_parse(struct pdx_capture *capture, struct pdx_error *err)
{
	for (unsigned feature = 0; feature < PDX_FEATURE_LIMIT; feature++) {
		struct pdx_cursor cur = capture->features[feature];

		if (!cur.left)
			continue;
		PDX_TRY(parse_feature(capture, feature, &cur, err));
		if (cur.failed)
			pdx_diagnose(capture->diags, PDX_SEVERITY_WARNING, FEATURE_DAMAGED,
				     .input = capture->files.items[0].name, .offset = cur.offset,
				     .subject = feature_name(feature),
				     .detail = PDX_GROUPED(feature));
	}
	return PDX_OK;
}
