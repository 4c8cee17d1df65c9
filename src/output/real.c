#include "output/real.h"

#include <math.h>
#include <stdio.h>

enum { SHARE_DECIMALS = 12 };

static char *put_general(char *to, double value)
{
	int length = snprintf(to, PDX_NUMBER_SIZE, "%.15g", value);
	char *comma = strchr(to, ',');

	if (comma)
		*comma = '.';
	return to + length;
}

char *pdx_put_fixed(char to[PDX_NUMBER_SIZE], double value, int decimals)
{
	uint64_t unit = 1;

	for (int i = 0; i < decimals; i++)
		unit *= 10;

	double scaled = rint(fabs(value) * (double)unit);

	if (!(scaled < 1e18))
		return put_general(to, value);

	uint64_t digits = (uint64_t)scaled;
	char *point = to;

	if (value < 0 && digits)
		*point++ = '-';
	point = pdx_put_decimal(point, digits / unit);
	if (unit == 1)
		return point;

	/* The unit's leading 1 keeps the zeros after the point, and then gives way to it. */
	char *end = pdx_put_decimal(point, unit + digits % unit);

	*point = '.';
	return end;
}

void pdx_write_real(struct pdx_out *out, double value)
{
	char *room = pdx_out_reserve(out, PDX_NUMBER_SIZE);

	if (room)
		pdx_out_commit(out, put_general(room, value));
}

void pdx_write_share(struct pdx_out *out, double fraction)
{
	char text[PDX_NUMBER_SIZE] = { 0 };

	if (!(fabs(fraction) < 1000) || (fraction != 0 && fabs(fraction) < 1e-11)) {
		pdx_write_real(out, fraction);
		return;
	}

	const char *end = pdx_put_fixed(text, fraction, SHARE_DECIMALS);

	while (end[-1] == '0')
		end--;
	pdx_out_bytes(out, text, (size_t)(end - text) - (end[-1] == '.'));
}

const char *pdx_percent(uint64_t part, uint64_t whole, char text[PDX_NUMBER_SIZE])
{
	double percent = 100 * pdx_share(part, whole);
	char *end = text;

	if (part && whole && percent < 0.1)
		end = stpcpy(text, "<0.1");
	else if (part < whole && percent > 99.9)
		end = stpcpy(text, ">99.9");
	else
		end = pdx_put_fixed(end, percent, part == whole ? 0 : 1);
	memcpy(end, "%", 2);
	return text;
}

const char *pdx_duration(uint64_t nanoseconds, char text[PDX_NUMBER_SIZE])
{
	double time = (double)nanoseconds;

	if (time >= 1e9)
		memcpy(pdx_put_fixed(text, time / 1e9, 2), " s", sizeof(" s"));
	else if (time >= 1e6)
		memcpy(pdx_put_fixed(text, time / 1e6, 1), " ms", sizeof(" ms"));
	else if (time >= 1e3 || !nanoseconds)
		memcpy(pdx_put_fixed(text, time / 1e3, time < 1e4 && nanoseconds), " us",
		       sizeof(" us"));
	else
		memcpy(pdx_put_fixed(text, time, 0), " ns", sizeof(" ns"));
	return text;
}
