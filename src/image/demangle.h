/* C++ and Rust names as perf report spells them: without parameters, clone suffixes or hashes. */
#ifndef PDX_IMAGE_DEMANGLE_H
#define PDX_IMAGE_DEMANGLE_H

#include "base/arena.h"

/* A longer result is given up: a short mangled name can stand for an enormous one. */
enum { PDX_DEMANGLED_LIMIT = 32768 };

/* A string in the arena; name itself if it is not mangled or too long; NULL without memory. */
const char *pdx_demangle(struct pdx_arena *arena, const char *name);

/* The same, but a C++ name keeps its parameters, qualifiers and clone suffix. */
const char *pdx_demangle_signature(struct pdx_arena *arena, const char *name);

#endif
