package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
)

const progressInterval = 200 * time.Millisecond

// progress reports on an export or an import: as it goes on a terminal, and anywhere at its end.
type progress struct {
	tally transfer.Tally

	out           *console
	verb, skipped string
	done          chan struct{}
	drawing       sync.WaitGroup

	mu sync.Mutex
	// drawn is the length of the line that is on the terminal.
	drawn int
}

func startProgress(out *console, verb, skipped string, live bool) *progress {
	p := &progress{out: out, verb: verb, skipped: skipped, done: make(chan struct{})}
	p.tally.OnProblem = func(err error) { p.note(err.Error()) }
	if live && out.stderr.terminal {
		p.drawing.Go(func() {
			for {
				p.draw()
				select {
				case <-p.done:
					return
				case <-time.After(progressInterval):
				}
			}
		})
	}
	return p
}

func count(n int64, noun string) string { return english.Plural(int(n), noun, "") }

func (p *progress) counts() string {
	counts := []string{count(p.tally.Sessions.Load(), "session"), count(p.tally.Messages.Load(), "message")}
	if files := p.tally.Files.Load(); files > 0 {
		counts = append(counts, count(files, "file"))
	}
	return p.verb + " " + english.WordSeries(append(counts, count(p.tally.Turns.Load(), "turn"), count(p.tally.Tasks.Load(), "task")), "and")
}

// draw goes past the stream's escaping, which would spell out the carriage return. The line has no user's text.
func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("%s, skipped %d", p.counts(), p.tally.SkippedSessions.Load()+p.tally.SkippedTasks.Load())
	_, _ = fmt.Fprintf(p.out.stderr.to, "\r%-*s", p.drawn, line)
	p.drawn = max(p.drawn, len(line))
}

func (p *progress) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn > 0 {
		_, _ = fmt.Fprintf(p.out.stderr.to, "\r%*s\r", p.drawn, "")
		p.drawn = 0
	}
	p.out.notef("%s", text)
}

// finish prints the summary, and returns the command's error.
func (p *progress) finish(err error) error {
	close(p.done)
	p.drawing.Wait()
	summary := p.counts()
	if sessions, tasks := p.tally.SkippedSessions.Load(), p.tally.SkippedTasks.Load(); sessions+tasks > 0 {
		summary += fmt.Sprintf("; %s and %s %s", count(sessions, "session"), count(tasks, "task"), p.skipped)
	}
	if err != nil {
		summary = "stopped early, having " + summary
	}
	p.note(summary)
	if turns := p.tally.SkippedTurns.Load(); turns > 0 {
		p.note(fmt.Sprintf("skipped %s of sessions whose turns the ledger still has", count(turns, "turn")))
	}
	if turns := p.tally.RunningTurns.Load(); turns > 0 {
		p.note(fmt.Sprintf("exported %s as if the worker had died: stop the workers before a move", count(turns, "running turn")))
	}
	if identity := p.tally.Identity; identity != nil && err == nil {
		p.note(leftBehind(identity))
	}
	if problems := p.tally.Problems.Load(); err == nil && problems > 0 {
		return fmt.Errorf("not all was %s: see the %s above", p.verb, count(problems, "problem"))
	}
	return err
}

// leftBehind names what no export with this token has.
func leftBehind(identity *sessionv1.GetIdentityResponse) string {
	others := fmt.Sprintf("tenants other than %q", identity.GetTenant())
	if agents := identity.GetAgents(); len(agents) > 0 {
		others += fmt.Sprintf(", agents other than %q", agents)
	}
	return "not in this export: " + others + ", events, and data of another implementation that the API does not show"
}
