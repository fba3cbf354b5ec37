package protocol

import (
	"cmp"
	"context"
	"encoding/binary"
	"strconv"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// An Emission is events for the turn that is running under a claim.
type Emission struct {
	Claim  Claim
	TurnID string
	Events []string
	Seq    *int64
}

// runKey names one attempt, since a claim starts a turn at most once. It rests on the holder id, so only that claim's worker can show it.
func runKey(c Claim, turnID string) uint64 {
	return binary.BigEndian.Uint64(digest(c.HolderID, strconv.FormatInt(c.Fence, 10), strconv.FormatInt(c.Generation, 10), c.Agent, turnID)) | 1
}

func streamRun(head *idempotencyv1.Head) *signalv1.Run {
	run := head.GetRunning()
	return &signalv1.Run{Generation: head.GetGeneration(), TurnId: run.GetTurnId(), Attempt: run.GetAttempt(), Number: run.GetNumber()}
}

// openRun adds the running turn's TURN_STARTED, after the results of the turns before it.
func (p *Protocol) openRun(ctx context.Context, c Claim, view *idempotencyv1.View) error {
	head := view.GetHead()
	req := &signalv1.OpenRunRequest{
		SessionKey: c.SessionKey, Run: streamRun(head), RunKey: runKey(c, head.GetRunning().GetTurnId()), AfterEnding: lastNumber(head.GetUnsettled()),
	}
	res, err := p.signals.OpenRun(ctx, req)
	if behind := res.GetBehind(); behind != nil {
		if err = p.publishEach(ctx, c.SessionKey, view, behind.GetLastEnding()); err == nil {
			req.AfterEnding = 0
			_, err = p.signals.OpenRun(ctx, req)
		}
	}
	// The turn's first event or its result usually follows, and then one read brings both.
	p.bells.RingSoon(&signalv1.Bell{Kind: bellkind.Event, Key: c.SessionKey})
	return err
}

// Emit stores the events of many turns, and returns the refusals by position. The stream's open run is the only
// fence: recovery and settling close it, so events cannot land after the result or in a later attempt.
func (p *Protocol) Emit(ctx context.Context, emissions []Emission) (map[int]error, error) {
	bells := make([]*signalv1.Bell, len(emissions))
	for i, e := range emissions {
		bells[i] = &signalv1.Bell{Kind: bellkind.Event, Key: e.Claim.SessionKey}
	}
	defer p.bells.Ring(bells...)
	return p.storeEvents(ctx, emissions)
}

// storeLastEvents precedes a commit, whose bell is also theirs. It fails only if they may yet be stored: the commit finds
// out whether the turn is still running, and a stream that has lost earlier events must not cost the turn its result.
func (p *Protocol) storeLastEvents(ctx context.Context, e Emission) error {
	if len(e.Events) == 0 {
		return nil
	}
	refusals, err := p.storeEvents(ctx, []Emission{e})
	if err = cmp.Or(err, refusals[0]); fault.SeqGap.Is(err) || fault.TurnNotRunning.Is(err) || fault.LeaseLost.Is(err) {
		return nil
	}
	return err
}

func (p *Protocol) storeEvents(ctx context.Context, emissions []Emission) (map[int]error, error) {
	refusals, err := p.publish(ctx, emissions)
	if err != nil {
		return nil, err
	}
	for i, e := range emissions {
		if fault.TurnNotRunning.Is(refusals[i]) || len(e.Events) == 0 {
			if refusals[i] = p.reopenAndPublish(ctx, e); refusals[i] == nil {
				delete(refusals, i)
			}
		}
	}
	return refusals, nil
}

func (p *Protocol) publish(ctx context.Context, emissions []Emission) (map[int]error, error) {
	req := new(signalv1.PublishRequest)
	for _, e := range emissions {
		req.Publications = append(req.Publications, &signalv1.Publication{
			SessionKey: e.Claim.SessionKey, RunKey: runKey(e.Claim, e.TurnID), Events: e.Events, Seq: e.Seq,
		})
	}
	res, err := p.signals.Publish(ctx, req)
	refusals := map[int]error{}
	for i, refusal := range res.GetRefusals() {
		switch refusal.GetReason() {
		case fault.SeqGap.Name:
			refusals[int(i)] = fault.SeqGap.Errorf("%s", refusal.GetMessage())
		case fault.StoreUnavailable.Name:
			refusals[int(i)] = fault.StoreUnavailable.Errorf("%s", refusal.GetMessage())
		default:
			refusals[int(i)] = errNotRunning(emissions[i].TurnID)
		}
	}
	return refusals, err
}

// reopenAndPublish finds out why the stream does not know a run. If the turn is running after all, the stream has lost its start.
func (p *Protocol) reopenAndPublish(ctx context.Context, e Emission) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := p.checkClaim(ctx, e.Claim); err != nil {
		return err
	}
	view, err := p.ledgerView(ctx, e.Claim.SessionKey, "")
	if !isRunning(view.GetHead(), e.TurnID, e.Claim) {
		return cmp.Or(err, errNotRunning(e.TurnID))
	}
	if err := p.openRun(ctx, e.Claim, view); err != nil {
		return err
	}
	refusals, err := p.publish(ctx, []Emission{e})
	return cmp.Or(err, refusals[0])
}
