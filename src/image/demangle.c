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

static bool run(demangler_fn *demangler, const char *name, struct sink *sink)
{
	sink->length = 0;
	if (setjmp(sink->full))
		return false;
	return demangler(name, DMGL_NO_OPTS, append, sink) && sink->length;
}

const char *pdx_demangle(struct pdx_arena *arena, const char *name)
{
	struct sink sink;

	if (!pdx_starts_with(name, "_Z") && !pdx_starts_with(name, "_R") &&
	    !pdx_starts_with(name, "_GLOBAL_"))
		return name;
	errno = 0;
	/* Rust goes first, because its legacy names are valid C++ names too. */
	if (run(rust_demangle_callback, name, &sink))
		return pdx_arena_copy(arena, sink.text, sink.length);
	if (errno == ENOMEM) /* it allocates to decode Punycode */
		return NULL;
	if (run(cplus_demangle_v3_callback, name, &sink))
		return pdx_arena_copy(arena, sink.text, sink.length);
	return name;
}
