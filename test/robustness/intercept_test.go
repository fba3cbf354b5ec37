//go:build robustness

package robustness

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/proto"
)

// An interceptor stands between a gateway and its services, and passes on what it is not told to change.
type interceptor struct {
	mux   *http.ServeMux
	proxy *httputil.ReverseProxy
	// services reaches them directly.
	services *connect.Client
}

func startInterceptor(t *testing.T, services string) (i *interceptor, address string) {
	target, transport := &url.URL{Scheme: "http", Host: services}, &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	i = &interceptor{
		mux:      http.NewServeMux(),
		proxy:    &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }},
		services: connect.NewClient(connecthttp.NewTransport(&http.Client{Transport: transport}, target.String())),
	}
	i.mux.Handle("/", i.proxy)
	server := httptest.NewServer(i.mux)
	t.Cleanup(server.Close)
	return i, strings.TrimPrefix(server.URL, "http://")
}

// on changes one unary method. forward sends the request as it then is, and returns nil if the service
// refuses it. If change returns nil, so does the gateway hear that refusal.
func on[Q, R proto.Message](i *interceptor, procedure string, change func(request Q, forward func() R) R) {
	i.mux.HandleFunc(procedure, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		answer.Code = http.StatusServiceUnavailable
		body, _ := io.ReadAll(r.Body)
		request := decode[Q](body)
		reply := change(request, func() (none R) {
			body, _ := proto.Marshal(request)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			if i.proxy.ServeHTTP(answer, r); answer.Code != http.StatusOK {
				return none
			}
			return decode[R](answer.Body.Bytes())
		})
		if reply.ProtoReflect().IsValid() {
			body, _ = proto.Marshal(reply)
			w.Header().Set("Content-Type", "application/proto")
		} else {
			body = answer.Body.Bytes()
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(answer.Code)
		}
		_, _ = w.Write(body)
	})
}

func decode[M proto.Message](body []byte) (message M) {
	message = message.ProtoReflect().Type().New().Interface().(M)
	if err := proto.Unmarshal(body, message); err != nil {
		panic(http.ErrAbortHandler) // The connection was cut.
	}
	return message
}
