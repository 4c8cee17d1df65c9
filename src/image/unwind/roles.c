#include "image/unwind/roles.h"

#include "base/error.h"
#include "base/text.h"

static const char *const first_functions[] = {
	"_start", "_dl_start_user", "__start_context",
	/* Go, which also switches to a thread's own stack. */
	"runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall", "runtime.morestack",
	"runtime.systemstack", "runtime.clone",
	/* Linux. */
	"ret_from_fork", "ret_from_fork_asm", "common_startup_64", "secondary_startup_64",
	"secondary_startup_64_no_verify", "__primary_switched", "__secondary_switched"
};

static const char *const start_up_functions[] = {
	/* glibc, musl, Bionic and the C++ libraries. */
	"__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main", "start_thread",
	"clone", "__clone", "clone3", "__clone3", "libc_start_main_stage2", "__libc_init",
	"__pthread_start", "__start_thread", "execute_native_thread_routine", "gomp_thread_start",
	/* Rust. */
	"std::rt::lang_start_internal", "std::sys::unix::thread::Thread::new::thread_start"
};

/* A name may go on with a symbol version, or with Go's mark of assembly. */
static bool is_among(const char *symbol, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!pdx_starts_with(symbol, names[i]))
			continue;

		const char *rest = symbol + strlen(names[i]);

		if (!*rest || *rest == '@' || pdx_equal(rest, ".abi0"))
			return true;
	}
	return false;
}

enum pdx_function_role pdx_function_role(const char *symbol)
{
	if (is_among(symbol, first_functions, PDX_COUNT(first_functions)))
		return PDX_ROLE_FIRST;
	if (is_among(symbol, start_up_functions, PDX_COUNT(start_up_functions)))
		return PDX_ROLE_START_UP;
	return pdx_equal(symbol, "main") ? PDX_ROLE_MAIN : PDX_ROLE_NONE;
}
