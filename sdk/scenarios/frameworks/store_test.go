//go:build scenarios

package frameworks

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

// run runs the framework outside any turn, with the command's options.
func (c *conversation) run(d *driver, command fields, question string, replies ...modeltest.Reply) {
	c.Helper()
	command["sessionId"], command["text"] = c.id, c.question(question, replies...)
	var answer string
	require.NoError(c, d.do(c.ctx, "run", command, &answer))
	require.Equal(c, replies[len(replies)-1].Text, answer)
}

// The session moves between two processes, and into a turn and out of it.
func storeRuns(s *scene) {
	s.work(plain)
	c := s.newConversation()
	require.Equal(c, "One.", c.answerOf(c.ask("first", calls(c.lookup("a")), says("One."))))
	c.run(c.second(), fields{}, "second", calls(c.lookup("b")), says("Two."))
	c.run(c.first(), fields{}, "third", says("Three."))
	c.nextTurnSees(
		"user: first", "call a: lookup gave a", "model: One.", "user: second", "call b: lookup gave b", "model: Two.",
		"user: third", "model: Three.")
	c.toolsRan("a", "b")
}

// The model refuses a history that a limit has cut badly. The last limit is more than any framework's count of items.
func storeLimits(s *scene) {
	whole := []string{"user: first", "call a: lookup gave a", "call b: lookup gave b", "call c: lookup gave c", "model: Done.", "user: next"}
	var seen [][]string
	for limit := 1; limit <= 12; limit++ {
		c := s.newConversation()
		c.run(c.first(), fields{}, "first", calls(c.lookup("a"), c.lookup("b")), calls(c.lookup("c")), says("Done."))
		c.run(c.first(), fields{"limit": limit}, "next", says("Next answer."))
		seen = append(seen, outline(c.lastRequest("next")))
		require.Subset(c, whole, seen[limit-1], "the history under a limit of %d", limit)
	}
	require.Less(s, len(seen[0]), len(whole), "the history under a limit of 1")
	require.Equal(s, whole, seen[len(seen)-1])
}

func storeWriters(s *scene) {
	const sessions, each = 25, 3
	writers := []*driver{s.first(), s.second(), s.first(), s.second()}
	for _, d := range writers { // Both must be up, or their first writes would not meet.
		require.NoError(s, d.do(s.ctx, "toInput", fields{"value": ""}, nil))
	}
	text := func(writer, n int) string { return fmt.Sprintf("writer %d, text %d", writer, n) }
	for range sessions {
		id := newID()
		var writing sync.WaitGroup
		for writer, d := range writers {
			writing.Go(func() {
				for n := range each {
					assert.NoError(s, d.do(s.ctx, "append", fields{"sessionId": id, "text": text(writer, n)}, nil))
				}
			})
		}
		writing.Wait()
		var stored []string
		require.NoError(s, writers[0].do(s.ctx, "read", fields{"sessionId": id}, &stored))
		require.Len(s, stored, len(writers)*each)
		for writer := range writers {
			own := slices.DeleteFunc(slices.Clone(stored), func(t string) bool { return !strings.HasPrefix(t, fmt.Sprintf("writer %d,", writer)) })
			require.Equal(s, []string{text(writer, 0), text(writer, 1), text(writer, 2)}, own)
		}
	}
}

func storePhoto(s *scene) {
	noise := image.NewGray(image.Rect(0, 0, 1920, 1920)) // It does not compress, so it takes 3.5 MiB.
	_, _ = rand.Read(noise.Pix)
	var file bytes.Buffer
	require.NoError(s, png.Encode(&file, noise))
	photo := "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())

	c := s.newConversation()
	c.run(c.first(), fields{"image": photo}, "first", says("A fine photo."))
	c.run(c.second(), fields{}, "next", says("Next answer."))
	c.modelSaw("next", "user: first", "model: A fine photo.", "user: next")
	var images []string
	for _, message := range c.lastRequest("next").Messages {
		images = append(images, message.Images...)
	}
	require.True(c, slices.Equal([]string{photo}, images), "the model got %d images, and not just the photo", len(images))
}
