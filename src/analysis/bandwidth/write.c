#include "analysis/bandwidth/write.h"

#include "output/diagnostics.h"

/* Each line of JSON lines is a document of its own. */
static void write_json(struct pdx_bandwidth_writer *writer, const struct pdx_interval *interval)
{
	bool one_line = pdx_equal(writer->format, "jsonl");

	if (!writer->intervals || one_line) {
		writer->json = (struct pdx_json){ .out = writer->out, .one_line = one_line };
		pdx_json_document(&writer->json, "bandwidth");
		pdx_json_array(&writer->json, "intervals");
	}
	pdx_interval_write_json(interval, &writer->json);
	if (one_line) {
		pdx_json_end_array(&writer->json);
		pdx_json_end_object(&writer->json);
	}
}

enum pdx_status pdx_bandwidth_write(struct pdx_bandwidth_writer *writer,
				    const struct pdx_interval *interval, struct pdx_error *err)
{
	if (pdx_equal(writer->format, "svg")) {
		unsigned hidden = (writer->text.dram ? 0 : PDX_DRAM_ROLES) |
				  (interval->collected && !writer->text.pmem ? PDX_PMEM_ROLES : 0);

		PDX_TRY(pdx_plot_add(&writer->plot, interval, ~hidden, err));
	} else if (pdx_equal(writer->format, "text")) {
		pdx_interval_write_text(interval, &writer->text, writer->out);
	} else if (pdx_equal(writer->format, "csv")) {
		writer->table.cells.count = 0;
		PDX_TRY(pdx_interval_add_rows(interval, &writer->table, err));
		pdx_table_write_csv(&writer->table,
				    &(struct pdx_table_style){ .no_header = writer->intervals },
				    writer->out);
	} else {
		write_json(writer, interval);
	}
	writer->intervals++;
	return PDX_OK;
}

void pdx_bandwidth_write_end(struct pdx_bandwidth_writer *writer,
			     const struct pdx_diagnostics *diags)
{
	if (pdx_equal(writer->format, "svg"))
		pdx_plot_write(&writer->plot, writer->out);
	if (pdx_equal(writer->format, "json")) {
		pdx_json_end_array(&writer->json);
		pdx_json_diagnostics(&writer->json, diags);
		pdx_json_end_object(&writer->json);
	}
}

void pdx_bandwidth_writer_fini(struct pdx_bandwidth_writer *writer)
{
	pdx_table_fini(&writer->table);
	pdx_plot_fini(&writer->plot);
}
