#include "fuzz/input.h"
#include "fuzz/jit_probe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdx_jit jit = { 0 };
	struct pdx_error err;

	if (pdx_jitdump_read(&jit, data, size, &err) == PDX_OK)
		probe_jit(&jit);
	pdx_jit_fini(&jit);
	return 0;
}
