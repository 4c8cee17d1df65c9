#include "recording/stacks/backlog.h"

#include "recording/background.h"
#include "recording/stacks/reader.h"

/* Their stacks still fit the processor's cache, and their bytes what a capture keeps in memory. */
enum { MOST_HELD_RECORDS = 512, MOST_HELD_BYTES = 8 << 20, RECORDS_PER_JOB = 16 };
enum { MOST_WORKERS = MOST_HELD_RECORDS / RECORDS_PER_JOB };

/* A record's body and the parts of a sample, of which a joined chain can be twice as long. */
enum { LARGEST_COPY = 5 << 16 };

struct batch {
	size_t count, size;
	uint8_t *copies; /* of the records that would not last; NULL until there is one */
	struct pdx_held_record held[MOST_HELD_RECORDS];
};

struct pdx_backlog {
	const struct pdx_recording *recording;
	struct pdx_rule_store *rules;
	struct pdx_backlog_taker taker;
	struct pdx_background *background;
	struct pdx_stack_reader *readers[MOST_WORKERS];
	struct batch *filling, *unwinding, batches[2];
};

struct pdx_backlog *pdx_backlog_new(const struct pdx_recording *recording,
				    struct pdx_rule_store *rules, unsigned threads,
				    struct pdx_backlog_taker taker)
{
	struct pdx_backlog *backlog = calloc(1, sizeof(*backlog));

	if (!backlog || !(backlog->background = pdx_background_new(
				  recording->machine, PDX_MIN(threads, MOST_WORKERS)))) {
		free(backlog);
		return NULL;
	}
	backlog->recording = recording;
	backlog->rules = rules;
	backlog->taker = taker;
	backlog->filling = &backlog->batches[0];
	backlog->unwinding = &backlog->batches[1];
	return backlog;
}

static void batch_fini(struct batch *batch)
{
	for (size_t i = 0; i < MOST_HELD_RECORDS; i++)
		free(batch->held[i].stack.frames.items);
	free(batch->copies);
}

void pdx_backlog_free(struct pdx_backlog *backlog)
{
	if (!backlog)
		return;
	pdx_background_free(backlog->background);
	for (size_t i = 0; i < MOST_WORKERS; i++)
		pdx_stack_reader_free(backlog->readers[i]);
	batch_fini(backlog->filling);
	batch_fini(backlog->unwinding);
	free(backlog);
}

static void keep(struct batch *batch, struct pdx_cursor *bytes, bool lasting)
{
	if (!lasting && bytes->left)
		bytes->next = memcpy(batch->copies + batch->size, bytes->next, bytes->left);
	batch->size += bytes->left;
}

/* False if memory ran out. */
static bool hold(struct batch *batch, const struct pdx_record *record, uint64_t number)
{
	struct pdx_held_record *held = &batch->held[batch->count];

	if (!record->lasting && !batch->copies &&
	    !(batch->copies = malloc(MOST_HELD_BYTES + LARGEST_COPY)))
		return false;
	batch->count++;
	held->number = number;
	held->record = *record;
	held->record.payload = (struct pdx_cursor){ 0 };
	keep(batch, &held->record.body, record->lasting);
	keep(batch, &held->record.parts.callchain, record->lasting);
	keep(batch, &held->record.parts.raw, record->lasting);
	keep(batch, &held->record.parts.aux, record->lasting);
	return true;
}

static bool needs_stack(const struct pdx_held_record *held)
{
	return held->task && held->record.type == PERF_RECORD_SAMPLE;
}

/* Unwinding goes from one cache miss to the next, unless the young part of the dump is at hand. */
static void prefetch(const struct pdx_cursor *body)
{
	enum { LINE = 64, USUAL_DEPTH = 2560 };

	for (size_t at = 0; at < PDX_MIN(body->left, USUAL_DEPTH); at += LINE)
		__builtin_prefetch(body->next + at, 0, 2);
	__builtin_prefetch(body->next + body->left - 1, 0, 2);
}

static enum pdx_status read_stacks(void *context, unsigned worker, size_t job,
				   struct pdx_error *err)
{
	struct pdx_backlog *backlog = context;
	struct pdx_stack_reader **reader = &backlog->readers[worker];
	size_t end = PDX_MIN((job + 1) * RECORDS_PER_JOB, backlog->unwinding->count);

	if (!*reader && !(*reader = pdx_stack_reader_new(backlog->recording, backlog->rules)))
		return pdx_fail_memory(err);
	for (size_t i = job * RECORDS_PER_JOB; i < end; i++) {
		struct pdx_held_record *held = &backlog->unwinding->held[i];

		if (i + 1 < end && needs_stack(held + 1))
			prefetch(&held[1].record.body);
		if (needs_stack(held) &&
		    !pdx_stack_read(*reader, &held->stack, &held->record, held->task))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static enum pdx_status give_out(struct pdx_backlog *backlog, struct pdx_error *err)
{
	struct batch *batch = backlog->filling;

	for (size_t i = 0; i < batch->count; i++)
		PDX_TRY(backlog->taker.take(backlog->taker.context, &batch->held[i], err));
	batch->count = batch->size = 0;
	return PDX_OK;
}

/* Starts to unwind the batch that was being filled, and empties the other. */
static enum pdx_status advance(struct pdx_backlog *backlog, struct pdx_error *err)
{
	struct batch *full = backlog->filling;
	size_t jobs = (full->count + RECORDS_PER_JOB - 1) / RECORDS_PER_JOB;

	PDX_TRY(pdx_background_finish(backlog->background, err));
	for (size_t i = 0; i < full->count; i++)
		PDX_TRY(backlog->taker.admit(backlog->taker.context, &full->held[i], err));
	backlog->filling = backlog->unwinding;
	backlog->unwinding = full;
	if (backlog->taker.alone)
		PDX_TRY(give_out(backlog, err));
	pdx_background_start(backlog->background, jobs, read_stacks, backlog);
	return give_out(backlog, err);
}

enum pdx_status pdx_backlog_add(struct pdx_backlog *backlog, const struct pdx_record *record,
				uint64_t number, struct pdx_error *err)
{
	struct batch *batch = backlog->filling;

	if (!hold(batch, record, number))
		return pdx_fail_memory(err);
	return batch->count == MOST_HELD_RECORDS || batch->size >= MOST_HELD_BYTES
		       ? advance(backlog, err)
		       : PDX_OK;
}

enum pdx_status pdx_backlog_drain(struct pdx_backlog *backlog, struct pdx_error *err)
{
	PDX_TRY(advance(backlog, err));
	PDX_TRY(advance(backlog, err));
	return pdx_background_finish(backlog->background, err);
}
