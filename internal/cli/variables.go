package cli

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

const variablePrefix = "SESSIOND_"

// nameVariables fills in Flag.Envs, which kong itself does not read. Its env
// tag would take an empty variable for a value, and quote a bad one in full.
func nameVariables(model *kong.Application) {
	flags := slices.Clone(model.Flags)
	for _, command := range model.Children {
		if command.Name == "serve" || command.Name == "migrate" || command.Name == "keys" {
			flags = append(flags, command.Flags...)
		}
	}
	for _, flag := range flags {
		// These change what a command does, which a forgotten variable must not.
		if flag == model.HelpFlag || slices.Contains([]string{"json", "print", "accept-data-loss", "forget-missing-replicas"}, flag.Name) {
			continue
		}
		name := variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		flag.Envs = []string{name}
		if flag.HasDefault && flag.PlaceHolder != "" {
			flag.Help += " Default: " + flag.Default + "."
		}
		flag.Help += " ($" + name + ")"
	}
}

// resolveVariable supplies a flag that the command line left out.
func resolveVariable(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	for _, name := range flag.Envs {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			continue
		}
		// A trial run, so that the error can name the variable.
		trial := &kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(value, kong.FlagValueToken)}
		if err := flag.Mapper.Decode(trial, reflect.New(flag.Target.Type()).Elem()); err != nil {
			return nil, fmt.Errorf("from %s: %w", name, err)
		}
		return value, nil
	}
	return nil, nil
}

var mayHoldPassword = regexp.MustCompile(`(?i).@|(password|secret|token)=`)

// hideSecrets cleans a parser's error. Those quote whatever they could not
// place, which may be a store URL after a forgotten or mistaken flag.
func hideSecrets(message string, args []string) string {
	const hidden = "[hidden]"
	values := slices.Clone(args)
	for _, text := range slices.Concat(args, os.Environ()) {
		if name, value, _ := strings.Cut(text, "="); strings.HasPrefix(name, "-") || strings.HasPrefix(name, variablePrefix) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	// One value may be part of another, so the longest goes first.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		if !mayHoldPassword.MatchString(value) {
			continue
		}
		for _, form := range []string{value, strings.ToLower(value)} {
			message = strings.NewReplacer(strconv.Quote(form), hidden, form, hidden).Replace(message)
		}
		for item := range strings.SplitSeq(value, ",") {
			message = strings.ReplaceAll(message, strconv.Quote(item), hidden)
		}
	}
	return message
}
