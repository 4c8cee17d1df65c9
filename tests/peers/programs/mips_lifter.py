"""Makes up a MIPS program, and writes it as C in the shape of the n64recomp preset.

The program has counted and nested loops, branches that depend on data or are never taken, early
returns and calls. Built with -DCOUNT, it writes how often each instruction ran.
"""

import random
from collections.abc import Callable
from typing import NamedTuple

BASE = 0x80001000
TEMPORARIES = range(2, 16)
COUNTERS = (16, 17)
STACK, DATA = 29, 28

RUNTIME = """
#include <stdint.h>
typedef struct { uint64_t r[32]; } recomp_context;
#define R(n) (n ? ctx->r[n] : 0)
#define S32(x) ((int64_t)(int32_t)(x))
#define MEM(type, base, offset) (*(type *)(rdram + (uint32_t)(R(base) + offset)))
#ifdef COUNT
#define STEP(index) counts[index]++
#else
#define STEP(index)
#endif
extern uint64_t counts[];
"""

MAIN = """
uint64_t counts[INSTRUCTIONS];
static uint32_t memory[0x1000];
static recomp_context context = { .r[28] = 0x100, .r[29] = 0x3f00 };
__attribute__((force_align_arg_pointer)) void start(void)
{
    uint32_t random = 1;
    long result;

    for (int round = 0; round < 23; round++) {
        for (int i = 0x40; i < 0x200; i++)
            memory[i] = (random = random * 1103515245 + 12345) >> 7;
        CALLS
    }
#ifdef COUNT
    __asm__ volatile("syscall" : "=a"(result) : "0"(1), "D"(1), "S"(counts), "d"(sizeof(counts))
             : "rcx", "r11", "memory");
#endif
    __asm__ volatile("syscall" : "=a"(result) : "0"(60), "D"(0));
}
"""


class Instruction(NamedTuple):
    mnemonic: str
    code: str  # of a conditional branch: the condition
    target: str = ""


class Function:
    """Its items are instructions and labels. A delay slot follows each branch."""

    def __init__(self, dice: random.Random, callees: list[str]):
        self.dice, self.callees = dice, callees
        self.items: list[Instruction | str] = []
        self.labels = 0
        self.add("addiu", f"ctx->r[{STACK}] = S32(R({STACK}) - 16);")
        for i, counter in enumerate(COUNTERS):
            self.add("sw", f"MEM(int32_t, {STACK}, {4 * i}) = R({counter});")
        self.body(dice.randint(3, 6), 0, 0)
        self.items.append("exit")
        for i, counter in enumerate(COUNTERS):
            self.add("lw", f"ctx->r[{counter}] = MEM(int32_t, {STACK}, {4 * i});")
        self.add("jr", "return;")
        self.add("addiu", f"ctx->r[{STACK}] = S32(R({STACK}) + 16);")

    def add(self, mnemonic: str, code: str, target: str = "") -> None:
        self.items.append(Instruction(mnemonic, code, target))

    def label(self) -> str:
        self.labels += 1
        return str(self.labels)

    def register(self) -> int:
        return self.dice.choice(TEMPORARIES)

    def plain(self, count: int) -> None:
        for _ in range(count):
            to, a, b = self.register(), self.register(), self.register()
            number = 4 * self.dice.randint(1, 200)
            mnemonic, value = self.dice.choice([
                *[("lw", f"MEM(int32_t, {DATA}, {number})")] * 2,
                ("lbu", f"MEM(uint8_t, {DATA}, {number})"), ("sw", ""), ("sw", ""),
                ("addiu", f"S32(R({a}) + {number})"), ("addu", f"S32(R({a}) + R({b}))"),
                ("xor", f"R({a}) ^ R({b})"), ("or", f"R({a}) | 0"), ("lui", f"{number} << 16"),
                ("sll", f"S32(R({a}) << {number % 7 + 1})"), ("andi", f"R({a}) & {number}"),
                ("slt", f"(int64_t)R({a}) < (int64_t)R({b})")])
            self.add(mnemonic, f"ctx->r[{to}] = {value};" if value
                     else f"MEM(int32_t, {DATA}, {0x800 + number}) = R({a});")

    def branch(self, mnemonic: str, condition: str, target: str) -> None:
        self.add(mnemonic, condition, target)
        if self.dice.random() < 0.3:
            self.add("nop", "")
        else:
            self.plain(1)

    def test(self, target: str) -> None:
        """The data have 25 bits, so a branch on a higher one always goes the same way."""
        tested = self.register()
        self.add("lw", f"ctx->r[{tested}] = MEM(int32_t, {DATA}, {4 * self.dice.randint(1, 200)});")
        mask = self.dice.choice([4, 16, 48, 1 << 28])
        self.add("andi", f"ctx->r[{tested}] = R({tested}) & {mask};")
        mnemonic, operator = self.dice.choice([("beq", "=="), ("bne", "!="), ("beql", "==")])
        self.branch(mnemonic, f"R({tested}) {operator} 0", target)

    def skip(self, depth: int, loops: int) -> None:
        end = self.label()
        self.test(end)
        self.body(1, depth, loops)
        self.items.append(end)

    def choice(self, depth: int, loops: int) -> None:
        other, end = self.label(), self.label()
        self.test(other)
        self.body(1, depth, loops)
        self.branch("b", "", end if self.dice.random() < 0.85 else "exit")
        self.items.append(other)
        self.body(1, depth, loops)
        self.items.append(end)

    def loop(self, depth: int, loops: int) -> None:
        counter, top, element = COUNTERS[loops], self.label(), self.register()
        if self.dice.random() < 0.5:
            self.add("addiu", f"ctx->r[{counter}] = {4 * self.dice.choice([2, 3, 4, 8, 20])};")
        else:
            self.add("lw", f"ctx->r[{counter}] = MEM(int32_t, {DATA}, 0);")
            self.add("andi", f"ctx->r[{counter}] = R({counter}) & 60;")
            self.add("addiu", f"ctx->r[{counter}] = S32(R({counter}) + 4);")
        self.items.append(top)
        self.add("lw", f"ctx->r[{element}] = MEM(int32_t, {counter}, 0x200);")
        self.body(self.dice.randint(0, 1), depth, loops + 1)
        self.add("sw", f"MEM(int32_t, {counter}, 0x1000) = R({element});")
        self.add("addiu", f"ctx->r[{counter}] = S32(R({counter}) - 4);")
        self.branch("bne", f"R({counter}) != 0", top)

    def call(self, _depth: int, _loops: int) -> None:
        self.branch("jal", "", self.dice.choice(self.callees))

    def body(self, statements: int, depth: int, loops: int) -> None:
        self.plain(self.dice.randint(1, 4))
        kinds: list[Callable[[int, int], None]] = [self.skip, self.choice]
        kinds += [self.loop] * 2 * (loops < len(COUNTERS)) + [self.call] * bool(self.callees)
        for _ in range(statements):
            if self.dice.random() > 0.3 * depth:
                self.dice.choice(kinds)(depth + 1, loops)
                self.plain(self.dice.randint(1, 3))


def translate(function: Function, mnemonics: list[str]) -> list[str]:
    """Appends to mnemonics, whose index gives the address."""
    addresses, index = {}, len(mnemonics)
    for item in function.items:
        if isinstance(item, str):
            addresses[item] = f"L_{BASE + 4 * index:08X}"
        index += not isinstance(item, str)

    def written(instruction: Instruction, code: str) -> list[str]:
        at = len(mnemonics)
        mnemonics.append(instruction.mnemonic)
        return [f"    // 0x{BASE + 4 * at:08X}: {instruction.mnemonic}", f"    STEP({at}); {code}"]

    lines: list[str] = []
    items = iter(function.items)
    for item in items:
        if isinstance(item, str):
            lines += {f"{addresses[item]}:"} - set(lines)
            continue
        if item.mnemonic[0] not in "bj":
            lines += written(item, item.code)
            continue
        conditional = item.mnemonic[0] == "b" and item.code
        lines += written(item, f"if ({item.code}) {{" if conditional else "")
        delayed, at = next(items), len(mnemonics)
        assert not isinstance(delayed, str)
        slot = written(delayed, delayed.code)
        if item.mnemonic == "jr":
            lines += [*slot, "    return;", *slot]
        elif item.mnemonic == "jal":
            lines += [*slot, f"    {item.target}(rdram, ctx);", f"    goto after_{at};", *slot,
                      f"    after_{at}:"]
        else:
            lines += [*slot, f"    goto {addresses[item.target]};"]
            if item.mnemonic == "beql":
                lines += ["    } else {", f"    goto skip_{at};", "    }", *slot, f"    skip_{at}:"]
            else:
                lines += ["    }"] * bool(conditional) + slot
    return lines


def program(seed: int, functions: int) -> tuple[str, str, list[str]]:
    """The generated source, the main program, and the mnemonic of each instruction."""
    dice = random.Random(seed)
    names = [f"func_{i}" for i in range(functions)]
    headers = [f"void {name}(uint8_t* rdram, recomp_context* ctx)" for name in names]
    mnemonics: list[str] = []
    lines = [RUNTIME]
    for i, header in enumerate(headers):
        lines += [header + " {", *translate(Function(dice, names[:3] * (i > 2)), mnemonics), ";}"]
    calls = " ".join(f"{name}((uint8_t *)memory, &context);" for name in names)
    main = MAIN.replace("INSTRUCTIONS", str(len(mnemonics))).replace("CALLS", calls)
    return "\n".join(lines) + "\n", RUNTIME + ";\n".join(headers) + ";" + main, mnemonics
