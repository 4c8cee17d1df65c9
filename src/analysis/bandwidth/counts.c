#include "analysis/bandwidth/counts.h"

#include "base/out.h"

enum { EVENTS_NAMED = 10 };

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

bool pdx_stat_remember_event(struct pdx_stat_input *input, const char *event)
{
	return pdx_strings_count(&input->events) > EVENTS_NAMED ||
	       pdx_intern(&input->events, event);
}

enum pdx_status pdx_stat_refuse(const struct pdx_stat_input *input, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out found = pdx_out_to_memory();
	size_t count = pdx_strings_count(&input->events);

	for (size_t i = 0; i < PDX_MIN(count, EVENTS_NAMED); i++)
		pdx_out_printf(&found, "%s%.50s", i ? ", " : "", pdx_strings_at(&input->events, i));
	pdx_out_string(&found,
		       !count ? "no rows of perf stat (which writes to standard error, or to -o)"
		       : count > EVENTS_NAMED ? " and more"
					      : "");
	if (!pdx_out_text(&found))
		return pdx_fail_memory(err);
	return pdx_error_in_file(pdx_fail(err, PDX_UNSUPPORTED,
					  "has no memory events. Found: %s. Wanted: %s. "
					  "pdx bandwidth --print-command shows how to collect them",
					  pdx_out_text(&found), PDX_WANTED_EVENTS),
				 input->name, err);
}

static void add(double *sum, double amount)
{
	*sum = isnan(*sum) ? amount : *sum + amount;
}

static enum pdx_status add_to_task(struct pdx_counts *counts,
				   const struct pdx_stat_counter *counter, double amount,
				   struct pdx_error *err)
{
	bool added;
	struct pdx_task_counts *task = pdx_map_insert(&counts->tasks, &counter->task, &added);

	if (!task)
		return pdx_fail_memory(err);
	for (size_t i = 0; added && i < PDX_TASK_ROLES; i++)
		task->amounts[i] = NAN;
	add(&task->amounts[counter->event_class.role - PDX_SYSTEM_ROLES], amount);
	return PDX_OK;
}

static enum pdx_status add_counter(struct pdx_stat_input *input, struct pdx_counts *counts,
				   const struct pdx_stat_counter *counter, struct pdx_error *err)
{
	enum pdx_role role = counter->event_class.role;
	double amount = counter->value;

	if (isnan(amount) && (role < PDX_SYSTEM_ROLES || !counter->task.name)) {
		counts->incomplete |= role < PDX_SYSTEM_ROLES;
		pdx_diagnose(input->diags,
			     role < PDX_SYSTEM_ROLES ? PDX_SEVERITY_LOSS : PDX_SEVERITY_WARNING,
			     COUNTER_NOT_COUNTED, .input = input->name, .subject = counter->event);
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
static void choose_families(const struct pdx_stat_counter *counters, size_t count,
			    const struct pdx_stat_counter *best[PDX_MEMORY_ROLES])
{
	for (size_t i = 0; i < count; i++) {
		const struct pdx_stat_counter *next = &counters[i],
					      *old = best[next->event_class.role];

		if (!old ||
		    (!isnan(next->value) &&
		     (isnan(old->value) || next->event_class.family < old->event_class.family)))
			best[next->event_class.role] = next;
	}
}

static enum pdx_status add_all(struct pdx_stat_input *input, struct pdx_counts *counts,
			       const struct pdx_stat_counter *counters, size_t count,
			       struct pdx_error *err)
{
	const struct pdx_stat_counter *best[PDX_MEMORY_ROLES] = { 0 };

	choose_families(counters, count, best);
	for (size_t i = 0; i < count; i++) {
		const struct pdx_stat_counter *chosen = best[counters[i].event_class.role];

		counts->roles |= 1U << counters[i].event_class.role;
		if (counters[i].event_class.family == chosen->event_class.family)
			PDX_TRY(add_counter(input, counts, &counters[i], err));
		else
			pdx_diagnose(input->diags, PDX_SEVERITY_INFO, COUNTER_REDUNDANT,
				     .input = input->name, .subject = counters[i].event,
				     .detail = chosen->event);
	}
	if (counts->running < 1)
		pdx_diagnose(input->diags, PDX_SEVERITY_WARNING, COUNTERS_MULTIPLEXED,
			     .input = input->name);
	return PDX_OK;
}

enum pdx_status pdx_counts_deliver(struct pdx_stat_input *input,
				   const struct pdx_interval_info *when,
				   const struct pdx_stat_counter *counters, size_t count,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_counts_fini) struct pdx_counts counts = pdx_counts_empty();

	if (!count)
		return PDX_OK;
	counts.when = *when;
	PDX_TRY(add_all(input, &counts, counters, count, err));
	return input->take(input->context, &counts, err);
}
