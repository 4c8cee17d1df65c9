/* The names of a bundle's entries: relative paths without ".", ".." or doubled slashes. */
#ifndef PDX_BUNDLE_NAME_H
#define PDX_BUNDLE_NAME_H

enum { PDX_BUNDLE_NAME_SIZE = 3072 }; /* with the scratch directory, still below PATH_MAX */

enum pdx_name_fault { PDX_NAME_FINE, PDX_NAME_CLIMBS_OUT, PDX_NAME_TOO_LONG };

/*
 * Follows path, by its text alone, from the directory that name holds; "" is the top. A ".." at
 * the top stays there, and is reported.
 */
enum pdx_name_fault pdx_bundle_name_append(char name[PDX_BUNDLE_NAME_SIZE], const char *path);

/* Cuts off the last component. */
void pdx_bundle_name_parent(char name[PDX_BUNDLE_NAME_SIZE]);

#endif
