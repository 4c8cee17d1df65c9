#include "analysis/comm/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cursor.h"
#include "capture/sniff.h"

enum {
	MOST_STRING = 1 << 20,
	MOST_TUPLES = 1 << 26,
	MAGIC_SIZE = 8,
	READ_SIZE = 128 << 10,
	BUFFER_SIZE = MOST_STRING + READ_SIZE,
};

struct layout {
	const char *fields; /* n for a number, t for a text; NULL if there is no such type */
	unsigned tuple_size;
};

static const struct layout layouts[128] = {
	[PDX_PCS_START] = { "", 0 }, [PDX_PCS_STOP] = { "", 0 }, [PDX_PCS_END] = { "", 0 },
	['F'] = { "ntttn", 0 },	     ['A'] = { "nntn", 0 },	 ['E'] = { "nnnnn", 0 },
	['X'] = { "nnn", 0 },	     ['C'] = { "nnn", 4 },	 ['G'] = { "nnn", 0 },
	['I'] = { "nn", 0 },	     ['S'] = { "n", 2 },	 ['M'] = { "nnnnn", 0 },
	['N'] = { "nn", 0 },	     ['J'] = { "nnn", 0 },	 ['T'] = { "nnnn", 0 },
};

struct pdx_pcs_reader {
	int fd;
	struct pdx_decompressor *decompressor; /* NULL if the trace is not compressed */
	const char *codec_name;
	const char *path;
	struct pdx_diagnostics *diags;
	const uint8_t *next, *end;
	uint64_t end_offset;
	uint64_t records;
	bool measuring;
	PDX_VEC(char) texts[PDX_PCS_MOST_FIELDS];
	PDX_VEC(int64_t) tuples;
	uint8_t buffer[BUFFER_SIZE], compressed[READ_SIZE];
};

/* *size is 0 only at the end of the file. */
static enum pdx_status read_file(const struct pdx_pcs_reader *r, uint8_t *to, size_t room,
				 size_t *size, struct pdx_error *err)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(r->fd, to, room));

	*size = got > 0 ? (size_t)got : 0;
	return got < 0 ? pdx_fail_errno(err, r->path, "read") : PDX_OK;
}

/* Reads the first bytes, which tell whether the trace is compressed. */
static enum pdx_status start_reading(struct pdx_pcs_reader *r, struct pdx_error *err)
{
	static const char *const names[] = {
		[PDX_CODEC_GZIP] = "gzip", [PDX_CODEC_ZSTD] = "zstd", [PDX_CODEC_XZ] = "xz"
	};
	size_t held = 0;
	enum pdx_codec codec;

	for (size_t got = 1; got && held < MAGIC_SIZE; held += got)
		PDX_TRY(read_file(r, r->buffer + held, MAGIC_SIZE - held, &got, err));
	if (!pdx_kind_codec(pdx_sniff(r->buffer, held), &codec)) {
		r->end += held;
		r->end_offset = held;
		return PDX_OK;
	}
	r->codec_name = names[codec];
	PDX_TRY(pdx_decompressor_new(&r->decompressor, codec, err));
	pdx_decompressor_feed(r->decompressor, memcpy(r->compressed, r->buffer, held), held);
	return PDX_OK;
}

enum pdx_status pdx_pcs_open(struct pdx_pcs_reader **reader, const char *path,
			     struct pdx_diagnostics *diags, struct pdx_error *err)
{
	bool standard = pdx_equal(path, "-");
	struct pdx_pcs_reader *r = *reader = calloc(1, sizeof(*r));

	if (!r)
		return pdx_fail_memory(err);
	r->path = standard ? "standard input" : path;
	r->diags = diags;
	r->next = r->end = r->buffer;
	r->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return r->fd < 0 ? pdx_fail_errno(err, path, "open") : start_reading(r, err);
}

void pdx_pcs_close(struct pdx_pcs_reader *reader)
{
	if (!reader)
		return;
	if (reader->fd >= 0)
		close(reader->fd);
	pdx_decompressor_free(reader->decompressor);
	for (size_t i = 0; i < PDX_PCS_MOST_FIELDS; i++)
		pdx_vec_fini(&reader->texts[i]);
	pdx_vec_fini(&reader->tuples);
	free(reader);
}

static uint64_t position(const struct pdx_pcs_reader *r)
{
	return r->end_offset - (uint64_t)(r->end - r->next);
}

/* Reads up to READ_SIZE bytes of the trace. *size is 0 only at its end. */
static enum pdx_status read_more(struct pdx_pcs_reader *r, uint8_t *to, size_t *size,
				 struct pdx_error *err)
{
	if (!r->decompressor)
		return read_file(r, to, READ_SIZE, size, err);
	for (size_t got;;) {
		enum pdx_status status =
			pdx_decompressor_read(r->decompressor, to, READ_SIZE, size, err);

		if (status == PDX_MALFORMED)
			return pdx_fail(
				err, status,
				"the %s stream is damaged, so its records cannot be trusted; "
				"copy or record the trace again",
				r->codec_name);
		if (status != PDX_OK || *size)
			return status;
		if (pdx_decompressor_unused(r->decompressor)) {
			pdx_diagnose(r->diags, PDX_SEVERITY_WARNING, COMM_TRAILING_BYTES,
				     .input = r->path);
			return PDX_OK;
		}
		PDX_TRY(read_file(r, r->compressed, READ_SIZE, &got, err));
		if (!got)
			return PDX_OK;
		pdx_decompressor_feed(r->decompressor, r->compressed, got);
	}
}

static bool stream_is_cut(const struct pdx_pcs_reader *r)
{
	return r->decompressor &&
	       pdx_decompressor_check_end(r->decompressor, &(struct pdx_error){ 0 }) != PDX_OK;
}

/* Buffers at least `size` bytes. PDX_TRUNCATED, with err untouched, if the trace ends first. */
static enum pdx_status refill(struct pdx_pcs_reader *r, size_t size, struct pdx_error *err)
{
	size_t held = (size_t)(r->end - r->next);

	memmove(r->buffer, r->next, held);
	r->next = r->buffer;
	r->end = r->buffer + held;
	while (held < size) {
		size_t got;

		PDX_TRY(read_more(r, r->buffer + held, &got, err));
		if (!got)
			return PDX_TRUNCATED;
		held += got;
		r->end += got;
		r->end_offset += got;
	}
	return PDX_OK;
}

static inline enum pdx_status need(struct pdx_pcs_reader *r, size_t size, struct pdx_error *err)
{
	return PDX_LIKELY((size_t)(r->end - r->next) >= size) ? PDX_OK : refill(r, size, err);
}

static enum pdx_status refuse(const struct pdx_pcs_reader *r, const char *wanted,
			      struct pdx_error *err)
{
	return pdx_fail_at(err, PDX_MALFORMED, position(r),
			   "%s: byte 0x%02x stands where %s should",
			   r->records ? "damaged trace" : "not a PinComm trace", *r->next, wanted);
}

static inline enum pdx_status read_number(struct pdx_pcs_reader *r, int64_t *number,
					  struct pdx_error *err)
{
	PDX_TRY(need(r, 1, err));
	if (*r->next == 'i') {
		PDX_TRY(need(r, 5, err));
		*number = le32toh(pdx_load32(r->next + 1));
		r->next += 5;
	} else if (*r->next == 'l') {
		PDX_TRY(need(r, 9, err));
		*number = (int64_t)le64toh(pdx_load64(r->next + 1));
		r->next += 9;
	} else {
		return refuse(r, "a number", err);
	}
	return PDX_OK;
}

/* The text is borrowed from the buffer. */
static inline enum pdx_status read_text(struct pdx_pcs_reader *r, struct pdx_span *text,
					struct pdx_error *err)
{
	size_t size = 1, header = 1;

	PDX_TRY(need(r, 1, err));
	if (*r->next == 's') {
		header = 5;
		PDX_TRY(need(r, header, err));
		size = le32toh(pdx_load32(r->next + 1));
		if (size > MOST_STRING - header)
			return refuse(r, "a string of less than 1 MiB", err);
	} else if (*r->next != 'c') {
		return refuse(r, "a string", err);
	}
	PDX_TRY(need(r, header + size, err));
	text->start = (const char *)r->next + header;
	text->end = text->start + strnlen(text->start, size);
	r->next += header + size;
	return PDX_OK;
}

static inline enum pdx_status read_mark(struct pdx_pcs_reader *r, uint8_t mark, const char *name,
					struct pdx_error *err)
{
	PDX_TRY(need(r, 1, err));
	if (*r->next != mark)
		return refuse(r, name, err);
	r->next++;
	return PDX_OK;
}

static enum pdx_status read_type(struct pdx_pcs_reader *r, struct pdx_pcs_record *record,
				 struct pdx_error *err)
{
	static const char *const words[] = {
		[PDX_PCS_START] = "START", [PDX_PCS_STOP] = "STOP", [PDX_PCS_END] = "END"
	};
	struct pdx_span name = { 0 };

	PDX_TRY(read_text(r, &name, err));

	size_t length = pdx_span_length(name);

	record->type = length == 1 && *name.start >= 'A' ? *name.start & 0x7f : PDX_PCS_NONE;
	for (int type = PDX_PCS_START; length > 1 && type <= PDX_PCS_END; type++)
		if (length == strlen(words[type]) && !memcmp(name.start, words[type], length))
			record->type = type;
	if (layouts[record->type].fields)
		return PDX_OK;
	if (record->type == 'R' || record->type == 'W')
		return pdx_fail_at(err, PDX_UNSUPPORTED, record->offset,
				   "records of single accesses (%c) are not supported; "
				   "record with an unmodified PinComm",
				   record->type);
	return pdx_fail_at(err, PDX_MALFORMED, record->offset, "%s: unknown record type '%.*s'",
			   r->records ? "damaged trace" : "not a PinComm trace",
			   (int)PDX_MIN(length, 20), name.start);
}

static enum pdx_status keep_text(struct pdx_pcs_reader *r, struct pdx_pcs_record *record,
				 size_t field, struct pdx_error *err)
{
	struct pdx_span text = { 0 };

	PDX_TRY(read_text(r, &text, err));

	size_t length = pdx_span_length(text);

	if (!pdx_vec_reserve(&r->texts[field], length + 1))
		return pdx_fail_memory(err);
	*(char *)mempcpy(r->texts[field].items, text.start, length) = '\0';
	record->texts[field] = r->texts[field].items;
	return PDX_OK;
}

static enum pdx_status read_tuples(struct pdx_pcs_reader *r, struct pdx_pcs_record *record,
				   size_t size, struct pdx_error *err)
{
	for (;; record->tuple_count++) {
		PDX_TRY(need(r, 1, err));
		if (*r->next != '(')
			break;
		r->next++;
		if (record->tuple_count == MOST_TUPLES)
			return pdx_fail_at(err, PDX_TOO_LARGE, record->offset,
					   "a record has more than %d tuples", MOST_TUPLES);

		size_t first = record->tuple_count * size;

		if (!pdx_vec_reserve(&r->tuples, first + size))
			return pdx_fail_memory(err);
		for (size_t i = 0; i < size; i++)
			PDX_TRY(read_number(r, &r->tuples.items[first + i], err));
		PDX_TRY(read_mark(r, ')', "the end of a tuple", err));
	}
	record->tuples = r->tuples.items;
	return PDX_OK;
}

static enum pdx_status read_record(struct pdx_pcs_reader *r, struct pdx_pcs_record *record,
				   struct pdx_error *err)
{
	PDX_TRY(need(r, 1, err));
	if (*r->next == '\n' && r->records) {
		r->next++;
		record->type = PDX_PCS_NONE;
		return PDX_OK;
	}
	PDX_TRY(read_type(r, record, err));

	const struct layout *layout = &layouts[record->type];

	for (size_t i = 0; layout->fields[i]; i++)
		PDX_TRY(layout->fields[i] == 'n' ? read_number(r, &record->numbers[i], err)
						 : keep_text(r, record, i, err));
	if (layout->tuple_size)
		PDX_TRY(read_tuples(r, record, layout->tuple_size, err));
	return read_mark(r, '\n', "the end of a record", err);
}

static void diagnose_end_of_input(const struct pdx_pcs_reader *r, uint64_t record_offset)
{
	if (!r->end_offset)
		pdx_diagnose(r->diags, PDX_SEVERITY_LOSS, COMM_TRACE_EMPTY, .input = r->path);
	else if (record_offset < r->end_offset || stream_is_cut(r) || r->measuring)
		pdx_diagnose(r->diags, PDX_SEVERITY_LOSS, COMM_TRACE_TRUNCATED, .input = r->path,
			     .offset = record_offset, .amount = r->records);
}

/* Reads to the end of the file, since some damage shows only in the checksum there. */
static enum pdx_status skip_rest(struct pdx_pcs_reader *r, bool after_end, struct pdx_error *err)
{
	uint64_t start = position(r);
	enum pdx_status status;

	do
		r->next = r->end;
	while ((status = refill(r, 1, err)) == PDX_OK);
	if (status != PDX_TRUNCATED)
		return status;
	if (!after_end && start < r->end_offset)
		pdx_diagnose(r->diags, PDX_SEVERITY_LOSS, COMM_TRACE_ENDS_EARLY, .input = r->path,
			     .amount = r->end_offset - start);
	else if (stream_is_cut(r))
		pdx_diagnose(r->diags, PDX_SEVERITY_WARNING, COMM_CHECKSUM_MISSING,
			     .input = r->path);
	return PDX_OK;
}

enum pdx_status pdx_pcs_next(struct pdx_pcs_reader *reader, struct pdx_pcs_record *record,
			     struct pdx_error *err)
{
	record->offset = position(reader);
	record->tuple_count = 0;

	enum pdx_status status = read_record(reader, record, err);

	if (status == PDX_TRUNCATED) {
		diagnose_end_of_input(reader, record->offset);
		record->type = PDX_PCS_NONE;
		return PDX_OK;
	}
	PDX_TRY(status);
	if (record->type == PDX_PCS_START || record->type == PDX_PCS_STOP)
		reader->measuring = record->type == PDX_PCS_START;
	if (record->type == PDX_PCS_END || record->type == PDX_PCS_NONE) {
		status = skip_rest(reader, record->type == PDX_PCS_END, err);
		record->type = PDX_PCS_NONE;
	}
	reader->records++;
	return status;
}
