package sessionmodel

// SessionRecord is what outlives every worker that serves a session: its
// transcript and four side fields. It has no way to add a message; a turn does
// that in a [TranscriptBuffer], and the record takes the finished transcript.
//
// It is the model as a plain value, for programs that hold a whole session. The
// client's SessionRecord is what the API returns, which has no messages in it.
type SessionRecord struct {
	ID         SessionID
	Transcript SessionTranscript

	// Agent names the agent that the session is bound to; "" if none yet.
	Agent string
	// Totals sums the session's committed turns.
	Totals SessionTotals
	// BudgetOverride replaces the worker's default budget. Nil is no override;
	// a budget with no limits lifts those of the default.
	BudgetOverride *ExecutionBudget
	// CompactionFailureCount counts failed compactions since the last reset.
	CompactionFailureCount int64
}

// MergeTranscript returns r with another transcript and the same side fields.
func (r SessionRecord) MergeTranscript(transcript SessionTranscript) SessionRecord {
	r.Transcript = transcript
	return r
}

// EffectiveBudget returns a copy of the budget that the session's turns run
// under: the override as a whole if there is one, or else the default.
func (r SessionRecord) EffectiveBudget(defaultBudget ExecutionBudget) ExecutionBudget {
	if r.BudgetOverride != nil {
		return r.BudgetOverride.Clone()
	}
	return defaultBudget.Clone()
}
