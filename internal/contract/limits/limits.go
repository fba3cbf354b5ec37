// Package limits holds the API's fixed limits. The others are flags.
package limits

import "time"

const (
	// TextBytes bounds an input, answer, event, value, state, system prompt or task description.
	// A record holds three such texts, and must fit in one MongoDB document.
	TextBytes = 4 << 20
	// MessageBytes bounds a message or a step's result, which may hold a photo as base64.
	// One must fit in a MongoDB document, and in a request.
	MessageBytes = 12 << 20
	// NoteBytes bounds an error message, and names that are for display.
	NoteBytes = 64 << 10
	// RequestBytes bounds a public request, after decompression.
	RequestBytes = 16 << 20
	// InnerMessageBytes bounds a message between the gateway and a service, which may wrap a whole request.
	InnerMessageBytes = 2 * RequestBytes
	// ItemsPerRequest bounds the messages or events of one request.
	ItemsPerRequest = 20_000
	// ValuesPerRequest bounds the fields and list items of one request, at every depth.
	ValuesPerRequest = 10 * ItemsPerRequest
	// TurnsPerImport bounds the turns of one call of an import, since each takes a write of its own.
	TurnsPerImport = 100
	// TurnsPerEmit bounds the turns of one WorkerService.Emit, and CallsPerBatch the calls of one Batch.
	TurnsPerEmit  = 1000
	CallsPerBatch = 256
	// ClaimsPerWorker bounds each list of a heartbeat.
	ClaimsPerWorker = 100_000
	// Labels bounds the labels of a record.
	Labels = 64
	// Attempts bounds a turn's maxAttempts.
	Attempts = 1000
	// PageSize bounds the items of a page.
	PageSize = 1000
	// DefaultPageSize is for listings that ask for no size.
	DefaultPageSize = 100
)

// The limits of a chain.
const (
	// Steps bounds a journal's steps and waits, and JournalBytes their results.
	Steps        = 10_000
	JournalBytes = 64 << 20
	// Waits bounds those of one suspension. QuestionBytes bounds their questions and inputs together, and each has an equal
	// share of AnswerBytes. With the turn's input, answer and partial, they must fit in one MongoDB document.
	Waits         = 100
	QuestionBytes = 1 << 20
	AnswerBytes   = 2 << 20
	// GrantBytes bounds an answer that is remembered, which must fit any wait's share.
	GrantBytes = 16 << 10
	// Depth bounds the ancestors of a sub-agent's session.
	Depth = 8
	// EarlierAttempts is how many of its attempts a turn lists.
	EarlierAttempts = 10
	// Ahead bounds how far in the future a time or a timeout may lie.
	Ahead = 5 * 366 * 24 * time.Hour
	// TakenTurns bounds the steering turns that one attempt reserves, and TakenBytes their input.
	TakenTurns = 100
	TakenBytes = 1 << 20
	// PartialEvents bounds the events of a turn's partial, whose size TextBytes bounds.
	PartialEvents = 100_000
	// UnfinishedTurns bounds those that a handler is told of.
	UnfinishedTurns = 20
	// DurableAttempts is the default maxAttempts for a durable handler.
	DurableAttempts = 3
)

// The limits of a conversation.
const (
	TitleBytes = 1 << 10
	// SummaryMessages and SummaryBytes bound what stands for the compacted messages.
	SummaryMessages = 1000
	SummaryBytes    = RequestBytes
	// KeyBytes bounds a value's key, and KeysPerWrite how many one write names.
	KeyBytes     = 1 << 10
	KeysPerWrite = 1000
	FileBytes    = 32 << 20
	// FileChunkBytes is the size of the pieces in which a file travels and is stored. It is part of the stored format.
	FileChunkBytes = 256 << 10
)

// ValueBytes is what a value counts towards its session's limit. It is more than its size, so that the limit bounds their number too.
func ValueBytes(key string, size int64) int64 { return int64(len(key)) + size + 64 }

// A claim's lease, and how long a call may park.
const (
	MinLease     = time.Second
	DefaultLease = 30 * time.Second
	MaxLease     = 10 * time.Minute
	MaxWait      = 10 * time.Minute
)

// How long a token from CreateEventsToken lasts.
const (
	DefaultEventsTokenTTL = 10 * time.Minute
	MaxEventsTokenTTL     = time.Hour
)

// How long a token from CreateUserToken lasts.
const (
	DefaultUserTokenTTL = time.Hour
	MaxUserTokenTTL     = 24 * time.Hour
)
