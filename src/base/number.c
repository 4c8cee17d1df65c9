#include "base/number.h"

#include <string.h>

/* Two digits at a time, which halves the chain of divisions. */
char *pdx_put_decimal(char *to, uint64_t value)
{
	char *end = to + 1, *digit;

	for (uint64_t power = 10; value >= power && ++end < to + 20;)
		power *= 10;
	for (digit = end; value >= 10; value /= 100) {
		unsigned pair = (unsigned)(value % 100);

		*--digit = (char)('0' + pair % 10);
		*--digit = (char)('0' + pair / 10);
	}
	if (digit > to)
		*to = (char)('0' + value);
	return end;
}

char *pdx_put_hex(char *to, uint64_t value)
{
	char *end = to + (67 - __builtin_clzll(value | 1)) / 4;

	for (char *digit = end; digit > to; value >>= 4)
		*--digit = "0123456789abcdef"[value & 15];
	return end;
}

char *pdx_put_hex_bytes(char *to, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*to++ = "0123456789abcdef"[bytes[i] >> 4];
		*to++ = "0123456789abcdef"[bytes[i] & 15];
	}
	return to;
}

const char *pdx_grouped(uint64_t value, char text[PDX_NUMBER_SIZE])
{
	char digits[PDX_NUMBER_SIZE] = { 0 };
	const char *end = pdx_put_decimal(digits, value);
	char *to = text;

	for (const char *digit = digits; digit < end; digit++) {
		if (digit > digits && (end - digit) % 3 == 0)
			*to++ = ',';
		*to++ = *digit;
	}
	*to = '\0';
	return text;
}

static unsigned digit_value(char c)
{
	unsigned decimal = (unsigned)(c - '0'), letter = (unsigned)((c | 0x20) - 'a');

	return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 16;
}

bool pdx_scan_number(const char **text, const char *end, unsigned base, uint64_t *value)
{
	const char *next = *text;
	uint64_t sum = 0;

	for (; next < end && digit_value(*next) < base; next++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit_value(*next), &sum))
			return false;
	if (next == *text)
		return false;
	*text = next;
	*value = sum;
	return true;
}

bool pdx_parse_number(const char *text, uint64_t *value)
{
	const char *end = text + strlen(text);
	bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');

	if (hex)
		text += 2;
	return pdx_scan_number(&text, end, hex ? 16 : 10, value) && text == end;
}
