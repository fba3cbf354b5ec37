package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// A ValueFilter narrows a listing of values. The zero value lists all, in the byte order of their keys.
type ValueFilter struct {
	Prefix string
	// After selects the keys that come after this one, in the order of the listing.
	After   string
	Reverse bool
	// PageSize is how many values one call fetches. The default is 1,000.
	PageSize int32
}

// compare orders keys as the listing does.
func (f ValueFilter) compare(a, b string) int {
	if f.Reverse {
		a, b = b, a
	}
	return strings.Compare(a, b)
}

func (f ValueFilter) selects(key string) bool {
	return strings.HasPrefix(key, f.Prefix) && (f.After == "" || f.compare(key, f.After) > 0)
}

// ListValues yields the values that a session's workers have stored. An error ends the sequence.
func (c *Client) ListValues(ctx context.Context, sessionID string, filter ValueFilter) iter.Seq2[*Value, error] {
	return listValues(sessionID, filter, func(request *sessionv1.ListValuesRequest) (*sessionv1.ListValuesResponse, error) {
		return call(ctx, c, c.records.ListValues, request)
	})
}

func listValues(sessionID string, filter ValueFilter, send func(*sessionv1.ListValuesRequest) (*sessionv1.ListValuesResponse, error)) iter.Seq2[*Value, error] {
	return paged(func(lastKey string) ([]*Value, string, error) {
		reply, err := send(&sessionv1.ListValuesRequest{
			SessionId: sessionID, Prefix: filter.Prefix, After: cmp.Or(lastKey, filter.After), Reverse: filter.Reverse, PageSize: filter.PageSize,
		})
		values := reply.GetValues()
		if !reply.GetMore() || len(values) == 0 {
			return values, "", err
		}
		return values, values[len(values)-1].GetKey(), err
	})
}

// pendingValues is what a turn has set and removed, until its commit.
type pendingValues struct {
	mu    sync.Mutex
	byKey map[string][]byte // nil for a removed key
}

func (p *pendingValues) set(key string, value []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byKey == nil {
		p.byKey = map[string][]byte{}
	}
	p.byKey[key] = value
}

func (p *pendingValues) forget(keys []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range keys {
		delete(p.byKey, key)
	}
}

func (p *pendingValues) get(key string) (value []byte, pending bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	value, pending = p.byKey[key]
	return value, pending
}

func (p *pendingValues) has(key string) bool {
	_, pending := p.get(key)
	return pending
}

func (p *pendingValues) snapshot() map[string][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.byKey)
}

func (p *pendingValues) changes() (values map[string][]byte, removed []string) {
	values = p.snapshot()
	for key, value := range values {
		if value == nil {
			delete(values, key)
			removed = append(removed, key)
		}
	}
	return values, removed
}

var (
	errSetInStep = errors.New("a step's function cannot set or remove a value, since a later run does not call it: do that in the handler")
	errPutInStep = errors.New("a step's function cannot put a key that the handler has set or removed, since a later run would undo that")
)

// SetValue keeps up to 4 MiB under a key of 1 to 1,024 bytes, to be stored with the commit, which takes 1,000 keys.
// For a durable handler it is the commit with which the chain succeeds, so each run reads the same values.
// It fails inside a step, which a later run does not call: return the value from the step, and then set it.
func (t *RunningTurn) SetValue(ctx context.Context, key string, value []byte) error {
	return t.changeValue(ctx, key, append([]byte{}, value...))
}

// RemoveValue is [RunningTurn.SetValue] for removing a key. One that does not exist is no error.
func (t *RunningTurn) RemoveValue(ctx context.Context, key string) error {
	return t.changeValue(ctx, key, nil)
}

func (t *RunningTurn) changeValue(ctx context.Context, key string, value []byte) error {
	if err := context.Cause(t.active); err != nil {
		return err
	}
	if stepOf(ctx).belongsTo(t) {
		return errSetInStep
	}
	t.values.set(key, value)
	return nil
}

// PutValues stores and removes values at once, all or none, in place of what the turn has set for those keys. Inside a
// step such a key is refused. They then stay, whatever becomes of the turn, and no replay undoes them.
func (t *RunningTurn) PutValues(ctx context.Context, values map[string][]byte, remove ...string) error {
	keys := append(slices.Collect(maps.Keys(values)), remove...)
	if stepOf(ctx).belongsTo(t) && slices.ContainsFunc(keys, t.values.has) {
		return errPutInStep
	}
	c := t.session.worker.client
	_, err := t.writeSideField(ctx, func(ctx context.Context, base *SessionRecord) (recordReply, error) {
		reply, err := persistInTurn(ctx, t.session, c.holders.PutValues, &sessionv1.PutValuesRequest{
			Claim: t.session.claim, Values: values, Remove: remove, IfVersion: new(base.GetVersion()), WriteId: rand.Text(),
		})
		if err == nil { // before the write ends, which the commit waits for
			t.values.forget(keys)
		}
		return reply, err
	})
	return err
}

// GetValue returns a key's value, as the turn has left it.
func (t *RunningTurn) GetValue(ctx context.Context, key string) (value []byte, found bool, _ error) {
	if key == "" {
		return nil, false, refusal(fault.InvalidField, "the key is empty")
	}
	if value, pending := t.values.get(key); pending {
		return bytes.Clone(value), value != nil, nil
	}
	for first, err := range t.storedValues(ctx, ValueFilter{Prefix: key, PageSize: 1}) {
		if err != nil {
			return nil, false, err
		} else if first.GetKey() != key {
			break
		}
		return first.GetValue(), true, nil
	}
	return nil, false, nil
}

// ListValues is [Client.ListValues] with the changes that the turn has made when the loop begins.
func (t *RunningTurn) ListValues(ctx context.Context, filter ValueFilter) iter.Seq2[*Value, error] {
	return func(yield func(*Value, error) bool) {
		pending := t.values.snapshot()
		var own []*Value
		for _, key := range slices.SortedFunc(maps.Keys(pending), filter.compare) {
			if pending[key] != nil && filter.selects(key) {
				own = append(own, &Value{Key: key, Value: bytes.Clone(pending[key])})
			}
		}
		for stored, err := range t.storedValues(ctx, filter) {
			if err != nil {
				yield(nil, err)
				return
			}
			for ; len(own) > 0 && filter.compare(own[0].GetKey(), stored.GetKey()) <= 0; own = own[1:] {
				if !yield(own[0], nil) {
					return
				}
			}
			if _, changed := pending[stored.GetKey()]; !changed && !yield(stored, nil) {
				return
			}
		}
		for len(own) > 0 && yield(own[0], nil) {
			own = own[1:]
		}
	}
}

func (t *RunningTurn) storedValues(ctx context.Context, filter ValueFilter) iter.Seq2[*Value, error] {
	return listValues(t.SessionID, filter, func(request *sessionv1.ListValuesRequest) (*sessionv1.ListValuesResponse, error) {
		return persistWhileActive(ctx, t, t.session.worker.client.records.ListValues, request)
	})
}
