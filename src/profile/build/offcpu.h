/*
 * Counting time off the CPU. The schedule says when a thread left and came back, and the sample of
 * that switch says where. Private to this folder.
 */
#ifndef PDX_PROFILE_BUILD_OFFCPU_H
#define PDX_PROFILE_BUILD_OFFCPU_H

#include "profile/build/counter.h"

struct pdx_offcpu;

/*
 * *offcpu is NULL unless the counter's query wants waits, and the capture's events can give them.
 * It puts itself before *consumers, if it can share their pass. Free it after a failure too.
 */
enum pdx_status pdx_offcpu_new(struct pdx_offcpu **offcpu, struct pdx_counter *counter,
			       const struct pdx_consumer **consumers, struct pdx_error *err);
void pdx_offcpu_free(struct pdx_offcpu *offcpu); /* accepts NULL */

/* After that pass and the choice of events, and before the counts are named. */
enum pdx_status pdx_offcpu_finish(struct pdx_offcpu *offcpu, struct pdx_error *err);

#endif
