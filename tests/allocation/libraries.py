"""The failures that a library does not survive, or hides from its caller. See README.md."""

UNCHECKED_IN_LIBARCHIVE = ("archive_entry_new2", "archive_read_set_callback_data2",
                           "archive_write_add_filter_zstd")


def is_libdw_hash_table(stack: list[str], size: int) -> bool:
    """libdw is stripped, so they are known by their size: a prime number of slots, and one more."""
    slots = size // 16 - 1
    return ("/libdw." in stack[0] and size % 16 == 0 and slots > 1
            and all(slots % divisor for divisor in range(2, slots)))


def is_jansson_token_buffer(stack: list[str], size: int) -> bool:
    """Jansson is stripped too. The buffer starts with 16 bytes, and doubles."""
    return "/libjansson." in stack[0] and size > 16 and size.bit_count() == 1


def is_excused(stack: list[str], size: int, status: int, err: bytes) -> bool:
    if status == 0:
        return not err and any("(tep_parse_event+" in frame for frame in stack)
    if status < 0 and (is_libdw_hash_table(stack, size) or is_jansson_token_buffer(stack, size)):
        return True
    if status < 0 and "/libarchive." in stack[0]:
        return any(f"({name}+" in frame for frame in stack[:2] for name in UNCHECKED_IN_LIBARCHIVE)
    if status == 127 and "/ld-linux" in stack[0]:
        return b"out of memory" in err
    return status == 1 and b"Fatal Internal Error in libarchive" in err
