# Builds pdx for arm64, and compares what it does under qemu with the native one.

ARM64_ROOT = $(abspath $(BUILD))/arm64/root
# Debian's cross gcc cannot be installed beside gcc-multilib, which the peers need.
ARM64_CC = clang --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT) \
	--gcc-toolchain=$(ARM64_ROOT)/usr

.PHONY: check-arm64

check-arm64: $(BUILD)/pdx
	@packaging/install-packages cross
	@tests/cross/root/make-root $(ARM64_ROOT)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/arm64 CC='$(ARM64_CC)' CFLAGS=-O1 \
		LDFLAGS=-fuse-ld=lld WERROR=-Werror $(BUILD)/arm64/pdx
	@PDX_BUILD=$(abspath $(BUILD)) tests/run-scripts cross
