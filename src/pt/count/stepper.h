/*
 * The counting walker's way through the code, one branch at a time: all that the fast path leaves.
 *
 * A step that cannot be made notes the damage and leaves the stepper lost, until it is next
 * given an address.
 */
#ifndef PDX_PT_COUNT_STEPPER_H
#define PDX_PT_COUNT_STEPPER_H

#include "pt/count/fast_path.h"
#include "pt/damage.h"
#include "pt/regions.h"
#include "pt/segment.h"

struct pdx_pt_bias {
	const struct pdx_code_range *key;
	uint64_t bias;
};

struct pdx_pt_stepper {
	struct pdx_graph graph;
	struct pdx_pt_sums sums;
	struct pdx_pt_damage *damage;
	const struct pdx_pt_segment_reader *reader;
	struct pdx_pt_attribution attribution;

	/* A failure of pdx itself. It ends the segment, and steps after it do no harm. */
	enum pdx_status status;
	struct pdx_error *err;

	unsigned bits;
	bool guest;
	bool has_ip;		/* false while it is lost, or tracing is off */
	bool returns_forgotten; /* since the latest PSB, for want of code */
	/* Return addresses from before the mappings changed; the low block ids stand for them. */
	uint64_t old_returns[PDX_PT_RETURN_DEPTH];

	struct pdx_pt_regions regions;
	struct pdx_map biases; /* where each piece of code is mapped now */
	struct pdx_pt_bias last_bias;
	struct pdx_pt_fast_path fast;
};

/* The stepper starts zeroed. False if memory ran out; it must still be finished. */
bool pdx_pt_stepper_init(struct pdx_pt_stepper *stepper, struct pdx_pt_sink *sink,
			 struct pdx_pt_damage *damage);
void pdx_pt_stepper_fini(struct pdx_pt_stepper *stepper);

/* What is counted from now on belongs to the thread that runs ip at the present time. */
void pdx_pt_stepper_find_thread(struct pdx_pt_stepper *stepper, uint64_t ip);

/* Goes on at an address, with the thread looked up again if it may have changed. */
void pdx_pt_stepper_go_to(struct pdx_pt_stepper *stepper, uint64_t ip, bool new_thread);

/* Takes effect at the next address. */
void pdx_pt_stepper_set_mode(struct pdx_pt_stepper *stepper, unsigned bits, bool guest);

void pdx_pt_stepper_clear_stack(struct pdx_pt_stepper *stepper);
void pdx_pt_stepper_restore_margin(struct pdx_pt_stepper *stepper);
void pdx_pt_stepper_fail(struct pdx_pt_stepper *stepper, const char *cause);

/*
 * Counts a taken branch, if edges are wanted: the last instruction of `from`, run by `owner`, led
 * to where the stepper is now. If it has no address, the target was not traced.
 */
void pdx_pt_stepper_count_edge(struct pdx_pt_stepper *stepper, const struct pdx_block *from,
			       uint32_t owner);

/* Each of these needs a stepper that has an address. */

/*
 * Whether the way to the next branch that needs a packet is sound, and stays in the same code, so
 * that no step on it asks for the time. It must pass ip, unless that is 0. Nothing is counted.
 */
bool pdx_pt_way_is_plain(struct pdx_pt_stepper *stepper, uint64_t ip);

/* Passes the next branch that takes an outcome. False if one that needs a TIP comes first. */
bool pdx_pt_step_outcome(struct pdx_pt_stepper *stepper, bool taken);

/* Passes the next branch, which must need a TIP. Returns its block; NULL if it is lost. */
const struct pdx_block *pdx_pt_step_indirect(struct pdx_pt_stepper *stepper);

/* Passes the instruction at which tracing stops, if it is not stopped by an interrupt. */
void pdx_pt_step_out(struct pdx_pt_stepper *stepper, struct pdx_pt_meaning disable);

/* Goes up to the address of a FUP. Returns the address of the first instruction yet to run. */
uint64_t pdx_pt_step_to(struct pdx_pt_stepper *stepper, const struct pdx_pt_meaning *fup);

#endif
