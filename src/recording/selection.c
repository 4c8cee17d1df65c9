#include "recording/selection.h"

#include <stdio.h>

#include "base/number.h"

static bool selects_id(const struct pdx_ranges *ranges, int32_t id)
{
	return !ranges->list.count || (id >= 0 && pdx_ranges_contain(ranges, (uint64_t)id));
}

static bool selects_name(struct pdx_names names, const char *name)
{
	return !names.count || (name && pdx_names_contain(names, name));
}

bool pdx_filter_thread(const struct pdx_filter *filter, int32_t pid, int32_t tid, const char *comm)
{
	char stand_in[PDX_NUMBER_SIZE];

	/* A thread without a name is shown as ":TID", so it can be asked for by that. */
	if (!comm && filter->comms.count) {
		snprintf(stand_in, sizeof(stand_in), ":%d", tid);
		comm = stand_in;
	}
	return selects_id(&filter->pids, pid) && selects_id(&filter->tids, tid) &&
	       selects_name(filter->comms, comm);
}

bool pdx_filter_cpu(const struct pdx_filter *filter, int32_t cpu)
{
	return selects_id(&filter->cpus, cpu);
}

bool pdx_filter_dso(const struct pdx_filter *filter, const char *path)
{
	return selects_name(filter->dsos, path) ||
	       (path && selects_name(filter->dsos, pdx_base_name(path)));
}

bool pdx_filter_symbol(const struct pdx_filter *filter, const char *symbol)
{
	return selects_name(filter->symbols, symbol);
}

/* Whether only modifiers are left, as in "cycles:ppp", or terms too, as in "intel_pt/cyc/u". */
static bool is_decoration(const char *rest)
{
	if (*rest == '/')
		return true;
	rest += *rest == ':';
	return strspn(rest, "ukhIGHpPSDWebRX") == strlen(rest);
}

static bool names_event(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	if (!length || !pdx_starts_with(name, wanted))
		return false;
	return !name[length] || ((strchr(":/", name[length]) || wanted[length - 1] == '/') &&
				 is_decoration(name + length));
}

/* A hybrid CPU has "cycles" once for each kind of core, as in "cpu_core/cycles/". */
static bool names_hybrid_event(const char *wanted, const char *name)
{
	const char *slash = strchr(name, '/');
	size_t length = strlen(wanted);

	return length && slash && pdx_starts_with(name, "cpu_") &&
	       pdx_starts_with(slash + 1, wanted) &&
	       (slash[1 + length] == '/' || slash[1 + length] == ':');
}

bool pdx_filter_event(const struct pdx_filter *filter, const char *name)
{
	for (size_t i = 0; i < filter->events.count; i++)
		if (names_event(filter->events.items[i], name) ||
		    names_hybrid_event(filter->events.items[i], name))
			return true;
	return !filter->events.count;
}

void pdx_filter_fini(struct pdx_filter *filter)
{
	pdx_ranges_fini(&filter->pids);
	pdx_ranges_fini(&filter->tids);
	pdx_ranges_fini(&filter->cpus);
}
