/* The packets of a Perfetto trace: tracks, and the slices, instants and counters on them; and
 * samples. */
#ifndef PDX_EXPORT_PERFETTO_WRITER_H
#define PDX_EXPORT_PERFETTO_WRITER_H

#include "base/diagnostics.h"
#include "base/out.h"
#include "base/strings.h"

/* Tracks, names and categories are numbered from 1. */
struct pdx_perfetto {
	struct pdx_out *out;
	struct pdx_out packet; /* the one being made */
	struct pdx_strings names, categories;
	uint32_t tracks, sessions;
	uint64_t events;
	bool out_of_memory;
};

struct pdx_perfetto_label {
	uint32_t name, category;
};

/* What an instant shows when it is selected. Lists of them end with a zeroed one. */
struct pdx_perfetto_argument {
	const char *name;
	uint64_t value;
	enum { PDX_PERFETTO_NUMBER, PDX_PERFETTO_BOOL } type;
	const char *text; /* if not NULL, in place of the value */
};

void pdx_perfetto_init(struct pdx_perfetto *trace, struct pdx_out *out);
void pdx_perfetto_fini(struct pdx_perfetto *trace);

/* Warns if there are more events than a browser is likely to load. */
void pdx_perfetto_diagnose_size(const struct pdx_perfetto *trace, struct pdx_diagnostics *diags);

static inline uint32_t pdx_perfetto_new_track(struct pdx_perfetto *trace)
{
	return ++trace->tracks;
}

/* A name may be NULL. A thread is renamed by describing its track again. */
void pdx_perfetto_process(struct pdx_perfetto *trace, int32_t pid, const char *name);
void pdx_perfetto_thread(struct pdx_perfetto *trace, uint32_t track, int32_t pid, int32_t tid,
			 const char *name);

/* Returns a new track. parent may be 0. With a unit, it is the track of a counter. */
uint32_t pdx_perfetto_track(struct pdx_perfetto *trace, uint32_t parent, const char *name,
			    const char *unit);

struct pdx_perfetto_label pdx_perfetto_label(struct pdx_perfetto *trace, const char *name,
					     const char *category);

/* An end belongs to the latest slice of its track that is still open. */
void pdx_perfetto_begin(struct pdx_perfetto *trace, uint32_t track, uint64_t time,
			struct pdx_perfetto_label label);
void pdx_perfetto_end(struct pdx_perfetto *trace, uint32_t track, uint64_t time);

/* arguments may be NULL. */
void pdx_perfetto_instant(struct pdx_perfetto *trace, uint32_t track, uint64_t time,
			  struct pdx_perfetto_label label,
			  const struct pdx_perfetto_argument *arguments);
void pdx_perfetto_count(struct pdx_perfetto *trace, uint32_t track, uint64_t time, uint64_t value);

/*
 * The samples of each event go into a sequence of their own, which Perfetto calls a session. Each
 * has its own mappings, frames and stacks. The caller numbers those, from 1.
 */
uint32_t pdx_perfetto_session(struct pdx_perfetto *trace, const char *event);

/* build_id may be NULL. */
void pdx_perfetto_mapping(struct pdx_perfetto *trace, uint32_t session, uint32_t mapping,
			  const char *path, const char *build_id);
void pdx_perfetto_frame(struct pdx_perfetto *trace, uint32_t session, uint32_t frame,
			uint32_t mapping, uint64_t address, const char *name);

/* The outermost frame comes first. */
void pdx_perfetto_stack(struct pdx_perfetto *trace, uint32_t session, uint32_t stack,
			const uint32_t *frames, size_t count);

struct pdx_perfetto_sample {
	uint64_t time;
	uint64_t counted; /* the event's periods on this CPU so far */
	uint32_t session, stack;
	int32_t pid, tid, cpu;
	unsigned mode; /* PERF_RECORD_MISC_KERNEL and so on, which Perfetto numbers alike */
};

void pdx_perfetto_sample(struct pdx_perfetto *trace, const struct pdx_perfetto_sample *sample);

#endif
