#include "analysis/lifted/lifted.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/lifted/survey.h"

#define ENTRY_NAME "(function entry/block)"
#define NO_SOURCE_NAME "(source missing)"
#define NO_MNEMONIC_NAME "(no mnemonic)"

/* Where Linux threads sleep, poll or yield: in the C library, and in the kernel. */
#define LINUX_WAITS \
	"futex|nanosleep|(cond|sem|barrier|lll_lock)_(timed|clock)?wait|epoll_p?wait|" \
	"ep_poll|sched_yield|(^|_)(p?poll|p?select6?|u?sleep|wait4|waitpid|waitid|sigsuspend|" \
	"sigtimedwait)(64)?$|^(__)?schedule($|_timeout|_hrtimeout)|finish_task_switch"

struct row_key {
	uint64_t list;
	const char *name;
	const char *overlay; /* the function, where that tells equal addresses apart */
};

struct row {
	struct row_key key;
	struct pdx_lifted_row row;
};

/* One place in the sources where a guest instruction is written out. */
struct copy {
	struct copy_key {
		const char *dso, *build_id, *file;
		uint64_t line;
	} key;
	uint64_t executions;
};

struct thread {
	struct thread_key {
		uint32_t event;
		int32_t pid, tid;
	} key;
};

struct dso {
	const char *key;
};

struct builder {
	struct pdx_lifted *lifted;
	const struct pdx_profile *profile;
	const struct pdx_lifted_request *request;
	struct pdx_survey survey;
	struct pdx_pattern linux_waits;
	uint64_t *site_counts;
	struct pdx_map rows, copies, threads, lifted_dsos;
	struct pdx_arena scratch;
};

static void builder_fini(struct builder *builder)
{
	pdx_survey_fini(&builder->survey);
	pdx_pattern_fini(&builder->linux_waits);
	free(builder->site_counts);
	pdx_map_fini(&builder->rows);
	pdx_map_fini(&builder->copies);
	pdx_map_fini(&builder->threads);
	pdx_map_fini(&builder->lifted_dsos);
	pdx_arena_fini(&builder->scratch);
}

static void add(uint64_t *sum, uint64_t more)
{
	*sum = pdx_saturating_add(*sum, more);
}

/* False if the entry is of another event. */
static bool thread_of(const struct builder *builder, const struct pdx_entry *entry,
		      struct thread_key *key)
{
	const struct pdx_context *context = &builder->profile->contexts.items[entry->context];

	*key = (struct thread_key){ context->event, context->pid, context->tid };
	return builder->profile->events.items[context->event].name == builder->lifted->event;
}

/* Sums each site over the chosen threads, or over all threads before any is chosen. */
static void count_sites(struct builder *builder)
{
	struct thread_key thread;

	memset(builder->site_counts, 0, builder->profile->sites.count * sizeof(uint64_t));
	pdx_vec_each (entry, &builder->profile->entries)
		if (thread_of(builder, entry, &thread) &&
		    (!builder->threads.count || pdx_map_find(&builder->threads, &thread)))
			add(&builder->site_counts[entry->site], entry->count);
}

/*
 * Chooses the threads that ran lifted code, or all if none did. Like the add_ functions below, it
 * returns false if memory ran out.
 */
static bool choose_threads(struct builder *builder, bool all)
{
	pdx_vec_each (entry, &builder->profile->entries) {
		const struct pdx_site *site = &builder->profile->sites.items[entry->site];
		struct pdx_surveyed_file *file;
		struct thread_key thread;

		if (!thread_of(builder, entry, &thread))
			continue;

		bool is_lifted = pdx_survey_frame(&builder->survey, site, &file);

		if (is_lifted && !pdx_map_insert(&builder->lifted_dsos, &site->dso, NULL))
			return false;
		if ((is_lifted || all) && !pdx_map_insert(&builder->threads, &thread, NULL))
			return false;
	}
	return all || builder->threads.count || choose_threads(builder, true);
}

static bool add_row(struct builder *builder, enum pdx_lifted_list list, struct pdx_lifted_row more)
{
	const char *name = more.name ? pdx_intern(&builder->lifted->strings, more.name) : NULL;
	bool overlaid = list == PDX_LIFTED_ADDRESSES && builder->lifted->lifter->overlays;
	struct row_key key = { list, name, overlaid ? more.function : NULL };
	struct row *found = name ? pdx_map_insert(&builder->rows, &key, NULL) : NULL;

	if (!found)
		return false;
	found->row.name = name;
	add(&found->row.count, more.count);
	add(&found->row.executions, more.executions);
	/* Functions can share an instruction. Name the same one in whatever order they come. */
	if (more.function &&
	    (!found->row.function || strcmp(more.function, found->row.function) < 0)) {
		found->row.function = more.function;
		found->row.instruction = more.instruction;
	}
	return true;
}

static bool add_count(struct builder *builder, enum pdx_lifted_list list, const char *name,
		      uint64_t count, uint64_t executions)
{
	return add_row(
		builder, list,
		(struct pdx_lifted_row){ .name = name, .count = count, .executions = executions });
}

static const char *keep(struct builder *builder, struct pdx_span text)
{
	const char *start = text.start ? text.start : "";

	return pdx_intern_bytes(&builder->lifted->strings, start,
				text.start ? strnlen(start, pdx_span_length(text)) : 0);
}

static const char *function_name(struct builder *builder, const struct pdx_surveyed_file *file,
				 const struct pdx_frame *frame, struct pdx_span name)
{
	if (name.start == name.end && frame->function)
		name = pdx_shard_function_named(&file->shard, frame->function);
	if (name.start != name.end)
		return keep(builder, name);
	return pdx_intern(&builder->lifted->strings,
			  frame->function ? frame->function : PDX_UNKNOWN);
}

/*
 * A copy of a guest instruction is taken to have run as often as its most frequent host
 * instruction. Sets *more to what this site adds to that.
 */
static bool count_executions(struct builder *builder, const struct copy_key *key, uint64_t count,
			     uint64_t *more)
{
	struct copy *copy = pdx_map_insert(&builder->copies, key, NULL);

	if (!copy)
		return false;
	*more = count > copy->executions ? count - copy->executions : 0;
	copy->executions += *more;
	return true;
}

static bool add_instruction(struct builder *builder, const struct pdx_guest_location *location,
			    struct pdx_lifted_row *row)
{
	const char *mnemonic = keep(builder, location->mnemonic);
	const char *operands = keep(builder, location->operands);
	const char *kind = NO_MNEMONIC_NAME;
	char text[PDX_LONGEST_MATCHED_LINE], other[PDX_KIND_SIZE];

	if (!mnemonic || !operands)
		return false;
	if (mnemonic[0]) {
		snprintf(text, sizeof(text), "%s%s%s", mnemonic, operands[0] ? " " : "", operands);
		row->instruction = pdx_intern(&builder->lifted->strings, text);
		if (!row->instruction)
			return false;
		kind = pdx_guest_kind(&builder->lifted->lifter->guest, mnemonic, operands, other);
	}
	return add_count(builder, PDX_LIFTED_KINDS, kind, row->count, row->executions) &&
	       add_count(builder, PDX_LIFTED_MNEMONICS, mnemonic[0] ? mnemonic : kind, row->count,
			 row->executions);
}

static bool add_location(struct builder *builder, const struct pdx_guest_location *location,
			 struct pdx_lifted_row row)
{
	const char *bucket = location->kind == PDX_GUEST_PAST_END ? NO_SOURCE_NAME : ENTRY_NAME;
	char address[32];

	if (location->kind == PDX_GUEST_INSTRUCTION) {
		if (!add_instruction(builder, location, &row))
			return false;
	} else if (!add_count(builder, PDX_LIFTED_KINDS, bucket, row.count, 0) ||
		   !add_count(builder, PDX_LIFTED_MNEMONICS, bucket, row.count, 0)) {
		return false;
	}
	if (location->miscounted)
		add(&builder->survey.miscounted, row.count);
	if (location->kind == PDX_GUEST_INSTRUCTION && !location->has_address)
		add(&builder->survey.without_address, row.count);
	if (!location->has_address)
		return true;
	snprintf(address, sizeof(address), "0x%08" PRIx64, location->address);
	row.name = address;
	return add_row(builder, PDX_LIFTED_ADDRESSES, row);
}

static bool add_helper(struct builder *builder, const struct pdx_site *site, uint64_t count)
{
	const struct pdx_frame *innermost = &builder->profile->frames.items[site->first_frame];

	if (!innermost->file ||
	    !pdx_names_contain(builder->lifted->lifter->helpers, pdx_base_name(innermost->file)))
		return true;
	return add_count(builder, PDX_LIFTED_HELPERS,
			 innermost->function ? innermost->function : PDX_UNKNOWN, count, 0);
}

static bool holds_guest_code(const struct builder *builder, const struct pdx_site *site,
			     const struct pdx_frame *outer)
{
	for (const struct pdx_frame *frame = &builder->profile->frames.items[site->first_frame];
	     frame < outer; frame++) {
		const struct pdx_surveyed_file *file =
			pdx_map_find(&builder->survey.files, &frame->file);

		if (file && file->generated)
			return true;
	}
	return false;
}

static bool add_lifted(struct builder *builder, const struct pdx_site *site,
		       struct pdx_surveyed_file *file, const struct pdx_frame *frame,
		       uint64_t count)
{
	struct pdx_guest_location location = { .kind = PDX_GUEST_PAST_END };

	if (file->source->found_at) {
		location = pdx_shard_locate(&file->shard, frame->line);
		if (location.kind == PDX_GUEST_PAST_END)
			add(&builder->survey.past_end, count);
	}

	struct copy_key copy = { site->dso, site->build_id, file->key, location.line };
	struct pdx_lifted_row row = {
		.count = count, .function = function_name(builder, file, frame, location.function)
	};

	if (builder->lifted->traced && location.line &&
	    !count_executions(builder, &copy, count, &row.executions))
		return false;
	add(&builder->lifted->lifted, count);
	if (holds_guest_code(builder, site, frame))
		add(&builder->survey.inlined, count);
	return add_count(builder, PDX_LIFTED_FUNCTIONS, row.function, count, 0) &&
	       add_count(builder, PDX_LIFTED_SHARDS, pdx_base_name(file->key), count, 0) &&
	       add_location(builder, &location, row) && add_helper(builder, site, count);
}

static bool add_outside(struct builder *builder, const struct pdx_site *site, uint64_t count)
{
	const char *name = site->symbol ? site->symbol : PDX_UNKNOWN;

	if (pdx_map_find(&builder->lifted_dsos, &site->dso)) {
		if (!site->frame_count && !pdx_ends_with(name, "@plt"))
			add(&builder->survey.without_lines, count);
		name = pdx_arena_printf(&builder->scratch, "(runtime) %s", name);
	}
	return add_count(builder, PDX_LIFTED_OUTSIDE, name, count, 0);
}

static bool add_site(struct builder *builder, const struct pdx_site *site, uint64_t count)
{
	const struct pdx_pattern *waits = builder->request->waits;
	struct pdx_surveyed_file *file = NULL;
	const struct pdx_frame *frame = pdx_survey_frame(&builder->survey, site, &file);

	/* The default waits apply only outside lifted code: a guest may have its own "poll". */
	if (!waits && !frame)
		waits = &builder->linux_waits;
	add(&builder->lifted->samples, count);
	if (waits && site->symbol && pdx_pattern_match_name(waits, site->symbol))
		return true;
	add(&builder->lifted->work, count);
	return frame ? add_lifted(builder, site, file, frame, count)
		     : add_outside(builder, site, count);
}

static int compare_rows(const void *a, const void *b)
{
	const struct pdx_lifted_row *left = a, *right = b;

	if (left->count != right->count)
		return PDX_COMPARE(right->count, left->count);
	if (left->name != right->name)
		return strcmp(left->name, right->name);
	return left->function && right->function ? strcmp(left->function, right->function) : 0;
}

static bool fill_lists(struct builder *builder)
{
	struct pdx_lifted *lifted = builder->lifted;

	if (!choose_threads(builder, builder->request->all_threads))
		return false;
	lifted->threads = builder->threads.count;
	count_sites(builder);
	for (size_t i = 0; i < builder->profile->sites.count; i++)
		if (builder->site_counts[i] &&
		    !add_site(builder, &builder->profile->sites.items[i], builder->site_counts[i]))
			return false;
	pdx_map_each (struct row, row, &builder->rows)
		if (!pdx_vec_push(&lifted->lists[row->key.list], row->row))
			return false;
	for (size_t i = 0; i < PDX_LIFTED_LISTS; i++)
		pdx_vec_sort(&lifted->lists[i], compare_rows);
	return true;
}

enum pdx_status pdx_lifted_build(struct pdx_lifted *lifted, const struct pdx_profile *profile,
				 const struct pdx_lifted_request *request,
				 struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(builder_fini)
	struct builder builder = {
		.lifted = lifted,
		.profile = profile,
		.request = request,
		.site_counts = calloc(profile->sites.count + 1, sizeof(uint64_t)),
		.rows = PDX_MAP(struct row),
		.copies = PDX_MAP(struct copy),
		.threads = PDX_MAP(struct thread),
		.lifted_dsos = PDX_MAP(struct dso),
	};

	*lifted = (struct pdx_lifted){ 0 };
	if (!builder.site_counts)
		return pdx_fail_memory(err);
	pdx_vec_each (event, &profile->events) {
		if (lifted->event || (request->event && !pdx_equal(event->name, request->event)))
			continue;
		lifted->event = event->name;
		lifted->traced = event->traced;
	}
	count_sites(&builder);
	builder.survey =
		(struct pdx_survey){ .profile = profile, .site_counts = builder.site_counts };
	PDX_TRY(pdx_survey_take(&builder.survey, lifted, request, err));
	PDX_TRY(pdx_pattern_compile(&builder.linux_waits, LINUX_WAITS, "the list of waits", err));
	if (!fill_lists(&builder))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_pattern_status(request->waits ? request->waits : &builder.linux_waits, err));
	/* After a failed match, the diagnostics would blame the sources. Explaining matches too. */
	PDX_TRY(pdx_lifter_status(lifted->lifter, err));
	PDX_TRY(pdx_survey_explain(&builder.survey, lifted, request->resolver, diags, err));
	return pdx_lifter_status(lifted->lifter, err);
}

void pdx_lifted_fini(struct pdx_lifted *lifted)
{
	for (size_t i = 0; i < PDX_LIFTED_LISTS; i++)
		pdx_vec_fini(&lifted->lists[i]);
	pdx_lifter_free(lifted->detected);
	pdx_strings_fini(&lifted->strings);
	*lifted = (struct pdx_lifted){ 0 };
}
