#include "pt/packet/packet.h"

#include <string.h>

enum { EXTENDED = 0x02, TSC = 0x19, TRIG = 0xd9 };
enum { LONGEST_CYC = 10 };

static const uint8_t psb[PDX_PT_PSB_SIZE] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
					      2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

/* The packets whose first byte is EXTENDED, by their second. */
static const struct {
	uint8_t kind, size, header_size;
} extended[256] = {
	[0x03] = { PDX_PT_CBR, 4, 2 },	  [0x12] = { PDX_PT_PTW, 6, 2 },
	[0x13] = { PDX_PT_CFE, 4, 3 },	  [0x22] = { PDX_PT_PWRE, 4, 2 },
	[0x23] = { PDX_PT_PSBEND, 2, 2 }, [0x32] = { PDX_PT_PTW, 10, 2 },
	[0x33] = { PDX_PT_BEP, 2, 2 },	  [0x43] = { PDX_PT_PIP, 8, 2 },
	[0x53] = { PDX_PT_EVD, 11, 3 },	  [0x62] = { PDX_PT_EXSTOP, 2, 2 },
	[0x63] = { PDX_PT_BBP, 3, 2 },	  [0x73] = { PDX_PT_TMA, 7, 2 },
	[0x82] = { PDX_PT_PSB, 16, 16 },  [0x83] = { PDX_PT_TRACE_STOP, 2, 2 },
	[0x92] = { PDX_PT_PTW, 6, 2 },	  [0xa2] = { PDX_PT_PWRX, 7, 2 },
	[0xa3] = { PDX_PT_TNT, 8, 2 },	  [0xb2] = { PDX_PT_PTW, 10, 2 },
	[0xb3] = { PDX_PT_BEP, 2, 2 },	  [0xc2] = { PDX_PT_MWAIT, 10, 2 },
	[0xc3] = { PDX_PT_MNT, 11, 3 },	  [0xc8] = { PDX_PT_VMCS, 7, 2 },
	[0xe2] = { PDX_PT_EXSTOP, 2, 2 }, [0xf3] = { PDX_PT_OVF, 2, 2 },
};

struct input {
	const uint8_t *bytes;
	size_t size;
};

static void reject(struct pdx_pt_packet *packet)
{
	*packet = (struct pdx_pt_packet){ .kind = PDX_PT_BAD, .size = 1 };
}

/* Takes a packet whose payload follows its header. False if the input ends inside it. */
static bool take(struct input in, enum pdx_pt_packet_kind kind, size_t size, size_t header_size,
		 struct pdx_pt_packet *packet)
{
	bool whole = size <= in.size;

	*packet = (struct pdx_pt_packet){ .kind = whole ? kind : PDX_PT_CUT,
					  .size = (uint8_t)(whole ? size : in.size) };
	for (size_t i = size; whole && i > header_size; i--)
		packet->payload = packet->payload << 8 | in.bytes[i - 1];
	return whole;
}

/* The highest bit that is set marks where the outcomes start. */
static void strip_stop_bit(struct pdx_pt_packet *packet)
{
	if (!packet->payload) {
		reject(packet);
		return;
	}
	packet->detail = (uint16_t)(63 - __builtin_clzll(packet->payload));
	packet->payload ^= UINT64_C(1) << packet->detail;
}

static void unpack_extended(const uint8_t *bytes, struct pdx_pt_packet *packet)
{
	switch (packet->kind) {
	case PDX_PT_TNT:
		strip_stop_bit(packet);
		break;
	case PDX_PT_PSB:
		if (memcmp(bytes, psb, sizeof(psb)) != 0)
			reject(packet);
		break;
	case PDX_PT_MNT:
		if (bytes[2] != 0x88)
			reject(packet);
		break;
	case PDX_PT_PIP:
		packet->flag = packet->payload & 1;
		packet->payload = packet->payload >> 1 << 5;
		break;
	case PDX_PT_VMCS:
		packet->payload <<= 12;
		break;
	case PDX_PT_CBR:
		packet->detail = bytes[2];
		break;
	case PDX_PT_TMA:
		packet->detail = packet->payload >> 24 & 0x1ff;
		packet->payload &= 0xffff;
		break;
	case PDX_PT_PTW:
		packet->detail = (uint16_t)(packet->size - 2);
		packet->flag = bytes[1] >> 7;
		break;
	case PDX_PT_EXSTOP:
	case PDX_PT_BEP:
		packet->flag = bytes[1] >> 7;
		break;
	case PDX_PT_BBP:
		packet->detail = bytes[2] >> 7 ? 4 : 8;
		packet->payload &= 0x1f;
		break;
	case PDX_PT_CFE:
		packet->detail = bytes[2] & 0x1f;
		packet->flag = bytes[2] >> 7;
		break;
	case PDX_PT_EVD:
		packet->detail = bytes[2] & 0x3f;
		break;
	default:
		break;
	}
}

static void decode_extended(struct input in, struct pdx_pt_packet *packet)
{
	if (!take(in, PDX_PT_BAD, 2, 2, packet))
		return;

	uint8_t opcode = in.bytes[1];

	if (!extended[opcode].size)
		reject(packet);
	else if (take(in, extended[opcode].kind, extended[opcode].size,
		      extended[opcode].header_size, packet))
		unpack_extended(in.bytes, packet);
	/* Erratum SKZ84: in a guest, a TMA may be corrupt, and then has one byte too many. */
	if (packet->kind == PDX_PT_TMA && (in.bytes[4] || in.bytes[6] >> 1) &&
	    take(in, PDX_PT_TMA, packet->size + 1U, packet->size + 1U, packet))
		packet->flag = true;
}

static void decode_cyc(struct input in, struct pdx_pt_packet *packet)
{
	uint64_t cycles = in.bytes[0] >> 3;
	size_t size = 1;

	for (bool more = in.bytes[0] & 4; more && size <= in.size; size++) {
		if (size == LONGEST_CYC) {
			reject(packet);
			return;
		}
		if (size < in.size) {
			cycles |= (uint64_t)(in.bytes[size] >> 1) << (7 * size - 2);
			more = in.bytes[size] & 1;
		}
	}
	if (take(in, PDX_PT_CYC, size, size, packet))
		packet->payload = cycles;
}

static void decode_ip(struct input in, enum pdx_pt_packet_kind kind, struct pdx_pt_packet *packet)
{
	static const uint8_t sizes[8] = { 1, 3, 5, 7, 7, 0, 9, 0 };
	uint8_t form = in.bytes[0] >> 5;

	if (!sizes[form]) {
		reject(packet);
	} else if (take(in, kind, sizes[form], 1, packet)) {
		packet->detail = form;
		packet->flag = form != 0;
	}
}

static void decode_mode(struct input in, struct pdx_pt_packet *packet)
{
	static const uint8_t bits[4] = { 16, 64, 32, 0 };

	if (!take(in, PDX_PT_MODE_EXEC, 2, 1, packet))
		return;

	unsigned leaf = in.bytes[1] >> 5, mode = in.bytes[1] & 3;

	if (leaf > 1 || mode == 3) {
		reject(packet);
	} else if (leaf == 1) {
		packet->kind = PDX_PT_MODE_TSX;
		packet->payload = mode;
	} else {
		packet->detail = bits[mode];
		packet->flag = in.bytes[1] & 4;
	}
}

static void decode_trig(struct input in, struct pdx_pt_packet *packet)
{
	bool has_count = in.size > 1 && in.bytes[1] & 0x40;

	if (take(in, PDX_PT_TRIG, has_count ? 5 : 3, 1, packet))
		packet->flag = in.bytes[1] >> 7;
}

static void decode_odd(struct input in, struct pdx_pt_packet *packet)
{
	uint8_t first = in.bytes[0], opcode = first & PDX_PT_IP_OPCODE_MASK;

	if ((first & 3) == 3)
		decode_cyc(in, packet);
	else if (opcode == PDX_PT_OPCODE_TIP)
		decode_ip(in, PDX_PT_TIP, packet);
	else if (opcode == PDX_PT_OPCODE_TIP_PGE)
		decode_ip(in, PDX_PT_TIP_PGE, packet);
	else if (opcode == PDX_PT_OPCODE_TIP_PGD)
		decode_ip(in, PDX_PT_TIP_PGD, packet);
	else if (opcode == PDX_PT_OPCODE_FUP)
		decode_ip(in, PDX_PT_FUP, packet);
	else if (first == PDX_PT_OPCODE_MTC)
		take(in, PDX_PT_MTC, 2, 1, packet);
	else if (first == TSC)
		take(in, PDX_PT_TSC, 8, 1, packet);
	else if (first == PDX_PT_OPCODE_MODE)
		decode_mode(in, packet);
	else if (first == TRIG)
		decode_trig(in, packet);
	else
		reject(packet);
}

void pdx_pt_packet_decode(const uint8_t *bytes, size_t size, unsigned item_size,
			  struct pdx_pt_packet *packet)
{
	struct input in = { bytes, size };
	uint8_t first = bytes[0];

	if (first & 1) {
		decode_odd(in, packet);
	} else if (first == 0) {
		take(in, PDX_PT_PAD, 1, 1, packet);
	} else if (first == EXTENDED) {
		decode_extended(in, packet);
	} else if (item_size && (first & 7) == 4) {
		if (take(in, PDX_PT_BIP, 1 + item_size, 1, packet))
			packet->detail = first >> 3;
	} else {
		*packet = (struct pdx_pt_packet){ .kind = PDX_PT_TNT,
						  .size = 1,
						  .payload = first >> 1 };
		strip_stop_bit(packet);
	}
}

unsigned pdx_pt_item_size_after(const struct pdx_pt_packet *packet, unsigned item_size)
{
	switch (packet->kind) {
	case PDX_PT_BBP:
		return packet->detail;
	/* Only these can stand inside a block. */
	case PDX_PT_BIP:
	case PDX_PT_PAD:
	case PDX_PT_FUP:
	case PDX_PT_TSC:
	case PDX_PT_TMA:
	case PDX_PT_MTC:
	case PDX_PT_CYC:
	case PDX_PT_CBR:
	case PDX_PT_MNT:
	case PDX_PT_EXSTOP:
	case PDX_PT_PWRE:
	case PDX_PT_PWRX:
		return item_size;
	default:
		return 0;
	}
}

const uint8_t *pdx_pt_find_psb(const uint8_t *bytes, size_t size)
{
	const uint8_t *found = size ? memmem(bytes, size, psb, sizeof(psb)) : NULL;

	/* The packet before may end in the same two bytes; the one after cannot start with them. */
	while (found && (size_t)(found - bytes) + sizeof(psb) + 2 <= size &&
	       memcmp(found + sizeof(psb), psb, 2) == 0)
		found += 2;
	return found;
}
