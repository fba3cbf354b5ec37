package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"connectrpc.com/connect/v2/connectproto"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"aimon.example/sessiond.git/internal/contract/limits"
)

// maxValues is more than any valid request has: an imported entry, the richest item, has seven. Two bytes
// of a request can decode to a hundred, so the values are counted first. A short request cannot have too many.
const maxValues = limits.ValuesPerRequest

var errTooManyValues = errors.New("too many values")

// bodyOf spares a copy: Connect has read the whole message into a buffer.
func bodyOf(ctx context.Context, src io.Reader) ([]byte, error) {
	if buffer, ok := src.(*bytes.Buffer); ok {
		return inflate(ctx, buffer.Bytes())
	}
	return io.ReadAll(src)
}

type binaryCodec struct{ *connectproto.BinaryCodec }

func (c binaryCodec) UnmarshalRead(ctx context.Context, src io.Reader, message any) error {
	body, err := bodyOf(ctx, src)
	if err != nil {
		return err
	}
	request := message.(proto.Message) // Every procedure is generated from protobuf.
	if len(body) > maxValues && countFields(body, request.ProtoReflect().Descriptor()) > maxValues {
		return errTooManyValues
	}
	return c.UnmarshalOptions.Unmarshal(body, request)
}

// countFields stops soon after maxValues, or at damage, which the decoder then names.
// No request's type contains itself, so the recursion is shallow.
func countFields(wire []byte, message protoreflect.MessageDescriptor) (count int) {
	for len(wire) > 0 && count <= maxValues {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); kind == protowire.BytesType && field != nil {
			_, _, tagSize := protowire.ConsumeTag(wire)
			inner, _ := protowire.ConsumeBytes(wire[tagSize:])
			if field.Message() != nil {
				count += countFields(inner, field.Message())
			} else if field.IsPacked() {
				count += countVarints(inner)
			}
		}
		wire, count = wire[size:], count+1
	}
	return count
}

func countVarints(packed []byte) (count int) {
	for _, b := range packed {
		if b < 0x80 {
			count++
		}
	}
	return count
}

// jsonCodec takes a body that an editor saved with a byte order mark. It refuses an
// unknown field, because ignoring a misspelt idempotencyKey would run a turn twice.
type jsonCodec struct{ *connectproto.JSONCodec }

func newJSONCodec() jsonCodec {
	codec := connectproto.NewJSONCodec()
	codec.UnmarshalOptions.DiscardUnknown = false
	return jsonCodec{codec}
}

func (c jsonCodec) UnmarshalRead(ctx context.Context, src io.Reader, message any) error {
	body, err := bodyOf(ctx, src)
	if err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if bytes.Count(body, []byte{','}) > maxValues {
		if count, err := countJSONValues(body); err != nil || count > maxValues {
			return cmp.Or(err, errTooManyValues)
		}
	}
	if len(body) == 0 {
		return errors.New("the body is empty: send at least {}")
	}
	return explainJSON(c.UnmarshalOptions.Unmarshal(body, message.(proto.Message)), body, message)
}

// countJSONValues stops soon after maxValues. It reports damage itself, since protojson would read on past some, such as the number 1e.
func countJSONValues(body []byte) (count int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true))
	for count <= maxValues {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return count, err
		}
		parent, position := decoder.StackIndex(decoder.StackDepth())
		if isName := parent == '{' && position%2 == 1; !isName && token.Kind() != '}' && token.Kind() != ']' {
			count++
		}
	}
	return count, nil
}
