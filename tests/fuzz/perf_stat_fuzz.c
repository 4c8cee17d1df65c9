#include "analysis/bandwidth/plot.h"
#include "analysis/bandwidth/tables.h"
#include "fuzz/input.h"

struct writers {
	struct pdx_out out;
	struct pdx_bandwidth_text text;
	struct pdx_table table;
	struct pdx_plot plot;
};

static enum pdx_status take(void *context, const struct pdx_interval *interval,
			    struct pdx_error *err)
{
	struct writers *w = context;

	w->out.used = w->table.cells.count = 0;
	pdx_interval_write_text(interval, &w->text, &w->out);
	pdx_interval_write_json(interval, &(struct pdx_json){ .out = &w->out });
	PDX_TRY(pdx_interval_add_rows(interval, &w->table, err));
	pdx_table_write_csv(&w->table, &(struct pdx_table_style){ 0 }, &w->out);
	return pdx_plot_add(&w->plot, interval, PDX_ALL_SYSTEM_ROLES, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_open(data, size);
	struct writers w = { .out = pdx_out_to_memory(), .text.dram = true };
	struct pdx_diagnostics diags = { 0 };
	struct pdx_bandwidth_request request = { .path = file.path,
						 .duration = (double)(size % 2),
						 .stop_fd = -1,
						 .diags = &diags,
						 .take = take,
						 .context = &w };
	struct pdx_error err;

	if (pdx_bandwidth_read(&request, &err) == PDX_OK)
		pdx_plot_write(&w.plot, &w.out);
	pdx_plot_fini(&w.plot);
	pdx_table_fini(&w.table);
	pdx_out_fini(&w.out);
	pdx_diagnostics_fini(&diags);
	fuzz_file_close(&file);
	return 0;
}
