/* The guest's registers and memory, and the helpers that lifted code inlines. */
#ifndef CPU_H
#define CPU_H

#include <stdint.h>

typedef struct {
	uint32_t eax, ecx, edx, esp, esi, edi;
	uint8_t zf, sf, top;
	double st[8];
	uint8_t *memory;
} CPU;

/* Each guest instruction starts with this, for a build that counts them. */
#ifndef STEP
#define STEP(address)
#endif

#define HELPER static inline __attribute__((always_inline))

HELPER uint8_t rd8(CPU *c, uint32_t address)
{
	return c->memory[address];
}

HELPER void wr8(CPU *c, uint32_t address, uint32_t value)
{
	c->memory[address] = (uint8_t)value;
}

HELPER uint32_t rd32(CPU *c, uint32_t address)
{
	uint32_t value;

	__builtin_memcpy(&value, c->memory + address, sizeof(value));
	return value;
}

HELPER void wr32(CPU *c, uint32_t address, uint32_t value)
{
	__builtin_memcpy(c->memory + address, &value, sizeof(value));
}

HELPER double rdf32(CPU *c, uint32_t address)
{
	float value;

	__builtin_memcpy(&value, c->memory + address, sizeof(value));
	return value;
}

HELPER void wrf32(CPU *c, uint32_t address, double value)
{
	float single = (float)value;

	__builtin_memcpy(c->memory + address, &single, sizeof(single));
}

HELPER uint32_t set_flags(CPU *c, uint32_t result)
{
	c->zf = result == 0;
	c->sf = result >> 31;
	return result;
}

HELPER void push32(CPU *c, uint32_t value)
{
	c->esp -= 4;
	wr32(c, c->esp, value);
}

HELPER uint32_t pop32(CPU *c)
{
	c->esp += 4;
	return rd32(c, c->esp - 4);
}

HELPER double *ftop(CPU *c)
{
	return &c->st[c->top % 8];
}

HELPER void fpush(CPU *c, double value)
{
	c->top--;
	*ftop(c) = value;
}

HELPER double fpop(CPU *c)
{
	return c->st[c->top++ % 8];
}

HELPER void rep_stosd(CPU *c)
{
	for (; c->ecx; c->ecx--, c->edi += 4)
		wr32(c, c->edi, c->eax);
}

#endif
