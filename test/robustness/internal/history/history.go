// Package history records the calls that clients make to the public API, and reads them back.
//
// Each process writes a file of its own. A request is written before it is sent and a reply before
// it is used, so a process that is killed leaves a true account.
package history

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
)

// A Time is a reading of the machine's monotonic clock, which all its processes share.
type Time = time.Duration

// Never is later than any reading.
const Never Time = math.MaxInt64

// Now reads the clock.
func Now() Time {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err)
	}
	return Time(now.Nano())
}

// A Call is one HTTP request, or one of the calls that a batch carries. A retry is another Call.
type Call struct {
	Process, Tenant, Method string
	// Returned is Never if the process died first.
	Sent, Returned Time
	Request        proto.Message
	// Replies has one message if a unary call succeeded, and a stream's messages whatever became of it.
	Replies []proto.Message
	// Received has the time of each reply.
	Received []Time
	// Failure is nil if the call succeeded.
	Failure *Failure
}

// A Failure is an error from the server or, if it has no Code, from the network.
type Failure struct{ Code, Reason, Message string }

// OK reports whether the call succeeded.
func (c *Call) OK() bool { return c.Failure == nil }

// Reply returns the reply of a unary call, or nil.
func (c *Call) Reply() proto.Message {
	if len(c.Replies) == 0 {
		return nil
	}
	return c.Replies[0]
}

// Reason returns the reason that the server gave for failing the call, if any.
func (c *Call) Reason() string {
	if c.OK() {
		return ""
	}
	return c.Failure.Reason
}

// InDoubt reports whether the call may have had its effect, or may have it at any later time.
func (c *Call) InDoubt() bool {
	return !c.OK() && (c.Failure.Reason == "" || c.Failure.Code == "unavailable" || c.Failure.Code == "internal")
}

// Over returns when the call could last have had an effect.
func (c *Call) Over() Time {
	if c.InDoubt() {
		return Never
	}
	return c.Returned
}

func (c *Call) String() string {
	returned := "never"
	if c.Returned != Never {
		returned = fmt.Sprintf("%.6f", c.Returned.Seconds())
	}
	text := fmt.Sprintf("%.6f..%s %s %s{%s} ->", c.Sent.Seconds(), returned, c.Process, c.Method, prototext.MarshalOptions{}.Format(c.Request))
	for _, reply := range c.Replies {
		text += " {" + prototext.MarshalOptions{}.Format(reply) + "}"
	}
	if !c.OK() {
		text += fmt.Sprintf(" %+v", *c.Failure)
	}
	return text
}

// A Fault is something that was done to the deployment.
type Fault struct {
	Kind, Target string
	Began, Ended Time
	// EndsLeases says that any lease may have ended early.
	EndsLeases bool
}
