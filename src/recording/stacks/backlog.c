#include "recording/stacks/backlog.h"

#include "recording/stacks/reader.h"

/* Their stacks still fit the processor's cache, and their bytes what a capture keeps in memory. */
enum { MOST_HELD_RECORDS = 512, MOST_HELD_BYTES = 16 << 20, RECORDS_PER_JOB = 16 };
enum { MOST_WORKERS = MOST_HELD_RECORDS / RECORDS_PER_JOB };

/* A record's body and the parts of a sample, of which a joined chain can be twice as long. */
enum { LARGEST_COPY = 5 << 16 };

struct held_record {
	struct pdx_record record;
	const struct pdx_task *task;
	struct pdx_sample_stack stack;
};

struct pdx_backlog {
	const struct pdx_recording *recording;
	struct pdx_rule_store *rules;
	unsigned threads;
	size_t dsos_seen;
	struct pdx_stack_reader *readers[MOST_WORKERS];

	size_t count, size;
	uint8_t *copies; /* of the records that would not last; NULL until there is one */
	struct held_record held[MOST_HELD_RECORDS];
};

struct pdx_backlog *pdx_backlog_new(const struct pdx_recording *recording,
				    struct pdx_rule_store *rules, unsigned threads)
{
	struct pdx_backlog *backlog = calloc(1, sizeof(*backlog));

	if (!backlog)
		return NULL;
	backlog->recording = recording;
	backlog->rules = rules;
	backlog->threads = PDX_MIN(threads, MOST_WORKERS);
	return backlog;
}

void pdx_backlog_free(struct pdx_backlog *backlog)
{
	if (!backlog)
		return;
	for (size_t i = 0; i < MOST_WORKERS; i++)
		pdx_stack_reader_free(backlog->readers[i]);
	for (size_t i = 0; i < MOST_HELD_RECORDS; i++)
		free(backlog->held[i].stack.frames.items);
	free(backlog->copies);
	free(backlog);
}

static void keep(struct pdx_backlog *backlog, struct pdx_cursor *bytes, bool lasting)
{
	if (!lasting && bytes->left)
		bytes->next = memcpy(backlog->copies + backlog->size, bytes->next, bytes->left);
	backlog->size += bytes->left;
}

bool pdx_backlog_add(struct pdx_backlog *backlog, const struct pdx_record *record,
		     const struct pdx_task *task)
{
	struct held_record *held = &backlog->held[backlog->count];

	if (!record->lasting && !backlog->copies &&
	    !(backlog->copies = malloc(MOST_HELD_BYTES + LARGEST_COPY)))
		return false;
	backlog->count++;
	held->task = task;
	held->record = *record;
	held->record.payload = (struct pdx_cursor){ 0 };
	keep(backlog, &held->record.body, record->lasting);
	keep(backlog, &held->record.parts.callchain, record->lasting);
	keep(backlog, &held->record.parts.raw, record->lasting);
	keep(backlog, &held->record.parts.aux, record->lasting);
	return true;
}

bool pdx_backlog_is_full(const struct pdx_backlog *backlog)
{
	return backlog->count == MOST_HELD_RECORDS || backlog->size >= MOST_HELD_BYTES;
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
	size_t end = PDX_MIN((job + 1) * RECORDS_PER_JOB, backlog->count);

	if (!*reader && !(*reader = pdx_stack_reader_new(backlog->recording, backlog->rules)))
		return pdx_fail_memory(err);
	for (size_t i = job * RECORDS_PER_JOB; i < end; i++) {
		struct held_record *held = &backlog->held[i];

		if (i + 1 < end && held[1].task)
			prefetch(&held[1].record.body);
		if (held->task && !pdx_stack_read(*reader, &held->stack, &held->record, held->task))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

/*
 * Versions of JIT code share a name, so results order them as they were hit. One thread fixes that.
 */
static void heed_jit_code(struct pdx_backlog *backlog)
{
	const struct pdx_machine *machine = backlog->recording->machine;

	while (backlog->dsos_seen < pdx_machine_dso_count(machine))
		if (pdx_machine_dso_at(machine, backlog->dsos_seen++)->kind == PDX_DSO_ANONYMOUS)
			backlog->threads = 1;
}

enum pdx_status pdx_backlog_drain(struct pdx_backlog *backlog, pdx_held_record_fn *take,
				  void *context, struct pdx_error *err)
{
	heed_jit_code(backlog);
	PDX_TRY(pdx_pool_run(backlog->threads,
			     (backlog->count + RECORDS_PER_JOB - 1) / RECORDS_PER_JOB, read_stacks,
			     backlog, err));
	for (size_t i = 0; i < backlog->count; i++) {
		const struct held_record *held = &backlog->held[i];

		PDX_TRY(take(context, &held->record, held->task ? &held->stack : NULL, err));
	}
	backlog->count = backlog->size = 0;
	return PDX_OK;
}
