#include "capture/sideband.h"

#include "capture/internal.h"

/* Every state but running; higher bits only mark a running task as preempted. */
enum { SLEEPING_STATES = 0xff };

static int32_t read_id(struct pdx_cursor *cur)
{
	return (int32_t)pdx_cursor_u32(cur);
}

static bool is_synthesized(const struct pdx_record *record)
{
	return record->time == PDX_NO_TIME;
}

static void read_file_identity(struct pdx_cursor *cur, uint16_t misc, struct pdx_mmap *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = pdx_cursor_u8(cur);
		const uint8_t *field = pdx_cursor_take(cur, 1, 3 + PDX_BUILD_ID_MAX);

		if (field) {
			mmap->build_id.size = PDX_MIN(size, PDX_BUILD_ID_MAX);
			memcpy(mmap->build_id.bytes, field + 3, mmap->build_id.size);
		}
		return;
	}
	mmap->device_major = pdx_cursor_u32(cur);
	mmap->device_minor = pdx_cursor_u32(cur);
	mmap->inode = pdx_cursor_u64(cur);
	mmap->inode_generation = pdx_cursor_u64(cur);
}

bool pdx_mmap_parse(const struct pdx_record *record, struct pdx_mmap *mmap)
{
	struct pdx_cursor cur = record->body;

	*mmap = (struct pdx_mmap){ .pid = read_id(&cur), .synthesized = is_synthesized(record) };
	mmap->tid = read_id(&cur);
	mmap->start = pdx_cursor_u64(&cur);
	mmap->size = pdx_cursor_u64(&cur);
	mmap->file_offset = pdx_cursor_u64(&cur);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&cur, record->misc, mmap);
		pdx_cursor_u64(&cur); /* protection and flags */
	}
	mmap->path = pdx_cursor_string(&cur);
	return !cur.failed;
}

bool pdx_comm_parse(const struct pdx_record *record, struct pdx_comm *comm)
{
	struct pdx_cursor cur = record->body;

	comm->pid = read_id(&cur);
	comm->tid = read_id(&cur);
	comm->name = pdx_cursor_string(&cur);
	return !cur.failed;
}

bool pdx_fork_parse(const struct pdx_record *record, struct pdx_fork *fork)
{
	struct pdx_cursor cur = record->body;

	fork->pid = read_id(&cur);
	fork->parent_pid = read_id(&cur);
	fork->tid = read_id(&cur);
	fork->parent_tid = read_id(&cur);
	return !cur.failed;
}

bool pdx_namespaces_parse(const struct pdx_record *record, struct pdx_namespaces *namespaces)
{
	struct pdx_cursor cur = record->body;

	*namespaces = (struct pdx_namespaces){ .pid = read_id(&cur),
					       .synthesized = is_synthesized(record) };
	namespaces->tid = read_id(&cur);
	if (pdx_cursor_u64(&cur) > PID_NS_INDEX) {
		/* Each namespace is a device and an inode. */
		pdx_cursor_take(&cur, 2 * PID_NS_INDEX + 1, sizeof(uint64_t));
		namespaces->pid_namespace = pdx_cursor_u64(&cur);
	}
	return !cur.failed;
}

bool pdx_ksymbol_parse(const struct pdx_record *record, struct pdx_ksymbol *symbol)
{
	struct pdx_cursor cur = record->body;

	symbol->start = pdx_cursor_u64(&cur);
	symbol->size = pdx_cursor_u32(&cur);
	pdx_cursor_u16(&cur); /* BPF, or out-of-line code */
	symbol->removed = pdx_cursor_u16(&cur) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	symbol->name = pdx_cursor_string(&cur);
	return !cur.failed;
}

bool pdx_text_poke_parse(const struct pdx_record *record, struct pdx_text_poke *poke)
{
	struct pdx_cursor cur = record->body;

	poke->time = record->moment;
	poke->address = pdx_cursor_u64(&cur);
	poke->old_size = pdx_cursor_u16(&cur);
	poke->new_size = pdx_cursor_u16(&cur);
	poke->old_bytes = pdx_cursor_take(&cur, poke->old_size, 1);
	poke->new_bytes = pdx_cursor_take(&cur, poke->new_size, 1);
	return !cur.failed;
}

bool pdx_time_conversion_parse(const struct pdx_record *record,
			       struct pdx_time_conversion *conversion)
{
	struct pdx_cursor cur = record->body;

	conversion->shift = pdx_cursor_u64(&cur);
	conversion->multiplier = pdx_cursor_u64(&cur);
	conversion->zero = pdx_cursor_u64(&cur);

	bool valid = !cur.failed && conversion->shift < 64;

	/* Older records end here. */
	conversion->cycles = pdx_cursor_u64(&cur);
	conversion->mask = pdx_cursor_u64(&cur);
	pdx_cursor_u8(&cur);
	if (!pdx_cursor_u8(&cur))
		conversion->mask = UINT64_MAX;
	return valid;
}

uint64_t pdx_time_of_tsc(const struct pdx_time_conversion *conversion, uint64_t tsc)
{
	__uint128_t cycles = conversion->cycles + ((tsc - conversion->cycles) & conversion->mask);

	return conversion->zero + (uint64_t)(cycles * conversion->multiplier >> conversion->shift);
}

static bool read_field(const struct pdx_record *sample, const struct pdx_trace_field *field,
		       uint64_t *value)
{
	struct pdx_cursor bytes = pdx_field_bytes(field, sample->parts.raw);

	*value = pdx_field_number(&bytes, field->size, field->is_signed);
	return !bytes.failed;
}

bool pdx_is_sched_switch(const struct pdx_event *event)
{
	return ((const struct pdx_event_layout *)event)->sched_switch.next != NULL;
}

static bool parse_sched_switch(const struct pdx_record *sample, struct pdx_switch *change)
{
	const struct pdx_event_layout *layout = (const struct pdx_event_layout *)sample->event;
	uint64_t previous, state, next;

	if (!pdx_is_sched_switch(sample->event) || sample->event != sample->recorder ||
	    !read_field(sample, layout->sched_switch.previous, &previous) ||
	    !read_field(sample, layout->sched_switch.state, &state) ||
	    !read_field(sample, layout->sched_switch.next, &next))
		return false;
	*change = (struct pdx_switch){
		.out = true,
		.preempted = !(state & SLEEPING_STATES),
		.has_other = true,
		.tid = (int32_t)previous,
		.other_pid = PDX_NO_ID,
		.other_tid = (int32_t)next,
	};
	return true;
}

bool pdx_switch_parse(const struct pdx_record *record, struct pdx_switch *change)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return parse_sched_switch(record, change);
	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return false;

	struct pdx_cursor cur = record->body;

	change->out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	change->preempted = change->out && record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	change->has_other = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	change->tid = record->tid;
	change->other_pid = change->has_other ? read_id(&cur) : PDX_NO_ID;
	change->other_tid = change->has_other ? read_id(&cur) : PDX_NO_ID;
	return !cur.failed;
}
