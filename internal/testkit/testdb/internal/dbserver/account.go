package dbserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is the user that servers run as: the current one, or "nobody" in
// place of root.
type account struct {
	credential *syscall.Credential // nil for the current user
	cacheDir   string
	tempDir    string
}

func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		cacheDir, err := os.UserCacheDir()
		return account{cacheDir: filepath.Join(cacheDir, "sessiond"), tempDir: os.TempDir()}, err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("find a user other than root: %w", err)
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	return account{
		credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)},
		// Root's own cache and temporary folders may be closed to other users.
		cacheDir: "/var/cache/sessiond",
		tempDir:  "/tmp",
	}, errors.Join(uidErr, gidErr)
}

// command prepares a program that neither the caller's settings (PGDATA,
// PGPORT, the locale) nor its terminal's Ctrl-C can reach.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential, Setpgid: true}
	return cmd
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// run returns what cmd printed, and puts it in the error if cmd fails.
func run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd.Path, err, output)
	}
	return string(output), nil
}
