/* Reading an object of a preset. Unlike json_unpack(), an error names the member at fault. */
#ifndef PDX_LIFTER_MEMBERS_H
#define PDX_LIFTER_MEMBERS_H

#include <jansson.h>

#include "lifter/pattern.h"

/* One of the pointers is set: it gives the type, and takes the value if the member is there. */
struct pdx_member {
	const char *name;
	const char **text; /* borrowed from the object, as is `any` */
	unsigned *number, least, most;
	struct pdx_pattern *pattern;
	bool *flag;
	json_t **any;
	bool required;
};

/* Fails with PDX_MALFORMED for a member that is missing, not listed, or of another type. */
enum pdx_status pdx_read_members(json_t *object, const char *what, const struct pdx_member *members,
				 size_t count, struct pdx_error *err);

#endif
