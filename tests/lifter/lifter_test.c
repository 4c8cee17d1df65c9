#include "lifter/lifter.h"

#include "support/run.h"

struct kind_case {
	const char *mnemonic, *operands, *kind;
};

static void check_kinds(const char *name, const struct kind_case *cases, size_t count)
{
	struct pdx_lifter *lifter;
	struct pdx_error err;
	char other[PDX_KIND_SIZE];

	cr_assert_eq(pdx_lifter_open(&lifter, name, &err), PDX_OK, "%s", err.message);
	for (size_t i = 0; i < count; i++) {
		const char *kind =
			pdx_guest_kind(&lifter->guest, cases[i].mnemonic, cases[i].operands, other);

		cr_expect_str_eq(kind, cases[i].kind, "%s %s: %s", cases[i].mnemonic,
				 cases[i].operands, kind);
	}
	pdx_lifter_free(lifter);
}

Test(lifter, x86_kinds)
{
	static const struct kind_case cases[] = {
		{ "fstp", "dword ptr [esp]", "x87 load/store/stack" },
		{ "fldpi", "", "x87 load/store/stack" },
		{ "fucompp", "", "x87 compare" },
		{ "fsqrt", "", "x87 arithmetic" },
		{ "leave", "", "push/pop" },
		{ "cld", "", "set flags" },
		{ "nop", "", "nop" },
		{ "rcr", "eax, 1", "integer ALU" },
		{ "femms", "", "other: femms" },
		{ "mulps", "xmm0, xmm1", "SSE" },
		{ "pxor", "mm0, mm0", "SSE" },
		{ "cvttss2si", "eax, xmm0", "SSE" },
		{ "movsd", "xmm0, qword ptr [eax]", "SSE" },
		{ "movsd", "dword ptr es:[edi], dword ptr [esi]", "string (rep)" },
		{ "cmpsd", "dword ptr [esi], dword ptr es:[edi]", "string (rep)" },
		{ "cmpsb", "byte ptr [esi], byte ptr es:[edi]", "string (rep)" },
		{ "repne", "scasb al, byte ptr es:[edi]", "string (rep)" },
		{ "cmpss", "xmm0, xmm1, 1", "SSE" },
		{ "cmpltps", "xmm0, xmm1", "SSE" },
		{ "unpcklps", "xmm0, xmm1", "SSE" },
		{ "paddw", "mm0, mm1", "MMX/SSE integer" },
		{ "movq", "mm0, qword ptr [eax]", "MMX/SSE integer" },
		{ "movdqa", "xmm0, xmm1", "MMX/SSE integer" },
		{ "pause", "", "other: pause" },
		{ "prefetchnta", "byte ptr [eax]", "other: prefetchnta" },
		{ "call", "0x401000", "call" },
		{ "ret", "4", "return" },
		{ "popfd", "", "push/pop" },
		{ "jecxz", "0x401000", "branch" },
		{ "loop", "0x401000", "branch" },
		{ "test", "eax, eax", "cmp/test (flags)" },
		{ "lea", "eax, [eax + 1]", "lea" },
		{ "movsx", "eax, byte ptr [ecx]", "mov memory" },
		{ "movsx", "eax, cl", "mov register" },
		{ "setne", "al", "mov register" },
		{ "add", "eax, 1", "integer ALU" },
		{ "lock", "inc dword ptr [eax]", "integer ALU (memory)" },
		{ "lock", "xadd dword ptr [eax], ecx", "other: xadd" },
	};

	check_kinds("nfsu2", cases, PDX_COUNT(cases));
}

Test(lifter, mips_kinds)
{
	static const struct kind_case cases[] = {
		{ "jr", "$ra", "return" },
		{ "jr", "$t6", "branch" },
		{ "jalr", "$t9", "call" },
		{ "bc1tl", "L_80001000", "branch" },
		{ "break", "7", "system" },
		{ "lbu", "$v0, 0x0($a0)", "load" },
		{ "lui", "$at, 0x8000", "move/constant" },
		{ "swl", "$v0, 0x0($a0)", "store" },
		{ "lwc1", "$f0, 0x0($a0)", "FPU load/store/move" },
		{ "div.s", "$f0, $f2, $f4", "FPU arithmetic" },
		{ "c.lt.s", "$f0, $f2", "FPU compare" },
		{ "cvt.s.w", "$f0, $f2", "FPU convert" },
		{ "divu", "$zero, $a0, $a1", "multiply/divide" },
		{ "sltiu", "$v0, $a0, 0x1", "compare" },
		{ "dsra32", "$v0, $a0, 0", "shift" },
		{ "daddiu", "$v0, $a0, 0x1", "integer ALU" },
		{ "vmulax.xyzw", "$ACC, $vf1, $vf2x", "vector unit" },
		{ "paddw", "$v0, $a0, $a1", "multimedia" },
	};

	check_kinds("n64recomp", cases, PDX_COUNT(cases));
}

Test(lifter, powerpc_kinds)
{
	static const struct kind_case cases[] = {
		{ "blr", "", "return" },
		{ "beqlr", "cr6", "return" },
		{ "bl", "0x82001000", "call" },
		{ "bctrl", "", "call" },
		{ "ble", "cr6,0x82001000", "branch" },
		{ "bctr", "", "branch" },
		{ "lis", "r11,-32256", "move/constant" },
		{ "lwzx", "r3,r4,r5", "load" },
		{ "lwsync", "", "system" },
		{ "stwu", "r1,-96(r1)", "store" },
		{ "lfs", "f0,0(r3)", "FPU load/store/move" },
		{ "fmadds", "f0,f1,f2,f3", "FPU arithmetic" },
		{ "stvx128", "v0,r0,r3", "vector load/store" },
		{ "rlwinm.", "r3,r3,2,0,29", "rotate/shift" },
		{ "extsw", "r3,r3", "integer ALU" },
		{ "mflr", "r12", "special register" },
		{ "cmplwi", "cr6,r3,0", "compare" },
		{ ".long", "0x0", "other: .long" },
	};

	check_kinds("xenonrecomp", cases, PDX_COUNT(cases));
}

Test(lifter, game_boy_kinds)
{
	static const struct kind_case cases[] = {
		{ "LD", "A,(HL)", "load/store memory" },
		{ "LD", "A,$02", "load register" },
		{ "INC", "(HL)", "ALU (memory)" },
		{ "CPL", "", "ALU" },
		{ "CP", "$90", "compare" },
		{ "RST", "$08", "call" },
		{ "RETI", "", "return" },
		{ "RES", "0,A", "bit" },
		{ "RRCA", "", "rotate/shift" },
		{ "HALT", "", "system" },
	};

	check_kinds("gbrecomp", cases, PDX_COUNT(cases));
}

#define HEAD "{\"schema\": \"pdx.lifter/1\", \"name\": \"own\", \"guest\": \"x86\""
#define WITH(pattern) HEAD ", \"instruction\": {\"pattern\": \"" pattern "\"}}"

Test(lifter, a_bad_preset_says_what_is_wrong)
{
	static const struct {
		const char *json, *message;
	} cases[] = {
		{ "{\n\n,", "line 3" },
		{ "[]", "\"schema\": \"pdx.lifter/1\"" },
		{ "{\"schema\": \"pdx.lifter/2\"}", "\"schema\": \"pdx.lifter/1\"" },
		{ HEAD "}", "needs \"instruction\"" },
		{ HEAD ", \"lable\": {}}", "lable" },
		{ HEAD ", \"reach\": \"59\"}", "\"reach\" in the preset must be a whole number" },
		{ HEAD ", \"overlays\": 1}", "\"overlays\" in the preset must be true or false" },
		{ HEAD ", \"label\": \"^L\"}", "\"label\" must be an object" },
		{ HEAD ", \"label\": {}}", "\"label\" needs a member \"pattern\"" },
		{ HEAD ", \"label\": {\"pattern\": null}}",
		  "\"pattern\" in \"label\" must be a string" },
		{ HEAD ", \"helpers\": [1]}", "list of strings" },
		{ HEAD ", \"reach\": 0}", "\"reach\" must be from 1" },
		{ HEAD ", \"label\": {\"pattern\": \"(a)\", \"address\": 2}}",
		  "from 0 to 1, not 2" },
		{ "{\"schema\": \"pdx.lifter/1\", \"name\": \"own\", \"guest\": \"z80\"}",
		  "gameboy" },
		{ WITH("(a"), "the pattern of \"instruction\"" },
		{ WITH("\\\\d+"), "[0-9]" },
		{ WITH("(a)\\\\1"), "backslash" },
		{ WITH("a+++"), "another repetition" },
		{ WITH("((a{99}){99}){99}"), "too large" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_span json = { cases[i].json, cases[i].json + strlen(cases[i].json) };
		struct pdx_lifter *lifter;
		struct pdx_error err;

		cr_assert_eq(pdx_lifter_parse(&lifter, json, &err), PDX_MALFORMED, "%s",
			     json.start);
		expect_contains(err.message, cases[i].message);
	}
}
