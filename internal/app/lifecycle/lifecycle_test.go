package lifecycle_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx/fxtest"

	"aimon.example/sessiond.git/internal/app/lifecycle"
)

func TestAJobThatKeepsFailingDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		app, passes := fxtest.NewLifecycle(t), 0
		lifecycle.New(app, nil, slog.New(slog.NewTextHandler(&log, nil))).Every("job", time.Second, func(context.Context) error {
			passes++
			return errors.New("down")
		})
		app.RequireStart()
		<-time.After(15500 * time.Millisecond)
		app.RequireStop()
		require.Equal(t, 15, passes)
		require.Equal(t, 2, strings.Count(log.String(), "background job failed"))
	})
}
