package wiretest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"connectrpc.com/connect/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// endOfStream is the last frame of a stream that has succeeded.
const endOfStream = "\x02\x00\x00\x00\x02{}"

func frame(message proto.Message) []byte {
	data, _ := proto.Marshal(message)
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(data))), data...)
}

// readFrame fails at the end of the stream.
func readFrame(stream io.Reader, message proto.Message) error {
	var header [5]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return err
	}
	data := make([]byte, binary.BigEndian.Uint32(header[1:]))
	if _, err := io.ReadFull(stream, data); err != nil {
		return err
	} else if header[0] != 0 {
		return fmt.Errorf("the stream ended with %s", data)
	}
	return proto.Unmarshal(data, message)
}

// sendBatch sends each call in a batch of its own if any has a hook. A hook's error cuts the stream once the other calls have ended.
func (w *Wire) sendBatch(request *http.Request, body []byte) (*http.Response, error) {
	batch := new(sessionv1.BatchRequest)
	if err := readFrame(bytes.NewReader(body), batch); err != nil {
		return nil, err
	}
	hooks, hooked := make([]Hook, len(batch.GetCalls())), false
	for i, call := range batch.GetCalls() {
		method := strings.TrimSuffix(string(contentOf(call).Descriptor().Name()), "Request")
		if hooks[i] = w.note(method); hooks[i] != nil {
			hooked = true
		} else {
			hooks[i] = Pass
		}
	}
	if !hooked {
		return w.Transport.RoundTrip(request)
	}
	reader, writer := io.Pipe()
	var calls errgroup.Group
	for i, call := range batch.GetCalls() {
		calls.Go(func() error {
			result, err := w.sendCall(request, call, hooks[i])
			if err == nil {
				result.Index = int32(i)
				_, err = writer.Write(frame(&sessionv1.BatchResponse{Results: []*sessionv1.BatchResult{result}}))
			}
			return err
		})
	}
	go func() {
		err := calls.Wait()
		if err == nil {
			_, err = io.WriteString(writer, endOfStream)
		}
		writer.CloseWithError(err)
	}()
	header := http.Header{"Content-Type": request.Header["Content-Type"]}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: reader, ContentLength: -1, Request: request}, nil
}

func (w *Wire) sendCall(batch *http.Request, call *sessionv1.BatchCall, hook Hook) (result *sessionv1.BatchResult, err error) {
	plain, _ := proto.Marshal(contentOf(call).Interface())
	_, err = hook(withBody(batch, plain), func() (*http.Response, error) { //nolint:bodyclose // The real body is closed below.
		response, err := w.sendHooked(withBody(batch, frame(&sessionv1.BatchRequest{Calls: []*sessionv1.BatchCall{call}})))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		reply := new(sessionv1.BatchResponse)
		for len(reply.GetResults()) == 0 {
			if err := readFrame(response.Body, reply); err != nil {
				return nil, err
			}
		}
		result = reply.GetResults()[0]
		data, err := proto.Marshal(contentOf(result).Interface())
		status := http.StatusOK
		if result.GetError() != nil {
			status = http.StatusBadRequest
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(bytes.NewReader(data)), ContentLength: int64(len(data))}, err
	})
	if refusal, ok := errors.AsType[*connect.Error](err); ok {
		return &sessionv1.BatchResult{Response: &sessionv1.BatchResult_Error{Error: &sessionv1.CallError{
			Code: int32(refusal.Code()), Reason: fault.ReasonOf(refusal), Message: refusal.Message(), RetryDelay: durationpb.New(fault.RetryDelayOf(refusal)),
		}}}, nil
	} else if err == nil && result == nil {
		return nil, errors.New("the hook of a batched call made up a reply")
	}
	return result, err
}

// contentOf returns the request of a BatchCall, or the response of a BatchResult.
func contentOf(wrapper proto.Message) protoreflect.Message {
	message := wrapper.ProtoReflect()
	return message.Get(message.WhichOneof(message.Descriptor().Oneofs().Get(0))).Message()
}

// OnHints is a hook for Attach. It gives handle each message in turn, with a function that delivers it.
// When the client is in this process, that function returns once the client has acted on the message.
func OnHints(handle func(message *sessionv1.AttachResponse, deliver func())) Hook {
	return func(_ *http.Request, send Sender) (*http.Response, error) {
		response, err := send()
		if err != nil || response.StatusCode != http.StatusOK {
			return response, err
		}
		upstream := response.Body
		reader, writer := io.Pipe()
		response.Body = reader
		go func() {
			defer upstream.Close()
			for {
				message := new(sessionv1.AttachResponse)
				if err := readFrame(upstream, message); err != nil {
					writer.CloseWithError(err)
					return
				}
				handle(message, func() {
					_, _ = writer.Write(frame(message))
					_, _ = writer.Write(frame(new(sessionv1.AttachResponse))) // The client asks for it after the one before.
				})
			}
		}()
		return response, nil
	}
}
