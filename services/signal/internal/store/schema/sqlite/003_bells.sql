-- The last batches of bells, for the other processes that share the file.
CREATE TABLE conversation_signal_bell (
  id     INTEGER PRIMARY KEY,
  sender TEXT NOT NULL,
  batch  BLOB
) STRICT;
