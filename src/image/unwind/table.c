#include "image/unwind/table.h"

#include "base/no_memory.h"
#include "image/unwind/cfi.h"
#include "image/unwind/roles.h"

/* The entry point of ld.so has no table, and may have no name. It is no longer than this. */
enum { ENTRY_CODE_SIZE = 64, MOST_PLTS = 4 };

struct pdx_unwind_table {
	struct pdx_image *image;
	const struct pdx_abi *abi; /* NULL if it is none that can be unwound */
	struct pdx_elf *file;	   /* a handle of our own */
	struct pdx_cfi eh_frame, debug_frame;
	bool sought_debug_frame;
	GElf_Shdr plts[MOST_PLTS];
	size_t plt_count;
	struct pdx_arena rules;
};

static const struct pdx_abi *abi_of(const struct pdx_elf *file)
{
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		return NULL;
	switch (file->header.e_machine) {
	case EM_X86_64:
		return &pdx_abi_x86_64;
	case EM_386:
		return &pdx_abi_i386;
	case EM_AARCH64:
		return &pdx_abi_arm64;
	default:
		return NULL;
	}
}

static void find_plts(struct pdx_unwind_table *table)
{
	for (Elf_Scn *section = NULL; table->plt_count < MOST_PLTS &&
				      (section = elf_nextscn(table->file->handle, section));) {
		GElf_Shdr *header = &table->plts[table->plt_count];
		const char *name = pdx_elf_section(table->file, section, header);

		table->plt_count += name && pdx_elf_section_bytes(table->file, header) &&
				    (pdx_starts_with(name, ".plt") || pdx_equal(name, ".iplt"));
	}
}

enum pdx_status pdx_unwind_table_open(struct pdx_unwind_table **table, struct pdx_image *image,
				      struct pdx_error *err)
{
	const struct pdx_elf *shared = pdx_image_elf(image);
	struct pdx_unwind_table *made = *table = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->image = image;
	made->abi = abi_of(shared);

	enum pdx_status status = pdx_elf_from_memory(&made->file, shared->bytes, shared->size, err);

	if (status == PDX_OK) {
		find_plts(made);
		status = pdx_cfi_open_eh_frame(&made->eh_frame, made->file, err);
	}
	if (status != PDX_OK) {
		pdx_unwind_table_close(made);
		*table = NULL;
	}
	return status;
}

void pdx_unwind_table_close(struct pdx_unwind_table *table)
{
	if (!table)
		return;
	pdx_cfi_close(&table->eh_frame);
	pdx_cfi_close(&table->debug_frame);
	pdx_elf_close(table->file);
	pdx_arena_fini(&table->rules);
	free(table);
}

static enum pdx_status open_debug_frame(struct pdx_unwind_table *table, struct pdx_error *err)
{
	table->sought_debug_frame = true;
	PDX_TRY(pdx_cfi_open_debug_frame(&table->debug_frame, table->file, err));

	const char *path = table->debug_frame.shell ? NULL : pdx_image_debug_path(table->image);
	struct pdx_elf *debug_file;

	if (!path)
		return PDX_OK;

	enum pdx_status status = PDX_OR_NO_MEMORY(pdx_elf_open(&debug_file, path, err), err);

	if (status != PDX_OK)
		return status == PDX_NO_MEMORY ? status : PDX_OK;
	if (abi_of(debug_file) == table->abi)
		status = pdx_cfi_open_debug_frame(&table->debug_frame, debug_file, err);
	pdx_elf_close(debug_file);
	return status;
}

static const GElf_Shdr *plt_at(const struct pdx_unwind_table *table, uint64_t address)
{
	for (size_t i = 0; i < table->plt_count; i++)
		if (address - table->plts[i].sh_addr < table->plts[i].sh_size)
			return &table->plts[i];
	return NULL;
}

/* For code that has changed no register since it was called, and has pushed this many bytes. */
static void set_entry_rule(struct pdx_unwind_rule *rule, const struct pdx_abi *abi, unsigned pushed)
{
	unsigned return_size = abi->has_link_register ? 0 : abi->word_size;

	rule->kind = PDX_RULE_EXACT;
	rule->cfa = (struct pdx_saved_value){ .kind = PDX_LOCATION_REGISTER,
					      .base = (uint8_t)abi->sp,
					      .offset = (int32_t)(pushed + return_size) };
	rule->count = rule->finds_return = return_size;
	rule->saved[0] = (struct pdx_saved_value){ .kind = PDX_LOCATION_AT_CFA,
						   .target = (uint8_t)abi->return_column,
						   .offset = -(int32_t)return_size };
}

/* False if the function's code cannot be had. A cold part has no prologue of its own. */
static bool read_setup(const struct pdx_unwind_table *table, const struct pdx_symbol *function,
		       uint64_t address, bool stopped, enum pdx_frame_setup *setup)
{
	size_t size;
	const uint8_t *code = pdx_image_code(table->image, function->start, &size);

	if (!code || address - function->start >= size || strstr(function->name, ".cold"))
		return false;
	*setup = table->abi->frame_setup(code, size, address - function->start, stopped);
	return true;
}

static void set_rule_by_code(struct pdx_unwind_rule *rule, const struct pdx_abi *abi,
			     enum pdx_frame_setup setup, uint64_t function)
{
	if (setup == PDX_FRAME_LINKED) {
		rule->kind = PDX_RULE_FRAME_POINTER;
	} else if (setup == PDX_FRAME_UNLINKED) {
		rule->kind = PDX_RULE_FRAMELESS;
		rule->function = function;
	} else {
		set_entry_rule(rule, abi, setup == PDX_FRAME_PUSHED ? abi->word_size : 0);
	}
}

/* Go's .debug_frame marks neither its first functions nor its frame pointers, so the code counts
 * too. */
static enum pdx_status look_further(struct pdx_unwind_table *table, uint64_t address, bool stopped,
				    struct pdx_unwind_rule **found, struct pdx_error *err)
{
	const GElf_Shdr *plt = plt_at(table, address);
	enum pdx_frame_setup setup = PDX_FRAME_UNLINKED;
	struct pdx_symbol function;

	if (!plt && !table->sought_debug_frame)
		PDX_TRY(open_debug_frame(table, err));
	if (!plt)
		PDX_TRY(pdx_cfi_rule(&table->debug_frame, table->abi, address, &table->rules, found,
				     err));
	if (!*found && !(*found = pdx_arena_alloc(&table->rules, 1,
						  sizeof(**found) + sizeof(*(*found)->saved))))
		return pdx_fail_memory(err);

	struct pdx_unwind_rule *rule = *found;

	if (plt) {
		set_entry_rule(rule, table->abi,
			       table->abi->pushed_in_plt(pdx_elf_section_bytes(table->file, plt),
							 plt->sh_size, address - plt->sh_addr));
		return PDX_OK;
	}

	uint64_t entry = table->file->header.e_entry;
	bool named = pdx_image_symbol(table->image, address, &function);
	bool readable = named && read_setup(table, &function, address, stopped, &setup);

	rule->keeps_frame_pointer |= setup == PDX_FRAME_LINKED;
	if (named ? pdx_function_role(function.name) == PDX_ROLE_FIRST
		  : !rule->in_table && entry && address - entry < ENTRY_CODE_SIZE)
		rule->kind = PDX_RULE_FIRST;
	else if (!rule->in_table && readable)
		set_rule_by_code(rule, table->abi, setup, function.start);
	else if (!rule->in_table)
		rule->kind = PDX_RULE_UNKNOWN;
	return PDX_OK;
}

enum pdx_status pdx_unwind_table_rule(struct pdx_unwind_table *table, uint64_t address,
				      bool stopped, const struct pdx_unwind_rule **rule,
				      struct pdx_error *err)
{
	static const struct pdx_unwind_rule unknown = { .kind = PDX_RULE_UNKNOWN };
	struct pdx_unwind_rule *found;

	*rule = &unknown;
	if (!table->abi)
		return PDX_OK;
	PDX_TRY(pdx_cfi_rule(&table->eh_frame, table->abi, address, &table->rules, &found, err));
	if (!found)
		PDX_TRY(look_further(table, address, stopped, &found, err));
	else if (plt_at(table, address))
		found->in_table = false;
	*rule = found;
	return PDX_OK;
}
