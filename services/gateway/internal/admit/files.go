package admit

import (
	"context"
	"time"

	"aimon.example/sessiond.git/internal/storage/batch"
)

// The routes of files are no RPCs. Policies, metrics and spans know them by these names.
const (
	PutFileProcedure = "/files/PutFile"
	GetFileProcedure = "/files/GetFile"
)

// AwaitClient marks the start of a read from the client or a write to it, which does not count as latency. Unlike Sleep, it frees no room.
func (c *Call) AwaitClient(ctx context.Context) (done func()) {
	batch.Leave(ctx)
	since := time.Now()
	return func() { c.slept += time.Since(since) }
}
