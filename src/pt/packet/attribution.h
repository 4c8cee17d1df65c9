/*
 * Which thread a stretch of trace belongs to, for walkers that keep no exact time.
 *
 * The thread is looked up again where a walker calls pdx_pt_attribution_settle(): where tracing
 * starts, at a PSB, where the flow enters or leaves the kernel, and at the first address after
 * the attribution has become overdue.
 */
#ifndef PDX_PT_PACKET_ATTRIBUTION_H
#define PDX_PT_PACKET_ATTRIBUTION_H

#include "machine/machine.h"
#include "pt/packet/clock.h"

static inline bool pdx_pt_in_kernel(uint64_t ip)
{
	return ip >> 63;
}

/* The task that ran ip in a chunk at a time, which may be a little early. Holds before *until. */
const struct pdx_task *pdx_pt_task_at(const struct pdx_machine *machine,
				      const struct pdx_pt_config *config,
				      const struct pdx_pt_stream *stream,
				      const struct pdx_pt_chunk *chunk, uint64_t ip, uint64_t time,
				      uint64_t *until);

struct pdx_pt_attribution {
	const struct pdx_machine *machine;
	const struct pdx_pt_stream *stream;
	struct pdx_pt_clock clock;
	const struct pdx_task *task; /* NULL until it is first settled */
	uint64_t deadline;	     /* a walker lowers it when its mappings expire sooner */
	bool overdue;		     /* an MTC or TSC packet has passed the deadline */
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

void pdx_pt_attribution_settle(struct pdx_pt_attribution *attribution,
			       const struct pdx_pt_chunk *chunk, uint64_t ip);

/* The timing packets that a hot loop passes, summed up. */
struct pdx_pt_passed_time {
	int periods_left; /* MTC periods that may still pass; an MTC beyond them ends the loop */
	bool mtc_passed;
	uint8_t mtc;
	uint64_t cycles; /* since that MTC */
};

struct pdx_pt_passed_time
pdx_pt_attribution_allowance(const struct pdx_pt_attribution *attribution);
void pdx_pt_attribution_catch_up(struct pdx_pt_attribution *attribution,
				 const struct pdx_pt_passed_time *passed,
				 const struct pdx_pt_scanner *scanner);

#endif
