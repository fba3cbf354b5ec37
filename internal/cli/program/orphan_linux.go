package program

import "syscall"

// dieWithWorker keeps a killed worker's program from running on beside the turn's next attempt.
func dieWithWorker(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
