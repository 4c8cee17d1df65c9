/*
 * Ripples on a pond, without any library: a wave is stepped with AVX2, turned into pixels with
 * SSE2, and the pixels are sorted and hashed with plain integer code.
 */
#include <immintrin.h>
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noinline))

enum { SIDE = 64, CELLS = SIDE * SIDE, FRAMES = 24, STEPS_PER_FRAME = 16, SAMPLES = 256 };
enum { SYS_WRITE = 1, SYS_EXIT = 60 };

struct pond {
	float height[2][CELLS];
	uint8_t pixels[CELLS];
	uint32_t seed;
};

static inline long system_call(long number, long first, const void *second, long third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

static inline uint32_t next_random(struct pond *pond)
{
	pond->seed = pond->seed * 1664525 + 1013904223;
	return pond->seed >> 8;
}

OUT_OF_LINE static void drop_stone(struct pond *pond)
{
	uint32_t row = 1 + next_random(pond) % (SIDE - 2);
	uint32_t column = 1 + next_random(pond) % (SIDE - 2);

	pond->height[0][row * SIDE + column] += 900.0f;
}

__attribute__((target("avx2,fma"))) static inline __m256 neighbours(const float *cell)
{
	__m256 across = _mm256_loadu_ps(cell - 1) + _mm256_loadu_ps(cell + 1);
	__m256 along = _mm256_loadu_ps(cell - SIDE) + _mm256_loadu_ps(cell + SIDE);

	return across + along;
}

/* `other` holds the step before `now`, and receives the one after it. */
OUT_OF_LINE __attribute__((target("avx2,fma"))) static void step_wave(const float *now,
								      float *other)
{
	for (int i = SIDE; i < CELLS - SIDE; i += 8) {
		__m256 next = _mm256_fmsub_ps(neighbours(now + i), _mm256_set1_ps(0.5f),
					      _mm256_loadu_ps(other + i));

		_mm256_storeu_ps(other + i, next * 0.98f);
	}
}

OUT_OF_LINE static void shade(struct pond *pond)
{
	for (int i = 0; i < CELLS; i += 8) {
		__m128i low = _mm_cvtps_epi32(_mm_loadu_ps(&pond->height[0][i]) + 128.0f);
		__m128i high = _mm_cvtps_epi32(_mm_loadu_ps(&pond->height[0][i + 4]) + 128.0f);
		__m128i words = _mm_packs_epi32(low, high);

		_mm_storeu_si64(&pond->pixels[i], _mm_packus_epi16(words, words));
	}
}

OUT_OF_LINE static void quicksort(uint8_t *values, int count)
{
	if (count < 2)
		return;
	uint8_t pivot = values[count / 2];
	int left = 0, right = count - 1;

	while (left <= right) {
		while (values[left] < pivot)
			left++;
		while (values[right] > pivot)
			right--;
		if (left <= right) {
			uint8_t kept = values[left];

			values[left++] = values[right];
			values[right--] = kept;
		}
	}
	quicksort(values, right + 1);
	quicksort(values + left, count - left);
}

OUT_OF_LINE static uint32_t median(struct pond *pond)
{
	uint8_t sample[SAMPLES];

	for (int i = 0; i < SAMPLES; i++)
		sample[i] = pond->pixels[next_random(pond) % CELLS];
	quicksort(sample, SAMPLES);
	return sample[SAMPLES / 2];
}

OUT_OF_LINE static uint32_t checksum(struct pond *pond)
{
	uint32_t hash = 2166136261;

	for (int i = 0; i < CELLS; i++)
		hash = (hash ^ pond->pixels[i]) * 16777619;
	return hash;
}

OUT_OF_LINE static void print_number(uint32_t number)
{
	char text[12], *end = text + sizeof(text), *first = end;

	*--first = '\n';
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	system_call(SYS_WRITE, 1, first, end - first);
}

OUT_OF_LINE static void draw_frame(struct pond *pond)
{
	static uint32_t (*const volatile measures[])(struct pond *) = { median, checksum };

	drop_stone(pond);
	for (int step = 0; step < STEPS_PER_FRAME; step++)
		step_wave(pond->height[step % 2], pond->height[1 - step % 2]);
	shade(pond);
	for (int i = 0; i < 2; i++)
		print_number(measures[i](pond));
}

__attribute__((force_align_arg_pointer)) void start(void)
{
	static struct pond pond;

	for (int frame = 0; frame < FRAMES; frame++)
		draw_frame(&pond);
	system_call(SYS_EXIT, 0, 0, 0);
}
