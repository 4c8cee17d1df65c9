#include "recording/selection.h"
#include "support/run.h"

/* NULL for a usage error. */
static void expect_ranges(const char *given, enum pdx_status status, struct pdx_ranges *ranges,
			  const char *expected)
{
	const char *text = "";

	pdx_vec_each (range, &ranges->list)
		text = formatted("%s[%lld %lld]", text, (long long)range->first,
				 (long long)range->last);
	cr_expect_eq(status, expected ? PDX_OK : PDX_USAGE, "%s", given);
	if (expected)
		cr_expect_str_eq(text, expected, "%s gives %s", given, text);
	pdx_ranges_fini(ranges);
}

Test(machine_filter, lists_of_numbers)
{
	static const char *const cases[][2] = {
		{ "3", "[3 3]" }, { "9,4-7,1,5-8", "[1 1][4 8][9 9]" },
		{ "", NULL },	  { "1,", NULL },
		{ "7-4", NULL },  { "1x", NULL },
		{ "-1", NULL },	  { "99999999999999999999", NULL },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_ranges ranges = { 0 };
		struct pdx_error err;

		expect_ranges(cases[i][0], pdx_ranges_parse(&ranges, cases[i][0], &err), &ranges,
			      cases[i][1]);
	}
}

/* The forms are those of perf-report(1). */
Test(machine_filter, times)
{
	static const char *const cases[][2] = {
		{ "1.5,2.000000001", "[1500000000 2000000001]" },
		{ ",2", "[0 2000000000]" },
		{ "2,", "[2000000000 -1]" },
		{ "1,2 3,4", "[1000000000 2000000000][3000000000 4000000000]" },
		{ "10%", "[1000 1099]" },
		{ "10%/2", "[1100 1199]" },
		{ "10%/10", "[1900 2000]" },
		{ "0%-10%,30%-40.5%", "[1000 1099][1300 1404]" },
		{ "2,1", NULL },
		{ "1.0000000001,2", NULL },
		{ "10%/11", NULL },
		{ "10%/0", NULL },
		{ "50%-101%", NULL },
		{ "20%-10%", NULL },
		{ "soon", NULL },
		{ "", NULL },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_filter filter = { .time = cases[i][0] };
		struct pdx_ranges times;
		struct pdx_error err;

		expect_ranges(cases[i][0],
			      pdx_times_parse(&times, filter.time, (struct pdx_range){ 1000, 2000 },
					      &err),
			      &times, cases[i][1]);
	}
}

Test(machine_filter, names_of_events)
{
	static const struct {
		const char *wanted, *name;
		bool selected;
	} cases[] = {
		{ "cycles", "cycles:ppp", true },
		{ "cycles:u", "cycles:k", false },
		{ "cycles", "cycles-t", false },
		{ "cycles", "cpu_core/cycles:ppp/", true },
		{ "cpu_atom/cycles/", "cpu_atom/cycles/P", true },
		{ "cpu_atom/cycles/", "cpu_core/cycles/", false },
		{ "intel_pt", "intel_pt/cyc/u", true },
		{ "sched", "sched:sched_switch", false },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_filter filter = { .events = { &cases[i].wanted, 1 } };

		cr_expect_eq(pdx_filter_event(&filter, cases[i].name), cases[i].selected,
			     "%s in %s", cases[i].wanted, cases[i].name);
	}
}
