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
	var parts []*Call
	for _, call := range h.Calls {
		parts = append(parts, call.parts()...)
	}
	h.Calls = parts
	slices.SortFunc(h.Calls, func(a, b *Call) int { return cmp.Compare(a.Sent, b.Sent) })
	return h, err
}

func (h *History) loadFile(path, process string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	open := map[int64]*openCall{}
	for lines := json.NewDecoder(file); ; {
		var l line
		switch err = lines.Decode(&l); {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF): // A kill can cut the last line short.
			return nil
		case err != nil:
		case l.Path != "":
			if open[l.ID], err = begin(process, l); err == nil {
				h.Calls = append(h.Calls, open[l.ID].Call)
			}
		case l.Piece:
			err = open[l.ID].addPiece(l)
		default:
			// It stays open: a stream that is closed during a read records that piece afterwards.
			err = open[l.ID].end(l)
		}
		if err != nil {
			return err
		}
	}
}

type openCall struct {
	*Call
	method protoreflect.MethodDescriptor
	// unread is the start of a stream's next message.
	unread []byte
}

// Connect puts a flag byte and a length before each message of a stream.
const (
	envelopeBytes = 5
	endOfStream   = 2
)

func begin(process string, l line) (c *openCall, err error) {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(l.Path[1:], "/", ".")))
	if err != nil {
		return c, err
	}
	c = &openCall{method: found.(protoreflect.MethodDescriptor)}
	c.Call = &Call{Process: process, Tenant: l.Tenant, Method: string(found.Name()), Sent: l.At, Returned: Never, Failure: &Failure{Message: "no reply"}}
	if c.method.IsStreamingServer() {
		l.Body = l.Body[min(envelopeBytes, len(l.Body)):]
	}
	c.Request, err = decode(c.method.Input(), l.Body)
	return c, err
}

func (c *openCall) end(l line) error {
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
	case !c.method.IsStreamingServer():
		c.Failure = nil
		return c.addReply(l.At, l.Body)
	}
	return nil
}

func (c *openCall) addPiece(l line) (err error) {
	if c.Returned != Never {
		c.Returned = l.At
	}
	for c.unread = append(c.unread, l.Body...); len(c.unread) >= envelopeBytes && err == nil; {
		flags, end := c.unread[0], envelopeBytes+int(binary.BigEndian.Uint32(c.unread[1:]))
		if end > len(c.unread) {
			break
		}
		if body := c.unread[envelopeBytes:end]; flags&endOfStream == 0 {
			err = c.addReply(l.At, body)
		} else {
			var last struct{ Error *wireError }
			err = json.Unmarshal(body, &last)
			c.Returned, c.Failure = l.At, last.Error.failure()
		}
		c.unread = c.unread[end:]
	}
	return err
}

func (c *openCall) addReply(at Time, body []byte) error {
	reply, err := decode(c.method.Output(), body)
	c.Replies, c.Received = append(c.Replies, reply), append(c.Received, at)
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
