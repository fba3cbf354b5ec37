# Seven Deployments on one database, with API keys. These are the defaults.
mode: split
auth:
  keys:
    secretName: sessiond-keys
defaults:
  store:
    secretName: sessiond-store
