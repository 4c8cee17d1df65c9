/* Writes the man page of pdx, or of the command named, from the tables behind --help. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/help.h"

/* Spells out the characters that roff would otherwise make typographic, so that they paste. */
static void put_escaped(const char *text, size_t length)
{
	static const char special[] = "\\-'`~^\"";
	static const char *const spelt[] = { "e", "-", "(aq", "(ga", "(ti", "(ha", "(dq" };

	if (length && text[0] == '.')
		fputs("\\&", stdout);
	for (size_t i = 0; i < length; i++) {
		const char *found = strchr(special, text[i]);

		if (found)
			printf("\\%s", spelt[found - special]);
		else
			putchar(text[i]);
	}
}

static void put_text(const char *text)
{
	put_escaped(text, strlen(text));
}

/* Prose is filled. Lines that are indented, or all if verbatim, keep their shape. */
static void put_lines(const char *text, bool verbatim)
{
	struct pdx_span rest = { text, text + strlen(text) }, line;
	bool filling = true;

	while (pdx_next_line(&rest, &line)) {
		bool blank = line.start == line.end,
		     prose = blank || (!verbatim && *line.start != ' ');

		if (prose != filling)
			puts(prose ? ".fi" : ".nf");
		filling = prose;
		put_escaped(line.start, pdx_span_length(line));
		puts(blank ? ".PP" : "");
	}
	if (!filling)
		puts(".fi");
}

/* `make install` replaces @DOCDIR@. */
static void put_manual(const char *page)
{
	printf(".PP\nThe manual:\n.I @DOCDIR@/%s\n", page);
}

static void put_head(const char *name, const char *summary)
{
	printf(".TH PDX%s", name ? "\\-" : "");
	for (const char *at = name; at && *at; at++)
		putchar(*at - 'a' + 'A');
	puts(" 1 \"\" \"pdx " PDX_VERSION "\" \"pdx manual\"\n.nh\n.ad l\n.SH NAME");
	printf("pdx%s%s \\- ", name ? "\\-" : "", name ? name : "");
	put_lines(summary, false);
	puts(".SH SYNOPSIS");
}

static void put_overview(void)
{
	put_head(NULL, "offline analysis of Linux perf recordings");
	puts(".B pdx\n" CLI_SYNOPSIS "\n.br\n.B perf pdx\n" CLI_SYNOPSIS "\n.SH DESCRIPTION");
	put_lines(CLI_DESCRIPTION, false);
	puts(".SH COMMANDS");
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		printf(".TP\n.BR pdx\\-%s (1)\n", (*command)->name);
		put_lines((*command)->summary, false);
	}
	puts(".SH EXIT STATUS\n"
	     ".TP\n0\nA result. If it is partial, a warning says what was lost.\n"
	     ".TP\n1\nNo usable result, or a partial one under \\fB\\-\\-strict\\fR.\n"
	     ".TP\n2\nWrong usage.\n"
	     ".TP\n3\n\\fBpdx diff \\-\\-fail\\-above\\fR found a regression.\n"
	     ".SH EXAMPLES");
	put_lines(CLI_EXAMPLES, true);
	puts(".SH SEE ALSO\n.BR perf\\-record (1)");
	put_manual("README.md");
}

static void put_option(const struct cli_command *command, const struct cli_arguments *arguments,
		       const struct cli_argument *argument)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out formats = pdx_out_to_memory();
	const struct cli_option *option = argument->option;
	bool optional = option->flags & CLI_OPTIONAL_VALUE;

	puts(".TP");
	if (cli_owns_letter(arguments, argument))
		printf("\\fB\\-%c\\fR, ", option->letter);
	fputs("\\fB\\-\\-", stdout);
	put_text(option->name);
	if (option->value) {
		printf("\\fR%s\\fI", optional ? "[=" : " ");
		put_text(option->value);
	}
	printf("\\fR%s\n", optional ? "]" : "");
	if (pdx_equal(option->name, "format") && command->formats) {
		cli_write_formats(&formats, command->formats);
		put_lines(pdx_out_text(&formats), false);
	} else {
		put_lines(option->help, false);
		if (*cli_listed_names(option))
			put_lines(cli_listed_names(option) + 1, false);
	}
}

static bool put_command(const struct cli_command *command)
{
	PDX_CLEANUP(cli_arguments_fini) struct cli_arguments arguments = { 0 };
	struct pdx_error err;
	char page[64];

	if (!command || cli_arguments_init(&arguments, command, &err) != PDX_OK)
		return false;
	put_head(command->name, command->summary);
	printf(".B pdx %s\n[options] ", command->name);
	put_lines(command->operands, false);
	puts(".SH DESCRIPTION");
	put_lines(command->description, false);
	puts(".SH OPTIONS");
	pdx_vec_each (argument, &arguments.known)
		if (!(argument->option->flags & CLI_HIDDEN))
			put_option(command, &arguments, argument);
	puts(".SH EXAMPLES");
	put_lines(command->examples, true);
	puts(".SH SEE ALSO\n.BR pdx (1)");
	snprintf(page, sizeof(page), "docs/%s.md", command->name);
	put_manual(page);
	return true;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		put_overview();
	} else if (!put_command(cli_find_command(argv[1]))) {
		fprintf(stderr, "%s is not among cli_commands\n", argv[1]);
		return EXIT_FAILURE;
	}
	return fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
