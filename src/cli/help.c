#include "cli/help.h"

#include "cli/commands.h"

enum { HELP_COLUMN = 29, LINE_WIDTH = 80 };

static void write_indented(struct pdx_out *out, const char *text, size_t indent)
{
	struct pdx_span rest = { text, text + strlen(text) }, line;

	while (pdx_next_line(&rest, &line)) {
		if (line.start != line.end && *line.start != ' ')
			pdx_out_repeat(out, ' ', indent);
		pdx_out_bytes(out, line.start, pdx_span_length(line));
		pdx_out_char(out, '\n');
	}
}

/* Continues a line that has reached this column, and returns the next. */
static size_t write_wrapped(struct pdx_out *out, size_t column, const char *text)
{
	while (*(text += strspn(text, " \n"))) {
		size_t length = strcspn(text, " \n");

		if (column > HELP_COLUMN && column + 1 + length > LINE_WIDTH) {
			pdx_out_printf(out, "\n%*s", HELP_COLUMN, "");
			column = HELP_COLUMN;
		} else if (column > HELP_COLUMN) {
			pdx_out_char(out, ' ');
			column++;
		}
		pdx_out_bytes(out, text, length);
		column += length;
		text += length;
	}
	return column;
}

const char *cli_listed_names(const struct cli_option *option)
{
	return option->flags & CLI_LISTS_KEYS	   ? pdx_key_names
	       : option->flags & CLI_LISTS_METRICS ? pdx_metric_names
						   : "";
}

void cli_write_formats(struct pdx_out *out, const char *formats)
{
	size_t first = strcspn(formats, ",");

	pdx_out_printf(out, "%.*s (default)", (int)first, formats);
	for (const char *at = formats + first; *at; at++)
		pdx_out_bytes(out, *at == ',' ? ", " : at, *at == ',' ? 2 : 1);
}

bool cli_owns_letter(const struct cli_arguments *arguments, const struct cli_argument *argument)
{
	char letter = argument->option->letter;

	return letter && cli_arguments_lettered(arguments, letter) == argument;
}

static void write_option(const struct cli *cli, const struct cli_argument *argument,
			 struct pdx_out *out)
{
	const struct cli_option *option = argument->option;
	bool optional = option->flags & CLI_OPTIONAL_VALUE;
	size_t column = strlen("  -x, --") + strlen(option->name);

	if (cli_owns_letter(cli->arguments, argument))
		pdx_out_printf(out, "  -%c, --%s", option->letter, option->name);
	else
		pdx_out_printf(out, "      --%s", option->name);
	if (option->value) {
		pdx_out_printf(out, optional ? "[=%s]" : " %s", option->value);
		column += strlen(option->value) + (optional ? 3 : 1);
	}
	if (column + 2 > HELP_COLUMN) {
		pdx_out_char(out, '\n');
		column = 0;
	}
	pdx_out_repeat(out, ' ', HELP_COLUMN - column);
	if (pdx_equal(option->name, "format") && cli->command->formats)
		cli_write_formats(out, cli->command->formats);
	else
		write_wrapped(out, write_wrapped(out, HELP_COLUMN, option->help),
			      cli_listed_names(option));
	pdx_out_char(out, '\n');
}

void cli_write_help(const struct cli *cli, struct pdx_out *out)
{
	const struct cli_command *command = cli->command;

	pdx_out_printf(out, "usage: pdx %s [options] %s\n\n", command->name, command->operands);
	write_indented(out, command->description, 0);
	pdx_out_string(out, "\nOptions:\n");
	pdx_vec_each (argument, &cli->arguments->known)
		if (!(argument->option->flags & CLI_HIDDEN))
			write_option(cli, argument, out);
	pdx_out_string(out, "\nExamples:\n");
	write_indented(out, command->examples, 2);
}

void cli_write_overview(struct pdx_out *out)
{
	pdx_out_string(out, "usage: pdx " CLI_SYNOPSIS "\n\n" CLI_DESCRIPTION "\nCommands:\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		pdx_out_printf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
	pdx_out_string(out, "\nExamples:\n");
	write_indented(out, CLI_EXAMPLES, 2);
	pdx_out_string(
		out,
		"\n`pdx COMMAND --help` explains a command; `pdx --version` gives the version.\n");
}
