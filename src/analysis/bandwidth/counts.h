/* The memory counts of one run or interval of perf stat, and the readers that yield them. */
#ifndef PDX_ANALYSIS_BANDWIDTH_COUNTS_H
#define PDX_ANALYSIS_BANDWIDTH_COUNTS_H

#include "analysis/bandwidth/events.h"
#include "analysis/bandwidth/stat_row.h"
#include "base/diagnostics.h"

enum {
	PDX_TASK_ROLES = PDX_MEMORY_ROLES - PDX_SYSTEM_ROLES,
	PDX_CLOCK_SIZE = sizeof("09:41:07"),
	PDX_MOST_ROWS = 1 << 22,
};

/* Amounts are in MiB, but for stores, which are counted. What was not measured is NaN. */
struct pdx_task_counts {
	struct pdx_task_key {
		const char *name; /* interned; NULL for the rows that name no thread */
		int64_t tid;
	} key;
	double amounts[PDX_TASK_ROLES];
};

/* When and of what a measurement was. */
struct pdx_interval_info {
	double seconds;		    /* NaN if the log does not say */
	double end;		    /* in seconds since the start, with -I; else NaN */
	char clock[PDX_CLOCK_SIZE]; /* of the start of the run; empty if not known */
	int64_t pid;		    /* the one process measured, or PDX_NO_TID */
};

struct pdx_counts {
	struct pdx_interval_info when;
	double amounts[PDX_MEMORY_ROLES]; /* over all rows */
	unsigned roles;			  /* a bit for each that has a row, counted or not */
	double running;			  /* the least fraction of the time that a counter ran */
	bool incomplete;		  /* a memory controller's counter did not count */
	struct pdx_map tasks;		  /* of struct pdx_task_counts, as first met */
};

struct pdx_counts pdx_counts_empty(void);
void pdx_counts_fini(struct pdx_counts *counts);

/* One counter's row, whatever it was read from. */
struct pdx_stat_counter {
	struct pdx_event_class event_class;
	const char *event, *unit;
	struct pdx_task_key task;
	double value; /* NaN if it was not counted */
	double running;
};

/* What a reader works with. Zero what is not set. */
struct pdx_stat_input {
	const char *name; /* for messages */
	int stop_fd;	  /* see struct pdx_lines */
	bool uncore_log;  /* see pdx_event_classify() */
	struct pdx_diagnostics *diags;
	struct pdx_strings *texts; /* keeps the names of tasks */

	/* Gets each measurement that has memory events. It may move the counts and leave them
	 * empty. */
	enum pdx_status (*take)(void *context, struct pdx_counts *counts, struct pdx_error *err);
	void *context;

	struct pdx_strings events; /* the first few met; the caller frees them */
	struct pdx_interval_info
		latest_run; /* of the latest elapsed line, with memory events or not */
};

/* Adds up one measurement's counters, and hands the sums to input->take. */
enum pdx_status pdx_counts_deliver(struct pdx_stat_input *input,
				   const struct pdx_interval_info *when,
				   const struct pdx_stat_counter *counters, size_t count,
				   struct pdx_error *err);

/* Keeps an event's name for pdx_stat_refuse(). False if memory ran out. */
bool pdx_stat_remember_event(struct pdx_stat_input *input, const char *event);

/* The error for input without memory events, which names the events that it has. */
enum pdx_status pdx_stat_refuse(const struct pdx_stat_input *input, struct pdx_error *err);

/* Reads text, CSV, JSON or a file of perf stat record, whichever fd holds. */
enum pdx_status pdx_stat_read(struct pdx_stat_input *input, int fd, struct pdx_error *err);

/* The part of pdx_stat_read() for files of perf stat record. */
enum pdx_status pdx_stat_read_record(struct pdx_stat_input *input, const char *path,
				     struct pdx_error *err);

#endif
