/* Names, lines and inline chains of a Go program, from its runtime's table. Not thread-safe. */
#ifndef PDX_IMAGE_GO_GO_H
#define PDX_IMAGE_GO_GO_H

#include "image/elf/file.h"
#include "image/image.h"

struct pdx_go;

/* Borrows elf. Fails as pdx_go_table_open(). */
enum pdx_status pdx_go_open(struct pdx_go **go, const struct pdx_elf *elf, struct pdx_error *err);
void pdx_go_close(struct pdx_go *go); /* accepts NULL */

/* False if the program has code in other languages too, which the table does not describe. */
bool pdx_go_covers_text(const struct pdx_go *go);

/* If not, inlined code has its own lines, but the name of the function that it is in. */
bool pdx_go_has_inline_chains(const struct pdx_go *go);

/* As pdx_image_symbol() and pdx_image_frames(). */
bool pdx_go_symbol(struct pdx_go *go, uint64_t address, struct pdx_symbol *symbol);
size_t pdx_go_frames(struct pdx_go *go, uint64_t address, struct pdx_frame frames[PDX_MOST_FRAMES]);

/* Whether memory has run out since it was opened. No answer can be trusted then. */
bool pdx_go_out_of_memory(const struct pdx_go *go);

#endif
