#include "analysis/annotate/annotation.h"
#include "cli/commands.h"
#include "cli/query.h"
#include "output/diagnostics.h"

static enum pdx_status write_result(const struct pdx_annotation *annotation, size_t context,
				    struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_line_reader_fini)
	struct pdx_line_reader reader = { .sources = cli->sources,
					  .resolver = pdx_input_resolver(&cli->opened) };
	struct pdx_json json = { .out = cli->out };

	if (cli_format_is(cli, "csv"))
		return pdx_annotation_write_csv(annotation, cli->out, err);
	if (cli_format_is(cli, "text")) {
		pdx_annotation_write_text(annotation, &reader, context, cli->colour, cli->out);
		return pdx_line_reader_conclude(&reader, &cli->diags, err);
	}
	pdx_json_document(&json, "annotate");
	pdx_annotation_write_json(annotation, &reader, &json);
	PDX_TRY(pdx_line_reader_conclude(&reader, &cli->diags, err));
	pdx_json_diagnostics(&json, &cli->diags);
	pdx_json_end_object(&json);
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_annotation_fini) struct pdx_annotation annotation = { 0 };
	uint64_t context = SIZE_MAX;
	unsigned att = 0;

	PDX_TRY(cli_number(cli, "context", 0, UINT32_MAX, &context, err));
	PDX_TRY(cli_choice(cli, "syntax", "intel,att", &att, err));
	PDX_TRY(cli_query(cli, NULL, &query, err));
	PDX_TRY(cli_open_recording(cli, "annotate", "the code that did not run", err));
	PDX_TRY(cli_open_sources(cli, NULL, err));
	PDX_TRY(pdx_annotate(&annotation, &cli->opened, &query,
			     cli->operands.count ? cli->operands.items[0] : NULL,
			     att ? PDX_SYNTAX_ATT : PDX_SYNTAX_INTEL, err));
	return write_result(&annotation, context, cli, err);
}

static const struct cli_option options[] = {
	{ "context", 0, "N", "show only what is within N rows of a count", 0 },
	{ "syntax", 0, "NAME", "intel (the default) or att", 0 },
	{ 0 },
};

const struct cli_command cli_annotate = {
	.name = "annotate",
	.summary = "one function's source and instructions, with counts",
	.operands = "[SYMBOL] [FILE]",
	.description =
		"Lists a function's source lines, each charged with what was inlined there, and\n"
		"then its instructions under their inline chains. SYMBOL is spelt as pdx mix\n"
		"--by symbol or --by function shows it, such as libz.so.1+0x3c40 for stripped code.\n"
		"A glob or a part that fits one name will do, and the default is the hottest\n"
		"function. Functions that share the name are listed in turn.\n",
	.examples = "pdx annotate\n"
		    "pdx annotate quicksort\n"
		    "pdx annotate --context 3 _PyEval_EvalFrameDefault python.data\n"
		    "pdx annotate --source-map /build=$HOME/src Parser::next\n",
	.groups = CLI_CAPTURE | CLI_WHERE | CLI_METRICS | CLI_DECODER,
	.options = options,
	.formats = "text,csv,json",
	.most_operands = 1,
	.run = run,
};
