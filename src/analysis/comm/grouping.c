#include "analysis/comm/comm.h"
#include "base/number.h"

enum pdx_status pdx_comm_parse_grouping(struct pdx_comm_options *options, const char *text,
					struct pdx_error *err)
{
	static const struct {
		const char *name;
		unsigned by;
	} groupings[] = {
		{ "tf", PDX_BY_THREAD | PDX_BY_FUNCTION | PDX_BY_CALL },
		{ "ts", PDX_BY_THREAD | PDX_BY_FUNCTION },
		{ "s", PDX_BY_FUNCTION },
		{ "tr", PDX_BY_THREAD | PDX_BY_REGION },
		{ "r", PDX_BY_REGION },
		{ "t", PDX_BY_THREAD },
	};
	uint64_t length;

	for (size_t i = 0; i < PDX_COUNT(groupings); i++) {
		if (pdx_equal(text, groupings[i].name)) {
			options->by = groupings[i].by;
			return PDX_OK;
		}
	}
	if (!pdx_starts_with(text, "tt"))
		return pdx_fail(err, PDX_USAGE,
				"--groupby takes tf, ts, s, tr, r, t or tt:N, not '%s'", text);
	if (text[2] != ':' || !pdx_parse_number(text + 3, &length) || !length || length > INT64_MAX)
		return pdx_fail(err, PDX_USAGE,
				"--groupby tt needs the instructions in a slice, above 0, as in "
				"tt:1000000");
	options->by = PDX_BY_THREAD | PDX_BY_SLICE;
	options->slice_length = (int64_t)length;
	return PDX_OK;
}
