package protocol

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// Started is a turn that is running under a claim.
type Started struct {
	Turn *sessionv1.Turn
	Run  Run
	// Version is the record's, from just before the start.
	Version int64
	// Again means that an earlier call started it.
	Again bool
	// JournalNext is where Turn.Journal goes on, or 0.
	JournalNext int64
}

// A Handler is what a worker says of the code that is to run a turn.
type Handler struct {
	Durable bool
	// MaxWallClock is that of the worker's default budget.
	MaxWallClock *durationpb.Duration
}

// in lets a session's budget override take the place of the worker's default.
func (h Handler) in(record *recordsv1.Head) *idempotencyv1.Handler {
	if override := record.GetRecord().GetBudgetOverride(); override != nil {
		h.MaxWallClock = override.GetMaxWallClock()
	}
	return &idempotencyv1.Handler{Durable: h.Durable, MaxWallClock: h.MaxWallClock}
}

// A Run is what was read when a turn was handed to its worker, and what its commit would otherwise read again.
type Run struct {
	TurnID string
	// LastTurnID is the record's, read before the ledger showed the turn as running.
	LastTurnID string
	// Published is the last ending that was in the stream when the run opened, or 0.
	Published int64
}

var errStartOver = errors.New("the session has changed")

// StartNext starts the first queued turn, or returns the one that is running under the claim. It returns nil if there is neither.
func (p *Protocol) StartNext(ctx context.Context, c Claim, h Handler) (*Started, error) {
	for ctx.Err() == nil {
		record, err := p.checkClaim(ctx, c)
		if err != nil {
			return nil, err
		}
		if started, err := p.tryStart(ctx, c, h, record); !errors.Is(err, errStartOver) {
			return started, err
		}
	}
	return nil, ctx.Err()
}

// tryStart needs a reading of the record that shows the claim as its newest.
func (p *Protocol) tryStart(ctx context.Context, c Claim, h Handler, record *recordsv1.Head) (*Started, error) {
	res, err := p.ledger.Start(ctx, &idempotencyv1.StartRequest{
		SessionKey: c.SessionKey, Generation: c.Generation, Fence: c.Fence, HolderId: c.HolderID, Handler: h.in(record),
	})
	view := res.GetView()
	if err == nil {
		err = p.reconcile(ctx, c, record, view.GetHead())
	}
	run := view.GetHead().GetRunning()
	if err != nil || run == nil {
		return nil, err
	}
	if !res.GetStarted() {
		if view, err = p.ledgerView(ctx, c.SessionKey, run.GetTurnId()); !isRunning(view.GetHead(), run.GetTurnId(), c) {
			return nil, cmp.Or(err, errStartOver)
		}
	}
	return p.handOut(ctx, c, view, record, !res.GetStarted())
}

// reconcile returns nil if the ledger has no running turn, or one that the claim has yet to commit.
// Otherwise it clears the way and returns errStartOver, or finds that the claim is over.
func (p *Protocol) reconcile(ctx context.Context, c Claim, record *recordsv1.Head, head *idempotencyv1.Head) error {
	if err := p.refuseIfDeleted(ctx, c, head); err != nil {
		return err
	}
	switch run := head.GetRunning(); {
	case head.GetHandedBackFence() >= c.Fence:
		if _, err := p.catchUp(ctx, c.SessionKey, record); err != nil {
			return err
		}
		return p.lose(ctx, c)
	case run != nil && (!runsUnder(run, c) || run.GetTurnId() == record.GetLastTurn().GetTurnId()):
		_, err := p.catchUp(ctx, c.SessionKey, record)
		return cmp.Or(err, errStartOver)
	case run == nil && head.GetClosedAt() != nil:
		// The holder is idle, so the delete need not wait for it.
		return cmp.Or(p.erase(ctx, c.SessionKey, head.GetGeneration()), errStartOver)
	}
	return nil
}

// handOut opens the run in the stream, so that the worker can emit to it, and adds what the handler must know of the past.
func (p *Protocol) handOut(ctx context.Context, c Claim, view *idempotencyv1.View, record *recordsv1.Head, again bool) (*Started, error) {
	if err := p.openRun(ctx, c, view); err != nil {
		return nil, err
	}
	turn := view.GetEntry().GetTurn()
	if !view.GetEntry().GetKnowsLabels() {
		turn.Labels = record.GetRecord().GetLabels()
	}
	journalNext, err := p.addChain(ctx, c, view, record)
	if err == nil {
		turn.Unfinished, err = p.unfinishedBefore(ctx, c.SessionKey, view, record.GetHasValues())
	}
	if fault.VersionMismatch.Is(err) {
		err = errStartOver
	}
	if err != nil {
		return nil, p.explainLoss(ctx, c, err)
	}
	// Starting a turn ends a sub-agent's chain that was suspended without waits.
	p.logSkipped(ctx, "answer the parent", p.sendOutbox(ctx, c.SessionKey, view.GetHead(), idempotencyv1.OutboxKind_OUTBOX_KIND_ANSWER_PARENT))
	return &Started{
		Turn: turn, Run: Run{TurnID: turn.GetTurnId(), LastTurnID: record.GetLastTurn().GetTurnId(), Published: lastNumber(view.GetHead().GetUnsettled())},
		Version: record.GetRecord().GetVersion(), Again: again, JournalNext: journalNext,
	}, nil
}

// HasInput reports whether StartNext would probably bring a turn.
func (p *Protocol) HasInput(ctx context.Context, c Claim) (bool, error) {
	head, err := p.reconciledHead(ctx, c)
	return hasWork(head), err
}

func (p *Protocol) reconciledHead(ctx context.Context, c Claim) (*idempotencyv1.Head, error) {
	for ctx.Err() == nil {
		record, err := p.checkClaim(ctx, c)
		if err != nil {
			return nil, err
		}
		head, err := p.ledgerHead(ctx, c.SessionKey)
		if err == nil {
			err = p.reconcile(ctx, c, record, head)
		}
		if !errors.Is(err, errStartOver) {
			return head, err
		}
	}
	return nil, ctx.Err()
}

// Begin puts a turn in the ledger and starts it, in one write. If its key names a turn that has ended, the result has that turn alone.
func (p *Protocol) Begin(ctx context.Context, c Claim, req *sessionv1.BeginTurnRequest, traceparent string) (*Started, error) {
	started, err := p.tryBegin(ctx, c, req, traceparent)
	// The refusal may be due to a turn that an earlier claim or call has left unfinished.
	if errors.Is(err, errStartOver) || fault.Busy.Is(err) || fault.NotResumable.Is(err) || fault.LeaseLost.Is(err) {
		if _, err = p.reconciledHead(ctx, c); err == nil {
			started, err = p.tryBegin(ctx, c, req, traceparent)
		}
	}
	if errors.Is(err, errStartOver) {
		err = errLeaseLost()
	}
	return started, err
}

func (p *Protocol) tryBegin(ctx context.Context, c Claim, req *sessionv1.BeginTurnRequest, traceparent string) (*Started, error) {
	record, err := p.checkClaim(ctx, c)
	if err != nil {
		return nil, err
	}
	put, err := p.ledger.Put(ctx, &idempotencyv1.PutRequest{
		SessionKey: c.SessionKey, Generation: c.Generation, Agent: record.GetRecord().GetAgent(), Owner: record.GetRecord().GetOwner(),
		IdempotencyKey: req.GetIdempotencyKey(), Input: req.GetInput(), Labels: record.GetRecord().GetLabels(), KnowsLabels: true,
		Resumes: req.GetResumes(), SuspendedTurnId: suspendedTurnOf(record), StartFence: c.Fence, HolderId: c.HolderID, Traceparent: traceparent,
		Handler: Handler{Durable: req.GetDurable(), MaxWallClock: req.GetMaxWallClock()}.in(record),
	})
	view, turn := put.GetView(), put.GetView().GetEntry().GetTurn()
	switch {
	case err != nil && !fault.Deleting.Is(err):
		return nil, err
	case HasEnded(turn):
		return &Started{Turn: turn}, nil
	case !isRunning(view.GetHead(), turn.GetTurnId(), c) || turn.GetTurnId() == record.GetLastTurn().GetTurnId():
		return nil, errStartOver
	}
	p.touch(ctx, c.SessionKey, record, view)
	return p.handOut(ctx, c, view, record, !put.GetInserted())
}
