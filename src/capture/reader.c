/* Decoding records as they come out of the merge. */
#include "capture/excess.h"
#include "capture/off_cpu.h"
#include "capture/order.h"

enum { WORD = sizeof(uint64_t), RECORD_WORDS_MAX = (UINT16_MAX + 1) / WORD };

/*
 * The header has the times of the samples that perf met first and last, which may have been late.
 */
enum { LATENESS_MAX = 100 * 1000 * 1000 };

enum { SAMPLES_AHEAD = 8, PREFETCH_DISTANCE = 1024, CACHE_LINE = 64 };

/* A counter that samples read. With inheritance each thread has its own. */
struct counter {
	struct {
		uint64_t id;
		int64_t tid;
	} key;
	uint64_t value;
};

struct pdx_reader {
	struct pdx_record record;
	struct pdx_order order;
	struct pdx_capture *capture;
	uint64_t clock;		 /* the latest moment */
	uint64_t earliest, span; /* of the times that a sample can have */
	bool has_rare_fields;	 /* parts, a payload or a guest: clear them for the next record */
	bool plain;		 /* no sample needs its bytes swapped, or has parts */
	bool ended;

	struct pdx_cursor
		readings; /* the counters of the latest sample that are yet to be yielded */
	struct pdx_map counters;
	struct pdx_map threads; /* of struct pdx_off_cpu_thread */
	uint64_t *joined_chain;
};

static void bound_times(struct pdx_reader *reader)
{
	const struct pdx_capture *capture = reader->capture;
	const struct pdx_capture_info *info = &capture->info;
	uint64_t latest = capture->has_off_cpu ? PDX_OFF_CPU_SUM_TIME - 1 : PDX_NO_TIME;

	if (info->last_sample_time < latest - LATENESS_MAX && info->timed && !capture->injected) {
		reader->earliest =
			info->first_sample_time - PDX_MIN(info->first_sample_time, LATENESS_MAX);
		latest = info->last_sample_time + LATENESS_MAX;
	}
	reader->span = latest - reader->earliest;
}

enum pdx_status pdx_reader_open(struct pdx_reader **reader, struct pdx_capture *capture,
				struct pdx_error *err)
{
	struct pdx_reader *made = calloc(1, sizeof(*made));

	*reader = NULL;
	if (!made)
		return pdx_fail_memory(err);
	made->capture = capture;
	made->counters = PDX_MAP(struct counter);
	made->threads = PDX_MAP(struct pdx_off_cpu_thread);
	made->record.body.swap = capture->swap;
	made->record.vcpu = PDX_NO_ID;
	made->plain = !capture->swap;
	for (size_t i = 0; i < capture->events.count; i++) {
		struct pdx_event_layout *layout = pdx_layout_at(capture, i);

		made->plain &= !layout->has_parts;
		layout->sound_size = layout->sample.size;
		layout->sound_rest = 0;
	}
	bound_times(made);
	pdx_tally_reset(capture);

	enum pdx_status status = pdx_order_init(&made->order, capture, err);

	if (status == PDX_OK)
		*reader = made;
	else
		pdx_reader_close(made);
	return status;
}

void pdx_reader_close(struct pdx_reader *reader)
{
	if (!reader)
		return;
	pdx_order_fini(&reader->order);
	pdx_map_fini(&reader->counters);
	pdx_map_fini(&reader->threads);
	free(reader->joined_chain);
	free(reader);
}

uint64_t pdx_reader_position(const struct pdx_reader *reader)
{
	return pdx_order_position(&reader->order);
}

/* Counts the current record as damaged. Returns false, which means that nothing was taken. */
static bool skip_damaged(struct pdx_reader *reader, const char *cause)
{
	struct pdx_capture *capture = reader->capture;

	if (!capture->tally.damaged_records++) {
		capture->first_damage = cause;
		capture->first_damage_offset = reader->record.body.offset - PDX_RECORD_HEADER_SIZE;
	}
	return false;
}

/* Moves past the current run's next record, and fills in what every record has. */
static inline __attribute__((always_inline)) void
take_record(struct pdx_reader *reader, uint32_t size, uint64_t extent, bool swap)
{
	struct pdx_sorted_run *run = &reader->order.current;
	struct pdx_record *record = &reader->record;
	const uint8_t *start = run->records.next;
	const struct pdx_chunk *chunk = run->records.chunk;

	record->type = pdx_get32(start, swap);
	record->misc = pdx_get16(start + PDX_RECORD_MISC_AT, swap);
	record->body.next = start + PDX_RECORD_HEADER_SIZE;
	record->body.left = size - PDX_RECORD_HEADER_SIZE;
	record->body.offset =
		(chunk ? chunk->offset : (uint64_t)(start - run->file)) + PDX_RECORD_HEADER_SIZE;
	record->lasting = !chunk;
	run->records.next = start + extent;
	if (PDX_LIKELY(run->records.next != run->records.end))
		run->time = pdx_order_key(&reader->order, run->records.next, run->time, swap);
}

/* Extends [*first, *last] to a time. Adding 1 wraps PDX_NO_TIME to 0, so it is never the last. */
static inline void widen(uint64_t *first, uint64_t *last, uint64_t time)
{
	if (PDX_UNLIKELY(time < *first))
		*first = time;
	if (PDX_LIKELY(time + 1 > *last + 1))
		*last = time;
}

static inline void set_moment(struct pdx_reader *reader)
{
	struct pdx_capture_tally *tally = &reader->capture->tally;
	struct pdx_record *record = &reader->record;

	widen(&tally->first_time, &tally->last_time, record->time);
	if (PDX_UNLIKELY(!reader->order.timed)) {
		record->moment = ++reader->clock;
	} else if (PDX_UNLIKELY(record->time == PDX_NO_TIME)) {
		record->moment = reader->clock;
	} else {
		record->moment = record->time;
		if (PDX_LIKELY(record->time >= reader->clock))
			reader->clock = record->time;
		else
			tally->late_records++;
	}
}

static __attribute__((noinline)) bool has_sound_size(struct pdx_reader *reader)
{
	return !pdx_excess_hides_records(reader->capture, &reader->record,
					 pdx_sample_excess(&reader->record));
}

/* A time outside the recording is made up or damaged. The sample still counts. */
static __attribute__((noinline)) void discard_time(struct pdx_reader *reader)
{
	struct pdx_record *sample = &reader->record;

	if (sample->event->off_cpu && sample->time >= PDX_OFF_CPU_SUM_TIME) {
		reader->capture->tally.off_cpu_sums++;
		sample->cpu = PDX_NO_ID;
	} else if (sample->event->attr.sample_type & PERF_SAMPLE_TIME) {
		pdx_fault_add(&reader->capture->stray_times, sample, 1);
	}
	sample->time = PDX_NO_TIME;
}

/* Takes a sample, and decodes its fixed fields. False if it is damaged. */
static inline __attribute__((always_inline)) bool take_sample(struct pdx_reader *reader, bool swap)
{
	struct pdx_capture_tally *tally = &reader->capture->tally;
	struct pdx_record *record = &reader->record;
	const uint8_t *start = reader->order.current.records.next;
	uint32_t size = pdx_get16(start + PDX_RECORD_SIZE_AT, swap);
	struct pdx_event_layout *layout =
		pdx_order_sample_layout(&reader->order, start, size, swap);

	/* Of large samples, the processor does not foresee the next header by itself. */
	__builtin_prefetch(start + SAMPLES_AHEAD * (size_t)size);
	take_record(reader, size, size, swap);
	tally->records++;
	tally->samples++;
	if (PDX_UNLIKELY(!layout))
		return skip_damaged(reader, "a sample has the id of no event");
	layout->event.samples++;
	record->event = record->recorder = &layout->event;
	if (PDX_UNLIKELY(size != layout->sound_size)) {
		if (size < layout->sample.size)
			return skip_damaged(reader, "a sample is too short for its fields");
		if (!layout->has_parts && has_sound_size(reader))
			layout->sound_size = size;
	}

	struct pdx_field_offsets at = layout->sample;

	record->ip = at.ip ? pdx_get64(start + at.ip, swap) : 0;
	record->pid = at.tid ? (int32_t)pdx_get32(start + at.tid, swap) : PDX_NO_ID;
	record->tid = at.tid ? (int32_t)pdx_get32(start + at.tid + 4, swap) : PDX_NO_ID;
	record->time = at.time ? pdx_get64(start + at.time, swap) : PDX_NO_TIME;
	record->cpu = at.cpu ? (int32_t)pdx_get32(start + at.cpu, swap) : PDX_NO_ID;
	record->period =
		at.period ? pdx_get64(start + at.period, swap) : layout->event.attr.sample_period;
	if (PDX_UNLIKELY(record->time - reader->earliest > reader->span))
		discard_time(reader);
	widen(&tally->first_sample_time, &tally->last_sample_time, record->time);
	set_moment(reader);
	layout->event.yielded++;
	return true;
}

static void find_guest(struct pdx_reader *reader, uint64_t id)
{
	const struct pdx_id_origin *guest = pdx_map_find(&reader->capture->origins, &id);

	if (guest && guest->machine_pid) {
		reader->record.machine_pid = guest->machine_pid;
		reader->record.vcpu = guest->vcpu;
		reader->has_rare_fields = true;
	}
}

/* Takes the sample_id off the end of the body. False if it is not all there. */
static bool take_trailer(struct pdx_reader *reader, const uint8_t *start, uint32_t size)
{
	const struct pdx_event_layout *layout =
		pdx_order_trailer_layout(&reader->order, start, size);
	struct pdx_field_offsets back = layout->trailer;
	struct pdx_record *record = &reader->record;
	struct pdx_cursor excess = pdx_record_excess(record, back.size);
	bool swap = reader->order.swap;

	if (excess.left && pdx_excess_hides_records(reader->capture, record, excess))
		record->body.left -= excess.left;

	const uint8_t *end = record->body.next + record->body.left;

	if (record->body.left < back.size)
		return skip_damaged(reader, "a record is too short for its sample_id");
	record->body.left -= back.size;
	record->event = &layout->event;
	if (back.time) {
		record->time = pdx_get64(end - back.time, swap);
		if (!record->time) /* perf synthesized the record */
			record->time = PDX_NO_TIME;
	}
	if (back.tid) {
		record->pid = (int32_t)pdx_get32(end - back.tid, swap);
		record->tid = (int32_t)pdx_get32(end - back.tid + 4, swap);
	}
	if (back.cpu)
		record->cpu = (int32_t)pdx_get32(end - back.cpu, swap);
	if (back.id && reader->capture->has_guests)
		find_guest(reader, pdx_get64(end - back.id, swap));
	return true;
}

/* Takes any record but a sample. False if it is unknown or damaged. */
static bool take_other(struct pdx_reader *reader)
{
	const struct pdx_record_range *records = &reader->order.current.records;
	struct pdx_record *record = &reader->record;
	const uint8_t *start = records->next;
	struct pdx_record_header header;

	pdx_record_header_read(start, (size_t)(records->end - start), reader->order.swap, &header);
	take_record(reader, header.size, header.extent, reader->order.swap);
	pdx_tally_count_type(reader->capture, header.type);
	record->event = record->recorder = NULL;
	record->time = PDX_NO_TIME;
	record->pid = record->tid = record->cpu = PDX_NO_ID;
	record->ip = record->period = 0;
	if (header.extent > header.size) {
		record->payload = pdx_cursor(start + header.size, header.extent - header.size,
					     record->body.offset + record->body.left);
		reader->has_rare_fields = true;
	}
	if (header.type >= PDX_RECORD_ATTR)
		pdx_excess_hides_records(reader->capture, record, pdx_record_excess(record, 0));
	if (!pdx_record_name(header.type) ||
	    (header.type < PDX_RECORD_ATTR && !take_trailer(reader, start, header.size)))
		return false;
	set_moment(reader);
	pdx_tally_count_losses(reader->capture, record);
	return true;
}

/* The kernel may write a chain's user part apart from its sample. This appends it. */
static enum pdx_status join_deferred_chain(struct pdx_reader *reader, struct pdx_error *err)
{
	struct pdx_cursor *chain = &reader->record.parts.callchain;
	const uint8_t *later;

	if (chain->left < 2 * WORD || pdx_get64(chain->next + chain->left - 2 * WORD,
						chain->swap) != PDX_CONTEXT_USER_DEFERRED)
		return PDX_OK;
	chain->left -= 2 * WORD;
	PDX_TRY(pdx_order_find_deferred(&reader->order,
					pdx_get64(chain->next + chain->left + WORD, chain->swap),
					&later, err));
	if (!later) {
		pdx_diagnose(reader->capture->diags, PDX_SEVERITY_WARNING,
			     DEFERRED_CALLCHAIN_MISSING,
			     .input = reader->capture->files.items[0].name);
		return PDX_OK;
	}
	if (!reader->joined_chain)
		reader->joined_chain = calloc(2 * (size_t)RECORD_WORDS_MAX, WORD);
	if (!reader->joined_chain)
		return pdx_fail_memory(err);

	size_t kept = chain->left / WORD;
	size_t room = pdx_get16(later + PDX_RECORD_SIZE_AT, chain->swap) / WORD - 3U;
	size_t added = PDX_MIN(pdx_get64(later + 2 * WORD, chain->swap), room);

	memcpy(reader->joined_chain, chain->next, chain->left);
	reader->joined_chain[kept] =
		chain->swap ? __builtin_bswap64(PERF_CONTEXT_USER) : PERF_CONTEXT_USER;
	memcpy(reader->joined_chain + kept + 1, later + 3 * WORD, added * WORD);
	chain->next = (const uint8_t *)reader->joined_chain;
	chain->left = (kept + 1 + added) * WORD;
	reader->record.lasting = false;
	return PDX_OK;
}

/* Makes the record the sample of the next counter that has moved since it was last read. */
static enum pdx_status take_reading(struct pdx_reader *reader, bool *taken, struct pdx_error *err)
{
	const struct perf_event_attr *attr = &reader->record.recorder->attr;
	size_t size = pdx_counter_size(attr->read_format);
	size_t id_offset = size - (attr->read_format & PERF_FORMAT_LOST ? 2 * WORD : WORD);
	bool swap = reader->order.swap;

	for (*taken = false; reader->readings.left && !*taken;) {
		const uint8_t *reading = pdx_cursor_take(&reader->readings, 1, size);
		struct counter now = {
			{ pdx_get64(reading + id_offset, swap),
			  attr->inherit ? reader->record.tid : 0 },
			pdx_get64(reading, swap),
		};
		struct pdx_event_layout *member = pdx_layout_of_id(reader->capture, now.key.id);

		if (!member) {
			skip_damaged(reader, "a sample has a counter with the id of no event");
			continue;
		}

		struct counter *counter = pdx_map_insert(&reader->counters, &now.key, NULL);

		if (!counter)
			return pdx_fail_memory(err);

		/* A counter that has gone back is a new thread's, under an old number. */
		reader->record.period =
			now.value - (now.value < counter->value ? 0 : counter->value);
		reader->record.event = &member->event;
		counter->value = now.value;
		*taken = reader->record.period != 0;
		member->event.yielded += *taken;
	}
	return PDX_OK;
}

static int32_t buffer_cpu_of(const struct pdx_reader *reader)
{
	const struct pdx_record *sample = &reader->record;
	size_t id_offset = pdx_layout_at(reader->capture, sample->event->index)->sample.id;

	if (sample->cpu != PDX_NO_ID || !id_offset)
		return sample->cpu;

	uint64_t id = pdx_get64(sample->body.next + id_offset - PDX_RECORD_HEADER_SIZE,
				sample->body.swap);
	const struct pdx_id_origin *origin = pdx_map_find(&reader->capture->origins, &id);

	return origin ? origin->cpu : PDX_NO_ID;
}

static enum pdx_status take_parts(struct pdx_reader *reader, bool *taken, struct pdx_error *err)
{
	struct pdx_event_layout *layout =
		pdx_layout_at(reader->capture, reader->record.event->index);
	struct pdx_event *event = &layout->event;
	struct pdx_cursor readings = { 0 };
	size_t rest = pdx_sample_split(&reader->record, &readings);

	reader->has_rare_fields = true;
	if (PDX_UNLIKELY(rest != layout->sound_rest) && has_sound_size(reader))
		layout->sound_rest = (uint32_t)rest;
	if (rest == SIZE_MAX || (event->off_cpu && layout->fields & PERF_SAMPLE_RAW &&
				 !pdx_off_cpu_unpack(&reader->threads, &reader->record))) {
		event->yielded--;
		*taken = skip_damaged(reader, "a sample is too short for its fields");
		return PDX_OK;
	}
	if (reader->record.parts.aux.left)
		reader->record.buffer_cpu = buffer_cpu_of(reader);
	PDX_TRY(join_deferred_chain(reader, err));
	if (!readings.left || !(event->attr.read_format & PERF_FORMAT_ID))
		return PDX_OK;
	event->yielded--;
	reader->readings = readings;
	return take_reading(reader, taken, err);
}

static bool has_parts(const struct pdx_record *sample)
{
	return ((const struct pdx_event_layout *)sample->recorder)->has_parts;
}

static bool can_continue_run(const struct pdx_order *order)
{
	return order->current.records.next != order->current.records.end &&
	       order->current.time <= order->limit;
}

/* Keeps what later samples need of a record that is no sample. False if memory ran out. */
static bool remember(struct pdx_reader *reader)
{
	const struct pdx_record *record = &reader->record;

	if (record->type == PDX_RECORD_CALLCHAIN_DEFERRED)
		return pdx_deferred_pass(&reader->order.deferred,
					 record->body.next - PDX_RECORD_HEADER_SIZE);
	return !reader->capture->has_off_cpu || pdx_off_cpu_note_thread(&reader->threads, record);
}

/* Takes one record, which may yield nothing. */
static enum pdx_status take_any(struct pdx_reader *reader, bool *taken, struct pdx_error *err)
{
	struct pdx_order *order = &reader->order;

	if (reader->readings.left) {
		reader->record.parts.aux = (struct pdx_cursor){ 0 };
		return take_reading(reader, taken, err);
	}
	if (reader->has_rare_fields) {
		/* One by one, since all at once becomes a slow string instruction. */
		reader->record.parts.callchain = reader->record.parts.raw =
			(struct pdx_cursor){ 0 };
		reader->record.parts.aux = reader->record.payload = (struct pdx_cursor){ 0 };
		reader->record.machine_pid = 0;
		reader->record.vcpu = PDX_NO_ID;
		reader->has_rare_fields = false;
	}
	if (!can_continue_run(order))
		PDX_TRY(pdx_order_refill(order, err));
	if (!order->current.records.next) {
		reader->ended = true;
		pdx_tally_diagnose(reader->capture);
		return pdx_diagnostics_status(reader->capture->diags, err);
	}
	if (pdx_get32(order->current.records.next, order->swap) != PERF_RECORD_SAMPLE) {
		*taken = take_other(reader);
		return remember(reader) ? PDX_OK : pdx_fail_memory(err);
	}
	/* The scan was a round ago, so the cache has lost the run. */
	__builtin_prefetch(order->current.records.next + PREFETCH_DISTANCE);
	__builtin_prefetch(order->current.records.next + PREFETCH_DISTANCE + CACHE_LINE);
	*taken = take_sample(reader, order->swap);
	return *taken && has_parts(&reader->record) ? take_parts(reader, taken, err) : PDX_OK;
}

static __attribute__((noinline)) enum pdx_status
next_slow_path(struct pdx_reader *reader, const struct pdx_record **record, struct pdx_error *err)
{
	bool taken = false;

	*record = NULL;
	while (!taken && !reader->ended)
		PDX_TRY(take_any(reader, &taken, err));
	if (taken)
		*record = &reader->record;
	return PDX_OK;
}

enum pdx_status pdx_reader_next(struct pdx_reader *reader, const struct pdx_record **record,
				struct pdx_error *err)
{
	if (PDX_LIKELY(reader->plain && !reader->has_rare_fields &&
		       (can_continue_run(&reader->order) || pdx_order_switch(&reader->order)) &&
		       pdx_load32(reader->order.current.records.next) == PERF_RECORD_SAMPLE &&
		       take_sample(reader, false))) {
		*record = &reader->record;
		return PDX_OK;
	}
	return next_slow_path(reader, record, err);
}

/* Whether two samples agree in their header, and in the thread, CPU and id that they may have. */
static inline bool are_alike(const uint8_t *a, const uint8_t *b, struct pdx_field_offsets at)
{
	return pdx_load64(a) == pdx_load64(b) &&
	       !((pdx_load64(a + at.tid) ^ pdx_load64(b + at.tid)) |
		 (pdx_load64(a + at.cpu) ^ pdx_load64(b + at.cpu)) |
		 (pdx_load64(a + at.id) ^ pdx_load64(b + at.id)));
}

static void count_alike(struct pdx_reader *reader, struct pdx_event *event, size_t count)
{
	struct pdx_capture_tally *tally = &reader->capture->tally;

	tally->records += count;
	tally->samples += count;
	event->samples += count;
	event->yielded += count;
	widen(&tally->first_time, &tally->last_time, reader->clock);
	widen(&tally->first_sample_time, &tally->last_sample_time, reader->clock);
}

static __attribute__((noinline)) size_t take_alike(struct pdx_reader *reader,
						   struct pdx_brief_sample *samples, size_t most)
{
	const struct pdx_record *model = &reader->record;
	struct pdx_order *order = &reader->order;
	struct pdx_sorted_run *run = &order->current;

	if (!order->time_offset || model->event->tracepoint || model->time != reader->clock ||
	    model->body.left + PDX_RECORD_HEADER_SIZE !=
		    ((const struct pdx_event_layout *)model->event)->sound_size)
		return 0;

	struct pdx_event_layout *layout = pdx_layout_at(reader->capture, model->event->index);
	const struct pdx_field_offsets at = layout->sample;
	const uint8_t *first = model->body.next - PDX_RECORD_HEADER_SIZE, *next = run->records.next;
	const size_t size = model->body.left + PDX_RECORD_HEADER_SIZE;
	const uint64_t limit =
		PDX_MIN(order->limit, PDX_MIN(reader->earliest + reader->span, PDX_NO_TIME - 1));
	uint64_t clock = reader->clock;
	size_t count = 0;

	for (; count < most && next != run->records.end && are_alike(first, next, at);
	     next += size) {
		uint64_t time = pdx_load64(next + at.time);

		if (time < clock || time > limit)
			break;
		samples[count++] = (struct pdx_brief_sample){
			at.ip ? pdx_load64(next + at.ip) : 0,
			clock = time,
			at.period ? pdx_load64(next + at.period) : model->period,
		};
	}
	if (!count)
		return 0;
	reader->clock = clock;
	run->records.next = next;
	run->time = next != run->records.end ? pdx_order_key(order, next, clock, false) : clock;
	count_alike(reader, &layout->event, count);
	return count;
}

/* Where CPUs take turns there is seldom one, so the commonest refusals come before any set-up. */
size_t pdx_reader_take_alike(struct pdx_reader *reader, struct pdx_brief_sample *samples,
			     size_t most)
{
	if (!reader->plain || !can_continue_run(&reader->order))
		return 0;
	return take_alike(reader, samples, most);
}
