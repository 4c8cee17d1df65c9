#include "capture/tracepoint/printer.h"

#include <traceevent/event-parse.h>

#include "base/map.h"
#include "base/number.h"
#include "capture/tracepoint/print_format.h"

enum {
	RAW_ROOM = 2 * (UINT16_MAX + 1), /* as far as a field's offset and size can reach */
	KEY_BYTES = 40,
	MOST_REMEMBERED = 1 << 15,
	MOST_REMEMBERED_BYTES = 8 << 20,
};

struct piece {
	struct pdx_print_piece source;
	struct tep_event *event; /* one that prints only this; made on first use */

	bool is_plain;
	struct pdx_plain_number number;
	int offset, size; /* of that number */

	bool can_be_remembered;
	size_t field_count;
	const struct tep_format_field *fields[PDX_MOST_PIECE_FIELDS];
};

struct format {
	bool parsed;
	struct tep_event *whole; /* NULL if the library failed */
	struct pdx_span layout;	 /* the text between the id and the print format */
	struct piece *pieces;
	size_t piece_count; /* 0 if it is to be printed whole */
};

struct remembered {
	struct piece_key {
		const struct piece *piece;
		uint8_t values[KEY_BYTES];
	} key;
	const char *text;
	size_t length;
};

struct pdx_trace_printer {
	const struct pdx_tracing *tracing;
	pdx_kernel_symbol_fn *name_symbol;
	void *context;
	struct tep_handle *tep;
	struct trace_seq text;
	unsigned last_id; /* of the events that are made for pieces */

	struct pdx_map remembered;
	struct pdx_arena texts;

	uint8_t data[RAW_ROOM];
	size_t size;
	struct format formats[]; /* for each tracepoint */
};

static char *resolve(void *context, unsigned long long *address, char **module)
{
	const struct pdx_trace_printer *printer = context;
	uint64_t start = *address;
	const char *name = printer->name_symbol(printer->context, &start);

	*address = start;
	*module = NULL;
	return (char *)name;
}

struct pdx_trace_printer *pdx_trace_printer_new(const struct pdx_tracing *tracing,
						pdx_kernel_symbol_fn *name_symbol, void *context)
{
	struct pdx_trace_printer *printer =
		calloc(1, sizeof(*printer) + tracing->count * sizeof(*printer->formats));
	struct tep_handle *tep = printer ? tep_alloc() : NULL;
	struct pdx_span strings = tracing->printk_formats;

	if (!tep) {
		free(printer);
		return NULL;
	}
	printer->tracing = tracing;
	printer->name_symbol = name_symbol;
	printer->context = context;
	printer->tep = tep;
	printer->remembered = PDX_MAP(struct remembered);
	trace_seq_init(&printer->text);
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(tep, tracing->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)tracing->long_size);
	tep_set_page_size(tep, (int)tracing->page_size);
	if (name_symbol)
		tep_set_function_resolver(tep, resolve, printer);

	char *text =
		pdx_span_length(strings) ? strndup(strings.start, pdx_span_length(strings)) : NULL;

	if (text)
		tep_parse_printk_formats(tep, text);
	free(text);
	return printer;
}

/* The library also marks an event while it prints it. */
static bool is_sound(const struct tep_event *event)
{
	return event && !((unsigned)event->flags & TEP_EVENT_FL_FAILED);
}

static const struct tep_format_field *field_of(const struct tep_event *event, struct pdx_span name)
{
	const struct tep_format_field *field = event->format.fields;

	while (field && !pdx_span_is(name, field->name))
		field = field->next;
	return field;
}

static bool place_number(struct piece *piece, const struct tep_event *event)
{
	const struct tep_format_field *field = field_of(event, piece->number.field);

	if (!field || field->flags & TEP_FIELD_IS_DYNAMIC ||
	    piece->number.indexed != ((field->flags & TEP_FIELD_IS_ARRAY) != 0))
		return false;
	piece->size = piece->number.indexed ? (int)field->elementsize : field->size;
	piece->offset = field->offset + (int)piece->number.index * piece->size;
	return piece->offset + piece->size <= field->offset + field->size &&
	       (piece->size == 1 || piece->size == 2 || piece->size == 4 || piece->size == 8);
}

static bool find_fields(struct piece *piece, const struct tep_event *event)
{
	struct pdx_span names[PDX_MOST_PIECE_FIELDS];

	if (!pdx_piece_fields(&piece->source, names, &piece->field_count))
		return false;
	for (size_t i = 0; i < piece->field_count; i++)
		if (!(piece->fields[i] = field_of(event, names[i])) || piece->fields[i]->size <= 0)
			return false;
	return true;
}

static const char *find(struct pdx_span text, const char *word)
{
	return memmem(text.start, pdx_span_length(text), word, strlen(word));
}

/* A piece gets an id of its own, which the data must then have in its usual place. */
static bool can_be_cut(struct tep_event *event)
{
	const struct tep_format_field *id = tep_find_common_field(event, "common_type");

	return !event->flags && id && !id->offset && id->size == sizeof(uint16_t);
}

static void parse(struct pdx_trace_printer *printer, const struct pdx_tracepoint *tracepoint,
		  struct format *format)
{
	static const char call_mark[] = "\nprint fmt:";
	struct pdx_print_piece sources[PDX_MOST_PRINT_PIECES];
	struct pdx_span text = tracepoint->format;

	format->parsed = true;
	if (!tep_find_event(printer->tep, (int)tracepoint->id))
		tep_parse_event(printer->tep, text.start, pdx_span_length(text),
				tracepoint->system);
	format->whole = tep_find_event(printer->tep, (int)tracepoint->id);
	format->layout = (struct pdx_span){ find(text, "\nformat:"), find(text, call_mark) };
	if (!format->whole || !can_be_cut(format->whole) || !format->layout.start ||
	    !format->layout.end || format->layout.end < format->layout.start)
		return;
	text.start = format->layout.end + strlen(call_mark);

	size_t count = pdx_print_format_cut(text, sources);

	if (!count || !(format->pieces = calloc(count, sizeof(*format->pieces))))
		return;
	format->piece_count = count;
	for (size_t i = 0; i < count; i++) {
		struct piece *piece = &format->pieces[i];

		piece->source = sources[i];
		piece->is_plain = printer->tracing->long_size == 8 &&
				  pdx_piece_is_plain_number(&piece->source, &piece->number) &&
				  place_number(piece, format->whole);
		piece->can_be_remembered = find_fields(piece, format->whole);
	}
}

#define SPAN(span) (int)pdx_span_length(span), (span).start

/* NULL if that fails. */
static struct tep_event *event_of(struct pdx_trace_printer *printer, const struct format *format,
				  const struct pdx_print_piece *piece)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();

	do
		printer->last_id++;
	while (pdx_tracing_find(printer->tracing, printer->last_id));
	pdx_out_printf(&text, "name: piece\nID: %u%.*s\nprint fmt: \"%.*s\"%s%.*s\n",
		       printer->last_id, SPAN(format->layout), SPAN(piece->format),
		       pdx_span_length(piece->arguments) ? "," : "", SPAN(piece->arguments));
	if (text.failure || printer->last_id > UINT16_MAX)
		return NULL;
	tep_parse_event(printer->tep, text.bytes, text.used, "pdx");
	return tep_find_event(printer->tep, (int)printer->last_id);
}

/* Leaves the text in the printer. */
static void ask_library(struct pdx_trace_printer *printer)
{
	struct tep_record record = { .data = printer->data, .size = (int)printer->size };

	trace_seq_reset(&printer->text);
	tep_print_event(printer->tep, &printer->text, &record, "%s", TEP_PRINT_INFO);
}

/* False if the piece cannot be printed by itself. */
static bool ask_for_piece(struct pdx_trace_printer *printer, const struct format *format,
			  struct piece *piece)
{
	if (!piece->event)
		piece->event = event_of(printer, format, &piece->source);
	if (!is_sound(piece->event))
		return false;

	uint8_t own_id[2] = { printer->data[0], printer->data[1] };

	printer->data[printer->tracing->big_endian] = (uint8_t)piece->event->id;
	printer->data[!printer->tracing->big_endian] = (uint8_t)(piece->event->id >> 8);
	ask_library(printer);
	memcpy(printer->data, own_id, sizeof(own_id));
	return is_sound(piece->event);
}

/* False if the values do not fit. */
static bool make_key(const struct pdx_trace_printer *printer, const struct piece *piece,
		     struct piece_key *key)
{
	size_t used = 0;

	*key = (struct piece_key){ .piece = piece };
	for (size_t i = 0; i < piece->field_count; i++) {
		const struct tep_format_field *field = piece->fields[i];
		const uint8_t *value = printer->data + field->offset;
		size_t size = (size_t)field->size;

		if (field->flags & TEP_FIELD_IS_DYNAMIC) {
			uint32_t location = (uint32_t)tep_read_number(printer->tep, value, 4);

			value = printer->data + (location & UINT16_MAX);
			size = location >> 16;
			if (field->flags & TEP_FIELD_IS_RELATIVE || !size || value[size - 1] ||
			    used == KEY_BYTES)
				return false;
			key->values[used++] = (uint8_t)size;
		}
		if (size > KEY_BYTES - used)
			return false;
		memcpy(key->values + used, value, size);
		used += size;
	}
	return true;
}

static void remember(struct pdx_trace_printer *printer, const struct piece_key *key)
{
	if (printer->remembered.count == MOST_REMEMBERED ||
	    printer->texts.reserved > MOST_REMEMBERED_BYTES) {
		pdx_map_clear(&printer->remembered);
		pdx_arena_fini(&printer->texts);
	}

	const char *text = pdx_arena_copy(&printer->texts, printer->text.buffer, printer->text.len);
	struct remembered *entry = text ? pdx_map_insert(&printer->remembered, key, NULL) : NULL;

	if (entry)
		*entry = (struct remembered){ *key, text, printer->text.len };
}

/* False where the sign or the size of the number would matter, which is left to the library. */
static bool print_number(const struct pdx_trace_printer *printer, const struct piece *piece,
			 struct pdx_out *out)
{
	const struct pdx_plain_number *number = &piece->number;
	uint64_t value = tep_read_number(printer->tep, printer->data + piece->offset, piece->size);
	unsigned bits = 8 * PDX_MIN((unsigned)piece->size, number->size);
	bool large = value >> (bits - 1), negative = large && number->letter == 'd';
	char text[PDX_NUMBER_SIZE], *end = text;

	if ((large && ((unsigned)piece->size != number->size || (number->cast && bits != 64))) ||
	    (negative && number->zeros) || (!value && number->letter == 'p'))
		return false;
	if (negative) {
		*end++ = '-';
		value = -value & UINT64_MAX >> (64 - bits);
	}
	if (number->letter == 'p')
		end = stpcpy(end, "0x");
	end = number->letter == 'd' || number->letter == 'u' ? pdx_put_decimal(end, value)
							     : pdx_put_hex(end, value);

	size_t length = (size_t)(end - text);

	if (length < number->width)
		pdx_out_repeat(out, number->zeros ? '0' : ' ', number->width - length);
	pdx_out_bytes(out, text, length);
	pdx_out_bytes(out, number->rest.start, pdx_span_length(number->rest));
	return true;
}

static bool print_piece(struct pdx_trace_printer *printer, const struct format *format,
			struct piece *piece, struct pdx_out *out)
{
	struct piece_key key;

	if (!pdx_span_length(piece->source.format) ||
	    (piece->is_plain && print_number(printer, piece, out)))
		return true;

	bool has_key = piece->can_be_remembered && make_key(printer, piece, &key);
	const struct remembered *known = has_key ? pdx_map_find(&printer->remembered, &key) : NULL;

	if (known) {
		pdx_out_bytes(out, known->text, known->length);
		return true;
	}
	if (!ask_for_piece(printer, format, piece))
		return false;
	if (has_key)
		remember(printer, &key);
	pdx_out_bytes(out, printer->text.buffer, printer->text.len);
	return true;
}

void pdx_trace_print(struct pdx_trace_printer *printer, const struct pdx_tracepoint *tracepoint,
		     const uint8_t *raw, size_t size, struct pdx_out *out)
{
	struct format *format = &printer->formats[tracepoint - printer->tracing->tracepoints];
	struct tep_record record = { .data = printer->data, .size = (int)size };
	size_t start = out->used;

	memcpy(printer->data, raw, size);
	printer->data[printer->size = size] = 0;
	if (!format->parsed)
		parse(printer, tracepoint, format);
	if (!is_sound(format->whole) || tep_data_type(printer->tep, &record) != (int)tracepoint->id)
		return;
	for (size_t i = 0; i < format->piece_count; i++)
		if (!print_piece(printer, format, &format->pieces[i], out))
			format->piece_count = 0;
	if (format->piece_count)
		return;
	out->used = start;
	ask_library(printer);
	pdx_out_bytes(out, printer->text.buffer, printer->text.len);
}
