package stream

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

// publishWorkers is enough for the loads and saves of one call to fill a batch.
const publishWorkers = 64

// Publish stores the events that are new, and returns the refusal of each publication, or nil.
// If the store fails for some, they are refused, and the error is the cause. If it fails for all, there is only the error.
//
// It first offers the whole set to the store's Append, which needs no load. What that
// does not take goes through head.publish, which is the rule, and which Append must agree with.
func (s *Streams) Publish(ctx context.Context, publications []*signalv1.Publication) ([]*signalv1.Refusal, error) {
	left, appendErr := s.append(ctx, publications)
	// Only a lone publication is appended without a number, so those of a set can be tried again, each by itself.
	if appendErr != nil && (len(publications) == 1 || ctx.Err() != nil) {
		return nil, appendErr
	}
	refusals := make([]*signalv1.Refusal, len(publications))
	var failed atomic.Int64
	var workers errgroup.Group
	workers.SetLimit(publishWorkers)
	for key, positions := range left {
		workers.Go(func() error {
			err := s.update(ctx, key, func(h *head) error {
				for _, i := range positions {
					refusals[i] = h.publish(publications[i], s.limits.chunkSize())
				}
				return nil
			})
			if err != nil {
				failed.Add(int64(len(positions)))
				for _, i := range positions {
					refusals[i] = refuse(fault.StoreUnavailable, "the signal service cannot store this session's events: its log has the cause")
				}
			}
			return err
		})
	}
	err := workers.Wait()
	if err != nil && int(failed.Load()) == len(publications) {
		return nil, err
	}
	return refusals, cmp.Or(err, appendErr)
}

// append returns the positions of the publications that are left to do, in order, by session. After an error, that is all of them.
func (s *Streams) append(ctx context.Context, publications []*signalv1.Publication) (map[string][]int, error) {
	bySession := make(map[string][]int, len(publications))
	additions := make([]store.Addition, 0, len(publications))
	for i, p := range publications {
		key, events := p.GetSessionKey(), p.GetEvents()
		bySession[key] = append(bySession[key], i)
		count, bytes := leading(events, s.limits.chunkSize())
		size, number := sizeOf(count, bytes), int64(store.Unnumbered)
		if p.Seq != nil {
			number = p.GetSeq()
		}
		fitsTail := count > 0 && count == len(events) && size <= s.limits.chunkSize()
		if fitsTail && len(bySession[key]) == 1 && p.GetRunKey() != 0 && (p.Seq != nil || len(publications) == 1) {
			additions = append(additions, store.Addition{
				SessionKey: key, RunKey: int64(p.GetRunKey()), Number: number, Count: int64(count), Size: size, Body: store.Pack(events),
			})
		}
	}
	if len(additions) == 0 {
		return bySession, nil
	}
	made, err := s.store.Append(ctx, additions, store.AppendLimits{KeptSize: s.limits.MaxBytes, TailSize: s.limits.chunkSize()})
	if err != nil {
		return bySession, err
	}
	for i, addition := range additions {
		if key := addition.SessionKey; made[i] {
			if bySession[key] = bySession[key][1:]; len(bySession[key]) == 0 {
				delete(bySession, key)
			}
		}
	}
	return bySession, nil
}

// leading measures the first events that fit in a chunk of that size. The very first always counts.
func leading(events []string, chunkSize int64) (count, bytes int) {
	for _, text := range events {
		if count > 0 && sizeOf(count+1, bytes+len(text)) > chunkSize {
			break
		}
		count, bytes = count+1, bytes+len(text)
	}
	return count, bytes
}

func (h *head) publish(p *signalv1.Publication, chunkSize int64) *signalv1.Refusal {
	// Only the newest run's numbering is known, so the events of any other count as not stored.
	if p.GetRunKey() == 0 || p.GetRunKey() != h.Run.Key {
		return notRunning()
	}
	counted := h.Run
	fresh, gap := counted.admit(p)
	if !counted.takesEvents() && len(fresh) > 0 {
		return notRunning()
	}
	if gap != nil {
		return gap
	}
	for h.Run = counted; len(fresh) > 0; {
		count, bytes := leading(fresh, chunkSize)
		chunk := h.data
		chunk.Body, fresh = store.Pack(fresh[:count]), fresh[count:]
		h.add(chunk, count, bytes)
	}
	return nil
}

// admit returns the publication's events that are not stored, and counts them as stored unless they leave a gap.
//
// Events without a seq take no number. If they did, repeating such a call
// would shift the count, and later events would be skipped as repeats.
func (r *run) admit(p *signalv1.Publication) (fresh []string, gap *signalv1.Refusal) {
	events, seq := p.GetEvents(), p.GetSeq()
	if p.Seq == nil || len(events) == 0 {
		return events, nil
	}
	if r.Next == 0 {
		if seq > 1 {
			return events, refuse(fault.SeqGap, "seq is %d, but an attempt's first is 0 or 1", seq)
		}
		r.Base, r.Next = seq, seq
	}
	if seq < r.Base || seq > r.Next {
		return events, refuse(fault.SeqGap, "seq is %d, but this attempt counts from %d and its next is %d", seq, r.Base, r.Next)
	}
	fresh = events[min(r.Next-seq, int64(len(events))):]
	r.Next += int64(len(fresh))
	return fresh, nil
}

func notRunning() *signalv1.Refusal {
	return refuse(fault.TurnNotRunning, "this attempt at the turn is not running")
}

func refuse(reason fault.Reason, format string, args ...any) *signalv1.Refusal {
	return &signalv1.Refusal{Reason: reason.Name, Message: fmt.Sprintf(format, args...)}
}
