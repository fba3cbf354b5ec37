// Package codec reads and writes version 1 of the JSON documents in which a
// session is stored: its transcript, totals and budget override. It also has those
// of a turn's result and a principal, which sessiond does not store itself, for
// programs that share a database with another implementation. It does no I/O.
//
// Every decoder promises that:
//
//   - an absent or null field takes its default, and an absent version is 1;
//   - a blank or null document is the empty value;
//   - a key that it does not know, at any level, is kept in [UnknownKeys] and
//     written back by the encoder, so an older program drops nothing that a
//     newer one stored;
//   - another version is refused with an [*UnknownVersionError], never guessed at.
//
// A transcript's messages pass through byte for byte and are not interpreted.
// [DecodeMessage] is a separate, typed view for agents that keep their messages
// in the version 1 form.
//
// Use the functions of this package rather than encoding/json on its types,
// which would lose the unknown keys.
package codec
