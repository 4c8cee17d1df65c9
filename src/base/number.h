/* Numbers to and from text, whatever the locale. */
#ifndef PDX_BASE_NUMBER_H
#define PDX_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PDX_NUMBER_SIZE 32

/* Sums stop at the largest value, since periods come from the file. */
static inline uint64_t pdx_saturating_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* These write no NUL, and return the end of the digits. */
char *pdx_put_decimal(char *to, uint64_t value);
char *pdx_put_hex(char *to, uint64_t value);
char *pdx_put_hex_bytes(char *to, const uint8_t *bytes, size_t count); /* two digits each */

/* "1,234,567". Returns text. */
const char *pdx_grouped(uint64_t value, char text[PDX_NUMBER_SIZE]);
/* The same, in a buffer that lasts until the end of the enclosing block. */
#define PDX_GROUPED(value) pdx_grouped(value, (char[PDX_NUMBER_SIZE]){ 0 })

/* "" for one, else "s". */
static inline const char *pdx_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/*
 * Reads the digits of base 10 or 16 at *text, up to end, and moves *text past them.
 * False, with *text unmoved, if there are none or the value does not fit.
 */
bool pdx_scan_number(const char **text, const char *end, unsigned base, uint64_t *value);

/* A whole string, in decimal, or in hex after 0x. */
bool pdx_parse_number(const char *text, uint64_t *value);

#endif
