/*
 * Running programs and keeping files in a test. A failure fails the test.
 * Each test is a process of its own, so what these return lasts until it ends.
 */
#ifndef PDX_TESTS_RUN_H
#define PDX_TESTS_RUN_H

#include <criterion/criterion.h>
#include <stddef.h>
#include <string.h>

struct run {
	int status; /* the exit status, or 128 + the signal */
	const char *out, *err;
	size_t out_size;
};

/* Runs a bash command at the top of the tree, with the pdx under test first on PATH. */
__attribute__((format(printf, 1, 2))) struct run run(const char *format, ...);

/* The same, and the command must succeed. Returns its standard output. */
__attribute__((format(printf, 1, 2))) const char *run_ok(const char *format, ...);

/*
 * A path in this test's own directory, which is removed afterwards. Commands know it as $SCRATCH.
 */
const char *scratch(const char *name);

/* These create the file's directories, and return its path. */
const char *write_scratch(const char *name, const void *bytes, size_t size);
const char *write_scratch_text(const char *name, const char *text);

/* With a NUL after the end. size may be NULL. */
char *read_whole(const char *path, size_t *size);

__attribute__((format(printf, 1, 2))) const char *formatted(const char *format, ...);

void expect_text(const char *text, const char *part, bool present, const char *file, int line);
#define expect_contains(text, part) expect_text(text, part, true, __FILE__, __LINE__)
#define expect_lacks(text, part) expect_text(text, part, false, __FILE__, __LINE__)

#endif
