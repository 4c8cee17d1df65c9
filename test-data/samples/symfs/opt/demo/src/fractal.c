/*
 * Draws the Mandelbrot set in one process and summarises it in another, joined by a pipe.
 * It uses no library, so that its binary holds only this code.
 */
#include <stddef.h>
#include <stdint.h>

#define CALLED __attribute__((noinline))

enum { READ = 0, WRITE = 1, CLOSE = 3, PIPE = 22, FORK = 57, EXIT = 60, WAIT4 = 61, PRCTL = 157 };
enum { SET_NAME = 15, WIDTH = 1024, HEIGHT = 768, BAND = 4, MOST_STEPS = 400, LANES = 4 };

typedef double doubles __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t masks __attribute__((vector_size(LANES * sizeof(int64_t))));

static inline long call_kernel(long number, long a, long b, long c)
{
	register long d __asm__("r10") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(d)
			 : "rcx", "r11", "memory");
	return number;
}

static inline masks escape_steps(doubles real, doubles imaginary)
{
	doubles x = real, y = imaginary;
	masks steps = { 0 };

	for (int i = 0; i < MOST_STEPS; i++) {
		doubles next_x = x * x - y * y + real;

		y = 2 * x * y + imaginary;
		x = next_x;
		steps -= x * x + y * y < 4;
	}
	return steps;
}

CALLED static void draw_row(uint32_t *pixels, int row)
{
	const doubles lanes = { 0, 1, 2, 3 }, zero = { 0 };

	for (int column = 0; column < WIDTH; column += LANES) {
		masks steps = escape_steps((lanes + column) * (3.0 / WIDTH) - 2.25,
					   zero + row * (2.25 / HEIGHT) - 1.125);

		for (int lane = 0; lane < LANES; lane++)
			pixels[column + lane] = (uint32_t)steps[lane];
	}
}

CALLED static void draw(int to)
{
	uint32_t band[BAND * WIDTH];

	for (int row = 0; row < HEIGHT; row += BAND) {
		for (int i = 0; i < BAND; i++)
			draw_row(&band[i * WIDTH], row + i);
		call_kernel(WRITE, to, (long)band, sizeof(band));
	}
	call_kernel(CLOSE, to, 0, 0);
}

CALLED static uint32_t checksum(const uint32_t *words, size_t count)
{
	uint32_t sum = ~0U;

	for (size_t i = 0; i < count; i++) {
		sum ^= words[i];
		for (int bit = 0; bit < 32; bit++)
			sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
	}
	return sum;
}

/* Recursive, for the sake of call stacks. */
CALLED static uint32_t hash_tree(const uint32_t *words, size_t count)
{
	uint32_t own = checksum(words, count);

	if (count <= 512)
		return own;
	return own ^ hash_tree(words, count / 2) ^ hash_tree(words + count / 2, count / 2);
}

CALLED static uint32_t summarise(int from)
{
	uint32_t band[BAND * WIDTH], hash = 0;

	call_kernel(PRCTL, SET_NAME, (long)"summarise", 0);
	for (long size; (size = call_kernel(READ, from, (long)band, sizeof(band))) > 0;)
		hash ^= hash_tree(band, (size_t)size / sizeof(*band));
	return hash;
}

__asm__(".globl _start\n.type _start, @function\n_start: call main\nud2\n.size _start, . - _start");

int main(void)
{
	int ends[2] = { 0 };

	call_kernel(PIPE, (long)ends, 0, 0);
	if (call_kernel(FORK, 0, 0, 0) == 0) {
		call_kernel(CLOSE, ends[1], 0, 0);
		call_kernel(EXIT, summarise(ends[0]) == 1, 0, 0);
	}
	draw(ends[1]);
	call_kernel(WAIT4, -1, 0, 0);
	return (int)call_kernel(EXIT, 0, 0, 0);
}
