/* Expected times are worked out from the Intel SDM's "Tracking Time". */
#include "pt/packet/clock.h"

#include <inttypes.h>

#include "support/pt_bytes.h"

/* The TSC runs 100 times as fast as the crystal, and an MTC comes every 8 crystal ticks. */
static const struct pdx_pt_config usual = { .mtc_period = 3,
					    .tsc_ctc_numerator = 200,
					    .tsc_ctc_denominator = 2,
					    .max_non_turbo_ratio = 30 };

/* At TSC 0x100000, the crystal had read 0x12 for 5 ticks. So it read 0x10 at ORIGIN. */
#define START "19 00001000000000 0273 1200 00 0500 "
#define ORIGIN (0x100000 - 5 - 200)
#define TOP_BYTE(n) ((uint64_t)(n) << 56)

/* The time once the packets before "|", or else all of them, have been taken. */
static uint64_t time_after(const struct pdx_pt_config *config, const char *hex, uint64_t reference)
{
	struct blob all = pt_bytes(hex),
		    taken = pt_bytes(formatted("%.*s", (int)strcspn(hex, "|"), hex));
	struct pdx_pt_chunk chunk = { .bytes = all.data, .size = all.size, .reference = reference };
	struct pdx_pt_stream stream = { .chunks = { &chunk, 1, 1 } };
	struct pdx_pt_scanner scanner = pdx_pt_scanner(&stream, 0, 0);
	struct pdx_pt_clock clock = pdx_pt_clock(config);
	struct pdx_pt_packet packet;

	while (pdx_pt_scanner_position(&scanner) < taken.size) {
		pdx_pt_scan(&scanner, &packet);
		pdx_pt_clock_take(&clock, &packet, &scanner);
	}
	blob_free(&all);
	blob_free(&taken);
	return clock.tsc;
}

Test(pt_clock, packets_set_the_time)
{
	static const struct {
		const char *name, *packets;
		uint64_t reference, tsc;
	} cases[] = {
		{ "nothing is known before a TSC", "5903 53", 0, 0 },
		{ "a TSC", START, 0, 0x100000 },
		{ "the top byte is the reference's", START, TOP_BYTE(3) + 9,
		  TOP_BYTE(3) + 0x100000 },
		{ "the reference is just past a wrap", "19 ffffffffffffff", TOP_BYTE(3) + 9,
		  TOP_BYTE(3) - 1 },
		{ "the TSC wraps", "19 ffffffffffffff 19 05000000000000", 0, TOP_BYTE(1) + 5 },
		{ "a TSC that trails an MTC", START "5903 19 01001000000000", 0, ORIGIN + 800 },
		{ "a TSC far back, and no wrap", START "19 01000000000000", 0x200000, 0x100000 },
		{ "the next MTC", START "5903", 0, ORIGIN + 800 },
		{ "lost MTCs", START "5907", 0, ORIGIN + 5 * 800 },
		{ "an MTC wraps", START "59ff 5901", 0, ORIGIN + 255 * 800 },
		{ "the same MTC again", START "5902", 0, ORIGIN + 256 * 800 },
		{ "an MTC needs a TMA after the TSC", "19 00001000000000 5903", 0, 0x100000 },
		{ "TraceStop unties the crystal", START "0283 5903", 0, 0x100000 },
		{ "cycles need a ratio", START "53", 0, 0x100000 },
		{ "10 cycles at half speed", START "0203 0f00 53", 0, 0x100000 + 20 },
		{ "and 10 at double speed", START "0203 0f00 53 0203 3c00 53", 0, 0x100000 + 25 },
		{ "400 cycles up to the next MTC set the rate",
		  START "0203 0f00 0b 5903 53 | 3718 5904", 0, ORIGIN + 800 + 20 },
		{ "a measured rate beats the nominal one", START "0203 0f00 0b 5903 53 | b730 5904",
		  0, ORIGIN + 800 + 10 },
		{ "unless tracing stops meanwhile", START "0203 0f00 0b 5903 53 | 01 b730 5904", 0,
		  ORIGIN + 800 + 20 },
		{ "or it is far too slow", START "0203 0f00 0b 5903 53 | 53 5904", 0,
		  ORIGIN + 800 + 20 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		uint64_t tsc = time_after(&usual, cases[i].packets, cases[i].reference);

		cr_expect_eq(tsc, cases[i].tsc, "%s: %#" PRIx64 ", not %#" PRIx64, cases[i].name,
			     tsc, cases[i].tsc);
	}
}

Test(pt_clock, a_long_mtc_period_reaches_above_the_bits_of_the_tma)
{
	struct pdx_pt_config config = usual;

	/* The crystal reads ...fc00 at the TSC, so MTC 0x80 is the very next, 0x400 ticks later. */
	config.mtc_period = 10;
	cr_expect_eq(time_after(&config, "19 00001000000000 0273 00fc 00 0000 5980", 0),
		     0x100000 + 0x400 * 100);
}

Test(pt_clock, nanoseconds_wrap_around_time_zero)
{
	struct pdx_pt_config config = { .time_mult = 1 << 29,
					.time_shift = 31,
					.time_zero = (uint64_t)-1000 };

	cr_expect_eq(pdx_pt_nanoseconds(&config, TOP_BYTE(4)), TOP_BYTE(1) - 1000);
	cr_expect_eq(pdx_pt_tsc_at(&config, TOP_BYTE(1) - 1000), TOP_BYTE(4));
	cr_expect_eq(pdx_pt_ticks(&(struct pdx_pt_config){ 0 }, 5), 0);
}
