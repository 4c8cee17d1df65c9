/*
 * Following a collector. It empties a log for the next round moments after finishing it, so each
 * log is read as soon as it is closed, and kept until the other two of its round are in.
 */
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analysis/bandwidth/rounds.h"

enum { POLL_EVERY_MS = 50 }; /* where inotify is blind, as on NFS */

struct watched_log {
	struct stat seen;   /* as the file was at the last poll */
	bool finished;	    /* `counts` is from a finished log, and not yet reported */
	bool replaced;	    /* the file has changed since */
	double finish_time; /* of the file that `counts` is from */
	uint64_t reported;  /* the fingerprint of the counts reported last */
	struct pdx_counts counts;
	struct pdx_strings texts;
	struct pdx_diagnostics diags;
};

struct process {
	int64_t pid;
	struct watched_log logs[PDX_LOG_KINDS];
};

struct follower {
	const struct pdx_bandwidth_request *request;
	int inotify;
	uint64_t rounds;
	struct pdx_error latest_failure;
};

static double seconds_of(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
	struct timespec time = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &time);
	return seconds_of(time);
}

static void forget(struct watched_log *log)
{
	pdx_counts_fini(&log->counts);
	pdx_strings_fini(&log->texts);
	pdx_diagnostics_fini(&log->diags);
	log->finished = false;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* A log that cannot be read is taken to be unfinished: it is read again, diagnostics and all. */
static enum pdx_status poll_log(struct follower *f, struct watched_log *log, const char *path,
				enum pdx_log_kind kind, struct pdx_error *err)
{
	struct watched_log fresh = { .reported = log->reported, .counts = pdx_counts_empty() };
	PDX_CLEANUP(pdx_log_fini) struct pdx_log read = { 0 };

	if (stat(path, &fresh.seen))
		fresh.seen = (struct stat){ 0 };
	if (same_file(&fresh.seen, &log->seen))
		return PDX_OK;
	log->seen = fresh.seen;
	log->replaced = true;

	enum pdx_status status =
		pdx_log_read(&read, path, kind, &fresh.texts, &fresh.diags, &f->latest_failure);

	if (status != PDX_OK || !(pdx_vec_last(&read.list)->when.seconds > 0)) {
		forget(&fresh);
		return status == PDX_NO_MEMORY ? pdx_fail_memory(err) : PDX_OK;
	}
	fresh.counts = read.list.items[--read.list.count];
	fresh.finished = true;
	fresh.finish_time = seconds_of(fresh.seen.st_mtim);
	forget(log);
	*log = fresh;
	return PDX_OK;
}

static uint64_t fingerprint(const struct pdx_counts *counts)
{
	uint64_t hash = pdx_hash_bytes(counts->when.clock, strlen(counts->when.clock));

	hash = pdx_hash_add(hash, pdx_hash_bytes(&counts->when.seconds, sizeof(double)));
	return pdx_hash_add(hash, pdx_hash_bytes(counts->amounts, sizeof(counts->amounts)));
}

/* Whether all three logs are in. One that ended long before the others is of a missed round. */
static bool round_is_whole(struct process *process)
{
	double latest = 0;
	bool whole = true;

	for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++)
		if (process->logs[kind].finished)
			latest = fmax(latest, process->logs[kind].finish_time);
	for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++) {
		struct watched_log *log = &process->logs[kind];

		if (log->replaced && latest - log->finish_time > log->counts.when.seconds / 2)
			forget(log);
		whole &= log->finished;
	}
	return whole;
}

static enum pdx_status report_round(struct follower *f, struct process *process,
				    struct pdx_error *err)
{
	const struct pdx_counts *counts[PDX_LOG_KINDS];
	bool is_new = false;

	for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++) {
		struct watched_log *log = &process->logs[kind];

		counts[kind] = &log->counts;
		is_new |= log->reported != fingerprint(&log->counts);
		log->reported = fingerprint(&log->counts);
		pdx_diagnostics_append(f->request->diags, &log->diags, NULL);
	}
	if (is_new)
		PDX_TRY(pdx_round_report(f->request, process->pid, counts, err));
	f->rounds++;
	for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++)
		forget(&process->logs[kind]);
	return PDX_OK;
}

static enum pdx_status poll_process(struct follower *f, struct process *process,
				    struct pdx_error *err)
{
	const char *directory = f->request->path;
	char path[PATH_MAX];

	/* Again each time, since the directory may be new. Without a watch, polling still works. */
	inotify_add_watch(f->inotify, pdx_log_path(directory, process->pid, PDX_LOG_KINDS, path),
			  IN_CLOSE_WRITE | IN_MOVED_TO);
	for (enum pdx_log_kind kind = 0; kind < PDX_LOG_KINDS; kind++)
		PDX_TRY(poll_log(f, &process->logs[kind],
				 pdx_log_path(directory, process->pid, kind, path), kind, err));
	return round_is_whole(process) ? report_round(f, process, err) : PDX_OK;
}

/* False once it is time to stop. */
static bool wait_for_change(const struct follower *f, double deadline)
{
	struct pollfd fds[] = { { f->inotify, POLLIN, 0 }, { f->request->stop_fd, POLLIN, 0 } };
	char events[4096];

	poll(fds, PDX_COUNT(fds), POLL_EVERY_MS);
	while (fds[0].revents && read(f->inotify, events, sizeof(events)) > 0)
		continue;
	return !fds[1].revents && now() < deadline;
}

static enum pdx_status watch(struct follower *f, struct process *processes, size_t count,
			     double seconds, struct pdx_error *err)
{
	double deadline = seconds > 0 ? now() + seconds : INFINITY;
	char text[PDX_ERROR_TEXT_SIZE];

	for (bool more = true, last = false; !last; more = more && wait_for_change(f, deadline)) {
		last = !more;
		for (size_t i = 0; i < count; i++)
			PDX_TRY(poll_process(f, &processes[i], err));
	}
	if (f->rounds)
		return PDX_OK;
	return pdx_error_in_file(
		pdx_fail(err, PDX_NOT_FOUND,
			 "no round was finished here; pdx only reads, so start the collector that "
			 "--print-command shows%s%.600s",
			 f->latest_failure.status ? ". Last seen: " : "",
			 f->latest_failure.status ? pdx_error_text(&f->latest_failure, text) : ""),
		f->request->path, err);
}

enum pdx_status pdx_bandwidth_follow(const struct pdx_bandwidth_request *request, double seconds,
				     struct pdx_error *err)
{
	size_t count = PDX_MAX(request->pid_count, 1);
	struct process *processes = calloc(count, sizeof(*processes));

	if (!processes)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		processes[i].pid = request->pid_count ? request->pids[i] : PDX_NO_TID;

	struct follower f = { .request = request,
			      .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	enum pdx_status status = watch(&f, processes, count, seconds, err);

	for (size_t i = 0; i < count; i++)
		for (size_t kind = 0; kind < PDX_LOG_KINDS; kind++)
			forget(&processes[i].logs[kind]);
	if (f.inotify >= 0)
		close(f.inotify);
	free(processes);
	return status;
}
