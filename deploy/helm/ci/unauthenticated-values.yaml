# No tokens, so only the network policy keeps callers out.
mode: all-in-one
sqlite:
  enabled: true
auth:
  enabled: false
gateway:
  networkPolicy:
    publicFrom:
      - podSelector: {}
