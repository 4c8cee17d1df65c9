/*
 * One pass over the records of a recording, which yields its selected samples and switches with
 * their threads and addresses resolved. Any number of consumers share the pass.
 */
#ifndef PDX_RECORDING_STREAM_H
#define PDX_RECORDING_STREAM_H

#include "machine/schedule.h"
#include "recording/call_chain.h"
#include "recording/recording.h"

/* What --event calls the switch records. */
#define PDX_SWITCH_EVENT "switch"

struct pdx_sample {
	struct pdx_image_address at;
	uint64_t time, period;
};

/* Samples that follow each other, and differ only in what struct pdx_sample holds. */
struct pdx_samples {
	const struct pdx_record *record; /* a sample with their event, thread and CPU */
	const struct pdx_task *task;
	const struct pdx_sample *items;
	size_t count;

	const struct pdx_sample_stack *stack;	     /* under PDX_NEED_STACKS */
	const struct pdx_resolved_address *resolved; /* under PDX_NEED_NAMES */
};

/* With any of these, samples come one at a time, each with its own record. */
enum pdx_stream_need {
	PDX_NEED_STACKS = 1 << 0,
	PDX_NEED_NAMES = 1 << 1, /* costs a first pass, if there has been none */
	PDX_NEED_RECORDS = 1 << 2,
};

/* Each member but the context may be zero. What a function is given lasts until it returns. */
struct pdx_consumer {
	const struct pdx_consumer *next;
	void *context;
	unsigned needs;
	unsigned threads; /* that may unwind stack dumps; its functions stay on the caller's */
	bool forks; /* so those threads must rest meanwhile, or the child could find a lock held */

	enum pdx_status (*take_samples)(void *context, const struct pdx_samples *samples,
					struct pdx_error *err);
	enum pdx_status (*take_switch)(void *context, const struct pdx_record *record,
				       const struct pdx_task *task, const struct pdx_switch *change,
				       struct pdx_error *err);

	/* After the last record. */
	enum pdx_status (*finish)(void *context, struct pdx_error *err);

	/* The selected part of each stretch for which a thread ran, if there is a schedule. */
	pdx_interval_fn *take_interval;

	/* A zeroed schedule to fill with the selected threads. At most one consumer has one. */
	struct pdx_schedule *schedule;

	/* Traced instructions, which come after the pass, if they are counted in time order. */
	enum pdx_status (*take_instructions)(void *context, const struct pdx_task *task,
					     uint64_t time, uint64_t count, struct pdx_error *err);
};

struct pdx_stream;

/* The recording and the filter's lists are borrowed. */
enum pdx_status pdx_stream_open(struct pdx_stream **stream, struct pdx_recording *recording,
				const struct pdx_filter *filter, struct pdx_error *err);
void pdx_stream_close(struct pdx_stream *stream); /* accepts NULL */

/* For resolving further addresses. Naming them takes PDX_NEED_NAMES. */
struct pdx_address_cache *pdx_stream_addresses(struct pdx_stream *stream);

enum pdx_status pdx_stream_run(struct pdx_stream *stream, const struct pdx_consumer *consumers,
			       struct pdx_error *err);

#endif
