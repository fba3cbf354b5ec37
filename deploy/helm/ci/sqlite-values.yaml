# No database: one pod, with SQLite on a volume.
mode: all-in-one
sqlite:
  enabled: true
  size: 1Gi
gateway:
  # There is no other replica to send callers to.
  drain:
    delaySeconds: 0
