/* The kernel's records, laid out as <linux/perf_event.h> describes them. */
#include "support/perf_writer.h"

#include <sys/mman.h>

enum { FORMAT_LOST = 1 << 4 };

static void finish(struct perf_writer *writer, unsigned type, unsigned misc, struct blob *body,
		   const struct perf_origin *origin)
{
	perf_writer_record(writer, type, misc, body, origin);
	blob_free(body);
}

static void add_pair(struct blob *blob, int first, int second)
{
	blob_int(blob, (uint32_t)first, 4);
	blob_int(blob, (uint32_t)second, 4);
}

static void add_words(struct blob *blob, struct perf_words words)
{
	for (size_t i = 0; i < words.count; i++)
		blob_int(blob, words.words[i], 8);
}

static void add_word_if(struct blob *blob, uint64_t wanted, uint64_t word)
{
	if (wanted)
		blob_int(blob, word, 8);
}

static unsigned mode_of(uint64_t address)
{
	return address >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static void add_read(struct blob *blob, uint64_t format, uint64_t id, struct perf_words given)
{
	bool group = format & PERF_FORMAT_GROUP;

	if (given.count) {
		add_words(blob, given);
		return;
	}
	blob_int(blob, group, 8); /* the number of counters, or the value */
	add_word_if(blob, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 0);
	add_word_if(blob, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 0);
	add_word_if(blob, group, 0);
	add_word_if(blob, format & PERF_FORMAT_ID, id);
	add_word_if(blob, format & FORMAT_LOST, 0);
}

/* A size of `size_bytes`, then the bytes; the size includes the padding. */
static void add_sized(struct blob *blob, struct perf_bytes bytes, size_t size_bytes)
{
	blob_int(blob, (size_bytes + bytes.size + 7) / 8 * 8 - size_bytes, size_bytes);
	blob_add(blob, bytes.data, bytes.size);
	blob_align(blob, 8);
}

static void add_registers(struct blob *blob, struct perf_words registers)
{
	add_word_if(blob, !registers.count, PERF_SAMPLE_REGS_ABI_NONE);
	add_words(blob, registers);
}

void perf_writer_sample(struct perf_writer *writer, struct perf_origin origin,
			const struct perf_sample *sample)
{
	const struct perf_event_attr *attr = perf_writer_attr(writer, origin.event);
	uint64_t type = attr->sample_type;
	uint64_t id = perf_writer_id(writer, origin.event, origin.buffer);
	struct blob body = perf_writer_blob(writer);

	add_word_if(&body, type & PERF_SAMPLE_IDENTIFIER, id);
	add_word_if(&body, type & PERF_SAMPLE_IP, sample->ip);
	if (type & PERF_SAMPLE_TID)
		add_pair(&body, origin.pid, origin.tid);
	add_word_if(&body, type & PERF_SAMPLE_TIME, origin.time);
	add_word_if(&body, type & PERF_SAMPLE_ADDR, sample->addr);
	add_word_if(&body, type & PERF_SAMPLE_ID, id);
	add_word_if(&body, type & PERF_SAMPLE_STREAM_ID, id);
	if (type & PERF_SAMPLE_CPU)
		add_pair(&body, (int)origin.cpu, 0);
	add_word_if(&body, type & PERF_SAMPLE_PERIOD, sample->period);
	if (type & PERF_SAMPLE_READ)
		add_read(&body, attr->read_format, id, sample->read);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		blob_int(&body, sample->callchain.count, 8);
		add_words(&body, sample->callchain);
	}
	if (type & PERF_SAMPLE_RAW)
		add_sized(&body, sample->raw, 4);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		blob_int(&body, sample->branches.count / 3, 8);
		add_word_if(&body, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX,
			    sample->branch_index);
		add_words(&body, sample->branches);
		add_words(&body, sample->branch_counters);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		add_registers(&body, sample->user_regs);
	if (type & PERF_SAMPLE_STACK_USER) {
		add_sized(&body, sample->user_stack, 8);
		add_word_if(&body, sample->user_stack.size, sample->user_stack.size);
	}
	add_word_if(&body, type & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
	add_word_if(&body, type & PERF_SAMPLE_DATA_SRC, sample->data_source);
	add_word_if(&body, type & PERF_SAMPLE_TRANSACTION, sample->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		add_registers(&body, sample->intr_regs);
	add_word_if(&body, type & PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
	add_word_if(&body, type & PERF_SAMPLE_CGROUP, sample->cgroup);
	add_word_if(&body, type & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	add_word_if(&body, type & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (type & PERF_SAMPLE_AUX)
		add_sized(&body, sample->aux, 8);
	finish(writer, PERF_RECORD_SAMPLE, sample->misc ? sample->misc : mode_of(sample->ip), &body,
	       NULL);
}

void perf_writer_comm(struct perf_writer *writer, struct perf_origin origin, const char *name,
		      bool exec)
{
	struct blob body = perf_writer_blob(writer);

	add_pair(&body, origin.pid, origin.tid);
	blob_text(&body, name, 8);
	finish(writer, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0, &body, &origin);
}

static struct blob task_body(struct perf_writer *writer, struct perf_origin task, int parent_pid,
			     int parent_tid)
{
	struct blob body = perf_writer_blob(writer);

	add_pair(&body, task.pid, parent_pid);
	add_pair(&body, task.tid, parent_tid);
	blob_int(&body, task.time, 8);
	return body;
}

void perf_writer_fork(struct perf_writer *writer, struct perf_origin origin, int parent_pid,
		      int parent_tid)
{
	struct blob body = task_body(writer, origin, parent_pid, parent_tid);

	/* It is the parent that runs when the kernel writes this record. */
	origin.pid = parent_pid;
	origin.tid = parent_tid;
	finish(writer, PERF_RECORD_FORK, 0, &body, &origin);
}

void perf_writer_exit(struct perf_writer *writer, struct perf_origin origin, int parent_pid)
{
	struct blob body = task_body(writer, origin, parent_pid, parent_pid);

	finish(writer, PERF_RECORD_EXIT, 0, &body, &origin);
}

static void add_file_identity(struct blob *body, const struct perf_mmap *map)
{
	size_t start = body->size;

	if (map->build_id) {
		blob_int(body, 0, 4);
		blob_hex(body, map->build_id);
		blob_set_int(body, start, body->size - start - 4, 1);
		blob_add(body, NULL, start + 24 - body->size);
	} else {
		add_pair(body, (int)map->major, (int)map->minor);
		add_words(body, PERF_WORDS(map->inode, map->generation));
	}
}

void perf_writer_mmap(struct perf_writer *writer, struct perf_origin origin,
		      const struct perf_mmap *map)
{
	struct blob body = perf_writer_blob(writer);
	int prot = map->prot ? (int)map->prot : PROT_READ | PROT_EXEC;
	unsigned misc = map->misc ? map->misc : mode_of(map->start);

	if (!(prot & PROT_EXEC))
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	add_pair(&body, origin.pid, origin.tid);
	add_words(&body, PERF_WORDS(map->start, map->size, map->file_offset));
	if (!map->old) {
		misc |= map->build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
		add_file_identity(&body, map);
		add_pair(&body, prot, MAP_PRIVATE);
	}
	blob_text(&body, map->path, 8);
	finish(writer, map->old ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2, misc, &body, &origin);
}

void perf_writer_switch(struct perf_writer *writer, struct perf_origin origin, unsigned misc)
{
	perf_writer_record(writer, PERF_RECORD_SWITCH, misc, NULL, &origin);
}

void perf_writer_switch_cpu_wide(struct perf_writer *writer, struct perf_origin origin,
				 unsigned misc, int other_pid, int other_tid)
{
	struct blob body = perf_writer_blob(writer);

	add_pair(&body, other_pid, other_tid);
	finish(writer, PERF_RECORD_SWITCH_CPU_WIDE, misc, &body, &origin);
}

void perf_writer_itrace_start(struct perf_writer *writer, struct perf_origin origin)
{
	struct blob body = perf_writer_blob(writer);

	add_pair(&body, origin.pid, origin.tid);
	finish(writer, PERF_RECORD_ITRACE_START, 0, &body, &origin);
}

void perf_writer_words(struct perf_writer *writer, unsigned type, struct perf_words body,
		       const struct perf_origin *origin)
{
	struct blob blob = perf_writer_blob(writer);

	add_words(&blob, body);
	finish(writer, type, 0, &blob, origin);
}

void perf_writer_lost(struct perf_writer *writer, struct perf_origin origin, uint64_t records)
{
	uint64_t id = perf_writer_id(writer, origin.event, origin.buffer);

	perf_writer_words(writer, PERF_RECORD_LOST, PERF_WORDS(id, records), &origin);
}

void perf_writer_lost_samples(struct perf_writer *writer, struct perf_origin origin,
			      uint64_t samples)
{
	perf_writer_words(writer, PERF_RECORD_LOST_SAMPLES, PERF_WORDS(samples), &origin);
}

void perf_writer_aux(struct perf_writer *writer, struct perf_origin origin, uint64_t offset,
		     uint64_t size, uint64_t flags)
{
	perf_writer_words(writer, PERF_RECORD_AUX, PERF_WORDS(offset, size, flags), &origin);
}

void perf_writer_round(struct perf_writer *writer)
{
	perf_writer_record(writer, PERF_TOOL_FINISHED_ROUND, 0, NULL, NULL);
}
