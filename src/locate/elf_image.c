#include "locate/elf_image.h"

#include <pthread.h>

#include "base/decompress.h"
#include "image/dwarf/dwarf.h"
#include "image/elf/eh_frame.h"
#include "image/elf/symbols.h"
#include "image/go/go.h"
#include "locate/debug_files.h"

enum { MINI_DEBUG_INFO_LIMIT = 256 << 20 };

/* By address and not by text: callers tell functions of one name apart by that. */
struct symbol_name {
	const char *key, *copy;
};

struct elf_image {
	struct pdx_image image;
	struct pdx_elf *elf;
	struct pdx_roots roots;
	struct pdx_sleeper sleeper;

	pthread_mutex_t lock; /* over all that follows, and the handle of elf */
	struct pdx_debug_files files;
	bool symbols_read, stubs_read, eh_frame_read, dwarf_sought, go_opened;
	bool handles_closed;

	/* The names that it has given. They outlast sleep, and reading them wakes no page. */
	struct pdx_strings names;
	struct pdx_map symbol_names;

	struct pdx_symbols symbols, ifuncs, stubs;
	struct pdx_eh_functions eh_functions;
	uint8_t *mini_bytes;
	struct pdx_elf *mini;
	bool has_dwarf;
	struct pdx_dwarf *dwarf; /* sleep closes it */
	const char *dwarf_problem;
	struct pdx_go *go;
	const char *go_problem;
	bool lines_missed; /* beside the Go code */
};

static const char *keep(struct elf_image *self, const char *name)
{
	const char *kept = name ? pdx_intern(&self->names, name) : NULL;

	if (name && !kept)
		self->image.out_of_memory = true;
	return kept;
}

static bool keep_symbol_name(struct elf_image *self, struct pdx_symbol *symbol)
{
	struct symbol_name *name = pdx_map_insert(&self->symbol_names, &symbol->name, NULL);

	if (name && !name->copy)
		name->copy = pdx_arena_string(&self->files.arena, symbol->name);
	symbol->name = name ? name->copy : NULL;
	if (!symbol->name)
		self->image.out_of_memory = true;
	return symbol->name;
}

static void close_handle(struct pdx_elf *elf)
{
	elf_end(elf->handle);
	elf->handle = NULL;
	elf->symtab = elf->dynsym = elf->mini_debug_info = NULL;
}

static void reopen_handle(struct elf_image *self, struct pdx_elf *elf)
{
	struct pdx_elf *again;
	struct pdx_error err;

	if (pdx_elf_from_memory(&again, elf->bytes, elf->size, &err) != PDX_OK) {
		if (err.status == PDX_NO_MEMORY)
			self->image.out_of_memory = true;
		return;
	}
	elf->handle = again->handle;
	elf->symtab = again->symtab;
	elf->dynsym = again->dynsym;
	elf->mini_debug_info = again->mini_debug_info;
	again->handle = NULL;
	pdx_elf_close(again);
}

static void keep_dwarf_problem(struct elf_image *self)
{
	if (self->dwarf && !self->dwarf_problem)
		self->dwarf_problem = keep(self, pdx_dwarf_problem(self->dwarf));
}

static bool try_sleep(void *image)
{
	struct elf_image *self = image;

	if (pthread_mutex_trylock(&self->lock))
		return false;
	keep_dwarf_problem(self);
	pdx_dwarf_close(self->dwarf);
	self->dwarf = NULL;
	self->handles_closed = true;
	close_handle(self->elf);
	pdx_file_drop_pages(&self->elf->file);
	pdx_file_drop_pages(&self->files.dwarf);
	if (self->files.symbols) {
		close_handle(self->files.symbols);
		pdx_file_drop_pages(&self->files.symbols->file);
	}
	pthread_mutex_unlock(&self->lock);
	return true;
}

static struct elf_image *lock(struct pdx_image *image)
{
	struct elf_image *self = (struct elf_image *)image;

	pthread_mutex_lock(&self->lock);
	pdx_sleeper_use(&self->sleeper);
	if (self->handles_closed) {
		self->handles_closed = false;
		reopen_handle(self, self->elf);
		if (self->files.symbols)
			reopen_handle(self, self->files.symbols);
	}
	return self;
}

/* Marks the image first, so that no thread has an incomplete answer while it looks sound. */
static void unlock(struct elf_image *self)
{
	if (self->files.out_of_memory || self->symbols.out_of_memory ||
	    self->ifuncs.out_of_memory || self->stubs.out_of_memory ||
	    (self->go && pdx_go_out_of_memory(self->go)) ||
	    (self->dwarf && pdx_dwarf_out_of_memory(self->dwarf)))
		self->image.out_of_memory = true;
	pthread_mutex_unlock(&self->lock);
}

static const uint8_t *find_code(struct pdx_image *image, uint64_t address, size_t *size)
{
	pdx_sleeper_use(&((struct elf_image *)image)->sleeper);
	return pdx_elf_code(pdx_image_elf(image), address, size);
}

/* MiniDebugInfo is an ELF file, compressed with xz, of the symbols that .dynsym lacks. */
static void open_mini_debug_info(struct elf_image *self)
{
	GElf_Shdr header;
	struct pdx_error err;
	size_t size;

	if (!pdx_elf_section(self->elf, self->elf->mini_debug_info, &header) ||
	    !pdx_elf_section_bytes(self->elf, &header))
		return;

	enum pdx_status status = pdx_decompress(
		PDX_CODEC_XZ, pdx_elf_section_bytes(self->elf, &header), header.sh_size,
		MINI_DEBUG_INFO_LIMIT, &self->mini_bytes, &size, &err);

	if (status == PDX_OK)
		status = pdx_elf_from_memory(&self->mini, self->mini_bytes, size, &err);
	if (status == PDX_NO_MEMORY)
		self->image.out_of_memory = true;
}

/* The file with the full symbol table, or NULL. */
static const struct pdx_elf *symbol_file(struct elf_image *self)
{
	if (self->elf->symtab)
		return self->elf;
	pdx_debug_files_search(&self->files);
	return self->files.symbols;
}

/* NULL unless it is a Go program whose table can be read. */
static struct pdx_go *open_go(struct elf_image *self)
{
	struct pdx_error err;

	if (self->go_opened)
		return self->go;
	self->go_opened = true;

	enum pdx_status status = pdx_go_open(&self->go, self->elf, &err);

	if (status == PDX_UNSUPPORTED)
		self->go_problem = pdx_arena_string(&self->files.arena, err.message);
	if (status == PDX_NO_MEMORY || (status == PDX_UNSUPPORTED && !self->go_problem))
		self->image.out_of_memory = true;
	if (self->go && !pdx_go_has_inline_chains(self->go))
		self->go_problem = "the inlined calls in its Go function table cannot be read; "
				   "build it without -ldflags=-w";
	return self->go;
}

/* An IFUNC shares its address with its resolver, whose name would be wrong for a stub. */
static bool set_ifuncs_aside(struct elf_image *self)
{
	pdx_vec_each (entry, &self->symbols.entries)
		if (entry->ifunc && !pdx_symbols_add(&self->ifuncs, *entry))
			return false;
	return pdx_symbols_sort(&self->ifuncs);
}

static void read_symbols(struct elf_image *self)
{
	const struct pdx_elf *full = symbol_file(self);

	if (!full) {
		open_mini_debug_info(self);
		full = self->mini;
	}
	if ((full && !pdx_elf_add_symbols(full, full->symtab, &self->symbols)) ||
	    !pdx_elf_add_symbols(self->elf, self->elf->dynsym, &self->symbols) ||
	    !set_ifuncs_aside(self) || !pdx_symbols_sort(&self->symbols)) {
		pdx_symbols_fini(&self->symbols);
		pdx_symbols_fini(&self->ifuncs);
		self->image.out_of_memory = true;
	}
	self->symbols_read = true;
}

static bool find_stub(struct elf_image *self, uint64_t address, struct pdx_symbol *symbol)
{
	if (!self->stubs_read && (!pdx_elf_add_stubs(self->elf, &self->ifuncs, &self->stubs) ||
				  !pdx_symbols_sort(&self->stubs))) {
		pdx_symbols_fini(&self->stubs);
		self->image.out_of_memory = true;
	}
	self->stubs_read = true;
	return pdx_symbols_find(&self->stubs, address, symbol);
}

static bool find_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol)
{
	struct elf_image *self = lock(image);

	if (!self->symbols_read)
		read_symbols(self);

	bool found =
		(!symbol_file(self) && open_go(self) && pdx_go_symbol(self->go, address, symbol)) ||
		pdx_symbols_find(&self->symbols, address, symbol) ||
		find_stub(self, address, symbol);

	found = found && keep_symbol_name(self, symbol);
	unlock(self);
	return found;
}

static bool find_unwind_extent(struct pdx_image *image, uint64_t address, struct pdx_extent *extent)
{
	struct elf_image *self = lock(image);

	if (!self->eh_frame_read && !pdx_eh_functions_read(&self->eh_functions, self->elf)) {
		pdx_eh_functions_fini(&self->eh_functions);
		image->out_of_memory = true;
	}
	self->eh_frame_read = true;

	bool found = pdx_eh_functions_find(&self->eh_functions, address, extent);

	unlock(self);
	return found;
}

static void seek_dwarf(struct elf_image *self)
{
	pdx_debug_files_search(&self->files);
	if (!self->files.dwarf_path && pdx_starts_with(self->files.source.recorded_path, "[vdso")) {
		self->dwarf_problem = "its lines are in the kernel's debug package";
	} else if (!self->files.dwarf_path && self->files.unreadable) {
		self->dwarf_problem = self->files.unreadable;
	} else if (!self->files.dwarf_path) {
		self->dwarf_problem = "it has no debug information: build it with -g, install its "
				      "debug package, or use --debuginfod";
	}
	self->has_dwarf = self->files.dwarf_path;
	self->dwarf_sought = true;
}

static void open_dwarf(struct elf_image *self)
{
	struct pdx_dwarf_finder finder = { pdx_debug_files_find_linked, &self->files };
	struct pdx_error err;

	if (!self->dwarf_sought)
		seek_dwarf(self);
	if (self->has_dwarf && !self->dwarf &&
	    pdx_dwarf_open(&self->dwarf, pdx_debug_files_dwarf(&self->files),
			   self->files.dwarf_path, &finder, &err) != PDX_OK)
		self->image.out_of_memory = true;
}

static size_t find_frames(struct pdx_image *image, uint64_t address, struct pdx_frame *frames)
{
	struct elf_image *self = lock(image);

	open_dwarf(self);

	size_t count = self->dwarf ? pdx_dwarf_frames(self->dwarf, address, frames) : 0;
	struct pdx_symbol symbol;

	for (size_t i = 0; i < count; i++) {
		frames[i].function = keep(self, frames[i].function);
		frames[i].file = keep(self, frames[i].file);
	}
	if (!self->has_dwarf && open_go(self)) {
		count = pdx_go_frames(self->go, address, frames);
		self->lines_missed |= !count;
	}
	unlock(self);
	/* Assembler files and bare line tables do not describe their functions. */
	if (count && !frames[count - 1].function && find_symbol(image, address, &symbol))
		frames[count - 1].function = symbol.name;
	return count;
}

static void expect_frames(struct pdx_image *image, const uint64_t *addresses, size_t count,
			  unsigned threads)
{
	struct elf_image *self = lock(image);

	open_dwarf(self);
	if (self->dwarf)
		pdx_dwarf_expect(self->dwarf, addresses, count, threads);
	unlock(self);
}

static const char *debug_problem(struct pdx_image *image)
{
	struct elf_image *self = lock(image);

	if (!self->dwarf_sought)
		open_dwarf(self);
	keep_dwarf_problem(self);

	const char *problem = self->dwarf_problem;

	if (!self->has_dwarf && open_go(self) &&
	    (!self->lines_missed || pdx_go_covers_text(self->go)))
		problem = NULL;
	if (!self->has_dwarf && self->go_problem)
		problem = self->go_problem;
	unlock(self);
	return problem;
}

static const char *debug_path(struct pdx_image *image)
{
	struct elf_image *self = lock(image);

	pdx_debug_files_search(&self->files);
	unlock(self);
	return self->files.dwarf_path;
}

static void free_image(struct pdx_image *image)
{
	struct elf_image *self = (struct elf_image *)image;

	pdx_sleeper_leave(&self->sleeper);
	pdx_strings_fini(&self->names);
	pdx_map_fini(&self->symbol_names);
	pdx_dwarf_close(self->dwarf);
	pdx_go_close(self->go);
	pdx_eh_functions_fini(&self->eh_functions);
	pdx_symbols_fini(&self->stubs);
	pdx_symbols_fini(&self->ifuncs);
	pdx_symbols_fini(&self->symbols);
	pdx_elf_close(self->mini);
	free(self->mini_bytes);
	pdx_debug_files_fini(&self->files);
	pdx_elf_close(self->elf);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

static const struct pdx_image_kind kind = {
	.code = find_code,
	.symbol = find_symbol,
	.unwind_extent = find_unwind_extent,
	.frames = find_frames,
	.expect_frames = expect_frames,
	.debug_problem = debug_problem,
	.debug_path = debug_path,
	.free = free_image,
};

static bool copy_text(struct elf_image *self, const char **text)
{
	if (!*text)
		return true;
	*text = pdx_arena_string(&self->files.arena, *text);
	return *text;
}

enum pdx_status pdx_elf_image_new(struct pdx_image **image, struct pdx_elf *elf,
				  const struct pdx_elf_source *source, struct pdx_error *err)
{
	struct elf_image *self = calloc(1, sizeof(*self));

	if (!self) {
		pdx_elf_close(elf);
		return pdx_fail_memory(err);
	}
	self->image = (struct pdx_image){ .kind = &kind, .elf = elf, .bits = pdx_elf_bits(elf) };
	self->elf = elf;
	self->roots = *source->roots;
	self->sleeper.awake = source->awake;
	self->sleeper.owner = self;
	self->sleeper.try_sleep = try_sleep;
	pthread_mutex_init(&self->lock, NULL);
	self->symbol_names = PDX_MAP(struct symbol_name);
	self->files.binary = elf;
	self->files.linked = PDX_MAP(struct pdx_linked_file);
	self->files.source = *source;
	self->files.source.roots = &self->roots;
	if (!copy_text(self, &self->files.source.recorded_path) ||
	    !copy_text(self, &self->files.source.found_at) ||
	    !copy_text(self, &self->files.source.packed)) {
		free_image(&self->image);
		return pdx_fail_memory(err);
	}
	*image = &self->image;
	return PDX_OK;
}

size_t pdx_elf_image_footprint(struct pdx_image *image)
{
	struct elf_image *self = (struct elf_image *)image;

	pthread_mutex_lock(&self->lock);

	size_t size = self->elf->size + self->files.dwarf.size +
		      (self->files.symbols ? self->files.symbols->size : 0) +
		      (self->mini ? self->mini->size : 0) +
		      (self->dwarf ? pdx_dwarf_footprint(self->dwarf) : 0) +
		      self->symbols.entries.capacity * sizeof(struct pdx_symbol_entry) +
		      self->symbols.names.reserved + self->names.arena.reserved +
		      self->files.arena.reserved;

	pthread_mutex_unlock(&self->lock);
	return size;
}

bool pdx_elf_image_has_symbols(struct pdx_image *image, struct pdx_names *tried)
{
	struct elf_image *self = lock(image);
	bool found = symbol_file(self) || self->elf->mini_debug_info ||
		     (open_go(self) && pdx_go_covers_text(self->go));

	*tried = (struct pdx_names){ self->files.tried.items, found ? 0 : self->files.tried.count };
	unlock(self);
	return found;
}

const char *pdx_elf_image_unreadable_debug_file(struct pdx_image *image)
{
	struct elf_image *self = lock(image);
	const char *problem = self->files.unreadable;

	unlock(self);
	return problem;
}

bool pdx_elf_image_address_of(struct pdx_image *image, const char *name, uint64_t *address)
{
	struct elf_image *self = lock(image);
	const struct pdx_elf *full = symbol_file(self);
	struct pdx_elf_table table =
		full ? pdx_elf_table(full, full->symtab) : (struct pdx_elf_table){ 0 };
	bool found = false;

	if (table.out_of_memory)
		image->out_of_memory = true;
	for (size_t i = 0; i < table.count && !found; i++) {
		GElf_Sym symbol;
		const char *candidate = pdx_elf_table_entry(&table, i, &symbol);

		found = candidate && pdx_equal(candidate, name);
		if (found)
			*address = symbol.st_value;
	}
	unlock(self);
	return found;
}

struct listing {
	const char *packed;
	const struct pdx_evidence_sink *sink;
};

static enum pdx_status list_file(const struct listing *listing, const char *leaf,
				 struct pdx_evidence file, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };

	if (!file.path && !file.bytes)
		return PDX_OK;
	if (!file.role)
		file.role = "debug";
	file.name = pdx_arena_printf(&arena, "%s/%s", listing->packed, leaf);
	return file.name ? listing->sink->take(listing->sink->context, &file, err)
			 : pdx_fail_memory(err);
}

static enum pdx_status list_files(struct elf_image *self, const struct listing *listing,
				  struct pdx_error *err)
{
	const struct pdx_debug_files *files = &self->files;
	struct pdx_evidence binary = { .path = files->source.found_at, .role = "binary" };

	if (!binary.path)
		binary = (struct pdx_evidence){ .bytes = self->elf->bytes,
						.size = self->elf->size,
						.role = "vdso" };
	PDX_TRY(list_file(listing, PDX_PACKED_BINARY, binary, err));
	PDX_TRY(list_file(listing, PDX_PACKED_SYMBOLS,
			  (struct pdx_evidence){ .path = files->symbols_path }, err));
	if (files->dwarf_path != files->source.found_at && files->dwarf_path != files->symbols_path)
		PDX_TRY(list_file(listing, PDX_PACKED_DWARF,
				  (struct pdx_evidence){ .path = files->dwarf_path }, err));
	pdx_map_each (struct pdx_linked_file, linked, &files->linked)
		PDX_TRY(list_file(listing, linked->key,
				  (struct pdx_evidence){ .path = linked->path }, err));
	return PDX_OK;
}

enum pdx_status pdx_elf_image_evidence(struct pdx_image *image, const char *packed,
				       const struct pdx_evidence_sink *sink, struct pdx_error *err)
{
	struct elf_image *self = lock(image);

	open_dwarf(self);
	if (self->dwarf)
		pdx_dwarf_find_linked(self->dwarf);

	enum pdx_status status = list_files(self, &(struct listing){ packed, sink }, err);

	unlock(self);
	return status;
}
