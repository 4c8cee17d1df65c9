/* Reading the settings of a PT recording. */
#ifndef PDX_PT_CONFIG_H
#define PDX_PT_CONFIG_H

#include "pt/trace.h"

/* From the body of an AUXTRACE_INFO record. PDX_UNSUPPORTED if the trace is not Intel PT. */
enum pdx_status pdx_pt_config_read(struct pdx_pt_config *config, struct pdx_cursor body,
				   const struct pdx_capture_info *capture,
				   struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
