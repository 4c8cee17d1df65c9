#include "analysis/lifted/lifter.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>

#include "analysis/lifted/built_in.h"
#include "analysis/lifted/members.h"
#include "base/file.h"

#define SCHEMA "pdx.lifter/1"

enum {
	MOST_PRESET_SIZE = 1 << 20,
	DEFAULT_REACH = 1000,
	MOST_REACH = 100000,
	MOST_STEP = 64,
};

static void release_json(json_t **json)
{
	json_decref(*json);
}

/*
 * Jansson parses on after some failed allocations, and then loses a character or overruns a buffer.
 * Failing all later ones too makes it stop.
 */
static void *allocate_until_failure(size_t size)
{
	void *block = errno == ENOMEM ? NULL : malloc(size);

	errno = block ? 0 : ENOMEM;
	return block;
}

static enum pdx_status load(json_t **root, struct pdx_span text, struct pdx_error *err)
{
	json_error_t problem;

	if (pdx_span_length(text) > MOST_PRESET_SIZE)
		return pdx_fail(err, PDX_TOO_LARGE, "a lifter preset can have at most 1 MiB");
	text = pdx_span_skip_bom(text);
	errno = 0;
	json_set_alloc_funcs(allocate_until_failure, free);
	*root = json_loadb(text.start, pdx_span_length(text), JSON_REJECT_DUPLICATES, &problem);
	json_set_alloc_funcs(malloc, free);
	if (errno == ENOMEM)
		return pdx_fail_memory(err);
	if (*root)
		return PDX_OK;
	return pdx_fail(err, PDX_MALFORMED, "line %d: %s; a lifter preset is a JSON object",
			problem.line, problem.text);
}

/* Replaces *text, unless it is NULL, by a copy that outlives the JSON tree. */
static enum pdx_status keep(struct pdx_lifter *lifter, const char **text, struct pdx_error *err)
{
	if (!*text)
		return PDX_OK;
	*text = pdx_arena_string(&lifter->arena, *text);
	return *text ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status read_names(struct pdx_lifter *lifter, json_t *array, const char *what,
				  struct pdx_names *names, struct pdx_error *err)
{
	size_t count = json_array_size(array);
	const char **items = pdx_arena_alloc(&lifter->arena, count + 1, sizeof(*items));
	bool valid = !array || json_is_array(array);

	if (!items)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++) {
		items[i] = json_string_value(json_array_get(array, i));
		valid &= items[i] != NULL;
		PDX_TRY(keep(lifter, &items[i], err));
	}
	*names = (struct pdx_names){ items, count };
	return valid ? PDX_OK : pdx_fail(err, PDX_MALFORMED, "%s must be a list of strings", what);
}

static enum pdx_status read_number(json_int_t number, json_int_t least, json_int_t most,
				   const char *what, unsigned *value, struct pdx_error *err)
{
	if (number < least || number > most)
		return pdx_fail(err, PDX_MALFORMED, "%s must be from %lld to %lld, not %lld", what,
				least, most, number);
	*value = (unsigned)number;
	return PDX_OK;
}

static enum pdx_status read_pattern(struct pdx_pattern *pattern, const char *text, const char *what,
				    struct pdx_error *err)
{
	return text ? pdx_pattern_compile(pattern, text, what, err) : PDX_OK;
}

static enum pdx_status read_shape(struct pdx_line_shape *shape, json_t *object, const char *what,
				  struct pdx_error *err)
{
	unsigned *parts[] = { &shape->name, &shape->address, &shape->bank, &shape->mnemonic,
			      &shape->operands };
	json_int_t groups[PDX_COUNT(parts)] = { 0 };
	const char *pattern = NULL;
	char subject[64];

	if (!object)
		return PDX_OK;

	const struct pdx_member members[] = {
		{ "pattern", .text = &pattern, .required = true },
		{ "name", .number = &groups[0] },
		{ "address", .number = &groups[1] },
		{ "bank", .number = &groups[2] },
		{ "mnemonic", .number = &groups[3] },
		{ "operands", .number = &groups[4] },
	};

	PDX_TRY(pdx_read_members(object, what, members, PDX_COUNT(members), err));
	snprintf(subject, sizeof(subject), "the pattern of %s", what);
	PDX_TRY(pdx_pattern_compile(&shape->pattern, pattern, subject, err));

	json_int_t most = shape->pattern.group_count;

	if (most >= PDX_PATTERN_GROUPS)
		return pdx_fail(err, PDX_MALFORMED, "%s has more than %d groups", subject,
				PDX_PATTERN_GROUPS - 1);
	snprintf(subject, sizeof(subject), "the number of a group in %s", what);
	for (size_t i = 0; i < PDX_COUNT(parts); i++)
		PDX_TRY(read_number(groups[i], 0, most, subject, parts[i], err));
	return PDX_OK;
}

static enum pdx_status read_kind_rule(struct pdx_lifter *lifter, json_t *object,
				      struct pdx_kind_rule *rule, struct pdx_error *err)
{
	json_t *kind = NULL, *mnemonics = NULL;
	const struct pdx_member members[] = {
		{ "kind", .any = &kind, .required = true },
		{ "mnemonics", .any = &mnemonics, .required = true },
		{ "operands", .text = &rule->operands },
	};

	PDX_TRY(pdx_read_members(object, "each of \"kinds\"", members, PDX_COUNT(members), err));
	if (!json_is_null(kind) && !json_is_string(kind))
		return pdx_fail(err, PDX_MALFORMED, "\"kind\" must be a string or null");
	rule->kind = json_string_value(kind);
	PDX_TRY(keep(lifter, &rule->kind, err));
	PDX_TRY(keep(lifter, &rule->operands, err));
	return read_names(lifter, mnemonics, "\"mnemonics\"", &rule->mnemonics, err);
}

static enum pdx_status read_guest_object(struct pdx_lifter *lifter, json_t *object,
					 struct pdx_error *err)
{
	struct pdx_guest *guest = &lifter->guest;
	json_t *prefixes = NULL, *kinds = NULL;
	const struct pdx_member members[] = {
		{ "name", .text = &guest->name, .required = true },
		{ "prefixes", .any = &prefixes },
		{ "kinds", .any = &kinds },
	};

	PDX_TRY(pdx_read_members(object, "\"guest\"", members, PDX_COUNT(members), err));
	PDX_TRY(keep(lifter, &guest->name, err));
	PDX_TRY(read_names(lifter, prefixes, "\"prefixes\"", &guest->prefixes, err));
	if (kinds && !json_is_array(kinds))
		return pdx_fail(err, PDX_MALFORMED, "\"kinds\" must be a list");

	size_t count = json_array_size(kinds);
	struct pdx_kind_rule *rules = pdx_arena_alloc(&lifter->arena, count + 1, sizeof(*rules));

	if (!rules)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		PDX_TRY(read_kind_rule(lifter, json_array_get(kinds, i), &rules[i], err));
	guest->rules = rules;
	guest->rule_count = count;
	return PDX_OK;
}

static const struct pdx_built_in *find_built_in(const struct pdx_built_in *list, size_t count,
						const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (pdx_equal(list[i].name, name))
			return &list[i];
	return NULL;
}

static enum pdx_status read_guest(struct pdx_lifter *lifter, json_t *value, struct pdx_error *err)
{
	PDX_CLEANUP(release_json) json_t *object = NULL;

	if (!json_is_string(value))
		return read_guest_object(lifter, value, err);

	const struct pdx_built_in *guest =
		find_built_in(pdx_built_in_guests, PDX_BUILT_IN_GUESTS, json_string_value(value));

	if (!guest)
		return pdx_fail(err, PDX_MALFORMED,
				"\"guest\" must be x86, mips, powerpc, gameboy, or an object");
	PDX_TRY(load(&object, guest->json, err));
	return read_guest_object(lifter, object, err);
}

static enum pdx_status read_delay_slot(struct pdx_lifter *lifter, json_t *object,
				       struct pdx_error *err)
{
	const char *branch = NULL, *before = NULL, *after = NULL;
	json_int_t distance = 0;
	const struct pdx_member members[] = {
		{ "distance", .number = &distance, .required = true },
		{ "branch", .text = &branch },
		{ "ends_before", .text = &before },
		{ "ends_after", .text = &after },
	};

	if (!object)
		return PDX_OK;
	PDX_TRY(pdx_read_members(object, "\"delay_slot\"", members, PDX_COUNT(members), err));
	if (!before && !after)
		return pdx_fail(err, PDX_MALFORMED,
				"\"delay_slot\" needs \"ends_before\" or \"ends_after\"");
	PDX_TRY(read_number(distance, 1, MOST_STEP, "\"distance\"", &lifter->slot_distance, err));
	PDX_TRY(read_pattern(&lifter->branch, branch, "\"branch\"", err));
	PDX_TRY(read_pattern(&lifter->slot_ends_before, before, "\"ends_before\"", err));
	return read_pattern(&lifter->slot_ends_after, after, "\"ends_after\"", err);
}

static enum pdx_status check_sense(const struct pdx_lifter *lifter, struct pdx_error *err)
{
	const char *fault = NULL;

	if (pdx_lifter_is_block_level(lifter) && !lifter->label.address)
		fault = "a preset needs \"instruction\", or a \"label\" with an \"address\"";
	else if (lifter->step && (lifter->instruction.address || pdx_lifter_is_block_level(lifter)))
		fault = "\"step\" is for an \"instruction\" without an \"address\"";
	else if (lifter->slot_distance && !lifter->instruction.address)
		fault = "\"delay_slot\" needs an \"instruction\" with an \"address\"";
	return fault ? pdx_fail(err, PDX_MALFORMED, "%s", fault) : PDX_OK;
}

static enum pdx_status read_preset(struct pdx_lifter *lifter, json_t *root, struct pdx_error *err)
{
	const char *schema = json_string_value(json_object_get(root, "schema"));
	json_t *guest = NULL, *helpers = NULL, *function = NULL, *wrapper = NULL, *label = NULL;
	json_t *instruction = NULL, *next_address = NULL, *delay_slot = NULL;
	const char *description = NULL, *files = NULL;
	json_int_t reach = DEFAULT_REACH, step = 0;
	const struct pdx_member members[] = {
		{ "schema", .text = &schema },
		{ "name", .text = &lifter->name, .required = true },
		{ "description", .text = &description },
		{ "guest", .any = &guest, .required = true },
		{ "helpers", .any = &helpers },
		{ "files", .text = &files },
		{ "comments_remedy", .text = &lifter->comments_remedy },
		{ "overlays", .flag = &lifter->overlays },
		{ "function", .any = &function },
		{ "wrapper", .any = &wrapper },
		{ "label", .any = &label },
		{ "instruction", .any = &instruction },
		{ "operand_suffix", .text = &lifter->operand_suffix },
		{ "reach", .number = &reach },
		{ "step", .number = &step },
		{ "next_address", .any = &next_address },
		{ "delay_slot", .any = &delay_slot },
	};

	if (!schema || !pdx_equal(schema, SCHEMA))
		return pdx_fail(err, PDX_MALFORMED,
				"this pdx reads lifter presets that have \"schema\": \"" SCHEMA
				"\"");
	PDX_TRY(pdx_read_members(root, "the preset", members, PDX_COUNT(members), err));
	PDX_TRY(keep(lifter, &lifter->name, err));
	PDX_TRY(keep(lifter, &lifter->comments_remedy, err));
	PDX_TRY(keep(lifter, &lifter->operand_suffix, err));
	PDX_TRY(read_guest(lifter, guest, err));
	PDX_TRY(read_names(lifter, helpers, "\"helpers\"", &lifter->helpers, err));
	PDX_TRY(read_pattern(&lifter->files, files, "\"files\"", err));
	PDX_TRY(read_shape(&lifter->function, function, "\"function\"", err));
	PDX_TRY(read_shape(&lifter->wrapper, wrapper, "\"wrapper\"", err));
	PDX_TRY(read_shape(&lifter->label, label, "\"label\"", err));
	PDX_TRY(read_shape(&lifter->instruction, instruction, "\"instruction\"", err));
	PDX_TRY(read_shape(&lifter->next_address, next_address, "\"next_address\"", err));
	PDX_TRY(read_number(reach, 1, MOST_REACH, "\"reach\"", &lifter->reach, err));
	PDX_TRY(read_number(step, 0, MOST_STEP, "\"step\"", &lifter->step, err));
	PDX_TRY(read_delay_slot(lifter, delay_slot, err));
	return check_sense(lifter, err);
}

enum pdx_status pdx_lifter_parse(struct pdx_lifter **lifter, struct pdx_span json,
				 struct pdx_error *err)
{
	PDX_CLEANUP(release_json) json_t *root = NULL;

	PDX_TRY(load(&root, json, err));

	struct pdx_lifter *made = calloc(1, sizeof(*made));
	enum pdx_status status = made ? read_preset(made, root, err) : pdx_fail_memory(err);

	if (status == PDX_OK)
		*lifter = made;
	else
		pdx_lifter_free(made);
	return status;
}

enum pdx_status pdx_lifter_built_in(struct pdx_lifter **lifter, size_t index, struct pdx_error *err)
{
	return pdx_lifter_parse(lifter, pdx_built_in_lifters[index].json, err);
}

enum pdx_status pdx_lifter_open(struct pdx_lifter **lifter, const char *name, struct pdx_error *err)
{
	const struct pdx_built_in *built_in =
		find_built_in(pdx_built_in_lifters, PDX_BUILT_IN_LIFTERS, name);
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	struct stat status;

	if (built_in)
		return pdx_lifter_parse(lifter, built_in->json, err);
	if (!strchr(name, '/') && !strchr(name, '.') && stat(name, &status) != 0) {
		char names[PDX_BUILT_IN_LIFTERS * 16] = "", *end = names;

		for (size_t i = 0; i < PDX_BUILT_IN_LIFTERS; i++)
			end = stpcpy(stpcpy(end, " "), pdx_built_in_lifters[i].name);
		return pdx_fail(err, PDX_USAGE, "--lifter %s is no file, nor one of:%s", name,
				names);
	}
	PDX_TRY(pdx_file_map_input(&file, name, err));
	return pdx_error_in_file(pdx_lifter_parse(lifter, pdx_file_text(&file), err), name, err);
}

#define PATTERNS_OF(lifter) \
	&(lifter)->files, &(lifter)->function.pattern, &(lifter)->wrapper.pattern, \
		&(lifter)->label.pattern, &(lifter)->instruction.pattern, \
		&(lifter)->next_address.pattern, &(lifter)->branch, &(lifter)->slot_ends_before, \
		&(lifter)->slot_ends_after

enum pdx_status pdx_lifter_status(const struct pdx_lifter *lifter, struct pdx_error *err)
{
	if (!lifter)
		return PDX_OK;

	const struct pdx_pattern *patterns[] = { PATTERNS_OF(lifter) };

	for (size_t i = 0; i < PDX_COUNT(patterns); i++)
		PDX_TRY(pdx_pattern_status(patterns[i], err));
	return PDX_OK;
}

void pdx_lifter_free(struct pdx_lifter *lifter)
{
	if (!lifter)
		return;

	struct pdx_pattern *patterns[] = { PATTERNS_OF(lifter) };

	for (size_t i = 0; i < PDX_COUNT(patterns); i++)
		pdx_pattern_fini(patterns[i]);
	pdx_arena_fini(&lifter->arena);
	free(lifter);
}
