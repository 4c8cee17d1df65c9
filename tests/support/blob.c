#include "support/blob.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static uint8_t *extend(struct blob *blob, size_t size)
{
	if (!blob->data || size > blob->capacity - blob->size) {
		blob->capacity = 2 * (blob->size + size) + 64;
		blob->data = realloc(blob->data, blob->capacity);
		if (!blob->data)
			err(1, "realloc");
	}
	blob->size += size;
	return blob->data + blob->size - size;
}

void blob_add(struct blob *blob, const void *data, size_t size)
{
	uint8_t *to = extend(blob, size);

	if (data)
		memcpy(to, data, size);
	else
		memset(to, 0, size);
}

void blob_set_int(struct blob *blob, size_t offset, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		blob->data[offset + (blob->big_endian ? size - 1 - i : i)] = (uint8_t)value;
}

void blob_int(struct blob *blob, uint64_t value, size_t size)
{
	extend(blob, size);
	blob_set_int(blob, blob->size - size, value, size);
}

void blob_text(struct blob *blob, const char *text, size_t unit)
{
	size_t length = strlen(text);

	blob_add(blob, text, length);
	blob_add(blob, NULL, unit - length % unit);
}

void blob_hex(struct blob *blob, const char *hex)
{
	for (; *hex; hex++) {
		if (*hex == ' ')
			continue;
		if (!isxdigit((unsigned char)hex[0]) || !isxdigit((unsigned char)hex[1]))
			errx(1, "not a pair of hex digits: %s", hex);
		blob_int(blob, strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16), 1);
		hex++;
	}
}

static char *format_list(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		err(1, "vasprintf");
	return text;
}

void blob_printf(struct blob *blob, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = format_list(format, args);
	va_end(args);
	blob_add(blob, text, strlen(text));
	free(text);
}

void blob_align(struct blob *blob, size_t unit)
{
	blob_add(blob, NULL, (unit - blob->size % unit) % unit);
}

void blob_drop_front(struct blob *blob, size_t size)
{
	blob->size -= size;
	if (blob->size)
		memmove(blob->data, blob->data + size, blob->size);
}

void blob_save(const struct blob *blob, const char *path)
{
	make_parents(path);
	FILE *file = fopen(path, "wb");

	if (!file || (blob->size && !fwrite(blob->data, blob->size, 1, file)) || fclose(file))
		err(1, "%s", path);
}

struct blob blob_load(const char *path)
{
	struct blob blob = { 0 };
	struct stat status;
	FILE *file = fopen(path, "rb");

	if (!file || fstat(fileno(file), &status))
		err(1, "%s", path);
	size_t size = (size_t)status.st_size;

	if (fread(extend(&blob, size), 1, size, file) != size || fclose(file))
		err(1, "%s", path);
	return blob;
}

void blob_free(struct blob *blob)
{
	free(blob->data);
	*blob = (struct blob){ .big_endian = blob->big_endian };
}

void make_parents(const char *path)
{
	char *copy = must_format("%s", path);

	for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		if (mkdir(copy, 0777) && errno != EEXIST)
			err(1, "%s", copy);
		*slash = '/';
	}
	free(copy);
}

void *must_allocate(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

char *must_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = format_list(format, args);
	va_end(args);
	return text;
}
