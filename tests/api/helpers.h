/* Calls of libpdx that must succeed. */
#ifndef TESTS_API_HELPERS_H
#define TESTS_API_HELPERS_H

#include "pdx/pdx.h"
#include "support/run.h"

#define FRACTAL "test-data/samples/fractal.data"
#define FRACTAL_SYMFS "test-data/samples/symfs"
#define RIPPLE "test-data/pt/ripple.data"
#define RIPPLE_SYMFS "test-data/pt/symfs"
#define SAVED_RIPPLE "test-data/profile/version-1.pdx"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define OPTIONS(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

/* The call names its error `err`. */
#define must(call) \
	do { \
		struct pdx_error err; \
		if ((call) != PDX_OK) \
			cr_assert_fail("%s: %s: %s", #call, err.file, err.message); \
	} while (0)

#define expect_failure(call, wanted, words) \
	do { \
		struct pdx_error err = { 0 }; \
		cr_expect_eq(call, wanted, "%s: %s", #call, err.message); \
		cr_expect_eq(err.status, wanted); \
		expect_contains(err.message, words); \
	} while (0)

static inline struct pdx_input *open_input(const char *path, const char *symfs)
{
	struct pdx_input *input;

	must(pdx_input_open(&input, path, OPTIONS(pdx_input_options, .symfs = LIST(symfs)), &err));
	return input;
}

static inline bool has_note(const struct pdx_input *input, enum pdx_severity wanted,
			    const char *words)
{
	enum pdx_severity severity;
	const char *note;

	for (size_t i = 0; (note = pdx_input_note(input, i, &severity)); i++)
		if (severity == wanted && strstr(note, words))
			return true;
	return false;
}

#endif
