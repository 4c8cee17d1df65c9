/* jit-PID.dump: see formats/jitdump.md. */
#include <elf.h>
#include <inttypes.h>

#include "arch/bits.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"
#include "image/demangle.h"
#include "image/jit/jit.h"

#define MAGIC 0x4a695444u
#define V8_PADDING 0xdeadbeefu

enum { HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_TSC_TIMES = 1 };
enum { CODE_LOAD, CODE_MOVE, DEBUG_INFO };

/* V8 and LLVM add the size of an ELF header to the address of each line, for perf inject's sake. */
enum { LINE_SHIFT = 0x40, V8_LARGEST_CODE = 1 << 28 };

/* The V8 of Node.js 20 writes some file names after freeing them, which spoils their start. */
enum { V8_SPOILT_BYTES = 16 };
#define V8_NO_FILE "<unknown>"

/* Lines come before the code that they describe. */
struct pending_lines {
	uint64_t key; /* the address of the code */
	size_t first, count;
};

struct loaded {
	uint64_t key; /* the address where the code is now */
	size_t function;
	uint64_t size;
};

struct reader {
	struct pdx_jit *jit;
	bool v8;
	struct pdx_map pending, loaded;
	/* Whether any function has a first line before or after LINE_SHIFT, or one past its end. */
	bool starts_early, starts_late, overshoots;
};

static enum pdx_status read_header(struct reader *reader, struct pdx_cursor *cur,
				   struct pdx_error *err)
{
	uint32_t magic = pdx_cursor_u32(cur);

	cur->swap = magic == __builtin_bswap32(MAGIC);
	if (magic != MAGIC && !cur->swap)
		return pdx_fail(err, PDX_MALFORMED, "it is no jitdump file");

	uint32_t version = pdx_cursor_u32(cur), size = pdx_cursor_u32(cur);
	uint32_t machine = pdx_cursor_u32(cur), padding = pdx_cursor_u32(cur);

	pdx_cursor_take(cur, 1, sizeof(uint32_t) + sizeof(uint64_t)); /* pid and time */
	reader->jit->tsc_times = pdx_cursor_u64(cur) & FLAG_TSC_TIMES;
	reader->jit->bits = pdx_bits_of_machine(machine);
	reader->v8 = padding == V8_PADDING && !cur->swap;
	if (size > HEADER_SIZE)
		pdx_cursor_take(cur, size - HEADER_SIZE, 1);
	PDX_TRY(pdx_cursor_check(cur, "its header", err));
	if (version > 2)
		return pdx_fail(err, PDX_UNSUPPORTED, "it has the unknown jitdump version %" PRIu32,
				version);
	return PDX_OK;
}

static int compare_lines(const void *left, const void *right)
{
	const struct pdx_jit_line *a = left, *b = right;

	return a->offset != b->offset ? PDX_COMPARE(a->offset, b->offset)
				      : PDX_COMPARE(a->order, b->order);
}

/* A spoilt name may hold NULs, so it ends only where an address in the function follows. */
static const char *take_v8_name(struct pdx_cursor *cur, uint64_t code, bool last, uint32_t *garbled)
{
	const size_t left = cur->left;
	const char *name = pdx_cursor_string(cur);
	/* Only padding follows a sound last name. */
	bool sound = !last || cur->left < sizeof(uint64_t);

	while (!last && !cur->failed && cur->left >= sizeof(uint64_t) &&
	       pdx_load64(cur->next) - code > V8_LARGEST_CODE) {
		pdx_cursor_string(cur);
		sound = false;
	}
	for (const char *c = name; *c; c++)
		sound &= (uint8_t)*c >= ' ';
	if (!sound)
		*garbled = (uint32_t)(last ? left : left - cur->left);
	return sound && pdx_equal(name, V8_NO_FILE) ? "" : name;
}

/* V8 calls a function "JS:*NAME SCRIPT:LINE:COLUMN". */
static struct pdx_span v8_script(const char *function)
{
	const char *space = strstr(function, " /");

	if (!space)
		space = strrchr(function, ' ');

	const char *column = space ? strrchr(space, ':') : NULL;
	const char *line = column ? memrchr(space, ':', (size_t)(column - space)) : NULL;

	return line ? (struct pdx_span){ space + 1, line }
		    : (struct pdx_span){ function, function };
}

/*
 * Replaces each spoilt file name with the function's script, if the unspoilt rest matches that.
 * It need not: the line may be inlined from another script.
 */
static bool mend_v8_names(struct pdx_jit *jit, const struct pdx_jit_function *function)
{
	const struct pdx_span script = v8_script(function->name);
	const size_t length = pdx_span_length(script);
	const char *copy = NULL;

	for (size_t i = 0; i < function->line_count; i++) {
		struct pdx_jit_line *line = &jit->lines.items[function->first_line + i];

		if (!line->garbled)
			continue;

		bool fits = length > V8_SPOILT_BYTES && length < line->garbled &&
			    !line->file[length] &&
			    !memcmp(line->file + V8_SPOILT_BYTES, script.start + V8_SPOILT_BYTES,
				    length - V8_SPOILT_BYTES);

		if (fits && !copy && !(copy = pdx_arena_copy(&jit->arena, script.start, length)))
			return false;
		line->file = fits ? copy : NULL;
	}
	return true;
}

static enum pdx_status read_lines(struct reader *reader, struct pdx_cursor *cur,
				  struct pdx_error *err)
{
	struct pdx_jit *jit = reader->jit;
	uint64_t code = pdx_cursor_u64(cur), count = pdx_cursor_u64(cur);
	size_t first = jit->lines.count;
	const char *file = NULL;

	for (uint32_t i = 0; i < count; i++) {
		struct pdx_jit_line line = { .order = i };

		line.offset = pdx_cursor_u64(cur) - code;
		line.line = pdx_cursor_u32(cur);
		pdx_cursor_u32(cur); /* the column */

		const char *name = reader->v8
					   ? take_v8_name(cur, code, i + 1 == count, &line.garbled)
					   : pdx_cursor_string(cur);

		PDX_TRY(pdx_cursor_check(cur, "a line", err));
		if (!pdx_equal(name, "\xff")) /* which stands for the previous name */
			file = *name && !line.garbled ? name : NULL;
		line.file = line.garbled ? name : file;
		if (!pdx_vec_push(&jit->lines, line))
			return pdx_fail_memory(err);
	}
	PDX_TRY(pdx_cursor_check(cur, "a table of lines", err));

	struct pending_lines *pending = pdx_map_insert(&reader->pending, &code, NULL);

	if (!pending)
		return pdx_fail_memory(err);
	pending->first = first;
	pending->count = jit->lines.count - first;
	if (pending->count)
		qsort(jit->lines.items + first, pending->count, sizeof(struct pdx_jit_line),
		      compare_lines);
	return PDX_OK;
}

static enum pdx_status add_code(struct reader *reader, struct loaded code, uint64_t time,
				struct pdx_error *err)
{
	struct loaded *entry = pdx_map_insert(&reader->loaded, &code.key, NULL);

	if (!entry)
		return pdx_fail_memory(err);
	*entry = code;
	return pdx_jit_add_range(reader->jit, code.function, code.key, code.size, time, err);
}

static void skip_thread_and_vma(struct pdx_cursor *cur)
{
	pdx_cursor_take(cur, 1, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

static void note_extent_of_lines(struct reader *reader, const struct pending_lines *table,
				 uint64_t code_size)
{
	if (!table->count)
		return;

	const struct pdx_jit_line *lines = reader->jit->lines.items + table->first;

	reader->starts_early |= lines[0].offset < LINE_SHIFT;
	reader->starts_late |= lines[0].offset > LINE_SHIFT;
	reader->overshoots |= lines[table->count - 1].offset > code_size;
}

/* LLVM leaves no mark in the header, so only its lines show that they are shifted. */
static void unshift_lines(const struct reader *reader)
{
	if (reader->v8 || (!reader->starts_early && (reader->overshoots || !reader->starts_late)))
		pdx_vec_each (line, &reader->jit->lines)
			line->offset -= PDX_MIN(line->offset, (uint64_t)LINE_SHIFT);
}

static enum pdx_status read_load(struct reader *reader, struct pdx_cursor *cur, uint64_t time,
				 struct pdx_error *err)
{
	struct pdx_jit *jit = reader->jit;
	struct pdx_jit_function function = { 0 };

	skip_thread_and_vma(cur);

	uint64_t address = pdx_cursor_u64(cur), size = pdx_cursor_u64(cur);

	pdx_cursor_u64(cur); /* the serial number */
	function.name = pdx_demangle(&jit->arena, pdx_cursor_string(cur));
	/* The code ends the record: any padding comes before it. */
	if (size < cur->left)
		pdx_cursor_take(cur, cur->left - size, 1);
	function.code = pdx_cursor_take(cur, size, 1);
	PDX_TRY(pdx_cursor_check(cur, "a function", err));

	const struct pending_lines *pending = pdx_map_find(&reader->pending, &address);

	if (pending) {
		function.first_line = pending->first;
		function.line_count = pending->count;
		note_extent_of_lines(reader, pending, size);
		pdx_map_remove(&reader->pending, &address);
	}
	if (!function.name || !mend_v8_names(jit, &function) ||
	    !pdx_vec_push(&jit->functions, function))
		return pdx_fail_memory(err);
	return add_code(reader, (struct loaded){ address, jit->functions.count - 1, size }, time,
			err);
}

static enum pdx_status read_move(struct reader *reader, struct pdx_cursor *cur, uint64_t time,
				 struct pdx_error *err)
{
	skip_thread_and_vma(cur);

	uint64_t from = pdx_cursor_u64(cur), to = pdx_cursor_u64(cur), size = pdx_cursor_u64(cur);
	const struct loaded *old = pdx_map_find(&reader->loaded, &from);

	PDX_TRY(pdx_cursor_check(cur, "a move", err));
	if (!old)
		return pdx_fail_at(err, PDX_MALFORMED, cur->offset,
				   "a move from 0x%" PRIx64 ", where no function is", from);
	return add_code(reader, (struct loaded){ to, old->function, PDX_MIN(size, old->size) },
			time, err);
}

static void note_damage(struct pdx_jit *jit, const struct pdx_error *err)
{
	if (!jit->damaged)
		jit->damage = *err;
	jit->damaged = true;
}

static enum pdx_status read_records(struct reader *reader, struct pdx_cursor *cur,
				    struct pdx_error *err)
{
	while (cur->left) {
		uint64_t offset = cur->offset;
		uint32_t type = pdx_cursor_u32(cur), size = pdx_cursor_u32(cur);
		uint64_t time = pdx_cursor_u64(cur);
		enum pdx_status status = PDX_OK;

		if (size < RECORD_HEADER_SIZE || size - RECORD_HEADER_SIZE > cur->left ||
		    cur->failed) {
			pdx_error_set(
				err, PDX_TRUNCATED, offset,
				"a record is cut short or damaged, and later code is unknown");
			note_damage(reader->jit, err);
			break;
		}

		struct pdx_cursor body = pdx_cursor_part(cur, size - RECORD_HEADER_SIZE);

		if (type == CODE_LOAD)
			status = read_load(reader, &body, time, err);
		else if (type == CODE_MOVE)
			status = read_move(reader, &body, time, err);
		else if (type == DEBUG_INFO)
			status = read_lines(reader, &body, err);
		if (status == PDX_NO_MEMORY || status == PDX_TOO_LARGE)
			return status;
		if (status != PDX_OK)
			note_damage(reader->jit, err);
	}
	return PDX_OK;
}

enum pdx_status pdx_jitdump_read(struct pdx_jit *jit, const uint8_t *bytes, size_t size,
				 struct pdx_error *err)
{
	struct reader reader = { .jit = jit,
				 .pending = PDX_MAP(struct pending_lines),
				 .loaded = PDX_MAP(struct loaded) };
	struct pdx_cursor cur = pdx_cursor(bytes, size, 0);

	PDX_TRY(read_header(&reader, &cur, err));

	enum pdx_status status = read_records(&reader, &cur, err);

	unshift_lines(&reader);
	pdx_map_fini(&reader.pending);
	pdx_map_fini(&reader.loaded);
	return status == PDX_OK ? pdx_jit_finish(jit, err) : status;
}
