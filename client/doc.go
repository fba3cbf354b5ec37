// Package client talks to sessiond. A caller submits input to a session and
// follows the turn that it becomes; a worker runs those turns with one function.
//
// # Guarantees
//
//   - Calls are retried across broken connections and gateways, and a retry
//     never repeats an effect: not a turn, a message, an event or an interrupt.
//   - [Client.Events] yields each event once and in order, or reports the gap.
//   - A session runs one turn at a time. A turn's messages, state, usage and
//     answer commit together or not at all.
//   - A step that has returned never runs again in its chain, and one whose outcome
//     is unknown runs again only if it is repeatable. See [RunStep].
//   - A [Worker] keeps its lease, and claims and releases sessions, by itself. When
//     a turn has to stop, its context is cancelled and [context.Cause] says why.
//
// # First use
//
// A worker:
//
//	c, err := client.New("") // $SESSIOND_URL, or 127.0.0.1:7420
//	...
//	worker, err := c.NewWorker(client.WorkerConfig{Agent: "echo"})
//	...
//	err = worker.Run(ctx, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
//		turn.History.Append(codec.UserMessage(turn.Input), codec.AssistantMessage(turn.Input))
//		return turn.Input, turn.Emit(ctx, turn.Input)
//	})
//
// A caller:
//
//	turn, err := c.SubmitAndWait(ctx, client.Submission{SessionID: "s1", Agent: "echo", Input: "hello"})
//
// [Handler] says how a turn ends and what it commits. [Worker.Open] runs turns
// inside a request handler, with no queue in between. With [WorkerConfig.Durable],
// a handler goes on after a crash, and can wait for people and sub-agents: see [RunningTurn.Ask].
//
// # Errors
//
// A refusal is an [*Error]. Test its reason with [errors.Is], as in
// errors.Is(err, client.ErrBusy). A turn that fails is not an error of the call
// that returns it: look at its State and Error.
package client
