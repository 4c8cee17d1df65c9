/* Raising and passing on errors. Each layer adds what only it knows. */
#ifndef PDX_BASE_ERROR_H
#define PDX_BASE_ERROR_H

#include "pdx/error.h"

#define PDX_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PDX_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PDX_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PDX_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Returns from the calling function if the call fails. */
#define PDX_TRY(call) \
	do { \
		enum pdx_status tried_ = (call); \
		if (tried_ != PDX_OK) \
			return tried_; \
	} while (0)

/* Calls release(&variable) when the variable goes out of scope. */
#define PDX_CLEANUP(release) __attribute__((cleanup(release)))

PDX_PRINTF(4, 5)
void pdx_error_set(struct pdx_error *err, enum pdx_status status, uint64_t offset,
		   const char *format, ...);

/* These fill in err and yield the status. They are macros so that analysers see which status. */
#define pdx_fail_at(err, status, offset, ...) \
	(pdx_error_set(err, status, offset, __VA_ARGS__), (enum pdx_status)(status))
#define pdx_fail(err, status, ...) pdx_fail_at(err, status, PDX_NO_OFFSET, __VA_ARGS__)
#define pdx_fail_memory(err) pdx_fail(err, PDX_NO_MEMORY, "out of memory")

/* "cannot VERB: " and the text of errno, about the file at path: PDX_IO, or PDX_NO_MEMORY. */
#define pdx_fail_errno(err, path, verb) \
	(pdx_error_set_errno(err, path, verb), \
	 (enum pdx_status)((err)->status == PDX_NO_MEMORY ? PDX_NO_MEMORY : PDX_IO))
void pdx_error_set_errno(struct pdx_error *err, const char *path, const char *verb);

/* Names the file of a failure that names none yet. */
void pdx_error_set_file(struct pdx_error *err, const char *path);

/* The same if status is a failure. Returns it. */
static inline enum pdx_status pdx_error_in_file(enum pdx_status status, const char *path,
						struct pdx_error *err)
{
	if (status != PDX_OK)
		pdx_error_set_file(err, path);
	return status;
}

/* Writes "FILE: offset 0x108: MESSAGE", leaving out what is unknown. Returns text. */
#define PDX_ERROR_TEXT_SIZE 1600
const char *pdx_error_text(const struct pdx_error *err, char text[PDX_ERROR_TEXT_SIZE]);

#endif
