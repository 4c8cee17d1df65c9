#include "output/escape.h"

#include <criterion/criterion.h>

struct escape_case {
	const char *name, *text, *expected;
};

static void check(void (*write)(struct pdx_out *, const char *), const struct escape_case *cases,
		  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct pdx_out out = pdx_out_to_memory();

		write(&out, cases[i].text);
		cr_expect_str_eq(pdx_out_text(&out), cases[i].expected, "%s: got %s", cases[i].name,
				 out.bytes);
		pdx_out_fini(&out);
	}
}

static void write_plain(struct pdx_out *out, const char *text)
{
	size_t width = pdx_write_plain(out, text);

	cr_expect_eq(width, pdx_plain_width(text));
}

/* U+202E, spelt so that this file holds no such character in any form. */
static const char override[] = { 'a', (char)0xe2, (char)0x80, (char)0xae, 0 };

Test(escape, a_terminal_gets_no_control)
{
	static const struct escape_case cases[] = {
		{ "ordinary", "std::map<a, b> café 漢", "std::map<a, b> café 漢" },
		{ "escape sequence", "\033[2J", "\\x1b[2J" },
		{ "line ends and delete", "\r\n\x7f", "\\x0d\\x0a\\x7f" },
		{ "C1 as a byte", "\x9b", "\\x9b" },
		{ "C1 in UTF-8", "\xc2\x9b", "\\xc2\\x9b" },
		{ "right-to-left override", override, "a\\xe2\\x80\\xae" },
		{ "overlong", "\xc0\xaf", "\\xc0\\xaf" },
		{ "surrogate", "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "past U+10FFFF", "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
		{ "cut short, as a comm is", "x\xe6\xbc", "x\\xe6\\xbc" },
	};

	check(write_plain, cases, PDX_COUNT(cases));
}

Test(escape, widths_are_columns)
{
	struct pdx_out out = pdx_out_to_memory();

	cr_expect_eq(pdx_plain_width("café"), 4);
	cr_expect_eq(pdx_plain_width("e\xcc\x81"), 1);
	cr_expect_eq(pdx_plain_width("漢字"), 4);
	cr_expect_eq(pdx_plain_width("\033"), 4);
	pdx_write_padded(&out, "é", 3);
	pdx_write_padded(&out, "é", -3);
	cr_expect_eq(pdx_write_clipped(&out, "abcd", 4), 4);
	cr_expect_eq(pdx_write_clipped(&out, "漢字漢", 4), 3);
	cr_expect_str_eq(pdx_out_text(&out), "  éé  abcd漢…");
	pdx_out_fini(&out);
}

Test(escape, csv_is_quoted_and_starts_no_formula)
{
	static const struct escape_case cases[] = {
		{ "plain", "rep movsb", "rep movsb" },
		{ "empty", "", "" },
		{ "comma", "f(a, b)", "\"f(a, b)\"" },
		{ "quote", "a\"b", "\"a\"\"b\"" },
		{ "line feed", "a\nb", "\"a\nb\"" },
		{ "equals", "=1+1", "'=1+1" },
		{ "plus", "+1", "'+1" },
		{ "at", "@SUM(A1)", "'@SUM(A1)" },
		{ "minus", "-1+cmd", "'-1+cmd" },
		{ "negative number", "-12.5", "-12.5" },
		{ "tab", "\t=1", "\"'\t=1\"" },
		{ "carriage return", "\r=1", "'\\x0d=1" },
		{ "after spaces", " =1", "' =1" },
		{ "after a semicolon", "a;=1", "\"a;=1\"" },
		{ "escape sequence", "\033]0;", "\"\\x1b]0;\"" },
	};

	check(pdx_write_csv_field, cases, PDX_COUNT(cases));
}

Test(escape, json_is_valid_and_safe_in_a_script)
{
	static const struct escape_case cases[] = {
		{ "quote and backslash", "\"\\", "\"\\\"\\\\\"" },
		{ "controls", "\n\033\xc2\x9b", "\"\\n\\u001b\\u009b\"" },
		{ "override", override, "\"a\\u202e\"" },
		{ "not UTF-8", "\xff", "\"\\\\xff\"" },
		{ "template", "v<int>", "\"v<int>\"" },
		{ "end of script", "</script><!--", "\"\\u003c/script>\\u003c!--\"" },
	};

	check(pdx_write_json_string, cases, PDX_COUNT(cases));
}

Test(escape, markup_stays_text)
{
	static const struct escape_case xml[] = {
		{ "markup", "<a b=\"&\" c='d'>", "&lt;a b=&quot;&amp;&quot; c=&#39;d&#39;&gt;" },
		{ "forbidden in XML", "\x01\xef\xbf\xbf", "\\x01\\xef\\xbf\\xbf" },
	};
	static const struct escape_case dot[] = {
		{ "quote and backslash", "a\"\\N", "\"a\\\"\\\\N\"" },
		{ "entity", "&lt;", "\"&amp;lt;\"" },
		{ "not UTF-8", "\xff", "\"\\\\xff\"" },
	};
	static const struct escape_case folded[] = {
		{ "separator", "a b;c\n", "a b:c\\x0a" },
	};

	check(pdx_write_xml, xml, PDX_COUNT(xml));
	check(pdx_write_dot_string, dot, PDX_COUNT(dot));
	check(pdx_write_folded_frame, folded, PDX_COUNT(folded));
}
