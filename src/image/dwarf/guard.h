/*
 * When its own allocator fails, libdw calls a handler that must not return, and by default exits.
 */
#ifndef PDX_IMAGE_DWARF_GUARD_H
#define PDX_IMAGE_DWARF_GUARD_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/arena.h"

/* Replaces that handler. From then on, use the handle only inside pdx_libdw_call(). */
void pdx_libdw_guard(Dwarf *handle);

/*
 * Calls work(context). False if libdw ran out of memory and work was broken off. The handles that
 * it used must then be abandoned: even dwarf_end() may crash on them.
 */
bool pdx_libdw_call(void (*work)(void *context), void *context);

/* A thread's use of some handles. Zeroed, it is new. */
struct pdx_libdw_user {
	struct pdx_arena arena; /* for what it makes of libdw's answers */
	bool out_of_memory, handles_abandoned;
};

/* pdx_libdw_call(), unless memory has run out already. */
void pdx_libdw_use(struct pdx_libdw_user *user, void (*work)(void *context), void *context);

/* To its caller, a libdw lookup that ran out of memory looks like an absent attribute. */
void pdx_libdw_check(struct pdx_libdw_user *user);

#endif
