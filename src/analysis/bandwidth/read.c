/* Reading one log, or else handing over to the reader of directories. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/bandwidth/rounds.h"
#include "base/out.h"
#include "capture/sniff.h"

enum { EVENTS_NAMED = 10 };

struct single {
	const struct pdx_bandwidth_request *request;
	uint64_t intervals;
};

enum pdx_status pdx_bandwidth_refuse(const struct pdx_stat_input *input, struct pdx_error *err)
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

static enum pdx_status take(void *context, struct pdx_counts *counts, struct pdx_error *err)
{
	struct single *single = context;

	/* Stores say nothing about memory by themselves. */
	if (counts->roles == 1U << PDX_TASK_STORES)
		return PDX_OK;
	if (single->intervals && !(counts->when.seconds > 0) && !(single->request->duration > 0)) {
		pdx_note(single->request->diags, PDX_SEVERITY_LOSS,
			 "a run without an elapsed time was left out; --duration supplies one");
		return PDX_OK;
	}
	PDX_TRY(pdx_bandwidth_settle_time(single->request, counts, err));
	single->intervals++;
	return pdx_bandwidth_report(single->request, counts, NULL, counts,
				    (struct pdx_task_key){ .tid = counts->when.pid }, err);
}

static enum pdx_status read_log(const struct pdx_bandwidth_request *request, int fd,
				const char *name, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_strings_fini) struct pdx_strings texts = { 0 };
	struct single single = { .request = request };
	struct pdx_stat_input input = { .name = name,
					.stop_fd = request->stop_fd,
					.diags = request->diags,
					.texts = &texts,
					.take = take,
					.context = &single };
	enum pdx_status status = pdx_stat_read(&input, fd, err);

	if (status == PDX_OK && !single.intervals)
		status = pdx_bandwidth_refuse(&input, err);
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

	enum pdx_file_kind kind = pdx_sniff_path(request->path);

	return may_be_a_log(kind) ? status
				  : pdx_fail_kind(err, request->path, kind, "a perf stat log");
}
