/*
 * For the hash tables of hot loops, where each look-up waits for the one before. Their keys are
 * stored multiplied already, so that a slot takes one addition and one mask to find.
 */
#ifndef PDX_BASE_SLOTS_H
#define PDX_BASE_SLOTS_H

#include <stddef.h>
#include <stdint.h>

#define PDX_HASH_FACTOR UINT32_C(0x9e3779b1)
#define PDX_HASH_INVERSE UINT32_C(0x0e8b2f51) /* modulo 2^32 */
#define PDX_OTHER_HASH_FACTOR UINT32_C(0x85ebca6b)

/* Zeroed memory that starts at a cache line, for free(). NULL if memory ran out. */
void *pdx_slots_new(size_t size);

#endif
