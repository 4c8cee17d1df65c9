#include <stdlib.h>
#include <string.h>

#include "analysis/comm/expression.h"
#include "fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int64_t values[] = { 0, 1, -1, 7, 64, INT64_MAX, INT64_MIN };
	char *text = strndup((const char *)data, size);
	struct pdx_expression *expression = NULL;
	struct pdx_error err;
	int64_t value;

	if (text && pdx_expression_parse(&expression, "fuzz", text, &err) == PDX_OK)
		for (size_t i = 0; i < PDX_COUNT(values); i++)
			pdx_expression_value(expression, values[i], &value, &err);
	pdx_expression_free(expression);
	free(text);
	return 0;
}
