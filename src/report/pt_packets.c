/* A dump of PT packets, in the words of `perf report -D`. */
#include <inttypes.h>

#include "base/number.h"
#include "pt/scanner.h"
#include "report/pt_listing.h"
#include "report/pt_words.h"
#include "table/json.h"

/* Padding joins the packet before it up to this size, and comes in lines of at most that. */
enum { PADDED_SIZE = 8, BYTE_COLUMNS = PDX_PT_LONGEST_PACKET };

static const char *const names[] = {
	[PDX_PT_PAD] = "PAD",
	[PDX_PT_TNT] = "TNT",
	[PDX_PT_TIP] = "TIP",
	[PDX_PT_TIP_PGE] = "TIP.PGE",
	[PDX_PT_TIP_PGD] = "TIP.PGD",
	[PDX_PT_FUP] = "FUP",
	[PDX_PT_MODE_EXEC] = "MODE.Exec",
	[PDX_PT_MODE_TSX] = "MODE.TSX",
	[PDX_PT_PIP] = "PIP",
	[PDX_PT_VMCS] = "VMCS",
	[PDX_PT_TSC] = "TSC",
	[PDX_PT_TMA] = "TMA",
	[PDX_PT_MTC] = "MTC",
	[PDX_PT_CYC] = "CYC",
	[PDX_PT_CBR] = "CBR",
	[PDX_PT_PSB] = "PSB",
	[PDX_PT_PSBEND] = "PSBEND",
	[PDX_PT_OVF] = "OVF",
	[PDX_PT_TRACE_STOP] = "TraceSTOP",
	[PDX_PT_MNT] = "MNT",
	[PDX_PT_PTW] = "PTWRITE",
	[PDX_PT_EXSTOP] = "EXSTOP",
	[PDX_PT_MWAIT] = "MWAIT",
	[PDX_PT_PWRE] = "PWRE",
	[PDX_PT_PWRX] = "PWRX",
	[PDX_PT_BBP] = "BBP",
	[PDX_PT_BIP] = "BIP",
	[PDX_PT_BEP] = "BEP",
	[PDX_PT_CFE] = "CFE",
	[PDX_PT_EVD] = "EVD",
	[PDX_PT_TRIG] = "TRIG",
	[PDX_PT_BAD] = "Bad packet!",
	[PDX_PT_CUT] = "Cut packet!",
};

static void write_value(struct pdx_out *out, const char *before, uint64_t value)
{
	pdx_out_string(out, before);
	pdx_out_string(out, "0x");
	pdx_out_hex(out, value);
}

static void write_outcomes(struct pdx_out *out, const struct pdx_pt_packet *packet)
{
	for (unsigned i = packet->detail; i--;)
		pdx_out_char(out, packet->payload >> i & 1 ? 'T' : 'N');
	pdx_out_string(out, " (");
	pdx_out_decimal(out, packet->detail);
	pdx_out_char(out, ')');
}

static void write_power(struct pdx_out *out, const struct pdx_pt_packet *packet)
{
	struct pdx_pt_power power = pdx_pt_power(packet->payload);

	write_value(out, "", packet->payload);
	if (packet->kind == PDX_PT_MWAIT)
		pdx_out_printf(out, " Hints 0x%x Extensions 0x%x", power.hints, power.extensions);
	else if (packet->kind == PDX_PT_PWRE)
		pdx_out_printf(out, " HW:%d CState:%u Sub-CState:%u", power.by_hardware,
			       power.cstate, power.sub_cstate);
	else
		pdx_out_printf(out, " Last CState:%u Deepest CState:%u Wake Reason 0x%x",
			       power.last_cstate, power.deepest_cstate, power.wake_reason);
}

/* What follows the packet's name. */
static void write_fields(struct pdx_out *out, const struct pdx_pt_packet *packet)
{
	const char *ip_bit = packet->flag ? "IP:1" : "IP:0";
	uint64_t payload = packet->payload;

	switch (packet->kind) {
	case PDX_PT_TNT:
		write_outcomes(out, packet);
		break;
	case PDX_PT_TIP:
	case PDX_PT_TIP_PGE:
	case PDX_PT_TIP_PGD:
	case PDX_PT_FUP:
		if (packet->flag)
			write_value(out, "", payload);
		else
			pdx_out_string(out, "no ip");
		break;
	case PDX_PT_TSC:
	case PDX_PT_MTC:
	case PDX_PT_CYC:
	case PDX_PT_CBR:
	case PDX_PT_MNT:
		write_value(out, "", payload);
		break;
	case PDX_PT_VMCS:
		write_value(out, "", payload >> 12);
		break;
	case PDX_PT_TMA:
		write_value(out, "CTC ", payload);
		write_value(out, " FC ", packet->detail);
		break;
	case PDX_PT_MODE_EXEC:
		pdx_out_printf(out, "IF:%d %u", packet->flag, packet->detail);
		break;
	case PDX_PT_MODE_TSX:
		pdx_out_printf(out, "TXAbort:%d InTX:%d", !!(payload & PDX_PT_TSX_ABORT),
			       !!(payload & PDX_PT_TSX_INSIDE));
		break;
	case PDX_PT_PIP:
		pdx_out_printf(out, "0x%" PRIx64 " (NR=%d)", payload >> 5, packet->flag);
		break;
	case PDX_PT_PTW:
	case PDX_PT_TRIG:
		pdx_out_printf(out, "0x%" PRIx64 " %s", payload, ip_bit);
		break;
	case PDX_PT_EXSTOP:
	case PDX_PT_BEP:
		pdx_out_string(out, ip_bit);
		break;
	case PDX_PT_MWAIT:
	case PDX_PT_PWRE:
	case PDX_PT_PWRX:
		write_power(out, packet);
		break;
	case PDX_PT_BBP:
		pdx_out_printf(out, "SZ %u-byte Type 0x%" PRIx64, packet->detail, payload);
		break;
	case PDX_PT_BIP:
		pdx_out_printf(out, "ID 0x%02x Value 0x%" PRIx64, packet->detail, payload);
		break;
	case PDX_PT_CFE:
		pdx_out_printf(out, "%s Type 0x%02x Vector 0x%" PRIx64, ip_bit, packet->detail,
			       payload);
		break;
	case PDX_PT_EVD:
		pdx_out_printf(out, "Type 0x%02x Payload 0x%" PRIx64, packet->detail, payload);
		break;
	default:
		break;
	}
}

struct dump {
	struct pdx_out *out;
	bool json;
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
	pdx_out_string(out, names[line->packet.kind]);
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
	else if (dump->stream->tid != PDX_NO_ID)
		pdx_json_signed(&json, "tid", dump->stream->tid);
	pdx_json_count(&json, "position", packet->position);
	pdx_json_string(&json, "bytes", line->hex);
	pdx_json_string(&json, "packet", names[packet->kind]);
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
	else if (stream->tid != PDX_NO_ID)
		pdx_out_printf(dump->out, "Thread %d: ", stream->tid);
	pdx_out_printf(dump->out, "%zu bytes of trace at offset 0x%" PRIx64 "%s\n",
		       chunk->size + chunk->padding, chunk->offset,
		       chunk->consecutive || chunk == stream->chunks.items ? "" : ", after a gap");
}

/* Takes a packet and its padding. False at a gap or at the end. */
static bool read_line(struct pdx_pt_scanner *scanner, struct line *line)
{
	const uint8_t *byte = scanner->next;
	char *hex = line->hex;

	line->chunk = scanner->chunk;
	pdx_pt_scan(scanner, &line->packet);
	if (line->packet.kind >= PDX_PT_GAP)
		return false;

	const struct pdx_pt_chunk *chunk = line->chunk;
	size_t size = line->packet.size;

	for (size_t i = 0; i < size; i++, byte++) {
		while (byte == chunk->bytes + chunk->size)
			byte = (++chunk)->bytes;
		line->chunk = i ? line->chunk : chunk;
		*hex++ = "0123456789abcdef"[*byte >> 4];
		*hex++ = "0123456789abcdef"[*byte & 15];
	}
	for (; size < PADDED_SIZE && line->packet.kind != PDX_PT_BAD &&
	       scanner->next < scanner->end && !*scanner->next;
	     size++, scanner->next++)
		hex = mempcpy(hex, "00", 2);
	*hex = '\0';
	return true;
}

static void dump_stream(struct dump *dump)
{
	struct pdx_pt_scanner scanner = pdx_pt_scanner(dump->stream, 0, 0);
	const struct pdx_pt_chunk *headed = NULL;
	struct line line = { 0 };

	while (line.packet.kind != PDX_PT_END && !dump->out->failure) {
		if (!read_line(&scanner, &line))
			continue;
		if (line.chunk != headed)
			write_heading(dump, headed = line.chunk);
		dump->fields.used = 0;
		write_fields(&dump->fields, &line.packet);
		(dump->json ? write_json : write_text)(dump, &line);
	}
}

static bool selected(const struct pdx_filter *filter, const struct pdx_pt_stream *stream)
{
	return stream->chunks.count && pdx_filter_cpu(filter, stream->cpu) &&
	       pdx_ranges_contain(&filter->tids, (uint64_t)stream->tid);
}

enum pdx_status pdx_write_pt_packets(struct pdx_out *out, struct pdx_recording *recording,
				     const struct pdx_pt_listing *listing, struct pdx_error *err)
{
	struct dump dump = { .out = out, .json = listing->json, .fields = pdx_out_to_memory() };

	PDX_TRY(pdx_recording_need_trace(recording, listing->filter, err));
	pdx_vec_each (stream, &recording->trace.streams) {
		struct pdx_pt_stream shown = *stream;

		/* A bare trace has no thread of its own. */
		shown.tid = recording->trace.config.event ? stream->tid : PDX_NO_ID;
		dump.stream = &shown;
		if (selected(listing->filter, &shown))
			dump_stream(&dump);
	}

	enum pdx_status status = pdx_out_flush(&dump.fields, err);

	pdx_out_fini(&dump.fields);
	return status;
}
