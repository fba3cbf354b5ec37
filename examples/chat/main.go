// Command chat serves the agent "chat" with any OpenAI-compatible endpoint.
// It reads OPENAI_BASE_URL, OPENAI_MODEL, OPENAI_API_KEY and SESSIOND_URL.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/openai/openai-go/v3"

	"aimon.example/sessiond.git/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	model := os.Getenv("OPENAI_MODEL")
	if model == "" || os.Getenv("OPENAI_BASE_URL") == "" {
		return errors.New("set OPENAI_BASE_URL and OPENAI_MODEL, and OPENAI_API_KEY if the endpoint needs one")
	}
	c, err := client.New("")
	if err != nil {
		return err
	}
	defer c.Close()
	worker, err := c.NewWorker(client.WorkerConfig{Agent: "chat"})
	if err != nil {
		return err
	}
	log.Printf("serving the agent chat with %s", model)
	return worker.Run(ctx, (&agent{llm: openai.NewClient(), model: model}).handle)
}
