#include "analysis/bandwidth/events.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

enum family {
	CAS_ALIAS,
	CAS_HALVES,
	CAS_EVENT,
	CAS_EVENT_HALVES,
	CAS_TERMS,
	LLC_MISSES,
	CLIENT,
	FREE_RUNNING,
	FREE_RUNNING_EVENT,
	UMC,
	FABRIC,
	QUEUE,
	QUEUE_TERMS,
	QUEUE_ANY,
	OTHER,
};

static const struct {
	const char *pattern; /* of fnmatch(), in lower case */
	struct pdx_event_class is;
	bool numbered; /* it may end in any of "_imc", "_N" and ".pchN", in that order */
} names[] = {
	{ "cas_count_read", .is = { PDX_DRAM_READ, CAS_ALIAS } },
	{ "cas_count_write", .is = { PDX_DRAM_WRITE, CAS_ALIAS } },
	{ "cas_count_read_sch[01]", .is = { PDX_DRAM_READ, CAS_HALVES } },
	{ "cas_count_write_sch[01]", .is = { PDX_DRAM_WRITE, CAS_HALVES } },
	{ "unc_m_cas_count[._]rd", .is = { PDX_DRAM_READ, CAS_EVENT }, .numbered = true },
	{ "unc_m_cas_count[._]wr", .is = { PDX_DRAM_WRITE, CAS_EVENT }, .numbered = true },
	{ "unc_m_cas_count[._]all", .is = { PDX_DRAM_COMBINED, CAS_EVENT }, .numbered = true },
	{ "unc_m_cas_count_sch[01].rd", .is = { PDX_DRAM_READ, CAS_EVENT_HALVES } },
	{ "unc_m_cas_count_sch[01].wr", .is = { PDX_DRAM_WRITE, CAS_EVENT_HALVES } },
	{ "llc_misses.mem_read", .is = { PDX_DRAM_READ, LLC_MISSES } },
	{ "llc_misses.mem_write", .is = { PDX_DRAM_WRITE, LLC_MISSES } },
	{ "data_reads", .is = { PDX_DRAM_READ, CLIENT } },
	{ "data_writes", .is = { PDX_DRAM_WRITE, CLIENT } },
	{ "data_read", .is = { PDX_DRAM_READ, FREE_RUNNING } },
	{ "data_write", .is = { PDX_DRAM_WRITE, FREE_RUNNING } },
	{ "data_total", .is = { PDX_DRAM_COMBINED, FREE_RUNNING } },
	{ "unc_mc[0-9]_rdcas_count_freerun", .is = { PDX_DRAM_READ, FREE_RUNNING_EVENT } },
	{ "unc_mc[0-9]_wrcas_count_freerun", .is = { PDX_DRAM_WRITE, FREE_RUNNING_EVENT } },
	{ "umc_cas_cmd.rd", .is = { PDX_DRAM_READ, UMC } },
	{ "umc_cas_cmd.wr", .is = { PDX_DRAM_WRITE, UMC } },
	{ "umc_cas_cmd.all", .is = { PDX_DRAM_COMBINED, UMC } },
	{ "dram_channel_data_controller", .is = { PDX_DRAM_COMBINED, FABRIC }, .numbered = true },
	{ "unc_m_rpq_inserts", .is = { PDX_DRAM_READ, QUEUE }, .numbered = true },
	{ "unc_m_wpq_inserts", .is = { PDX_DRAM_WRITE, QUEUE }, .numbered = true },
	{ "unc_m_pmm_rpq_inserts", .is = { PDX_PMEM_READ, QUEUE }, .numbered = true },
	{ "unc_m_pmm_wpq_inserts", .is = { PDX_PMEM_WRITE, QUEUE }, .numbered = true },
	{ "unc_e_rpq_inserts", .is = { PDX_MCDRAM_READ, QUEUE } },
	{ "unc_e_wpq_inserts", .is = { PDX_MCDRAM_WRITE, QUEUE } },
	{ "ocr_read_dram", .is = { PDX_TASK_DRAM_READ, OTHER } },
	{ "ocr_read_pmem", .is = { PDX_TASK_PMEM_READ, OTHER } },
	{ "ocr_write_pmem", .is = { PDX_TASK_PMEM_WRITE, OTHER } },
	{ "mem_inst_retired.all_stores", .is = { PDX_TASK_STORES, OTHER } },
	{ "duration_time", .is = { PDX_DURATION, OTHER } },
};

/* Of uncore_imc, as umask << 8 | event. */
static const struct {
	uint64_t config;
	struct pdx_event_class event_class;
} encodings[] = {
	{ 0x0304, { PDX_DRAM_READ, CAS_TERMS } }, { 0x0c04, { PDX_DRAM_WRITE, CAS_TERMS } },
	{ 0x0f04, { PDX_DRAM_READ, CAS_TERMS } }, { 0x3004, { PDX_DRAM_WRITE, CAS_TERMS } },
	{ 0xcf05, { PDX_DRAM_READ, CAS_TERMS } }, { 0xf005, { PDX_DRAM_WRITE, CAS_TERMS } },
	{ 0x10, { PDX_DRAM_READ, QUEUE_TERMS } }, { 0x20, { PDX_DRAM_WRITE, QUEUE_TERMS } },
	{ 0xe3, { PDX_PMEM_READ, QUEUE_TERMS } }, { 0xe7, { PDX_PMEM_WRITE, QUEUE_TERMS } },
};

static const struct pdx_event_class nothing = { PDX_NO_ROLE, OTHER };

/* FNM_EXTMATCH could match these endings too, but it allocates, and so can fail. */
static void cut_numbering(char *name)
{
	if (pdx_ends_with(name, ".pch0") || pdx_ends_with(name, ".pch1"))
		*strrchr(name, '.') = '\0';

	char *last = strrchr(name, '_');

	if (last && last[1] && !last[1 + strspn(last + 1, "0123456789")])
		*last = '\0';
	if (pdx_ends_with(name, "_imc"))
		*strrchr(name, '_') = '\0';
}

/* The name is shorter than PDX_EVENT_NAME_SIZE. */
static struct pdx_event_class by_name(const char *name)
{
	char stem[PDX_EVENT_NAME_SIZE];

	cut_numbering(memcpy(stem, name, strlen(name) + 1));
	for (size_t i = 0; i < PDX_COUNT(names); i++)
		if (*name == *names[i].pattern &&
		    !fnmatch(names[i].pattern, names[i].numbered ? stem : name, 0))
			return names[i].is;
	return nothing;
}

/* Any other term, such as a threshold, makes it another event. */
static bool add_term(const char *term, uint64_t *config)
{
	const char *value = strchr(term, '=');
	uint64_t number = value ? strtoull(value + 1, NULL, 0) : 1;

	if (pdx_starts_with(term, "event=") || pdx_starts_with(term, "config="))
		*config |= number;
	else if (pdx_starts_with(term, "umask="))
		*config |= number << 8;
	else
		return !number;
	return true;
}

static struct pdx_event_class by_terms(const char *pmu, char *terms)
{
	bool intel = pdx_starts_with(pmu, "uncore_imc") || pdx_starts_with(pmu, "imc");
	bool raw = intel && !strstr(pmu, "free_running");
	uint64_t config = 0;

	for (const char *term; (term = strsep(&terms, ","));) {
		struct pdx_event_class event_class =
			by_name(term + (pdx_starts_with(term, "name=") ? 5 : 0));

		/* Other PMUs have a data_read too, which counts something else. */
		if (event_class.role != PDX_NO_ROLE && (intel || !pdx_starts_with(term, "data_")))
			return event_class;
		raw &= add_term(term, &config);
	}
	for (size_t i = 0; raw && i < PDX_COUNT(encodings); i++)
		if (config == encodings[i].config)
			return encodings[i].event_class;
	return nothing;
}

static struct pdx_event_class by_queue(const char *event)
{
	static const struct {
		const char *part;
		enum pdx_role role;
	} queues[] = { { "PMM_RPQ", PDX_PMEM_READ },
		       { "PMM_WPQ", PDX_PMEM_WRITE },
		       { "RPQ", PDX_DRAM_READ },
		       { "WPQ", PDX_DRAM_WRITE } };

	for (size_t i = 0; i < PDX_COUNT(queues); i++)
		if (strstr(event, queues[i].part))
			return (struct pdx_event_class){ queues[i].role, QUEUE_ANY };
	return nothing;
}

struct pdx_event_class pdx_event_classify(const char *event, bool in_uncore_log)
{
	char name[PDX_EVENT_NAME_SIZE] = "";
	size_t length = strcspn(event, " \t:"); /* without " [pmu]" and ":modifiers" */

	if (length >= sizeof(name))
		return nothing;
	for (size_t i = 0; i < length; i++)
		name[i] = (char)tolower((unsigned char)event[i]);

	char *rest = name;
	const char *first = strsep(&rest, "/");
	struct pdx_event_class event_class = by_name(first);

	if (event_class.role == PDX_NO_ROLE && rest)
		event_class = by_terms(first, strsep(&rest, "/"));
	return event_class.role == PDX_NO_ROLE && in_uncore_log ? by_queue(event) : event_class;
}

bool pdx_find_memory_event(const char *line, char name[PDX_EVENT_NAME_SIZE])
{
	while (*line) {
		size_t length = strcspn(line, " \t,;|\"/");

		if (length < PDX_EVENT_NAME_SIZE && memchr(line, '_', length)) {
			*(char *)mempcpy(name, line, length) = '\0';
			if (pdx_event_classify(name, false).role < PDX_MEMORY_ROLES)
				return true;
		}
		line += length + (line[length] != '\0');
	}
	return false;
}

double pdx_unit_bytes(const char *unit)
{
	static const struct {
		const char *name;
		double bytes;
	} units[] = { { "", 64 },	  { "Bytes", 1 },     { "B", 1 },
		      { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 } };

	for (size_t i = 0; i < PDX_COUNT(units); i++)
		if (!strcasecmp(unit, units[i].name))
			return units[i].bytes;
	return 0;
}
