/* Profiles as flame graphs. Each function adds to a flame. */
#ifndef PDX_PROFILE_QUERY_FLAMES_H
#define PDX_PROFILE_QUERY_FLAMES_H

#include "output/flame.h"
#include "profile/query/cost.h"
#include "profile/query/group.h"

/* Stands for the callers that unwinding did not reach. */
#define PDX_CUT_FRAME "[cut]"

/* The frame that ends a stack off the CPU, such as "[sleeping]"; NULL if the wait is untold. */
enum { PDX_WAIT_FRAME_SIZE = 32 };
const char *pdx_wait_frame(enum pdx_wait wait, char text[PDX_WAIT_FRAME_SIZE]);

/* A frame for each key, but none for the `vectors` of an instruction that names none. */
enum pdx_status pdx_flame_add_groups(struct pdx_flame *flame, const struct pdx_groups *groups,
				     const struct pdx_cost *cost, struct pdx_error *err);

enum pdx_flame_part {
	PDX_FLAME_CALLERS = 1 << 0, /* between the thread and the symbol */
	PDX_FLAME_INLINES = 1 << 1, /* after each symbol, if the profile has frames */
};

/* For each entry the thread's name, its symbol, these other parts, and any wait. */
enum pdx_status pdx_flame_add_stacks(struct pdx_flame *flame, const struct pdx_profile *profile,
				     const struct pdx_cost *cost, unsigned parts,
				     struct pdx_error *err);

#endif
