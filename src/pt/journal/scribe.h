/*
 * A scribe writes pages, one segment after another. It drives the ordered walker and takes down its
 * events (scribe.c), but takes all the plain packets itself, by strides (fast_path.c).
 */
#ifndef PDX_PT_JOURNAL_SCRIBE_H
#define PDX_PT_JOURNAL_SCRIBE_H

#include "pt/journal/page.h"
#include "pt/journal/strides.h"
#include "pt/regions.h"

enum pdx_pt_selection { PDX_PT_SELECT_NONE, PDX_PT_SELECT_SOME, PDX_PT_SELECT_ALL };

struct pdx_pt_assignment {
	struct pdx_pt_segment segment;
	uint64_t start, next_start; /* the times of its PSB and of the next segment's */
	uint64_t bound;		    /* no event of it is later, even by an estimate */
	enum pdx_pt_selection selection;
};

/* One address space, for as long as the regions that have been met in it all hold. */
struct pdx_pt_view {
	struct pdx_pt_regions regions;
	uint32_t tag; /* of its strides */
	const struct pdx_pt_assignment *used_in;
};

enum { PDX_PT_CACHED_VIEWS = 64 };

struct pdx_pt_scribe {
	const struct pdx_pt_journal_request *request;
	struct pdx_graph graph;
	struct pdx_pt_move_cache moves;
	struct pdx_pt_strides strides;
	struct pdx_pt_view views[PDX_PT_CACHED_VIEWS];
	uint32_t latest_tag;
	struct pdx_pt_damage damage;

	/* These are of the present segment. */
	const struct pdx_pt_assignment *assignment;
	struct pdx_pt_flow *flow;
	struct pdx_pt_page *page;
	struct pdx_pt_open_pace pace;
	struct {
		uint64_t cycles, time;
	} told;	      /* by the ordered walker, whose clock can be a little off the paces' */
	bool running; /* the page's last stretch goes on */
	bool lost;    /* no instruction can be charged with the cycles that pass */
	bool out_of_memory;
};

/* NULL if memory ran out. */
struct pdx_pt_scribe *pdx_pt_scribe_new(const struct pdx_pt_journal_request *request,
					struct pdx_shared_blocks *shared_blocks);
void pdx_pt_scribe_free(struct pdx_pt_scribe *scribe); /* accepts NULL */

/* Replaces what the page holds. */
enum pdx_status pdx_pt_scribe_write(struct pdx_pt_scribe *scribe,
				    const struct pdx_pt_assignment *assignment,
				    struct pdx_pt_page *page, struct pdx_error *err);

#endif
