#include "profile/store/format.h"

#include <endian.h>
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "base/decompress.h"
#include "base/number.h"

enum {
	CHECKSUM_AT = 12,
	CHECKED_FROM = 16,
	WINDOW_SIZE = 64 << 10,
	COMPRESSION_LEVEL = 6,
	MOST_RATIO = 64,      /* of the body to what is stored, */
	ALLOWANCE = 16 << 20, /* beyond this many bytes */
};

struct header {
	char magic[PDX_SAVED_MAGIC_SIZE];
	uint32_t version, checksum;
	uint64_t stamp, body_size, stored_size;
};

_Static_assert(sizeof(struct header) == PDX_SAVED_HEADER_SIZE, "the header has no padding");

static bool within_ratio(uint64_t body_size, uint64_t stored_size)
{
	return body_size <= ALLOWANCE + stored_size * MOST_RATIO;
}

static uint32_t checksum(const struct header *header, const void *stored, size_t size)
{
	uLong crc =
		crc32_z(0, (const Bytef *)header + CHECKED_FROM, sizeof(*header) - CHECKED_FROM);

	return (uint32_t)crc32_z(crc, stored, size);
}

static void compress_body(struct pdx_saved_writer *writer, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { writer->body.bytes, writer->body.used, 0 };
	size_t pending = 1;

	if (!writer->compressor || writer->body.failure)
		pdx_out_fail(&writer->stored, ENOMEM);
	while (!writer->stored.failure &&
	       (in.pos < in.size || (directive == ZSTD_e_end && pending))) {
		ZSTD_outBuffer out = { pdx_out_reserve(&writer->stored, WINDOW_SIZE), WINDOW_SIZE,
				       0 };

		if (!out.dst)
			break;
		pending = ZSTD_compressStream2(writer->compressor, &out, &in, directive);
		writer->stored.used += out.pos;
		if (ZSTD_isError(pending))
			pdx_out_fail(&writer->stored, ENOMEM);
	}
	writer->body_size += writer->body.used;
	writer->body.used = 0;
}

static void put_rows(struct pdx_saved_writer *writer, const pdx_words *rows)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(writer->table);

	pdx_put_block(&writer->body, layout, rows->items, rows->count / layout->width);
}

void pdx_saved_writer_open(struct pdx_saved_writer *writer, const struct pdx_saved_tables *tables)
{
	size_t count = pdx_strings_count(&tables->strings);

	*writer = (struct pdx_saved_writer){ .compressor = ZSTD_createCCtx(),
					     .body = pdx_out_to_memory(),
					     .stored = pdx_out_to_memory() };
	if (writer->compressor)
		ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
				       COMPRESSION_LEVEL);
	pdx_put_varint(&writer->body, count);
	for (size_t i = 0; i < count; i++) {
		const char *text = pdx_strings_at(&tables->strings, i);

		pdx_out_bytes(&writer->body, text, pdx_interned_length(text) + 1);
	}
	for (; writer->table < PDX_SAVED_COUNTS; writer->table++)
		put_rows(writer, &tables->words[writer->table]);
}

/* A block that is not full ends its table. */
static void end_tables_before(struct pdx_saved_writer *writer, enum pdx_saved_table table)
{
	for (; writer->table < table; writer->table++) {
		put_rows(writer, &writer->block);
		writer->block.count = 0;
	}
}

void pdx_saved_write_counts(struct pdx_saved_writer *writer, enum pdx_saved_table table,
			    const pdx_words *rows)
{
	pdx_words *block = &writer->block;
	size_t full = PDX_SAVED_BLOCK_ROWS * pdx_saved_layout(table)->width;

	end_tables_before(writer, table);
	for (size_t done = 0, more; done < rows->count; done += more) {
		more = PDX_MIN(rows->count - done, full - block->count);
		if (!pdx_vec_reserve(block, block->count + more)) {
			pdx_out_fail(&writer->stored, ENOMEM);
			return;
		}
		memcpy(block->items + block->count, rows->items + done, more * sizeof(uint64_t));
		block->count += more;
		if (block->count == full) {
			put_rows(writer, block);
			block->count = 0;
			compress_body(writer, ZSTD_e_continue);
		}
	}
}

/*
 * A body may compress too well for the reader's limit, or to its own size, which would mean that it
 * is not compressed. A frame that zstd skips mends either.
 */
static void pad(struct pdx_out *stored, uint64_t body_size)
{
	size_t padding = within_ratio(body_size, stored->used)
				 ? 0
				 : (body_size - ALLOWANCE) / MOST_RATIO + 1 - stored->used;
	uint32_t frame[] = { htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t)padding) };

	if (!padding && stored->used != body_size)
		return;
	pdx_out_bytes(stored, frame, sizeof(frame));
	pdx_out_repeat(stored, 0, padding);
}

enum pdx_status pdx_saved_writer_finish(struct pdx_saved_writer *writer, uint64_t stamp,
					struct pdx_out *out, struct pdx_error *err)
{
	struct pdx_out *stored = &writer->stored;

	end_tables_before(writer, PDX_SAVED_TABLES);
	compress_body(writer, ZSTD_e_end);
	pad(stored, writer->body_size);
	PDX_TRY(pdx_out_flush(stored, err));

	struct header header = { .version = htole32(PDX_SAVED_VERSION),
				 .stamp = htole64(stamp),
				 .body_size = htole64(writer->body_size),
				 .stored_size = htole64(stored->used) };

	memcpy(header.magic, PDX_SAVED_MAGIC, sizeof(header.magic));
	header.checksum = htole32(checksum(&header, stored->bytes, stored->used));
	pdx_out_bytes(out, &header, sizeof(header));
	pdx_out_bytes(out, stored->bytes, stored->used);
	return pdx_out_flush(out, err);
}

void pdx_saved_writer_fini(struct pdx_saved_writer *writer)
{
	ZSTD_freeCCtx(writer->compressor);
	pdx_out_fini(&writer->body);
	pdx_out_fini(&writer->stored);
	pdx_vec_fini(&writer->block);
}

static enum pdx_status fail_in(const char *part, const char *fault, struct pdx_error *err)
{
	return pdx_fail_at(err, PDX_MALFORMED, PDX_SAVED_HEADER_SIZE, "is damaged: its %s %s", part,
			   fault);
}

static enum pdx_status check_read(const struct pdx_saved_reader *reader, const char *part,
				  struct pdx_error *err)
{
	if (reader->fault == PDX_NO_MEMORY)
		return pdx_fail_memory(err);
	if (reader->fault != PDX_OK)
		return fail_in("body", "cannot be decompressed", err);
	return reader->body.failed ? fail_in(part, "end early", err) : PDX_OK;
}

/* Anything but the size that the header gives is a fault. */
static bool refill(struct pdx_byte_source *body)
{
	struct pdx_saved_reader *reader = (struct pdx_saved_reader *)body;
	struct pdx_error ignored;
	size_t size;

	reader->fault = pdx_decompressor_read(reader->decompressor, reader->window, WINDOW_SIZE,
					      &size, &ignored);
	if (reader->fault == PDX_OK && size != PDX_MIN(body->later, WINDOW_SIZE))
		reader->fault = PDX_MALFORMED;
	if (reader->fault != PDX_OK)
		return false;
	body->next = reader->window;
	body->end = body->next + size;
	body->later -= size;
	return true;
}

static enum pdx_status take_strings(struct pdx_saved_reader *reader, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
	uint64_t count = pdx_take_varint(&reader->body);

	for (uint64_t i = 0; i < count && !reader->body.failed; i++) {
		text.used = 0;
		for (uint8_t byte; (byte = pdx_take_byte(&reader->body));)
			pdx_out_char(&text, (char)byte);

		const char *interned = pdx_out_text(&text)
					       ? pdx_intern(&reader->tables.strings, text.bytes)
					       : NULL;

		if (!interned)
			return pdx_fail_memory(err);
		if (pdx_interned_number(interned) != i && !reader->body.failed)
			return fail_in("strings", "repeat", err);
	}
	return check_read(reader, "strings", err);
}

static uint64_t largest_word(const struct pdx_saved_tables *tables,
			     const struct pdx_saved_column *column)
{
	if (column->kind == PDX_SAVED_TEXT)
		return pdx_strings_count(&tables->strings);
	return column->kind == PDX_SAVED_ROW ? pdx_saved_rows(tables, column->table) : column->most;
}

static enum pdx_status check_column(const struct pdx_saved_reader *reader, size_t index,
				    struct pdx_error *err)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(reader->next);
	const struct pdx_saved_column *column = &layout->columns[index];
	const uint64_t *words = reader->tables.words[reader->next].items;
	bool earlier_row = column->kind == PDX_SAVED_ROW && column->table == reader->next;
	uint64_t least = column->kind != PDX_SAVED_NUMBER && !column->optional;
	uint64_t most = largest_word(&reader->tables, column);
	size_t rows = pdx_saved_rows(&reader->tables, reader->next);

	for (size_t row = 0; row < rows; row++) {
		uint64_t word = words[row * layout->width + index];

		if (word < least || word > (earlier_row ? row : most))
			return pdx_fail_at(err, PDX_MALFORMED, PDX_SAVED_HEADER_SIZE,
					   "is damaged: row %s of its %s has the %s %s",
					   PDX_GROUPED(reader->rows_before + row + 1), layout->name,
					   column->name, PDX_GROUPED(word));
	}
	return PDX_OK;
}

static enum pdx_status check_end(struct pdx_saved_reader *reader, struct pdx_error *err)
{
	struct pdx_error ignored;

	if (pdx_bytes_left(&reader->body))
		return fail_in("body", "goes on after the last table", err);
	if (reader->decompressor && refill(&reader->body))
		reader->fault =
			pdx_decompressor_unused(reader->decompressor)
				? PDX_MALFORMED
				: pdx_decompressor_check_end(reader->decompressor, &ignored);
	return check_read(reader, "body", err);
}

enum pdx_status pdx_saved_read_block(struct pdx_saved_reader *reader, struct pdx_error *err)
{
	enum pdx_saved_table table = reader->next;
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);

	reader->tables.words[table].count = 0;
	if (!pdx_take_block(&reader->body, layout, reader->version, &reader->tables.words[table]))
		return pdx_fail_memory(err);
	PDX_TRY(check_read(reader, layout->name, err));
	for (size_t column = 0; column < layout->width; column++)
		PDX_TRY(check_column(reader, column, err));
	if (table == PDX_SAVED_FRAMES)
		PDX_TRY(pdx_saved_check_chains(&reader->tables, err));

	bool goes_on = table >= PDX_SAVED_COUNTS && reader->version > 1 &&
		       pdx_saved_rows(&reader->tables, table) == PDX_SAVED_BLOCK_ROWS;

	reader->rows_before = goes_on ? reader->rows_before + PDX_SAVED_BLOCK_ROWS : 0;
	reader->next += !goes_on;
	return reader->next == PDX_SAVED_TABLES ? check_end(reader, err) : PDX_OK;
}

static enum pdx_status take_header(struct header *header, const uint8_t *bytes, size_t size,
				   struct pdx_error *err)
{
	*header = (struct header){ 0 };
	memcpy(header, bytes, PDX_MIN(size, sizeof(*header)));
	if (memcmp(header->magic, PDX_SAVED_MAGIC, sizeof(header->magic)) != 0)
		return pdx_fail(err, PDX_UNSUPPORTED, "is not a saved profile");
	if (le32toh(header->version) > PDX_SAVED_VERSION)
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"is a saved profile of version %u, and this pdx reads up to version "
			"%d; use a newer pdx",
			le32toh(header->version), PDX_SAVED_VERSION);
	if (size < sizeof(*header) || size - sizeof(*header) < le64toh(header->stored_size))
		return pdx_fail_at(err, PDX_TRUNCATED, size,
				   "is cut short; copy it again, or run pdx batch again");
	size -= sizeof(*header);
	if (!header->version || size != le64toh(header->stored_size) ||
	    le32toh(header->checksum) != checksum(header, bytes + sizeof(*header), size))
		return pdx_fail_at(err, PDX_MALFORMED, CHECKSUM_AT,
				   "is damaged: its checksum does not match; copy it again, or run "
				   "pdx batch again");
	return PDX_OK;
}

static enum pdx_status open_body(struct pdx_saved_reader *reader, const uint8_t *stored,
				 size_t size, uint64_t body_size, struct pdx_error *err)
{
	if (body_size == size) {
		reader->body = (struct pdx_byte_source){ .next = stored, .end = stored + size };
		return PDX_OK;
	}
	if (!within_ratio(body_size, size))
		return fail_in("body", "claims a size that pdx never writes", err);
	PDX_TRY(pdx_decompressor_new(&reader->decompressor, PDX_CODEC_ZSTD, err));
	pdx_decompressor_feed(reader->decompressor, stored, size);
	reader->body = (struct pdx_byte_source){ .later = body_size, .refill = refill };
	reader->window = malloc(WINDOW_SIZE);
	return reader->window ? PDX_OK : pdx_fail_memory(err);
}

enum pdx_status pdx_saved_reader_open(struct pdx_saved_reader *reader, const uint8_t *bytes,
				      size_t size, enum pdx_saved_table until,
				      struct pdx_error *err)
{
	struct header header;

	PDX_TRY(take_header(&header, bytes, size, err));
	reader->version = le32toh(header.version);
	reader->stamp = le64toh(header.stamp);
	PDX_TRY(open_body(reader, bytes + sizeof(header), size - sizeof(header),
			  le64toh(header.body_size), err));
	PDX_TRY(take_strings(reader, err));
	while (reader->next < until)
		PDX_TRY(pdx_saved_read_block(reader, err));
	return PDX_OK;
}

void pdx_saved_reader_fini(struct pdx_saved_reader *reader)
{
	pdx_decompressor_free(reader->decompressor);
	free(reader->window);
	pdx_saved_tables_fini(&reader->tables);
}
