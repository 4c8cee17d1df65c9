/*
 * Builds perf.data files for tests. It shares no code with the reader, streams to disk, and ends
 * the process on any failure.
 *
 *	struct perf_writer *w = perf_writer_open(path, NULL);
 *	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };
 *
 *	perf_writer_event(w, "cycles", NULL);
 *	perf_writer_comm(w, at, "demo", true);
 *	perf_writer_mmap(w, at, &(struct perf_mmap){ 0x401000, 0x1000, 0x1000, "/opt/demo/a" });
 *	perf_writer_sample(w, at, &(struct perf_sample){ .ip = 0x401010, .period = 1 });
 *	perf_writer_close(w);
 *
 * Add every event before the first record. Features may come at any time; in pipe mode they are
 * written where they are added.
 */
#ifndef SUPPORT_PERF_WRITER_H
#define SUPPORT_PERF_WRITER_H

#include <linux/perf_event.h>

#include "support/blob.h"

/* The records that the perf tool adds to the kernel's. */
enum perf_tool_record {
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,
	PERF_TOOL_BUILD_ID = 67,
	PERF_TOOL_FINISHED_ROUND = 68,
	PERF_TOOL_ID_INDEX = 69,
	PERF_TOOL_AUXTRACE_INFO = 70,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_TIME_CONV = 79,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_FINISHED_INIT = 82,
	PERF_TOOL_COMPRESSED2 = 83,
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_HOSTNAME = 3,
	PERF_FEATURE_OSRELEASE = 4,
	PERF_FEATURE_VERSION = 5,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_NRCPUS = 7,
	PERF_FEATURE_CPUDESC = 8,
	PERF_FEATURE_CPUID = 9,
	PERF_FEATURE_CMDLINE = 11,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_PMU_MAPPINGS = 16,
	PERF_FEATURE_AUXTRACE = 18,
	PERF_FEATURE_COMPRESSED = 27,
	PERF_FEATURE_LIMIT = 256,
};

/* Zero is the default for each member. */
struct perf_writer_options {
	bool pipe;
	bool big_endian;
	bool bare;		 /* no feature but those added by hand, not even event names */
	bool killed;		 /* as left by a killed recorder: data size 0, no features */
	unsigned compress;	 /* PERF_TOOL_COMPRESSED or PERF_TOOL_COMPRESSED2 */
	unsigned compress_bytes; /* input for each compressed record (32768); it cuts records */
	unsigned attr_size;	 /* 128 */
	unsigned buffers;	 /* ring buffers, and so ids for each event (1) */
	unsigned cpus;		 /* 1 */
	const char *arch;	 /* "x86_64" */
	const char *hostname;	 /* "demo" */
};

/* Who caused a record, when and where. The event's sample_type picks what is written. */
struct perf_origin {
	int pid, tid;
	uint64_t time;
	unsigned cpu;
	unsigned event; /* as returned by perf_writer_event() */
	unsigned buffer;
};

struct perf_words {
	const uint64_t *words;
	size_t count;
};
#define PERF_WORDS(...) \
	((struct perf_words){ (const uint64_t[]){ __VA_ARGS__ }, \
			      sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t) })

struct perf_bytes {
	const void *data;
	size_t size;
};

/* The event's sample_type picks what is written. */
struct perf_sample {
	uint64_t ip, period, addr;
	unsigned misc;		/* 0: kernel or user, by the top bit of ip */
	struct perf_words read; /* as read_format lays them out; none: zeros for one counter */
	struct perf_words callchain;
	struct perf_bytes raw;
	struct perf_words branches; /* from, to and flags of each */
	uint64_t branch_index;
	struct perf_words branch_counters;
	struct perf_words user_regs, intr_regs; /* the ABI word first; none: no ABI */
	struct perf_bytes user_stack;
	uint64_t weight, data_source, transaction, phys_addr, cgroup;
	uint64_t data_page_size, code_page_size;
	struct perf_bytes aux;
};

struct perf_mmap {
	uint64_t start, size, file_offset;
	const char *path;
	const char *build_id; /* in hex; takes the place of device and inode */
	uint64_t inode, generation;
	unsigned major, minor;
	unsigned prot; /* 0: read and execute */
	unsigned misc; /* 0: kernel or user, by the top bit of start */
	bool old;      /* MMAP, not MMAP2 */
};

struct perf_auxtrace {
	struct perf_bytes trace; /* padded with zeros to a multiple of 8 */
	uint64_t offset, reference;
	unsigned buffer;
	int tid, cpu;
};

struct perf_writer;

/* `options` may be null. */
struct perf_writer *perf_writer_open(const char *path, const struct perf_writer_options *options);
void perf_writer_close(struct perf_writer *writer);

/* Hardware cycles with IDENTIFIER, IP, TID, TIME, CPU and PERIOD, and sample_id_all. */
struct perf_event_attr perf_default_attr(void);
/* Returns the event's number. A null `attr` is the default one. */
unsigned perf_writer_event(struct perf_writer *writer, const char *name,
			   const struct perf_event_attr *attr);
const struct perf_event_attr *perf_writer_attr(const struct perf_writer *writer, unsigned event);
uint64_t perf_writer_id(const struct perf_writer *writer, unsigned event, unsigned buffer);

void perf_writer_sample(struct perf_writer *writer, struct perf_origin origin,
			const struct perf_sample *sample);
void perf_writer_comm(struct perf_writer *writer, struct perf_origin origin, const char *name,
		      bool exec);
/* `origin` names the child. */
void perf_writer_fork(struct perf_writer *writer, struct perf_origin origin, int parent_pid,
		      int parent_tid);
void perf_writer_exit(struct perf_writer *writer, struct perf_origin origin, int parent_pid);
void perf_writer_mmap(struct perf_writer *writer, struct perf_origin origin,
		      const struct perf_mmap *map);
/* `misc` is 0 for a switch in, else PERF_RECORD_MISC_SWITCH_OUT and perhaps _OUT_PREEMPT. */
void perf_writer_switch(struct perf_writer *writer, struct perf_origin origin, unsigned misc);
void perf_writer_switch_cpu_wide(struct perf_writer *writer, struct perf_origin origin,
				 unsigned misc, int other_pid, int other_tid);
void perf_writer_lost(struct perf_writer *writer, struct perf_origin origin, uint64_t records);
void perf_writer_lost_samples(struct perf_writer *writer, struct perf_origin origin,
			      uint64_t samples);
void perf_writer_itrace_start(struct perf_writer *writer, struct perf_origin origin);
void perf_writer_aux(struct perf_writer *writer, struct perf_origin origin, uint64_t offset,
		     uint64_t size, uint64_t flags);
void perf_writer_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *piece);
void perf_writer_round(struct perf_writer *writer);

/* An empty blob in the file's byte order, for the functions below. They do not free it. */
struct blob perf_writer_blob(const struct perf_writer *writer);
/* Any record: a header, the body, and the sample_id fields of `origin` unless that is null. */
void perf_writer_record(struct perf_writer *writer, unsigned type, unsigned misc,
			const struct blob *body, const struct perf_origin *origin);
void perf_writer_words(struct perf_writer *writer, unsigned type, struct perf_words body,
		       const struct perf_origin *origin);
/* Bytes as they are, never compressed: for damage, and for what trails a record. */
void perf_writer_raw(struct perf_writer *writer, const void *data, size_t size);
/* From now on the kernel's records wait in `queue`, as in a ring buffer; null ends that. */
void perf_writer_hold(struct perf_writer *writer, struct blob *queue);
/* Writes the records in `queue`, and empties it. */
void perf_writer_release(struct perf_writer *writer, struct blob *queue);
/* The file offset of the next record, unless it is compressed. */
uint64_t perf_writer_offset(struct perf_writer *writer);

/* Sets a feature section, in place of what the writer would put there. */
void perf_writer_feature(struct perf_writer *writer, unsigned feature, const struct blob *body);
void perf_writer_feature_text(struct perf_writer *writer, unsigned feature, const char *text);
/* Appends a string as feature sections hold them: a length, then padded text. */
void perf_feature_string(struct blob *blob, const char *text);
/* `misc` is PERF_RECORD_MISC_USER or _KERNEL; the guest modes take the machine's pid, others -1. */
void perf_writer_build_id(struct perf_writer *writer, const char *path, const char *hex,
			  unsigned misc, int machine_pid);

#endif
