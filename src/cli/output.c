#include "cli/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "cli/console.h"

/* NULL for standard output. */
static const char *output_path(const struct cli *cli)
{
	const char *path = cli->command->groups & CLI_OUTPUT ? cli_value(cli, "output") : NULL;

	return path && !pdx_equal(path, "-") ? path : NULL;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A perf directory or a directory of logs is an input together with the files in it. */
static bool holds(const struct stat *directory, const char *path)
{
	char *parent = realpath(path, NULL);
	struct stat status;

	if (parent)
		strrchr(parent, '/')[1] = '\0';

	bool held = parent && stat(parent, &status) == 0 && same_file(&status, directory);

	free(parent);
	return held;
}

static bool is_recorded_file(const char *path)
{
	const char *name = pdx_base_name(path);

	return pdx_equal(name, "data") || pdx_starts_with(name, "data.") ||
	       pdx_ends_with(name, ".log");
}

enum pdx_status cli_protect_input(const struct cli *cli, const char *path, struct pdx_error *err)
{
	const char *output = output_path(cli);
	struct stat target, input;

	if (!path || !output || stat(output, &target) || !S_ISREG(target.st_mode) ||
	    (pdx_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)))
		return PDX_OK;
	if (same_file(&target, &input) || (is_recorded_file(output) && holds(&input, output)))
		return pdx_fail(err, PDX_USAGE,
				"-o %s would overwrite an input; choose another name", output);
	return PDX_OK;
}

enum pdx_status cli_protect_sources(const struct cli *cli, const struct pdx_sources *sources,
				    struct pdx_error *err)
{
	for (size_t i = 0; sources && i < pdx_sources_count(sources); i++)
		PDX_TRY(cli_protect_input(cli, pdx_sources_at(sources, i)->found_at, err));
	return PDX_OK;
}

static enum pdx_status protect_inputs(const struct cli *cli, struct pdx_error *err)
{
	PDX_TRY(cli_protect_input(cli, cli->input, err));
	PDX_TRY(cli_protect_input(cli, cli->search.kallsyms, err));
	PDX_TRY(cli_protect_input(cli, cli->search.vmlinux, err));
	PDX_TRY(cli_protect_input(cli, cli->guest.lifter, err));
	for (size_t i = 0; i < cli->operands.count; i++)
		PDX_TRY(cli_protect_input(cli, cli->operands.items[i], err));
	return PDX_OK;
}

/*
 * Names and source lines are looked up as they are written, so only now is it known that all were.
 */
static enum pdx_status run_command(struct cli *cli, struct pdx_error *err)
{
	PDX_TRY(cli->command->run(cli, err));
	PDX_TRY(pdx_input_status(&cli->opened, err));
	PDX_TRY(pdx_sources_status(cli->sources, err));
	PDX_TRY(cli_protect_sources(cli, cli->sources, err));
	PDX_TRY(cli_protect_sources(cli, cli->opened.sources, err));
	return pdx_diagnostics_status(&cli->diags, err);
}

static enum pdx_status run_to_file(struct cli *cli, const char *path, struct pdx_error *err)
{
	struct pdx_draft draft;

	PDX_TRY(protect_inputs(cli, err));
	PDX_TRY(pdx_draft_open(&draft, path, err));
	cli->out = &draft.out;

	enum pdx_status status = run_command(cli, err);

	if (status == PDX_OK && cli->strict && cli->diags.partial)
		status = pdx_fail(err, PDX_UNSUPPORTED,
				  "the result is partial, so under --strict %s is not written",
				  path);
	if (status == PDX_OK)
		status = pdx_draft_publish(&draft, err);
	pdx_draft_discard(&draft);
	cli->out = NULL;
	return status;
}

static enum pdx_status run_to_stdout(struct cli *cli, struct pdx_error *err)
{
	struct pdx_out out = pdx_out_to_fd(STDOUT_FILENO, "standard output");
	struct pdx_error later;

	cli->out = &out;
	cli->colour = cli_wants_colour(STDOUT_FILENO);

	enum pdx_status status = run_command(cli, err);

	cli_clear_progress(cli->console);
	/* What a listing wrote before it failed is still right. */
	enum pdx_status flushed = pdx_out_flush(&out, status == PDX_OK ? err : &later);

	pdx_out_fini(&out);
	cli->out = NULL;
	return status == PDX_OK ? flushed : status;
}

enum pdx_status cli_run_with_output(struct cli *cli, struct pdx_error *err)
{
	const char *path = output_path(cli);

	return path ? run_to_file(cli, path, err) : run_to_stdout(cli, err);
}
