/* From counts to rates and shares. */
#include "analysis/bandwidth/bandwidth.h"

/* Tasks with no larger share of anything would be rows of zeros. */
#define LEAST_SHARE 0.0005

struct joined_counts {
	const struct pdx_bandwidth_request *request;
	const struct pdx_counts *tasks;
	double stores;
	struct pdx_interval interval;
};

static double share_of(double part, double whole)
{
	return whole == 0 && !isnan(part) ? 0 : part / whole;
}

static struct pdx_task_bandwidth measure(const struct joined_counts *w,
					 const struct pdx_task_counts *counts)
{
	struct pdx_task_bandwidth task = { .task = counts->key };

	for (size_t i = 0; i < PDX_TASK_ROLES; i++) {
		double system = pdx_interval_rate(&w->interval, pdx_system_role(i));
		double amount = counts->amounts[i];

		/* perf leaves out the rows that are zero. */
		if (isnan(amount) && !isnan(w->tasks->amounts[PDX_SYSTEM_ROLES + i]))
			amount = 0;
		if (i == PDX_OF_DRAM_WRITE) {
			task.shares[i] = share_of(amount, w->stores);
			task.rates[i] = task.shares[i] * system;
		} else {
			task.rates[i] = amount / w->tasks->when.seconds;
			task.shares[i] = share_of(task.rates[i], system);
		}
	}
	return task;
}

static bool is_busy(const struct joined_counts *w, const struct pdx_task_bandwidth *task)
{
	bool collected = w->interval.collected;
	size_t kinds = collected && !w->request->pmem ? PDX_OF_PMEM_READ : PDX_TASK_ROLES;

	for (size_t i = 0; i < kinds; i++)
		if (task->shares[i] > LEAST_SHARE ||
		    (!collected && isnan(task->shares[i]) && task->rates[i] > 0))
			return true;
	return false;
}

static bool is_chosen(const struct joined_counts *w, const struct pdx_task_bandwidth *task)
{
	const struct pdx_bandwidth_request *request = w->request;

	for (size_t i = 0; i < request->pid_count; i++)
		if (request->pids[i] == PDX_NO_TID || request->pids[i] == task->task.tid ||
		    request->pids[i] == w->tasks->when.pid)
			return true;
	return !request->pid_count || w->interval.collected;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct pdx_task_bandwidth *a = left, *b = right;
	int order = PDX_COMPARE(b->rates[PDX_OF_DRAM_READ], a->rates[PDX_OF_DRAM_READ]);

	return order ? order : PDX_COMPARE(a->log_order, b->log_order);
}

static bool list_tasks(struct joined_counts *w, struct pdx_task_key process)
{
	pdx_map_each (struct pdx_task_counts, counts, &w->tasks->tasks) {
		struct pdx_task_bandwidth task = measure(w, counts);

		task.log_order = w->interval.tasks.count;
		if (!task.task.name)
			task.task = process;
		else if (!*task.task.name)
			task.task.name = NULL;
		if (is_busy(w, &task) && is_chosen(w, &task) &&
		    !pdx_vec_push(&w->interval.tasks, task))
			return false;
	}
	pdx_vec_sort(&w->interval.tasks, compare_tasks);
	return true;
}

enum pdx_status pdx_bandwidth_report(const struct pdx_bandwidth_request *request,
				     const struct pdx_counts *tasks,
				     const struct pdx_counts *stores,
				     const struct pdx_counts *controllers,
				     struct pdx_task_key process, struct pdx_error *err)
{
	struct joined_counts w = { .request = request,
				   .tasks = tasks,
				   .stores = stores ? stores->amounts[PDX_TASK_STORES] : NAN,
				   .interval = { .when = tasks->when,
						 .roles = tasks->roles | controllers->roles,
						 .running = fmin(
							 fmin(tasks->running, controllers->running),
							 stores ? stores->running : 1),
						 .incomplete = controllers->incomplete,
						 .collected = stores } };

	w.interval.when.seconds = controllers->when.seconds;
	w.interval.when.pid = process.tid;
	memcpy(w.interval.mib, controllers->amounts, sizeof(w.interval.mib));

	enum pdx_status status = list_tasks(&w, process)
					 ? request->take(request->context, &w.interval, err)
					 : pdx_fail_memory(err);

	pdx_vec_fini(&w.interval.tasks);
	return status;
}

enum pdx_status pdx_bandwidth_ensure_duration(const struct pdx_bandwidth_request *request,
					      struct pdx_counts *counts, struct pdx_error *err)
{
	if (counts->when.seconds > 0) {
		if (request->duration > 0)
			pdx_diagnose(request->diags, PDX_SEVERITY_INFO, STAT_DURATION_UNUSED,
				     .subject = "--duration");
		return PDX_OK;
	}
	if (request->duration > 0) {
		counts->when.seconds = request->duration;
		return PDX_OK;
	}
	return pdx_fail(
		err, PDX_NOT_FOUND,
		"has counts but no elapsed time, as when perf stat is unfinished or writes CSV "
		"or JSON; give --duration SECONDS, or collect with -I or -e duration_time");
}
