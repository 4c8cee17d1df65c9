#include <err.h>
#include <string.h>

#include "support/ptsynth/basics.h"

/* Short periods, so that a small capture has many interrupts, switches, PSBs and records. */
#define BUSY .irq_us = 3, .slice_us = 20, .psb_bytes = 512, .chunk_bytes = 1500
#define PER_CPU BUSY, .cpus = 2
/* The shape of hardware's traces: padded, and stopped about 25 times a KiB. */
#define ROUGH .aligned = true, .irq_ns = 80, .slice_us = 20, .chunk_bytes = 1500

/* clang-format off */
const struct synth_scenario synth_scenarios[] = {
	{ "plain", "one thread, no times", .options = { BUSY, .raw = true } },
	{ "timed", "one thread, with times", .options = { BUSY, .sample_time = true } },
	{ "no-timing", "neither TSC nor MTC packets", .options = { BUSY, .no_tsc = true } },
	{ "per-cpu", "three processes that migrate", .options = { PER_CPU, .processes = 3 } },
	{ "cpu-wide", "CPU-wide switch records",
	  .options = { PER_CPU, .processes = 3, .cpu_wide = true } },
	{ "system-wide", "tracing stays on from one task to the next",
	  .options = { PER_CPU, .processes = 3, .system_wide = true } },
	{ "cyc", "cycle packets", .options = { PER_CPU, .processes = 2, .cyc = true } },
	{ "noretcomp", "no return compression", .options = { BUSY, .noretcomp = true } },
	{ "exact-returns", "compressed returns after a mismatched one, as around a retpoline",
	  .options = { BUSY, .exact_returns = true }, .beyond_libipt = true },
	{ "long-tnt", "long TNT packets", .options = { BUSY, .long_tnt = true } },
	{ "deferred-tip", "TIPs that wait for the TNT around them",
	  .options = { BUSY, .deferred_tip = true, .long_tnt = true } },
	{ "ip-forms", "every form of IP compression",
	  .options = { BUSY, .any_ip_form = true, .libraries = 2 } },
	{ "filter", "an address filter: TIP.PGD with an IP",
	  .options = { BUSY, .filter = true, .libraries = 1 } },
	{ "overflow", "overflows", .options = { PER_CPU, .overflow_every = 1500 } },
	{ "overflow-cyc", "overflows between cycle counts",
	  .options = { PER_CPU, .cyc = true, .overflow_every = 1500 } },
	{ "split-packets", "packets cut across AUXTRACE records",
	  .options = { BUSY, .split_packets = true }, .beyond_perf = true },
	{ "rough", "padding to words, and tracing that stops all the time",
	  .options = { ROUGH, .psb_bytes = 2048 } },
	{ "rough-cyc", "the same with cycle packets, in processes that migrate",
	  .options = { ROUGH, .psb_bytes = 2048, .cpus = 2, .processes = 3, .cyc = true } },
	{ "rough-filter", "the same under an address filter",
	  .options = { ROUGH, .psb_bytes = 2048, .cpus = 2, .filter = true, .libraries = 1 } },
	{ "tiny-psb", "a PSB every 80 bytes",
	  .options = { ROUGH, .psb_bytes = 80, .cpus = 2, .processes = 2 } },
	{ "frequent-mtc", "an MTC packet at every tick of the crystal",
	  .options = { PER_CPU, .processes = 2, .aligned = true, .frequent_mtc = true } },

	{ "libraries", "shared libraries, at other addresses in each process",
	  .options = { PER_CPU, .processes = 3, .libraries = 3 } },
	{ "vdso", "the vDSO, kept in the build-id cache", .options = { PER_CPU, .vdso = true } },
	{ "threads", "threads on per-CPU buffers", .options = { PER_CPU, .threads = 2 } },
	{ "per-thread", "a buffer for each of three threads", .options = { BUSY, .threads = 2 } },
	{ "fork", "children that inherit their mappings",
	  .options = { PER_CPU, .forks = 2, .libraries = 1 } },
	{ "exec", "children that run another program at the same address",
	  .options = { PER_CPU, .forks = 2, .exec = true } },
	{ "signals", "signal handlers", .options = { PER_CPU, .signals = true } },
	{ "remap", "files that replace each other at one address",
	  .options = { PER_CPU, .remap = true } },
	{ "jitdump", "generations of JIT code at one address",
	  .options = { PER_CPU, .jitdump = true }, .beyond_perf = true },
	{ "code32", "a 32-bit process", .options = { PER_CPU, .code32 = true, .libraries = 1 } },
	{ "far-calls", "64-bit and 32-bit code in one process",
	  .options = { PER_CPU, .far_calls = true } },
	{ "kernel", "kernel code, with PIP", .options = { PER_CPU, .processes = 2, .kernel = true } },
	{ "guest", "a guest's kernel, with VMCS and PIP", .options = { PER_CPU, .guest = true } },
	{ "guest-sideband", "a guest with records of its own",
	  .options = { PER_CPU, .guest_sideband = true } },
	{ "kernel-wide", "tracing that never stops: through __switch_to and the idle task",
	  .options = { PER_CPU, .processes = 3, .kernel = true, .system_wide = true } },

	{ "transactions", "transactions that commit and abort",
	  .options = { PER_CPU, .transactions = true } },
	{ "ptwrite", "PTWRITE without FUP", .options = { PER_CPU, .ptwrite = true } },
	{ "ptwrite-fup", "PTWRITE with FUP", .options = { PER_CPU, .fup_on_ptw = true } },
	{ "power", "MWAIT, PWRE, EXSTOP and PWRX",
	  .options = { PER_CPU, .power_events = true, .kernel = true } },
	{ "power-user", "power events in a trace of user code",
	  .options = { PER_CPU, .power_events = true } },
	{ "cbr", "changes of frequency", .options = { PER_CPU, .cbr_changes = true, .cyc = true } },
	{ "event-trace", "CFE, EVD and the interrupt flag",
	  .options = { PER_CPU, .event_trace = true, .kernel = true }, .beyond_libipt = true },
	{ "event-trace-user", "CFE and EVD in a trace of user code",
	  .options = { PER_CPU, .event_trace = true }, .beyond_libipt = true },
	{ "trig", "TRIG packets",
	  .options = { PER_CPU, .trig = true }, .beyond_libipt = true, .beyond_perf = true },
	{ "pebs", "BBP, BIP and BEP packets",
	  .options = { PER_CPU, .pebs = true }, .beyond_libipt = true },
	{ "no-branch", "branch=0, with PTWRITE and power events",
	  .options = { PER_CPU, .no_branch = true, .fup_on_ptw = true, .power_events = true } },

	{ "samples", "ordinary samples beside the trace", .options = { PER_CPU, .samples = true } },
	{ "snapshots", "snapshots with gaps between them",
	  .options = { PER_CPU, .snapshots = true, .instructions = 90000 } },
	{ "snapshots-overlap", "snapshots that overlap",
	  .options = { PER_CPU, .snapshots = true, .overlap = true, .instructions = 90000 } },
	{ "aux-samples", "pieces of trace inside samples",
	  .options = { PER_CPU, .aux_samples = true, .instructions = 90000 } },
	{ "aux-samples-overlap", "such pieces that overlap",
	  .options = { PER_CPU, .aux_samples = true, .overlap = true, .instructions = 90000 } },
	{ "truncated", "truncated AUX records",
	  .options = { PER_CPU, .truncated = true, .instructions = 40000 } },
	{ "truncated-abrupt", "a trace that breaks off in the midst of user code",
	  .options = { PER_CPU, .abrupt = true, .instructions = 40000 }, .beyond_libipt = true },
	{ "pipe", "pipe mode", .options = { PER_CPU, .processes = 2, .pipe = true } },
	{ "compressed", "compressed records",
	  .options = { PER_CPU, .processes = 2, .compress = true } },
	{ 0 },
};

const struct synth_scenario synth_scale_scenarios[] = {
	{ "many-processes", "10,000 processes on 256 CPUs",
	  .options = { .processes = 10000, .cpus = 256, .functions = 4, .instructions = 1500,
		       .slice_us = 4 } },
	{ "huge-counts", "addresses that are executed more than 2^32 times (about 800 MB)",
	  .options = { .hot_loop = 5000000, .repeat = 860, .long_tnt = true, .no_tsc = true } },
	{ "huge-file", "a file above 4 GiB",
	  .options = { .instructions = 5000000, .functions = 60, .repeat = 5500, .no_tsc = true } },
	{ 0 },
};
/* clang-format on */

static const struct synth_scenario *find(const struct synth_scenario *table, const char *name)
{
	while (table->name && strcmp(table->name, name) != 0)
		table++;
	return table->name ? table : NULL;
}

struct synth_options synth_scenario_options(const char *name)
{
	const struct synth_scenario *small = find(synth_scenarios, name);
	const struct synth_scenario *scenario = small ? small : find(synth_scale_scenarios, name);

	if (!scenario)
		errx(2, "no scenario is called %s", name);
	struct synth_options options = scenario->options;

	options.name = scenario->name;
	options.sequence = small != NULL;
	return options;
}

static void pick_programs(struct synth_options *options, struct dice *dice)
{
	options->instructions = roll(dice, 2000, 12000);
	options->functions = roll(dice, 2, 24);
	options->processes = roll(dice, 1, 3);
	options->libraries = roll(dice, 0, 3);
	options->threads = one_in(dice, 4);
	options->forks = options->cpus && one_in(dice, 3);
	options->exec = options->forks && one_in(dice, 2);
	options->signals = one_in(dice, 3);
	options->code32 = one_in(dice, 5);
	options->far_calls = one_in(dice, 6);
	options->transactions = one_in(dice, 3);
	options->ptwrite = one_in(dice, 3);
	options->remap = options->cpus && !options->threads && one_in(dice, 6);
}

static void pick_packets(struct synth_options *options, struct dice *dice)
{
	options->psb_bytes = 128 << roll(dice, 0, 5);
	options->cyc = one_in(dice, 3);
	options->noretcomp = one_in(dice, 4);
	options->long_tnt = one_in(dice, 3);
	options->deferred_tip = one_in(dice, 3);
	options->any_ip_form = one_in(dice, 2);
	options->no_mtc = !has_times(options) && one_in(dice, 3);
	options->fup_on_ptw = options->ptwrite && one_in(dice, 2);
	options->power_events = one_in(dice, 6);
	options->cbr_changes = one_in(dice, 4);
	options->overflow_every = one_in(dice, 4) ? roll(dice, 300, 5000) : 0;
}

static void pick_shape(struct synth_options *options, struct dice *dice)
{
	options->aligned = one_in(dice, 2);
	options->frequent_mtc = one_in(dice, 4);
	if (one_in(dice, 3))
		options->irq_ns = roll(dice, 40, 400);
	if (one_in(dice, 6))
		options->psb_bytes = roll(dice, 80, 230);
}

struct synth_options synth_random_options(uint64_t seed)
{
	struct dice dice = { ~seed };
	struct synth_options options = { .seed = seed, .sequence = true };

	options.cpus = one_in(&dice, 3) ? 0 : roll(&dice, 1, 4);
	options.cpu_wide = options.cpus && one_in(&dice, 3);
	options.system_wide = options.cpu_wide && one_in(&dice, 2);
	options.sample_time = !options.cpus && one_in(&dice, 2);
	options.irq_us = roll(&dice, 1, 10);
	options.slice_us = roll(&dice, 5, 40);
	options.chunk_bytes = roll(&dice, 200, 8000);
	pick_programs(&options, &dice);
	pick_packets(&options, &dice);
	pick_shape(&options, &dice);
	return options;
}
