/*
 * Loops whose trips and operations are known. A comment "LOOP entries iterations" marks each, and
 * loops.py reads those. Build it so that the compiler neither unrolls nor vectorises.
 */
#include <immintrin.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

/* Volatile, so that the compiler knows no bound. */
static volatile int length = 1000, rows = 7, columns = 13, never;
float a[1000], b[1000];
double c[1000];
long double e[1000];
int words[1000];
volatile int sink;

KERNEL void scalar(int n)
{
	for (int i = 0; i < n; i++) /* LOOP 3 3000 scalar xmm f32 */
		a[i] = a[i] * 3.0F + b[i];
}

KERNEL void sse(int n)
{
	for (int i = 0; i < n; i += 4) /* LOOP 1 250 packed xmm f32 */
		_mm_storeu_ps(a + i, _mm_add_ps(_mm_loadu_ps(a + i), _mm_loadu_ps(b + i)));
}

KERNEL __attribute__((target("avx2,fma"))) void fused(int n)
{
	for (int i = 0; i < n; i += 4) { /* LOOP 1 250 packed ymm f64 */
		__m256d x = _mm256_loadu_pd(c + i);

		_mm256_storeu_pd(c + i, _mm256_fmadd_pd(x, x, x));
	}
}

KERNEL void x87(int n)
{
	for (int i = 0; i < n; i++) /* LOOP 1 1000 scalar none f80 */
		e[i] = e[i] * e[i] - 3;
}

KERNEL void nested(int height, int width)
{
	for (int y = 0; y < height; y++) {	/* LOOP 1 7 none none none */
		for (int x = 0; x < width; x++) /* LOOP 7 91 scalar xmm f64 */
			c[y * width + x] /= 3;
		sink = y;
	}
}

#include "dispatch.h"

int main(void)
{
	for (int i = 0; i < length; i++)
		words[i] = i % 6 + never;
	scalar(length);
	scalar(length);
	scalar(length);
	sse(length);
	fused(length);
	x87(length);
	nested(rows, columns);
	dispatch(length);
	return 0;
}
