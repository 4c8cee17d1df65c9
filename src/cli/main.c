#include <stdio.h>
#include <unistd.h>

#include "cli/archives.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/heap.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "cli/signals.h"

enum { EXIT_USAGE = 2 };

static enum pdx_status choose_command(struct cli *cli, const char *name, struct pdx_error *err)
{
	cli->command = cli_find_command(name);
	if (cli->command)
		return cli_arguments_init(cli->arguments, cli->command, err);
	if (name[0] == '-')
		return pdx_fail(err, PDX_USAGE, "a command must come before %s", name);
	if (access(name, F_OK) == 0)
		return pdx_fail(err, PDX_USAGE, "a command must come first, as in: pdx analyze %s",
				name);
	return pdx_fail(err, PDX_USAGE, "there is no command '%s'", name);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_archives_fini) struct cli_archives archives = { 0 };

	PDX_TRY(cli_archives_unpack(&archives, cli, err));
	pdx_search_check(&cli->search, &cli->diags);

	enum pdx_status status = cli_run_with_output(cli, err);

	pdx_sources_free(cli->sources);
	pdx_input_fini(&cli->opened);
	return status;
}

/* Text about pdx itself goes to `about`. */
static enum pdx_status dispatch(struct cli *cli, char *const *words, struct pdx_out *about,
				struct pdx_error *err)
{
	const char *first = words[0];
	bool help =
		pdx_equal(first, "help") || pdx_equal(first, "--help") || pdx_equal(first, "-h");

	if (pdx_equal(first, "--version") || pdx_equal(first, "version")) {
		pdx_out_string(about, "pdx " PDX_VERSION "\n");
		return PDX_OK;
	}
	if (help && !words[1]) {
		cli_write_overview(about);
		return PDX_OK;
	}
	PDX_TRY(choose_command(cli, words[help], err));
	PDX_TRY(cli_arguments_parse(cli->arguments, words + help + 1, err));
	if (help || cli_given(cli, "help")) {
		cli_write_help(cli, about);
		return PDX_OK;
	}
	PDX_TRY(cli_apply_shared_options(cli, err));
	if (!cli->quiet)
		cli->progress = cli_progress_bar(cli->console);
	return run(cli, err);
}

/* Says how the run ended, and returns the exit status. */
static int conclude(struct cli *cli, enum pdx_status status, struct pdx_error *err)
{
	if (status == PDX_CLOSED)
		return EXIT_SUCCESS;
	if (status == PDX_OK && cli->strict && cli->diags.partial)
		status = pdx_fail(err, PDX_UNSUPPORTED,
				  "the result is partial, and --strict is set");
	/* Without memory, a diagnostic may blame a file for what pdx could not do. */
	if (status != PDX_NO_MEMORY)
		cli_print_diagnostics(cli);
	if (status == PDX_OK)
		status = pdx_diagnostics_status(&cli->diags, err);
	if (status == PDX_OK)
		return cli->exit_status;
	cli_print_error(cli, err);
	if (status != PDX_USAGE)
		return EXIT_FAILURE;
	fprintf(stderr, "Try 'pdx %s%s--help'.\n", cli->command ? cli->command->name : "",
		cli->command ? " " : "");
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	struct cli_arguments arguments = { 0 };
	struct cli_console console;
	struct cli cli = { .arguments = &arguments, .console = &console };
	struct pdx_out about = pdx_out_to_fd(STDOUT_FILENO, "standard output");
	struct pdx_error err;
	int exit_status = EXIT_USAGE;

	cli_tune_heap();
	cli_handle_signals();
	cli_console_init(&console);
	if (argc > 1) {
		enum pdx_status status = dispatch(&cli, argv + 1, &about, &err);

		if (status == PDX_OK)
			status = pdx_out_flush(&about, &err);
		exit_status = conclude(&cli, status, &err);
	} else {
		cli_write_overview(&console.out);
		pdx_out_flush(&console.out, &err);
	}
	pdx_out_fini(&about);
	pdx_filter_fini(&cli.filter);
	pdx_diagnostics_fini(&cli.diags);
	cli_console_fini(&console);
	cli_arguments_fini(&arguments);
	return exit_status;
}
