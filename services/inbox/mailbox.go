package inbox

import (
	"time"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// An edit applies one request to a mailbox as it was loaded. Its rules
// report whether they changed anything, and so whether it must be saved.
type edit struct {
	store.Change
	now time.Time
	// present holds those of the request's turn ids that are in the mailbox.
	present map[string]bool
}

func newEdit(sessionKey string, loaded store.Snapshot) *edit {
	e := &edit{now: loaded.Now, present: make(map[string]bool, len(loaded.Present))}
	e.SessionKey, e.Mailbox, e.Expected = sessionKey, loaded.Mailbox, loaded.Mailbox.Revision
	for _, turnID := range loaded.Present {
		e.present[turnID] = true
	}
	return e
}

func (e *edit) deliver(generation int64, agentKey string, items []store.Item) bool {
	if generation < e.Generation {
		return false
	}
	supersedes := generation > e.Generation && e.Expected != 0
	if generation > e.Generation {
		e.startGeneration(generation)
	}
	if e.AgentKey == "" {
		e.AgentKey = agentKey
	}
	for _, item := range items {
		if !e.present[item.TurnID] {
			e.present[item.TurnID] = true
			e.Add = append(e.Add, item)
		}
	}
	if e.ItemCount == 0 && len(e.Add) > 0 {
		e.ReadyAt = later(e.now, e.HiddenUntil)
	}
	e.ItemCount += len(e.Add)
	return supersedes || len(e.Add) > 0
}

func (e *edit) ack() bool {
	for turnID := range e.present {
		e.Remove = append(e.Remove, turnID)
	}
	e.ItemCount -= len(e.Remove)
	return len(e.Remove) > 0
}

// purge moves on to the next generation, so a Deliver that was in flight is ignored.
func (e *edit) purge(generation int64) bool {
	if generation < e.Generation {
		return false
	}
	e.startGeneration(generation + 1)
	e.Clear = true // Items that another implementation left are not in the count.
	return true
}

// startGeneration keeps the hold, because fences go on rising across generations.
func (e *edit) startGeneration(generation int64) {
	e.Clear = e.ItemCount > 0
	e.Generation, e.AgentKey, e.ItemCount = generation, "", 0
	clear(e.present)
}

func (e *edit) hold(fence int64, ttl time.Duration) bool {
	// A renewal that its own release has overtaken would hide a session that nobody has.
	if fence < e.Fence || (fence == e.Fence && e.Released) {
		return false
	}
	e.Fence, e.Released = fence, false
	e.hideUntil(e.now.Add(ttl))
	return true
}

func (e *edit) letGo(fence int64) bool {
	repeated := fence == e.Fence && e.Released && !e.HiddenUntil.After(e.now)
	if fence < e.Fence || repeated {
		return false
	}
	e.Fence, e.Released = fence, true
	e.hideUntil(e.now)
	return true
}

// hideUntil also puts the session behind all those that are ready before then.
func (e *edit) hideUntil(until time.Time) { e.HiddenUntil, e.ReadyAt = until, until }

func (e *edit) ready() bool { return e.ItemCount > 0 && !e.ReadyAt.After(e.now) }

// seal returns what to save. The mailbox waits for a worker or for expiry, never both.
func (e *edit) seal(keepEmpty time.Duration) store.Change {
	if e.ItemCount > 0 {
		e.ExpiresAt = time.Time{}
	} else {
		e.ReadyAt, e.ExpiresAt = time.Time{}, later(e.now, e.HiddenUntil).Add(keepEmpty)
	}
	if e.Expected == 0 {
		e.Revision = cas.NewRevision()
	}
	e.Revision++
	return e.Change
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
