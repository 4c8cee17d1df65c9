#include "cli/shared_options.h"

const struct cli_shared_option cli_shared_options[] = {
	{ 0, { "format", 0, "FORMAT", "what to write", 0 } },
	{ CLI_INPUT, { "input", 'i', "FILE", "another way to give FILE", 0 } },
	{ CLI_OUTPUT, { "output", 'o', "FILE", "write to FILE, whole or not at all", 0 } },
	{ CLI_METRICS,
	  { "metrics", 0, "METRIC,...",
	    "the columns, of which the first sorts: events, quotients A/B, or",
	    CLI_LISTS_METRICS } },
	{ CLI_TOP, { "top", 0, "N", "write only the first N rows; 0 for all", 0 } },
	{ CLI_FILTER, { "event", 0, "NAME,...", "only these events", 0 } },
	{ CLI_FILTER, { "pid", 0, "PID,...", "only these processes", 0 } },
	{ CLI_FILTER, { "tid", 0, "TID,...", "only these threads", 0 } },
	{ CLI_FILTER, { "comms", 0, "NAME,...", "only threads with these names", 0 } },
	{ CLI_FILTER, { "cpu", 0, "LIST", "only these CPUs, such as 0,2-5", 0 } },
	{ CLI_FILTER, { "dsos", 0, "FILE,...", "only these binaries, by path or base name", 0 } },
	{ CLI_FILTER, { "symbols", 0, "NAME,...", "only these functions", 0 } },
	{ CLI_FILTER, { "time", 0, "A,B", "only from A to B seconds, or such as 0%-10%", 0 } },
	{ CLI_WHERE, { "where", 0, "KEY=GLOB", "only where a key matches; repeatable", 0 } },
	{ CLI_WHERE,
	  { "through", 0, "SYMBOL", "only stacks that hold this function; repeatable", 0 } },
	{ CLI_SEARCH, { "symfs", 0, "DIR", "find binaries under DIR only; repeatable", 0 } },
	{ CLI_SEARCH, { "buildid-dir", 0, "DIR", "the build-id cache (default ~/.debug)", 0 } },
	{ CLI_SEARCH, { "kallsyms", 0, "FILE", "the recorded kernel's symbols", 0 } },
	{ CLI_SEARCH, { "vmlinux", 0, "FILE", "the recorded kernel's image", 0 } },
	{ CLI_SEARCH, { "debuginfod", 0, NULL, "fetch missing files from DEBUGINFOD_URLS", 0 } },
	{ CLI_SOURCES, { "source-dir", 0, "DIR", "find sources under DIR; repeatable", 0 } },
	{ CLI_SOURCES, { "source-map", 0, "OLD=NEW", "sources moved from OLD; repeatable", 0 } },
	{ CLI_GUEST, { "src", 0, "DIR", "the generated sources of lifted code; repeatable", 0 } },
	{ CLI_GUEST, { "lifter", 0, "NAME|FILE", "their preset (default: detect it)", 0 } },
	{ CLI_DECODER, { "decoder", 0, "ENGINE", "for Intel PT: graph (default) or libipt", 0 } },
	{ CLI_JOBS, { "jobs", 'j', "N", "use N threads (default: all cores)", 0 } },
	{ 0, { "strict", 0, NULL, "exit with 1 if the result is partial", 0 } },
	{ 0, { "quiet", 'q', NULL, "report only errors and losses", 0 } },
	{ 0, { "verbose", 'v', NULL, "report details too, and show long names whole", 0 } },
	{ 0, { "help", 'h', NULL, "show this help", 0 } },
	{ 0 },
};

bool cli_command_takes(const struct cli_command *command, const struct cli_shared_option *shared)
{
	if (pdx_equal(shared->option.name, "format"))
		return command->formats != NULL;

	/* Guest keys need the sources. */
	unsigned implied = command->groups & CLI_WHERE ? CLI_SOURCES | CLI_GUEST : 0;

	return !shared->group || (command->groups | implied) & shared->group;
}
