/* LLVM's text of an instruction, in objdump's spelling, and the facts that follow from it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/arm64/arm64.h"
#include "arch/arm64/encoding.h"
#include "arch/arm64/extensions.h"
#include "arch/arm64/llvm.h"
#include "arch/arm64/statement.h"
#include "arch/names.h"
#include "base/bisect.h"
#include "base/cursor.h"
#include "base/text.h"

enum { EVERY_EXTENSION = PDX_A64_EXTENSIONS - 1, SYSTEM_GROUP = 0xd5 };

struct line {
	const char *mnemonic;
	char *operands;
	char text[PDX_INSN_TEXT_SIZE]; /* holds the two */
};

static bool read_line(struct pdx_disassembler *disassembler, size_t last_extension,
		      const uint8_t *bytes, struct line *line)
{
	if (!pdx_llvm_disassemble(disassembler, last_extension, bytes, line->text))
		return false;

	char *mnemonic = line->text + strspn(line->text, "\t ");

	line->mnemonic = mnemonic;
	line->operands = mnemonic + strcspn(mnemonic, "\t ");
	if (*line->operands)
		*line->operands++ = '\0';
	return true;
}

/* Where objdump chooses another alias, which may leave out an operand. */
static void spell_as_objdump(struct line *line)
{
	static const struct {
		const char *mnemonic, *alias;
		const char *operand; /* that it must have for that */
	} aliases[] = {
		{ "b.hs", "b.cs", "" },	     { "b.lo", "b.cc", "" },
		{ "bc.hs", "bc.cs", "" },    { "bc.lo", "bc.cc", "" },
		{ "sshll", "sxtl", ", #0" }, { "sshll2", "sxtl2", ", #0" },
		{ "ushll", "uxtl", ", #0" }, { "ushll2", "uxtl2", ", #0" },
		{ "bfi", "bfc", ", wzr" },   { "bfi", "bfc", ", xzr" },
	};

	for (size_t i = 0; i < PDX_COUNT(aliases); i++) {
		char *found = pdx_equal(line->mnemonic, aliases[i].mnemonic)
				      ? strstr(line->operands, aliases[i].operand)
				      : NULL;

		if (!found)
			continue;

		const char *rest = found + strlen(aliases[i].operand);

		line->mnemonic = aliases[i].alias;
		memmove(found, rest, strlen(rest) + 1);
	}
}

/* Without its extension, a new use of an old encoding still decodes, under a general name. */
static bool is_known_with(struct pdx_disassembler *disassembler, size_t last_extension,
			  const uint8_t *bytes, const char *mnemonic)
{
	struct line line;

	/* LLVM takes these on any processor, so another instruction of SME stands in. */
	if (pdx_is_among("smstart smstop", mnemonic)) {
		static const uint8_t rdsvl[] = { 0x00, 0x58, 0xbf, 0x04 };

		return read_line(disassembler, last_extension, rdsvl, &line);
	}
	return read_line(disassembler, last_extension, bytes, &line) &&
	       (pdx_equal(line.mnemonic, mnemonic) ||
		!pdx_is_among("hint sys sysl msr prfm", line.mnemonic));
}

static const struct pdx_a64_extension *find_extension(struct pdx_disassembler *disassembler,
						      const uint8_t *bytes, const char *mnemonic)
{
	if (is_known_with(disassembler, 0, bytes, mnemonic))
		return &pdx_a64_extensions[0];
	return &pdx_a64_extensions[pdx_bisect(i, 1, EVERY_EXTENSION,
					      !is_known_with(disassembler, i, bytes, mnemonic))];
}

bool pdx_arm64_decode(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		      struct pdx_insn *insn)
{
	struct line line;

	if (size < PDX_A64_SIZE || !read_line(disassembler, EVERY_EXTENSION, bytes, &line))
		return false;

	const struct pdx_a64_extension *extension =
		find_extension(disassembler, bytes, line.mnemonic);
	uint32_t word = pdx_load32(bytes);

	spell_as_objdump(&line);

	/* The operands of a system instruction only look like vector registers: "smstart za". */
	struct pdx_a64_statement statement =
		pdx_a64_parse(line.mnemonic, word >> 24 == SYSTEM_GROUP ? "" : line.operands);

	*insn = (struct pdx_insn){
		.length = PDX_A64_SIZE,
		.head = PDX_A64_SIZE,
		.vectors = statement.has_vector_address ? PDX_VECTOR_SVE : 0,
		.level = pdx_a64_is_hint(word) ? PDX_LEVEL_ARMV8 : extension->level,
		.simd = pdx_a64_classify_simd(&statement),
		.category = pdx_a64_category(&statement, word),
		.isa = extension->name,
	};
	for (unsigned i = 0; i < statement.register_count; i++)
		insn->vectors |= statement.registers[i].kind;
	strncpy(insn->mnemonic, line.mnemonic, sizeof(insn->mnemonic) - 1);
	return true;
}

/* Whether its last operand is a distance from itself, which LLVM prints as it is. */
static bool is_relative(const uint8_t *bytes)
{
	uint32_t word = pdx_load32(bytes);
	struct pdx_branch_insn insn;

	return pdx_a64_is_adr(word) || pdx_a64_is_adrp(word) ||
	       (word & 0x3b000000) == 0x18000000 || /* a load of a literal */
	       (pdx_arm64_branch(bytes, PDX_A64_SIZE, &insn) && pdx_branch_is_direct(insn.branch));
}

bool pdx_arm64_format(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		      uint64_t address, char text[PDX_INSN_TEXT_SIZE])
{
	char target[sizeof("0x") + 16] = "";
	struct line line;

	if (size < PDX_A64_SIZE || !read_line(disassembler, EVERY_EXTENSION, bytes, &line))
		return false;
	spell_as_objdump(&line);

	char *distance = is_relative(bytes) ? strrchr(line.operands, '#') : NULL;

	if (distance) {
		if (pdx_a64_is_adrp(pdx_load32(bytes)))
			address &= ~UINT64_C(0xfff);
		snprintf(target, sizeof(target), "0x%" PRIx64,
			 address + (uint64_t)strtoll(distance + 1, NULL, 0));
		*distance = '\0';
	}
	snprintf(text, PDX_INSN_TEXT_SIZE, "%s%s%s%s", line.mnemonic,
		 *line.operands || *target ? " " : "", line.operands, target);
	return true;
}
