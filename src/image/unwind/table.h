/*
 * The unwind rules of an ELF image: from .eh_frame, else from .debug_frame in it or in its debug
 * file, else from what its code shows. Not thread-safe, but other threads may use the image.
 */
#ifndef PDX_IMAGE_UNWIND_TABLE_H
#define PDX_IMAGE_UNWIND_TABLE_H

#include "image/image.h"
#include "image/unwind/rule.h"

struct pdx_unwind_table;

/* The image is borrowed, and has an ELF file. These fail only for lack of memory. */
enum pdx_status pdx_unwind_table_open(struct pdx_unwind_table **table, struct pdx_image *image,
				      struct pdx_error *err);
void pdx_unwind_table_close(struct pdx_unwind_table *table); /* accepts NULL */

/*
 * The address is that of an instruction if the thread stopped there, and else that of a call's last
 * byte. Each call works the rule out anew. It lasts as long as the table.
 */
enum pdx_status pdx_unwind_table_rule(struct pdx_unwind_table *table, uint64_t address,
				      bool stopped, const struct pdx_unwind_rule **rule,
				      struct pdx_error *err);

#endif
