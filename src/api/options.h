/* Taking a caller's options, which may come from an older or a newer header. */
#ifndef PDX_API_OPTIONS_H
#define PDX_API_OPTIONS_H

#include "base/arena.h"
#include "pdx/pdx.h"
#include "recording/selection.h"

/*
 * Copies a struct that starts with its size, or NULL, into a zeroed one of own_size bytes. Such a
 * struct must have no padding, in which an old caller's garbage could become a new member.
 */
enum pdx_status pdx_options_read(void *own, size_t own_size, const void *given, const char *name,
				 struct pdx_error *err);

enum pdx_status pdx_options_check_bits(uint64_t bits, uint64_t known, const char *name,
				       struct pdx_error *err);

/* These copy into the arena, and accept NULL. */
enum pdx_status pdx_options_copy_text(struct pdx_arena *arena, const char *text, const char **copy,
				      struct pdx_error *err);
enum pdx_status pdx_options_copy_list(struct pdx_arena *arena, const char *const *list,
				      struct pdx_names *names, struct pdx_error *err);

/* Fills a zeroed filter, which the caller finishes even after a failure. given may be NULL. */
enum pdx_status pdx_options_filter(struct pdx_arena *arena, const struct pdx_selection *given,
				   struct pdx_filter *filter, struct pdx_error *err);

/* 0 stands for all cores. */
unsigned pdx_options_threads(size_t given);

#endif
