package export

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const none = "none"

// exporterOf departs from the standard in one thing: its default is not OTLP to localhost.
func exporterOf(signal string) string {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true") {
		return none
	}
	implied := none
	if os.Getenv(endpointVariable(signal)) != "" {
		implied = "otlp"
	}
	return cmp.Or(os.Getenv("OTEL_"+signal+"_EXPORTER"), implied)
}

func endpointVariable(signal string) string {
	if own := "OTEL_EXPORTER_OTLP_" + signal + "_ENDPOINT"; os.Getenv(own) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_ENDPOINT"
}

// checkEndpoint keeps the SDK from sending to localhost in place of an endpoint that it cannot parse.
func checkEndpoint(signal string) error {
	name := endpointVariable(signal)
	if exporterOf(signal) != "otlp" || os.Getenv(name) == "" {
		return nil
	}
	if endpoint, err := url.Parse(os.Getenv(name)); err != nil || endpoint.Scheme == "" || endpoint.Host+endpoint.Path == "" {
		return fmt.Errorf("%s is not a URL such as http://collector:4318", name) // Its value may hold a password.
	}
	return nil
}

// maxQueuedSpans bounds the queue and the batch, which the SDK allocates at start.
const maxQueuedSpans = 1 << 20

// tidyVariables prepares the environment for the SDK, which reads it directly. It gives
// names the letter case that the SDK knows, and removes the values that would harm the process.
func tidyVariables(log *slog.Logger) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "OTEL_") {
			continue
		}
		value = strings.TrimSpace(value)
		if hasSuffix(name, "_EXPORTER", "_PROTOCOL", "_COMPRESSION", "_PROPAGATORS") {
			value = strings.ToLower(value)
		}
		err := checkValue(name, value)
		if err != nil {
			log.Warn("ignoring "+name, "error", err)
		}
		// Neither call can fail for a variable that exists.
		if err != nil || value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}

func checkValue(name, value string) error {
	switch {
	case value == "":
		return nil
	case hasSuffix(name, "_QUEUE_SIZE", "_BATCH_SIZE"):
		return checkNumber(value, 1, maxQueuedSpans) // The SDK panics on a negative size.
	case hasSuffix(name, "_DELAY", "_INTERVAL"):
		return checkNumber(value, 1, math.MaxInt32) // At zero it would export in a busy loop.
	case hasSuffix(name, "_TIMEOUT"):
		return checkNumber(value, 0, math.MaxInt32)
	case hasSuffix(name, "_LIMIT"):
		return checkNumber(value, -1, math.MaxInt32)
	}
	// These two become labels, and one that is not UTF-8 fails every scrape and export.
	if name == "OTEL_RESOURCE_ATTRIBUTES" || name == "OTEL_SERVICE_NAME" {
		if decoded, _ := url.PathUnescape(value); !utf8.ValidString(value) || !utf8.ValidString(decoded) {
			return fmt.Errorf("%q is not UTF-8", value)
		}
	}
	return nil
}

func checkNumber(value string, least, most int) error {
	if number, err := strconv.Atoi(value); err != nil || number < least || number > most {
		return fmt.Errorf("%q is not a whole number from %d to %d", value, least, most)
	}
	return nil
}

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
