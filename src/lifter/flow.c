#include "lifter/flow.h"

#include <ctype.h>

#include "base/bisect.h"
#include "base/map.h"

struct label {
	uint64_t key; /* the hash of its name */
	uint32_t block;
};

struct jump {
	uint64_t label;
	uint32_t from;
};

struct reader {
	struct pdx_flow *flow;
	struct pdx_shard *shard;
	struct pdx_map labels;
	PDX_VEC(struct jump) jumps;
	struct pdx_guest_location previous; /* the last comment, unless a label has followed it */
	uint32_t block;
	bool has_jumped, falls_through; /* of that block */
	bool starts_statement;		/* the next word does, so no `if` governs it */
	long depth;			/* of braces */

	/*
	 * A delay slot in the braces of its branch's `if` is a block for as long as they are open.
	 */
	uint32_t branch_block;
	long slot_depth;
	bool slot_may_repeat;
};

static void reader_fini(struct reader *reader)
{
	pdx_map_fini(&reader->labels);
	pdx_vec_fini(&reader->jumps);
}

/* Like the other functions here that return a bool, it returns false if memory ran out. */
static bool add_edge(struct reader *reader, uint32_t from, uint32_t to)
{
	return pdx_vec_push(&reader->flow->edges, (struct pdx_flow_edge){ from, to });
}

static bool start_block(struct reader *reader)
{
	uint32_t from = reader->block;
	bool reached = reader->falls_through;

	reader->block = reader->flow->block_count++;
	reader->has_jumped = false;
	reader->falls_through = true;
	return !reached || add_edge(reader, from, reader->block);
}

/* Takes the word at the start of the text, which may be empty, after any blanks. */
static struct pdx_span take_word(struct pdx_span *text)
{
	struct pdx_span word = pdx_span_trim(*text);

	for (text->start = word.start;
	     text->start < text->end &&
	     (*text->start == '_' || isalnum((unsigned char)*text->start));)
		text->start++;
	word.end = text->start;
	return word;
}

static uint64_t take_label(struct pdx_span *text)
{
	struct pdx_span name = take_word(text);

	return pdx_hash_bytes(name.start, pdx_span_length(name));
}

static bool read_label(struct reader *reader, struct pdx_span text)
{
	uint64_t name = take_label(&text);
	struct label *label = pdx_map_insert(&reader->labels, &name, NULL);

	if (!label || !start_block(reader))
		return false;
	label->block = reader->block;
	reader->previous = (struct pdx_guest_location){ 0 };
	return true;
}

static bool read_comment(struct reader *reader, uint32_t line)
{
	const struct pdx_lifter *lifter = reader->shard->lifter;
	struct pdx_guest_location before = reader->previous;
	struct pdx_guest_location now = reader->previous = pdx_shard_locate(reader->shard, line);
	bool adjoins = before.has_address && now.has_address;

	if (adjoins && before.address == now.address) {
		/* With a copy on either way, the slot runs as often as its branch. */
		if (reader->slot_may_repeat)
			pdx_vec_last(&reader->flow->instructions)->block = reader->branch_block;
		return true;
	}
	reader->slot_may_repeat = false;
	if (reader->has_jumped && !start_block(reader))
		return false;
	if (adjoins && lifter->slot_distance && reader->depth > 1 &&
	    before.address + lifter->slot_distance == now.address) {
		bool likely = pdx_pattern_match(&lifter->likely_branch, before.mnemonic, NULL);

		/* Without a pattern for branches, slots are written once, before the test. */
		if (likely || lifter->branch.compiled) {
			reader->branch_block = reader->block;
			reader->slot_depth = reader->depth;
			reader->slot_may_repeat = !likely;
			if (!start_block(reader))
				return false;
		}
	}
	return pdx_vec_push(&reader->flow->instructions,
			    (struct pdx_flow_instruction){ line, reader->block });
}

static void read_punctuation(struct reader *reader, char c)
{
	reader->starts_statement = c == ';' || c == '{' || c == '}' || c == ':';
	reader->depth += (c == '{') - (c == '}');
	if (reader->depth >= reader->slot_depth || !reader->slot_depth)
		return;
	reader->block = reader->branch_block;
	reader->has_jumped = true;
	reader->slot_depth = 0;
}

static bool read_word(struct reader *reader, struct pdx_span word, struct pdx_span *rest)
{
	bool returns = pdx_span_is(word, "return"), always = reader->starts_statement;

	reader->starts_statement = false;
	if (!returns && !pdx_span_is(word, "goto"))
		return true;
	reader->has_jumped = true;
	if (always && reader->depth <= 1)
		reader->falls_through = false;
	return returns ? add_edge(reader, reader->block, PDX_FLOW_OUTSIDE)
		       : pdx_vec_push(&reader->jumps,
				      (struct jump){ take_label(rest), reader->block });
}

static bool read_code(struct reader *reader, struct pdx_span text)
{
	for (text = pdx_span_trim(text); text.start < text.end; text = pdx_span_trim(text)) {
		struct pdx_span word = take_word(&text);
		size_t left = pdx_span_length(text);

		if (word.start != word.end) {
			if (!read_word(reader, word, &text))
				return false;
		} else if (left > 1 && text.start[0] == '/' && strchr("/*", text.start[1])) {
			const char *end =
				text.start[1] == '*' ? memmem(text.start, left, "*/", 2) : NULL;

			text.start = end ? end + 2 : text.end;
		} else {
			read_punctuation(reader, *text.start++);
		}
	}
	return true;
}

bool pdx_flow_read(struct pdx_flow *flow, struct pdx_shard *shard, uint32_t first, uint32_t last)
{
	PDX_CLEANUP(reader_fini)
	struct reader reader = {
		.flow = flow, .shard = shard, .labels = PDX_MAP(struct label), .falls_through = true
	};

	*flow = (struct pdx_flow){ .block_count = PDX_FLOW_OUTSIDE + 1 };
	if (!start_block(&reader))
		return false;
	for (uint32_t line = first; line <= last; line++) {
		struct pdx_span text = pdx_shard_line(shard, line);

		if ((pdx_shard_is_label(shard, line) && !read_label(&reader, text)) ||
		    (pdx_shard_is_comment(shard, line) && !read_comment(&reader, line)) ||
		    !read_code(&reader, text))
			return false;
	}
	pdx_vec_each (jump, &reader.jumps) {
		const struct label *label = pdx_map_find(&reader.labels, &jump->label);

		if (!add_edge(&reader, jump->from, label ? label->block : PDX_FLOW_OUTSIDE))
			return false;
	}
	return !reader.falls_through || add_edge(&reader, reader.block, PDX_FLOW_OUTSIDE);
}

void pdx_flow_fini(struct pdx_flow *flow)
{
	pdx_vec_fini(&flow->instructions);
	pdx_vec_fini(&flow->edges);
}

uint32_t pdx_flow_instruction_at(const struct pdx_flow *flow, uint32_t comment)
{
	return (uint32_t)pdx_bisect(i, 1, flow->instructions.count,
				    flow->instructions.items[i].line <= comment) -
	       1;
}
