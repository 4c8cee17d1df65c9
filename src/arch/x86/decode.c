#include <stdio.h>
#include <string.h>

#include "arch/x86/decode.h"
#include "arch/x86/newer.h"
#include "arch/x86/x86.h"
#include "base/error.h"

/* The base set has no vector or floating-point register, so naming it needs no operands. */
static bool decode(const uint8_t *bytes, size_t size, unsigned bits, bool all_operands,
		   struct pdx_decoded *decoded)
{
	ZydisDecodedInstruction *insn = &decoded->insn;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	if ((bits != 64 && bits != 32) || pdx_is_event_return(bytes, size))
		return false;
	ZydisDecoderInit(&decoder,
			 bits == 64 ? ZYDIS_MACHINE_MODE_LONG_64
				    : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 bits == 64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (all_operands)
		return ZYAN_SUCCESS(
			ZydisDecoderDecodeFull(&decoder, bytes, size, insn, decoded->operands));
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, insn)))
		return false;
	if (insn->meta.isa_ext == ZYDIS_ISA_EXT_BASE)
		insn->operand_count = insn->operand_count_visible = 0;
	return !insn->operand_count ||
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, insn, decoded->operands,
						       insn->operand_count));
}

bool pdx_decode(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_decoded *decoded)
{
	return decode(bytes, size, bits, true, decoded);
}

#define CONDITIONS(STEM, stem) \
	{ ZYDIS_MNEMONIC_##STEM##Z, stem "e" }, { ZYDIS_MNEMONIC_##STEM##NZ, stem "ne" }, \
		{ ZYDIS_MNEMONIC_##STEM##NB, stem "ae" }, \
		{ ZYDIS_MNEMONIC_##STEM##NBE, stem "a" }, \
		{ ZYDIS_MNEMONIC_##STEM##NL, stem "ge" }, \
	{ \
		ZYDIS_MNEMONIC_##STEM##NLE, stem "g" \
	}

const char *pdx_nasm_name(const ZydisDecodedInstruction *insn)
{
	static const struct {
		ZydisMnemonic mnemonic;
		const char *name;
	} spellings[] = {
		CONDITIONS(J, "j"),
		CONDITIONS(CMOV, "cmov"),
		CONDITIONS(SET, "set"),
		{ ZYDIS_MNEMONIC_XLAT, "xlatb" },
		{ ZYDIS_MNEMONIC_FSTPNCE, "fstp" },
		{ ZYDIS_MNEMONIC_FENI8087_NOP, "fneni" },
		{ ZYDIS_MNEMONIC_FDISI8087_NOP, "fndisi" },
		{ ZYDIS_MNEMONIC_FSETPM287_NOP, "fsetpm" },
		{ ZYDIS_MNEMONIC_XCRYPT_CBC, "xcryptcbc" },
		{ ZYDIS_MNEMONIC_XCRYPT_CFB, "xcryptcfb" },
		{ ZYDIS_MNEMONIC_XCRYPT_CTR, "xcryptctr" },
		{ ZYDIS_MNEMONIC_XCRYPT_ECB, "xcryptecb" },
		{ ZYDIS_MNEMONIC_XCRYPT_OFB, "xcryptofb" },
	};

	if (insn->mnemonic == ZYDIS_MNEMONIC_RET && insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return "retf";
	for (size_t i = 0; i < PDX_COUNT(spellings); i++)
		if (spellings[i].mnemonic == insn->mnemonic)
			return spellings[i].name;
	return ZydisMnemonicGetString(insn->mnemonic);
}

const char *pdx_kept_prefix(const ZydisDecodedInstruction *insn)
{
	if (insn->attributes & ZYDIS_ATTRIB_HAS_LOCK)
		return "lock ";
	if (insn->meta.category != ZYDIS_CATEGORY_STRINGOP &&
	    insn->meta.category != ZYDIS_CATEGORY_IOSTRINGOP)
		return "";
	if (insn->attributes & ZYDIS_ATTRIB_HAS_REP)
		return "rep ";
	if (insn->attributes & ZYDIS_ATTRIB_HAS_REPE)
		return "repe ";
	return insn->attributes & ZYDIS_ATTRIB_HAS_REPNE ? "repne " : "";
}

static unsigned vector_kind(ZydisRegister reg)
{
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_XMM:
		return PDX_VECTOR_XMM;
	case ZYDIS_REGCLASS_YMM:
		return PDX_VECTOR_YMM;
	case ZYDIS_REGCLASS_ZMM:
		return PDX_VECTOR_ZMM;
	default:
		return 0;
	}
}

/* Zydis's own vector_length is 0 for SSE, and says nothing of a mix of widths. */
static uint8_t named_vectors(const struct pdx_decoded *decoded)
{
	unsigned kinds = 0;

	for (size_t i = 0; i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			kinds |= vector_kind(operand->reg.value);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			kinds |= vector_kind(operand->mem.index);
	}
	return (uint8_t)kinds;
}

static bool decode_known(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_insn *insn)
{
	struct pdx_decoded decoded;

	if (!decode(bytes, size, bits, false, &decoded))
		return false;
	*insn = (struct pdx_insn){ .length = decoded.insn.length,
				   .head = pdx_head_size(&decoded.insn),
				   .vectors = named_vectors(&decoded),
				   .simd = pdx_classify_simd(&decoded),
				   .category = ZydisCategoryGetString(decoded.insn.meta.category) };
	pdx_classify_isa(&decoded.insn, insn);

	char *name = stpcpy(insn->mnemonic, pdx_kept_prefix(&decoded.insn));

	strncat(name, pdx_nasm_name(&decoded.insn),
		sizeof(insn->mnemonic) - 1 - (size_t)(name - insn->mnemonic));
	return true;
}

bool pdx_x86_decode(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_insn *insn)
{
	struct pdx_newer_insn newer;

	if (decode_known(bytes, size, bits, insn))
		return true;
	if (!pdx_decode_newer(bytes, size, bits, &newer) || !newer.isa)
		return false;
	*insn = (struct pdx_insn){ .vectors = newer.vectors };
	if (newer.older_length)
		decode_known(newer.older, newer.older_length, bits, insn);
	if (newer.mnemonic)
		strncpy(insn->mnemonic, newer.mnemonic, sizeof(insn->mnemonic) - 1);
	else if (!newer.older_length)
		snprintf(insn->mnemonic, sizeof(insn->mnemonic), "[%s]", newer.isa);
	insn->length = newer.length;
	insn->head = insn->level = 0;
	insn->isa = newer.isa;
	return true;
}
