/* Whether a capture is worth analysing again, for binaries that its saved profile lacked. */
#ifndef PDX_JOBS_BATCH_BINARIES_H
#define PDX_JOBS_BATCH_BINARIES_H

#include <time.h>

#include "profile/profile.h"
#include "recording/recording.h"

/* Lists the jitdump files that may explain what a profile lacks among its missing binaries. */
enum pdx_status pdx_batch_list_jitdumps(struct pdx_profile *profile,
					const struct pdx_recording *recording,
					struct pdx_error *err);

/*
 * Sums up the files that are now where the profile's binaries with something amiss would be sought;
 * 0 if there are none. A file that has changed after `sought_from`, unless that is NULL, may have
 * come too late for the profile, and gives a stamp that no later call does.
 */
enum pdx_status pdx_batch_binaries_stamp(const struct pdx_profile *profile,
					 const struct pdx_images *images,
					 const struct timespec *sought_from, uint32_t *stamp,
					 struct pdx_error *err);

/* A binary of which the earlier profile knew more than the later one does, or NULL. */
const char *pdx_batch_lost_binary(const struct pdx_profile *earlier,
				  const struct pdx_profile *later);

#endif
