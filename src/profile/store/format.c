#include "profile/store/format.h"

#include <endian.h>
#include <zlib.h>
#include <zstd.h>

#include "base/decompress.h"
#include "base/number.h"

enum {
	CHECKSUM_AT = 12,
	CHECKED_FROM = 16,
	MOST_VARINT_SIZE = 10,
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

static void put_varint(struct pdx_out *out, uint64_t value)
{
	char *to = pdx_out_reserve(out, MOST_VARINT_SIZE);

	if (!to)
		return;
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to++ = (char)value;
	pdx_out_commit(out, to);
}

static uint64_t take_varint(struct pdx_cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = pdx_cursor_u8(cur);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cur->failed = true;
	return 0;
}

/* Differences of 0, -1, 1, -2 become 0, 1, 2, 3. */
static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

/* Column by column, and sorted keys as differences: long runs of small numbers compress well. */
static void put_table(struct pdx_out *out, const struct pdx_saved_tables *tables,
		      enum pdx_saved_table table)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);
	size_t rows = pdx_saved_rows(tables, table);

	put_varint(out, rows);
	for (size_t column = 0; column < layout->width; column++) {
		uint64_t previous = 0;

		for (size_t row = 0; row < rows; row++) {
			uint64_t word = tables->words[table].items[row * layout->width + column];

			put_varint(out, column < layout->keys ? zigzag(word - previous) : word);
			previous = word;
		}
	}
}

static void put_body(struct pdx_out *out, const struct pdx_saved_tables *tables)
{
	size_t count = pdx_strings_count(&tables->strings);

	put_varint(out, count);
	for (size_t i = 0; i < count; i++) {
		const char *text = pdx_strings_at(&tables->strings, i);

		pdx_out_bytes(out, text, pdx_interned_length(text) + 1);
	}
	for (enum pdx_saved_table table = 0; table < PDX_SAVED_TABLES; table++)
		put_table(out, tables, table);
}

static void put_file(struct pdx_out *out, uint64_t stamp, size_t body_size, const void *stored,
		     size_t stored_size)
{
	struct header header = { .version = htole32(PDX_SAVED_VERSION),
				 .stamp = htole64(stamp),
				 .body_size = htole64(body_size),
				 .stored_size = htole64(stored_size) };

	memcpy(header.magic, PDX_SAVED_MAGIC, sizeof(header.magic));
	header.checksum = htole32(checksum(&header, stored, stored_size));
	pdx_out_bytes(out, &header, sizeof(header));
	pdx_out_bytes(out, stored, stored_size);
}

/* A body may compress too well for the reader's limit. A frame that zstd skips makes up for it. */
static size_t pad_to_ratio(uint8_t *packed, size_t size, size_t body_size)
{
	if (within_ratio(body_size, size))
		return size;

	size_t padding = (body_size - ALLOWANCE) / MOST_RATIO + 1 - size;
	uint32_t frame[] = { htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t)padding) };

	memcpy(packed + size, frame, sizeof(frame));
	memset(packed + size + sizeof(frame), 0, padding);
	return size + sizeof(frame) + padding;
}

enum pdx_status pdx_saved_encode(const struct pdx_saved_tables *tables, uint64_t stamp,
				 struct pdx_out *out, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out body = pdx_out_to_memory();

	put_body(&body, tables);
	PDX_TRY(pdx_out_flush(&body, err));

	size_t room = ZSTD_compressBound(body.used);
	void *packed = malloc(room);
	size_t size =
		packed ? ZSTD_compress(packed, room, body.bytes, body.used, COMPRESSION_LEVEL) : 0;
	bool failed = !packed || ZSTD_isError(size);

	if (!failed && size < body.used)
		put_file(out, stamp, body.used, packed, pad_to_ratio(packed, size, body.used));
	else if (!failed)
		put_file(out, stamp, body.used, body.bytes, body.used);
	free(packed);
	return failed ? pdx_fail_memory(err) : pdx_out_flush(out, err);
}

static enum pdx_status fail_in(const char *part, const char *fault, struct pdx_error *err)
{
	return pdx_fail_at(err, PDX_MALFORMED, PDX_SAVED_HEADER_SIZE, "is damaged: its %s %s", part,
			   fault);
}

static enum pdx_status take_strings(struct pdx_cursor *cur, struct pdx_strings *strings,
				    struct pdx_error *err)
{
	uint64_t count = take_varint(cur);

	for (uint64_t i = 0; i < count && !cur->failed; i++) {
		const char *text = pdx_intern(strings, pdx_cursor_string(cur));

		if (!text)
			return pdx_fail_memory(err);
		if (pdx_interned_number(text) != i && !cur->failed)
			return fail_in("strings", "repeat", err);
	}
	return cur->failed ? fail_in("strings", "end early", err) : PDX_OK;
}

static uint64_t largest_word(const struct pdx_saved_tables *tables,
			     const struct pdx_saved_column *column)
{
	if (column->kind == PDX_SAVED_TEXT)
		return pdx_strings_count(&tables->strings);
	return column->kind == PDX_SAVED_ROW ? pdx_saved_rows(tables, column->table) : column->most;
}

static enum pdx_status take_column(struct pdx_cursor *cur, struct pdx_saved_tables *tables,
				   enum pdx_saved_table table, size_t index, struct pdx_error *err)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);
	const struct pdx_saved_column *column = &layout->columns[index];
	bool earlier_row = column->kind == PDX_SAVED_ROW && column->table == table;
	uint64_t least = column->kind != PDX_SAVED_NUMBER && !column->optional;
	uint64_t most = largest_word(tables, column), word = 0;
	size_t rows = pdx_saved_rows(tables, table);

	for (size_t row = 0; row < rows; row++) {
		uint64_t value = take_varint(cur);

		word = index < layout->keys ? word + unzigzag(value) : value;
		if (cur->failed)
			return fail_in(layout->name, "end early", err);
		if (word < least || word > (earlier_row ? row : most))
			return pdx_fail_at(err, PDX_MALFORMED, PDX_SAVED_HEADER_SIZE,
					   "is damaged: row %s of its %s has the %s %s",
					   PDX_GROUPED(row + 1), layout->name, column->name,
					   PDX_GROUPED(word));
		tables->words[table].items[row * layout->width + index] = word;
	}
	return PDX_OK;
}

static enum pdx_status take_table(struct pdx_cursor *cur, struct pdx_saved_tables *tables,
				  enum pdx_saved_table table, unsigned version,
				  struct pdx_error *err)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);
	size_t stored_width = 0;

	for (size_t column = 0; column < layout->width; column++)
		stored_width += layout->columns[column].since <= version;
	if (!stored_width)
		return PDX_OK;

	uint64_t rows = take_varint(cur);

	/* Each word takes at least a byte. */
	if (cur->failed || rows > cur->left / stored_width || rows >= UINT32_MAX)
		return fail_in(layout->name, "end early", err);
	if (!pdx_vec_reserve(&tables->words[table], rows * layout->width))
		return pdx_fail_memory(err);
	tables->words[table].count = rows * layout->width;
	memset(tables->words[table].items, 0, rows * layout->width * sizeof(uint64_t));
	for (size_t column = 0; column < layout->width; column++)
		if (layout->columns[column].since <= version)
			PDX_TRY(take_column(cur, tables, table, column, err));
	return PDX_OK;
}

static enum pdx_status take_body(const uint8_t *body, size_t size, unsigned version,
				 struct pdx_saved_tables *tables, struct pdx_error *err)
{
	struct pdx_cursor cur = pdx_cursor(body, size, 0);

	PDX_TRY(take_strings(&cur, &tables->strings, err));
	for (enum pdx_saved_table table = 0; table < PDX_SAVED_TABLES; table++)
		PDX_TRY(take_table(&cur, tables, table, version, err));
	if (cur.left)
		return fail_in("body", "goes on after the last table", err);
	return pdx_saved_check_chains(tables, err);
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

enum pdx_status pdx_saved_decode(struct pdx_saved_tables *tables, uint64_t *stamp,
				 const uint8_t *bytes, size_t size, struct pdx_error *err)
{
	struct header header;

	PDX_TRY(take_header(&header, bytes, size, err));
	*stamp = le64toh(header.stamp);
	bytes += sizeof(header);
	size -= sizeof(header);

	uint64_t body_size = le64toh(header.body_size);

	if (body_size == size)
		return take_body(bytes, size, le32toh(header.version), tables, err);
	if (body_size < size || !within_ratio(body_size, size))
		return fail_in("body", "claims a size that pdx never writes", err);

	uint8_t *body = malloc(body_size);
	enum pdx_status status =
		body ? pdx_decompress_exact(PDX_CODEC_ZSTD, bytes, size, body, body_size, err)
		     : pdx_fail_memory(err);

	if (status == PDX_OK)
		status = take_body(body, body_size, le32toh(header.version), tables, err);
	else if (status != PDX_NO_MEMORY)
		status = fail_in("body", "cannot be decompressed", err);
	free(body);
	return status;
}
