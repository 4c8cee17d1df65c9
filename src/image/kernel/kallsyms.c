/* See formats/kallsyms.md. */
#include "image/kernel/kallsyms.h"

#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/number.h"
#include "base/strings.h"

enum { PAGE = 4096, HEAD_SIZE = 4096 };

struct module {
	const char *key; /* its interned name; "" for the kernel */
	size_t name_length;
	uint64_t first_function;
	struct pdx_symbols symbols;
};

struct pdx_kallsyms {
	const char *path;
	uint64_t reference;
	atomic_bool out_of_memory;

	pthread_mutex_t lock;
	bool loaded, parsed;
	struct pdx_kernel_ends ends;
	struct pdx_out text; /* the names point into it */
	struct pdx_strings names;
	struct pdx_map modules;
};

struct line {
	uint64_t address;
	char type;
	struct pdx_span name, module;
};

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	return at;
}

/* Eight lower-case hex digits at once: addresses are most of the work of reading the file. */
static bool scan_eight_digits(const char *text, uint64_t *value)
{
	const uint64_t each = 0x0101010101010101;
	uint64_t chars = le64toh(pdx_load64((const uint8_t *)text));
	uint64_t digits = (chars & 0x0f * each) + 9 * (chars >> 6 & each);
	uint64_t letters = (digits + 6 * each) >> 4 & each;

	/* They are digits if spelling them again gives the same text. */
	if ((digits & 0xf0 * each) || digits + '0' * each + ('a' - '0' - 10) * letters != chars)
		return false;
	digits = (digits << 4 | digits >> 8) & 0x00ff00ff00ff00ff;
	digits = (digits << 8 | digits >> 16) & 0x0000ffff0000ffff;
	*value = (digits << 16 | digits >> 32) & 0xffffffff;
	return true;
}

static bool scan_address(const char **at, const char *end, uint64_t *address)
{
	uint64_t high, low;

	if (end - *at <= 16 || (*at)[16] != ' ' || !scan_eight_digits(*at, &high) ||
	    !scan_eight_digits(*at + 8, &low))
		return pdx_scan_number(at, end, 16, address);
	*address = high << 32 | low;
	*at += 16;
	return true;
}

/* "ADDRESS TYPE NAME", then perhaps "[MODULE]". */
static bool parse_line(struct pdx_span text, struct line *line)
{
	const char *at = skip_blanks(text.start, text.end), *end = text.end;

	while (end > at && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	if (!scan_address(&at, end, &line->address) || skip_blanks(at, end) == at)
		return false;
	at = skip_blanks(at, end);
	if (end - at < 3 || skip_blanks(at + 1, end) == at + 1)
		return false;
	line->type = *at;
	line->name = (struct pdx_span){ skip_blanks(at + 1, end), end };
	line->module = (struct pdx_span){ end, end };

	const char *bracket = end[-1] == ']' ? memchr(at + 1, '[', (size_t)(end - at - 1)) : NULL;

	if (bracket) {
		line->module = (struct pdx_span){ bracket + 1, end - 1 };
		line->name = pdx_span_trim((struct pdx_span){ line->name.start, bracket });
	}
	return line->name.start < line->name.end;
}

/* Reads on until there are at least `wanted` bytes, or the file ends. */
static enum pdx_status read_more(int fd, struct pdx_out *out, size_t wanted, bool *ended,
				 struct pdx_error *err)
{
	while (out->used < wanted && !*ended) {
		size_t size = wanted - out->used;
		char *room =
			pdx_out_reserve(out, size + 1); /* the last name needs room for a NUL */
		ssize_t got = room ? read(fd, room, size) : 0;

		if (!room)
			return pdx_fail_memory(err);
		if (got < 0 && errno != EINTR)
			return pdx_fail_errno(err, "", "read");
		out->used += got > 0 ? (size_t)got : 0;
		*ended = !got;
	}
	return PDX_OK;
}

static struct pdx_span text_of(const struct pdx_out *out)
{
	return pdx_span_skip_bom((struct pdx_span){ out->bytes, out->bytes + out->used });
}

static bool find_reference(struct pdx_span text, bool whole, const char *name, uint64_t *address)
{
	struct pdx_span row;
	struct line line;

	while (pdx_next_line(&text, &row) && (whole || text.start < text.end)) {
		if (parse_line(row, &line) && pdx_span_is(line.name, name)) {
			*address = line.address;
			return true;
		}
	}
	return false;
}

/* Reads all of the file, or with a reference, enough of it to find that. */
static enum pdx_status read_file(const char *path, struct pdx_out *out, const char *reference,
				 uint64_t *address, struct pdx_error *err)
{
	struct stat file;
	bool ended = false, found = false;
	enum pdx_status status = PDX_OK;
	int fd;

	PDX_TRY(pdx_open_regular(path, &fd, &file, err));

	size_t wanted = reference ? HEAD_SIZE : (size_t)file.st_size + HEAD_SIZE;

	for (; status == PDX_OK && !ended && !found; wanted *= 2) {
		if (wanted > PDX_KALLSYMS_LIMIT || file.st_size > PDX_KALLSYMS_LIMIT / 2)
			status =
				pdx_fail(err, PDX_TOO_LARGE, "it is too large for a kallsyms file");
		else
			status = read_more(fd, out, wanted, &ended, err);
		found = status == PDX_OK && reference &&
			find_reference(text_of(out), ended, reference, address);
	}
	close(fd);
	if (status == PDX_OK && reference && !found)
		return pdx_fail(err, PDX_MALFORMED,
				"it is no kallsyms file, or lacks the symbol %s", reference);
	return status;
}

enum pdx_status pdx_kallsyms_open(struct pdx_kallsyms **kallsyms, const char *path,
				  const char *reference, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out head = pdx_out_to_memory();
	uint64_t address = 0;

	PDX_TRY(read_file(path, &head, reference, &address, err));

	struct pdx_kallsyms *made = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	pthread_mutex_init(&made->lock, NULL);
	made->reference = address;
	made->text = pdx_out_to_memory();
	made->modules = PDX_MAP(struct module);
	made->path = pdx_intern(&made->names, path);
	if (!made->path) {
		pdx_kallsyms_close(made);
		return pdx_fail_memory(err);
	}
	*kallsyms = made;
	return PDX_OK;
}

static void forget_modules(struct pdx_kallsyms *kallsyms)
{
	pdx_map_each (struct module, module, &kallsyms->modules)
		pdx_symbols_fini(&module->symbols);
	pdx_map_fini(&kallsyms->modules);
}

void pdx_kallsyms_close(struct pdx_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	forget_modules(kallsyms);
	pdx_strings_fini(&kallsyms->names);
	pdx_out_fini(&kallsyms->text);
	pthread_mutex_destroy(&kallsyms->lock);
	free(kallsyms);
}

uint64_t pdx_kallsyms_reference(const struct pdx_kallsyms *kallsyms)
{
	return kallsyms->reference;
}

bool pdx_kallsyms_out_of_memory(const struct pdx_kallsyms *kallsyms)
{
	return kallsyms->out_of_memory;
}

enum pdx_status pdx_kallsyms_copy(const struct pdx_kallsyms *kallsyms, struct pdx_out *out,
				  struct pdx_error *err)
{
	return pdx_error_in_file(read_file(kallsyms->path, out, NULL, NULL, err), kallsyms->path,
				 err);
}

/* previous, which may be NULL, is the module of the line before, and usually of this one. */
static struct module *module_of(struct pdx_kallsyms *kallsyms, struct pdx_span name,
				struct module *previous)
{
	size_t length = pdx_span_length(name);

	if (previous && previous->name_length == length &&
	    (!length || memcmp(previous->key, name.start, length) == 0))
		return previous;

	const char *key = pdx_intern_bytes(&kallsyms->names, name.start, length);
	struct module *module = key ? pdx_map_insert(&kallsyms->modules, &key, NULL) : NULL;

	if (module)
		module->name_length = length;
	return module;
}

static bool add_symbols(struct pdx_kallsyms *kallsyms)
{
	struct pdx_span text = text_of(&kallsyms->text), row;
	struct module *module = NULL;
	struct line line;

	while (pdx_next_line(&text, &row)) {
		if (!parse_line(row, &line) || !line.address || line.name.start[0] == '$')
			continue;

		char type = (char)(line.type | 0x20);
		bool function = type == 't' || type == 'w';
		struct pdx_symbol_entry entry = { .start = line.address,
						  .end = UINT64_MAX,
						  .name = line.name.start,
						  .unsized = true };

		if (!function && type != 'd' && type != 'b')
			continue;
		module = module_of(kallsyms, line.module, module);
		if (!module || !pdx_symbols_add(&module->symbols, entry))
			return false;
		if (function && (!module->first_function || line.address < module->first_function))
			module->first_function = line.address;
		kallsyms->text.bytes[line.name.end - kallsyms->text.bytes] = 0;
	}
	return true;
}

static bool sort_symbols(struct pdx_kallsyms *kallsyms)
{
	pdx_map_each (struct module, module, &kallsyms->modules) {
		if (!pdx_symbols_sort(&module->symbols))
			return false;

		/* The last symbol has no known end. perf gives it its page and the next. */
		struct pdx_symbol_entry *last = pdx_vec_last(&module->symbols.entries);

		last->end = (last->start + 2 * PAGE - 1) / PAGE * PAGE;
	}
	return true;
}

/* The kernel's own symbol of this name, without parsing the other lines. 0 if there is none. */
static uint64_t address_of(struct pdx_span text, const char *name)
{
	const size_t length = strlen(name);
	struct pdx_span row;
	struct line line;

	for (const char *at; (at = memmem(text.start, pdx_span_length(text), name, length));) {
		const char *before = memrchr(text.start, '\n', (size_t)(at - text.start));

		text.start = before ? before + 1 : text.start;
		if (pdx_next_line(&text, &row) && parse_line(row, &line) && line.name.start == at &&
		    pdx_span_length(line.name) == length && !pdx_span_length(line.module))
			return line.address;
	}
	return 0;
}

static enum pdx_status load(struct pdx_kallsyms *kallsyms, struct pdx_error *err)
{
	if (kallsyms->loaded)
		return PDX_OK;
	kallsyms->text.used = 0;
	PDX_TRY(pdx_kallsyms_copy(kallsyms, &kallsyms->text, err));
	kallsyms->loaded = true;
	kallsyms->ends = (struct pdx_kernel_ends){ address_of(text_of(&kallsyms->text), "_etext"),
						   address_of(text_of(&kallsyms->text), "_edata") };
	return PDX_OK;
}

enum pdx_status pdx_kallsyms_ends(struct pdx_kallsyms *kallsyms, struct pdx_kernel_ends *ends,
				  struct pdx_error *err)
{
	pthread_mutex_lock(&kallsyms->lock);

	enum pdx_status status = load(kallsyms, err);

	*ends = kallsyms->ends;
	pthread_mutex_unlock(&kallsyms->lock);
	return status;
}

static enum pdx_status parse(struct pdx_kallsyms *kallsyms, struct pdx_error *err)
{
	kallsyms->parsed = true;
	PDX_TRY(load(kallsyms, err));
	if (add_symbols(kallsyms) && sort_symbols(kallsyms))
		return PDX_OK;
	forget_modules(kallsyms);
	return pdx_fail_memory(err);
}

static struct module *find_module(struct pdx_kallsyms *kallsyms, const char *name)
{
	const char *key = pdx_intern(&kallsyms->names, name ? name : "");
	struct pdx_error err;

	if (!key || (!kallsyms->parsed && parse(kallsyms, &err) == PDX_NO_MEMORY))
		kallsyms->out_of_memory = true;
	return key ? pdx_map_find(&kallsyms->modules, &key) : NULL;
}

bool pdx_kallsyms_find(struct pdx_kallsyms *kallsyms, const char *module, uint64_t address,
		       struct pdx_symbol *symbol)
{
	pthread_mutex_lock(&kallsyms->lock);

	struct module *home = find_module(kallsyms, module);
	bool found = home && pdx_symbols_find(&home->symbols, address, symbol);

	if (home && home->symbols.out_of_memory)
		kallsyms->out_of_memory = true;
	pthread_mutex_unlock(&kallsyms->lock);
	return found;
}

bool pdx_kallsyms_first_function(struct pdx_kallsyms *kallsyms, const char *module,
				 uint64_t *address)
{
	pthread_mutex_lock(&kallsyms->lock);

	const struct module *home = find_module(kallsyms, module);

	*address = home ? home->first_function : 0;
	pthread_mutex_unlock(&kallsyms->lock);
	return *address;
}
