/*
 * The user parts of call chains, which the kernel may write apart from their samples, on returning
 * to user space. Most follow their samples, but a thread can still be sampled on its way out.
 */
#ifndef PDX_CAPTURE_DEFERRED_H
#define PDX_CAPTURE_DEFERRED_H

#include "capture/internal.h"

enum { PDX_DEFERRED_MAX = 1 << 20 };

/* CALLCHAIN_DEFERRED records, by their cookies. */
struct pdx_deferred_chains {
	bool swap;
	struct pdx_map ahead; /* scanned, but not yet yielded */
	struct pdx_passed_chains {
		struct pdx_map copies;
		struct pdx_arena arena;
	} passed[2]; /* the latest, and those before them */
};

void pdx_deferred_init(struct pdx_deferred_chains *chains, bool swap);
void pdx_deferred_fini(struct pdx_deferred_chains *chains);

/* These two return false if memory ran out. A record's bytes must last until it has been passed. */
bool pdx_deferred_add(struct pdx_deferred_chains *chains, const uint8_t *record);
bool pdx_deferred_pass(struct pdx_deferred_chains *chains, const uint8_t *record);

/* NULL if it has not been added, or was passed long ago. */
const uint8_t *pdx_deferred_find(const struct pdx_deferred_chains *chains, uint64_t cookie);

#endif
