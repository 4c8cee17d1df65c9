/* simd, element and flops of every instruction of some real libraries, against simd_table.txt. */
#include <stdio.h>

#include "arch/insn.h"
#include "base/error.h"
#include "base/text.h"
#include "support/run.h"

struct expected {
	char form[8], element[8];
	unsigned per_lane;
};

/* objdump spells a comparison's condition into its name. */
static bool is_listed(char *names, const char *name)
{
	size_t length = strlen(name);

	for (const char *each; (each = strsep(&names, " \t\n"));) {
		const char *gap = strchr(each, '~');

		if (gap ? !strncmp(name, each, gap - each) && length >= strlen(each) &&
				    pdx_ends_with(name, gap + 1)
			: pdx_equal(each, name))
			return true;
	}
	return false;
}

static bool look_up(const char *table, const char *name, struct expected *expected)
{
	for (const char *line = table; *line; line = strchr(line, '\n') + 1) {
		char names[256];

		if (*line != '#' && *line != '\n' &&
		    sscanf(line, "%7s %7s %u %255[^\n]", expected->form, expected->element,
			   &expected->per_lane, names) == 4 &&
		    is_listed(names, name))
			return true;
	}
	return false;
}

/* `text` is in Intel's syntax, so the first register is the destination. */
static unsigned lanes_of(const char *text, const struct expected *expected)
{
	const char *reg = strstr(text, "mm");
	unsigned bits = !reg		 ? 0
			: reg[-1] == 'z' ? 512
			: reg[-1] == 'y' ? 256
			: reg[-1] == 'x' ? 128
					 : 64;

	if (pdx_equal(expected->form, "scalar"))
		return 1;
	return bits / (unsigned)atoi(expected->element + strcspn(expected->element, "136"));
}

static void check_line(const char *table, char *line)
{
	char *text = strchr(line, '\t'), name[32];
	struct expected expected = { "none", "none", 0 };
	uint8_t bytes[PDX_INSN_MAX_LENGTH];
	struct pdx_insn insn;
	size_t size = 0;

	for (char *end; size < sizeof(bytes) && line[0] != ' ' && line < text; line = end + 1)
		bytes[size++] = (uint8_t)strtoul(line, &end, 16);
	cr_assert_eq(sscanf(text, "%31s", name), 1);
	cr_assert(pdx_insn_decode(NULL, bytes, size, 64, &insn), "%s", text);
	if (!look_up(table, name + (name[0] == 'v'), &expected)) {
		cr_assert(!strstr(text, "mm") && *name != 'f', "the table lacks %s", text);
		expected = (struct expected){ "none", "none", 0 };
	} else if (strstr(text, "s:[r") && !strstr(text, "mm") && *name != 'f') {
		expected = (struct expected){ "none", "none",
					      0 }; /* the string forms of movsd and cmpsd */
	}

	unsigned flops = expected.per_lane ? expected.per_lane * lanes_of(text, &expected) : 0;
	const char *form = pdx_simd_name(insn.simd.form);
	const char *element = pdx_element_name(insn.simd.element);

	if (!form || !pdx_equal(form, expected.form) || !pdx_equal(element, expected.element) ||
	    insn.simd.flops != flops)
		cr_expect_fail("%s: %s %s %u, and not %s %s %u", text, form, element,
			       insn.simd.flops, expected.form, expected.element, flops);
}

/* Returns the number of distinct instructions. */
static size_t check_file(const char *path)
{
	const char *table = read_whole("tests/arch/simd_table.txt", NULL);
	char *lines = (char *)run_ok("objdump -d -Mintel --insn-width=15 %s | cut -s -f2,3 | "
				     "sed 's/ *[#<].*//; s/{[ev]*ex} //' | grep -P '\\t' | sort -u",
				     path);
	size_t count = 0;

	for (char *line; (line = strsep(&lines, "\n")) && *line; count++)
		check_line(table, line);
	return count;
}

Test(simd, of_the_maths_library)
{
	cr_expect_gt(check_file("$(gcc -print-file-name=libm.so.6)"), 10000);
}

Test(simd, of_the_vector_maths_library_with_avx512)
{
	cr_expect_gt(check_file("$(gcc -print-file-name=libmvec.so.1)"), 10000);
}

Test(simd, of_what_those_lack)
{
	write_scratch_text(
		"rare.s",
		".intel_syntax noprefix\n"
		"vaddph zmm0,zmm1,zmm2; vmulsh xmm0,xmm1,xmm2; vfmadd231ph ymm0,ymm1,ymm2\n"
		"vfmulcph zmm0,zmm1,zmm2; vfmaddcph xmm0,xmm1,xmm2; vfmulcsh xmm0,xmm1,xmm2\n"
		"vdpbf16ps zmm0,zmm1,zmm2; vcvtne2ps2bf16 zmm0,zmm1,zmm2; vcvtph2ps ymm0,xmm1\n"
		"vcvtps2ph xmm0,ymm1,0; vcvtqq2pd zmm0,zmm1; vcvtusi2ss xmm0,xmm1,eax\n"
		"haddps xmm0,xmm1; vaddsubpd ymm0,ymm1,ymm2; vdpps ymm0,ymm1,ymm2,255\n"
		"vfmaddsub231ps zmm0,zmm1,zmm2; vaddps zmm0{k1}{z},zmm1,dword bcst [rax]\n"
		"paddb mm0,mm1; paddw mm0,mm1; pand mm0,mm1; pfmul mm0,mm1; pminsb xmm0,xmm1\n"
		"pmaddwd xmm0,xmm1; packuswb xmm0,xmm1; pmovsxbw xmm0,xmm1; vpdpbusds zmm0,zmm1,zmm2\n"
		"vpmovb2m k1,zmm0; vpmovm2w zmm0,k1; pinsrb xmm0,eax,1; aesenc xmm0,xmm1\n"
		"pclmulqdq xmm0,xmm1,2; sha256msg1 xmm0,xmm1; movshdup xmm0,xmm1; valignq zmm0,zmm1,zmm2,1\n"
		"fiadd dword ptr [rax]; fsin; kandw k1,k2,k3; vzeroupper; movsd; emms\n");
	run_ok("as $SCRATCH/rare.s -o $SCRATCH/rare.o");
	cr_expect_eq(check_file("$SCRATCH/rare.o"), 40);
}
