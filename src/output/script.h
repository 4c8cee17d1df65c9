/* The scripts of the flame graph and of the HTML report. */
#ifndef PDX_OUTPUT_SCRIPT_H
#define PDX_OUTPUT_SCRIPT_H

#include "base/out.h"

/* Writes a module without its imports and exports, so that several make one script. */
void pdx_write_script(struct pdx_out *out, const unsigned char *module);

/* The modules of web/ that both use. */
void pdx_write_shared_scripts(struct pdx_out *out);

#endif
