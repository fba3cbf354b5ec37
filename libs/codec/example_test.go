package codec_test

import (
	"fmt"
	"log"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func ExampleDecodeTranscript() {
	transcript, err := codec.DecodeTranscript(`{"version":1,"conversationId":"s1","messages":[{"price": 1.10}]}`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(transcript.SessionID, transcript.Messages[0])

	_, err = codec.DecodeTranscript(`{"version":2,"entries":[]}`)
	fmt.Println(err)
	// Output:
	// s1 {"price": 1.10}
	// transcript version 2 is not supported: only version 1 is
}

// Changing the known values keeps a key that a newer program stored.
func ExampleEncodeTotals() {
	totals, err := codec.DecodeTotals(`{"version":1,"turnCount":1,"cachedTokens":7}`)
	if err != nil {
		log.Fatal(err)
	}
	totals.SessionTotals = totals.AddTurn(sessionmodel.Usage{Iterations: 1, PromptTokens: 10, CompletionTokens: 5})
	document, err := codec.EncodeTotals(totals)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(document)
	// Output:
	// {"version":1,"turnCount":2,"iterations":1,"promptTokens":10,"completionTokens":5,"totalTokens":15,"cachedTokens":7}
}

func ExampleUserMessage() {
	message := codec.UserMessage("Is 1 < 2?")
	fmt.Println(message)
	fmt.Println(codec.MessageText(message))
	// Output:
	// {"role":"USER","content":[{"type":"text","text":"Is 1 < 2?"}]}
	// Is 1 < 2? <nil>
}

func ExampleInputHash() {
	fmt.Println(codec.InputHash("abc"))
	// Output: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
}
