package sessionmodel

import "math"

// Usage is what one turn or execution consumed.
type Usage struct {
	Iterations       int64
	PromptTokens     int64
	CompletionTokens int64
	// TotalTokens may count more than the other two, such as reasoning tokens.
	// Zero stands for their sum.
	TotalTokens int64
}

// SessionTotals is what all the turns of a session consumed.
type SessionTotals struct {
	TurnCount        int64
	Iterations       int64
	PromptTokens     int64
	CompletionTokens int64
	TotalTokens      int64
}

// AddTurn returns the totals after one more turn. Totals never fall: a sum stops
// at [math.MaxInt64], and a negative count adds nothing.
func (t SessionTotals) AddTurn(u Usage) SessionTotals {
	return SessionTotals{
		TurnCount:        addCount(t.TurnCount, 1),
		Iterations:       addCount(t.Iterations, u.Iterations),
		PromptTokens:     addCount(t.PromptTokens, u.PromptTokens),
		CompletionTokens: addCount(t.CompletionTokens, u.CompletionTokens),
		TotalTokens:      addCount(t.TotalTokens, u.totalTokens()),
	}
}

func (u Usage) totalTokens() int64 {
	if u.TotalTokens > 0 {
		return u.TotalTokens
	}
	return addCount(max(u.PromptTokens, 0), u.CompletionTokens)
}

func addCount(sum, n int64) int64 {
	n = max(n, 0)
	if sum > math.MaxInt64-n {
		return math.MaxInt64
	}
	return sum + n
}
