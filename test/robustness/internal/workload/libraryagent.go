package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"aimon.example/sessiond.git/client"
)

// runAgent takes the steps and waits that its input decides, so a replay asks for the same ones.
func runAgent(ctx context.Context, turn *client.RunningTurn, d dice, durable bool) error {
	plan := newDice(uint64(crc32.ChecksumIEEE([]byte(turn.Input))), 0)
	inSubAgent := strings.HasPrefix(turn.Input, subAgentMark)
	effect := func(context.Context) (json.RawMessage, error) {
		turn.Budget.RecordTokens(1+d.Int64N(1000), 0)
		if time.Sleep(d.upTo(20 * time.Millisecond)); d.percent(8) {
			return nil, errors.New(d.id())
		}
		return json.RawMessage(d.message()), nil
	}
	for round := 0; ; round++ {
		if _, err := client.RunRepeatableStep(ctx, turn, modelStep(round), effect); err != nil {
			return err
		}
		if _, err := client.RunStep(ctx, turn, toolStep(round), effect); !isOutcome(err) {
			return err
		}
		if _, err := turn.TakeInput(ctx, fmt.Sprint("input-", round)); err != nil {
			return err
		}
		if !durable || round == 2 || plan.percent(30) || (inSubAgent && plan.percent(75)) {
			return nil
		}
		var all []client.Waitable
		for _, wait := range plan.waits(inSubAgent) {
			name, timeout := wait.GetName(), wait.GetTimeout().AsDuration()
			if call := wait.GetCall(); call != nil {
				all = append(all, client.Call{Name: name, Timeout: timeout, Agent: Agent, Input: call.GetInput(), MaxAttempts: call.GetMaxAttempts()})
			} else {
				all = append(all, client.Question{Name: name, Timeout: timeout, Text: wait.GetQuestion()})
			}
		}
		if _, err := turn.WaitAll(ctx, all...); !isOutcome(err) {
			return err
		}
	}
}

// isOutcome reports whether a step or wait is over, for better or worse.
func isOutcome(err error) bool { return err == nil || errors.As(err, new(*client.StepError)) }
