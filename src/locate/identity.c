/* Telling apart the files that had one path, and deciding whose the path's build id is. */
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/number.h"
#include "capture/look_ahead.h"
#include "locate/lookup.h"

#define SECOND INT64_C(1000000000)
#define PACKED_OVERWRITING "overwritten-at" /* holds the time, in decimal */

/* Empty files in a bundle, which keep what only the recording host could tell. */
static const char *const claim_marks[] = {
	[PDX_CLAIM_PROVEN] = "id-proven",
	[PDX_CLAIM_LIKELY] = "id-likely",
	[PDX_CLAIM_DENIED] = "id-denied",
};

/* The mappings of the whole capture, read ahead of the resolver's own machine. */
struct pdx_look_ahead {
	struct pdx_diagnostics diags; /* the first reading reports the same */
	struct pdx_capture *capture;
	struct pdx_machine *machine;
};

/* File systems give a freed inode number to the next new file, but under a new generation. */
static bool read_generation(const char *path, uint32_t *generation)
{
	struct stat status;
	struct pdx_error err;
	long value = 0;
	int fd;

	if (pdx_open_regular(path, &fd, &status, &err) != PDX_OK)
		return false;

	bool known = ioctl(fd, FS_IOC_GETVERSION, &value) == 0;

	close(fd);
	*generation = (uint32_t)value;
	return known;
}

enum inode_match { INODE_SAME, INODE_OTHER, INODE_REUSED, INODE_DELETED };

/* Device numbers are not compared: overlayfs and btrfs show stat() other ones than perf. */
static enum inode_match match_inode(const struct pdx_dso *dso, const char *path,
				    const struct stat *file)
{
	uint32_t generation;

	if (file->st_ino != dso->inode)
		return INODE_OTHER;
	/* For a generation that it does not know, perf writes 0, and perf inject 1. */
	if (dso->inode_generation > 1 && read_generation(path, &generation))
		return generation == (uint32_t)dso->inode_generation ? INODE_SAME : INODE_REUSED;
	return pdx_ends_with(dso->path, " (deleted)") && !pdx_equal(path, dso->path) ? INODE_DELETED
										     : INODE_SAME;
}

const char *pdx_inode_mismatch(struct pdx_resolver *resolver, const struct pdx_dso *dso,
			       const char *path, const struct stat *file)
{
	if (!dso->has_inode || !dso->inode)
		return "the capture has neither a build id nor an inode to check it by";
	switch (match_inode(dso, path, file)) {
	case INODE_OTHER:
		return pdx_resolver_text(resolver,
					 "it has inode %" PRIu64 ", not the recorded %" PRIu64,
					 (uint64_t)file->st_ino, dso->inode);
	case INODE_REUSED:
		return "it is a newer file that reuses the recorded inode";
	case INODE_DELETED:
		return "the recorded file had been deleted";
	default:
		return NULL;
	}
}

/* Where the numbers of several files fit, the device decides, or else none does. */
const struct pdx_dso *pdx_namesake_at(const struct pdx_identity *identity, const char *path,
				      const struct stat *file)
{
	const struct pdx_dso *found = NULL;
	bool ambiguous = false;

	for (const struct pdx_dso *dso = identity->namesakes; dso; dso = dso->previous) {
		if (match_inode(dso, path, file) != INODE_SAME)
			continue;
		if (file->st_dev == makedev(dso->device_major, dso->device_minor))
			return dso;
		ambiguous |= found && !pdx_dso_is_same_file(found, dso);
		found = dso;
	}
	return ambiguous ? NULL : found;
}

static bool is_still_at_its_path(const struct pdx_dso *dso)
{
	struct stat file;

	return dso->has_inode && dso->path[0] == '/' && stat(dso->path, &file) == 0 &&
	       match_inode(dso, dso->path, &file) == INODE_SAME;
}

bool pdx_has_namesake(const struct pdx_machine *machine, const struct pdx_dso *dso)
{
	for (const struct pdx_dso *other = pdx_machine_file_at(machine, dso->path); other;
	     other = other->previous)
		if (!pdx_dso_is_same_file(other, dso))
			return true;
	return false;
}

static enum pdx_status read_ahead(struct pdx_look_ahead *ahead, const struct pdx_capture *capture,
				  struct pdx_error *err)
{
	struct pdx_brief_sample skipped[256];
	const struct pdx_record *record;
	struct pdx_reader *reader;
	enum pdx_status status;

	PDX_TRY(pdx_capture_reopen(&ahead->capture, capture, &ahead->diags, err));
	PDX_TRY(pdx_machine_new(&ahead->machine, ahead->capture, false, &ahead->diags, err));
	PDX_TRY(pdx_reader_open(&reader, ahead->capture, err));
	while ((status = pdx_reader_next(reader, &record, err)) == PDX_OK && record) {
		if (record->type == PERF_RECORD_SAMPLE)
			pdx_reader_take_alike(reader, skipped, PDX_COUNT(skipped));
		else if (record->type == PERF_RECORD_MMAP2 &&
			 (status = pdx_machine_apply(ahead->machine, record, err)) != PDX_OK)
			break;
	}
	pdx_reader_close(reader);
	return status;
}

void pdx_look_ahead_free(struct pdx_look_ahead *ahead)
{
	if (!ahead)
		return;
	pdx_machine_free(ahead->machine);
	pdx_capture_close(ahead->capture);
	pdx_diagnostics_fini(&ahead->diags);
}

/*
 * A binary is looked for when it is first hit, but another file may take its path later. Reading
 * ahead costs a pass, so it takes a sign of that, or a capture for which a pass is nothing.
 */
static const struct pdx_dso *find_namesakes(struct pdx_resolver *resolver,
					    const struct pdx_dso *dso, bool at_its_path)
{
	enum { SMALL_CAPTURE = 1 << 20 };
	const struct pdx_capture *capture = pdx_machine_capture(resolver->machine);
	struct pdx_error err;

	if (!pdx_has_namesake(resolver->machine, dso) &&
	    !pdx_capture_lists_twice(capture, dso->path) &&
	    (at_its_path || resolver->capture->size > SMALL_CAPTURE))
		return NULL;
	if (!resolver->ahead) {
		resolver->ahead = pdx_resolver_allocate(resolver, sizeof(*resolver->ahead));
		/* Any other failure ends the first reading too, at the same record. */
		if (resolver->ahead && read_ahead(resolver->ahead, capture, &err) == PDX_NO_MEMORY)
			resolver->out_of_memory = true;
	}

	const struct pdx_machine *whole = resolver->ahead ? resolver->ahead->machine : NULL;

	return whole && pdx_has_namesake(whole, dso) ? pdx_machine_file_at(whole, dso->path) : NULL;
}

/* How long before the capture was written something happened. Negative if it is not known to. */
static int64_t time_before_capture(const struct pdx_resolver *resolver, struct timespec time)
{
	const int64_t century = INT64_C(100) * 365 * 24 * 3600;
	struct stat capture;

	if (resolver->roots.bundle || stat(resolver->capture->path, &capture) != 0 ||
	    S_ISFIFO(capture.st_mode) || time.tv_sec > capture.st_mtim.tv_sec)
		return -1;
	if (time.tv_sec < capture.st_mtim.tv_sec - century)
		return century * SECOND;
	return (capture.st_mtim.tv_sec - time.tv_sec) * SECOND + capture.st_mtim.tv_nsec -
	       time.tv_nsec;
}

static bool has_id(struct pdx_resolver *resolver, const char *path, const struct pdx_build_id *id)
{
	struct pdx_elf *elf;
	struct pdx_error err;

	if (pdx_elf_open(&elf, path, &err) != PDX_OK) {
		resolver->out_of_memory |= err.status == PDX_NO_MEMORY;
		return false;
	}

	bool same = pdx_build_id_equal(&elf->build_id, id);

	pdx_elf_close(elf);
	return same;
}

/* Hosts may share a name, but then not the inodes of their files too. */
static bool is_recording_host(const struct pdx_resolver *resolver)
{
	struct utsname host;

	if (!resolver->capture->hostname || uname(&host) != 0 ||
	    !pdx_equal(resolver->capture->hostname, host.nodename))
		return false;
	for (size_t i = 0; i < pdx_machine_dso_count(resolver->machine); i++)
		if (is_still_at_its_path(pdx_machine_dso_at(resolver->machine, i)))
			return true;
	return false;
}

/* After a copy-up, overlayfs shows stat() another inode than perf. Others make theirs up. */
static bool has_true_inodes(const char *path)
{
	static const uint32_t unreliable[] = { OVERLAYFS_SUPER_MAGIC, FUSE_SUPER_MAGIC, V9FS_MAGIC,
					       CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC };
	struct statfs system;

	if (statfs(path, &system) != 0)
		return false;
	for (size_t i = 0; i < PDX_COUNT(unreliable); i++)
		if ((uint32_t)system.f_type == unreliable[i])
			return false;
	return true;
}

/* Whether perf would have found a file with the listed id at the path, though not the dso's. */
static bool was_displaced(struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	struct stat file;

	return dso->path[0] == '/' && stat(dso->path, &file) == 0 &&
	       match_inode(dso, dso->path, &file) != INODE_SAME &&
	       time_before_capture(resolver, file.st_ctim) >= 0 && has_true_inodes(dso->path) &&
	       is_recording_host(resolver) && has_id(resolver, dso->path, &dso->build_id);
}

/* What the files that still have a recorded inode say. perf's cache holds hard links. */
struct witnesses {
	enum pdx_claim claim;	       /* UNCONTESTED if they say nothing */
	const struct pdx_dso *cleared; /* another file, which does not have the listed id */
};

static struct witnesses hear_witnesses(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				       const struct pdx_identity *identity)
{
	struct pdx_candidates candidates = { .roots = &resolver->roots };
	struct witnesses heard = { 0 };
	char id[PDX_BUILD_ID_TEXT_SIZE];
	struct pdx_identity alone = { .namesakes =
					      identity->namesakes ? identity->namesakes : dso };
	struct stat file;

	pdx_candidates_add(&candidates, PDX_FROM_HOST, false, "%s", dso->path);
	/* A container that still runs may have the same build as its host. */
	pdx_candidates_add(&candidates, PDX_FROM_HOST, false, "/proc/%" PRId32 "/root%s", dso->pid,
			   dso->path);
	pdx_candidates_add_elf(&candidates, &(struct pdx_wanted){ .path = dso->path,
								  .build_id = pdx_build_id_text(
									  &dso->build_id, id) });
	resolver->out_of_memory |= candidates.out_of_memory;
	pdx_vec_each (candidate, &candidates.list) {
		const struct pdx_dso *was =
			stat(candidate->path, &file) == 0
				? pdx_namesake_at(&alone, candidate->path, &file)
				: NULL;

		if (!was)
			continue;

		bool listed = has_id(resolver, candidate->path, &dso->build_id);

		if (pdx_dso_is_same_file(was, dso)) {
			heard.claim = listed ? PDX_CLAIM_PROVEN : PDX_CLAIM_DENIED;
			break;
		}
		if (listed)
			heard.claim = PDX_CLAIM_DENIED;
		else
			heard.cleared = was;
	}
	pdx_candidates_fini(&candidates);
	return heard;
}

/* Whether the dso's file replaced all the others, so that it was the one for perf to find. */
static bool is_successor(const struct pdx_dso *dso, const struct pdx_dso *namesakes,
			 const struct pdx_dso *cleared)
{
	uint64_t own_last = 0, others_last = 0;

	for (const struct pdx_dso *other = namesakes; other; other = other->previous) {
		if (pdx_dso_is_same_file(other, dso))
			own_last = PDX_MAX(own_last, other->last_mapped);
		else if (cleared && pdx_dso_is_same_file(other, cleared))
			continue;
		else if (other->device_major != dso->device_major ||
			 other->device_minor != dso->device_minor)
			return false;
		else
			others_last = PDX_MAX(others_last, other->last_mapped);
	}
	return own_last > others_last;
}

static enum pdx_claim weigh_claim(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				  const struct pdx_identity *identity, bool at_its_path)
{
	bool displaced = !at_its_path && was_displaced(resolver, dso);

	if (!displaced && !identity->namesakes)
		return PDX_CLAIM_UNCONTESTED;

	struct witnesses heard = hear_witnesses(resolver, dso, identity);

	if (heard.claim != PDX_CLAIM_UNCONTESTED)
		return heard.claim;
	return !displaced && is_successor(dso, identity->namesakes, heard.cleared)
		       ? PDX_CLAIM_LIKELY
		       : PDX_CLAIM_DENIED;
}

/*
 * cp writes into the old file, which keeps its inode. The capture was written after its last
 * sample, so that sample's time, less the file's lead on the capture, is before the copying.
 */
static uint64_t time_of_overwriting(const struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	enum { TICK = 20000000, DRIFT = 1000 }; /* of the files' clock; of perf's, 1 in this many */
	const struct pdx_capture_info *capture = resolver->capture;
	struct stat file, written;

	/* perf inject --jit makes these files after the recording, and dates their mappings back.
	 */
	if (pdx_starts_with(pdx_base_name(dso->path), "jitted-") && dso->inode_generation <= 1)
		return 0;
	/* Another file system may have another clock, and an archive keeps only whole seconds. */
	if (capture->last_sample_time == PDX_NO_TIME || stat(dso->path, &file) != 0 ||
	    stat(capture->path, &written) != 0 || written.st_dev != file.st_dev ||
	    !written.st_mtim.tv_nsec)
		return 0;

	int64_t lead = time_before_capture(resolver, file.st_mtim);
	uint64_t back = (uint64_t)lead + (uint64_t)lead / DRIFT + TICK;

	return lead >= 0 && back < capture->last_sample_time - capture->first_sample_time
		       ? capture->last_sample_time - back
		       : 0;
}

static void read_marks(struct pdx_resolver *resolver, const struct pdx_dso *dso,
		       struct pdx_identity *identity)
{
	const char *directory = pdx_packed_by_inode(resolver, dso);
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file mark = { 0 };
	struct pdx_error err;

	for (enum pdx_claim claim = PDX_CLAIM_PROVEN; claim <= PDX_CLAIM_DENIED; claim++)
		if (pdx_resolver_has_packed(
			    resolver,
			    pdx_resolver_text(resolver, "%s/%s", directory, claim_marks[claim])))
			identity->claim = claim;
	if (pdx_file_map(&mark,
			 pdx_resolver_text(resolver, "%s/%s/" PACKED_OVERWRITING,
					   resolver->roots.bundle, directory),
			 &err) == PDX_OK) {
		struct pdx_span text = pdx_file_text(&mark);

		pdx_scan_number(&text.start, text.end, 10, &identity->overwritten_at);
	} else {
		resolver->out_of_memory |= err.status == PDX_NO_MEMORY;
	}
}

struct pdx_identity pdx_identity_of(struct pdx_resolver *resolver, const struct pdx_dso *dso)
{
	struct pdx_identity identity = { .listed = dso->build_id };

	if (!dso->has_inode || (dso->build_id.size && !dso->id_by_path))
		return identity;

	bool at_its_path = is_still_at_its_path(dso);

	/* Without an id, only a file under --symfs could be taken for another. */
	if (dso->id_by_path || !pdx_roots_use_host(&resolver->roots))
		identity.namesakes = find_namesakes(resolver, dso, at_its_path);
	if (resolver->roots.bundle)
		read_marks(resolver, dso, &identity);
	else if (at_its_path)
		identity.overwritten_at = time_of_overwriting(resolver, dso);
	if (dso->id_by_path && identity.claim == PDX_CLAIM_UNCONTESTED)
		identity.claim = weigh_claim(resolver, dso, &identity, at_its_path);
	identity.unchecked = dso->id_by_path && !identity.claim && !at_its_path;
	return identity;
}

enum pdx_status pdx_identity_evidence(struct pdx_lookup *lookup,
				      const struct pdx_evidence_sink *sink, struct pdx_error *err)
{
	const struct pdx_identity *identity = &lookup->identity;
	struct pdx_resolver *resolver = lookup->resolver;

	if (identity->overwritten || (!identity->claim && !identity->overwritten_at))
		return PDX_OK;

	const char *directory = pdx_packed_by_inode(resolver, lookup->dso);

	if (identity->claim)
		PDX_TRY(pdx_mark_evidence(sink,
					  pdx_resolver_text(resolver, "%s/%s", directory,
							    claim_marks[identity->claim]),
					  "", err));
	if (!identity->overwritten_at)
		return PDX_OK;
	return pdx_mark_evidence(
		sink, pdx_resolver_text(resolver, "%s/" PACKED_OVERWRITING, directory),
		pdx_resolver_text(resolver, "%" PRIu64, identity->overwritten_at), err);
}
