// Package workers knows the workers that are attached to this gateway. It passes each the
// hints about its own sessions, and offers them the sessions that need a worker.
package workers

import (
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// Past this many unsent hints, a worker gets them afresh from the databases.
const maxUnsentHints = 10_000

// A Pool holds the attachments of one gateway.
type Pool struct {
	// fullFor is how long a worker that has said it is full counts as such.
	fullFor time.Duration

	mu       sync.Mutex
	byWorker map[string]*Attachment
	// takers has a queue for each agent. The front one gets the next offer, and goes to the back.
	takers map[string]*list.List
}

// NewPool returns an empty Pool. Workers send a heartbeat at least as often as the interval.
func NewPool(heartbeatInterval time.Duration) *Pool {
	return &Pool{fullFor: heartbeatInterval, byWorker: map[string]*Attachment{}, takers: map[string]*list.List{}}
}

// An Attachment is a worker's stream, or a ClaimNext that is waiting.
type Attachment struct {
	pool                *Pool
	workerKey, agentKey string
	ready               chan struct{}

	// These are guarded by pool.mu.
	place     *list.Element
	fullUntil time.Time
	news      News
}

// News is what an attachment has to pass on.
type News struct {
	Hints []*sessionv1.Hint
	// Interrupted has the keys of sessions whose running turns may be asked to stop.
	Interrupted []string
	// Missed means that hints may have been lost.
	Missed bool
	// Offers counts the sessions that the worker is asked to claim.
	Offers int32
	// Expired means that the worker's lease has run out.
	Expired bool
	// Replaced means that a later attachment gets the worker's news. The worker may still be reading this one, so it must end.
	Replaced bool
}

// Attach takes the place of the worker's earlier attachment. Without a worker key it gets no hints, and without an agent key no offers.
func (p *Pool) Attach(workerKey, agentKey string) *Attachment {
	a := &Attachment{pool: p, workerKey: workerKey, agentKey: agentKey, ready: make(chan struct{}, 1)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if workerKey != "" {
		if earlier := p.byWorker[workerKey]; earlier != nil {
			earlier.stopTaking()
			earlier.news.Replaced = true
			earlier.wake()
		}
		p.byWorker[workerKey] = a
	}
	if agentKey != "" {
		if p.takers[agentKey] == nil {
			p.takers[agentKey] = list.New()
		}
		a.place = p.takers[agentKey].PushBack(a)
	}
	return a
}

// Ready yields when there may be news.
func (a *Attachment) Ready() <-chan struct{} { return a.ready }

// Take returns the news since the last call.
func (a *Attachment) Take() (news News) {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	news, a.news = a.news, News{}
	return news
}

// Close passes on the offers that were not taken.
func (a *Attachment) Close() {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	if a.pool.byWorker[a.workerKey] == a {
		delete(a.pool.byWorker, a.workerKey)
	}
	a.stopTaking()
	a.pool.offer(a.agentKey, a.news.Offers, true)
}

func (a *Attachment) wake() {
	select {
	case a.ready <- struct{}{}:
	default:
	}
}

// Hear takes the bells of all gateways.
func (p *Pool) Hear(bells []*signalv1.Bell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, bell := range bells {
		a := p.byWorker[bell.GetWorkerKey()]
		switch kind := bell.GetKind(); {
		case kind == bellkind.WorkReady:
			p.offer(bell.GetKey(), 1, true)
		case kind == bellkind.WorkerFull:
			if a != nil {
				a.fullUntil = time.Now().Add(p.fullFor)
			}
			// The worker may be sitting on an offer.
			p.offer(bell.GetKey(), 1, false)
		case a != nil:
			a.hear(bell)
		}
	}
}

func (a *Attachment) hear(bell *signalv1.Bell) {
	defer a.wake()
	hint := &sessionv1.Hint{ClaimId: bell.GetClaimId()}
	_, hint.SessionId = keys.Split(bell.GetKey())
	switch kind := bell.GetKind(); {
	case kind == bellkind.Released && bell.GetClaimId() == 0:
		a.news.Expired = true
		a.stopTaking()
		return
	case len(a.news.Hints)+len(a.news.Interrupted) >= maxUnsentHints:
		a.news.Missed = true
		return
	case kind == bellkind.Interrupt:
		a.news.Interrupted = append(a.news.Interrupted, bell.GetKey())
		return
	case kind == bellkind.Released:
		hint.Kind = sessionv1.HintKind_HINT_KIND_LOST
	case kind == bellkind.Yield:
		hint.Kind = sessionv1.HintKind_HINT_KIND_YIELD
	default:
		hint.Kind = sessionv1.HintKind_HINT_KIND_INPUT_WAITING
	}
	a.news.Hints = append(a.news.Hints, hint)
}

// Each worker that has missed bells reads all its sessions, so they do that one after another.
const missedPause = 2 * time.Millisecond

// Missed has every worker get its hints afresh.
func (p *Pool) Missed(ctx context.Context) {
	p.mu.Lock()
	attached := slices.Collect(maps.Values(p.byWorker))
	p.mu.Unlock()
	for _, a := range attached {
		p.mu.Lock()
		a.news.Missed = true
		p.mu.Unlock()
		if a.wake(); ctx.Err() == nil {
			time.Sleep(missedPause)
		}
	}
}
