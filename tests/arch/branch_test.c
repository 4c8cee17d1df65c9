/* Encodings and their kinds of change of flow are from the Intel SDM. */
#include "arch/branch.h"

#include "arch/insn_memo.h"
#include "base/error.h"
#include "base/map.h"
#include "support/run.h"

#define CODE(text) text, sizeof(text) - 1

Test(branch, instructions_have_their_length_and_kind)
{
	static const struct {
		const char *name, *bytes;
		size_t length;
		unsigned bits;
		enum pdx_branch_kind branch;
	} cases[] = {
		{ "je", CODE("\x74\x02"), 64, PDX_INSN_CONDITIONAL },
		{ "jrcxz", CODE("\xe3\x02"), 64, PDX_INSN_CONDITIONAL },
		{ "loop", CODE("\xe2\xfe"), 32, PDX_INSN_CONDITIONAL },
		{ "bnd jmp", CODE("\xf2\xe9\0\0\0\0"), 64, PDX_INSN_JUMP },
		{ "notrack jmp rax", CODE("\x3e\xff\xe0"), 64, PDX_INSN_INDIRECT_JUMP },
		{ "call [rip]", CODE("\xff\x15\0\0\0\0"), 64, PDX_INSN_INDIRECT_CALL },
		{ "call far [rax]", CODE("\xff\x18"), 64, PDX_INSN_FAR_CALL },
		{ "jmp far", CODE("\xea\0\0\0\0\x33\0"), 32, PDX_INSN_FAR_JUMP },
		{ "rep ret", CODE("\xf3\xc3"), 64, PDX_INSN_RETURN },
		{ "retf", CODE("\xcb"), 64, PDX_INSN_FAR_RETURN },
		{ "int 0x80", CODE("\xcd\x80"), 32, PDX_INSN_INTERRUPT },
		{ "iretq", CODE("\x48\xcf"), 64, PDX_INSN_IRET },
		{ "eretu", CODE("\xf3\x0f\x01\xca"), 64, PDX_INSN_IRET },
		{ "sysenter", CODE("\x0f\x34"), 32, PDX_INSN_SYSCALL },
		{ "call r16", CODE("\xd5\x10\xff\xd0"), 64, PDX_INSN_INDIRECT_CALL },
		{ "jmp [r17+8]", CODE("\xd5\x10\xff\x61\x08"), 64, PDX_INSN_INDIRECT_JUMP },
		{ "jmpabs", CODE("\xd5\0\xa1\0\0\0\0\0\0\0\0"), 64, PDX_INSN_INDIRECT_JUMP },
		{ "aad, which is no REX2 here", CODE("\xd5\x0a"), 32, PDX_INSN_NO_BRANCH },
		{ "mov r16w, 1", CODE("\x66\xd5\x10\xb8\x01\0"), 64, PDX_INSN_NO_BRANCH },
		{ "wrmsrns", CODE("\x0f\x01\xc6"), 64, PDX_INSN_NO_BRANCH },
		{ "xbegin", CODE("\xc7\xf8\0\0\0\0"), 64, PDX_INSN_NO_BRANCH },
		{ "xend", CODE("\x0f\x01\xd5"), 64, PDX_INSN_NO_BRANCH },
		{ "xabort", CODE("\xc6\xf8\x01"), 64, PDX_INSN_NO_BRANCH },
		{ "cmpbexadd [rsp+8]", CODE("\xc4\xe2\x61\xe6\x4c\x24\x08"), 64,
		  PDX_INSN_NO_BRANCH },
		{ "vsha512msg1", CODE("\xc4\xe2\x7f\xcc\xca"), 64, PDX_INSN_NO_BRANCH },
		{ "vsm3rnds2 [rip]", CODE("\xc4\xe3\x69\xde\x0d\0\0\0\0\x01"), 64,
		  PDX_INSN_NO_BRANCH },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
		struct pdx_branch_insn insn;

		cr_assert(pdx_branch_decode(bytes, cases[i].length, cases[i].bits, &insn), "%s",
			  cases[i].name);
		cr_expect_eq(insn.length, cases[i].length, "%s", cases[i].name);
		cr_expect_eq(insn.branch, cases[i].branch, "%s", cases[i].name);
		cr_expect_not(pdx_branch_decode(bytes, cases[i].length - 1, cases[i].bits, &insn),
			      "%s, cut short", cases[i].name);
	}
}

/* Few distinct bytes, so that most heads come again with other bytes after them. */
Test(branch, the_memo_agrees_with_zydis)
{
	static const uint8_t common[] = { 0x00, 0x04, 0x05, 0x0f, 0x25, 0x44, 0x48, 0x62, 0x66,
					  0x67, 0x74, 0x84, 0x8b, 0x8f, 0xa1, 0xb8, 0xc2, 0xc4,
					  0xc5, 0xc7, 0xc8, 0xe8, 0xe9, 0xeb, 0xf3, 0xf7, 0xff };
	struct pdx_insn_memo *memo = calloc(1, sizeof(*memo));
	size_t recalled = 0, wrong = 0;
	uint64_t dice = 0;

	for (unsigned round = 0; round < 300000; round++) {
		uint8_t bytes[PDX_INSN_MAX_LENGTH];
		unsigned bits = 16U << round % 3;
		struct pdx_branch_insn want = { 0 }, got = { 0 };

		for (size_t i = 0; i < sizeof(bytes); i++) {
			dice = pdx_hash_add(dice, round);
			bytes[i] =
				dice % 8 ? common[(dice >> 8) % sizeof(common)] : dice >> 8 & 0xff;
		}
		recalled += pdx_memo_find(memo, bytes, sizeof(bytes), bits) != 0;
		wrong += pdx_branch_decode(bytes, sizeof(bytes), bits, &want) !=
				 pdx_branch_recall(memo, bytes, sizeof(bytes), bits, &got) ||
			 want.length != got.length || want.branch != got.branch ||
			 want.writes_cr3 != got.writes_cr3 ||
			 (want.branch && want.branch <= PDX_INSN_CONDITIONAL &&
			  want.displacement != got.displacement);
	}
	free(memo);
	cr_expect_eq(wrong, 0);
	cr_expect_gt(recalled, 100000);
}
