/*
 * Which thread a stretch of trace belongs to.
 *
 * Where tracing runs on through a context switch, only time shows it, and only roughly. So every
 * decoder follows one rule: the thread changes only between the branches of two packets. It is
 * looked up again where tracing starts, at a PSB, and where pdx_pt_thread_may_change*() say so.
 */
#ifndef PDX_PT_PACKET_ATTRIBUTION_H
#define PDX_PT_PACKET_ATTRIBUTION_H

#include "machine/machine.h"
#include "pt/packet/clock.h"

static inline bool pdx_pt_in_kernel(uint64_t ip)
{
	return ip >> 63;
}

/* Whether a packet that has just told the clock the time makes a thread overdue for a look-up. */
static inline bool pdx_pt_passes_deadline(const struct pdx_pt_clock *clock,
					  const struct pdx_pt_packet *packet, uint64_t deadline)
{
	/* Decoders differ in the rate that they take for cycles, so those do not count. */
	return packet->kind != PDX_PT_CYC && clock->config->timed && clock->tsc &&
	       pdx_pt_nanoseconds(clock->config, clock->tsc) >= deadline;
}

/* At the address that a packet gives. The branch to it still belongs to the thread before. */
static inline bool pdx_pt_thread_may_change(bool overdue, uint64_t from, uint64_t to)
{
	return overdue || pdx_pt_in_kernel(from) != pdx_pt_in_kernel(to);
}

/* Before the outcomes of a TNT packet. User code cannot switch threads, so there it must wait. */
static inline bool pdx_pt_thread_may_change_at_tnt(bool overdue, uint64_t ip)
{
	return overdue && pdx_pt_in_kernel(ip);
}

/* The task that ran ip in a chunk at a time, which may be a little early. Holds before *until. */
const struct pdx_task *pdx_pt_task_at(const struct pdx_machine *machine,
				      const struct pdx_pt_config *config,
				      const struct pdx_pt_stream *stream,
				      const struct pdx_pt_chunk *chunk, uint64_t ip, uint64_t time,
				      uint64_t *until);

/*
 * Without MTC packets, the clock stands still from one PSB to the next, and code may be mapped
 * meanwhile. Call it where the task ran an address that seems unmapped at *time. If a mapping came
 * before the PSB ahead, it returns true, with *time moved on to that moment.
 */
bool pdx_pt_await_mapping(const struct pdx_machine *machine, const struct pdx_pt_clock *clock,
			  const struct pdx_pt_scanner *scanner, const struct pdx_task *task,
			  uint64_t ip, uint64_t *time);

/* Follows the thread for a decoder that keeps no exact time. */
struct pdx_pt_attribution {
	const struct pdx_machine *machine;
	const struct pdx_pt_stream *stream;
	struct pdx_pt_clock clock;
	const struct pdx_task *task; /* NULL until it is first looked up */
	uint64_t earliest;	     /* the time is no less, as pdx_pt_await_mapping() has shown */
	uint64_t deadline;	     /* a walker lowers it when its mappings expire sooner */
	bool by_address; /* the task is not the last of its thread, and only addresses say so */
	bool overdue;	 /* an MTC or TSC packet has passed the deadline */
};

struct pdx_pt_attribution pdx_pt_attribution(const struct pdx_machine *machine,
					     const struct pdx_pt_config *config,
					     const struct pdx_pt_stream *stream);

/* Takes any packet, with the scanner that has just read it. */
void pdx_pt_attribution_take(struct pdx_pt_attribution *attribution,
			     const struct pdx_pt_packet *packet,
			     const struct pdx_pt_scanner *scanner);

/* PDX_NO_TIME if the trace tells none. */
uint64_t pdx_pt_attribution_time(const struct pdx_pt_attribution *attribution);

/* Looks up the thread that runs ip now, and its deadline. */
void pdx_pt_attribution_find_task(struct pdx_pt_attribution *attribution,
				  const struct pdx_pt_chunk *chunk, uint64_t ip);

/* The timing packets that a fast path passes, summed up. */
struct pdx_pt_passed_time {
	int periods_left; /* MTC periods that may still pass; an MTC beyond them ends the loop */
	bool mtc_passed;
	uint8_t mtc;
	uint64_t cycles; /* since that MTC */
};

/* Call the first before a fast path, and give its sums to the second afterwards. */
struct pdx_pt_passed_time pdx_pt_allowance(const struct pdx_pt_clock *clock, uint64_t time,
					   uint64_t deadline);
void pdx_pt_attribution_catch_up(struct pdx_pt_attribution *attribution,
				 const struct pdx_pt_passed_time *passed,
				 const struct pdx_pt_scanner *scanner);

/*
 * While a fast path with this fresh allowance has summed up fewer cycles than these, a look-up at
 * mapped code on the same side of the kernel's edge would find the same task again.
 */
uint64_t pdx_pt_cycles_of_task(const struct pdx_pt_attribution *attribution,
			       const struct pdx_pt_passed_time *allowance);

#endif
