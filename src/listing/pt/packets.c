/* A dump of PT packets, laid out like that of `perf report -D`. */
#include <inttypes.h>

#include "listing/pt/listing.h"
#include "listing/pt/packet_text.h"
#include "output/json.h"
#include "pt/packet/scanner.h"

/* Padding joins the packet before it up to this size, and comes in lines of at most that. */
enum { PADDED_SIZE = 8, BYTE_COLUMNS = PDX_PT_LONGEST_PACKET };
enum { AUXTRACE_THREAD_AT = 28 };

struct dump {
	struct pdx_out *out;
	const struct pdx_filter *filter;
	bool json;
	bool bare; /* the trace has no thread of its own */
	const struct pdx_pt_stream *stream;
	struct pdx_out fields;
};

/* A packet with its padding, and the chunk that it starts in. */
struct line {
	struct pdx_pt_packet packet;
	const struct pdx_pt_chunk *chunk;
	char hex[2 * BYTE_COLUMNS + 1];
};

static void write_text(struct dump *dump, const struct line *line)
{
	uint64_t offset = line->packet.position - line->chunk->position;
	struct pdx_out *out = dump->out;
	size_t size = strlen(line->hex) / 2;

	pdx_out_string(out, ".  ");
	pdx_out_repeat(out, '0',
		       offset >> 32 ? 0 : (size_t)__builtin_clz((uint32_t)offset | 1) / 4);
	pdx_out_hex(out, offset);
	pdx_out_string(out, ": ");
	for (size_t i = 0; i < size; i++)
		pdx_out_bytes(out, (char[]){ ' ', line->hex[2 * i], line->hex[2 * i + 1] }, 3);
	pdx_out_repeat(out, ' ', 3 * (BYTE_COLUMNS - size) + 1);
	pdx_out_string(out, pdx_pt_packet_name(line->packet.kind));
	pdx_out_repeat(out, ' ', dump->fields.used > 0);
	pdx_out_bytes(out, dump->fields.bytes, dump->fields.used);
	pdx_out_char(out, '\n');
}

static void write_json(struct dump *dump, const struct line *line)
{
	const struct pdx_pt_packet *packet = &line->packet;
	struct pdx_json json = { .out = dump->out, .one_line = true };

	pdx_json_document(&json, "pt-packet");
	if (dump->stream->cpu != PDX_NO_ID)
		pdx_json_signed(&json, "cpu", dump->stream->cpu);
	else if (dump->stream->tid != PDX_NO_ID && !dump->bare)
		pdx_json_signed(&json, "tid", dump->stream->tid);
	pdx_json_count(&json, "offset",
		       line->chunk->offset + packet->position - line->chunk->position);
	pdx_json_string(&json, "bytes", line->hex);
	pdx_json_string(&json, "packet", pdx_pt_packet_name(packet->kind));
	pdx_json_string(&json, "fields", pdx_out_text(&dump->fields));
	if (packet->kind >= PDX_PT_TIP && packet->kind <= PDX_PT_FUP && packet->flag)
		pdx_json_address(&json, "ip", packet->ip);
	pdx_json_end_object(&json);
}

static void write_heading(struct dump *dump, const struct pdx_pt_chunk *chunk)
{
	const struct pdx_pt_stream *stream = dump->stream;

	if (dump->json)
		return;
	if (stream->cpu != PDX_NO_ID)
		pdx_out_printf(dump->out, "CPU %d: ", stream->cpu);
	else if (stream->tid != PDX_NO_ID && !dump->bare)
		pdx_out_printf(dump->out, "Thread %d: ", stream->tid);
	pdx_out_printf(dump->out, "%zu bytes of trace at offset 0x%" PRIx64 "%s\n",
		       chunk->size + chunk->padding, chunk->offset,
		       chunk->consecutive || chunk == stream->chunks.items ? "" : ", after a gap");
}

/* Takes a packet, and the padding that shares its line. */
static void read_line(struct pdx_pt_scanner *scanner, struct line *line)
{
	const struct pdx_pt_chunk *chunk = scanner->chunk;
	const uint8_t *byte = scanner->next;
	char *hex = line->hex;

	line->chunk = chunk;
	pdx_pt_scan(scanner, &line->packet);
	for (size_t i = 0; i < line->packet.size; i++, byte++) {
		while (byte == chunk->bytes + chunk->size)
			byte = (++chunk)->bytes;
		hex = pdx_put_hex_bytes(hex, byte, 1);
	}
	for (size_t size = line->packet.size;
	     size < PADDED_SIZE && line->packet.kind != PDX_PT_BAD &&
	     scanner->next < scanner->end && !*scanner->next;
	     size++, scanner->next++)
		hex = mempcpy(hex, "00", 2);
	*hex = '\0';
}

/* Writes the packets that start in a chunk. The scanner has read those before it. */
static void dump_chunk(struct dump *dump, struct pdx_pt_scanner *scanner,
		       const struct pdx_pt_chunk *chunk)
{
	struct line line;

	write_heading(dump, chunk);
	if (scanner->chunk < chunk) {
		uint64_t last_ip = scanner->last_ip;
		unsigned item_size = chunk->consecutive ? scanner->item_size : 0;

		*scanner = pdx_pt_scanner(dump->stream,
					  (size_t)(chunk - dump->stream->chunks.items), 0);
		scanner->last_ip = last_ip;
		scanner->item_size = item_size;
	}
	while (scanner->chunk == chunk && scanner->next < scanner->end && !dump->out->failure) {
		read_line(scanner, &line);
		dump->fields.used = 0;
		pdx_pt_write_packet_fields(&dump->fields, &line.packet);
		(dump->json ? write_json : write_text)(dump, &line);
	}
}

static bool selected(const struct dump *dump, const struct pdx_pt_stream *stream)
{
	return pdx_filter_cpu(dump->filter, stream->cpu) &&
	       pdx_ranges_contain(&dump->filter->tids, (uint64_t)stream->tid);
}

/* A chunk, and how far its stream has been read. */
struct piece {
	const struct pdx_pt_chunk *chunk;
	const struct pdx_pt_stream *stream;
	struct pdx_pt_scanner *scanner;
	uint64_t rank; /* its offset in the file, but never below that of the chunk before it */
};

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *left = a, *right = b;

	if (left->rank != right->rank)
		return PDX_COMPARE(left->rank, right->rank);
	return left->stream != right->stream ? PDX_COMPARE(left->stream, right->stream)
					     : PDX_COMPARE(left->chunk, right->chunk);
}

/* In the order of the file, with packets joined where a record ends inside one. */
static enum pdx_status dump_streams(struct dump *dump, const struct pdx_pt_trace *trace,
				    struct pdx_error *err)
{
	struct pdx_pt_scanner *scanners = calloc(trace->streams.count + 1, sizeof(*scanners));
	PDX_VEC(struct piece) pieces = { 0 };
	bool complete = scanners;

	pdx_vec_each (stream, &trace->streams) {
		if (!complete || !selected(dump, stream))
			continue;

		struct piece piece = { NULL, stream, &scanners[stream - trace->streams.items], 0 };

		*piece.scanner = pdx_pt_scanner(stream, 0, 0);
		pdx_vec_each (chunk, &stream->chunks) {
			piece.chunk = chunk;
			piece.rank = PDX_MAX(piece.rank, chunk->offset);
			complete = complete && pdx_vec_push(&pieces, piece);
		}
	}
	pdx_vec_sort(&pieces, compare_pieces);
	for (size_t i = 0; complete && i < pieces.count; i++) {
		dump->stream = pieces.items[i].stream;
		dump_chunk(dump, pieces.items[i].scanner, pieces.items[i].chunk);
	}
	pdx_vec_fini(&pieces);
	free(scanners);
	return complete ? PDX_OK : pdx_fail_memory(err);
}

/* Snapshots overlap, and the streams hold each byte only once. A dump shows them as recorded. */
static enum pdx_status dump_snapshot(void *context, const struct pdx_record *record,
				     struct pdx_error *err)
{
	struct dump *dump = context;
	struct pdx_cursor data = record->payload, body = record->body;
	struct pdx_pt_stream stream = { .cpu = record->cpu, .tid = record->tid };

	(void)err;
	if (record->type == PERF_RECORD_SAMPLE) {
		data = record->parts.aux;
		stream.cpu = record->buffer_cpu;
	} else if (record->type == PDX_RECORD_AUXTRACE) {
		pdx_cursor_take(&body, 1, AUXTRACE_THREAD_AT);
		stream.tid = (int32_t)pdx_cursor_u32(&body);
		stream.cpu = (int32_t)pdx_cursor_u32(&body);
	} else {
		return PDX_OK;
	}
	if (!data.left || !selected(dump, &stream))
		return PDX_OK;

	struct pdx_pt_chunk chunk = { .bytes = data.next,
				      .size = data.left,
				      .offset = data.offset };

	stream.chunks.items = &chunk;
	stream.chunks.count = 1;

	struct pdx_pt_scanner scanner = pdx_pt_scanner(&stream, 0, 0);

	dump->stream = &stream;
	dump_chunk(dump, &scanner, &chunk);
	dump->stream = NULL;
	return PDX_OK;
}

static bool holds_snapshots(const struct pdx_pt_trace *trace)
{
	pdx_vec_each (stream, &trace->streams)
		if (stream->chunks.items[0].sample_tid != PDX_NO_ID)
			return true;
	return trace->config.snapshot;
}

enum pdx_status pdx_write_pt_packets(struct pdx_out *out, struct pdx_recording *recording,
				     const struct pdx_pt_listing *listing, struct pdx_error *err)
{
	PDX_TRY(pdx_recording_need_trace(recording, listing->filter, err));

	struct dump dump = { .out = out,
			     .filter = listing->filter,
			     .json = listing->json,
			     .bare = !recording->trace.config.event,
			     .fields = pdx_out_to_memory() };
	enum pdx_status status = holds_snapshots(&recording->trace)
					 ? pdx_recording_read(recording, dump_snapshot, &dump, err)
					 : dump_streams(&dump, &recording->trace, err);

	if (status == PDX_OK)
		status = pdx_out_flush(&dump.fields, err);
	pdx_out_fini(&dump.fields);
	return status;
}
