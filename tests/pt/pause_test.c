/* Tracing stops and starts where a fast path reads the packets. The flows follow from the SDM. */
#include "base/error.h"
#include "support/pt_capture.h"

#define TAKEN "06 "
#define NOT_TAKEN "04 "
#define TIME "5901 00 5902 0b 0000 "
#define PADS "0000000000000000000000000000000000000000000000000000000000000000 "
/* A fast path keeps away from both ends of the trace. */
#define START(at) PT_PSB "19 00010000000000 " PT_PSBEND "9901 " PT_PGE(at) PADS PADS PADS PADS

Test(pt_pause, both_walkers_count_what_ran_around_it)
{
	/* clang-format off */
	static const struct {
		const char *name, *packets, *addresses, *warning;
	} cases[] = {
		{ "an interrupt after a call",
		  START(00) PT_FUP(20) PT_PGD TIME PT_PGE(20) TAKEN NOT_TAKEN PT_PGD,
		  "00 01 06 08 20 21 ", NULL },
		{ "with the mode restated",
		  START(00) PT_FUP(20) PT_PGD TIME "9901" PT_PGE(20) TAKEN NOT_TAKEN PT_PGD,
		  "00 01 06 08 20 21 ", NULL },
		{ "two before one branch",
		  START(00) PT_FUP(01) PT_PGD PT_PGE(01) PT_FUP(21) PT_PGD PT_PGE(21) PT_TIP(19) PT_PGD,
		  "00 01 19 20 21 ", NULL },
		{ "no branch reaches a packet after it",
		  START(00) PT_FUP(20) PT_PGD TIME PT_PGE(20) PT_OVF, "00 01 ", "overflowed 1" },
		{ "a signal handler runs next",
		  START(00) PT_FUP(20) PT_PGD TIME PT_PGE(06) NOT_TAKEN PT_PGD, "00 01 06 08 ", NULL },
		{ "the code does not lead there",
		  START(18) PT_FUP(08) PT_PGD PT_PGE(08) PT_TIP(19) PT_PGD, "08 18 19 19 ", "damaged" },
		{ "a system call", START(18) PT_PGD TIME PT_PGE(18) PT_PGD, "18 18 19 19 ", NULL },
		{ "a call leaves a filter", START(00) PT_PGD_TO(20) TIME PT_PGE(00) PT_PGD_TO(20),
		  "00 00 01 01 ", NULL },
		{ "a branch lacks its outcome", START(06) PT_PGD PT_PGE(06) NOT_TAKEN PT_PGD,
		  "06 06 08 ", "damaged" },
		{ "SKD007 hides an overflow in it", START(18) PT_PGD "0f 02f3" PT_PGE(18) PT_PGD,
		  "18 18 19 19 ", "overflowed 1" },
		{ "or before it", START(06) NOT_TAKEN "0f 02f3" PT_FUP(08) PT_PGD PT_PGE(08) PT_TIP(19)
		  PT_PGD, "06 08 08 19 ", "overflowed 1" },
		{ "SKD022: a VM entry ran", START(13) PT_FUP(13) PT_PGD PT_PGE(13) PT_TIP(19) PT_PGD,
		  "13 13 19 ", NULL },
	};
	/* clang-format on */

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *writer =
			pt_capture_open((struct pt_setup){ .cpuid = "GenuineIntel,6,94,3" });

		pt_capture_add(writer, 0, formatted("%s" PADS, cases[i].packets));
		perf_writer_close(writer);

		struct pt_outcome got = pt_expect_flow(cases[i].name, cases[i].addresses);

		cr_expect_eq(got.counted.status, !!cases[i].warning, "%s: %s", cases[i].name,
			     got.counted.err);
		if (cases[i].warning)
			expect_contains(got.counted.err, cases[i].warning);
	}
}
