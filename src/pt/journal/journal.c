/* The reader and its scribes. Pages are written, and opened, in the order of the plan. */
#include "pt/journal/journal.h"

#include "pt/journal/plan.h"

/* A scribe's tables cost milliseconds and megabytes, which this much trace repays. */
enum { BYTES_PER_SCRIBE = 1 << 20 };
/* Further scribes would only wait for the reader. */
enum { MOST_THREADS = 6 };
enum { PAGES_AHEAD_PER_THREAD = 4, PAGES_AHEAD = PAGES_AHEAD_PER_THREAD * MOST_THREADS };

struct open_page {
	struct pdx_pt_page page;
	size_t number; /* in the plan */
	size_t next;   /* the stretch to give */
	uint64_t time; /* at which to give it */
};

struct journal {
	const struct pdx_pt_journal_request *request;
	struct pdx_pt_plan plan;
	struct pdx_pt_scribe *scribes[MOST_THREADS];
	struct pdx_shared_blocks *shared_blocks; /* NULL for one scribe */
	size_t window;				 /* pages that may be begun and not yet opened */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t begun, opened;
	struct {
		struct pdx_pt_page page;
		bool written;
	} ahead[PAGES_AHEAD];
	bool stopped;

	PDX_VEC(struct open_page) open; /* a heap, the earliest first; only the reader's */
	struct pdx_pt_page spare;
};

static void free_page(struct pdx_pt_page *page)
{
	pdx_vec_fini(&page->words);
	pdx_vec_fini(&page->stretches);
}

static bool precedes(const struct open_page *a, const struct open_page *b)
{
	return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void swap_pages(struct open_page *a, struct open_page *b)
{
	struct open_page held = *a;

	*a = *b;
	*b = held;
}

static void sink_first(struct journal *journal)
{
	struct open_page *heap = journal->open.items;

	for (size_t at = 0, child; (child = 2 * at + 1) < journal->open.count; at = child) {
		child +=
			child + 1 < journal->open.count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[at]))
			break;
		swap_pages(&heap[child], &heap[at]);
	}
}

/* False at the page's end. Its times are kept in order, and before those of its stream's next. */
static bool date_next(const struct journal *journal, struct open_page *open)
{
	if (open->next == open->page.stretches.count)
		return false;
	open->time = PDX_MIN(PDX_MAX(open->time, open->page.stretches.items[open->next].time),
			     journal->plan.list.items[open->number].next_start);
	return true;
}

static void close_page(struct journal *journal, struct open_page *open)
{
	free_page(&journal->spare);
	journal->spare = open->page;
	*open = journal->open.items[--journal->open.count];
}

/* Adds the page that the heap has just gained at its end, and gives all that no later one precedes.
 */
static enum pdx_status read_on(struct journal *journal, struct pdx_error *err)
{
	const struct pdx_pt_journal_request *request = journal->request;
	const struct pdx_pt_assignment *plan = journal->plan.list.items;
	struct open_page *heap = journal->open.items;
	size_t at = journal->open.count - 1, following = heap[at].number + 1;
	uint64_t limit = following < journal->plan.list.count ? plan[following].start : UINT64_MAX;

	if (!date_next(journal, &heap[at]))
		close_page(journal, &heap[at]);
	for (; at && at < journal->open.count && precedes(&heap[at], &heap[(at - 1) / 2]);
	     at = (at - 1) / 2)
		swap_pages(&heap[at], &heap[(at - 1) / 2]);
	while (journal->open.count && heap->time <= limit) {
		size_t stream =
			(size_t)(plan[heap->number].segment.stream - request->trace->streams.items);

		PDX_TRY(request->take(request->context, &heap->page.stretches.items[heap->next++],
				      stream, heap->page.words.items, err));
		if (!date_next(journal, heap))
			close_page(journal, heap);
		sink_first(journal);
	}
	pdx_progress(&request->progress, "decoding the trace", following, journal->plan.list.count);
	return PDX_OK;
}

/* This and the next are called with the lock, which they release meanwhile. */
static enum pdx_status open_next(struct journal *journal, struct pdx_error *err)
{
	size_t number = journal->opened, slot = number % journal->window;
	struct open_page open = { .page = journal->ahead[slot].page,
				  .number = number,
				  .time = journal->plan.list.items[number].start };

	if (!pdx_vec_push(&journal->open, open))
		return pdx_fail_memory(err);
	journal->ahead[slot].page = journal->spare;
	journal->ahead[slot].written = false;
	journal->spare = (struct pdx_pt_page){ 0 };
	journal->opened++;
	pthread_cond_broadcast(&journal->changed);
	pthread_mutex_unlock(&journal->lock);

	enum pdx_status status = read_on(journal, err);

	pthread_mutex_lock(&journal->lock);
	return status;
}

static enum pdx_status write_next(struct journal *journal, struct pdx_pt_scribe **scribe,
				  struct pdx_error *err)
{
	size_t number = journal->begun++, slot = number % journal->window;
	struct pdx_pt_page page = journal->ahead[slot].page;

	pthread_mutex_unlock(&journal->lock);
	if (!*scribe)
		*scribe = pdx_pt_scribe_new(journal->request, journal->shared_blocks);

	enum pdx_status status =
		*scribe ? pdx_pt_scribe_write(*scribe, &journal->plan.list.items[number], &page,
					      err)
			: pdx_fail_memory(err);

	pthread_mutex_lock(&journal->lock);
	journal->ahead[slot].page = page;
	journal->ahead[slot].written = status == PDX_OK;
	pthread_cond_broadcast(&journal->changed);
	return status;
}

/* Job 0 is the reader, which writes a page itself only if it has none to read. */
static enum pdx_status work(void *context, unsigned worker, size_t job, struct pdx_error *err)
{
	struct journal *journal = context;
	size_t count = journal->plan.list.count;
	enum pdx_status status = PDX_OK;

	(void)worker;
	pthread_mutex_lock(&journal->lock);
	while (!journal->stopped && (job ? journal->begun : journal->opened) < count) {
		if (!job && journal->ahead[journal->opened % journal->window].written)
			status = open_next(journal, err);
		else if (journal->begun < PDX_MIN(count, journal->opened + journal->window))
			status = write_next(journal, &journal->scribes[job], err);
		else
			pthread_cond_wait(&journal->changed, &journal->lock);
		journal->stopped |= status != PDX_OK;
	}
	pthread_cond_broadcast(&journal->changed);
	pthread_mutex_unlock(&journal->lock);
	return status;
}

enum pdx_status pdx_pt_read_journal(const struct pdx_pt_journal_request *request,
				    struct pdx_pt_damage *damage, struct pdx_error *err)
{
	uint64_t worthwhile = PDX_MIN(1 + request->trace->bytes / BYTES_PER_SCRIBE, MOST_THREADS);
	unsigned threads = (unsigned)PDX_MIN(PDX_MAX(request->threads, 1), worthwhile);
	struct journal journal = { .request = request,
				   .window = threads > 1 ? (size_t)threads * PAGES_AHEAD_PER_THREAD
							 : 1,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	enum pdx_status status =
		pdx_pt_make_plan(&journal.plan, request) &&
				(threads == 1 || (journal.shared_blocks = pdx_shared_blocks_new()))
			? pdx_pool_run(threads, threads, work, &journal, err)
			: pdx_fail_memory(err);

	if (status == PDX_OK)
		status = request->finish(request->context, err);
	for (size_t i = 0; i < MOST_THREADS; i++) {
		if (journal.scribes[i])
			pdx_pt_damage_add(damage, &journal.scribes[i]->damage);
		pdx_pt_scribe_free(journal.scribes[i]);
	}
	for (size_t i = 0; i < PAGES_AHEAD; i++)
		free_page(&journal.ahead[i].page);
	pdx_vec_each (open, &journal.open)
		free_page(&open->page);
	free(journal.shared_blocks);
	free_page(&journal.spare);
	pdx_vec_fini(&journal.open);
	pdx_vec_fini(&journal.plan.list);
	return status;
}
