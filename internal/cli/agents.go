package cli

import (
	"context"
	"fmt"
	"iter"

	"aimon.example/sessiond.git/client"
)

type agentsCommand struct {
	Agent   idFlag `placeholder:"NAME" help:"Only this agent."`
	Workers bool   `help:"Print a row for each worker, in place of one for each agent."`
}

func (c *agentsCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	agents := gateway.ListAgents(ctx, client.AgentFilter{Agent: string(c.Agent)})
	if c.Workers && !out.json {
		return printWorkers(out, agents)
	}
	return printList(out, agents, []string{"AGENT", "WORKERS", "FREE SLOTS", "BACKLOG", "SINCE"}, func(agent *client.Agent) []string {
		return []string{
			agent.GetName(), fmt.Sprint(agent.GetWorkerCount()), fmt.Sprint(agent.GetFreeSlots()),
			fmt.Sprint(agent.GetBacklog()), formatTime(agent.GetBacklogSince()),
		}
	})
}

func printWorkers(out *console, agents iter.Seq2[*client.Agent, error]) error {
	rows := [][]string{{"AGENT", "HOLDER", "FREE SLOTS", "RUNNING", "REGISTERED", "HEARTBEAT"}}
	for agent, err := range agents {
		if err != nil {
			return err
		}
		for _, w := range agent.GetWorkers() {
			rows = append(rows, []string{
				agent.GetName(), w.GetHolder(), fmt.Sprint(w.GetFreeSlots()), fmt.Sprint(w.GetRunningTurns()),
				formatTime(w.GetRegisteredAt()), formatTime(w.GetHeartbeatAt()),
			})
		}
		if listed := len(agent.GetWorkers()); listed < int(agent.GetWorkerCount()) {
			out.notef("only %d of the %d workers of %q are listed", listed, agent.GetWorkerCount(), agent.GetName())
		}
	}
	return out.printTable(rows)
}
