#include "capture/bpf.h"

#include "base/number.h"
#include "capture/internal.h"

#define NAME_PREFIX "bpf_prog_"

/* Offsets in the kernel's struct bpf_prog_info. perf turns its pointers into offsets. */
enum {
	TAG_AT = 8,
	CODE_SIZE_AT = 16,
	CODE_AT = 24,
	FUNCTION_COUNT_AT = 104,
	ADDRESSES_AT = 112,
	SIZES_AT = 120,
	TAGS_AT = 184,
	TAG_SIZE = 8,
};

/* The arrays that perf kept. */
enum { HAS_CODE = 1 << 0, HAS_ADDRESSES = 1 << 3, HAS_SIZES = 1 << 4, HAS_TAGS = 1 << 8 };

/* The code of a program's functions follows each other, in the order of the other arrays. */
struct program {
	uint32_t function_count;
	struct pdx_cursor code, addresses, sizes;
	struct pdx_cursor tags; /* before Linux 5.0, only that of the first function */
};

static struct pdx_cursor part_at(struct pdx_cursor whole, uint64_t offset, uint64_t size)
{
	pdx_cursor_take(&whole, offset, 1);
	return pdx_cursor_part(&whole, size);
}

static uint64_t field(struct pdx_cursor info, unsigned offset, size_t size)
{
	struct pdx_cursor bytes = part_at(info, offset, size);

	return size == sizeof(uint32_t) ? pdx_cursor_u32(&bytes) : pdx_cursor_u64(&bytes);
}

/* A program that was not compiled, or whose code was hidden from perf, has no functions. */
static struct program read_program(struct pdx_cursor *section)
{
	const uint64_t needed = HAS_CODE | HAS_ADDRESSES | HAS_SIZES;
	uint32_t info_size = pdx_cursor_u32(section), data_size = pdx_cursor_u32(section);
	uint64_t arrays = pdx_cursor_u64(section);
	struct pdx_cursor info = pdx_cursor_part(section, info_size);
	struct pdx_cursor data = pdx_cursor_part(section, data_size);
	uint64_t count = field(info, FUNCTION_COUNT_AT, 4);

	if (section->failed || (arrays & needed) != needed)
		return (struct program){ 0 };

	struct program program = {
		.function_count = (uint32_t)count,
		.code = part_at(data, field(info, CODE_AT, 8), field(info, CODE_SIZE_AT, 4)),
		.addresses = part_at(data, field(info, ADDRESSES_AT, 8), count * sizeof(uint64_t)),
		.sizes = part_at(data, field(info, SIZES_AT, 8), count * sizeof(uint32_t)),
		.tags = arrays & HAS_TAGS ? part_at(data, field(info, TAGS_AT, 8), count * TAG_SIZE)
					  : part_at(info, TAG_AT, TAG_SIZE),
	};

	if (program.code.failed || program.addresses.failed || program.sizes.failed)
		return (struct program){ 0 };
	return program;
}

/* A function is called bpf_prog_TAG_NAME, and its tag is a hash of its instructions. */
static bool has_tag(const char *name, const uint8_t *tag)
{
	char text[2 * TAG_SIZE + 1] = "";

	pdx_put_hex_bytes(text, tag, TAG_SIZE);
	return pdx_starts_with(name + strlen(NAME_PREFIX), text);
}

static const uint8_t *find_function(struct program program, const char *name, uint64_t address,
				    uint64_t size)
{
	for (uint32_t i = 0; i < program.function_count; i++) {
		uint64_t its_address = pdx_cursor_u64(&program.addresses);
		uint32_t its_size = pdx_cursor_u32(&program.sizes);
		const uint8_t *code = pdx_cursor_take(&program.code, its_size, 1);
		const uint8_t *tag = pdx_cursor_take(&program.tags, 1, TAG_SIZE);

		if (its_address == address && its_size == size && !program.code.failed &&
		    (!tag || has_tag(name, tag)))
			return code;
	}
	return NULL;
}

const uint8_t *pdx_capture_bpf_code(const struct pdx_capture *capture, const char *name,
				    uint64_t address, uint64_t size)
{
	struct pdx_cursor section = capture->features[PDX_FEATURE_BPF_PROG_INFO];
	const uint8_t *found = NULL;

	if (!section.left || !pdx_starts_with(name, NAME_PREFIX))
		return NULL;
	for (uint32_t count = pdx_cursor_u32(&section); count && !section.failed; count--) {
		const uint8_t *code = find_function(read_program(&section), name, address, size);

		if (code && found && memcmp(code, found, size) != 0)
			return NULL;
		found = code ? code : found;
	}
	return found;
}

void pdx_bpf_programs_check(struct pdx_cursor *section)
{
	for (uint32_t count = pdx_cursor_u32(section); count && !section->failed; count--)
		read_program(section);
}
