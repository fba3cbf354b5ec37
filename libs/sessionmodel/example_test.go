package sessionmodel_test

import (
	"fmt"
	"log"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

func ExampleTranscriptBuffer() {
	base := sessionmodel.NewSessionTranscript("Be brief.", `"hi"`, `"hello"`, `"a long story"`)

	buffer := sessionmodel.NewTranscriptBuffer(base)
	buffer.Replace(1, `"a summary"`)
	buffer.Append(`"go on"`)

	fmt.Println(buffer.Changes())
	fmt.Println(base.Messages())
	// Output:
	// 1 ["a summary" "go on"]
	// ["hi" "hello" "a long story"]
}

func ExampleBudgetTracker() {
	tracker, err := sessionmodel.NewBudgetTracker(sessionmodel.ExecutionBudget{MaxTokens: new(int64(1000))})
	if err != nil {
		log.Fatal(err)
	}
	for tracker.Check() == nil {
		tracker.RecordIteration()
		tracker.RecordTokens(300, 100)
	}
	fmt.Println(tracker.Check())
	fmt.Printf("%+v\n", sessionmodel.SessionTotals{}.AddTurn(tracker.Usage()))
	// Output:
	// budget spent (TOKEN_BUDGET_EXCEEDED): 1200 of 1000 tokens
	// {TurnCount:1 Iterations:3 PromptTokens:900 CompletionTokens:300 TotalTokens:1200}
}

func ExampleNewAgentRuntimeID() {
	fmt.Println(sessionmodel.NewAgentRuntimeID("support", "eu"))
	fmt.Println(sessionmodel.NewAgentRuntimeID("support:eu", ""))
	// Output:
	// agent:support:eu <nil>
	// agent:support%3Aeu <nil>
}

func ExampleValidateID() {
	fmt.Println("sessionId", sessionmodel.ValidateID("a\x00"))
	// Output: sessionId holds the control character U+0000
}
