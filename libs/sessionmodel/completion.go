package sessionmodel

// CompletionReason says why a turn or execution ended. The values are stored,
// and a reader may meet one that is newer than this list.
type CompletionReason string

// The reasons for which a turn or execution ends.
const (
	CompletionCompleted           CompletionReason = "COMPLETED"
	CompletionMaxIterations       CompletionReason = "MAX_ITERATIONS"
	CompletionTokenBudgetExceeded CompletionReason = "TOKEN_BUDGET_EXCEEDED"
	CompletionCostBudgetExceeded  CompletionReason = "COST_BUDGET_EXCEEDED"
	CompletionWallClockExceeded   CompletionReason = "WALL_CLOCK_EXCEEDED"
	CompletionAborted             CompletionReason = "ABORTED"
	CompletionInterrupted         CompletionReason = "INTERRUPTED"
	CompletionSuspended           CompletionReason = "SUSPENDED"
	CompletionTruncated           CompletionReason = "TRUNCATED"
	CompletionError               CompletionReason = "ERROR"
)
