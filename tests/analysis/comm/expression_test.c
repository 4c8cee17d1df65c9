#include "analysis/comm/expression.h"
#include "support/blob.h"
#include "support/run.h"

static enum pdx_status value_of(const char *text, int64_t r, int64_t *value, struct pdx_error *err)
{
	struct pdx_expression *expression;

	PDX_TRY(pdx_expression_parse(&expression, "test", text, err));

	enum pdx_status status = pdx_expression_value(expression, r, value, err);

	pdx_expression_free(expression);
	return status;
}

Test(comm_expression, means_what_python_means)
{
	static const struct {
		const char *text;
		int64_t r, value;
	} cases[] = {
		{ "r / 2", -7, -4 },
		{ "r // -2", 7, -4 },
		{ "r % 3", -7, 2 },
		{ "r % -3", 7, -2 },
		{ "-r ** 2", 3, -9 },
		{ "2 ** 3 ** r", 2, 512 },
		{ "1 + r << 2", 1, 8 },
		{ "r & 6 == 6", 7, 1 },
		{ "1 | r ^ 3 & 6", 7, 5 },
		{ "~r >> 100", 1, -1 },
		{ "1 < r < 3", 5, 0 },
		{ "r <> 2 != 2", 5, 0 },
		{ "r or 9", 0, 9 },
		{ "r and 9", 4, 9 },
		{ "r and 1 / r", 0, 0 },
		{ "not r == 3", 4, 1 },
		{ "0 if r == 0 else 8 / r", 0, 0 },
		{ "1 if r < 2 else 2 if r < 4 else 3", 3, 2 },
		{ "r in (1, 4,)", 4, 1 },
		{ "r not in []", 4, 1 },
		{ "010 + 0x1fL + 0b11 + 0o7", 0, 49 },
		{ "min(r, 9, 2) + max(abs(-r), True) + int(r)", 5, 12 },
		{ " 10 - r - 1 ", 2, 7 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_error err;
		int64_t value = 0;

		cr_expect_eq(value_of(cases[i].text, cases[i].r, &value, &err), PDX_OK, "%s",
			     cases[i].text);
		cr_expect_eq(value, cases[i].value, "%s", cases[i].text);
	}
}

Test(comm_expression, refusals_name_the_cause)
{
	static const struct {
		const char *start, *repeated, *cause;
	} cases[] = {
		{ "", "", "is missing" },
		{ "r r", "", "an operator is missing, at character 3" },
		{ "(r", "", "')' is missing" },
		{ "1 if r", "", "'else' is missing" },
		{ "open(r)", "", "the only names" },
		{ "r * 0.5", "", "only integers" },
		{ "08", "", "malformed" },
		{ "1 / (r - 2)", "", "division by zero when r is 2" },
		{ "1 << -r", "", "negative" },
		{ "r ** -1", "", "negative power" },
		{ "r ** 63", "", "64 bits" },
		{ "r << 9999999", "", "64 bits" },
		{ "", "(", "nested too deeply" },
		{ "", "-", "nested too deeply" },
		{ "", "not ", "nested too deeply" },
		{ "r", "+r", "too many terms" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct blob text = { 0 };
		struct pdx_error err = { 0 };
		int64_t value;

		blob_printf(&text, " %s", cases[i].start);
		for (int n = 0; *cases[i].repeated && n < 10000; n++)
			blob_printf(&text, "%s", cases[i].repeated);
		blob_text(&text, "", 1);
		cr_expect_eq(value_of((char *)text.data + 1, 2, &value, &err), PDX_USAGE, "%s",
			     cases[i].cause);
		expect_contains(err.message, cases[i].cause);
		blob_free(&text);
	}
}
