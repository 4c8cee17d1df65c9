/* The last branch records of a thread, and the counter whose overflow samples them. */
#include <string.h>

#include "support/ptsynth/world.h"

enum { MISPREDICTED = 1, PREDICTED = 2, CYCLES_SHIFT = 4 };

/* Records of user code hold nothing of a system call. */
static bool is_branch(enum synth_kind kind)
{
	return (kind >= SYNTH_COND && kind <= SYNTH_RETURN) || kind == SYNTH_FAR_CALL ||
	       kind == SYNTH_FAR_RETURN;
}

static void add_record(struct branch_log *log, uint64_t from, uint64_t to, bool missed)
{
	uint64_t cycles = log->cycles - log->cycles_at_record;

	memmove(log->records + 1, log->records, sizeof(log->records) - sizeof(*log->records));
	log->records[0][0] = from;
	log->records[0][1] = to;
	log->records[0][2] = (missed ? MISPREDICTED : PREDICTED) |
			     (cycles < UINT16_MAX ? cycles : UINT16_MAX) << CYCLES_SHIFT;
	log->count += log->count < BRANCH_RECORDS;
	log->cycles_at_record = log->cycles;
}

void branch_records_retire(struct world *world, struct task *task, struct place here,
			   struct place next, struct cost cost)
{
	const struct synth_options *options = world->options;
	struct branch_log *log = &task->branches;
	enum synth_kind kind = here.insn->kind;

	log->ticks += cost.ticks;
	log->cycles = log->ticks / TICKS_PER_CYCLE;
	log->branches += is_branch(kind);
	if (is_branch(kind) && (kind != SYNTH_COND || ip_of(next) != ip_of(here) + here.insn->size))
		add_record(log, ip_of(here), ip_of(next), cost.missed);

	uint64_t counted = options->by_cycles ? log->cycles : log->branches;

	for (; counted - log->sampled >= options->branch_period;
	     log->sampled += options->branch_period)
		recorder_branch_sample(world, task, ip_of(next.insn ? next : here),
				       (struct perf_words){ *log->records, 3 * log->count });
}
