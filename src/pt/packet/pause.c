#include "pt/packet/pause.h"

struct reader {
	const uint8_t *next, *limit;
	uint64_t last_ip;
	struct pdx_pt_passed_time time;
};

#define INLINED static inline __attribute__((always_inline))

/* False at the limit. */
INLINED bool pass_timing(struct reader *reader)
{
	while (reader->next < reader->limit) {
		size_t size = pdx_pt_pass_timing(reader->next, &reader->time);

		if (!size)
			return true;
		reader->next += size;
	}
	return false;
}

static bool comes(const struct reader *reader, unsigned opcode)
{
	return (*reader->next & PDX_PT_IP_OPCODE_MASK) == opcode;
}

/* Returns 0 if the packet has no address, or one across the kernel's edge. */
INLINED uint64_t take_ip(struct reader *reader)
{
	size_t size = pdx_pt_read_tip(reader->next, reader->last_ip, &reader->last_ip);

	reader->next += size;
	return size ? reader->last_ip : 0;
}

static bool restates_mode(const uint8_t *bytes, const struct pdx_pt_mode *mode)
{
	struct pdx_pt_packet packet;

	pdx_pt_packet_decode(bytes, PDX_PT_LONGEST_PACKET, 0, &packet);
	return packet.kind == PDX_PT_MODE_EXEC && packet.detail == mode->bits &&
	       packet.flag == mode->interrupts;
}

INLINED bool read_stop(struct reader *reader, const struct pdx_pt_rules *rules,
		       const struct pdx_pt_chunk *chunk, struct pdx_pt_pause *pause)
{
	pause->interrupt_ip = pause->disable_ip = 0;
	if (comes(reader, PDX_PT_OPCODE_FUP)) {
		if (pdx_pt_may_follow_hidden_overflow(rules->config, chunk, reader->next))
			return false;
		pause->interrupt_ip = take_ip(reader);
		if (!pause->interrupt_ip || !pass_timing(reader))
			return false;
	}
	if (*reader->next == PDX_PT_OPCODE_TIP_PGD) {
		reader->next++;
		return true;
	}
	if (comes(reader, PDX_PT_OPCODE_TIP_PGD))
		pause->disable_ip = take_ip(reader);
	return pause->disable_ip;
}

INLINED bool read_start(struct reader *reader, const struct pdx_pt_rules *rules,
			const struct pdx_pt_chunk *chunk, struct pdx_pt_pause *pause)
{
	if (!pass_timing(reader))
		return false;
	if (*reader->next == PDX_PT_OPCODE_MODE && restates_mode(reader->next, &rules->mode)) {
		reader->next += 2;
		if (!pass_timing(reader))
			return false;
	}
	if (!comes(reader, PDX_PT_OPCODE_TIP_PGE) ||
	    pdx_pt_may_follow_hidden_overflow(rules->config, chunk, reader->next))
		return false;
	pause->enable_ip = take_ip(reader);
	return pause->enable_ip;
}

bool pdx_pt_read_pause(const struct pdx_pt_rules *rules, const struct pdx_pt_scanner *scanner,
		       const uint8_t *limit, const struct pdx_pt_passed_time *time,
		       struct pdx_pt_pause *pause)
{
	struct reader reader = { scanner->next, limit, scanner->last_ip, *time };

	if (reader.next >= limit || rules->aborting ||
	    !read_stop(&reader, rules, scanner->chunk, pause))
		return false;
	pause->disabled = reader.next;
	if (!read_start(&reader, rules, scanner->chunk, pause))
		return false;
	pause->cycles = reader.time.cycles;
	pause->branches_next = pass_timing(&reader) && pdx_pt_is_token(*reader.next);
	pause->end = reader.next;
	pause->time = reader.time;
	return true;
}
