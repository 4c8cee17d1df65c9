/* Binary search. */
#ifndef PDX_BASE_BISECT_H
#define PDX_BASE_BISECT_H

#include <stddef.h>

/*
 * The first index in [first, end) for which the condition is false, or else end. The condition is
 * an expression in `index`, and is true for some first indices and then never again.
 */
#define pdx_bisect(index, first, end, condition) \
	({ \
		size_t low_ = (first), high_ = (end); \
		while (low_ < high_) { \
			const size_t(index) = low_ + (high_ - low_) / 2; \
			if (condition) \
				low_ = (index) + 1; \
			else \
				high_ = (index); \
		} \
		low_; \
	})

#endif
