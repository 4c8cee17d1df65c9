#include "analysis/comm/write.h"
#include "fuzz/input.h"

static void write_all(struct pdx_comm_report *comm)
{
	struct pdx_out out = pdx_out_to_memory();
	struct pdx_json json = { .out = &out };
	struct pdx_table flows = { 0 }, usages = { 0 };
	struct pdx_error err;

	pdx_vec_each (flow, &comm->flows)
		if (flow->writer == flow->reader || flow->bytes > comm->bytes_read)
			abort();
	pdx_comm_write_csv(comm, 20, &out, &err);
	pdx_comm_sort_by_size(comm);
	pdx_comm_write_dot(comm, 20, &out, &err);
	pdx_json_document(&json, "comm");
	pdx_comm_write_json(comm, 20, &json, &err);
	pdx_comm_flow_table(comm, 20, false, &flows, &err);
	pdx_comm_usage_table(comm, &usages, &err);
	pdx_table_fini(&flows);
	pdx_table_fini(&usages);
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
		write_all(&comm);
	pdx_comm_fini(&comm);
	pdx_diagnostics_fini(&diags);
	fuzz_file_close(&file);
	return 0;
}
