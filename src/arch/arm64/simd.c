/* An operand gives the size of its elements. Whether they are floats is in the mnemonic. */
#include "arch/arm64/statement.h"
#include "arch/names.h"
#include "base/error.h"
#include "base/text.h"

/* clang-format off */
/* These move or combine bits, whatever those stand for. So do all loads and stores. */
static const char untyped[] =
	"mov mova movaz movi movprfx movt mvn mvni not and bic orn orr eon eor eor3 bcax bsl* nbsl bif bit "
	"dup* ins insr cpy sel ext extq rev* tbl* tbx* trn* uzp* zip* splice compact last* clast* luti* "
	"zero pmov aes*";

enum lanes { OF_RESULT, OF_SOURCE, REDUCED };

/* The operations on each lane, as x86/simd.c counts them. The first match holds. */
static const struct {
	const char *names;
	uint8_t flops;
	enum lanes lanes;
} arithmetic[] = {
	{ "faddv fmaxv fminv fmaxnmv fminnmv", 1, REDUCED },
	{ "fadda", 1, OF_SOURCE },
	{ "fadd* fsub* fmul* fnmul fdiv* fsqrt fmax* fmin* famax famin fabd fcadd frecpe frsqrte ftsmul "
	  "bfadd bfsub bfmul bfmax* bfmin*", 1, OF_RESULT },
	{ "fdot fvdot* bfdot bfvdot", 2, OF_SOURCE },
	{ "fmmla bfmmla", 4, OF_SOURCE },
	{ "fmla* fmls* fnmla fnmls fmad* fmsb fmsub fnmad* fnmsb fnmsub fcmla frecps frsqrts ftmad "
	  "bfmla* bfmls*", 2, OF_RESULT },
};
/* clang-format on */

static unsigned lanes_of(const struct pdx_a64_register *reg)
{
	return reg->element_width ? (unsigned)reg->count * reg->width / reg->element_width : 0;
}

static unsigned count_flops(const struct pdx_a64_statement *statement)
{
	const struct pdx_a64_register *result = &statement->registers[0];
	const struct pdx_a64_register *source =
		&statement->registers[statement->register_count > 1];
	const struct pdx_a64_register *last = &statement->registers[statement->register_count - 1];

	/* An outer product updates a whole square of results. */
	if (pdx_is_among("fmop* bfmop*", statement->mnemonic))
		return 2 * lanes_of(result) * lanes_of(source);
	/* As much of ZA takes part as the sources fill. */
	if (result->kind == PDX_VECTOR_SME)
		result = source;
	for (size_t i = 0; i < PDX_COUNT(arithmetic); i++)
		if (pdx_is_among(arithmetic[i].names, statement->mnemonic))
			return arithmetic[i].flops *
			       (arithmetic[i].lanes == OF_RESULT ? lanes_of(result)
				: arithmetic[i].lanes == REDUCED ? lanes_of(last) - 1
				: source->kind			 ? lanes_of(source)
								 : lanes_of(last));
	return 0;
}

static enum pdx_element element_of(const struct pdx_a64_statement *statement)
{
	const char *name = statement->mnemonic;
	/* A conversion has the type of its result, unless that is an integer. */
	bool to_integer = pdx_is_among("fcvtz* fcvta* fcvtm* fcvtp* fcvtns fcvtnu flogb", name);
	unsigned width =
		statement->registers[to_integer ? statement->register_count - 1 : 0].element_width;
	bool is_float = *name == 'f' || pdx_is_among("scvtf ucvtf", name);

	if (statement->has_address || pdx_starts_with(name, "ld") || pdx_is_among(untyped, name))
		return PDX_ELEMENT_NONE;
	if (pdx_starts_with(name, "bf"))
		return PDX_ELEMENT_BF16;
	switch (width) {
	case 8:
		return is_float ? PDX_ELEMENT_NONE : PDX_ELEMENT_I8;
	case 16:
		return is_float ? PDX_ELEMENT_F16 : PDX_ELEMENT_I16;
	case 32:
		return is_float ? PDX_ELEMENT_F32 : PDX_ELEMENT_I32;
	case 64:
		return is_float ? PDX_ELEMENT_F64 : PDX_ELEMENT_I64;
	default:
		return PDX_ELEMENT_NONE;
	}
}

struct pdx_simd pdx_a64_classify_simd(const struct pdx_a64_statement *statement)
{
	struct pdx_simd simd = { .form = PDX_SIMD_SCALAR };

	if (!statement->register_count)
		return (struct pdx_simd){ .form = statement->has_vector_address ? PDX_SIMD_PACKED
										: PDX_SIMD_NONE };
	for (unsigned i = 0; i < statement->register_count; i++)
		if (statement->registers[i].kind)
			simd.form = PDX_SIMD_PACKED;
	simd.element = (uint8_t)element_of(statement);
	if (simd.element >= PDX_ELEMENT_F16)
		simd.flops = (uint16_t)count_flops(statement);
	return simd;
}
