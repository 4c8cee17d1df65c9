"""Keeps the interpreter busy with varied work. usage: workload.py SECONDS"""

import json
import re
import sys
import time


def round_of_work(seed: int) -> int:
    words = [f"w{seed * n % 977}x{n}" for n in range(2000)]
    table = {word: [len(word), n / 7] for n, word in enumerate(sorted(words))}
    text = json.dumps(table)
    letters: int = sum(row[0] for row in json.loads(text).values())
    return len(re.findall(r"w(\d+)x\d*7", text)) + letters


def main() -> None:
    end, seed = time.process_time() + float(sys.argv[1]), 1
    while time.process_time() < end:
        seed += round_of_work(seed) % 7 + 1


if __name__ == "__main__":
    main()
