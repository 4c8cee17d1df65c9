#include <err.h>

#include "support/ptsynth/world.h"

static void default_to(unsigned *option, unsigned value)
{
	if (!*option)
		*option = value;
}

static void fill_defaults(struct synth_options *options)
{
	if (options->replays)
		for (options->processes = 0; options->replays[options->processes];)
			options->processes++;
	if (!options->name)
		options->name = "perf";
	default_to(&options->instructions, 20000);
	default_to(&options->functions, 12);
	default_to(&options->processes, 1);
	default_to(&options->irq_us, 1000);
	default_to(&options->slice_us, 4000);
	default_to(&options->psb_bytes, 4096);
	default_to(&options->chunk_bytes, 2 << 20);
	default_to(&options->libraries, options->far_calls);
	options->filter |= options->filter_end != 0;
	options->guest |= options->guest_sideband;
	options->truncated |= options->abrupt;
	options->kernel |= options->guest;
	options->cpu_wide |= options->system_wide;
	options->no_mtc |= options->no_tsc;
	options->sample_time |= options->branch_period && !options->cpus;
	options->ptwrite |= options->fup_on_ptw;
}

static void forbid(bool combination, const char *why)
{
	if (combination)
		errx(2, "%s", why);
}

/* Refuses what has no single truth, or what is not simulated. */
static void check(const struct synth_options *options)
{
	bool replaces_code = options->remap || options->jitdump;

	forbid((options->cpu_wide || options->forks) && !options->cpus,
	       "CPU-wide records and forks need per-CPU buffers");
	forbid(replaces_code && (!has_times(options) || options->threads),
	       "replacing code needs times, and a process of one thread");
	forbid(options->jitdump && (options->processes > 1 || options->forks || options->code32),
	       "a jitdump needs a single 64-bit process");
	forbid((options->no_mtc || options->repeat) && has_times(options),
	       "only a capture without times can lack timing packets, or be repeated");
	forbid(options->repeat && (options->sequence || saves_windows(options)),
	       "a repeated trace has neither a sequence nor windows");
	forbid(options->filter && (options->kernel || options->exec),
	       "a filter needs one program, and no kernel");
	forbid(options->replays && options->filter && options->filter_start >= options->filter_end,
	       "a replay's filter needs its start and end");
	forbid(options->guest && options->processes > 1, "a guest needs a single process");
	forbid(traces_switches(options) &&
		       (saves_windows(options) || options->truncated || options->overflow_every),
	       "a system-wide trace of the kernel cannot have gaps");
	forbid(options->guest_sideband && !options->cpus, "a guest's records need per-CPU buffers");
	forbid(options->abrupt && options->kernel, "only a trace of user code can stop abruptly");
	forbid(options->truncated && (options->overflow_every || saves_windows(options)),
	       "a truncated trace can have no other gaps");
	forbid(options->by_cycles && !options->branch_period, "sampling by cycles needs a period");
	forbid(options->branch_period &&
		       (options->kernel || options->filter || options->no_branch ||
			options->samples || options->overflow_every || options->truncated ||
			saves_windows(options)),
	       "branch records are of all user code, and come without a trace or other samples");
	forbid(options->vdso && options->code32, "there is no 32-bit vDSO");
	forbid(options->overflow_every && options->no_branch, "overflows need branches");
	forbid(options->libraries > MAX_MAPPINGS - 3, "too many libraries");
	forbid(options->psb_bytes < 64, "the PSB period is too short");
}

static void create_units(struct world *world)
{
	const struct synth_options *options = world->options;

	world->unit_count =
		options->cpus ? options->cpus : options->processes * (1 + options->threads);
	world->units = pool_new(world->pool, world->unit_count, struct unit);
	for (unsigned i = 0; i < world->unit_count; i++)
		world->units[i] = (struct unit){
			.tracer = { .options = options, .dice = &world->dice, .ratio = CORE_RATIO },
			.index = i,
			.cpu = options->cpus ? (int)i : -1,
			.tid = SYNTH_FIRST_PID + (options->cpus ? 0 : (int)i),
		};
}

static void dismantle(struct world *world)
{
	for (unsigned i = 0; i < world->unit_count; i++) {
		struct unit *unit = &world->units[i];

		if (world->options->raw)
			blob_save(&unit->raw,
				  pool_format(world->pool, "%s/%s.%u.pt", world->directory,
					      world->options->name, i));
		if (unit->idle)
			blob_free(&unit->idle->kernel_walker.stack);
		blob_free(&unit->raw);
		blob_free(&unit->tracer.out);
		blob_free(&unit->sideband);
		blob_free(&unit->psbs);
	}
	for (size_t i = 0; i < ITEM_COUNT(world->tasks, struct task *); i++) {
		struct task *task = ITEMS(world->tasks, struct task *)[i];

		if (task->replay)
			replay_close(task->replay);
		blob_free(&task->walker.stack);
		blob_free(&task->kernel_walker.stack);
		blob_free(&task->guest_walker.stack);
	}
	blob_free(&world->tasks);
	blob_free(&world->running);
}

struct synth_capture *synth_generate(const struct synth_options *options, const char *directory)
{
	struct synth_pool *pool = must_allocate(1, sizeof(*pool));
	struct synth_capture *capture = pool_new(pool, 1, struct synth_capture);
	struct world world = {
		.capture = capture,
		.options = &capture->options,
		.pool = pool,
		.dice = { options->seed },
		.directory = directory,
	};

	capture->pool = pool;
	capture->options = *options;
	fill_defaults(&capture->options);
	check(&capture->options);
	capture->path = pool_format(pool, "%s/%s.data", directory, capture->options.name);
	capture->symfs = options->symfs ? pool_format(pool, "%s", options->symfs)
					: pool_format(pool, "%s/symfs", directory);
	create_units(&world);
	images_create(&world);
	recorder_open(&world);
	system_run(&world);
	images_finish(&world);
	truth_finish(&world);
	dismantle(&world);

	capture->arguments[0] = "--symfs";
	capture->arguments[1] = capture->symfs;
	capture->arguments[2] = capture->vmlinux ? "--vmlinux" : NULL;
	capture->arguments[3] = capture->vmlinux;
	return capture;
}

void synth_free(struct synth_capture *capture)
{
	pool_free(capture->pool);
}
