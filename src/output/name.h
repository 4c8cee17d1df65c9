/* Long names in little room. web/text.js does the same in a browser. */
#ifndef PDX_OUTPUT_NAME_H
#define PDX_OUTPUT_NAME_H

#include "base/out.h"

/*
 * As pdx_write_clipped(), but a function's own name goes last: after its template arguments, its
 * parameters and its outer scopes. Returns the columns used.
 */
size_t pdx_write_name(struct pdx_out *out, const char *name, size_t most);

#endif
