/* Expected values are from the Intel SDM, the x86-64 psABI, NASM's manual and objdump. */
#include "arch/insn.h"

#include <Zydis/Zydis.h>

#include "base/error.h"
#include "support/blob.h"
#include "support/run.h"

enum { X = PDX_VECTOR_XMM, Y = PDX_VECTOR_YMM, Z = PDX_VECTOR_ZMM };
enum { ZYDIS_4_1 = ZYDIS_VERSION_MINOR(ZYDIS_VERSION) >= 1 };

Test(insn, mnemonic_extension_level_and_vectors)
{
	static const struct {
		const char *hex, *mnemonic, *isa;
		unsigned level, vectors;
	} cases[] = {
		{ "7400", "je", "BASE", 1, 0 },
		{ "7300", "jae", "BASE", 1, 0 },
		{ "0f47c1", "cmova", "BASE", 1, 0 },
		{ "0f94c0", "sete", "BASE", 1, 0 },
		{ "0f9fc0", "setg", "BASE", 1, 0 },
		{ "4863c1", "movsxd", "BASE", 1, 0 },
		{ "f3a4", "rep movsb", "BASE", 1, 0 },
		{ "f348ab", "rep stosq", "BASE", 1, 0 },
		{ "f3a6", "repe cmpsb", "BASE", 1, 0 },
		{ "f2ae", "repne scasb", "BASE", 1, 0 },
		{ "f00fc107", "lock xadd", "BASE", 1, 0 },
		{ "f2f00fc107", "lock xadd", "BASE", 1, 0 },
		{ "f3c3", "ret", "BASE", 1, 0 },
		{ "cb", "retf", "BASE", 1, 0 },
		{ "f2ffe0", "jmp", "BASE", 1, 0 },
		{ "3effe0", "jmp", "BASE", 1, 0 },
		{ "f390", "pause", "BASE", 1, 0 },
		{ "660f1f0400", "nop", "BASE", 1, 0 },
		{ "dbf1", "fcomi", "X87", 1, 0 },
		{ "f30f1efa", "endbr64", "CET", 1, 0 },
		{ "f30fbcc1", "tzcnt", "BMI1", 1, 0 },
		{ "0f58c1", "addps", "SSE", 1, X },
		{ "f20f2cc0", "cvttsd2si", "SSE2", 1, X },
		{ "0ffcc1", "paddb", "MMX", 1, 0 },
		{ "f0480fc70f", "lock cmpxchg16b", "CMPXCHG16B", 2, 0 },
		{ "9f", "lahf", "LAHF-SAHF", 2, 0 },
		{ "f30fb8c1", "popcnt", "POPCNT", 2, 0 },
		{ "660f3817c1", "ptest", "SSE4.1", 2, X },
		{ "f20f38f1c1", "crc32", "SSE4.2", 2, 0 },
		{ "0f38f007", "movbe", "MOVBE", 3, 0 },
		{ "f30fbdc1", "lzcnt", "LZCNT", 3, 0 },
		{ "c4e271f7c0", "shlx", "BMI2", 3, 0 },
		{ "c5f877", "vzeroupper", "AVX", 3, 0 },
		{ "c5fa58c1", "vaddss", "AVX", 3, X },
		{ "c4e37d38c101", "vinserti128", "AVX2", 3, X | Y },
		{ "c4e27db8c1", "vfmadd231ps", "FMA", 3, Y },
		{ "c4e26d930488", "vgatherqps", "AVX2", 3, X | Y },
		{ "62f17d48fcc1", "vpaddb", "AVX512BW", 4, Z },
		{ "62e17c2858c1", "vaddps", "AVX512F", 4, Y },
		{ "c5fb93c1", "kmovd", "AVX512BW", 4, 0 },
		{ "62f27d488dc1", "vpermb", "AVX512_VBMI", 0, Z },
		{ "660f38dcc1", "aesenc", "AES", 0, X },
		{ "c4e37944c100", "vpclmulqdq", "PCLMULQDQ", 0, X },
		{ "660f38f6c1", "adcx", "ADX", 0, 0 },
		/* Newer than Zydis; these are from llvm-mc. */
		{ "d51801c0", "add", "APX_F", 0, 0 },
		{ "d5d8afc1", "imul", "APX_F", 0, 0 },
		{ "d51850", "pushp", "APX_F", 0, 0 },
		{ "d500a10000000000000000", "jmpabs", "APX_F", 0, 0 },
		{ "62f97c481000", "vmovups", "APX_F", 0, Z },
		{ "62f4ec1801c8", "[APX_F]", "APX_F", 0, 0 },
		{ "62f46d1881c03412", "[APX_F]", "APX_F", 0, 0 },
		{ "62f48404f7c078563412", "[APX_F]", "APX_F", 0, 0 },
		{ "62f1ff082fc1", "[AVX10.2]", "AVX10.2", 0, X },
		{ "62f36f2852c107", "[AVX10.2]", "AVX10.2", 0, Y },
		{ "c4e568fdc1", "[AMX_FP8]", "AMX_FP8", 0, 0 },
		/* The operands of these are from Intel's manual. */
		{ "c4e27e72ca", ZYDIS_4_1 ? "vcvtneps2bf16" : "[AVX_NE_CONVERT]", "AVX_NE_CONVERT",
		  0, X | Y },
		{ "c4e27e7208", ZYDIS_4_1 ? "vcvtneps2bf16" : "[AVX_NE_CONVERT]", "AVX_NE_CONVERT",
		  0, X },
		{ "c4e27fcbca", ZYDIS_4_1 ? "vsha512rnds2" : "[SHA512]", "SHA512", 0, X | Y },
		{ "c4e27fccca", ZYDIS_4_1 ? "vsha512msg1" : "[SHA512]", "SHA512", 0, X | Y },
		{ "c4e27fcdca", ZYDIS_4_1 ? "vsha512msg2" : "[SHA512]", "SHA512", 0, Y },
		{ "c4e77bf8c078563412", "[USER_MSR]", "USER_MSR", 0, 0 },
		{ "480f388b4008", "movrs", "MOVRS", 0, 0 },
		{ "f30f38fc00", "axor", "RAO_INT", 0, 0 },
		{ "f20f00f7", "lkgs", "LKGS", 0, 0 },
		{ "f30f01ca", "eretu", "FRED", 0, 0 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct blob bytes = { 0 };
		struct pdx_insn insn;

		blob_hex(&bytes, cases[i].hex);
		cr_assert(pdx_insn_decode(NULL, bytes.data, bytes.size, 64, &insn), "%s",
			  cases[i].hex);
		cr_expect_eq(insn.length, bytes.size, "%s", cases[i].hex);
		cr_expect_str_eq(insn.mnemonic, cases[i].mnemonic);
		cr_expect_str_eq(insn.isa, cases[i].isa, "%s: %s", insn.mnemonic, insn.isa);
		cr_expect_eq(insn.level, cases[i].level, "%s: level", insn.mnemonic);
		cr_expect_eq(insn.vectors, cases[i].vectors, "%s: vectors", insn.mnemonic);
		cr_expect(!pdx_insn_decode(NULL, bytes.data, bytes.size - 1, 64, &insn), "%s",
			  cases[i].hex);
		cr_expect(!pdx_insn_decode(NULL, bytes.data, bytes.size, 0, &insn), "%s",
			  cases[i].hex);
		blob_free(&bytes);
	}
}

Test(insn, text_in_both_syntaxes)
{
	static const struct {
		unsigned bits;
		const char *hex, *intel, *att;
	} cases[] = {
		{ 64, "4889e7", "mov rdi, rsp", "mov %rsp, %rdi" },
		{ 64, "c744980801000000", "mov dword [rax+rbx*4+0x8], 0x1",
		  "movl $0x1, 0x8(%rax,%rbx,4)" },
		{ 64, "8b45f8", "mov eax, [rbp-0x8]", "mov -0x8(%rbp), %eax" },
		{ 64, "83e0f0", "and eax, 0xfffffff0", "and $0xfffffff0, %eax" },
		{ 64, "488d0510000000", "lea rax, [rel 0x1017]", "lea 0x10(%rip), %rax" },
		{ 64, "64488b042528000000", "mov rax, [fs:0x28]", "mov %fs:0x28, %rax" },
		{ 64, "0fb607", "movzx eax, byte [rdi]", "movzbl (%rdi), %eax" },
		{ 64, "4863c1", "movsxd rax, ecx", "movslq %ecx, %rax" },
		{ 64, "7410", "je 0x1012", "je 0x1012" },
		{ 64, "3effe0", "jmp rax", "jmp *%rax" },
		{ 64, "ff5008", "call [rax+0x8]", "call *0x8(%rax)" },
		{ 64, "f3c3", "ret", "ret" },
		{ 64, "4898", "cdqe", "cltq" },
		{ 64, "f3ab", "rep stosd", "rep stosl" },
		{ 64, "0f1f00", "nop dword [rax]", "nopl (%rax)" },
		{ 64, "48d327", "shl qword [rdi], cl", "shlq %cl, (%rdi)" },
		{ 64, "db28", "fld tword [rax]", "fldt (%rax)" },
		{ 64, "dee9", "fsubp st1, st0", "fsubrp %st(0), %st(1)" },
		{ 64, "62f174d95810", "vaddps zmm2{k1}{z}, zmm1, [rax]{1to16}",
		  "vaddps (%rax){1to16}, %zmm1, %zmm2{%k1}{z}" },
		{ 64, "62f1741858d0", "vaddps zmm2, zmm1, zmm0, {rn-sae}",
		  "vaddps {rn-sae}, %zmm0, %zmm1, %zmm2" },
		{ 32, "40", "inc eax", "inc %eax" },
		{ 32, "a100000080", "mov eax, [0x80000000]", "mov 0x80000000, %eax" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct blob bytes = { 0 };
		char text[PDX_INSN_TEXT_SIZE];

		blob_hex(&bytes, cases[i].hex);
		pdx_insn_format(NULL, bytes.data, bytes.size, cases[i].bits, 0x1000,
				PDX_SYNTAX_INTEL, text);
		cr_expect_str_eq(text, cases[i].intel, "%s, not %s", text, cases[i].intel);
		pdx_insn_format(NULL, bytes.data, bytes.size, cases[i].bits, 0x1000, PDX_SYNTAX_ATT,
				text);
		cr_expect_str_eq(text, cases[i].att, "%s, not %s", text, cases[i].att);
		blob_free(&bytes);
	}
}
