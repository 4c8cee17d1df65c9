#include <stdlib.h>
#include <string.h>

#include "support/ptsynth/world.h"

/* A decoder sees these if it has the trace from the PSB before them on. */
struct waiting_step {
	struct synth_step step;
	struct tally *tally;
	uint32_t index;
	uint64_t psb_offset;
};

struct waiting_event {
	struct synth_event event;
	uint64_t psb_offset;
};

static struct tally *find_tally(struct world *world, struct task *task, struct mapping *mapping)
{
	struct tally *tally = task->tallies;

	while (tally && (tally->mapping != mapping || tally->comm != task->comm))
		tally = tally->next;
	if (tally)
		return tally;
	tally = pool_new(world->pool, 1, struct tally);
	*tally = (struct tally){ task->tallies, task, mapping, task->comm, { 0 } };
	return task->tallies = tally;
}

static inline void count(struct tally *tally, uint32_t index, const struct synth_step *step)
{
	struct synth_thread *thread = &tally->task->truth;

	if (index >= ITEM_COUNT(tally->counts, uint64_t))
		blob_add(&tally->counts, NULL, (index + 1) * sizeof(uint64_t) - tally->counts.size);
	ITEMS(tally->counts, uint64_t)[index]++;
	thread->instructions++;
	thread->digest = synth_digest(thread->digest, step->ip);
	thread->syscalls += step->kind == SYNTH_SYSCALL;
	thread->taken += step->taken && step->kind != SYNTH_SYSCALL;
}

void truth_step(struct world *world, struct task *task, struct place here, uint64_t next)
{
	const struct insn *insn = here.insn;
	struct unit *unit = task->unit;
	struct synth_step step = { .ip = ip_of(here), .kind = insn->kind };

	step.taken = insn->kind == SYNTH_COND
			     ? next != step.ip + insn->size
			     : insn->kind > SYNTH_COND && insn->kind < SYNTH_XBEGIN;
	if (!task->tally || task->tally->mapping != here.mapping)
		task->tally = find_tally(world, task, here.mapping);
	if (!saves_windows(world->options)) {
		count(task->tally, insn->index, &step);
		if (!world->options->sequence)
			return;
	}
	step.next = next;
	step.time = perf_time_at(task->now);
	step.pid = task->truth.pid;
	step.tid = task->truth.tid;
	step.cpu = unit->cpu;
	step.buffer = unit->index;
	step.size = insn->size;
	step.in_transaction = unit->tracer.in_transaction;
	step.in_guest = here.mapping == &world->guest;
	struct waiting_step waiting = { step, task->tally, insn->index, unit->tracer.psb_offset };

	if (saves_windows(world->options))
		blob_add(&unit->steps, &waiting, sizeof(waiting));
	else
		blob_add(&world->steps, &step, sizeof(step));
}

void truth_event(struct world *world, struct task *task, enum synth_event_kind kind, uint64_t ip,
		 uint64_t value, uint64_t detail)
{
	struct unit *unit = task->unit;
	struct waiting_event waiting = {
		{ kind, task->truth.tid, unit->cpu, perf_time_at(task->now), ip, value, detail },
		unit->tracer.psb_offset,
	};
	bool is_packet = kind != SYNTH_EVENT_SAMPLE;

	if (is_packet && unit->tracer.silent)
		return;
	if (is_packet && saves_windows(world->options))
		blob_add(&unit->events, &waiting, sizeof(waiting));
	else
		blob_add(&world->events, &waiting.event, sizeof(waiting.event));
}

void truth_window(struct world *world, struct unit *unit, uint64_t offset)
{
	for (size_t i = 0; i < ITEM_COUNT(unit->steps, struct waiting_step); i++) {
		const struct waiting_step *waiting = &ITEMS(unit->steps, struct waiting_step)[i];

		if (waiting->psb_offset < offset) {
			waiting->tally->task->truth.lost++;
			continue;
		}
		count(waiting->tally, waiting->index, &waiting->step);
		blob_add(&world->steps, &waiting->step, sizeof(waiting->step));
	}
	for (size_t i = 0; i < ITEM_COUNT(unit->events, struct waiting_event); i++) {
		const struct waiting_event *waiting = &ITEMS(unit->events, struct waiting_event)[i];

		if (waiting->psb_offset >= offset)
			blob_add(&world->events, &waiting->event, sizeof(waiting->event));
	}
	blob_free(&unit->steps);
	blob_free(&unit->events);
}

static int order(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_counts(const void *left, const void *right)
{
	const struct synth_count *a = left, *b = right;
	int result = a->pid != b->pid ? order(a->pid, b->pid) : order(a->tid, b->tid);

	result = result ? result : strcmp(a->dso, b->dso);
	result = result ? result : order(a->address, b->address);
	result = result ? result : strcmp(a->comm, b->comm);
	return result ? result : order(a->ip, b->ip);
}

struct timed {
	uint64_t time, index;
};

static int compare_timed(const void *left, const void *right)
{
	const struct timed *a = left, *b = right;

	return a->time != b->time ? order(a->time, b->time) : order(a->index, b->index);
}

/* Empties `items` into a stably sorted array that the pool owns. */
static void *sort_by_time(struct world *world, struct blob *items, size_t size, size_t time_offset)
{
	size_t length = items->size / size;
	struct timed *keys = must_allocate(length, sizeof(*keys));
	uint8_t *sorted = pool_keep(world->pool, must_allocate(length, size));

	for (size_t i = 0; i < length; i++) {
		memcpy(&keys[i].time, items->data + i * size + time_offset, sizeof(uint64_t));
		keys[i].index = i;
	}
	qsort(keys, length, sizeof(*keys), compare_timed);
	for (size_t i = 0; i < length; i++)
		memcpy(sorted + i * size, items->data + keys[i].index * size, size);
	free(keys);
	blob_free(items);
	return sorted;
}

static void add_counts(struct blob *rows, struct tally *tally, uint64_t copies)
{
	const struct image *image = tally->mapping->image;

	for (uint64_t offset = 0; offset < image->size; offset++) {
		const struct insn *insn = image->at[offset];

		if (!insn || insn->index >= ITEM_COUNT(tally->counts, uint64_t))
			continue;
		struct synth_count row = {
			.pid = tally->task->truth.pid,
			.tid = tally->task->truth.tid,
			.comm = tally->comm,
			.dso = image->path,
			.ip = insn->address + tally->mapping->bias,
			.address = insn->address,
			.count = ITEMS(tally->counts, uint64_t)[insn->index] * copies,
		};

		if (row.count)
			blob_add(rows, &row, sizeof(row));
	}
	blob_free(&tally->counts);
}

/* Generations of anonymous code share their name and addresses, and so their rows. */
static void set_counts(struct world *world, struct blob *rows)
{
	struct synth_capture *capture = world->capture;
	struct synth_count *counts = pool_keep(world->pool, rows->data);
	size_t length = ITEM_COUNT(*rows, struct synth_count), kept = 0;

	if (length)
		qsort(counts, length, sizeof(*counts), compare_counts);
	for (size_t i = 0; i < length; i++) {
		capture->instructions += counts[i].count;
		if (kept && !compare_counts(&counts[kept - 1], &counts[i]))
			counts[kept - 1].count += counts[i].count;
		else
			counts[kept++] = counts[i];
	}
	capture->counts = counts;
	capture->count_count = kept;
}

/* Threads are numbered without gaps. */
static struct synth_thread *thread_of(struct synth_capture *capture, int tid)
{
	return &capture->threads[tid - SYNTH_FIRST_PID];
}

/* Windows on different CPUs are settled in another order than they ran in. */
static void redo_digests(struct synth_capture *capture)
{
	for (size_t i = 0; i < capture->thread_count; i++)
		capture->threads[i].digest = SYNTH_DIGEST_START;
	for (size_t i = 0; i < capture->step_count; i++) {
		struct synth_thread *thread = thread_of(capture, capture->steps[i].tid);

		thread->digest = synth_digest(thread->digest, capture->steps[i].ip);
	}
}

static struct synth_thread repeated(struct synth_thread thread, uint64_t copies)
{
	if (copies > 1)
		thread.digest = 0;
	thread.instructions *= copies;
	thread.taken *= copies;
	thread.syscalls *= copies;
	thread.interrupts *= copies;
	thread.overflows *= copies;
	thread.lost *= copies;
	return thread;
}

void truth_finish(struct world *world)
{
	struct synth_capture *capture = world->capture;
	uint64_t copies = world->options->repeat ? world->options->repeat : 1;
	struct blob rows = { 0 };

	for (unsigned i = 0; i < world->unit_count; i++)
		truth_window(world, &world->units[i], UINT64_MAX);
	capture->thread_count = ITEM_COUNT(world->tasks, struct task *);
	capture->threads = pool_new(world->pool, capture->thread_count, struct synth_thread);
	for (size_t i = 0; i < capture->thread_count; i++) {
		struct task *task = ITEMS(world->tasks, struct task *)[i];

		*thread_of(capture, task->truth.tid) = repeated(task->truth, copies);
		for (struct tally *tally = task->tallies; tally; tally = tally->next)
			add_counts(&rows, tally, copies);
	}
	for (unsigned i = 0; i < world->unit_count; i++)
		if (world->units[i].idle)
			add_counts(&rows, world->units[i].idle->tallies, copies);
	set_counts(world, &rows);
	capture->step_count = ITEM_COUNT(world->steps, struct synth_step);
	capture->steps = sort_by_time(world, &world->steps, sizeof(struct synth_step),
				      offsetof(struct synth_step, time));
	capture->event_count = ITEM_COUNT(world->events, struct synth_event);
	capture->events = sort_by_time(world, &world->events, sizeof(struct synth_event),
				       offsetof(struct synth_event, time));
	for (size_t i = 0; i < capture->event_count; i++)
		capture->events_of_kind[capture->events[i].kind]++;
	if (saves_windows(world->options))
		redo_digests(capture);
}
