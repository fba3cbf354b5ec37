// Package simulation tests the protocol and the services' rules in one thread, with a clock of its
// own. A seed decides every delay and fault, so a failure replays. docs/robustness.md describes it.
package simulation
