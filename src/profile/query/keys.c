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

static struct pdx_cell width_cell(const struct pdx_site *site)
{
	static const char *const widths[] = { none, "xmm", "ymm", "zmm" };
	unsigned widest = site->vectors & PDX_VECTOR_ZMM   ? 3
			  : site->vectors & PDX_VECTOR_YMM ? 2
							   : site->vectors & PDX_VECTOR_XMM;

	return site->mnemonic ? PDX_TEXT_CELL(widths[widest]) : PDX_EMPTY_CELL;
}

static struct pdx_cell vectors_cell(const struct pdx_site *site)
{
	static const char *const tags[] = {
		none,	  "AVX128",	   "AVX256",	    "AVX128,AVX256",
		"AVX512", "AVX128,AVX512", "AVX256,AVX512", "AVX128,AVX256,AVX512",
	};

	return site->mnemonic ? PDX_TEXT_CELL(tags[site->vectors % PDX_COUNT(tags)])
			      : PDX_EMPTY_CELL;
}

static struct pdx_cell level_cell(const struct pdx_site *site)
{
	static const char *const levels[] = { none, "v1", "v2", "v3", "v4" };

	return site->mnemonic && site->level < PDX_COUNT(levels)
		       ? PDX_TEXT_CELL(levels[site->level])
		       : PDX_EMPTY_CELL;
}

/* Name, the detail that it needs, and its value. */
#define CONTEXT_KEYS(KEY) \
	KEY(capture, 0, text_cell(event->capture)) \
	KEY(event, 0, text_cell(event->name)) \
	KEY(comm, PDX_DETAIL_COMM, text_cell(context->comm)) \
	KEY(pid, PDX_DETAIL_PID, id_cell(context->pid)) \
	KEY(tid, PDX_DETAIL_TID, id_cell(context->tid)) \
	KEY(cpu, PDX_DETAIL_CPU, id_cell(context->cpu))

#define SITE_KEYS(KEY) \
	KEY(dso, PDX_DETAIL_DSO, text_cell(site->dso)) \
	KEY(buildid, PDX_DETAIL_DSO, text_cell(site->build_id)) \
	KEY(symbol, PDX_DETAIL_SYMBOL, text_cell(site->symbol)) \
	KEY(address, PDX_DETAIL_ADDRESS, \
	    site->has_address ? PDX_ADDRESS_CELL(site->address) : PDX_EMPTY_CELL) \
	KEY(file, PDX_DETAIL_FRAMES, text_cell(frame->file)) \
	KEY(line, PDX_DETAIL_FRAMES, frame->line ? PDX_ID_CELL(frame->line) : PDX_EMPTY_CELL) \
	KEY(inline, PDX_DETAIL_FRAMES, text_cell(frame->function)) \
	KEY(insn, PDX_DETAIL_INSN_TEXT, text_cell(site->insn)) \
	KEY(mnemonic, PDX_DETAIL_INSN, text_cell(site->mnemonic)) \
	KEY(category, PDX_DETAIL_INSN, text_cell(site->category)) \
	KEY(isa, PDX_DETAIL_INSN, text_cell(site->isa)) \
	KEY(width, PDX_DETAIL_INSN, width_cell(site)) \
	KEY(vectors, PDX_DETAIL_INSN, vectors_cell(site)) \
	KEY(level, PDX_DETAIL_INSN, level_cell(site))

#define CONTEXT_FUNCTION(key, detail, value) \
	static struct pdx_cell key##_of(const struct pdx_context *context, \
					const struct pdx_profile_event *event) \
	{ \
		return (void)context, (void)event, (value); \
	}
#define SITE_FUNCTION(key, detail, value) \
	static struct pdx_cell key##_of(const struct pdx_site *site, \
					const struct pdx_frame *frame) \
	{ \
		return (void)site, (void)frame, (value); \
	}
#define CONTEXT_ENTRY(key, detail, value) { #key, (detail), key##_of, NULL },
#define SITE_ENTRY(key, detail, value) { #key, (detail), NULL, key##_of },
#define NAME(key, detail, value) " " #key

CONTEXT_KEYS(CONTEXT_FUNCTION)
SITE_KEYS(SITE_FUNCTION)

static const struct pdx_key all_keys[] = { CONTEXT_KEYS(CONTEXT_ENTRY) SITE_KEYS(SITE_ENTRY) };
static const char all_names[] = CONTEXT_KEYS(NAME) SITE_KEYS(NAME);

_Static_assert(PDX_COUNT(all_keys) <= PDX_MOST_KEYS, "a list of keys must hold them all");

static enum pdx_status append_key(struct pdx_keys *keys, struct pdx_span name,
				  struct pdx_error *err)
{
	size_t length = pdx_span_length(name);

	for (const struct pdx_key *key = all_keys; key < all_keys + PDX_COUNT(all_keys); key++) {
		if (strlen(key->name) != length || memcmp(key->name, name.start, length) != 0)
			continue;
		if (pdx_keys_find(keys, key->name) >= 0)
			return pdx_fail(err, PDX_USAGE, "the key '%s' is given twice", key->name);
		keys->items[keys->count++] = key;
		return PDX_OK;
	}
	return pdx_fail(err, PDX_USAGE, "'%.*s' is not a key; the keys are%s",
			(int)PDX_MIN(length, 100), name.start, all_names);
}

enum pdx_status pdx_keys_parse(struct pdx_keys *keys, const char *list, struct pdx_error *err)
{
	for (const char *end;; list = end + 1) {
		end = strchrnul(list, ',');
		PDX_TRY(append_key(keys, pdx_span_trim((struct pdx_span){ list, end }), err));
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
