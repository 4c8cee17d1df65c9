/*
 * Zydis's operands give the registers and their widths. Their element types are often those of the
 * encoding and not of the operation (roundsd has integers, and pminsb doublewords), so the type
 * comes from Intel's naming wherever the mnemonic states one.
 */
#include "arch/names.h"
#include "arch/x86/decode.h"
#include "base/error.h"
#include "base/text.h"

#define SCALAR(type) \
	{ \
		PDX_SIMD_SCALAR, PDX_ELEMENT_##type, 0 \
	}
#define PACKED(type) \
	{ \
		PDX_SIMD_PACKED, PDX_ELEMENT_##type, 0 \
	}

/* Names here lack the v of AVX. The first match holds. */
/* clang-format off */
static const struct {
	const char *names;
	struct pdx_simd simd;
} irregular[] = {
	{ "pextrb pinsrb", SCALAR(I8) },
	{ "pextrw pinsrw movw", SCALAR(I16) },
	{ "pextrd pinsrd movd", SCALAR(I32) },
	{ "pextrq pinsrq movq movq2dq movdq2q extrq insertq", SCALAR(I64) },
	{ "extractps insertps", SCALAR(F32) },
	{ "movhpd movlpd", SCALAR(F64) },
	{ "pand pandn por pxor ptest palignr pslldq psrldq pcmov pperm pcmpestr* pcmpistr* movdqa movdqu "
	  "movntdq* movntq lddqu aes* encodekey* loadiwkey tile* perm2f128 perm2i128 "
	  "extractf128 extracti128 insertf128 inserti128 broadcastf128 broadcasti128", PACKED(NONE) },
	{ "punpcklbw punpckhbw pmovb2m maskmovdqu maskmovq gf2p8*", PACKED(I8) },
	{ "punpcklwd punpckhwd pmovw2m mpsadbw", PACKED(I16) },
	{ "punpckldq punpckhdq pmovd2m pdpbusds pdpwssds p4dpwssds pf2id pf2iw", PACKED(I32) },
	{ "pmovq2m pmacsdq* pmacssdq*", PACKED(I64) },
	{ "cvtneps2bf16 cvtne2ps2bf16 dpbf16ps tdpbf16ps", PACKED(BF16) },
	{ "broadcastss movshdup movsldup pf* pi2fd pi2fw", PACKED(F32) },
	{ "broadcastsd movddup", PACKED(F64) },
};

/* What Intel's FP_ARITH_INST_RETIRED counts, with the operations on each lane. */
static const struct {
	const char *names;
	uint16_t flops;
} arithmetic[] = {
	{ "tdpbf16ps", 16 * 16 * 32 * 2 }, /* of whole tiles */
	{ "4fmadd* 4fnmadd*", 8 },
	{ "fmaddcph fcmaddcph", 4 },
	{ "fmulcph fcmulcph", 3 },
	{ "fmaddcsh fcmaddcsh", 8 }, /* one complex number */
	{ "fmulcsh fcmulcsh", 6 },
	{ "fmadd* fmsub* fnmadd* fnmsub* dpp* dpbf16ps", 2 },
	{ "add* sub* mul* div* sqrt* min* max* rcp* rsqrt* hadd* hsub* fadd* fsub* fmul* fdiv* fsqrt "
	  "fiadd fisub* fimul fidiv* pfadd pfsub* pfmul pfmin pfmax pfacc pfnacc pfpnacc", 1 },
};
/* clang-format on */

/* Of two letters such as "ps" or "sd". Unknown for any others. */
static struct pdx_simd float_type(const char *letters)
{
	enum pdx_element element = letters[1] == 's'   ? PDX_ELEMENT_F32
				   : letters[1] == 'd' ? PDX_ELEMENT_F64
				   : letters[1] == 'h' ? PDX_ELEMENT_F16
						       : PDX_ELEMENT_NONE;

	if (!element || (letters[0] != 'p' && letters[0] != 's'))
		return (struct pdx_simd){ 0 };
	return (struct pdx_simd){ letters[0] == 'p' ? PDX_SIMD_PACKED : PDX_SIMD_SCALAR,
				  (uint8_t)element, 0 };
}

static struct pdx_simd packed_integers(unsigned bits)
{
	return (struct pdx_simd){ PDX_SIMD_PACKED,
				  bits == 8    ? PDX_ELEMENT_I8
				  : bits == 16 ? PDX_ELEMENT_I16
				  : bits == 32 ? PDX_ELEMENT_I32
				  : bits == 64 ? PDX_ELEMENT_I64
					       : PDX_ELEMENT_NONE,
				  0 };
}

/* `vector` is its first vector register. */
static struct pdx_simd type_of(const char *name, const ZydisDecodedOperand *vector)
{
	static const char sizes[] = "bwdq";
	const char *end = name + strlen(name);

	for (size_t i = 0; i < PDX_COUNT(irregular); i++)
		if (pdx_is_among(irregular[i].names, name))
			return irregular[i].simd;
	/* A conversion has the type of its result, unless that is an integer. */
	if (pdx_starts_with(name, "cvt") && strchr(name, '2')) {
		const char *two = strchr(name, '2');

		return float_type(float_type(two + 1).form ? two + 1 : two - 2);
	}

	struct pdx_simd floats = float_type(end - 2);
	const char *size = strchr(sizes, end[-1]);

	if (floats.form && (name[0] != 'p' || pdx_starts_with(name, "perm")) &&
	    !pdx_starts_with(name, "tdp"))
		return floats;
	if (name[0] == 'p' && size)
		return packed_integers(8U << (size - sizes));
	if (vector->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32)
		return (struct pdx_simd)PACKED(F32);
	if (vector->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64)
		return (struct pdx_simd)PACKED(F64);
	return packed_integers(vector->element_size);
}

static unsigned lanes(struct pdx_simd simd, ZydisRegister vector)
{
	unsigned bits = simd.element == PDX_ELEMENT_F64	  ? 64
			: simd.element == PDX_ELEMENT_F32 ? 32
							  : 16;

	if (simd.form == PDX_SIMD_SCALAR || ZydisRegisterGetClass(vector) == ZYDIS_REGCLASS_TMM)
		return 1;
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, vector) / bits;
}

/* NULL if it has none. */
static const ZydisDecodedOperand *first_vector(const struct pdx_decoded *decoded)
{
	for (size_t i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		switch (operand->type == ZYDIS_OPERAND_TYPE_REGISTER
				? ZydisRegisterGetClass(operand->reg.value)
				: ZYDIS_REGCLASS_INVALID) {
		case ZYDIS_REGCLASS_X87:
		case ZYDIS_REGCLASS_MMX:
		case ZYDIS_REGCLASS_XMM:
		case ZYDIS_REGCLASS_YMM:
		case ZYDIS_REGCLASS_ZMM:
		case ZYDIS_REGCLASS_TMM:
			return operand;
		default:
			break;
		}
	}
	return NULL;
}

struct pdx_simd pdx_classify_simd(const struct pdx_decoded *decoded)
{
	const ZydisDecodedOperand *vector = first_vector(decoded);
	const char *name = ZydisMnemonicGetString(decoded->insn.mnemonic);

	if (!vector)
		return (struct pdx_simd){ .form = PDX_SIMD_NONE };
	name += *name == 'v';

	struct pdx_simd simd = ZydisRegisterGetClass(vector->reg.value) == ZYDIS_REGCLASS_X87
				       ? (struct pdx_simd)SCALAR(F80)
				       : type_of(name, vector);

	for (size_t i = 0; simd.element >= PDX_ELEMENT_F16 && i < PDX_COUNT(arithmetic); i++)
		if (pdx_is_among(arithmetic[i].names, name)) {
			simd.flops =
				(uint16_t)(arithmetic[i].flops * lanes(simd, vector->reg.value));
			break;
		}
	return simd;
}
