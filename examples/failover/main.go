// Command failover kills a worker process in the middle of a turn, and shows
// another finishing the turn from its checkpoint. It starts its own server.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const sessionID = "release-42"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if isWorker() {
		err = work(ctx, os.Args[2], os.Args[3])
	} else {
		err = demo(ctx, os.Stdout)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func demo(ctx context.Context, out io.Writer) (err error) {
	url, stopServer, err := startServer(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopServer()) }()
	c, err := client.New(url)
	if err != nil {
		return err
	}
	defer c.Close()

	if err := runTurn(ctx, c, url, out); err != nil {
		return err
	}
	entries, err := c.ReadTranscript(ctx, sessionID, client.TranscriptFilter{})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "transcript:")
	for _, entry := range entries {
		text, err := codec.MessageText(sessionmodel.Message(entry.GetMessage()))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  %d. %s\n", entry.GetSeq(), text)
	}
	return nil
}

// runTurn follows one stream of events through the death of one worker and the work of the next.
func runTurn(ctx context.Context, c *client.Client, url string, out io.Writer) error {
	killFirst, err := startWorker(ctx, url, doomedWorker)
	if err != nil {
		return err
	}
	defer killFirst()

	// With the default of one attempt, the turn would end as HOLDER_LOST.
	turn, err := c.Submit(ctx, client.Submission{SessionID: sessionID, Agent: agentName, Input: "ship it", MaxAttempts: 2})
	if err != nil {
		return err
	}
	for event, err := range c.Events(ctx, sessionID, client.EventFilter{TurnID: turn.GetTurnId()}) {
		if err != nil {
			return err
		}
		switch event.GetKind() {
		case client.EventTurnStarted:
			fmt.Fprintf(out, "attempt %d\n", event.GetAttempt())
		case client.EventData:
			fmt.Fprintf(out, "  %s\n", event.GetData())
		case client.EventTurnResult:
			fmt.Fprintf(out, "%s: %s\n", event.GetTurn().GetState(), event.GetData())
		}
		if event.GetData() == progress(doomedWorker, doomedStep) {
			killFirst()
			fmt.Fprintf(out, "killed %s, whose lease runs out within %s\n", doomedWorker, lease)
			killSecond, err := startWorker(ctx, url, "worker-b")
			if err != nil {
				return err
			}
			defer killSecond()
		}
	}
	return nil
}

func isWorker() bool { return len(os.Args) == 4 && os.Args[1] == "work" }

// startWorker runs this program again as a worker. kill sends SIGKILL, so the worker hands nothing back.
func startWorker(ctx context.Context, url, name string) (kill func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, self, "work", url, name)
	process.Stderr = os.Stderr
	return func() {
		// Both can only report that the process is dead.
		_ = process.Process.Kill()
		_ = process.Wait()
	}, process.Start()
}
