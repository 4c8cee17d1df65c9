/* The file header, the table of attrs, and the table of feature sections. */
#include <inttypes.h>

#include "capture/record_header.h"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	RECORDS_OFFSET_AT = 40,
	FEATURE_BITS_AT = 72,
	HEADER_SIZE = 104,
	SECTION_SIZE = 16,
	FEATURE_WORDS = PDX_FEATURE_LIMIT / 64,
};

struct section {
	uint64_t offset, size;
};

struct header {
	uint64_t attr_entry_size;
	struct section attrs, data;
	uint64_t features[FEATURE_WORDS];
};

static struct section read_section(struct pdx_cursor *cur)
{
	struct section section;

	section.offset = pdx_cursor_u64(cur);
	section.size = pdx_cursor_u64(cur);
	return section;
}

/* Everything from an offset on; empty if that is past the end. */
static struct pdx_cursor rest_of_file(const struct pdx_capture *capture, uint64_t offset)
{
	const struct pdx_data_file *file = &capture->files.items[0];
	size_t start = (size_t)PDX_MIN(offset, file->size);
	struct pdx_cursor cur = pdx_cursor(file->bytes + start, file->size - start, offset);

	cur.swap = capture->swap;
	return cur;
}

/* A failed cursor if the section is not all there. */
static struct pdx_cursor open_section(const struct pdx_capture *capture, struct section section)
{
	struct pdx_cursor rest = rest_of_file(capture, section.offset);

	return pdx_cursor_part(&rest, section.size);
}

static enum pdx_status check_whole(const struct pdx_cursor *cur, const char *what,
				   struct pdx_error *err)
{
	if (!cur->failed)
		return PDX_OK;
	return pdx_fail_at(
		err, PDX_TRUNCATED, cur->offset,
		"%s runs past the end of the file, which is cut short or damaged; copy or record it again",
		what);
}

static bool has_feature(const struct header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static void read_feature_bits(struct pdx_cursor *cur, bool big_endian, struct header *header)
{
	for (size_t i = 0; i < FEATURE_WORDS; i++)
		header->features[i] = pdx_cursor_u64(cur);

	/* The bits are in longs, so a 32-bit big-endian recorder leaves the halves exchanged. */
	if (big_endian && !has_feature(header, PDX_FEATURE_HOSTNAME) &&
	    has_feature(header, PDX_FEATURE_HOSTNAME + 32))
		for (size_t i = 0; i < FEATURE_WORDS; i++)
			header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static enum pdx_status read_attrs(struct pdx_capture *capture, const struct header *header,
				  struct pdx_error *err)
{
	struct pdx_cursor table = open_section(capture, header->attrs);
	uint64_t id_bytes = 0;

	if (header->attr_entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return pdx_fail_at(err, PDX_MALFORMED, PIPE_HEADER_SIZE,
				   "the header gives each event %" PRIu64
				   " bytes, too few for any perf; the file is damaged",
				   header->attr_entry_size);
	PDX_TRY(check_whole(&table, "the table of events", err));
	while (table.left >= header->attr_entry_size) {
		struct pdx_cursor attr =
			pdx_cursor_part(&table, header->attr_entry_size - SECTION_SIZE);
		struct pdx_cursor ids = open_section(capture, read_section(&table));

		PDX_TRY(check_whole(&ids, "an event's list of ids", err));
		id_bytes += ids.left;
		if (id_bytes > capture->files.items[0].size)
			return pdx_fail_at(err, PDX_MALFORMED, ids.offset,
					   "the events' lists of ids overlap; the file is damaged");
		PDX_TRY(pdx_event_add(capture, attr, ids, err));
	}
	return PDX_OK;
}

static void read_feature_table(struct pdx_capture *capture, const struct header *header,
			       uint64_t offset)
{
	struct pdx_cursor table = rest_of_file(capture, offset);
	unsigned lost = 0;

	for (unsigned feature = 0; feature < PDX_FEATURE_LIMIT; feature++) {
		if (!has_feature(header, feature))
			continue;

		struct pdx_cursor section = open_section(capture, read_section(&table));

		if (table.failed || section.failed)
			lost++;
		else
			capture->features[feature] = section;
	}
	if (lost)
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, FEATURES_MISSING,
			     .input = capture->files.items[0].name, .offset = offset,
			     .amount = lost);
}

/* Tells a finished capture without records from one whose recorder never wrote their size. */
static bool features_start_at(const struct pdx_capture *capture, uint64_t offset)
{
	struct pdx_cursor table = rest_of_file(capture, offset);
	struct section first = read_section(&table);

	return !table.failed && first.offset > offset &&
	       first.offset - offset <= PDX_FEATURE_LIMIT * SECTION_SIZE &&
	       !open_section(capture, first).failed;
}

static enum pdx_status locate_records(struct pdx_capture *capture, const struct header *header,
				      struct pdx_error *err)
{
	struct pdx_data_file *data = &capture->files.items[0];
	struct section records = header->data;

	if (records.offset > data->size || records.offset < PIPE_HEADER_SIZE)
		return pdx_fail_at(err, PDX_TRUNCATED, data->size,
				   "the records should start at 0x%" PRIx64
				   "; the file is cut short or damaged",
				   records.offset);
	data->start = records.offset;
	if (!records.size && !features_start_at(capture, records.offset)) {
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, CAPTURE_UNFINISHED,
			     .input = data->name);
	} else if (records.size > data->size - records.offset) {
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, CAPTURE_TRUNCATED,
			     .input = data->name, .offset = data->size,
			     .amount = records.size - (data->size - records.offset),
			     .total = records.size);
	} else {
		data->end = records.offset + records.size;
		read_feature_table(capture, header, data->end);
	}
	return PDX_OK;
}

enum pdx_status pdx_header_read(struct pdx_capture *capture, struct pdx_error *err)
{
	struct pdx_data_file *data = &capture->files.items[0];
	struct pdx_cursor cur = rest_of_file(capture, 0);
	struct header header = { 0 };

	/* The header's size is small, which tells the byte order under either magic. */
	pdx_cursor_take(&cur, 1, MAGIC_SIZE);

	uint64_t size = pdx_cursor_u64(&cur);

	PDX_TRY(check_whole(&cur, "the header", err));
	cur.swap = capture->swap = size > __builtin_bswap64(size);
	if (capture->swap)
		size = __builtin_bswap64(size);
	capture->info.big_endian = capture->swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	capture->info.pipe_mode = size == PIPE_HEADER_SIZE;
	data->start = PIPE_HEADER_SIZE;
	data->end = data->size;
	if (capture->info.pipe_mode)
		return PDX_OK;

	header.attr_entry_size = pdx_cursor_u64(&cur);
	header.attrs = read_section(&cur);
	header.data = read_section(&cur);
	read_section(&cur); /* event types, which perf has stopped using */
	if (size >= HEADER_SIZE)
		read_feature_bits(&cur, capture->info.big_endian, &header);
	PDX_TRY(check_whole(&cur, "the header", err));
	capture->info.stat = has_feature(&header, PDX_FEATURE_STAT);
	PDX_TRY(read_attrs(capture, &header, err));
	return locate_records(capture, &header, err);
}

bool pdx_capture_is_stat(const uint8_t *bytes, size_t size)
{
	if (size < HEADER_SIZE)
		return false;

	bool swap = pdx_load64(bytes + MAGIC_SIZE) > pdx_get64(bytes + MAGIC_SIZE, true);
	uint64_t header_size = pdx_get64(bytes + MAGIC_SIZE, swap);
	uint64_t at = header_size == PIPE_HEADER_SIZE ? PIPE_HEADER_SIZE
						      : pdx_get64(bytes + RECORDS_OFFSET_AT, swap);
	struct pdx_record_header header;

	if (header_size >= HEADER_SIZE &&
	    pdx_get64(bytes + FEATURE_BITS_AT, swap) >> PDX_FEATURE_STAT & 1)
		return true;
	for (; at < size && pdx_record_header_read(bytes + at, size - at, swap, &header) &&
	       !pdx_holds_events(header.type);
	     at += header.extent)
		if (header.type == PDX_RECORD_STAT_CONFIG)
			return true;
	return false;
}
