/* Reading one log, or else handing over to the reader of directories. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/bandwidth/rounds.h"
#include "capture/sniff.h"

struct log_reading {
	const struct pdx_bandwidth_request *request;
	const char *name;
	uint64_t intervals;
};

static enum pdx_status take(void *context, struct pdx_counts *counts, struct pdx_error *err)
{
	struct log_reading *reading = context;

	/* Stores say nothing about memory by themselves. */
	if (counts->roles == 1U << PDX_TASK_STORES)
		return PDX_OK;
	if (reading->intervals && !(counts->when.seconds > 0) &&
	    !(reading->request->duration > 0)) {
		pdx_diagnose(reading->request->diags, PDX_SEVERITY_LOSS, STAT_RUN_UNTIMED,
			     .input = reading->name);
		return PDX_OK;
	}
	PDX_TRY(pdx_bandwidth_ensure_duration(reading->request, counts, err));
	reading->intervals++;
	return pdx_bandwidth_report(reading->request, counts, NULL, counts,
				    (struct pdx_task_key){ .tid = counts->when.pid }, err);
}

static enum pdx_status read_log(const struct pdx_bandwidth_request *request, int fd,
				const char *name, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_strings_fini) struct pdx_strings texts = { 0 };
	struct log_reading reading = { .request = request, .name = name };
	struct pdx_stat_input input = { .name = name,
					.stop_fd = request->stop_fd,
					.diags = request->diags,
					.texts = &texts,
					.take = take,
					.context = &reading };
	enum pdx_status status = pdx_stat_read(&input, fd, err);

	if (status == PDX_OK && !reading.intervals)
		status = pdx_stat_refuse(&input, err);
	pdx_strings_fini(&input.events);
	return status;
}

/* For these kinds, the reader's own message says more. */
static bool may_be_a_log(enum pdx_file_kind kind)
{
	return kind == PDX_KIND_STAT_LOG || kind == PDX_KIND_CAPTURE || kind == PDX_KIND_TEXT ||
	       kind == PDX_KIND_EMPTY || kind == PDX_KIND_UNKNOWN;
}

enum pdx_status pdx_bandwidth_read(const struct pdx_bandwidth_request *request,
				   struct pdx_error *err)
{
	struct stat file;

	if (pdx_equal(request->path, "-"))
		return read_log(request, STDIN_FILENO, "standard input", err);
	if (stat(request->path, &file))
		return pdx_fail_errno(err, request->path, "open");
	if (S_ISDIR(file.st_mode))
		return pdx_rounds_read(request, err);

	int fd = open(request->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return pdx_fail_errno(err, request->path, "open");

	enum pdx_status status = read_log(request, fd, request->path, err);

	close(fd);
	if (status != PDX_UNSUPPORTED)
		return status;

	enum pdx_file_kind kind;

	PDX_TRY(pdx_identify_path(request->path, &kind, err));
	return may_be_a_log(kind) ? status
				  : pdx_fail_kind(err, request->path, kind, "a perf stat log");
}
