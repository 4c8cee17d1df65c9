#include "image/elf/packed.h"

#include <endian.h>

#include "base/decompress.h"

enum {
	COMPRESSED_ZSTD = 2,  /* ELFCOMPRESS_ZSTD, which older headers lack */
	GNU_HEADER_SIZE = 12, /* "ZLIB" and a big-endian size */
	MOST_EXPANSION = 2048,
};

static void read_standard_header(struct pdx_packed_section *section, const char *ident)
{
	struct pdx_cursor *cur = &section->bytes;
	bool wide = ident[EI_CLASS] == ELFCLASS64;

	cur->swap = (ident[EI_DATA] == ELFDATA2MSB) != (BYTE_ORDER == BIG_ENDIAN);
	section->method = pdx_cursor_u32(cur);
	if (wide)
		pdx_cursor_u32(cur); /* reserved */
	section->size = wide ? pdx_cursor_u64(cur) : pdx_cursor_u32(cur);
	pdx_cursor_take(cur, 1, wide ? 8 : 4); /* the alignment */
}

enum pdx_status pdx_packed_section_read(struct pdx_packed_section *section, Elf *elf,
					const GElf_Shdr *header, const char *name,
					const uint8_t *bytes, struct pdx_error *err)
{
	*section = (struct pdx_packed_section){ name, pdx_cursor(bytes, header->sh_size, 0), 0,
						header->sh_size };
	if (header->sh_flags & SHF_COMPRESSED) {
		read_standard_header(section, elf_getident(elf, NULL));
	} else if (name[1] == 'z' && header->sh_size >= GNU_HEADER_SIZE &&
		   memcmp(bytes, "ZLIB", 4) == 0) {
		section->method = ELFCOMPRESS_ZLIB;
		section->size = be64toh(pdx_load64(bytes + 4));
		pdx_cursor_take(&section->bytes, 1, GNU_HEADER_SIZE);
	} else {
		return PDX_OK;
	}
	if (section->bytes.failed)
		return pdx_fail(err, PDX_MALFORMED, "%s has no compression header", name);
	if (section->method != ELFCOMPRESS_ZLIB && section->method != COMPRESSED_ZSTD)
		return pdx_fail(err, PDX_UNSUPPORTED, "%s is compressed by the unknown method %u",
				name, section->method);
	if (section->size / MOST_EXPANSION > header->sh_size)
		return pdx_fail(err, PDX_TOO_LARGE, "%s claims to expand more than %d times", name,
				MOST_EXPANSION);
	return PDX_OK;
}

enum pdx_status pdx_packed_section_unpack(const struct pdx_packed_section *section, uint8_t *to,
					  struct pdx_error *err)
{
	if (!section->method) {
		memcpy(to, section->bytes.next, section->size);
		return PDX_OK;
	}

	enum pdx_status status = pdx_decompress_exact(
		section->method == COMPRESSED_ZSTD ? PDX_CODEC_ZSTD : PDX_CODEC_ZLIB,
		section->bytes.next, section->bytes.left, to, section->size, err);

	if (status == PDX_OK || status == PDX_NO_MEMORY)
		return status;
	return pdx_fail(err, PDX_MALFORMED, "the compressed section %s is damaged", section->name);
}
