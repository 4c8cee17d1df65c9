#include "analysis/bandwidth/rounds.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/bandwidth/process.h"
#include "base/file.h"
#include "base/number.h"

const char *pdx_log_path(const char *directory, int64_t pid, enum pdx_log_kind kind,
			 char path[PATH_MAX])
{
	static const char *const names[] = { "/task.log", "/system.log", "/unc.log", "" };
	int length = (int)strnlen(directory, PATH_MAX);

	while (length > 1 && directory[length - 1] == '/')
		length--;
	if (pid == PDX_NO_TID)
		snprintf(path, PATH_MAX, "%.*s%s", length, directory, names[kind]);
	else
		snprintf(path, PATH_MAX, "%.*s/%" PRId64 "%s", length, directory, pid, names[kind]);
	return path;
}

static enum pdx_status keep(void *context, struct pdx_counts *counts, struct pdx_error *err)
{
	struct pdx_log *log = context;

	if (!pdx_vec_push(&log->list, *counts))
		return pdx_fail_memory(err);
	*counts = pdx_counts_empty();
	return PDX_OK;
}

enum pdx_status pdx_log_read(struct pdx_log *log, const char *path, enum pdx_log_kind kind,
			     struct pdx_strings *texts, struct pdx_diagnostics *diags,
			     struct pdx_error *err)
{
	struct pdx_stat_input input = { .name = path,
					.stop_fd = -1,
					.uncore_log = kind == PDX_UNCORE_LOG,
					.diags = diags,
					.texts = texts,
					.take = keep,
					.context = log };
	struct stat file;
	int fd = -1;

	PDX_TRY(pdx_open_regular(path, &fd, &file, err));

	enum pdx_status status = pdx_stat_read(&input, fd, err);
	struct pdx_counts idle = pdx_counts_empty();

	close(fd);
	/* When no thread had anything to count, a finished task.log has no rows at all. */
	idle.when = input.latest_run;
	if (status == PDX_OK && !log->list.count)
		status = kind == PDX_TASK_LOG && !pdx_strings_count(&input.events) &&
					 idle.when.seconds > 0
				 ? keep(log, &idle, err)
				 : pdx_stat_refuse(&input, err);
	pdx_strings_fini(&input.events);
	return status;
}

void pdx_log_fini(struct pdx_log *log)
{
	pdx_vec_each (counts, &log->list)
		pdx_counts_fini(counts);
	pdx_vec_fini(&log->list);
}

enum pdx_status pdx_round_report(const struct pdx_bandwidth_request *request, int64_t pid,
				 const struct pdx_counts *const counts[PDX_LOG_KINDS],
				 struct pdx_error *err)
{
	struct pdx_task_key process = { .tid = pid == PDX_NO_TID ? counts[PDX_TASK_LOG]->when.pid
								 : pid };
	unsigned measured = counts[PDX_UNCORE_LOG]->roles;
	char directory[PATH_MAX], name[PDX_PROCESS_NAME_SIZE];

	pdx_log_path(request->path, pid, PDX_LOG_KINDS, directory);
	if (pid != PDX_NO_TID && pdx_process_name(pid, directory, name))
		process.name = name;
	if (request->pmem && !(measured & 1U << PDX_PMEM_READ))
		pdx_diagnose(request->diags, PDX_SEVERITY_WARNING, PMEM_NOT_MEASURED,
			     .input = directory);
	if (!(measured & 1U << PDX_DRAM_READ))
		pdx_diagnose(request->diags, PDX_SEVERITY_WARNING, DRAM_READS_NOT_MEASURED,
			     .input = directory);
	return pdx_bandwidth_report(request, counts[PDX_TASK_LOG], counts[PDX_SYSTEM_LOG],
				    counts[PDX_UNCORE_LOG], process, err);
}

struct round_logs {
	struct pdx_strings texts;
	struct pdx_log logs[PDX_LOG_KINDS];
	size_t least, most; /* measurements in a log */
};

static void round_logs_fini(struct round_logs *round)
{
	for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++)
		pdx_log_fini(&round->logs[kind]);
	pdx_strings_fini(&round->texts);
}

static enum pdx_status read_logs(const struct pdx_bandwidth_request *request, int64_t pid,
				 struct round_logs *round, struct pdx_error *err)
{
	char path[PATH_MAX];

	round->least = SIZE_MAX;
	for (enum pdx_log_kind kind = 0; kind < PDX_LOG_KINDS; kind++) {
		struct pdx_log *log = &round->logs[kind];

		pdx_log_path(request->path, pid, kind, path);
		PDX_TRY(pdx_log_read(log, path, kind, &round->texts, request->diags, err));
		pdx_vec_each (counts, &log->list)
			PDX_TRY(pdx_error_in_file(
				pdx_bandwidth_ensure_duration(request, counts, err), path, err));
		round->least = PDX_MIN(round->least, log->list.count);
		round->most = PDX_MAX(round->most, log->list.count);
	}
	if (round->least < round->most)
		pdx_diagnose(request->diags, PDX_SEVERITY_LOSS, ROUNDS_UNMATCHED,
			     .input = pdx_log_path(request->path, pid, PDX_LOG_KINDS, path),
			     .amount = round->most - round->least, .total = round->most);
	return PDX_OK;
}

/* If the logs cannot be read, this sets *unread and err, and still returns PDX_OK. */
static enum pdx_status report_process(const struct pdx_bandwidth_request *request, int64_t pid,
				      bool *unread, struct pdx_error *err)
{
	PDX_CLEANUP(round_logs_fini) struct round_logs round = { 0 };

	*unread = read_logs(request, pid, &round, err) != PDX_OK;
	for (size_t i = 0; !*unread && i < round.least; i++) {
		const struct pdx_counts *counts[PDX_LOG_KINDS];

		for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++)
			counts[kind] = &round.logs[kind].list.items[i];
		PDX_TRY(pdx_round_report(request, pid, counts, err));
	}
	return PDX_OK;
}

static enum pdx_status report_processes(const struct pdx_bandwidth_request *request,
					const int64_t *pids, size_t count, struct pdx_error *err)
{
	char text[PDX_ERROR_TEXT_SIZE], pid[PDX_NUMBER_SIZE];
	size_t failures = 0;

	for (size_t i = 0; i < count; i++) {
		bool unread;

		PDX_TRY(report_process(request, pids[i], &unread, err));
		failures += unread;
		if (failures == count || (unread && err->status == PDX_NO_MEMORY))
			return err->status;
		snprintf(pid, sizeof(pid), "%" PRId64, pids[i]);
		if (unread)
			pdx_diagnose(request->diags, PDX_SEVERITY_LOSS, PROCESS_LOGS_UNREADABLE,
				     .subject = pid, .detail = pdx_error_text(err, text));
	}
	return PDX_OK;
}

static bool has_log(const char *directory, int64_t pid, enum pdx_log_kind kind)
{
	char path[PATH_MAX];

	return !access(pdx_log_path(directory, pid, kind, path), F_OK);
}

static int compare_pids(const void *left, const void *right)
{
	return PDX_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

enum pdx_status pdx_rounds_find_pids(const char *directory, struct pdx_pids *pids,
				     struct pdx_error *err)
{
	DIR *listing = opendir(directory);
	bool enough = true;
	uint64_t pid;

	if (!listing)
		return pdx_fail_errno(err, directory, "list");
	for (const struct dirent *entry; enough && (entry = readdir(listing));)
		if (*entry->d_name != '0' && pdx_parse_number(entry->d_name, &pid) &&
		    pid <= INT32_MAX && has_log(directory, (int64_t)pid, PDX_TASK_LOG))
			enough = pdx_vec_push(&pids->list, (int64_t)pid);
	closedir(listing);
	pdx_vec_sort(&pids->list, compare_pids);
	return enough ? PDX_OK : pdx_fail_memory(err);
}

enum pdx_status pdx_rounds_read(const struct pdx_bandwidth_request *request, struct pdx_error *err)
{
	struct pdx_pids found = { 0 };

	if (request->pid_count)
		return report_processes(request, request->pids, request->pid_count, err);
	for (enum pdx_log_kind kind = 0; kind < PDX_LOG_KINDS; kind++)
		if (has_log(request->path, PDX_NO_TID, kind))
			return report_processes(request, &(int64_t){ PDX_NO_TID }, 1, err);

	enum pdx_status status = pdx_rounds_find_pids(request->path, &found, err);

	if (status == PDX_OK && !found.list.count)
		status = pdx_error_in_file(
			pdx_fail(
				err, PDX_NOT_FOUND,
				"has no task.log, system.log or unc.log; name a log of perf stat, or "
				"see pdx bandwidth --print-command"),
			request->path, err);
	if (status == PDX_OK)
		status = report_processes(request, found.list.items, found.list.count, err);
	pdx_vec_fini(&found.list);
	return status;
}
