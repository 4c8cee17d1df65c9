#include "base/json_load.h"

#include <errno.h>

/*
 * After a failed allocation Jansson may drop a character and go on, and at the next number it
 * clears errno. So it gets one byte at a time, and no more once errno says ENOMEM.
 */
static size_t next_byte(void *byte, size_t room, void *context)
{
	struct pdx_span *unread = context;

	if (errno == ENOMEM || !room || unread->start == unread->end)
		return 0;
	*(char *)byte = *unread->start++;
	return 1;
}

enum pdx_status pdx_json_load(json_t **root, struct pdx_span text, size_t flags,
			      json_error_t *cause, struct pdx_error *err)
{
	errno = 0;
	*root = json_load_callback(next_byte, &text, flags, cause);
	if (errno != ENOMEM)
		return PDX_OK;
	json_decref(*root);
	*root = NULL;
	return pdx_fail_memory(err);
}
