/* Intel PT packets (Intel SDM vol. 3, "Intel Processor Trace"), one at a time and without state. */
#ifndef PDX_PT_PACKET_PACKET_H
#define PDX_PT_PACKET_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PDX_PT_PSB_SIZE = 16, PDX_PT_LONGEST_PACKET = 16 };

/* Beside each kind: what `payload` holds, then `detail`, then what `flag` means. */
enum pdx_pt_packet_kind {
	PDX_PT_PAD,
	PDX_PT_TNT, /* the outcomes, the first in the highest bit; their number */
	/* These four: the IP bytes as sent; the IPBytes field; `ip` is valid. */
	PDX_PT_TIP,
	PDX_PT_TIP_PGE,
	PDX_PT_TIP_PGD,
	PDX_PT_FUP,
	PDX_PT_MODE_EXEC, /* the mode bits; 16, 32 or 64; interrupts are enabled */
	PDX_PT_MODE_TSX,  /* PDX_PT_TSX_* */
	PDX_PT_PIP,	  /* CR3; -; a guest runs */
	PDX_PT_VMCS,	  /* its address */
	PDX_PT_TSC,	  /* the low 56 bits */
	PDX_PT_TMA,	  /* CTC; the fast counter; both are corrupt */
	PDX_PT_MTC,	  /* 8 bits of CTC */
	PDX_PT_CYC,	  /* cycles */
	PDX_PT_CBR,	  /* both bytes; the ratio */
	PDX_PT_PSB,
	PDX_PT_PSBEND,
	PDX_PT_OVF,
	PDX_PT_TRACE_STOP,
	PDX_PT_MNT,    /* its 8 bytes */
	PDX_PT_PTW,    /* the value; its size in bytes; a FUP follows */
	PDX_PT_EXSTOP, /* -; -; a FUP follows */
	PDX_PT_MWAIT,  /* its 8 bytes */
	PDX_PT_PWRE,   /* its 2 bytes */
	PDX_PT_PWRX,   /* its 5 bytes */
	PDX_PT_BBP,    /* the type of block; the size of its items */
	PDX_PT_BIP,    /* the value; its id */
	PDX_PT_BEP,    /* -; -; a FUP follows */
	PDX_PT_CFE,    /* the vector; the type; a FUP follows */
	PDX_PT_EVD,    /* the value; the type */
	PDX_PT_TRIG,   /* the bytes after the opcode; -; a FUP follows */

	PDX_PT_BAD, /* a byte that starts no packet */
	PDX_PT_CUT, /* the bytes end inside a packet */
	PDX_PT_GAP, /* from a scanner: trace is missing here, so decoding restarts at a PSB */
	PDX_PT_END, /* from a scanner: the stream is over */
};

/* First bytes. An IP packet has its opcode under the mask, and its IPBytes field above that. */
enum {
	PDX_PT_OPCODE_MTC = 0x59,
	PDX_PT_OPCODE_MODE = 0x99,
	PDX_PT_IP_OPCODE_MASK = 0x1f,
	PDX_PT_OPCODE_TIP = 0x0d,
	PDX_PT_OPCODE_TIP_PGE = 0x11,
	PDX_PT_OPCODE_TIP_PGD = 0x01,
	PDX_PT_OPCODE_FUP = 0x1d,
};

enum { PDX_PT_TSX_INSIDE = 1, PDX_PT_TSX_ABORT = 2 };

struct pdx_pt_packet {
	enum pdx_pt_packet_kind kind;
	uint8_t size;
	bool flag;
	uint16_t detail;
	uint64_t payload;
	uint64_t ip;	   /* from a scanner: the whole address */
	uint64_t position; /* from a scanner: as in struct pdx_pt_chunk */
};

/* size is above 0. item_size is that of the open PEBS block, or 0: there BIP looks like TNT. */
void pdx_pt_packet_decode(const uint8_t *bytes, size_t size, unsigned item_size,
			  struct pdx_pt_packet *packet);

/* The item size after this packet. */
unsigned pdx_pt_item_size_after(const struct pdx_pt_packet *packet, unsigned item_size);

/* The address that an IP packet means, given the one before it. form is its IPBytes field. */
static inline uint64_t pdx_pt_expand_ip(unsigned form, uint64_t payload, uint64_t last_ip)
{
	switch (form) {
	case 1:
		return last_ip >> 16 << 16 | payload;
	case 2:
		return last_ip >> 32 << 32 | payload;
	case 3:
		return (uint64_t)((int64_t)(payload << 16) >> 16);
	case 4:
		return last_ip >> 48 << 48 | payload;
	default:
		return payload;
	}
}

/* The first whole PSB, or NULL. */
const uint8_t *pdx_pt_find_psb(const uint8_t *bytes, size_t size);

#endif
