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

const char *pdx_width_name(unsigned vectors)
{
	static const char *const names[] = { "none", "xmm", "ymm", "zmm" };

	return names[vectors & PDX_VECTOR_ZMM	? 3
		     : vectors & PDX_VECTOR_YMM ? 2
						: vectors & PDX_VECTOR_XMM];
}
