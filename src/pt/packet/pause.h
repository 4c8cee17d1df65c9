/*
 * A pause: tracing stops, time passes, and tracing starts again. Interrupts, system calls and
 * address filters make up to 25 of them in a KiB, so a fast path reads one whole.
 *
 * Only those are read for which pdx_pt_rules_take() would give the plain meanings below, and leave
 * the rules as they were. Anything else is left to the rules.
 */
#ifndef PDX_PT_PACKET_PAUSE_H
#define PDX_PT_PACKET_PAUSE_H

#include "pt/packet/rules.h"
#include "pt/packet/token.h"

/* The three addresses lie on the same side of the kernel's edge as the one before them. */
struct pdx_pt_pause {
	uint64_t interrupt_ip;	 /* of PDX_PT_DO_INTERRUPT; 0 if an instruction stops tracing */
	uint64_t disable_ip;	 /* of PDX_PT_DO_DISABLE */
	uint64_t enable_ip;	 /* of PDX_PT_DO_ENABLE */
	const uint8_t *disabled; /* after the TIP.PGD packet */
	const uint8_t *end;	 /* after the TIP.PGE packet, and the timing packets that follow */
	bool branches_next;	 /* a TNT or TIP packet is there */
	uint64_t cycles;	 /* in `time`, when tracing started */
	struct pdx_pt_passed_time time; /* at the end */
};

/*
 * False unless such a pause starts at the scanner and ends before `limit`, which is as for a fast
 * path, and within the periods that `time` allows. The rules must be idle.
 */
bool pdx_pt_read_pause(const struct pdx_pt_rules *rules, const struct pdx_pt_scanner *scanner,
		       const uint8_t *limit, const struct pdx_pt_passed_time *time,
		       struct pdx_pt_pause *pause);

#endif
