/* `pdx info`: what a capture holds, and what is needed to explain it. */
#ifndef PDX_ANALYSIS_INFO_INFO_H
#define PDX_ANALYSIS_INFO_INFO_H

#include "base/out.h"
#include "profile/profile.h"
#include "recording/recording.h"

/* The counts that fell in one binary. */
struct pdx_need {
	const struct pdx_binary *binary; /* NULL for addresses at which nothing was mapped */
	uint64_t count;
	uint64_t unknown; /* of those, without a symbol */
};

struct pdx_info {
	const struct pdx_recording *recording;
	PDX_VEC(struct pdx_need) needs; /* the largest first */
	uint64_t total;
	bool traced; /* the counts are instructions of the trace, not samples */
};

/* From a profile of the recording, with PDX_DETAIL_SYMBOL. With `all`, binaries never hit too. */
enum pdx_status pdx_info_gather(struct pdx_info *info, const struct pdx_recording *recording,
				const struct pdx_profile *profile, bool all, struct pdx_error *err);
void pdx_info_fini(struct pdx_info *info);

const char *pdx_need_state(const struct pdx_need *need);

/*
 * Why some of its counts are unknown or doubtful, and what to do. NULL if there is nothing to say.
 */
const char *pdx_need_problem(const struct pdx_need *need);
const char *pdx_need_remedy(const struct pdx_need *need);

/* perf's name for a record type, or else "UNKNOWN_" and its number. */
enum { PDX_TYPE_NAME_SIZE = 24 };
const char *pdx_info_type_name(uint32_t type, char text[PDX_TYPE_NAME_SIZE]);

/* The names of what an event's samples hold, as in `perf evlist -v`. Returns how many. */
enum { PDX_SAMPLE_FIELDS_MAX = 32 };
size_t pdx_info_sample_fields(const struct pdx_event *event,
			      const char *names[PDX_SAMPLE_FIELDS_MAX]);

enum pdx_status pdx_info_write_text(const struct pdx_info *info, struct pdx_out *out, bool colour,
				    struct pdx_error *err);
void pdx_info_write_json(const struct pdx_info *info, struct pdx_out *out);

#endif
