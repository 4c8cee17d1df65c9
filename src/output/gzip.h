/* Compressing output as it is made. The same input gives the same bytes. */
#ifndef PDX_OUTPUT_GZIP_H
#define PDX_OUTPUT_GZIP_H

#include <zlib.h>

#include "base/out.h"

struct pdx_gzip {
	struct pdx_out plain; /* in memory: write here */
	struct pdx_out *out;
	z_stream stream;
};

/* Call pdx_gzip_fini() whether or not it succeeds. */
enum pdx_status pdx_gzip_init(struct pdx_gzip *gzip, struct pdx_out *out, struct pdx_error *err);

/* Compresses what `plain` holds, if that has become much. Fails if either output has. */
enum pdx_status pdx_gzip_drain(struct pdx_gzip *gzip, struct pdx_error *err);

/* Compresses the rest, and ends the file. */
enum pdx_status pdx_gzip_finish(struct pdx_gzip *gzip, struct pdx_error *err);
void pdx_gzip_fini(struct pdx_gzip *gzip);

#endif
