/* What an instruction does with vector and x87 registers. */
#ifndef PDX_ARCH_SIMD_H
#define PDX_ARCH_SIMD_H

#include <stdint.h>

/* Saved profiles hold the numbers of both enums. */
enum pdx_simd_form { PDX_SIMD_UNKNOWN, PDX_SIMD_NONE, PDX_SIMD_SCALAR, PDX_SIMD_PACKED };

enum pdx_element {
	PDX_ELEMENT_NONE, /* also of whole registers, as in pxor */
	PDX_ELEMENT_I8,
	PDX_ELEMENT_I16,
	PDX_ELEMENT_I32,
	PDX_ELEMENT_I64,
	PDX_ELEMENT_F16,
	PDX_ELEMENT_BF16,
	PDX_ELEMENT_F32,
	PDX_ELEMENT_F64,
	PDX_ELEMENT_F80,
	PDX_ELEMENTS,
};

/* The kinds of vector register that an instruction names. Saved profiles hold them. */
enum {
	PDX_VECTOR_XMM = 1,
	PDX_VECTOR_YMM = 2,
	PDX_VECTOR_ZMM = 4,
	PDX_VECTOR_NEON64 = 8,
	PDX_VECTOR_NEON128 = 16,
	PDX_VECTOR_SVE = 32,
	PDX_VECTOR_SME = 64,
	PDX_VECTORS_SCALABLE =
		PDX_VECTOR_SVE | PDX_VECTOR_SME, /* the machine chooses their width */
	PDX_ALL_VECTORS = 127,
};

/* Zeroed, it is unknown. */
struct pdx_simd {
	uint8_t form;	 /* enum pdx_simd_form */
	uint8_t element; /* enum pdx_element */
	uint16_t flops;	 /* of one execution, with every lane enabled, and scalable vectors of 128
			    bits */
};

/* Each text has one address. NULL for what is unknown. */
const char *pdx_simd_name(enum pdx_simd_form form);
const char *pdx_element_name(enum pdx_element element);
const char *pdx_vectors_name(unsigned vectors); /* such as "AVX128,AVX256" */

enum { PDX_WIDTHS = 7 };

/* The widest of some PDX_VECTOR_*, as a number below PDX_WIDTHS, and its name, such as "ymm". */
unsigned pdx_width_of(unsigned vectors);
const char *pdx_width_name(unsigned width);

#endif
