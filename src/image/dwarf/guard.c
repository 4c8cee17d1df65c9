#include "image/dwarf/guard.h"

#include <errno.h>
#include <setjmp.h>

/* The handler gets no argument, so only its thread can tell it where to go. */
/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables) */
static _Thread_local jmp_buf *innermost_call;

__attribute__((noreturn)) static void break_off(void)
{
	longjmp(*innermost_call, 1);
}

void pdx_libdw_guard(Dwarf *handle)
{
	dwarf_new_oom_handler(handle, break_off);
}

bool pdx_libdw_call(void (*work)(void *context), void *context)
{
	jmp_buf call, *outer = innermost_call;

	if (setjmp(call)) {
		innermost_call = outer;
		return false;
	}
	innermost_call = &call;
	work(context);
	innermost_call = outer;
	return true;
}

void pdx_libdw_check(struct pdx_libdw_user *user)
{
	user->out_of_memory |= dwarf_errno() && errno == ENOMEM;
}

void pdx_libdw_use(struct pdx_libdw_user *user, void (*work)(void *context), void *context)
{
	if (user->out_of_memory)
		return;
	errno = 0;
	if (!pdx_libdw_call(work, context))
		user->out_of_memory = user->handles_abandoned = true;
	pdx_libdw_check(user);
}
