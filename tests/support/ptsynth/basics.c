#include "support/ptsynth/basics.h"

#include <stdlib.h>

void *pool_keep(struct synth_pool *pool, void *memory)
{
	blob_add(&pool->pointers, &memory, sizeof(memory));
	return memory;
}

void pool_free(struct synth_pool *pool)
{
	for (size_t i = 0; i < ITEM_COUNT(pool->pointers, void *); i++)
		free(ITEMS(pool->pointers, void *)[i]);
	blob_free(&pool->pointers);
	free(pool);
}
