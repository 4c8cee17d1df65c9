/*
 * From an address that a thread ran at some time, to a binary and an address in it.
 *
 * A resolver serves one capture. It looks for each binary when that is first hit, and remembers
 * where it looked. It is thread-safe while no record is being applied to its machine.
 */
#ifndef PDX_LOCATE_RESOLVER_H
#define PDX_LOCATE_RESOLVER_H

#include "arch/disassembler.h"
#include "image/image.h"
#include "locate/search.h"
#include "machine/machine.h"

struct pdx_resolver;

enum pdx_binary_state {
	PDX_BINARY_VERIFIED,   /* by build id, inode or boot */
	PDX_BINARY_UNVERIFIED, /* used, though nothing shows that it is the one recorded */
	PDX_BINARY_REFUSED,    /* only other versions of it were found */
	PDX_BINARY_MISSING,
};

/* What the search for one of the capture's dsos gave. Lasts as long as the resolver. */
struct pdx_binary {
	uint32_t index;	      /* binaries are numbered from 0, in the order they are hit */
	const char *path;     /* as recorded */
	uint64_t version[4];  /* orders binaries of one path, whichever was hit first */
	const char *build_id; /* in hex: the recorded one, else the image's; NULL if neither */
	bool kernel;
	enum pdx_binary_state state;
	struct pdx_image *image; /* NULL if refused or missing */
	const char *found_at;
	struct pdx_names tried;	      /* "PATH: what was wrong with it" */
	const char *problem, *remedy; /* NULL if it is verified, and has code and symbols */
	bool has_code;
	bool has_symbols; /* false too if it is stripped, and names only what it exports */
};

/* A range of recorded addresses that, for a time, shows one binary with one bias. */
struct pdx_region {
	const struct pdx_binary *binary; /* NULL if nothing was mapped */
	uint64_t start, end;
	uint64_t since, until; /* as in struct pdx_mapping */
	uint64_t bias; /* recorded address - image address; without an image, - file offset */
};

/* bundle_root is the directory of an unpacked bundle, or NULL. The arguments are borrowed. */
enum pdx_status pdx_resolver_new(struct pdx_resolver **resolver, struct pdx_images *images,
				 const struct pdx_capture *capture,
				 const struct pdx_machine *machine, const char *bundle_root,
				 struct pdx_error *err);
void pdx_resolver_free(struct pdx_resolver *resolver); /* accepts NULL */

/*
 * PDX_NO_MEMORY if any answer of the resolver, or of an image that it gave, may have been
 * incomplete for lack of memory. Call it at the end of a query. Accepts NULL.
 */
enum pdx_status pdx_resolver_status(struct pdx_resolver *resolver, struct pdx_error *err);

/* For the code of its images. It lasts as long as the resolver. */
struct pdx_disassembler *pdx_resolver_disassembler(struct pdx_resolver *resolver);

/* The region around an address. It takes a lock, so cache it. Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_resolver_region(struct pdx_resolver *resolver, const struct pdx_task *task,
				    uint64_t address, uint64_t time, struct pdx_region *region,
				    struct pdx_error *err);

static inline bool pdx_region_holds(const struct pdx_region *region, uint64_t address,
				    uint64_t time)
{
	return address >= region->start && address < region->end && time >= region->since &&
	       (time < region->until || region->until == UINT64_MAX);
}

/* The binaries hit so far. JIT code and patched kernel text make several with one path. */
size_t pdx_resolver_binary_count(struct pdx_resolver *resolver);

/* NULL for an index past the count, and for no resolver: a saved profile has none. */
const struct pdx_binary *pdx_resolver_binary_at(struct pdx_resolver *resolver, size_t index);

/* Looks for a dso whether or not it was hit. */
enum pdx_status pdx_resolver_find(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				  const struct pdx_binary **binary, struct pdx_error *err);

/* A file that explains a binary. It lasts until the callback returns. */
struct pdx_evidence {
	const char *name; /* where a resolver looks for it, relative to bundle_root */
	const char *path; /* the regular file to copy; NULL if the content is in bytes */
	const void *bytes;
	size_t size;
	const char *role; /* "binary", "debug", "vdso", "kallsyms", "kcore", "jit" or "mark" */
};

typedef enum pdx_status pdx_evidence_fn(void *context, const struct pdx_evidence *file,
					struct pdx_error *err);

/*
 * Lists what a bundle must hold to give the same results and state for a binary: its code, debug
 * files, kernel symbols, JIT files. Binaries may share files: equal names have equal content.
 * take must not call the resolver or an image.
 */
enum pdx_status pdx_resolver_evidence(struct pdx_resolver *resolver,
				      const struct pdx_binary *binary, pdx_evidence_fn *take,
				      void *context, struct pdx_error *err);

#endif
