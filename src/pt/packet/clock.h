/*
 * The time of a trace, from its timing packets. It equals perf's to the tick.
 *
 * TSC packets set the time. Between them, MTC packets count the crystal clock from where a TMA
 * packet tied it to the TSC, and between those, CYC packets count core cycles.
 * A clock is a plain value: copy it to look ahead.
 */
#ifndef PDX_PT_PACKET_CLOCK_H
#define PDX_PT_PACKET_CLOCK_H

#include "pt/packet/scanner.h"

struct pdx_pt_crystal {
	uint64_t origin; /* the TSC at a multiple of the MTC period */
	uint64_t ticks;	 /* of the crystal, from there to the latest MTC */
	uint32_t mtc;
	bool tied;	/* a TMA has come since the latest TSC */
	bool guess_mtc; /* `mtc` is from the TMA, which may hold only its low bits */
};

struct pdx_pt_clock {
	const struct pdx_pt_config *config;
	uint64_t tsc;	     /* now; 0 until a TSC packet has come */
	uint64_t stated_tsc; /* by the latest TSC packet, which may lag a little */
	unsigned ratio;	     /* of the core to the bus; 0 until a CBR packet has come */
	bool after_cyc;	     /* the previous packet, PAD aside, was a CYC */
	struct pdx_pt_crystal crystal;

	uint64_t cycle_origin; /* the TSC from which `cycles` are counted; 0 if there is none */
	uint64_t cycles;
	double measured_rate; /* TSC ticks in a cycle, until the next MTC; negative if unknown */
};

static inline struct pdx_pt_clock pdx_pt_clock(const struct pdx_pt_config *config)
{
	return (struct pdx_pt_clock){ .config = config, .measured_rate = -1 };
}

/*
 * Takes every packet in turn, with the scanner that has just read it. A walker that takes TNT and
 * IP packets by itself clears `after_cyc` instead. Returns whether the packet told the time.
 */
bool pdx_pt_clock_take(struct pdx_pt_clock *clock, const struct pdx_pt_packet *packet,
		       const struct pdx_pt_scanner *scanner);

/* Reads on from a PSB packet as far as its time. 0 if the PSB+ has none. */
uint64_t pdx_pt_psb_tsc(const struct pdx_pt_config *config, struct pdx_pt_scanner *ahead);

/* The TSC at the latest MTC packet. The crystal must be tied. */
uint64_t pdx_pt_clock_at_mtc(const struct pdx_pt_clock *clock);

/* The nanoseconds in an MTC period, and in a cycle at the nominal speed. 0 if unknown. */
double pdx_pt_period_length(const struct pdx_pt_config *config);
double pdx_pt_cycle_length(const struct pdx_pt_clock *clock);

/* A guess at the TSC some instructions after tsc: two cycles for each. */
uint64_t pdx_pt_clock_estimate(const struct pdx_pt_clock *clock, uint64_t tsc,
			       uint64_t instructions);

/* From a TSC to the nanoseconds of the capture's records. The arithmetic wraps on purpose. */
static inline uint64_t pdx_pt_nanoseconds(const struct pdx_pt_config *config, uint64_t tsc)
{
	return config->time_zero +
	       (uint64_t)((__uint128_t)tsc * config->time_mult >> config->time_shift);
}

/* The TSC ticks in a duration, and the TSC at a time. 0 if the trace has no conversion. */
uint64_t pdx_pt_ticks(const struct pdx_pt_config *config, uint64_t duration);

static inline uint64_t pdx_pt_tsc_at(const struct pdx_pt_config *config, uint64_t time)
{
	return pdx_pt_ticks(config, time - config->time_zero);
}

#endif
