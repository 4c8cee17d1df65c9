/* A growing array of bytes for building test files. Any failure ends the process. */
#ifndef SUPPORT_BLOB_H
#define SUPPORT_BLOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed, it is empty and little-endian. */
struct blob {
	uint8_t *data;
	size_t size, capacity;
	bool big_endian;
};

/* A null `data` adds zeros. */
void blob_add(struct blob *blob, const void *data, size_t size);
/* The low `size` (1 to 8) bytes of `value`, in the blob's byte order. */
void blob_int(struct blob *blob, uint64_t value, size_t size);
void blob_set_int(struct blob *blob, size_t offset, uint64_t value, size_t size);
/* The text and at least one NUL, to a length that is a multiple of `unit`. */
void blob_text(struct blob *blob, const char *text, size_t unit);
/* The bytes that pairs of hex digits spell; spaces are skipped. */
void blob_hex(struct blob *blob, const char *hex);
void blob_printf(struct blob *blob, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Zeros, until the blob's size is a multiple of `unit`. */
void blob_align(struct blob *blob, size_t unit);
void blob_drop_front(struct blob *blob, size_t size);
/* Creates the folders above `path` too. */
void blob_save(const struct blob *blob, const char *path);
struct blob blob_load(const char *path);
void blob_free(struct blob *blob);

/* Creates the folders above `path`. */
void make_parents(const char *path);
/* Zeroed memory, or the end of the process. */
void *must_allocate(size_t count, size_t size);
/* The caller frees the result. */
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
