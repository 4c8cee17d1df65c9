/* Debug sections that may be compressed, in the standard way or as GNU's older .zdebug. */
#ifndef PDX_IMAGE_ELF_PACKED_H
#define PDX_IMAGE_ELF_PACKED_H

#include <gelf.h>

#include "base/cursor.h"

struct pdx_packed_section {
	const char *name;
	struct pdx_cursor bytes; /* behind any compression header */
	unsigned method;	 /* ELFCOMPRESS_*, or 0 if the bytes are plain */
	uint64_t size;		 /* unpacked */
};

/* `bytes` are the section's in the file. Refuses a method or a size that cannot be unpacked. */
enum pdx_status pdx_packed_section_read(struct pdx_packed_section *section, Elf *elf,
					const GElf_Shdr *header, const char *name,
					const uint8_t *bytes, struct pdx_error *err);

/* `to` has room for section->size bytes. */
enum pdx_status pdx_packed_section_unpack(const struct pdx_packed_section *section, uint8_t *to,
					  struct pdx_error *err);

#endif
