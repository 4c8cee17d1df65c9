#include "capture/tracepoint/tracing.h"

#include "base/number.h"

enum { FIELDS_MAX = 1024 };

struct parser {
	struct pdx_cursor *cur;
	struct pdx_arena *arena;
	unsigned long_size;
	PDX_VEC(struct pdx_tracepoint) tracepoints;
	PDX_VEC(struct pdx_trace_field) fields;
};

static struct pdx_span take_text(struct pdx_cursor *cur, uint64_t size)
{
	const char *text = (const char *)pdx_cursor_take(cur, size, 1);

	return text ? (struct pdx_span){ text, text + size } : (struct pdx_span){ 0 };
}

/* What follows the first occurrence of a word, or NULL. */
static const char *after(struct pdx_span span, const char *word)
{
	const char *found = memmem(span.start, pdx_span_length(span), word, strlen(word));

	return found ? found + strlen(word) : NULL;
}

static bool skip_prefix(struct pdx_span *span, const char *prefix)
{
	if (!pdx_span_skip(span, prefix))
		return false;
	*span = pdx_span_trim(*span);
	return true;
}

static uint32_t number_after(struct pdx_span span, const char *word)
{
	const char *digits = after(span, word);
	uint64_t value;

	if (!digits || !pdx_scan_number(&digits, span.end, 10, &value))
		return 0;
	return (uint32_t)PDX_MIN(value, UINT16_MAX);
}

/* Of an array whose length is not declared. */
static uint32_t element_size_of(struct pdx_span type, unsigned long_size)
{
	if (after(type, "64") || after(type, "long long"))
		return 8;
	if (after(type, "long"))
		return long_size;
	if (after(type, "16") || after(type, "short"))
		return 2;
	if (after(type, "8"))
		return 1;
	return after(type, "32") || after(type, "int") ? 4 : 1;
}

static bool is_number_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Parses "unsigned long args[6];	offset:16;	size:48;	signed:0;". */
static bool parse_field(struct parser *parser, struct pdx_span line)
{
	const char *end = memchr(line.start, ';', pdx_span_length(line));

	if (!end || parser->fields.count >= FIELDS_MAX)
		return true;

	struct pdx_span declaration = { line.start, end }, facts = { end, line.end };
	const char *bracket = memrchr(line.start, '[', pdx_span_length(declaration));
	const char *name_end = bracket && end[-1] == ']' ? bracket : end, *name = name_end;

	while (name > line.start && name[-1] != ' ' && name[-1] != '*')
		name--;

	struct pdx_span type = { line.start, name };
	struct pdx_trace_field field = {
		.name = pdx_arena_copy(parser->arena, name, (size_t)(name_end - name)),
		.offset = number_after(facts, "offset:"),
		.size = number_after(facts, "size:"),
		.is_signed = number_after(facts, "signed:"),
		.is_pointer = after(type, "*"),
		.storage = after(type, "__data_loc")  ? PDX_FIELD_DATA_LOC
			   : after(type, "__rel_loc") ? PDX_FIELD_REL_LOC
						      : PDX_FIELD_INLINE,
	};
	uint32_t length = number_after(declaration, "[");

	if (bracket || field.storage != PDX_FIELD_INLINE || !is_number_size(field.size)) {
		field.element_size = length && is_number_size(field.size / length)
					     ? field.size / length
					     : element_size_of(type, parser->long_size);
		field.is_text =
			after(type, "char") && !after(type, "unsigned") && !field.is_pointer;
	}
	return field.name &&
	       (pdx_starts_with(field.name, "common_") || pdx_vec_push(&parser->fields, field));
}

static bool parse_format(struct parser *parser, const char *system, struct pdx_span format)
{
	struct pdx_tracepoint tracepoint = { .system = system, .format = format };
	struct pdx_span line, name = { "", "" };

	parser->fields.count = 0;
	while (format.start && pdx_next_line(&format, &line)) {
		line = pdx_span_trim(line);
		if (skip_prefix(&line, "name:"))
			name = line;
		else if (skip_prefix(&line, "ID:"))
			pdx_scan_number(&line.start, line.end, 10, &tracepoint.id);
		else if (skip_prefix(&line, "field:") && !parse_field(parser, line))
			return false;
	}
	if (!tracepoint.id)
		return true;
	pdx_vec_each (field, &parser->fields)
		tracepoint.size = PDX_MAX(tracepoint.size, field->offset + field->size);
	tracepoint.name = pdx_arena_printf(parser->arena, "%.255s:%.*s", system,
					   (int)PDX_MIN(pdx_span_length(name), 255), name.start);
	tracepoint.field_count = parser->fields.count;
	if (tracepoint.field_count)
		tracepoint.fields =
			pdx_arena_copy(parser->arena, parser->fields.items,
				       tracepoint.field_count * sizeof(*tracepoint.fields));
	return tracepoint.name && (tracepoint.fields || !tracepoint.field_count) &&
	       pdx_vec_push(&parser->tracepoints, tracepoint);
}

static bool parse_system(struct parser *parser, const char *system)
{
	struct pdx_cursor *cur = parser->cur;

	for (uint32_t count = pdx_cursor_u32(cur); count && !cur->failed; count--)
		if (!parse_format(parser, system, take_text(cur, pdx_cursor_u64(cur))))
			return false;
	return true;
}

static void parse_preamble(struct pdx_tracing *tracing, struct pdx_cursor *cur)
{
	static const char magic[] = "\x17\x08\x44tracing";
	const uint8_t *start = pdx_cursor_take(cur, strlen(magic), 1);

	cur->failed |= start && memcmp(start, magic, strlen(magic)) != 0;
	pdx_cursor_string(cur); /* the version */
	tracing->big_endian = pdx_cursor_u8(cur);
	cur->swap = tracing->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	tracing->long_size = pdx_cursor_u8(cur) == 4 ? 4 : 8;
	tracing->page_size = pdx_cursor_u32(cur);

	/* The layouts of ftrace's pages and event headers, which perf's samples do not have. */
	for (int i = 0; i < 2; i++) {
		pdx_cursor_string(cur);
		take_text(cur, pdx_cursor_u64(cur));
	}
}

static int compare_ids(const void *a, const void *b)
{
	return PDX_COMPARE(((const struct pdx_tracepoint *)a)->id,
			   ((const struct pdx_tracepoint *)b)->id);
}

enum pdx_status pdx_tracing_parse(struct pdx_tracing *tracing, struct pdx_cursor *cur,
				  struct pdx_arena *arena, struct pdx_error *err)
{
	parse_preamble(tracing, cur);

	struct parser parser = { .cur = cur, .arena = arena, .long_size = tracing->long_size };
	bool fits = parse_system(&parser, "ftrace");

	for (uint32_t count = pdx_cursor_u32(cur); count && fits && !cur->failed; count--)
		fits = parse_system(&parser, pdx_cursor_string(cur));
	take_text(cur, pdx_cursor_u32(cur)); /* once kallsyms, now empty */
	tracing->printk_formats = take_text(cur, pdx_cursor_u32(cur));
	if (fits && parser.tracepoints.count) {
		pdx_vec_sort(&parser.tracepoints, compare_ids);
		tracing->tracepoints =
			pdx_arena_copy(arena, parser.tracepoints.items,
				       parser.tracepoints.count * sizeof(*tracing->tracepoints));
		fits = tracing->tracepoints != NULL;
		tracing->count = fits ? parser.tracepoints.count : 0;
	}
	pdx_vec_fini(&parser.tracepoints);
	pdx_vec_fini(&parser.fields);
	return fits ? PDX_OK : pdx_fail_memory(err);
}

const struct pdx_tracepoint *pdx_tracing_find(const struct pdx_tracing *tracing, uint64_t id)
{
	struct pdx_tracepoint key = { .id = id };

	if (!tracing->count)
		return NULL;
	return bsearch(&key, tracing->tracepoints, tracing->count, sizeof(key), compare_ids);
}

const struct pdx_trace_field *pdx_tracepoint_field(const struct pdx_tracepoint *tracepoint,
						   const char *name)
{
	for (size_t i = 0; i < tracepoint->field_count; i++)
		if (pdx_equal(tracepoint->fields[i].name, name))
			return &tracepoint->fields[i];
	return NULL;
}

struct pdx_cursor pdx_field_bytes(const struct pdx_trace_field *field, struct pdx_cursor raw)
{
	struct pdx_cursor cur = raw;

	pdx_cursor_take(&cur, field->offset, 1);
	if (field->storage == PDX_FIELD_INLINE)
		return pdx_cursor_part(&cur, field->size ? field->size : cur.left);

	uint32_t location = pdx_cursor_u32(&cur);

	if (field->storage == PDX_FIELD_DATA_LOC && !cur.failed)
		cur = raw;
	pdx_cursor_take(&cur, location & UINT16_MAX, 1);
	return pdx_cursor_part(&cur, location >> 16);
}

uint64_t pdx_field_number(struct pdx_cursor *bytes, uint32_t size, bool is_signed)
{
	uint64_t value = size == 1   ? pdx_cursor_u8(bytes)
			 : size == 2 ? pdx_cursor_u16(bytes)
			 : size == 4 ? pdx_cursor_u32(bytes)
				     : pdx_cursor_u64(bytes);

	if (is_signed && size && size < 8 && value >> (8 * size - 1) == 1)
		value |= UINT64_MAX << 8 * size;
	return value;
}
