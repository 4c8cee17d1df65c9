# export.py replays a real run, which qemu logs with this plugin.
check-peers: $(BUILD)/execlog.so
