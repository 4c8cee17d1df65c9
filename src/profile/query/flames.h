/* Profiles as flame graphs. Each function adds to a flame. */
#ifndef PDX_PROFILE_QUERY_FLAMES_H
#define PDX_PROFILE_QUERY_FLAMES_H

#include "output/flame.h"
#include "profile/query/group.h"

/* By the first metric. A frame for each key, but none for the `vectors` of an instruction that
 * names none. */
enum pdx_status pdx_flame_add_groups(struct pdx_flame *flame, const struct pdx_groups *groups,
				     struct pdx_error *err);

/*
 * The thread's name, then the symbols of its call stack. With inlines, and a profile that has
 * frames, the functions inlined into a symbol follow it.
 */
enum pdx_status pdx_flame_add_stacks(struct pdx_flame *flame, const struct pdx_profile *profile,
				     bool inlines, struct pdx_error *err);

#endif
