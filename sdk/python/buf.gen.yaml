# Run by `make generate`, which puts the plugins on PATH.
version: v2
clean: true
inputs:
  - directory: ../../proto
    paths:
      - ../../proto/aimon/session/v1
  - directory: proto
plugins:
  - local: protoc-gen-py
    out: src/sessiond/_gen
  - local: protoc-gen-connectrpc
    out: src/sessiond/_gen
    opt: io=async
