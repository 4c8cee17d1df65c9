/* Choosing what goes into a bundle: the capture, and all that explains the code that it hit. */
#ifndef PDX_JOBS_PACK_H
#define PDX_JOBS_PACK_H

#include "bundle/manifest.h"
#include "locate/source.h"
#include "recording/recording.h"

/*
 * Fills an empty manifest, which then borrows from the recording and from sources. Without sources,
 * no source file is packed. What cannot be found is listed as missing, and is no failure.
 */
enum pdx_status pdx_pack_choose(struct pdx_manifest *manifest, struct pdx_recording *recording,
				struct pdx_sources *sources, unsigned threads,
				struct pdx_progress progress, struct pdx_error *err);

#endif
