#include "recording/selection.h"

#include "output/table.h"

enum pdx_status pdx_conditions_make(struct pdx_conditions *conditions, struct pdx_names where,
				    struct pdx_names through, struct pdx_arena *arena,
				    struct pdx_error *err)
{
	size_t count = where.count + through.count;
	struct pdx_condition *items = pdx_arena_alloc(arena, count + 1, sizeof(*items));

	if (!items)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < where.count; i++)
		items[i] = (struct pdx_condition){ where.items[i], false };
	for (size_t i = 0; i < through.count; i++)
		items[where.count + i] = (struct pdx_condition){ through.items[i], true };
	*conditions = (struct pdx_conditions){ items, count };
	return PDX_OK;
}

static bool selects_id(const struct pdx_ranges *ranges, int32_t id)
{
	return !ranges->list.count || (id >= 0 && pdx_ranges_contain(ranges, (uint64_t)id));
}

static bool selects_name(struct pdx_names names, const char *name)
{
	return !names.count || pdx_names_contain(names, name ? name : PDX_UNKNOWN);
}

const char *pdx_task_comm(const struct pdx_task *task, char text[PDX_NUMBER_SIZE])
{
	if (task->comm || task->tid < 0)
		return task->comm;
	text[0] = ':';
	*pdx_put_decimal(text + 1, (uint64_t)task->tid) = '\0';
	return text;
}

bool pdx_filter_thread(const struct pdx_filter *filter, const struct pdx_task *task)
{
	char text[PDX_NUMBER_SIZE];

	return selects_id(&filter->pids, task->pid) && selects_id(&filter->tids, task->tid) &&
	       selects_name(filter->comms, pdx_task_comm(task, text));
}

bool pdx_filter_cpu(const struct pdx_filter *filter, int32_t cpu)
{
	return selects_id(&filter->cpus, cpu);
}

bool pdx_filter_code(const struct pdx_filter *filter, const char *dso, const char *symbol)
{
	return selects_name(filter->symbols, symbol) &&
	       (selects_name(filter->dsos, dso) ||
		(dso && selects_name(filter->dsos, pdx_base_name(dso))));
}

bool pdx_filter_event(const struct pdx_filter *filter, const char *name)
{
	for (size_t i = 0; i < filter->events.count; i++)
		if (pdx_names_event(filter->events.items[i], name))
			return true;
	return !filter->events.count;
}

void pdx_filter_fini(struct pdx_filter *filter)
{
	pdx_ranges_fini(&filter->pids);
	pdx_ranges_fini(&filter->tids);
	pdx_ranges_fini(&filter->cpus);
}

void pdx_selector_fini(struct pdx_selector *selector)
{
	pdx_ranges_fini(&selector->times);
}
