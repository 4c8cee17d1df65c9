#include "capture/tracepoint/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/tracepoint/printer.h"

enum { CPU_SECONDS = 2, EXIT_NO_MEMORY = ENOMEM };

enum pdx_status pdx_trace_child_init(struct pdx_trace_child *child, struct pdx_error *err)
{
	void *shared = mmap(NULL, sizeof(*child->exchange), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return pdx_fail_memory(err);
	child->exchange = shared;
	return PDX_OK;
}

/* libtraceevent crashes on some failed allocations and ignores others; only errno tells. */
static void exit_if_out_of_memory(void)
{
	if (errno == ENOMEM)
		_exit(EXIT_NO_MEMORY);
}

static void exit_on_fault(int number)
{
	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler): POSIX lets a handler read errno. */
	_exit(errno == ENOMEM ? EXIT_NO_MEMORY : EXIT_FAILURE);
}

/* A fault must end the child quietly and soon, whatever its parent does about signals. */
static void confine(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
	sigset_t none;

	for (size_t i = 0; i < PDX_COUNT(faults); i++)
		signal(faults[i], exit_on_fault);
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

static void print_samples(struct pdx_trace_printer *printer, struct pdx_trace_exchange *exchange,
			  struct pdx_out *text)
{
	const uint8_t *raw = exchange->raw;

	for (size_t i = 0, used = 0;
	     i < exchange->sample_count && used < PDX_CHILD_TEXTS_SIZE - PDX_TRACE_TEXT_MAX; i++) {
		struct pdx_child_sample sample = exchange->samples[i];

		text->used = 0;
		if (sample.tracepoint)
			pdx_trace_print(printer, sample.tracepoint, raw, sample.size, text);
		exit_if_out_of_memory();
		raw += sample.size;

		size_t length = text->used ? strnlen(text->bytes,
						     PDX_MIN(text->used, PDX_TRACE_TEXT_MAX - 1))
					   : 0;

		while (length && text->bytes[length - 1] == '\n')
			length--;
		if (length)
			memcpy(exchange->texts + used, text->bytes, length);
		exchange->texts[used + length] = '\0';
		used += length + 1;
		exchange->text_count = i + 1;
	}
}

/* Each side tells the other with a byte that it is its turn. */
static void pass_turn(int socket)
{
	while (send(socket, "", 1, MSG_NOSIGNAL) < 0 && errno == EINTR)
		continue;
}

/* False if the other has gone. */
static bool await_turn(int socket)
{
	ssize_t got;
	char byte;

	while ((got = read(socket, &byte, 1)) < 0 && errno == EINTR)
		continue;
	return got == 1;
}

static __attribute__((noreturn)) void serve(const struct pdx_trace_child *child, int socket)
{
	const struct itimerval limit = { .it_value.tv_sec = CPU_SECONDS };
	struct pdx_trace_printer *printer = NULL;
	struct pdx_out text = pdx_out_to_memory();

	confine();
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != socket)
			close(fd);
	while (await_turn(socket)) {
		setitimer(ITIMER_PROF, &limit, NULL);
		errno = 0;
		if (!printer)
			printer = pdx_trace_printer_new(child->tracing, child->name_symbol,
							child->context);
		exit_if_out_of_memory();
		print_samples(printer, child->exchange, &text);
		pass_turn(socket);
	}
	_exit(0);
}

/* False, with errno set, if that fails. */
static bool spawn(struct pdx_trace_child *child)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;

	pid_t pid = fork();
	int cause = errno;

	close(ends[pid != 0]);
	if (!pid)
		serve(child, ends[1]);
	if (pid < 0) {
		close(ends[0]);
		errno = cause;
		return false;
	}
	child->pid = pid;
	child->socket = ends[0];
	return true;
}

/* Returns how it ended. */
static int stop(struct pdx_trace_child *child)
{
	int ending = 0;

	shutdown(child->socket, SHUT_RDWR);
	close(child->socket);
	while (waitpid(child->pid, &ending, 0) < 0 && errno == EINTR)
		continue;
	child->pid = 0;
	return ending;
}

enum pdx_status pdx_trace_child_start(struct pdx_trace_child *child, struct pdx_error *err)
{
	child->exchange->text_count = 0;
	if (!child->pid && !spawn(child))
		return errno == ENOMEM ? pdx_fail_memory(err) : PDX_OK;
	pass_turn(child->socket);
	return PDX_OK;
}

enum pdx_status pdx_trace_child_wait(struct pdx_trace_child *child, bool *failed,
				     struct pdx_error *err)
{
	*failed = !child->pid || !await_turn(child->socket) || !child->exchange->text_count;
	if (!*failed || !child->pid)
		return PDX_OK;

	int ending = stop(child);

	return WIFEXITED(ending) && WEXITSTATUS(ending) == EXIT_NO_MEMORY ? pdx_fail_memory(err)
									  : PDX_OK;
}

void pdx_trace_child_fini(struct pdx_trace_child *child)
{
	if (child->pid)
		stop(child);
	if (child->exchange)
		munmap(child->exchange, sizeof(*child->exchange));
}
