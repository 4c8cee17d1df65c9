/* Lays a capture out as `perf record -e intel_pt//` does. */
#include <inttypes.h>
#include <string.h>

#include "support/ptsynth/world.h"

/* Bits of attr.config. */
enum {
	CONFIG_PT = 1,
	CONFIG_CYC = 1 << 1,
	CONFIG_POWER = 1 << 4,
	CONFIG_FUP_ON_PTW = 1 << 5,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_PTW = 1 << 12,
	CONFIG_BRANCH = 1 << 13,
	MTC_PERIOD_SHIFT = 14,
	PSB_PERIOD_SHIFT = 24,
	EVENT_TRACE_SHIFT = 31,
};
enum { PT_EVENT = 0, PT_PMU = 8, SAMPLE_PERIOD = 100000, AUX_SAMPLE_BYTES = 32768 };

static void add_term(struct blob *name, uint64_t *config, bool wanted, const char *term,
		     uint64_t bit)
{
	if (!wanted)
		return;
	blob_printf(name, "%s%s", name->data[name->size - 1] == '/' ? "" : ",", term);
	*config ^= bit;
}

static void add_pt_event(struct world *world, struct perf_event_attr attr)
{
	const struct synth_options *options = world->options;
	unsigned psb_period =
		options->psb_bytes > 2048 ? __builtin_ctz(options->psb_bytes) - 11 : 0;
	uint64_t config = CONFIG_PT | CONFIG_TSC | CONFIG_MTC | CONFIG_BRANCH |
			  mtc_shift(options) << MTC_PERIOD_SHIFT | psb_period << PSB_PERIOD_SHIFT;
	struct blob name = { 0 };

	blob_printf(&name, "intel_pt/");
	add_term(&name, &config, options->cyc, "cyc", CONFIG_CYC);
	add_term(&name, &config, options->noretcomp, "noretcomp", CONFIG_NORETCOMP);
	add_term(&name, &config, options->no_mtc, "mtc=0", CONFIG_MTC);
	add_term(&name, &config, options->no_tsc, "tsc=0", CONFIG_TSC);
	add_term(&name, &config, options->no_branch, "branch=0", CONFIG_BRANCH);
	add_term(&name, &config, options->ptwrite, "ptw", CONFIG_PTW);
	add_term(&name, &config, options->fup_on_ptw, "fup_on_ptw", CONFIG_FUP_ON_PTW);
	add_term(&name, &config, options->power_events, "pwr_evt", CONFIG_POWER);
	add_term(&name, &config, options->event_trace, "event", UINT64_C(1) << EVENT_TRACE_SHIFT);
	blob_text(&name, options->kernel ? "/" : "/u", 1);
	attr.type = PT_PMU;
	attr.config = config;
	perf_writer_event(world->writer, (const char *)name.data, &attr);
	blob_free(&name);
}

/* It takes the place of the trace. */
static void add_branch_event(struct world *world, struct perf_event_attr attr)
{
	bool by_cycles = world->options->by_cycles;

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = by_cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	attr.sample_period = world->options->branch_period;
	attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
	world->sample_event =
		perf_writer_event(world->writer, by_cycles ? "cycles:u" : "branches:u", &attr);
}

/* Returns how many there are. */
static unsigned add_events(struct world *world)
{
	const struct synth_options *options = world->options;
	const struct perf_event_attr base = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       (has_times(options) ? PERF_SAMPLE_TIME : 0) |
			       (options->cpus ? PERF_SAMPLE_CPU : 0),
		.read_format = PERF_FORMAT_ID,
		.exclude_kernel = !options->kernel,
		.exclude_hv = !options->kernel,
		.sample_id_all = 1,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = options->cpus != 0,
	};
	struct perf_event_attr attr = base;

	if (options->branch_period)
		add_branch_event(world, base);
	else
		add_pt_event(world, base);
	attr.exclude_kernel = attr.exclude_hv = 1;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.context_switch = options->cpus && !options->cpu_wide;
	world->switch_event = world->tracking_event =
		perf_writer_event(world->writer, "dummy:u", &attr);
	if (options->cpu_wide) {
		attr = base;
		attr.exclude_kernel = attr.exclude_hv = attr.context_switch = 1;
		attr.disabled = attr.enable_on_exec = 0;
		world->switch_event = perf_writer_event(world->writer, "dummy:u", &attr);
	}
	if (options->guest_sideband)
		world->guest_event = perf_writer_event(world->writer, "dummy:u", &attr);
	if (!options->samples && !options->aux_samples)
		return (options->guest_sideband ? world->guest_event : world->switch_event) + 1;
	attr = base;
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_BRANCH_MISSES;
	attr.sample_period = SAMPLE_PERIOD;
	attr.sample_type |= PERF_SAMPLE_PERIOD | (options->aux_samples ? PERF_SAMPLE_AUX : 0);
	attr.aux_sample_size = options->aux_samples ? AUX_SAMPLE_BYTES : 0;
	world->sample_event = perf_writer_event(
		world->writer, options->kernel ? "branch-misses" : "branch-misses:u", &attr);
	return world->sample_event + 1;
}

static void add_features(struct world *world)
{
	struct perf_writer *writer = world->writer;
	struct blob body = { 0 };

	perf_writer_feature_text(writer, PERF_FEATURE_CPUDESC, "ptsynth simulated CPU @ 3.00GHz");
	perf_writer_feature_text(writer, PERF_FEATURE_CPUID, "GenuineIntel,6,158,10");
	blob_int(&body, 1, 4);
	perf_feature_string(&body, "ptsynth");
	perf_writer_feature(writer, PERF_FEATURE_CMDLINE, &body);
	body.size = 0;
	blob_int(&body, 2, 4);
	blob_int(&body, PERF_TYPE_SOFTWARE, 4);
	perf_feature_string(&body, "software");
	blob_int(&body, PT_PMU, 4);
	perf_feature_string(&body, "intel_pt");
	perf_writer_feature(writer, PERF_FEATURE_PMU_MAPPINGS, &body);
	blob_free(&body);
}

static void write_id_index(struct world *world, unsigned events)
{
	for (unsigned event = 0; event < events; event++) {
		bool is_guest = world->options->guest_sideband && event == world->guest_event;
		bool any_task = world->options->system_wide ||
				(world->options->cpu_wide && event == world->switch_event);
		struct blob body = { 0 };

		blob_int(&body, world->unit_count, 8);
		for (unsigned i = 0; i < world->unit_count; i++) {
			blob_int(&body, perf_writer_id(world->writer, event, i), 8);
			blob_int(&body, i, 8);
			blob_int(&body, world->units[i].cpu, 8);
			blob_int(&body, any_task && !is_guest ? -1 : world->units[i].tid, 8);
		}
		for (unsigned i = 0; is_guest && i < world->unit_count; i++) {
			blob_int(&body, SYNTH_FIRST_PID, 8); /* the machine */
			blob_int(&body, SYNTH_GUEST_VCPU, 8);
		}
		perf_writer_record(world->writer, PERF_TOOL_ID_INDEX, 0, &body, NULL);
		blob_free(&body);
	}
}

static void write_auxtrace_info(struct world *world)
{
	enum { INTEL_PT = 1, NO_SWITCHES = 0, TASK_SWITCHES = 2, CPU_WIDE_SWITCHES = 3 };
	const struct synth_options *options = world->options;
	const uint64_t fields[] = {
		INTEL_PT,
		PT_PMU,
		TIME_SHIFT,
		TIME_MULT,
		TIME_ZERO,
		true, /* time zero is valid */
		CONFIG_TSC,
		CONFIG_NORETCOMP,
		!options->cpus	    ? NO_SWITCHES
		: options->cpu_wide ? CPU_WIDE_SWITCHES
				    : TASK_SWITCHES,
		options->snapshots,
		options->cpus != 0,
		CONFIG_MTC,
		15 << MTC_PERIOD_SHIFT,
		2 * TSC_PER_CTC, /* over the next one, the ratio of TSC to crystal */
		2,
		CONFIG_CYC,
		TSC_RATIO,
	};
	const char *filter = "";
	struct blob body = { 0 };

	if (options->filter) {
		const struct image *program = world->programs[0];

		filter = pool_format(world->pool, "filter 0x%" PRIx64 "/0x%" PRIx64 "@%s",
				     world->filter_start - program->address + program->file_offset,
				     world->filter_end - world->filter_start, program->path);
	}
	blob_add(&body, fields, sizeof(fields));
	blob_int(&body, strlen(filter), 8);
	if (*filter)
		blob_text(&body, filter, 8);
	blob_int(&body, options->event_trace, 8);
	perf_writer_record(world->writer, PERF_TOOL_AUXTRACE_INFO, 0, &body, NULL);
	blob_free(&body);
}

static void write_kernel_map(struct world *world, const struct image *kernel, unsigned misc,
			     int machine)
{
	perf_writer_build_id(world->writer, kernel->path, kernel->build_id, misc, machine);
	perf_writer_mmap(world->writer,
			 (struct perf_origin){ .pid = machine, .event = world->tracking_event },
			 &(struct perf_mmap){
				 .start = kernel->address,
				 .size = kernel->size,
				 .file_offset = kernel->address,
				 .path = pool_format(world->pool, "%s_text", kernel->path),
				 .misc = misc,
				 .old = true,
			 });
}

/* One task runs on the guest's only CPU, from before the trace starts. */
static void write_guest_sideband(struct world *world)
{
	struct perf_origin origin = {
		.pid = SYNTH_GUEST_PID,
		.tid = SYNTH_GUEST_PID,
		.time = perf_time_at(0),
		.event = world->guest_event,
	};
	struct blob body = { 0 };

	blob_int(&body, SYNTH_GUEST_PID, 4);
	blob_int(&body, SYNTH_GUEST_PID, 4);
	blob_text(&body, "guest-task", 8);
	perf_writer_record(world->writer, PERF_RECORD_COMM, PERF_RECORD_MISC_GUEST_USER, &body,
			   &origin);
	blob_free(&body);
	perf_writer_switch_cpu_wide(world->writer, origin, PERF_RECORD_MISC_GUEST_KERNEL, 0, 0);
}

void recorder_open(struct world *world)
{
	const struct synth_options *options = world->options;

	world->writer =
		perf_writer_open(world->capture->path,
				 &(struct perf_writer_options){
					 .pipe = options->pipe,
					 .compress = options->compress ? PERF_TOOL_COMPRESSED : 0,
					 .buffers = world->unit_count,
					 .cpus = options->cpus,
					 .hostname = "ptsynth",
				 });
	unsigned events = add_events(world);

	add_features(world);
	write_id_index(world, events);
	perf_writer_words(world->writer, PERF_TOOL_TIME_CONV,
			  PERF_WORDS(TIME_SHIFT, TIME_MULT, TIME_ZERO, 0, 0, true), NULL);
	if (!options->branch_period)
		write_auxtrace_info(world);
	if (options->kernel)
		write_kernel_map(world, world->kernel.image, PERF_RECORD_MISC_KERNEL, -1);
	if (options->guest)
		write_kernel_map(world, world->guest.image, PERF_RECORD_MISC_GUEST_KERNEL,
				 SYNTH_FIRST_PID);
	perf_writer_record(world->writer, PERF_TOOL_FINISHED_INIT, 0, NULL, NULL);
	if (options->guest_sideband)
		write_guest_sideband(world);
}

/* Sends the kernel's next records to the task's ring buffer, and says where they come from. */
static struct perf_origin from(struct world *world, const struct task *task, unsigned event)
{
	perf_writer_hold(world->writer, &task->unit->sideband);
	if (task->now > world->latest_record)
		world->latest_record = task->now;
	return (struct perf_origin){
		.pid = task->truth.pid,
		.tid = task->truth.tid,
		.time = perf_time_at(task->now),
		.cpu = task->unit->index,
		.event = event,
		.buffer = task->unit->index,
	};
}

void recorder_plain_mmap(struct world *world, struct task *task, const struct perf_mmap *map)
{
	task->now += TICKS_PER_US / 10;
	perf_writer_mmap(world->writer, from(world, task, world->tracking_event), map);
}

void recorder_mmap(struct world *world, struct task *task, const struct mapping *mapping)
{
	struct image *image = mapping->image;
	/* The vDSO is mapped whole, a file from the page where its code starts. */
	uint64_t slack = image->role == IMAGE_VDSO ? image->address : image->address % PAGE_BYTES;
	struct perf_mmap map = {
		.start = mapping->bias + image->address - slack,
		.size = (slack + image->size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES,
		.file_offset = image->file_offset - slack,
		.path = image->path,
	};

	if (image->role != IMAGE_VDSO) {
		uint64_t hash = SYNTH_DIGEST_START;

		for (const char *letter = image->path; *letter; letter++)
			hash = synth_digest(hash, *letter);
		map.major = 8;
		map.minor = 1;
		map.inode = 100000 + hash % 1000000;
	}
	if (image->build_id && !image->announced)
		perf_writer_build_id(world->writer, image->path, image->build_id,
				     PERF_RECORD_MISC_USER, -1);
	image->announced = true;
	recorder_plain_mmap(world, task, &map);
}

void recorder_exec(struct world *world, struct task *task)
{
	perf_writer_comm(world->writer, from(world, task, world->tracking_event), task->comm, true);
	for (unsigned i = 0; i < task->space->mapping_count; i++)
		recorder_mmap(world, task, task->space->mappings[i]);
}

void recorder_fork(struct world *world, struct task *parent, const struct task *child)
{
	struct perf_origin origin = from(world, parent, world->tracking_event);

	origin.pid = child->truth.pid;
	origin.tid = child->truth.tid;
	perf_writer_fork(world->writer, origin, parent->truth.pid, parent->truth.tid);
}

void recorder_exit(struct world *world, struct task *task)
{
	if (!world->options->repeat) /* perf would stop decoding the thread here */
		perf_writer_exit(world->writer, from(world, task, world->tracking_event),
				 PARENT_PID);
}

void recorder_itrace_start(struct world *world, struct task *task)
{
	if (!world->options->branch_period)
		perf_writer_itrace_start(world->writer, from(world, task, PT_EVENT));
}

/* Every switch is to or from the idle task, which only CPU-wide records show. */
void recorder_switch(struct world *world, struct task *task, unsigned misc)
{
	enum { GAP_NS = 40 };

	if (!world->options->cpus)
		return;
	struct perf_origin origin = from(world, task, world->switch_event), idle = origin;

	if (!world->options->cpu_wide) {
		perf_writer_switch(world->writer, origin, misc);
		return;
	}
	idle.pid = idle.tid = 0;
	idle.time += misc ? GAP_NS : -GAP_NS;
	if (!misc)
		perf_writer_switch_cpu_wide(world->writer, idle, PERF_RECORD_MISC_SWITCH_OUT,
					    origin.pid, origin.tid);
	perf_writer_switch_cpu_wide(world->writer, origin, misc, 0, 0);
	if (misc)
		perf_writer_switch_cpu_wide(world->writer, idle, 0, origin.pid, origin.tid);
}

void recorder_sample(struct world *world, struct task *task, struct perf_bytes trace)
{
	uint64_t ip = task->place.insn ? ip_of(task->place) : task->last_ip;

	perf_writer_sample(
		world->writer, from(world, task, world->sample_event),
		&(struct perf_sample){ .ip = ip, .period = SAMPLE_PERIOD, .aux = trace });
	truth_event(world, task, SYNTH_EVENT_SAMPLE, ip, 0, 0);
}

void recorder_branch_sample(struct world *world, struct task *task, uint64_t ip,
			    struct perf_words records)
{
	perf_writer_sample(world->writer, from(world, task, world->sample_event),
			   &(struct perf_sample){ .ip = ip,
						  .period = world->options->branch_period,
						  .branches = records });
	truth_event(world, task, SYNTH_EVENT_SAMPLE, ip, 0, 0);
}

void recorder_aux(struct world *world, struct task *task, uint64_t flags)
{
	struct unit *unit = task->unit;
	uint64_t head = tracer_offset(&unit->tracer);

	if ((head == unit->announced && !flags) || saves_windows(world->options))
		return;
	if (!world->options->branch_period)
		perf_writer_aux(world->writer, from(world, task, PT_EVENT), unit->announced,
				head - unit->announced, flags);
	unit->announced = head;
}

static void write_trace(struct world *world, struct unit *unit, uint64_t offset,
			struct perf_bytes trace, uint64_t now)
{
	if (world->options->branch_period)
		return;
	perf_writer_auxtrace(world->writer,
			     &(struct perf_auxtrace){
				     .trace = trace,
				     .offset = offset,
				     .reference = tsc_at(now),
				     .buffer = unit->index,
				     .tid = world->options->system_wide ? -1 : unit->tid,
				     .cpu = unit->cpu,
			     });
	if (world->options->raw)
		blob_add(&unit->raw, trace.data, trace.size);
}

/*
 * A window starts anywhere, even inside a packet. It either takes in the last PSB of the one
 * before, or leaves a gap after that one: no decoder can then see more or less than another.
 */
void recorder_window(struct world *world, struct task *task)
{
	enum { GAP = 64, LEAD_IN = 24 };
	struct unit *unit = task->unit;
	const uint64_t *psbs = ITEMS(unit->psbs, uint64_t);
	size_t psb_count = ITEM_COUNT(unit->psbs, uint64_t);
	uint64_t head = tracer_offset(&unit->tracer), start, shown;

	if (world->options->overlap && unit->announced && one_in(&world->dice, 2) &&
	    head - unit->last_saved_psb < AUX_SAMPLE_BYTES / 2)
		shown = unit->last_saved_psb;
	else if (psb_count > 1 && psbs[psb_count - 2] > unit->announced + GAP)
		shown = psbs[psb_count - 2];
	else if (psb_count && psbs[psb_count - 1] > unit->announced + GAP)
		shown = psbs[psb_count - 1];
	else
		return;
	start = shown - roll(&world->dice, 0, LEAD_IN);
	struct perf_bytes trace = { unit->tracer.out.data + start, head - start };

	truth_window(world, unit, shown);
	if (world->options->aux_samples)
		recorder_sample(world, task, trace);
	else
		write_trace(world, unit, start, trace, task->now);
	unit->announced = head;
	unit->last_saved_psb = unit->tracer.psb_offset;
	unit->psbs.size = 0;
}

static void drain_trace(struct world *world, struct unit *unit, uint64_t now, bool last)
{
	struct tracer *tracer = &unit->tracer;
	size_t size = unit->announced - tracer->drained;
	unsigned copies = world->options->repeat ? world->options->repeat : 1;

	/* Padding would corrupt a split packet, so split where none is needed. */
	if (world->options->split_packets && !last)
		size &= ~(size_t)7;
	if (!size || saves_windows(world->options))
		return;
	for (unsigned i = 0; i < copies; i++) {
		write_trace(world, unit, tracer->drained,
			    (struct perf_bytes){ tracer->out.data, size }, now);
		tracer->drained += size;
	}
	blob_drop_front(&tracer->out, size);
}

static void drain(struct world *world, uint64_t now, bool last)
{
	for (unsigned i = 0; i < world->unit_count; i++) {
		perf_writer_release(world->writer, &world->units[i].sideband);
		drain_trace(world, &world->units[i], now, last);
	}
	perf_writer_round(world->writer);
	world->round_end = world->latest_record;
}

void recorder_drain(struct world *world, uint64_t now)
{
	/* Readers rely on it that no record is older than those two rounds before. */
	if (now > world->round_end + TICKS_PER_US)
		drain(world, now, false);
}

void recorder_close(struct world *world, uint64_t now)
{
	drain(world, now, true);
	perf_writer_close(world->writer);
}
