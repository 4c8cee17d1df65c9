#include "capture/branch_records.h"

bool pdx_has_branch_records(const struct pdx_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

bool pdx_branch_records_are_filtered(const struct pdx_event *event)
{
	const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			       PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
			       PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL |
			       PERF_SAMPLE_BRANCH_ABORT_TX;
	uint64_t type = event->attr.branch_sample_type;

	return !(type & PERF_SAMPLE_BRANCH_ANY) && type & kinds;
}

/* By the event select and unit mask, which Intel and AMD have kept over the generations. */
static enum pdx_period_unit raw_x86_unit(uint64_t config, bool amd)
{
	switch (config) {
	case 0xc0:
		return PDX_PERIOD_INSTRUCTIONS;
	case 0x3c:
		return amd ? PDX_PERIOD_OTHER : PDX_PERIOD_CYCLES;
	case 0x76:
		return amd ? PDX_PERIOD_CYCLES : PDX_PERIOD_OTHER;
	case 0xc2:
		return amd ? PDX_PERIOD_BRANCHES : PDX_PERIOD_OTHER;
	case 0xc4:
		return amd ? PDX_PERIOD_TAKEN_BRANCHES : PDX_PERIOD_BRANCHES;
	case 0x20c4:
		return amd ? PDX_PERIOD_OTHER : PDX_PERIOD_TAKEN_BRANCHES;
	default:
		return PDX_PERIOD_OTHER;
	}
}

/* Arm's common events have the same number on every core. */
static enum pdx_period_unit raw_arm64_unit(uint64_t config)
{
	enum { INST_RETIRED = 0x08, CPU_CYCLES = 0x11, BR_RETIRED = 0x21 };

	return config == INST_RETIRED ? PDX_PERIOD_INSTRUCTIONS
	       : config == CPU_CYCLES ? PDX_PERIOD_CYCLES
	       : config == BR_RETIRED ? PDX_PERIOD_BRANCHES
				      : PDX_PERIOD_OTHER;
}

enum pdx_period_unit pdx_period_unit(const struct pdx_capture_info *info,
				     const struct pdx_event *event)
{
	static const struct {
		const char *part;
		enum pdx_period_unit unit;
	} names[] = {
		{ "br_inst_retired.near_taken", PDX_PERIOD_TAKEN_BRANCHES },
		{ "br_inst_retired.all_branches", PDX_PERIOD_BRANCHES },
		{ "inst_retired.any", PDX_PERIOD_INSTRUCTIONS },
		{ "inst_retired.prec_dist", PDX_PERIOD_INSTRUCTIONS },
		{ "cpu_clk_unhalted.thread", PDX_PERIOD_CYCLES },
	};
	const struct perf_event_attr *attr = &event->attr;

	/* On a hybrid CPU the upper half names the kind of core. */
	uint32_t generic = (uint32_t)attr->config;

	if (attr->type == PERF_TYPE_HARDWARE)
		return generic == PERF_COUNT_HW_CPU_CYCLES	      ? PDX_PERIOD_CYCLES
		       : generic == PERF_COUNT_HW_INSTRUCTIONS	      ? PDX_PERIOD_INSTRUCTIONS
		       : generic == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ? PDX_PERIOD_BRANCHES
								      : PDX_PERIOD_OTHER;
	for (size_t i = 0; i < PDX_COUNT(names); i++)
		if (strcasestr(event->name, names[i].part))
			return names[i].unit;
	/* A type of the kernel's choice is a core's PMU, since no other has branch records. */
	if (info->arch && pdx_starts_with(info->arch, "aarch64") &&
	    (attr->type == PERF_TYPE_RAW || attr->type >= PERF_TYPE_MAX))
		return raw_arm64_unit(attr->config);
	if (attr->type != PERF_TYPE_RAW || !info->cpuid)
		return PDX_PERIOD_OTHER;

	bool amd = pdx_starts_with(info->cpuid, "AuthenticAMD");

	return amd || pdx_starts_with(info->cpuid, "GenuineIntel") ? raw_x86_unit(attr->config, amd)
								   : PDX_PERIOD_OTHER;
}
