/*
 * The parsed forms of the records that say what ran. Each parser yields false if the record is
 * malformed. Strings and bytes are the record's.
 */
#ifndef PDX_CAPTURE_SIDEBAND_H
#define PDX_CAPTURE_SIDEBAND_H

#include "capture/capture.h"

/* MMAP and MMAP2 */
struct pdx_mmap {
	int32_t pid, tid;
	uint64_t start, size, file_offset;
	const char *path;
	struct pdx_build_id build_id;
	uint32_t device_major, device_minor;
	uint64_t inode, inode_generation;
	bool synthesized; /* by perf, from /proc */
};
bool pdx_mmap_parse(const struct pdx_record *record, struct pdx_mmap *mmap);

struct pdx_comm {
	int32_t pid, tid;
	const char *name;
};
bool pdx_comm_parse(const struct pdx_record *record, struct pdx_comm *comm);

/* FORK and EXIT */
struct pdx_fork {
	int32_t pid, parent_pid, tid, parent_tid;
};
bool pdx_fork_parse(const struct pdx_record *record, struct pdx_fork *fork);

struct pdx_namespaces {
	int32_t pid, tid;
	uint64_t pid_namespace; /* its inode; 0 if there is none */
	bool synthesized;
};
bool pdx_namespaces_parse(const struct pdx_record *record, struct pdx_namespaces *namespaces);

struct pdx_ksymbol {
	uint64_t start;
	uint32_t size;
	bool removed;
	const char *name;
};
bool pdx_ksymbol_parse(const struct pdx_record *record, struct pdx_ksymbol *symbol);

struct pdx_text_poke {
	uint64_t time, address;
	uint16_t old_size, new_size;
	const uint8_t *old_bytes, *new_bytes;
};
bool pdx_text_poke_parse(const struct pdx_record *record, struct pdx_text_poke *poke);

/* TIME_CONV: how perf's clock follows the CPU's time-stamp counter. */
struct pdx_time_conversion {
	uint64_t shift, multiplier, zero;
	uint64_t cycles, mask; /* of a counter narrower than 64 bits */
};
bool pdx_time_conversion_parse(const struct pdx_record *record,
			       struct pdx_time_conversion *conversion);
uint64_t pdx_time_of_tsc(const struct pdx_time_conversion *conversion, uint64_t tsc);

/* The record's own thread leaves or enters the record's CPU. */
struct pdx_switch {
	bool out;
	bool preempted;		      /* it leaves though it could run on */
	bool has_other;		      /* SWITCH_CPU_WIDE or sched_switch */
	int32_t tid;		      /* the record's, or sched_switch's prev_pid */
	int32_t other_pid, other_tid; /* who comes next, or came before; else PDX_NO_ID */
};

bool pdx_is_sched_switch(const struct pdx_event *event);

/* Takes any record: true for SWITCH, SWITCH_CPU_WIDE and a sample of sched:sched_switch. */
bool pdx_switch_parse(const struct pdx_record *record, struct pdx_switch *change);

#endif
