#include "pt/packet/attribution.h"

/* Fewer than the 256 after which an MTC's 8 bits repeat. */
enum { MOST_PASSED_PERIODS = 255 };
/* Switch records come in pairs, and in a CPU-wide recording the idle task has its own. */
enum { MOST_SKIPPED_SWITCHES = 4 };
enum { ROUNDING_NANOSECONDS = 4 };
enum { MOST_TRIED_TASKS = 64 };

/* Something traced is running, so a time between two tasks belongs to the later one. */
static const struct pdx_task *running_task(const struct pdx_machine *machine, int32_t cpu,
					   uint64_t ip, uint64_t time, uint64_t *until)
{
	const struct pdx_task *task = pdx_machine_task_on_cpu(machine, cpu, time, until);

	for (unsigned skipped = 0; skipped < MOST_SKIPPED_SWITCHES && *until != UINT64_MAX;
	     skipped++) {
		if (task->tid != PDX_NO_ID && (task->tid != 0 || pdx_pt_in_kernel(ip)))
			break;
		task = pdx_machine_task_on_cpu(machine, cpu, *until, until);
	}
	return task;
}

/* Without times, the address must tell: take the thread's last program that has code there. */
static const struct pdx_task *task_by_address(const struct pdx_machine *machine, int32_t tid,
					      uint64_t ip, uint64_t *until)
{
	const struct pdx_task *found = pdx_machine_task(machine, tid, PDX_NO_TIME, until);
	struct pdx_mapping mapping;

	if (pdx_machine_mapping(machine, found, ip, PDX_NO_TIME, &mapping))
		return found;
	for (uint64_t moment = 0, tried = 0; moment != UINT64_MAX && tried < MOST_TRIED_TASKS;
	     tried++) {
		const struct pdx_task *task = pdx_machine_task(machine, tid, moment, &moment);

		if (pdx_machine_mapping(machine, task, ip, PDX_NO_TIME, &mapping))
			found = task;
	}
	return found;
}

const struct pdx_task *pdx_pt_task_at(const struct pdx_machine *machine,
				      const struct pdx_pt_config *config,
				      const struct pdx_pt_stream *stream,
				      const struct pdx_pt_chunk *chunk, uint64_t ip, uint64_t time,
				      uint64_t *until)
{
	bool on_cpu = stream->cpu != PDX_NO_ID;

	if (on_cpu && time != PDX_NO_TIME && config->switch_records)
		return running_task(machine, stream->cpu, ip, time, until);
	if (chunk->sample_tid != PDX_NO_ID)
		return pdx_machine_task(machine, chunk->sample_tid,
					time == PDX_NO_TIME ? chunk->sample_time : time, until);
	if (on_cpu && (stream->tid == PDX_NO_ID || time != PDX_NO_TIME))
		return running_task(machine, stream->cpu, ip, time, until);
	return time == PDX_NO_TIME ? task_by_address(machine, stream->tid, ip, until)
				   : pdx_machine_task(machine, stream->tid, time, until);
}

/* When the thread first had code at ip after `time`, perhaps past an exec. PDX_NO_TIME if never. */
static uint64_t first_mapped(const struct pdx_machine *machine, int32_t tid, uint64_t ip,
			     uint64_t time)
{
	uint64_t first = PDX_NO_TIME, until;

	for (unsigned tried = 0; tried < MOST_TRIED_TASKS && time != UINT64_MAX; tried++) {
		const struct pdx_task *task = pdx_machine_task(machine, tid, time, &until);
		struct pdx_mapping mapping;

		/* Mappings are only ever replaced, so each leads back to the one before. */
		for (uint64_t probe = until == UINT64_MAX ? PDX_NO_TIME : until - 1;
		     first > time && pdx_machine_mapping(machine, task, ip, probe, &mapping);
		     probe = first - 1)
			first = PDX_MAX(PDX_MIN(mapping.since, probe), time);
		if (first != PDX_NO_TIME)
			break;
		time = until;
	}
	return first;
}

/* PDX_NO_TIME if no PSB+ with a time follows. */
static uint64_t time_of_next_psb(struct pdx_pt_clock clock, struct pdx_pt_scanner ahead)
{
	struct pdx_pt_packet packet;

	pdx_pt_skip_to_psb(&ahead);
	do
		pdx_pt_scan(&ahead, &packet);
	while (packet.kind != PDX_PT_TSC && packet.kind != PDX_PT_PSBEND &&
	       packet.kind < PDX_PT_BAD);
	if (packet.kind != PDX_PT_TSC)
		return PDX_NO_TIME;
	pdx_pt_clock_take(&clock, &packet, &ahead);
	return pdx_pt_nanoseconds(clock.config, clock.tsc);
}

bool pdx_pt_await_mapping(const struct pdx_machine *machine, const struct pdx_pt_clock *clock,
			  const struct pdx_pt_scanner *scanner, const struct pdx_task *task,
			  uint64_t ip, uint64_t *time)
{
	if (clock->config->mtc || *time == PDX_NO_TIME)
		return false;

	uint64_t mapped = first_mapped(machine, task->tid, ip, *time);

	if (mapped == PDX_NO_TIME || mapped > time_of_next_psb(*clock, *scanner))
		return false;
	*time = mapped;
	return true;
}

struct pdx_pt_attribution pdx_pt_attribution(const struct pdx_machine *machine,
					     const struct pdx_pt_config *config,
					     const struct pdx_pt_stream *stream)
{
	return (struct pdx_pt_attribution){ .machine = machine,
					    .stream = stream,
					    .clock = pdx_pt_clock(config),
					    .deadline = UINT64_MAX };
}

uint64_t pdx_pt_attribution_time(const struct pdx_pt_attribution *attribution)
{
	const struct pdx_pt_clock *clock = &attribution->clock;

	if (!clock->config->timed || !clock->tsc)
		return PDX_NO_TIME;
	return PDX_MAX(pdx_pt_nanoseconds(clock->config, clock->tsc), attribution->earliest);
}

void pdx_pt_attribution_take(struct pdx_pt_attribution *attribution,
			     const struct pdx_pt_packet *packet,
			     const struct pdx_pt_scanner *scanner)
{
	struct pdx_pt_clock *clock = &attribution->clock;

	/* Branches, modes and padding tell no time. */
	if (packet->kind < PDX_PT_TSC || !clock->config->timed)
		return;

	struct pdx_pt_scanner blind = { .chunk = scanner->chunk, .last_chunk = scanner->chunk };

	/*
	 * Count cycles from every MTC, at the nominal rate. That is close enough to tell threads
	 * apart, and spares the clock its look ahead.
	 */
	clock->after_cyc = clock->config->cyc;
	if (pdx_pt_clock_take(clock, packet, &blind))
		attribution->overdue |=
			pdx_pt_passes_deadline(clock, packet, attribution->deadline);
}

void pdx_pt_attribution_find_task(struct pdx_pt_attribution *attribution,
				  const struct pdx_pt_chunk *chunk, uint64_t ip)
{
	const struct pdx_machine *machine = attribution->machine;
	const struct pdx_pt_stream *stream = attribution->stream;
	uint64_t time = pdx_pt_attribution_time(attribution), until;

	attribution->task = pdx_pt_task_at(machine, attribution->clock.config, stream, chunk, ip,
					   time, &attribution->deadline);
	attribution->by_address =
		time == PDX_NO_TIME && stream->tid != PDX_NO_ID &&
		attribution->task != pdx_machine_task(machine, stream->tid, PDX_NO_TIME, &until);
	attribution->overdue = false;
}

struct pdx_pt_passed_time pdx_pt_allowance(const struct pdx_pt_clock *clock, uint64_t time,
					   uint64_t deadline)
{
	struct pdx_pt_passed_time passed = { .mtc = (uint8_t)clock->crystal.mtc };

	if (time == PDX_NO_TIME || !clock->crystal.tied) {
		passed.periods_left = INT32_MAX;
	} else if (!clock->crystal.guess_mtc && time < deadline) {
		double periods =
			(double)(deadline - time) / pdx_pt_period_length(clock->config) - 1;

		passed.periods_left =
			periods < MOST_PASSED_PERIODS ? (int)periods : MOST_PASSED_PERIODS;
	}
	return passed;
}

void pdx_pt_attribution_catch_up(struct pdx_pt_attribution *attribution,
				 const struct pdx_pt_passed_time *passed,
				 const struct pdx_pt_scanner *scanner)
{
	struct pdx_pt_packet mtc = { .kind = PDX_PT_MTC, .payload = passed->mtc };
	struct pdx_pt_packet cyc = { .kind = PDX_PT_CYC, .payload = passed->cycles };

	if (passed->mtc_passed)
		pdx_pt_attribution_take(attribution, &mtc, scanner);
	if (passed->cycles)
		pdx_pt_attribution_take(attribution, &cyc, scanner);
}

uint64_t pdx_pt_cycles_of_task(const struct pdx_pt_attribution *attribution,
			       const struct pdx_pt_passed_time *allowance)
{
	const struct pdx_pt_clock *clock = &attribution->clock;
	uint64_t time = pdx_pt_attribution_time(attribution);

	if (time == PDX_NO_TIME)
		return attribution->by_address ? 0 : UINT64_MAX;
	if (time >= attribution->deadline)
		return 0;

	double spare = (double)(attribution->deadline - time) - ROUNDING_NANOSECONDS;
	double cycle = pdx_pt_cycle_length(clock);

	if (clock->crystal.tied)
		spare -= allowance->periods_left * pdx_pt_period_length(clock->config);
	if (spare <= 0)
		return 0;
	return spare < cycle * 0x1p63 ? (uint64_t)(spare / cycle) : UINT64_MAX;
}
