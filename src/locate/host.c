#include "locate/host.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "image/elf/file.h"

const struct pdx_dso *pdx_recorded_kernel(const struct pdx_machine *machine)
{
	const struct pdx_dso *kernel = NULL;

	for (size_t i = 0; i < pdx_machine_dso_count(machine); i++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(machine, i);

		if (dso->kind == PDX_DSO_KERNEL && (!kernel || !kernel->reference_address))
			kernel = dso;
	}
	return kernel;
}

static struct pdx_build_id running_build_id(void)
{
	uint8_t notes[4096];
	const uint8_t *id = NULL;
	int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	size_t id_size = size > 0 ? pdx_notes_build_id(notes, (size_t)size, false, &id) : 0;

	if (fd >= 0)
		close(fd);
	return pdx_build_id_from(id, id_size);
}

const char *pdx_host_kernel_mismatch(const struct pdx_capture_info *capture,
				     const struct pdx_machine *machine)
{
	const struct pdx_dso *kernel = pdx_recorded_kernel(machine);
	struct pdx_build_id running = running_build_id();
	struct utsname host;

	if (kernel && kernel->build_id.size && running.size)
		return pdx_build_id_equal(&kernel->build_id, &running)
			       ? NULL
			       : "this host runs a kernel with another build id";
	if (!capture->os_release || !capture->hostname || uname(&host) != 0)
		return "nothing shows that this host runs the recorded kernel";
	if (!pdx_equal(capture->os_release, host.release))
		return "this host runs another release of the kernel";
	if (!pdx_equal(capture->hostname, host.nodename))
		return "the capture is from another host";
	return NULL;
}

const void *pdx_host_vdso(size_t *size)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	/* The kernel maps all of the file, which ends with its section headers. */
	if (header)
		*size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return header;
}
