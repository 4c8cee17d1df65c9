/*
 * Spends its time in stacks that are known: each function has one caller. On arm64 it also dumps
 * its own registers and stack to the standard output, as perf would, and its mappings to the other.
 */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifndef SECONDS
#define SECONDS 0.2
#endif

#define KEPT __attribute__((noinline, used)) static

/* The store after a call keeps it from becoming a jump. */
#define CALL(call) ((call), touched = __LINE__)
#define SPINNER(name) \
	KEPT void name(void) \
	{ \
		for (int i = 0; i < 1000000; i++) \
			touched = touched * __LINE__ + 1; \
	}

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables) */
static volatile unsigned touched;
static void *volatile escaped;
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

SPINNER(under_alloca)
SPINNER(under_realigned)
SPINNER(under_handler)
SPINNER(under_thread)

KEPT void with_alloca(size_t size)
{
	escaped = alloca(size);
	CALL(under_alloca());
	escaped = NULL;
}

KEPT void realigned(size_t size)
{
	_Alignas(128) char block[128];

	escaped = block;
	escaped = alloca(size);
	CALL(under_realigned());
	escaped = NULL;
}

KEPT void through_stubs(void)
{
	struct timespec now;
	const char *volatile text = "";

	for (int i = 0; i < 100000; i++)
		touched += (unsigned)strlen(text);
	for (int i = 0; i < 5000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void handler(int number)
{
	(void)number;
	CALL(under_handler());
}

KEPT void signalled(void)
{
	CALL(raise(SIGUSR1));
}

KEPT void *thread(void *argument)
{
	CALL(under_thread());
	return argument;
}

#ifdef __aarch64__
static void dump(int number, siginfo_t *info, void *context)
{
	enum { REGISTERS = 33, SIZE = 16384, PAGE = 4096 };
	const mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
	uint64_t words[REGISTERS + 1 + SIZE / 8] = { 0 }, *size = &words[REGISTERS];
	int probe[2];

	(void)number, (void)info;
	memcpy(words, state->regs, 8 * REGISTERS);
	if (pipe(probe))
		abort();
	/* Writing from past the stack's end fails, where reading would crash. */
	while (*size < SIZE && write(probe[1], (char *)state->sp + *size, 1) == 1)
		*size += PAGE - (state->sp + *size) % PAGE;
	*size = *size < SIZE ? *size : SIZE;
	memcpy(size + 1, (char *)state->sp, *size);
	if (close(probe[0]) || close(probe[1]) || write(1, words, sizeof(words)) < 0)
		abort();
}

static void start_dumping(void)
{
	static char maps[65536];
	ssize_t size = read(open("/proc/self/maps", O_RDONLY), maps, sizeof(maps));

	if (size < 0 || write(2, maps, (size_t)size) < 0)
		abort();
	sigaction(SIGPROF, &(struct sigaction){ .sa_sigaction = dump, .sa_flags = SA_SIGINFO },
		  NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
}
#endif

int main(int count, char **arguments)
{
	(void)arguments;
	signal(SIGUSR1, handler);
#ifdef __aarch64__
	start_dumping();
#endif
	while (clock() < CLOCKS_PER_SEC * SECONDS) {
		pthread_t other;

		CALL(with_alloca(100 * (size_t)count));
		CALL(realigned(100 * (size_t)count));
		CALL(through_stubs());
		CALL(signalled());
		if (pthread_create(&other, NULL, thread, NULL) || pthread_join(other, NULL))
			return 1;
	}
	return 0;
}
