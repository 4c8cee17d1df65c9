"""Two processes that wake each other through pipes. usage: ping_pong.py TURNS"""

import os
import sys

LONGEST = 100


def main() -> None:
    turns = int(sys.argv[1])
    asked, ask = os.pipe()
    answered, answer = os.pipe()
    if os.fork() == 0:
        for _ in range(turns):
            os.write(answer, os.read(asked, LONGEST))
        return
    for turn in range(turns):
        os.write(ask, bytes(1 + turn % LONGEST))
        os.read(answered, LONGEST)
    os.wait()


if __name__ == "__main__":
    main()
