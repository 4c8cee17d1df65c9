# Cuts and alters captures at random. DAMAGED_FILES and DAMAGE_SEED make it longer, or different.

.PHONY: check-damage

check-damage: $(BUILD)/pdx $(BUILD)/ptsynth
	@PYTHONDONTWRITEBYTECODE=1 PDX_BUILD=$(abspath $(BUILD)) tests/run-scripts damage
