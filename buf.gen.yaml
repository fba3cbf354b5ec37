version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: aimon.example/sessiond.git/gen
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-connect-go]
    out: gen
    opt: [paths=source_relative, package_suffix]
