#include "lifter/lifter.h"

#include "base/file.h"
#include "base/json_load.h"
#include "lifter/built_in.h"
#include "lifter/members.h"

#define SCHEMA "pdx.lifter/1"

enum {
	MOST_PRESET_SIZE = 1 << 20,
	DEFAULT_REACH = 1000,
	MOST_REACH = 100000,
	MOST_STEP = 64,
	MOST_GROUPS = PDX_PATTERN_GROUPS - 1,
};

static enum pdx_status load(json_t **root, struct pdx_span text, struct pdx_error *err)
{
	json_error_t problem;

	if (pdx_span_length(text) > MOST_PRESET_SIZE)
		return pdx_fail(err, PDX_TOO_LARGE, "a lifter preset can have at most 1 MiB");
	PDX_TRY(pdx_json_load(root, pdx_span_skip_bom(text), JSON_REJECT_DUPLICATES, &problem,
			      err));
	if (*root)
		return PDX_OK;
	return pdx_fail(err, PDX_MALFORMED, "line %d: %s; a lifter preset is a JSON object",
			problem.line, problem.text);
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
	}
	*names = (struct pdx_names){ items, count };
	return valid ? PDX_OK : pdx_fail(err, PDX_MALFORMED, "%s must be a list of strings", what);
}

static enum pdx_status read_shape(struct pdx_line_shape *shape, json_t *object, const char *what,
				  struct pdx_error *err)
{
	const struct pdx_member members[] = {
		{ "pattern", .pattern = &shape->pattern, .required = true },
		{ "name", .number = &shape->name, .most = MOST_GROUPS },
		{ "address", .number = &shape->address, .most = MOST_GROUPS },
		{ "bank", .number = &shape->bank, .most = MOST_GROUPS },
		{ "mnemonic", .number = &shape->mnemonic, .most = MOST_GROUPS },
		{ "operands", .number = &shape->operands, .most = MOST_GROUPS },
	};

	if (!object)
		return PDX_OK;
	PDX_TRY(pdx_read_members(object, what, members, PDX_COUNT(members), err));
	for (size_t i = 1; i < PDX_COUNT(members); i++)
		if (*members[i].number > shape->pattern.group_count)
			return pdx_fail(err, PDX_MALFORMED,
					"the number of a group in %s must be from 0 to %u, not %u",
					what, shape->pattern.group_count, *members[i].number);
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
	if (!json_is_string(value))
		return read_guest_object(lifter, value, err);

	const struct pdx_built_in *guest =
		find_built_in(pdx_built_in_guests, PDX_BUILT_IN_GUESTS, json_string_value(value));

	if (!guest)
		return pdx_fail(err, PDX_MALFORMED,
				"\"guest\" must be x86, mips, powerpc, gameboy, or an object");
	PDX_TRY(load(&lifter->built_in_guest, guest->json, err));
	return read_guest_object(lifter, lifter->built_in_guest, err);
}

static enum pdx_status read_delay_slot(struct pdx_lifter *lifter, json_t *object,
				       struct pdx_error *err)
{
	const struct pdx_member members[] = {
		{ "distance", .number = &lifter->slot_distance, .least = 1, .most = MOST_STEP,
		  .required = true },
		{ "branch", .pattern = &lifter->branch },
		{ "likely", .pattern = &lifter->likely_branch },
		{ "ends_before", .pattern = &lifter->slot_ends_before },
		{ "ends_after", .pattern = &lifter->slot_ends_after },
		{ "resume", .pattern = &lifter->slot_resume },
	};

	if (!object)
		return PDX_OK;
	PDX_TRY(pdx_read_members(object, "\"delay_slot\"", members, PDX_COUNT(members), err));
	if (!lifter->slot_ends_before.compiled && !lifter->slot_ends_after.compiled)
		return pdx_fail(err, PDX_MALFORMED,
				"\"delay_slot\" needs \"ends_before\" or \"ends_after\"");
	return PDX_OK;
}

static enum pdx_status check_sense(const struct pdx_lifter *lifter, struct pdx_error *err)
{
	const char *fault = NULL;

	if (pdx_lifter_is_block_level(lifter) && !lifter->label.address)
		fault = "a preset needs \"instruction\", or a \"label\" with an \"address\"";
	else if (lifter->step && (lifter->instruction.address || pdx_lifter_is_block_level(lifter)))
		fault = "\"step\" is for an \"instruction\" without an \"address\"";
	else if (lifter->function_end.compiled && !lifter->function.pattern.compiled)
		fault = "\"function_end\" needs \"function\"";
	else if (lifter->address_line.pattern.compiled && !lifter->address_line.address)
		fault = "\"address_line\" needs an \"address\"";
	else if (lifter->slot_distance && !lifter->instruction.address)
		fault = "\"delay_slot\" needs an \"instruction\" with an \"address\"";
	return fault ? pdx_fail(err, PDX_MALFORMED, "%s", fault) : PDX_OK;
}

static enum pdx_status read_preset(struct pdx_lifter *lifter, struct pdx_span json, bool with_guest,
				   struct pdx_error *err)
{
	PDX_TRY(load(&lifter->preset, json, err));

	const char *schema = json_string_value(json_object_get(lifter->preset, "schema"));
	json_t *guest = NULL, *helpers = NULL, *function = NULL, *wrapper = NULL, *label = NULL;
	json_t *instruction = NULL, *address_line = NULL, *next_address = NULL, *delay_slot = NULL;
	const char *description = NULL;
	const struct pdx_member members[] = {
		{ "schema", .text = &schema },
		{ "name", .text = &lifter->name, .required = true },
		{ "description", .text = &description },
		{ "guest", .any = &guest, .required = true },
		{ "helpers", .any = &helpers },
		{ "any_helpers", .flag = &lifter->any_helpers },
		{ "files", .pattern = &lifter->files },
		{ "comments_remedy", .text = &lifter->comments_remedy },
		{ "overlays", .flag = &lifter->overlays },
		{ "function", .any = &function },
		{ "function_end", .pattern = &lifter->function_end },
		{ "wrapper", .any = &wrapper },
		{ "label", .any = &label },
		{ "instruction", .any = &instruction },
		{ "address_line", .any = &address_line },
		{ "operand_suffix", .text = &lifter->operand_suffix },
		{ "reach", .number = &lifter->reach, .least = 1, .most = MOST_REACH },
		{ "step", .number = &lifter->step, .most = MOST_STEP },
		{ "next_address", .any = &next_address },
		{ "delay_slot", .any = &delay_slot },
	};

	if (!schema || !pdx_equal(schema, SCHEMA))
		return pdx_fail(err, PDX_MALFORMED,
				"this pdx reads lifter presets that have \"schema\": \"" SCHEMA
				"\"");
	lifter->reach = DEFAULT_REACH;
	PDX_TRY(pdx_read_members(lifter->preset, "the preset", members, PDX_COUNT(members), err));
	if (with_guest)
		PDX_TRY(read_guest(lifter, guest, err));
	PDX_TRY(read_names(lifter, helpers, "\"helpers\"", &lifter->helpers, err));
	PDX_TRY(read_shape(&lifter->function, function, "\"function\"", err));
	PDX_TRY(read_shape(&lifter->wrapper, wrapper, "\"wrapper\"", err));
	PDX_TRY(read_shape(&lifter->label, label, "\"label\"", err));
	PDX_TRY(read_shape(&lifter->instruction, instruction, "\"instruction\"", err));
	PDX_TRY(read_shape(&lifter->address_line, address_line, "\"address_line\"", err));
	PDX_TRY(read_shape(&lifter->next_address, next_address, "\"next_address\"", err));
	PDX_TRY(read_delay_slot(lifter, delay_slot, err));
	return check_sense(lifter, err);
}

static enum pdx_status parse(struct pdx_lifter **lifter, struct pdx_span json, bool with_guest,
			     struct pdx_error *err)
{
	struct pdx_lifter *made = calloc(1, sizeof(*made));
	enum pdx_status status =
		made ? read_preset(made, json, with_guest, err) : pdx_fail_memory(err);

	if (status == PDX_OK)
		*lifter = made;
	else
		pdx_lifter_free(made);
	return status;
}

enum pdx_status pdx_lifter_parse(struct pdx_lifter **lifter, struct pdx_span json,
				 struct pdx_error *err)
{
	return parse(lifter, json, true, err);
}

enum pdx_status pdx_lifter_built_in(struct pdx_lifter **lifter, size_t index, struct pdx_error *err)
{
	return parse(lifter, pdx_built_in_lifters[index].json, true, err);
}

enum pdx_status pdx_lifter_built_in_shapes(struct pdx_lifter **lifter, size_t index,
					   struct pdx_error *err)
{
	return parse(lifter, pdx_built_in_lifters[index].json, false, err);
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
		&(lifter)->slot_ends_after, &(lifter)->slot_resume, &(lifter)->function_end, \
		&(lifter)->address_line.pattern, &(lifter)->likely_branch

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
	json_decref(lifter->preset);
	json_decref(lifter->built_in_guest);
	pdx_arena_fini(&lifter->arena);
	free(lifter);
}
