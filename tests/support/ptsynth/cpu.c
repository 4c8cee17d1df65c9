#include "support/ptsynth/world.h"

enum { MISPREDICTION = 14 * TICKS_PER_CYCLE, KERNEL_PATIENCE = 60, GUEST_STAY = 400 };
enum { FULL_BUFFER_RARITY = 400 };

/* Whether the configuration traces code at `place`. */
static bool is_traced(const struct world *world, struct place place)
{
	if (!place.insn)
		return false;
	return !world->options->filter || (place.mapping->image == world->programs[0] &&
					   place.insn->address >= world->filter_start &&
					   place.insn->address < world->filter_end);
}

static bool sends_flow(const struct world *world, const struct unit *unit)
{
	return !unit->tracer.silent && !world->options->no_branch;
}

static void send_psb(struct world *world, struct task *task, uint64_t ip)
{
	struct unit *unit = task->unit;

	tracer_psb(&unit->tracer, ip);
	if (saves_windows(world->options))
		blob_add(&unit->psbs, &unit->tracer.psb_offset, sizeof(uint64_t));
	truth_event(world, task, SYNTH_EVENT_PSB, ip, unit->tracer.psb_offset, 0);
}

void cpu_wait(struct world *world, struct task *task, unsigned ns)
{
	struct unit *unit = task->unit;

	task->now += roll_around(&world->dice, (uint64_t)ns * TICKS_PER_US / 1000);
	tracer_advance(&unit->tracer, task->now);
	if (unit->enabled)
		return;
	if (tracer_psb_due(&unit->tracer))
		send_psb(world, task, 0);
	asides_between(world, task, 0);
}

static void end_overflow(struct world *world, struct task *task, uint64_t ip)
{
	task->unit->overflowed = false;
	task->until_overflow = roll_around(&world->dice, world->options->overflow_every);
	tracer_overflow(&task->unit->tracer, ip);
	truth_event(world, task, SYNTH_EVENT_OVERFLOW, ip, 0, 0);
}

/*
 * Ends a group of packets with the one that takes the decoder to `to`, wherever that is.
 * TIP.PGD names the target only if it is in user mode, as happens under a filter.
 */
static void arrive(struct world *world, struct task *task, struct place to)
{
	struct unit *unit = task->unit;
	bool was_enabled = unit->enabled;

	unit->enabled = is_traced(world, to);
	if (unit->overflowed && !unit->enabled) {
		end_overflow(world, task, 0);
	} else if (sends_flow(world, unit) && unit->enabled) {
		asides_mode(world, task, to);
		tracer_ip(&unit->tracer, was_enabled ? TIP : TIP_PGE, ip_of(to));
	} else if (sends_flow(world, unit) && was_enabled) {
		tracer_ip(&unit->tracer, TIP_PGD, ip_of(to));
	}
}

/* Starts the packets of a transfer that no instruction makes, before the one at `from`. */
static void break_off(struct world *world, struct task *task, struct place from, struct place to,
		      enum synth_event_kind why)
{
	struct unit *unit = task->unit;

	if (!unit->enabled || !sends_flow(world, unit))
		return;
	tracer_ip(&unit->tracer, FUP, ip_of(from));
	truth_event(world, task, why, ip_of(from), ip_of(to), 0);
}

static struct cost cost_of(struct insn *insn, uint64_t next_address)
{
	bool missed = false;

	if (insn->kind == SYNTH_COND) {
		bool taken = next_address != insn->address + insn->size;

		missed = taken != (insn->history >= 2);
		insn->history += taken ? insn->history < 3 : -(insn->history > 0);
	} else if (insn->kind == SYNTH_JUMP_INDIRECT || insn->kind == SYNTH_CALL_INDIRECT) {
		missed = next_address != insn->predicted;
		insn->predicted = next_address;
	}
	return (struct cost){ insn->ticks + (missed ? MISPREDICTION : 0), missed };
}

/* Spends an instruction's time, and counts it. */
static void retire(struct world *world, struct task *task, struct place here, struct place next)
{
	struct unit *unit = task->unit;
	struct cost cost = cost_of(here.insn, next.insn ? next.insn->address : 0);

	task->now += cost.ticks;
	if (world->options->branch_period)
		branch_records_retire(world, task, here, next, cost);
	tracer_advance(&unit->tracer, task->now);
	if (!unit->enabled)
		return;
	if (here.insn->kind >= SYNTH_XBEGIN)
		asides_of_insn(world, task, here);
	if (unit->tracer.silent)
		task->truth.lost++;
	else if (!world->options->no_branch)
		truth_step(world, task, here, ip_of(next));
}

/* Returns whether a decoder now has the packets to get past this instruction. */
static bool send_near_branch(struct tracer *tracer, struct place here, uint64_t to)
{
	uint64_t after = ip_of(here) + here.insn->size;

	switch (here.insn->kind) {
	case SYNTH_CALL:
		if (to != after)
			tracer_call(tracer, after);
		return false;
	case SYNTH_COND:
		tracer_cond(tracer, to != after);
		break;
	case SYNTH_RETURN:
		tracer_return(tracer, to);
		break;
	case SYNTH_CALL_INDIRECT:
		tracer_call(tracer, after);
		tracer_indirect(tracer, to);
		break;
	case SYNTH_JUMP_INDIRECT:
		tracer_indirect(tracer, to);
		break;
	default:
		return false;
	}
	return !tracer->tnt_bits;
}

/* Losses start right after a packet, so that what survives is well defined. */
static void consider_overflow(struct world *world, struct task *task, bool after_packet,
			      struct place next)
{
	struct unit *unit = task->unit;

	if (task->until_overflow) {
		task->until_overflow--;
	} else if (unit->tracer.in_transaction || !unit->enabled) {
		return;
	} else if (unit->overflowed) {
		end_overflow(world, task, ip_of(next));
	} else if (after_packet) {
		unsigned every = world->options->overflow_every;

		unit->overflowed = unit->tracer.silent = true;
		task->truth.overflows++;
		task->until_overflow = roll(&world->dice, 1, every / 5 + 1);
	}
}

void cpu_truncate(struct world *world, struct task *task)
{
	truth_event(world, task, SYNTH_EVENT_TRUNCATED, 0, 0, 0);
	recorder_aux(world, task, PERF_AUX_FLAG_TRUNCATED);
	task->unit->stopped = task->unit->tracer.silent = true;
}

/* An overflow never hides a change of mode: it ends first. */
static void show_from(struct world *world, struct task *task, struct place here)
{
	if (task->unit->overflowed)
		end_overflow(world, task, ip_of(here));
}

void cpu_execute(struct world *world, struct task *task, struct place here, struct place next)
{
	struct unit *unit = task->unit;
	enum synth_kind kind = here.insn->kind;
	bool is_far = kind == SYNTH_FAR_CALL || kind == SYNTH_FAR_RETURN;
	bool after_packet = false;

	if (is_far || kind == SYNTH_CLI || kind == SYNTH_STI)
		show_from(world, task, here);
	retire(world, task, here, next);
	if (unit->enabled != is_traced(world, next)) {
		/* Calls and returns outside the filter are not seen. */
		unit->tracer.return_count = 0;
		tracer_begin(&unit->tracer);
		arrive(world, task, next);
	} else if (unit->enabled && is_far) {
		tracer_begin(&unit->tracer);
		arrive(world, task, next);
	} else if (unit->enabled && sends_flow(world, unit)) {
		after_packet = send_near_branch(&unit->tracer, here, ip_of(next));
	}
	if (world->options->overflow_every)
		consider_overflow(world, task, after_packet, next);
	if (world->options->abrupt && after_packet && one_in(&world->dice, FULL_BUFFER_RARITY))
		cpu_truncate(world, task);
	uint64_t ip = unit->enabled ? ip_of(next) : 0;

	if (tracer_psb_due(&unit->tracer) && one_in(&world->dice, 8)) /* not always at a branch */
		send_psb(world, task, ip);
	if (!task->replay && ip && one_in(&world->dice, 500))
		asides_between(world, task, ip);
}

void cpu_abort_transaction(struct world *world, struct task *task)
{
	struct unit *unit = task->unit;

	if (unit->enabled && sends_flow(world, unit)) {
		tracer_begin(&unit->tracer);
		tracer_tsx_mode(&unit->tracer, TSX_ABORTED);
		break_off(world, task, task->place, task->fallback, SYNTH_EVENT_ABORT);
		arrive(world, task, task->fallback);
	}
	unit->tracer.in_transaction = false;
}

static uint64_t cr3_of(const struct task *task, bool guest)
{
	return (uint64_t)task->truth.pid << 13 | (uint64_t)guest << 32;
}

static void send_guest_state(struct task *task, bool guest)
{
	struct tracer *tracer = &task->unit->tracer;

	tracer->in_guest = guest;
	tracer->cr3 = cr3_of(task, guest);
	tracer_pip(tracer);
}

/* Enters the guest at `here`, and leaves it by an exit to `resume`. */
static void run_guest(struct world *world, struct task *task, struct place here,
		      struct place resume)
{
	struct unit *unit = task->unit;

	show_from(world, task, here);
	if (!task->guest_place.insn)
		task->guest_place = place_at(&world->guest, world->guest.image->entry);
	unit->tracer.vmcs = (uint64_t)task->truth.tid << 12;
	tracer_begin(&unit->tracer);
	tracer_vmcs(&unit->tracer);
	retire(world, task, here, task->guest_place);
	tracer_begin(&unit->tracer);
	send_guest_state(task, true);
	arrive(world, task, task->guest_place);
	for (uint64_t count = roll_around(&world->dice, GUEST_STAY); count; count--) {
		struct place place = task->guest_place;

		task->guest_place = walker_next(&task->guest_walker, place);
		cpu_execute(world, task, place, task->guest_place);
	}
	show_from(world, task, task->guest_place);
	tracer_begin(&unit->tracer);
	break_off(world, task, task->guest_place, resume, SYNTH_EVENT_INTERRUPT);
	send_guest_state(task, false);
	arrive(world, task, resume);
}

/* Runs the kernel until it reaches `stop` or is about to return. */
static void run_kernel(struct world *world, struct task *task, uint64_t stop)
{
	task->kernel_walker.patience = KERNEL_PATIENCE;
	for (;;) {
		struct place here = task->kernel_place;
		enum synth_kind kind = here.insn->kind;

		if (here.insn->address == stop || kind == SYNTH_SYSRET || kind == SYNTH_IRET)
			return;
		task->kernel_place = walker_next(&task->kernel_walker, here);
		if (kind == SYNTH_VMENTRY)
			run_guest(world, task, here, task->kernel_place);
		else
			cpu_execute(world, task, here, task->kernel_place);
	}
}

static void enter_kernel(struct world *world, struct task *task, struct kernel_path path)
{
	task->unit->interrupts_off = true;
	arrive(world, task, task->kernel_place);
	if (task->kernel_place.insn)
		run_kernel(world, task, path.middle);
	cpu_wait(world, task, 2000);
}

/* Chooses the task's way into the kernel; there is none to see unless that is traced. */
static struct kernel_path open_path(struct world *world, struct task *task, struct place from,
				    enum synth_kind cause)
{
	const struct image *kernel = world->kernel.image;

	if (!kernel)
		return (struct kernel_path){ 0 };
	struct kernel_path path = cause == SYNTH_SYSCALL   ? kernel->syscall
				  : cause == SYNTH_VMENTRY ? kernel->run_guest
							   : kernel->interrupt;

	show_from(world, task, from);
	task->kernel_place = place_at(&world->kernel, path.entry);
	return path;
}

void cpu_system_call(struct world *world, struct task *task, struct place here, bool runs_guest)
{
	struct kernel_path path =
		open_path(world, task, here, runs_guest ? SYNTH_VMENTRY : SYNTH_SYSCALL);

	retire(world, task, here, task->kernel_place);
	tracer_begin(&task->unit->tracer);
	enter_kernel(world, task, path);
}

void cpu_interrupt(struct world *world, struct task *task)
{
	struct unit *unit = task->unit;
	struct kernel_path path = open_path(world, task, task->place, SYNTH_PLAIN);

	tracer_begin(&unit->tracer);
	if (unit->enabled && !unit->tracer.silent) {
		task->truth.interrupts++;
		asides_of_interrupt(world, task, ip_of(task->place));
	}
	break_off(world, task, task->place, task->kernel_place, SYNTH_EVENT_INTERRUPT);
	enter_kernel(world, task, path);
}

void cpu_return_to_user(struct world *world, struct task *task)
{
	if (task->kernel_place.insn) {
		run_kernel(world, task, 0);
		show_from(world, task, task->kernel_place);
		if (task->kernel_place.insn->kind == SYNTH_IRET)
			asides_of_iret(world, task, ip_of(task->kernel_place));
		retire(world, task, task->kernel_place, task->place);
	}
	task->unit->interrupts_off = false;
	tracer_begin(&task->unit->tracer);
	arrive(world, task, task->place);
}

/* Only the first start, and the first after a full buffer, is sure to bring a PSB. */
void cpu_start_unit(struct world *world, struct task *task)
{
	struct unit *unit = task->unit;

	tracer_start(&unit->tracer, task->now);
	if (!unit->started || unit->stopped || tracer_psb_due(&unit->tracer))
		send_psb(world, task, 0);
	else
		tracer_time(&unit->tracer);
	if (!unit->started)
		truth_event(world, task, SYNTH_EVENT_CBR, 0, unit->tracer.ratio, 0);
	unit->started = true;
	unit->stopped = false;
}

void cpu_resume_trace(struct world *world, struct task *task)
{
	if (!task->kernel_place.insn)
		return;
	task->unit->interrupts_off = true;
	tracer_begin(&task->unit->tracer);
	if (!task->unit->enabled)
		arrive(world, task, task->kernel_place);
	task->unit->tracer.cr3 = cr3_of(task, false);
}

void cpu_pause_trace(struct world *world, struct task *task)
{
	const struct place nowhere = { 0 };

	tracer_begin(&task->unit->tracer);
	break_off(world, task, task->kernel_place, nowhere, SYNTH_EVENT_INTERRUPT);
	arrive(world, task, nowhere);
}

static struct place following(struct place place)
{
	return place_at(place.mapping, place.insn->address + place.insn->size);
}

void cpu_park(struct world *world, struct task *task, struct kernel_path path)
{
	struct place call = following(place_at(&world->kernel, path.middle));

	walker_next(&task->kernel_walker, call); /* for the return address */
	task->kernel_place = place_at(&world->kernel, world->kernel.image->switch_to);
}

void cpu_call_switch_to(struct world *world, struct task *task)
{
	struct place middle = task->kernel_place, call = following(middle);

	cpu_park(world, task, (struct kernel_path){ .middle = middle.insn->address });
	cpu_execute(world, task, middle, call);
	cpu_execute(world, task, call, task->kernel_place);
}

void cpu_idle(struct world *world, struct task *idle)
{
	run_kernel(world, idle, world->kernel.image->idle.middle);
}
