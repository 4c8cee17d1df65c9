/* Which function a user means by less than its whole name. */
#ifndef PDX_ANALYSIS_CHOICE_FUNCTION_H
#define PDX_ANALYSIS_CHOICE_FUNCTION_H

#include "base/diagnostics.h"
#include "profile/profile.h"

/*
 * The one function that a glob, a part of a name or a shortened name fits, by a name for
 * pdx_site_is_called() that the profile owns; NULL if none fits. Functions count if they ran, or
 * with `callers` if a stack holds them. If several fit, it fails with PDX_NOT_FOUND and names the
 * hottest.
 */
enum pdx_status pdx_choose_function(const struct pdx_profile *profile, const char *pattern,
				    bool callers, const char **name, struct pdx_diagnostics *diags,
				    struct pdx_error *err);

#endif
