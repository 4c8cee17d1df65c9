/* As kernels.c, for arm64-loops.py. The counts are for scalable vectors of 256 bits. */
#include <arm_neon.h>
#include <arm_sve.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline))

/* Volatile, so that the compiler knows no bound. */
static volatile int length = 1000, rows = 7, columns = 13, never;
float a[1000], b[1000];
double c[1000];
int words[1000];
volatile int sink;
atomic_int shared;

KERNEL void scalar(int n)
{
	for (int i = 0; i < n; i++) /* LOOP 3 3000 scalar none f32 */
		a[i] = a[i] * 3.0F + b[i];
}

KERNEL void neon(int n)
{
	for (int i = 0; i < n; i += 4) { /* LOOP 1 250 packed neon128 f32 */
		float32x4_t x = vld1q_f32(a + i);

		vst1q_f32(a + i, vfmaq_f32(x, x, x));
	}
}

KERNEL void scalable(int n)
{
	for (int i = 0; i < n; i += (int)svcntd()) { /* LOOP 1 250 packed scalable f64 */
		svbool_t active = svwhilelt_b64(i, n);
		svfloat64_t x = svld1(active, c + i);

		svst1(active, c + i, svmla_m(active, x, x, x));
	}
}

KERNEL void nested(int height, int width)
{
	for (int y = 0; y < height; y++) {	/* LOOP 1 7 none none none */
		for (int x = 0; x < width; x++) /* LOOP 7 91 scalar none f64 */
			c[y * width + x] /= 3;
		sink = y;
	}
}

KERNEL void atomics(int n)
{
	for (int i = 0; i < n; i++) /* LOOP 1 13 none none none */
		atomic_fetch_add(&shared, getpid());
}

#include "dispatch.h"

int main(void)
{
	for (int i = 0; i < length; i++)
		words[i] = i % 6 + never;
	scalar(length);
	scalar(length);
	scalar(length);
	neon(length);
	scalable(length);
	nested(rows, columns);
	atomics(columns);
	dispatch(length);
	return 0;
}
