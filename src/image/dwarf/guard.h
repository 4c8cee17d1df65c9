/*
 * When its own allocator fails, libdw calls a handler that must not return, and by default exits.
 */
#ifndef PDX_IMAGE_DWARF_GUARD_H
#define PDX_IMAGE_DWARF_GUARD_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Replaces that handler. From then on, use the handle only inside pdx_libdw_call(). */
void pdx_libdw_guard(Dwarf *handle);

/*
 * Calls work(context). False if libdw ran out of memory and work was broken off. The handles that
 * it used must then be abandoned: even dwarf_end() may crash on them.
 */
bool pdx_libdw_call(void (*work)(void *context), void *context);

#endif
