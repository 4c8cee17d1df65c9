#include "support/ptsynth/world.h"

/* The second bytes of extended packets. IP_BIT says that a FUP follows. */
enum { PTW = 0x12, CFE = 0x13, PWRE = 0x22, BEP = 0x33, EVD = 0x53, EXSTOP = 0x62, BBP = 0x63 };
enum { PWRX = 0xa2, MWAIT = 0xc2, PTW_8_BYTES = 0x20, IP_BIT = 0x80 };
enum { TRIG = 0xd9, TRIG_HAS_COUNT = 0x40, BIP = 0x04, BBP_4_BYTES = 0x80 };
enum { CFE_INTR = 1, CFE_IRET = 2, EVD_PAGE_FAULT_ADDRESS = 0, PAGE_FAULT = 14, TIMER = 236 };

static void send_fup_if(struct tracer *tracer, uint64_t ip)
{
	if (ip)
		tracer_ip(tracer, FUP, ip);
}

static unsigned mode_at(const struct world *world, const struct unit *unit, struct place place)
{
	bool interrupts = world->options->event_trace && !unit->interrupts_off;

	return (place.mapping->image->is_32_bit ? MODE_32_BIT : MODE_64_BIT) |
	       (interrupts ? MODE_INTERRUPTS : 0);
}

bool asides_mode(struct world *world, struct task *task, struct place place)
{
	struct tracer *tracer = &task->unit->tracer;
	unsigned mode = mode_at(world, task->unit, place);

	if (mode == tracer->exec_mode)
		return false;
	if (tracer->exec_mode && (mode ^ tracer->exec_mode) & MODE_INTERRUPTS)
		truth_event(world, task, SYNTH_EVENT_IFLAG, ip_of(place),
			    (mode & MODE_INTERRUPTS) != 0, 0);
	tracer_exec_mode(tracer, mode);
	return true;
}

static void send_ptwrite(struct world *world, struct task *task, struct place here)
{
	const uint64_t text = UINT64_C(0x6f6c6c6568); /* "hello" */
	struct tracer *tracer = &task->unit->tracer;
	bool wide = here.insn->size == 5, with_ip = world->options->fup_on_ptw;
	uint64_t payload = one_in(&world->dice, 4) ? text : roll_word(&world->dice);

	if (!wide)
		payload &= UINT32_MAX;
	tracer_begin(tracer);
	tracer_extended(tracer, PTW | (wide ? PTW_8_BYTES : 0) | (with_ip ? IP_BIT : 0), payload,
			wide ? 8 : 4);
	send_fup_if(tracer, with_ip ? ip_of(here) : 0);
	truth_event(world, task, SYNTH_EVENT_PTWRITE, ip_of(here), payload, wide ? 8 : 4);
}

/* The core sleeps, because software asked or because the hardware chose to. */
static void send_sleep(struct world *world, struct task *task, uint64_t ip, bool asked)
{
	struct tracer *tracer = &task->unit->tracer;
	uint64_t state = roll(&world->dice, 1, 6), substate = roll(&world->dice, 0, 1);
	uint64_t hints = state << 4 | substate;
	uint64_t entry = hints << 8 | (asked ? 0 : 0x80);
	uint64_t wake = (asked ? 1 : 8) << 8 | state << 4 | state;

	tracer_begin(tracer);
	if (asked) {
		tracer_extended(tracer, MWAIT, UINT64_C(1) << 32 | hints, 8);
		truth_event(world, task, SYNTH_EVENT_MWAIT, ip, hints, 1);
	}
	tracer_extended(tracer, PWRE, entry, 2);
	truth_event(world, task, SYNTH_EVENT_PWRE, ip, entry, 0);
	tracer_extended(tracer, EXSTOP | (ip ? IP_BIT : 0), 0, 0);
	send_fup_if(tracer, ip);
	truth_event(world, task, SYNTH_EVENT_EXSTOP, ip, ip != 0, 0);
	task->now += roll_around(&world->dice, TICKS_PER_US / 2);
	tracer_advance(tracer, task->now);
	tracer_begin(tracer);
	tracer_extended(tracer, PWRX, wake, 5);
	truth_event(world, task, SYNTH_EVENT_PWRX, ip, wake, 0);
}

void asides_of_insn(struct world *world, struct task *task, struct place here)
{
	struct unit *unit = task->unit;
	enum synth_kind kind = here.insn->kind;

	if (kind == SYNTH_PTWRITE) {
		send_ptwrite(world, task, here);
	} else if (kind == SYNTH_MOV_CR3) {
		tracer_begin(&unit->tracer);
		tracer_pip(&unit->tracer);
	} else if (kind == SYNTH_MWAIT) {
		send_sleep(world, task, ip_of(here), true);
	} else if (kind == SYNTH_CLI || kind == SYNTH_STI) {
		unit->interrupts_off = kind == SYNTH_CLI;
		if (!world->options->event_trace)
			return;
		tracer_begin(&unit->tracer);
		if (asides_mode(world, task, here))
			tracer_ip(&unit->tracer, FUP, ip_of(here));
	} else if (!world->options->no_branch) {
		tracer_begin(&unit->tracer);
		tracer_tsx_mode(&unit->tracer, kind == SYNTH_XBEGIN ? TSX_INSIDE : TSX_OUTSIDE);
		tracer_ip(&unit->tracer, FUP, ip_of(here));
	}
}

static void change_ratio(struct world *world, struct task *task, uint64_t ip)
{
	struct tracer *tracer = &task->unit->tracer;
	unsigned ratio = roll(&world->dice, 8, 45);

	if (ratio == tracer->ratio)
		return;
	tracer_set_ratio(tracer, ratio);
	truth_event(world, task, SYNTH_EVENT_CBR, ip, ratio, 0);
}

static void send_trig(struct world *world, struct task *task, uint64_t ip)
{
	struct tracer *tracer = &task->unit->tracer;
	bool with_ip = ip && one_in(&world->dice, 2), with_count = ip && one_in(&world->dice, 2);

	tracer_begin(tracer);
	tracer_fit(tracer, with_count ? 5 : 3);
	tracer_bytes(tracer, TRIG, 1);
	tracer_bytes(tracer, (with_ip ? IP_BIT : 0) | (with_count ? TRIG_HAS_COUNT : 0), 1);
	tracer_bytes(tracer, roll(&world->dice, 1, 15), 1);
	tracer_bytes(tracer, roll(&world->dice, 0, 40), with_count ? 2 : 0);
	send_fup_if(tracer, with_ip ? ip : 0);
	truth_event(world, task, SYNTH_EVENT_TRIG, ip, 0, 0);
}

/* Outside a block, the first byte of each item would be a short TNT. */
static void send_pebs(struct world *world, struct task *task, uint64_t ip)
{
	enum { GENERAL_REGISTERS = 1, BASIC = 4 };
	struct tracer *tracer = &task->unit->tracer;
	bool with_ip = ip && one_in(&world->dice, 2), narrow = one_in(&world->dice, 2);

	tracer_begin(tracer);
	tracer_extended(tracer, BBP, BASIC, 1);
	tracer_fit(tracer, 9);
	tracer_bytes(tracer, 0 << 3 | BIP, 1);
	tracer_bytes(tracer, ip, 8);
	tracer_fit(tracer, 9);
	tracer_bytes(tracer, 2 << 3 | BIP, 1);
	tracer_bytes(tracer, tsc_at(task->now), 8);
	tracer_extended(tracer, BBP, GENERAL_REGISTERS | (narrow ? BBP_4_BYTES : 0), 1);
	for (uint64_t item = roll(&world->dice, 0, 15); item < 18; item++) {
		tracer_fit(tracer, narrow ? 5 : 9);
		tracer_bytes(tracer, item << 3 | BIP, 1);
		tracer_bytes(tracer, roll_word(&world->dice), narrow ? 4 : 8);
	}
	tracer_extended(tracer, BEP | (with_ip ? IP_BIT : 0), 0, 0);
	send_fup_if(tracer, with_ip ? ip : 0);
	truth_event(world, task, SYNTH_EVENT_PEBS, ip, 0, 0);
}

void asides_between(struct world *world, struct task *task, uint64_t ip)
{
	const struct synth_options *options = world->options;

	if (task->unit->tracer.silent)
		return;
	if (options->cbr_changes && one_in(&world->dice, 4))
		change_ratio(world, task, ip);
	if (options->power_events && one_in(&world->dice, 4))
		send_sleep(world, task, ip, false);
	if (options->trig && one_in(&world->dice, 2))
		send_trig(world, task, ip);
	if (options->pebs && ip)
		send_pebs(world, task, ip);
}

/* The FUP of the interrupt itself gives the address, unless branches are not traced. */
void asides_of_interrupt(struct world *world, struct task *task, uint64_t ip)
{
	struct tracer *tracer = &task->unit->tracer;
	bool own_fup = world->options->no_branch;

	if (!world->options->event_trace)
		return;
	unsigned vector = one_in(&world->dice, 2) ? PAGE_FAULT : TIMER;

	if (vector == PAGE_FAULT) {
		uint64_t address = roll_word(&world->dice) >> 17;

		tracer_fit(tracer, 11);
		tracer_extended(tracer, EVD, EVD_PAGE_FAULT_ADDRESS, 1);
		tracer_bytes(tracer, address, 8);
		truth_event(world, task, SYNTH_EVENT_EVD, ip, address, EVD_PAGE_FAULT_ADDRESS);
	}
	tracer_extended(tracer, CFE, vector << 8 | (own_fup ? IP_BIT : 0) | CFE_INTR, 2);
	send_fup_if(tracer, own_fup ? ip : 0);
	truth_event(world, task, SYNTH_EVENT_CFE, ip, CFE_INTR, vector);
}

void asides_of_iret(struct world *world, struct task *task, uint64_t ip)
{
	struct tracer *tracer = &task->unit->tracer;

	if (!world->options->event_trace)
		return;
	tracer_begin(tracer);
	tracer_extended(tracer, CFE, IP_BIT | CFE_IRET, 2);
	tracer_ip(tracer, FUP, ip);
	truth_event(world, task, SYNTH_EVENT_CFE, ip, CFE_IRET, 0);
}
