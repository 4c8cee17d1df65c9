#include "cli/shared_options.h"

#include <unistd.h>

#include "cli/arguments.h"

enum { MOST_THREADS = 1024 };

const struct cli_shared_option cli_shared_options[] = {
	{ 0, { "format", 0, "FORMAT", "what to write", 0 } },
	{ CLI_INPUT, { "input", 'i', "FILE", "another way to give FILE", 0 } },
	{ CLI_OUTPUT, { "output", 'o', "FILE", "write to FILE, whole or not at all", 0 } },
	{ CLI_TOP, { "top", 0, "N", "write only the first N rows; 0 for all", 0 } },
	{ CLI_FILTER, { "event", 0, "NAME,...", "only these events", 0 } },
	{ CLI_FILTER, { "pid", 0, "PID,...", "only these processes", 0 } },
	{ CLI_FILTER, { "tid", 0, "TID,...", "only these threads", 0 } },
	{ CLI_FILTER, { "comms", 0, "NAME,...", "only threads with these names", 0 } },
	{ CLI_FILTER, { "cpu", 0, "LIST", "only these CPUs, such as 0,2-5", 0 } },
	{ CLI_FILTER, { "dsos", 0, "FILE,...", "only these binaries, by path or base name", 0 } },
	{ CLI_FILTER, { "symbols", 0, "NAME,...", "only these functions", 0 } },
	{ CLI_FILTER, { "time", 0, "A,B", "only from A to B seconds, or such as 0%-10%", 0 } },
	{ CLI_SEARCH, { "symfs", 0, "DIR", "find binaries under DIR only; repeatable", 0 } },
	{ CLI_SEARCH, { "buildid-dir", 0, "DIR", "the build-id cache (default ~/.debug)", 0 } },
	{ CLI_SEARCH, { "kallsyms", 0, "FILE", "the recorded kernel's symbols", 0 } },
	{ CLI_SEARCH, { "vmlinux", 0, "FILE", "the recorded kernel's image", 0 } },
	{ CLI_SEARCH, { "debuginfod", 0, NULL, "fetch missing files from DEBUGINFOD_URLS", 0 } },
	{ CLI_SOURCES, { "source-dir", 0, "DIR", "find sources under DIR; repeatable", 0 } },
	{ CLI_SOURCES, { "source-map", 0, "OLD=NEW", "sources moved from OLD; repeatable", 0 } },
	{ CLI_DECODER, { "decoder", 0, "ENGINE", "for Intel PT: graph (default) or libipt", 0 } },
	{ CLI_JOBS, { "jobs", 'j', "N", "use N threads (default: all cores)", 0 } },
	{ 0, { "strict", 0, NULL, "exit with 1 if the result is partial", 0 } },
	{ 0, { "quiet", 'q', NULL, "report only errors and losses", 0 } },
	{ 0, { "verbose", 'v', NULL, "report details too", 0 } },
	{ 0, { "help", 'h', NULL, "show this help", 0 } },
	{ 0 },
};

bool cli_command_takes(const struct cli_command *command, const struct cli_shared_option *shared)
{
	if (pdx_equal(shared->option.name, "format"))
		return command->formats != NULL;
	return !shared->group || command->groups & shared->group;
}

static enum pdx_status apply_operands(struct cli *cli, struct pdx_error *err)
{
	const struct cli_command *command = cli->command;
	struct pdx_names operands = { cli->arguments->operands.items,
				      cli->arguments->operands.count };

	if (command->groups & CLI_INPUT) {
		if (cli_values(cli, "input").count > 1)
			return pdx_fail(err, PDX_USAGE, "-i is given more than once");
		cli->input = cli_value(cli, "input");
		if (!cli->input && operands.count > command->most_operands)
			cli->input = operands.items[--operands.count];
		if (!cli->input)
			cli->input = "perf.data";
	}
	if (operands.count < command->least_operands || operands.count > command->most_operands)
		return pdx_fail(err, PDX_USAGE, "too %s arguments: expected pdx %s %s",
				operands.count < command->least_operands ? "few" : "many",
				command->name, command->operands);
	cli->operands = operands;
	return PDX_OK;
}

static enum pdx_status apply_format(struct cli *cli, struct pdx_error *err)
{
	const char *formats = cli->command->formats;
	unsigned index;

	if (!formats)
		return PDX_OK;
	PDX_TRY(cli_choice(cli, "format", formats, &index, err));
	cli->format = cli_value(cli, "format");
	if (!cli->format)
		cli->format =
			pdx_arena_copy(&cli->arguments->arena, formats, strcspn(formats, ","));
	return cli->format ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status apply_ranges(struct cli *cli, const char *name, struct pdx_ranges *ranges,
				    struct pdx_error *err)
{
	struct pdx_names lists = cli_values(cli, name);

	for (size_t i = 0; i < lists.count; i++) {
		enum pdx_status status = pdx_ranges_parse(ranges, lists.items[i], err);

		if (status != PDX_OK)
			return pdx_fail(err, status, "--%s: %s", name, err->message);
	}
	return PDX_OK;
}

static enum pdx_status apply_filter(struct cli *cli, struct pdx_error *err)
{
	struct pdx_filter *filter = &cli->filter;

	filter->time = cli_value(cli, "time");
	PDX_TRY(apply_ranges(cli, "pid", &filter->pids, err));
	PDX_TRY(apply_ranges(cli, "tid", &filter->tids, err));
	PDX_TRY(apply_ranges(cli, "cpu", &filter->cpus, err));
	PDX_TRY(cli_list(cli, "comms", &filter->comms, err));
	PDX_TRY(cli_list(cli, "dsos", &filter->dsos, err));
	PDX_TRY(cli_list(cli, "symbols", &filter->symbols, err));
	return cli_list(cli, "event", &filter->events, err);
}

/* A misspelt place would otherwise only show as names that stay unknown. */
static void check_search_paths(struct cli *cli)
{
	static const char *const names[] = { "symfs", "buildid-dir", "kallsyms", "vmlinux" };

	for (size_t i = 0; i < PDX_COUNT(names); i++) {
		struct pdx_names paths = cli_values(cli, names[i]);

		for (size_t j = 0; j < paths.count; j++)
			if (access(paths.items[j], R_OK))
				pdx_note(&cli->diags, PDX_SEVERITY_WARNING,
					 "--%s %s cannot be read", names[i], paths.items[j]);
	}

	const char *servers = getenv("DEBUGINFOD_URLS");

	if (cli_given(cli, "debuginfod") && (!servers || !*servers))
		pdx_note(&cli->diags, PDX_SEVERITY_WARNING,
			 "--debuginfod has no server to ask: set DEBUGINFOD_URLS");
}

enum pdx_status cli_apply_shared_options(struct cli *cli, struct pdx_error *err)
{
	unsigned groups = cli->command->groups;
	uint64_t threads = pdx_cpu_count(), top = 0;

	cli->strict = cli_given(cli, "strict");
	cli->quiet = cli_given(cli, "quiet");
	cli->verbose = cli_given(cli, "verbose");
	PDX_TRY(apply_operands(cli, err));
	PDX_TRY(apply_format(cli, err));
	if (groups & CLI_FILTER)
		PDX_TRY(apply_filter(cli, err));
	if (groups & CLI_SEARCH) {
		cli->search = (struct pdx_search){ .symfs = cli_values(cli, "symfs"),
						   .buildid_dir = cli_value(cli, "buildid-dir"),
						   .kallsyms = cli_value(cli, "kallsyms"),
						   .vmlinux = cli_value(cli, "vmlinux"),
						   .debuginfod = cli_given(cli, "debuginfod") };
		check_search_paths(cli);
	}
	PDX_TRY(cli_number(cli, "jobs", 1, MOST_THREADS, &threads, err));
	PDX_TRY(cli_number(cli, "top", 0, SIZE_MAX, &top, err));
	cli->threads = (unsigned)threads;
	cli->top = (size_t)top;
	cli->top_given = cli_given(cli, "top");
	return PDX_OK;
}

struct pdx_table_style cli_table_style(const struct cli *cli, size_t text_rows)
{
	bool text = !cli->format || cli_format_is(cli, "text");

	return (struct pdx_table_style){ .top = cli->top_given ? cli->top
						: text	       ? text_rows
							       : 0,
					 .colour = text && cli->colour };
}
