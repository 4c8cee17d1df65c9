#include "pt/packet/scanner.h"

static void enter_chunk(struct pdx_pt_scanner *scanner, const struct pdx_pt_chunk *chunk)
{
	scanner->chunk = chunk;
	scanner->next = chunk->bytes;
	scanner->end = chunk->bytes + chunk->size;
}

struct pdx_pt_scanner pdx_pt_scanner(const struct pdx_pt_stream *stream, size_t chunk, size_t byte)
{
	struct pdx_pt_scanner scanner = { .last_chunk = pdx_vec_last(&stream->chunks) };

	enter_chunk(&scanner, &stream->chunks.items[chunk]);
	scanner.next += byte;
	return scanner;
}

static size_t left_in_chunk(const struct pdx_pt_scanner *scanner)
{
	return (size_t)(scanner->end - scanner->next);
}

static bool continues(const struct pdx_pt_scanner *scanner)
{
	return scanner->chunk != scanner->last_chunk && scanner->chunk[1].consecutive;
}

/* Copies what lies ahead, across consecutive chunks. Returns how much there was. */
static size_t gather(struct pdx_pt_scanner ahead, uint8_t *to, size_t wanted)
{
	for (size_t size = 0;; enter_chunk(&ahead, ahead.chunk + 1)) {
		size_t part = PDX_MIN(left_in_chunk(&ahead), wanted - size);

		memcpy(to + size, ahead.next, part);
		size += part;
		if (size == wanted || !continues(&ahead))
			return size;
	}
}

/* The bytes must be there. */
static void advance(struct pdx_pt_scanner *scanner, size_t size)
{
	while (size > left_in_chunk(scanner)) {
		size -= left_in_chunk(scanner);
		enter_chunk(scanner, scanner->chunk + 1);
	}
	scanner->next += size;
}

/* False at a gap or at the end, which the packet then describes. */
static bool reach_bytes(struct pdx_pt_scanner *scanner, struct pdx_pt_packet *packet)
{
	while (scanner->next == scanner->end) {
		bool last = scanner->chunk == scanner->last_chunk;

		if (!last)
			enter_chunk(scanner, scanner->chunk + 1);
		if (last || !scanner->chunk->consecutive) {
			*packet = (struct pdx_pt_packet){ .kind = last ? PDX_PT_END : PDX_PT_GAP,
							  .position = pdx_pt_scanner_position(
								  scanner) };
			scanner->item_size = 0;
			return false;
		}
	}
	return true;
}

void pdx_pt_scan(struct pdx_pt_scanner *scanner, struct pdx_pt_packet *packet)
{
	if (!reach_bytes(scanner, packet))
		return;
	pdx_pt_packet_decode(scanner->next, left_in_chunk(scanner), scanner->item_size, packet);
	if (PDX_UNLIKELY(packet->kind == PDX_PT_CUT)) {
		uint8_t joined[PDX_PT_LONGEST_PACKET];

		pdx_pt_packet_decode(joined, gather(*scanner, joined, sizeof(joined)),
				     scanner->item_size, packet);
	}
	packet->position = pdx_pt_scanner_position(scanner);
	advance(scanner, packet->size);

	if (PDX_UNLIKELY(scanner->item_size || packet->kind == PDX_PT_BBP))
		scanner->item_size = pdx_pt_item_size_after(packet, scanner->item_size);
	if (packet->kind == PDX_PT_PSB)
		scanner->last_ip = 0;
	if (packet->kind >= PDX_PT_TIP && packet->kind <= PDX_PT_FUP && packet->flag)
		packet->ip = scanner->last_ip =
			pdx_pt_expand_ip(packet->detail, packet->payload, scanner->last_ip);
}

/* How far ahead the first PSB that starts in this chunk is; SIZE_MAX if there is none. */
static size_t psb_in_chunk(const struct pdx_pt_scanner *scanner)
{
	const uint8_t *psb = pdx_pt_find_psb(scanner->next, left_in_chunk(scanner));
	struct pdx_pt_scanner tail = *scanner;
	uint8_t joined[3 * PDX_PT_PSB_SIZE];

	/* Near the end, only the next chunk shows where its pattern stops. */
	if (psb && scanner->end - psb >= PDX_PT_PSB_SIZE + 2)
		return (size_t)(psb - scanner->next);
	tail.next = tail.end - PDX_MIN(left_in_chunk(scanner), PDX_PT_PSB_SIZE + 1);
	psb = pdx_pt_find_psb(joined, gather(tail, joined, sizeof(joined)));
	return psb ? (size_t)(tail.next - scanner->next) + (size_t)(psb - joined) : SIZE_MAX;
}

uint64_t pdx_pt_skip_to_psb(struct pdx_pt_scanner *scanner)
{
	scanner->item_size = 0;
	for (uint64_t passed = 0;; enter_chunk(scanner, scanner->chunk + 1)) {
		size_t distance = psb_in_chunk(scanner);

		if (distance != SIZE_MAX) {
			advance(scanner, distance);
			return passed + distance;
		}
		passed += left_in_chunk(scanner);
		scanner->next = scanner->end;
		if (!continues(scanner))
			return passed;
	}
}

bool pdx_pt_psb_tells_mode(struct pdx_pt_scanner ahead)
{
	struct pdx_pt_packet packet;

	pdx_pt_scan(&ahead, &packet);
	do
		pdx_pt_scan(&ahead, &packet);
	while (packet.kind != PDX_PT_MODE_EXEC && packet.kind != PDX_PT_PSBEND &&
	       packet.kind != PDX_PT_PSB && packet.kind < PDX_PT_BAD);
	return packet.kind == PDX_PT_MODE_EXEC;
}
