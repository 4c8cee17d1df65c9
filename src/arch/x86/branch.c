#include "arch/insn_memo.h"
#include "arch/x86/decode.h"
#include "arch/x86/newer.h"
#include "arch/x86/x86.h"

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

static bool writes_cr3(const ZydisDecodedInstruction *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->opcode_map == ZYDIS_OPCODE_MAP_0F &&
	       insn->opcode == 0x22 && insn->raw.modrm.reg == 3;
}

static bool decode_known(const uint8_t *bytes, size_t size, unsigned bits,
			 struct pdx_branch_insn *insn)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	init_decoder(&decoder, bits);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
		return false;
	*insn = (struct pdx_branch_insn){ .branch = branch_of(&decoded),
					  .length = decoded.length,
					  .head = pdx_head_size(&decoded),
					  .writes_cr3 = writes_cr3(&decoded),
					  .displacement = decoded.raw.imm[0].value.s };
	return true;
}

bool pdx_x86_branch(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_branch_insn *insn)
{
	struct pdx_newer_insn newer;

	if (!pdx_is_event_return(bytes, size) && decode_known(bytes, size, bits, insn))
		return true;
	*insn = (struct pdx_branch_insn){ 0 };
	if (!pdx_decode_newer(bytes, size, bits, &newer))
		return false;
	if (newer.older_length)
		decode_known(newer.older, newer.older_length, bits, insn);
	else if (newer.jumps) /* it holds its target, but the processor still sends a TIP */
		insn->branch = PDX_INSN_INDIRECT_JUMP;
	else if (newer.returns)
		insn->branch = PDX_INSN_IRET;
	insn->length = newer.length;
	insn->head = 0;
	return true;
}

bool pdx_x86_recall_branch(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size,
			   unsigned bits, struct pdx_branch_insn *insn)
{
	unsigned known = pdx_memo_find(memo, bytes, size, bits);

	if (!known) {
		if (!pdx_x86_branch(bytes, size, bits, insn))
			return false;
		pdx_memo_add(memo, bytes, size, bits, insn->writes_cr3 ? 0 : insn->head,
			     (unsigned)insn->branch << 8 | (unsigned)insn->head << 4 |
				     insn->length);
		return true;
	}
	*insn = (struct pdx_branch_insn){ .branch = (enum pdx_branch_kind)(known >> 8),
					  .head = known >> 4 & 0xf,
					  .length = known & 0xf };
	if (pdx_branch_is_direct(insn->branch)) {
		unsigned unused = 64 - 8U * (unsigned)(insn->length - insn->head);

		insn->displacement = (int64_t)(pdx_load64(bytes + insn->head) << unused) >> unused;
	}
	return true;
}

bool pdx_x86_is_trap(const uint8_t *bytes, size_t length)
{
	enum { INT3 = 0xcc, ESCAPE = 0x0f, UD2 = 0x0b };

	return length == 1 ? bytes[0] == INT3
			   : length == 2 && bytes[0] == ESCAPE && bytes[1] == UD2;
}
