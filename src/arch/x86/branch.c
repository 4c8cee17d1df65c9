#include "arch/branch.h"

#include <string.h>

#include "arch/insn_memo.h"
#include "arch/x86/decode.h"

enum { VEX3 = 0xc4, EVEX = 0x62, MAP_WITH_IMMEDIATE = 3 };

static enum pdx_branch_kind legacy_branch(const ZydisDecodedInstruction *insn)
{
	uint8_t opcode = insn->opcode;

	if ((opcode & 0xf0) == 0x70 || (opcode >= 0xe0 && opcode <= 0xe3))
		return PDX_INSN_CONDITIONAL;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		if (opcode == 0xff)
			return insn->raw.modrm.reg == 4 ? PDX_INSN_INDIRECT_JUMP
							: PDX_INSN_FAR_JUMP;
		return opcode == 0xea ? PDX_INSN_FAR_JUMP : PDX_INSN_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		if (opcode == 0xff)
			return insn->raw.modrm.reg == 2 ? PDX_INSN_INDIRECT_CALL
							: PDX_INSN_FAR_CALL;
		return opcode == 0x9a ? PDX_INSN_FAR_CALL : PDX_INSN_CALL;
	case ZYDIS_MNEMONIC_RET:
		return opcode & 8 ? PDX_INSN_FAR_RETURN : PDX_INSN_RETURN;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return PDX_INSN_INTERRUPT;
	default:
		return opcode == 0xcf ? PDX_INSN_IRET : PDX_INSN_NO_BRANCH;
	}
}

static enum pdx_branch_kind escaped_branch(const ZydisDecodedInstruction *insn)
{
	if ((insn->opcode & 0xf0) == 0x80)
		return PDX_INSN_CONDITIONAL;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return PDX_INSN_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return PDX_INSN_SYSRET;
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return PDX_INSN_VMENTRY;
	case ZYDIS_MNEMONIC_UIRET:
		return PDX_INSN_IRET;
	default:
		return PDX_INSN_NO_BRANCH;
	}
}

/* By opcode, since Zydis also files XBEGIN, XEND and XABORT under branches, and PT does not. */
static enum pdx_branch_kind branch_of(const ZydisDecodedInstruction *insn)
{
	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return PDX_INSN_NO_BRANCH;
	if (insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		return legacy_branch(insn);
	return insn->opcode_map == ZYDIS_OPCODE_MAP_0F ? escaped_branch(insn) : PDX_INSN_NO_BRANCH;
}

/* The length of a ModRM byte with what it brings, in 32- or 64-bit addressing. */
static size_t operand_length(uint8_t modrm, uint8_t sib)
{
	unsigned mod = modrm >> 6, base = modrm & 7;
	size_t length = 1;

	if (mod == 3)
		return length;
	if (base == 4) {
		base = sib & 7;
		length++;
	}
	return length + (mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0);
}

/*
 * Vector extensions newer than Zydis keep the regular layout of their opcode map, and none is a
 * branch. Knowing their length keeps the walker in step. Returns 0 for anything else.
 */
static size_t unknown_vector_length(const uint8_t *bytes, size_t size)
{
	uint8_t padded[8] = { 0 };

	memcpy(padded, bytes, size < sizeof(padded) ? size : sizeof(padded));

	bool evex = padded[0] == EVEX;
	unsigned map = padded[1] & (evex ? 0x07 : 0x1f);
	size_t modrm = evex ? 5 : 4;

	if ((!evex && padded[0] != VEX3) ||
	    !(map == 2 || map == 3 || (evex && (map == 5 || map == 6))))
		return 0;

	size_t length = modrm + operand_length(padded[modrm], padded[modrm + 1]) +
			(map == MAP_WITH_IMMEDIATE);

	return length <= size ? length : 0;
}

/* ERETS and ERETU, which Zydis 4.0 does not know. */
static bool is_event_return(const uint8_t *bytes, size_t size)
{
	return size >= 4 && (bytes[0] | 1) == 0xf3 && memcmp(bytes + 1, "\x0f\x01\xca", 3) == 0;
}

static void init_decoder(ZydisDecoder *decoder, unsigned bits)
{
	if (bits == 64)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (bits == 32)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
}

bool pdx_branch_decode(const uint8_t *bytes, size_t size, unsigned bits,
		       struct pdx_branch_insn *insn)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	if (is_event_return(bytes, size)) {
		*insn = (struct pdx_branch_insn){ .branch = PDX_INSN_IRET, .length = 4 };
		return true;
	}
	init_decoder(&decoder, bits);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded))) {
		size_t length = bits == 64 ? unknown_vector_length(bytes, size) : 0;

		*insn = (struct pdx_branch_insn){ .length = (uint8_t)length };
		return length != 0;
	}
	*insn = (struct pdx_branch_insn){ .branch = branch_of(&decoded),
					  .length = decoded.length,
					  .head = pdx_head_size(&decoded),
					  .displacement = decoded.raw.imm[0].value.s };
	return true;
}

bool pdx_branch_recall(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size, unsigned bits,
		       struct pdx_branch_insn *insn)
{
	const uint32_t *known = pdx_memo_find(memo, bytes, size, bits);

	if (!known) {
		if (!pdx_branch_decode(bytes, size, bits, insn))
			return false;
		pdx_memo_add(memo, bytes, size, bits, insn->head,
			     (uint32_t)insn->branch << 16 | (uint32_t)insn->head << 8 |
				     insn->length);
		return true;
	}
	*insn = (struct pdx_branch_insn){ .branch = (enum pdx_branch_kind)(*known >> 16),
					  .head = (uint8_t)(*known >> 8),
					  .length = (uint8_t)*known };
	if (pdx_branch_is_direct(insn->branch)) {
		unsigned unused = 64 - 8U * (unsigned)(insn->length - insn->head);

		insn->displacement = (int64_t)(pdx_load64(bytes + insn->head) << unused) >> unused;
	}
	return true;
}
