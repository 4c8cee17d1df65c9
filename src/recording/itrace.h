/* Which of a trace's events to make: perf's --itrace letters, and perf's names for the events. */
#ifndef PDX_RECORDING_ITRACE_H
#define PDX_RECORDING_ITRACE_H

#include "pt/ordered/flow.h"

enum pdx_period_unit { PDX_PERIOD_INSTRUCTIONS, PDX_PERIOD_TICKS, PDX_PERIOD_NANOSECONDS };

enum { PDX_USUAL_CALLCHAIN = 16, PDX_LONGEST_CALLCHAIN = 1024 };

struct pdx_itrace {
	unsigned kinds;		      /* PDX_PT_WANT() of each */
	bool calls, returns;	      /* if either is set, other branches are left out */
	bool no_overflows, no_losses; /* errors to leave out */
	uint64_t period;	      /* of instructions; 0 for every one */
	enum pdx_period_unit period_unit;
	unsigned callchain; /* the most entries to show; 0 for none */
	uint64_t skip;	    /* events to pass over first */
};

/* Fails with PDX_USAGE, in a message that starts with the letters' origin. */
enum pdx_status pdx_itrace_parse(struct pdx_itrace *itrace, const char *letters, const char *origin,
				 struct pdx_error *err);

enum { PDX_PT_EVENT_NAME_SIZE = 24 };

/* Such as "ptwrite", or "branches:u" with the modifiers of the PT event. Returns name. */
const char *pdx_pt_event_name(const struct pdx_pt_config *config, enum pdx_pt_event_kind kind,
			      char name[PDX_PT_EVENT_NAME_SIZE]);

#endif
