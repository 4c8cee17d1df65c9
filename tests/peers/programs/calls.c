/* Calls of every plain kind: direct, through pointers and qsort, recursive, mutual and as jumps. */
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))

static volatile unsigned touched;

KEPT static unsigned own_fibonacci(unsigned n)
{
	unsigned sum = n < 2 ? n : own_fibonacci(n - 1) + own_fibonacci(n - 2);

	touched = sum;
	return sum;
}

static unsigned own_odd(unsigned n);

KEPT static unsigned own_even(unsigned n)
{
	touched = n;
	return n ? own_odd(n - 1) : 1;
}

KEPT static unsigned own_odd(unsigned n)
{
	touched = n + 1;
	return n ? own_even(n - 1) : 0;
}

KEPT static unsigned own_steps(unsigned n)
{
	unsigned steps = 0;

	for (n += 2; n != 1; steps++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}

static unsigned (*volatile const handlers[])(unsigned) = { own_fibonacci, own_even, own_steps };

KEPT static unsigned own_dispatch(unsigned n)
{
	return handlers[n % 3](n % 13);
}

KEPT static int own_compare(const void *a, const void *b)
{
	return (int)*(const unsigned *)a - (int)*(const unsigned *)b;
}

KEPT static unsigned own_median(unsigned *values, size_t count)
{
	qsort(values, count, sizeof(*values), own_compare);
	return values[count / 2];
}

int main(void)
{
	unsigned values[200];

	for (unsigned i = 0; i < 200; i++)
		values[i] = i % 5 ? own_dispatch(i) : own_steps(i);
	printf("%u\n", own_median(values, 200));
	return 0;
}
