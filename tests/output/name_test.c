#include <criterion/criterion.h>

#include "output/escape.h"
#include "output/name.h"

Test(name, the_function_itself_goes_last)
{
	static const struct {
		const char *name;
		size_t most;
		const char *expected;
	} cases[] = {
		{ "ns::map<int, vec<char> >::find(int)", 35,
		  "ns::map<int, vec<char> >::find(int)" },
		{ "ns::map<int, vec<char> >::find(int)", 34, "ns::map<…>::find(int)" },
		{ "ns::map<int, vec<char> >::find(int)", 20, "ns::map<…>::find(…)" },
		{ "ns::map<int, vec<char> >::find(int)", 18, "…map<…>::find(…)" },
		{ "ns::map<int, vec<char> >::find(int)", 10, "…find(…)" },
		{ "ns::map<int, vec<char> >::find(int)", 4, "…fi…" },
		{ "ns::map<int, vec<char> >::find(int)", 1, "…" },
		{ "ns::map<int, vec<char> >::find(int)", 0, "" },
		{ "box<long, long>::operator<(box<long, long>)", 30, "box<…>::operator<(box<…>)" },
		{ "box<long, long>::operator-><long, long>", 30, "box<…>::operator-><…>" },
		{ "(anonymous namespace)::f::operator()(long, long)", 40,
		  "(anonymous namespace)::f::operator()(…)" },
		{ "<alloc::Vec<Element> as Drop>::drop", 30, "<alloc::Vec<…> as Drop>::drop" },
		{ "main.(*Tree).insert_many", 20, "main.(*Tree).insert…" },
		{ "unpaired<brackets_stay", 12, "unpaired<br…" },
		{ "a<long, long>::\033b", 12, "a<…>::\\x1bb" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
		size_t width = pdx_write_name(&out, cases[i].name, cases[i].most);

		cr_expect_str_eq(pdx_out_text(&out), cases[i].expected);
		cr_expect_eq(width, pdx_plain_width(cases[i].expected), "%s", cases[i].expected);
	}
}
