/* The container: header, attrs, compression and features. Records are in perf_writer_records.c. */
#include "support/perf_writer.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define MAGIC 0x32454c4946524550 /* "PERFILE2" */

enum {
	HEADER_SIZE = 104,
	PIPE_HEADER_SIZE = 16,
	RECORD_HEADER_SIZE = 8,
	AUXTRACE_SIZE = 48,
	FIRST_ID = 100,
	MAX_EVENTS = 64,
	MAX_COMPRESS_BYTES = 60000, /* so that the result fits a record, whatever the input */
	MISC_BUILD_ID_SIZE = 1 << 15,
};

struct event {
	char *name;
	struct perf_event_attr attr;
};

struct perf_writer {
	struct perf_writer_options options;
	char *path;
	FILE *file;
	uint64_t offset, attrs_offset, data_offset;
	bool begun;
	struct event events[MAX_EVENTS];
	unsigned event_count;
	struct blob record; /* reused for each one */
	struct blob plain;  /* records that wait to be compressed */
	struct blob *held;
	ZSTD_CCtx *zstd;
	struct blob aux_index;
	struct blob features[PERF_FEATURE_LIMIT];
	bool has_feature[PERF_FEATURE_LIMIT];
};

struct blob perf_writer_blob(const struct perf_writer *writer)
{
	return (struct blob){ .big_endian = writer->options.big_endian };
}

static void put(struct perf_writer *writer, const void *data, size_t size)
{
	if (size && !fwrite(data, size, 1, writer->file))
		err(1, "%s", writer->path);
	writer->offset += size;
}

static void put_and_free(struct perf_writer *writer, struct blob *blob)
{
	put(writer, blob->data, blob->size);
	blob_free(blob);
}

static void add_header(struct blob *blob, unsigned type, unsigned misc, size_t body_size)
{
	if (RECORD_HEADER_SIZE + body_size > UINT16_MAX)
		errx(1, "a record of type %u cannot hold %zu bytes", type, body_size);
	blob_int(blob, type, 4);
	blob_int(blob, misc, 2);
	blob_int(blob, RECORD_HEADER_SIZE + body_size, 2);
}

/* A big-endian compiler fills each byte from the top, and puts a field's high bit first. */
static void add_attr_flags(struct blob *blob, struct perf_event_attr attr)
{
	uint8_t flags[8];

	if (blob->big_endian)
		attr.precise_ip = attr.precise_ip >> 1 | (attr.precise_ip & 1) << 1;
	memcpy(flags, (uint8_t *)&attr + offsetof(struct perf_event_attr, read_format) + 8, 8);
	for (size_t i = 0; i < sizeof(flags); i++) {
		unsigned mirrored = 0;

		for (unsigned bit = 0; bit < 8; bit++)
			mirrored |= (flags[i] >> bit & 1) << (7 - bit);
		blob_int(blob, blob->big_endian ? mirrored : flags[i], 1);
	}
}

static void add_attr(struct blob *blob, const struct perf_event_attr *attr, unsigned size)
{
	/* The size of each member; 0 stands for the flags. */
	static const uint8_t members[] = { 4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8,
					   8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8 };
	size_t start = blob->size;

	for (size_t i = 0; i < sizeof(members); i++) {
		uint64_t value = 0;

		memcpy(&value, (const uint8_t *)attr + (blob->size - start), members[i]);
		if (members[i])
			blob_int(blob, value, members[i]);
		else
			add_attr_flags(blob, *attr);
	}
	blob_add(blob, NULL, size);
	blob->size = start + size;
}

static void add_ids(const struct perf_writer *writer, struct blob *blob, unsigned event)
{
	for (unsigned buffer = 0; buffer < writer->options.buffers; buffer++)
		blob_int(blob, perf_writer_id(writer, event, buffer), 8);
}

static void put_feature_record(struct perf_writer *writer, unsigned feature)
{
	struct blob *body = &writer->features[feature];
	struct blob record = perf_writer_blob(writer);

	blob_align(body, 8);
	add_header(&record, PERF_TOOL_FEATURE, 0, 8 + body->size);
	blob_int(&record, feature, 8);
	blob_add(&record, body->data, body->size);
	put_and_free(writer, &record);
}

/* The section to fill, or `spare` if the caller has set that feature. */
static struct blob *default_feature(struct perf_writer *writer, unsigned feature,
				    struct blob *spare)
{
	if (writer->has_feature[feature])
		return spare;
	writer->has_feature[feature] = true;
	return &writer->features[feature];
}

static void add_default_features(struct perf_writer *writer)
{
	const struct perf_writer_options *options = &writer->options;
	struct blob spare = { 0 }, *blob;

	if (options->compress) {
		/* version, zstd, level, ratio, size of a ring buffer */
		const uint32_t fields[] = { 0, 1, 1, 4, 528384 };

		blob = default_feature(writer, PERF_FEATURE_COMPRESSED, &spare);
		for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
			blob_int(blob, fields[i], 4);
	}
	if (!options->bare) {
		perf_feature_string(default_feature(writer, PERF_FEATURE_HOSTNAME, &spare),
				    options->hostname ? options->hostname : "demo");
		perf_feature_string(default_feature(writer, PERF_FEATURE_ARCH, &spare),
				    options->arch ? options->arch : "x86_64");
		blob = default_feature(writer, PERF_FEATURE_NRCPUS, &spare);
		blob_int(blob, options->cpus, 4);
		blob_int(blob, options->cpus, 4);
		blob = default_feature(writer, PERF_FEATURE_EVENT_DESC, &spare);
		blob_int(blob, writer->event_count, 4);
		blob_int(blob, options->attr_size, 4);
		for (unsigned i = 0; i < writer->event_count; i++) {
			add_attr(blob, &writer->events[i].attr, options->attr_size);
			blob_int(blob, options->buffers, 4);
			perf_feature_string(blob, writer->events[i].name);
			add_ids(writer, blob, i);
		}
	}
	blob_free(&spare);
}

static void begin_pipe(struct perf_writer *writer)
{
	const struct perf_writer_options *options = &writer->options;
	struct blob blob = perf_writer_blob(writer);

	blob_int(&blob, MAGIC, 8);
	blob_int(&blob, PIPE_HEADER_SIZE, 8);
	for (unsigned i = 0; i < writer->event_count; i++) {
		add_header(&blob, PERF_TOOL_ATTR, 0, options->attr_size + 8 * options->buffers);
		add_attr(&blob, &writer->events[i].attr, options->attr_size);
		add_ids(writer, &blob, i);
	}
	put_and_free(writer, &blob);
	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++)
		if (writer->has_feature[feature])
			put_feature_record(writer, feature);
}

static void begin_file(struct perf_writer *writer)
{
	struct blob blob = perf_writer_blob(writer);
	uint64_t ids_size = 8 * writer->options.buffers;

	blob_add(&blob, NULL, HEADER_SIZE);
	for (unsigned i = 0; i < writer->event_count; i++)
		add_ids(writer, &blob, i);
	writer->attrs_offset = blob.size;
	for (unsigned i = 0; i < writer->event_count; i++) {
		add_attr(&blob, &writer->events[i].attr, writer->options.attr_size);
		blob_int(&blob, HEADER_SIZE + i * ids_size, 8);
		blob_int(&blob, ids_size, 8);
	}
	writer->data_offset = blob.size;
	put_and_free(writer, &blob);
}

static void begin(struct perf_writer *writer)
{
	if (writer->begun)
		return;
	writer->begun = true;
	add_default_features(writer);
	if (writer->options.pipe)
		begin_pipe(writer);
	else
		begin_file(writer);
}

/* As perf does, this flushes one endless frame into each record. */
static void compress(struct perf_writer *writer, size_t size)
{
	bool sized = writer->options.compress == PERF_TOOL_COMPRESSED2;
	ZSTD_inBuffer in = { writer->plain.data, size, 0 };
	ZSTD_outBuffer out = { must_allocate(1, UINT16_MAX), UINT16_MAX, 0 };
	struct blob record = perf_writer_blob(writer);

	if (ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush))
		errx(1, "%s: cannot compress", writer->path);
	add_header(&record, writer->options.compress, 0,
		   sized ? 8 + (out.pos + 7) / 8 * 8 : out.pos);
	if (sized)
		blob_int(&record, out.pos, 8);
	blob_add(&record, out.dst, out.pos);
	if (sized)
		blob_align(&record, 8);
	put_and_free(writer, &record);
	blob_drop_front(&writer->plain, size);
	free(out.dst);
}

static void flush(struct perf_writer *writer)
{
	begin(writer);
	if (writer->plain.size)
		compress(writer, writer->plain.size);
}

void perf_writer_raw(struct perf_writer *writer, const void *data, size_t size)
{
	flush(writer);
	put(writer, data, size);
}

uint64_t perf_writer_offset(struct perf_writer *writer)
{
	flush(writer);
	return writer->offset;
}

static void add_sample_id(const struct perf_writer *writer, struct blob *blob,
			  const struct perf_origin *origin)
{
	const struct perf_event_attr *attr = perf_writer_attr(writer, origin->event);
	uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
	uint64_t id = perf_writer_id(writer, origin->event, origin->buffer);

	if (type & PERF_SAMPLE_TID) {
		blob_int(blob, (uint32_t)origin->pid, 4);
		blob_int(blob, (uint32_t)origin->tid, 4);
	}
	if (type & PERF_SAMPLE_TIME)
		blob_int(blob, origin->time, 8);
	if (type & PERF_SAMPLE_ID)
		blob_int(blob, id, 8);
	if (type & PERF_SAMPLE_STREAM_ID)
		blob_int(blob, id, 8);
	if (type & PERF_SAMPLE_CPU) {
		blob_int(blob, origin->cpu, 4);
		blob_int(blob, 0, 4);
	}
	if (type & PERF_SAMPLE_IDENTIFIER)
		blob_int(blob, id, 8);
}

static void put_kernel_records(struct perf_writer *writer, const void *data, size_t size)
{
	if (!writer->zstd) {
		perf_writer_raw(writer, data, size);
		return;
	}
	blob_add(&writer->plain, data, size);
	while (writer->plain.size >= writer->options.compress_bytes)
		compress(writer, writer->options.compress_bytes);
}

void perf_writer_hold(struct perf_writer *writer, struct blob *queue)
{
	writer->held = queue;
}

void perf_writer_release(struct perf_writer *writer, struct blob *queue)
{
	put_kernel_records(writer, queue->data, queue->size);
	queue->size = 0;
}

void perf_writer_record(struct perf_writer *writer, unsigned type, unsigned misc,
			const struct blob *body, const struct perf_origin *origin)
{
	struct blob *record = &writer->record;

	begin(writer);
	record->size = 0;
	blob_add(record, NULL, RECORD_HEADER_SIZE);
	if (body)
		blob_add(record, body->data, body->size);
	if (origin)
		add_sample_id(writer, record, origin);
	size_t size = record->size;

	record->size = 0;
	add_header(record, type, misc, size - RECORD_HEADER_SIZE);
	if (type >= PERF_TOOL_ATTR)
		perf_writer_raw(writer, record->data, size);
	else if (writer->held)
		blob_add(writer->held, record->data, size);
	else
		put_kernel_records(writer, record->data, size);
}

void perf_writer_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *piece)
{
	static const uint8_t zeros[8];
	struct blob body = perf_writer_blob(writer);
	size_t padding = -piece->trace.size & 7;

	blob_int(&writer->aux_index, perf_writer_offset(writer), 8);
	blob_int(&writer->aux_index, AUXTRACE_SIZE, 8);
	blob_int(&body, piece->trace.size + padding, 8);
	blob_int(&body, piece->offset, 8);
	blob_int(&body, piece->reference, 8);
	blob_int(&body, piece->buffer, 4);
	blob_int(&body, (uint32_t)piece->tid, 4);
	blob_int(&body, (uint32_t)piece->cpu, 4);
	blob_int(&body, 0, 4);
	perf_writer_record(writer, PERF_TOOL_AUXTRACE, 0, &body, NULL);
	put(writer, piece->trace.data, piece->trace.size);
	put(writer, zeros, padding);
	blob_free(&body);
}

void perf_feature_string(struct blob *blob, const char *text)
{
	blob_int(blob, (strlen(text) / 64 + 1) * 64, 4);
	blob_text(blob, text, 64);
}

void perf_writer_feature(struct perf_writer *writer, unsigned feature, const struct blob *body)
{
	writer->has_feature[feature] = true;
	writer->features[feature].size = 0;
	blob_add(&writer->features[feature], body->data, body->size);
	if (writer->options.pipe && writer->begun) {
		flush(writer);
		put_feature_record(writer, feature);
	}
}

void perf_writer_feature_text(struct perf_writer *writer, unsigned feature, const char *text)
{
	struct blob body = perf_writer_blob(writer);

	perf_feature_string(&body, text);
	perf_writer_feature(writer, feature, &body);
	blob_free(&body);
}

void perf_writer_build_id(struct perf_writer *writer, const char *path, const char *hex,
			  unsigned misc, int machine_pid)
{
	struct blob body = perf_writer_blob(writer);
	struct blob *section = &writer->features[PERF_FEATURE_BUILD_ID];

	blob_int(&body, (uint32_t)machine_pid, 4);
	blob_hex(&body, hex);
	size_t id_size = body.size - 4;

	blob_align(&body, 4 + 20);
	blob_int(&body, id_size, 1);
	blob_add(&body, NULL, 3);
	blob_text(&body, path, 64);
	if (writer->options.pipe) {
		blob_align(&body, 8);
		perf_writer_record(writer, PERF_TOOL_BUILD_ID, misc | MISC_BUILD_ID_SIZE, &body,
				   NULL);
	} else {
		writer->has_feature[PERF_FEATURE_BUILD_ID] = true;
		add_header(section, 0, misc | MISC_BUILD_ID_SIZE, body.size);
		blob_add(section, body.data, body.size);
	}
	blob_free(&body);
}

struct perf_event_attr perf_default_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
		.sample_id_all = 1,
	};
}

unsigned perf_writer_event(struct perf_writer *writer, const char *name,
			   const struct perf_event_attr *attr)
{
	if (writer->begun || writer->event_count == MAX_EVENTS)
		errx(1, "%s: too late, or no room, for the event %s", writer->path, name);
	struct event *event = &writer->events[writer->event_count];

	event->name = must_format("%s", name);
	event->attr = attr ? *attr : perf_default_attr();
	event->attr.size = writer->options.attr_size;
	return writer->event_count++;
}

const struct perf_event_attr *perf_writer_attr(const struct perf_writer *writer, unsigned event)
{
	if (event >= writer->event_count)
		errx(1, "%s: there is no event %u", writer->path, event);
	return &writer->events[event].attr;
}

uint64_t perf_writer_id(const struct perf_writer *writer, unsigned event, unsigned buffer)
{
	return FIRST_ID + (uint64_t)event * writer->options.buffers + buffer;
}

static void default_to(unsigned *option, unsigned value)
{
	if (!*option)
		*option = value;
}

struct perf_writer *perf_writer_open(const char *path, const struct perf_writer_options *options)
{
	struct perf_writer *writer = must_allocate(1, sizeof(*writer));

	if (options)
		writer->options = *options;
	default_to(&writer->options.attr_size, 128);
	default_to(&writer->options.buffers, 1);
	default_to(&writer->options.cpus, 1);
	default_to(&writer->options.compress_bytes, 32768);
	if (writer->options.compress_bytes > MAX_COMPRESS_BYTES)
		errx(1, "%s: compress_bytes is above %d", path, MAX_COMPRESS_BYTES);
	if (writer->options.compress && !(writer->zstd = ZSTD_createCCtx()))
		errx(1, "%s: cannot start zstd", path);
	writer->record = writer->aux_index = perf_writer_blob(writer);
	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++)
		writer->features[feature] = perf_writer_blob(writer);
	writer->path = must_format("%s", path);
	make_parents(path);
	writer->file = fopen(path, "wb");
	if (!writer->file)
		err(1, "%s", path);
	return writer;
}

static void put_features(struct perf_writer *writer)
{
	struct blob table = perf_writer_blob(writer);
	uint64_t offset = writer->offset;

	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++)
		offset += writer->has_feature[feature] ? 16 : 0;
	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++) {
		if (!writer->has_feature[feature])
			continue;
		blob_int(&table, offset, 8);
		blob_int(&table, writer->features[feature].size, 8);
		offset += writer->features[feature].size;
	}
	put_and_free(writer, &table);
	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++)
		put_and_free(writer, &writer->features[feature]);
}

static void end_file(struct perf_writer *writer)
{
	struct blob header = perf_writer_blob(writer);
	struct blob *index = &writer->features[PERF_FEATURE_AUXTRACE];
	uint64_t present[PERF_FEATURE_LIMIT / 64] = { 0 };

	if (writer->aux_index.size && !writer->options.bare) {
		writer->has_feature[PERF_FEATURE_AUXTRACE] = true;
		index->size = 0;
		blob_int(index, writer->aux_index.size / 16, 8);
		blob_add(index, writer->aux_index.data, writer->aux_index.size);
	}
	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++)
		present[feature / 64] |= (uint64_t)writer->has_feature[feature] << feature % 64;
	blob_int(&header, MAGIC, 8);
	blob_int(&header, HEADER_SIZE, 8);
	blob_int(&header, writer->options.attr_size + 16, 8);
	blob_int(&header, writer->attrs_offset, 8);
	blob_int(&header, writer->data_offset - writer->attrs_offset, 8);
	blob_int(&header, writer->data_offset, 8);
	blob_int(&header, writer->options.killed ? 0 : writer->offset - writer->data_offset, 8);
	blob_add(&header, NULL, 16);
	for (size_t i = 0; i < sizeof(present) / sizeof(*present); i++)
		blob_int(&header, present[i], 8);
	if (!writer->options.killed)
		put_features(writer);
	if (fseek(writer->file, 0, SEEK_SET))
		err(1, "%s", writer->path);
	put_and_free(writer, &header);
}

void perf_writer_close(struct perf_writer *writer)
{
	flush(writer);
	if (!writer->options.pipe)
		end_file(writer);
	if (fclose(writer->file))
		err(1, "%s", writer->path);
	for (unsigned i = 0; i < writer->event_count; i++)
		free(writer->events[i].name);
	for (unsigned feature = 0; feature < PERF_FEATURE_LIMIT; feature++)
		blob_free(&writer->features[feature]);
	blob_free(&writer->record);
	blob_free(&writer->plain);
	blob_free(&writer->aux_index);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->path);
	free(writer);
}
