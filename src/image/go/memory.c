#include "image/go/memory.h"

#include "base/bisect.h"
#include "base/sort.h"

static uint64_t address_of(const void *relocation, unsigned level)
{
	(void)level;
	return ((const struct pdx_go_relocation *)relocation)->address;
}

static bool add_relocations(struct pdx_go_memory *memory, Elf_Scn *section)
{
	Elf_Data *data;
	GElf_Rela entry;

	if (!pdx_elf_section_data(section, &data))
		return false;
	for (int i = 0; data && i < INT32_MAX && gelf_getrela(data, i, &entry); i++) {
		struct pdx_go_relocation relocation = { entry.r_offset, (uint64_t)entry.r_addend };

		if (!GELF_R_SYM(entry.r_info) && !pdx_vec_push(&memory->relocations, relocation))
			return false;
	}
	return true;
}

/* In position-independent code, some linkers leave a pointer 0 and put it in its relocation. */
bool pdx_go_memory_init(struct pdx_go_memory *memory, const struct pdx_elf *elf)
{
	*memory = (struct pdx_go_memory){ .elf = elf, .word = pdx_elf_word_size(elf) };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
		GElf_Shdr header;
		const char *name = pdx_elf_section(elf, section, &header);

		if (!name || !(pdx_equal(name, ".rela.dyn") || pdx_equal(name, ".rela")))
			continue;
		return add_relocations(memory, section) &&
		       pdx_sort(memory->relocations.items, memory->relocations.count,
				sizeof(struct pdx_go_relocation), 1, address_of);
	}
	return true;
}

void pdx_go_memory_fini(struct pdx_go_memory *memory)
{
	pdx_vec_fini(&memory->relocations);
}

struct pdx_cursor pdx_go_cursor(const struct pdx_go_memory *memory, uint64_t address)
{
	size_t size = 0;
	const uint8_t *bytes = pdx_elf_code(memory->elf, address, &size);

	return pdx_elf_cursor(memory->elf, bytes ? bytes : (const void *)"", size);
}

uint32_t pdx_go_u32(const struct pdx_go_memory *memory, uint64_t address)
{
	struct pdx_cursor cur = pdx_go_cursor(memory, address);

	return pdx_cursor_u32(&cur);
}

uint64_t pdx_go_word(const struct pdx_go_memory *memory, uint64_t address, uint64_t index)
{
	address += index * memory->word;

	struct pdx_cursor cur = pdx_go_cursor(memory, address);
	const struct pdx_go_relocation *all = memory->relocations.items;
	uint64_t value = pdx_elf_read_word(memory->elf, &cur);

	if (value)
		return value;

	size_t at = pdx_bisect(i, 0, memory->relocations.count, all[i].address < address);

	return at < memory->relocations.count && all[at].address == address ? all[at].value : 0;
}

const char *pdx_go_string(const struct pdx_go_memory *memory, uint64_t address)
{
	struct pdx_cursor cur = pdx_go_cursor(memory, address);
	const char *text = pdx_cursor_string(&cur);

	return *text ? text : NULL;
}
