//go:build scenarios

package frameworks

import "path"

// A framework is an adapter under test.
type framework struct {
	command, env []string
	// cannot gives the reason for each scenario that is left out, by a pattern for its name.
	cannot map[string]string
}

const (
	pythonCancels = "Python cancels a handler, so there is no signal to leave out"
	noLimit       = "a checkpointer has no limit on the history"
)

var aiCannot = map[string]string{"store*": "its one line is the browser's transport, and no store"}

var frameworks = map[string]framework{
	"langgraph": {
		command: python("driver_langgraph.py"),
		cannot:  map[string]string{"storeWithoutSignal": pythonCancels, "storeLimits": noLimit},
	},
	"langgraph-js": {
		command: node("driver-langgraph.js"),
		cannot:  map[string]string{"storeLimits": noLimit},
	},
	"openai-agents": {
		command: python("driver_openai_agents.py"),
		cannot:  map[string]string{"storeWithoutSignal": pythonCancels},
	},
	"openai-agents-js": {
		command: node("driver-openai-agents.js"),
	},
	"pydantic-ai": {
		command: python("driver_pydantic_ai.py"),
		cannot:  map[string]string{"storeWithoutSignal": pythonCancels},
	},
	"claude-agent-sdk": {
		command: python("driver_claude_agent_sdk.py"),
		cannot: map[string]string{
			"storeWithoutSignal":   pythonCancels,
			"storeLimits":          "Claude Code has no limit on the history, and compacts it instead",
			"storePhoto":           "Claude Code shrinks a photo before it is stored; test_claude_code.py checks that it then stays the same",
			"durableReusedCallIDs": "Anthropic's API gives each call an id of its own, and refuses a history that repeats one",
			"realModel":            "it does not speak OpenAI's API",
		},
	},
	"ai-6": {command: node("driver-ai.js"), env: []string{"AI_VERSION=6"}, cannot: aiCannot},
	"ai-7": {command: node("driver-ai.js"), env: []string{"AI_VERSION=7"}, cannot: aiCannot},
}

func python(driver string) []string {
	return []string{"../../python/.venv/bin/python", "../../python/tests/frameworks/" + driver}
}

func node(driver string) []string {
	return []string{"node", "../../typescript/test/frameworks/" + driver}
}

// whyNot returns the reason why the framework cannot run a scenario, or "".
func (f framework) whyNot(scenario string) string {
	for pattern, reason := range f.cannot {
		if matches, _ := path.Match(pattern, scenario); matches {
			return reason
		}
	}
	return ""
}
