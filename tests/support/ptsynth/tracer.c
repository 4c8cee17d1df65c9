#include "support/ptsynth/tracer.h"

enum { SHORT_TNT_BITS = 6, LONG_TNT_BITS = 47, WORD_BYTES = 8 };
enum { EXTENDED = 0x02, TSC = 0x19, MTC = 0x59, MODE = 0x99 };
enum {
	CBR = 0x03,
	PSBEND = 0x23,
	PIP = 0x43,
	TMA = 0x73,
	LONG_TNT = 0xa3,
	VMCS = 0xc8,
	OVF = 0xf3
};
enum ip_form { IP_NONE, IP_LOW_16, IP_LOW_32, IP_SIGNED_48, IP_LOW_48, IP_WHOLE = 6 };

void tracer_bytes(struct tracer *tracer, uint64_t value, size_t size)
{
	if (!tracer->silent)
		blob_int(&tracer->out, value, size);
}

void tracer_fit(struct tracer *tracer, size_t size)
{
	if (!tracer->options->aligned)
		return;
	size_t used = tracer_offset(tracer) % WORD_BYTES;

	if (used && used + size > WORD_BYTES)
		tracer_bytes(tracer, 0, WORD_BYTES - used);
}

static void send_packet(struct tracer *tracer, uint64_t value, size_t size)
{
	tracer_fit(tracer, size);
	tracer_bytes(tracer, value, size);
}

void tracer_extended(struct tracer *tracer, unsigned opcode, uint64_t payload, size_t size)
{
	tracer_fit(tracer, 2 + size);
	tracer_bytes(tracer, opcode << 8 | EXTENDED, 2);
	tracer_bytes(tracer, payload, size);
}

static uint64_t cycles_at(const struct tracer *tracer, uint64_t time)
{
	return tracer->ratio_cycles + (time - tracer->ratio_time) * tracer->ratio /
					      (uint64_t)(CORE_RATIO * TICKS_PER_CYCLE);
}

static void send_cyc(struct tracer *tracer, uint64_t time)
{
	if (!tracer->options->cyc || tracer->silent)
		return;
	uint64_t cycles = cycles_at(tracer, time) - tracer->cycles_sent;

	if (!cycles)
		return;
	tracer->cycles_sent += cycles;
	tracer_fit(tracer, 1 + (65 - (size_t)__builtin_clzll(cycles)) / 7);
	tracer_bytes(tracer, (cycles & 31) << 3 | (cycles > 31) << 2 | 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		tracer_bytes(tracer, (cycles & 127) << 1 | (cycles > 127), 1);
}

static enum ip_form pick_ip_form(struct tracer *tracer, uint64_t ip)
{
	uint64_t changed = tracer->needs_whole_ip ? UINT64_MAX : ip ^ tracer->last_ip;
	enum ip_form fitting[5];
	unsigned count = 0;

	if (!(changed >> 16))
		fitting[count++] = IP_LOW_16;
	if (!(changed >> 32))
		fitting[count++] = IP_LOW_32;
	fitting[count++] = IP_SIGNED_48;
	if (!(changed >> 48))
		fitting[count++] = IP_LOW_48;
	fitting[count++] = IP_WHOLE;
	return fitting[tracer->options->any_ip_form ? roll(tracer->dice, 0, count - 1) : 0];
}

void tracer_ip(struct tracer *tracer, enum ip_packet packet, uint64_t ip)
{
	static const uint8_t sizes[] = { 0, 2, 4, 6, 6, 0, 8 };
	enum ip_form form = ip ? pick_ip_form(tracer, ip) : IP_NONE;

	tracer_fit(tracer, 1 + sizes[form]);
	tracer_bytes(tracer, form << 5 | packet, 1);
	tracer_bytes(tracer, ip, sizes[form]);
	if (ip && !tracer->silent) {
		tracer->last_ip = ip;
		tracer->needs_whole_ip = false;
	}
}

/* A CYC in front of a TNT dates the first branch in it. */
void tracer_flush(struct tracer *tracer)
{
	if (!tracer->tnt_bits)
		return;
	uint64_t bits = UINT64_C(1) << tracer->tnt_bits | tracer->tnt;

	send_cyc(tracer, tracer->tnt_time);
	if (tracer->tnt_room == LONG_TNT_BITS)
		tracer_extended(tracer, LONG_TNT, bits, 6);
	else
		tracer_bytes(tracer, bits << 1, 1);
	for (unsigned i = 0; i < tracer->deferred_count; i++)
		tracer_ip(tracer, TIP, tracer->deferred[i]);
	tracer->tnt = tracer->tnt_bits = tracer->deferred_count = 0;
}

static void begin_at(struct tracer *tracer, uint64_t time)
{
	tracer_flush(tracer);
	if (!tracer->options->aligned && one_in(tracer->dice, 32))
		tracer_bytes(tracer, 0, roll(tracer->dice, 1, 7)); /* PAD */
	send_cyc(tracer, time);
}

void tracer_begin(struct tracer *tracer)
{
	begin_at(tracer, tracer->now);
}

void tracer_send_mtcs(struct tracer *tracer)
{
	unsigned shift = mtc_shift(tracer->options);

	for (; tracer->next_mtc <= tracer->now; tracer->next_mtc += TICKS_PER_CTC << shift) {
		if (tracer->options->no_mtc)
			continue;
		begin_at(tracer, tracer->next_mtc);
		send_packet(tracer, tsc_at(tracer->next_mtc) / TSC_PER_CTC >> shift << 8 | MTC, 2);
	}
}

void tracer_exec_mode(struct tracer *tracer, unsigned mode)
{
	tracer->exec_mode = mode;
	send_packet(tracer, mode << 8 | MODE, 2);
}

void tracer_tsx_mode(struct tracer *tracer, enum tsx_mode mode)
{
	tracer->in_transaction = mode == TSX_INSIDE;
	send_packet(tracer, (0x20 | mode) << 8 | MODE, 2);
}

void tracer_pip(struct tracer *tracer)
{
	tracer_extended(tracer, PIP, tracer->cr3 >> 5 << 1 | tracer->in_guest, 6);
}

void tracer_vmcs(struct tracer *tracer)
{
	tracer_extended(tracer, VMCS, tracer->vmcs >> 12, 5);
}

void tracer_time(struct tracer *tracer)
{
	uint64_t tsc = tsc_at(tracer->now);

	if (!tracer->options->no_tsc)
		send_packet(tracer, tsc << 8 | TSC, 8);
	if (!tracer->options->no_mtc)
		tracer_extended(tracer, TMA, tsc % TSC_PER_CTC << 24 | (tsc / TSC_PER_CTC & 0xffff),
				5);
	tracer_extended(tracer, CBR, tracer->ratio, 2);
}

void tracer_set_ratio(struct tracer *tracer, unsigned ratio)
{
	tracer_begin(tracer);
	tracer->ratio_cycles = cycles_at(tracer, tracer->now);
	tracer->ratio_time = tracer->now;
	tracer->ratio = ratio;
	tracer_extended(tracer, CBR, ratio, 2);
}

void tracer_psb(struct tracer *tracer, uint64_t ip)
{
	tracer_flush(tracer);
	tracer_fit(tracer, WORD_BYTES);
	tracer->psb_offset = tracer_offset(tracer);
	/* perf 6.1 expands the FUP of a PSB+ with the last IP from before it. */
	tracer->needs_whole_ip = ip && tracer->last_ip >> 32;
	tracer->last_ip = 0;
	tracer->return_count = 0;
	tracer_bytes(tracer, UINT64_C(0x8202820282028202), 8);
	tracer_bytes(tracer, UINT64_C(0x8202820282028202), 8);
	send_cyc(tracer, tracer->now);
	tracer_time(tracer);
	if (ip && tracer->options->kernel)
		tracer_pip(tracer);
	if (ip && tracer->vmcs)
		tracer_vmcs(tracer);
	if (ip && !tracer->options->no_branch) {
		tracer_exec_mode(tracer, tracer->exec_mode);
		if (tracer->options->transactions)
			tracer_tsx_mode(tracer, tracer->in_transaction ? TSX_INSIDE : TSX_OUTSIDE);
		tracer_ip(tracer, FUP, ip);
	} else {
		tracer->exec_mode = 0; /* a decoder that starts here has yet to learn it */
	}
	tracer_extended(tracer, PSBEND, 0, 0);
}

void tracer_start(struct tracer *tracer, uint64_t now)
{
	uint64_t period = TICKS_PER_CTC << mtc_shift(tracer->options);

	tracer->now = now;
	tracer->silent = false;
	tracer->cycles_sent = cycles_at(tracer, now);
	tracer->next_mtc = (now / period + 1) * period;
	tracer->return_count = 0;
	tracer->exec_mode = 0;
}

void tracer_cond(struct tracer *tracer, bool taken)
{
	if (!tracer->tnt_bits) {
		bool is_long = tracer->options->long_tnt && !one_in(tracer->dice, 4);

		tracer->tnt_time = tracer->now;
		tracer->tnt_room = is_long ? LONG_TNT_BITS : SHORT_TNT_BITS;
	}
	tracer->tnt = tracer->tnt << 1 | taken;
	if (++tracer->tnt_bits == tracer->tnt_room)
		tracer_flush(tracer);
}

void tracer_indirect(struct tracer *tracer, uint64_t target)
{
	if (tracer->options->deferred_tip && tracer->tnt_bits &&
	    tracer->deferred_count < MAX_DEFERRED_TIPS) {
		tracer->deferred[tracer->deferred_count++] = target;
		return;
	}
	tracer_begin(tracer);
	tracer_ip(tracer, TIP, target);
}

void tracer_call(struct tracer *tracer, uint64_t return_ip)
{
	tracer->returns[++tracer->return_top % RETURN_STACK_DEPTH] = return_ip;
	if (tracer->return_count < RETURN_STACK_DEPTH)
		tracer->return_count++;
}

void tracer_return(struct tracer *tracer, uint64_t target)
{
	bool expected = false;

	if (tracer->return_count) {
		tracer->return_count--;
		expected = tracer->returns[tracer->return_top-- % RETURN_STACK_DEPTH] == target;
	}
	if (expected && !tracer->options->noretcomp) {
		tracer_cond(tracer, true);
		return;
	}
	/* Forgetting all after a mismatch suits decoders that pop here and those that do not. */
	if (!tracer->options->exact_returns)
		tracer->return_count = 0;
	/* This TIP is never deferred, or the return would look compressed. */
	tracer_begin(tracer);
	tracer_ip(tracer, TIP, target);
}

void tracer_overflow(struct tracer *tracer, uint64_t ip)
{
	tracer->silent = false;
	tracer->return_count = 0;
	tracer->needs_whole_ip = true;
	send_cyc(tracer, tracer->now);
	tracer_extended(tracer, OVF, 0, 0);
	if (ip)
		tracer_ip(tracer, FUP, ip);
}
