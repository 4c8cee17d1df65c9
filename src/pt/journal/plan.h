/* Which segments a journal needs, and in which order. */
#ifndef PDX_PT_JOURNAL_PLAN_H
#define PDX_PT_JOURNAL_PLAN_H

#include "pt/journal/scribe.h"

struct pdx_pt_plan {
	PDX_VEC(struct pdx_pt_assignment) list; /* by start, then as in the trace */
};

/* Without times, all start at 0. False if memory ran out. */
bool pdx_pt_make_plan(struct pdx_pt_plan *plan, const struct pdx_pt_journal_request *request);

#endif
