/* The unwind rules of a recording's binaries. Each is worked out once, for all threads. */
#ifndef PDX_RECORDING_STACKS_RULES_H
#define PDX_RECORDING_STACKS_RULES_H

#include "image/unwind/rule.h"
#include "recording/call_chain.h"
#include "recording/recording.h"

struct pdx_rule_store;

/* NULL if memory ran out. */
struct pdx_rule_store *pdx_rule_store_new(const struct pdx_recording *recording);
void pdx_rule_store_free(struct pdx_rule_store *store); /* accepts NULL */

enum { PDX_CACHED_RULES = 1 << 14 };

/* One thread's way to the store, which takes a lock. Zeroed but for the store, it is empty. */
struct pdx_rule_cache {
	struct pdx_rule_store *store;
	struct pdx_cached_rule {
		struct pdx_image_address key;
		const struct pdx_unwind_rule *rule;
	} recent[PDX_CACHED_RULES];
};

const struct pdx_unwind_rule *pdx_rule_store_find(struct pdx_rule_store *store,
						  const struct pdx_stack_frame *frame,
						  uint64_t moment);

/* It lasts as long as the store. NULL only if memory ran out. */
static inline const struct pdx_unwind_rule *
pdx_rule_of(struct pdx_rule_cache *cache, const struct pdx_stack_frame *frame, uint64_t moment)
{
	uint64_t hash = pdx_hash_add((uint64_t)frame->at.binary << 32, frame->at.address);
	struct pdx_cached_rule *slot = &cache->recent[hash % PDX_CACHED_RULES];

	if (PDX_UNLIKELY(!slot->rule || !pdx_same_image_address(slot->key, frame->at)))
		*slot = (struct pdx_cached_rule){ frame->at, pdx_rule_store_find(cache->store,
										 frame, moment) };
	return slot->rule;
}

#endif
