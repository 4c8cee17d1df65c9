"""The allocations that a library does not survive, whatever its caller does. See README.md."""

UNCHECKED_IN_LIBARCHIVE = ("archive_entry_new2", "archive_read_set_callback_data2",
                           "archive_write_add_filter_zstd")


def is_libdw_hash_table(stack: list[str], size: int) -> bool:
    """libdw is stripped, so they are known by their size: a prime number of slots, and one more."""
    slots = size // 16 - 1
    return ("/libdw." in stack[0] and size % 16 == 0 and slots > 1
            and all(slots % divisor for divisor in range(2, slots)))


def is_fatal_in_library(stack: list[str], size: int, status: int, err: bytes) -> bool:
    if status < 0 and is_libdw_hash_table(stack, size):
        return True
    if status < 0 and "/libarchive." in stack[0]:
        return any(f"({name}+" in frame for frame in stack[:2] for name in UNCHECKED_IN_LIBARCHIVE)
    if status == 127 and "/ld-linux" in stack[0]:
        return b"out of memory" in err
    return status == 1 and b"Fatal Internal Error in libarchive" in err
