#include "pt/config.h"

#include "base/number.h"

enum { AUXTRACE_INTEL_PT = 1 };

/* The words of AUXTRACE_INFO. Those after PER_CPU were added over time. */
enum info_word {
	PMU_TYPE,
	TIME_SHIFT,
	TIME_MULT,
	TIME_ZERO,
	HAS_TIME_ZERO,
	TSC_MASK,
	NO_COMPRESSION_MASK,
	SWITCH_RECORDS,
	SNAPSHOT,
	PER_CPU,
	MTC_MASK,
	MTC_PERIOD_MASK,
	TSC_CTC_NUMERATOR,
	TSC_CTC_DENOMINATOR,
	CYC_MASK,
	MAX_NON_TURBO_RATIO,
	FILTER_LENGTH, /* the text follows */
	INFO_WORDS,
};

/* Bits of the event's config that AUXTRACE_INFO does not locate. */
#define CONFIG_PASS_THROUGH UINT64_C(1)
#define CONFIG_BRANCH (UINT64_C(1) << 13)
#define CONFIG_EVENT_TRACE (UINT64_C(1) << 31)
#define CONFIG_NO_TNT (UINT64_C(1) << 55)

static const char *trace_kind(uint32_t type)
{
	static const char *const names[] = { [2] = "an Intel BTS",
					     [3] = "a CoreSight ETM",
					     [4] = "an Arm SPE",
					     [5] = "an s390 CPU-MF" };

	return type < PDX_COUNT(names) && names[type] ? names[type] : "an unknown kind of";
}

static bool records_have_times(const struct pdx_capture_info *capture)
{
	for (size_t i = 0; i < capture->event_count; i++)
		if (!(capture->events[i]->attr.sample_type & PERF_SAMPLE_TIME))
			return false;
	return true;
}

/* From perf's "GenuineIntel,FAMILY,MODEL,STEPPING". */
static uint8_t errata_of(const char *cpuid, bool cyc)
{
	static const char family_6[] = "GenuineIntel,6,";
	const unsigned skylake = PDX_PT_SKD022 | (cyc ? PDX_PT_SKD007 : 0);
	uint64_t model;

	if (!cpuid || strncmp(cpuid, "GenuineIntel,", strlen("GenuineIntel,")) != 0)
		return 0;
	if (strncmp(cpuid, family_6, strlen(family_6)) != 0)
		return PDX_PT_SKD022;
	cpuid += strlen(family_6);
	if (!pdx_scan_number(&cpuid, cpuid + strlen(cpuid), 10, &model))
		return 0;
	/* clang-format off */
	switch (model) {
	case 61: case 71: case 79: case 86: /* Broadwell */
		return PDX_PT_BDM64;
	case 78: case 94: case 142: case 158: case 165: case 166: /* Skylake to Comet Lake */
		return (uint8_t)skylake;
	case 92: /* Goldmont */
		return PDX_PT_APL12 | PDX_PT_FUP_AFTER_BRANCH;
	case 95:
		return PDX_PT_APL12;
	case 122: case 134: case 150: case 156: case 175: case 182: case 221: /* later Atoms */
		return 0;
	default:
		return PDX_PT_SKD022;
	}
	/* clang-format on */
}

static void read_filters(struct pdx_pt_config *config, struct pdx_cursor rest, uint64_t length,
			 struct pdx_diagnostics *diags)
{
	const char *text = (const char *)rest.next;

	if (length > rest.left ||
	    !pdx_pt_filters_parse(&config->filters, text, strnlen(text, (size_t)length)))
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, TRACE_FILTERS_UNREADABLE,
			     .offset = rest.offset);
}

static void read_event(struct pdx_pt_config *config, const uint64_t *words,
		       struct pdx_diagnostics *diags)
{
	const struct perf_event_attr *attr = &config->event->attr;
	uint64_t bits = attr->config, period_mask = words[MTC_PERIOD_MASK];

	/* Without the pass-through bit, the kernel always turns branches on. */
	config->branches = !(bits & CONFIG_PASS_THROUGH) || bits & CONFIG_BRANCH;
	config->return_compression = !(bits & words[NO_COMPRESSION_MASK]);
	config->kernel = !attr->exclude_kernel;
	config->user = !attr->exclude_user;
	config->tsc = bits & words[TSC_MASK];
	config->mtc = bits & words[MTC_MASK];
	config->cyc = bits & words[CYC_MASK];
	config->event_trace = bits & CONFIG_EVENT_TRACE;
	if (period_mask)
		config->mtc_period = (bits & period_mask) >> __builtin_ctzll(period_mask) & 15;
	if (config->branches && bits & CONFIG_NO_TNT) {
		config->branches = false;
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, TRACE_WITHOUT_TNT,
			     .subject = config->event->name);
	}
}

enum pdx_status pdx_pt_config_read(struct pdx_pt_config *config, struct pdx_cursor body,
				   const struct pdx_capture_info *capture,
				   struct pdx_diagnostics *diags, struct pdx_error *err)
{
	uint64_t words[INFO_WORDS] = { 0 }, offset = body.offset;
	uint32_t type = pdx_cursor_u32(&body);

	if (!body.failed && type != AUXTRACE_INTEL_PT)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"the capture holds %s trace, and pdx decodes only Intel PT",
				trace_kind(type));
	pdx_cursor_u32(&body);
	for (unsigned i = 0; i < INFO_WORDS && (i <= PER_CPU || body.left >= 8); i++)
		words[i] = pdx_cursor_u64(&body);
	PDX_TRY(pdx_cursor_check(&body, "AUXTRACE_INFO", err));
	if (words[TIME_SHIFT] > 63)
		return pdx_fail_at(err, PDX_MALFORMED, offset,
				   "AUXTRACE_INFO has an impossible time shift");

	*config = (struct pdx_pt_config){
		.snapshot = words[SNAPSHOT],
		.per_cpu = words[PER_CPU],
		.switch_records = (unsigned)words[SWITCH_RECORDS],
		.time_shift = words[TIME_SHIFT],
		.time_mult = words[TIME_MULT],
		.time_zero = words[TIME_ZERO],
		.tsc_ctc_numerator = (uint32_t)words[TSC_CTC_NUMERATOR],
		.tsc_ctc_denominator = (uint32_t)words[TSC_CTC_DENOMINATOR],
		.max_non_turbo_ratio = (uint32_t)words[MAX_NON_TURBO_RATIO],
	};
	for (size_t i = 0; i < capture->event_count && !config->event; i++)
		if (capture->events[i]->attr.type == words[PMU_TYPE])
			config->event = capture->events[i];
	if (!config->event)
		return pdx_fail_at(err, PDX_MALFORMED, offset,
				   "AUXTRACE_INFO names a PMU that no event uses");
	read_event(config, words, diags);
	read_filters(config, body, words[FILTER_LENGTH], diags);
	config->errata = errata_of(capture->cpuid, config->cyc);
	config->timed = config->tsc && words[HAS_TIME_ZERO] && records_have_times(capture);
	return PDX_OK;
}
