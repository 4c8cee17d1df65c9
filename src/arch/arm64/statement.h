/* What the text of an instruction says about it. Private to this folder. */
#ifndef PDX_ARCH_ARM64_STATEMENT_H
#define PDX_ARCH_ARM64_STATEMENT_H

#include "arch/insn.h"

/* A vector or floating-point register, or a list of them. */
struct pdx_a64_register {
	uint8_t kind;	/* one PDX_VECTOR_*; 0 for a scalar, or one element of a NEON register */
	uint8_t count;	/* of the registers in its list */
	uint16_t width; /* in bits; the least that a scalable one can have */
	uint8_t element_width; /* in bits; 0 if it is not given */
};

enum { PDX_A64_MOST_REGISTERS = 4 };

struct pdx_a64_statement {
	const char *mnemonic;
	struct pdx_a64_register registers[PDX_A64_MOST_REGISTERS]; /* in the order of the text */
	unsigned register_count;
	bool has_predicate;
	bool has_address, has_vector_address; /* of memory */
};

/* The statement borrows the mnemonic. */
struct pdx_a64_statement pdx_a64_parse(const char *mnemonic, const char *operands);

/* A static string. */
const char *pdx_a64_category(const struct pdx_a64_statement *statement, uint32_t word);

struct pdx_simd pdx_a64_classify_simd(const struct pdx_a64_statement *statement);

#endif
