#include "support/run.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"

/* A command that hangs fails its test instead of the whole suite. */
#define COMMAND_SECONDS "300"

/* The one piece of state of a test process. */
struct workspace {
	struct pdx_arena arena;
	char *directory;
};

static struct workspace *workspace(void)
{
	static struct workspace only;

	return &only;
}

static const char *vformatted(const char *format, va_list args)
{
	const char *text = pdx_arena_vprintf(&workspace()->arena, format, args);

	cr_assert_not_null(text);
	return text;
}

const char *formatted(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = vformatted(format, args);
	va_end(args);
	return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	remove(path);
	return 0;
}

static void remove_scratch(void)
{
	nftw(workspace()->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *scratch_directory(void)
{
	struct workspace *space = workspace();

	if (!space->directory) {
		const char *root = getenv("TMPDIR");

		space->directory = (char *)formatted("%s/pdx-test.XXXXXX", root ? root : "/tmp");
		cr_assert_not_null(mkdtemp(space->directory));
		atexit(remove_scratch);
	}
	return space->directory;
}

const char *scratch(const char *name)
{
	return formatted("%s/%s", scratch_directory(), name);
}

const char *write_scratch(const char *name, const void *bytes, size_t size)
{
	const char *path = scratch(name);

	for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
		mkdir(scratch(formatted("%.*s", (int)(slash - name), name)), 0777);

	FILE *file = fopen(path, "wb");

	cr_assert_not_null(file, "cannot create %s", path);
	cr_assert(!size || fwrite(bytes, size, 1, file) == 1);
	cr_assert_eq(fclose(file), 0);
	return path;
}

const char *write_scratch_text(const char *name, const char *text)
{
	return write_scratch(name, text, strlen(text));
}

char *read_whole(const char *path, size_t *size)
{
	FILE *file = fopen(path, "rb");
	struct stat status = { 0 };

	cr_assert(file && fstat(fileno(file), &status) == 0, "cannot open %s", path);

	char *bytes = pdx_arena_alloc(&workspace()->arena, status.st_size + 1, 1);

	cr_assert(bytes && (!status.st_size || fread(bytes, status.st_size, 1, file) == 1));
	fclose(file);
	if (size)
		*size = status.st_size;
	return bytes;
}

static void redirect(int fd, const char *path, int flags)
{
	int opened = open(path, flags, 0666);

	if (opened < 0 || dup2(opened, fd) < 0)
		_exit(127);
	close(opened);
}

static struct run run_command(const char *command)
{
	const char *out = scratch(".out"), *err = scratch(".err");
	const char *script =
		formatted("export SCRATCH='%s' PATH=\"${PDX_BUILD:-$PWD/build}:$PATH\"\n%s",
			  scratch_directory(), command);
	struct run result = { 0 };
	pid_t child = fork();

	if (child == 0) {
		redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
		redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC);
		redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC);
		execlp("timeout", "timeout", COMMAND_SECONDS, "bash", "-o", "pipefail", "-c",
		       script, NULL);
		_exit(127);
	}
	cr_assert(child > 0 && waitpid(child, &result.status, 0) == child);
	result.status = WIFEXITED(result.status) ? WEXITSTATUS(result.status)
						 : 128 + WTERMSIG(result.status);
	result.out = read_whole(out, &result.out_size);
	result.err = read_whole(err, NULL);
	return result;
}

struct run run(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *command = vformatted(format, args);
	va_end(args);
	return run_command(command);
}

const char *run_ok(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *command = vformatted(format, args);
	va_end(args);

	struct run result = run_command(command);

	cr_assert_eq(result.status, 0, "`%s` exited with %d:\n%.4000s", command, result.status,
		     result.err);
	return result.out;
}

void expect_text(const char *text, const char *part, bool present, const char *file, int line)
{
	cr_expect_eq(strstr(text, part) != NULL, present, "%s:%d: expected %s\"%s\" in:\n%.4000s",
		     file, line, present ? "" : "no ", part, text);
}
