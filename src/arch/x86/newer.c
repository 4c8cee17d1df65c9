#include "arch/x86/newer.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "base/error.h"
#include "base/vec.h"

enum { ESCAPE = 0x0f, REX = 0x40, EVEX = 0x62, VEX3 = 0xc4, REX2 = 0xd5, JMPABS = 0xa1 };
/* The prefix that selects an instruction, numbered as in VEX and EVEX, and sets of them. */
enum { NO_PREFIX, PREFIX_66, PREFIX_F3, PREFIX_F2 };
enum { NP = 1, P66 = 2, PF3 = 4, PF2 = 8, ANY = 15 };
enum { APX_MAP = 4, MSR_MAP = 7 };

static const char apx[] = "APX_F";

struct code {
	uint8_t bytes[2 *
		      PDX_INSN_MAX_LENGTH]; /* zeros after the end, so that any field can be read */
	size_t prefixes;		    /* how many of them are legacy prefixes */
	unsigned selector;
	bool address_prefix;
};

static void read_prefixes(struct code *code)
{
	for (; code->prefixes < PDX_INSN_MAX_LENGTH; code->prefixes++) {
		uint8_t byte = code->bytes[code->prefixes];

		if (!byte || !strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte))
			break;
		code->address_prefix |= byte == 0x67;
		if (byte >= 0xf2)
			code->selector = byte == 0xf2 ? PREFIX_F2 : PREFIX_F3;
		else if (byte == 0x66 && !code->selector)
			code->selector = PREFIX_66;
	}
}

/* The length of a ModRM byte with what it brings, in 32- or 64-bit addressing. */
static size_t operand_length(const uint8_t *modrm)
{
	unsigned mod = modrm[0] >> 6, base = modrm[0] & 7;
	size_t length = 1;

	if (mod == 3)
		return length;
	if (base == 4) {
		base = modrm[1] & 7;
		length++;
	}
	return length + (mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0);
}

/* Keeps insn->older if Zydis knows it, and returns its length; else 0. */
static size_t try_older(struct pdx_newer_insn *insn)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, insn->older,
						       sizeof(insn->older), &decoded)))
		insn->older_length = decoded.length;
	return insn->older_length;
}

/* REX2 is a REX with more bits, one of which stands for the escape byte. Returns the length. */
static size_t decode_rex2(const struct code *code, struct pdx_newer_insn *insn)
{
	const uint8_t *rex2 = code->bytes + code->prefixes;
	unsigned row = rex2[2] >> 4;
	bool escaped = rex2[1] & 0x80, wide = rex2[1] & 8;
	uint8_t *older = mempcpy(insn->older, code->bytes, code->prefixes);

	insn->isa = apx;
	insn->jumps = !escaped && !wide && rex2[2] == JMPABS;
	if (insn->jumps) {
		insn->mnemonic = "jmpabs";
		return code->prefixes + 3 + 8;
	}
	/* Rows whose instructions take no such register, then prefixes and escapes. */
	if (escaped ? row == 3 || row == 8
		    : row == 4 || row == 7 || row == 10 || row == 14 ||
			      (rex2[2] &&
			       strchr("\x0f\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", rex2[2])))
		return 0;
	if (!escaped && wide && row == 5)
		insn->mnemonic = rex2[2] & 8 ? "popp" : "pushp";
	/* 0x90 is NOP only with the first register. */
	*older++ = REX | (rex2[1] & 15) | (!escaped && rex2[2] == 0x90 && rex2[1] & 0x10);
	if (escaped)
		*older++ = ESCAPE;
	memcpy(older, rex2 + 2, (size_t)(insn->older + sizeof(insn->older) - older));
	return try_older(insn) ? insn->older_length + (size_t)!escaped : 0;
}

/* The ModRM bytes that an instruction can have. */
enum operand { MEMORY = 1, REGISTER = 2, ANY_OPERAND = 3 };

static size_t decode_escaped(const struct code *code, bool long_mode, struct pdx_newer_insn *insn)
{
	static const struct {
		const char *opcode; /* after the escape */
		uint8_t length, selectors, operands;
		uint8_t modrm_mask, modrm;
		const char *isa, *mnemonic;
	} known[] = {
		{ "\x00", 1, PF2, ANY_OPERAND, 0x38, 0x30, "LKGS", "lkgs" },
		{ "\x01", 1, NP, REGISTER, 0xff, 0xc6, "WRMSRNS", "wrmsrns" },
		{ "\x01", 1, PF2, REGISTER, 0xff, 0xc6, "MSRLIST", "rdmsrlist" },
		{ "\x01", 1, PF3, REGISTER, 0xff, 0xc6, "MSRLIST", "wrmsrlist" },
		{ "\x01", 1, NP, REGISTER, 0xff, 0xc7, "PBNDKB", "pbndkb" },
		{ "\x01", 1, PF2, REGISTER, 0xff, 0xca, "FRED", "erets" },
		{ "\x01", 1, PF3, REGISTER, 0xff, 0xca, "FRED", "eretu" },
		{ "\x38\x8a", 2, NP, MEMORY, 0, 0, "MOVRS", "movrs" },
		{ "\x38\x8b", 2, NP | P66, MEMORY, 0, 0, "MOVRS", "movrs" },
		{ "\x38\xf8", 2, PF2, REGISTER, 0, 0, "USER_MSR", "urdmsr" },
		{ "\x38\xf8", 2, PF3, REGISTER, 0, 0, "USER_MSR", "uwrmsr" },
		{ "\x38\xfc", 2, NP, MEMORY, 0, 0, "RAO_INT", "aadd" },
		{ "\x38\xfc", 2, P66, MEMORY, 0, 0, "RAO_INT", "aand" },
		{ "\x38\xfc", 2, PF2, MEMORY, 0, 0, "RAO_INT", "aor" },
		{ "\x38\xfc", 2, PF3, MEMORY, 0, 0, "RAO_INT", "axor" },
	};
	const uint8_t *escape = code->bytes + code->prefixes;

	escape += long_mode && (*escape & 0xf0) == REX;
	for (size_t i = 0; *escape == ESCAPE && i < PDX_COUNT(known); i++) {
		const uint8_t *modrm = escape + 1 + known[i].length;

		if (memcmp(escape + 1, known[i].opcode, known[i].length) != 0 ||
		    !(known[i].selectors >> code->selector & 1) ||
		    !(known[i].operands & (*modrm >> 6 == 3 ? REGISTER : MEMORY)) ||
		    (*modrm & known[i].modrm_mask) != known[i].modrm)
			continue;
		insn->isa = known[i].isa;
		insn->mnemonic = known[i].mnemonic;
		insn->returns = strcmp(insn->isa, "FRED") == 0;
		return (size_t)(modrm - code->bytes) + operand_length(modrm);
	}
	return 0;
}

/* An instruction with a VEX or EVEX prefix. Those keep the regular layout of their opcode map. */
struct vector_insn {
	bool evex, wide;
	unsigned map, selector;
	uint8_t opcode, vectors;
	const uint8_t *modrm;
};

static struct vector_insn read_vector_prefix(const uint8_t *prefix)
{
	bool evex = prefix[0] == EVEX;
	const uint8_t *opcode = prefix + (evex ? 4 : 3);
	bool rounds = evex && prefix[3] & 0x10 && opcode[1] >> 6 == 3;
	unsigned size = rounds ? 2 : evex ? prefix[3] >> 5 & 3 : prefix[2] >> 2 & 1;

	return (struct vector_insn){ .evex = evex,
				     .wide = prefix[2] >> 7,
				     .map = prefix[1] & (evex ? 0x07 : 0x1f),
				     .selector = prefix[2] & 3,
				     .opcode = *opcode,
				     .vectors = (uint8_t)(PDX_VECTOR_XMM << PDX_MIN(size, 2)),
				     .modrm = opcode + 1 };
}

static bool is_one_of(uint8_t opcode, const char *opcodes)
{
	return opcode && strchr(opcodes, opcode);
}

static size_t immediate_length(const struct vector_insn *vector)
{
	/* Of the group at these two opcodes, only CTEST has an immediate. */
	bool tests = (*vector->modrm >> 3 & 7) < 2;

	switch (vector->map) {
	case 1:
		return is_one_of(vector->opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6");
	case 3:
		return 1;
	case APX_MAP:
		if (is_one_of(vector->opcode, tests ? "\x69\x81\xf7" : "\x69\x81"))
			return vector->selector == PREFIX_66 && !vector->wide ? 2 : 4;
		return is_one_of(vector->opcode, "\x24\x2c\x6b\x80\x83\xc0\xc1") ||
		       (tests && vector->opcode == 0xf6);
	default:
		return vector->map == MSR_MAP ? 4 : 0;
	}
}

/* Three with VEX name an xmm register whatever their length. */
static uint8_t named_vectors(const struct vector_insn *vector)
{
	enum { VCVTNEPS2BF16 = 0x72, VSHA512RNDS2 = 0xcb, VSHA512MSG1 = 0xcc };
	uint8_t opcode = vector->evex || vector->map != 2 ? 0 : vector->opcode;

	if (opcode == VCVTNEPS2BF16 && *vector->modrm >> 6 != 3)
		return PDX_VECTOR_XMM;
	if (opcode == VCVTNEPS2BF16 || opcode == VSHA512RNDS2 || opcode == VSHA512MSG1)
		return vector->vectors | PDX_VECTOR_XMM;
	return vector->vectors;
}

static void name_extension(const struct vector_insn *vector, struct pdx_newer_insn *insn)
{
	/* clang-format off */
	static const struct {
		bool evex;
		uint8_t map, first, last, selectors;
		bool names_vectors;
		const char *isa;
	} known[] = {
		{ false, 2, 0x48, 0x48, ANY, false, "AMX_TF32" },
		{ false, 2, 0x4a, 0x4a, ANY, false, "AMX_MOVRS" },
		{ false, 2, 0x50, 0x51, ANY, true, "AVX_VNNI_INT8" },
		{ false, 2, 0x5c, 0x5c, PF2, false, "AMX_FP16" },
		{ false, 2, 0x6c, 0x6c, ANY, false, "AMX_COMPLEX" },
		{ false, 2, 0x72, 0x72, PF3, true, "AVX_NE_CONVERT" },
		{ false, 2, 0xb0, 0xb1, ANY, true, "AVX_NE_CONVERT" },
		{ false, 2, 0xb4, 0xb5, P66, true, "AVX_IFMA" },
		{ false, 2, 0xcb, 0xcd, PF2, true, "SHA512" },
		{ false, 2, 0xd2, 0xd3, ANY, true, "AVX_VNNI_INT16" },
		{ false, 2, 0xda, 0xda, NP | P66, true, "SM3" },
		{ false, 2, 0xda, 0xda, PF2 | PF3, true, "SM4" },
		{ false, 2, 0xe0, 0xef, P66, false, "CMPCCXADD" },
		{ false, 3, 0xde, 0xde, P66, true, "SM3" },
		{ false, 5, 0xfd, 0xfd, ANY, false, "AMX_FP8" },
		{ false, MSR_MAP, 0xf6, 0xf6, PF2 | PF3, false, "MSR_IMM" },
		{ false, MSR_MAP, 0xf8, 0xf8, PF2 | PF3, false, "USER_MSR" },

		{ true, 1, 0x90, 0x93, ANY, false, apx },
		{ true, 2, 0x4a, 0x4a, PF3, true, "AMX_AVX512" },
		{ true, 2, 0x49, 0x49, ANY, false, apx },
		{ true, 2, 0x4a, 0x4a, PF2, false, apx },
		{ true, 2, 0x4b, 0x4b, ANY, false, apx },
		{ true, 2, 0x6d, 0x6d, ANY, true, "AMX_AVX512" },
		{ true, 2, 0xda, 0xda, PF2 | PF3, true, "SM4" },
		{ true, 2, 0xe0, 0xf7, ANY, false, apx },
		{ true, 3, 0x07, 0x07, ANY, true, "AMX_AVX512" },
		{ true, 3, 0x77, 0x77, ANY, true, "AMX_AVX512" },
		{ true, 3, 0xf0, 0xf0, PF2, false, apx },
		{ true, APX_MAP, 0x00, 0xff, ANY, false, apx },
		{ true, 5, 0x6f, 0x6f, PF2 | PF3, true, "MOVRS" },
		{ true, MSR_MAP, 0xf6, 0xf8, PF2 | PF3, false, apx },
	};
	/* By map. */
	static const char *const avx10_opcodes[8] = {
		[1] = "\x2e\x2f\x7e\xd6",
		[2] = "\x50\x51\x52\x67\x74\xd2\xd3",
		[3] = "\x08\x26\x42\x52\x53\x56\x66\xc2",
		[5] = ("\x18\x1b\x1e\x2e\x2f\x51\x58\x59\x5c\x5d\x5e\x5f\x68\x69\x6a\x6b\x6c\x6d\x6e"
		       "\x74\x7e"),
		[6] = "\x2c\x42\x4c\x4e\x98\x9a\x9c\x9e\xa8\xaa\xac\xae\xb8\xba\xbc\xbe",
	};
	/* clang-format on */

	for (size_t i = 0; i < PDX_COUNT(known) && !insn->isa; i++) {
		if (known[i].evex == vector->evex && known[i].map == vector->map &&
		    vector->opcode >= known[i].first && vector->opcode <= known[i].last &&
		    known[i].selectors >> vector->selector & 1) {
			insn->isa = known[i].isa;
			insn->vectors = known[i].names_vectors ? named_vectors(vector) : 0;
		}
	}
	if (!insn->isa && vector->evex && avx10_opcodes[vector->map] &&
	    is_one_of(vector->opcode, avx10_opcodes[vector->map])) {
		insn->isa = "AVX10.2";
		insn->vectors = vector->vectors;
	}
}

static size_t decode_vector(const struct code *code, bool long_mode, struct pdx_newer_insn *insn)
{
	struct vector_insn vector = read_vector_prefix(code->bytes + code->prefixes);

	if (code->selector || (!long_mode && code->bytes[code->prefixes + 1] >> 6 != 3))
		return 0;
	if (vector.evex && long_mode && code->prefixes + 2 < sizeof(insn->older)) {
		/* APX has put the fifth bits of the base and the index in two that were fixed. */
		memcpy(insn->older, code->bytes, sizeof(insn->older));
		insn->older[code->prefixes + 1] &= (uint8_t)~0x08;
		insn->older[code->prefixes + 2] |= 0x04;
		if (try_older(insn)) {
			insn->isa = apx;
			return insn->older_length;
		}
	}
	name_extension(&vector, insn);
	/* In these maps, even the length of an instruction that is yet to come can be told. */
	if (!insn->isa && vector.map != 2 && vector.map != 3 &&
	    !(vector.evex && (vector.map == 5 || vector.map == 6)))
		return 0;
	return (size_t)(vector.modrm - code->bytes) + operand_length(vector.modrm) +
	       immediate_length(&vector);
}

bool pdx_decode_newer(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_newer_insn *insn)
{
	struct code code = { 0 };
	size_t length;

	*insn = (struct pdx_newer_insn){ 0 };
	size = PDX_MIN(size, PDX_INSN_MAX_LENGTH);
	memcpy(code.bytes, bytes, size);
	read_prefixes(&code);
	if (code.prefixes + 3 > size || (bits != 64 && (bits != 32 || code.address_prefix)))
		return false;

	uint8_t first = code.bytes[code.prefixes];

	if (first == REX2 && bits == 64)
		length = decode_rex2(&code, insn);
	else if (first == VEX3 || first == EVEX)
		length = decode_vector(&code, bits == 64, insn);
	else
		length = decode_escaped(&code, bits == 64, insn);
	insn->length = (uint8_t)length;
	return length && length <= size;
}
