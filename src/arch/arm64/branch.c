#include "arch/arm64/arm64.h"
#include "arch/arm64/encoding.h"
#include "base/cursor.h"

/* The first match holds. A direct branch has a field that counts words from its own address. */
static const struct {
	uint32_t mask, value;
	uint8_t kind, lowest, width;
} branches[] = {
	{ 0xfc000000, 0x14000000, PDX_INSN_JUMP, 0, 26 },	  /* b */
	{ 0xfc000000, 0x94000000, PDX_INSN_CALL, 0, 26 },	  /* bl */
	{ 0xff00000e, 0x5400000e, PDX_INSN_JUMP, 5, 19 },	  /* b.al, b.nv */
	{ 0xff000000, 0x54000000, PDX_INSN_CONDITIONAL, 5, 19 },  /* b.cond, bc.cond */
	{ 0x7e000000, 0x34000000, PDX_INSN_CONDITIONAL, 5, 19 },  /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, PDX_INSN_CONDITIONAL, 5, 14 },  /* tbz, tbnz */
	{ 0xfefff000, 0xd61f0000, PDX_INSN_INDIRECT_JUMP, 0, 0 }, /* br, braa and so on */
	{ 0xfefff000, 0xd63f0000, PDX_INSN_INDIRECT_CALL, 0, 0 }, /* blr, blraa */
	{ 0xfffff000, 0xd65f0000, PDX_INSN_RETURN, 0, 0 },	  /* ret, retaa */
	{ 0xffc0001f, 0x5500001f, PDX_INSN_RETURN, 0, 0 },	  /* retaasppc */
	{ 0xffdff000, 0xd69f0000, PDX_INSN_IRET, 0, 0 },	  /* eret, drps */
	{ 0xffe0001f, 0xd4200000, PDX_INSN_INTERRUPT, 0, 0 },	  /* brk */
	{ 0xffe0001c, 0xd4000000, PDX_INSN_SYSCALL, 0, 0 },	  /* svc, hvc, smc */
};

bool pdx_arm64_branch(const uint8_t *bytes, size_t size, struct pdx_branch_insn *insn)
{
	enum { BRANCH_GROUP = 5 };

	if (size < PDX_A64_SIZE)
		return false;

	uint32_t word = pdx_load32(bytes);

	*insn = (struct pdx_branch_insn){ .length = PDX_A64_SIZE };
	for (size_t i = 0; pdx_a64_field(word, 26, 3) == BRANCH_GROUP && i < PDX_COUNT(branches);
	     i++) {
		if ((word & branches[i].mask) != branches[i].value)
			continue;
		insn->branch = branches[i].kind;
		if (branches[i].width)
			insn->displacement =
				PDX_A64_SIZE *
				(pdx_a64_signed_field(word, branches[i].lowest, branches[i].width) -
				 1);
		break;
	}
	return true;
}

/* udf, or a brk but for the one with which Linux warns and goes on. */
bool pdx_arm64_is_trap(const uint8_t *bytes)
{
	enum { KERNEL_WARNING = 0x800 };
	uint32_t word = pdx_load32(bytes);

	return word >> 16 == 0 ||
	       ((word & 0xffe0001f) == 0xd4200000 && pdx_a64_field(word, 5, 16) != KERNEL_WARNING);
}
