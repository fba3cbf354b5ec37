package scenarios

import (
	"context"
	"errors"
	"iter"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
)

func (r *Run) readers(ctx context.Context) {
	with := func(name string, readers int) subject {
		return r.streamedSubject(name, rig.Postgres, 1, func(ctx context.Context, meter *rig.Meter, use func(load.StreamTarget) error) error {
			return r.withTwoGateways(ctx, meter, func(callers, workers *rig.Gateway) error {
				return use(&followed{StreamingDeployment: load.StreamingDeployment{Deployment: across(callers, workers)}, count: readers - 1})
			})
		}).once()
	}
	r.interleave(ctx, report.Readers, []subject{with(report.OneReader, 1), with(report.ManyReaders, 100)})
}

// followed is a deployment whose one session has more readers than its caller. They stay connected between turns.
type followed struct {
	load.StreamingDeployment
	count int

	followers  []follower
	disconnect context.CancelFunc
}

type follower struct {
	next func() (*client.Event, error, bool)
	stop func()
}

// readTurn reads up to the next result.
func (f follower) readTurn(receive func(string)) error {
	for {
		event, err, more := f.next()
		switch {
		case !more:
			return errors.New("the session's events ended")
		case err != nil || event.GetKind() == client.EventTurnResult:
			return err
		case event.GetKind() == client.EventData:
			receive(event.GetData())
		}
	}
}

func (f *followed) Prepare(ctx context.Context, ids []string, turns int) error {
	ctx, f.disconnect = context.WithCancel(ctx)
	if err := f.StreamingDeployment.Prepare(ctx, ids, turns); err != nil {
		return err
	}
	for range f.count {
		next, stop := iter.Pull2(f.Gateway.Events(ctx, ids[0], client.EventFilter{}))
		f.followers = append(f.followers, follower{next, stop})
		// This passes the turn that wrote the history.
		if err := (follower{next, stop}).readTurn(func(string) {}); err != nil {
			return err
		}
	}
	return nil
}

func (f *followed) StreamTurn(ctx context.Context, id string, turn int, receive func(string)) (reply string, err error) {
	// Only disconnecting wakes a follower that waits, so the first failure does that.
	failed := make(chan error, f.count+1)
	for _, follower := range f.followers {
		go func() {
			reader := load.NewReader(id, turn)
			if err := follower.readTurn(func(token string) { reader.Read(token) }); err != nil {
				failed <- err
				return
			}
			failed <- reader.Check()
		}()
	}
	defer context.AfterFunc(ctx, f.disconnect)()
	reply, err = f.StreamingDeployment.StreamTurn(ctx, id, turn, receive)
	for range f.followers {
		if err != nil {
			f.disconnect()
		}
		if followerErr := <-failed; err == nil {
			err = followerErr
		}
	}
	return reply, err
}

func (f *followed) Finish(ctx context.Context, ids []string) error {
	f.disconnect()
	for _, follower := range f.followers {
		follower.stop()
	}
	return f.StreamingDeployment.Finish(ctx, ids)
}
