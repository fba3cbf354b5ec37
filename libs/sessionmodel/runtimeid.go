package sessionmodel

import (
	"errors"
	"fmt"
	"strings"
)

const runtimeIDPrefix = "agent:"

var (
	agentEscaper   = strings.NewReplacer("%", "%25", ":", "%3A")
	agentUnescaper = strings.NewReplacer("%25", "%", "%3A", ":")
)

// AgentRuntimeID identifies the runtime that an agent's live sessions share.
// It is derived from its parts and never generated, so every process arrives
// at the same id. It is comparable and can key a map.
//
// Its text is agent:<name> or agent:<name>:<discriminator>. A colon in the name
// is written %3A and a percent sign %25, which keeps the agent "a:b" apart from
// the agent "a" with the discriminator "b".
type AgentRuntimeID struct {
	agent         string
	discriminator string
}

// NewAgentRuntimeID returns the id of an agent's runtime. An empty
// discriminator means none; otherwise both parts must pass [ValidateID].
func NewAgentRuntimeID(agent, discriminator string) (AgentRuntimeID, error) {
	if err := ValidateID(agent); err != nil {
		return AgentRuntimeID{}, fmt.Errorf("agent name %w", err)
	}
	if discriminator != "" {
		if err := ValidateID(discriminator); err != nil {
			return AgentRuntimeID{}, fmt.Errorf("discriminator %w", err)
		}
	}
	return AgentRuntimeID{agent: agent, discriminator: discriminator}, nil
}

// ParseAgentRuntimeID is the inverse of [AgentRuntimeID.String]. It accepts no
// other spelling of an id, so equal ids always have equal text.
func ParseAgentRuntimeID(s string) (AgentRuntimeID, error) {
	rest, ok := strings.CutPrefix(s, runtimeIDPrefix)
	if !ok {
		return AgentRuntimeID{}, fmt.Errorf("agent runtime id does not start with %q", runtimeIDPrefix)
	}
	agent, discriminator, hasDiscriminator := strings.Cut(rest, ":")
	if hasDiscriminator && discriminator == "" {
		return AgentRuntimeID{}, errors.New("agent runtime id: discriminator is empty")
	}
	id, err := NewAgentRuntimeID(agentUnescaper.Replace(agent), discriminator)
	if err != nil {
		return AgentRuntimeID{}, fmt.Errorf("agent runtime id: %w", err)
	}
	if id.String() != s {
		return AgentRuntimeID{}, errors.New("agent runtime id: agent name holds a % that starts neither %25 nor %3A")
	}
	return id, nil
}

// Agent returns the agent's name, unescaped.
func (id AgentRuntimeID) Agent() string { return id.agent }

// Discriminator returns the discriminator, or "" if there is none.
func (id AgentRuntimeID) Discriminator() string { return id.discriminator }

// String returns the id's text, or "" for the zero value.
func (id AgentRuntimeID) String() string {
	if id.agent == "" {
		return ""
	}
	s := runtimeIDPrefix + agentEscaper.Replace(id.agent)
	if id.discriminator != "" {
		s += ":" + id.discriminator
	}
	return s
}

// MarshalText returns the same text as String.
func (id AgentRuntimeID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *AgentRuntimeID) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*id = AgentRuntimeID{}
		return nil
	}
	*id, err = ParseAgentRuntimeID(string(text))
	return err
}
