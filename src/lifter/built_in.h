/* The files of formats/lifters/, built into the program. */
#ifndef PDX_LIFTER_BUILT_IN_H
#define PDX_LIFTER_BUILT_IN_H

#include "lifter/lifter.h"

enum { PDX_BUILT_IN_GUESTS = 4 };

struct pdx_built_in {
	const char *name;
	struct pdx_span json;
};

/* Of presets that fit some sources equally well, the earlier is chosen. */
extern const struct pdx_built_in pdx_built_in_lifters[PDX_BUILT_IN_LIFTERS];
extern const struct pdx_built_in pdx_built_in_guests[PDX_BUILT_IN_GUESTS];

#endif
