/* perf-PID.map: see formats/perf-map.md. */
#include "base/number.h"
#include "image/jit/jit.h"

/* A number in hex, and the blanks that must follow it. */
static bool take_field(struct pdx_span *line, uint64_t *value)
{
	if (pdx_span_length(*line) > 2 && line->start[0] == '0' && (line->start[1] | 0x20) == 'x')
		line->start += 2;
	if (!pdx_scan_number(&line->start, line->end, 16, value))
		return false;

	const char *blanks = line->start;

	*line = pdx_span_trim(*line);
	return line->start > blanks;
}

enum pdx_status pdx_perf_map_read(struct pdx_jit *jit, struct pdx_span text, struct pdx_error *err)
{
	struct pdx_span line;
	size_t bad_lines = 0, first_bad = 0;

	text = pdx_span_skip_bom(text);
	for (size_t number = 1; pdx_next_line(&text, &line); number++) {
		uint64_t start, size;

		line = pdx_span_trim(line);
		if (line.start == line.end)
			continue;
		if (!take_field(&line, &start) || !take_field(&line, &size) ||
		    start + size < start) {
			first_bad = bad_lines++ ? first_bad : number;
			continue;
		}

		struct pdx_jit_function function = {
			.name = pdx_arena_copy(&jit->arena, line.start, pdx_span_length(line))
		};

		if (!function.name || !pdx_vec_push(&jit->functions, function))
			return pdx_fail_memory(err);
		PDX_TRY(pdx_jit_add_range(jit, jit->functions.count - 1, start, size, 0, err));
	}
	if (bad_lines && !jit->functions.count)
		return pdx_fail(err, PDX_MALFORMED,
				"it is no perf map: no line is START SIZE NAME");
	jit->damaged = bad_lines;
	if (bad_lines)
		pdx_error_set(&jit->damage, PDX_MALFORMED, PDX_NO_OFFSET,
			      "skipped %zu line%s not of the form START SIZE NAME, from line %zu",
			      bad_lines, pdx_plural(bad_lines), first_bad);
	return pdx_jit_finish(jit, err);
}
