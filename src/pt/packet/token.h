/* The packets that the fast paths take by themselves: short TNT, TIP, PAD, CYC and MTC. */
#ifndef PDX_PT_PACKET_TOKEN_H
#define PDX_PT_PACKET_TOKEN_H

#include "pt/packet/attribution.h"

/* A token names a packet that moves the flow: it is a short TNT packet's byte, or one of these. */
enum { PDX_PT_NO_TOKEN = 0, PDX_PT_TIP_TOKEN = 1 };

/* A packet is read whole without a test, so a fast path stays this far from the chunk's end. */
enum { PDX_PT_FAST_PATH_SLACK = 16 };

static inline bool pdx_pt_is_short_tnt(unsigned byte)
{
	return PDX_LIKELY(!(byte & 1)) && PDX_LIKELY(byte > 2);
}

static inline bool pdx_pt_is_tip(unsigned byte)
{
	return (byte & PDX_PT_IP_OPCODE_MASK) == PDX_PT_OPCODE_TIP;
}

static inline bool pdx_pt_is_token(unsigned byte)
{
	return (unsigned)pdx_pt_is_short_tnt(byte) | pdx_pt_is_tip(byte);
}

static inline bool pdx_pt_is_cyc(unsigned byte)
{
	return (byte & 3) == 3;
}

static inline bool pdx_pt_is_mtc(unsigned byte)
{
	return byte == PDX_PT_OPCODE_MTC;
}

/* A TNT token holds a stop bit, then the outcomes with the first on top, then a zero. */
static inline unsigned pdx_pt_outcome_count(unsigned token)
{
	return token > PDX_PT_TIP_TOKEN ? 30 - (unsigned)__builtin_clz(token) : 0;
}

/* The token of the lowest `count` outcomes. */
static inline unsigned pdx_pt_token(uint64_t outcomes, unsigned count)
{
	unsigned stop = 1U << count;

	return count ? (stop | ((unsigned)outcomes & (stop - 1))) << 1 : PDX_PT_NO_TOKEN;
}

static inline bool pdx_pt_first_outcome(unsigned token)
{
	return token >> pdx_pt_outcome_count(token) & 1;
}

static inline unsigned pdx_pt_later_outcomes(unsigned token)
{
	return pdx_pt_token(token >> 1, pdx_pt_outcome_count(token) - 1);
}

/* Returns the size of a TIP packet; 0 if it has no address, or crosses the kernel's edge. */
static inline size_t pdx_pt_read_tip(const uint8_t *bytes, uint64_t last_ip, uint64_t *ip)
{
	unsigned form = bytes[0] >> 5;
	uint64_t payload = pdx_load64(bytes + 1);

	if (PDX_LIKELY(form - 1 < 2)) {
		static const uint64_t masks[] = { 0, UINT16_MAX, UINT32_MAX };

		*ip = last_ip ^ ((last_ip ^ payload) & masks[form]);
		return 1 + 2 * form;
	}
	if (form != 3 && form != 4 && form != 6)
		return 0;
	*ip = pdx_pt_expand_ip(form, form == 6 ? payload : payload << 16 >> 16, last_ip);
	if (pdx_pt_in_kernel(*ip) != pdx_pt_in_kernel(last_ip))
		return 0;
	return form == 6 ? 9 : 7;
}

/* Returns the size of a CYC packet; 0 if that is above 2. */
static inline size_t pdx_pt_read_cyc(const uint8_t *bytes, unsigned *cycles)
{
	unsigned longer = bytes[0] >> 2 & 1, second = bytes[1] & -longer;

	*cycles = bytes[0] >> 3 | second << 4;
	return PDX_UNLIKELY(second & 1) ? 0 : 1 + longer;
}

/* PAD packets come several at a time. Returns how many start here, up to 7. */
static inline size_t pdx_pt_read_padding(const uint8_t *bytes)
{
	return (size_t)__builtin_ctzll(pdx_load64(bytes) | UINT64_C(1) << 56) / 8;
}

/* Returns the size of a CYC, MTC or PAD packet; 0 for any other, or one that `time` forbids. */
static inline size_t pdx_pt_pass_timing(const uint8_t *bytes, struct pdx_pt_passed_time *time)
{
	unsigned first = bytes[0];

	if (pdx_pt_is_cyc(first)) {
		unsigned cycles;
		size_t size = pdx_pt_read_cyc(bytes, &cycles);

		time->cycles += size ? cycles : 0;
		return size;
	}
	if (pdx_pt_is_mtc(first)) {
		int left = time->periods_left - (uint8_t)(bytes[1] - time->mtc - 1) - 1;

		if (left < 0)
			return 0;
		time->periods_left = left;
		time->mtc = bytes[1];
		time->mtc_passed = true;
		time->cycles = 0;
		return 2;
	}
	return first ? 0 : pdx_pt_read_padding(bytes);
}

#endif
