#include "cli/signals.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"

enum { LONGEST_LINE = PATH_MAX + 128 };

/* A signal handler calls all of this, so none of it allocates or uses stdio. */
static void say(const char *text)
{
	if (write(STDERR_FILENO, text, strlen(text)) < 0)
		_exit(1);
}

static bool read_line(int fd, char line[LONGEST_LINE])
{
	size_t length = 0;
	char c = 0;

	while (read(fd, &c, 1) == 1 && c != '\n')
		if (length + 1 < LONGEST_LINE)
			line[length++] = (char)((unsigned char)c < ' ' ? '?' : c);
	line[length] = '\0';
	return c == '\n';
}

/* The path on the line of /proc/self/maps that covers the address, or NULL. */
static const char *mapped_file(uintptr_t address, char line[LONGEST_LINE])
{
	int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);

	while (maps >= 0 && read_line(maps, line)) {
		const char *at = line, *end = line + strlen(line);
		uint64_t start, limit;

		if (pdx_scan_number(&at, end, 16, &start) && *at++ == '-' &&
		    pdx_scan_number(&at, end, 16, &limit) && address >= start && address < limit)
			return strchr(line, '/');
	}
	return NULL;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	char line[LONGEST_LINE];
	const char *path = mapped_file((uintptr_t)info->si_addr, line);

	(void)number, (void)context;
	say("pdx: error: ");
	say(path ? path : "an input");
	say(": the file shrank or became unreadable while it was being read; run again when nothing is changing it\n");
	_exit(1);
}

void cli_handle_signals(void)
{
	struct sigaction bus_error = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigaction(SIGBUS, &bus_error, NULL);
}
