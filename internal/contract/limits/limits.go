// Package limits holds the API's fixed limits. The others are flags.
package limits

import "time"

const (
	// TextBytes bounds an input, answer, message, event, state, system prompt or task description.
	// A record holds three such texts, and must fit in one MongoDB document.
	TextBytes = 4 << 20
	// NoteBytes bounds an error message, and names that are for display.
	NoteBytes = 64 << 10
	// RequestBytes bounds a public request, after decompression.
	RequestBytes = 16 << 20
	// InnerMessageBytes bounds a message between the gateway and a service, which may wrap a whole request.
	InnerMessageBytes = 2 * RequestBytes
	// ItemsPerRequest bounds the messages or events of one request.
	ItemsPerRequest = 20_000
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
