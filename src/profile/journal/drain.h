/* From a journal's tallies to the counter's entries and edges. */
#ifndef PDX_PROFILE_JOURNAL_DRAIN_H
#define PDX_PROFILE_JOURNAL_DRAIN_H

#include "profile/journal/tallies.h"

/* An instruction with its callers, in a context that the filter keeps. */
struct pdx_position {
	uint32_t place, context;
	pdx_callers callers;
	uint32_t bits;
};

struct pdx_drain {
	const struct pdx_states *states;
	bool wanted[PDX_QUANTITIES];
	/* Fractions that have not been handed on. They start just below 1, so that the sum is
	 * whole. */
	uint64_t left_over[PDX_QUANTITIES];
	struct pdx_map spans;
};

void pdx_drain_init(struct pdx_drain *drain, const struct pdx_states *states);

/* The tallies have been gathered. */
enum pdx_status pdx_drain_tallies(struct pdx_drain *drain, const struct pdx_tallies *tallies,
				  struct pdx_error *err);

/* Adds an amount to the counter directly, if its quantity is wanted. */
enum pdx_status pdx_drain_charge(const struct pdx_drain *drain, struct pdx_position position,
				 enum pdx_quantity quantity, enum pdx_wait wait,
				 struct pdx_amount amount, struct pdx_error *err);

#endif
