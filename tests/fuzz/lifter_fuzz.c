#include "fuzz/input.h"
#include "fuzz/shard_walk.h"

/* The input is a preset, then a form feed, then a generated source. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *start = (const char *)data, *end = start + size;
	const char *feed = memchr(start, '\f', size);
	struct pdx_lifter *lifter;
	struct pdx_error err;

	if (pdx_lifter_parse(&lifter, (struct pdx_span){ start, feed ? feed : end }, &err) !=
	    PDX_OK)
		return 0;
	walk_shard(lifter, (struct pdx_span){ feed ? feed + 1 : end, end });
	pdx_lifter_free(lifter);
	return 0;
}
