#include "cli/settings.h"

#include "capture/sniff.h"
#include "cli/arguments.h"

enum { MOST_THREADS = 1024 };

/* Tells FILE from an operand that may be left out. A program is often named as its function is. */
static enum pdx_status is_input(const char *word, bool *input, struct pdx_error *err)
{
	enum pdx_file_kind kind;
	enum pdx_codec codec;
	struct stat status;

	*input = pdx_equal(word, "-");
	if (*input || stat(word, &status))
		return PDX_OK;
	PDX_TRY(pdx_identify_path(word, &kind, err));
	/* A pipe cannot be looked into, and a damaged capture should be reported as one. */
	*input = kind == PDX_KIND_CAPTURE || kind == PDX_KIND_TAR ||
		 kind == PDX_KIND_SAVED_PROFILE || pdx_kind_codec(kind, &codec) ||
		 S_ISFIFO(status.st_mode) || pdx_ends_with(word, ".data");
	return PDX_OK;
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

		bool ends_in_input = operands.count > command->most_operands;

		if (!cli->input && !ends_in_input && operands.count > command->least_operands)
			PDX_TRY(is_input(operands.items[operands.count - 1], &ends_in_input, err));
		if (!cli->input && ends_in_input)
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

/* The first of these that the command offers. */
static void apply_ending(struct cli *cli, const char *path)
{
	static const char *const endings[][2] = {
		{ ".txt", "text" },
		{ ".txt", "folded" },
		{ ".csv", "csv" },
		{ ".json", "json" },
		{ ".json", "jsonl" },
		{ ".jsonl", "jsonl" },
		{ ".ndjson", "jsonl" },
		{ ".html", "html" },
		{ ".htm", "html" },
		{ ".svg", "svg" },
		{ ".folded", "folded" },
		{ ".dot", "dot" },
		{ ".gv", "dot" },
		{ ".pprof", "pprof" },
		{ ".pb.gz", "pprof" },
		{ ".pftrace", "perfetto" },
		{ ".perfetto", "perfetto" },
		{ ".perfetto-trace", "perfetto" },
		{ ".callgrind", "callgrind" },
	};
	bool misleads = false;

	for (size_t i = 0; i < PDX_COUNT(endings); i++) {
		if (!pdx_ends_with(path, endings[i][0]))
			continue;
		if (cli_find_choice(cli->command->formats, endings[i][1]) >= 0) {
			cli->format = endings[i][1];
			return;
		}
		misleads = !pdx_equal(endings[i][0], ".txt");
	}
	/* KCachegrind finds its files by how their names start. */
	if (pdx_starts_with(pdx_base_name(path), "callgrind.out") &&
	    cli_find_choice(cli->command->formats, "callgrind") >= 0)
		cli->format = "callgrind";
	else if (misleads)
		pdx_diagnose(&cli->diags, PDX_SEVERITY_WARNING, ENDING_IGNORED, .subject = path,
			     .detail = cli->format);
}

static enum pdx_status apply_format(struct cli *cli, struct pdx_error *err)
{
	const char *formats = cli->command->formats;
	unsigned index;

	if (!formats)
		return PDX_OK;
	PDX_TRY(cli_choice(cli, "format", formats, &index, err));
	cli->format = cli_value(cli, "format");
	if (cli->format)
		return PDX_OK;
	cli->format = pdx_arena_copy(&cli->arguments->arena, formats, strcspn(formats, ","));
	if (cli->format && cli->command->groups & CLI_OUTPUT && cli_given(cli, "output"))
		apply_ending(cli, cli_value(cli, "output"));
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
	PDX_TRY(pdx_conditions_make(&filter->where, cli_values(cli, "where"),
				    cli_values(cli, "through"), &cli->arguments->arena, err));
	PDX_TRY(apply_ranges(cli, "pid", &filter->pids, err));
	PDX_TRY(apply_ranges(cli, "tid", &filter->tids, err));
	PDX_TRY(apply_ranges(cli, "cpu", &filter->cpus, err));
	PDX_TRY(cli_list(cli, "comms", &filter->comms, err));
	PDX_TRY(cli_list(cli, "dsos", &filter->dsos, err));
	PDX_TRY(cli_list(cli, "symbols", &filter->symbols, err));
	return cli_list(cli, "event", &filter->events, err);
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
	if (groups & CLI_SEARCH)
		cli->search = (struct pdx_search){ .symfs = cli_values(cli, "symfs"),
						   .buildid_dir = cli_value(cli, "buildid-dir"),
						   .kallsyms = cli_value(cli, "kallsyms"),
						   .vmlinux = cli_value(cli, "vmlinux"),
						   .debuginfod = cli_given(cli, "debuginfod") };
	cli->guest = (struct pdx_guest_search){ .maps = cli_values(cli, "source-map"),
						.directories = cli_values(cli, "source-dir"),
						.lifter = cli_value(cli, "lifter") };
	PDX_TRY(cli_values_before(cli, "src", &cli->guest.directories, err));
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
