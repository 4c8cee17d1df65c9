/*
 * What a command gets from the program around it: its options, its output, and a way to fail.
 *
 * A command is a table and a run function, in cmd_NAME.c. It writes results to cli->out, adds to
 * cli->diags, and returns a status. main() prints the diagnostics and the error, closes what was
 * opened, publishes the file of -o only after a success, and chooses the exit status.
 */
#ifndef PDX_CLI_CLI_H
#define PDX_CLI_CLI_H

#include "base/diagnostics.h"
#include "base/out.h"
#include "base/pool.h"
#include "base/text.h"
#include "locate/source.h"
#include "output/table.h"
#include "profile/input.h"

enum cli_option_flag {
	CLI_OPTIONAL_VALUE = 1 << 0, /* the value must be attached: --name=VALUE */
	CLI_MANY_NUMBERS = 1 << 1,   /* the numbers that follow are further values: -p 1 2 3 */
	CLI_ONE_DASH_TOO = 1 << 2,   /* -name means --name */
	CLI_HIDDEN = 1 << 3,	     /* left out of the help */
	CLI_LISTS_KEYS = 1 << 4,     /* the names of the keys follow its help, */
	CLI_LISTS_METRICS = 1 << 5,  /* or those of the metrics */
};

/* Lists of options end with a zeroed one. A command's own hide shared ones spelt the same. */
struct cli_option {
	const char *name;
	char letter;	   /* or 0 */
	const char *value; /* its name in the help; NULL for a flag */
	const char *help;
	unsigned flags;
};

/* Groups of shared options. Every command takes --help, --strict, -q and -v. */
enum cli_group {
	CLI_INPUT = 1 << 0,   /* -i, and perf.data as the default FILE */
	CLI_SEARCH = 1 << 1,  /* --symfs, --buildid-dir, --kallsyms, --vmlinux, --debuginfod */
	CLI_FILTER = 1 << 2,  /* --pid, --tid, --comms, --dsos, --symbols, --cpu, --time, --event */
	CLI_OUTPUT = 1 << 3,  /* -o FILE, which cli->out then writes */
	CLI_TOP = 1 << 4,     /* --top */
	CLI_JOBS = 1 << 5,    /* -j */
	CLI_DECODER = 1 << 6, /* --decoder */
	CLI_SOURCES = 1 << 7, /* --source-dir, --source-map */
	CLI_WHERE = 1 << 8,   /* --where, --through; it brings CLI_SOURCES and CLI_GUEST */
	CLI_METRICS = 1 << 9, /* --metrics */
	CLI_GUEST = 1 << 10,  /* --src, --lifter */
	CLI_CAPTURE = CLI_INPUT | CLI_SEARCH | CLI_FILTER | CLI_OUTPUT | CLI_JOBS,
	CLI_VIEW = CLI_CAPTURE | CLI_WHERE | CLI_TOP | CLI_DECODER,
};

enum { CLI_ANY_NUMBER = 1 << 30 };

struct cli;

struct cli_command {
	const char *name;
	const char *summary;	 /* a few words, for the list of commands */
	const char *operands;	 /* for the usage line: "SYMBOL [FILE]" */
	const char *description; /* lines of at most 80 columns */
	const char *examples;	 /* likewise */
	unsigned groups;
	const struct cli_option *options;     /* or NULL */
	const char *formats;		      /* for --format: "text,csv,json", the default first */
	size_t least_operands, most_operands; /* with CLI_INPUT, not counting FILE, which is last */
	enum pdx_status (*run)(struct cli *cli, struct pdx_error *err);
};

struct cli {
	const struct cli_command *command;
	struct pdx_names operands;
	const char *input;  /* with CLI_INPUT */
	const char *format; /* one of the command's formats */
	struct pdx_search search;
	struct pdx_guest_search guest;
	struct pdx_filter filter;
	unsigned threads;
	bool top_given;
	size_t top; /* 0 for every row */
	bool verbose, quiet, strict;

	struct pdx_out *out;
	bool colour;		      /* the output is a terminal that wants colour */
	struct pdx_progress progress; /* draws a bar if standard error is a terminal */
	struct pdx_diagnostics diags;
	bool diags_shown;     /* by the result itself, on standard output, but for details */
	bool inputs_are_runs; /* of one program, so a problem is told only where it is largest */
	int exit_status;      /* for a run that writes its result and still must not exit with 0 */

	/* What query.h has opened for the command. */
	struct pdx_input opened;
	struct pdx_sources *sources;

	struct cli_arguments *arguments;
	struct cli_console *console;
};

/* Options, by their long names. */
bool cli_given(const struct cli *cli, const char *name);
const char *cli_value(const struct cli *cli, const char *name); /* the last one, or NULL */
struct pdx_names cli_values(const struct cli *cli, const char *name);

/* Every value, split at commas. */
enum pdx_status cli_list(struct cli *cli, const char *name, struct pdx_names *list,
			 struct pdx_error *err);

/* The values of one option, followed by those of a list. */
enum pdx_status cli_values_before(struct cli *cli, const char *name, struct pdx_names *list,
				  struct pdx_error *err);

/* These leave the result alone if the option is absent, and fail with PDX_USAGE. */
enum pdx_status cli_number(const struct cli *cli, const char *name, uint64_t least, uint64_t most,
			   uint64_t *number, struct pdx_error *err);
enum pdx_status cli_real(const struct cli *cli, const char *name, double *real,
			 struct pdx_error *err); /* finite, and not negative */
enum pdx_status cli_choice(const struct cli *cli, const char *name, const char *choices,
			   unsigned *index, struct pdx_error *err); /* choices: "att,intel" */

/* The index of the text among such choices, or -1. */
int cli_find_choice(const char *choices, const char *text);

static inline bool cli_format_is(const struct cli *cli, const char *format)
{
	return pdx_equal(cli->format, format);
}

/* From --top and the terminal. Without --top, text shows text_rows rows and other formats all. */
struct pdx_table_style cli_table_style(const struct cli *cli, size_t text_rows);

/* Fails if -o names this file. FILE, the operands and the files of shared options are checked. */
enum pdx_status cli_protect_input(const struct cli *cli, const char *path, struct pdx_error *err);

/* The same for the sources that were read. Accepts NULL. */
enum pdx_status cli_protect_sources(const struct cli *cli, const struct pdx_sources *sources,
				    struct pdx_error *err);

/* For a long run: prints the diagnostics so far, or an error that the run survives. */
void cli_print_diagnostics(struct cli *cli);
void cli_print_error(struct cli *cli, const struct pdx_error *err);

#endif
