package peers

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"

	"aimon.example/sessiond.git/bench/internal/rig"
)

//go:embed langgraph-js/peer.mjs langgraph-js/package*.json
//go:embed langgraph-py/peer.py langgraph-py/requirements.txt
var programs embed.FS

// A Program is a peer that is written in another language.
type Program struct {
	folder, lockFile               string
	install                        [][]string
	installSDK, command, variables []string
}

// The programs.
var (
	LangGraphJS = Program{
		folder: "langgraph-js", lockFile: "package-lock.json",
		install:    [][]string{{"npm", "ci", "--ignore-scripts"}},
		installSDK: []string{"npm", "install", "--no-save", "--install-links", "--ignore-scripts"},
		command:    []string{"node", "peer.mjs"},
	}
	LangGraphPython = Program{
		folder: "langgraph-py", lockFile: "requirements.txt",
		install: [][]string{
			{"python3", "-m", "venv", "venv"},
			{"venv/bin/pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", "requirements.txt"},
		},
		installSDK: []string{"venv/bin/pip", "install", "--quiet", "--disable-pip-version-check"},
		command:    []string{"venv/bin/python", "peer.py"},
	}
)

// With returns the program with a further environment variable.
func (p Program) With(variable string) Program {
	p.variables = append(slices.Clone(p.variables), variable)
	return p
}

// InstallSDK puts a copy of sessiond's package beside the program, so that both checkpointers run on the same LangGraph.
func (p Program) InstallSDK(ctx context.Context, sdkDir string) error {
	dir, err := p.installed(ctx)
	source, absErr := filepath.Abs(sdkDir)
	if err := errors.Join(err, absErr); err != nil {
		return err
	}
	// npm would keep an older copy of the same version.
	if err := os.RemoveAll(filepath.Join(dir, "node_modules", "sessiond")); err != nil {
		return err
	}
	return rig.Command{Dir: dir, Args: append(slices.Clone(p.installSDK), source)}.Build(ctx)
}

// installed returns a folder in the user's cache that has the program and its dependencies.
func (p Program) installed(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	lock, err := programs.ReadFile(p.folder + "/" + p.lockFile)
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256(lock)
	dir := filepath.Join(cache, "sessiond", "bench", fmt.Sprintf("%s-%x", p.folder, hash[:6]))
	if err := p.copyTo(dir); err != nil {
		return "", err
	}
	marker := filepath.Join(dir, "installed")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	log.Printf("installing %s in %s", p.folder, dir)
	for _, command := range p.install {
		if err := (rig.Command{Dir: dir, Args: command}).Build(ctx); err != nil {
			return "", err
		}
	}
	return dir, os.WriteFile(marker, nil, 0o600)
}

func (p Program) copyTo(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	files, err := fs.ReadDir(programs, p.folder)
	if err != nil {
		return err
	}
	for _, file := range files {
		content, err := programs.ReadFile(p.folder + "/" + file.Name())
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name()), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
