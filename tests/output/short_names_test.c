#include <criterion/criterion.h>

#include "output/short_names.h"

enum { MOST_NAMES = 4 };

Test(short_names, no_two_look_alike)
{
	static const struct {
		const char *names[MOST_NAMES], *expected[MOST_NAMES];
	} cases[] = {
		{ { "map<long, long>::find", "set<int>::find", "map<long, long>::find" },
		  { "map<…>::find", "set<int>::find", "map<…>::find" } },
		{ { "map<long, long>::find", "map<char, long>::find", "map<long, bool>::find" },
		  { "map<long…long>::find", "map<char…>::find", "map<long…bool>::find" } },
		{ { "box<(anonymous namespace)::Most>::get", "box<std::plus<long> >::get" },
		  { "box<…Most>::get", "box<std…>::get" } },
		{ { "f<int>(char, unsigned short)", "f<int>(char, unsigned shorter)" },
		  { "f<…>(…short)", "f<…>(…shorter)" } },
		{ { "first::namespace_::run", "second::namespace_::run" },
		  { "first…namespace_::run", "second…namespace_::run" } },
		{ { "a::very_long_function_name", "a::very_long_function_name.cold" },
		  { "…very_long_function_name", "…very_long_function_name.…" } },
		{ { "a<long, long, long>::\033", "a<long, long, char>::\033" },
		  { "a<long, long, long>::\033", "a<long, long, char>::\033" } },
		{ { "example.org/trees.(*Tree).insert" }, { "example.org/trees.(*Tree).insert" } },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		PDX_CLEANUP(pdx_name_places_fini) struct pdx_name_places places = { 0 };
		PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
		const char *names[MOST_NAMES];
		struct pdx_error err;

		for (size_t j = 0; j < MOST_NAMES; j++) {
			names[j] = cases[i].names[j];
			cr_assert(pdx_vec_push(&places.list, &names[j]));
		}
		cr_assert_eq(pdx_shorten_names(&places, 18, &arena, &err), PDX_OK);
		for (size_t j = 0; j < MOST_NAMES && names[j]; j++) {
			cr_expect_str_eq(names[j], cases[i].expected[j]);
			cr_expect(pdx_name_fits(cases[i].names[j], names[j]), "%s", names[j]);
		}
	}
}

Test(short_names, what_does_not_fit)
{
	static const char *const briefs[] = { "map",	   "map<…>",	       "ap<…>::find",
					      "…int…map…", "map<int>::f…find", "" };

	for (size_t i = 0; i < PDX_COUNT(briefs); i++)
		cr_expect_not(pdx_name_fits("map<int>::find", briefs[i]), "%s", briefs[i]);
}
