#include "output/escape.h"

#define NOT_UTF8 UINT32_MAX

struct character {
	uint32_t code; /* or NOT_UTF8 */
	unsigned size;
};

struct code_range {
	uint32_t first, last;
};

/* What could move the cursor, reorder or break a line, or is forbidden in XML. */
static const struct code_range controls[] = {
	{ 0x00, 0x1f },	    { 0x7f, 0x9f },	{ 0x61c, 0x61c },   { 0x200e, 0x200f },
	{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, { 0xfffe, 0xffff }, { NOT_UTF8, NOT_UTF8 },
};

/* The main blocks only: wcwidth() would make the output depend on the locale. */
static const struct code_range zero_width[] = {
	{ 0x300, 0x36f },   { 0x200b, 0x200d }, { 0x20d0, 0x20ff },
	{ 0xfe00, 0xfe0f }, { 0xfeff, 0xfeff },
};
static const struct code_range double_width[] = {
	{ 0x1100, 0x115f },   { 0x2e80, 0xa4cf },   { 0xac00, 0xd7a3 }, { 0xf900, 0xfaff },
	{ 0xfe30, 0xfe6f },   { 0xff00, 0xff60 },   { 0xffe0, 0xffe6 }, { 0x1f300, 0x1f64f },
	{ 0x1f680, 0x1f9ff }, { 0x20000, 0x3fffd },
};

static bool within(const struct code_range *ranges, size_t count, uint32_t code)
{
	for (size_t i = 0; i < count && ranges[i].first <= code; i++)
		if (code <= ranges[i].last)
			return true;
	return false;
}

static inline bool is_control(struct character c)
{
	return (c.code < ' ' || c.code > '~') && within(controls, PDX_COUNT(controls), c.code);
}

static struct character decode_sequence(const uint8_t *bytes)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const struct character bad = { NOT_UTF8, 1 };
	unsigned size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7fU >> size);

	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return bad;
	for (unsigned i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return bad;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < least[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return bad;
	return (struct character){ code, size };
}

static inline struct character decode(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;

	return *bytes < 0x80 ? (struct character){ *bytes, 1 } : decode_sequence(bytes);
}

static inline size_t columns_of(struct character c)
{
	if (is_control(c))
		return 4 * (size_t)c.size;
	if (c.size == 1)
		return 1;
	if (within(zero_width, PDX_COUNT(zero_width), c.code))
		return 0;
	return within(double_width, PDX_COUNT(double_width), c.code) ? 2 : 1;
}

static void write_hex_digits(struct pdx_out *out, uint32_t value, unsigned digits)
{
	while (digits--)
		pdx_out_char(out, "0123456789abcdef"[value >> 4 * digits & 15]);
}

/* How one output format spells what it cannot hold as it is. */
struct dialect {
	const char *byte_prefix; /* before the hex digits of an escaped byte */
	bool unicode_escapes;	 /* a control character is \uNNNN */
	/* The replacement for the ASCII character at text, or NULL to treat it as usual. */
	const char *(*replace)(const char *text);
};

static void write_control(struct pdx_out *out, const char *text, struct character c,
			  const struct dialect *dialect)
{
	if (dialect->unicode_escapes && c.code != NOT_UTF8) {
		pdx_out_string(out, "\\u");
		write_hex_digits(out, c.code, 4);
		return;
	}
	for (unsigned i = 0; i < c.size; i++) {
		pdx_out_string(out, dialect->byte_prefix);
		write_hex_digits(out, (uint8_t)text[i], 2);
	}
}

/* Most of any name, and special in no dialect. */
static const bool ordinary[UINT8_MAX + 1] = {
	['.' ... ':'] = true,
	['A' ... 'Z'] = true,
	['_'] = true,
	['a' ... 'z'] = true,
};

/* Copies whole runs of ordinary characters. Inlined, so that each dialect gets its own loop. */
__attribute__((always_inline)) static inline void
write_escaped(struct pdx_out *out, const char *text, const char *end, struct dialect dialect)
{
	const char *run = text;

	for (struct character c; text != end && *text; text += c.size) {
		c.size = 1;
		if (PDX_LIKELY(ordinary[(uint8_t)*text]))
			continue;
		c = decode(text);

		const char *replacement = dialect.replace ? dialect.replace(text) : NULL;

		if (PDX_LIKELY(!replacement && !is_control(c)))
			continue;
		pdx_out_bytes(out, run, (size_t)(text - run));
		if (replacement)
			pdx_out_string(out, replacement);
		else
			write_control(out, text, c, &dialect);
		run = text + c.size;
	}
	pdx_out_bytes(out, run, (size_t)(text - run));
}

/* The end of as much text as fits, with the columns that it takes. */
static const char *fit(const char *text, size_t most, size_t *width)
{
	size_t used = 0;

	for (struct character c; *text; text += c.size) {
		c = decode(text);
		if (columns_of(c) > most - used)
			break;
		used += columns_of(c);
	}
	*width = used;
	return text;
}

/* Whether each byte takes one column and needs no escape. Listings are full of such text. */
static bool is_printable_ascii(const char *text, size_t length)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	uint64_t outside = 0;
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= length; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		outside |= word | (word + ones) | (word - ' ' * ones);
	}
	for (; at < length; at++)
		outside |= text[at] < ' ' || text[at] > '~' ? 0x80 : 0;
	return !(outside & 0x80 * ones);
}

size_t pdx_plain_width(const char *text)
{
	size_t width = strlen(text);

	if (!is_printable_ascii(text, width))
		fit(text, SIZE_MAX, &width);
	return width;
}

size_t pdx_write_clipped(struct pdx_out *out, const char *text, size_t most)
{
	size_t width;
	const char *end = fit(text, most, &width);
	bool clipped = *end && most;

	if (clipped)
		end = fit(text, most - 1, &width);
	write_escaped(out, text, end, (struct dialect){ .byte_prefix = "\\x" });
	if (clipped)
		pdx_out_string(out, "…");
	return width + clipped;
}

size_t pdx_write_plain(struct pdx_out *out, const char *text)
{
	size_t length = strlen(text);

	if (!is_printable_ascii(text, length))
		return pdx_write_clipped(out, text, SIZE_MAX);
	pdx_out_bytes(out, text, length);
	return length;
}

void pdx_write_padded(struct pdx_out *out, const char *text, int width)
{
	size_t wanted = width < 0 ? -(size_t)width : (size_t)width;
	size_t used = pdx_plain_width(text);
	size_t padding = used < wanted ? wanted - used : 0;

	pdx_out_repeat(out, ' ', width > 0 ? padding : 0);
	pdx_write_plain(out, text);
	pdx_out_repeat(out, ' ', width < 0 ? padding : 0);
}

static bool is_signed_number(const char *text)
{
	static const char digits[] = "0123456789";
	size_t whole = strspn(text + 1, digits);
	const char *rest = text + 1 + whole;

	if (*rest == '.')
		rest += 1 + strspn(rest + 1, digits);
	return *text == '-' && whole && !*rest;
}

/* Spreadsheets may trim spaces before they look. */
static bool starts_formula(const char *text)
{
	while (*text == ' ')
		text++;
	return *text && strchr("=+-@\t\r\n", *text) && !is_signed_number(text);
}

static inline const char *replace_in_csv(const char *text)
{
	return *text == '"' ? "\"\"" : *text == '\n' ? "\n" : *text == '\t' ? "\t" : NULL;
}

void pdx_write_csv_field(struct pdx_out *out, const char *text)
{
	/* Some locales split at semicolons and tabs, where a formula could then start. */
	bool quoted = strpbrk(text, "\",;\t\n");

	if (quoted)
		pdx_out_char(out, '"');
	if (starts_formula(text))
		pdx_out_char(out, '\'');
	write_escaped(out, text, NULL, (struct dialect){ "\\x", false, replace_in_csv });
	if (quoted)
		pdx_out_char(out, '"');
}

static inline const char *replace_in_json(const char *text)
{
	switch (*text) {
	case '"':
		return "\\\"";
	case '\\':
		return "\\\\";
	case '\n':
		return "\\n";
	case '\t':
		return "\\t";
	case '<': /* Only "</" and "<!" mean anything inside a script element. */
		return text[1] == '/' || text[1] == '!' ? "\\u003c" : NULL;
	default:
		return NULL;
	}
}

void pdx_write_json_string(struct pdx_out *out, const char *text)
{
	pdx_out_char(out, '"');
	write_escaped(out, text, NULL, (struct dialect){ "\\\\x", true, replace_in_json });
	pdx_out_char(out, '"');
}

static inline const char *replace_in_xml(const char *text)
{
	switch (*text) {
	case '&':
		return "&amp;";
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '"':
		return "&quot;";
	case '\'':
		return "&#39;";
	case '\t':
		return "&#9;";
	default:
		return NULL;
	}
}

void pdx_write_xml(struct pdx_out *out, const char *text)
{
	write_escaped(out, text, NULL, (struct dialect){ "\\x", false, replace_in_xml });
}

/* Graphviz expands entities and backslash sequences in labels. */
static inline const char *replace_in_dot(const char *text)
{
	return *text == '"' ? "\\\"" : *text == '\\' ? "\\\\" : *text == '&' ? "&amp;" : NULL;
}

void pdx_write_dot_string(struct pdx_out *out, const char *text)
{
	pdx_out_char(out, '"');
	write_escaped(out, text, NULL, (struct dialect){ "\\\\x", false, replace_in_dot });
	pdx_out_char(out, '"');
}

static inline const char *replace_in_frame(const char *text)
{
	return *text == ';' ? ":" : NULL;
}

void pdx_write_folded_frame(struct pdx_out *out, const char *text)
{
	write_escaped(out, text, NULL, (struct dialect){ "\\x", false, replace_in_frame });
}

void pdx_write_shell_word(struct pdx_out *out, const char *text)
{
	bool plain =
		*text &&
		!text[strspn(
			text,
			"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.,/:@%")];

	pdx_out_string(out, plain ? "" : "'");
	for (; *text; text++) {
		if (*text == '\'')
			pdx_out_string(out, "'\\'");
		pdx_out_char(out, *text);
	}
	pdx_out_string(out, plain ? "" : "'");
}
