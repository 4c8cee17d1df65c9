#include "profile/query/keys.h"

#include "arch/insn.h"

/* Grouping compares texts by their address: each is interned in the profile, or lives here. */
static const char unknown[] = PDX_UNKNOWN, none[] = "none";

struct pdx_cell pdx_unknown_cell(void)
{
	return PDX_TEXT_CELL(unknown);
}

static struct pdx_cell text_cell(const char *text)
{
	return text && !(text[0] == '[' && pdx_equal(text, unknown)) ? PDX_TEXT_CELL(text)
								     : PDX_EMPTY_CELL;
}

static struct pdx_cell id_cell(int32_t id)
{
	return id == PDX_NO_ID ? PDX_EMPTY_CELL : PDX_ID_CELL(id);
}

static struct pdx_cell line_cell(const struct pdx_frame *frame)
{
	return frame->line ? PDX_ID_CELL(frame->line) : PDX_EMPTY_CELL;
}

static struct pdx_cell loop_cell(const struct pdx_site *site)
{
	if (!site->loop_known)
		return PDX_EMPTY_CELL;
	return site->loop ? PDX_ADDRESS_CELL(site->loop->header) : PDX_TEXT_CELL(none);
}

/* Name, the detail that it needs, and its value. */
#define CONTEXT_KEYS(KEY) \
	KEY(capture, PDX_DETAIL_CAPTURE, text_cell(of->event->capture)) \
	KEY(event, 0, text_cell(of->event->name)) \
	KEY(memory, PDX_DETAIL_MEMORY, text_cell(pdx_memory_level_name(of->context->memory))) \
	KEY(comm, PDX_DETAIL_COMM, text_cell(of->context->comm)) \
	KEY(pid, PDX_DETAIL_PID, id_cell(of->context->pid)) \
	KEY(tid, PDX_DETAIL_TID, id_cell(of->context->tid)) \
	KEY(cpu, PDX_DETAIL_CPU, id_cell(of->context->cpu)) \
	KEY(stack, PDX_DETAIL_STACKS, text_cell(pdx_stack_end_name(of->context->stack_end))) \
	KEY(wait, 0, text_cell(pdx_wait_name(of->context->wait)))

#define SITE_KEYS(KEY) \
	KEY(dso, PDX_DETAIL_DSO, text_cell(of->site->dso)) \
	KEY(buildid, PDX_DETAIL_DSO, text_cell(of->site->build_id)) \
	KEY(symbol, PDX_DETAIL_SYMBOL, text_cell(of->site->symbol)) \
	KEY(function, PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION, \
	    text_cell(of->site->function ? of->site->function : of->site->symbol)) \
	KEY(address, PDX_DETAIL_ADDRESS, \
	    of->site->has_address ? PDX_ADDRESS_CELL(of->site->address) : PDX_EMPTY_CELL) \
	KEY(file, PDX_DETAIL_FRAMES, text_cell(of->frame->file)) \
	KEY(line, PDX_DETAIL_FRAMES, line_cell(of->frame)) \
	KEY(inline, PDX_DETAIL_FRAMES, text_cell(of->frame->function)) \
	KEY(outer_file, PDX_DETAIL_FRAMES, text_cell(of->outermost->file)) \
	KEY(outer_line, PDX_DETAIL_FRAMES, line_cell(of->outermost)) \
	KEY(insn, PDX_DETAIL_INSN_TEXT, text_cell(of->site->insn)) \
	KEY(mnemonic, PDX_DETAIL_INSN, text_cell(of->site->mnemonic)) \
	KEY(category, PDX_DETAIL_INSN, text_cell(of->site->category)) \
	KEY(isa, PDX_DETAIL_INSN, text_cell(of->site->isa)) \
	KEY(width, PDX_DETAIL_INSN, \
	    text_cell(of->site->mnemonic ? pdx_width_name(pdx_width_of(of->site->vectors)) \
					 : NULL)) \
	KEY(vectors, PDX_DETAIL_INSN, \
	    text_cell(of->site->mnemonic ? pdx_vectors_name(of->site->vectors) : NULL)) \
	KEY(level, PDX_DETAIL_INSN, \
	    text_cell(of->site->mnemonic ? pdx_level_name(of->site->level) : NULL)) \
	KEY(simd, PDX_DETAIL_INSN | PDX_DETAIL_SIMD, \
	    text_cell(pdx_simd_name(of->site->simd.form))) \
	KEY(element, PDX_DETAIL_INSN | PDX_DETAIL_SIMD, \
	    text_cell(of->site->simd.form ? pdx_element_name(of->site->simd.element) : NULL)) \
	KEY(loop, PDX_DETAIL_LOOPS, loop_cell(of->site)) \
	KEY(guest_address, PDX_DETAIL_GUEST, text_cell(of->guest->address)) \
	KEY(guest_mnemonic, PDX_DETAIL_GUEST, text_cell(of->guest->mnemonic)) \
	KEY(guest_kind, PDX_DETAIL_GUEST, text_cell(of->guest->kind)) \
	KEY(guest_function, PDX_DETAIL_GUEST, text_cell(of->guest->function))

#define CALLER_KEYS(KEY) \
	KEY(caller, PDX_DETAIL_SYMBOL | PDX_DETAIL_STACKS, \
	    text_cell(of->caller ? of->caller->symbol : NULL))

#define ALL_KEYS(KEY) CONTEXT_KEYS(KEY) SITE_KEYS(KEY) CALLER_KEYS(KEY)

#define FUNCTION(key, detail, value) \
	static struct pdx_cell key##_of(const struct pdx_key_subject *of) \
	{ \
		return value; \
	}
#define CONTEXT_ENTRY(key, detail, value) { #key, (detail), false, false, key##_of },
#define SITE_ENTRY(key, detail, value) { #key, (detail), true, false, key##_of },
#define CALLER_ENTRY(key, detail, value) { #key, (detail), true, true, key##_of },
#define NAME(key, detail, value) " " #key

ALL_KEYS(FUNCTION)
FUNCTION(site, 0, PDX_ID_CELL(of->site_index))

static const struct pdx_key all_keys[] = { CONTEXT_KEYS(CONTEXT_ENTRY) SITE_KEYS(SITE_ENTRY)
						   CALLER_KEYS(CALLER_ENTRY) };
const struct pdx_key pdx_site_key = { "site", PDX_DETAIL_ADDRESS, true, false, site_of };
const char pdx_key_names[] = ALL_KEYS(NAME);

_Static_assert(PDX_COUNT(all_keys) <= PDX_MOST_KEYS, "a list of keys must hold them all");

struct pdx_key_subject pdx_context_subject(const struct pdx_profile *profile,
					   const struct pdx_context *context)
{
	return (struct pdx_key_subject){ .event = &profile->events.items[context->event],
					 .context = context };
}

struct pdx_key_subject pdx_site_subject(const struct pdx_profile *profile,
					const struct pdx_site *site, uint32_t depth)
{
	static const struct pdx_frame no_frame;
	const struct pdx_frame *chain =
		site->frame_count ? &profile->frames.items[site->first_frame] : NULL;
	uint32_t index = (uint32_t)(site - profile->sites.items);
	const struct pdx_guest_place *guest = profile->guest ? profile->guest->places[index] : NULL;

	while (guest && guest->outer && guest->depth < depth)
		guest = guest->outer;
	return (struct pdx_key_subject){
		.site = site,
		.site_index = index,
		.guest = guest,
		.frame = chain ? &chain[depth] : &no_frame,
		.outermost = chain ? &chain[site->frame_count - 1] : &no_frame,
	};
}

struct pdx_cell pdx_key_value(const struct pdx_key *key, const struct pdx_key_subject *subject)
{
	struct pdx_cell cell = key->value(subject);

	return cell.type == PDX_CELL_EMPTY ? pdx_unknown_cell() : cell;
}

enum pdx_status pdx_key_named(struct pdx_span name, const struct pdx_key **key,
			      struct pdx_error *err)
{
	static const char symbol[] = "symbol";

	/* perf's name for it. */
	if (pdx_spans_equal(name, (struct pdx_span){ symbol, symbol + strlen("sym") }))
		name = (struct pdx_span){ symbol, symbol + strlen(symbol) };

	size_t length = pdx_span_length(name);

	for (*key = all_keys; *key < all_keys + PDX_COUNT(all_keys); ++*key)
		if (strlen((*key)->name) == length && memcmp((*key)->name, name.start, length) == 0)
			return PDX_OK;
	return pdx_fail(err, PDX_USAGE, "'%.*s' is not a key; the keys are%s",
			(int)PDX_MIN(length, 100), name.start, pdx_key_names);
}

enum pdx_status pdx_keys_parse(struct pdx_keys *keys, const char *list, struct pdx_error *err)
{
	for (const char *end;; list = end + 1) {
		const struct pdx_key *key;

		end = strchrnul(list, ',');
		PDX_TRY(pdx_key_named(pdx_span_trim((struct pdx_span){ list, end }), &key, err));
		if (pdx_keys_find(keys, key->name) >= 0)
			return pdx_fail(err, PDX_USAGE, "the key '%s' is given twice", key->name);
		keys->items[keys->count++] = key;
		if (!*end)
			return PDX_OK;
	}
}

unsigned pdx_keys_details(const struct pdx_keys *keys)
{
	unsigned details = 0;

	for (size_t i = 0; i < keys->count; i++)
		details |= keys->items[i]->details;
	return details;
}

int pdx_keys_find(const struct pdx_keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->count; i++)
		if (pdx_equal(keys->items[i]->name, name))
			return (int)i;
	return -1;
}

bool pdx_cell_is_unknown(const struct pdx_cell *cell)
{
	return cell->type == PDX_CELL_TEXT && pdx_equal(cell->text, unknown);
}

int pdx_cell_compare(const struct pdx_cell *a, const struct pdx_cell *b)
{
	if (a->type != b->type)
		return PDX_COMPARE(b->type, a->type);
	if (a->type == PDX_CELL_TEXT)
		return a->text == b->text ? 0 : strcmp(a->text, b->text);
	return a->type == PDX_CELL_ID ? PDX_COMPARE(a->id, b->id) : PDX_COMPARE(a->count, b->count);
}
