#include "pt/packet/clock.h"
#include "pt/packet/rules.h"

/* A TSC packet holds the time modulo this. */
#define TSC_SPAN (UINT64_C(1) << 56)
/* A TSC packet can trail an MTC by a few cycles. One that is further back has wrapped, or lies. */
#define TSC_LAG 0x10000
/* A measured rate this much slower than the CBR packet's means that the core was stopped. */
#define SLOWEST_RATE 1.25

enum { TMA_BITS = 16, MTC_BITS = 8, MTC_SPAN = 1 << MTC_BITS };

static uint64_t crystal_to_tsc(const struct pdx_pt_config *config, uint64_t ticks)
{
	return (uint64_t)((__uint128_t)ticks * config->tsc_ctc_numerator /
			  config->tsc_ctc_denominator);
}

/* With a long period, the top bits of an MTC lie above those of the TMA. Assume the nearest. */
static uint32_t complete_mtc(uint32_t low_bits, uint32_t next_mtc, unsigned period)
{
	uint32_t span = 1U << (TMA_BITS - period);
	uint32_t mtc = next_mtc / span * span + low_bits;

	return mtc < next_mtc ? mtc : (mtc - span) % MTC_SPAN;
}

/* The TSC at an MTC packet. */
static uint64_t crystal_advance(struct pdx_pt_crystal *crystal, const struct pdx_pt_config *config,
				uint32_t mtc)
{
	if (crystal->guess_mtc)
		crystal->mtc = complete_mtc(crystal->mtc, mtc, config->mtc_period);
	crystal->guess_mtc = false;
	crystal->ticks += (uint64_t)((mtc - crystal->mtc - 1) % MTC_SPAN + 1) << config->mtc_period;
	crystal->mtc = mtc;
	return crystal->origin + crystal_to_tsc(config, crystal->ticks);
}

static void take_tma(struct pdx_pt_clock *clock, const struct pdx_pt_packet *packet)
{
	const struct pdx_pt_config *config = clock->config;
	uint64_t into_period = packet->payload % (1U << config->mtc_period);

	clock->crystal.tied = false;
	if (packet->flag || !config->tsc_ctc_numerator || !config->tsc_ctc_denominator)
		return;
	clock->crystal = (struct pdx_pt_crystal){
		.origin = clock->stated_tsc - packet->detail - crystal_to_tsc(config, into_period),
		.mtc = (uint32_t)(packet->payload >> config->mtc_period) % MTC_SPAN,
		.tied = true,
		.guess_mtc = config->mtc_period + MTC_BITS > TMA_BITS,
	};
}

static double nominal_rate(const struct pdx_pt_clock *clock, unsigned ratio)
{
	return (double)clock->config->max_non_turbo_ratio / ratio;
}

/* Whether cycles may have gone uncounted around this packet. */
static bool breaks_count(enum pdx_pt_packet_kind kind)
{
	switch (kind) {
	case PDX_PT_TSC:
	case PDX_PT_TMA:
	case PDX_PT_TIP_PGD:
	case PDX_PT_TRACE_STOP:
	case PDX_PT_EXSTOP:
	case PDX_PT_MWAIT:
	case PDX_PT_PWRE:
	case PDX_PT_PWRX:
	case PDX_PT_OVF:
		return true;
	default:
		return kind >= PDX_PT_BAD;
	}
}

/* The stretch from an MTC with a cycle count to the next such one. */
struct stretch {
	uint64_t end, cycles;
	unsigned ratio; /* 0 if it holds no CBR packet */
};

/* False unless the core ran steadily all through it, within one chunk. */
static bool scan_stretch(const struct pdx_pt_clock *clock, struct pdx_pt_scanner ahead,
			 struct stretch *stretch)
{
	const struct pdx_pt_chunk *chunk = ahead.chunk;
	struct pdx_pt_crystal crystal = clock->crystal;
	struct pdx_pt_packet packet;

	*stretch = (struct stretch){ .end = clock->tsc };
	for (bool after_cyc = false;;) {
		pdx_pt_scan(&ahead, &packet);
		if (ahead.chunk != chunk || breaks_count(packet.kind))
			return false;
		if (packet.kind == PDX_PT_CYC) {
			stretch->cycles += packet.payload;
		} else if (packet.kind == PDX_PT_CBR) {
			if (stretch->ratio && stretch->ratio != packet.detail)
				return false;
			stretch->ratio = packet.detail;
		} else if (packet.kind == PDX_PT_MTC) {
			uint64_t before = stretch->end;

			stretch->end =
				crystal_advance(&crystal, clock->config, (uint32_t)packet.payload);
			if (after_cyc || stretch->end < before)
				return stretch->end >= before;
		}
		if (packet.kind != PDX_PT_PAD)
			after_cyc = packet.kind == PDX_PT_CYC;
	}
}

/* The CBR packet gives only the nominal speed. The cycles up to the next MTC give the real one. */
static double measure_rate(const struct pdx_pt_clock *clock, const struct pdx_pt_scanner *scanner)
{
	struct stretch stretch;

	if (scanner->next == scanner->end || !scan_stretch(clock, *scanner, &stretch) ||
	    !stretch.cycles)
		return -1;

	double rate = (double)(stretch.end - clock->tsc) / (double)stretch.cycles;
	unsigned ratio = stretch.ratio ? stretch.ratio : clock->ratio;

	return ratio && rate / nominal_rate(clock, ratio) > SLOWEST_RATE ? -1 : rate;
}

static void restart_cycles(struct pdx_pt_clock *clock)
{
	clock->cycle_origin = clock->tsc;
	clock->cycles = 0;
}

/* The TSC with these low bits that is nearest to a reference. */
static uint64_t nearest_tsc(uint64_t low_bits, uint64_t reference)
{
	uint64_t ahead = (low_bits - reference) % TSC_SPAN;

	return reference + ahead - (ahead > TSC_SPAN / 2 ? TSC_SPAN : 0);
}

static void take_tsc(struct pdx_pt_clock *clock, uint64_t low_bits, uint64_t reference)
{
	uint64_t stated = clock->tsc / TSC_SPAN * TSC_SPAN + low_bits;

	if (!clock->tsc && reference)
		stated = nearest_tsc(low_bits, reference);
	else if (stated < clock->tsc && clock->tsc - stated >= TSC_LAG &&
		 (!reference || stated + TSC_SPAN < reference))
		stated += TSC_SPAN;
	clock->stated_tsc = stated;
	clock->tsc = PDX_MAX(clock->tsc, stated);
	clock->crystal.tied = false;
	if (clock->after_cyc) {
		restart_cycles(clock);
		clock->measured_rate = -1;
	}
}

static bool take_mtc(struct pdx_pt_clock *clock, uint32_t mtc, const struct pdx_pt_scanner *scanner)
{
	if (!clock->crystal.tied)
		return false;

	uint64_t tsc = crystal_advance(&clock->crystal, clock->config, mtc);

	clock->tsc = PDX_MAX(clock->tsc, tsc);
	if (clock->after_cyc) {
		restart_cycles(clock);
		clock->measured_rate = measure_rate(clock, scanner);
	}
	return true;
}

static bool take_cyc(struct pdx_pt_clock *clock, uint64_t cycles)
{
	double rate = clock->measured_rate;

	clock->cycles += cycles;
	if (!clock->cycle_origin || (rate < 0 && !clock->ratio))
		return false;
	if (rate < 0)
		rate = nominal_rate(clock, clock->ratio);

	/* The sum is rounded as a double, which shows once the TSC has passed 2^53. */
	double tsc = (double)clock->cycle_origin + (double)clock->cycles * rate;

	if (tsc < 0x1p64)
		clock->tsc = PDX_MAX(clock->tsc, (uint64_t)tsc);
	return true;
}

bool pdx_pt_clock_take(struct pdx_pt_clock *clock, const struct pdx_pt_packet *packet,
		       const struct pdx_pt_scanner *scanner)
{
	bool told = false;

	switch (packet->kind) {
	case PDX_PT_PAD:
		return false;
	case PDX_PT_TSC:
		take_tsc(clock, packet->payload, scanner->chunk->reference);
		told = true;
		break;
	case PDX_PT_TMA:
		take_tma(clock, packet);
		break;
	case PDX_PT_MTC:
		told = take_mtc(clock, (uint32_t)packet->payload, scanner);
		break;
	case PDX_PT_CYC:
		told = take_cyc(clock, packet->payload);
		break;
	case PDX_PT_CBR:
		if (clock->ratio != packet->detail)
			restart_cycles(clock);
		clock->ratio = packet->detail;
		break;
	case PDX_PT_GAP:
		clock->tsc = clock->cycle_origin = 0;
		clock->crystal.tied = false;
		break;
	case PDX_PT_TRACE_STOP:
	case PDX_PT_BAD:
		clock->crystal.tied = false;
		break;
	default:
		break;
	}
	clock->after_cyc = packet->kind == PDX_PT_CYC;
	return told;
}

uint64_t pdx_pt_psb_tsc(const struct pdx_pt_config *config, struct pdx_pt_scanner *ahead)
{
	struct pdx_pt_clock clock = pdx_pt_clock(config);
	struct pdx_pt_packet packet;

	for (;;) {
		struct pdx_pt_scanner before = *ahead;

		pdx_pt_scan(ahead, &packet);
		if (packet.kind == PDX_PT_TSC) {
			pdx_pt_clock_take(&clock, &packet, ahead);
			return clock.tsc;
		}
		if (packet.kind == PDX_PT_PSBEND ||
		    (pdx_pt_moves_flow(packet.kind) && packet.kind != PDX_PT_FUP)) {
			*ahead = before;
			return 0;
		}
	}
}

uint64_t pdx_pt_clock_at_mtc(const struct pdx_pt_clock *clock)
{
	return clock->crystal.origin + crystal_to_tsc(clock->config, clock->crystal.ticks);
}

static double tick_length(const struct pdx_pt_config *config)
{
	return (double)config->time_mult / (double)(UINT64_C(1) << config->time_shift);
}

double pdx_pt_period_length(const struct pdx_pt_config *config)
{
	if (!config->tsc_ctc_denominator)
		return 0;
	return (double)(1U << config->mtc_period) * config->tsc_ctc_numerator /
	       config->tsc_ctc_denominator * tick_length(config);
}

double pdx_pt_cycle_length(const struct pdx_pt_clock *clock)
{
	return clock->ratio ? nominal_rate(clock, clock->ratio) * tick_length(clock->config) : 0;
}

uint64_t pdx_pt_clock_estimate(const struct pdx_pt_clock *clock, uint64_t tsc,
			       uint64_t instructions)
{
	uint64_t cycles = 2 * instructions, base_ratio = clock->config->max_non_turbo_ratio;

	return tsc + (clock->ratio && base_ratio ? cycles * base_ratio / clock->ratio : cycles);
}

uint64_t pdx_pt_ticks(const struct pdx_pt_config *config, uint64_t duration)
{
	if (!config->time_mult)
		return 0;
	return (uint64_t)(((__uint128_t)duration << config->time_shift) / config->time_mult);
}
