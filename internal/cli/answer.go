package cli

import (
	"context"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type answerCommand struct {
	sessionArgument
	Text string `arg:"" optional:"" default:"-" help:"The answer. If it is - or absent, standard input is read, less its last line ending."`

	Turn       string    `placeholder:"ID" help:"The turn that asked. Name it, and a late answer cannot go to a newer question. Default: the one that is waiting, or else the one that asked last."`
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
		// A handler compares the answer with "yes", which echo ends with a newline.
		if text = trimLineEnding(text); text == "" {
			return usagef(`standard input has no answer: give it as an argument, or "" for an empty one`)
		}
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
