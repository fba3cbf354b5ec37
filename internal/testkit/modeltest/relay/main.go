// Command relay serves the scripted model for a test in another language, which is then the script.
//
// It speaks JSON lines. Its first is the list of variables that point a client at it. Then it writes each
// [modeltest.Request], one at a time, and reads its [modeltest.Reply]. It ends with its input.
package main

import (
	"context"
	"encoding/json"
	"os"
	"sync"

	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	replies := make(chan modeltest.Reply)
	var mu sync.Mutex
	server := modeltest.Listen(func(_ context.Context, request modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		_ = out.Encode(request)
		return <-replies
	})
	_ = out.Encode(server.Env())
	for {
		var reply modeltest.Reply
		if in.Decode(&reply) != nil {
			return
		}
		replies <- reply
	}
}
