package store

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Kind is the stored name of what a chunk holds.
type Kind string

// A chunk of KindPacked holds any number of DATA events, and one of another kind holds one event.
const (
	KindTurnStarted Kind = "TURN_STARTED"
	KindPacked      Kind = "EVENTS"
	KindTurnResult  Kind = "TURN_RESULT"
	KindEvict       Kind = "EVICT"
	// KindData is how format 1 stored a DATA event.
	KindData Kind = "EVENT"
)

// A Chunk is the events with First <= seq <= Last, which are of one run. Only the tail ever changes.
type Chunk struct {
	First, Last int64
	Generation  int64
	Kind        Kind
	TurnID      string
	Attempt     int32
	// Offset is the sum of Size over all the chunks that the stream has had before this one.
	Offset, Size int64
	// Releases marks an event that starts the retention of those before it.
	Releases  bool
	CreatedAt time.Time
	Body      []byte
}

// Pack returns the Body of a chunk of KindPacked: each event's length as a varint and then its text, newest first.
//
// So a store adds events by putting their Body in front. In PostgreSQL that is
// next to the head's counters, and the log gets only the bytes that differ.
func Pack(events []string) []byte {
	size := 0
	for _, text := range events {
		size += protowire.SizeBytes(len(text))
	}
	body := make([]byte, 0, size)
	for _, text := range slices.Backward(events) {
		body = append(binary.AppendUvarint(body, uint64(len(text))), text...)
	}
	return body
}

// Bodies returns the body of each event from a seq in the chunk to its end.
func (c Chunk) Bodies(from int64) ([][]byte, error) {
	if c.Kind != KindPacked {
		return [][]byte{c.Body}, nil
	}
	bodies, rest := make([][]byte, c.Last-from+1), c.Body
	for i := range slices.Backward(bodies) {
		body, size := protowire.ConsumeBytes(rest)
		if size < 0 {
			return nil, fmt.Errorf("the chunk of events %d to %d is cut short", c.First, c.Last)
		}
		bodies[i], rest = body, rest[size:]
	}
	return bodies, nil
}

// EmptyAfter returns the tail that follows a chunk of the same run.
func (c Chunk) EmptyAfter() Chunk {
	c.First, c.Offset, c.Size, c.Body = c.Last+1, c.Offset+c.Size, 0, nil
	return c
}
