#include "image/dwarf/file.h"

#include <endian.h>
#include <errno.h>
#include <gelf.h>
#include <stdio.h>

#include "base/bisect.h"
#include "image/dwarf/guard.h"
#include "image/elf/packed.h"

enum {
	NAME_SIZE = 32,
	SHELL_SECTIONS = PDX_DEBUG_SHOWN + 2, /* with the null section and the names */
};

static const char *const section_names[PDX_DEBUG_SECTIONS] = {
	[PDX_DEBUG_INFO] = "debug_info",
	[PDX_DEBUG_ABBREV] = "debug_abbrev",
	[PDX_DEBUG_STR] = "debug_str",
	[PDX_DEBUG_LINE_STR] = "debug_line_str",
	[PDX_DEBUG_STR_OFFSETS] = "debug_str_offsets",
	[PDX_DEBUG_ADDR] = "debug_addr",
	[PDX_DEBUG_ARANGES] = "debug_aranges",
	[PDX_DEBUG_RANGES] = "debug_ranges",
	[PDX_DEBUG_RNGLISTS] = "debug_rnglists",
	[PDX_DEBUG_LINE] = "debug_line",
	[PDX_DEBUG_ALTLINK] = "gnu_debugaltlink",
	[PDX_DEBUG_SUP] = "debug_sup",
	[PDX_DEBUG_CU_INDEX] = "debug_cu_index",
};

/* An ELF file in memory with only headers. Its sections' data are pointed at ours afterwards. */
struct pdx_dwarf_shell {
	struct shell_image {
		Elf64_Ehdr header;
		Elf64_Shdr sections[SHELL_SECTIONS];
		char names[SHELL_SECTIONS][NAME_SIZE];
	} image;
	Elf *elf;
};

static enum pdx_status load_section(struct pdx_dwarf_file *file, enum pdx_debug_section which,
				    const GElf_Shdr *header, const char *name,
				    struct pdx_error *err)
{
	struct pdx_debug_bytes *section = &file->sections[which];
	struct pdx_packed_section packed;

	if (header->sh_offset > file->file.size ||
	    header->sh_size > file->file.size - header->sh_offset)
		return pdx_fail_at(err, PDX_TRUNCATED, header->sh_offset,
				   "%s runs past the end of the file", name);
	section->bytes = file->file.bytes + header->sh_offset;
	section->size = header->sh_size;
	PDX_TRY(pdx_packed_section_read(&packed, file->elf, header, name, section->bytes, err));

	/* libdw trusts that the strings in a section end. */
	if (!packed.method && (which == PDX_DEBUG_LINE || !section->bytes[section->size - 1]))
		return PDX_OK;
	if (!(section->owned = malloc(packed.size + 1)))
		return pdx_fail_memory(err);
	section->owned[packed.size] = 0;
	section->bytes = section->owned;
	section->size = packed.size;
	return pdx_packed_section_unpack(&packed, section->owned, err);
}

/* PDX_DEBUG_SECTIONS if the section is of no use. */
static enum pdx_debug_section classify(const char *name, bool split)
{
	enum pdx_debug_section which = 0;

	if (name[0] != '.')
		return PDX_DEBUG_SECTIONS;
	name += name[1] == 'z' ? 2 : 1;
	while (which < PDX_DEBUG_SECTIONS &&
	       !(pdx_starts_with(name, section_names[which]) &&
		 pdx_equal(name + strlen(section_names[which]),
			   split && which != PDX_DEBUG_CU_INDEX ? ".dwo" : "")))
		which++;
	return which;
}

/* A .dwo may have a .debug_info.dwo for each of its types, beside the one with the code. */
static bool holds_type_unit(const struct pdx_dwarf_file *file)
{
	enum { UNIT_TYPE_SPLIT_TYPE = 6 };
	struct pdx_cursor cur = pdx_dwarf_file_cursor(file, PDX_DEBUG_INFO, 0);
	uint32_t length = pdx_cursor_u32(&cur);

	return length == cur.left && pdx_cursor_u16(&cur) >= 5 &&
	       pdx_cursor_u8(&cur) == UNIT_TYPE_SPLIT_TYPE;
}

static enum pdx_status read_section(struct pdx_dwarf_file *file, Elf_Scn *scn, size_t names,
				    struct pdx_error *err)
{
	GElf_Shdr header;

	if (!gelf_getshdr(scn, &header))
		return pdx_fail(err, PDX_MALFORMED, "bad section header: %s", elf_errmsg(-1));
	if ((header.sh_flags & SHF_EXECINSTR) && header.sh_size &&
	    !pdx_vec_push(&file->code, (struct pdx_unit_range){ header.sh_addr,
								header.sh_addr + header.sh_size }))
		return pdx_fail_memory(err);

	const char *name = elf_strptr(file->elf, names, header.sh_name);
	enum pdx_debug_section which = name ? classify(name, file->split) : PDX_DEBUG_SECTIONS;

	if (!name && errno == ENOMEM)
		return pdx_fail_memory(err);
	if (which == PDX_DEBUG_SECTIONS || header.sh_type == SHT_NOBITS || !header.sh_size)
		return PDX_OK;
	if (which == PDX_DEBUG_INFO && file->split && holds_type_unit(file)) {
		free(file->sections[which].owned);
		file->sections[which] = (struct pdx_debug_bytes){ 0 };
	}
	if (file->sections[which].bytes)
		return PDX_OK;
	return load_section(file, which, &header, name, err);
}

static int compare_code(const void *a, const void *b)
{
	const struct pdx_unit_range *left = a, *right = b;

	return PDX_COMPARE(left->start, right->start);
}

static enum pdx_status read_sections(struct pdx_dwarf_file *file, const char *path,
				     struct pdx_error *err)
{
	GElf_Ehdr header;
	size_t names;

	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)file->file.bytes, file->file.size);
	if (!file->elf || !gelf_getehdr(file->elf, &header) || elf_getshdrstrndx(file->elf, &names))
		return pdx_error_in_file(pdx_fail(err, PDX_MALFORMED, "not an ELF file"), path,
					 err);
	file->swap = (header.e_ident[EI_DATA] == ELFDATA2MSB) != (BYTE_ORDER == BIG_ENDIAN);
	file->relocatable = header.e_type == ET_REL;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		PDX_TRY(pdx_error_in_file(read_section(file, scn, names, err), path, err));
	pdx_vec_sort(&file->code, compare_code);
	return PDX_OK;
}

enum pdx_status pdx_dwarf_file_open(struct pdx_dwarf_file *file, const char *path, bool split,
				    struct pdx_error *err)
{
	*file = (struct pdx_dwarf_file){ .split = split };
	PDX_TRY(pdx_file_map(&file->file, path, err));
	return read_sections(file, path, err);
}

enum pdx_status pdx_dwarf_file_borrow(struct pdx_dwarf_file *file, const struct pdx_file *mapped,
				      const char *path, struct pdx_error *err)
{
	*file = (struct pdx_dwarf_file){ .file = *mapped, .borrowed = true };
	return read_sections(file, path, err);
}

static bool build_shell(struct shell_image *image, const struct pdx_dwarf_file *file)
{
	unsigned char order = file->swap != (BYTE_ORDER == BIG_ENDIAN) ? ELFDATA2MSB : ELFDATA2LSB;

	image->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct shell_image, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SHELL_SECTIONS,
		.e_shstrndx = SHELL_SECTIONS - 1,
	};
	for (unsigned i = 0; i < PDX_DEBUG_SHOWN; i++) {
		if (!file->sections[i].size)
			continue;
		snprintf(image->names[i + 1], NAME_SIZE, ".%s%s", section_names[i],
			 file->split ? ".dwo" : "");
		image->sections[i + 1] = (Elf64_Shdr){ .sh_name = (i + 1) * NAME_SIZE,
						       .sh_type = SHT_PROGBITS,
						       .sh_size = 1 };
	}
	image->sections[SHELL_SECTIONS - 1] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct shell_image, names),
		.sh_size = sizeof(image->names),
	};

	Elf_Data header = { &image->header, ELF_T_EHDR, EV_CURRENT, sizeof(image->header), 0, 0 };
	Elf_Data table = { image->sections, ELF_T_SHDR, EV_CURRENT, sizeof(image->sections), 0, 0 };

	return elf64_xlatetof(&header, &header, order) && elf64_xlatetof(&table, &table, order);
}

enum pdx_status pdx_dwarf_file_begin(struct pdx_dwarf_file *file, struct pdx_error *err)
{
	struct pdx_dwarf_shell *shell = file->shell = calloc(1, sizeof(*shell));

	if (!shell || !build_shell(&shell->image, file))
		return pdx_fail_memory(err);
	shell->elf = elf_memory((char *)&shell->image, sizeof(shell->image));
	for (unsigned i = 0; i < PDX_DEBUG_SHOWN; i++) {
		if (!file->sections[i].size)
			continue;

		/* libdw 0.188 reads a section through the first of these, and 0.190 the second. */
		Elf_Scn *scn = elf_getscn(shell->elf, i + 1);
		Elf_Data *data = elf_getdata(scn, NULL), *raw = elf_rawdata(scn, NULL);

		if (!data || !raw)
			return pdx_fail_memory(err);
		data->d_buf = raw->d_buf = (void *)file->sections[i].bytes;
		data->d_size = raw->d_size = file->sections[i].size;
	}
	file->dwarf = dwarf_begin_elf(shell->elf, DWARF_C_READ, NULL);
	if (!file->dwarf)
		return pdx_fail(err, PDX_MALFORMED, "%s", dwarf_errmsg(-1));
	pdx_libdw_guard(file->dwarf);
	return PDX_OK;
}

enum pdx_status pdx_dwarf_file_share(struct pdx_dwarf_file *file,
				     const struct pdx_dwarf_file *original, struct pdx_error *err)
{
	*file = (struct pdx_dwarf_file){ .swap = original->swap, .split = original->split };
	for (size_t i = 0; i < PDX_DEBUG_SECTIONS; i++)
		file->sections[i] = (struct pdx_debug_bytes){ .bytes = original->sections[i].bytes,
							      .size = original->sections[i].size };
	return pdx_dwarf_file_begin(file, err);
}

size_t pdx_dwarf_file_footprint(const struct pdx_dwarf_file *file)
{
	size_t size = file->borrowed ? 0 : file->file.size;

	for (size_t i = 0; i < PDX_DEBUG_SECTIONS; i++)
		size += file->sections[i].owned ? file->sections[i].size : 0;
	return size;
}

void pdx_dwarf_file_close(struct pdx_dwarf_file *file)
{
	dwarf_end(file->dwarf);
	if (file->shell)
		elf_end(file->shell->elf);
	free(file->shell);
	for (unsigned i = 0; i < PDX_DEBUG_SECTIONS; i++)
		free(file->sections[i].owned);
	pdx_vec_fini(&file->code);
	elf_end(file->elf);
	if (!file->borrowed)
		pdx_file_unmap(&file->file);
	*file = (struct pdx_dwarf_file){ 0 };
}

struct pdx_cursor pdx_dwarf_file_cursor(const struct pdx_dwarf_file *file,
					enum pdx_debug_section section, uint64_t offset)
{
	const struct pdx_debug_bytes *from = &file->sections[section];
	struct pdx_cursor cur = pdx_cursor(from->bytes ? from->bytes : (void *)"", from->size, 0);

	cur.swap = file->swap;
	pdx_cursor_take(&cur, offset, 1);
	return cur;
}

bool pdx_dwarf_file_has_code(const struct pdx_dwarf_file *file, uint64_t address)
{
	if (!file->code.count)
		return address > 1 && address < UINT64_MAX - 1;

	size_t begun = pdx_bisect(i, 0, file->code.count, file->code.items[i].start <= address);

	return begun && address < file->code.items[begun - 1].end;
}
