/* Bundles and perf archives: unpacking, links and the manifest. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "bundle/bundle.h"
#include "fuzz/input.h"

enum { BLOCK = 512, CHECKSUM_AT = 148, CHECKSUM_SIZE = 8, MAGIC_AT = 257 };

/* Without this, nearly every change to a header would end at its checksum. */
static void mend_tar_checksums(uint8_t *bytes, size_t size)
{
	for (; size >= BLOCK; bytes += BLOCK, size -= BLOCK) {
		unsigned sum = 0;

		if (memcmp(bytes + MAGIC_AT, "ustar", strlen("ustar")) != 0)
			continue;
		memset(bytes + CHECKSUM_AT, ' ', CHECKSUM_SIZE);
		for (size_t i = 0; i < BLOCK; i++)
			sum += bytes[i];
		snprintf((char *)bytes + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", sum);
	}
}

/* The root is the first `level` directories above an entry. */
static int check_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	char target[PATH_MAX], root[PATH_MAX];

	(void)kind;
	if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode) && !S_ISLNK(status->st_mode))
		abort();
	snprintf(root, sizeof(root), "%s", path);
	for (int i = 0; i < place->level; i++)
		*strrchr(root, '/') = '\0';
	if (realpath(path, target) && !pdx_starts_with(target, root))
		abort();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *bytes = malloc(size + 1);
	struct pdx_bundle_capture capture;
	struct pdx_bundle *bundle;
	struct pdx_error err;

	if (!bytes)
		return 0;
	memcpy(bytes, data, size);
	mend_tar_checksums(bytes, size);
	if (pdx_bundle_open(&bundle, &(struct pdx_file){ .bytes = bytes, .size = size },
			    "input.tar", &err) == PDX_OK &&
	    bundle) {
		pdx_bundle_capture(bundle, &capture, &err);
		nftw(pdx_bundle_root(bundle), check_entry, 8, FTW_PHYS);
		pdx_bundle_close(bundle);
	}
	free(bytes);
	return 0;
}
