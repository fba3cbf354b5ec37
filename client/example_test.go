package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
)

func shout(ctx context.Context, turn *client.RunningTurn) (string, error) {
	answer := strings.ToUpper(turn.Input)
	turn.History.Append(codec.UserMessage(turn.Input), codec.AssistantMessage(answer))
	return answer, turn.Emit(ctx, answer)
}

// A whole worker. It serves until Ctrl-C, and then finishes or hands back its turns.
func ExampleWorker_Run() {
	c, err := client.New("")
	if err != nil {
		log.Fatal(err)
	}
	worker, err := c.NewWorker(client.WorkerConfig{Agent: "shout"})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err = worker.Run(ctx, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		answer := strings.ToUpper(turn.Input)
		turn.History.Append(codec.UserMessage(turn.Input), codec.AssistantMessage(answer))
		return answer, turn.Emit(ctx, answer)
	})
	if err != nil {
		log.Print(err)
	}
}

// A caller that prints the answer as it streams.
func ExampleClient_Events() {
	ctx := context.Background()
	c, err := client.New("")
	if err != nil {
		log.Fatal(err)
	}
	turn, err := c.Submit(ctx, client.Submission{SessionID: "s1", Agent: "shout", Input: "hello"})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range c.Events(ctx, "s1", client.EventFilter{TurnID: turn.TurnId}) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Kind == client.EventData:
			fmt.Print(event.Data)
		case event.Kind == client.EventTurnResult:
			fmt.Println("\n", event.Turn.State)
		}
	}
}

// An agent inside a request handler. Any number of replicas may get the same
// session at once: they take turns.
func ExampleWorker_Open() {
	c, err := client.New("")
	if err != nil {
		log.Fatal(err)
	}
	worker, err := c.NewWorker(client.WorkerConfig{Agent: "shout"})
	if err != nil {
		log.Fatal(err)
	}
	defer worker.Close()

	http.HandleFunc("POST /chats/{id}", func(w http.ResponseWriter, r *http.Request) {
		live, err := worker.Open(r.Context(), r.PathValue("id"), client.OpenOptions{Wait: time.Minute})
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer live.Close()
		turn, err := live.RunTurn(r.Context(), client.TurnInput{Input: r.FormValue("text")}, shout)
		if err != nil || turn.State != client.TurnSucceeded {
			http.Error(w, "the turn did not succeed", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, turn.Answer)
	})
}

func ExampleError() {
	c, err := client.New("")
	if err != nil {
		log.Fatal(err)
	}
	// This is refused before anything is sent.
	_, err = c.Submit(context.Background(), client.Submission{SessionID: "s1", Agent: "shout", Input: "\xff"})
	fmt.Println(errors.Is(err, client.ErrInvalidField), err)
	// Output: true input is not valid UTF-8
}
