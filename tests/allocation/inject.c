/*
 * Makes allocations fail in the program that it is linked into, and in that program's libraries.
 * README.md describes the modes and the log.
 */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/map.h"

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_FRAMES = 48, OWN_FRAMES = 2 };
enum { STACK_BUCKETS = 1 << 20, ALWAYS_TRIED = 2, TIME_LIMIT = 20 };
enum { LOG = 100, CHILD_OUT, CHILD_ERR, MOST_INPUTS = 16 };

static enum { OFF, LIST, FORK, FAIL_ONE } mode;
static bool exhaustive;
static unsigned long target;
static atomic_ulong allocations;
static atomic_uint repeats[STACK_BUCKETS];
static _Thread_local bool busy; /* logging may allocate too */

static void open_as(int fd, const char *log, const char *suffix)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s%s", log, suffix);

	int opened = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (opened < 0 || dup3(opened, fd, O_CLOEXEC) < 0)
		abort();
	close(opened);
}

__attribute__((constructor)) static void start(void)
{
	const char *how = getenv("FAIL_MODE"), *log = getenv("FAIL_LOG");
	void *frame;

	if (!how || !log)
		return;
	backtrace(&frame, 1); /* the first call loads a library */
	open_as(LOG, log, "");
	exhaustive = getenv("FAIL_EXHAUSTIVE");
	target = strtoul(how, NULL, 10);
	if (strcmp(how, "fork") == 0) {
		open_as(CHILD_OUT, log, ".out");
		open_as(CHILD_ERR, log, ".err");
		mode = FORK;
	} else {
		mode = target ? FAIL_ONE : LIST;
	}
}

/* Of the allocations from one call stack: the first two, and then the 4th, 16th, 64th and so on. */
static bool is_worth_trying(void *const *frames, int depth)
{
	size_t bucket = pdx_hash_bytes(frames, depth * sizeof(*frames)) % STACK_BUCKETS;
	unsigned count = ++repeats[bucket];

	return exhaustive || count <= ALWAYS_TRIED ||
	       (__builtin_popcount(count) == 1 && __builtin_ctz(count) % 2 == 0);
}

static long position(int fd)
{
	return lseek(fd, 0, SEEK_CUR);
}

/* Returns true in a child, which goes on with the failure, and false once that has ended. */
static bool fork_failure(void)
{
	long inputs[MOST_INPUTS];
	int status;

	for (int fd = 0; fd < MOST_INPUTS; fd++)
		inputs[fd] = position(fd);

	pid_t child = _Fork();

	if (child == 0) {
		mode = OFF;
		dup2(CHILD_OUT, STDOUT_FILENO);
		dup2(CHILD_ERR, STDERR_FILENO);
		alarm(TIME_LIMIT);
		return true;
	}
	if (child < 0 || waitpid(child, &status, 0) != child)
		abort();
	/* The child moved the positions of the files that it shares. */
	for (int fd = 0; fd < MOST_INPUTS; fd++)
		if (inputs[fd] >= 0)
			lseek(fd, inputs[fd], SEEK_SET);
	dprintf(LOG, "= %d %ld %ld %ld %ld\n", status, inputs[STDOUT_FILENO], inputs[STDERR_FILENO],
		position(CHILD_OUT), position(CHILD_ERR));
	return false;
}

__attribute__((noinline)) static bool fails(size_t size)
{
	if (mode == OFF || busy)
		return false;

	unsigned long number = ++allocations;

	if (mode == FAIL_ONE && number != target)
		return false;
	busy = true;

	void *frames[MOST_FRAMES];
	int saved_errno = errno, depth = backtrace(frames, MOST_FRAMES);
	bool failing = mode == FAIL_ONE;

	if (failing || is_worth_trying(frames, depth)) {
		dprintf(LOG, "+ %lu %zu\n", number, size);
		if (mode != LIST)
			backtrace_symbols_fd(frames + OWN_FRAMES, depth - OWN_FRAMES, LOG);
		failing |= mode == FORK && fork_failure();
	}
	errno = failing ? ENOMEM : saved_errno;
	busy = false;
	return failing;
}

/* Defines a function that fails in its turn, and otherwise calls the real one. */
#define FAILING(name, real, parameters, arguments, size) \
	void *real parameters; \
	EXPORTED void *name parameters \
	{ \
		return fails(size) ? NULL : real arguments; \
	}

/* clang-format off */
FAILING(malloc, __libc_malloc, (size_t size), (size), size)
FAILING(calloc, __libc_calloc, (size_t nmemb, size_t size), (nmemb, size), nmemb * size)
FAILING(realloc, __libc_realloc, (void *ptr, size_t size), (ptr, size), size)
FAILING(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size), size)

/* An arena seldom calls malloc, but any request may be the one that does. */
FAILING(__wrap_pdx_arena_alloc, __real_pdx_arena_alloc,
	(struct pdx_arena *arena, size_t count, size_t size), (arena, count, size), count * size)
FAILING(__wrap_pdx_arena_copy, __real_pdx_arena_copy,
	(struct pdx_arena *arena, const void *bytes, size_t size), (arena, bytes, size), size)
FAILING(__wrap_pdx_arena_string, __real_pdx_arena_string,
	(struct pdx_arena *arena, const char *text), (arena, text), strlen(text))
/* clang-format on */

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = aligned_alloc(alignment, size);
	return *memptr ? 0 : ENOMEM;
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	if (fails(len))
		return MAP_FAILED;
	return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}
