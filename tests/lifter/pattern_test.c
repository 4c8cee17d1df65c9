/* The oracle is the C library's regexec(), by which presets of version 1 are defined. */
#include "lifter/pattern.h"

#include <regex.h>

#include "support/run.h"

struct pair {
	const char *text;
	struct pdx_pattern ours;
	regex_t theirs;
};

static void pair_fini(struct pair *pair)
{
	pdx_pattern_fini(&pair->ours);
	regfree(&pair->theirs);
}

static void pair_init(struct pair *pair, const char *text)
{
	struct pdx_error err;

	pair->text = text;
	if (regcomp(&pair->theirs, text, REG_EXTENDED) != 0)
		cr_assert_fail("the oracle refuses %s", text);
	if (pdx_pattern_compile(&pair->ours, text, "it", &err) != PDX_OK)
		cr_assert_fail("%s: %s", text, err.message);
}

/* Compares the first `groups` groups. Returns whether the line matches. */
static bool compare(const struct pair *pair, const char *line, size_t groups)
{
	struct pdx_span span = { line, line + strlen(line) };
	regmatch_t expected[PDX_PATTERN_GROUPS];
	struct pdx_match match;
	struct pdx_error err;
	bool matches = regexec(&pair->theirs, line, PDX_PATTERN_GROUPS, expected, 0) == 0;

	if (pdx_pattern_match(&pair->ours, span, &match) != matches ||
	    pdx_pattern_match_name(&pair->ours, line) != matches ||
	    (*line && !strpbrk(line, "\r\n") && pdx_pattern_occurs(&pair->ours, span) != matches) ||
	    pdx_pattern_status(&pair->ours, &err) != PDX_OK)
		cr_assert_fail("'%s' on '%s' should give %d", pair->text, line, matches);
	for (size_t i = 0; matches && i < groups; i++) {
		ptrdiff_t length = expected[i].rm_eo - expected[i].rm_so;
		struct pdx_span got = match.groups[i];

		if (got.end - got.start != length ||
		    (length && got.start != line + expected[i].rm_so))
			cr_assert_fail("'%s' on '%s': group %zu is %td-%td, not %d-%d", pair->text,
				       line, i, got.start - line, got.end - line, expected[i].rm_so,
				       expected[i].rm_eo);
	}
	return matches;
}

Test(pattern, where_posix_and_perl_differ)
{
	static const char *const cases[][2] = {
		{ "([\\d]+)", "1\\d" },
		{ "([\\])x]", "\\x]" },
		{ "0x([0-9]|[0-9]+)", "0x123;" },
		{ "(ld|ldh|ldhl) ?(a)?", " ldhl a," },
		{ "(a?)((ab)?)", "ab" },
		{ "(a|ab)(c|bcd)(d*)", "abcd" },
		{ "(a|ab)(\\>|c)?", "abc" },
		{ "((a)|b)+", "ab" },
		{ "\\<(.+)\\>", " ab cd " },
		{ "(.)\\<", "a b" },
		{ "a)", "a)" },
		{ "a}]", "a}]" },
		{ "(a{1\\,2})", "aaa" },
		{ "[:alpha:]+", "zpa:" },
		{ "^(.)(.)$", "\xc3\xa9" },
		{ "(\xff+)[^a]", "\xff\xff\xfe" },
		{ "a.b$", "a\nb" },
		{ "a #b", "a #b" },
		{ "(|a)()b", "ab" },
		{ "", "a" },
		/* The search for plain text must lose no match. */
		{ "abc?d", "abd" },
		{ "\\bab\\>", "x ab y" },
		{ "abcd*", "abc" },
		{ "long|x", "x" },
		{ "(long)?x", "x" },
		{ "a(long|b)c", "abc" },
		{ "ab{0}c", "ac" },
		{ "ab+c", "abbc" },
		{ "[]long]x", "]x" },
		{ "[[:alpha:]long]x", "zx" },
		{ "a\\.b.c", "a.b-c" },
		{ "^ab\\w\\sc$", "abz c" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		PDX_CLEANUP(pair_fini) struct pair pair;

		pair_init(&pair, cases[i][0]);
		cr_expect(compare(&pair, cases[i][1], PDX_PATTERN_GROUPS), "%s", pair.text);
		compare(&pair, "?", PDX_PATTERN_GROUPS);
	}
}

Test(pattern, classes_hold_the_same_bytes)
{
	static const char *const classes[] = {
		".",
		"\\w",
		"\\W",
		"\\s",
		"\\S",
		"\\b",
		"\\<",
		"\\>",
		"\\-",
		"\\\\",
		"[]-a]",
		"[^]a]",
		"[a-]",
		"[--/]",
		"[%--a]",
		"[[a]",
		"[a^]",
		"[\\w]",
		"[Z-\\]",
		"[[.-.]a]",
		"[[.].]-a]",
		"[[=a=]b]",
		"[.a.]",
		"[\x80-\xfe]",
		"[^ -~]",
		"[[:alpha:]-]",
		"[[:alnum:]]",
		"[[:blank:]]",
		"[[:cntrl:]]",
		"[[:digit:]]",
		"[[:graph:]]",
		"[[:lower:]]",
		"[[:print:]]",
		"[[:punct:]]",
		"[^[:space:]]",
		"[[:upper:]]",
		"[[:xdigit:]]",
		"^$",
	};

	for (size_t i = 0; i < PDX_COUNT(classes); i++) {
		PDX_CLEANUP(pair_fini) struct pair pair;
		size_t members = 0;

		pair_init(&pair, classes[i]);
		for (int byte = 0; byte < 256; byte++)
			members += compare(&pair, (char[]){ (char)byte, 0 }, 1);
		cr_expect_gt(members, 0, "%s", classes[i]);
	}
}

Test(pattern, what_would_mean_something_else_to_perl_is_refused)
{
	static const char *const texts[] = {
		"(?i)a", "(*UTF)a", "a+?", "a*+",   "a{2}{3}",	"a{,3}", "a{1,2,3}",
		"a{2",	 "a{3,2}",  "\\d", "\\Qa",  "(a)\\1",	"a\\",	 "^*",
		"\\<+",	 "[a",	    "[]",  "[z-a]", "[[.ab.]]", "(a",
	};

	for (size_t i = 0; i < PDX_COUNT(texts); i++) {
		PDX_CLEANUP(pdx_pattern_fini) struct pdx_pattern pattern;
		struct pdx_error err;

		cr_expect_eq(pdx_pattern_compile(&pattern, texts[i], "it", &err), PDX_MALFORMED,
			     "%s", texts[i]);
	}
}

/* Appends a sequence that cannot be empty, since version 1 did not let such a one be repeated. */
static char *random_sequence(char *end, unsigned depth, unsigned *seed)
{
	static const char *const atoms[] = { "a", "b", "ab", " ", ".", "[ab]", "[^a]", "\\w" };
	static const char *const repetitions[] = { "", "", "", "+", "{2}", "{1,2}", "*", "?" };
	int count = 1 + rand_r(seed) % 3, required = rand_r(seed) % count;

	for (int i = 0; i < count; i++) {
		if (depth && rand_r(seed) % 3 == 0) {
			end = random_sequence(stpcpy(end, "("), depth - 1, seed);
			if (rand_r(seed) % 2)
				end = random_sequence(stpcpy(end, "|"), depth - 1, seed);
			end = stpcpy(end, ")");
		} else {
			end = stpcpy(end, atoms[rand_r(seed) % 8]);
		}
		end = stpcpy(end, repetitions[rand_r(seed) % (i == required ? 6 : 8)]);
	}
	return end;
}

Test(pattern, random_expressions_match_as_in_the_c_library)
{
	static const char *const anchors[] = { "", "", "", "", "^", "$", "\\b", "\\<", "\\>" };
	size_t matched = 0;

	for (unsigned round = 0, seed = 1; round < 2000; round++) {
		PDX_CLEANUP(pair_fini) struct pair pair;
		char text[2048], *end = stpcpy(text, anchors[rand_r(&seed) % 9]);

		end = random_sequence(end, 2, &seed);
		stpcpy(end, anchors[rand_r(&seed) % 9]);
		pair_init(&pair, text);
		for (int i = 0; i < 20; i++) {
			char line[12] = "";

			for (int length = rand_r(&seed) % 12; length--;)
				line[length] = "aabb c"[rand_r(&seed) % 6];
			matched += compare(&pair, line, PDX_PATTERN_GROUPS);
		}
	}
	cr_expect_gt(matched, 5000);
}

Test(pattern, lines_that_are_hard_for_backtracking)
{
	PDX_CLEANUP(pair_fini) struct pair words, deep;
	char line[PDX_LONGEST_MATCHED_LINE] = "";

	pair_init(&words, "^([a-z_]+ *)+\\(");
	cr_expect_not(compare(&words, "static const unsigned char a_rather_long_name = f(1);", 2));
	cr_expect(compare(&words, "static void name(void)", 2));
	pair_init(&deep, "^((a)|(b))*$");
	memset(line, 'a', sizeof(line) - 1);
	cr_expect(compare(&deep, line, 4));
}
