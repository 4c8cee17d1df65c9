#include "analysis/comm/write.h"
#include "fuzz/input.h"

static void write_all(struct pdx_comm_report *comm, const struct pdx_diagnostics *diags)
{
	static const char *const formats[] = { "csv", "text", "json", "dot" };
	struct pdx_out out = pdx_out_to_memory();
	struct pdx_comm_output output = { .style.top = 20, .diags = diags, .out = &out };
	struct pdx_error err;

	pdx_vec_each (flow, &comm->flows)
		if (flow->writer == flow->reader || flow->bytes > comm->bytes_read)
			abort();
	for (size_t i = 0; i < PDX_COUNT(formats); i++) {
		output.format = formats[i];
		pdx_comm_write_flows(comm, &output, &err);
		pdx_comm_write_allocations(comm, &output, &err);
	}
	pdx_out_fini(&out);
}

/* The size chooses the options, so that every input is a plain trace. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const groupings[] = { "tf", "tf", "tf", "ts",   "s",
						 "tr", "r",  "t",  "tt:50" };
	struct pdx_comm_options options = { .least_length = size % 5 * 20,
					    .least_bytes = size % 7 * 30,
					    .stacks_while_paused = size % 2,
					    .allocations = size % 11 < 2 };
	struct fuzz_file file = fuzz_file_open(data, size);
	struct pdx_diagnostics diags = { 0 };
	struct pdx_error err;
	struct pdx_comm_report comm;

	pdx_comm_parse_grouping(&options, groupings[size % PDX_COUNT(groupings)], &err);
	if (pdx_comm_read(&comm, file.path, &options, &diags, &err) == PDX_OK)
		write_all(&comm, &diags);
	pdx_comm_fini(&comm);
	pdx_diagnostics_fini(&diags);
	fuzz_file_close(&file);
	return 0;
}
