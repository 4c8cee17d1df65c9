/*
 * ISA extensions under the names of their CPUID flags, and the levels of the x86-64 psABI.
 * Zydis tells apart every generation of the base set, and every vector length of AVX-512.
 */
#include "arch/x86/decode.h"
#include "base/error.h"

struct extension {
	const char *name;
	uint8_t level;
};

#define SET(set, name, level) [ZYDIS_ISA_SET_##set] = { name, level }
#define BASE(set) SET(set, "BASE", 1)
#define LENGTHS(stem, level) \
	SET(stem##_128, #stem, level), SET(stem##_256, #stem, level), SET(stem##_512, #stem, level)

/* A set that is not listed keeps Zydis's name, and is in no level. */
/* clang-format off */
static const struct extension extensions[ZYDIS_ISA_SET_MAX_VALUE + 1] = {
	BASE(I86), BASE(I186), BASE(I286REAL), BASE(I286PROTECTED), BASE(I386), BASE(I486),
	BASE(I486REAL), BASE(PENTIUMREAL), BASE(PPRO), BASE(LONGMODE), BASE(CMOV), BASE(FAT_NOP),
	BASE(PAUSE), BASE(RDPMC),
	SET(X87, "X87", 1), SET(FCMOV, "X87", 1), SET(PENTIUMMMX, "MMX", 1),
	SET(FXSAVE, "FXSR", 1), SET(FXSAVE64, "FXSR", 1), SET(CLFSH, "CLFLUSH", 1),
	SET(SSE, "SSE", 1), SET(SSEMXCSR, "SSE", 1), SET(SSE_PREFETCH, "SSE", 1),
	SET(SSE2, "SSE2", 1), SET(SSE2MMX, "SSE2", 1),
	/* Processors that lack these take them for no-ops. */
	SET(MPX, "MPX", 1), SET(CLDEMOTE, "CLDEMOTE", 1), SET(PREFETCH_NOP, "PREFETCHW", 1),

	SET(CMPXCHG16B, "CMPXCHG16B", 2), SET(LAHF, "LAHF-SAHF", 2), SET(POPCNT, "POPCNT", 2),
	SET(SSE3, "SSE3", 2), SET(SSE3X87, "SSE3", 2), SET(SSSE3, "SSSE3", 2),
	SET(SSSE3MMX, "SSSE3", 2), SET(SSE4, "SSE4.1", 2), SET(SSE42, "SSE4.2", 2),

	SET(AVX, "AVX", 3), SET(AVX2, "AVX2", 3), SET(AVX2GATHER, "AVX2", 3), SET(BMI1, "BMI1", 3),
	SET(BMI2, "BMI2", 3), SET(F16C, "F16C", 3), SET(FMA, "FMA", 3), SET(LZCNT, "LZCNT", 3),
	SET(MOVBE, "MOVBE", 3), SET(XSAVE, "XSAVE", 3),

	LENGTHS(AVX512F, 4), SET(AVX512F_128N, "AVX512F", 4), SET(AVX512F_KOP, "AVX512F", 4),
	SET(AVX512F_SCALAR, "AVX512F", 4),
	LENGTHS(AVX512BW, 4), SET(AVX512BW_128N, "AVX512BW", 4), SET(AVX512BW_KOP, "AVX512BW", 4),
	LENGTHS(AVX512DQ, 4), SET(AVX512DQ_128N, "AVX512DQ", 4), SET(AVX512DQ_KOP, "AVX512DQ", 4),
	SET(AVX512DQ_SCALAR, "AVX512DQ", 4), LENGTHS(AVX512CD, 4),

	SET(ADOX_ADCX, "ADX", 0), SET(AVXAES, "AES", 0), SET(AVX_GFNI, "GFNI", 0),
	SET(RDWRFSGS, "FSGSBASE", 0), SET(PT, "PTWRITE", 0), SET(AMD3DNOW, "3DNOW", 0),
	LENGTHS(AVX512_BF16, 0), LENGTHS(AVX512_BITALG, 0), LENGTHS(AVX512_GFNI, 0),
	LENGTHS(AVX512_IFMA, 0), LENGTHS(AVX512_VAES, 0), LENGTHS(AVX512_VBMI, 0),
	LENGTHS(AVX512_VBMI2, 0), LENGTHS(AVX512_VNNI, 0), LENGTHS(AVX512_VP2INTERSECT, 0),
	LENGTHS(AVX512_VPCLMULQDQ, 0), LENGTHS(AVX512_VPOPCNTDQ, 0), LENGTHS(AVX512_FP16, 0),
	SET(AVX512_FP16_128N, "AVX512_FP16", 0), SET(AVX512_FP16_SCALAR, "AVX512_FP16", 0),
	SET(AVX512ER_512, "AVX512ER", 0), SET(AVX512ER_SCALAR, "AVX512ER", 0),
	SET(AVX512PF_512, "AVX512PF", 0), SET(AVX512_4VNNIW_512, "AVX512_4VNNIW", 0),
	SET(AVX512_4FMAPS_512, "AVX512_4FMAPS", 0), SET(AVX512_4FMAPS_SCALAR, "AVX512_4FMAPS", 0),
};
/* clang-format on */

/* Instructions that ordinary baseline programs hold, though a later extension defines them. */
static bool runs_on_baseline(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_ENDBR32:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_RDSSPD:
	case ZYDIS_MNEMONIC_RDSSPQ:
	case ZYDIS_MNEMONIC_TZCNT: /* compilers emit it for bsf, which it is without BMI1 */
		return true;
	case ZYDIS_MNEMONIC_LAHF:
	case ZYDIS_MNEMONIC_SAHF:
		return decoded->machine_mode != ZYDIS_MACHINE_MODE_LONG_64;
	default:
		return false;
	}
}

void pdx_classify_isa(const ZydisDecodedInstruction *decoded, struct pdx_insn *insn)
{
	ZydisISASet set = decoded->meta.isa_set;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
		set = ZYDIS_ISA_SET_I86;
	else if (decoded->mnemonic == ZYDIS_MNEMONIC_VPCLMULQDQ && set == ZYDIS_ISA_SET_AVX)
		set = ZYDIS_ISA_SET_PCLMULQDQ;
	else if (decoded->meta.isa_ext == ZYDIS_ISA_EXT_X87 && set != ZYDIS_ISA_SET_SSE3X87)
		set = ZYDIS_ISA_SET_X87;

	/* The library may be newer than the header that sized the table. */
	struct extension known =
		(size_t)set < PDX_COUNT(extensions) ? extensions[set] : (struct extension){ 0 };

	insn->isa = known.name ? known.name : ZydisISASetGetString(set);
	insn->level = runs_on_baseline(decoded) ? 1 : known.level;
}
