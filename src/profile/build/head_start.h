/*
 * Opening the debug information of hot binaries while samples are still being read. Inflating it
 * can take longer than the whole pass, which leaves the other threads idle.
 */
#ifndef PDX_PROFILE_BUILD_HEAD_START_H
#define PDX_PROFILE_BUILD_HEAD_START_H

#include "profile/query/query.h"

struct pdx_head_start;

/* Puts a consumer before *consumers if the query gains by it. If not, *made stays NULL. */
enum pdx_status pdx_head_start_new(struct pdx_head_start **made, const struct pdx_query *query,
				   const struct pdx_recording *recording,
				   const struct pdx_consumer **consumers, struct pdx_error *err);

/* Waits for the binaries that are being opened. Accepts NULL. */
void pdx_head_start_free(struct pdx_head_start *start);

#endif
