#include "analysis/bandwidth/counts.h"

enum { MOST_EVENTS_NAMED = 64 };

struct pdx_counts pdx_counts_empty(void)
{
	struct pdx_counts counts = { .when = { .seconds = NAN, .end = NAN, .pid = PDX_NO_TID },
				     .running = 1,
				     .tasks = PDX_MAP(struct pdx_task_counts) };

	for (size_t role = 0; role < PDX_MEMORY_ROLES; role++)
		counts.amounts[role] = NAN;
	return counts;
}

void pdx_counts_fini(struct pdx_counts *counts)
{
	pdx_map_fini(&counts->tasks);
	*counts = pdx_counts_empty();
}

void pdx_counts_met(struct pdx_stat_input *input, const char *event)
{
	if (pdx_strings_count(&input->events) < MOST_EVENTS_NAMED)
		pdx_intern(&input->events, event);
}

static void add(double *sum, double amount)
{
	*sum = isnan(*sum) ? amount : *sum + amount;
}

static enum pdx_status add_to_task(struct pdx_counts *counts, const struct pdx_counter *counter,
				   double amount, struct pdx_error *err)
{
	bool added;
	struct pdx_task_counts *task = pdx_map_insert(&counts->tasks, &counter->task, &added);

	if (!task)
		return pdx_fail_memory(err);
	for (size_t i = 0; added && i < PDX_TASK_ROLES; i++)
		task->amounts[i] = NAN;
	add(&task->amounts[counter->meaning.role - PDX_SYSTEM_ROLES], amount);
	return PDX_OK;
}

static enum pdx_status add_counter(struct pdx_stat_input *input, struct pdx_counts *counts,
				   const struct pdx_counter *counter, struct pdx_error *err)
{
	enum pdx_role role = counter->meaning.role;
	double amount = counter->value;

	if (isnan(amount) && (role < PDX_SYSTEM_ROLES || !counter->task.name)) {
		counts->incomplete |= role < PDX_SYSTEM_ROLES;
		pdx_note(input->diags,
			 role < PDX_SYSTEM_ROLES ? PDX_SEVERITY_LOSS : PDX_SEVERITY_WARNING,
			 "%s: %s is <not counted> or <not supported>, and was left out",
			 input->name, counter->event);
		return PDX_OK;
	}
	if (isnan(amount))
		amount = 0; /* a thread that never ran */
	else
		counts->running = fmin(counts->running, counter->running);
	if (role != PDX_TASK_STORES) {
		if (pdx_unit_bytes(counter->unit) == 0)
			return pdx_fail(err, PDX_UNSUPPORTED,
					"%s is in '%s', where MiB, Bytes or a bare count is needed",
					counter->event, counter->unit);
		amount *= pdx_unit_bytes(counter->unit) / (1 << 20);
	}
	add(&counts->amounts[role], amount);
	return role < PDX_SYSTEM_ROLES ? PDX_OK : add_to_task(counts, counter, amount, err);
}

/* A family that counted comes before any that did not. */
static void choose_families(const struct pdx_counter *counters, size_t count,
			    const struct pdx_counter *best[PDX_MEMORY_ROLES])
{
	for (size_t i = 0; i < count; i++) {
		const struct pdx_counter *next = &counters[i], *old = best[next->meaning.role];

		if (!old || (!isnan(next->value) &&
			     (isnan(old->value) || next->meaning.family < old->meaning.family)))
			best[next->meaning.role] = next;
	}
}

static enum pdx_status add_all(struct pdx_stat_input *input, struct pdx_counts *counts,
			       const struct pdx_counter *counters, size_t count,
			       struct pdx_error *err)
{
	const struct pdx_counter *best[PDX_MEMORY_ROLES] = { 0 };

	choose_families(counters, count, best);
	for (size_t i = 0; i < count; i++) {
		const struct pdx_counter *chosen = best[counters[i].meaning.role];

		counts->roles |= 1U << counters[i].meaning.role;
		if (counters[i].meaning.family == chosen->meaning.family)
			PDX_TRY(add_counter(input, counts, &counters[i], err));
		else
			pdx_note(input->diags, PDX_SEVERITY_INFO,
				 "%s: %s was not added to %s, which measures the same traffic",
				 input->name, counters[i].event, chosen->event);
	}
	if (counts->running < 1)
		pdx_note(input->diags, PDX_SEVERITY_WARNING,
			 "%s: counters were multiplexed, so their counts are perf's estimates",
			 input->name);
	return PDX_OK;
}

enum pdx_status pdx_counts_deliver(struct pdx_stat_input *input, const struct pdx_occasion *when,
				   const struct pdx_counter *counters, size_t count,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_counts_fini) struct pdx_counts counts = pdx_counts_empty();

	if (!count)
		return PDX_OK;
	counts.when = *when;
	PDX_TRY(add_all(input, &counts, counters, count, err));
	return input->take(input->context, &counts, err);
}
