-- What the scripts for one bucket's webhooks share.
local bodies, created, due = KEYS[1], KEYS[2], KEYS[3]

