/* GNU as makes the instructions. What is expected of them is from Arm's manual. */
#include "arch/branch.h"
#include "arch/disassembler.h"
#include "arch/insn.h"
#include "support/run.h"

#define ARCH "armv8.8-a+sve2+sme+sme-f64+fp16+crypto+sha3+memtag+f32mm+cssc"

struct line {
	const char *source, *expected;
};

/* Four bytes for each line. */
static const uint8_t *assemble(const struct line *lines, size_t count)
{
	const char *source = "";
	size_t size;

	for (size_t i = 0; i < count; i++)
		source = formatted("%s%s\n", source, lines[i].source);
	write_scratch_text("a.s", source);
	run_ok("cd $SCRATCH && aarch64-linux-gnu-as -march=" ARCH " a.s -o a.o && "
	       "aarch64-linux-gnu-objcopy -O binary a.o a.bin");

	const char *code = read_whole(scratch("a.bin"), &size);

	cr_assert_eq(size, 4 * count);
	return (const uint8_t *)code;
}

static void expect_lines(const struct line *lines, size_t count,
			 const char *(*describe)(struct pdx_disassembler *, const uint8_t *code))
{
	struct pdx_disassembler *disassembler = pdx_disassembler_new();
	const uint8_t *code = assemble(lines, count);

	for (size_t i = 0; i < count; i++) {
		const char *got = describe(disassembler, code + 4 * i);

		cr_expect_str_eq(got, lines[i].expected, "%s: %s", lines[i].source, got);
	}
	pdx_disassembler_free(disassembler);
}

static const char *classes_of(struct pdx_disassembler *disassembler, const uint8_t *code)
{
	struct pdx_insn insn;

	cr_expect(!pdx_insn_decode(disassembler, code, 3, PDX_BITS_ARM64, &insn));
	if (!pdx_insn_decode(disassembler, code, 4, PDX_BITS_ARM64, &insn))
		return "unknown";
	return formatted("%s %s %s %s", insn.mnemonic, insn.category, insn.isa,
			 pdx_level_name(insn.level));
}

Test(arm64, mnemonics_categories_extensions_and_levels)
{
	static const struct line lines[] = {
		{ "add x0, x1, x2", "add BINARY BASE v8.0" },
		{ "subs xzr, x1, 4", "cmp BINARY BASE v8.0" },
		{ "orr x0, xzr, x1", "mov DATAXFER BASE v8.0" },
		{ "bfc w0, 3, 4", "bfc BITBYTE BASE v8.0" },
		{ "b.hs .", "b.cs COND_BR BASE v8.0" },
		{ "bl .", "bl CALL BASE v8.0" },
		{ "svc 0", "svc SYSCALL BASE v8.0" },
		{ "ldp x29, x30, [sp], 16", "ldp LOAD BASE v8.0" },
		{ "ldr x0, .", "ldr LOAD BASE v8.0" },
		{ "strb w0, [x1]", "strb STORE BASE v8.0" },
		{ "prfm pldl1keep, [x0]", "prfm PREFETCH BASE v8.0" },
		{ "ldaxr w0, [x1]", "ldaxr SEMAPHORE BASE v8.0" },
		{ "ldar w0, [x1]", "ldar LOAD BASE v8.0" },
		{ "dmb ish", "dmb BARRIER BASE v8.0" },
		{ "mrs x0, tpidr_el0", "mrs SYSTEM BASE v8.0" },
		{ "casal x0, x1, [x2]", "casal SEMAPHORE LSE v8.1" },
		{ "ldadd w0, wzr, [x2]", "stadd SEMAPHORE LSE v8.1" },
		{ "swpl x0, x1, [x2]", "swpl SEMAPHORE LSE v8.1" },
		{ "crc32cx w0, w0, x1", "crc32cx MISC CRC32 v8.1" },
		{ "ldapr x0, [x1]", "ldapr LOAD LRCPC v8.3" },
		{ "retaa", "retaa RET PAUTH v8.3" },
		/* These two are no-ops on older processors. */
		{ "paciasp", "paciasp PAUTH PAUTH v8.0" },
		{ "bti c", "bti BTI BTI v8.0" },
		{ "setp [x0]!, x1!, x2", "setp STRINGOP MOPS v8.8" },
		{ "setm [x0]!, x1!, x2", "setm STRINGOP MOPS v8.8" },
		{ "sete [x0]!, x1!, x2", "sete STRINGOP MOPS v8.8" },
		{ "cnt x0, x1", "cnt BITBYTE CSSC v8.9" },
		{ "dc gva, x0", "dc SYSTEM MTE none" },
		{ "fadd s0, s1, s2", "fadd FP FP v8.0" },
		{ "fadd h0, h1, h2", "fadd FP FP16 none" },
		{ "fcvtzs w0, d1", "fcvtzs CONVERT FP v8.0" },
		{ "fmla v0.4s, v1.4s, v2.4s", "fmla VFMA NEON v8.0" },
		{ "ushll v0.8h, v1.8b, 0", "uxtl NEON NEON v8.0" },
		{ "ushll v0.8h, v1.8b, 1", "ushll NEON NEON v8.0" },
		{ "udot v0.4s, v1.16b, v2.16b", "udot NEON DOTPROD v8.4" },
		{ "bfdot v0.4s, v1.8h, v2.8h", "bfdot NEON BF16 v8.6" },
		{ "aese v0.16b, v1.16b", "aese AES AES none" },
		{ "whilelo p0.s, x0, x1", "whilelo PREDICATE SVE none" },
		{ "cntw x0", "cntw BINARY SVE none" },
		{ "ld1w z0.s, p0/z, [x0]", "ld1w LOAD SVE none" },
		{ "ld1w z0.s, p0/z, [x0, z1.s, uxtw 2]", "ld1w GATHER SVE none" },
		{ "st1d z0.d, p0, [z1.d]", "st1d SCATTER SVE none" },
		{ "match p0.b, p1/z, z0.b, z1.b", "match SVE SVE2 none" },
		{ "smstart za", "smstart SYSTEM SME none" },
		{ "fmopa za0.s, p0/m, p1/m, z0.s, z1.s", "fmopa SME SME none" },
		{ "fmopa za0.d, p0/m, p1/m, z0.d, z1.d", "fmopa SME SME_F64F64 none" },
		{ ".inst 0xc1a11c00", "fadd SME SME2 none" },
		{ ".inst 0xffffffff", "unknown" },
	};

	expect_lines(lines, PDX_COUNT(lines), classes_of);
}

static const char *vectors_of(struct pdx_disassembler *disassembler, const uint8_t *code)
{
	struct pdx_insn insn;

	cr_assert(pdx_insn_decode(disassembler, code, 4, PDX_BITS_ARM64, &insn));
	return formatted("%s %s %s %u %s", pdx_simd_name(insn.simd.form),
			 pdx_width_name(pdx_width_of(insn.vectors)),
			 pdx_element_name(insn.simd.element), insn.simd.flops,
			 pdx_vectors_name(insn.vectors));
}

Test(arm64, vectors_and_operations)
{
	static const struct line lines[] = {
		{ "mul x0, x1, x2", "none none none 0 none" },
		{ "csel x0, x1, x2, vs", "none none none 0 none" },
		{ "mrs x0, s3_1_c15_c2_0", "none none none 0 none" },
		{ "fmul s0, s1, s2", "scalar none f32 1 none" },
		{ "fmadd d0, d1, d2, d3", "scalar none f64 2 none" },
		{ "fmla s0, s1, v2.s[3]", "scalar none f32 2 none" },
		{ "fcmp d0, 0.0", "scalar none f64 0 none" },
		{ "fcvt d0, s1", "scalar none f64 0 none" },
		{ "fcvtzs x0, s1", "scalar none f32 0 none" },
		{ "scvtf d0, w1", "scalar none f64 0 none" },
		{ "ldr d0, [x0]", "scalar none none 0 none" },
		{ "ld1 {v0.s}[1], [x0]", "scalar none none 0 none" },
		{ "umov w0, v1.h[2]", "scalar none i16 0 none" },
		{ "ldp q0, q1, [x0]", "packed neon128 none 0 NEON128" },
		{ "ld1 {v0.4s, v1.4s}, [x0]", "packed neon128 none 0 NEON128" },
		{ "eor v0.8b, v1.8b, v2.8b", "packed neon64 none 0 NEON64" },
		{ "add v0.16b, v1.16b, v2.16b", "packed neon128 i8 0 NEON128" },
		{ "smull v0.4s, v1.4h, v2.4h", "packed neon128 i32 0 NEON64,NEON128" },
		{ "fadd v0.2s, v1.2s, v2.2s", "packed neon64 f32 2 NEON64" },
		{ "fsqrt v0.2d, v1.2d", "packed neon128 f64 2 NEON128" },
		{ "fmla v0.4s, v1.4s, v2.s[0]", "packed neon128 f32 8 NEON128" },
		{ "fmul v0.8h, v1.8h, v2.8h", "packed neon128 f16 8 NEON128" },
		{ "faddp d0, v1.2d", "packed neon128 f64 1 NEON128" },
		{ "fmaxv s0, v1.4s", "packed neon128 f32 3 NEON128" },
		{ "fcmla v0.4s, v1.4s, v2.4s, 90", "packed neon128 f32 8 NEON128" },
		{ "fmlal v0.4s, v1.4h, v2.4h", "packed neon128 f32 8 NEON64,NEON128" },
		{ "bfdot v0.4s, v1.8h, v2.8h", "packed neon128 bf16 16 NEON128" },
		{ "bfmmla v0.4s, v1.8h, v2.8h", "packed neon128 bf16 32 NEON128" },
		/* Scalable vectors count as 128 bits. */
		{ "ptrue p0.s", "none none none 0 none" },
		{ "ld1d z0.d, p0/z, [x0]", "packed scalable none 0 SVE" },
		{ "cmpeq p0.h, p1/z, z0.h, 0", "packed scalable i16 0 SVE" },
		{ "fmad z0.s, p0/m, z1.s, z2.s", "packed scalable f32 8 SVE" },
		{ "fadda d0, p0, d0, z1.d", "packed scalable f64 2 SVE" },
		{ "fcvtzs z0.s, p0/m, z1.d", "packed scalable f64 0 SVE" },
		{ "fmmla z0.s, z1.s, z2.s", "packed scalable f32 16 SVE" },
		{ "smstart za", "none none none 0 none" },
		{ "zero {za}", "packed scalable none 0 SME" },
		{ "fmopa za0.s, p0/m, p1/m, z0.s, z1.s", "packed scalable f32 32 SVE,SME" },
		{ "fmopa za0.s, p0/m, p1/m, z0.h, z1.h", "packed scalable f32 64 SVE,SME" },
		{ "smopa za0.s, p0/m, p1/m, z0.b, z1.b", "packed scalable i32 0 SVE,SME" },
		/* fadd za.s[w8, 0, vgx4], { z0.s - z3.s }, and the same with { z0.s, z1.s } */
		{ ".inst 0xc1a11c00", "packed scalable f32 16 SVE,SME" },
		{ ".inst 0xc1a01c00", "packed scalable f32 8 SVE,SME" },
	};

	expect_lines(lines, PDX_COUNT(lines), vectors_of);
}

static const char *text_of(struct pdx_disassembler *disassembler, const uint8_t *code)
{
	char text[PDX_INSN_TEXT_SIZE];

	cr_assert(pdx_insn_format(disassembler, code, 4, PDX_BITS_ARM64, 0x401234, PDX_SYNTAX_INTEL,
				  text));
	return formatted("%s", text);
}

Test(arm64, text_has_addresses_in_place_of_distances)
{
	static const struct line lines[] = {
		{ "ret", "ret" },
		{ "b . - 0x34", "b 0x401200" },
		{ "b.lo . + 8", "b.cc 0x40123c" },
		{ "tbnz w3, 5, . - 4", "tbnz w3, #5, 0x401230" },
		{ "adr x0, . + 3", "adr x0, 0x401237" },
		{ ".inst 0xd0ffffe0", "adrp x0, 0x3ff000" }, /* two pages back */
		{ "ldr d0, . + 12", "ldr d0, 0x401240" },
		{ "ldr x0, [x1, 8]", "ldr x0, [x1, #8]" },
		{ "sxtl2 v0.4s, v1.8h", "sxtl2 v0.4s, v1.8h" },
		{ "bfc x0, 3, 4", "bfc x0, #3, #4" },
	};

	expect_lines(lines, PDX_COUNT(lines), text_of);
}

static const char *flow_of(struct pdx_disassembler *disassembler, const uint8_t *code)
{
	static const char *const kinds[] = {
		[PDX_INSN_NO_BRANCH] = "none",
		[PDX_INSN_JUMP] = "jump",
		[PDX_INSN_CALL] = "call",
		[PDX_INSN_CONDITIONAL] = "conditional",
		[PDX_INSN_RETURN] = "return",
		[PDX_INSN_INDIRECT_JUMP] = "indirect jump",
		[PDX_INSN_INDIRECT_CALL] = "indirect call",
		[PDX_INSN_INTERRUPT] = "interrupt",
		[PDX_INSN_IRET] = "iret",
		[PDX_INSN_SYSCALL] = "syscall",
	};
	struct pdx_branch_insn insn;

	(void)disassembler;
	cr_assert(pdx_branch_decode(code, 4, PDX_BITS_ARM64, &insn));
	if (pdx_branch_is_direct(insn.branch))
		return formatted("%s %ld", kinds[insn.branch], insn.length + insn.displacement);
	return formatted("%s%s", kinds[insn.branch],
			 pdx_insn_is_trap(code, 4, PDX_BITS_ARM64) ? ", a trap" : "");
}

Test(arm64, branches)
{
	static const struct line lines[] = {
		{ "b . - 134217728", "jump -134217728" },
		{ "bl . + 134217724", "call 134217724" },
		{ "b.al . + 8", "jump 8" },
		{ "b.ne . - 1048576", "conditional -1048576" },
		{ "bc.eq . + 4", "conditional 4" },
		{ "cbz x0, . + 1048572", "conditional 1048572" },
		{ "tbnz x0, 63, . - 32768", "conditional -32768" },
		{ "br x17", "indirect jump" },
		{ "braa x1, sp", "indirect jump" },
		{ "blr x8", "indirect call" },
		{ "blrabz x8", "indirect call" },
		{ "ret x1", "return" },
		{ "retab", "return" },
		{ "eret", "iret" },
		{ "svc 0", "syscall" },
		{ "brk 1000", "interrupt, a trap" },
		{ "brk 0x800", "interrupt" },
		{ "udf 0", "none, a trap" },
		{ "nop", "none" },
		{ "adr x0, .", "none" },
	};

	expect_lines(lines, PDX_COUNT(lines), flow_of);
}
