/* The fields of a sample that follow its fixed ones. */
#include "capture/branch_records.h"
#include "capture/internal.h"

/* So that cursors stay in registers: copying one that was just written to memory stalls. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum { WORD = sizeof(uint64_t) };

static ALWAYS_INLINE struct pdx_cursor take_array(struct pdx_cursor *cur, uint64_t count,
						  size_t size)
{
	uint64_t bytes;

	return pdx_cursor_part(cur,
			       __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes);
}

static ALWAYS_INLINE uint64_t word_if(struct pdx_cursor *cur, uint64_t present)
{
	return present ? pdx_cursor_u64(cur) : 0;
}

static size_t size_of_times(uint64_t read_format)
{
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	return WORD * (size_t)__builtin_popcountll(read_format & times);
}

size_t pdx_counter_size(uint64_t read_format)
{
	size_t size = WORD;

	if (read_format & PERF_FORMAT_ID)
		size += WORD;
	if (read_format & PERF_FORMAT_LOST)
		size += WORD;
	return read_format & PERF_FORMAT_GROUP ? size : size + size_of_times(read_format);
}

static ALWAYS_INLINE struct pdx_cursor take_counters(struct pdx_cursor *cur, uint64_t read_format)
{
	uint64_t count = 1;

	if (read_format & PERF_FORMAT_GROUP) {
		count = pdx_cursor_u64(cur);
		pdx_cursor_take(cur, size_of_times(read_format), 1);
	}
	return take_array(cur, count, pdx_counter_size(read_format));
}

static ALWAYS_INLINE struct pdx_cursor take_branches(struct pdx_cursor *cur,
						     const struct pdx_event_layout *layout)
{
	uint64_t count = pdx_cursor_u64(cur);

	word_if(cur, layout->event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);

	struct pdx_cursor branches = take_array(cur, count, PDX_BRANCH_RECORD_SIZE);

	if (layout->has_branch_counters)
		take_array(cur, count, WORD);
	return branches;
}

static ALWAYS_INLINE struct pdx_cursor take_registers(struct pdx_cursor *cur, uint64_t abi,
						      uint64_t mask)
{
	struct pdx_cursor registers =
		take_array(cur, abi ? (uint64_t)__builtin_popcountll(mask) : 0, WORD);

	if (abi & PDX_REGS_ABI_SIMD) {
		struct pdx_cursor shapes = take_array(cur, 4, WORD);

		/* Vectors, then predicates: how many, and the words in each. */
		for (int kind = 0; kind < 2; kind++) {
			uint64_t count = pdx_cursor_u64(&shapes);
			uint64_t words = pdx_cursor_u64(&shapes);

			take_array(cur, count, PDX_MIN(words, UINT16_MAX) * WORD);
		}
	}
	return registers;
}

static ALWAYS_INLINE struct pdx_cursor take_stack(struct pdx_cursor *cur)
{
	struct pdx_cursor stack = pdx_cursor_part(cur, pdx_cursor_u64(cur));
	uint64_t filled = word_if(cur, stack.left);

	stack.left = PDX_MIN(stack.left, filled);
	return stack;
}

static const struct pdx_event_layout *layout_of(const struct pdx_record *sample)
{
	return (const struct pdx_event_layout *)sample->recorder;
}

static ALWAYS_INLINE void take_details(struct pdx_cursor *cur,
				       const struct pdx_event_layout *layout,
				       struct pdx_sample_details *details)
{
	const struct perf_event_attr *attr = &layout->event.attr;
	uint64_t type = layout->fields;

	if (type & PERF_SAMPLE_BRANCH_STACK)
		details->branches = take_branches(cur, layout);
	if (type & PERF_SAMPLE_REGS_USER) {
		uint64_t abi = pdx_cursor_u64(cur);

		details->user_abi = abi & (PERF_SAMPLE_REGS_ABI_32 | PERF_SAMPLE_REGS_ABI_64);
		details->user_registers = take_registers(cur, abi, attr->sample_regs_user);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		details->user_stack = take_stack(cur);
	details->weight = word_if(cur, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	if (type & PERF_SAMPLE_WEIGHT_STRUCT)
		details->weight &= UINT32_MAX;
	details->data_source = word_if(cur, type & PERF_SAMPLE_DATA_SRC);
	word_if(cur, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(cur, pdx_cursor_u64(cur), attr->sample_regs_intr);
	word_if(cur, type & PERF_SAMPLE_PHYS_ADDR);
	word_if(cur, type & PERF_SAMPLE_CGROUP);
	word_if(cur, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	word_if(cur, type & PERF_SAMPLE_CODE_PAGE_SIZE);
}

/* Returns what follows the raw data. */
static ALWAYS_INLINE struct pdx_cursor take_parts(const struct pdx_record *sample,
						  struct pdx_sample_parts *parts,
						  struct pdx_cursor *counters)
{
	const struct pdx_event_layout *layout = layout_of(sample);
	struct pdx_cursor cur = sample->body;

	pdx_cursor_take(&cur, layout->sample.size - (size_t)PDX_RECORD_HEADER_SIZE, 1);
	if (layout->fields & PERF_SAMPLE_READ)
		*counters = take_counters(&cur, layout->event.attr.read_format);
	if (layout->fields & PERF_SAMPLE_CALLCHAIN)
		parts->callchain = take_array(&cur, pdx_cursor_u64(&cur), WORD);
	if (layout->fields & PERF_SAMPLE_RAW)
		parts->raw = pdx_cursor_part(&cur, pdx_cursor_u32(&cur));
	return cur;
}

/* Takes the details and the trace, which end a sample. Returns the trace. */
static ALWAYS_INLINE struct pdx_cursor take_rest(struct pdx_cursor *cur,
						 const struct pdx_event_layout *layout)
{
	struct pdx_sample_details skipped;

	take_details(cur, layout, &skipped);
	return pdx_cursor_part(cur, word_if(cur, layout->fields & PERF_SAMPLE_AUX));
}

size_t pdx_sample_split(struct pdx_record *sample, struct pdx_cursor *counters)
{
	struct pdx_cursor cur = take_parts(sample, &sample->parts, counters);
	size_t rest = cur.left;

	if (layout_of(sample)->fields & PERF_SAMPLE_AUX)
		sample->parts.aux = take_rest(&cur, layout_of(sample));
	return cur.failed ? SIZE_MAX : rest;
}

struct pdx_cursor pdx_sample_excess(const struct pdx_record *sample)
{
	const uint64_t known = ((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1;
	struct pdx_sample_parts parts;
	struct pdx_cursor counters, rest = take_parts(sample, &parts, &counters);

	take_rest(&rest, layout_of(sample));
	return rest.failed || layout_of(sample)->fields & ~known ? (struct pdx_cursor){ 0 } : rest;
}

bool pdx_sample_details(const struct pdx_record *sample, struct pdx_sample_details *details)
{
	const struct pdx_event_layout *layout = layout_of(sample);
	struct pdx_sample_parts parts;
	struct pdx_cursor counters, cur = take_parts(sample, &parts, &counters);

	/* take_details() sets the rest. Zeroing it all at once takes longer than the parsing. */
	details->branches = details->user_registers = details->user_stack =
		(struct pdx_cursor){ 0 };
	details->address = details->user_abi = 0;
	if (layout->sample.address)
		details->address = pdx_get64(sample->body.next + layout->sample.address -
						     PDX_RECORD_HEADER_SIZE,
					     cur.swap);
	take_details(&cur, layout, details);
	return !cur.failed;
}
