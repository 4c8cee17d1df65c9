/* Stacks and calls as the guest has them, whatever the host's compiler made of its functions. */
#ifndef PDX_PROFILE_GUEST_FRAMES_H
#define PDX_PROFILE_GUEST_FRAMES_H

#include "profile/profile.h"

/*
 * In a profile whose guest code is named, makes the guest function the symbol of each lifted site.
 * One that was inlined gets a frame of its own, and a wrapper shares that of its body.
 */
enum pdx_status pdx_profile_use_guest_frames(struct pdx_profile *profile, struct pdx_error *err);

#endif
