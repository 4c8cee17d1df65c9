/* Estimating executions and edges from the branch records of samples. Private to this folder. */
#ifndef PDX_PROFILE_BUILD_ESTIMATE_H
#define PDX_PROFILE_BUILD_ESTIMATE_H

#include "profile/build/counter.h"

struct pdx_estimator;

/*
 * *estimator is NULL unless the query wants executions, and the capture has branch records.
 * It puts itself before *consumers. Free it after a failure too.
 */
enum pdx_status pdx_estimator_new(struct pdx_estimator **estimator, struct pdx_counter *counter,
				  const struct pdx_consumer **consumers, struct pdx_error *err);
void pdx_estimator_free(struct pdx_estimator *estimator); /* accepts NULL */

/* The event whose records it uses, once the recording has been read. NULL if none has samples. */
const struct pdx_event *pdx_estimator_source(const struct pdx_estimator *estimator);

/* After the pass: gives the counter its counts, as those of the trace, and says how good they are.
 */
enum pdx_status pdx_estimator_finish(struct pdx_estimator *estimator, struct pdx_error *err);

#endif
