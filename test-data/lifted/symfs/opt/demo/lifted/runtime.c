/* The hand-written part of the game: it runs the guest's frames, mixes sound, and waits. */
#include "gen/prof/decls.h"

#ifndef FRAMES
#define FRAMES 25000
#endif

enum { PARTICLES = 512, MEMORY_SIZE = 0x8000, SYS_EXIT = 60, SYS_GETPPID = 110 };

static void system_call(long number)
{
	__asm__ volatile("syscall" : "+a"(number) : "D"(0) : "rcx", "r11", "memory");
}

__attribute__((noinline)) void mix_sound(CPU *c)
{
	for (uint32_t i = 0; i < 512; i++)
		wr8(c, 0x6000 + i, c->eax = c->eax * 1103515245 + 12345);
}

__attribute__((noinline)) void vsync_poll(void)
{
	for (volatile int spins = 0; spins < 500; spins++)
		;
}

__attribute__((force_align_arg_pointer)) void start(void)
{
	static uint8_t memory[MEMORY_SIZE];
	static CPU cpu = { .memory = memory };

	wrf32(&cpu, 0x800, 1.0 / 60);
	for (uint32_t i = 0; i < PARTICLES; i++)
		wrf32(&cpu, 0x1004 + 8 * i, 1 + i % 37);
	for (int frame = 0; frame < FRAMES; frame++) {
		system_call(SYS_GETPPID); /* something for --frame-marker to see */
		cpu.esp = MEMORY_SIZE - 4;
		sub_00401000(&cpu);
		mix_sound(&cpu);
		vsync_poll();
	}
	system_call(SYS_EXIT);
}
