/*
 * Writing a file all or nothing.
 *
 * A draft has no name until it is published, so an error, a signal or a crash leaves neither a
 * half-written file nor a damaged older one. Where the file system cannot do that, the draft is
 * a hidden file beside its target. A target that is a device or a FIFO is written directly.
 */
#ifndef PDX_BASE_DRAFT_H
#define PDX_BASE_DRAFT_H

#include "base/out.h"

struct pdx_draft {
	struct pdx_out out; /* write here, or to out.fd */
	char *target;	    /* NULL when writing directly */
	char *temporary;    /* NULL while the draft has no name */
};

/* path must outlive the draft. On failure there is nothing to discard. */
enum pdx_status pdx_draft_open(struct pdx_draft *draft, const char *path, struct pdx_error *err);

/* Puts the draft in the target's place. Whether or not that works, the draft is gone. */
enum pdx_status pdx_draft_publish(struct pdx_draft *draft, struct pdx_error *err);

/* Leaves the target as it was. Harmless after pdx_draft_publish(). */
void pdx_draft_discard(struct pdx_draft *draft);

#endif
