/* A game's frames, told apart by an event that fires at the start of each. */
#ifndef PDX_ANALYSIS_LIFTED_FRAMES_H
#define PDX_ANALYSIS_LIFTED_FRAMES_H

#include "recording/recording.h"

/* The first marker starts frame 0. The last frame runs to the end of the recording. */
struct pdx_frame_window {
	const char *marker;  /* an event's name; modifiers are optional */
	uint64_t start, end; /* the frames from start, up to but without end */
};

/*
 * Narrows *times, in which nothing means everything, to the window, and says which frames that is.
 * Reads the recording. Fails if the marker or the frames are not there, or no time is left.
 */
enum pdx_status pdx_frame_window_apply(const struct pdx_frame_window *window,
				       struct pdx_recording *recording, struct pdx_ranges *times,
				       struct pdx_error *err);

/* After that: the first event with samples that is no marker, or NULL. */
const char *pdx_frame_window_other_event(const struct pdx_frame_window *window,
					 const struct pdx_recording *recording);

#endif
