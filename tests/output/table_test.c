#include "output/table.h"

#include <criterion/criterion.h>
#include <math.h>

#include "output/real.h"

static struct pdx_table example(void)
{
	static const struct pdx_column columns[] = {
		{ .name = "name" },  { .name = "pid" },	 { .name = "at" },
		{ .name = "count" }, { .name = "rate" }, { .name = "share", .bar = true },
	};
	const struct pdx_cell rows[][PDX_COUNT(columns)] = {
		{ PDX_TEXT_CELL("a,b"), PDX_ID_CELL(-1), PDX_ADDRESS_CELL(0x401a),
		  PDX_COUNT_CELL(5000000000), PDX_REAL_CELL(-2.5), PDX_SHARE_CELL(0.8) },
		{ PDX_TEXT_CELL("é"), PDX_ID_CELL(12345), PDX_EMPTY_CELL, PDX_COUNT_CELL(7),
		  PDX_REAL_CELL(NAN), PDX_SHARE_CELL(0.1) },
	};
	struct pdx_table table = { 0 };
	struct pdx_error err;

	cr_assert_eq(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), &err), PDX_OK);
	for (size_t i = 0; i < PDX_COUNT(rows); i++)
		cr_assert_eq(pdx_table_add_row(&table, rows[i], &err), PDX_OK);
	return table;
}

static void expect_written(struct pdx_out *out, const char *expected)
{
	cr_expect_str_eq(pdx_out_text(out), expected, "got:\n%s", out->bytes);
	pdx_out_fini(out);
}

Test(table, text_is_aligned)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = example();
	struct pdx_out out = pdx_out_to_memory();

	pdx_table_write_text(&table, &(struct pdx_table_style){ .bar_width = 4 }, &out);
	expect_written(&out, "name    pid      at          count   rate   share\n"
			     "a,b      -1  0x401a  5,000,000,000  -2.50  80.00% ████\n"
			     "é     12345                      7         10.00% ▌\n");
	pdx_table_write_text(&table,
			     &(struct pdx_table_style){
				     .top = 1, .no_header = true, .indent = 1, .bar_width = 1 },
			     &out);
	expect_written(&out, " a,b  -1  0x401a  5,000,000,000  -2.50  80.00% █\n"
			     " ... and 1 more row\n");
}

Test(table, code_is_cut_at_its_end_and_a_name_is_shortened)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_column column = { .name = "source", .most_width = 12 };
	struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err;

	cr_assert(!pdx_table_add_columns(&table, &column, 1, &err) &&
		  !pdx_table_add_row(&table, &PDX_CODE_CELL("in f(a, b, c) + 1"), &err) &&
		  !pdx_table_add_row(&table, &PDX_TEXT_CELL("f<long, long>(int)"), &err));
	pdx_table_write_text(&table, &(struct pdx_table_style){ .no_header = true }, &out);
	expect_written(&out, "in f(a, b, …\nf<…>(int)\n");
}

Test(table, csv_has_plain_numbers)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = example();
	struct pdx_out out = pdx_out_to_memory();

	pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, &out);
	expect_written(&out, "name,pid,at,count,rate,share\n"
			     "\"a,b\",-1,0x401a,5000000000,-2.5,0.8\n"
			     "é,12345,,7,,0.1\n");
}

Test(table, json_has_an_object_for_each_row)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = example();
	struct pdx_out out = pdx_out_to_memory();
	struct pdx_json json = { .out = &out, .one_line = true };

	pdx_json_document(&json, "test");
	pdx_table_write_json(&table, &(struct pdx_table_style){ 0 }, "rows", &json);
	pdx_json_end_object(&json);
	pdx_json_array(&json, NULL);
	pdx_json_end_array(&json);
	expect_written(&out, "{\"schema\":\"pdx.test/1\",\"rows\":["
			     "{\"name\":\"a,b\",\"pid\":-1,\"at\":\"0x401a\",\"count\":5000000000,"
			     "\"rate\":-2.5,\"share\":0.8},"
			     "{\"name\":\"é\",\"pid\":12345,\"at\":null,\"count\":7,"
			     "\"rate\":null,\"share\":0.1}]}\n[]\n");
}

Test(table, shares_keep_their_digits)
{
	static const struct {
		double share;
		const char *expected;
	} cases[] = {
		{ 0, "0" },
		{ 1, "1" },
		{ 10, "10" },
		{ -0.25, "-0.25" },
		{ 1.0 / 3, "0.333333333333" },
		{ 1e-9, "0.000000001" },
		{ 1e-15, "1e-15" },
		{ 1e30, "1e+30" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_out out = pdx_out_to_memory();

		pdx_write_share(&out, cases[i].share);
		expect_written(&out, cases[i].expected);
	}
}

Test(table, a_percentage_is_none_or_all_only_when_it_is)
{
	cr_expect_str_eq(PDX_PERCENT(0, 5), "0.0%");
	cr_expect_str_eq(PDX_PERCENT(1, 1000000), "<0.1%");
	cr_expect_str_eq(PDX_PERCENT(1, 8), "12.5%");
	cr_expect_str_eq(PDX_PERCENT(999999, 1000000), ">99.9%");
	cr_expect_str_eq(PDX_PERCENT(5, 5), "100%");
}
