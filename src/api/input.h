/* What is behind the handle of an input. */
#ifndef PDX_API_INPUT_H
#define PDX_API_INPUT_H

#include "pdx/pdx.h"
#include "profile/profile.h"

struct pdx_input {
	struct pdx_arena arena; /* the copies of the path and the options */
	const char *path;
	struct pdx_diagnostics diags;
	struct pdx_images *images;
	struct pdx_recording *recording; /* NULL for a saved profile */

	/* Loaded by opening, which so finds any damage. The first profile takes it over. */
	struct pdx_profile saved;
};

/* Fails with PDX_UNSUPPORTED for a saved profile, saying that it lacks this. */
enum pdx_status pdx_input_need_recording(const struct pdx_input *input, const char *lacking,
					 struct pdx_error *err);

/* Fills an empty profile with the whole of the saved one. */
enum pdx_status pdx_input_load_saved(struct pdx_input *input, struct pdx_profile *profile,
				     struct pdx_error *err);

#endif
