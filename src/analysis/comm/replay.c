/* Follows each thread's stack through a trace, by the rules in formats/pincomm.md. */
#include <inttypes.h>

#include "analysis/comm/heap.h"
#include "analysis/comm/trace.h"
#include "analysis/comm/traffic.h"
#include "capture/sniff.h"

enum {
	MOST_THREADS = 1 << 20,
	MOST_DEPTH = 1 << 22,
	MOST_FRUITLESS_STEPS = 1 << 30, /* down stacks, for J records whose function is not there */
	UNKNOWN_FUNCTION = 0,		/* its address, and its index */
};

struct frame {
	int64_t call, entry_count, end_count, region;
	uint32_t function;
	uint32_t endpoint; /* only when grouping by call */
	bool numbered, ended;
};

struct thread {
	uint32_t key;
	uint32_t just_read; /* the call of the thread's previous record, if that was a C */
	int64_t base_region;
	PDX_VEC(struct frame) stack;
};

struct replay {
	const struct pdx_comm_options *options;
	struct pdx_comm_report *comm;
	struct pdx_error *err;
	struct pdx_pcs_record record;
	struct pdx_map threads;
	struct pdx_traffic traffic;
	struct pdx_heap heap;
	bool measuring;
	bool folds_calls;  /* calls are the groups */
	bool groups_calls; /* a call's group is known only from its frame */
	int64_t unnumbered_frames;
	uint64_t fruitless_steps, bytes_allocated;
};

static enum pdx_status check_thread(const struct replay *r, int64_t thread)
{
	if (thread >= 0 && thread < MOST_THREADS)
		return PDX_OK;
	return pdx_fail_at(r->err, PDX_TOO_LARGE, r->record.offset,
			   "thread %" PRId64 " is past the limit of %d", thread, MOST_THREADS - 1);
}

/* Checking the grand total keeps every smaller sum from overflowing. */
static enum pdx_status add_size(const struct replay *r, uint64_t *total, int64_t size)
{
	if (size >= 0 && !__builtin_add_overflow(*total, (uint64_t)size, total))
		return PDX_OK;
	return pdx_fail_at(r->err, PDX_MALFORMED, r->record.offset,
			   "damaged trace: a size of %" PRId64 " bytes is %s", size,
			   size < 0 ? "negative" : "too large to add up");
}

static enum pdx_status find_function(struct replay *r, int64_t address, uint32_t *index)
{
	bool added;
	struct pdx_comm_function *function = pdx_map_insert(&r->comm->functions, &address, &added);

	if (!function)
		return pdx_fail_memory(r->err);
	if (added)
		function->label = "??:??::0";
	*index = pdx_map_index(&r->comm->functions, function);
	return PDX_OK;
}

static bool is_library(const struct pdx_comm_options *options, const char *image)
{
	for (size_t i = 0; i < options->not_libraries.count; i++)
		if (pdx_starts_with(image, options->not_libraries.items[i]))
			return false;
	return pdx_starts_with(image, "/lib/") || pdx_starts_with(image, "/usr/lib/");
}

static enum pdx_status declare_function(struct replay *r)
{
	const char *const *texts = r->record.texts;
	struct pdx_arena *arena = &r->comm->texts;
	uint32_t index = 0;

	PDX_TRY(find_function(r, r->record.numbers[0], &index));

	struct pdx_comm_function *f = pdx_map_at(&r->comm->functions, index);

	f->image = pdx_arena_string(arena, texts[1]);
	f->name = pdx_arena_string(arena, texts[2]);
	f->file = pdx_arena_string(arena, texts[3]);
	f->line = r->record.numbers[4];
	f->label =
		pdx_arena_printf(arena, "%s:%s:%s:%" PRId64, texts[1], texts[2], texts[3], f->line);
	f->library = is_library(r->options, texts[1]);
	return f->image && f->name && f->file && f->label ? PDX_OK : pdx_fail_memory(r->err);
}

static int64_t slice_at(const struct replay *r, int64_t count)
{
	int64_t length = r->options->slice_length;

	return count / length - (count % length < 0);
}

static enum pdx_status find_group(struct replay *r, uint32_t thread, int64_t number,
				  uint32_t *endpoint)
{
	struct pdx_endpoint_key key = { number, r->options->by & PDX_BY_THREAD ? thread : 0,
					PDX_ENDPOINT_GROUP };

	return pdx_traffic_endpoint(&r->traffic, key, endpoint, r->err);
}

/* Says what function a call is of, and when it began. */
static enum pdx_status identify(struct replay *r, uint32_t call, uint32_t function, int64_t count)
{
	uint32_t group = 0;

	if (r->folds_calls) {
		pdx_endpoint_at(&r->traffic, call)->function = function & 0x3fffffff;
		return PDX_OK;
	}

	bool by_function = r->options->by & PDX_BY_FUNCTION;
	int64_t number =
		by_function ? pdx_comm_function(r->comm, function)->key : slice_at(r, count);

	PDX_TRY(find_group(r, pdx_endpoint_at(&r->traffic, call)->key.thread, number, &group));
	if (by_function)
		pdx_endpoint_at(&r->traffic, group)->function = function & 0x3fffffff;
	return pdx_traffic_fold(&r->traffic, call, group, r->err);
}

static int64_t *current_region(struct thread *thread)
{
	return thread->stack.count ? &pdx_vec_last(&thread->stack)->region : &thread->base_region;
}

static enum pdx_status push(struct replay *r, struct thread *thread, int64_t address,
			    struct frame frame)
{
	struct pdx_endpoint_key key = { frame.call, thread->key, PDX_ENDPOINT_CALL };

	if (thread->stack.count == MOST_DEPTH)
		return pdx_fail_at(r->err, PDX_TOO_LARGE, r->record.offset,
				   "a stack is more than %d calls deep", MOST_DEPTH);
	PDX_TRY(find_function(r, address, &frame.function));
	frame.region = *current_region(thread);
	if (!frame.numbered)
		key = (struct pdx_endpoint_key){ r->unnumbered_frames++, thread->key,
						 PDX_ENDPOINT_FRAME };
	if (r->folds_calls || (r->groups_calls && frame.numbered)) {
		PDX_TRY(pdx_traffic_endpoint(&r->traffic, key, &frame.endpoint, r->err));
		pdx_endpoint_at(&r->traffic, frame.endpoint)->entered = frame.numbered;
		PDX_TRY(identify(r, frame.endpoint, frame.function, frame.entry_count));
	}
	return pdx_vec_push(&thread->stack, frame) ? PDX_OK : pdx_fail_memory(r->err);
}

static bool should_fold(struct replay *r, const struct frame *frame, const struct frame *caller)
{
	const struct pdx_comm_options *options = r->options;
	uint64_t length = frame->end_count > frame->entry_count
				  ? (uint64_t)frame->end_count - (uint64_t)frame->entry_count
				  : 0;

	if (!frame->ended || !frame->numbered || length < options->least_length)
		return true;
	if (!options->inside_libraries && pdx_comm_function(r->comm, frame->function)->library &&
	    pdx_comm_function(r->comm, caller->function)->library)
		return true;
	return options->least_bytes &&
	       pdx_traffic_reads_less(&r->traffic, frame->endpoint, caller->endpoint,
				      options->least_bytes);
}

static void set_end(struct thread *thread, int64_t count)
{
	if (thread->stack.count) {
		pdx_vec_last(&thread->stack)->end_count = count;
		pdx_vec_last(&thread->stack)->ended = true;
	}
}

static enum pdx_status pop(struct replay *r, struct thread *thread)
{
	const struct frame *frame = &thread->stack.items[--thread->stack.count];

	if (thread->stack.count) {
		struct frame *caller = pdx_vec_last(&thread->stack);

		caller->end_count = frame->end_count;
		caller->ended = frame->ended;
		if (r->folds_calls && should_fold(r, frame, caller))
			return pdx_traffic_fold(&r->traffic, frame->endpoint, caller->endpoint,
						r->err);
	}
	/* A call that was open at START may be open at the next START too. */
	if (r->folds_calls && pdx_endpoint_at(&r->traffic, frame->endpoint)->entered)
		pdx_traffic_settle(&r->traffic, frame->endpoint);
	return PDX_OK;
}

static enum pdx_status pop_to(struct replay *r, struct thread *thread, size_t depth)
{
	while (thread->stack.count > depth)
		PDX_TRY(pop(r, thread));
	return PDX_OK;
}

/* A return writes the call's C record just before its X, which gives the call's number away. */
static enum pdx_status take_number(struct replay *r, struct frame *frame, uint32_t call)
{
	PDX_TRY(identify(r, call, frame->function, 0));
	if (r->folds_calls)
		PDX_TRY(pdx_traffic_fold(&r->traffic, frame->endpoint, call, r->err));
	frame->endpoint = call;
	frame->numbered = true;
	return PDX_OK;
}

static enum pdx_status leave(struct replay *r, struct thread *thread, uint32_t just_read)
{
	bool merged = r->record.numbers[2];

	if (!thread->stack.count)
		return PDX_OK;
	if (!merged && !pdx_vec_last(&thread->stack)->numbered && just_read != PDX_NO_ENDPOINT &&
	    !pdx_endpoint_at(&r->traffic, just_read)->entered)
		PDX_TRY(take_number(r, pdx_vec_last(&thread->stack), just_read));
	set_end(thread, r->record.numbers[1]);
	return pop(r, thread);
}

static int64_t function_at(const struct replay *r, const struct thread *thread, size_t depth)
{
	return pdx_comm_function(r->comm, thread->stack.items[depth].function)->key;
}

static enum pdx_status set_stack(struct replay *r, struct thread *thread)
{
	const struct pdx_pcs_record *record = &r->record;
	size_t depth = 0;

	if (!r->measuring && !r->options->stacks_while_paused)
		return PDX_OK;
	while (depth < PDX_MIN(thread->stack.count, record->tuple_count) &&
	       function_at(r, thread, depth) == record->tuples[2 * depth])
		depth++;
	PDX_TRY(pop_to(r, thread, depth));
	for (; depth < record->tuple_count; depth++)
		PDX_TRY(push(r, thread, record->tuples[2 * depth], (struct frame){ 0 }));
	return PDX_OK;
}

static enum pdx_status jump(struct replay *r, struct thread *thread)
{
	int64_t function = r->record.numbers[1], count = r->record.numbers[2];
	size_t depth = thread->stack.count;

	while (depth && function_at(r, thread, depth - 1) != function)
		depth--;
	if (depth) {
		if (depth < thread->stack.count)
			set_end(thread, count);
		return pop_to(r, thread, depth);
	}
	r->fruitless_steps += thread->stack.count;
	if (r->fruitless_steps > MOST_FRUITLESS_STEPS)
		return pdx_fail_at(r->err, PDX_TOO_LARGE, r->record.offset,
				   "too many jumps go to functions that are not on the stack");
	return push(r, thread, function, (struct frame){ .entry_count = count });
}

/* place is a thread, a region and a call. */
static enum pdx_status find_endpoint(struct replay *r, const int64_t *place, uint32_t *endpoint)
{
	uint32_t thread = (uint32_t)place[0];
	int64_t region = 0;

	PDX_TRY(check_thread(r, place[0]));
	if (r->folds_calls || r->groups_calls)
		return pdx_traffic_endpoint(
			&r->traffic,
			(struct pdx_endpoint_key){ place[2], thread, PDX_ENDPOINT_CALL }, endpoint,
			r->err);
	if (r->options->by & PDX_BY_REGION)
		PDX_TRY(pdx_expression_value(r->options->region_merge, place[1], &region, r->err));
	return find_group(r, thread, region, endpoint);
}

static enum pdx_status communicate(struct replay *r, struct thread *thread)
{
	uint32_t reader = 0, writer = 0;

	PDX_TRY(find_endpoint(r, r->record.numbers, &reader));
	if (r->folds_calls || r->groups_calls)
		thread->just_read = reader;
	for (size_t i = 0; i < r->record.tuple_count; i++) {
		const int64_t *source = &r->record.tuples[4 * i];

		PDX_TRY(add_size(r, &r->comm->bytes_read, source[3]));
		PDX_TRY(find_endpoint(r, source, &writer));
		PDX_TRY(pdx_traffic_add(&r->traffic, writer, reader, (uint64_t)source[3], r->err));
	}
	return PDX_OK;
}

static enum pdx_status find_owner(struct replay *r, struct thread *thread,
				  struct pdx_comm_group *owner)
{
	const struct pdx_comm_options *options = r->options;
	struct frame top =
		thread->stack.count ? *pdx_vec_last(&thread->stack) : (struct frame){ 0 };
	unsigned by = options->by;

	*owner = (struct pdx_comm_group){ .by = by & 0xff };
	if (by & PDX_BY_THREAD)
		owner->thread = thread->key & 0xffffff;
	if (by & PDX_BY_FUNCTION)
		owner->function = top.function;
	if (by & PDX_BY_CALL)
		owner->number = top.call;
	if (by & PDX_BY_SLICE && top.numbered)
		owner->number = slice_at(r, top.entry_count);
	if (by & PDX_BY_REGION)
		PDX_TRY(pdx_expression_value(options->region_merge, *current_region(thread),
					     &owner->number, r->err));
	if (!options->malloc_merge)
		return PDX_OK;
	if (by & PDX_BY_FUNCTION && !(by & PDX_BY_CALL))
		owner->number = pdx_comm_function(r->comm, top.function)->key;
	owner->by = (by & PDX_BY_THREAD) | PDX_BY_MERGED;
	owner->function = UNKNOWN_FUNCTION;
	return pdx_expression_value(options->malloc_merge, owner->number, &owner->number, r->err);
}

static enum pdx_status allocate(struct replay *r, struct thread *thread)
{
	const int64_t *fields = r->record.numbers;
	struct pdx_comm_group owner = { .number = fields[1], .by = PDX_BY_OBJECT };

	if (!owner.number)
		PDX_TRY(find_owner(r, thread, &owner));
	PDX_TRY(add_size(r, &r->bytes_allocated, fields[4]));
	return pdx_heap_allocate(&r->heap, owner, fields[3], (uint64_t)fields[4], r->err);
}

static enum pdx_status apply_to_thread(struct replay *r)
{
	const int64_t *fields = r->record.numbers;
	bool allocations = r->options->allocations, added;
	uint32_t key = (uint32_t)fields[0];

	PDX_TRY(check_thread(r, fields[0]));

	struct thread *thread = pdx_map_insert(&r->threads, &key, &added);

	if (!thread)
		return pdx_fail_memory(r->err);

	uint32_t just_read = added ? PDX_NO_ENDPOINT : thread->just_read;

	thread->just_read = PDX_NO_ENDPOINT;
	switch (r->record.type) {
	case 'E':
		return push(r, thread, fields[1],
			    (struct frame){ .call = fields[2],
					    .entry_count = fields[4],
					    .numbered = true });
	case 'X':
		return leave(r, thread, just_read);
	case 'C':
		return allocations ? PDX_OK : communicate(r, thread);
	case 'S':
		return set_stack(r, thread);
	case 'J':
		return jump(r, thread);
	case 'M':
		return allocations ? allocate(r, thread) : PDX_OK;
	case 'N':
		if (allocations)
			pdx_heap_release(&r->heap, fields[1]);
		return PDX_OK;
	case 'G':
		*current_region(thread) = fields[1];
		return PDX_OK;
	default:
		set_end(thread, fields[1]);
		return PDX_OK;
	}
}

static enum pdx_status apply(struct replay *r)
{
	switch (r->record.type) {
	case PDX_PCS_START:
	case PDX_PCS_STOP:
		r->measuring = r->record.type == PDX_PCS_START;
		return PDX_OK;
	case 'F':
		return declare_function(r);
	case 'A':
	case 'T':
		return PDX_OK;
	default:
		return apply_to_thread(r);
	}
}

static enum pdx_status finish(struct replay *r, struct pdx_diagnostics *diags)
{
	struct pdx_comm_report *comm = r->comm;

	pdx_map_each (struct thread, thread, &r->threads)
		PDX_TRY(pop_to(r, thread, 0));

	/* Calls that nothing declared belong to the unknown function, or to slice 0. */
	for (uint32_t i = 0; r->groups_calls && i < r->traffic.endpoints.count; i++) {
		const struct pdx_endpoint *endpoint = pdx_endpoint_at(&r->traffic, i);

		if (endpoint->key.kind == PDX_ENDPOINT_CALL && endpoint->into == i)
			PDX_TRY(identify(r, i, UNKNOWN_FUNCTION, 0));
	}
	comm->threads = r->threads.count;
	if (r->folds_calls && r->options->least_length && comm->threads > 1)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, COMM_FOLDS_TOO_MUCH,
			     .subject = "--minlen");
	if (r->heap.unknown_releases)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, COMM_RELEASES_UNMATCHED,
			     .amount = r->heap.unknown_releases);
	PDX_TRY(pdx_heap_finish(&r->heap, comm, r->err));
	return pdx_traffic_finish(&r->traffic, comm, r->err);
}

static enum pdx_status replay_all(struct replay *r, struct pdx_pcs_reader *reader)
{
	uint32_t unknown;

	PDX_TRY(find_function(r, UNKNOWN_FUNCTION, &unknown));
	for (;; r->comm->records++) {
		PDX_TRY(pdx_pcs_next(reader, &r->record, r->err));
		if (r->record.type == PDX_PCS_NONE)
			return PDX_OK;
		PDX_TRY(apply(r));
	}
}

/* Replaces the error in err by one that says what kind of file this is, if that is known. */
static enum pdx_status explain_by_kind(const char *path, struct pdx_error *err)
{
	enum pdx_file_kind kind;

	PDX_TRY(pdx_identify_path(path, &kind, err));
	if (kind == PDX_KIND_PINCOMM || kind == PDX_KIND_UNKNOWN)
		return err->status;
	return pdx_fail_kind(err, path, kind, "a PinComm trace");
}

enum pdx_status pdx_comm_read(struct pdx_comm_report *comm, const char *path,
			      const struct pdx_comm_options *options, struct pdx_diagnostics *diags,
			      struct pdx_error *err)
{
	struct replay r = {
		.options = options, .comm = comm, .err = err, .threads = PDX_MAP(struct thread)
	};
	struct pdx_pcs_reader *reader;

	*comm = (struct pdx_comm_report){ .by = options->by,
					  .functions = PDX_MAP(struct pdx_comm_function) };
	if (!options->allocations) {
		r.folds_calls = options->by & PDX_BY_CALL;
		r.groups_calls = !r.folds_calls && options->by & (PDX_BY_FUNCTION | PDX_BY_SLICE);
	}
	pdx_traffic_init(&r.traffic, r.folds_calls && options->least_bytes);
	pdx_heap_init(&r.heap);

	enum pdx_status status = pdx_pcs_open(&reader, path, diags, err);

	if (status == PDX_OK)
		status = replay_all(&r, reader);
	if (status == PDX_OK)
		status = finish(&r, diags);
	pdx_map_each (struct thread, thread, &r.threads)
		pdx_vec_fini(&thread->stack);
	pdx_map_fini(&r.threads);
	pdx_heap_fini(&r.heap);
	pdx_traffic_fini(&r.traffic);
	pdx_pcs_close(reader);
	if (status == PDX_USAGE)
		return status;
	if ((status == PDX_MALFORMED || status == PDX_IO) && !comm->records)
		status = explain_by_kind(path, err);
	return pdx_error_in_file(status, pdx_equal(path, "-") ? "standard input" : path, err);
}

void pdx_comm_fini(struct pdx_comm_report *comm)
{
	pdx_map_fini(&comm->functions);
	pdx_arena_fini(&comm->texts);
	pdx_vec_fini(&comm->groups);
	pdx_vec_fini(&comm->flows);
	pdx_vec_fini(&comm->usages);
}
