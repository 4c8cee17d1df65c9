#include "pt/count/count.h"

#include "pt/count/engine.h"

/* A worker's tables cost milliseconds and megabytes, which this much trace repays. */
enum { BYTES_PER_WORKER = 1 << 20 };
/* Small enough to share out evenly, and large enough that starting one costs nothing. */
enum { SEGMENT_BYTES = 256 << 10 };

struct worker {
	void *engine; /* started by its first segment */
	struct pdx_pt_damage damage;
};

struct counting {
	struct pdx_pt_sink sink;
	const struct pdx_pt_engine_ops *ops;
	struct pdx_pt_segments segments;
	struct worker *workers;
};

static enum pdx_status count_segment(void *context, unsigned number, size_t job,
				     struct pdx_error *err)
{
	struct counting *counting = context;
	struct worker *worker = &counting->workers[number];

	if (!worker->engine)
		worker->engine = counting->ops->start(&counting->sink, &worker->damage);
	if (!worker->engine)
		return pdx_fail_memory(err);
	if (number == 0)
		pdx_progress(&counting->sink.request->progress, "decoding the trace", job,
			     counting->segments.list.count);
	return counting->ops->count(worker->engine, &counting->segments.list.items[job], err);
}

static enum pdx_status deliver(void *context, unsigned number, size_t job, struct pdx_error *err)
{
	struct counting *counting = context;
	void *engine = counting->workers[job].engine;

	(void)number;
	return engine ? counting->ops->deliver(engine, err) : PDX_OK;
}

static enum pdx_status run_workers(struct counting *counting, unsigned threads,
				   struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = counting->sink.request;

	if (!pdx_pt_cut_segments(request->trace, SEGMENT_BYTES, &counting->segments) ||
	    (threads > 1 && !(counting->sink.shared_blocks = pdx_shared_blocks_new())))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_pool_run(threads, counting->segments.list.count, count_segment, counting, err));
	pdx_progress(&request->progress, "decoding the trace", 1, 1);
	PDX_TRY(pdx_pool_run(threads, threads, deliver, counting, err));
	return pdx_pt_sink_flush(&counting->sink, err);
}

enum pdx_status pdx_pt_count(const struct pdx_pt_count_request *request,
			     struct pdx_pt_error_counts *tally, struct pdx_diagnostics *diags,
			     struct pdx_error *err)
{
	uint64_t worthwhile = 1 + request->trace->bytes / BYTES_PER_WORKER;
	unsigned threads = (unsigned)PDX_MIN(PDX_MAX(request->threads, 1), worthwhile);
	struct pdx_pt_damage damage = { 0 };

	*tally = damage.tally;
	if (!request->trace->config.branches)
		return PDX_OK;

	const struct pdx_pt_engine_ops *ops = request->engine == PDX_PT_ENGINE_LIBIPT
						      ? PDX_PT_LIBIPT_ENGINE
						      : &pdx_pt_graph_engine;

	if (!ops)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"this pdx was built without libipt; leave out --decoder libipt");

	struct counting counting = {
		.ops = ops,
		.workers = calloc(threads, sizeof(struct worker)),
	};

	if (!counting.workers)
		return pdx_fail_memory(err);
	pdx_pt_sink_init(&counting.sink, request);

	enum pdx_status status = run_workers(&counting, threads, err);

	for (struct worker *worker = counting.workers; worker < counting.workers + threads;
	     worker++) {
		pdx_pt_damage_add(&damage, &worker->damage);
		pdx_pt_damage_fini(&worker->damage);
		if (worker->engine)
			counting.ops->free(worker->engine);
	}
	*tally = damage.tally;
	pdx_pt_damage_explain(&damage, diags);
	if (!request->trace->config.timed && tally->errors > tally->missing_code)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, TRACE_WITHOUT_TIMES);
	pdx_pt_damage_fini(&damage);
	pdx_vec_fini(&counting.segments.list);
	pdx_pt_sink_fini(&counting.sink);
	free(counting.workers);
	return status == PDX_OK ? pdx_diagnostics_status(diags, err) : status;
}
