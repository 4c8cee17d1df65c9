/*
 * The samples of `perf record --off-cpu`, whose period is the nanoseconds that a thread waited.
 *
 * At its end, perf writes the sums of the waits by thread and stack, under made-up times. Newer
 * versions also write each long wait when it ends, and keep what both kinds say in the raw data.
 */
#ifndef PDX_CAPTURE_OFF_CPU_H
#define PDX_CAPTURE_OFF_CPU_H

#include "capture/internal.h"

/* The first of those made-up times. */
#define PDX_OFF_CPU_SUM_TIME (UINT64_MAX << 32)

/* Call this for each event, once it has its name. */
void pdx_off_cpu_recognize(struct pdx_capture *capture, struct pdx_event_layout *layout);

/* Which process each thread belongs to. */
struct pdx_off_cpu_thread {
	int32_t key; /* the tid */
	int32_t pid;
};

/* Learns from a COMM or FORK record, and ignores any other. False if memory ran out. */
bool pdx_off_cpu_note_thread(struct pdx_map *threads, const struct pdx_record *record);

/* Moves what the raw data says into the sample's own fields. False if it is too short. */
bool pdx_off_cpu_unpack(const struct pdx_map *threads, struct pdx_record *sample);

#endif
