package history

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "aimon.example/sessiond.git/gen/aimon/session/v1" // registers the methods
)

const faultsFile = "faults.json"

// A History is all that the clients of one run saw.
type History struct {
	// Calls is in the order in which they were sent.
	Calls  []*Call
	Faults []Fault
}

// SaveFaults completes the history in dir.
func SaveFaults(dir string, faults []Fault) error {
	content, err := json.MarshalIndent(faults, "", " ")
	return errors.Join(err, os.WriteFile(filepath.Join(dir, faultsFile), content, 0o600))
}

// Load reads the history in dir.
func Load(dir string) (h History, err error) {
	faults, err := os.ReadFile(filepath.Join(dir, faultsFile))
	if err == nil {
		err = json.Unmarshal(faults, &h.Faults)
	}
	if err != nil {
		return h, err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if process, ok := strings.CutSuffix(file.Name(), fileSuffix); ok {
			if err := h.loadFile(filepath.Join(dir, file.Name()), process); err != nil {
				return h, fmt.Errorf("%s: %w", file.Name(), err)
			}
		}
	}
	slices.SortFunc(h.Calls, func(a, b *Call) int { return cmp.Compare(a.Sent, b.Sent) })
	return h, err
}

func (h *History) loadFile(path, process string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	open := map[int64]openCall{}
	for lines := json.NewDecoder(file); ; {
		var l line
		switch err = lines.Decode(&l); {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF): // A kill can cut the last line short.
			return nil
		case err != nil:
		case l.Path != "":
			open[l.ID], err = begin(process, l)
			h.Calls = append(h.Calls, open[l.ID].Call)
		default:
			err = open[l.ID].end(l)
			delete(open, l.ID)
		}
		if err != nil {
			return err
		}
	}
}

type openCall struct {
	*Call
	method protoreflect.MethodDescriptor
}

// Connect puts a flag byte and a length before each message of a stream.
const (
	envelopeBytes = 5
	endOfStream   = 2
)

func begin(process string, l line) (c openCall, err error) {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(l.Path[1:], "/", ".")))
	if err != nil {
		return c, err
	}
	c.method = found.(protoreflect.MethodDescriptor)
	c.Call = &Call{Process: process, Tenant: l.Tenant, Method: string(found.Name()), Sent: l.At, Returned: Never, Failure: &Failure{Message: "no reply"}}
	if c.method.IsStreamingServer() {
		l.Body = l.Body[min(envelopeBytes, len(l.Body)):]
	}
	c.Request, err = decode(c.method.Input(), l.Body)
	return c, err
}

func (c openCall) end(l line) error {
	c.Returned = l.At
	switch {
	case l.Error != "":
		c.Failure.Message = l.Error
	case l.Status != http.StatusOK:
		var refusal wireError
		if err := json.Unmarshal(l.Body, &refusal); err != nil {
			refusal.Message = string(l.Body)
		}
		c.Failure = refusal.failure()
	case c.method.IsStreamingServer():
		return c.endStream(l.Body)
	default:
		c.Failure = nil
		return c.addReply(l.Body)
	}
	return nil
}

func (c openCall) endStream(body []byte) error {
	for len(body) >= envelopeBytes {
		flags, end := body[0], envelopeBytes+int(binary.BigEndian.Uint32(body[1:]))
		if end > len(body) {
			break
		}
		if flags&endOfStream != 0 {
			var last struct{ Error *wireError }
			err := json.Unmarshal(body[envelopeBytes:end], &last)
			c.Failure = last.Error.failure()
			return err
		}
		if err := c.addReply(body[envelopeBytes:end]); err != nil {
			return err
		}
		body = body[end:]
	}
	c.Failure.Message = "the stream was cut"
	return nil
}

func (c openCall) addReply(body []byte) error {
	reply, err := decode(c.method.Output(), body)
	c.Replies = append(c.Replies, reply)
	return err
}

func decode(as protoreflect.MessageDescriptor, body []byte) (proto.Message, error) {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(as.FullName())
	if err != nil {
		return nil, err
	}
	message := kind.New().Interface()
	return message, proto.Unmarshal(body, message)
}

type wireError struct {
	Code, Message string
	Details       []struct{ Type, Value string }
}

func (e *wireError) failure() *Failure {
	if e == nil {
		return nil
	}
	failure := &Failure{Code: e.Code, Message: e.Message}
	for _, detail := range e.Details {
		var info errdetails.ErrorInfo
		value, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(detail.Value, "="))
		if detail.Type == "google.rpc.ErrorInfo" && err == nil && proto.Unmarshal(value, &info) == nil {
			failure.Reason = info.GetReason()
		}
	}
	return failure
}
