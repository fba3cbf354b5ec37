package records

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/libs/codec"
)

// protocol is the stored document that holds what a record needs beyond its
// frozen fields. Its keys are frozen too. The first six outlive an erase.
type protocol struct {
	Generation int64 `json:"generation,omitzero"`
	Fence      int64 `json:"stamp,omitzero"`
	Version    int64 `json:"version,omitzero"`
	// Rewrites rises whenever messages are dropped. While it stands, a seq names one message.
	Rewrites int64 `json:"rewrites,omitzero"`
	// LastPosition is the last that a value was given. Those up to ErasedPosition count as gone.
	LastPosition   int64 `json:"lastPosition,omitzero"`
	ErasedPosition int64 `json:"erasedPosition,omitzero"`

	HolderID  string    `json:"holderId,omitzero"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
	// These two count the stored messages, which are VIEW_ALL.
	MessageCount    int32     `json:"messageCount,omitzero"`
	TranscriptBytes int64     `json:"transcriptBytes,omitzero"`
	LastTurn        lastTurn  `json:"lastTurn,omitzero"`
	LostTurn        lostTurn  `json:"lostTurn,omitzero"`
	LastWrite       lastWrite `json:"lastWrite,omitzero"`
	Run             run       `json:"run,omitzero"`
	Journal         journal   `json:"journal,omitzero"`
	Base            base      `json:"base,omitzero"`
	Parent          parent    `json:"parent,omitzero"`
	Files           files     `json:"files,omitzero"`
	Title           string    `json:"title,omitzero"`
	Summary         summary   `json:"summary,omitzero"`
	// Summaries rises whenever the summary changes, and Removals whenever a value is removed.
	Summaries int64 `json:"summaries,omitzero"`
	Removals  int64 `json:"removals,omitzero"`
	// ValueBytes is the size of the values that workers have put.
	ValueBytes int64 `json:"valueBytes,omitzero"`
	// OverwrittenTurnID is as in Head.
	OverwrittenTurnID string `json:"overwrittenTurnId,omitzero"`
	// RewrittenAfterTurnID is as in SessionRecord.
	RewrittenAfterTurnID string `json:"rewrittenAfterTurnId,omitzero"`
	// These two are oldest first.
	RecentWrites    []receipt      `json:"recentWrites,omitzero"`
	UnclaimedWrites []timedReceipt `json:"unclaimedWrites,omitempty"`
	// ImportID stays when the import is complete, so that a repeat of its last call is harmless.
	ImportID  string            `json:"importId,omitzero"`
	Importing *unfinishedImport `json:"importing,omitzero"`

	// Unknown keeps what a newer replica stored, through a rolling upgrade.
	Unknown codec.UnknownKeys `json:",embed"`
}

// lastTurn is the small part of the last commit. The rest is a text.
type lastTurn struct {
	ID          string              `json:"id"`
	State       sessionv1.TurnState `json:"state"`
	Fence       int64               `json:"fence"`
	CommittedAt time.Time           `json:"committedAt"`
}

// unfinishedImport marks a record that must not be served.
type unfinishedImport struct {
	// Described says that the side fields have come, and with them the counts and times below.
	Described    bool      `json:"described,omitzero"`
	MessageCount int32     `json:"messageCount,omitzero"`
	ValueCount   int32     `json:"valueCount,omitzero"`
	UpdatedAt    time.Time `json:"updatedAt,omitzero"`
	StoredValues int32     `json:"storedValues,omitzero"`
	// ActiveAt is zero for a session that is active as it becomes complete.
	ActiveAt time.Time      `json:"activeAt,omitzero"`
	Contents check.Contents `json:"contents,omitzero"`
	File     arrivingFile   `json:"file,omitzero"`
	Fork     bool           `json:"fork,omitzero"`
}

func decodeProtocol(document string) (p protocol, err error) {
	if document == "" {
		return p, nil
	}
	if err := json.Unmarshal([]byte(document), &p); err != nil {
		return p, fmt.Errorf("decode the protocol's state: %w", err)
	}
	return p, nil
}

func (p protocol) encode() (string, error) {
	document, err := json.Marshal(p)
	return string(document), err
}
