/* Categories have Zydis's names wherever x86 has the like, so that one query serves both. */
#include "arch/arm64/encoding.h"
#include "arch/arm64/statement.h"
#include "arch/names.h"
#include "base/error.h"

struct category {
	const char *name, *mnemonics;
};

/* In each table, the first match holds. */
/* clang-format off */
static const struct category of_memory[] = {
	{ "SEMAPHORE", "cas* swp* rcw* ldadd* ldclr* ldeor* ldset* ldsmax* ldsmin* ldumax* ldumin* "
		       "stadd* stclr* steor* stset* stsmax* stsmin* stumax* stumin* "
		       "ldx* ldax* stx* stlx*" },
	{ "PREFETCH", "prf* rprfm" },
	{ "STRINGOP", "cpy* set*" },
	{ "LOAD", "ld*" },
	{ "STORE", "st* gcsst*" },
};

static const struct category of_vectors[] = {
	{ "DATAXFER", "mov mova movaz movi movprfx movt mvni fmov umov smov ins cpy pmov" },
	{ "BROADCAST", "dup*" },
	{ "CMOV", "fcsel" },
	{ "CONVERT", "fcvt* bfcvt* f1cvt* f2cvt* bf1cvt* bf2cvt* fjcvtzs scvtf ucvtf" },
	{ "VFMA", "fmla* fmls* fnmla fnmls fmad* fmsb fmsub fnmad* fnmsb fnmsub fcmla bfmla* bfmls*" },
	{ "AES", "aes*" },
	{ "SHA", "sha1* sha2* sha5* sm3* sm4*" },
};

static const struct category of_integers[] = {
	{ "DATAXFER", "mov movk movn movz sxt* uxt* rev*" },
	{ "BINARY", "add* sub* adc* sbc* cmp* cmn ccmp ccmn neg* ngc* mul madd* msub* mneg smul* umul* "
		    "smadd* umadd* smsub* umsub* smnegl umnegl sdiv udiv abs smax smin umax umin "
		    "cntb cnth cntw cntd inc* dec* sqinc* sqdec* uqinc* uqdec* rdvl rdsvl" },
	{ "LOGICAL", "and* orr orn eor eon bic* tst mvn" },
	{ "COND_BR", "b.* bc.* cbz cbnz tbz tbnz" },
	{ "UNCOND_BR", "b br braa* brab*" },
	{ "CALL", "bl*" },
	{ "RET", "ret* eret* drps" },
	{ "MISC", "adr* crc32* irg gmi cfinv rmif setf* axflag xaflag cterm*" },
	{ "SHIFT", "lsl lsr asr extr" },
	{ "ROTATE", "ror" },
	{ "SETCC", "cset*" },
	{ "CMOV", "csel csinc csinv csneg cinc cinv cneg" },
	{ "BITBYTE", "bf* sbf* ubf* clz cls ctz cnt rbit" },
	{ "PAUTH", "pac* aut* xpac*" },
	{ "BTI", "bti" },
	{ "NOP", "nop hint" },
	{ "BARRIER", "dmb dsb isb sb ssbb pssbb csdb esb psb tsb dgh clrex" },
	{ "SYSCALL", "svc hvc smc" },
	{ "INTERRUPT", "brk udf hlt dcps*" },
};
/* clang-format on */

static const char *find(const struct category *table, size_t count, const char *mnemonic,
			const char *otherwise)
{
	for (size_t i = 0; i < count; i++)
		if (pdx_is_among(table[i].mnemonics, mnemonic))
			return table[i].name;
	return otherwise;
}

static const char *unit_of(const struct pdx_a64_statement *statement, uint32_t word)
{
	enum { SME_GROUP = 0, SVE_GROUP = 2 };
	unsigned group = pdx_a64_field(word, 25, 4);

	if (group == SME_GROUP || group == SVE_GROUP)
		return group == SME_GROUP ? "SME" : "SVE";
	for (unsigned i = 0; i < statement->register_count; i++)
		if (statement->registers[i].kind)
			return "NEON";
	return *statement->mnemonic == 'f' ? "FP" : "NEON";
}

const char *pdx_a64_category(const struct pdx_a64_statement *statement, uint32_t word)
{
	const char *mnemonic = statement->mnemonic;

	if (statement->has_vector_address && pdx_is_among("ld* st*", mnemonic))
		return *mnemonic == 'l' ? "GATHER" : "SCATTER";
	if (statement->has_address || pdx_is_among("ldr* prfm", mnemonic))
		return find(of_memory, PDX_COUNT(of_memory), mnemonic, "MISC");
	if (statement->register_count)
		return find(of_vectors, PDX_COUNT(of_vectors), mnemonic, unit_of(statement, word));
	if (statement->has_predicate || pdx_is_among("setffr", mnemonic))
		return "PREDICATE";
	return find(of_integers, PDX_COUNT(of_integers), mnemonic, "SYSTEM");
}
