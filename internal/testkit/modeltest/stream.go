package modeltest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// A stream writes server-sent events. A caller that has hung up is no error.
type stream struct {
	ctx context.Context
	w   http.ResponseWriter
}

func (s *stream) data(data string) {
	_, _ = fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush()
}

// event sends an event whose name is also the type in its data.
func (s *stream) event(name string, fields object) {
	fields["type"] = name
	_, _ = fmt.Fprintf(s.w, "event: %s\n", name)
	s.data(encode(fields))
}

// words sends the reply's text, and pauses half way.
func (s *stream) words(reply Reply, send func(word string)) {
	words := strings.SplitAfter(reply.Text, " ")
	for i, word := range words {
		if i == len(words)/2 {
			reply.pause(s.ctx)
		}
		if word != "" {
			send(word)
		}
	}
}
