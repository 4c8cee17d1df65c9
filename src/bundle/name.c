#include "bundle/name.h"

#include <stdbool.h>
#include <string.h>

void pdx_bundle_name_parent(char name[PDX_BUNDLE_NAME_SIZE])
{
	char *slash = strrchr(name, '/');

	*(slash ? slash : name) = '\0';
}

static bool descend(char name[PDX_BUNDLE_NAME_SIZE], const char *component, size_t length)
{
	size_t used = strlen(name);

	if (used + length + 2 > PDX_BUNDLE_NAME_SIZE)
		return false;
	if (used)
		name[used++] = '/';
	memcpy(name + used, component, length);
	name[used + length] = '\0';
	return true;
}

enum pdx_name_fault pdx_bundle_name_append(char name[PDX_BUNDLE_NAME_SIZE], const char *path)
{
	enum pdx_name_fault fault = PDX_NAME_FINE;

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 2 && !memcmp(path, "..", 2)) {
			if (!*name)
				fault = PDX_NAME_CLIMBS_OUT;
			pdx_bundle_name_parent(name);
		} else if ((length > 1 || *path != '.') && !descend(name, path, length)) {
			return PDX_NAME_TOO_LONG;
		}
	}
	return fault;
}
