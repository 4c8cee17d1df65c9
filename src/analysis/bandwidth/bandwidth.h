/* Memory bandwidth, for the system and for each task, from what perf stat counted. */
#ifndef PDX_ANALYSIS_BANDWIDTH_BANDWIDTH_H
#define PDX_ANALYSIS_BANDWIDTH_BANDWIDTH_H

#include "analysis/bandwidth/counts.h"

/* A task's kinds of traffic, in the order of the PDX_TASK_* roles that they come from. */
enum { PDX_OF_DRAM_READ, PDX_OF_DRAM_WRITE, PDX_OF_PMEM_READ, PDX_OF_PMEM_WRITE };

/* Whatever was not measured is NaN. The DRAM writes are an estimate from the share of stores. */
struct pdx_task_bandwidth {
	struct pdx_task_key task;      /* either part may be unknown */
	double rates[PDX_TASK_ROLES];  /* MiB/s */
	double shares[PDX_TASK_ROLES]; /* of the system's rate */
	size_t log_order;	       /* breaks ties in sorting */
};

struct pdx_interval {
	struct pdx_interval_info when;
	double mib[PDX_SYSTEM_ROLES];
	unsigned roles; /* a bit for each role that has a row, counted or not */
	double running; /* below 1 if counters were multiplexed */
	bool incomplete;
	bool collected;				  /* from a collector's three logs */
	PDX_VEC(struct pdx_task_bandwidth) tasks; /* most DRAM reads first; without idle ones */
};

/* The system role of which a task's kind of traffic is a part. */
static inline enum pdx_role pdx_system_role(size_t kind)
{
	return (enum pdx_role)(kind < PDX_OF_PMEM_READ ? PDX_DRAM_READ + kind
						       : PDX_PMEM_READ + kind - PDX_OF_PMEM_READ);
}

static inline double pdx_interval_rate(const struct pdx_interval *interval, enum pdx_role role)
{
	return interval->mib[role] / interval->when.seconds;
}

static inline bool pdx_interval_has(const struct pdx_interval *interval, enum pdx_role role)
{
	return interval->roles >> role & 1;
}

struct pdx_bandwidth_request {
	const char *path;    /* a file, "-", or a collector's directory */
	const int64_t *pids; /* in a directory, PDX_NO_TID stands for all tasks */
	size_t pid_count;
	double duration; /* for logs without an elapsed time; 0 if not given */
	bool pmem;	 /* in a directory, list the tasks that only use PMEM too */
	int stop_fd;	 /* once this is readable, a stream or following ends; or -1 */
	struct pdx_diagnostics *diags;

	/* Gets each interval as soon as it is whole. It lasts until the call returns. */
	enum pdx_status (*take)(void *context, const struct pdx_interval *interval,
				struct pdx_error *err);
	void *context;
};

/* Fails if there is no interval to report, and says why. */
enum pdx_status pdx_bandwidth_read(const struct pdx_bandwidth_request *request,
				   struct pdx_error *err);

/* Reports each round that a collector finishes in a directory, for `seconds`, or for ever if 0. */
enum pdx_status pdx_bandwidth_follow(const struct pdx_bandwidth_request *request, double seconds,
				     struct pdx_error *err);

/*
 * Joins the counts of tasks, of all stores, and of the memory controllers, and hands the interval
 * to request->take. `stores` is NULL for a single log, which is then given as both of the others.
 */
enum pdx_status pdx_bandwidth_report(const struct pdx_bandwidth_request *request,
				     const struct pdx_counts *tasks,
				     const struct pdx_counts *stores,
				     const struct pdx_counts *controllers,
				     struct pdx_task_key process, struct pdx_error *err);

/* Supplies request->duration if need be, and fails if the counts still have no length. */
enum pdx_status pdx_bandwidth_ensure_duration(const struct pdx_bandwidth_request *request,
					      struct pdx_counts *counts, struct pdx_error *err);

#endif
