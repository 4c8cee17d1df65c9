#include "output/script.h"

#include "base/text.h"

static const unsigned char text_js[] = {
#include "src/output/web/text.js.inc"
	0
};
static const unsigned char frames_js[] = {
#include "src/output/web/frames.js.inc"
	0
};

void pdx_write_script(struct pdx_out *out, const unsigned char *module)
{
	struct pdx_span rest = pdx_span_of((const char *)module), line;

	while (pdx_next_line(&rest, &line)) {
		if (pdx_starts_with(line.start, "import "))
			continue;
		pdx_span_skip(&line, "export ");
		pdx_out_bytes(out, line.start, pdx_span_length(line));
		pdx_out_char(out, '\n');
	}
}

void pdx_write_shared_scripts(struct pdx_out *out)
{
	pdx_write_script(out, text_js);
	pdx_write_script(out, frames_js);
}
