/* The members that the JSON lines of pdx events and pdx pt have in common. */
#ifndef PDX_LISTING_JSON_PARTS_H
#define PDX_LISTING_JSON_PARTS_H

#include "machine/machine.h"
#include "output/json.h"

static inline void pdx_json_id(struct pdx_json *json, const char *name, int32_t id)
{
	if (id == PDX_NO_ID)
		pdx_json_null(json, name);
	else
		pdx_json_signed(json, name, id);
}

static inline void pdx_json_switch(struct pdx_json *json, const struct pdx_switch *change)
{
	pdx_json_string(json, "direction", change->out ? "out" : "in");
	pdx_json_bool(json, "preempted", change->preempted);
	if (change->has_other) {
		pdx_json_id(json, "other_pid", change->other_pid);
		pdx_json_id(json, "other_tid", change->other_tid);
	}
}

#endif
