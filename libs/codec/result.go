package codec

import (
	"errors"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

// Result is the stored outcome of a turn.
type Result struct {
	Success bool
	// FinalAnswer is always stored for a success, even if it is empty.
	FinalAnswer string
	// ErrorMessage is always stored for a failure, even if it is empty.
	ErrorMessage     string
	CompletionReason sessionmodel.CompletionReason
	WasStreamed      bool
	Unknown          UnknownKeys
}

type storedResult struct {
	Success          bool        `json:"success"`
	FinalAnswer      *string     `json:"finalAnswer"`
	ErrorMessage     *string     `json:"errorMessage"`
	CompletionReason string      `json:"completionReason,omitzero"`
	WasStreamed      bool        `json:"wasStreamed"`
	Unknown          UnknownKeys `json:",embed"`
}

// DecodeResult reads a stored result. It refuses a success that lacks its answer
// and a failure that lacks its message.
func DecodeResult(document string) (Result, error) {
	if isAbsent(document) {
		return Result{}, nil
	}
	var stored storedResult
	if err := decode("result", document, &stored); err != nil {
		return Result{}, err
	}
	switch {
	case stored.Success && stored.FinalAnswer == nil:
		return Result{}, errors.New("decode result: a success has no finalAnswer")
	case !stored.Success && stored.ErrorMessage == nil:
		return Result{}, errors.New("decode result: a failure has no errorMessage")
	}
	return Result{
		Success:          stored.Success,
		FinalAnswer:      orZero(stored.FinalAnswer),
		ErrorMessage:     orZero(stored.ErrorMessage),
		CompletionReason: sessionmodel.CompletionReason(stored.CompletionReason),
		WasStreamed:      stored.WasStreamed,
		Unknown:          stored.Unknown,
	}, nil
}

// EncodeResult writes r.
func EncodeResult(r Result) (string, error) {
	return encode("result", storedResult{
		Success:          r.Success,
		FinalAnswer:      nullable(r.FinalAnswer, r.Success),
		ErrorMessage:     nullable(r.ErrorMessage, !r.Success),
		CompletionReason: string(r.CompletionReason),
		WasStreamed:      r.WasStreamed,
		Unknown:          r.Unknown,
	})
}
