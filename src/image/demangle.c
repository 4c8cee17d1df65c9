#include "image/demangle.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/text.h"

/* libiberty's callback interface is the one that never exits when memory runs out. */
typedef int demangler_fn(const char *name, int options, demangle_callbackref append, void *sink);

struct sink {
	jmp_buf full;
	size_t length;
	char text[PDX_DEMANGLED_LIMIT];
};

static void append(const char *text, size_t length, void *context)
{
	struct sink *sink = context;

	/* The callback has no other way to stop a name that grows exponentially. */
	if (length > sizeof(sink->text) - sink->length)
		longjmp(sink->full, 1);
	if (length)
		memcpy(sink->text + sink->length, text, length);
	sink->length += length;
}

static bool run(demangler_fn *demangler, const char *name, int options, struct sink *sink)
{
	sink->length = 0;
	if (setjmp(sink->full))
		return false;
	return demangler(name, options, append, sink) && sink->length;
}

static const char *demangle(struct pdx_arena *arena, const char *name, int options)
{
	struct sink sink;

	if (!pdx_starts_with(name, "_Z") && !pdx_starts_with(name, "_R") &&
	    !pdx_starts_with(name, "_GLOBAL_"))
		return name;
	errno = 0;
	/* Rust goes first, because its legacy names are valid C++ names too. */
	if (run(rust_demangle_callback, name, DMGL_NO_OPTS, &sink))
		return pdx_arena_copy(arena, sink.text, sink.length);
	if (errno == ENOMEM) /* it allocates to decode Punycode */
		return NULL;
	if (run(cplus_demangle_v3_callback, name, options, &sink))
		return pdx_arena_copy(arena, sink.text, sink.length);
	return name;
}

const char *pdx_demangle(struct pdx_arena *arena, const char *name)
{
	return demangle(arena, name, DMGL_NO_OPTS);
}

const char *pdx_demangle_signature(struct pdx_arena *arena, const char *name)
{
	return demangle(arena, name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}
