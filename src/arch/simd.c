#include "arch/simd.h"

#include "arch/insn.h"

const char *pdx_simd_name(enum pdx_simd_form form)
{
	static const char *const names[] = { NULL, "none", "scalar", "packed" };

	return names[form];
}

const char *pdx_element_name(enum pdx_element element)
{
	static const char *const names[PDX_ELEMENTS] = { "none", "i8",	 "i16", "i32", "i64",
							 "f16",	 "bf16", "f32", "f64", "f80" };

	return names[element];
}

const char *pdx_vectors_name(unsigned vectors)
{
	static const char *const names[PDX_ALL_VECTORS + 1] = {
		"none",
		"AVX128",
		"AVX256",
		"AVX128,AVX256",
		"AVX512",
		"AVX128,AVX512",
		"AVX256,AVX512",
		"AVX128,AVX256,AVX512",
		[PDX_VECTOR_NEON64] = "NEON64",
		[PDX_VECTOR_NEON128] = "NEON128",
		[PDX_VECTOR_NEON64 | PDX_VECTOR_NEON128] = "NEON64,NEON128",
		[PDX_VECTOR_SVE] = "SVE",
		[PDX_VECTOR_NEON128 | PDX_VECTOR_SVE] = "NEON128,SVE",
		[PDX_VECTOR_SME] = "SME",
		[PDX_VECTOR_SVE | PDX_VECTOR_SME] = "SVE,SME",
	};

	return names[vectors];
}

unsigned pdx_width_of(unsigned vectors)
{
	if (vectors & PDX_VECTORS_SCALABLE)
		return PDX_WIDTHS - 1;
	return vectors ? 32 - (unsigned)__builtin_clz(vectors) : 0;
}

const char *pdx_width_name(unsigned width)
{
	static const char *const names[PDX_WIDTHS] = { "none",	 "xmm",	    "ymm",     "zmm",
						       "neon64", "neon128", "scalable" };

	return names[width];
}

const char *pdx_level_name(unsigned level)
{
	static const char *const names[PDX_LEVELS] = { "none", "v1",   "v2",   "v3",   "v4",
						       "v8.0", "v8.1", "v8.2", "v8.3", "v8.4",
						       "v8.5", "v8.6", "v8.7", "v8.8", "v8.9" };

	return names[level];
}
