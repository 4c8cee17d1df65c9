/*
 * Errors. A function that can fail returns a status and fills in a struct pdx_error that the
 * caller owns, so failing needs no allocation.
 */
#ifndef PDX_ERROR_H
#define PDX_ERROR_H

#include <stdint.h>

enum pdx_status {
	PDX_OK,
	PDX_TRUNCATED,	 /* the input ends too early */
	PDX_MALFORMED,	 /* the input breaks its format */
	PDX_NO_MEMORY,	 /* an allocation failed */
	PDX_IO,		 /* the system refused to open, read or write */
	PDX_NOT_FOUND,	 /* something needed is absent */
	PDX_UNSUPPORTED, /* valid input that cannot serve this request */
	PDX_TOO_LARGE,	 /* past one of the documented limits */
	PDX_USAGE,	 /* the caller's arguments are wrong */
	PDX_CLOSED,	 /* whoever read the output has gone */
};

#define PDX_NO_OFFSET UINT64_MAX

struct pdx_error {
	enum pdx_status status;
	uint64_t offset;    /* in the input file, or PDX_NO_OFFSET */
	char file[512];	    /* the file at fault; empty if none is */
	char message[1024]; /* the cause, and the remedy if there is one */
};

/* How much a diagnostic matters. A diagnostic comes with a result, and is no failure. */
enum pdx_severity {
	PDX_SEVERITY_DETAIL,  /* what pdx prints only under -v */
	PDX_SEVERITY_INFO,    /* a choice made for you, such as that of the event */
	PDX_SEVERITY_WARNING, /* a doubt about a result that is complete */
	PDX_SEVERITY_LOSS,    /* something was lost or stayed unresolved */
};

#endif
