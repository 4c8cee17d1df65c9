/* Writes the tables of the commands as the two functions that completion.bash calls. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/help.h"

/* A line has the spelling, then what follows it: nothing, a name such as DIR, or "= CHOICE...". */
static void put_spelling(const struct cli_command *command, const struct cli_option *option,
			 const char *spelling)
{
	const char *value = option->flags & CLI_OPTIONAL_VALUE ? NULL : option->value;
	const char *choices = NULL;

	if (pdx_equal(option->name, "format") && command->formats)
		choices = command->formats;
	else if (*cli_listed_names(option))
		choices = cli_listed_names(option);
	else if (value && strchr(value, '|') && value[0] >= 'a')
		choices = value;
	printf(" \\\n\t\t'%s %s", spelling, choices ? "= " : value ? value : "");
	for (; choices && *choices; choices++)
		putchar(strchr(",|", *choices) ? ' ' : *choices);
	putchar('\'');
}

static bool put_options(const struct cli_command *command)
{
	PDX_CLEANUP(cli_arguments_fini) struct cli_arguments arguments = { 0 };
	struct pdx_error err;
	char spelling[64];

	if (cli_arguments_init(&arguments, command, &err) != PDX_OK)
		return false;
	printf("\t%s) printf '%%s\\n'", command->name);
	pdx_vec_each (argument, &arguments.known) {
		const struct cli_option *option = argument->option;

		if (option->flags & CLI_HIDDEN)
			continue;
		snprintf(spelling, sizeof(spelling), "--%s", option->name);
		put_spelling(command, option, spelling);
		if (cli_owns_letter(&arguments, argument))
			put_spelling(command, option, (char[]){ '-', option->letter, '\0' });
	}
	puts(" ;;");
	return true;
}

int main(void)
{
	fputs("\n_pdx_commands() {\n\techo", stdout);
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		printf(" %s", (*command)->name);
	puts("\n}\n\n_pdx_options() {\n\tcase $1 in");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		if (!put_options(*command))
			return EXIT_FAILURE;
	puts("\tesac\n}");
	return fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
