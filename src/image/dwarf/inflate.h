/* Inflating is half the work of reading lines from a distribution's debug file. */
#ifndef PDX_IMAGE_DWARF_INFLATE_H
#define PDX_IMAGE_DWARF_INFLATE_H

#include <stddef.h>

#include "base/error.h"

/*
 * A zlib stream that holds exactly `size` bytes; else PDX_MALFORMED or PDX_NO_MEMORY.
 * A large one goes through libdeflate, which is faster than zlib, if that is installed.
 */
enum pdx_status pdx_inflate(const void *packed, size_t packed_size, void *to, size_t size);

#endif
