#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pdx_error_set(struct pdx_error *err, enum pdx_status status, uint64_t offset,
		   const char *format, ...)
{
	char message[sizeof(err->message)]; /* the arguments may point into err */
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	err->status = status;
	err->offset = offset;
	err->file[0] = '\0';
	memcpy(err->message, message, strlen(message) + 1);
}

void pdx_error_set_errno(struct pdx_error *err, const char *path, const char *verb)
{
	char cause[128];

	if (errno == ENOMEM)
		pdx_error_set(err, PDX_NO_MEMORY, PDX_NO_OFFSET, "cannot %s: out of memory", verb);
	else
		pdx_error_set(err, PDX_IO, PDX_NO_OFFSET, "cannot %s: %s", verb,
			      strerror_r(errno, cause, sizeof(cause)));
	pdx_error_set_file(err, path);
}

void pdx_error_set_file(struct pdx_error *err, const char *path)
{
	if (path && !err->file[0])
		snprintf(err->file, sizeof(err->file), "%s", path);
}

const char *pdx_error_text(const struct pdx_error *err, char text[PDX_ERROR_TEXT_SIZE])
{
	char offset[32] = "";

	if (err->offset != PDX_NO_OFFSET)
		snprintf(offset, sizeof(offset), "offset 0x%" PRIx64 ": ", err->offset);
	snprintf(text, PDX_ERROR_TEXT_SIZE, "%s%s%s%s", err->file, err->file[0] ? ": " : "", offset,
		 err->message);
	return text;
}
