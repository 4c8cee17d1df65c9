#include <stdlib.h>

#include "cli/commands.h"
#include "cli/query.h"
#include "listing/pt/listing.h"
#include "recording/bare.h"

enum { USUAL_INTERLEAVE = 4, MOST_INTERLEAVE = 1 << 30 };

static const struct cli_option options[] = {
	{ "insn-trace", 0, NULL, "list every instruction, with its disassembly", 0 },
	{ "src-trace", 0, NULL, "the same, with source lines", 0 },
	{ "call-trace", 0, NULL, "list calls and returns, indented", 0 },
	{ "packets", 0, NULL, "dump the packets, and decode no code", 0 },
	{ "itrace", 0, "LETTERS",
	  "the events to list, as in perf (default: $PERF_ITRACE, or bepwxI)", 0 },
	{ "all-switch-events", 0, NULL, "list every context switch", 0 },
	{ "interleave", 0, "N", "among events of one time, take N (4) from each CPU in turn",
	  CLI_OPTIONAL_VALUE },
	{ "syntax", 0, "att|intel", "of the disassembly (default: att)", 0 },
	{ "raw", 0, "TRACE", "read a bare trace, with no perf.data around it", 0 },
	{ "elf", 0, "FILE[:BASE]", "code that the bare trace ran (repeatable)", 0 },
	{ 0 },
};

static const struct {
	const char *option, *itrace;
} views[] = {
	[PDX_PT_VIEW_EVENTS] = { "packets", "bepwxI" },
	[PDX_PT_VIEW_INSNS] = { "insn-trace", "i0nsepwxI" },
	[PDX_PT_VIEW_SOURCE] = { "src-trace", "i0nsepwxI" },
	[PDX_PT_VIEW_CALLS] = { "call-trace", "crew" },
};

static enum pdx_status choose_view(const struct cli *cli, enum pdx_pt_view *view,
				   struct pdx_error *err)
{
	const char *chosen = NULL;

	for (enum pdx_pt_view each = 0; each < PDX_COUNT(views); each++) {
		if (!cli_given(cli, views[each].option))
			continue;
		if (chosen)
			return pdx_fail(err, PDX_USAGE, "--%s and --%s exclude each other", chosen,
					views[each].option);
		chosen = views[each].option;
		*view = each;
	}
	return PDX_OK;
}

static enum pdx_status check_packet_options(const struct cli *cli, struct pdx_error *err)
{
	static const char *const need_decoding[] = { "itrace", "interleave", "all-switch-events",
						     "time",   "pid",	     "comms",
						     "dsos",   "symbols",    "event" };

	for (size_t i = 0; i < PDX_COUNT(need_decoding); i++)
		if (cli_given(cli, need_decoding[i]))
			return pdx_fail(
				err, PDX_USAGE,
				"--%s does not apply to --packets; use --cpu or --tid to choose streams",
				need_decoding[i]);
	return PDX_OK;
}

static enum pdx_status read_options(const struct cli *cli, struct pdx_pt_listing *listing,
				    struct pdx_error *err)
{
	const char *letters = cli_value(cli, "itrace"), *usual = getenv("PERF_ITRACE");
	uint64_t interleave = cli_given(cli, "interleave") ? USUAL_INTERLEAVE : 0;
	unsigned intel = 0;

	*listing = (struct pdx_pt_listing){ .filter = &cli->filter,
					    .json = cli_format_is(cli, "jsonl"),
					    .all_switches = cli_given(cli, "all-switch-events") };
	PDX_TRY(choose_view(cli, &listing->view, err));
	if (cli_given(cli, "elf") && !cli_given(cli, "raw"))
		return pdx_fail(err, PDX_USAGE, "--elf needs --raw; for a capture, use --symfs");
	if (cli_given(cli, "packets"))
		return check_packet_options(cli, err);
	if (cli_value(cli, "interleave"))
		PDX_TRY(cli_number(cli, "interleave", 0, MOST_INTERLEAVE, &interleave, err));
	PDX_TRY(cli_choice(cli, "syntax", "att,intel", &intel, err));
	listing->interleave = (unsigned)interleave;
	listing->syntax = intel ? PDX_SYNTAX_INTEL : PDX_SYNTAX_ATT;
	if (letters)
		return pdx_itrace_parse(&listing->itrace, letters, "--itrace", err);
	return pdx_itrace_parse(&listing->itrace,
				usual && *usual ? usual : views[listing->view].itrace,
				"PERF_ITRACE", err);
}

static enum pdx_status open_bare(struct cli *cli, struct pdx_file *trace, struct pdx_error *err)
{
	const char *path = cli_value(cli, "raw");
	struct pdx_names elves = cli_values(cli, "elf");

	if (!pdx_equal(cli->input, "perf.data"))
		return pdx_fail(err, PDX_USAGE, "give either --raw or a capture, not both");
	if (cli->search.symfs.count)
		return pdx_fail(err, PDX_USAGE, "--symfs does not apply to --raw; use --elf");
	PDX_TRY(cli_protect_input(cli, path, err));
	for (size_t i = 0; i < elves.count; i++) {
		char *elf = pdx_bare_elf_path(elves.items[i]);
		enum pdx_status status =
			elf ? cli_protect_input(cli, elf, err) : pdx_fail_memory(err);

		free(elf);
		PDX_TRY(status);
	}
	if (!elves.count && !cli_given(cli, "packets"))
		pdx_diagnose(&cli->diags, PDX_SEVERITY_WARNING, BARE_TRACE_WITHOUT_CODE);
	PDX_TRY(pdx_file_map_input(trace, path, err));
	PDX_TRY(pdx_images_new(&cli->opened.images, &cli->search, err));
	return pdx_recording_open_bare(&cli->opened.recording, trace, path, elves,
				       cli->opened.images, &cli->diags, err);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file bare_trace = { 0 };
	struct pdx_pt_listing listing;

	PDX_TRY(read_options(cli, &listing, err));
	PDX_TRY(cli_given(cli, "raw") ? open_bare(cli, &bare_trace, err)
				      : cli_open_capture(cli, err));
	if (cli_given(cli, "packets"))
		return pdx_write_pt_packets(cli->out, cli->opened.recording, &listing, err);
	if (listing.view == PDX_PT_VIEW_SOURCE)
		PDX_TRY(cli_open_sources(cli, NULL, err));
	listing.sources = cli->sources;
	cli->opened.recording->read_ahead = cli->threads > 1;
	return pdx_write_pt_listing(cli->out, cli->opened.recording, &listing, err);
}

const struct cli_command cli_pt = {
	.name = "pt",
	.summary = "list an Intel PT trace",
	.operands = "[FILE]",
	.description =
		"Lists what an Intel PT trace holds, from all CPUs in time order: branches,\n"
		"instructions, ptwrite and power events, context switches, samples and errors.\n"
		"\n"
		"The letters of --itrace are perf's:\n"
		"  i[PERIOD]  instructions; one in each 100us, or as in i1i, i500t and i10ms\n"
		"  b, c, r    branches; only calls; only returns\n"
		"  x, w, p    transactions; ptwrite; power events, with cbr and psb\n"
		"  e, I       errors; interrupts and exceptions from the event trace\n"
		"  g[N], sN   add call chains of up to N (16) entries; skip N events\n",
	.examples = "perf record -e intel_pt//u ./prog && pdx pt | less\n"
		    "pdx pt --insn-trace --symbols parse --syntax intel\n"
		    "pdx pt --call-trace --time 9987.6544,9987.6545\n"
		    "pdx pt --itrace=w --format jsonl\n"
		    "pdx pt --raw trace.pt --elf prog:0x555555554000\n",
	.groups = CLI_CAPTURE | CLI_SOURCES,
	.options = options,
	.formats = "text,jsonl",
	.run = run,
};
