/*
 * Disassembly as NASM and the GNU assembler read it. Zydis's own formatter spells conditions
 * differently from both, and its AT&T style loses the mark of an indirect branch.
 */
#include "arch/x86/decode.h"
#include "arch/x86/x86.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

struct line {
	const ZydisDecodedInstruction *insn;
	uint64_t address;
	bool att;
	const ZydisDecodedOperand *operands[ZYDIS_MAX_OPERAND_COUNT]; /* in Intel's order */
	size_t count;
	const ZydisDecodedOperand *memory; /* the one among them, or NULL */
	char *text;
	size_t length;
};

static void put(struct line *line, const char *text)
{
	size_t length = strnlen(text, PDX_INSN_TEXT_SIZE - 1 - line->length);

	memcpy(line->text + line->length, text, length);
	line->length += length;
	line->text[line->length] = 0;
}

static void put_digit(struct line *line, unsigned digit)
{
	put(line, (const char[]){ (char)('0' + digit), 0 });
}

static void put_hex(struct line *line, uint64_t value)
{
	char digits[PDX_NUMBER_SIZE] = "0x";

	*pdx_put_hex(digits + 2, value) = 0;
	put(line, digits);
}

static void put_signed(struct line *line, int64_t value, const char *plus)
{
	put(line, value < 0 ? "-" : plus);
	put_hex(line, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static uint64_t low_bits(uint64_t value, unsigned bits)
{
	return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static void put_register(struct line *line, ZydisRegister reg)
{
	put(line, line->att ? "%" : "");
	if (line->att && ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_X87) {
		put(line, "st(");
		put_digit(line, reg - ZYDIS_REGISTER_ST0);
		put(line, ")");
	} else {
		put(line, ZydisRegisterGetString(reg));
	}
}

static bool is_branch(const struct line *line)
{
	return line->insn->meta.category == ZYDIS_CATEGORY_CALL ||
	       line->insn->meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

static bool is_far(const struct line *line)
{
	return line->insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

static void put_segment(struct line *line, const ZydisDecodedOperandMem *memory)
{
	if (line->insn->attributes & ZYDIS_ATTRIB_HAS_SEGMENT) {
		put_register(line, memory->segment);
		put(line, ":");
	}
}

static void put_att_memory(struct line *line, const ZydisDecodedOperandMem *memory)
{
	put_segment(line, memory);
	if (!memory->base && !memory->index) {
		put_hex(line, low_bits((uint64_t)memory->disp.value, line->insn->address_width));
		return;
	}
	if (memory->disp.has_displacement)
		put_signed(line, memory->disp.value, "");
	put(line, "(");
	if (memory->base)
		put_register(line, memory->base);
	if (memory->index) {
		put(line, ",");
		put_register(line, memory->index);
		put(line, ",");
		put_digit(line, memory->scale ? memory->scale : 1);
	}
	put(line, ")");
}

static bool is_general_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;

	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);

	return class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64;
}

static bool converts_integer(const struct line *line)
{
	const char *name = ZydisMnemonicGetString(line->insn->mnemonic);

	return strstr(name, "cvtsi2") || strstr(name, "cvtusi2");
}

/* Whether no register tells how large the memory operand is. */
static bool needs_size(const struct line *line)
{
	const ZydisDecodedInstruction *insn = line->insn;

	if (!line->memory || line->memory->mem.type != ZYDIS_MEMOP_TYPE_MEM || is_branch(line))
		return false;
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_X87_ALU:
		return line->memory->element_type != ZYDIS_ELEMENT_TYPE_STRUCT &&
		       line->memory->element_type != ZYDIS_ELEMENT_TYPE_LONGBCD &&
		       insn->mnemonic != ZYDIS_MNEMONIC_FLDCW &&
		       insn->mnemonic != ZYDIS_MNEMONIC_FNSTCW &&
		       insn->mnemonic != ZYDIS_MNEMONIC_FNSTSW;
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
		return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && line->count == 2;
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_DATAXFER:
		if (insn->mnemonic == ZYDIS_MNEMONIC_MOVZX ||
		    insn->mnemonic == ZYDIS_MNEMONIC_MOVSX)
			return true;
		for (size_t i = 0; i < line->count; i++)
			if (line->operands[i]->type == ZYDIS_OPERAND_TYPE_REGISTER)
				return false;
		return true;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_CRC32 || converts_integer(line) ||
		       (!line->att && (insn->meta.category == ZYDIS_CATEGORY_PUSH ||
				       insn->meta.category == ZYDIS_CATEGORY_POP));
	}
}

static const char *size_word(unsigned bits)
{
	return bits == 8    ? "byte "
	       : bits == 16 ? "word "
	       : bits == 32 ? "dword "
	       : bits == 64 ? "qword "
	       : bits == 80 ? "tword "
			    : "";
}

static void put_intel_memory(struct line *line, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	uint64_t target;

	put(line, needs_size(line) ? size_word(operand->size) : is_far(line) ? "far " : "");
	put(line, memory->base == ZYDIS_REGISTER_RIP ? "[rel " : "[");
	put_segment(line, memory);
	if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(line->insn, operand, line->address, &target))) {
		put_hex(line, target);
	} else {
		if (memory->base)
			put_register(line, memory->base);
		if (memory->index) {
			put(line, memory->base ? "+" : "");
			put_register(line, memory->index);
		}
		if (memory->scale > 1) {
			put(line, "*");
			put_digit(line, memory->scale);
		}
		if (memory->disp.value)
			put_signed(line, memory->disp.value, "+");
	}
	put(line, "]");
}

static void put_broadcast(struct line *line)
{
	static const char *const texts[] = {
		[ZYDIS_BROADCAST_MODE_1_TO_2] = "{1to2}",
		[ZYDIS_BROADCAST_MODE_1_TO_4] = "{1to4}",
		[ZYDIS_BROADCAST_MODE_1_TO_8] = "{1to8}",
		[ZYDIS_BROADCAST_MODE_1_TO_16] = "{1to16}",
		[ZYDIS_BROADCAST_MODE_1_TO_32] = "{1to32}",
	};
	size_t mode = line->insn->avx.broadcast.mode;

	if (!line->insn->avx.broadcast.is_static && mode < PDX_COUNT(texts) && texts[mode])
		put(line, texts[mode]);
}

static void put_immediate(struct line *line, const ZydisDecodedOperand *operand)
{
	uint64_t target = 0;

	if (operand->imm.is_relative) {
		ZydisCalcAbsoluteAddress(line->insn, operand, line->address, &target);
		put_hex(line, low_bits(target, line->insn->stack_width));
		return;
	}
	put(line, line->att ? "$" : "");
	if (operand->encoding == ZYDIS_OPERAND_ENCODING_NONE)
		put_digit(line, (unsigned)(operand->imm.value.u % 10)); /* the 1 of a shift */
	else
		put_hex(line, low_bits(operand->imm.value.u,
				       operand->imm.is_signed ? line->insn->operand_width : 64));
}

static void put_pointer(struct line *line, const ZydisDecodedOperandPtr *pointer)
{
	put(line, line->att ? "$" : "");
	put_hex(line, pointer->segment);
	put(line, line->att ? ", $" : ":");
	put_hex(line, pointer->offset);
}

static void put_mask(struct line *line)
{
	const ZydisDecodedInstructionAvx *avx = &line->insn->avx;

	if (avx->mask.reg <= ZYDIS_REGISTER_K0)
		return;
	put(line, "{");
	put_register(line, avx->mask.reg);
	put(line,
	    avx->mask.mode == ZYDIS_MASK_MODE_ZEROING && line->insn->raw.evex.z ? "}{z}" : "}");
}

static void put_operand(struct line *line, const ZydisDecodedOperand *operand)
{
	if (line->att && is_branch(line) && operand->type <= ZYDIS_OPERAND_TYPE_MEMORY)
		put(line, "*");
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		put_register(line, operand->reg.value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		put_immediate(line, operand);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_POINTER) {
		put_pointer(line, &operand->ptr);
	} else {
		if (line->att)
			put_att_memory(line, &operand->mem);
		else
			put_intel_memory(line, operand);
		put_broadcast(line);
	}
	if (operand == line->operands[0])
		put_mask(line);
}

static const char *rounding(const ZydisDecodedInstruction *insn)
{
	static const char *const texts[] = { NULL, "{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}" };
	size_t mode = insn->avx.rounding.mode;

	if (mode && mode < PDX_COUNT(texts))
		return texts[mode];
	return insn->avx.has_sae ? "{sae}" : NULL;
}

/* The rounding mode is written like an operand that follows the last vector register. */
static void put_operands(struct line *line)
{
	const ZydisDecodedOperand *list[ZYDIS_MAX_OPERAND_COUNT + 1];
	bool reversed = line->att && line->insn->mnemonic != ZYDIS_MNEMONIC_ENTER;
	size_t count = 0, rounding_at = line->count;

	while (rounding_at &&
	       (line->operands[rounding_at - 1]->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		is_general_register(line->operands[rounding_at - 1])))
		rounding_at--;
	for (size_t i = 0; i < line->count; i++) {
		list[count++] = line->operands[i];
		if (i + 1 == rounding_at && rounding(line->insn))
			list[count++] = NULL;
	}
	for (size_t i = 0; i < count; i++) {
		const ZydisDecodedOperand *operand = list[reversed ? count - 1 - i : i];

		put(line, i ? ", " : " ");
		if (operand)
			put_operand(line, operand);
		else
			put(line, rounding(line->insn));
	}
}

static const char *integer_suffix(unsigned bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *att_suffix(const struct line *line)
{
	unsigned bits = line->memory->size;

	if (line->insn->meta.category != ZYDIS_CATEGORY_X87_ALU)
		return integer_suffix(bits);
	if (line->memory->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
	return bits == 32 ? "s" : bits == 64 ? "l" : "t";
}

/* NULL unless AT&T has a name of its own. */
static const char *att_name(const struct line *line)
{
	static const char *const always[][2] = {
		{ "cbw", "cbtw" },    { "cwde", "cwtl" },     { "cdqe", "cltq" },
		{ "cwd", "cwtd" },    { "cdq", "cltd" },      { "cqo", "cqto" },
		{ "retf", "lret" },   { "iretd", "iretl" },   { "pushfd", "pushfl" },
		{ "popfd", "popfl" }, { "pushad", "pushal" }, { "popad", "popal" },
		{ "stosd", "stosl" }, { "lodsd", "lodsl" },   { "scasd", "scasl" },
		{ "insd", "insl" },   { "outsd", "outsl" },
	};
	/* AT&T's assembler swapped these when the result goes to a register other than st(0). */
	static const char *const swapped[][2] = { { "fsub", "fsubr" },
						  { "fsubp", "fsubrp" },
						  { "fdiv", "fdivr" },
						  { "fdivp", "fdivrp" } };
	const ZydisDecodedInstruction *insn = line->insn;
	const char *name = pdx_nasm_name(insn);

	for (size_t i = 0; !line->count && i < PDX_COUNT(always); i++)
		if (pdx_equal(name, always[i][0]))
			return always[i][1];
	if (insn->meta.category == ZYDIS_CATEGORY_X87_ALU && !line->memory && insn->opcode != 0xd8)
		for (size_t i = 0; i < 2 * PDX_COUNT(swapped); i++)
			if (pdx_equal(name, swapped[i / 2][i % 2]))
				return swapped[i / 2][1 - i % 2];
	if (!line->count && insn->mnemonic == ZYDIS_MNEMONIC_MOVSD)
		return "movsl";
	if (!line->count && insn->mnemonic == ZYDIS_MNEMONIC_CMPSD)
		return "cmpsl";
	if (is_far(line) && insn->meta.category != ZYDIS_CATEGORY_SYSCALL &&
	    insn->meta.category != ZYDIS_CATEGORY_SYSRET)
		return insn->mnemonic == ZYDIS_MNEMONIC_CALL  ? "lcall"
		       : insn->mnemonic == ZYDIS_MNEMONIC_JMP ? "ljmp"
		       : insn->mnemonic == ZYDIS_MNEMONIC_RET ? "lret"
							      : NULL;
	if (insn->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    (insn->raw.imm[0].size == 64 || insn->raw.disp.size == 64))
		return "movabs";
	return NULL;
}

static void put_att_mnemonic(struct line *line)
{
	ZydisMnemonic mnemonic = line->insn->mnemonic;
	const char *name = att_name(line);
	bool widens = mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
		      (mnemonic == ZYDIS_MNEMONIC_MOVSXD && line->insn->operand_width == 64);

	if (widens && line->count == 2) {
		put(line, mnemonic == ZYDIS_MNEMONIC_MOVZX ? "movz" : "movs");
		put(line, integer_suffix(line->operands[1]->size));
		put(line, integer_suffix(line->operands[0]->size));
		return;
	}
	put(line, name ? name : pdx_nasm_name(line->insn));
	if (line->memory && needs_size(line))
		put(line, att_suffix(line));
}

static void collect_operands(struct line *line, const struct pdx_decoded *decoded)
{
	for (size_t i = 0; i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		/* The mask is a decoration, and the register of a long nop means nothing. */
		if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK ||
		    (decoded->insn.mnemonic == ZYDIS_MNEMONIC_NOP && i))
			continue;
		line->operands[line->count++] = operand;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			line->memory = operand;
	}
}

/* As "mov [APX_F]": the extension stands in place of what is not known. */
static bool format_newer(const uint8_t *bytes, size_t size, unsigned bits, char *text)
{
	struct pdx_insn insn;

	if (!pdx_x86_decode(bytes, size, bits, &insn))
		return false;
	text = stpcpy(text, insn.mnemonic);
	if (insn.mnemonic[0] != '[')
		stpcpy(stpcpy(stpcpy(text, " ["), insn.isa), "]");
	return true;
}

bool pdx_x86_format(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address,
		    enum pdx_syntax syntax, char text[PDX_INSN_TEXT_SIZE])
{
	struct pdx_decoded decoded;
	struct line line = { .insn = &decoded.insn,
			     .address = address,
			     .att = syntax == PDX_SYNTAX_ATT,
			     .text = text };

	text[0] = 0;
	if (!pdx_decode(bytes, size, bits, &decoded))
		return format_newer(bytes, size, bits, text);
	collect_operands(&line, &decoded);
	put(&line, pdx_kept_prefix(line.insn));
	if (line.att)
		put_att_mnemonic(&line);
	else
		put(&line, pdx_nasm_name(line.insn));
	put_operands(&line);
	return true;
}
