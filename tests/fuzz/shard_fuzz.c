#include "fuzz/input.h"
#include "fuzz/shard_walk.h"

/* The input is a generated source, and is read as the output of each built-in lifter. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pdx_lifter *lifters[PDX_BUILT_IN_LIFTERS];
	struct pdx_error err;

	for (size_t i = 0; i < PDX_BUILT_IN_LIFTERS; i++) {
		if (!lifters[i] && pdx_lifter_built_in(&lifters[i], i, &err) != PDX_OK)
			abort();
		walk_shard(lifters[i],
			   (struct pdx_span){ (const char *)data, (const char *)data + size });
	}
	return 0;
}
