package cli

import (
	"context"
	"slices"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type answerCommand struct {
	sessionArgument
	Text string `arg:"" optional:"" default:"-" help:"The answer. If it is - or absent, standard input is read, less its last line ending."`

	Turn       string    `placeholder:"ID" help:"The turn that asked. Name it, and a late answer cannot go to a newer question. Default: the one that is waiting."`
	Name       string    `placeholder:"NAME" help:"The wait to answer. Default: the turn's only question."`
	Remember   scopeFlag `placeholder:"SCOPE" help:"Also answer later questions that have this one's grant, in this session or all of its agent's: session or agent."`
	OnBehalfOf string    `placeholder:"WHO" help:"Who has answered, where one token serves many people."`
	followFlags
}

func (*answerCommand) Help() string { return followHelp }

func (c *answerCommand) Run(signalled context.Context, gateway *client.Client, out *console) error {
	// The question is chosen first, so that an answer that is slow to type cannot go to a newer one.
	if c.Turn == "" || c.Name == "" {
		if err := c.chooseQuestion(signalled, gateway, out); err != nil {
			return err
		}
	}
	text, err := readInput(signalled, c.Text, out)
	if err != nil {
		return err
	}
	if c.Text == "-" {
		text = trimLineEnding(text) // A handler compares the answer with "yes", which echo ends with a newline.
	}
	ctx, leave := outlastCtrlC(signalled)
	defer leave()
	resuming, err := gateway.Answer(ctx, client.Answer{
		SessionID: c.SessionID, TurnID: c.Turn, Name: c.Name, Text: text, Remember: client.Scope(c.Remember), OnBehalfOf: c.OnBehalfOf,
	})
	switch {
	case err != nil:
		return err
	case c.NoWait && out.json:
		return out.printJSON(apiJSON{&sessionv1.AnswerResponse{Turn: resuming}})
	case resuming != nil:
		return c.follow(signalled, gateway, out, resuming)
	case c.NoWait:
		out.notef("turn %s has other waits that are open", c.Turn)
		return nil
	}
	return (&follower{followFlags: c.followFlags, gateway: gateway, out: out, sessionID: c.SessionID, turnID: c.Turn, seen: true}).run(signalled)
}

// chooseQuestion fills in the turn and the name, and says which they are.
func (c *answerCommand) chooseQuestion(ctx context.Context, gateway *client.Client, out *console) error {
	if c.Turn == "" {
		status, err := gateway.GetStatus(ctx, c.SessionID)
		if err != nil {
			return err
		}
		if c.Turn = status.GetWaitingTurn().GetTurnId(); c.Turn == "" {
			return c.explainNoWait(ctx, gateway)
		}
	}
	turn, err := gateway.GetTurn(ctx, c.SessionID, c.Turn)
	if err != nil {
		return err
	}
	// Answered questions count too, or the same command, run twice, would answer two.
	candidates := slices.DeleteFunc(slices.Clone(turn.GetWaits()), func(wait *client.Wait) bool {
		return c.Name == "" && !isQuestion(wait) || c.Name != "" && wait.GetName() != c.Name
	})
	switch open := slices.ContainsFunc(turn.GetWaits(), isOpen); {
	case len(candidates) == 1:
		c.Name = candidates[0].GetName()
		out.notef("answering %q of turn %s: %s", c.Name, c.Turn, excerpt(escape(candidates[0].GetQuestion(), ""), noteWidth))
		return nil
	case c.Name != "":
		return exitf(exitNotFound, "turn %s has no wait %q", c.Turn, c.Name)
	case hasOpenQuestion(turn):
		return usagef("choose a question with --name: %s", describeWaits(turn))
	case open:
		return exitf(exitConflict, "there is no question to answer: %s", describeWaits(turn))
	}
	return exitf(exitConflict, "turn %s has no open question", c.Turn)
}

func (c *answerCommand) explainNoWait(ctx context.Context, gateway *client.Client) error {
	record, err := gateway.GetRecord(ctx, c.SessionID)
	if err != nil {
		return err
	}
	if record.GetLastTurnState() != client.TurnSuspended {
		return exitf(exitConflict, "the session has no open question")
	}
	turn, err := gateway.GetTurn(ctx, c.SessionID, record.GetLastTurnId())
	if err != nil {
		return err
	}
	return exitf(exitConflict, "the session has no open question: %v", outcome(turn))
}
