package codec

import "aimon.example/sessiond.git/libs/sessionmodel"

// Totals is a session's stored totals. To change them and keep the unknown keys,
// assign to SessionTotals and encode the same value.
type Totals struct {
	sessionmodel.SessionTotals
	Unknown UnknownKeys
}

type storedTotals struct {
	Version          int64       `json:"version"`
	TurnCount        int64       `json:"turnCount"`
	Iterations       int64       `json:"iterations"`
	PromptTokens     int64       `json:"promptTokens"`
	CompletionTokens int64       `json:"completionTokens"`
	TotalTokens      int64       `json:"totalTokens"`
	Unknown          UnknownKeys `json:",embed"`
}

// DecodeTotals reads stored totals. Whatever is absent is zero.
func DecodeTotals(document string) (Totals, error) {
	var stored storedTotals
	if err := decodeVersioned("totals", document, &stored); err != nil {
		return Totals{}, err
	}
	return Totals{
		SessionTotals: sessionmodel.SessionTotals{
			TurnCount:        stored.TurnCount,
			Iterations:       stored.Iterations,
			PromptTokens:     stored.PromptTokens,
			CompletionTokens: stored.CompletionTokens,
			TotalTokens:      stored.TotalTokens,
		},
		Unknown: stored.Unknown,
	}, nil
}

// EncodeTotals writes t. A count that has outgrown 32 bits is written in full.
func EncodeTotals(t Totals) (string, error) {
	return encode("totals", storedTotals{
		Version:          Version,
		TurnCount:        t.TurnCount,
		Iterations:       t.Iterations,
		PromptTokens:     t.PromptTokens,
		CompletionTokens: t.CompletionTokens,
		TotalTokens:      t.TotalTokens,
		Unknown:          t.Unknown,
	})
}
