#include "export/pprof/pprof.h"

#include "export/pprof/mappings.h"
#include "output/gzip.h"
#include "output/protobuf.h"
#include "profile/query/flames.h"

/* Field numbers, from pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum {
	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	MAPPING_HAS_INLINES = 10,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

struct function {
	struct function_key {
		uint32_t name, file; /* numbers of strings */
	} key;
};

struct writer {
	const struct pdx_profile *profile;
	const struct pdx_cost *cost;
	struct pdx_gzip gzip;
	struct pdx_out *out; /* what gzip compresses */
	struct pdx_pprof_mappings mappings;
	struct pdx_strings strings;
	struct pdx_map functions;
	struct pdx_out labels; /* of the latest context, encoded */
	bool weights;
	bool has_cut; /* some sample names the location of PDX_CUT_FRAME */
	bool out_of_memory;
};

/* An unknown text is the empty one, which is number 0. */
static uint32_t string_number(struct writer *writer, const char *text)
{
	const char *interned = pdx_intern(&writer->strings, text ? text : "");

	writer->out_of_memory |= !interned;
	return interned ? pdx_interned_number(interned) : 0;
}

static void write_string(struct writer *writer, unsigned field, const char *text)
{
	pdx_proto_number(writer->out, field, string_number(writer, text));
}

static void write_type(struct writer *writer, const char *name, const char *unit)
{
	size_t type = pdx_proto_open(writer->out, PROFILE_SAMPLE_TYPE);

	write_string(writer, TYPE_NAME, name);
	write_string(writer, TYPE_UNIT, unit);
	pdx_proto_close(writer->out, type);
}

static void write_types(struct writer *writer)
{
	const struct pdx_cost *cost = writer->cost;
	const struct pdx_profile_event *event = cost->event;
	bool instructions = event && event->traced;
	const char *counted = instructions ? "instructions" : "samples";

	writer->weights = event && (!instructions || event->quantity || cost->measure.flops);

	const char *weighed = !writer->weights			      ? counted
			      : cost->metric && cost->operand.measure ? cost->metric
								      : event->name;

	write_type(writer, counted, "count");
	write_string(writer, PROFILE_DEFAULT_TYPE, cost->operand.count ? counted : weighed);
	write_string(writer, PROFILE_COMMENT, "Written by pdx " PDX_VERSION);
	if (writer->weights)
		write_type(writer, weighed, pdx_cost_weighs_time(cost) ? "nanoseconds" : "count");
}

static void write_mapping(struct writer *writer, size_t index)
{
	const struct pdx_pprof_mapping *mapping = &writer->mappings.list.items[index];
	struct pdx_out *out = writer->out;
	size_t start = pdx_proto_open(out, PROFILE_MAPPING);

	pdx_proto_number(out, MAPPING_ID, index + 1);
	pdx_proto_number(out, MAPPING_START, mapping->start);
	pdx_proto_number(out, MAPPING_LIMIT, mapping->limit);
	pdx_proto_number(out, MAPPING_OFFSET, mapping->file_offset);
	write_string(writer, MAPPING_FILE, mapping->site->dso);
	write_string(writer, MAPPING_BUILD_ID, mapping->site->build_id);
	/* Always, or pprof would take names from whatever file now lies at that path. */
	pdx_proto_number(out, MAPPING_HAS_FUNCTIONS, true);
	pdx_proto_number(out, MAPPING_HAS_FILES, mapping->has_lines);
	pdx_proto_number(out, MAPPING_HAS_LINES, mapping->has_lines);
	pdx_proto_number(out, MAPPING_HAS_INLINES, mapping->has_lines);
	pdx_proto_close(out, start);
}

static void write_mappings(struct writer *writer)
{
	const struct pdx_pprof_mappings *mappings = &writer->mappings;

	if (mappings->list.count)
		write_mapping(writer, mappings->main);
	for (size_t i = 0; i < mappings->list.count; i++)
		if (i != mappings->main)
			write_mapping(writer, i);
}

static void write_line(struct writer *writer, struct pdx_frame frame)
{
	struct function_key key;

	key.name = string_number(writer, frame.function ? frame.function : PDX_UNKNOWN);
	key.file = string_number(writer, frame.file);

	const struct function *function = pdx_map_insert(&writer->functions, &key, NULL);

	if (!function) {
		writer->out_of_memory = true;
		return;
	}

	size_t line = pdx_proto_open(writer->out, LOCATION_LINE);

	pdx_proto_number(writer->out, LINE_FUNCTION,
			 pdx_map_index(&writer->functions, function) + 1);
	pdx_proto_number(writer->out, LINE_NUMBER, frame.line);
	pdx_proto_close(writer->out, line);
}

static void write_location(struct writer *writer, size_t index)
{
	const struct pdx_profile *profile = writer->profile;
	const struct pdx_site *site = &profile->sites.items[index];
	struct pdx_out *out = writer->out;
	size_t location = pdx_proto_open(out, PROFILE_LOCATION);
	struct pdx_frame frame = { 0 };

	pdx_proto_number(out, LOCATION_ID, index + 1);
	pdx_proto_number(out, LOCATION_MAPPING, writer->mappings.of_site.items[index]);
	pdx_proto_number(out, LOCATION_ADDRESS, site->address);
	for (uint32_t i = 0; i < site->frame_count; i++) {
		frame = profile->frames.items[site->first_frame + i];
		if (i + 1 < site->frame_count)
			write_line(writer, frame);
	}
	/* The outermost frame has the name that the other views give it. */
	frame.function = site->symbol;
	write_line(writer, frame);
	pdx_proto_close(out, location);
}

static uint64_t cut_location(const struct writer *writer)
{
	return writer->profile->sites.count + 1;
}

static void write_cut_location(struct writer *writer)
{
	size_t location = pdx_proto_open(writer->out, PROFILE_LOCATION);

	pdx_proto_number(writer->out, LOCATION_ID, cut_location(writer));
	write_line(writer, (struct pdx_frame){ .function = PDX_CUT_FRAME });
	pdx_proto_close(writer->out, location);
}

static void add_label(struct writer *writer, const char *key, const char *text)
{
	struct pdx_out *out = &writer->labels;
	size_t label = pdx_proto_open(out, SAMPLE_LABEL);

	pdx_proto_number(out, LABEL_KEY, string_number(writer, key));
	pdx_proto_number(out, LABEL_TEXT, string_number(writer, text));
	pdx_proto_close(out, label);
}

/* As text, since pprof takes a numeric label for a quantity, and drops one that is 0. */
static void add_id_label(struct writer *writer, const char *key, int32_t id)
{
	char text[PDX_NUMBER_SIZE];

	*pdx_put_decimal(text, (uint32_t)id) = '\0';
	add_label(writer, key, id == PDX_NO_ID ? PDX_UNKNOWN : text);
}

static void enter_context(struct writer *writer, const struct pdx_context *context)
{
	writer->labels.used = 0;
	add_label(writer, "comm", context->comm ? context->comm : PDX_UNKNOWN);
	add_id_label(writer, "pid", context->pid);
	add_id_label(writer, "tid", context->tid);
	if (pdx_wait_name(context->wait))
		add_label(writer, "wait", pdx_wait_name(context->wait));
	writer->out_of_memory |= writer->labels.failure != 0;
}

static void write_sample(struct writer *writer, const struct pdx_entry *entry)
{
	const struct pdx_stack *stacks = writer->profile->stacks.items;
	struct pdx_out *out = writer->out;
	size_t sample = pdx_proto_open(out, PROFILE_SAMPLE);
	size_t list = pdx_proto_open(out, SAMPLE_LOCATIONS);

	pdx_proto_item(out, entry->site + 1);
	for (uint32_t stack = entry->stack; stack != PDX_NO_STACK; stack = stacks[stack].caller)
		pdx_proto_item(out, stacks[stack].site + 1);
	if (pdx_unwinding_stopped(writer->profile->contexts.items[entry->context].stack_end)) {
		pdx_proto_item(out, cut_location(writer));
		writer->has_cut = true;
	}
	pdx_proto_close(out, list);
	list = pdx_proto_open(out, SAMPLE_VALUES);
	pdx_proto_item(out, PDX_MIN(entry->count, (uint64_t)INT64_MAX));
	if (writer->weights)
		pdx_proto_item(
			out, PDX_MIN(pdx_cost_of_entry(writer->cost, writer->profile, entry).weight,
				     (uint64_t)INT64_MAX));
	pdx_proto_close(out, list);
	pdx_out_bytes(out, writer->labels.bytes, writer->labels.used);
	pdx_proto_close(out, sample);
}

static enum pdx_status write_samples(struct writer *writer, struct pdx_error *err)
{
	const struct pdx_profile *profile = writer->profile;

	pdx_vec_each (entry, &profile->entries) {
		if (entry == profile->entries.items || entry->context != entry[-1].context)
			enter_context(writer, &profile->contexts.items[entry->context]);
		if (pdx_cost_applies(writer->cost, profile, entry))
			write_sample(writer, entry);
		PDX_TRY(pdx_gzip_drain(&writer->gzip, err));
	}
	if (writer->has_cut)
		write_cut_location(writer);
	return PDX_OK;
}

/* The tables that everything before has filled. */
static enum pdx_status write_names(struct writer *writer, struct pdx_error *err)
{
	struct pdx_out *out = writer->out;

	pdx_map_each (struct function, function, &writer->functions) {
		size_t start = pdx_proto_open(out, PROFILE_FUNCTION);

		pdx_proto_number(out, FUNCTION_ID, pdx_map_index(&writer->functions, function) + 1);
		pdx_proto_number(out, FUNCTION_NAME, function->key.name);
		pdx_proto_number(out, FUNCTION_FILE, function->key.file);
		pdx_proto_close(out, start);
		PDX_TRY(pdx_gzip_drain(&writer->gzip, err));
	}
	for (size_t i = 0; i < pdx_strings_count(&writer->strings); i++) {
		pdx_proto_text(out, PROFILE_STRING, pdx_strings_at(&writer->strings, i));
		PDX_TRY(pdx_gzip_drain(&writer->gzip, err));
	}
	return PDX_OK;
}

static void writer_fini(struct writer *writer)
{
	pdx_gzip_fini(&writer->gzip);
	pdx_pprof_mappings_fini(&writer->mappings);
	pdx_strings_fini(&writer->strings);
	pdx_map_fini(&writer->functions);
	pdx_out_fini(&writer->labels);
}

enum pdx_status pdx_write_pprof(struct pdx_out *out, const struct pdx_profile *profile,
				const struct pdx_cost *cost, struct pdx_recording *recording,
				struct pdx_error *err)
{
	PDX_CLEANUP(writer_fini)
	struct writer writer = { .profile = profile,
				 .cost = cost,
				 .out = &writer.gzip.plain,
				 .functions = PDX_MAP(struct function),
				 .labels = pdx_out_to_memory() };

	PDX_TRY(pdx_gzip_init(&writer.gzip, out, err));
	PDX_TRY(pdx_pprof_mappings_find(&writer.mappings, profile, recording->resolver, err));
	string_number(&writer, "");
	write_types(&writer);
	write_mappings(&writer);
	for (size_t i = 0; i < profile->sites.count; i++) {
		write_location(&writer, i);
		PDX_TRY(pdx_gzip_drain(&writer.gzip, err));
	}
	PDX_TRY(write_samples(&writer, err));
	PDX_TRY(write_names(&writer, err));
	return writer.out_of_memory ? pdx_fail_memory(err) : pdx_gzip_finish(&writer.gzip, err);
}
