#include "analysis/lifted/shard.h"

#include "base/bisect.h"
#include "base/number.h"

enum {
	MOST_BLOCK_LINES = 100000, /* from a line to the label that gives its address */
	MOST_CHECK_LINES = 200,	   /* from a counted address to a line that checks it */
	BANK_SHIFT = 16,
};

enum mark { UNSEEN, PLAIN, HEADER, LABEL, COMMENT, NEXT_ADDRESS };

bool pdx_shard_fits(const struct pdx_lifter *lifter, const char *path, struct pdx_span text)
{
	if (!lifter->function.pattern.compiled)
		return pdx_pattern_occurs(pdx_lifter_is_block_level(lifter)
						  ? &lifter->label.pattern
						  : &lifter->instruction.pattern,
					  text);
	/* A runtime's hand-written functions can have the same header as generated ones. */
	return pdx_pattern_occurs(&lifter->function.pattern, text) &&
	       (pdx_pattern_match_name(&lifter->files, pdx_base_name(path)) ||
		pdx_pattern_occurs(&lifter->label.pattern, text) ||
		pdx_pattern_occurs(&lifter->instruction.pattern, text));
}

static struct pdx_span group(const struct pdx_match *match, unsigned number)
{
	const char *start = match->groups[0].start;

	return number ? pdx_span_trim(match->groups[number]) : (struct pdx_span){ start, start };
}

static bool read_hex(struct pdx_span digits, uint64_t *value)
{
	if (pdx_span_length(digits) > 2 && digits.start[0] == '0' && (digits.start[1] | 32) == 'x')
		digits.start += 2;
	return pdx_scan_number(&digits.start, digits.end, 16, value) && digits.start == digits.end;
}

static bool read_address(const struct pdx_line_shape *shape, const struct pdx_match *match,
			 uint64_t *address)
{
	uint64_t bank;

	if (!read_hex(group(match, shape->address), address))
		return false;
	if (read_hex(group(match, shape->bank), &bank))
		*address |= bank << BANK_SHIFT;
	return true;
}

/* False if memory ran out. */
static bool add_if_header(struct pdx_shard *shard, struct pdx_span line)
{
	const struct pdx_lifter *lifter = shard->lifter;
	struct pdx_shard_function function = { .line = (uint32_t)shard->starts.count };
	struct pdx_match match;

	if (!pdx_pattern_match(&lifter->function.pattern, line, &match)) {
		if (!pdx_pattern_match(&lifter->wrapper.pattern, line, &match))
			return true;
		function.wrapper = true;
	}

	const struct pdx_line_shape *shape =
		function.wrapper ? &lifter->wrapper : &lifter->function;

	function.name = group(&match, shape->name);
	function.has_address = read_address(shape, &match, &function.address);
	return pdx_vec_push(&shard->functions, function);
}

bool pdx_shard_init(struct pdx_shard *shard, const struct pdx_lifter *lifter, struct pdx_span text)
{
	struct pdx_span rest = text, line;

	*shard = (struct pdx_shard){ .lifter = lifter, .text = text };
	while (pdx_next_line(&rest, &line))
		if (!pdx_vec_push(&shard->starts, (uint32_t)(line.start - text.start)) ||
		    !add_if_header(shard, line))
			return false;
	shard->marks = calloc(shard->starts.count + 1, 1);
	if (!shard->marks)
		return false;
	pdx_vec_each (function, &shard->functions)
		shard->marks[function->line] = HEADER;
	return true;
}

void pdx_shard_fini(struct pdx_shard *shard)
{
	pdx_vec_fini(&shard->starts);
	pdx_vec_fini(&shard->functions);
	free(shard->marks);
	shard->marks = NULL;
}

static bool line_matches(const struct pdx_shard *shard, uint32_t number,
			 const struct pdx_pattern *pattern, struct pdx_match *match)
{
	struct pdx_span rest = shard->text, line;

	if (!pattern->compiled)
		return false;
	if (number < shard->starts.count)
		rest.end = rest.start + shard->starts.items[number];
	rest.start += shard->starts.items[number - 1];
	return pdx_next_line(&rest, &line) && pdx_pattern_match(pattern, line, match);
}

static enum mark mark_of(struct pdx_shard *shard, uint32_t line)
{
	const struct pdx_lifter *lifter = shard->lifter;

	if (shard->marks[line] != UNSEEN)
		return shard->marks[line];
	if (line_matches(shard, line, &lifter->instruction.pattern, NULL))
		return shard->marks[line] = COMMENT;
	if (line_matches(shard, line, &lifter->label.pattern, NULL))
		return shard->marks[line] = LABEL;
	if (line_matches(shard, line, &lifter->next_address.pattern, NULL))
		return shard->marks[line] = NEXT_ADDRESS;
	return shard->marks[line] = PLAIN;
}

static const struct pdx_shard_function *function_at(const struct pdx_shard *shard, uint32_t line)
{
	size_t begun =
		pdx_bisect(i, 0, shard->functions.count, shard->functions.items[i].line <= line);

	return begun ? &shard->functions.items[begun - 1] : NULL;
}

/* The address that a header, a label or a next-address line gives to what follows it. */
static bool stated_address(struct pdx_shard *shard, uint32_t line, uint64_t *address)
{
	enum mark mark = mark_of(shard, line);
	const struct pdx_line_shape *shape =
		mark == LABEL ? &shard->lifter->label : &shard->lifter->next_address;
	const struct pdx_shard_function *function =
		mark == HEADER ? function_at(shard, line) : NULL;
	struct pdx_match match;

	if (function) {
		*address = function->address;
		return function->has_address;
	}
	return line_matches(shard, line, &shape->pattern, &match) &&
	       read_address(shape, &match, address);
}

/*
 * Works out the address of the comment at `from`, for guests whose instructions have one size. It
 * counts comments up (direction -1) or down (+1) to the first header, label or line marked
 * `anchor`.
 */
static bool count_address(struct pdx_shard *shard, uint32_t from, int direction, enum mark anchor,
			  uint32_t most_lines, uint64_t *address)
{
	uint64_t distance = direction > 0 ? shard->lifter->step : 0;
	uint32_t line = from + (uint32_t)direction;

	for (; line && line <= shard->starts.count && most_lines--; line += (uint32_t)direction) {
		enum mark mark = mark_of(shard, line);

		if (mark == COMMENT)
			distance += shard->lifter->step;
		if (mark != anchor && mark != LABEL && mark != HEADER)
			continue;
		/* Downwards only the anchor counts: other code need not be adjacent in the guest.
		 */
		if ((direction > 0 && mark != anchor) || !stated_address(shard, line, address))
			return false;
		*address += direction > 0 ? -distance : distance;
		return true;
	}
	return false;
}

static void find_counted_address(struct pdx_shard *shard, struct pdx_guest_location *location)
{
	uint32_t line = location->line;
	uint64_t check;
	bool checked = count_address(shard, line, 1, NEXT_ADDRESS, MOST_CHECK_LINES, &check);

	location->has_address =
		count_address(shard, line, -1, LABEL, MOST_BLOCK_LINES, &location->address) ||
		count_address(shard, line, 1, LABEL, MOST_BLOCK_LINES, &location->address) ||
		count_address(shard, line, 1, NEXT_ADDRESS, MOST_BLOCK_LINES, &location->address) ||
		count_address(shard, line, -1, NEXT_ADDRESS, MOST_BLOCK_LINES, &location->address);
	location->miscounted = location->has_address && checked && check != location->address;
}

static struct pdx_span without_suffix(struct pdx_span text, const char *suffix)
{
	size_t length = suffix ? strlen(suffix) : 0;

	if (length && length <= pdx_span_length(text) && !memcmp(text.end - length, suffix, length))
		text.end -= length;
	return pdx_span_trim(text);
}

static void read_comment(const struct pdx_shard *shard, uint32_t line,
			 struct pdx_guest_location *location)
{
	const struct pdx_line_shape *shape = &shard->lifter->instruction;
	struct pdx_match match;

	if (!line_matches(shard, line, &shape->pattern, &match))
		return;
	location->kind = PDX_GUEST_INSTRUCTION;
	location->line = line;
	location->mnemonic = group(&match, shape->mnemonic);
	location->operands =
		without_suffix(group(&match, shape->operands), shard->lifter->operand_suffix);
	location->address = 0;
	/* An optional address that is left out is 0. */
	location->has_address = read_address(shape, &match, &location->address) ||
				(shape->address && !pdx_span_length(group(&match, shape->address)));
}

static bool is_past_slot(const struct pdx_shard *shard, uint32_t comment, uint32_t sampled)
{
	const struct pdx_lifter *lifter = shard->lifter;

	for (uint32_t line = comment + 1; line <= sampled; line++)
		if (line_matches(shard, line, &lifter->slot_ends_before, NULL) ||
		    (line < sampled && line_matches(shard, line, &lifter->slot_ends_after, NULL)))
			return true;
	return false;
}

/*
 * A branch takes effect after its delay slot, so its jump is written under the slot's comment. If
 * the sampled line is part of that jump, this moves the location from the slot to the branch.
 */
static void return_to_branch(struct pdx_shard *shard, uint32_t sampled,
			     struct pdx_guest_location *location)
{
	const struct pdx_lifter *lifter = shard->lifter;
	struct pdx_guest_location earlier = *location;

	if (!location->has_address || !is_past_slot(shard, location->line, sampled))
		return;
	/* The slot can be written more than once. */
	for (uint32_t line = location->line - 1; earlier.address == location->address; line--) {
		if (!line || location->line - line > lifter->reach ||
		    mark_of(shard, line) == HEADER)
			return;
		if (mark_of(shard, line) == COMMENT)
			read_comment(shard, line, &earlier);
	}
	if (earlier.address + lifter->slot_distance == location->address &&
	    (!lifter->branch.compiled ||
	     pdx_pattern_match(&lifter->branch, earlier.mnemonic, NULL)))
		*location = earlier;
}

/* The nearest header, label or comment at or above a line, or 0. */
static uint32_t search_upwards(struct pdx_shard *shard, uint32_t line, uint32_t most_lines)
{
	for (; line && most_lines--; line--) {
		enum mark mark = mark_of(shard, line);

		if (mark != PLAIN && mark != NEXT_ADDRESS)
			return line;
	}
	return 0;
}

struct pdx_guest_location pdx_shard_locate(struct pdx_shard *shard, uint32_t line)
{
	const struct pdx_lifter *lifter = shard->lifter;
	const struct pdx_shard_function *function = function_at(shard, line);
	struct pdx_guest_location location = { .kind = PDX_GUEST_ENTRY };
	bool by_block = pdx_lifter_is_block_level(lifter);

	if (line > shard->starts.count)
		return (struct pdx_guest_location){ .kind = PDX_GUEST_PAST_END };
	if (function)
		location.function = function->name;

	uint32_t found = search_upwards(shard, line, by_block ? MOST_BLOCK_LINES : lifter->reach);

	if (found && by_block) {
		location.kind = PDX_GUEST_BLOCK;
		location.line = found;
		location.has_address = stated_address(shard, found, &location.address);
	} else if (found && mark_of(shard, found) == COMMENT) {
		read_comment(shard, found, &location);
		if (lifter->step)
			find_counted_address(shard, &location);
		if (lifter->slot_distance)
			return_to_branch(shard, line, &location);
	}
	return location;
}

bool pdx_shard_in_wrapper(const struct pdx_shard *shard, uint32_t line)
{
	const struct pdx_shard_function *function = function_at(shard, line);

	return function && function->wrapper;
}

struct pdx_span pdx_shard_function_named(const struct pdx_shard *shard, const char *host_name)
{
	struct pdx_span best = { host_name, host_name };
	size_t host_length = strlen(host_name);

	pdx_vec_each (function, &shard->functions) {
		size_t length = pdx_span_length(function->name);

		if (length > pdx_span_length(best) &&
		    memmem(host_name, host_length, function->name.start, length))
			best = function->name;
	}
	return best;
}
