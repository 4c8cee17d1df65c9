/* The names by which a user may mean an event. */
#ifndef PDX_CAPTURE_EVENT_MATCH_H
#define PDX_CAPTURE_EVENT_MATCH_H

#include <stdbool.h>

/* Whether `wanted` names this event. Modifiers, terms and the kind of core are optional. */
bool pdx_names_event(const char *wanted, const char *name);

#endif
