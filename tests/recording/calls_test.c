/* Call stacks, as --call-trace draws them. The program is in support/pt_bytes.h. */
#include "base/error.h"
#include "support/pt_bytes.h"

/* Each line as its flags, a dot for each level, and the function. */
#define BRIEFLY \
	" --call-trace --itrace=cr | sed -E '1d; $d; s/^.*[0-9]{9}  //; s/ \\(.*//; " \
	"s/^(.{16})/\\1|/; :a; s/\\|(\\.*)    /|\\1./; ta; s/ *\\|/ /' | paste -sd,"

/* main calls f, which calls g. */
#define IN_G PT_START(00) PT_TIP(30)
#define UP_TO_G "tr strt jmp main,call f,call .g,"

Test(pt_calls, nesting_stays_sound)
{
	/* clang-format off */
	static const struct {
		const char *name, *packets, *lines;
	} cases[] = {
		{ "calls and returns", PT_START(00) PT_TIP(40) "0e",
		  "tr strt jmp main,call f,call .h,return .h,return f" },
		{ "a tail call", IN_G PT_TIP(40) "0e", UP_TO_G "jmp .h,return .h,return f" },
		{ "a jump inside a function", IN_G PT_TIP(34) "0e", UP_TO_G "return .g,return f" },
		{ "longjmp to main", IN_G PT_TIP(11) PT_TIP(40), UP_TO_G "jmp main,call h" },
		{ "an exception lands in the cold part of f", IN_G PT_TIP(60) PT_TIP(05),
		  UP_TO_G "jmp .f.cold,return f.cold" },
		{ "a return past a caller", IN_G PT_TIP(34) PT_TIP(05) "06" PT_TIP(40),
		  UP_TO_G "return g,call f,call .h" },
		{ "a system call", IN_G PT_TIP(32) PT_PGD PT_PGE(34) "06",
		  UP_TO_G "tr end  syscall ..g,tr strt jmp ..g,return .g" },
		{ "a restarted one", IN_G PT_TIP(32) PT_PGD PT_PGE(32) PT_PGD,
		  UP_TO_G "tr end  syscall ..g,tr strt jmp ..g,tr end  syscall ..g" },
		{ "a signal handler",
		  IN_G PT_FUP(30) PT_PGD PT_PGE(40) PT_TIP(50) PT_PGD PT_PGE(30) PT_TIP(34) PT_TIP(23),
		  UP_TO_G "tr end  async ..g,tr strt jmp ..h,return ..restorer,"
		  "tr end  syscall ...restorer,tr strt jmp ..g,return .g" },
		{ "a signal that comes as sigreturn ends",
		  IN_G PT_FUP(30) PT_PGD PT_PGE(40) PT_TIP(50) PT_PGD PT_PGE(40),
		  UP_TO_G "tr end  async ..g,tr strt jmp ..h,return ..restorer,"
		  "tr end  syscall ...restorer,tr strt jmp ..h" },
		{ "a second handler that starts where the first signal came",
		  IN_G PT_FUP(30) PT_PGD PT_PGE(40) PT_FUP(41) PT_PGD PT_PGE(30),
		  UP_TO_G "tr end  async ..g,tr strt jmp ..h,tr end  async ...h,tr strt jmp ...g" },
		{ "an abort undoes calls",
		  PT_START(00) "9921" PT_FUP(20) PT_TIP(30) "9922" PT_FUP(30) PT_TIP(23) PT_TIP(05),
		  UP_TO_G "tx abrt .f,return f" },
		{ "an overflow ends every frame", IN_G PT_OVF PT_FUP(21) PT_TIP(40),
		  UP_TO_G "tr strt jmp f,call h" },
		{ "missing code does not", PT_START(00) "6d 000050000000 06" PT_TIP(23) PT_TIP(05),
		  "tr strt jmp main,call f,call .500000,tr strt jmp .f,return f" },
		{ "a return from before the trace", PT_START(40) PT_TIP(11) PT_TIP(30),
		  "tr strt jmp h,return h,call g" },
	};
	/* clang-format on */

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *lines = pt_run_bare(cases[i].packets, BRIEFLY).out;

		cr_expect_str_eq(lines, formatted("%s\n", cases[i].lines), "%s:\n%s%s",
				 cases[i].name, lines, cases[i].lines);
	}
}

Test(pt_calls, a_filter_selects_the_calls_of_a_function_and_those_that_it_makes)
{
	static const struct {
		const char *filter, *packets, *lines;
	} cases[] = {
		{ "--symbols h" BRIEFLY, PT_START(00) PT_TIP(40) "0e", "call .h,return .h" },
		{ "--symbols h" BRIEFLY, IN_G PT_TIP(40) "0e", "jmp .h,return .h" },
		{ "--symbols f" BRIEFLY, IN_G PT_TIP(40) "0e", "call f,call .g,return f" },
		{ "--symbols g" BRIEFLY, IN_G PT_TIP(32) PT_PGD PT_PGE(34) "06",
		  "call .g,tr end  syscall ..g,tr strt jmp ..g,return .g" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_str_eq(pt_run_bare(cases[i].packets, cases[i].filter).out,
				 formatted("%s\n", cases[i].lines));
}

Test(pt_calls, a_call_chain_lists_the_address_and_then_the_return_addresses)
{
	const char *chain = "--itrace=i4ig%s | awk '/^\\t/ { print $1, $2 }'";

	cr_expect_str_eq(pt_run_bare(IN_G PT_PGD, formatted(chain, "")).out,
			 "401030 g+0x0\n401023 f+0x3\n401005 main+0x5\n");
	cr_expect_str_eq(pt_run_bare(IN_G PT_PGD, formatted(chain, "2")).out,
			 "401030 g+0x0\n401023 f+0x3\n");
}
