#include "lifter/shard.h"

#include <ctype.h>

#include "base/bisect.h"
#include "base/number.h"

enum {
	MOST_BLOCK_LINES = 100000, /* from a line to the label that gives its address */
	MOST_CHECK_LINES = 200,	   /* from a counted address to a line that checks it */
	BANK_SHIFT = 16,
};

enum mark { UNSEEN, PLAIN, HEADER, LABEL, COMMENT, NEXT_ADDRESS, END };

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

struct pdx_span pdx_shard_line(const struct pdx_shard *shard, uint32_t line)
{
	struct pdx_span rest = shard->text, text;

	if (line < shard->starts.count)
		rest.end = rest.start + shard->starts.items[line];
	rest.start += shard->starts.items[line - 1];
	return pdx_next_line(&rest, &text) ? text : rest;
}

static bool line_matches(const struct pdx_shard *shard, uint32_t number,
			 const struct pdx_pattern *pattern, struct pdx_match *match)
{
	return pattern->compiled &&
	       pdx_pattern_match(pattern, pdx_shard_line(shard, number), match);
}

static bool is_in_word(char c)
{
	return c == '_' || isalnum((unsigned char)c);
}

static bool has_keyword(const struct pdx_shard *shard, uint32_t number, const char *keyword)
{
	struct pdx_span line = pdx_shard_line(shard, number);
	size_t length = strlen(keyword);

	for (const char *at = line.start;
	     (at = memmem(at, (size_t)(line.end - at), keyword, length)); at++)
		if ((at == line.start || !is_in_word(at[-1])) &&
		    (at + length == line.end || !is_in_word(at[length])))
			return true;
	return false;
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
	if (line_matches(shard, line, &lifter->function_end, NULL))
		return shard->marks[line] = END;
	return shard->marks[line] = PLAIN;
}

static struct pdx_shard_function *function_at(const struct pdx_shard *shard, uint32_t line)
{
	size_t begun =
		pdx_bisect(i, 0, shard->functions.count, shard->functions.items[i].line <= line);

	return begun ? &shard->functions.items[begun - 1] : NULL;
}

/* The last line of a function. Where the preset cannot tell, that is the one before the next. */
static uint32_t end_of(const struct pdx_shard *shard, struct pdx_shard_function *function)
{
	const struct pdx_pattern *closing = &shard->lifter->function_end;

	if (function->end)
		return function->end;

	struct pdx_span header = pdx_span_trim(pdx_shard_line(shard, function->line));
	uint32_t last = function == pdx_vec_last(&shard->functions) ? (uint32_t)shard->starts.count
								    : function[1].line - 1;
	uint32_t line = function->line;

	if (!closing->compiled)
		return function->end = last;
	if (header.start != header.end && header.end[-1] == '}')
		return function->end = line;
	for (; line < last && !line_matches(shard, line, closing, NULL); line++)
		if (!function->first_return && has_keyword(shard, line, "return"))
			function->first_return = line;
	return function->end = line;
}

/* The nearest header, label, comment or function's end at or above a line, or 0. */
static uint32_t search_upwards(struct pdx_shard *shard, uint32_t line, uint32_t most_lines)
{
	for (; line && most_lines--; line--) {
		enum mark mark = mark_of(shard, line);

		if (mark != PLAIN && mark != NEXT_ADDRESS)
			return line;
	}
	return 0;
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
		/*
		 * Downwards only the anchor counts: other code need not be adjacent in the guest.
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
	location->has_address = read_address(shape, &match, &location->address);
	shape = &shard->lifter->address_line;
	if (!location->has_address && line < shard->starts.count &&
	    line_matches(shard, line + 1, &shape->pattern, &match))
		location->has_address = read_address(shape, &match, &location->address);
}

/* Whether the next instruction or label, upwards (-1) or downwards (+1), allows address 0. */
static bool neighbour_allows_zero(struct pdx_shard *shard, uint32_t comment, int direction)
{
	uint32_t line = comment + (uint32_t)direction;

	for (unsigned left = shard->lifter->reach; left && line && line <= shard->starts.count;
	     left--, line += (uint32_t)direction) {
		struct pdx_guest_location other = { 0 };
		enum mark mark = mark_of(shard, line);

		if (mark == HEADER || mark == END)
			break;
		if (mark == LABEL && direction < 0 && stated_address(shard, line, &other.address))
			return !other.address;
		if (mark != COMMENT)
			continue;
		read_comment(shard, line, &other);
		if (other.has_address ||
		    !pdx_spans_equal(pdx_shard_line(shard, line), pdx_shard_line(shard, comment)))
			return other.has_address && direction > 0;
	}
	return true;
}

/* Some lifters leave out the address 0. But a comment may also lack one since it was misread. */
static bool is_at_zero(struct pdx_shard *shard, const struct pdx_guest_location *location)
{
	const struct pdx_line_shape *shape = &shard->lifter->instruction;
	struct pdx_match match;

	return shape->address && line_matches(shard, location->line, &shape->pattern, &match) &&
	       !pdx_span_length(group(&match, shape->address)) &&
	       neighbour_allows_zero(shard, location->line, -1) &&
	       neighbour_allows_zero(shard, location->line, 1);
}

/* Whether the comment is in a copy of a slot for resuming there, which closes by `sampled`. */
static bool is_past_resumed_slot(struct pdx_shard *shard, uint32_t comment, uint32_t sampled)
{
	uint32_t opening = comment - 1;

	if (!shard->lifter->slot_resume.compiled)
		return false;
	for (;; opening--) {
		if (!opening || mark_of(shard, opening) != PLAIN)
			return false;
		if (line_matches(shard, opening, &shard->lifter->slot_resume, NULL))
			break;
	}

	long depth = 0;

	for (uint32_t line = opening; line < sampled; line++) {
		struct pdx_span text = pdx_shard_line(shard, line);

		for (const char *at = text.start; at < text.end; at++)
			depth += (*at == '{') - (*at == '}');
		if (depth <= 0)
			return true;
	}
	return false;
}

static bool is_past_slot(struct pdx_shard *shard, uint32_t comment, uint32_t sampled)
{
	const struct pdx_lifter *lifter = shard->lifter;

	for (uint32_t line = comment + 1; line <= sampled; line++)
		if (line_matches(shard, line, &lifter->slot_ends_before, NULL) ||
		    (line < sampled && line_matches(shard, line, &lifter->slot_ends_after, NULL)))
			return true;
	return is_past_resumed_slot(shard, comment, sampled);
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

/* Where a slot has a label of its own, that stands between the branch's comment and its code. */
static bool labels_a_slot(struct pdx_shard *shard, uint32_t label)
{
	struct pdx_guest_location branch = { 0 };
	uint64_t address;

	if (!shard->lifter->slot_resume.compiled || label == 1 ||
	    mark_of(shard, label - 1) != COMMENT)
		return false;
	read_comment(shard, label - 1, &branch);
	return stated_address(shard, label, &address) &&
	       address == branch.address + shard->lifter->slot_distance;
}

static enum pdx_entry_part entry_part(struct pdx_shard *shard, uint32_t found, uint32_t line)
{
	if (has_keyword(shard, line, "goto") || has_keyword(shard, line, "switch") ||
	    has_keyword(shard, line, "case"))
		return found == line && mark_of(shard, line) == HEADER ? PDX_ENTRY_PROLOGUE
								       : PDX_ENTRY_DISPATCH;
	if (found && mark_of(shard, found) == HEADER)
		return PDX_ENTRY_PROLOGUE;
	return found == line ? PDX_ENTRY_DISPATCH : PDX_ENTRY_NO_COMMENT;
}

/* Locates a line by what stands above it, from the line `from` upwards. */
static struct pdx_guest_location locate_statement(struct pdx_shard *shard, uint32_t from,
						  uint32_t line)
{
	const struct pdx_lifter *lifter = shard->lifter;
	struct pdx_guest_location location = { .kind = PDX_GUEST_ENTRY };
	bool by_block = pdx_lifter_is_block_level(lifter);
	uint32_t found = search_upwards(shard, from, by_block ? MOST_BLOCK_LINES : lifter->reach);

	if (found && mark_of(shard, found) == LABEL && labels_a_slot(shard, found))
		found--;
	if (found && by_block && mark_of(shard, found) != END) {
		location.kind = PDX_GUEST_BLOCK;
		location.line = found;
		location.has_address = stated_address(shard, found, &location.address);
	} else if (found && mark_of(shard, found) == COMMENT) {
		read_comment(shard, found, &location);
		if (lifter->step)
			find_counted_address(shard, &location);
		else if (!location.has_address && is_at_zero(shard, &location))
			location.has_address = true;
		if (lifter->slot_distance)
			return_to_branch(shard, line, &location);
	} else {
		location.part = entry_part(shard, found, line);
	}
	return location;
}

/*
 * Every way out of a function shares the epilogue, which has the line of the closing brace. It is
 * the last instruction's only if nothing else returns.
 */
static struct pdx_guest_location locate_end(struct pdx_shard *shard,
					    const struct pdx_shard_function *function)
{
	struct pdx_guest_location last = locate_statement(shard, function->end - 1, function->end);
	uint32_t exit = function->first_return;

	if (exit && last.line && locate_statement(shard, exit, exit).line == last.line)
		return last;
	return (struct pdx_guest_location){ .kind = PDX_GUEST_ENTRY, .part = PDX_ENTRY_EPILOGUE };
}

struct pdx_guest_location pdx_shard_locate(struct pdx_shard *shard, uint32_t line)
{
	struct pdx_shard_function *function = function_at(shard, line);
	struct pdx_guest_location location = { .kind = PDX_GUEST_ENTRY, .part = PDX_ENTRY_NO_LINE };

	if (!line)
		return location;
	if (line > shard->starts.count)
		return (struct pdx_guest_location){ .kind = PDX_GUEST_PAST_END };

	bool inside = function && line <= end_of(shard, function);

	if (inside && line == function->end && mark_of(shard, line) == END)
		location = locate_end(shard, function);
	else
		location = locate_statement(shard, line, line);
	if (inside)
		location.function = function->name;
	if (inside && function->wrapper)
		location.part = PDX_ENTRY_DISPATCH;
	/* An instruction under a header that the preset does not know is still one. */
	if (!inside && shard->lifter->function_end.compiled &&
	    (!location.line || (function && location.line <= function->end)))
		return (struct pdx_guest_location){ .kind = PDX_GUEST_NONE };
	return location;
}

void pdx_shard_extent(struct pdx_shard *shard, uint32_t line, uint32_t *first, uint32_t *last)
{
	struct pdx_shard_function *function = function_at(shard, line);

	if (function && line <= end_of(shard, function)) {
		*first = function->line;
		*last = function->end;
		return;
	}

	size_t next = function ? (size_t)(function - shard->functions.items) + 1 : 0;

	*first = function ? function->end + 1 : 1;
	*last = next < shard->functions.count ? shard->functions.items[next].line - 1
					      : (uint32_t)shard->starts.count;
}

bool pdx_shard_is_label(struct pdx_shard *shard, uint32_t line)
{
	return mark_of(shard, line) == LABEL;
}

bool pdx_shard_is_comment(struct pdx_shard *shard, uint32_t line)
{
	return mark_of(shard, line) == COMMENT;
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
