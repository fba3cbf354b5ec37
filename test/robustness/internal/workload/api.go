// Package workload is what the clients do: callers, readers, operators and workers that use all of
// the public API, impatiently and sometimes badly. It judges nothing; the history does.
package workload

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// Agent is every session's agent.
const Agent = "agent"

// Tenants use the same session ids, keys and agent name.
var Tenants = [2]string{"red", "blue"}

// Access is how a client reaches a deployment.
type Access struct {
	// Gateways holds HOST:PORT pairs.
	Gateways []string
	// Tokens is by tenant.
	Tokens map[string]string
}

// A gateway that has failed a call is left alone for this long, or a paused one would stop all work.
const shunFor = 700 * time.Millisecond

// An api is one tenant's client. Each call goes to a random gateway.
type api struct {
	v1.TurnServiceClient
	v1.HolderServiceClient
	v1.RecordServiceClient
	v1.TaskServiceClient
	workers v1.WorkerServiceClient

	tenant string
	// foreign is the other tenant's client.
	foreign *api
}

func newAPIs(access Access, recorder *history.Recorder) (apis [2]*api) {
	transport, shunned := newTransport(), make([]atomic.Int64, len(access.Gateways))
	for i, tenant := range Tenants {
		gateways := scatter{recorder.Transport(tenant, transport), access.Gateways, shunned, access.Tokens[tenant]}
		rpc := connect.NewClient(connecthttp.NewTransport(gateways, "http://gateways.invalid", connecthttp.WithCompressors()))
		apis[i] = &api{
			TurnServiceClient: v1.NewTurnServiceClient(rpc), HolderServiceClient: v1.NewHolderServiceClient(rpc),
			RecordServiceClient: v1.NewRecordServiceClient(rpc), TaskServiceClient: v1.NewTaskServiceClient(rpc),
			workers: v1.NewWorkerServiceClient(rpc), tenant: tenant,
		}
	}
	apis[0].foreign, apis[1].foreign = apis[1], apis[0]
	return apis
}

// emitAsWorker uses WorkerService's Emit, which checks no lease. Only the open run can stop it.
func (a *api) emitAsWorker(ctx context.Context, request *v1.EmitRequest) (*v1.EmitResponse, error) {
	reply, err := a.workers.Emit(ctx, &v1.WorkerServiceEmitRequest{Emits: []*v1.EmitRequest{request}})
	if refusal := reply.GetErrors()[0]; refusal != nil {
		err = fault.Reason{Name: refusal.GetReason(), Code: connect.Code(refusal.GetCode())}.Errorf("%s", refusal.GetMessage())
	}
	return new(v1.EmitResponse), err
}

func newTransport() *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second, DisableCompression: true}
}

type scatter struct {
	next         http.RoundTripper
	gateways     []string
	shunnedUntil []atomic.Int64
	token        string
}

func (s scatter) Do(request *http.Request) (*http.Response, error) {
	var pick int
	for _, pick = range rand.Perm(len(s.gateways)) {
		if s.shunnedUntil[pick].Load() < int64(history.Now()) {
			break
		}
	}
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = s.gateways[pick], ""
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.next.RoundTrip(request)
	if (err != nil && request.Context().Err() != context.Canceled) || (err == nil && response.StatusCode == http.StatusServiceUnavailable) {
		s.shunnedUntil[pick].Store(int64(history.Now() + shunFor))
	}
	return response, err
}

type rpc[Q proto.Message, R any] = func(context.Context, Q) (R, error)

// Clients give up early, so that the calls they abandon overlap their retries.
const firstPatience = time.Second

// once sends a request a single time.
func once[Q proto.Message, R any](ctx context.Context, method rpc[Q, R], request Q) (R, error) {
	return within(ctx, 2*firstPatience, method, request)
}

func within[Q proto.Message, R any](ctx context.Context, patience time.Duration, method rpc[Q, R], request Q) (R, error) {
	if parks, ok := any(request).(interface{ GetWait() *durationpb.Duration }); ok {
		patience += parks.GetWait().AsDuration()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return method(ctx, request)
}

// insist repeats a request until it is granted or refused. Its patience grows, so it gets through on a slow machine too.
func insist[Q proto.Message, R any](ctx context.Context, method rpc[Q, R], request Q) (R, error) {
	for patience := firstPatience; ; patience = min(patience+firstPatience, 10*firstPatience) {
		reply, err := within(ctx, patience, method, request)
		if !inDoubt(err) || ctx.Err() != nil {
			return reply, err
		}
		sleep(ctx, patience/40)
	}
}

// stutter is insist, but now and then a twin of the request races it.
func stutter[Q proto.Message, R any](ctx context.Context, d dice, method rpc[Q, R], request Q) (R, error) {
	if d.percent(5) {
		delay := d.upTo(10 * time.Millisecond)
		go func() {
			sleep(ctx, delay)
			_, _ = once(ctx, method, request)
		}()
	}
	return insist(ctx, method, request)
}

func inDoubt(err error) bool {
	code := connect.CodeOf(err)
	return err != nil && (fault.ReasonOf(err) == "" || code == connect.CodeUnavailable || code == connect.CodeInternal)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
