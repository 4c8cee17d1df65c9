#include "analysis/comm/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/number.h"
#include "base/text.h"

enum {
	MOST_STRING = 1 << 20,
	MOST_TUPLES = 1 << 26,
	READ_SIZE = 128 << 10,
	BUFFER_SIZE = MOST_STRING + READ_SIZE,
};

struct shape {
	const char *fields; /* n for a number, t for a text; NULL if there is no such type */
	unsigned tuple_size;
};

static const struct shape shapes[128] = {
	[PDX_PCS_START] = { "", 0 }, [PDX_PCS_STOP] = { "", 0 }, [PDX_PCS_END] = { "", 0 },
	['F'] = { "ntttn", 0 },	     ['A'] = { "nntn", 0 },	 ['E'] = { "nnnnn", 0 },
	['X'] = { "nnn", 0 },	     ['C'] = { "nnn", 4 },	 ['G'] = { "nnn", 0 },
	['I'] = { "nn", 0 },	     ['S'] = { "n", 2 },	 ['M'] = { "nnnnn", 0 },
	['N'] = { "nn", 0 },	     ['J'] = { "nnn", 0 },	 ['T'] = { "nnnn", 0 },
};

struct pdx_pcs_reader {
	gzFile file;
	const char *path;
	struct pdx_diagnostics *diags;
	const uint8_t *next, *end;
	uint64_t end_offset;
	uint64_t records;
	bool measuring;
	PDX_VEC(char) texts[PDX_PCS_MOST_FIELDS];
	PDX_VEC(int64_t) tuples;
	uint8_t buffer[BUFFER_SIZE];
};

enum pdx_status pdx_pcs_open(struct pdx_pcs_reader **reader, const char *path,
			     struct pdx_diagnostics *diags, struct pdx_error *err)
{
	bool standard = pdx_equal(path, "-");
	int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	*reader = NULL;
	if (fd < 0)
		return pdx_fail_errno(err, path, "open");

	struct pdx_pcs_reader *r = calloc(1, sizeof(*r));

	if (!r || !(r->file = gzdopen(fd, "rb"))) {
		close(fd);
		free(r);
		return pdx_fail_memory(err);
	}
	gzbuffer(r->file, READ_SIZE / 2);
	r->path = standard ? "standard input" : path;
	r->diags = diags;
	r->next = r->end = r->buffer;
	*reader = r;
	return PDX_OK;
}

void pdx_pcs_close(struct pdx_pcs_reader *reader)
{
	if (!reader)
		return;
	gzclose(reader->file);
	for (size_t i = 0; i < PDX_PCS_MOST_FIELDS; i++)
		pdx_vec_fini(&reader->texts[i]);
	pdx_vec_fini(&reader->tuples);
	free(reader);
}

static uint64_t position(const struct pdx_pcs_reader *r)
{
	return r->end_offset - (uint64_t)(r->end - r->next);
}

static int zlib_status(const struct pdx_pcs_reader *r)
{
	int code;

	gzerror(r->file, &code);
	return code;
}

static enum pdx_status fail_to_read(const struct pdx_pcs_reader *r, struct pdx_error *err)
{
	if (zlib_status(r) == Z_ERRNO)
		return pdx_fail_errno(err, r->path, "read");
	if (zlib_status(r) == Z_MEM_ERROR)
		return pdx_fail_memory(err);
	return pdx_fail(err, PDX_MALFORMED,
			"the gzip stream is damaged, so its records cannot be trusted; "
			"copy or record the trace again");
}

/* PDX_TRUNCATED, with err untouched, if the input ends first. */
static enum pdx_status refill(struct pdx_pcs_reader *r, size_t size, struct pdx_error *err)
{
	size_t held = (size_t)(r->end - r->next);

	memmove(r->buffer, r->next, held);
	r->next = r->buffer;
	r->end = r->buffer + held;
	while (held < size) {
		int got = gzread(r->file, r->buffer + held, READ_SIZE);

		if (got <= 0)
			return got ? fail_to_read(r, err) : PDX_TRUNCATED;
		held += (size_t)got;
		r->end += got;
		r->end_offset += (uint64_t)got;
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
	if (shapes[record->type].fields)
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

	const struct shape *shape = &shapes[record->type];

	for (size_t i = 0; shape->fields[i]; i++)
		PDX_TRY(shape->fields[i] == 'n' ? read_number(r, &record->numbers[i], err)
						: keep_text(r, record, i, err));
	if (shape->tuple_size)
		PDX_TRY(read_tuples(r, record, shape->tuple_size, err));
	return read_mark(r, '\n', "the end of a record", err);
}

static void note_end_of_input(const struct pdx_pcs_reader *r, uint64_t record_offset)
{
	if (!r->end_offset)
		pdx_note(r->diags, PDX_SEVERITY_LOSS, "%s: the trace is empty", r->path);
	else if (record_offset < r->end_offset || zlib_status(r) == Z_BUF_ERROR || r->measuring)
		pdx_note(r->diags, PDX_SEVERITY_LOSS,
			 "%s: the trace is cut short after %s whole record%s (%s bytes more were "
			 "left out); what the calls still open had read is missing",
			 r->path, PDX_GROUPED(r->records), pdx_plural(r->records),
			 PDX_GROUPED(r->end_offset - record_offset));
}

/* Reads on to the checksum, which comes last and alone shows some damage. */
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
		pdx_note(r->diags, PDX_SEVERITY_LOSS,
			 "%s: an empty record ends the trace; the %s bytes after it were left out",
			 r->path, PDX_GROUPED(r->end_offset - start));
	else if (zlib_status(r) == Z_BUF_ERROR)
		pdx_note(r->diags, PDX_SEVERITY_WARNING,
			 "%s: the file is cut short after its last record, so its checksum is lost",
			 r->path);
	return PDX_OK;
}

enum pdx_status pdx_pcs_next(struct pdx_pcs_reader *reader, struct pdx_pcs_record *record,
			     struct pdx_error *err)
{
	record->offset = position(reader);
	record->tuple_count = 0;

	enum pdx_status status = read_record(reader, record, err);

	if (status == PDX_TRUNCATED) {
		note_end_of_input(reader, record->offset);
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
