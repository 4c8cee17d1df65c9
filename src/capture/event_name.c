/* The names that perf prints for events whose capture does not name them. */
#include <linux/hw_breakpoint.h>
#include <stdio.h>

#include "capture/internal.h"

enum { NAME_SIZE = 200, MODIFIERS_SIZE = 16 };

static const char *const hardware[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

/* The name of the PMU with this attr type, or NULL. */
static const char *pmu_name(const struct pdx_capture *capture, uint32_t type)
{
	const struct pdx_pmu *pmu = pdx_map_find(&capture->pmus, &type);

	return pmu ? pmu->name : NULL;
}

static void name_cache(uint32_t config, char name[NAME_SIZE])
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][2] = {
		{ "loads", "load-misses" },
		{ "stores", "store-misses" },
		{ "prefetches", "prefetch-misses" },
	};
	uint32_t cache = config & 0xff, access = config >> 8 & 0xff, result = config >> 16 & 0xff;

	if (cache < PDX_COUNT(caches) && access < PDX_COUNT(accesses) && result < 2)
		snprintf(name, NAME_SIZE, "%s-%s", caches[cache], accesses[access][result]);
	else
		snprintf(name, NAME_SIZE, "unknown-cache");
}

/* On a hybrid CPU, the upper half of a generic event's config says which kind of core counts. */
static void name_generic(const struct pdx_capture *capture, const struct perf_event_attr *attr,
			 char name[NAME_SIZE])
{
	uint32_t config = (uint32_t)attr->config, pmu_type = (uint32_t)(attr->config >> 32);
	const char *pmu = pmu_type ? pmu_name(capture, pmu_type) : NULL;
	char plain[NAME_SIZE];

	if (attr->type == PERF_TYPE_HW_CACHE)
		name_cache(config, plain);
	else
		snprintf(plain, sizeof(plain), "%s",
			 config < PDX_COUNT(hardware) ? hardware[config] : "unknown-hardware");
	if (pmu)
		snprintf(name, NAME_SIZE, "%.64s/%.64s/", pmu, plain);
	else
		snprintf(name, NAME_SIZE, "%s", plain);
}

static void name_plainly(const struct pdx_capture *capture, const struct perf_event_attr *attr,
			 char name[NAME_SIZE])
{
	const char *pmu = pmu_name(capture, attr->type);
	unsigned long long config = attr->config;

	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
		name_generic(capture, attr, name);
	else if (attr->type == PERF_TYPE_SOFTWARE)
		snprintf(name, NAME_SIZE, "%s",
			 config < PDX_COUNT(software) ? software[config] : "unknown-software");
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(name, NAME_SIZE, "raw 0x%llx", config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(name, NAME_SIZE, "mem:0x%llx:%s%s%s", (unsigned long long)attr->bp_addr,
			 attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			 attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			 attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else if (pmu)
		snprintf(name, NAME_SIZE, "%.64s/config=0x%llx/", pmu, config);
	else
		snprintf(name, NAME_SIZE, "unknown attr type: %u", attr->type);
}

static void spell_modifiers(const struct perf_event_attr *attr, char letters[MODIFIERS_SIZE])
{
	bool some_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;

	/* With any other modifier, perf leaves guests out unless it is told otherwise. */
	bool guests_left_out = some_modes || attr->precise_ip;
	bool unusual_place = attr->exclude_host || attr->exclude_guest == guests_left_out;

	snprintf(letters, MODIFIERS_SIZE, "%s%s%s%.*s%s%s",
		 some_modes && !attr->exclude_kernel ? "k" : "",
		 some_modes && !attr->exclude_user ? "u" : "",
		 some_modes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
		 unusual_place && !attr->exclude_host ? "H" : "",
		 unusual_place && !attr->exclude_guest ? "G" : "");
}

const char *pdx_event_default_name(struct pdx_capture *capture, const struct pdx_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	char name[NAME_SIZE], modifiers[MODIFIERS_SIZE] = "";

	if (event->tracepoint)
		return event->tracepoint->name;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return pdx_arena_printf(&capture->arena, "tracepoint %llu",
					(unsigned long long)attr->config);
	name_plainly(capture, attr, name);
	if (attr->type < PERF_TYPE_MAX)
		spell_modifiers(attr, modifiers);
	return pdx_arena_printf(&capture->arena, "%s%s%s", name,
				*modifiers && !pdx_ends_with(name, "/") ? ":" : "", modifiers);
}
