#include <err.h>
#include <string.h>

#include "support/ptsynth/world.h"

enum { QUANTUM = 1000, ABORT_RARITY = 20, SIGNAL_RARITY = 3, WINDOW_RARITY = 4 };

static const char *comm_of(struct world *world, const struct image *program)
{
	return pool_format(world->pool, "%.15s", strrchr(program->path, '/') + 1);
}

static struct task *new_task(struct world *world, int tid, uint64_t now)
{
	struct task *task = pool_new(world->pool, 1, struct task);
	struct walker walker = { .options = world->options, .dice = &world->dice };

	task->truth = (struct synth_thread){ .tid = tid, .digest = SYNTH_DIGEST_START };
	task->now = now;
	task->buffer = tid - SYNTH_FIRST_PID;
	task->walker = task->kernel_walker = task->guest_walker = walker;
	task->until_overflow = roll_around(&world->dice, world->options->overflow_every);
	if (traces_switches(world->options))
		cpu_park(world, task, world->kernel.image->syscall);
	else if (world->kernel.image)
		task->kernel_place = place_at(&world->kernel, world->kernel.image->syscall.middle);
	blob_add(&world->tasks, &task, sizeof(task));
	blob_add(&world->running, &task, sizeof(task));
	return task;
}

static void start_in(struct task *task, struct space *space)
{
	struct mapping *program = space->mappings[0];

	task->space = space;
	task->walker.space = space;
	task->walker.stack.size = 0;
	task->truth.pid = space->pid;
	task->truth.path = program->image->path;
	task->truth.bias = program->bias;
	task->place = place_at(program, program->image->entry);
}

static void load_program(struct world *world, struct task *task, struct image *program)
{
	start_in(task, images_load(world, program, task->truth.tid));
	task->comm = comm_of(world, program);
	task->tally = NULL;
	task->is_new_program = true;
}

static uint64_t start_time(unsigned process)
{
	return (10 + 7 * (uint64_t)process) * TICKS_PER_US;
}

static void start_process(struct world *world, unsigned number)
{
	const struct synth_options *options = world->options;
	struct task *task = new_task(world, SYNTH_FIRST_PID + (int)number, start_time(number));

	if (options->replays) {
		task->replay = world->replays[number].replay;
		load_program(world, task, world->replays[number].image);
		return;
	}
	load_program(world, task, world->programs[options->filter ? 0 : number % PROGRAM_VARIANTS]);
	task->threads_to_start = options->threads;
	task->forks_to_make = options->forks;
}

static void spawn(struct world *world, struct task *parent, bool is_thread)
{
	struct task *child = new_task(world, world->next_pid++, parent->now + 2 * TICKS_PER_US);

	child->comm = parent->comm;
	if (is_thread) {
		start_in(child, parent->space);
	} else {
		struct space *copy = pool_new(world->pool, 1, struct space);

		*copy = *parent->space;
		copy->pid = child->truth.tid;
		start_in(child, copy);
		child->place = parent->place;
		blob_add(&child->walker.stack, parent->walker.stack.data,
			 parent->walker.stack.size);
		child->will_exec = world->options->exec;
	}
	recorder_fork(world, parent, child);
}

static void announce_program(struct world *world, struct task *task)
{
	task->is_new_program = false;
	recorder_exec(world, task);
	if (world->options->remap || world->options->jitdump)
		images_regenerate(world, task);
	cpu_wait(world, task, task->replay ? 20000 : 3000);
}

/* What a random program asks of the kernel. */
static void serve(struct world *world, struct task *task)
{
	const struct synth_options *options = world->options;

	if (task->threads_to_start) {
		task->threads_to_start--;
		spawn(world, task, true);
	} else if (task->forks_to_make) {
		task->forks_to_make--;
		spawn(world, task, false);
	} else if (task->will_exec) {
		if (task->executed < options->instructions / 3)
			return;
		task->will_exec = false;
		task->executed = 0;
		load_program(world, task, world->exec_program);
		announce_program(world, task);
	} else if (task->executed >= options->instructions) {
		task->place = (struct place){ 0 };
	} else if ((options->remap || options->jitdump) && !task->walker.stack.size &&
		   task->place.mapping == task->space->mappings[0]) {
		images_regenerate(world, task);
		cpu_wait(world, task, 2000);
	}
}

static void return_to_user(struct world *world, struct task *task)
{
	if (world->options->signals && task->walker.patience && one_in(&world->dice, SIGNAL_RARITY))
		task->place = walker_signal(&task->walker, task->place);
	cpu_return_to_user(world, task);
}

static struct unit *pick_unit(struct world *world, const struct task *task)
{
	if (!world->options->cpus)
		return &world->units[task->buffer];
	uint64_t first = roll(&world->dice, 0, world->unit_count - 1);

	for (unsigned i = 0; i < world->unit_count; i++) {
		struct unit *unit = &world->units[(first + i) % world->unit_count];

		if (unit->free_at <= task->now)
			return unit;
	}
	return NULL;
}

static uint64_t after_about(struct world *world, const struct task *task, unsigned us)
{
	return task->now + roll_around(&world->dice, (uint64_t)us * TICKS_PER_US);
}

static void plan_interrupt(struct world *world, struct task *task)
{
	const struct synth_options *options = world->options;
	uint64_t ns = options->irq_ns ? options->irq_ns : UINT64_C(1000) * options->irq_us;

	task->next_irq = task->now + roll_around(&world->dice, ns * TICKS_PER_US / 1000);
}

static void enter_idle(struct world *world, struct unit *unit, uint64_t now)
{
	if (!unit->idle) {
		unit->idle = pool_new(world->pool, 1, struct task);
		unit->idle->comm = "swapper";
		unit->idle->unit = unit;
		unit->idle->kernel_walker =
			(struct walker){ .options = world->options, .dice = &world->dice };
		cpu_park(world, unit->idle, world->kernel.image->idle);
	}
	unit->idle->now = now;
	cpu_idle(world, unit->idle);
	unit->free_at = unit->idle->now;
}

static void leave_idle(struct world *world, struct task *idle, struct task *next)
{
	idle->now = next->now;
	cpu_call_switch_to(world, idle);
	cpu_wait(world, idle, 1500);
	next->now = idle->now;
}

/* The recorder turns off the units that are still tracing. Returns when it is done. */
static uint64_t stop_idle_units(struct world *world, uint64_t now)
{
	for (unsigned i = 0; i < world->unit_count; i++) {
		struct task *idle = world->units[i].idle;

		if (!idle)
			continue;
		cpu_pause_trace(world, idle);
		recorder_aux(world, idle, 0);
		now = idle->now > now ? idle->now : now;
	}
	return now;
}

/* As in Linux, tracing starts before the switch-in record is written. */
static void switch_in(struct world *world, struct task *task, struct unit *unit)
{
	task->unit = unit;
	task->truth.slices++;
	unit->free_at = UINT64_MAX;
	if (unit->idle)
		leave_idle(world, unit->idle, task);
	if (!unit->started)
		recorder_itrace_start(world, task);
	if (world->options->system_wide && unit->started && !unit->stopped)
		unit->tracer.return_count = 0;
	else
		cpu_start_unit(world, task);
	cpu_wait(world, task, 200);
	recorder_switch(world, task, 0);
	cpu_wait(world, task, 1500);
	if (task->is_new_program)
		announce_program(world, task);
	cpu_resume_trace(world, task);
	return_to_user(world, task);
	task->slice_end = after_about(world, task, world->options->slice_us);
	plan_interrupt(world, task);
}

static void switch_out(struct world *world, struct task *task)
{
	const struct synth_options *options = world->options;
	bool exits = !task->place.insn;

	if (traces_switches(options))
		cpu_call_switch_to(world, task);
	else if (options->kernel)
		cpu_pause_trace(world, task);
	if (options->kernel)
		cpu_wait(world, task, 1500);
	if (exits) {
		if (saves_windows(options))
			recorder_window(world, task);
		recorder_exit(world, task);
		cpu_wait(world, task, 500);
	}
	if (!exits || options->cpu_wide)
		recorder_switch(world, task,
				PERF_RECORD_MISC_SWITCH_OUT |
					(exits ? 0 : PERF_RECORD_MISC_SWITCH_OUT_PREEMPT));
	cpu_wait(world, task, traces_switches(options) ? 1500 : 300);
	recorder_aux(world, task, 0);
	task->unit->free_at = task->now + TICKS_PER_US / 10;
	if (traces_switches(options))
		enter_idle(world, task->unit, task->now);
	task->unit = NULL;
	task->now += TICKS_PER_US +
		     roll_around(&world->dice, (uint64_t)options->slice_us * TICKS_PER_US / 8);
}

/* The buffer is full, or the recorder has emptied it. */
static void toggle_truncation(struct world *world, struct task *task)
{
	struct unit *unit = task->unit;

	if (unit->stopped) {
		cpu_start_unit(world, task);
		cpu_resume_trace(world, task);
		return;
	}
	if (world->options->abrupt)
		return;
	cpu_pause_trace(world, task);
	cpu_truncate(world, task);
}

static void take_interrupt(struct world *world, struct task *task)
{
	const struct synth_options *options = world->options;

	cpu_interrupt(world, task);
	if (options->samples)
		recorder_sample(world, task, (struct perf_bytes){ 0 });
	if (saves_windows(options) && one_in(&world->dice, WINDOW_RARITY)) {
		cpu_pause_trace(world, task);
		recorder_window(world, task);
		cpu_start_unit(world, task);
		cpu_resume_trace(world, task);
	}
	if (options->truncated && one_in(&world->dice, task->unit->stopped ? 2 : WINDOW_RARITY))
		toggle_truncation(world, task);
	plan_interrupt(world, task);
}

/* Returns whether the task goes on in user mode. */
static bool step(struct world *world, struct task *task)
{
	struct place here = task->place;

	if (task->fallback.insn && one_in(&world->dice, ABORT_RARITY)) {
		cpu_abort_transaction(world, task);
		task->place = task->fallback;
		task->fallback.insn = NULL;
		return true;
	}
	if (task->replay)
		task->place.insn = replay_next(task->replay, here.insn);
	else
		task->place = walker_next(&task->walker, here);
	task->executed++;
	if (here.insn->kind != SYNTH_SYSCALL) {
		if (here.insn->kind == SYNTH_XBEGIN)
			task->fallback = place_at(here.mapping, here.insn->target);
		else if (here.insn->kind == SYNTH_XEND)
			task->fallback.insn = NULL;
		cpu_execute(world, task, here, task->place);
		return true;
	}
	task->last_ip = ip_of(here);
	cpu_system_call(world, task, here, world->options->guest);
	if (!task->replay)
		serve(world, task);
	if (task->place.insn)
		return_to_user(world, task);
	return task->place.insn != NULL;
}

static void run(struct world *world, struct task *task)
{
	uint64_t start = task->now;
	struct unit *unit = task->unit;

	for (unsigned i = 0; i < QUANTUM && task->unit; i++) {
		if (!step(world, task)) {
			switch_out(world, task);
		} else if (task->fallback.insn) {
			continue; /* interrupts wait for the end of a transaction */
		} else if (task->now >= task->slice_end) {
			cpu_interrupt(world, task);
			switch_out(world, task);
		} else if (task->now >= task->next_irq) {
			take_interrupt(world, task);
			return_to_user(world, task);
		}
	}
	if (unit->tracer.out.size >= world->options->chunk_bytes && !world->options->repeat) {
		if (task->unit)
			recorder_aux(world, task, 0);
		recorder_drain(world, start);
	}
}

/* Forgets the tasks that have ended, and returns the one furthest behind. */
static struct task *earliest_task(struct world *world)
{
	struct task **tasks = ITEMS(world->running, struct task *), *earliest = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < ITEM_COUNT(world->running, struct task *); i++) {
		if (!tasks[i]->place.insn)
			continue;
		if (!earliest || tasks[i]->now < earliest->now)
			earliest = tasks[i];
		tasks[kept++] = tasks[i];
	}
	world->running.size = kept * sizeof(*tasks);
	return earliest;
}

void system_run(struct world *world)
{
	unsigned started = 0;
	uint64_t end = 0;

	world->next_pid = SYNTH_FIRST_PID + (int)world->options->processes;
	for (;;) {
		struct task *task = earliest_task(world);

		if (started < world->options->processes &&
		    (!task || start_time(started) <= task->now)) {
			start_process(world, started++);
			continue;
		}
		if (!task)
			break;
		struct unit *unit = task->unit ? task->unit : pick_unit(world, task);

		if (task->unit)
			run(world, task);
		else if (unit)
			switch_in(world, task, unit);
		else
			task->now += TICKS_PER_US;
		end = task->now > end ? task->now : end;
	}
	recorder_close(world, stop_idle_units(world, end));
}
