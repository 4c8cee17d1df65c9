/* What a scribe knows of the memory of the processes that it meets. Failures set out_of_memory. */
#ifndef PDX_PT_JOURNAL_VIEWS_H
#define PDX_PT_JOURNAL_VIEWS_H

#include "pt/journal/scribe.h"

/* The view that holds for an event's thread, mode and time. */
struct pdx_pt_view *pdx_pt_view_for(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event);

/* When it expires, if that may be within the present segment; else UINT64_MAX. */
static inline uint64_t pdx_pt_view_deadline(const struct pdx_pt_scribe *scribe,
					    const struct pdx_pt_view *view)
{
	return view->regions.until <= scribe->assignment->bound ? view->regions.until : UINT64_MAX;
}

/* Where one of an event's addresses lies. */
struct pdx_pt_place pdx_pt_place_of(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event,
				    uint64_t ip);

/* Adds a stride to the table. False if there is none, or if the view's deadline has changed. */
bool pdx_pt_view_learn(struct pdx_pt_scribe *scribe, struct pdx_pt_view *view,
		       const struct pdx_pt_event *event, uint64_t ip, unsigned token);

#endif
