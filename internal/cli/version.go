package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run(out *console) error {
	version := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if out.json {
		return out.printJSON(map[string]string{"version": version, "goVersion": runtime.Version(), "platform": platform})
	}
	_, err := fmt.Fprintln(out.stdout, "sessiond", version, runtime.Version(), platform)
	return err
}
