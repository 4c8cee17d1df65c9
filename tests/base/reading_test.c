#include "base/cursor.h"
#include "base/number.h"
#include "base/text.h"
#include "support/run.h"

Test(cursor, take_stays_inside_the_record)
{
	static const uint8_t record[16];
	static const struct {
		const char *name;
		uint64_t count;
		enum pdx_status status;
		size_t left;
	} cases[] = {
		{ "empty array", 0, PDX_OK, 16 },
		{ "exact fit", 2, PDX_OK, 0 },
		{ "one too many", 3, PDX_TRUNCATED, 16 },
		{ "product wraps", UINT64_C(1) << 61, PDX_TRUNCATED, 16 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_cursor cur = pdx_cursor(record, sizeof(record), 0x108);
		struct pdx_error err;

		pdx_cursor_take(&cur, cases[i].count, 8);
		cr_expect_eq(pdx_cursor_check(&cur, "callchain", &err), cases[i].status, "%s",
			     cases[i].name);
		cr_expect_eq(cur.left, cases[i].left, "%s", cases[i].name);
	}
}

/* The first seven are examples from section 7.6 of DWARF 5. */
Test(cursor, reads_leb128)
{
	static const struct {
		const char *bytes;
		size_t size;
		bool is_signed;
		int64_t value;
	} cases[] = {
		{ "\x7f", 1, false, 127 },
		{ "\x80\x01", 2, false, 128 },
		{ "\xb9\x64", 2, false, 12857 },
		{ "\x7e", 1, true, -2 },
		{ "\xff\x00", 2, true, 127 },
		{ "\x81\x7f", 2, true, -127 },
		{ "\xff\x7e", 2, true, -129 },
		{ "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f", 10, true, INT64_MIN },
	};
	struct pdx_cursor cur;

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		cur = pdx_cursor(cases[i].bytes, cases[i].size, 0);
		cr_expect_eq((int64_t)pdx_cursor_leb(&cur, cases[i].is_signed), cases[i].value);
		cr_expect(!cur.failed && !cur.left, "case %zu", i);
	}
	cur = pdx_cursor("\x80", 1, 0);
	pdx_cursor_uleb(&cur);
	cr_expect(cur.failed);
	cur = pdx_cursor("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11, 0);
	pdx_cursor_uleb(&cur);
	cr_expect(cur.failed);
}

Test(cursor, a_failure_sticks_and_says_where)
{
	struct pdx_cursor cur = pdx_cursor("\x12\x34\x56\x78\x9a", 5, 0x108);
	char text[PDX_ERROR_TEXT_SIZE];
	struct pdx_error err;

	cur.swap = true;
	cr_expect_eq(pdx_cursor_u16(&cur), 0x1234);
	cr_expect_eq(pdx_cursor_u32(&cur), 0);
	cr_expect_eq(pdx_cursor_u8(&cur), 0);
	pdx_error_in_file(pdx_cursor_check(&cur, "pid", &err), "perf.data", &err);
	cr_expect_str_eq(pdx_error_text(&err, text),
			 "perf.data: offset 0x10a: pid needs 1 x 4 bytes, 3 remain");
}

Test(number, text_agrees_with_printf)
{
	for (uint64_t value = 0, step = 0; step < 130;
	     value = step++ % 2 ? value * 2 - 1 : value + 1) {
		char text[PDX_NUMBER_SIZE];
		uint64_t read = 0;

		*pdx_put_hex(text, value) = '\0';
		cr_expect_str_eq(text, formatted("%llx", (unsigned long long)value));
		*pdx_put_decimal(text, value) = '\0';
		cr_expect_str_eq(text, formatted("%llu", (unsigned long long)value));
		cr_expect(pdx_parse_number(text, &read) && read == value);
	}
	cr_expect_str_eq(PDX_GROUPED(999), "999");
	cr_expect_str_eq(PDX_GROUPED(UINT64_MAX), "18,446,744,073,709,551,615");
}

Test(number, refuses_what_is_no_whole_number)
{
	static const char *const cases[] = { "",    "0x", "-1",	 " 1",
					     "1.5", "1a", "0xg", "18446744073709551616" };
	uint64_t value;

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_not(pdx_parse_number(cases[i], &value), "'%s'", cases[i]);
}

Test(text, lines_end_in_lf_crlf_or_nothing)
{
	static const char text[] = "\xef\xbb\xbfone\r\n\ntwo";
	static const char *const lines[] = { "one", "", "two" };
	struct pdx_span rest = pdx_span_skip_bom((struct pdx_span){ text, text + strlen(text) });
	struct pdx_span line;

	for (size_t i = 0; i < PDX_COUNT(lines); i++) {
		cr_assert(pdx_next_line(&rest, &line));
		cr_expect_str_eq(formatted("%.*s", (int)pdx_span_length(line), line.start),
				 lines[i]);
	}
	cr_expect_not(pdx_next_line(&rest, &line));
}
