#include "analysis/annotate/annotation.h"

#include "analysis/annotate/branches.h"
#include "analysis/annotate/cycles.h"
#include "analysis/annotate/flow.h"
#include "analysis/annotate/targets.h"
#include "analysis/choice/function.h"
#include "code/function_graph.h"
#include "profile/query/functions.h"

enum {
	MOST_FILLED_LINES = 8, /* without code, between two lines that have some */
};

struct hit {
	const struct pdx_site *site;
	const struct pdx_amount *sums;
};

typedef PDX_VEC(struct hit) hit_list;

struct annotator {
	struct pdx_annotation *annotation;
	struct pdx_annotated_function *function;
	struct pdx_image *image;
	struct pdx_disassembler *disassembler;
	const char *name; /* as asked for */
	enum pdx_syntax syntax;
};

const struct pdx_amount pdx_no_sums[PDX_MOST_MEASURES];

/* What a function that never ran shows at each instruction, where others leave blanks. */
static const struct pdx_amount zeros[PDX_MOST_MEASURES];

/* False if memory ran out. */
static bool add_sums(struct pdx_annotation *annotation, const struct pdx_amount **sums,
		     const struct pdx_amount *more)
{
	size_t count = annotation->by_site.metrics.measure_count;

	if (more == pdx_no_sums)
		return true;

	struct pdx_amount *sum = pdx_arena_copy(&annotation->arena, *sums, count * sizeof(*sum));

	for (size_t i = 0; sum && i < count; i++)
		pdx_amount_add(&sum[i], more[i]);
	*sums = sum;
	return sum;
}

static void free_hits(hit_list *hits)
{
	pdx_vec_fini(hits);
}

static int compare_hits(const void *a, const void *b)
{
	const struct pdx_site *left = ((const struct hit *)a)->site;
	const struct pdx_site *right = ((const struct hit *)b)->site;

	if (left->binary != right->binary)
		return PDX_COMPARE(left->binary, right->binary);
	if (left->symbol_start != right->symbol_start)
		return PDX_COMPARE(left->symbol_start, right->symbol_start);
	return PDX_COMPARE(left->address, right->address);
}

static void describe_direct_branch(const struct annotator *annotator,
				   const struct pdx_branch_insn *flow,
				   struct pdx_annotated_insn *row)
{
	uint64_t target = row->address + flow->length + (uint64_t)flow->displacement;
	uint64_t offset = target - annotator->function->start;
	bool recurses = !offset && flow->branch == PDX_INSN_CALL;
	struct pdx_symbol symbol;

	row->branch.conditional = flow->branch == PDX_INSN_CONDITIONAL;
	if ((recurses || offset >= annotator->function->size) &&
	    pdx_image_symbol(annotator->image, target, &symbol)) {
		row->callee = symbol.name;
		row->callee_offset = target - symbol.start;
	}
}

/* Sets *length to 0 if the bytes are no instruction. False if memory ran out. */
static bool add_insn(struct annotator *annotator, uint64_t address, const struct pdx_amount *sums,
		     unsigned *length)
{
	struct pdx_arena *arena = &annotator->annotation->arena;
	struct pdx_annotated_insn row = { .address = address, .sums = sums };
	unsigned bits = annotator->function->site->bits;
	struct pdx_frame frames[PDX_MOST_FRAMES];
	char text[PDX_INSN_TEXT_SIZE];
	struct pdx_branch_insn flow;
	struct pdx_insn insn;
	size_t size;
	const uint8_t *code = bits ? pdx_image_code(annotator->image, address, &size) : NULL;

	*length = 0;
	if (code && pdx_insn_decode(annotator->disassembler, code, size, bits, &insn) &&
	    pdx_insn_format(annotator->disassembler, code, size, bits, address, annotator->syntax,
			    text)) {
		*length = insn.length;
		if (pdx_branch_decode(code, size, bits, &flow) && pdx_branch_is_direct(flow.branch))
			describe_direct_branch(annotator, &flow, &row);
		row.text = pdx_arena_string(arena, text);
		if (!row.text)
			return false;
	}
	row.frame_count = pdx_image_frames(annotator->image, address, frames);
	row.frames = pdx_arena_copy(arena, frames, row.frame_count * sizeof(frames[0]));
	return row.frames && add_sums(annotator->annotation, &annotator->function->sums, sums) &&
	       pdx_vec_push(&annotator->function->insns, row);
}

/* Every counted address gets a row, even inside another instruction, and decoding resumes there. */
static bool add_insns(struct annotator *annotator, const struct hit *hit, const struct hit *end)
{
	const struct pdx_annotated_function *function = annotator->function;
	size_t size;
	bool whole = function->site->bits && function->size <= PDX_MOST_FUNCTION_SIZE &&
		     pdx_image_code(annotator->image, function->start, &size);
	const struct pdx_amount *blank = hit->sums == zeros ? zeros : pdx_no_sums;
	uint64_t address = function->start;
	uint64_t stop = whole ? address + PDX_MIN(function->size, size) : 0;

	while (address < stop || hit < end) {
		const struct pdx_amount *sums = blank;
		unsigned length;

		if (hit < end && (address >= stop || hit->site->address < address))
			address = hit->site->address;
		for (; hit < end && hit->site->address == address; hit++)
			if (!add_sums(annotator->annotation, &sums, hit->sums))
				return false;
		if (!add_insn(annotator, address, sums, &length))
			return false;
		address += PDX_MAX(length, pdx_insn_alignment(function->site->bits));
	}
	return true;
}

static int compare_lines(const void *a, const void *b)
{
	const struct pdx_annotated_line *left = a, *right = b;
	int order = left->file == right->file ? 0 : strcmp(left->file, right->file);

	return order ? order : PDX_COMPARE(left->line, right->line);
}

static bool add_line(struct pdx_annotation *annotation, struct pdx_annotated_function *function,
		     struct pdx_annotated_line line)
{
	if (function->lines.count && pdx_equal(pdx_vec_last(&function->lines)->file, line.file)) {
		uint32_t last = pdx_vec_last(&function->lines)->line;

		if (last == line.line) {
			pdx_vec_last(&function->lines)->cycles += line.cycles;
			return add_sums(annotation, &pdx_vec_last(&function->lines)->sums,
					line.sums);
		}
		while (line.line - last <= MOST_FILLED_LINES + 1 && ++last < line.line)
			if (!pdx_vec_push(
				    &function->lines,
				    (struct pdx_annotated_line){ line.file, last, pdx_no_sums, 0 }))
				return false;
	}
	return pdx_vec_push(&function->lines, line);
}

static bool add_lines(struct pdx_annotation *annotation, struct pdx_annotated_function *function)
{
	struct pdx_annotated_line *lines = calloc(function->insns.count + 1, sizeof(*lines));
	size_t count = 0;
	bool added = true;

	if (!lines)
		return false;
	pdx_vec_each (insn, &function->insns) {
		const struct pdx_frame *own =
			insn->frame_count ? &insn->frames[insn->frame_count - 1] : NULL;

		if (own && own->file && (own->line || insn->sums != pdx_no_sums))
			lines[count++] = (struct pdx_annotated_line){ own->file, own->line,
								      insn->sums, insn->cycles };
	}
	qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count && added; i++)
		added = add_line(annotation, function, lines[i]);
	free(lines);
	return added;
}

static bool add_function(struct annotator *annotator, const struct hit *first,
			 const struct hit *end, struct pdx_diagnostics *diags)
{
	struct pdx_annotation *annotation = annotator->annotation;
	struct pdx_annotated_function function = { .site = first->site,
						   .start = first->site->symbol_start,
						   .sums = pdx_no_sums };
	struct pdx_extent extent;

	function.name = first->site->symbol;
	if (first->site->function && !(function.name && pdx_equal(function.name, annotator->name)))
		function.name = first->site->function;
	if (pdx_image_function(annotator->image, first->site->address, &extent))
		function.size = extent.size;
	if (!pdx_vec_push(&annotation->functions, function))
		return false;
	annotator->function = pdx_vec_last(&annotation->functions);
	if (!add_insns(annotator, first, end) ||
	    !pdx_annotate_flow(annotator->function, annotator->image))
		return false;

	const char *problem = pdx_image_debug_problem(annotator->image);
	size_t size;

	if (problem)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, DEBUG_INFO_PROBLEM,
			     .subject = first->site->dso, .detail = problem);
	if (!first->site->bits)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, ANNOTATED_FOREIGN_CODE,
			     .subject = first->site->dso);
	else if (!pdx_image_code(annotator->image, first->site->address, &size))
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, ANNOTATED_WITHOUT_CODE,
			     .subject = first->site->dso);
	return true;
}

static int compare_functions(const void *a, const void *b)
{
	const struct pdx_annotated_function *left = a, *right = b;

	if (left->sums->weight != right->sums->weight)
		return PDX_COMPARE(right->sums->weight, left->sums->weight);
	if (left->sums->count != right->sums->count)
		return PDX_COMPARE(right->sums->count, left->sums->count);
	return PDX_COMPARE(left->site, right->site);
}

static enum pdx_status fail_unknown(const char *symbol, struct pdx_error *err)
{
	if (!symbol)
		return pdx_fail(
			err, PDX_NOT_FOUND,
			"nothing was counted in a function that can be named; pdx info says what is missing");
	return pdx_fail(
		err, PDX_NOT_FOUND,
		"nothing was counted in a symbol called %.200s; pdx lines --by symbol,inline "
		"lists the symbols, and the functions inlined in them",
		symbol);
}

static enum pdx_status fail_missing(const struct pdx_binary *binary, struct pdx_error *err)
{
	return pdx_fail(err, PDX_NOT_FOUND, "the code of %.200s cannot be shown: %s%s%s",
			binary->path, binary->problem ? binary->problem : "not found",
			binary->remedy ? "; " : "", binary->remedy ? binary->remedy : "");
}

/* Only a trace can tell that a function did not run, and only if something else did. */
static enum pdx_status add_unreached(struct pdx_annotation *annotation, struct pdx_input *input,
				     const struct pdx_query *query, const char *name,
				     hit_list *hits, struct pdx_error *err)
{
	const struct pdx_profile_event *event = query->profile.events.items;

	if (!query->profile.entries.count || event->recorded ||
	    pdx_is_estimate(event->name, event->traced))
		return PDX_OK;
	PDX_TRY(pdx_unreached_find(&annotation->unreached, input->recording, query->filter.dsos,
				   name, err));
	pdx_vec_each (start, &annotation->unreached.starts)
		if (!pdx_vec_push(hits, (struct hit){ start, zeros }))
			return pdx_fail_memory(err);
	if (hits->count && !event->quantity)
		pdx_diagnose(input->diags, PDX_SEVERITY_INFO, ANNOTATED_UNREACHED, .subject = name,
			     .detail = pdx_filter_is_partial(&query->filter)
					       ? "what the filters select"
					       : "the trace");
	return pdx_input_status(input, err);
}

static enum pdx_status add_counted(const struct pdx_annotation *annotation,
				   const struct pdx_input *input, const struct pdx_profile *profile,
				   const char *name, hit_list *hits, struct pdx_error *err)
{
	pdx_vec_each (row, &annotation->by_site.rows) {
		struct hit hit = { &profile->sites.items[row->site], row->sums };

		if (hit.site->binary == PDX_NO_BINARY || !pdx_site_is_called(hit.site, name))
			continue;
		if (!hit.site->has_address)
			return fail_missing(pdx_resolver_binary_at(input->recording->resolver,
								   hit.site->binary),
					    err);
		if (!pdx_vec_push(hits, hit))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

/* By the first metric, unless that is a quotient. Leaves *name alone if no function has one. */
static enum pdx_status choose_hottest(const struct pdx_query *query, const char **name,
				      struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	struct pdx_grouping grouping = { 0 };

	if (query->grouping.metrics.items->form != PDX_METRIC_RATIO)
		grouping.metrics = query->grouping.metrics;
	PDX_TRY(pdx_keys_parse(&grouping.keys, "function", err));
	PDX_TRY(pdx_profile_group(&query->profile, &grouping, &groups, err));
	pdx_vec_each (row, &groups.rows) {
		const struct pdx_site *site = &query->profile.sites.items[row->site];

		if (!site->has_address || site->binary == PDX_NO_BINARY ||
		    !pdx_group_is_known(&groups, row))
			continue;
		*name = site->function ? site->function : site->symbol;
		pdx_diagnose(diags, PDX_SEVERITY_INFO, HOTTEST_CHOSEN, .subject = *name);
		break;
	}
	return PDX_OK;
}

/* Replaces *name by a whole one, if it is less. */
static enum pdx_status find_hits(struct pdx_annotation *annotation, struct pdx_input *input,
				 const struct pdx_query *query, const char **name, hit_list *hits,
				 struct pdx_error *err)
{
	const char *chosen = NULL;

	if (*name) {
		PDX_TRY(add_counted(annotation, input, &query->profile, *name, hits, err));
		if (!hits->count)
			PDX_TRY(add_unreached(annotation, input, query, *name, hits, err));
		if (hits->count)
			return PDX_OK;
	}
	PDX_TRY(*name ? pdx_choose_function(&query->profile, *name, false, &chosen, input->diags,
					    err)
		      : choose_hottest(query, &chosen, input->diags, err));
	if (chosen)
		PDX_TRY(add_counted(annotation, input, &query->profile, *name = chosen, hits, err));
	return hits->count ? PDX_OK : pdx_error_in_file(fail_unknown(*name, err), input->path, err);
}

enum pdx_status pdx_annotate(struct pdx_annotation *annotation, struct pdx_input *input,
			     struct pdx_query *query, const char *name, enum pdx_syntax syntax,
			     struct pdx_error *err)
{
	PDX_CLEANUP(free_hits) hit_list hits = { 0 };
	struct annotator annotator = { .annotation = annotation, .name = name, .syntax = syntax };
	const struct pdx_profile *profile = &query->profile;
	struct pdx_query *estimate = &annotation->estimate;

	*estimate = pdx_query_for_estimate(query, PDX_DETAIL_EDGES | PDX_DETAIL_SYMBOL);
	query->details |= PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION;
	/* A condition may select an instruction and not its edges. */
	if (query->engine != PDX_PT_ENGINE_LIBIPT && !query->filter.where.count)
		query->details |= PDX_DETAIL_EDGES;
	query->grouping.keys = (struct pdx_keys){ { &pdx_site_key }, 1 };
	query->one_event = true;
	PDX_TRY(pdx_input_query_beside(input, query,
				       query->details & PDX_DETAIL_EDGES ? estimate : NULL, err));
	PDX_TRY(pdx_profile_group(profile, &query->grouping, &annotation->by_site, err));
	PDX_TRY(find_hits(annotation, input, query, &annotator.name, &hits, err));
	annotator.disassembler = pdx_resolver_disassembler(input->recording->resolver);
	annotation->event = annotation->by_site.events.items;
	pdx_vec_sort(&hits, compare_hits);
	for (const struct hit *first = hits.items, *end = first; first < hits.items + hits.count;
	     first = end) {
		while (end < hits.items + hits.count && end->site->binary == first->site->binary &&
		       end->site->symbol_start == first->site->symbol_start)
			end++;
		annotator.image =
			pdx_resolver_binary_at(input->recording->resolver, first->site->binary)
				->image;
		if (annotator.image && !add_function(&annotator, first, end, input->diags))
			return pdx_fail_memory(err);
	}
	PDX_TRY(pdx_annotate_cycles(annotation, input, query, err));

	const struct pdx_profile *flow =
		estimate->profile.events.count ? &estimate->profile : profile;

	pdx_vec_each (function, &annotation->functions) {
		pdx_annotate_branches(function, flow);
		if (!pdx_annotate_targets(function, flow) || !add_lines(annotation, function))
			return pdx_fail_memory(err);
	}
	pdx_vec_sort(&annotation->functions, compare_functions);
	return pdx_input_status(input, err);
}

void pdx_annotation_fini(struct pdx_annotation *annotation)
{
	pdx_vec_each (function, &annotation->functions) {
		pdx_vec_fini(&function->insns);
		pdx_vec_fini(&function->lines);
		pdx_vec_fini(&function->targets);
	}
	pdx_vec_fini(&annotation->functions);
	pdx_groups_fini(&annotation->by_site);
	pdx_query_fini(&annotation->estimate);
	pdx_unreached_fini(&annotation->unreached);
	pdx_arena_fini(&annotation->arena);
}
