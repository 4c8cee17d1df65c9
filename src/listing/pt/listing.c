/* The order of the PT listing's lines: switches that wait for an event, and interleaving. */
#include "listing/pt/writer.h"
#include "recording/stream.h"

/* Lines of one time are interleaved in batches of at most this size. */
enum { MOST_HELD_BYTES = 32 << 20 };

struct cpu {
	int32_t key;
	struct pdx_out last_switch; /* waits for the CPU's next event */
	struct pdx_out held;	    /* the lines of the current time */
	PDX_VEC(size_t) ends;	    /* of each event in them */
	size_t released;
};

struct lister {
	struct pdx_out *out;
	void (*write)(struct pdx_pt_writer *, struct pdx_out *, const struct pdx_item *);
	struct pdx_map cpus;
	struct cpu *latest;
	bool shows_switches;
	bool listed; /* an event, as opposed to a switch */

	PDX_VEC(uint32_t) holders; /* the CPUs that hold lines, by their first */
	uint64_t held_time;
	size_t held_bytes;

	struct pdx_pt_writer writer;
};

static struct cpu *cpu_of(struct lister *lister, int32_t number)
{
	bool added = false;

	if (PDX_LIKELY(lister->latest && lister->latest->key == number))
		return lister->latest;
	lister->latest = pdx_map_insert(&lister->cpus, &number, &added);
	if (added)
		lister->latest->last_switch = lister->latest->held = pdx_out_to_memory();
	return lister->latest;
}

/* Writes a CPU's share of what it holds. Returns whether it holds more. */
static bool release_some(struct lister *lister, struct cpu *cpu)
{
	size_t start = cpu->released ? cpu->ends.items[cpu->released - 1] : 0;

	cpu->released =
		PDX_MIN(cpu->released + lister->writer.listing->interleave, cpu->ends.count);
	pdx_out_bytes(lister->out, cpu->held.bytes + start,
		      cpu->ends.items[cpu->released - 1] - start);
	if (cpu->released < cpu->ends.count)
		return true;
	cpu->held.used = cpu->ends.count = cpu->released = 0;
	return false;
}

static void release_all(struct lister *lister)
{
	while (lister->holders.count) {
		size_t left = 0;

		pdx_vec_each (index, &lister->holders)
			if (release_some(lister, pdx_map_at(&lister->cpus, *index)))
				lister->holders.items[left++] = *index;
		lister->holders.count = left;
	}
	lister->held_bytes = 0;
}

static inline void write_event(struct lister *lister, struct cpu *cpu, struct pdx_out *out,
			       const struct pdx_item *item)
{
	if (PDX_UNLIKELY(cpu->last_switch.used)) {
		pdx_out_bytes(out, cpu->last_switch.bytes, cpu->last_switch.used);
		cpu->last_switch.used = 0;
	}
	lister->write(&lister->writer, out, item);
}

/* These return false if memory ran out. */
static bool hold_event(struct lister *lister, struct cpu *cpu, const struct pdx_item *item)
{
	if (item->time != lister->held_time || lister->held_bytes > MOST_HELD_BYTES)
		release_all(lister);
	lister->held_time = item->time;

	size_t before = cpu->held.used;

	write_event(lister, cpu, &cpu->held, item);
	lister->held_bytes += cpu->held.used - before;
	return !cpu->held.failure && pdx_vec_push(&cpu->ends, cpu->held.used) &&
	       (before || pdx_vec_push(&lister->holders, pdx_map_index(&lister->cpus, cpu)));
}

static bool take_switch(struct lister *lister, struct cpu *cpu, const struct pdx_item *item)
{
	release_all(lister);
	cpu->last_switch.used = 0;
	lister->write(&lister->writer,
		      lister->writer.listing->all_switches ? lister->out : &cpu->last_switch, item);
	return !cpu->last_switch.failure;
}

static inline bool take_item(struct lister *lister, const struct pdx_item *item)
{
	struct cpu *cpu = cpu_of(lister, item->cpu);

	if (PDX_UNLIKELY(!cpu))
		return false;
	if (PDX_UNLIKELY(item->kind == PDX_ITEM_SWITCH))
		return !lister->shows_switches || take_switch(lister, cpu, item);
	lister->listed = true;
	if (lister->writer.listing->interleave && item->time != PDX_NO_TIME)
		return hold_event(lister, cpu, item);
	write_event(lister, cpu, lister->out, item);
	return true;
}

static enum pdx_status list(struct lister *lister, struct pdx_timeline *timeline,
			    struct pdx_error *err)
{
	static const char *const titles[] = {
		[PDX_PT_VIEW_EVENTS] =
			"Intel PT Branch Trace, Power Events, Event Trace and PTWRITE\n",
		[PDX_PT_VIEW_INSNS] = "Intel PT Instruction Trace\n",
		[PDX_PT_VIEW_SOURCE] = "Intel PT Source Trace\n",
		[PDX_PT_VIEW_CALLS] = "Intel PT Call Trace\n",
	};
	const struct pdx_pt_listing *listing = lister->writer.listing;

	if (!listing->json)
		pdx_out_string(lister->out, titles[listing->view]);
	while (!lister->out->failure) {
		const struct pdx_item *item;

		PDX_TRY(pdx_timeline_next(timeline, &item, err));
		if (!item)
			break;
		if (!take_item(lister, item) || lister->writer.out_of_memory)
			return pdx_fail_memory(err);
	}
	release_all(lister);
	if (!listing->json)
		pdx_out_string(lister->out, "End\n");
	return PDX_OK;
}

static struct lister *new_lister(struct pdx_out *out, struct pdx_recording *recording,
				 const struct pdx_pt_listing *listing,
				 struct pdx_address_cache *addresses)
{
	struct lister *lister = calloc(1, sizeof(*lister));

	if (!lister)
		return NULL;

	struct pdx_pt_writer *writer = &lister->writer;

	lister->out = out;
	lister->shows_switches = pdx_filter_event(listing->filter, PDX_SWITCH_EVENT);
	lister->write = listing->json ? pdx_pt_write_json : pdx_pt_write_text;
	lister->cpus = PDX_MAP(struct cpu);
	writer->listing = listing;
	writer->config = &recording->trace.config;
	writer->addresses = addresses;
	writer->diags = recording->diags;
	writer->scratch = pdx_out_to_memory();
	for (size_t i = 0; i < PDX_COUNT(writer->starts); i++)
		writer->starts[i].text = pdx_out_to_memory();
	for (enum pdx_pt_event_kind kind = 0; kind < PDX_COUNT(writer->names); kind++)
		pdx_pt_event_name(writer->config, kind, writer->names[kind]);
	return lister;
}

static void free_lister(struct lister *lister)
{
	if (!lister)
		return;
	pdx_map_each (struct cpu, cpu, &lister->cpus) {
		pdx_out_fini(&cpu->last_switch);
		pdx_out_fini(&cpu->held);
		pdx_vec_fini(&cpu->ends);
	}
	pdx_map_fini(&lister->cpus);
	pdx_vec_fini(&lister->holders);
	pdx_out_fini(&lister->writer.scratch);
	for (size_t i = 0; i < PDX_COUNT(lister->writer.starts); i++)
		pdx_out_fini(&lister->writer.starts[i].text);
	free(lister);
}

static bool names_an_event(const struct pdx_recording *recording, const char *wanted)
{
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);
	char name[PDX_PT_EVENT_NAME_SIZE];

	for (enum pdx_pt_event_kind kind = 0; kind < PDX_PT_EVENT_TICK; kind++)
		if (pdx_names_event(wanted,
				    pdx_pt_event_name(&recording->trace.config, kind, name)))
			return true;
	for (size_t i = 0; i < info->event_count; i++)
		if (pdx_names_event(wanted, info->events[i]->name))
			return true;
	return pdx_names_event(wanted, PDX_SWITCH_EVENT);
}

/* Says why the listing cannot hold what was asked for. */
static enum pdx_status check_request(struct pdx_recording *recording,
				     const struct pdx_pt_listing *listing, struct pdx_error *err)
{
	const struct pdx_names names = listing->filter->events;
	const unsigned kinds = listing->itrace.kinds;

	for (size_t i = 0; i < names.count; i++)
		if (!names_an_event(recording, names.items[i]))
			return pdx_fail(
				err, PDX_NOT_FOUND,
				"has no event called '%s'; give a name from the listing, such as branches, ptwrite or switch",
				names.items[i]);
	if (!recording->trace.config.branches &&
	    (kinds & PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION) || listing->view == PDX_PT_VIEW_CALLS ||
	     kinds == PDX_PT_WANT(PDX_PT_EVENT_BRANCH)))
		pdx_diagnose(recording->diags, PDX_SEVERITY_WARNING, TRACE_WITHOUT_BRANCHES);
	return PDX_OK;
}

enum pdx_status pdx_write_pt_listing(struct pdx_out *out, struct pdx_recording *recording,
				     const struct pdx_pt_listing *listing, struct pdx_error *err)
{
	struct pdx_timeline_request request = {
		.filter = listing->filter,
		.itrace = listing->itrace,
		.records = true,
		.stacks = listing->itrace.callchain != 0,
		.stack_changes = listing->view == PDX_PT_VIEW_CALLS,
		.followers = !listing->json && !listing->interleave &&
			     listing->view != PDX_PT_VIEW_SOURCE,
	};
	struct pdx_timeline *timeline;

	PDX_TRY(pdx_recording_need_trace(recording, listing->filter, err));
	PDX_TRY(pdx_error_in_file(check_request(recording, listing, err), recording->path, err));
	PDX_TRY(pdx_timeline_open(&timeline, recording, &request, err));

	struct lister *lister =
		new_lister(out, recording, listing, pdx_timeline_addresses(timeline));
	enum pdx_status status = lister ? list(lister, timeline, err) : pdx_fail_memory(err);

	if (status == PDX_OK && !out->failure && !lister->listed && !listing->all_switches &&
	    listing->itrace.kinds != PDX_PT_WANT(PDX_PT_EVENT_ERROR))
		pdx_diagnose(recording->diags, PDX_SEVERITY_INFO, NO_TRACE_EVENT_SELECTED);
	free_lister(lister);
	pdx_timeline_close(timeline);
	return status;
}
