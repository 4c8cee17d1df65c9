/* A collector's directory: three logs for all tasks, or three in a directory for each process. */
#ifndef PDX_ANALYSIS_BANDWIDTH_ROUNDS_H
#define PDX_ANALYSIS_BANDWIDTH_ROUNDS_H

#include <limits.h>

#include "analysis/bandwidth/bandwidth.h"

enum pdx_log_kind { PDX_TASK_LOG, PDX_SYSTEM_LOG, PDX_UNCORE_LOG, PDX_LOG_KINDS };

/* The measurements in one log: one, unless it was appended to or has intervals. */
struct pdx_log {
	PDX_VEC(struct pdx_counts) list;
};

/* The path of a log, or with PDX_LOG_KINDS of its directory. Returns path. */
const char *pdx_log_path(const char *directory, int64_t pid, enum pdx_log_kind kind,
			 char path[PATH_MAX]);

/* Fills an empty log, with at least one measurement. Names of tasks are kept in texts. */
enum pdx_status pdx_log_read(struct pdx_log *log, const char *path, enum pdx_log_kind kind,
			     struct pdx_strings *texts, struct pdx_diagnostics *diags,
			     struct pdx_error *err);
void pdx_log_fini(struct pdx_log *log);

/* Reports a measurement of each log, all with their times, as one interval. */
enum pdx_status pdx_round_report(const struct pdx_bandwidth_request *request, int64_t pid,
				 const struct pdx_counts *const counts[PDX_LOG_KINDS],
				 struct pdx_error *err);

/* The processes that have a task.log in the directory, in order. The caller frees the list. */
struct pdx_pids {
	PDX_VEC(int64_t) list;
};
enum pdx_status pdx_rounds_find_pids(const char *directory, struct pdx_pids *pids,
				     struct pdx_error *err);

/* Reports what the directory holds now. */
enum pdx_status pdx_rounds_read(const struct pdx_bandwidth_request *request, struct pdx_error *err);

#endif
