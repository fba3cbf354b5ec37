FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/sessiond ./cmd/sessiond

# It has CA certificates, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/sessiond /usr/local/bin/sessiond
# By number, or a kubelet cannot tell that it is not root.
USER 65532:65532
# The default SQLite file goes here.
WORKDIR /home/nonroot
# A published port does not reach a container's loopback. Beyond loopback, `serve` refuses to start without authentication.
ENV SESSIOND_LISTEN=:7420 SESSIOND_INTERNAL_LISTEN=:7421 SESSIOND_ADMIN_LISTEN=:7422
# The admin port asks for no token, so `docker run -P` must not publish it.
EXPOSE 7420
ENTRYPOINT ["/usr/local/bin/sessiond"]
CMD ["serve"]
