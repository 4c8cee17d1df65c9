#include "image/elf/file.h"

#include "arch/bits.h"
#include "base/no_memory.h"
#include "base/number.h"

enum { PAGE = 4096 };

static uint64_t padded(uint64_t size)
{
	return (size + 3) & ~(uint64_t)3;
}

size_t pdx_notes_build_id(const uint8_t *notes, size_t size, bool swap, const uint8_t **id)
{
	struct pdx_cursor cur = pdx_cursor(notes, size, 0);

	cur.swap = swap;
	for (;;) {
		uint32_t name_size = pdx_cursor_u32(&cur), id_size = pdx_cursor_u32(&cur);
		uint32_t type = pdx_cursor_u32(&cur);
		const uint8_t *name = pdx_cursor_take(&cur, padded(name_size), 1);

		*id = pdx_cursor_take(&cur, id_size, 1);
		if (cur.failed)
			return 0;
		if (type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
			return id_size;
		pdx_cursor_take(&cur, padded(id_size) - id_size, 1);
	}
}

struct pdx_build_id pdx_build_id_from(const uint8_t *bytes, size_t size)
{
	struct pdx_build_id id = { .size = (uint32_t)PDX_MIN(size, (size_t)PDX_BUILD_ID_MAX) };

	if (size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

static bool is_swapped(const struct pdx_elf *elf)
{
	return (elf->header.e_ident[EI_DATA] == ELFDATA2MSB) !=
	       (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static const uint8_t *bytes_at(const struct pdx_elf *elf, uint64_t offset, uint64_t size)
{
	return offset <= elf->size && size <= elf->size - offset ? elf->bytes + offset : NULL;
}

static void read_build_id(struct pdx_elf *elf, uint64_t offset, uint64_t size)
{
	const uint8_t *notes = bytes_at(elf, offset, size), *id;

	if (!notes || elf->build_id.size)
		return;

	size_t id_size = pdx_notes_build_id(notes, size, is_swapped(elf), &id);

	elf->build_id = pdx_build_id_from(id, id_size);
	pdx_put_hex_bytes(elf->id_text, id, PDX_MIN(id_size, PDX_ELF_ID_LIMIT));
}

static void read_debug_link(struct pdx_elf *elf, const GElf_Shdr *header)
{
	const uint8_t *bytes = pdx_elf_section_bytes(elf, header);

	if (!bytes)
		return;

	struct pdx_cursor cur = pdx_cursor(bytes, header->sh_size, 0);
	const char *name = pdx_cursor_string(&cur);

	cur.swap = is_swapped(elf);
	pdx_cursor_take(&cur, padded(cur.offset) - cur.offset, 1);
	elf->debug_link_crc = pdx_cursor_u32(&cur);
	if (!cur.failed && *name)
		elf->debug_link = name;
}

const char *pdx_elf_section(const struct pdx_elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	if (!section || !gelf_getshdr(section, header))
		return NULL;
	if (elf_getshdrstrndx(elf->handle, &names) != 0)
		return "";

	/* libelf would inflate a compressed table of names, to whatever size that claims. */
	GElf_Shdr table;
	const char *text = NULL;

	if (gelf_getshdr(elf_getscn(elf->handle, names), &table))
		text = (const char *)pdx_elf_section_bytes(elf, &table);
	if (!text || header->sh_name >= table.sh_size || text[table.sh_size - 1])
		return "";
	return text + header->sh_name;
}

bool pdx_elf_section_data(Elf_Scn *section, Elf_Data **data)
{
	errno = 0;
	*data = elf_getdata(section, NULL);
	return *data || errno != ENOMEM;
}

const uint8_t *pdx_elf_section_bytes(const struct pdx_elf *elf, const GElf_Shdr *header)
{
	return header->sh_type == SHT_NOBITS ? NULL
					     : bytes_at(elf, header->sh_offset, header->sh_size);
}

const uint8_t *pdx_elf_named_section(const struct pdx_elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
		const char *candidate = pdx_elf_section(elf, section, header);

		if (candidate && pdx_equal(candidate, name))
			return pdx_elf_section_bytes(elf, header);
	}
	return NULL;
}

struct pdx_cursor pdx_elf_cursor(const struct pdx_elf *elf, const uint8_t *bytes, size_t size)
{
	return (struct pdx_cursor){ .next = bytes, .left = size, .swap = is_swapped(elf) };
}

unsigned pdx_elf_word_size(const struct pdx_elf *elf)
{
	return elf->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

uint64_t pdx_elf_read_word(const struct pdx_elf *elf, struct pdx_cursor *cur)
{
	return pdx_elf_word_size(elf) == 4 ? pdx_cursor_u32(cur) : pdx_cursor_u64(cur);
}

/* False if memory ran out. libelf reads all section headers at once, so later calls cannot. */
static bool read_sections(struct pdx_elf *elf, GElf_Shdr *text)
{
	bool code_present = false, code_removed = false;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
		GElf_Shdr header;
		const char *name = pdx_elf_section(elf, section, &header);

		if (!name && errno == ENOMEM)
			return false;
		if (!name || !header.sh_size)
			continue;
		if (header.sh_flags & SHF_EXECINSTR)
			*(header.sh_type == SHT_NOBITS ? &code_removed : &code_present) = true;
		if ((header.sh_flags & SHF_EXECINSTR) && !elf->first_code_section &&
		    !pdx_starts_with(name, ".init"))
			elf->first_code_section = elf_ndxscn(section);
		if (header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_type == SHT_SYMTAB)
			elf->symtab = section;
		else if (header.sh_type == SHT_DYNSYM)
			elf->dynsym = section;
		else if (header.sh_type == SHT_NOTE)
			read_build_id(elf, header.sh_offset, header.sh_size);
		else if (pdx_equal(name, ".text"))
			*text = header;
		else if (pdx_equal(name, ".gnu_debuglink"))
			read_debug_link(elf, &header);
		else if (pdx_equal(name, ".gnu_debugdata"))
			elf->mini_debug_info = section;
		else if (pdx_equal(name, ".debug_info") || pdx_equal(name, ".zdebug_info"))
			elf->has_dwarf = true;
	}
	elf->has_code = code_present || !code_removed;
	/* A kernel module's code and debug information are wrong until they are relocated. */
	if (elf->header.e_type == ET_REL)
		elf->has_code = elf->has_dwarf = false;
	return true;
}

/*
 * objcopy drops the file offsets from a debug file. Linkers put each segment at the first offset
 * after its predecessor that agrees with its address, modulo its alignment.
 */
static uint64_t original_offset(const struct pdx_elf *elf, const GElf_Phdr *header)
{
	uint64_t alignment = PDX_MAX(header->p_align, (uint64_t)PAGE), free_from = 0;

	if (elf->segments.count)
		free_from =
			pdx_vec_last(&elf->segments)->offset + pdx_vec_last(&elf->segments)->size;
	return free_from + (header->p_vaddr - free_from) % alignment;
}

static bool add_segment(struct pdx_elf *elf, const GElf_Phdr *header)
{
	struct pdx_segment segment = { .address = header->p_vaddr,
				       .size = header->p_filesz,
				       .offset = header->p_offset,
				       .executable = header->p_flags & PF_X };

	if (elf->has_code && segment.offset < elf->size) {
		segment.bytes = elf->bytes + segment.offset;
		segment.byte_count = PDX_MIN(segment.size, elf->size - segment.offset);
	}
	if (elf->has_code) {
		elf->cut_short |= segment.byte_count < segment.size;
	} else {
		segment.size = header->p_memsz;
		segment.offset = original_offset(elf, header);
	}
	return pdx_vec_push(&elf->segments, segment);
}

static enum pdx_status read_segments(struct pdx_elf *elf, struct pdx_error *err)
{
	size_t count;

	if (elf_getphdrnum(elf->handle, &count) != 0)
		return pdx_fail(err, PDX_MALFORMED, "its program headers are damaged");
	if (count > PDX_ELF_SEGMENT_LIMIT)
		return pdx_fail(err, PDX_TOO_LARGE, "it has more than %d program headers",
				PDX_ELF_SEGMENT_LIMIT);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(elf->handle, (int)i, &header))
			return pdx_fail(err, PDX_MALFORMED, "its program headers are damaged");
		if (header.p_type == PT_NOTE)
			read_build_id(elf, header.p_offset, header.p_filesz);
		else if (header.p_type == PT_LOAD && !add_segment(elf, &header))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

/* perf inject writes files whose code is in no segment, or sticks out of it. */
static bool add_stray_code(struct pdx_elf *elf, const GElf_Shdr *text)
{
	GElf_Phdr header = { .p_flags = PF_R | PF_X,
			     .p_offset = text->sh_offset,
			     .p_vaddr = text->sh_addr,
			     .p_filesz = text->sh_size };

	if (!elf->has_code || !text->sh_size || elf->segments.count > 1)
		return true;
	if (elf->segments.count &&
	    text->sh_offset + text->sh_size <=
		    elf->segments.items[0].offset + elf->segments.items[0].size)
		return true;
	elf->segments.count = 0;
	return add_segment(elf, &header);
}

static enum pdx_status read_headers(struct pdx_elf *elf, struct pdx_error *err)
{
	if (elf->size < SELFMAG || memcmp(elf->bytes, ELFMAG, SELFMAG) != 0)
		return pdx_fail(err, PDX_MALFORMED, "it is not an ELF file");
	/* libelf writes to the bytes only when asked to change the file. */
	elf->handle = elf_memory((char *)elf->bytes, elf->size);
	if (!elf->handle || !gelf_getehdr(elf->handle, &elf->header))
		return pdx_fail(err, PDX_MALFORMED, "its ELF header is damaged");
	elf->cut_short = !bytes_at(elf, elf->header.e_shoff,
				   (uint64_t)elf->header.e_shnum * elf->header.e_shentsize);
	GElf_Shdr text = { 0 };

	if (!read_sections(elf, &text))
		return pdx_fail_memory(err);
	PDX_TRY(read_segments(elf, err));
	return add_stray_code(elf, &text) ? PDX_OK : pdx_fail_memory(err);
}

enum pdx_status pdx_elf_from_memory(struct pdx_elf **elf, const void *bytes, size_t size,
				    struct pdx_error *err)
{
	struct pdx_elf *made = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->bytes = bytes;
	made->size = size;

	enum pdx_status status = PDX_OR_NO_MEMORY(read_headers(made, err), err);

	if (status == PDX_OK)
		*elf = made;
	else
		pdx_elf_close(made);
	return status;
}

enum pdx_status pdx_elf_open(struct pdx_elf **elf, const char *path, struct pdx_error *err)
{
	struct pdx_file file;

	PDX_TRY(pdx_file_map(&file, path, err));

	enum pdx_status status = pdx_elf_from_memory(elf, file.bytes, file.size, err);

	if (status == PDX_OK)
		(*elf)->file = file;
	else
		pdx_file_unmap(&file);
	return pdx_error_in_file(status, path, err);
}

void pdx_elf_close(struct pdx_elf *elf)
{
	if (!elf)
		return;
	elf_end(elf->handle);
	pdx_vec_fini(&elf->segments);
	pdx_file_unmap(&elf->file);
	free(elf);
}

unsigned pdx_elf_bits(const struct pdx_elf *elf)
{
	return pdx_bits_of_machine(elf->header.e_machine);
}

const uint8_t *pdx_elf_code(const struct pdx_elf *elf, uint64_t address, size_t *size)
{
	pdx_vec_each (segment, &elf->segments) {
		uint64_t into = address - segment->address;

		if (into < segment->byte_count) {
			*size = segment->byte_count - into;
			return segment->bytes + into;
		}
	}
	return NULL;
}

const struct pdx_segment *pdx_elf_segment_at(const struct pdx_elf *elf, uint64_t offset)
{
	const struct pdx_segment *beside = NULL, *data = NULL;

	/* lld lets segments share a page of the file, which is then mapped once for each. */
	pdx_vec_each (segment, &elf->segments) {
		bool inside = offset - segment->offset < segment->size;

		if (inside && segment->executable)
			return segment;
		if (inside)
			data = segment;
		else if (segment->executable && offset / PAGE >= segment->offset / PAGE &&
			 offset / PAGE <= (segment->offset + segment->size - 1) / PAGE)
			beside = segment;
	}
	return beside ? beside : data;
}
