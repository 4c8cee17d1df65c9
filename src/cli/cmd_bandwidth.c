#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/bandwidth/commands.h"
#include "analysis/bandwidth/rounds.h"
#include "analysis/bandwidth/write.h"
#include "base/number.h"
#include "cli/cli.h"

enum { ROUND_SECONDS = 5, FOLLOW_SECONDS = 1000 };

static const struct cli_option options[] = {
	{ "pid", 'p', "PID...", "these processes; -1 means all tasks", CLI_MANY_NUMBERS },
	{ "pmem", 0, NULL, "show persistent memory too", CLI_ONE_DASH_TOO },
	{ "dram", 0, NULL, "show DRAM (the default)", CLI_ONE_DASH_TOO },
	{ "no-dram", 0, NULL, "hide DRAM", CLI_ONE_DASH_TOO },
	{ "interval", 'i', "SECONDS", "follow a collector whose rounds last this long (5)", 0 },
	{ "time", 't', "SECONDS", "follow it for this long (1000); 0 means for ever", 0 },
	{ "duration", 0, "SECONDS", "the elapsed time, for a log that lacks it", 0 },
	{ "print-command", 0, NULL, "print the perf stat commands that collect the counts", 0 },
	{ 0 },
};

struct report {
	struct cli *cli;
	struct pdx_bandwidth_request request;
	struct pdx_pids pids;
	bool live; /* input arrives over time */
	struct pdx_bandwidth_writer writer;
};

static void report_fini(struct report *report)
{
	if (report->request.stop_fd >= 0)
		close(report->request.stop_fd);
	pdx_vec_fini(&report->pids.list);
	pdx_bandwidth_writer_fini(&report->writer);
}

static enum pdx_status take(void *context, const struct pdx_interval *interval,
			    struct pdx_error *err)
{
	struct report *report = context;

	PDX_TRY(pdx_bandwidth_write(&report->writer, interval, err));
	if (!report->live && !report->cli->out->failure)
		return PDX_OK;
	PDX_TRY(pdx_out_flush(report->cli->out, err));
	cli_print_diagnostics(report->cli);
	return PDX_OK;
}

static enum pdx_status read_pids(struct report *report, struct pdx_error *err)
{
	struct pdx_names texts = { 0 };

	PDX_TRY(cli_list(report->cli, "pid", &texts, err));
	for (size_t i = 0; i < texts.count; i++) {
		uint64_t number = 0;
		bool all = pdx_equal(texts.items[i], "-1"), known = false;

		if (!all && (!pdx_parse_number(texts.items[i], &number) || number > INT32_MAX))
			return pdx_fail(err, PDX_USAGE, "--pid takes process ids, not '%s'",
					texts.items[i]);

		int64_t pid = all ? PDX_NO_TID : (int64_t)number;

		pdx_vec_each (earlier, &report->pids.list)
			known |= *earlier == pid;
		if (!known && !pdx_vec_push(&report->pids.list, pid))
			return pdx_fail_memory(err);
	}
	report->request.pids = report->pids.list.items;
	report->request.pid_count = report->pids.list.count;
	return PDX_OK;
}

static enum pdx_status read_seconds(const struct cli *cli, const char *option, double *seconds,
				    struct pdx_error *err)
{
	PDX_TRY(cli_real(cli, option, seconds, err));
	if (cli_given(cli, option) && *seconds < 1e-9)
		return pdx_fail(err, PDX_USAGE, "--%s takes a number of seconds above 0", option);
	return PDX_OK;
}

static enum pdx_status protect_logs_of(const struct report *report, int64_t pid,
				       struct pdx_error *err)
{
	char path[PATH_MAX];

	for (enum pdx_log_kind kind = 0; kind < PDX_LOG_KINDS; kind++)
		PDX_TRY(cli_protect_input(
			report->cli, pdx_log_path(report->request.path, pid, kind, path), err));
	return PDX_OK;
}

static enum pdx_status protect_logs(const struct report *report, struct pdx_error *err)
{
	struct pdx_pids found = { 0 };
	struct pdx_error unlisted;
	enum pdx_status status = protect_logs_of(report, PDX_NO_TID, err);

	if (pdx_rounds_find_pids(report->request.path, &found, &unlisted) == PDX_NO_MEMORY)
		status = pdx_fail_memory(err);
	for (size_t i = 0; status == PDX_OK && i < found.list.count; i++)
		status = protect_logs_of(report, found.list.items[i], err);
	pdx_vec_fini(&found.list);
	return status;
}

/* Ctrl-C is how a live report ends, so it must still finish its JSON, its plot or its file. */
static int catch_interrupts(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);

	int fd = signalfd(-1, &signals, SFD_CLOEXEC);

	if (fd >= 0)
		sigprocmask(SIG_BLOCK, &signals, NULL);
	return fd;
}

static enum pdx_status read_input(struct report *report, bool follow, double seconds,
				  struct pdx_error *err)
{
	bool standard = pdx_equal(report->request.path, "-");
	struct stat file;
	bool exists = standard ? !fstat(STDIN_FILENO, &file) : !stat(report->request.path, &file);

	if (follow && exists && !S_ISDIR(file.st_mode))
		return pdx_fail(err, PDX_USAGE,
				"-i and -t follow a collector's directory; to follow a file, use "
				"tail -n +1 -f FILE | pdx bandwidth -");
	PDX_TRY(protect_logs(report, err));
	report->live = follow || (exists && !S_ISDIR(file.st_mode) && !S_ISREG(file.st_mode));
	if (follow || (report->live && standard))
		report->request.stop_fd = catch_interrupts();
	return follow ? pdx_bandwidth_follow(&report->request, seconds, err)
		      : pdx_bandwidth_read(&report->request, err);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(report_fini)
	struct report report = {
		.cli = cli,
		.request = { .path = cli->operands.count ? cli->operands.items[0] : "logs",
			     .pmem = cli_given(cli, "pmem"),
			     .stop_fd = -1,
			     .diags = &cli->diags,
			     .take = take,
			     .context = &report },
		.writer = { .format = cli->format,
			    .out = cli->out,
			    .text = { .dram = !cli_given(cli, "no-dram"),
				      .pmem = cli_given(cli, "pmem") } },
	};
	double round_seconds = ROUND_SECONDS, follow_seconds = FOLLOW_SECONDS;

	if (cli_given(cli, "dram") && cli_given(cli, "no-dram"))
		return pdx_fail(err, PDX_USAGE, "--dram and --no-dram contradict each other");
	PDX_TRY(read_pids(&report, err));
	PDX_TRY(read_seconds(cli, "duration", &report.request.duration, err));
	PDX_TRY(read_seconds(cli, "interval", &round_seconds, err));
	PDX_TRY(cli_real(cli, "time", &follow_seconds, err));
	if (cli_given(cli, "print-command")) {
		pdx_bandwidth_write_commands(&report.request, round_seconds, cli->out);
		return PDX_OK;
	}
	PDX_TRY(read_input(&report, cli_given(cli, "interval") || cli_given(cli, "time"),
			   follow_seconds, err));
	pdx_bandwidth_write_end(&report.writer, &cli->diags);
	return pdx_diagnostics_status(&cli->diags, err);
}

const struct cli_command cli_bandwidth = {
	.name = "bandwidth",
	.summary = "memory bandwidth, for the system and per task",
	.operands = "[DIRECTORY | FILE | -]",
	.description =
		"Turns the counts of perf stat into DRAM and PMEM bandwidth. It reads text, CSV,\n"
		"JSON and files of perf stat record; standard input is reported as it arrives.\n"
		"For a directory with task.log, system.log and unc.log (logs by default) it\n"
		"prints the table of bw-report.py, in which * marks an estimate.\n",
	.examples = "pdx bandwidth --print-command | sh && pdx bandwidth\n"
		    "pdx bandwidth logs -p 4242 5150 --pmem -t 0\n"
		    "pdx bandwidth stat.csv --format svg -o bandwidth.svg\n",
	.groups = CLI_OUTPUT,
	.options = options,
	.formats = "text,csv,json,jsonl,svg",
	.most_operands = 1,
	.run = run,
};
