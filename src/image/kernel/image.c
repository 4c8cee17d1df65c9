#include "image/kernel/image.h"

#include <pthread.h>

struct kernel_image {
	struct pdx_image image;
	struct pdx_kernel_parts parts;

	pthread_mutex_t lock;
	bool kcore_read;
	uint8_t *kcore; /* NULL if reading it failed */
};

static const struct pdx_kernel_parts *parts_of(const struct pdx_image *image)
{
	return &((const struct kernel_image *)image)->parts;
}

static const uint8_t *kcore_bytes(struct kernel_image *self)
{
	struct pdx_error err;

	pthread_mutex_lock(&self->lock);
	if (!self->kcore_read &&
	    pdx_kcore_extract(&self->parts.kcore, &self->kcore, &err) == PDX_NO_MEMORY)
		self->image.out_of_memory = true;
	self->kcore_read = true;
	pthread_mutex_unlock(&self->lock);
	return self->kcore ? self->kcore + PDX_KCORE_HEADER_SIZE : NULL;
}

static const uint8_t *kernel_code(struct pdx_image *image, uint64_t address, size_t *size)
{
	const struct pdx_kernel_parts *parts = parts_of(image);
	uint64_t into = address + parts->bias - parts->kcore.address;
	const uint8_t *bytes =
		into < parts->kcore.size ? kcore_bytes((struct kernel_image *)image) : NULL;

	if (parts->only_code && address - parts->only_symbol.start < parts->only_symbol.size) {
		*size = parts->only_symbol.size - (address - parts->only_symbol.start);
		return parts->only_code + (address - parts->only_symbol.start);
	}
	if (!bytes)
		return parts->elf ? pdx_image_code(parts->elf, address, size) : NULL;
	*size = parts->kcore.size - into;
	return bytes + into;
}

static bool kernel_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol)
{
	const struct pdx_kernel_parts *parts = parts_of(image);
	uint64_t to_listed = parts->bias - parts->kallsyms_shift;

	if (address - parts->only_symbol.start < parts->only_symbol.size) {
		*symbol = parts->only_symbol;
		return true;
	}
	if (!parts->kallsyms)
		return parts->elf && pdx_image_symbol(parts->elf, address, symbol);

	bool found = pdx_kallsyms_find(parts->kallsyms, parts->module, address + to_listed, symbol);

	if (pdx_kallsyms_out_of_memory(parts->kallsyms))
		image->out_of_memory = true;
	if (found)
		symbol->start -= to_listed;
	return found;
}

static size_t kernel_frames(struct pdx_image *image, uint64_t address, struct pdx_frame *frames)
{
	return parts_of(image)->elf ? pdx_image_frames(parts_of(image)->elf, address, frames) : 0;
}

static void kernel_expect_frames(struct pdx_image *image, const uint64_t *addresses, size_t count,
				 unsigned threads)
{
	if (parts_of(image)->elf)
		pdx_image_expect_frames(parts_of(image)->elf, addresses, count, threads);
}

static const char *kernel_debug_problem(struct pdx_image *image)
{
	const struct pdx_kernel_parts *parts = parts_of(image);

	if (parts->module || parts->only_symbol.size)
		return "pdx reads no lines for kernel modules and BPF programs";
	if (!parts->elf)
		return "lines need the kernel's debug information: install its debug package, or give "
		       "--vmlinux FILE";
	return pdx_image_debug_problem(parts->elf);
}

static void kernel_free(struct pdx_image *image)
{
	struct kernel_image *self = (struct kernel_image *)image;

	pthread_mutex_destroy(&self->lock);
	free(self->kcore);
	free(self);
}

struct pdx_image *pdx_kernel_image_new(const struct pdx_kernel_parts *parts)
{
	static const struct pdx_image_kind kind = {
		.code = kernel_code,
		.symbol = kernel_symbol,
		.frames = kernel_frames,
		.expect_frames = kernel_expect_frames,
		.debug_problem = kernel_debug_problem,
		.free = kernel_free,
	};
	struct kernel_image *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->image = (struct pdx_image){ .kind = &kind, .bits = parts->bits };
	self->parts = *parts;
	pthread_mutex_init(&self->lock, NULL);
	return &self->image;
}
