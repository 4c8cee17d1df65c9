/* The names by which a user may mean an event, and which names stand for the same thing. */
#ifndef PDX_CAPTURE_EVENT_MATCH_H
#define PDX_CAPTURE_EVENT_MATCH_H

#include <stdbool.h>

/* Whether `wanted` names this event. Modifiers, terms and the PMU are optional. */
bool pdx_names_event(const char *wanted, const char *name);

/*
 * Whether they count one thing, whatever their modifiers, sampling terms and the core PMU's name.
 */
bool pdx_events_count_alike(const char *a, const char *b);

/* Whether they differ in their PMU or in having one, and else at most in precision and sampling. */
bool pdx_events_differ_in_pmu(const char *a, const char *b);

#endif
