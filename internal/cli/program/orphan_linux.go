package program

import "syscall"

// dieWithWorker covers a worker that is killed before it has told the janitor of the program.
func dieWithWorker(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
