#include "analysis/bandwidth/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/bandwidth/rounds.h"
#include "output/escape.h"

enum { MOST_CONTROLLERS = 12, USUAL_CONTROLLERS = 6 };

struct event {
	const char *terms, *name;
	bool pmem;
};

static const struct event core_events[] = {
	{ "event=0xbb,umask=0x1,offcore_rsp=0x7bc0007f7", "OCR_READ_DRAM", false },
	{ "event=0xbb,umask=0x1,offcore_rsp=0x783c007f7", "OCR_READ_PMEM", true },
	{ "event=0xb7,umask=0x1,offcore_rsp=0x3f83c00002", "OCR_WRITE_PMEM", true },
	{ "event=0xd0,umask=0x82", "MEM_INST_RETIRED.ALL_STORES", false },
};

static const struct event controller_events[] = {
	{ "event=0x10,umask=0x0", "UNC_M_RPQ_INSERTS", false },
	{ "event=0x20,umask=0x0", "UNC_M_WPQ_INSERTS", false },
	{ "event=0xe3,umask=0x0", "UNC_M_PMM_RPQ_INSERTS", true },
	{ "event=0xe7,umask=0x0", "UNC_M_PMM_WPQ_INSERTS", true },
};

static const struct {
	const char *hardware, *events;
} totals[] = {
	{ "Intel server", "uncore_imc/cas_count_read/,uncore_imc/cas_count_write/" },
	{ "Intel Granite Rapids",
	  "uncore_imc/cas_count_read_sch0/,uncore_imc/cas_count_read_sch1/,"
	  "uncore_imc/cas_count_write_sch0/,uncore_imc/cas_count_write_sch1/" },
	{ "Intel client", "uncore_imc/data_reads/,uncore_imc/data_writes/" },
	{ "Newer Intel client",
	  "uncore_imc_free_running/data_read/,uncore_imc_free_running/data_write/" },
	{ "AMD Zen 4", "umc_cas_cmd.rd,umc_cas_cmd.wr" },
	{ "AMD Zen 1 to 3", "$(seq -s, -f dram_channel_data_controller_%g 0 7)" },
};

/* A bit for each uncore_imc_N of this machine. */
static unsigned find_controllers(void)
{
	unsigned found = 0;
	char path[64];

	for (unsigned i = 0; i < MOST_CONTROLLERS; i++) {
		snprintf(path, sizeof(path), "/sys/bus/event_source/devices/uncore_imc_%u", i);
		found |= (unsigned)!access(path, F_OK) << i;
	}
	return found;
}

static void write_path(const char *directory, int64_t pid, enum pdx_log_kind kind,
		       struct pdx_out *out)
{
	char path[PATH_MAX];

	pdx_log_path(directory, pid, kind, path);
	pdx_out_string(out, *path == '-' ? "./" : "");
	pdx_write_shell_word(out, path);
}

static void write_core_events(size_t first, bool pmem, struct pdx_out *out)
{
	for (size_t i = first; i < PDX_COUNT(core_events); i++)
		if (pmem || !core_events[i].pmem)
			pdx_out_printf(out, " -e cpu/%s,name=%s/", core_events[i].terms,
				       core_events[i].name);
}

static void write_controller_events(unsigned controllers, bool pmem, struct pdx_out *out)
{
	for (unsigned n = 0; n < MOST_CONTROLLERS; n++)
		for (size_t i = 0; controllers >> n & 1 && i < PDX_COUNT(controller_events); i++)
			if (pmem || !controller_events[i].pmem)
				pdx_out_printf(out, " -e uncore_imc_%u/%s,name=%s_IMC_%u/", n,
					       controller_events[i].terms,
					       controller_events[i].name, n);
}

static void write_round(const struct pdx_bandwidth_request *request, int64_t pid,
			unsigned controllers, double seconds, struct pdx_out *out)
{
	pdx_out_string(out, "mkdir -p ");
	write_path(request->path, pid, PDX_LOG_KINDS, out);
	pdx_out_char(out, '\n');
	for (enum pdx_log_kind kind = 0; kind < PDX_LOG_KINDS; kind++) {
		pdx_out_string(out, "perf stat");
		if (kind == PDX_UNCORE_LOG) {
			write_controller_events(controllers, request->pmem, out);
		} else if (kind == PDX_SYSTEM_LOG) {
			pdx_out_string(out, " -a");
			write_core_events(PDX_COUNT(core_events) - 1, false, out);
		} else {
			if (pid == PDX_NO_TID)
				pdx_out_string(out, " -a --per-thread");
			else
				pdx_out_printf(out, " -p %" PRId64, pid);
			write_core_events(0, request->pmem, out);
		}
		pdx_out_string(out, " -o ");
		write_path(request->path, pid, kind, out);
		pdx_out_printf(out, " -- sleep %.9g &\n", seconds);
	}
}

void pdx_bandwidth_write_commands(const struct pdx_bandwidth_request *request, double seconds,
				  struct pdx_out *out)
{
	unsigned controllers = find_controllers();

	pdx_out_string(
		out,
		"# Per task, on Skylake-SP and Cascade Lake (CPU model 85) only: one round.\n");
	if (!controllers) {
		controllers = (1U << USUAL_CONTROLLERS) - 1;
		pdx_out_string(
			out,
			"# This machine has no uncore_imc_N, so that model's six are named.\n");
	}
	for (size_t i = 0; i < PDX_MAX(request->pid_count, 1); i++)
		write_round(request, request->pid_count ? request->pids[i] : PDX_NO_TID,
			    controllers, seconds, out);
	pdx_out_string(out, "wait\n\n# For the whole system, on other hardware too:\n");
	for (size_t i = 0; i < PDX_COUNT(totals); i++)
		pdx_out_printf(out,
			       "# %s:\n#   perf stat -a -I %.0f -e %s 2>&1 | pdx bandwidth -\n",
			       totals[i].hardware, fmax(seconds * 1000, 1), totals[i].events);
}
