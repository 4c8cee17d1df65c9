/*
 * Names for PLT stubs. An x86 or arm64 stub is named after the relocation of the slot that it jumps
 * through, which holds for every linker's layout. Other stubs follow the order of the relocations.
 */
#include <inttypes.h>

#include "arch/plt.h"
#include "base/cursor.h"
#include "base/map.h"
#include "image/elf/symbols.h"

struct slot {
	uint64_t key;	  /* its address */
	const char *name; /* NULL for an IFUNC that only its resolver's address identifies */
	uint64_t resolver;
};

struct stubs {
	const struct pdx_elf *elf;
	struct pdx_symbols *ifuncs;
	struct pdx_map slots;
	PDX_VEC(uint64_t) lazy_slots; /* in the order of .rela.plt */
	uint64_t got;
	struct pdx_symbols *found;
};

static bool read_relocation(Elf_Data *data, size_t index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (index > INT32_MAX)
		return false;
	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, (int)index, relocation);
	if (!gelf_getrel(data, (int)index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static bool is_ifunc(const struct pdx_elf *elf, uint64_t type)
{
	return (elf->header.e_machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
	       (elf->header.e_machine == EM_386 && type == R_386_IRELATIVE) ||
	       (elf->header.e_machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE);
}

/* It has the same number on both kinds of x86. */
static bool is_glob_dat(const struct pdx_elf *elf, uint64_t type)
{
	return type ==
	       (elf->header.e_machine == EM_AARCH64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT);
}

/* 32-bit x86 keeps the addend in the slot. */
static uint64_t resolver_of(const struct pdx_elf *elf, const GElf_Rela *relocation)
{
	size_t size;
	const uint8_t *slot = pdx_elf_code(elf, relocation->r_offset, &size);

	if (elf->header.e_machine == EM_386 && slot && size >= 4)
		return pdx_load32(slot);
	return (uint64_t)relocation->r_addend;
}

static bool read_slots(struct stubs *stubs, Elf_Scn *section, const GElf_Shdr *header, bool lazy)
{
	const struct pdx_elf *elf = stubs->elf;
	struct pdx_elf_table table = pdx_elf_table(elf, elf_getscn(elf->handle, header->sh_link));
	Elf_Data *data;
	GElf_Rela relocation;

	if (table.out_of_memory || !pdx_elf_section_data(section, &data))
		return false;
	for (size_t i = 0; data && read_relocation(data, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		struct slot slot = { .key = relocation.r_offset };
		GElf_Sym symbol;

		if (lazy && !pdx_vec_push(&stubs->lazy_slots, slot.key))
			return false;
		if (is_ifunc(elf, type))
			slot.resolver = resolver_of(elf, &relocation);
		else if (lazy || is_glob_dat(elf, type))
			slot.name =
				pdx_elf_table_entry(&table, GELF_R_SYM(relocation.r_info), &symbol);
		if (!slot.name && !slot.resolver)
			continue;

		struct slot *entry = pdx_map_insert(&stubs->slots, &slot.key, NULL);

		if (!entry)
			return false;
		*entry = slot;
	}
	return true;
}

static bool read_all_slots(struct stubs *stubs)
{
	/* Linkers write a few; a file that repeats one would make the work quadratic. */
	enum { TABLE_LIMIT = 16 };
	unsigned tables = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(stubs->elf->handle, section));) {
		GElf_Shdr header;
		const char *name = pdx_elf_section(stubs->elf, section, &header);

		if (!name || !(header.sh_flags & SHF_ALLOC))
			continue;
		if (pdx_equal(name, ".got.plt") || (pdx_equal(name, ".got") && !stubs->got))
			stubs->got = header.sh_addr;
		if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    tables++ < TABLE_LIMIT &&
		    !read_slots(stubs, section, &header, pdx_ends_with(name, ".plt")))
			return false;
	}
	return true;
}

static bool add_stub(struct stubs *stubs, uint64_t address, uint64_t size, uint64_t slot_address)
{
	const struct slot *slot = pdx_map_find(&stubs->slots, &slot_address);
	struct pdx_symbol_entry entry = { .start = address, .end = address + size, .stub = true };
	struct pdx_symbol resolver;

	if (!slot)
		return true;
	if (slot->name)
		entry.name = slot->name;
	else if (pdx_symbols_find(stubs->ifuncs, slot->resolver, &resolver) &&
		 resolver.start == slot->resolver)
		entry.name = resolver.name;
	else
		entry.name =
			pdx_arena_printf(&stubs->found->names, "*ABS*+0x%" PRIx64, slot->resolver);
	return entry.name && pdx_symbols_add(stubs->found, entry);
}

static bool add_decoded_stubs(struct stubs *stubs, const GElf_Shdr *header)
{
	const struct pdx_plt plt = { .bits = pdx_elf_bits(stubs->elf),
				     .code = pdx_elf_section_bytes(stubs->elf, header),
				     .size = header->sh_size,
				     .address = header->sh_addr,
				     .got = stubs->got,
				     .lazy_slots = stubs->lazy_slots.items,
				     .lazy_slot_count = stubs->lazy_slots.count };

	if (!plt.code)
		return true;
	for (size_t at = 0; at < plt.size;) {
		struct pdx_plt_stub stub = pdx_plt_stub_at(&plt, at);

		if (!add_stub(stubs, plt.address + at, stub.size, stub.slot))
			return false;
		at += stub.size;
	}
	return true;
}

static bool add_ordered_stubs(struct stubs *stubs, const GElf_Shdr *header)
{
	static const struct {
		unsigned machine, first, size;
	} layouts[] = {
		{ EM_ARM, 20, 12 },
		{ EM_RISCV, 32, 16 },
		{ EM_S390, 32, 32 },
	};

	for (size_t i = 0; i < PDX_COUNT(layouts); i++) {
		uint64_t size = layouts[i].size, first = header->sh_addr + layouts[i].first;

		/* A section of another size has another layout, and would get wrong names. */
		if (layouts[i].machine != stubs->elf->header.e_machine ||
		    header->sh_size != layouts[i].first + stubs->lazy_slots.count * size)
			continue;
		for (size_t n = 0; n < stubs->lazy_slots.count; n++)
			if (!add_stub(stubs, first + n * size, size, stubs->lazy_slots.items[n]))
				return false;
	}
	return true;
}

static bool find_stubs(struct stubs *stubs)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd",
						".iplt" };
	bool seen[PDX_COUNT(sections)] = { false };
	bool decodable = pdx_elf_bits(stubs->elf);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(stubs->elf->handle, section));) {
		GElf_Shdr header;
		const char *name = pdx_elf_section(stubs->elf, section, &header);

		for (size_t i = 0; name && i < (decodable ? PDX_COUNT(sections) : 1); i++) {
			if (seen[i] || !pdx_equal(name, sections[i]))
				continue;
			seen[i] = true;
			if (!(decodable ? add_decoded_stubs : add_ordered_stubs)(stubs, &header))
				return false;
		}
	}
	return true;
}

bool pdx_elf_add_stubs(const struct pdx_elf *elf, struct pdx_symbols *ifuncs,
		       struct pdx_symbols *symbols)
{
	struct stubs stubs = {
		.elf = elf, .ifuncs = ifuncs, .found = symbols, .slots = PDX_MAP(struct slot)
	};
	bool done = read_all_slots(&stubs) && find_stubs(&stubs);

	pdx_map_fini(&stubs.slots);
	pdx_vec_fini(&stubs.lazy_slots);
	return done;
}
