/* /proc/kcore claims terabytes and cannot be mapped, so this reads it in parts. */
#include "image/kernel/kcore.h"

#include <errno.h>
#include <unistd.h>

#include "base/no_memory.h"
#include "image/elf/file.h"

static enum pdx_status find_part(Elf *elf, uint64_t file_size, uint64_t start, uint64_t end,
				 struct pdx_kcore_part *part, struct pdx_error *err)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!elf || !gelf_getehdr(elf, &header) || header.e_type != ET_CORE)
		return pdx_fail(err, PDX_MALFORMED, "it is not an ELF core file");
	part->machine = header.e_machine;
	for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || segment.p_offset >= file_size)
			continue;

		uint64_t size = PDX_MIN(segment.p_filesz, file_size - segment.p_offset);
		uint64_t first = PDX_MAX(start, segment.p_vaddr), skipped = first - segment.p_vaddr;

		if (first >= end || skipped >= size || (part->size && first >= part->address))
			continue;
		size = PDX_MIN(size - skipped, end - first);
		part->address = first;
		part->segment_end = segment.p_vaddr + segment.p_filesz;
		part->offset = segment.p_offset + skipped;
		part->size = PDX_MIN(size, (uint64_t)PDX_KCORE_LIMIT);
	}
	return part->size ? PDX_OK : pdx_fail(err, PDX_MALFORMED, "it lacks these addresses");
}

enum pdx_status pdx_kcore_find(const char *path, uint64_t start, uint64_t end,
			       struct pdx_kcore_part *part, struct pdx_error *err)
{
	struct stat file;
	int fd;

	*part = (struct pdx_kcore_part){ .path = path };
	PDX_TRY(pdx_open_regular(path, &fd, &file, err));

	errno = 0;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	enum pdx_status status = find_part(elf, (uint64_t)file.st_size, start, end, part, err);

	status = pdx_enomem_status(status, err);
	elf_end(elf);
	close(fd);
	return status;
}

static void write_headers(const struct pdx_kcore_part *part, uint8_t *file)
{
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = part->machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
	};
	Elf64_Phdr segment = { .p_type = PT_LOAD,
			       .p_flags = PF_R | PF_X,
			       .p_offset = PDX_KCORE_HEADER_SIZE,
			       .p_vaddr = part->address,
			       .p_filesz = part->size,
			       .p_memsz = part->size };

	memcpy(file, &header, sizeof(header));
	memcpy(file + sizeof(header), &segment, sizeof(segment));
}

static bool read_all(int fd, uint8_t *to, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, to + done, size - done, (off_t)(offset + done));

		if (!got)
			errno = EIO;
		if (got <= 0 && errno != EINTR)
			return false;
		done += got > 0 ? (size_t)got : 0;
	}
	return true;
}

enum pdx_status pdx_kcore_extract(const struct pdx_kcore_part *part, uint8_t **file,
				  struct pdx_error *err)
{
	struct stat source;
	enum pdx_status status = PDX_OK;
	int fd;

	PDX_TRY(pdx_open_regular(part->path, &fd, &source, err));

	uint8_t *made = calloc(1, PDX_KCORE_HEADER_SIZE + part->size);

	if (!made)
		status = pdx_fail_memory(err);
	else if (!read_all(fd, made + PDX_KCORE_HEADER_SIZE, part->size, part->offset))
		status = pdx_fail_errno(err, part->path, "read");
	close(fd);
	if (status != PDX_OK) {
		free(made);
		return status;
	}
	write_headers(part, made);
	*file = made;
	return PDX_OK;
}
