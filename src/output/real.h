/* Finite real numbers as text, with a point in any locale. */
#ifndef PDX_OUTPUT_REAL_H
#define PDX_OUTPUT_REAL_H

#include "base/number.h"
#include "base/out.h"

/* For programs: 15 significant digits. */
void pdx_write_real(struct pdx_out *out, double value);

/* For programs: up to 12 decimals, so that a million shares still add up. */
void pdx_write_share(struct pdx_out *out, double fraction);

/* For people: at most 12 decimals. Writes no NUL, and returns the end. */
char *pdx_put_fixed(char to[PDX_NUMBER_SIZE], double value, int decimals);

/* "12.3%", or "<0.1%" and ">99.9%" where rounding would claim none or all. Returns text. */
const char *pdx_percent(uint64_t part, uint64_t whole, char text[PDX_NUMBER_SIZE]);
#define PDX_PERCENT(part, whole) pdx_percent(part, whole, (char[PDX_NUMBER_SIZE]){ 0 })

/* "1.25 s", "12.5 ms" or "125 us". Returns text. */
const char *pdx_duration(uint64_t nanoseconds, char text[PDX_NUMBER_SIZE]);
#define PDX_DURATION(nanoseconds) pdx_duration(nanoseconds, (char[PDX_NUMBER_SIZE]){ 0 })

static inline double pdx_share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

#endif
