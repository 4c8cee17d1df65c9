#include "arch/bits.h"

#include <elf.h>

#include "base/text.h"

unsigned pdx_bits_of_machine(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return 64;
	case EM_386:
		return 32;
	case EM_AARCH64:
		return PDX_BITS_ARM64;
	default:
		return 0;
	}
}

unsigned pdx_bits_of_arch(const char *arch)
{
	if (pdx_equal(arch, "x86_64") || pdx_equal(arch, "amd64") || pdx_equal(arch, "x86"))
		return 64;
	if (pdx_starts_with(arch, "aarch64") || pdx_equal(arch, "arm64"))
		return PDX_BITS_ARM64;
	return arch[0] == 'i' && pdx_ends_with(arch, "86") ? 32 : 0;
}
