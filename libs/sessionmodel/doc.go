// Package sessionmodel holds the values that describe a durable agent session.
// It does no I/O and knows no wire or storage format.
//
// It promises that:
//
//   - a [Message] is never parsed and rewritten, so it keeps its exact bytes;
//   - a [SessionTranscript] never changes, may be shared between goroutines,
//     and grows at the cost of what is appended, however long it is;
//   - replacing the transcript of a [SessionRecord] keeps its side fields;
//   - counts saturate rather than wrap, and costs add up exactly;
//   - ids of different things have different types, and compare exactly.
//
// A turn opens a [TranscriptBuffer] on the record's transcript, counts what it
// spends with a [BudgetTracker], and commits [TranscriptBuffer.Changes].
//
// The errors of [ValidateID] and [Message.Validate] are predicates, such as
// "is empty", to be printed after the name of the field that was checked.
package sessionmodel
