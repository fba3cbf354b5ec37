package backend

import (
	"bytes"
	"sync"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
)

// A mongoMonitor counts what the driver tells only as events.
type mongoMonitor struct {
	poolSize         int
	inUse, failovers atomic.Int64

	mu       sync.Mutex
	election bson.ObjectID
}

func (m *mongoMonitor) poolChanged(e *event.PoolEvent) {
	switch e.Type {
	case event.ConnectionCheckedOut:
		m.inUse.Add(1)
	case event.ConnectionCheckedIn:
		m.inUse.Add(-1)
	}
}

// Election ids rise, so a deposed primary that has not yet heard of it is not counted.
func (m *mongoMonitor) serverChanged(e *event.ServerDescriptionChangedEvent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if election := e.NewDescription.ElectionID; bytes.Compare(election[:], m.election[:]) > 0 {
		if !m.election.IsZero() {
			m.failovers.Add(1)
		}
		m.election = election
	}
}

// Failovers returns how many elections this client has seen. Behind a mongos it sees none.
func (m *Mongo) Failovers() int64 { return m.monitor.failovers.Load() }

func (m *Mongo) connections() (inUse, limit int) {
	return int(m.monitor.inUse.Load()), m.monitor.poolSize
}
