/* A scribe's way through plain packets, with one look-up for each. */
#ifndef PDX_PT_JOURNAL_FAST_PATH_H
#define PDX_PT_JOURNAL_FAST_PATH_H

#include "pt/journal/scribe.h"

/* Whether the ordered walker is between packets, with nothing pending. */
bool pdx_pt_journal_can_hurry(const struct pdx_pt_flow *flow);

/*
 * Adds words to the scribe's running stretch for as long as it can, and leaves the ordered walker
 * as if that had walked there. The last move may be open.
 */
void pdx_pt_journal_hurry(struct pdx_pt_scribe *scribe);

#endif
