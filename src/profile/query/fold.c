/* A class is a copy of a struct with unneeded members cleared, so a new member is kept apart. */
#include "profile/query/fold.h"

#include "profile/query/where.h"

enum {
	BY_CAPTURE = PDX_DETAIL_CAPTURE | PDX_DETAIL_PID | PDX_DETAIL_TID,
	WITHOUT_ADDRESSES = BY_CAPTURE | PDX_DETAIL_COMM | PDX_DETAIL_CPU | PDX_DETAIL_WAITS |
			    PDX_DETAIL_ESTIMATE | PDX_DETAIL_DSO | PDX_DETAIL_SYMBOL |
			    PDX_DETAIL_FUNCTION | PDX_DETAIL_INSN | PDX_DETAIL_SIMD,
};

struct context_class {
	struct context_key {
		struct pdx_profile_event event;
		struct pdx_context context;
		uint64_t selected;
	} key;
	uint32_t first;
};

struct site_class {
	struct pdx_site key;
	uint32_t first;
};

/* Conditions on keys without a detail are passed over: a context may yet move to another event. */
static bool may_be_selected(const struct pdx_query *query, const struct pdx_context *context)
{
	struct pdx_key_subject subject = pdx_context_subject(&query->profile, context);
	struct pdx_task task = { .pid = context->pid, .tid = context->tid, .comm = context->comm };

	for (size_t i = 0; i < query->filter.where.count; i++) {
		struct pdx_conditions one = { query->filter.where.items + i, 1 };
		struct pdx_error unused;
		unsigned details = 0;

		if (pdx_where_check(one, &details, &unused) == PDX_OK && details &&
		    !pdx_where_holds(one, &subject))
			return false;
	}
	return pdx_filter_context(&query->filter, &task, context->cpu);
}

/* Contexts that the filter leaves out stay, since they count in the choice of the default event. */
static void describe_context(const struct pdx_query *query, const struct pdx_context *context,
			     struct context_key *key)
{
	bool selected = may_be_selected(query, context);
	unsigned details = selected ? query->details : 0;

	memcpy(&key->event, &query->profile.events.items[context->event], sizeof(key->event));
	memcpy(&key->context, context, sizeof(*context));
	key->selected = selected;
	key->event.capture = details & BY_CAPTURE ? key->event.capture : NULL;
	key->context.event = 0;
	key->context.comm = details & PDX_DETAIL_COMM ? context->comm : NULL;
	key->context.pid = details & PDX_DETAIL_PID ? context->pid : 0;
	key->context.tid = details & PDX_DETAIL_TID ? context->tid : 0;
	key->context.cpu = details & PDX_DETAIL_CPU ? context->cpu : 0;
}

static bool fold_contexts(const struct pdx_query *query, uint32_t *firsts)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map classes = PDX_MAP(struct context_class);

	for (uint32_t i = 0; i < query->profile.contexts.count; i++) {
		struct context_key key;
		bool added;

		describe_context(query, &query->profile.contexts.items[i], &key);

		struct context_class *class = pdx_map_insert(&classes, &key, &added);

		if (!class)
			return false;
		firsts[i] = class->first = added ? i : class->first;
	}
	return true;
}

static void describe_site(const struct pdx_query *query, const struct pdx_site *site,
			  struct pdx_site *key)
{
	memcpy(key, site, sizeof(*site));
	key->address = 0;
	key->first_frame = key->frame_count = 0;
	key->insn = site->mnemonic ? NULL : site->insn;
	if (!(query->details & (PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION)) &&
	    !query->filter.symbols.count) {
		key->symbol = key->function = NULL;
		key->symbol_start = 0;
	}
}

static bool fold_sites(const struct pdx_query *query, uint32_t *firsts)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map classes = PDX_MAP(struct site_class);

	for (uint32_t i = 0; i < query->profile.sites.count; i++) {
		struct pdx_site key;
		bool added;

		firsts[i] = i;
		if (query->details & ~(unsigned)WITHOUT_ADDRESSES)
			continue;
		describe_site(query, &query->profile.sites.items[i], &key);

		struct site_class *class = pdx_map_insert(&classes, &key, &added);

		if (!class)
			return false;
		firsts[i] = class->first = added ? i : class->first;
	}
	return true;
}

enum pdx_status pdx_query_fold(const struct pdx_query *query, struct pdx_folding *folding,
			       struct pdx_error *err)
{
	folding->contexts = calloc(query->profile.contexts.count + 1, sizeof(uint32_t));
	folding->sites = calloc(query->profile.sites.count + 1, sizeof(uint32_t));
	if (folding->contexts && folding->sites && fold_contexts(query, folding->contexts) &&
	    fold_sites(query, folding->sites))
		return PDX_OK;
	return pdx_fail_memory(err);
}

void pdx_folding_fini(struct pdx_folding *folding)
{
	free(folding->contexts);
	free(folding->sites);
}
