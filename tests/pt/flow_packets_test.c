/* Traces spelled out packet by packet, and what the Intel SDM says that they mean. */
#include <jansson.h>

#include "base/out.h"
#include "support/pt_bytes.h"

static const char *member(const json_t *line, const char *name)
{
	const char *text = json_string_value(json_object_get(line, name));

	return text ? text : "";
}

/* The last two digits of an address in the program; "-" for 0. */
static const char *place(const json_t *line, const char *name)
{
	const char *address = member(line, name);

	return strlen(address) == strlen("0x401000") ? address + 6 : "-";
}

/* Instructions as "05", branches as "call:00>20", and other events as "ptwrite@0c=0x1". */
static const char *summary(const char *jsonl)
{
	struct pdx_out out = pdx_out_to_memory();

	for (const char *end; (end = strchr(jsonl, '\n')); jsonl = end + 1) {
		json_t *line = json_loadb(jsonl, (size_t)(end - jsonl), 0, NULL);
		const char *event = member(line, "event"), *ip = place(line, "ip");

		pdx_out_string(&out, out.used ? ", " : "");
		if (strcmp(event, "instructions") == 0)
			pdx_out_string(&out, ip);
		else if (strcmp(event, "branches") == 0)
			pdx_out_printf(&out, "%s:%s>%s", member(line, "flags"), ip,
				       place(line, "to"));
		else
			pdx_out_printf(&out, "%s@%s%s%s%s", event, ip,
				       *member(line, "payload") || *member(line, "cause") ? "="
											  : "",
				       member(line, "payload"), member(line, "cause"));
		pdx_out_string(&out, json_object_get(line, "in_transaction") ? "x" : "");
		json_decref(line);
	}

	const char *text = formatted("%s", pdx_out_text(&out));

	pdx_out_fini(&out);
	return text;
}

#define MISMATCH "=the packets do not match the code"
#define PTW_WITH_FUP "0292 2a000000 "

Test(pt_flow, packets_mean_what_the_manual_says)
{
	/* clang-format off */
	static const struct {
		const char *name, *letters, *packets, *events;
	} cases[] = {
		{ "compressed returns, and a branch not taken", "i1ie",
		  PT_START(00) PT_TIP(40) "1c" PT_PGD, "00, 20, 21, 40, 41, 23, 05, 06, 08" },
		{ "the same as branches", "be", PT_START(00) PT_TIP(40) "1c" PT_PGD,
		  "tr strt jmp:->00, call:00>20, call:21>40, return:41>23, return:23>05, "
		  "tr end  jmp:08>-" },
		{ "one instruction in three", "i3i", PT_START(00) PT_TIP(40) "1c" PT_PGD, "21, 23, 08" },
		{ "calls only", "c", PT_START(00) PT_TIP(40) "1c" PT_PGD,
		  "call:00>20, call:21>40, tr end  jmp:08>-" },
		{ "returns only, after one is skipped", "rs1", PT_START(00) PT_TIP(40) "1c" PT_PGD,
		  "return:41>23, return:23>05" },
		{ "a deferred TIP", "be", PT_START(06) "08" PT_TIP(06),
		  "tr strt jmp:->06, jmp:08>06" },
		{ "a call to the next instruction is not remembered", "be",
		  PT_START(11) PT_TIP(26) "06", "tr strt jmp:->11, call:11>26, call:26>2b, return:2b>13" },
		{ "an interrupt comes before its instruction", "i1ibe",
		  PT_START(05) PT_FUP(06) PT_PGD PT_PGE(06) "04",
		  "tr strt jmp:->05, 05, tr end  async:06>-, tr strt jmp:->06, 06" },
		{ "a traced interrupt", "be", PT_START(05) PT_FUP(06) PT_TIP(40),
		  "tr strt jmp:->05, hw int:06>40" },
		{ "a direct call leaves the filter", "be", PT_START(00) PT_PGD_TO(20),
		  "tr strt jmp:->00, tr end  call:00>20" },
		{ "a conditional branch leaves it", "be", PT_START(05) PT_PGD_TO(00),
		  "tr strt jmp:->05, tr end  jcc:06>00" },
		{ "a PSB is reached before it empties the return stack", "bep",
		  PT_START(00) PT_TIP(40) PT_PSB PT_FUP(41) PT_PSBEND "06",
		  "psb@-, tr strt jmp:->00, call:00>20, call:21>40, psb@41, error@41" MISMATCH },
		{ "decoding starts at a PSB's address", "i1ie",
		  "06 0606" PT_PSB PT_FUP(05) PT_PSBEND "04", "05, 06" },
		{ "but not if TIP.PGE follows", "i1ie",
		  PT_PSB PT_FUP(00) PT_PSBEND PT_PGE(05) "04", "05, 06" },
		{ "a transaction commits", "i1ixe",
		  PT_START(10) "9921" PT_FUP(10) PT_TIP(05) "9920" PT_FUP(06) "04",
		  "transactions@10x, 10x, 11x, 05x, transactions@06, 06" },
		{ "a transaction aborts", "bxe",
		  PT_START(05) "9921" PT_FUP(05) "9922" PT_FUP(06) PT_TIP(40),
		  "tr strt jmp:->05, transactions@05x, transactions@06, tx abrt:06>40" },
		{ "ptwrite with its address", "i1iwe", PT_START(0c) PTW_WITH_FUP PT_FUP(0c) PT_PGD,
		  "ptwrite@0c=0x2a, 0c, 10, 11" },
		{ "it ran, though an overflow follows", "i1iw",
		  PT_START(0c) PTW_WITH_FUP PT_FUP(0c) PT_OVF, "ptwrite@0c=0x2a, 0c" },
		{ "it comes out where the code is missing", "we",
		  PT_PSB PT_PSBEND "71 000050000000 06" PTW_WITH_FUP PT_FUP(0c),
		  "error@00=no record maps code here, ptwrite@0c=0x2a" },
		{ "and if its FUP is", "w", PT_START(05) PTW_WITH_FUP "04", "ptwrite@05=0x2a" },
		{ "perf's emulated ptwrite", "w",
		  PT_START(70) "02a3 7856341201 00 02a3 f0debc9a01 00",
		  "ptwrite@82=0x123456789abcdef0" },
		{ "the FUP of a TRIG or a PEBS block is no interrupt", "be",
		  PT_START(05) "d9 80 01" PT_FUP(05) "0263 81 0c 06060606 02b3" PT_FUP(06) "06",
		  "tr strt jmp:->05, jcc:06>00" },
		{ "an overflow", "be", PT_START(05) "06" PT_OVF PT_FUP(08) PT_TIP(40),
		  "tr strt jmp:->05, jcc:06>00, error@00=overflow: the processor dropped packets, "
		  "tr strt jmp:->08, jmp:08>40" },
		{ "its claim on a FUP ends at a PSB", "b",
		  PT_START(08) PT_OVF PT_PSB PT_FUP(05) PT_PSBEND PT_FUP(06) PT_PGD,
		  "tr strt jmp:->08, tr end  async:06>-" },
		{ "it takes a deferred TIP with it", "i1ie-o", PT_START(06) "08" PT_OVF, "06, 08" },
		{ "overflows can be left out", "e-o", PT_START(05) PT_OVF, "" },
		{ "a TIP at a conditional branch is where to resume", "be",
		  PT_START(05) PT_TIP(08) PT_TIP(40),
		  "tr strt jmp:->05, error@06" MISMATCH ", tr strt jmp:->08, jmp:08>40" },
		{ "outcomes at an indirect branch", "be", PT_START(08) "06 06" PT_TIP(40),
		  "tr strt jmp:->08, error@08" MISMATCH ", tr strt jmp:->40" },
		{ "a return that is not taken", "e", PT_START(11) PT_TIP(40) "04", "error@41" MISMATCH },
		{ "a loop that takes no packet", "e", PT_START(13) "06",
		  "error@13=the code loops without end" },
		{ "an interrupt in that loop", "be", PT_START(13) PT_FUP(13) PT_PGD,
		  "tr strt jmp:->13, tr end  async:13>-" },
		{ "bytes that are no instruction", "e", PT_START(15) "06",
		  "error@15=the instruction cannot be decoded" },
		{ "after a bad packet, only a PSB is trusted", "be",
		  PT_START(08) "05" PT_TIP(40) PT_START(05),
		  "tr strt jmp:->08, error@08=bad packet, tr strt jmp:->05" },
	};
	/* clang-format on */

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run result =
			pt_run_bare(cases[i].packets,
				    formatted("--format jsonl --itrace=%s", cases[i].letters));
		const char *events = summary(result.out);

		cr_expect_eq(result.status, 0, "%s: %s", cases[i].name, result.err);
		cr_expect_str_eq(events, cases[i].events, "%s:\n%s\n%s", cases[i].name, events,
				 cases[i].events);
	}
}
