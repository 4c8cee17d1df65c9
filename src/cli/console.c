#include "cli/console.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cli/untold.h"
#include "output/diagnostics.h"
#include "output/escape.h"

#define ERASE_LINE "\r\033[K"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define FAINT "\033[2m"
#define RESET "\033[0m"

/* A quick run shows no bar at all. */
enum { FIRST_DRAW_MS = 300, REDRAW_MS = 100, BAR_WIDTH = 30 };

static uint64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static bool is_capable_terminal(int fd)
{
	const char *kind = getenv("TERM");

	return isatty(fd) && !(kind && pdx_equal(kind, "dumb"));
}

bool cli_wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR");

	return is_capable_terminal(fd) && !(refusal && *refusal);
}

void cli_console_init(struct cli_console *console)
{
	*console = (struct cli_console){ .out = pdx_out_to_fd(STDERR_FILENO, "standard error"),
					 .colour = cli_wants_colour(STDERR_FILENO),
					 .next_draw = milliseconds() + FIRST_DRAW_MS };
}

void cli_console_fini(struct cli_console *console)
{
	cli_clear_progress(console);
	pdx_out_fini(&console->out);
}

/* False if the text was lost for lack of memory. There is nowhere to report other failures. */
static bool flush(struct cli_console *console)
{
	struct pdx_error ignored;

	if (pdx_out_flush(&console->out, &ignored) != PDX_NO_MEMORY)
		return true;
	console->out.failure = 0;
	return false;
}

void cli_clear_progress(struct cli_console *console)
{
	if (!console->bar_shown)
		return;
	console->bar_shown = false;
	pdx_out_string(&console->out, ERASE_LINE);
	flush(console);
}

static void draw_bar(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct cli_console *console = context;
	uint64_t now = milliseconds();

	if (done >= total) {
		cli_clear_progress(console);
		return;
	}
	if (now < console->next_draw)
		return;

	double fraction = (double)done / (double)total;
	size_t filled = (size_t)(fraction * BAR_WIDTH);

	pdx_out_string(&console->out, ERASE_LINE "[");
	pdx_out_repeat(&console->out, '#', filled);
	pdx_out_repeat(&console->out, '.', BAR_WIDTH - filled);
	pdx_out_printf(&console->out, "] %3.0f%% ", 100 * fraction);
	pdx_write_plain(&console->out, activity);
	flush(console);
	console->bar_shown = true;
	console->next_draw = now + REDRAW_MS;
}

struct pdx_progress cli_progress_bar(struct cli_console *console)
{
	return (struct pdx_progress){ is_capable_terminal(STDERR_FILENO) ? draw_bar : NULL,
				      console };
}

static bool print(struct cli_console *console, const char *colour, const char *label,
		  const char *text)
{
	cli_clear_progress(console);
	pdx_out_printf(&console->out, "pdx: %s%s:%s ", console->colour ? colour : "", label,
		       console->colour ? RESET : "");
	pdx_write_plain(&console->out, text);
	pdx_out_char(&console->out, '\n');
	return flush(console);
}

void cli_print_diagnostics(struct cli *cli)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics digest = { 0 };
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics untold = { 0 };
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	struct cli_console *console = cli->console;
	const char *last_remedy = NULL;
	struct pdx_digest how = {
		.least = cli->verbose ? PDX_SEVERITY_DETAIL
			 : cli->quiet ? PDX_SEVERITY_LOSS
				      : PDX_SEVERITY_INFO,
		.most_gaps = cli->verbose ? 0 : PDX_USUAL_GAPS,
		.keep_small = cli->strict,
	};

	digest.out_of_memory = !cli_choose_untold(cli, &untold);
	how.end = untold.set.count;
	pdx_diagnostics_digest(&untold, how, &digest);
	if (cli->diags.omitted > console->omissions_printed)
		pdx_diagnose(&digest, PDX_SEVERITY_WARNING, DIAGNOSTICS_OMITTED);
	console->printed = cli->diags.set.count;
	console->omissions_printed = cli->diags.omitted;
	pdx_diagnostics_each (diagnostic, &digest) {
		bool warning = diagnostic->severity >= PDX_SEVERITY_WARNING;
		bool repeats = diagnostic->remedy && diagnostic->remedy == last_remedy;
		const char *text = pdx_diagnostic_words(
			diagnostic, repeats ? PDX_WORD_ORIGIN | PDX_WORD_PROBLEM : PDX_WORD_ALL,
			&arena);

		digest.out_of_memory |= !text || !print(console, warning ? YELLOW : FAINT,
							warning ? "warning" : "note", text);
		last_remedy = diagnostic->remedy;
	}
	cli->diags.out_of_memory |= digest.out_of_memory;
}

void cli_print_error(struct cli *cli, const struct pdx_error *err)
{
	char text[PDX_ERROR_TEXT_SIZE];

	if (!print(cli->console, RED, "error", pdx_error_text(err, text)))
		fputs("pdx: error: out of memory\n", stderr);
}
