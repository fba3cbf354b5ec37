# One Deployment that runs everything. The events have a database of their own.
mode: all-in-one
gateway:
  replicas: 3
signal:
  store:
    secretName: signal-store
