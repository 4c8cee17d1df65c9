#include "image/unwind/cfi.h"

#include <dwarf.h>

#include "base/no_memory.h"
#include "image/dwarf/guard.h"
#include "image/elf/packed.h"

/* A shell is an ELF file in memory with only .debug_frame, so that libdw inflates nothing else. */
enum { SHELL_SECTIONS_AT = 64, SHELL_NAMES_AT = 256, SHELL_DATA_AT = 272, SHELL_PADDING = 16 };
static const char shell_names[] = "\0.debug_frame";

#define WRITE_SHELL(bits, shell, model, size) \
	do { \
		Elf##bits##_Ehdr header = { .e_type = ET_EXEC, \
					    .e_machine = (model)->e_machine, \
					    .e_version = EV_CURRENT, \
					    .e_ehsize = sizeof(header), \
					    .e_shoff = SHELL_SECTIONS_AT, \
					    .e_shentsize = sizeof(Elf##bits##_Shdr), \
					    .e_shnum = 3, \
					    .e_shstrndx = 2 }; \
		const Elf##bits##_Shdr sections[] = { \
			{ 0 }, \
			{ .sh_name = 1, \
			  .sh_type = SHT_PROGBITS, \
			  .sh_offset = SHELL_DATA_AT, \
			  .sh_size = (size) }, \
			{ .sh_type = SHT_STRTAB, \
			  .sh_offset = SHELL_NAMES_AT, \
			  .sh_size = sizeof(shell_names) }, \
		}; \
		memcpy(header.e_ident, (model)->e_ident, EI_NIDENT); \
		memcpy(shell, &header, sizeof(header)); \
		memcpy((shell) + SHELL_SECTIONS_AT, sections, sizeof(sections)); \
		memcpy((shell) + SHELL_NAMES_AT, shell_names, sizeof(shell_names)); \
	} while (0)

/* After a call into a library that failed. */
static enum pdx_status unless_memory_lacked(struct pdx_error *err)
{
	return errno == ENOMEM ? pdx_fail_memory(err) : PDX_OK;
}

/* Without sections nothing is found, and libdw goes by the program headers. */
static void find_eh_frame(const struct pdx_elf *file, struct pdx_cfi_bytes *found)
{
	*found = (struct pdx_cfi_bytes){ .ident = file->bytes, .is_eh_frame = true };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->handle, section));) {
		GElf_Shdr header;
		const char *name = pdx_elf_section(file, section, &header);
		const uint8_t *bytes = name ? pdx_elf_section_bytes(file, &header) : NULL;

		if (bytes && pdx_equal(name, ".eh_frame_hdr"))
			pdx_cfi_bytes_add_index(found, pdx_cursor(bytes, header.sh_size, 0),
						header.sh_addr);
		if (bytes && pdx_equal(name, ".eh_frame") && !found->entries.d_buf)
			found->entries =
				(Elf_Data){ .d_buf = (void *)bytes, .d_size = header.sh_size };
	}
}

enum pdx_status pdx_cfi_open_eh_frame(struct pdx_cfi *cfi, const struct pdx_elf *file,
				      struct pdx_error *err)
{
	find_eh_frame(file, &cfi->bytes);
	if (!cfi->bytes.index && !pdx_cfi_all_are_bounded(&cfi->bytes))
		return PDX_OK;
	errno = 0;
	cfi->handle = dwarf_getcfi_elf(file->handle);
	return unless_memory_lacked(err);
}

static bool find_debug_frame(const struct pdx_elf *file, struct pdx_packed_section *found,
			     struct pdx_error *err)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->handle, section));) {
		GElf_Shdr header;
		const char *name = pdx_elf_section(file, section, &header);
		const uint8_t *bytes = name ? pdx_elf_section_bytes(file, &header) : NULL;

		if (bytes && (pdx_equal(name, ".debug_frame") || pdx_equal(name, ".zdebug_frame")))
			return pdx_packed_section_read(found, file->handle, &header, name, bytes,
						       err) == PDX_OK &&
			       found->size <= UINT32_MAX;
	}
	return false;
}

static void get_cfi(void *context)
{
	struct pdx_cfi *cfi = context;

	cfi->handle = dwarf_getcfi(cfi->dwarf);
}

/* libdw's handles are beyond use or repair once it has run out of memory. */
static enum pdx_status abandon(struct pdx_cfi *cfi, struct pdx_error *err)
{
	cfi->dwarf = NULL;
	cfi->handle = NULL;
	return pdx_fail_memory(err);
}

enum pdx_status pdx_cfi_open_debug_frame(struct pdx_cfi *cfi, const struct pdx_elf *file,
					 struct pdx_error *err)
{
	struct pdx_packed_section packed;

	if (!find_debug_frame(file, &packed, err))
		return PDX_OK;

	uint8_t *shell = cfi->shell = calloc(1, SHELL_DATA_AT + packed.size + SHELL_PADDING);

	if (!shell)
		return pdx_fail_memory(err);

	enum pdx_status status = pdx_packed_section_unpack(&packed, shell + SHELL_DATA_AT, err);

	if (status != PDX_OK)
		return status == PDX_NO_MEMORY ? status : PDX_OK;
	if (file->header.e_ident[EI_CLASS] == ELFCLASS64)
		WRITE_SHELL(64, shell, &file->header, (uint32_t)packed.size);
	else
		WRITE_SHELL(32, shell, &file->header, (uint32_t)packed.size);
	cfi->bytes = (struct pdx_cfi_bytes){
		.ident = shell, .entries = { .d_buf = shell + SHELL_DATA_AT, .d_size = packed.size }
	};
	if (!pdx_cfi_all_are_bounded(&cfi->bytes))
		return PDX_OK;
	errno = 0;
	cfi->elf = elf_memory((char *)shell, SHELL_DATA_AT + packed.size);
	cfi->dwarf = cfi->elf ? dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL) : NULL;
	if (!cfi->dwarf)
		return unless_memory_lacked(err);
	pdx_libdw_guard(cfi->dwarf);
	return pdx_libdw_call(get_cfi, cfi) ? PDX_OK : abandon(cfi, err);
}

void pdx_cfi_close(struct pdx_cfi *cfi)
{
	if (cfi->dwarf)
		dwarf_end(cfi->dwarf);
	else if (cfi->handle)
		dwarf_cfi_end(cfi->handle);
	elf_end(cfi->elf);
	free(cfi->shell);
	*cfi = (struct pdx_cfi){ 0 };
}

/* One row of the table, as it is being read. */
struct cfi_row {
	Dwarf_CFI *handle;
	const struct pdx_abi *abi;
	uint64_t address;
	Dwarf_Frame *frame;
	bool sound, first, signal;
	struct pdx_saved_value cfa, saved[PDX_MOST_REGISTERS];
	uint8_t count;
};

static bool set_offset(struct pdx_saved_value *location, Dwarf_Word offset)
{
	location->offset = (int32_t)offset;
	return (Dwarf_Word)(int64_t)location->offset == offset;
}

/* libdw words every rule as an expression. This tells the simple ones, whose words do not last. */
static bool locate(struct pdx_saved_value *location, const Dwarf_Op *ops, size_t count, bool simple)
{
	if (!simple) {
		location->kind = PDX_LOCATION_EXPRESSION;
		location->operations = ops;
		return set_offset(location, count);
	}
	if (ops->atom == DW_OP_regx || ops->atom == DW_OP_bregx) {
		location->kind = PDX_LOCATION_REGISTER;
		location->base = (uint8_t)ops->number;
		return ops->number < PDX_MOST_REGISTERS &&
		       set_offset(location, ops->atom == DW_OP_bregx ? ops->number2 : 0);
	}
	location->kind =
		ops[count - 1].atom == DW_OP_stack_value ? PDX_LOCATION_CFA : PDX_LOCATION_AT_CFA;
	return set_offset(location,
			  count > 1 && ops[1].atom == DW_OP_plus_uconst ? ops[1].number : 0);
}

/*
 * In .debug_frame, libdw 0.188 takes arm64's opcode for a signed return address for SPARC's
 * DW_CFA_GNU_window_save, which has the same number, and moves registers 8 to 31.
 */
static void forget_register_window(struct cfi_row *row)
{
	enum { FIRST_OUT = 8, FIRST_LOCAL = 16, FIRST_IN = 24 };
	uint8_t kept = 0;

	if (!row->count || row->saved->target != FIRST_OUT || row->saved->base != FIRST_IN)
		return;
	for (size_t i = 0; i < row->count; i++)
		if (row->saved[i].target >= FIRST_LOCAL &&
		    row->saved[i].offset != 8 * (row->saved[i].target - FIRST_LOCAL))
			row->saved[kept++] = row->saved[i];
	row->count = kept;
}

static bool read_registers(struct cfi_row *row, int return_column)
{
	const struct pdx_abi *abi = row->abi;

	for (unsigned number = 0; number < abi->register_count; number++) {
		struct pdx_saved_value location = { .target = (uint8_t)number };
		bool returns = number == abi->return_column;
		Dwarf_Op simple[3], *ops;
		size_t count;

		if (dwarf_frame_register(row->frame, returns ? return_column : (int)number, simple,
					 &ops, &count))
			return false;
		/* Only here is "undefined" believed: libdw 0.188 says so of an untouched rbx. */
		row->first |= returns && !count && ops;
		if (count && !locate(&location, ops, count, ops == simple))
			return false;
		if (returns && !ops && return_column != (int)number) {
			location.kind = PDX_LOCATION_REGISTER;
			location.base = (uint8_t)(return_column % PDX_MOST_REGISTERS);
		} else if (!count || (number == abi->sp && location.kind == PDX_LOCATION_CFA &&
				      !location.offset)) {
			continue;
		}
		row->saved[row->count++] = location;
	}
	if (abi->signs_returns)
		forget_register_window(row);
	return true;
}

static void read_row(void *context)
{
	struct cfi_row *row = context;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_cfi_addrframe(row->handle, row->address, &row->frame))
		return;

	int return_column = dwarf_frame_info(row->frame, NULL, NULL, &row->signal);

	row->sound = return_column >= 0 && read_registers(row, return_column) &&
		     (row->first ||
		      (!dwarf_frame_cfa(row->frame, &ops, &count) && count &&
		       locate(&row->cfa, ops, count, count == 1 && ops->atom == DW_OP_bregx)));
}

static uint16_t plain_size_of(const struct pdx_unwind_rule *rule, const struct pdx_abi *abi)
{
	int32_t lowest = 0;

	for (const struct pdx_saved_value *each = rule->saved; each < rule->saved + rule->count;
	     each++) {
		if (each->kind != PDX_LOCATION_AT_CFA || each->target == abi->sp ||
		    each->offset > -(int32_t)abi->word_size || each->offset < -UINT16_MAX)
			return 0;
		lowest = PDX_MIN(lowest, each->offset);
	}
	return (uint16_t)-lowest;
}

/* Compilers for arm64 go on finding the CFA from sp, so there the saved pair alone tells. */
static void describe(struct pdx_unwind_rule *rule, const struct pdx_abi *abi)
{
	const struct pdx_saved_value *fp = NULL, *link = NULL;

	for (const struct pdx_saved_value *each = rule->saved; each < rule->saved + rule->count;
	     each++) {
		fp = each->target == abi->fp ? each : fp;
		link = each->target == abi->return_column ? each : link;
		rule->sets_sp |= each->target == abi->sp;
	}
	rule->finds_return = link;
	rule->plain_size = plain_size_of(rule, abi);
	if (!fp || !link)
		return;
	if (fp->kind == PDX_LOCATION_EXPRESSION) {
		/* A realigned frame. */
		const Dwarf_Op *last = &fp->operations[fp->offset - 1];

		rule->keeps_frame_pointer = last->atom == DW_OP_breg0 + abi->fp && !last->number;
	} else if (fp->kind == PDX_LOCATION_AT_CFA && link->kind == PDX_LOCATION_AT_CFA) {
		rule->frame_record = fp->offset;
		rule->keeps_frame_pointer =
			(int64_t)link->offset - fp->offset == abi->word_size &&
			(abi->has_link_register ||
			 (rule->cfa.kind == PDX_LOCATION_REGISTER && rule->cfa.base == abi->fp));
	}
}

enum pdx_status pdx_cfi_rule(struct pdx_cfi *cfi, const struct pdx_abi *abi, uint64_t address,
			     struct pdx_arena *arena, struct pdx_unwind_rule **rule,
			     struct pdx_error *err)
{
	struct cfi_row row = { .handle = cfi->handle, .abi = abi, .address = address };

	*rule = NULL;
	if (!cfi->handle || (cfi->bytes.index && !pdx_cfi_is_bounded_at(&cfi->bytes, address)))
		return PDX_OK;
	errno = 0;

	bool ended = pdx_libdw_call(read_row, &row);
	/* Without memory for an ABI's defaults, libdw silently goes on without them. */
	enum pdx_status status = ended ? unless_memory_lacked(err) : abandon(cfi, err);

	free(row.frame);
	if (status != PDX_OK || !row.sound)
		return status;

	size_t size = row.count * sizeof(*row.saved);

	if (!(*rule = pdx_arena_alloc(arena, 1, sizeof(**rule) + size)))
		return pdx_fail_memory(err);
	**rule = (struct pdx_unwind_rule){ .kind = row.first ? PDX_RULE_FIRST : PDX_RULE_EXACT,
					   .in_table = true,
					   .returns_from_signal = row.signal,
					   .count = row.count,
					   .cfa = row.cfa };
	memcpy((*rule)->saved, row.saved, size);
	describe(*rule, abi);
	return PDX_OK;
}
