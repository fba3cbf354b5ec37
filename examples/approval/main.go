// Command approval is an agent that asks a person before it refunds an order,
// and the two calls that its callers make. It reads SESSIOND_URL.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"aimon.example/sessiond.git/client"
)

const agentName = "approval"

var errUsage = errors.New("usage: approval work NAME | refund SESSION ORDER | approve SESSION | deny SESSION")

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, "", os.Stdout, os.Args[1:]...)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, out io.Writer, args ...string) error {
	c, err := client.New(url)
	if err != nil {
		return err
	}
	defer c.Close()
	switch {
	case len(args) == 2 && args[0] == "work":
		return work(ctx, c, args[1])
	case len(args) == 3 && args[0] == "refund":
		return submit(ctx, c, out, client.Submission{SessionID: args[1], Agent: agentName, Input: args[2]})
	case len(args) == 2 && (args[0] == approve || args[0] == deny):
		return decide(ctx, c, out, args[1], args[0])
	default:
		return errUsage
	}
}

// decide answers the session's open question. A real caller keeps the id of the turn that it
// showed to the person, so that the decision cannot apply to a newer question.
func decide(ctx context.Context, c *client.Client, out io.Writer, sessionID, decision string) error {
	record, err := c.GetRecord(ctx, sessionID)
	if err != nil {
		return err
	}
	if record.GetLastTurnState() != client.TurnSuspended {
		return fmt.Errorf("session %q is not waiting for a decision", sessionID)
	}
	// Of two people who decide at once, one gets client.ErrNotResumable.
	return submit(ctx, c, out, client.Submission{SessionID: sessionID, Agent: agentName, Input: decision, Resumes: record.GetLastTurnId()})
}

func submit(ctx context.Context, c *client.Client, out io.Writer, submission client.Submission) error {
	turn, err := c.SubmitAndWait(ctx, submission)
	if err != nil {
		return err
	}
	if state := turn.GetState(); state != client.TurnSucceeded && state != client.TurnSuspended {
		return fmt.Errorf("the turn ended as %s: %s", state, turn.GetError().GetMessage())
	}
	_, err = fmt.Fprintln(out, turn.GetAnswer())
	return err
}
