/*
 * One Intel PT unit: packets as the Intel SDM (volume 3, "Intel Processor Trace") lays them out.
 * Set the time with tracer_advance() before anything else that happens at that time.
 */
#ifndef SUPPORT_PTSYNTH_TRACER_H
#define SUPPORT_PTSYNTH_TRACER_H

#include "support/ptsynth/basics.h"

enum { RETURN_STACK_DEPTH = 64, MAX_DEFERRED_TIPS = 4 };

enum ip_packet { TIP_PGD = 0x01, TIP = 0x0d, TIP_PGE = 0x11, FUP = 0x1d };
enum exec_mode { MODE_64_BIT = 1, MODE_32_BIT = 2, MODE_INTERRUPTS = 4 };
enum tsx_mode { TSX_OUTSIDE = 0, TSX_INSIDE = 1, TSX_ABORTED = 2 };

struct tracer {
	const struct synth_options *options;
	struct dice *dice;

	struct blob out;  /* the bytes not yet drained */
	uint64_t drained; /* how many came before those */
	bool silent;	  /* packets are being lost */

	uint64_t now, next_mtc;
	unsigned ratio;			   /* core:bus */
	uint64_t ratio_time, ratio_cycles; /* when it was set */
	uint64_t cycles_sent;

	uint64_t psb_offset;
	uint64_t last_ip;
	bool needs_whole_ip;
	unsigned exec_mode; /* 0: not sent since tracing started */
	bool in_transaction, in_guest;
	uint64_t cr3, vmcs;

	uint64_t tnt, tnt_time;
	unsigned tnt_bits, tnt_room;
	uint64_t deferred[MAX_DEFERRED_TIPS];
	unsigned deferred_count;

	uint64_t returns[RETURN_STACK_DEPTH];
	unsigned return_top, return_count;
};

static inline uint64_t tracer_offset(const struct tracer *tracer)
{
	return tracer->drained + tracer->out.size;
}

static inline bool tracer_psb_due(const struct tracer *tracer)
{
	return !tracer->silent &&
	       tracer_offset(tracer) - tracer->psb_offset >= tracer->options->psb_bytes;
}

void tracer_send_mtcs(struct tracer *tracer);

static inline void tracer_advance(struct tracer *tracer, uint64_t now)
{
	tracer->now = now;
	if (now >= tracer->next_mtc)
		tracer_send_mtcs(tracer);
}

/* Software turns the unit on. Follow this with tracer_psb() or tracer_time(). */
void tracer_start(struct tracer *tracer, uint64_t now);
/* `ip` is 0 outside traced code. */
void tracer_psb(struct tracer *tracer, uint64_t ip);
void tracer_time(struct tracer *tracer);
void tracer_set_ratio(struct tracer *tracer, unsigned ratio);
void tracer_flush(struct tracer *tracer);

void tracer_cond(struct tracer *tracer, bool taken);
void tracer_call(struct tracer *tracer, uint64_t return_ip);
void tracer_return(struct tracer *tracer, uint64_t target);
/* A near indirect jump or call, whose TIP may be deferred. */
void tracer_indirect(struct tracer *tracer, uint64_t target);
/* Ends an overflow. `ip` is 0 outside traced code. */
void tracer_overflow(struct tracer *tracer, uint64_t ip);

/* Starts a group of packets: sends what is held back, perhaps padding, and the cycle count. */
void tracer_begin(struct tracer *tracer);
/* Pads, if the trace is aligned, before a packet of this size that tracer_bytes() will send. */
void tracer_fit(struct tracer *tracer, size_t size);
/* These continue a group. An `ip` of 0 is suppressed. */
void tracer_bytes(struct tracer *tracer, uint64_t value, size_t size);
void tracer_ip(struct tracer *tracer, enum ip_packet packet, uint64_t ip);
void tracer_exec_mode(struct tracer *tracer, unsigned mode);
void tracer_tsx_mode(struct tracer *tracer, enum tsx_mode mode);
void tracer_pip(struct tracer *tracer);
void tracer_vmcs(struct tracer *tracer);
/* A packet whose first byte is 0x02. */
void tracer_extended(struct tracer *tracer, unsigned opcode, uint64_t payload, size_t size);

#endif
