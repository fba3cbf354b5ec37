// Command approval serves a support agent that refunds an order once a person has approved,
// and the sub-agent that it consults. It reads SESSIOND_URL. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"aimon.example/sessiond.git/client"
)

// A short lease lets another worker take over soon after a kill. The default is 30 seconds.
const lease = 5 * time.Second

func main() {
	refunds := flag.String("refunds", "refunds.log", "the file that gets a line for each refund")
	delay := flag.Duration("model-delay", 2*time.Second, "how long each call to the scripted model takes")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(ctx, "", &support{model: scriptedModel(*delay), refund: refundInto(*refunds)})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// serve runs both agents until ctx ends or one of them stops. They could as well be two programs.
func serve(ctx context.Context, url string, agent *support) error {
	c, err := client.New(url)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	work := func(name string, handler client.Handler) error {
		defer cancel()
		worker, err := c.NewWorker(client.WorkerConfig{Agent: name, Durable: true, Lease: lease})
		if err != nil {
			return err
		}
		return worker.Run(ctx, handler)
	}
	ordersEnded := make(chan error)
	go func() { ordersEnded <- work(ordersAgent, checkOrder) }()
	return errors.Join(work(supportAgent, agent.handle), <-ordersEnded)
}
